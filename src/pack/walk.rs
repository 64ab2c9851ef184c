//! Lists a pack's files without reading them.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

use super::extract::{LFS_MARK, SUBMODULE_MARK};
use super::plugins::MANIFEST_FOLDERS;
use super::private::{Entry, Exclusion, Rules};
use super::{BUILD_MARKER, Copies, ENTRY_FILE, LoadOptions, Recorded, SPEC_FILE};
use crate::diagnostic::{Diagnostic, fault};
use crate::files::{self, FileCache, RealPath, join, shown};
use crate::limits;
use crate::platform::{Entries, FileType, Identity, Mode, OpenFolder};
use crate::threads::Threads;

pub struct Found {
    /// From the pack's root, through any links.
    pub path: String,
    pub real: RealPath,
    pub identity: Identity,
    /// For a copy, which is no more readable than the file and the folders that it lies in.
    pub mode: Mode,
    /// Whether git stores it with LF, and it has CRLF on disk.
    pub is_converted: bool,
}

/// The threads that it is worth reading these files on.
pub fn threads_for<'a>(files: impl IntoIterator<Item = &'a Found>) -> Threads {
    Threads::for_files(files.into_iter().map(|file| files::effort(&file.identity)).sum())
}

/// A file that cannot be installed. That matters only if its folder is.
pub struct Unusable {
    /// From the pack's root.
    pub path: String,
    pub fault: Diagnostic,
}

#[derive(Default)]
pub struct Contents {
    pub files: Vec<Found>,
    pub unusable: Vec<Unusable>,
    /// The private files that are left out.
    pub private: Vec<(Utf8PathBuf, Exclusion)>,
}

pub struct SkillFolder {
    pub path: String,
    pub real: RealPath,
    pub contents: Contents,
}

#[derive(Default)]
pub struct Listing {
    /// What no skill in `skills` has taken.
    pub rest: Contents,
    pub skills: Vec<SkillFolder>,
    /// The folders that have a `pack.toml`, or a folder for a plugin's manifest.
    pub marked: Vec<String>,
    /// Files such as `skill.md`, which harnesses do not load.
    pub miscased: Vec<String>,
}

impl Listing {
    fn absorb(&mut self, other: Self) {
        self.rest.files.extend(other.rest.files);
        self.rest.unusable.extend(other.rest.unusable);
        self.rest.private.extend(other.rest.private);
        self.skills.extend(other.skills);
        self.marked.extend(other.marked);
        self.miscased.extend(other.miscased);
    }
}

/// Lists every file of a folder.
pub fn everything(root: &Utf8Path, options: &LoadOptions) -> Result<Contents> {
    Tree::open(root, options)?.below("")
}

/// A pack's folder, from which any part can be listed at the cost of that part alone.
pub struct Tree {
    pub root: Utf8PathBuf,
    pub cache: FileCache,
    open_root: OpenFolder,
    /// The device whose folders may be listed from the cache.
    cached_device: Option<u64>,
    pub copies: Arc<Copies>,
    around: Arc<Rules>,
    recorded: Recorded,
    /// The folders on the way to the paths that were asked for. `None` is one that the pack does not have.
    entered: Mutex<HashMap<String, Option<Arc<Folder>>>>,
}

impl Tree {
    pub fn open(root: &Utf8Path, options: &LoadOptions) -> Result<Self> {
        let open_root =
            OpenFolder::open(None, root.as_str()).with_context(|| format!("cannot list {}", shown(root)))?;
        Ok(Self {
            root: root.into(),
            cache: options.cache.clone(),
            cached_device: open_root.device_with_exact_folder_times(),
            open_root,
            copies: options.copies.clone(),
            around: Arc::new(Rules::around(root, options.origin)?),
            recorded: Recorded::of(root)?,
            entered: Mutex::default(),
        })
    }

    /// Lists each skill of a plain collection.
    pub fn skills(&self) -> Result<Listing> {
        self.walk(Takes::Skills).descend(None, String::new(), RealPath::already_resolved(self.root.as_str()))
    }

    /// Lists the file at `path`, or the files below that folder.
    pub fn below(&self, path: &str) -> Result<Contents> {
        let (parent, name) = files::split(path);
        let Some(folder) = self.folder(parent)? else { return Ok(Contents::default()) };
        let entries = folder.entries.iter().filter(|(entry, _)| path.is_empty() || entry == name);
        Ok(self.walk(Takes::Everything).list(&folder, entries)?.rest)
    }

