//! The one way in which gstack writes a file: beside its place first, then swapped in whole.
//!
//! A kill or a full disk leaves the old file or the new one. A file that somebody saved meanwhile is not replaced.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::{Digest, is_absent, join, read_bounded, resolve, shown, split};
use crate::limits;
use crate::platform::{self, Identity, Mode};

/// The error for a file that is no longer the one that was read. Nothing was replaced.
#[derive(Debug, thiserror::Error)]
#[error("it changed while gstack was running")]
pub struct Changed;

/// What has to be at the destination for the write to go ahead.
#[derive(Clone, Copy)]
pub enum Expected {
    Nothing,
    /// The file or link that had this identity when it was looked at.
    File(Identity),
    /// The same, for a file that other programs may be saving right now: it also has to hold these bytes still.
    Content(Identity, Digest),
    /// Whatever is there is replaced. For gstack's own files.
    Anything,
}

/// Who may read and run the new file.
#[derive(Clone, Copy)]
pub enum Access {
    /// The mode and owner of the file that it replaces. A new file follows the umask.
    AsBefore,
    /// This mode, less the umask and any reading or writing that the replaced file denied.
    AtMost(Mode),
    /// This mode, whatever the umask.
    Exactly(Mode),
}

pub struct Writer<'a> {
    /// Links are resolved, and its folder exists.
    path: &'a Utf8Path,
    expected: Expected,
    access: Access,
    temporary: Option<Utf8PathBuf>,
    is_synced: bool,
}

impl<'a> Writer<'a> {
    pub fn new(path: &'a Utf8Path, expected: Expected) -> Self {
        Self { path, expected, access: Access::AsBefore, temporary: None, is_synced: false }
    }

    pub fn access(self, access: Access) -> Self {
        Self { access, ..self }
    }

    /// Makes the bytes outlast a power cut. For a file that no run could make again.
    pub fn synced(self) -> Self {
        Self { is_synced: true, ..self }
    }

    /// Stages at [`temporary_path`], where the next run can clear what a killed one left. The caller holds a lock.
    pub fn under_lock(self) -> Self {
        Self { temporary: Some(temporary_path(self.path)), ..self }
    }

    /// Stages at `temporary`, on the same disk, for a file whose folder does not exist yet. The caller holds a lock.
    pub fn staged_at(self, temporary: Utf8PathBuf) -> Self {
        Self { temporary: Some(temporary), ..self }
    }

    pub fn write(self, bytes: &[u8]) -> Result<()> {
        self.stage(|file| file.write_all(bytes))?.commit()
    }

    /// Writes the content beside the destination, which stays as it is until [`Staged::commit`].
    pub fn stage(self, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<Staged<'a>> {
        let old = match self.expected {
            Expected::Nothing => None,
            Expected::File(old) | Expected::Content(old, _) => Some(old),
            Expected::Anything => Identity::of(self.path.as_str()).ok(),
        };
        let old = old.filter(|old| old.kind().is_file());
        let mode = match self.access {
            Access::AsBefore => old.map_or(Mode::ORDINARY, |old| old.mode()),
            Access::AtMost(mode) => old.map_or(mode, |old| mode.within(old.mode())),
            Access::Exactly(mode) => mode,
        };
        let path = self.path;
        let write = || {
            let temporary = self.temporary.map_or_else(|| unique_temporary_path(path), Ok)?;
            let mut file = platform::create_new(temporary.as_str(), mode)?;
            let mut staged = Staged { path, expected: self.expected, temporary: Some(temporary), identity: None };
            if let (Some(old), Some(temporary)) = (&old, &staged.temporary) {
                platform::give_owner_of((&file, temporary.as_str()), (old, path.as_str()))?;
            }
            if matches!((self.access, old), (Access::AsBefore, Some(_)) | (Access::Exactly(_), _)) {
                platform::set_mode(&file, mode)?;
            }
            fill(&mut file)?;
            if self.is_synced {
                file.sync_all()?;
            }
            staged.identity = Some(Identity::of_open(&file)?);
            io::Result::Ok(staged)
        };
        write().with_context(|| format!("cannot write {}", shown(path)))
    }
}

