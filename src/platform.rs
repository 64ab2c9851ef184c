//! Everything that depends on the operating system.

use std::fs::{Metadata, OpenOptions};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};

use serde::{Deserialize, Serialize};

/// What the file system says of a file. Any write changes it: nothing can set the change time back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Identity {
    device: u64,
    inode: u64,
    pub size: u64,
    mode: u32,
    modified_ns: i128,
    pub changed_ns: i128,
}

impl Identity {
    pub fn of(metadata: &Metadata) -> Self {
        let ns = |seconds: i64, nanos: i64| i128::from(seconds) * 1_000_000_000 + i128::from(nanos);
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            size: metadata.size(),
            mode: metadata.mode(),
            modified_ns: ns(metadata.mtime(), metadata.mtime_nsec()),
            changed_ns: ns(metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    /// Names the file itself, whatever it holds now.
    pub fn file_id(&self) -> (u64, u64) {
        (self.device, self.inode)
    }

    pub fn is_executable(&self) -> bool {
        self.mode & 0o100 != 0
    }
}

/// Permissions for a new file, before the umask. A replacement is no more open than what it replaces.
pub fn permissions(executable: bool, replaces: Option<&Identity>) -> std::fs::Permissions {
    let mode = replaces.map_or(0o666, |old| old.mode & 0o666);
    let execute_where_readable = if executable { (mode & 0o444) >> 2 } else { 0 };
    std::fs::Permissions::from_mode(mode | execute_where_readable)
}

pub fn owner_only() -> std::fs::Permissions {
    std::fs::Permissions::from_mode(0o700)
}

/// Options that open a named pipe without waiting for its other end.
pub fn without_blocking() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags(rustix::fs::OFlags::NONBLOCK.bits().cast_signed());
    options
}
