//! What is at a destination now, and which physical file that is.

use std::collections::HashMap;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use crate::files::{self, Boundary, FileCache, Hashes, join, shown, split};
use crate::limits;
use crate::platform::Identity;

#[derive(Clone, Debug)]
pub enum Disk {
    Absent,
    File(OnDisk),
    /// This path is in the way: a file where a folder must go, a folder where a file must, or a dead link.
    Blocked(String),
}

#[derive(Clone, Debug)]
pub struct OnDisk {
    pub identity: Identity,
    /// `None` for a file that is too large to be one of ours.
    pub hashes: Option<Hashes>,
    pub is_link: bool,
}

#[derive(Clone)]
enum Folder {
    Present,
    Absent,
    Blocked(String),
}

/// Looks at destinations, and remembers the folders on the way.
pub struct Prober<'a> {
    boundary: &'a Boundary,
    cache: &'a FileCache,
    folders: HashMap<String, (String, Folder)>,
}

impl<'a> Prober<'a> {
    /// `base` is a folder with no link in its path.
    pub fn new(base: &Utf8Path, boundary: &'a Boundary, cache: &'a FileCache) -> Self {
        let folders =
            [(base.to_string(), (base.to_string(), Folder::Present)), (String::new(), ("/".into(), Folder::Present))];
        Self { boundary, cache, folders: folders.into() }
    }

    /// The physical path of `path`, without a look at the file itself.
    pub fn locate(&mut self, path: &str) -> Result<String> {
        let (folder, name) = split(path);
        Ok(join(&self.folder(folder)?.0, name))
    }

    /// The physical path of `path`, and what is there.
    pub fn probe(&mut self, path: &str) -> Result<(String, Disk)> {
        let (folder, name) = split(path);
        let (real_folder, state) = self.folder(folder)?;
        let real = join(real_folder, name);
        match state {
            Folder::Absent => return Ok((real, Disk::Absent)),
            Folder::Blocked(by) => return Ok((real, Disk::Blocked(by.clone()))),
            Folder::Present => {}
        }
        let (real, metadata, is_link) = match self.look(real)? {
            Seen::Nothing(real) => return Ok((real, Disk::Absent)),
            Seen::Something { real, metadata: Some(metadata), is_link } if metadata.is_file() => {
                (real, metadata, is_link)
            }
            Seen::Something { real, .. } => return Ok((real.clone(), Disk::Blocked(real))),
        };
        let identity = Identity::of(&metadata);
        let hashes = match self.cache.get(&identity) {
            Some(facts) => Some(facts.hashes),
            None if identity.size > limits::FILE_BYTES => None,
            None => {
                let read = self.cache.read(real.as_str().into(), &identity, |_| None);
                Some(read.with_context(|| format!("cannot read {}", shown(real.as_str().into())))?.0.hashes)
            }
        };
        Ok((real, Disk::File(OnDisk { identity, hashes, is_link })))
    }

    fn folder(&mut self, path: &str) -> Result<&(String, Folder)> {
        if !self.folders.contains_key(path) {
            let (parent, name) = split(path);
            let (real_parent, state) = self.folder(parent)?.clone();
            let real = join(&real_parent, name);
            let folder = match state {
                Folder::Present => match self.look(real)? {
                    Seen::Nothing(real) => (real, Folder::Absent),
                    Seen::Something { real, metadata: Some(metadata), .. } if metadata.is_dir() => {
                        (real, Folder::Present)
                    }
                    Seen::Something { real, .. } => (real.clone(), Folder::Blocked(real)),
                },
                inherited => (real, inherited),
            };
            self.folders.insert(path.into(), folder);
        }
        Ok(&self.folders[path])
    }

    fn look(&self, path: String) -> Result<Seen> {
        let metadata = match std::fs::symlink_metadata(&path) {
            Err(error) if files::is_absent(&error) => return Ok(Seen::Nothing(path)),
            result => result.with_context(|| format!("cannot look at {}", shown(path.as_str().into())))?,
        };
        if !metadata.is_symlink() && !path.ends_with("/..") {
            return Ok(Seen::Something { real: path, metadata: Some(metadata), is_link: false });
        }
        let target: Utf8PathBuf = self.boundary.resolve(path.as_str().into())?;
        let metadata = target.metadata().ok();
        Ok(Seen::Something { real: if metadata.is_some() { target.into() } else { path }, metadata, is_link: true })
    }
}

enum Seen {
    Nothing(String),
    /// A dead link has no metadata.
    Something {
        real: String,
        metadata: Option<std::fs::Metadata>,
        is_link: bool,
    },
}
