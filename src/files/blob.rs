//! A file's content, known by its hash and read only when it is needed.

use std::borrow::Cow;
use std::io::{self, Read, Write};

use anyhow::Result;

use super::{Facts, Hasher, Hashes, Marks, PIECE_BYTES, RealPath, Stamp, read_in_pieces, shown};
use crate::limits;
use crate::platform::{self, Identity, Mode};

#[derive(Debug)]
pub struct Blob {
    pub hashes: Hashes,
    pub marks: Marks,
    /// For a copy, before the umask.
    pub mode: Mode,
    /// The source file, links resolved. Generated and embedded files have none.
    pub origin: Option<RealPath>,
    /// Whether copying it is work enough for a thread of its own.
    pub is_large: bool,
    content: Content,
}

#[derive(Debug)]
pub enum Content {
    InMemory(Cow<'static, [u8]>),
    /// To be read again, and checked against its hash.
    AtOrigin,
    /// The same, but no check is needed while the file keeps this stamp.
    Stamped(Stamp),
}

impl Blob {
    pub fn in_memory(bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        let bytes = bytes.into();
        Self {
            hashes: Hashes::of(&bytes),
            marks: Marks::of(&bytes),
            mode: Mode::ORDINARY,
            origin: None,
            is_large: false,
            content: Content::InMemory(bytes),
        }
    }

    pub fn on_disk(origin: RealPath, size: u64, facts: &Facts, mode: Mode, content: Content) -> Self {
        let is_large = size > 4 * PIECE_BYTES;
        Self { hashes: facts.hashes, marks: facts.marks, mode, origin: Some(origin), is_large, content }
    }

    /// A file that is known only by its record. Reading it fails.
    pub fn only_known(hashes: Hashes, mode: Mode) -> Self {
        Self { hashes, marks: Marks::default(), mode, origin: None, is_large: false, content: Content::AtOrigin }
    }

    /// The same file with other content.
    pub fn rewritten(&self, bytes: Vec<u8>) -> Self {
        Self { mode: self.mode, origin: self.origin.clone(), ..Self::in_memory(bytes) }
    }

    /// Its text, if that takes no reading. Every rewritten page has it.
    pub fn text_in_memory(&self) -> Option<&str> {
        if let Content::InMemory(bytes) = &self.content { str::from_utf8(bytes).ok() } else { None }
    }

    pub fn bytes(&self) -> Result<Cow<'_, [u8]>> {
        if let Content::InMemory(bytes) = &self.content {
            return Ok(Cow::Borrowed(bytes));
        }
        let mut bytes = Vec::new();
        self.write_to(&mut bytes)?;
        Ok(bytes.into())
    }

    /// Fails, once it has written, if the source no longer holds what was hashed.
    pub fn write_to(&self, out: &mut impl Write) -> io::Result<()> {
        if let Content::InMemory(bytes) = &self.content {
            return out.write_all(bytes);
        }
        let origin = self.origin.as_ref().ok_or_else(|| io::Error::other("its pack was not loaded"))?;
        let unreadable = |error| io::Error::other(format!("cannot read {}: {error}", shown(origin)));
        let file = platform::without_blocking().read(true).open(origin).map_err(unreadable)?;
        let seen = Identity::of_open(&file)?;
        let is_trusted = matches!(self.content, Content::Stamped(stamp) if stamp == Stamp::of(&seen));
        let mut hasher = if is_trusted { None } else { Some(Hasher::default()) };
        if is_trusted && self.is_large {
            // The system can copy it without a trip through this process.
            io::copy(&mut (&file).take(seen.size), out)?;
        } else {
            read_in_pieces(&file, &seen, limits::FILE_BYTES, |piece| {
                if let Some(hasher) = &mut hasher {
                    hasher.update(piece);
                }
                out.write_all(piece)
            })?;
        }
        let is_same = match hasher {
            Some(hasher) => hasher.finish() == self.hashes,
            None => Identity::of_open(&file)? == seen,
        };
        if is_same {
            Ok(())
        } else {
            Err(io::Error::other(format!("{} changed while gstack was running", shown(origin))))
        }
    }
}
