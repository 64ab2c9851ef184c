//! Saved work: what a workspace held that gstack would otherwise have reset or removed.

use std::path::{Path, PathBuf};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::SetupResult;
use super::setup_output::is_repository;
use crate::tasks::Queue;
use crate::tasks::repository::{GitPath, named};
use crate::{files, platform};

/// The queue's folder for saved work.
pub const SAVED: &str = "saved";

pub struct Saved {
    pub folder: Utf8PathBuf,
    pub notice: String,
    /// A notice that names the saved files which git ignores and `setup` did not make.
    pub left_out: Option<String>,
}

/// Moves files out of one workspace into one new folder. Moving is as quick for a large folder as for a file, needs
/// no free space, and a kill cannot cut it short.
pub struct Saver<'a> {
    queue: &'a Queue,
    root: &'a Utf8Path,
    /// Whose work it is, for the notice and the folder's name.
    owner: String,
    folder: Option<Utf8PathBuf>,
    paths: Vec<GitPath>,
    pub left_out: Option<String>,
}

impl<'a> Saver<'a> {
    pub fn new(queue: &'a Queue, root: &'a Utf8Path, owner: impl ToString) -> Self {
        Self { queue, root, owner: owner.to_string(), folder: None, paths: Vec::new(), left_out: None }
    }

    /// Moves a file, link or folder of the workspace, if it is there.
    pub fn save(&mut self, path: &GitPath) -> Result<()> {
        if self.is_there(path) {
            fs_err::rename(path.under(self.root), self.place_for(path)?)?;
            self.paths.push(path.clone());
        }
        Ok(())
    }

    /// Like [`Saver::save`], but it stays in the workspace. What is still as `setup` wrote it is left out.
    pub fn copy(&mut self, path: &GitPath, setup: Option<&SetupResult>) -> Result<()> {
        if self.is_there(path) {
            copy_below(&path.under(self.root), &self.place_for(path)?, setup)?;
            self.paths.push(path.clone());
        }
        Ok(())
    }

    /// Whether the workspace holds `path`. Beyond a link lie files that are not the workspace's.
    fn is_there(&self, path: &GitPath) -> bool {
        path.non_folder_above(self.root).is_none() && path.under(self.root).symlink_metadata().is_ok()
    }

    /// A free place for `path` in the saved work.
    fn place_for(&mut self, path: &GitPath) -> Result<PathBuf> {
        let folder = match &self.folder {
            Some(folder) => folder,
            None => self.folder.insert(new_folder(self.queue, &self.owner)?),
        };
        // What is saved already must not be replaced or written through, so a clash goes into a folder of its own.
        let mut target = path.under(folder);
        if path.non_folder_above(folder).is_some() || target.symlink_metadata().is_ok() {
            target = path.under(&files::make_dated_folder(folder)?);
        }
        if let Some(parent) = target.parent() {
            fs_err::create_dir_all(parent)?;
        }
        Ok(target)
    }

    pub fn finish(mut self) -> Option<Saved> {
        let folder = self.folder?;
        self.paths.sort();
        let notice =
            format!("what only the workspace of {} held ({}) is saved in {folder}", self.owner, named(&self.paths));
        Some(Saved { folder, notice, left_out: self.left_out })
    }
}

fn copy_below(source: &Path, target: &Path, mut setup: Option<&SetupResult>) -> Result<()> {
    if setup.is_some_and(|setup| setup.wrote_all_of(source)) {
        return Ok(());
    }
    let about = fs_err::symlink_metadata(source)?;
    if about.is_symlink() {
        platform::link_to(&fs_err::read_link(source)?, target)?;
    } else if about.is_file() {
        fs_err::copy(source, target)?;
    } else if about.is_dir() {
        if is_repository(source) {
            setup = None;
        }
        fs_err::create_dir(target)?;
        for entry in fs_err::read_dir(source)? {
            let entry = entry?;
            copy_below(&entry.path(), &target.join(entry.file_name()), setup)?;
        }
    }
    Ok(())
}

/// Moves a whole workspace to the saved work.
pub fn save_whole(queue: &Queue, root: &Utf8Path, owner: &str) -> Result<Saved> {
    let folder = new_folder(queue, owner)?;
    fs_err::rename(root, &folder)?;
    Ok(Saved { notice: format!("the whole workspace of {owner} is saved in {folder}"), folder, left_out: None })
}

/// Makes a folder for saved work. It lies as deep as a workspace, so a saved `.git` still finds the shared objects by its relative path.
pub fn new_folder(queue: &Queue, owner: &str) -> Result<Utf8PathBuf> {
    let prefix = format!("{}-{owner}-", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ"));
    Ok(tempfile::Builder::new().prefix(&prefix).tempdir_in(queue.make_folder(SAVED)?)?.keep().try_into()?)
}
