//! Carries the state machine's decisions into the store: a job's claim, its question and its end.

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::flow::{self, Effect, Event, Facts, Outcome};
use super::model::{Job, JobId, JobState, Owner, Step, name_of};
use super::settings::Settings;
use super::spending::Spending;
use super::task::{Question, State, Task};
use super::{Queue, actions, random_token, worker};
use crate::config::{BackendName, RoleConfig};
use crate::spawn::models::{Layer, Models};
use crate::{limits, text};

/// The steps that each kind of worker may claim.
pub struct Lanes {
    pub attached: Vec<Step>,
    pub headless: Vec<Step>,
}

impl Queue {
    pub(super) fn lanes(&self, settings: &Settings) -> Result<Lanes> {
        let models = Models::load(&self.places)?;
        let mut lanes = Lanes { attached: vec![Step::Write], headless: Vec::new() };
        for step in [Step::Code, Step::Review, Step::Verify, Step::Read] {
            let choice = models.resolve(worker::role_of(step), &RoleConfig::default(), None);
            let runs_commands = step == Step::Verify && !settings.verify.lines.is_empty();
            if choice.backend == BackendName::Attached && !runs_commands {
                lanes.attached.push(step);
                continue;
            }
            lanes.headless.push(step);
            // Where the user has chosen no worker, they mean the agent that they attached. It never reviews itself unasked.
            if choice.source == Layer::Default && matches!(step, Step::Code | Step::Read) {
                lanes.attached.push(step);
            }
        }
        Ok(lanes)
    }

    /// Puts `event` through the state machine, and stores all that follows. The caller holds the write lock.
    pub(super) fn advance(&self, task: &mut Task, event: Event) -> Result<()> {
        let open_job = self.store.open_job(task.id)?;
        // Only a verdict needs the config. If that is being edited and cannot be read, the verdict still counts.
        let settings = match event {
            Event::Ended(Outcome::Judged(_)) => self.settings().unwrap_or_default(),
            _ => Settings::default(),
        };
        let facts = Facts {
            action: actions::get(&task.request.action)?,
            max_reworks: settings.max_rework_rounds,
            holder: self.holder_of(open_job.as_ref()),
        };
        let effect = flow::advance(task, event, &facts)?;
        if let Some(mut job) = open_job {
            match effect {
                Effect::Nothing => {}
                Effect::Queue(_) | Effect::Stop => job.state = JobState::Cancelled,
                Effect::Requeue => (job.state, job.owner, job.token) = (JobState::Queued, None, None),
                Effect::Resume => job.state = JobState::Running,
            }
            self.store.save_job(&job)?;
        }
        if let Effect::Queue(step) = effect {
            self.store.queue_job(task.id, step)?;
        }
        self.store.save_task(task)?;
        if let Some(news) = news_for_followers(task) {
            for mut follower in self.store.tasks_after(task.id)? {
                self.advance(&mut follower, news.clone())?;
            }
        }
        Ok(())
    }

    /// Marks a queued job as someone's. The caller holds the write lock.
    pub(super) fn claim(&self, mut job: Job, owner: Owner, worker: &str) -> Result<Job> {
        self.advance(&mut self.store.task(job.task)?, Event::Claimed)?;
        job.state = JobState::Running;
        job.started = Some(Timestamp::now());
        job.owner = Some(owner);
        job.token = Some(random_token()?);
        job.worker = Some(worker.into());
        self.store.save_job(&job)?;
        self.store.log(job.task, "started", &format!("{} ({worker})", name_of(job.step)))?;
        Ok(job)
    }

    /// Runs `change` in one transaction, on the task and the job as stored, if the claim on `job` still stands.
    /// Returns whether it did.
    pub(super) fn while_claimed(&self, job: &Job, change: impl FnOnce(Task, Job) -> Result<()>) -> Result<bool> {
        self.store.write(|| {
            let Some(stored) = self.still_claimed(job)? else { return Ok(false) };
            change(self.store.task(job.task)?, stored)?;
            Ok(true)
        })
    }

    /// The job as it is stored now, unless it has ended, or been handed on, since `job` was claimed.
    fn still_claimed(&self, job: &Job) -> Result<Option<Job>> {
        Ok(self.store.find_job(job.id)?.filter(|stored| stored.token == job.token && stored.state.is_held()))
    }

    /// Whether the claim on `job` still stands, and the job waits for no answer.
    pub(super) fn is_running(&self, job: &Job) -> Result<bool> {
        Ok(self.still_claimed(job)?.is_some_and(|stored| stored.state == JobState::Running))
    }

    /// Fails for a job that has been taken away, which must leave the workspace to whoever has it now. The caller holds
    /// the workspace's lock.
    pub(super) fn require_claim(&self, job: &Job) -> Result<()> {
        ensure!(self.still_claimed(job)?.is_some(), "{} was cancelled", job.id);
        Ok(())
    }