/// A file that is ready beside its destination. Dropping it removes it.
pub struct Staged<'a> {
    path: &'a Utf8Path,
    expected: Expected,
    /// `None` once there is nothing of gstack's to remove there.
    temporary: Option<Utf8PathBuf>,
    identity: Option<Identity>,
}

impl<'a> Staged<'a> {
    /// Stages a symbolic link, at [`temporary_path`]. The caller holds a lock.
    pub fn link(path: &'a Utf8Path, target: &[u8], expected: Expected) -> Result<Self> {
        let temporary = temporary_path(path);
        platform::symlink(target, temporary.as_str()).with_context(|| format!("cannot write {}", shown(path)))?;
        let identity = Identity::of_entry(temporary.as_str()).ok();
        Ok(Self { path, expected, temporary: Some(temporary), identity })
    }

    pub fn identity(&self) -> Option<Identity> {
        self.identity
    }

    /// Puts it in its place. Fails with [`Changed`] if that holds something else than was expected.
    pub fn commit(mut self) -> Result<()> {
        let path = self.path;
        self.put_in_place().with_context(|| format!("cannot write {}", shown(path)))
    }

    fn put_in_place(&mut self) -> Result<()> {
        let temporary = self.temporary.clone().context("it was staged")?;
        match self.expected {
            Expected::Anything => platform::rename(temporary.as_str(), self.path.as_str())?,
            Expected::Nothing => match platform::rename_to_new(temporary.as_str(), self.path.as_str()) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Err(Changed.into()),
                renamed => renamed?,
            },
            Expected::File(_) | Expected::Content(..) => return self.swap_in(&temporary),
        }
        self.temporary = None;
        Ok(())
    }

    /// A look before a rename would miss a save between the two. A swap keeps what it displaces, to look at after.
    fn swap_in(&mut self, temporary: &Utf8Path) -> Result<()> {
        self.expected.verify(self.path)?;
        match platform::swap(temporary.as_str(), self.path.as_str()) {
            Err(error) if error.kind() == io::ErrorKind::Unsupported => return self.look_and_rename(temporary),
            Err(error) if is_absent(&error) => return Err(Changed.into()),
            swapped => swapped?,
        }
        if self.expected.is_met_by_moved(temporary) {
            return Ok(());
        }
        // Until it is back in its place, the temporary file is somebody's save.
        self.temporary = None;
        swap_back(temporary, self.path, self.identity)?;
        self.temporary = Some(temporary.into());
        Err(Changed.into())
    }

    /// Windows and network file systems cannot swap, so there the last look comes before the rename.
    fn look_and_rename(&self, temporary: &Utf8Path) -> Result<()> {
        if !self.expected.is_met_by_moved(self.path) {
            return Err(Changed.into());
        }
        Ok(platform::rename(temporary.as_str(), self.path.as_str())?)
    }
}

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        if let Some(temporary) = &self.temporary {
            fs::remove_file(temporary).ok();
        }
    }
}

/// Puts back a displaced file. If yet another save has replaced the staged one meanwhile, that newest save wins.
fn swap_back(temporary: &Utf8Path, path: &Utf8Path, staged: Option<Identity>) -> io::Result<()> {
    let mut in_place = staged;
    loop {
        let going_back = Identity::of_entry(temporary.as_str())?;
        platform::swap(temporary.as_str(), path.as_str())?;
        let came_out = Identity::of_entry(temporary.as_str())?;
        if in_place.is_none_or(|in_place| came_out.is_moved(&in_place)) {
            return Ok(());
        }
        in_place = Some(going_back);
    }
}

