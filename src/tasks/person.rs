//! What a person decides about a task. The command line and the board both call these.

use anyhow::{Context, Result, ensure};

use super::model::{Job, Owner, Phase, State, Step, Task, TaskId, name_of};
use super::workspace::{Merged, Saved, Workspace};
use super::{Queue, WORKER_VARIABLE, actions, refused};
use crate::error::hinted;
use crate::{limits, platform};

impl Queue {
    /// A guard against accidents, not against a worker that means harm: it has a shell.
    pub fn require_person(&self, what: &str) -> Result<()> {
        if self.is_in_a_worker {
            return Err(hinted(
                format!("{what} is for a person, and this is a task's worker or worktree"),
                format!("run it yourself in {}", self.places.project.base),
            ));
        }
        Ok(())
    }

    /// Changes one task in one transaction, and notes it on the timeline.
    fn change_task(
        &self,
        id: TaskId,
        kind: &str,
        text: &str,
        change: impl FnOnce(&mut Task) -> Result<()>,
    ) -> Result<()> {
        self.store.write(|| {
            let mut task = self.store.task(id)?;
            change(&mut task)?;
            self.store.save_task(&task)?;
            self.store.log(id, kind, text)
        })
    }

    pub fn answer(&self, id: TaskId, answer: &str) -> Result<()> {
        self.require_person("answer")?;
        ensure!(!answer.trim().is_empty(), "the answer is empty");
        limits::require("the answer", answer.len(), limits::ROW_BYTES)?;
        self.change_task(id, "answer", answer, |task| {
            if let Some(job) = self.store.open_job(id)?.filter(|job| self.is_abandoned(job)) {
                task.guidance
                    .push(format!("An earlier agent went silent, and its work stays. The user says: {answer}"));
                return self.store.save_job(&Job { state: State::Queued, owner: None, token: None, ..job });
            }
            let Some(question) = task.question.take() else {
                return refused(format!("{id} has no open question; it is {}", name_of(task.phase())));
            };
            task.guidance.push(format!("The user was asked: {question}\nThey answered: {answer}"));
            if let Some(mut job) = self.store.open_job(id)? {
                // A headless worker's run ended with its question, so the job starts again.
                job.state = if matches!(job.owner, Some(Owner::Agent(_))) { State::Running } else { State::Queued };
                job.answer = Some(answer.into());
                return self.store.save_job(&job);
            }
            let step = task.resume.take().unwrap_or(actions::get(&task.action)?.step);
            task.round += u32::from(step == Step::Code && task.commit.is_some());
            (task.unattended_reworks, task.last_verify_failure, task.is_held) = (0, None, false);
            self.store.queue_job(id, step)
        })
    }

    /// Sends a task back. Its change moves onto the user's files as they are now.
    pub fn revise(&self, id: TaskId, request: &str) -> Result<()> {
        self.require_person("revise")?;
        limits::require("the request", request.len(), limits::ROW_BYTES)?;
        let _lock = self.places.project.lock("decisions.lock")?;
        let mut revised = self.store.task(id)?;
        let is_at_rest = |task: &Task| {
            anyhow::Ok(matches!(task.phase(), Phase::Done | Phase::NeedsHuman) && self.store.open_job(id)?.is_none())
        };
        let refuse = |task: &Task| {
            refused(format!(
                "{id} is {}; only a task that is done, or stuck with no question from a worker, can be revised",
                name_of(task.phase())
            ))
        };
        if !is_at_rest(&revised)? {
            return refuse(&revised);
        }
        let mut feedback =
            if revised.progress == Phase::Done { "The user sent it back.".into() } else { revised.feedback.clone() };
        if revised.base.is_some() {
            let workspace = Workspace::new(self, &revised)?;
            // A stuck coder's work and a person's own edits are not frozen yet.
            if workspace.is_open(&revised)? {
                revised.commit = workspace.freeze(&revised)?;
            }
            if let Merged::Conflicts(files) = workspace.rebase(&mut revised)? {
                feedback += &format!(
                    "\nThe user's files have changed since. Resolve the conflicts, and remove their markers, in: {}",
                    files.join(", ")
                );
            }
        }
        self.change_task(id, "revised", request, |task| {
            if !is_at_rest(task)? {
                return refuse(task);
            }
            task.guidance
                .extend((!request.trim().is_empty()).then(|| format!("The user asked for a revision: {request}")));
            (task.base, task.commit, task.feedback, task.round) =
                (revised.base, revised.commit, feedback, task.round + 1);
            (task.progress, task.question, task.resume, task.baseline, task.reviewed) =
                (Phase::Proposed, None, None, None, None);
            (task.unattended_reworks, task.last_verify_failure) = (0, None);
            self.store.queue_job(id, actions::get(&task.action)?.step)
        })
    }

    /// Always works, and undoes no edit. It returns once the task's processes have ended.
    pub fn cancel(&self, id: TaskId) -> Result<()> {
        self.close(id, Phase::Cancelled)
    }