    /// Ends a job and queues what follows, as one change. Returns false if the claim on it no longer stood.
    pub(super) fn end(&self, job: &Job, outcome: Outcome, message: &str) -> Result<bool> {
        let has_ended = self.while_claimed(job, |mut task, mut stored| {
            stored.state = outcome.job_state();
            stored.worker = job.worker.clone();
            let mut kind = name_of(stored.state);
            let said = match &outcome {
                Outcome::Environment(why)
                | Outcome::Failed(why)
                | Outcome::TimedOut(why)
                | Outcome::RateLimited { why, .. } => why,
                Outcome::Judged(verdict) => {
                    kind = name_of(verdict.verdict);
                    stored.verdict = Some(verdict.clone());
                    &verdict.summary
                }
                _ => message,
            };
            stored.message = Some(said.into());
            self.store.save_job(&stored)?;
            self.store.log(task.id, &kind, &format!("{}: {said}", name_of(job.step)))?;

            self.advance(&mut task, Event::Ended(outcome))?;
            let phase = name_of(task.state.phase());
            match &task.state {
                State::Stuck { why, .. } => self.store.log(task.id, &phase, why),
                State::Done if task.work.commit.is_some() => self.store.log(task.id, &phase, "ready to apply"),
                State::Paused { until, .. } => self.store.log(task.id, "paused", &format!("until {until:.0}")),
                _ => Ok(()),
            }
        })?;
        if has_ended {
            self.notify(job.task)?;
        }
        Ok(has_ended)
    }

    /// Adds a run's usage to its job and its task. What was spent counts even if the job has been cancelled since.
    pub(super) fn spend(&self, id: JobId, spent: Spending) -> Result<()> {
        self.store.write(|| {
            let Some(mut job) = self.store.find_job(id)? else { return Ok(()) };
            let mut task = self.store.task(job.task)?;
            job.usage = Spending::total([job.usage, Some(spent)]);
            task.usage = Spending::total([task.usage, Some(spent)]);
            self.store.save_job(&job)?;
            self.store.save_task(&task)
        })
    }

    /// Queues the next job of each task whose pause is over.
    pub(super) fn end_pauses(&self) -> Result<()> {
        let is_due = |task: &Task| task.state.paused_until().is_some_and(|until| until <= Timestamp::now());
        if !self.store.paused_tasks()?.iter().any(is_due) {
            return Ok(());
        }
        self.store.write(|| {
            for mut task in self.store.paused_tasks()?.into_iter().filter(is_due) {
                self.advance(&mut task, Event::PauseEnded)?;
            }
            Ok(())
        })
    }

    /// Stores a worker's question. Returns false if the claim on its job no longer stood.
    pub(super) fn ask(&self, job: &Job, mut question: Question, options: Vec<String>) -> Result<bool> {
        question.text = text::cut(&question.text, limits::ROW_BYTES as usize);
        // The end of a long text is what leads up to the question.
        let excess = question.context.len().saturating_sub(limits::ROW_BYTES as usize);
        question.context.drain(..question.context.ceil_char_boundary(excess));
        let has_asked = self.while_claimed(job, |mut task, mut stored| {
            stored.state = JobState::AwaitingInput;
            stored.question = Some(question.text.clone());
            stored.options = options;
            stored.answer = None;
            if !question.context.is_empty() {
                stored.message = Some(question.context.clone());
                self.store.log(task.id, "log", &question.context)?;
            }
            self.store.save_job(&stored)?;
            self.store.log(task.id, "question", &question.text)?;
            self.advance(&mut task, Event::Asked(question))
        })?;
        if has_asked {
            self.notify(job.task)?;
        }
        Ok(has_asked)
    }

    /// Puts a job back as it was before it was claimed. Its work stays in the workspace.
    pub(super) fn requeue(&self, job: &Job) -> Result<()> {
        self.while_claimed(job, |_, stored| {
            self.store.save_job(&Job { state: JobState::Queued, owner: None, token: None, ..stored })?;
            self.store.log(job.task, "requeued", "its runner stopped")
        })?;
        Ok(())
    }
}

/// What the tasks that come after `task` have to hear, once it is clear whether it reaches the user's files.
pub(super) fn news_for_followers(task: &Task) -> Option<Event> {
    let lost = |fate: &str| {
        Event::PredecessorLost(format!("it waited for {}, which was {fate}; retry it to start it anyway", task.id))
    };
    match &task.state {
        State::Applied { branch: None } => Some(Event::PredecessorLanded),
        State::Done if task.work.commit.is_none() => Some(Event::PredecessorLanded),
        State::Applied { branch: Some(branch) } => Some(lost(&format!("put on the branch {branch}"))),
        State::Discarded | State::Cancelled => Some(lost(&name_of(task.state.phase()))),
        _ => None,
    }
}
