//! File identity, and folders.

use std::borrow::Borrow;
use std::ffi::{OsStr, OsString};
use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT,
    FILE_READ_ATTRIBUTES, FileBasicInfo, GetFileInformationByHandle, GetFileInformationByHandleEx,
};

use super::checked;
use crate::platform::Mode;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FileType {
    RegularFile,
    Directory,
    /// A symbolic link or a junction.
    Symlink,
}

impl FileType {
    pub fn is_file(self) -> bool {
        self == Self::RegularFile
    }

    pub fn is_dir(self) -> bool {
        self == Self::Directory
    }

    pub fn is_symlink(self) -> bool {
        self == Self::Symlink
    }
}

impl From<std::fs::FileType> for FileType {
    fn from(kind: std::fs::FileType) -> Self {
        if kind.is_symlink() {
            Self::Symlink
        } else if kind.is_dir() {
            Self::Directory
        } else {
            Self::RegularFile
        }
    }
}

/// What the file system says of a file. An ordinary save changes it, but it proves nothing about the content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub device: u64,
    index: u64,
    pub size: u64,
    kind: FileType,
    modified_ns: i64,
    pub changed_ns: i64,
}

impl Identity {
    /// Of what `path` leads to.
    pub fn of(path: &str) -> io::Result<Self> {
        Self::at(path.as_ref(), 0)
    }

    /// Of `path` itself, which may be a link.
    pub fn of_entry(path: &str) -> io::Result<Self> {
        Self::at(path.as_ref(), FILE_FLAG_OPEN_REPARSE_POINT)
    }

    fn at(path: &Path, flags: u32) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        Self::of_open(
            options.access_mode(FILE_READ_ATTRIBUTES).custom_flags(FILE_FLAG_BACKUP_SEMANTICS | flags).open(path)?,
        )
    }

    pub fn of_open(file: impl Borrow<File>) -> io::Result<Self> {
        let file = file.borrow();
        let (mut about, mut times) = (BY_HANDLE_FILE_INFORMATION::default(), FILE_BASIC_INFO::default());
        // SAFETY: the handle stays open, and each record has the type and the size that its call fills in.
        unsafe {
            checked(GetFileInformationByHandle(file.as_raw_handle(), &raw mut about))?;
            let size = size_of_val(&times) as u32;
            checked(GetFileInformationByHandleEx(file.as_raw_handle(), FileBasicInfo, (&raw mut times).cast(), size))?;
        }
        let metadata = file.metadata()?;
        Ok(Self {
            device: about.dwVolumeSerialNumber.into(),
            index: u64::from(about.nFileIndexHigh) << 32 | u64::from(about.nFileIndexLow),
            size: metadata.len(),
            kind: metadata.file_type().into(),
            modified_ns: nanoseconds(times.LastWriteTime),
            changed_ns: nanoseconds(times.ChangeTime),
        })
    }

    /// Names the file itself, whatever it holds now.
    pub fn file_id(&self) -> (u64, u64) {
        (self.device, self.index)
    }

    pub fn kind(&self) -> FileType {
        self.kind
    }

    /// Whether it is the file that had the identity `before`, unchanged but for a rename. On FAT that changes its index.
    pub fn is_moved(&self, before: &Self) -> bool {
        *self == Self { changed_ns: self.changed_ns, index: self.index, ..*before }
    }

    /// The mode that closes nothing, and makes no file executable.
    pub fn mode(&self) -> Mode {
        if self.kind.is_dir() { Mode::EXECUTABLE } else { Mode::ORDINARY }
    }

    pub fn mode_for_this_user(&self) -> Mode {
        self.mode()
    }

    pub fn is_executable(&self) -> bool {
        self.mode().is_executable()
    }
}

/// Windows counts steps of 100 nanoseconds from the year 1601.
pub(super) fn nanoseconds(steps: i64) -> i64 {
    const STEPS_TO_1970: i64 = 116_444_736_000_000_000;
    steps.saturating_sub(STEPS_TO_1970).saturating_mul(100)
}

/// The earliest time that a change from now on can be stamped with. Here a program may choose any.
pub fn file_clock_ns() -> i64 {
    i64::MIN / 2
}

pub type Entries = Vec<(OsString, FileType)>;

/// A folder that paths can start at.
pub struct OpenFolder(PathBuf);

impl OpenFolder {
    /// Opens `path`, which is absolute or starts at `from`.
    pub fn open(from: Option<&Self>, path: &str) -> io::Result<Self> {
        let path = from.map_or_else(|| path.into(), |folder| folder.0.join(path));
        if path.metadata()?.is_dir() { Ok(Self(path)) } else { Err(io::ErrorKind::NotADirectory.into()) }
    }

    /// Lists up to `limit` entries with their kinds.
    pub fn list(&self, limit: usize) -> io::Result<Entries> {
        let mut entries = Vec::new();
        for entry in self.0.read_dir()?.take(limit) {
            let entry = entry?;
            entries.push((entry.file_name(), entry.file_type()?.into()));
        }
        Ok(entries)
    }

    /// No folder's times prove that its entries are unchanged.
    pub fn device_with_exact_folder_times(&self) -> Option<u64> {
        None
    }

    /// Of `path` in this folder, which may be a link.
    pub fn identity(&self, path: impl AsRef<OsStr>) -> io::Result<Identity> {
        Identity::at(&self.0.join(path.as_ref()), FILE_FLAG_OPEN_REPARSE_POINT)
    }
}

/// Options that open whatever a path names, even a folder. No file in a folder is a pipe here.
pub fn without_blocking() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    options
}

/// This moves the file's position too.
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < buffer.len() {
        match file.seek_read(&mut buffer[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => done += count,
        }
    }
    Ok(())
}
