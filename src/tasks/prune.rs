//! Forgets closed tasks, and frees the disk that no task needs.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::model::TaskId;
use super::repository::{self, Repository};
use super::task::{State, Task};
use super::workspace::{self, Saved, Workspace};
use super::{Queue, refused};
use crate::files;

#[derive(Default)]
pub struct Pruned {
    pub ids: Vec<TaskId>,
    pub saved: Vec<(TaskId, Saved)>,
    /// The tasks whose work could not be saved, with why.
    pub kept: Vec<(TaskId, anyhow::Error)>,
    /// The workspaces that belonged to no task, which are saved whole.
    pub orphans: Vec<Saved>,
    /// All the work that was ever saved, if there is any.
    pub saved_work: Option<SavedWork>,
}

impl Pruned {
    /// Says where each piece of work was saved.
    pub fn notices(&self) -> impl Iterator<Item = &str> {
        self.saved.iter().map(|(_, saved)| saved).chain(&self.orphans).map(|saved| &*saved.notice)
    }
}

#[derive(serde::Serialize)]
pub struct SavedWork {
    pub folder: Utf8PathBuf,
    pub bytes: u64,
}

impl Queue {
    /// Forgets the `named` tasks, which have to be finished. With none named, it forgets those that are closed.
    pub fn prune(&self, named: &[TaskId]) -> Result<Pruned> {
        self.require_person("prune")?;
        let mut pruned = Pruned::default();
        for id in named {
            if !self.store.task(*id)?.is_finished() {
                return refused(format!("{id} is not finished; apply, cancel or discard it first"));
            }
        }
        if self.folder.is_none() {
            return Ok(pruned);
        }
        let _lock = self.lock("decisions")?;
        let activity = self.activity()?;
        for task in self.store.tasks()? {
            let is_chosen = if named.is_empty() { task.state.is_closed() } else { named.contains(&task.id) };
            if !is_chosen || !task.is_finished() {
                continue;
            }
            match self.put_away(&task) {
                Ok(saved) => {
                    pruned.saved.extend(saved.map(|saved| (task.id, saved)));
                    self.store.write(|| self.store.delete_task(task.id))?;
                    activity.forget(task.id)?;
                    files::remove_optional(&self.lock_file(&task.unique_name())?)?;
                    pruned.ids.push(task.id);
                }
                Err(why) => pruned.kept.push((task.id, why)),
            }
        }
        pruned.orphans = workspace::save_orphans(self)?;
        self.free_unused()?;
        let folder = self.path(workspace::SAVED)?;
        if files::entries(&folder).len() > 0 {
            pruned.saved_work = Some(SavedWork { bytes: size_of(&folder), folder });
        }
        Ok(pruned)
    }

    fn put_away(&self, task: &Task) -> Result<Option<Saved>> {
        if task.work.base.is_none() {
            return Ok(None);
        }
        let repository = Repository::open(self)?;
        let workspace = Workspace::lock(self, &repository, task)?;
        if !matches!(task.state, State::Applied { .. }) && repository.has(task.newest_commit()?)? {
            workspace.save_change(task.newest_commit()?)?;
        }
        workspace.release()
    }

    /// Removes the spare checkouts, and the repository too once nothing refers to it.
    fn free_unused(&self) -> Result<()> {
        workspace::remove_spares(self)?;
        let Some(_nobody_else) = repository::try_lock_alone(self)? else { return Ok(()) };
        let has_task = self.store.tasks()?.iter().any(|task| !task.state.is_closed() || task.work.base.is_some());
        let has_saved_commits = files::entries(&self.path(workspace::SAVED)?).any(|saved| saved.join(".git").exists());
        let mut unused = vec![repository::SCRATCH];
        if !has_task && !has_saved_commits {
            unused.push(repository::FOLDER);
        }
        for name in unused {
            repository::remove_folder(self, &self.path(name)?)?;
        }
        Ok(())
    }
}

fn size_of(folder: &Utf8Path) -> u64 {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).filter(|about| about.is_file()).map(|about| about.len()).sum()
}
