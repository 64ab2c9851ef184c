//! Sets who may use a file or a folder.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;

use super::Identity;
use crate::platform::Mode;

const OWNER_ONLY: u32 = 0o700;

pub fn set_mode(file: &File, mode: Mode) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode.0))
}

/// Closes a folder to other users.
pub fn make_private(folder: &str) -> io::Result<()> {
    fs_err::set_permissions(folder, Permissions::from_mode(OWNER_ONLY))
}

/// A new temporary folder that is closed to other users.
pub fn private_temporary_folder(prefix: &str) -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix(prefix).permissions(Permissions::from_mode(OWNER_ONLY)).tempdir()
}

/// Takes from `folder` any access that `other` denies.
pub fn narrow_access(folder: &str, other: &Identity) -> io::Result<()> {
    let narrowed = Identity::of(folder)?.mode().0 & (other.mode().0 | 0o7000);
    std::fs::set_permissions(folder, Permissions::from_mode(narrowed))
}