    /// Whether the folder above `path` has an entry of that name.
    pub fn has(&self, path: &str) -> Result<bool> {
        let (parent, name) = files::split(path);
        Ok(self.folder(parent)?.is_some_and(|folder| path.is_empty() || folder.kind_of(name).is_some()))
    }

    fn folder(&self, path: &str) -> Result<Option<Arc<Folder>>> {
        let entered = || self.entered.lock().expect("no thread panics while it holds the lock");
        if let Some(known) = entered().get(path) {
            return Ok(known.clone());
        }
        let walk = self.walk(Takes::Everything);
        let (parent, name) = files::split(path);
        let folder = if path.is_empty() {
            walk.enter(None, String::new(), RealPath::already_resolved(self.root.as_str()))?
        } else if !path.starts_with('/')
            && let Some(parent) = self.folder(parent)?
            && let Some(kind) = parent.kind_of(name)
            && let Ok(Child::Folder(real)) = walk.child(&parent, Some(name), path, kind)
        {
            walk.enter(Some(&parent), path.into(), real)?
        } else {
            None
        };
        entered().insert(path.into(), folder.clone());
        Ok(folder)
    }

    fn walk(&self, takes: Takes) -> Walk<'_> {
        Walk { tree: self, root: &self.root, takes, seen: AtomicUsize::new(0) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Takes {
    Skills,
    Everything,
}

struct Walk<'a> {
    tree: &'a Tree,
    root: &'a Utf8Path,
    takes: Takes,
    seen: AtomicUsize,
}

struct Folder {
    parent: Option<Arc<Folder>>,
    path: String,
    real: RealPath,
    entries: Entries,
    rules: Arc<Rules>,
    /// Whether its files go into the output.
    is_installed: bool,
    is_skill: bool,
    /// Why its entry file, if it has one, does not make it a skill.
    entry_exclusion: Option<Exclusion>,
    /// Open only to those who can enter the pack, and get here from there.
    mode: Mode,
}

impl Folder {
    fn ancestors(&self) -> impl Iterator<Item = &Folder> {
        std::iter::successors(Some(self), |folder| folder.parent.as_deref())
    }

