//! The system calls that put a new file in the place of an old one.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;

use rustix::fs::{CWD, RenameFlags};
use rustix::io::Errno;

use super::Identity;
use crate::platform::Mode;

/// Creates a file that must not exist yet, with `mode` less the umask.
pub fn create_new(path: &str, mode: Mode) -> io::Result<File> {
    OpenOptions::new().mode(mode.0).write(true).create_new(true).open(path)
}

/// Gives a file the owner and group of `old`, as far as this user may. Only root can give a file away.
pub fn give_owner_of((file, _): (&File, &str), (old, _): (&Identity, &str)) -> io::Result<()> {
    let (user, group) = old.owner();
    if Identity::of_open(file)?.owner() != (user, group) {
        std::os::unix::fs::fchown(file, None, Some(group)).ok();
        std::os::unix::fs::fchown(file, Some(user), None).ok();
    }
    Ok(())
}

/// Renames a file or a folder. A file replaces the one at `to`.
pub fn rename(from: &str, to: &str) -> io::Result<()> {
    std::fs::rename(from, to)
}

/// Exchanges two files in one step. Network file systems answer [`io::ErrorKind::Unsupported`].
pub fn swap(one: &str, other: &str) -> io::Result<()> {
    rename_with(one, other, RenameFlags::EXCHANGE)
}

/// Renames a file, unless something is at `to`.
pub fn rename_to_new(from: &str, to: &str) -> io::Result<()> {
    match rename_with(from, to, RenameFlags::NOREPLACE) {
        Err(error) if error.kind() == io::ErrorKind::Unsupported => match Identity::of_entry(to) {
            Ok(_) => Err(io::ErrorKind::AlreadyExists.into()),
            Err(_) => std::fs::rename(from, to),
        },
        renamed => renamed,
    }
}

fn rename_with(from: &str, to: &str, flags: RenameFlags) -> io::Result<()> {
    match rustix::fs::renameat_with(CWD, from, CWD, to, flags) {
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => Err(io::ErrorKind::Unsupported.into()),
        renamed => Ok(renamed?),
    }
}

/// Whether some program is known to have the file open for writing. Linux then refuses a lease on it.
#[cfg(target_os = "linux")]
pub fn is_open_for_writing(path: &str) -> bool {
    use std::os::fd::AsRawFd;

    const F_SETSIG: i32 = 10;
    let Ok(file) = super::without_blocking().read(true).open(path) else { return false };
    // SAFETY: both calls take integers, and a descriptor that stays open until they return.
    let is_refused = unsafe {
        // A program that opens the file during the lease signals its holder. This signal ends no process.
        libc::fcntl(file.as_raw_fd(), F_SETSIG, libc::SIGURG) == 0
            && libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK) != 0
    };
    is_refused && io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock
}

#[cfg(not(target_os = "linux"))]
pub fn is_open_for_writing(_path: &str) -> bool {
    false
}

/// Makes the bytes of a file outlast a power cut.
pub fn sync(path: &str) -> io::Result<()> {
    File::open(path)?.sync_all()
}
