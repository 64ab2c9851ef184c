//! Remembers what a file or a folder held while its identity stays the same, to spare reading it.

mod table;

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard};

use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use table::{Known, Learned, Unused};

use super::{
    Digest, Hasher, Hashes, Marks, PIECE_BYTES, Stamp, read_as_seen, read_bounded, read_in_pieces, write_state_with,
};
use crate::limits;
use crate::platform::{Entries, FileType, IDENTITY_PROVES_CONTENT, Identity, file_clock_ns, without_blocking};

/// How many bytes of a pack's files stay in memory once read, to be written without a second read.
const KEPT_BYTES: u64 = 2 << 20;
/// Hashing this many bytes costs as much as meeting one more file.
const BYTES_LIKE_A_FILE: u64 = 32 << 10;

pub struct Facts {
    pub hashes: Hashes,
    pub marks: Marks,
    /// For a skill's entry file with a readable header.
    pub header: Option<HeaderFacts>,
}

/// What an install needs to know of a skill's header, unless it has to rewrite it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HeaderFacts {
    pub name: Option<String>,
    pub has_description: bool,
    pub has_long_description: bool,
    pub has_flaws: bool,
    /// The keys that ask something of a harness: all but `name`, `description` and those that only restate a default.
    pub keys: Vec<String>,
    /// Whether a switch is written as text.
    pub has_quoted_switch: bool,
    /// Whether that text is something like `yes`, which no harness is sure to read.
    pub has_loose_switch: bool,
    /// The only harnesses that it is for. Empty means all.
    pub harnesses: Vec<String>,
    /// Whether `metadata.internal` keeps it from those who do not ask for it by name.
    pub is_internal: bool,
}

pub type HeaderReader = fn(&[u8]) -> Option<HeaderFacts>;

#[derive(Serialize, Deserialize)]
enum Memory<'a> {
    /// `lf` is given only where it differs.
    File { exact: Digest, lf: Option<Digest>, marks: Marks, header: Option<HeaderFacts> },
    /// Each entry as the letter of its kind, its name and a slash.
    Folder(&'a str),
}

const KIND_LETTERS: [(char, FileType); 3] =
    [('f', FileType::RegularFile), ('d', FileType::Directory), ('l', FileType::Symlink)];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Saving {
    WithOtherWrites,
    Alone,
}

/// A clone shares what the original knows and learns.
#[derive(Clone)]
pub struct FileCache(Arc<Shared>);

struct Shared {
    known: Known,
    learned: Mutex<Learned>,
    /// How much work it took to learn that, counted in small files.
    effort: AtomicUsize,
    started_ns: i64,
    bytes_read: AtomicU64,
}

impl FileCache {
    pub fn empty() -> Self {
        Self::knowing(Known::default())
    }

    /// A cache that is missing or damaged is an empty one.
    pub fn load(path: &Utf8Path) -> Self {
        if !IDENTITY_PROVES_CONTENT {
            return Self::empty();
        }
        let bytes = read_bounded(path, limits::STORED_BYTES).unwrap_or_default();
        Self::knowing(Known::parse(bytes).unwrap_or_default())
    }

    fn knowing(known: Known) -> Self {
        let (effort, bytes_read) = (AtomicUsize::new(0), AtomicU64::new(0));
        Self(Arc::new(Shared { known, learned: Mutex::default(), effort, started_ns: file_clock_ns(), bytes_read }))
    }

    pub fn get(&self, identity: &Identity) -> Option<Facts> {
        let Memory::File { exact, lf, marks, header } = self.recall(identity)? else { return None };
        Some(Facts { hashes: Hashes { exact, lf: lf.unwrap_or(exact) }, marks, header })
    }

    /// A folder's entries, from memory or else from `list`.
    pub fn listing(&self, identity: &Identity, list: impl FnOnce() -> io::Result<Entries>) -> io::Result<Entries> {
        if let Some(Memory::Folder(text)) = self.recall(identity) {
            return Ok(entries_of(text));
        }
        let entries = list()?;
        if self.can_trust(identity)
            && let Some(text) = text_of(&entries)
        {
            self.remember(identity, &Memory::Folder(&text));
        }
        Ok(entries)
    }

