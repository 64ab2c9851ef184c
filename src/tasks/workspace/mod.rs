//! The folder in which a task's change is made.
//!
//! One rule protects work: nothing in a workspace is reset or removed before it is saved.
//!
//! A workspace has a `.git` for its workers, in which gstack never runs git: whatever a worker has configured there
//! would run unconfined. gstack looks at the files through the shared repository, with an index that it keeps apart.

mod hand_over;
mod lifecycle;
mod own_git;
mod record;
mod saved;
mod setup;
mod setup_output;
mod spares;
mod sweep;

use std::collections::HashSet;
use std::fs::File;

use anyhow::{Context, Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
pub use lifecycle::save_orphans;
pub use record::{Frozen, Moment, Record, Setup, SetupResult};
use saved::Saver;
pub use saved::{SAVED, Saved, new_folder as new_saved_folder, save_whole};
pub use spares::remove_all as remove_spares;

use super::repository::{Difference, GitPath, Index, ObjectId, Repository, named};
use super::task::Task;
use super::{Queue, refused};
use crate::files;

/// The folder in the queue's that holds each task's workspace.
pub const WORKSPACES: &str = "workspaces";
/// The folder in the queue's that holds, for each workspace, its record and its index.
const RECORDS: &str = "records";
pub const SPEC_LINKS_FILE: &str = ".g-stack/spec-links.json";

pub struct Workspace<'a> {
    queue: &'a Queue,
    repository: &'a Repository,
    task: &'a Task,
    /// What stands for the root of the user's repository.
    pub root: Utf8PathBuf,
    record_file: Utf8PathBuf,
    index_file: Utf8PathBuf,
    _lock: Option<File>,
}

/// A workspace's files at one moment.
pub struct Scan<'a> {
    began: Moment,
    index: Index<'a>,
    tree: ObjectId,
    /// The git repositories in it, which no tree can hold.
    nested: Vec<GitPath>,
}

/// Where a task's workspace is, or would be.
pub fn root_of(queue: &Queue, task: &Task) -> Result<Utf8PathBuf> {
    ensure!(
        task.nonce.chars().all(|c| c.is_ascii_hexdigit()),
        "the task store is damaged: {} has no usable nonce",
        task.id
    );
    Ok(queue.path(WORKSPACES)?.join(task.unique_name()))
}

impl<'a> Workspace<'a> {
    /// The task's workspace, for changing it. This waits until no other part of gstack is doing so.
    pub fn lock(queue: &'a Queue, repository: &'a Repository, task: &'a Task) -> Result<Self> {
        let workspace = Self::look(queue, repository, task)?;
        Ok(Self { _lock: Some(queue.lock(&task.unique_name())?), ..workspace })
    }

    /// The task's workspace, for reading it. This takes no lock.
    pub fn look(queue: &'a Queue, repository: &'a Repository, task: &'a Task) -> Result<Self> {
        let record_file = queue.path(RECORDS)?.join(task.unique_name()).with_extension("json");
        let index_file = record_file.with_extension("index");
        Ok(Self { queue, repository, task, root: root_of(queue, task)?, record_file, index_file, _lock: None })
    }

    /// The project's root in the workspace.
    pub fn folder(&self) -> Utf8PathBuf {
        self.below(&self.queue.prefix)
    }

    pub fn below(&self, path: &Utf8Path) -> Utf8PathBuf {
        self.root.components().chain(path.components()).collect()
    }

    fn record(&self) -> Result<Record> {
        Record::read(&self.record_file)?.with_context(|| format!("gstack has no record of {}", self.root))
    }

    /// Whether the workspace exists, and stands on the task's snapshot.
    pub fn is_open(&self) -> Result<bool> {
        let base = Record::read(&self.record_file)?.map(|record| record.base);
        Ok(self.root.exists() && base.is_some() && base == self.task.work.base)
    }

    /// Makes sure that the workspace is open. What a coder has left in it stays.
    pub fn open(&self) -> Result<()> {
        if self.is_open()? {
            return self.undo_unfinished_setup();
        }
        self.release()?;
        self.create()
    }

