//! What is at a destination now, and which physical file that is.

use anyhow::{Context, Result};
use camino::Utf8Path;

use crate::files::{self, Boundary, FileCache, Hashes, below, join, shown, split};
use crate::limits;
use crate::platform::{Identity, OpenFolder};

#[derive(Clone, Debug)]
pub enum Disk {
    Absent,
    File(Box<OnDisk>),
    /// This path is in the way: a file where a folder must go, a folder where a file must, or a dead link.
    Blocked(String),
}

#[derive(Clone, Debug)]
pub struct OnDisk {
    pub identity: Identity,
    /// `None` for a file that is too large to be one of ours.
    pub hashes: Option<Hashes>,
    /// Whether it, or a folder of its skill, is a link. What lies there may be somebody's original.
    pub is_link: bool,
}

enum Folder {
    Present,
    Absent,
    Blocked(String),
}

/// A folder on the way to the last file that was looked at.
struct Visited<'a> {
    path: &'a str,
    real: String,
    state: Folder,
    /// Whether a link inside the folder of skills leads to it.
    is_linked: bool,
}

/// Looks at the destinations in one harness's folder. It is quickest where they come sorted.
pub struct Prober<'a> {
    boundary: &'a Boundary,
    cache: &'a FileCache,
    /// The root, then each folder down from it.
    trail: Vec<Visited<'a>>,
    open_root: Option<OpenFolder>,
    /// The pack may then have moved, and be what a linked folder of skills leads to.
    is_source_gone: bool,
}

impl<'a> Prober<'a> {
    pub fn new(root: &str, is_source_gone: bool, boundary: &'a Boundary, cache: &'a FileCache) -> Result<Self> {
        let real = String::from(boundary.resolve(root.into())?);
        let nearest = Utf8Path::new(root).ancestors().find(|folder| folder.symlink_metadata().is_ok());
        let state = match nearest {
            Some(obstacle) if !obstacle.is_dir() => Folder::Blocked(obstacle.to_string()),
            Some(folder) if folder == root => Folder::Present,
            _ => Folder::Absent,
        };
        Ok(Self {
            boundary,
            cache,
            is_source_gone,
            open_root: OpenFolder::open(None, &real).ok(),
            trail: vec![Visited { path: "", real, state, is_linked: false }],
        })
    }

    /// The physical path of `path`, without a look at the file itself.
    pub fn locate(&mut self, path: &'a str) -> Result<String> {
        let (folder, name) = split(path);
        Ok(join(&self.visit(folder)?.real, name))
    }

    /// The physical path of `path`, and what is there.
    pub fn probe(&mut self, path: &'a str) -> Result<(String, Disk)> {
        let (folder, name) = split(path);
        let folder = self.visit(folder)?;
        let (mut real, is_linked) = (join(&folder.real, name), folder.is_linked);
        let disk = match &folder.state {
            Folder::Absent => Disk::Absent,
            Folder::Blocked(by) => Disk::Blocked(by.clone()),
            Folder::Present => match self.look(&mut real)? {
                None => Disk::Absent,
                Some((identity, is_link)) if identity.kind().is_file() => Disk::File(Box::new(OnDisk {
                    hashes: self.hashes(&real, &identity)?,
                    identity,
                    is_link: is_link || is_linked,
                })),
                Some(_) => Disk::Blocked(real.clone()),
            },
        };
        Ok((real, disk))
    }

    fn hashes(&self, real: &str, identity: &Identity) -> Result<Option<Hashes>> {
        if let Some(facts) = self.cache.get(identity) {
            return Ok(Some(facts.hashes));
        }
        let read = || {
            self.cache.read(real.into(), identity, None).with_context(|| format!("cannot read {}", shown(real.into())))
        };
        (identity.size <= limits::FILE_BYTES).then(|| Ok(read()?.0.hashes)).transpose()
    }

    fn visit(&mut self, path: &'a str) -> Result<&Visited<'a>> {
        if let Some(at) = self.trail.iter().rposition(|folder| folder.path == path) {
            self.trail.truncate(at + 1);
            return Ok(&self.trail[at]);
        }
        let (parent, name) = split(path);
        let parent = self.visit(parent)?;
        let (mut real, mut is_linked) = (join(&parent.real, name), parent.is_linked);
        let state = match &parent.state {
            Folder::Absent => Folder::Absent,
            Folder::Blocked(by) => Folder::Blocked(by.clone()),
            Folder::Present => match self.look(&mut real)? {
                None => Folder::Absent,
                Some((identity, is_link)) if identity.kind().is_dir() => {
                    is_linked |= is_link && (path.contains('/') || self.is_source_gone);
                    Folder::Present
                }
                Some(_) => Folder::Blocked(real.clone()),
            },
        };
        Ok(self.trail.push_mut(Visited { path, real, state, is_linked }))
    }

    /// What is at `real`, and whether a link led to it. A live link is followed, and `real` becomes its target.
    fn look(&self, real: &mut String) -> Result<Option<(Identity, bool)>> {
        let found = match self.open_root.as_ref().zip(below(&self.trail[0].real, real).filter(|rest| !rest.is_empty()))
        {
            Some((root, inside)) => root.identity(inside),
            None => Identity::of_entry(real),
        };
        let identity = match found {
            Err(error) if files::is_absent(&error) => return Ok(None),
            found => found.with_context(|| format!("cannot look at {}", shown(real.as_str().into())))?,
        };
        if !identity.kind().is_symlink() {
            return Ok(Some((identity, false)));
        }
        let target = self.boundary.resolve(real.as_str().into())?;
        let live = Identity::of(target.as_str()).inspect(|_| *real = target.into());
        Ok(Some((live.unwrap_or(identity), true)))
    }
}