    pub fn discard(&self, id: TaskId) -> Result<Option<Saved>> {
        self.require_person("discard")?;
        let _lock = self.places.project.lock("decisions.lock")?;
        self.close(id, Phase::Discarded)?;
        let task = self.store.task(id)?;
        let Some(workspace) = task.base.is_some().then(|| Workspace::new(self, &task)).transpose()? else {
            return Ok(None);
        };
        // Work that was cut short stays reachable under the task's ref too.
        if workspace.is_open(&task)? {
            workspace
                .freeze(&task)
                .with_context(|| format!("{id} is discarded, but its worktree stays until `gstack task prune`"))?;
        }
        workspace.back_up_and_remove(&task)
    }

    fn close(&self, id: TaskId, phase: Phase) -> Result<()> {
        let mut stopped = None;
        self.change_task(id, &name_of(phase), "", |task| {
            if task.progress.is_closed()
                && task.progress != phase
                && (task.progress, phase) != (Phase::Cancelled, Phase::Discarded)
            {
                return refused(format!("{id} is already {}", name_of(task.progress)));
            }
            if let Some(mut job) = self.store.open_job(id)? {
                stopped = Some(self.mark(&job)).filter(|_| matches!(job.owner, Some(Owner::Runner(_))));
                job.state = State::Cancelled;
                self.store.save_job(&job)?;
            }
            (task.progress, task.question) = (phase, None);
            self.release_followers(task)
        })?;
        stopped.iter().for_each(|mark| platform::process::end_marked(WORKER_VARIABLE, mark));
        Ok(())
    }

    /// Writes the change into the user's files. `shown` is the commit that they looked at, or the start of it.
    /// Returns what they should know of it.
    pub fn apply(&self, id: TaskId, shown: Option<&str>) -> Result<Option<String>> {
        self.require_person("apply")?;
        let _lock = self.places.project.lock("decisions.lock")?;
        let task = self.store.task(id)?;
        if actions::get(&task.action)?.step != Step::Code {
            return refused(format!(
                "{id} works in place, so it has no change to apply; `gstack task show {id}` has its report"
            ));
        }
        let Some(commit) = task.commit.as_ref().filter(|_| task.phase() == Phase::Done) else {
            return refused(format!("{id} is {}; only a change that is done can be applied", name_of(task.phase())));
        };
        if shown.or(task.shown.as_deref()).is_some_and(|shown| shown.len() < 7 || !commit.starts_with(shown)) {
            return refused(format!(
                "the change of {id} is no longer the one that you were shown; read its diff again"
            ));
        }
        let workspace = Workspace::new(self, &task)?;
        if let Some(edit) = workspace.edits(&task)?.first() {
            return refused(format!(
                "{} has changed in {} since the change was frozen, and would be lost. Undo that, or take it in with `gstack task revise {id}`",
                edit.path,
                workspace.folder()
            ));
        }
        match workspace.apply(&task)? {
            Merged::Clean => {}
            Merged::Blocked(files) => {
                return refused(format!("nothing was changed, since {id} cannot write {}", files.join(", ")));
            }
            Merged::Conflicts(files) => {
                return refused(format!(
                    "{id} conflicts with your files in {}, so nothing was changed. Revise it (`gstack task revise {id}`) to have the coder resolve that",
                    files.join(", ")
                ));
            }
        }
        self.change_task(id, "applied", commit, |task| {
            task.progress = Phase::Applied;
            self.release_followers(task)
        })?;
        let notice = workspace.left_out_notice()?;
        match &notice {
            Some(notice) => self.store.log(id, "note", notice)?,
            None => workspace.remove()?,
        }
        Ok(notice)
    }

    /// Forgets the tasks that were applied, discarded or cancelled, with their worktrees and refs.
    pub fn prune(&self) -> Result<Pruned> {
        self.require_person("prune")?;
        let mut pruned = Pruned::default();
        for task in self.store.tasks()?.into_iter().filter(|task| task.progress.is_closed()) {
            // One that was cancelled during its snapshot has a ref, but no base. Outside a repository there is neither.
            let has_worktree = actions::get(&task.action)?.step == Step::Code;
            if let Some(workspace) = has_worktree.then(|| Workspace::new(self, &task).ok()).flatten() {
                match workspace.back_up_and_remove(&task) {
                    Ok(saved) => pruned.saved.extend(saved.map(|saved| (task.id, saved))),
                    Err(why) => {
                        pruned.kept.push((task.id, why));
                        continue;
                    }
                }
                workspace.drop_references()?;
            }
            self.store.write(|| self.store.delete_task(task.id))?;
            pruned.ids.push(task.id);
        }
        Ok(pruned)
    }
}

#[derive(Default)]
pub struct Pruned {
    pub ids: Vec<TaskId>,
    pub saved: Vec<(TaskId, Saved)>,
    /// The tasks whose work could not be saved, with why.
    pub kept: Vec<(TaskId, anyhow::Error)>,
}

/// Whether its result is in the user's files, or it has none to put there.
pub fn has_landed(task: &Task) -> bool {
    task.progress == Phase::Applied || (task.progress == Phase::Done && task.commit.is_none())
}
