//! Puts a finished change into the user's files, or on a new branch.

mod branch;
mod undone;
mod write;

use anyhow::{Context, Result};

use super::flow::{Decision, Event};
use super::model::TaskId;
use super::repository::{GitPath, ObjectId, Project, Repository, named};
use super::task::{Intent, Task};
use super::workspace::Workspace;
use super::{Queue, refused};
use crate::text;

pub enum Destination {
    /// The working files. The index and the branch stay as they are.
    Files(Undoing),
    /// One commit on top of HEAD, on a new branch of this name. The working files stay as they are.
    Branch(String),
}

/// What to do with a change that undoes the user's uncommitted work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Undoing {
    Refused,
    Allowed,
}

pub struct Applied {
    /// The paths in the change, from the repository's root.
    pub files: Vec<String>,
    /// What the person should know of it. The task's timeline has these too.
    pub notices: Vec<String>,
}

impl Queue {
    /// `shown` is the commit that the person looked at, or the start of it.
    pub fn apply(&self, id: TaskId, shown: Option<&str>, destination: Destination) -> Result<Applied> {
        self.require_person("apply")?;
        let (task, _lock) = self.begin(id, Decision::Apply)?;
        let (base, commit) = (task.base()?, task.newest_commit()?);
        if shown.or(task.shown.as_deref()).is_some_and(|shown| shown.len() < 7 || !commit.starts_with(shown)) {
            return refused(format!(
                "the change of {id} is no longer the one that you were shown; read its diff again"
            ));
        }
        let (project, repository) = (Project::find(&self.places.project.base)?, Repository::open(self)?);
        let workspace = Workspace::lock(self, &repository, &task)?;
        let scan = workspace.require_unedited()?;
        // Only a revision puts conflict markers in, so a first round has none.
        let markers = if task.attempts.round > 0 { repository.files_with_markers(base, commit)? } else { Vec::new() };
        if !markers.is_empty() {
            return refused(format!(
                "the change still has conflict markers in {}; `gstack task revise {id}` sends it back",
                text::list(&markers)
            ));
        }

        let mut notices = Vec::new();
        let branch = match destination {
            Destination::Files(undoing) => {
                notices.extend(self.apply_to_files(&repository, &project, &task, undoing)?);
                None
            }
            Destination::Branch(name) => {
                notices.extend(self.apply_to_branch(&repository, &project, &task, &name)?);
                Some(name)
            }
        };
        let text = branch.as_ref().map_or_else(|| commit.to_string(), |name| format!("{commit}, on the branch {name}"));
        self.decide(id, Event::Apply { branch }, "applied", &text)?;
        for notice in &notices {
            self.store.log(id, "note", notice)?;
        }
        match workspace.release_after(scan) {
            Ok(Some(saved)) => notices.extend(saved.left_out.into_iter().chain([saved.notice])),
            Ok(None) => {}
            Err(error) => notices.push(format!("the workspace stays until `gstack task prune`: {error:#}")),
        }
        let files = repository.differences(base, commit)?.iter().map(|change| change.path.to_string()).collect();
        Ok(Applied { files, notices })
    }

    fn apply_to_files(
        &self,
        repository: &Repository,
        project: &Project,
        task: &Task,
        undoing: Undoing,
    ) -> Result<Option<String>> {
        let (id, commit) = (task.id, task.newest_commit()?);
        // After an interruption some files are merged already. Going on from the intent cannot merge them twice.
        let (from, to) = match &task.work.applying {
            Some(Intent { from, to }) => (from, to),
            None => (task.base()?, commit),
        };
        let intended = repository.differences(from, to)?;
        let edited: Vec<GitPath> = intended.iter().filter(|it| it.before.is_some()).map(|it| it.path.clone()).collect();
        let now = self.files_on_disk(repository, project, &edited)?;
        let merged = repository.merge(from, &now.tree, to)?;
        if !merged.conflicts.is_empty() {
            return refused(format!(
                "{id} conflicts with your files in {}, so nothing was changed. Revise it (`gstack task revise {id}`) to have the coder resolve that",
                text::list(&merged.conflicts)
            ));
        }
        let changes = repository.differences(&now.tree, &merged.tree)?;
        let mut renames = Default::default();
        if changes.iter().any(|change| change.after.is_none()) {
            renames = repository.renames(&now.tree, &merged.tree)?;
        }
        if undoing == Undoing::Refused && task.work.applying.is_none() {
            let undone = undone::find(repository, project, &now.tree, &changes, &renames)?;
            if !undone.is_empty() {
                return refused(format!(
                    "{id} undoes your uncommitted work in {}, so nothing was changed. If that is meant, run `gstack task apply {id} --force`, which keeps a backup",
                    named(&undone)
                ));
            }
        }

        let backups = self.path("")?.parent().context("the queue is in a kept folder")?.join("backups");
        write::clear_leftovers(&project.top, intended.iter().chain(&changes), &backups)?;
        let plan = write::Plan::new(&project.top, &changes, &renames, &now.overlooked)?;
        let staged = plan.stage(repository, &backups).context("nothing was changed")?;
        self.store.write(|| {
            let mut stored = self.store.task(id)?;
            stored.work.applying = Some(Intent { from: now.tree.clone(), to: merged.tree.clone() });
            self.store.save_task(&stored)?;
            match &staged.backup {
                Some(folder) => self.store.log(id, "note", &format!("the files that it replaces are kept in {folder}")),
                None => Ok(()),
            }
        })?;
        staged.commit().with_context(|| format!("{id} is partly applied, and `gstack task apply {id}` finishes it"))?;
        unverified_notice(repository, task, &merged.tree, "your files differ")
    }
}

/// Says so if `result` is not the tree that the workers judged.
fn unverified_notice(repository: &Repository, task: &Task, result: &ObjectId, what: &str) -> Result<Option<String>> {
    let differences = repository.differences(task.newest_commit()?, result)?;
    if differences.is_empty() || !super::actions::get(&task.request.action)?.is_reviewed {
        return Ok(None);
    }
    let files = named(differences.iter().map(|difference| &difference.path));
    Ok(Some(format!("the result is not the one that was verified: {what} in {files}. Run your checks")))
}
