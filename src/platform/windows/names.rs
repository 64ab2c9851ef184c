//! How files, drives and variables are named.

use std::ffi::OsString;
use std::fs::Metadata;
use std::io;
use std::os::windows::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::files::nanoseconds;

/// A path below which nobody can put a file. Any user could create `\dev\null`.
pub const NOWHERE: &str = "NUL";

/// With its links resolved. Windows keeps the path as it was typed, in any letter case and through any junction.
pub fn current_folder() -> io::Result<PathBuf> {
    std::env::current_dir()?.canonicalize()
}

/// Whether `folder` is only the letter of a drive, as in `C:`.
pub fn is_drive(folder: &str) -> bool {
    matches!(folder.as_bytes(), [letter, b':'] if letter.is_ascii_alphabetic())
}

/// The same for all spellings of one variable's name, such as `Path` and `PATH`.
pub fn variable_key(name: OsString) -> OsString {
    name.to_ascii_uppercase()
}

/// Git for Windows gives every name as UTF-8.
pub fn path_from_bytes(bytes: &[u8]) -> &Path {
    Path::new(bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()))
}

/// Few users have the right to make a link, so nothing that runs on Windows makes one.
pub fn link_to(_target: &Path, _link: &Path) -> io::Result<()> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "gstack makes no links on Windows"))
}

pub fn symlink(target: &[u8], link: &str) -> io::Result<()> {
    link_to(path_from_bytes(target), link.as_ref())
}

/// A file's metadata holds no later time here than that of its last write.
pub fn changed_ns(about: &Metadata) -> i64 {
    modified_ns(about)
}

/// When a file's content, or a folder's list of entries, last changed.
pub fn modified_ns(about: &Metadata) -> i64 {
    nanoseconds(about.last_write_time().cast_signed())
}
