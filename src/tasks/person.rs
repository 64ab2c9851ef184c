//! What a person decides about a task, apart from applying it. The command line and the board both call these.

use std::fs::File;

use anyhow::{Context, Result, ensure};

use super::flow::{Decision, Event, Holder};
use super::model::{Job, JobState, Owner, Ruling, Step, TaskId, Verdict};
use super::repository::{Project, Repository};
use super::task::{State, Task, Work};
use super::workspace::{Saved, Workspace};
use super::{Queue, WORKER_VARIABLE, add};
use crate::error::hinted;
use crate::{limits, platform, text};

impl Queue {
    /// Fails inside a task's worker or workspace. This guards against accidents: what stops a worker that means harm is its confinement.
    pub fn require_person(&self, what: &str) -> Result<()> {
        if self.is_in_a_worker {
            return Err(hinted(
                format!("{what} is for a person, and this is a task's worker or workspace"),
                format!("run it yourself in {}", self.places.project.base),
            ));
        }
        Ok(())
    }

    /// The task, if a person can make `decision` about it now. No other decision is made while the lock is held.
    pub(super) fn begin(&self, id: TaskId, decision: Decision) -> Result<(Task, File)> {
        self.store.task(id)?;
        let lock = self.lock("decisions")?;
        let task = self.store.read(|| {
            let task = self.store.task(id)?;
            decision.require(&task, self.holder_of(self.store.open_job(id)?.as_ref()))?;
            Ok(task)
        })?;
        Ok((task, lock))
    }

    /// Records a decision, with a line on the timeline. It returns once any worker that it displaces has ended.
    pub(super) fn decide(&self, id: TaskId, event: Event, kind: &str, text: &str) -> Result<Task> {
        let (task, displaced) = self.store.write(|| {
            let (mut task, mut open_job) = (self.store.task(id)?, self.store.open_job(id)?);
            match (&event, &mut open_job) {
                (Event::Answer(answer), Some(job)) => {
                    job.answer = Some(answer.clone());
                    self.store.save_job(job)?;
                }
                (Event::Accept, _) => self.record_acceptance(&task)?,
                _ => {}
            }
            self.advance(&mut task, event)?;
            self.store.log(id, kind, text)?;
            Ok((task, open_job))
        })?;
        if let Some(job @ Job { state: JobState::Running, owner: Some(Owner::Runner(_)), .. }) = &displaced
            && self.store.job(job.id)?.state == JobState::Cancelled
        {
            platform::process::end_marked(WORKER_VARIABLE, &self.mark(job));
        }
        Ok(task)
    }

    fn record_acceptance(&self, task: &Task) -> Result<()> {
        let summary = "accepted by the user".to_owned();
        let verdict = Verdict {
            verdict: Ruling::Pass,
            summary: summary.clone(),
            findings: Vec::new(),
            commit: task.newest_commit()?.to_string(),
            measured: false,
        };
        self.store.save_job(&Job {
            state: JobState::Completed,
            worker: Some("person".into()),
            message: Some(summary),
            verdict: Some(verdict),
            ..self.store.queue_job(task.id, Step::Review)?
        })
    }

    /// Starts a task that was held. Any other is left as it is.
    pub fn start(&self, id: TaskId) -> Result<()> {
        self.store.write(|| {
            let mut task = self.store.task(id)?;
            if task.state == State::Held { self.advance(&mut task, Event::Start) } else { Ok(()) }
        })
    }

    /// Replaces the title or the brief, or both.
    pub fn edit(&self, id: TaskId, title: Option<String>, brief: Option<String>) -> Result<()> {
        self.require_person("edit")?;
        let (task, _lock) = self.begin(id, Decision::Edit)?;
        let title = title.unwrap_or(task.request.title).trim().to_owned();
        let brief = brief.unwrap_or(task.request.brief);
        add::check_text(&title, &brief)?;
        self.decide(id, Event::Edit { title: title.clone(), brief }, "edited", &title).map(drop)
    }

    pub fn answer(&self, id: TaskId, answer: &str) -> Result<Option<Saved>> {
        self.require_person("answer")?;
        ensure!(!answer.trim().is_empty(), "the answer is empty");
        limits::require("the answer", answer.len(), limits::ROW_BYTES)?;
        let (task, _lock) = self.begin(id, Decision::Answer)?;
        let saved = self.ready_workspace(&task, task.state.step())?;
        self.decide(id, Event::Answer(answer.into()), "answer", answer)?;
        Ok(saved)
    }

    pub fn retry(&self, id: TaskId) -> Result<Option<Saved>> {
        self.require_person("retry")?;
        let (task, _lock) = self.begin(id, Decision::Retry)?;
        let saved = self.ready_workspace(&task, task.state.step())?;
        self.decide(id, Event::Retry, "retried", "")?;
        Ok(saved)
    }

