//! File identity, and folders.

use std::ffi::{OsStr, OsString};
use std::fs::OpenOptions;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;

pub use rustix::fs::FileType;
use rustix::fs::{AtFlags, CWD, OFlags, Stat};
use serde::{Deserialize, Serialize};

use crate::platform::Mode;

/// What the file system says of a file. Any write changes it: nothing can set the change time back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub device: u64,
    inode: u64,
    pub size: u64,
    mode: u32,
    owner: (u32, u32),
    modified_ns: i64,
    pub changed_ns: i64,
}

impl Identity {
    /// Of what `path` leads to.
    pub fn of(path: &str) -> io::Result<Self> {
        Ok(rustix::fs::stat(path)?.into())
    }

    /// Of `path` itself, which may be a link.
    pub fn of_entry(path: &str) -> io::Result<Self> {
        Ok(rustix::fs::lstat(path)?.into())
    }

    pub fn of_open(file: impl AsFd) -> io::Result<Self> {
        Ok(rustix::fs::fstat(file)?.into())
    }

    /// Names the file itself, whatever it holds now.
    pub fn file_id(&self) -> (u64, u64) {
        (self.device, self.inode)
    }

    pub fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.mode as _)
    }

    /// Whether it is the file that had the identity `before`, unchanged but for a rename.
    pub fn is_moved(&self, before: &Self) -> bool {
        *self == Self { changed_ns: self.changed_ns, ..*before }
    }

    pub fn mode(&self) -> Mode {
        Mode(self.mode & 0o7777)
    }

    /// Its mode as that would hold for a file of this user's, whose group may be another.
    pub fn mode_for_this_user(&self) -> Mode {
        if self.mode & 0o004 != 0 || self.owner.1 == rustix::process::getegid().as_raw() {
            self.mode()
        } else {
            Mode(self.mode & 0o7707)
        }
    }

    /// Its user and its group.
    pub fn owner(&self) -> (u32, u32) {
        self.owner
    }

    pub fn is_executable(&self) -> bool {
        self.mode & 0o100 != 0
    }
}

impl From<Stat> for Identity {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between platforms")]
    fn from(stat: Stat) -> Self {
        Self {
            device: stat.st_dev as u64,
            inode: stat.st_ino as u64,
            size: stat.st_size as u64,
            mode: stat.st_mode as u32,
            owner: (stat.st_uid, stat.st_gid),
            modified_ns: nanoseconds(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed_ns: nanoseconds(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        }
    }
}

fn nanoseconds(seconds: i64, nanos: i64) -> i64 {
    seconds.wrapping_mul(1_000_000_000).wrapping_add(nanos)
}

/// The earliest time that a change from now on can be stamped with.
pub fn file_clock_ns() -> i64 {
    #[cfg(target_os = "linux")]
    let (clock, tick_ns) = (rustix::time::ClockId::RealtimeCoarse, 0);
    #[cfg(not(target_os = "linux"))]
    let (clock, tick_ns) = (rustix::time::ClockId::Realtime, 10_000_000);
    let now = rustix::time::clock_gettime(clock);
    nanoseconds(now.tv_sec, now.tv_nsec) - tick_ns
}

pub type Entries = Vec<(OsString, FileType)>;

/// An open folder. Most of the cost of looking at a file is the walk along its path, which this spares.
pub struct OpenFolder(OwnedFd);

impl OpenFolder {
    /// Opens `path`, which is absolute or starts at `from`.
    pub fn open(from: Option<&Self>, path: &str) -> io::Result<Self> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        Ok(Self(rustix::fs::openat(
            from.map_or(CWD, |folder| folder.0.as_fd()),
            path,
            flags,
            rustix::fs::Mode::empty(),
        )?))
    }

    /// Lists up to `limit` entries with their kinds.
    pub fn list(&self, limit: usize) -> io::Result<Entries> {
        #[cfg(target_os = "linux")]
        let mut buffer = [std::mem::MaybeUninit::uninit(); 8192];
        #[cfg(target_os = "linux")]
        let mut reader = rustix::fs::RawDir::new(&self.0, &mut buffer);
        #[cfg(not(target_os = "linux"))]
        let mut reader = rustix::fs::Dir::read_from(&self.0)?;
        let mut entries = Vec::new();
        while entries.len() < limit
            && let Some(entry) = reader.next()
        {
            let entry = entry?;
            let (name, kind) = (OsStr::from_bytes(entry.file_name().to_bytes()), entry.file_type());
            if name != "." && name != ".." {
                entries.push((
                    name.to_owned(),
                    if kind == FileType::Unknown { self.identity(name)?.kind() } else { kind },
                ));
            }
        }
        Ok(entries)
    }

    /// The folder's device, if its file system is known to change a folder's times whenever the entries change.
    /// Some network and FUSE file systems do not.
    pub fn device_with_exact_folder_times(&self) -> Option<u64> {
        #[cfg(target_os = "linux")]
        {
            const EXT4_XFS_BTRFS_TMPFS: [u32; 4] = [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994];
            if EXT4_XFS_BTRFS_TMPFS.contains(&(rustix::fs::fstatfs(&self.0).ok()?.f_type as u32)) {
                return Some(Identity::of_open(&self.0).ok()?.device);
            }
        }
        None
    }

    /// Of `path` in this folder, which may be a link.
    pub fn identity(&self, path: impl AsRef<OsStr>) -> io::Result<Identity> {
        Ok(rustix::fs::statat(&self.0, path.as_ref(), AtFlags::SYMLINK_NOFOLLOW)?.into())
    }
}

/// Options that open a named pipe without waiting for its other end.
pub fn without_blocking() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags(OFlags::NONBLOCK.bits().cast_signed());
    options
}

pub fn symlink(target: &[u8], link: &str) -> io::Result<()> {
    std::os::unix::fs::symlink(OsStr::from_bytes(target), link)
}

pub fn read_at(file: &std::fs::File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}
