//! The system calls that put a new file in the place of an old one.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION};
use windows_sys::Win32::Storage::FileSystem::{FILE_SHARE_DELETE, FILE_SHARE_READ, MoveFileExW};

use super::{checked, has_code, wide_path};
use crate::platform::Mode;

/// How long a rename waits for another program to let go of a file.
const PATIENCE: Duration = Duration::from_secs(5);

/// Creates a file that must not exist yet. It is open to those whom its folder is open to.
pub fn create_new(path: &str, _mode: Mode) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).create_new(true).open(path)
}

/// Renames a file or a folder. A file replaces the one at `to`.
pub fn rename(from: &str, to: &str) -> io::Result<()> {
    once_released(|| std::fs::rename(from, to))
}

/// Windows cannot exchange two files in one step.
pub fn swap(_one: &str, _other: &str) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Renames a file, unless something is at `to`.
pub fn rename_to_new(from: &str, to: &str) -> io::Result<()> {
    let (from, to) = (wide_path(from)?, wide_path(to)?);
    // SAFETY: both paths end in a zero.
    once_released(|| checked(unsafe { MoveFileExW(from.as_ptr(), to.as_ptr(), 0) }))
}

/// A virus scanner or an indexer opens each new file for a moment, and nothing can rename it or its folder meanwhile.
fn once_released(rename: impl Fn() -> io::Result<()>) -> io::Result<()> {
    let started = Instant::now();
    loop {
        match rename() {
            Err(error)
                if has_code(&error, &[ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION])
                    && started.elapsed() < PATIENCE =>
            {
                std::thread::sleep(Duration::from_millis(20));
            }
            result => return result,
        }
    }
}

/// Whether some program is known to have the file open for writing. Windows then refuses to open it for readers alone.
pub fn is_open_for_writing(path: &str) -> bool {
    let opened = OpenOptions::new().read(true).share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE).open(path);
    opened.is_err_and(|error| has_code(&error, &[ERROR_SHARING_VIOLATION]))
}

/// Makes the bytes of a file outlast a power cut. That takes opening it for writing, so it does not stay read-only.
pub fn sync(path: &str) -> io::Result<()> {
    let mut permissions = std::fs::metadata(path)?.permissions();
    #[expect(clippy::permissions_set_readonly_false, reason = "on Windows that opens it to nobody new")]
    permissions.set_readonly(false);
    std::fs::set_permissions(path, permissions)?;
    OpenOptions::new().write(true).open(path)?.sync_all()
}
