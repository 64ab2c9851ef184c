//! Keeps the files of git packs in the user's state folder, so that no commit is downloaded twice.
//!
//! A pack's files lie in `TREE/NAME/`, where `TREE` is git's hash of them. The file `commits/SOURCE/COMMIT` says which
//! tree a fetched commit has.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;
use tempfile::TempDir;

use super::Effect;
use crate::config::Site;
use crate::files::{self, Digest};
use crate::pack::Transfer;
use crate::pack::remote::{Remote, is_object_id};
use crate::{limits, platform};

const FOLDER: &str = "git";
/// Removing a file mostly waits for the disk, so more threads than cores pay off.
const REMOVING_THREADS: usize = 8;

/// A clone shares the original's scratch folder.
#[derive(Clone)]
pub struct GitCache {
    user: Site,
    /// A run that only reads uses what the cache has, and puts anything new into `scratch`.
    pub effect: Effect,
    scratch: Arc<Mutex<Option<Scratch>>>,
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
        Self { user: user.clone(), effect, scratch: Arc::default() }
    }

    /// The folder with this tree of the pack, if the cache has it.
    pub fn find_tree(&self, remote: &Remote, tree: &str) -> Result<Option<Utf8PathBuf>> {
        self.find(&place_of(remote, tree))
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
        let newest = match known.iter().find(|commit| remote.is_fixed_at(commit)) {
            Some(commit) => Some(commit.clone()),
            None => remote.newest_commit(transfer)?,
        };
        let Some(commit) = newest.filter(|commit| known.contains(commit)) else { return Ok(None) };
        // A damaged record only costs a download.
        let tree = files::read_text(&records.join(&commit), limits::CONFIG_BYTES).unwrap_or_default();
        if !is_object_id(&tree) {
            return Ok(None);
        }
        Ok(self.find_tree(remote, &tree)?.map(|folder| Fetched { commit, tree, folder }))
    }

    /// Downloads a branch, a tag or a commit, and keeps the pack's files.
    pub fn download(&self, remote: &Remote, rev: &str, transfer: Transfer) -> Result<Fetched> {
        let repository = tempfile::Builder::new().prefix("fetch-").tempdir_in(self.folder_to_write()?)?;
        let download = remote.download(rev, repository.path().try_into()?, transfer)?;
        let folder = self.find_or_make(&place_of(remote, &download.tree), |folder| download.write_files(folder))?;
        if self.effect == Effect::Write {
            files::publish(&self.commit_records(remote)?.join(&download.commit), download.tree.as_bytes())?;
        }
        Ok(Fetched { commit: download.commit, tree: download.tree, folder })
    }

    /// The folder at `place` in the cache, links resolved. If it is missing, `make` creates it out of other runs' sight.
    pub fn find_or_make(&self, place: &str, make: impl FnOnce(&Utf8Path) -> Result<()>) -> Result<Utf8PathBuf> {
        if let Some(cached) = self.find(place)? {
            return Ok(cached);
        }
        let home = self.folder_to_write()?;
        let folder = home.join(place);
        if !folder.is_dir() {
            let stage = tempfile::Builder::new().prefix("new-").tempdir_in(&home)?;
            let staged = <&Utf8Path>::try_from(stage.path())?.join("files");
            make(&staged)?;
            fs_err::create_dir_all(files::split(folder.as_str()).0)?;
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
