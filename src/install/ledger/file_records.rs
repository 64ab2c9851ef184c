//! An install's whole files, each with its record.

use std::fmt;
use std::sync::Arc;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Record;
use crate::slot::ScopePath;

/// Stored as a map. In memory it is a list sorted by path, since building a tree of a large one takes twice the memory.
/// A clone shares the list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileRecords(Arc<Vec<(ScopePath, Record)>>);

impl FileRecords {
    /// Of two records for one path, the later counts.
    pub fn new(mut entries: Vec<(ScopePath, Record)>) -> Self {
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.reverse();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
        }
        Self(Arc::new(entries))
    }

    pub fn get(&self, path: &str) -> Option<&Record> {
        let at = self.0.binary_search_by(|(own, _)| own.as_str().cmp(path)).ok()?;
        Some(&self.0[at].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&ScopePath, &Record)> {
        self.0.iter().map(|(path, record)| (path, record))
    }

    /// This copies a list that is shared.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&ScopePath, &mut Record)> {
        Arc::make_mut(&mut self.0).iter_mut().map(|(path, record)| (&*path, record))
    }

    pub fn paths(&self) -> impl Iterator<Item = &ScopePath> {
        self.0.iter().map(|(path, _)| path)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Serialize for FileRecords {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for FileRecords {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(MapVisitor)
    }
}

struct MapVisitor;

impl<'de> Visitor<'de> for MapVisitor {
    type Value = FileRecords;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<FileRecords, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = map.next_entry()? {
            entries.push(entry);
        }
        Ok(FileRecords::new(entries))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::files::Digest;

    #[test]
    fn any_stored_map_is_read_and_written_as_a_sorted_map_would_be() {
        let mut random = fastrand::Rng::with_seed(3);
        let paths = ["a", "a-b", "a/b", "a/b/c", "B", "b", "{scope}/a", "é"];
        for _ in 0..500 {
            let mut entries = Vec::new();
            for number in 0..random.u8(..7) {
                let path = random.choice(paths).unwrap();
                entries.push(format!(r#""{path}": {{"sha256": "{}"}}"#, Digest::of(&[number])));
            }
            let stored = format!("{{{}}}", entries.join(","));

            let records: FileRecords = serde_json::from_str(&stored).unwrap();

            let expected: BTreeMap<String, Record> = serde_json::from_str(&stored).unwrap();
            assert_eq!(serde_json::to_string(&records).unwrap(), serde_json::to_string(&expected).unwrap());
            for path in paths {
                assert_eq!(records.get(path), expected.get(path), "{path} in {stored}");
            }
        }
    }
}