    fn kind_of(&self, name: &str) -> Option<FileType> {
        self.entries.iter().find(|(entry, _)| entry == name).map(|(_, kind)| *kind)
    }
}

enum Child {
    File(Found),
    Folder(RealPath),
    Private(Exclusion),
    Skipped,
}

impl Walk<'_> {
    /// The way to a resolved path in the pack from its open root.
    fn inside<'p>(&self, real: &'p RealPath) -> &'p str {
        match real.below(self.root) {
            Some("") => ".",
            Some(rest) => rest,
            None => real.as_str(),
        }
    }

    /// `None` for the output of a build.
    fn enter(&self, parent: Option<&Arc<Folder>>, path: String, real: RealPath) -> Result<Option<Arc<Folder>>> {
        let (own_mode, entries) = self.read_folder(parent.map(Arc::as_ref), &real)?;
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        if parent.is_some() && has(BUILD_MARKER) {
            return Ok(None);
        }
        if parent.is_none() && entries.iter().any(|(name, _)| name.eq_ignore_ascii_case(SPEC_FILE)) {
            files::is_present_as_named(&self.root.join(SPEC_FILE))?;
        }

        let is_in_output = parent.map_or(self.takes == Takes::Everything, |parent| parent.is_installed);
        let entry_file = entries.iter().find(|(name, _)| self.takes == Takes::Skills && name == ENTRY_FILE);
        let is_installed = is_in_output || entry_file.is_some();
        let as_entry = Entry { path: &path, real: real.as_str(), is_folder: true, is_installed };
        let rules = Arc::new(parent.map_or(&self.tree.around, |parent| &parent.rules).enter(as_entry, has)?);
        let mut entry_exclusion = None;
        if let Some((_, kind)) = entry_file {
            let (entry_path, entry_real) = (join(&path, ENTRY_FILE), real.join(ENTRY_FILE));
            entry_exclusion = if kind.is_symlink() && self.tree.recorded.follow(self.root, &entry_real).is_err() {
                Some(self.why_dead(&entry_real))
            } else {
                rules.exclusion(Entry { path: &entry_path, real: entry_real.as_str(), is_folder: false, ..as_entry })
            };
        }
        let is_skill = entry_file.is_some() && entry_exclusion.is_none();
        let mode = parent.map_or(Mode::EXECUTABLE, |parent| parent.mode).inside(own_mode);
        let (parent, is_installed) = (parent.cloned(), is_in_output || is_skill);
        Ok(Some(Arc::new(Folder { parent, path, real, entries, rules, is_installed, is_skill, entry_exclusion, mode })))
    }

    fn descend(&self, parent: Option<&Arc<Folder>>, path: String, real: RealPath) -> Result<Listing> {
        let Some(folder) = self.enter(parent, path, real)? else { return Ok(Listing::default()) };
        let mut listing = self.list(&folder, folder.entries.iter())?;
        if let Some(why) = folder.entry_exclusion {
            listing.rest.private.push((folder.real.join(ENTRY_FILE).into(), why));
        }
        if folder.entries.iter().any(|(name, _)| name == SPEC_FILE || MANIFEST_FOLDERS.iter().any(|mark| name == mark))
        {
            listing.marked.push(folder.path.clone());
        }
        if folder.is_skill {
            let contents = std::mem::take(&mut listing.rest);
            // Most skills hold no other, and each listing is kept until its siblings are done.
            listing.skills.reserve_exact(1);
            listing.skills.push(SkillFolder { path: folder.path.clone(), real: folder.real.clone(), contents });
        }
        Ok(listing)
    }

    /// Lists these entries of a folder, with all that lies below them.
    fn list<'e>(
        &self,
        folder: &Arc<Folder>,
        entries: impl Iterator<Item = &'e (std::ffi::OsString, FileType)>,
    ) -> Result<Listing> {
        let mut listing = Listing::default();
        let mut subfolders = Vec::new();
        for (name, kind) in entries {
            let path = join(&folder.path, &name.to_string_lossy());
            match self.child(folder, name.to_str(), &path, *kind) {
                Ok(Child::File(found)) => listing.rest.files.push(found),
                Ok(Child::Folder(real)) => subfolders.push((path, real)),
                // A submodule may hold skills of its own.
                Ok(Child::Private(why)) if folder.is_installed || why == Exclusion::Submodule => {
                    listing.rest.private.push((self.root.join(path), why))
                }
                Ok(Child::Private(why)) if folder.real.join(&name.to_string_lossy()).join(ENTRY_FILE).exists() => {
                    listing.rest.private.push((self.root.join(path), why));
                }
                Ok(Child::Skipped) if !folder.is_installed && is_misnamed_entry(&path) => listing.miscased.push(path),
                Ok(Child::Private(_) | Child::Skipped) => {}
                Err(error) => {
                    listing.rest.unusable.push(Unusable { fault: unusable(&self.root.join(&path), &error), path })
                }
            }
        }

        let threads = if subfolders.len() > 2 { Threads::for_files(self.seen.load(Relaxed)) } else { Threads::One };
        for inner in threads.map(subfolders, |(path, real)| self.descend(Some(folder), path, real)) {
            listing.absorb(inner?);
        }
        Ok(listing)
    }

    fn read_folder(&self, parent: Option<&Folder>, real: &RealPath) -> Result<(Mode, Entries)> {
        if parent.is_some_and(|parent| parent.ancestors().count() > limits::FOLDER_DEPTH) {
            bail!("{} is deeper than the limit of {} folders", shown(real), limits::FOLDER_DEPTH);
        }
        let read = || {
            let identity = self.tree.open_root.identity(self.inside(real))?;
            let list = || OpenFolder::open(Some(&self.tree.open_root), self.inside(real))?.list(limits::PACK_FILES + 1);
            let is_cached = Some(identity.device) == self.tree.cached_device;
            io::Result::Ok((
                identity.mode_for_this_user(),
                if is_cached { self.tree.cache.listing(&identity, list)? } else { list()? },
            ))
        };
        let (mode, mut entries) = read().with_context(|| format!("cannot list {}", shown(real)))?;
        self.tree.recorded.complete(real.below(self.root).unwrap_or_default(), &mut entries);
        if self.seen.fetch_add(entries.len(), Relaxed) + entries.len() > limits::PACK_FILES {
            bail!("{} holds more than the limit of {} files", shown(self.root), limits::PACK_FILES);
        }
        Ok((mode, entries))
    }

    /// `name` is `None` where it is not UTF-8.
    fn child(&self, folder: &Folder, name: Option<&str>, path: &str, kind: FileType) -> io::Result<Child> {
        if name.is_some_and(|name| matches!(name, ".git" | ".g-stack" | BUILD_MARKER) || files::is_temporary(name)) {
            return Ok(Child::Skipped);
        }
        if kind.is_file() && !folder.is_installed && !is_misnamed_entry(path) {
            return Ok(Child::Skipped);
        }
        let real = folder.real.join(files::split(path).1);
        if self.tree.copies.paths.contains(&real) {
            return Ok(Child::Skipped);
        }
        let entry = Entry { path, real: real.as_str(), is_folder: kind.is_dir(), is_installed: folder.is_installed };
        if let Some(why) = folder.rules.exclusion(entry) {
            return Ok(Child::Private(why));
        }
        match name {
            None if folder.is_installed => Err(io::Error::other("its name is not UTF-8")),
            None => Ok(Child::Skipped),
            Some(_) if kind.is_symlink() => self.follow(folder, path, &real),
            Some(_) if kind.is_dir() => Ok(Child::Folder(real)),
            Some(_) if folder.is_installed => {
                self.file(folder, path, self.tree.open_root.identity(self.inside(&real))?, real)
            }
            Some(_) => Ok(Child::Skipped),
        }
    }

    fn folder(&self, real: RealPath) -> Child {
        if self.tree.copies.paths.contains(&real) { Child::Skipped } else { Child::Folder(real) }
    }

    fn follow(&self, folder: &Folder, path: &str, link: &Utf8Path) -> io::Result<Child> {
        let refuse = |reason: String| Err(io::Error::other(reason));
        if let Some(reason) = self.tree.recorded.why_refused(self.root, link) {
            return if folder.is_installed {
                refuse(format!("Windows cannot hold it: {reason}"))
            } else {
                Ok(Child::Skipped)
            };
        }
        let real = match self.tree.recorded.follow(self.root, link) {
            Ok(real) => RealPath::already_resolved(real),
            Err(_) => return Ok(Child::Private(self.why_dead(link))),
        };
        let identity = Identity::of(real.as_str())?;
        let is_folder = identity.kind().is_dir();
        let is_skill = real.join(ENTRY_FILE).exists();
        let Some(target) = real.below(self.root).filter(|target| !target.split('/').any(|part| part == ".git")) else {
            if folder.is_installed || is_skill {
                return refuse(format!("it is a link that leaves the pack, to {}", real.as_str()));
            }
            return Ok(Child::Skipped);
        };
        if folder.is_installed
            && let Some(why) = self.privacy_of_target(folder, target, is_folder)
        {
            return Ok(Child::Private(why));
        }
        let is_loop = folder.ancestors().any(|above| above.real.below(&real).is_some());
        match (is_folder, is_loop) {
            (true, false) => Ok(self.folder(real)),
            _ if !folder.is_installed || is_skill => Ok(Child::Skipped),
            (true, true) => refuse("it is a link to a folder that holds it".into()),
            (false, _) => self.file(folder, path, identity, real),
        }
    }

    /// A link must not bring along what would be left out under its own name.
    fn privacy_of_target(&self, folder: &Folder, target: &str, is_folder: bool) -> Option<Exclusion> {
        for path in Utf8Path::new(target).ancestors().map(Utf8Path::as_str).filter(|path| !path.is_empty()) {
            let (real, is_target) = (self.root.join(path), path == target);
            let entry = Entry { path, real: real.as_str(), is_folder: is_folder || !is_target, is_installed: true };
            if let Some(why @ (Exclusion::IgnoredByGit | Exclusion::LooksSecret)) = folder.rules.exclusion(entry) {
                return Some(why);
            }
        }
        None
    }

    fn why_dead(&self, link: &Utf8Path) -> Exclusion {
        match self.tree.recorded.target_of(self.root, link).as_deref() {
            Some(SUBMODULE_MARK) => Exclusion::Submodule,
            Some(LFS_MARK) => Exclusion::InLfs,
            _ => Exclusion::DeadLink,
        }
    }

    fn file(&self, folder: &Folder, path: &str, identity: Identity, real: RealPath) -> io::Result<Child> {
        if !identity.kind().is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let (recorded, inside) = (&self.tree.recorded, self.inside(&real));
        let mode = if recorded.is_executable(inside) { Mode::EXECUTABLE } else { identity.mode_for_this_user() };
        let (mode, is_converted) = (mode.for_a_copy().inside(folder.mode), recorded.is_converted(inside));
        Ok(Child::File(Found { path: path.into(), real, identity, mode, is_converted }))
    }
}

/// Notepad adds `.txt` to the name that it is given.
fn is_misnamed_entry(path: &str) -> bool {
    files::split(path).1.trim_end_matches(".txt").eq_ignore_ascii_case(ENTRY_FILE)
}

pub fn unusable(path: &Utf8Path, error: &io::Error) -> Diagnostic {
    Diagnostic::of_file(fault::UNUSABLE_FILE, shown(path), format!("cannot install {}: {error}", shown(path)))
        .help("replace it with a file inside the pack, or list it in the pack's .ignore")
}
