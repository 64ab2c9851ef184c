//! Writes that a kill or a full disk cannot leave half done.

use std::fs::File;
use std::io::{self, Write};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::{Digest, join, remove_optional, resolve, shown, split};
use crate::platform::{self, Identity};

/// What may be at the destination.
#[derive(Clone, Copy)]
pub enum Replace<'a> {
    Nothing,
    /// This file, as it was when it was looked at.
    Only(&'a Identity),
}

impl Replace<'_> {
    /// Fails if the file is no longer the one that was looked at.
    pub fn verify(self, path: &Utf8Path) -> io::Result<()> {
        match self {
            Self::Only(seen) if Identity::of_entry(path.as_str())? != *seen => {
                Err(io::Error::other("it changed while gstack was running"))
            }
            _ => Ok(()),
        }
    }
}

/// The name follows from the destination's, so the next run can clear what a killed one left.
pub fn temporary_path(path: &Utf8Path) -> Utf8PathBuf {
    let (folder, name) = split(path.as_str());
    join(folder, &format!(".gstack-{}.tmp", Digest::of(name.as_bytes()).short())).into()
}

/// Writes beside `path`, then renames. The folder must exist, and the caller holds its scope's lock.
pub fn write_atomic(
    path: &Utf8Path,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
    executable: bool,
    replace: Replace,
) -> io::Result<File> {
    let temporary = temporary_path(path);
    let (folder, name) = split(temporary.as_str());
    let old = if let Replace::Only(old) = replace { Some(old) } else { None };
    let mut file = tempfile::Builder::new()
        .prefix(name)
        .rand_bytes(0)
        .permissions(platform::permissions(executable, old))
        .tempfile_in(folder)?;
    fill(file.as_file_mut())?;
    replace.verify(path)?;
    Ok(if old.is_some() { file.persist(path) } else { file.persist_noclobber(path) }?)
}

/// Writes a new file in place, for a folder that no harness can see yet.
pub fn write_staged(path: &str, fill: impl FnOnce(&mut File) -> io::Result<()>, executable: bool) -> io::Result<File> {
    let mut file =
        platform::with_permissions(&platform::permissions(executable, None)).write(true).create_new(true).open(path)?;
    fill(&mut file).map(|()| file)
}

/// Writes a file whole, whatever is there. A link stays a link.
pub fn write_state(path: &Utf8Path, bytes: &[u8]) -> Result<()> {
    write_whole(path, |file| file.write_all(bytes))
}

/// Like [`write_state`], for a person's own file. No run could make it again, so it has to outlast a power cut.
pub fn rewrite(path: &Utf8Path, bytes: &[u8]) -> Result<()> {
    write_whole(path, |file| file.write_all(bytes).and_then(|()| file.sync_all()))
}

fn write_whole(path: &Utf8Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    let write = || {
        let path = resolve(path)?;
        std::fs::create_dir_all(split(path.as_str()).0)?;
        remove_optional(&temporary_path(&path))?;
        let old = Identity::of(path.as_str()).ok();
        write_atomic(
            &path,
            fill,
            old.is_some_and(|old| old.is_executable()),
            old.as_ref().map_or(Replace::Nothing, Replace::Only),
        )
    };
    write().map(drop).with_context(|| format!("cannot write {}", shown(path)))
}

pub fn is_temporary(name: &str) -> bool {
    name.starts_with(".gstack-") && name.ends_with(".tmp")
}

/// Writes a private file whole, where no lock keeps other processes from writing or reading it meanwhile.
pub fn publish(path: &Utf8Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let folder = split(path.as_str()).0;
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        io::Result::Ok(file.persist(path)?)
    };
    write().map(drop).with_context(|| format!("cannot write {}", shown(path)))
}
