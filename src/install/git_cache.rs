//! Keeps the files of git packs in the user's state folder, so that no commit is downloaded twice.
//!
//! A pack's files lie in `TREE/NAME/`, where `TREE` is git's hash of them. The file `commits/SOURCE/COMMIT` says which
//! tree a fetched commit has.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;
use tempfile::TempDir;

use super::{Effect, seal};
use crate::config::Site;
use crate::error::hinted;
use crate::files::{self, Digest};
use crate::pack::Transfer;
use crate::pack::remote::{Remote, is_object_id};
use crate::{limits, platform};

const FOLDER: &str = "git";
/// Removing a file mostly waits for the disk, so more threads than cores pay off.
const REMOVING_THREADS: usize = 8;
/// The names of the folders that a run works in start with this.
const WORKING: &str = "fetch-";
/// A working folder that is older than this was left by a run that was killed.
const LONGEST_FETCH: Duration = Duration::from_secs(24 * 60 * 60);

/// A clone shares the original's scratch folder.
#[derive(Clone)]
pub struct GitCache {
    user: Site,
    /// A run that only reads uses what the cache has, and puts anything new into `scratch`.
    pub effect: Effect,
    scratch: Arc<Mutex<Option<Scratch>>>,
    /// The trees that this run uses without having looked at their seals, each with its folder.
    unchecked: Arc<Mutex<Vec<(String, Utf8PathBuf)>>>,
}

/// One commit of a pack.
pub struct Fetched {
    pub commit: String,
    /// git's hash of the pack's folder.
    pub tree: String,
    /// Where its files lie, links resolved.
    pub folder: Utf8PathBuf,
}

impl GitCache {
    pub fn new(user: &Site, effect: Effect) -> Self {
        Self { user: user.clone(), effect, scratch: Arc::default(), unchecked: Arc::default() }
    }

    /// Whether this user can write to the cache, which a sandbox or a read-only home forbids.
    pub fn is_writable(user: &Site) -> bool {
        user.make_state(FOLDER).is_ok_and(|folder| tempfile::tempfile_in(folder).is_ok())
    }

    /// The folder with this tree of the pack, if the cache has it. Most runs change nothing, so its seal is left for
    /// [`Self::remove_damaged`].
    pub fn find_tree(&self, remote: &Remote, tree: &str) -> Result<Option<Utf8PathBuf>> {
        let Some(folder) = self.find(&place_of(remote, tree))? else { return Ok(None) };
        if self.effect == Effect::Write {
            // A cache that cannot be written to still serves.
            seal::write_if_missing(&folder).ok();
        }
        self.unchecked().push((tree.into(), folder.clone()));
        Ok(Some(folder))
    }

    /// Removes each folder from [`Self::find_tree`] that is not as it was made, and says whether there was one.
    /// A run that only reads fails instead.
    pub fn remove_damaged(&self) -> Result<bool> {
        let mut damaged = std::mem::take(&mut *self.unchecked());
        damaged.retain(|(_, folder)| !seal::is_intact(folder));
        for (tree, folder) in &damaged {
            if self.effect == Effect::ReadOnly {
                return Err(hinted(
                    format!("the cached pack in {folder} is damaged"),
                    "`gstack install` fetches it again",
                ));
            }
            // The names of its patched copies start with the tree's.
            let home = self.user.state(FOLDER)?;
            for copy in files::entries(&home).filter(|copy| files::split(copy.as_str()).1.starts_with(tree)) {
                fs_err::remove_dir_all(copy)?;
            }
        }
        Ok(!damaged.is_empty())
    }

