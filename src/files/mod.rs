//! Reading, naming, hashing and writing files.

mod atomic;
mod blob;
mod boundary;
mod cache;
mod digest;
mod relpath;

use std::fs::File;
use std::io::{self, Read};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

pub use atomic::{Replace, is_temporary, publish, temporary_path, write_atomic, write_staged, write_state};
pub use blob::{Blob, Content};
pub use boundary::{Boundary, resolve, without_links};
pub use cache::{Facts, FileCache, HeaderFacts};
pub use digest::{Digest, Hashes};
pub use relpath::RelPath;

use crate::limits;
use crate::platform::{self, Identity};

/// Reads a regular file of at most `limit` bytes. The error does not name the file.
pub fn read_bounded(path: &Utf8Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = platform::without_blocking().read(true).open(path)?;
    read_as_seen(&file, &Identity::of_open(&file)?, limit)
}

/// Reads as many bytes as the file had when it was looked at.
fn read_as_seen(file: &File, seen: &Identity, limit: u64) -> io::Result<Vec<u8>> {
    if !seen.kind().is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if seen.size > limit {
        return Err(too_large(limit));
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(seen.size as usize)?;
    file.take(seen.size).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn too_large(limit: u64) -> io::Error {
    io::Error::other(format!("it is larger than the limit of {}", limits::size(limit)))
}

/// Reads a file that need not exist.
pub fn read_optional(path: &Utf8Path, limit: u64) -> Result<Option<Vec<u8>>> {
    match read_bounded(path, limit) {
        Err(error) if is_absent(&error) => Ok(None),
        result => result.map(Some).with_context(|| format!("cannot read {}", shown(path))),
    }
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

/// Removes a file that need not exist.
pub fn remove_optional(path: &Utf8Path) -> io::Result<()> {
    fs_err::remove_file(path).or_else(|error| if is_absent(&error) { Ok(()) } else { Err(error) })
}

/// Creates a folder that git ignores and that only its owner can enter.
pub fn make_private_folder(folder: &Utf8Path) -> Result<()> {
    let ignore_file = folder.join(".gitignore");
    if ignore_file.symlink_metadata().is_ok_and(|metadata| metadata.len() > 0) {
        return Ok(());
    }
    fs_err::create_dir_all(folder)?;
    fs_err::set_permissions(folder, platform::owner_only())?;
    Ok(fs_err::write(ignore_file, "*\n")?)
}

pub fn current_dir() -> Result<&'static Utf8Path> {
    static CURRENT: OnceLock<Option<Utf8PathBuf>> = OnceLock::new();
    let current = CURRENT.get_or_init(|| std::env::current_dir().ok()?.try_into().ok());
    current.as_deref().context("the current folder is gone, or its path is not UTF-8")
}

/// A path as it is shown to the user: from the current folder, where it lies inside that.
pub fn shown(path: &Utf8Path) -> &str {
    let inside = current_dir().ok().and_then(|current| below(current.as_str(), path.as_str()));
    inside.map_or(path.as_str(), |rest| if rest.is_empty() { "." } else { rest })
}

/// The rest of `path` if it is `folder` or lies in it. Both are in normal form.
pub fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if rest.is_empty() || folder.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// Joins two paths in normal form, either of which may be empty.
pub fn join(folder: &str, rest: &str) -> String {
    let separator = if folder.is_empty() || rest.is_empty() || folder == "/" { "" } else { "/" };
    [folder, separator, rest].concat()
}

/// Splits a path in normal form into its folder, which may be empty, and its name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}
