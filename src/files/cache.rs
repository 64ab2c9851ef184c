//! Remembers what a file held while its identity stays the same, to spare reading it.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Hashes, read_bounded, write_state};
use crate::limits;
use crate::platform::{Identity, file_clock_ns};

/// A cache that another version wrote is dropped, since that version may have read headers differently.
const MAGIC: &[u8] = concat!("g-stack file cache 1 ", env!("CARGO_PKG_VERSION"), "\n").as_bytes();
/// How many bytes of the files that were read stay in memory, to be written without a second read.
const KEPT_BYTES: u64 = 16 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Facts {
    pub hashes: Hashes,
    /// For a skill's entry file with a readable header.
    pub header: Option<Box<HeaderFacts>>,
}

/// What an install needs to know of a skill's header, unless it has to rewrite it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HeaderFacts {
    pub name: Option<String>,
    pub has_description: bool,
    pub has_flaws: bool,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    identity: Identity,
    facts: Facts,
    #[serde(skip)]
    used: AtomicBool,
}

pub struct FileCache {
    known: Arc<OnceLock<FxHashMap<(u64, u64), Entry>>>,
    learned: Mutex<Vec<Entry>>,
    started_ns: i64,
    bytes_read: AtomicU64,
}

impl FileCache {
    pub fn empty() -> Self {
        Self {
            known: Arc::new(FxHashMap::default().into()),
            learned: Mutex::default(),
            started_ns: file_clock_ns(),
            bytes_read: AtomicU64::new(0),
        }
    }

    /// Loads in the background, while the pack is walked. A cache that is missing or damaged is an empty one.
    pub fn load(path: Utf8PathBuf) -> Self {
        let cache = Self { known: Arc::default(), ..Self::empty() };
        let known = cache.known.clone();
        std::thread::spawn(move || {
            let bytes = read_bounded(&path, limits::STORED_BYTES).unwrap_or_default();
            let entries: Option<Vec<Entry>> =
                bytes.strip_prefix(MAGIC).and_then(|rest| postcard::from_bytes(rest).ok());
            known.get_or_init(|| {
                entries.unwrap_or_default().into_iter().map(|entry| (entry.identity.file_id(), entry)).collect()
            });
        });
        cache
    }

    pub fn get(&self, identity: &Identity) -> Option<&Facts> {
        let entry = self.known.wait().get(&identity.file_id()).filter(|entry| entry.identity == *identity)?;
        entry.used.store(true, Relaxed);
        Some(&entry.facts)
    }

    /// Reads the file and remembers it. The bytes come back while there is room to keep them.
    pub fn read(
        &self,
        path: &Utf8Path,
        identity: &Identity,
        header: impl FnOnce(&[u8]) -> Option<HeaderFacts>,
    ) -> io::Result<(Facts, Option<Vec<u8>>)> {
        let bytes = read_bounded(path, limits::FILE_BYTES)?;
        let facts = Facts { hashes: Hashes::of(&bytes), header: header(&bytes).map(Box::new) };
        if is_settled(identity, self.started_ns) {
            self.learn(*identity, facts.clone());
        }
        let has_room = self.bytes_read.fetch_add(identity.size, Relaxed) + identity.size <= KEPT_BYTES;
        Ok((facts, has_room.then_some(bytes)))
    }

    pub fn learn(&self, identity: Identity, facts: Facts) {
        let entry = Entry { identity, facts, used: AtomicBool::new(true) };
        self.learned.lock().expect("no thread panics while it holds the lock").push(entry);
    }

    /// Whether so much had to be read that saving is worth a write in a run that changes nothing else.
    pub fn is_stale(&self) -> bool {
        let learned = self.learned.lock().map_or(0, |learned| learned.len());
        learned > 256.max(self.known.wait().len() / 4)
    }

    /// Saves the cache. Files that this run did not meet are dropped once there are more than `spare` of them.
    pub fn save(&self, path: &Utf8Path, spare: usize) -> anyhow::Result<()> {
        let learned = self.learned.lock().expect("no thread panics while it holds the lock");
        let keep_unused = self.known.wait().values().filter(|entry| !entry.used.load(Relaxed)).count() <= spare;
        let known = self.known.wait().values().filter(|entry| keep_unused || entry.used.load(Relaxed));
        let now = file_clock_ns();
        let mut entries: Vec<_> =
            learned.iter().rev().chain(known).filter(|entry| is_settled(&entry.identity, now)).collect();
        entries.sort_by_key(|entry| entry.identity.file_id());
        entries.dedup_by_key(|entry| entry.identity.file_id());
        write_state(path, &postcard::to_extend(&entries, MAGIC.to_vec())?)
    }
}

/// File times advance in ticks, so a file changed within the last tick could change again unnoticed.
fn is_settled(identity: &Identity, clock_ns: i64) -> bool {
    let has_whole_seconds = identity.changed_ns % 1_000_000_000 == 0;
    identity.changed_ns < clock_ns - if has_whole_seconds { 2_000_000_000 } else { 0 }
}