impl Expected {
    fn verify(self, path: &Utf8Path) -> Result<()> {
        let (Self::File(seen) | Self::Content(seen, _)) = self else { return Ok(()) };
        match Identity::of_entry(path.as_str()) {
            Ok(now) if now == seen => Ok(()),
            Err(error) if !is_absent(&error) => Err(error.into()),
            _ => Err(Changed.into()),
        }
    }

    /// Whether the file that was just moved to `path` is the expected one.
    fn is_met_by_moved(self, path: &Utf8Path) -> bool {
        let is_same_file = |seen| Identity::of_entry(path.as_str()).is_ok_and(|now| now.is_moved(seen));
        match &self {
            Self::Nothing | Self::Anything => true,
            Self::File(seen) => is_same_file(seen),
            // A program that has it open would go on to write into a file that no longer has a name.
            Self::Content(seen, digest) => {
                !platform::is_open_for_writing(path.as_str())
                    && is_same_file(seen)
                    && read_bounded(path, limits::STORED_BYTES).is_ok_and(|bytes| Digest::of(&bytes) == *digest)
            }
        }
    }
}

/// Removes a file. Fails with [`Changed`] if it is not the expected one. The caller holds a lock.
pub fn remove(path: &Utf8Path, expected: Expected) -> Result<()> {
    let remove = || {
        expected.verify(path)?;
        let Expected::Content(..) = expected else { return anyhow::Ok(fs::remove_file(path)?) };
        let aside = temporary_path(path);
        platform::rename(path.as_str(), aside.as_str())?;
        if expected.is_met_by_moved(&aside) {
            return Ok(fs::remove_file(&aside)?);
        }
        platform::rename_to_new(aside.as_str(), path.as_str())?;
        Err(Changed.into())
    };
    remove().with_context(|| format!("cannot remove {}", shown(path)))
}

/// Writes one of gstack's own files that only its owner may read, with the folders above it.
pub fn publish(path: &Utf8Path, bytes: &[u8]) -> Result<()> {
    fs_err::create_dir_all(split(path.as_str()).0)?;
    Writer::new(path, Expected::Anything).access(Access::AtMost(Mode::PRIVATE)).write(bytes)
}

/// Writes one of gstack's own files, with the folders above it. A link stays a link. The caller holds a lock.
pub fn write_state(path: &Utf8Path, bytes: &[u8]) -> Result<()> {
    write_state_with(path, |out| out.write_all(bytes))
}

/// Like [`write_state`], for content that is not to be held in memory whole.
pub fn write_state_with(path: &Utf8Path, fill: impl FnOnce(&mut BufWriter<&mut File>) -> io::Result<()>) -> Result<()> {
    let path = resolve(path).with_context(|| format!("cannot write {}", shown(path)))?;
    fs_err::create_dir_all(split(path.as_str()).0)?;
    super::remove_optional(&temporary_path(&path))?;
    let fill_file = |file: &mut File| {
        let mut out = BufWriter::with_capacity(64 << 10, file);
        fill(&mut out)?;
        out.flush()
    };
    Writer::new(&path, Expected::Anything).under_lock().stage(fill_file)?.commit()
}

/// The name follows from the destination's, so the next run can find what a killed one left.
pub fn temporary_path(path: &Utf8Path) -> Utf8PathBuf {
    temporary_beside(path, Digest::of(split(path.as_str()).1.as_bytes()))
}

fn unique_temporary_path(path: &Utf8Path) -> io::Result<Utf8PathBuf> {
    Ok(temporary_beside(path, Digest::of(&getrandom::u64().map_err(io::Error::other)?.to_le_bytes())))
}

fn temporary_beside(path: &Utf8Path, name: Digest) -> Utf8PathBuf {
    join(split(path.as_str()).0, &format!(".gstack-{}.tmp", name.short())).into()
}

pub fn is_temporary(name: &str) -> bool {
    name.starts_with(".gstack-") && name.ends_with(".tmp")
}