    fn scan(&self, record: &Record) -> Result<Scan<'a>> {
        ensure!(self.index_file.exists(), "gstack has no index of {}", self.root);
        let index = Index::load(self.repository, &self.root, &self.index_file)?;
        let (began, checked) = (Moment::now(self.repository)?, record.frozen.checked);
        if !checked.has_changed(&fs_err::metadata(&self.root)?) && sweep::is_untouched(&self.root, checked, checked) {
            return Ok(Scan { began, index, tree: record.frozen.files.clone(), nested: Vec::new() });
        }
        let (changed, new) =
            rayon::join(|| index.list(&["--modified"]), || index.list(&["--others", "--exclude-standard"]));
        let (mut changed, mut nested) = (changed?, Vec::new());
        if changed.iter().any(|path| path.under(&self.root).is_dir()) {
            let submodules = index.submodules()?;
            changed.retain(|path| !submodules.contains(path));
        }
        for path in new?.into_iter().filter(|path| !record.is_kept_out(path)) {
            // Git lists a folder only if it is another repository.
            if path.is_folder() {
                nested.push(path);
            } else {
                changed.push(path);
            }
        }
        index.update(changed)?;
        Ok(Scan { began, tree: index.write_tree()?, index, nested })
    }

    /// Commits the work in the workspace. `None` if that is no different from the snapshot.
    pub fn freeze(&self) -> Result<Option<ObjectId>> {
        self.undo_unfinished_setup()?;
        let mut record = self.record()?;
        let scan = self.scan(&record).with_context(|| format!("cannot commit the files in {}", self.root))?;
        if let Some(nested) = scan.nested.first() {
            bail!(
                "{}/{nested} is a git repository of its own, so its files cannot join the change; remove its .git",
                self.root
            );
        }
        let work = self.without_setup(&record, &scan.tree)?;
        let commit = if work == self.repository.tree_of(&record.base)? {
            None
        } else if let Some(earlier) = &self.task.work.commit
            && work == self.repository.tree_of(earlier)?
        {
            Some(earlier.clone())
        } else {
            Some(self.repository.commit(&work, Some(&record.base), &self.task.request.title)?)
        };
        record.frozen =
            Frozen { commit: commit.as_ref().unwrap_or(&record.base).clone(), files: scan.tree, checked: scan.began };
        scan.index.store(&self.index_file)?;
        record.write(&self.record_file)?;
        Ok(commit)
    }

    /// What the workspace should hold, given the task's commit.
    fn expected_files(&self, record: &Record) -> Result<ObjectId> {
        let commit = self.task.newest_commit()?;
        Ok(if record.frozen.commit == *commit { record.frozen.files.clone() } else { commit.clone() })
    }

    /// Fails if the workspace has been edited since the task's change was frozen. Returns what it saw, if it is open.
    pub fn require_unedited(&self) -> Result<Option<Scan<'a>>> {
        if !self.is_open()? {
            return Ok(None);
        }
        let record = self.record()?;
        let scan = self.scan(&record)?;
        if let Some(edit) = self.repository.differences(&self.expected_files(&record)?, &scan.tree)?.first() {
            return refused(format!(
                "{} has changed in {} since the change was frozen. Undo that, or take it in with `gstack task revise {}`",
                edit.path, self.root, self.task.id
            ));
        }
        Ok(Some(scan))
    }

    /// Makes the workspace hold the task's frozen change, with what `setup` made. Returns the edits that this saved and undid.
    pub fn restore(&self) -> Result<Vec<Difference>> {
        let record = self.record()?;
        if record.frozen.commit != *self.task.newest_commit()? {
            return self.undo_setup(record);
        }
        self.reset(&record, &record.frozen.files, &[])
    }

    /// Makes the files that git does not ignore those of `tree`. It saves the ones that differ, and those in `also`.
    fn reset(&self, record: &Record, tree: &ObjectId, also: &[GitPath]) -> Result<Vec<Difference>> {
        let mut saver = Saver::new(self.queue, &self.root, self.task.id);
        for path in also {
            saver.save(path)?;
        }
        let scan = self.scan(record)?;
        let edits = self.repository.differences(tree, &scan.tree)?;
        for path in scan.nested.iter().chain(edits.iter().map(|edit| &edit.path)) {
            saver.save(path)?;
        }
        if !edits.is_empty() {
            let missing: Vec<_> =
                edits.iter().filter(|edit| edit.before.is_some()).map(|edit| edit.path.clone()).collect();
            for obstacle in missing.iter().filter_map(|path| path.non_folder_above(&self.root)) {
                saver.save(&obstacle)?;
            }
            scan.index.read_tree(tree)?;
            scan.index.write_files(&missing)?;
            scan.index.store(&self.index_file)?;
        }
        self.announce(saver.finish())?;
        Ok(edits)
    }

    fn announce(&self, saved: Option<Saved>) -> Result<Option<Saved>> {
        if let Some(saved) = &saved {
            self.queue.store.log(self.task.id, "note", &saved.notice)?;
        }
        Ok(saved)
    }

    /// Saves a commit of the task's as a patch, before the task lets go of it.
    pub fn save_change(&self, commit: &ObjectId) -> Result<()> {
        let patch = self.repository.git(&["diff-tree", "--patch", "--binary", self.task.base()?, commit]).bytes()?;
        if patch.is_empty() {
            return Ok(());
        }
        files::publish(&saved::new_folder(self.queue, &self.task.id.to_string())?.join("change.patch"), &patch)
    }

    /// The files and folders that no change can hold: those that git ignores, and submodules that were fetched.
    fn outside_the_change(&self) -> Result<HashSet<GitPath>> {
        self.outside_of(&Index::load(self.repository, &self.root, &self.index_file)?)
    }

    fn outside_of(&self, index: &Index) -> Result<HashSet<GitPath>> {
        let mut paths =
            index.list(&["--others", "--ignored", "--exclude-standard", "--directory", "--no-empty-directory"])?;
        if self.root.join(".gitmodules").exists() {
            paths.extend(index.submodules()?.into_iter().filter(|path| sweep::holds_a_file(&path.under(&self.root))));
        }
        Ok(paths.into_iter().collect())
    }

    /// Names what was written in the workspace, other than by `setup`, and is in no change.
    pub fn left_out_notice(&self) -> Result<Option<String>> {
        if !self.is_open()? {
            return Ok(None);
        }
        self.name_left_out(&self.record()?)
    }

    fn name_left_out(&self, record: &Record) -> Result<Option<String>> {
        let since = record.setup_result().map_or(record.created, |result| result.ended);
        let mut paths = Vec::from_iter(self.outside_the_change()?);
        paths.retain(|path| since.has_changed_below(&path.under(&self.root)));
        paths.sort();
        if paths.is_empty() {
            return Ok(None);
        }
        Ok(Some(format!("git ignores {}, so the change lacks what was written there", named(&paths))))
    }
}
