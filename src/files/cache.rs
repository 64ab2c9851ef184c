//! Remembers what a file held while its identity stays the same, to spare reading it.

use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{SystemTime, UNIX_EPOCH};

use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use super::{Hashes, read_bounded, too_large, write_state};
use crate::limits;
use crate::platform::Identity;

/// A cache that another version wrote is dropped, since that version may have cut headers elsewhere.
const MAGIC: &[u8] = concat!("g-stack file cache 1 ", env!("CARGO_PKG_VERSION"), "\n").as_bytes();
/// How many bytes of the files that were read stay in memory, to be written without a second read.
const KEPT_BYTES: u64 = 16 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Facts {
    pub hashes: Hashes,
    /// The start of the file up to its body, where a reader asked for it.
    pub head: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    identity: Identity,
    facts: Facts,
    #[serde(skip)]
    used: AtomicBool,
}

pub struct FileCache {
    /// Sorted by file.
    known: Vec<Entry>,
    learned: Mutex<Vec<Entry>>,
    started_ns: i128,
    bytes_read: AtomicU64,
}

impl FileCache {
    pub fn empty() -> Self {
        Self { known: Vec::new(), learned: Mutex::default(), started_ns: now_ns(), bytes_read: AtomicU64::new(0) }
    }

    /// A cache that is missing or damaged is an empty one.
    pub fn load(path: &Utf8Path) -> Self {
        let bytes = read_bounded(path, limits::STORED_BYTES).unwrap_or_default();
        let known = bytes.strip_prefix(MAGIC).and_then(|rest| postcard::from_bytes(rest).ok());
        Self { known: known.unwrap_or_default(), ..Self::empty() }
    }

    pub fn get(&self, identity: &Identity) -> Option<&Facts> {
        let at = self.known.binary_search_by_key(&identity.file_id(), |entry| entry.identity.file_id()).ok()?;
        let entry = Some(&self.known[at]).filter(|entry| entry.identity == *identity)?;
        entry.used.store(true, Relaxed);
        Some(&entry.facts)
    }

    /// Reads the file and remembers it. The bytes come back while there is room to keep them.
    pub fn read(
        &self,
        path: &Utf8Path,
        identity: &Identity,
        head: impl FnOnce(&[u8]) -> Option<String>,
    ) -> io::Result<(Facts, Option<Vec<u8>>)> {
        if identity.size > limits::FILE_BYTES {
            return Err(too_large(limits::FILE_BYTES));
        }
        let bytes = read_bounded(path, limits::FILE_BYTES)?;
        let facts = Facts { hashes: Hashes::of(&bytes), head: head(&bytes) };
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
        learned > 256.max(self.known.len() / 4)
    }

    /// Saves the cache. Files that this run did not meet are dropped once there are more than `spare` of them.
    pub fn save(&self, path: &Utf8Path, spare: usize) -> anyhow::Result<()> {
        let learned = self.learned.lock().expect("no thread panics while it holds the lock");
        let keep_unused = self.known.iter().filter(|entry| !entry.used.load(Relaxed)).count() <= spare;
        let known = self.known.iter().filter(|entry| keep_unused || entry.used.load(Relaxed));
        let now = now_ns();
        let mut entries: Vec<_> =
            learned.iter().rev().chain(known).filter(|entry| is_settled(&entry.identity, now)).collect();
        entries.sort_by_key(|entry| entry.identity.file_id());
        entries.dedup_by_key(|entry| entry.identity.file_id());
        write_state(path, &postcard::to_extend(&entries, MAGIC.to_vec())?)
    }
}

/// File times advance in ticks, so a file changed within the last tick could change again unnoticed.
fn is_settled(identity: &Identity, at_ns: i128) -> bool {
    let has_whole_seconds = identity.changed_ns % 1_000_000_000 == 0;
    let tick_ns = if has_whole_seconds { 2_000_000_000 } else { 11_000_000 };
    identity.changed_ns + tick_ns < at_ns
}

fn now_ns() -> i128 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos().cast_signed())
}