    /// Overrules the reviewer. The change still has to pass verify.
    pub fn accept(&self, id: TaskId) -> Result<Option<Saved>> {
        self.require_person("accept")?;
        let (task, _lock) = self.begin(id, Decision::Accept)?;
        let mut saved = None;
        // A coder that is at work is stopped first, and what it leaves is saved when verify starts.
        if !matches!(task.state, State::Working { .. }) {
            saved = self.ready_workspace(&task, Some(Step::Verify))?;
        }
        self.decide(id, Event::Accept, "accepted", task.newest_commit()?)?;
        Ok(saved)
    }

    /// Does now what the job of the `next` step would do on starting, so that the person hears of it at once.
    fn ready_workspace(&self, task: &Task, next: Option<Step>) -> Result<Option<Saved>> {
        if task.work.base.is_none() {
            return Ok(None);
        }
        let repository = Repository::open(self)?;
        let workspace = Workspace::lock(self, &repository, task)?;
        // The refusal points to `revise`, which an open question rules out. That task stops when its next job starts.
        if next != Some(Step::Code) && matches!(task.state, State::Stuck { .. }) {
            workspace.require_no_hand_edit()?;
        }
        let saved = workspace.save_hand_edits()?;
        // An agent that waits for its answer carries on with no new job.
        if next == task.state.step() && self.holder_of(self.store.open_job(task.id)?.as_ref()) == Holder::Agent {
            workspace.hand_over()?;
        }
        Ok(saved)
    }

    /// Sends a task back. Its change moves onto the user's files as they are now.
    pub fn revise(&self, id: TaskId, request: &str) -> Result<()> {
        self.require_person("revise")?;
        limits::require("the request", request.len(), limits::ROW_BYTES)?;
        let (task, _lock) = self.begin(id, Decision::Revise)?;
        let (work, notice) = match task.work.base {
            Some(_) => self.rebase(&task)?,
            None => (task.work, String::new()),
        };
        self.decide(id, Event::Revise { request: request.into(), work, notice }, "revised", request).map(drop)
    }

    /// The task's work on a new snapshot, with any conflicts in it, and what the coder has to know of them.
    fn rebase(&self, task: &Task) -> Result<(Work, String)> {
        let repository = Repository::open(self)?;
        let workspace = Workspace::lock(self, &repository, task)?;
        // A stuck coder's work and a person's own edits are not frozen yet.
        let mut change = task.newest_commit()?.clone();
        if workspace.is_open()? {
            change = workspace.freeze()?.unwrap_or(task.base()?.clone());
        }
        workspace.save_change(&change)?;
        let base = self.snapshot(&repository, &Project::find(&self.places.project.base)?, task)?;
        let merged = repository.merge(task.base()?, &base, &change)?;

        let mut work = Work { applying: None, ..task.work.clone() };
        work.commit = Some(repository.commit(&merged.tree, Some(&base), &task.request.title)?);
        work.base = Some(base);
        work.conflicts.extend(merged.conflicts.iter().cloned());
        if merged.conflicts.is_empty() {
            return Ok((work, String::new()));
        }
        let notice = format!(
            "\nThe user's files have changed since. Resolve the conflicts, and remove their markers, in: {}\n\
             A file that cannot hold markers has only one side's version. `git show {change}:PATH` prints the task's.",
            text::list(&merged.conflicts)
        );
        Ok((work, notice))
    }

    /// Stops the task, and undoes no edit. A revision returns to the change that had passed.
    pub fn cancel(&self, id: TaskId) -> Result<Option<Saved>> {
        if self.store.task(id)?.state == State::Cancelled {
            return Ok(None);
        }
        let (revision, _lock) = self.begin(id, Decision::Cancel)?;
        let task = self.decide(id, Event::Cancel, "cancelled", "")?;
        if task.state != State::Done || task.work.base.is_none() {
            return Ok(None);
        }
        let repository = Repository::open(self)?;
        Workspace::lock(self, &repository, &revision)?.save_change(revision.newest_commit()?)?;
        Workspace::lock(self, &repository, &task)?.release()
    }

    pub fn discard(&self, id: TaskId) -> Result<Option<Saved>> {
        self.require_person("discard")?;
        let mut task = self.store.task(id)?;
        if task.state != State::Discarded {
            let _decision = self.begin(id, Decision::Discard)?;
            task = self.decide(id, Event::Discard, "discarded", "")?;
        }
        if task.work.base.is_none() {
            return Ok(None);
        }
        let repository = Repository::open(self)?;
        let released = Workspace::lock(self, &repository, &task)?.release();
        released.with_context(|| format!("{id} is discarded, but its workspace stays until `gstack task prune`"))
    }
}
