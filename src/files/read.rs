//! Reads that have a limit and never block.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::{shown, split};
use crate::error::require_text;
use crate::limits;
use crate::platform::{self, Identity};

pub const STDIN: &str = "-";
/// Small enough to stay in the processor's cache between reading, hashing and writing.
pub(super) const PIECE_BYTES: u64 = 256 << 10;

/// Reads a regular file of at most `limit` bytes. The error does not name the file.
pub fn read_bounded(path: &Utf8Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = platform::without_blocking().read(true).open(path)?;
    read_as_seen(&file, &Identity::of_open(&file)?, limit)
}

/// Reads as many bytes as the file had when it was looked at.
pub(super) fn read_as_seen(file: &File, seen: &Identity, limit: u64) -> io::Result<Vec<u8>> {
    admit(seen, limit)?;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(seen.size as usize)?;
    file.take(seen.size).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Like [`read_as_seen`], for a file that is not to be held whole.
pub(super) fn read_in_pieces(
    file: &File,
    seen: &Identity,
    limit: u64,
    mut take: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    admit(seen, limit)?;
    let mut reader = BufReader::with_capacity(PIECE_BYTES.min(seen.size) as usize, file.take(seen.size));
    while let piece @ [_, ..] = reader.fill_buf()? {
        let length = piece.len();
        take(piece)?;
        reader.consume(length);
    }
    Ok(())
}

fn admit(seen: &Identity, limit: u64) -> io::Result<()> {
    if !seen.kind().is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    limits::require("it", seen.size as usize, limit).map_err(io::Error::other)
}

/// Reads a file that need not exist.
pub fn read_optional(path: &Utf8Path, limit: u64) -> Result<Option<Vec<u8>>> {
    match read_bounded(path, limit) {
        Err(error) if is_absent(&error) => Ok(None),
        result => result.map(Some).with_context(|| format!("cannot read {}", shown(path))),
    }
}

/// Whether a file can be read and has just these bytes. It is never held whole.
pub fn holds(path: &Utf8Path, bytes: &[u8]) -> bool {
    let mut rest = bytes;
    let compare = |piece: &[u8]| {
        // With musl, `starts_with` compares one byte at a time.
        if !memchr::arch::all::is_prefix(rest, piece) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        rest = &rest[piece.len()..];
        Ok(())
    };
    let Ok(file) = platform::without_blocking().read(true).open(path) else { return false };
    let Ok(seen) = Identity::of_open(&file) else { return false };
    seen.size == bytes.len() as u64 && read_in_pieces(&file, &seen, seen.size, compare).is_ok() && rest.is_empty()
}

/// Reads a file that the user named, or stdin for [`STDIN`].
pub fn read_input(path: &Utf8Path, limit: u64) -> Result<Vec<u8>> {
    if path != STDIN {
        return read_bounded(path, limit).with_context(|| format!("cannot read {}", shown(path)));
    }
    let mut bytes = Vec::new();
    io::stdin().take(limit + 1).read_to_end(&mut bytes).context("cannot read stdin")?;
    limits::require("stdin", bytes.len(), limit).map(|()| bytes)
}

/// Like [`read_input`], for text.
pub fn read_text(path: &Utf8Path, limit: u64) -> Result<String> {
    Ok(require_text(if path == STDIN { "stdin" } else { shown(path) }, &read_input(path, limit)?)?.into())
}

/// What a folder holds, sorted. One that cannot be read holds nothing.
pub fn entries(folder: &Utf8Path) -> std::vec::IntoIter<Utf8PathBuf> {
    let mut paths: Vec<_> =
        folder.read_dir_utf8().into_iter().flatten().flatten().map(camino::Utf8DirEntry::into_path).collect();
    paths.sort();
    paths.into_iter()
}

/// Whether a file exists. One whose name differs only in letter case is an error, since it was surely meant.
pub fn is_present_as_named(path: &Utf8Path) -> Result<bool> {
    if path.exists() {
        return Ok(true);
    }
    let (folder, name) = split(path.as_str());
    let mut entries = Utf8Path::new(folder).read_dir_utf8().into_iter().flatten().flatten();
    match entries.find(|entry| entry.file_name() != name && entry.file_name().eq_ignore_ascii_case(name)) {
        Some(entry) => anyhow::bail!("{} is not read: rename it to {name}", shown(entry.path())),
        None => Ok(false),
    }
}

pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_holds_only_its_own_bytes() {
        let folder = tempfile::tempdir().unwrap();
        let folder = Utf8PathBuf::try_from(folder.path().to_owned()).unwrap();
        let (path, piece) = (folder.join("file"), PIECE_BYTES as usize);
        assert!(!holds(&path, b""));
        assert!(!holds(&folder, b""));
        for size in [0, 1, 5, piece - 1, piece, piece + 1, 2 * piece + 3] {
            let mut bytes = vec![0; size];
            fastrand::Rng::with_seed(1).fill(&mut bytes);
            std::fs::write(&path, &bytes).unwrap();

            assert!(holds(&path, &bytes), "{size}");
            assert!(!holds(&path, &[&bytes[..], b"x"].concat()), "{size}");
            if size > 0 {
                assert!(!holds(&path, &bytes[..size - 1]), "{size}");
                for at in [0, size / 2, size - 1] {
                    let mut other = bytes.clone();
                    other[at] ^= 1;
                    assert!(!holds(&path, &other), "{at} of {size}");
                }
            }
        }
    }
}