    fn unchecked(&self) -> MutexGuard<'_, Vec<(String, Utf8PathBuf)>> {
        self.unchecked.lock().expect("no thread panics while it holds the lock")
    }

    /// The commit that the pack's revision stands for now. It is downloaded only if the cache lacks it.
    pub fn fetch_newest(&self, remote: &Remote, transfer: Transfer) -> Result<Fetched> {
        match self.find_newest(remote, transfer)? {
            Some(cached) => Ok(cached),
            None => self.download(remote, remote.rev_or_head(), transfer),
        }
    }

    /// Asks the repository for its newest commit, unless the cache has no commit of it that could be the answer.
    fn find_newest(&self, remote: &Remote, transfer: Transfer) -> Result<Option<Fetched>> {
        let records = self.commit_records(remote)?;
        let known: Vec<String> = files::entries(&records).filter_map(|path| Some(path.file_name()?.into())).collect();
        if known.is_empty() {
            return Ok(None);
        }
        // A part of a hash may be the name of a branch too.
        let by_hash = known.iter().find(|commit| remote.is_fixed_at(commit)).cloned();
        let newest =
            if is_object_id(remote.rev_or_head()) { by_hash } else { remote.newest_commit(transfer)?.or(by_hash) };
        let Some(commit) = newest.filter(|commit| known.contains(commit)) else { return Ok(None) };
        // A damaged record only costs a download.
        let tree = files::read_text(&records.join(&commit), limits::CONFIG_BYTES).unwrap_or_default();
        if !is_object_id(&tree) {
            return Ok(None);
        }
        Ok(self.find_intact(&place_of(remote, &tree))?.map(|folder| Fetched { commit, tree, folder }))
    }

    /// Downloads a branch, a tag or a commit, and keeps the pack's files.
    pub fn download(&self, remote: &Remote, rev: &str, transfer: Transfer) -> Result<Fetched> {
        let home = self.folder_to_write()?;
        remove_litter(&home);
        let repository = tempfile::Builder::new().prefix(WORKING).tempdir_in(home)?;
        let download = remote.download(rev, repository.path().try_into()?, transfer)?;
        let folder = self.find_or_make(&place_of(remote, &download.tree), |folder| download.write_files(folder))?;
        if self.effect == Effect::Write {
            files::publish(&self.commit_records(remote)?.join(&download.commit), download.tree.as_bytes())?;
        }
        Ok(Fetched { commit: download.commit, tree: download.tree, folder })
    }

    /// The folder at `place` in the cache, links resolved. If it is missing, `make` creates it out of other runs' sight.
    pub fn find_or_make(&self, place: &str, make: impl FnOnce(&Utf8Path) -> Result<()>) -> Result<Utf8PathBuf> {
        if let Some(cached) = self.find_intact(place)? {
            return Ok(cached);
        }
        let home = self.folder_to_write()?;
        let folder = home.join(place);
        if !folder.is_dir() {
            let stage = tempfile::Builder::new().prefix(WORKING).tempdir_in(&home)?;
            let staged = <&Utf8Path>::try_from(stage.path())?.join("files");
            make(&staged)?;
            seal::write(&folder, &staged)?;
            // Another run may have got there first, with the same files.
            if let Err(error) = files::rename(&staged, &folder)
                && !folder.is_dir()
            {
                return Err(error);
            }
        }
        Ok(files::resolve(&folder)?)
    }

    fn find(&self, place: &str) -> Result<Option<Utf8PathBuf>> {
        let folder = self.user.state(FOLDER)?.join(place);
        if folder.is_dir() { Ok(Some(files::resolve(&folder)?)) } else { Ok(None) }
    }

    /// A run that writes makes room for a new copy of a damaged folder.
    fn find_intact(&self, place: &str) -> Result<Option<Utf8PathBuf>> {
        let Some(folder) = self.find(place)? else { return Ok(None) };
        if seal::is_intact(&folder) {
            return Ok(Some(folder));
        }
        if self.effect == Effect::Write {
            fs_err::remove_dir_all(self.user.state(FOLDER)?.join(place))?;
        }
        Ok(None)
    }

    fn commit_records(&self, remote: &Remote) -> Result<Utf8PathBuf> {
        Ok(self.user.state(FOLDER)?.join(format!("commits/{}", Digest::of(remote.id().as_bytes()))))
    }

    fn folder_to_write(&self) -> Result<Utf8PathBuf> {
        if self.effect == Effect::Write {
            return self.user.make_state(FOLDER);
        }
        let mut scratch = self.scratch.lock().expect("no thread panics while it holds the lock");
        let Scratch(folder) = match &mut *scratch {
            Some(made) => made,
            missing => missing.insert(Scratch::new()?),
        };
        Ok(files::resolve(folder.path().try_into()?)?)
    }
}

/// The folder is named for the pack, since a skill at the pack's root may take its name from there.
fn place_of(remote: &Remote, tree: &str) -> String {
    format!("{tree}/{}", remote.short_name())
}

/// Litter only takes room, so a failure to remove it fails nothing.
fn remove_litter(home: &Utf8Path) {
    for folder in files::entries(home).filter(|folder| files::split(folder.as_str()).1.starts_with(WORKING)) {
        let changed = folder.symlink_metadata().and_then(|about| about.modified());
        if changed.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LONGEST_FETCH)) {
            std::fs::remove_dir_all(folder).ok();
        }
    }
}

/// A temporary folder that only this user can enter, since a repository may be private.
struct Scratch(TempDir);

impl Scratch {
    fn new() -> Result<Self> {
        Ok(Self(platform::private_temporary_folder("g-stack-")?))
    }
}

impl Drop for Scratch {
    /// Whatever is left here goes with the `TempDir`, on one thread.
    fn drop(&mut self) {
        if let Ok(pool) = rayon::ThreadPoolBuilder::new().num_threads(REMOVING_THREADS).build() {
            pool.install(|| remove_in_parallel(self.0.path()));
        }
    }
}

/// Follows no link.
fn remove_in_parallel(folder: &std::path::Path) {
    let mut subfolders = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            subfolders.push(entry.path());
        } else {
            std::fs::remove_file(entry.path()).ok();
        }
    }
    subfolders.par_iter().for_each(|subfolder| remove_in_parallel(subfolder));
    std::fs::remove_dir(folder).ok();
}
