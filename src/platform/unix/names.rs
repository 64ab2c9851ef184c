//! How files, drives and variables are named.

use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// A path below which nobody can put a file.
pub const NOWHERE: &str = "/dev/null";

/// With its links resolved.
pub fn current_folder() -> io::Result<PathBuf> {
    std::env::current_dir()
}

/// Whether `folder` is only the letter of a drive, as in `C:`.
pub fn is_drive(_folder: &str) -> bool {
    false
}

/// The same for all spellings of one variable's name.
pub fn variable_key(name: OsString) -> OsString {
    name
}

pub fn path_from_bytes(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub fn link_to(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// When a file's content, name or permissions last changed.
pub fn changed_ns(about: &Metadata) -> i64 {
    about.ctime().saturating_mul(1_000_000_000).saturating_add(about.ctime_nsec())
}

/// When a file's content, or a folder's list of entries, last changed.
pub fn modified_ns(about: &Metadata) -> i64 {
    about.mtime().saturating_mul(1_000_000_000).saturating_add(about.mtime_nsec())
}
