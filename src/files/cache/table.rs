//! The cache's entries as they lie in its file. One is decoded only when it is asked for, which keeps a large cache small.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};

use crate::files::Stamp;

/// A cache that another version wrote is dropped, since that version may have read headers differently.
const MAGIC: &[u8] = concat!("g-stack file cache 7 ", env!("CARGO_PKG_VERSION"), "\n").as_bytes();

/// Nearly every entry is smaller than this.
pub const ENTRY_BYTES: usize = 128;

/// The file is these, one after another, sorted by their stamps' `file`. It ends in their checksum.
#[derive(Serialize, Deserialize)]
struct Entry<'a> {
    stamp: Stamp,
    memory: &'a [u8],
}

/// What earlier runs have saved.
#[derive(Default)]
pub struct Known {
    bytes: Vec<u8>,
    rows: Vec<KnownRow>,
}

struct KnownRow {
    file: u64,
    start: u32,
    is_used: AtomicBool,
}

impl Known {
    /// `None` if the file is damaged.
    pub fn parse(mut bytes: Vec<u8>) -> Option<Self> {
        let (checked, checksum) = bytes.split_last_chunk()?;
        if crc32fast::hash(checked) != u32::from_le_bytes(*checksum) {
            return None;
        }
        bytes.truncate(checked.len());
        let mut rows = Vec::new();
        let mut rest = bytes.strip_prefix(MAGIC)?;
        while !rest.is_empty() {
            let start = u32::try_from(bytes.len() - rest.len()).ok()?;
            let (entry, after) = postcard::take_from_bytes::<Entry>(rest).ok()?;
            rows.push(KnownRow { file: entry.stamp.file, start, is_used: AtomicBool::new(false) });
            rest = after;
        }
        Some(Self { bytes, rows })
    }

    pub fn count(&self) -> usize {
        self.rows.len()
    }

    pub fn count_unused(&self) -> usize {
        self.rows.iter().filter(|row| !row.is_used.load(Relaxed)).count()
    }

    /// What is remembered under a stamp. The entry then counts as used.
    pub fn get(&self, stamp: Stamp) -> Option<&[u8]> {
        let row = &self.rows[self.rows.binary_search_by_key(&stamp.file, |row| row.file).ok()?];
        let entry: Entry = postcard::from_bytes(&self.bytes[row.start as usize..]).ok()?;
        if entry.stamp != stamp {
            return None;
        }
        row.is_used.store(true, Relaxed);
        Some(entry.memory)
    }

    fn entry_bytes(&self, at: usize) -> &[u8] {
        let end = self.rows.get(at + 1).map_or(self.bytes.len(), |next| next.start as usize);
        &self.bytes[self.rows[at].start as usize..end]
    }
}

/// What this run has found out.
#[derive(Default)]
pub struct Learned {
    bytes: Vec<u8>,
    rows: Vec<LearnedRow>,
}

struct LearnedRow {
    file: u64,
    changed_ns: i64,
    place: Range<u32>,
}

impl Learned {
    pub fn reserve(&mut self, entries: usize) {
        self.bytes.reserve_exact(entries * ENTRY_BYTES);
        self.rows.reserve_exact(entries);
    }

    pub fn add(&mut self, stamp: Stamp, changed_ns: i64, memory: &[u8]) {
        let start = self.bytes.len() as u32;
        postcard::to_io(&Entry { stamp, memory }, &mut self.bytes).expect("a vector takes any bytes");
        self.rows.push(LearnedRow { file: stamp.file, changed_ns, place: start..self.bytes.len() as u32 });
    }

    /// Drops the entries whose file's change time does not pass, and all but the latest for each file.
    pub fn settle(&mut self, passes: impl Fn(i64) -> bool) {
        self.rows.retain(|row| passes(row.changed_ns));
        self.rows.sort_unstable_by_key(|row| (row.file, std::cmp::Reverse(row.place.start)));
        self.rows.dedup_by_key(|row| row.file);
    }

    fn entry_bytes(&self, row: &LearnedRow) -> &[u8] {
        &self.bytes[row.place.start as usize..row.place.end as usize]
    }
}

/// What becomes of the known entries that this run has not used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unused {
    Keep,
    Drop,
}

/// Writes a cache's file. `learned` is settled, and its entries replace those that were known of the same files.
pub fn write(out: &mut impl Write, known: &Known, learned: &Learned, unused: Unused) -> io::Result<()> {
    let mut checksum = crc32fast::Hasher::new();
    let mut put = |bytes: &[u8]| {
        checksum.update(bytes);
        out.write_all(bytes)
    };
    put(MAGIC)?;
    let mut new_rows = learned.rows.iter().peekable();
    for (at, old) in known.rows.iter().enumerate() {
        let mut is_replaced = false;
        while let Some(new) = new_rows.next_if(|new| new.file <= old.file) {
            put(learned.entry_bytes(new))?;
            is_replaced = new.file == old.file;
        }
        if !is_replaced && (unused == Unused::Keep || old.is_used.load(Relaxed)) {
            put(known.entry_bytes(at))?;
        }
    }
    for new in new_rows {
        put(learned.entry_bytes(new))?;
    }
    out.write_all(&checksum.finalize().to_le_bytes())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    fn stamp(file: u8, state: u8) -> Stamp {
        postcard::from_bytes(&[file, state, 0, 0, 0, 0, 0, 0, 0]).unwrap()
    }

    #[test]
    fn each_saved_cache_holds_the_latest_settled_entry_of_each_file() {
        let mut random = fastrand::Rng::with_seed(7);
        let (mut known, mut expected) = (Known::default(), BTreeMap::new());
        for _ in 0..200 {
            let unused = if random.bool() { Unused::Keep } else { Unused::Drop };
            expected.retain(|file, (state, _)| {
                unused == Unused::Keep || (random.bool() && known.get(stamp(*file, *state)).is_some())
            });
            let mut learned = Learned::default();
            for _ in 0..random.usize(..12) {
                let (file, state, is_settled) = (random.u8(..20), random.u8(..3), random.bool());
                let memory = vec![random.u8(..); random.usize(..200)];
                learned.add(stamp(file, state), is_settled.into(), &memory);
                if is_settled {
                    expected.insert(file, (state, memory));
                }
            }
            learned.settle(|changed_ns| changed_ns == 1);
            let mut bytes = Vec::new();
            write(&mut bytes, &known, &learned, unused).unwrap();

            let saved = Known::parse(bytes.clone()).unwrap();
            let mut found = BTreeMap::new();
            for file in 0..20 {
                for state in 0..3 {
                    found.extend(saved.get(stamp(file, state)).map(|memory| (file, (state, memory.to_vec()))));
                }
            }
            assert_eq!(found, expected);
            assert_eq!(saved.count(), expected.len());

            let mut damaged = bytes.clone();
            damaged[random.usize(..bytes.len())] ^= 1 << random.u8(..8);
            assert!(Known::parse(damaged).is_none());
            known = Known::parse(bytes).unwrap();
        }
    }
}
