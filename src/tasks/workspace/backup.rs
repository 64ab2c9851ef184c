//! Saves the files that only a worktree holds, before it is reset or removed.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};

use super::Workspace;
use super::snapshot::GITLINK;
use crate::files;
use crate::tasks::model::Task;

impl Workspace<'_> {
    /// Saves what a reset would undo.
    pub fn back_up_edits(&self, task: &Task) -> Result<()> {
        // What `setup` made stays for as long as the snapshot does.
        let by_setup = if self.is_open(task)? { self.by_setup()? } else { Vec::new() };
        let kept: HashSet<_> = by_setup.into_iter().filter(|made| made.is_new()).map(|made| made.path).collect();
        let edits = self.edited_files(task)?.into_iter().filter(|path| !kept.contains(path));
        self.back_up(task, edits.collect())
            .map(drop)
            .with_context(|| format!("cannot save the edits in {}", self.worktree))
    }

    /// Removes the worktree, after saving all that the task's commit lacks. If that fails, it stays.
    pub fn back_up_and_remove(&self, task: &Task) -> Result<Option<Saved>> {
        let save =
            || self.back_up(task, [self.edited_files(task)?, self.ignored_work()?, self.edited_submodules()?].concat());
        let saved = self.worktree.exists().then(save).transpose().with_context(|| {
            format!("the worktree of {} stays. Take what you need from {}, and delete it", task.id, self.worktree)
        })?;
        self.remove().map(|()| saved.flatten())
    }

    fn edited_files(&self, task: &Task) -> Result<Vec<String>> {
        let edits: Vec<_> = self.edits(task)?.into_iter().filter(|edit| !edit.is_deletion()).collect();
        // Its folder would not take that commit along.
        if let Some(moved) = edits
            .iter()
            .find(|edit| edit.after.starts_with(GITLINK) && self.worktree.join(&edit.path).join(".git").is_file())
        {
            bail!("the submodule {} is at another commit", moved.path);
        }
        Ok(edits.into_iter().map(|edit| edit.path).collect())
    }

    /// Moves paths to the backups, and notes on the task's timeline where.
    fn back_up(&self, task: &Task, mut paths: Vec<String>) -> Result<Option<Saved>> {
        // A folder takes its files along.
        paths.iter_mut().for_each(|path| path.truncate(path.trim_end_matches('/').len()));
        paths.sort_by(|a, b| a.split('/').cmp(b.split('/')));
        paths.dedup_by(|later, earlier| files::below(earlier, later).is_some());
        if paths.is_empty() {
            return Ok(None);
        }
        for path in &paths {
            let file = self.worktree.join(path);
            ensure!(file.symlink_metadata().is_ok(), "the name of {path} is not UTF-8");
            ensure!(
                !(file.join(".git").is_file() && self.has_own_commits(path)),
                "the submodule {path} has commits of its own"
            );
        }
        let folder = files::make_dated_folder(&self.queue.places.user.make_state("backups")?)?;
        for path in &paths {
            fs_err::create_dir_all(folder.join(files::split(path).0))?;
            fs_err::rename(self.worktree.join(path), folder.join(path))?;
        }
        let named = crate::text::list(&paths);
        let notice = format!("what only the worktree of {} held ({named}) is saved in {folder}", task.id);
        self.queue.store.log(task.id, "note", &notice)?;
        Ok(Some(Saved { folder: folder.into(), notice }))
    }
}

pub struct Saved {
    pub folder: String,
    pub notice: String,
}
