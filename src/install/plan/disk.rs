//! What is in a slot now, and which physical file holds it.

use anyhow::{Context, Result};
use camino::Utf8Path;
use serde_json::Value;

use crate::files::{self, Boundary, FileCache, Hashes, RealPath, shown, split};
use crate::install::ledger::Record;
use crate::limits;
use crate::platform::{Identity, OpenFolder};
use crate::slot::Content;

#[derive(Clone, Debug)]
pub enum Disk {
    /// There is no such file.
    Absent,
    /// The shared file is there, but the part is not in it.
    NotInFile,
    Present(Box<Present>),
    /// This path is in the way: a file where a folder must go, a folder where a file must, or a dead link.
    Blocked(Box<RealPath>),
}

#[derive(Clone, Debug)]
pub struct Present {
    /// Of the file.
    pub identity: Identity,
    /// `None` for a file that is too large to be one of ours.
    pub hashes: Option<Hashes>,
    /// Whether it, or a folder of its skill, is a link. What lies there may be somebody's original.
    pub is_linked: bool,
    /// For a part.
    pub value: Option<Box<Value>>,
}

impl Present {
    pub fn is_as(&self, record: &Record) -> bool {
        self.hashes.is_some_and(|hashes| record.matches(&hashes))
    }

    pub fn holds(&self, content: &Content) -> bool {
        self.hashes.is_some_and(|hashes| hashes.lf == content.hashes().lf)
    }
}

impl Disk {
    pub fn present(&self) -> Option<&Present> {
        if let Self::Present(present) = self { Some(present) } else { None }
    }
}

#[derive(Clone)]
enum Folder {
    Present,
    Absent,
    Blocked(RealPath),
}

/// A folder on the way to the last file that was looked at.
struct Visited {
    /// From the root.
    path: String,
    real: RealPath,
    state: Folder,
    /// Whether a link that may lead to somebody's original leads to it.
    is_linked: bool,
}

/// Whether the folder of an install's pack is still where it was.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PackFolder {
    InPlace,
    /// The pack may then have moved, and be what a linked folder of skills leads to.
    Gone,
}

/// Looks at the files below one folder. It is quickest where they come sorted.
pub struct Prober<'a> {
    boundary: &'a Boundary,
    cache: &'a FileCache,
    /// The root, then each folder down from it.
    trail: Vec<Visited>,
    open_root: Option<OpenFolder>,
    pack_folder: PackFolder,
}

impl<'a> Prober<'a> {
    pub fn new(root: &Utf8Path, pack_folder: PackFolder, boundary: &'a Boundary, cache: &'a FileCache) -> Result<Self> {
        let real = RealPath::already_resolved(boundary.resolve(root)?);
        let state = match root.ancestors().find(|folder| folder.symlink_metadata().is_ok()) {
            Some(obstacle) if !obstacle.is_dir() => Folder::Blocked(RealPath::already_resolved(obstacle.as_str())),
            Some(folder) if folder == root => Folder::Present,
            _ => Folder::Absent,
        };
        let open_root = OpenFolder::open(None, real.as_str()).ok();
        let trail = vec![Visited { path: String::new(), real, state, is_linked: false }];
        Ok(Self { boundary, cache, trail, open_root, pack_folder })
    }

    /// The physical path of `path`, without a look at the file itself.
    pub fn locate(&mut self, path: &str) -> Result<RealPath> {
        let (folder, name) = split(path);
        Ok(self.visit(folder)?.real.join(name))
    }

    /// The physical path of `path`, and what is there.
    pub fn probe(&mut self, path: &str) -> Result<(RealPath, Disk)> {
        let (folder, name) = split(path);
        let folder = self.visit(folder)?;
        let (mut real, is_linked) = (folder.real.join(name), folder.is_linked);
        let disk = match &folder.state {
            Folder::Absent => Disk::Absent,
            Folder::Blocked(by) => Disk::Blocked(by.clone().into()),
            Folder::Present => match self.look(&mut real)? {
                None => Disk::Absent,
                Some(Seen { identity, is_link }) if identity.kind().is_file() => {
                    let hashes = self.hashes(&real, &identity)?;
                    Disk::Present(Box::new(Present { hashes, identity, is_linked: is_link || is_linked, value: None }))
                }
                Some(_) => Disk::Blocked(real.clone().into()),
            },
        };
        Ok((real, disk))
    }

    fn hashes(&self, real: &RealPath, identity: &Identity) -> Result<Option<Hashes>> {
        if let Some(facts) = self.cache.get(identity) {
            return Ok(Some(facts.hashes));
        }
        if identity.size > limits::FILE_BYTES {
            return Ok(None);
        }
        let (facts, _) =
            self.cache.read(real, identity, None).with_context(|| format!("cannot read {}", shown(real)))?;
        Ok(Some(facts.hashes))
    }

    fn visit(&mut self, path: &str) -> Result<&Visited> {
        if let Some(at) = self.trail.iter().rposition(|folder| folder.path == path) {
            self.trail.truncate(at + 1);
            return Ok(&self.trail[at]);
        }
        let (parent, name) = split(path);
        let parent = self.visit(parent)?;
        let (mut real, mut is_linked) = (parent.real.join(name), parent.is_linked);
        let state = match parent.state.clone() {
            Folder::Present => match self.look(&mut real)? {
                None => Folder::Absent,
                Some(Seen { identity, is_link }) if identity.kind().is_dir() => {
                    let is_in_a_skill = path.contains('/');
                    is_linked |= is_link && (is_in_a_skill || self.pack_folder == PackFolder::Gone);
                    Folder::Present
                }
                Some(_) => Folder::Blocked(real.clone()),
            },
            absent_or_blocked => absent_or_blocked,
        };
        Ok(self.trail.push_mut(Visited { path: path.into(), real, state, is_linked }))
    }

    /// What is at `real`. A live link is followed, and `real` becomes its target.
    fn look(&self, real: &mut RealPath) -> Result<Option<Seen>> {
        let found = match (&self.open_root, real.below(&self.trail[0].real)) {
            (Some(root), Some(inside)) if !inside.is_empty() => root.identity(inside),
            _ => Identity::of_entry(real.as_str()),
        };
        let identity = match found {
            Err(error) if files::is_absent(&error) => return Ok(None),
            found => found.with_context(|| format!("cannot look at {}", shown(real)))?,
        };
        if !identity.kind().is_symlink() {
            return Ok(Some(Seen { identity, is_link: false }));
        }
        let target = self.boundary.resolve(real)?;
        let Ok(identity) = Identity::of(target.as_str()) else { return Ok(Some(Seen { identity, is_link: true })) };
        *real = RealPath::already_resolved(target);
        Ok(Some(Seen { identity, is_link: true }))
    }
}

struct Seen {
    identity: Identity,
    is_link: bool,
}