    fn recall(&self, identity: &Identity) -> Option<Memory<'_>> {
        postcard::from_bytes(self.0.known.get(Stamp::of(identity))?).ok()
    }

    /// Reads the file and remembers it. The bytes come back while there is room to keep them.
    pub fn read(
        &self,
        path: &Utf8Path,
        identity: &Identity,
        read_header: Option<HeaderReader>,
    ) -> io::Result<(Facts, Option<Vec<u8>>)> {
        let file = without_blocking().read(true).open(path)?;
        let is_page = path
            .extension()
            .is_some_and(|extension| ["md", "mdc"].iter().any(|page| extension.eq_ignore_ascii_case(page)));
        let is_page = is_page || read_header.is_some();
        let (facts, bytes) = if identity.size > PIECE_BYTES && !is_page {
            let mut hasher = Hasher::default();
            read_in_pieces(&file, identity, limits::FILE_BYTES, |piece| {
                hasher.update(piece);
                Ok(())
            })?;
            (Facts { hashes: hasher.finish(), marks: Marks::default(), header: None }, None)
        } else {
            let bytes = read_as_seen(&file, identity, limits::FILE_BYTES)?;
            let header = read_header.and_then(|read| read(&bytes));
            let has_room = self.0.bytes_read.fetch_add(identity.size, Relaxed) + identity.size <= KEPT_BYTES;
            let marks = if is_page { Marks::of(&bytes) } else { Marks::default() };
            (Facts { hashes: Hashes::of(&bytes), marks, header }, has_room.then_some(bytes))
        };
        if self.can_trust(identity) {
            self.learn(identity, &facts);
        }
        Ok((facts, bytes))
    }

    /// Whether the file still having this identity will prove that it has not changed.
    pub fn can_trust(&self, identity: &Identity) -> bool {
        is_settled(identity.changed_ns, self.0.started_ns)
    }

    /// Makes room to learn of so many more files. A list that grows as it is filled leaves its old memory behind.
    pub fn reserve(&self, files: usize) {
        self.learned().reserve(files);
    }

    pub fn learn(&self, identity: &Identity, facts: &Facts) {
        let Hashes { exact, lf } = facts.hashes;
        let lf = if lf == exact { None } else { Some(lf) };
        self.remember(identity, &Memory::File { exact, lf, marks: facts.marks, header: facts.header.clone() });
    }

    fn remember(&self, identity: &Identity, memory: &Memory) {
        let encoded =
            postcard::to_extend(memory, Vec::with_capacity(table::ENTRY_BYTES)).expect("a vector takes any bytes");
        let stamp = Stamp::of(identity);
        self.learned().add(stamp, identity.changed_ns, &encoded);
        self.0.effort.fetch_add(effort(identity), Relaxed);
    }

    fn learned(&self) -> MutexGuard<'_, Learned> {
        self.0.learned.lock().expect("no thread panics while it holds the lock")
    }

    /// Whether so much was learned that saving pays. The bar is higher for a run that writes nothing else.
    pub fn is_worth_saving(&self, saving: Saving) -> bool {
        let known = self.0.known.count();
        let bar = match saving {
            Saving::WithOtherWrites => known / 64,
            Saving::Alone => 256.max(known / 4),
        };
        IDENTITY_PROVES_CONTENT && self.0.effort.load(Relaxed) > bar
    }

    /// Saves the cache. Files that this run did not meet are dropped once there are more than `spare` of them.
    pub fn save(&self, path: &Utf8Path, spare: usize) -> anyhow::Result<()> {
        let (mut learned, now) = (self.learned(), file_clock_ns());
        learned.settle(|changed_ns| is_settled(changed_ns, now));
        let unused = if self.0.known.count_unused() <= spare { Unused::Keep } else { Unused::Drop };
        write_state_with(path, |out| table::write(out, &self.0.known, &learned, unused))
    }
}

/// The work of reading and hashing a file, counted in small files.
pub fn effort(identity: &Identity) -> usize {
    1 + (identity.size / BYTES_LIKE_A_FILE) as usize
}

/// `None` if an entry is of another kind, or its name is not UTF-8.
fn text_of(entries: &Entries) -> Option<String> {
    let mut text = String::new();
    for (name, kind) in entries {
        let (letter, _) = KIND_LETTERS.iter().find(|(_, known)| known == kind)?;
        text.push(*letter);
        text.push_str(name.to_str()?);
        text.push('/');
    }
    Some(text)
}

fn entries_of(text: &str) -> Entries {
    let mut entries = Vec::new();
    for entry in text.split_terminator('/') {
        for (letter, kind) in KIND_LETTERS {
            if let Some(name) = entry.strip_prefix(letter) {
                entries.push((name.into(), kind));
            }
        }
    }
    entries
}

/// File times advance in ticks, so a file changed within the last tick could change again unnoticed.
fn is_settled(changed_ns: i64, clock_ns: i64) -> bool {
    let has_whole_seconds = changed_ns % 1_000_000_000 == 0;
    let margin_ns = if has_whole_seconds { 2_000_000_000 } else { 0 };
    changed_ns < clock_ns - margin_ns
}
