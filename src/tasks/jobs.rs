//! A job's way through the store: who may claim it, and what its end changes.

use anyhow::Result;

use super::flow::Outcome;
use super::model::{Job, Owner, Phase, State, Step, Task, name_of};
use super::{Queue, actions, flow, random_token, worker};
use crate::config::{BackendName, DispatchConfig, RoleConfig};
use crate::limits;
use crate::spawn::models::{Layer, Models};

impl Queue {
    /// The steps that an attached agent may claim, and those that a runner may.
    pub(super) fn lanes(&self, settings: &DispatchConfig) -> Result<(Vec<Step>, Vec<Step>)> {
        let models = Models::load(&self.places)?;
        let (mut attached, mut headless) = (vec![Step::Write], Vec::new());
        for step in [Step::Code, Step::Review, Step::Verify, Step::Read] {
            let choice = models.resolve(worker::role_of(step), &RoleConfig::default(), None);
            let is_left_to_agent =
                choice.backend == BackendName::Attached && (step != Step::Verify || settings.verify.is_empty());
            // Where the user has chosen no worker, the agent that they attached is the one they mean. It never reviews itself unasked.
            let is_anyones = choice.source == Layer::Default && matches!(step, Step::Code | Step::Read);
            attached.extend((is_left_to_agent || is_anyones).then_some(step));
            headless.extend((!is_left_to_agent).then_some(step));
        }
        Ok((attached, headless))
    }

    /// Marks a queued job as someone's. The caller holds the write lock.
    pub(super) fn claim(&self, mut job: Job, owner: Owner, worker: &str) -> Result<Job> {
        (job.state, job.owner, job.token, job.worker) =
            (State::Running, Some(owner), Some(random_token()?), Some(worker.into()));
        self.store.save_job(&job)?;
        self.store.log(job.task, "started", &format!("{} ({worker})", name_of(job.step)))?;
        Ok(job)
    }

    /// Runs `change` in one transaction, if the claim on `job` still stands. Returns whether it did.
    pub(super) fn while_claimed(
        &self,
        job: &Job,
        change: impl FnOnce(&mut Task, &mut Job) -> Result<()>,
    ) -> Result<bool> {
        self.store.write(|| {
            let Some(mut now) = self.store.find_job(job.id)? else { return Ok(false) };
            if now.token != job.token || !matches!(now.state, State::Running | State::AwaitingInput) {
                return Ok(false);
            }
            let mut task = self.store.task(job.task)?;
            change(&mut task, &mut now)?;
            self.store.save_job(&now)?;
            self.store.save_task(&task).map(|()| true)
        })
    }

    /// Ends a job and queues what follows, as one change.
    pub(super) fn end(&self, job: &Job, outcome: &Outcome, message: &str) -> Result<bool> {
        let max_reworks = self.settings().unwrap_or_default().max_rework_rounds;
        self.while_claimed(job, |task, now| {
            let (said, verdict) = match outcome {
                Outcome::Environment(why) | Outcome::Failed(why) | Outcome::TimedOut(why) => (why.as_str(), None),
                Outcome::Judged(verdict) => (verdict.summary.as_str(), Some(verdict)),
                _ => (message, None),
            };
            (now.state, now.verdict, now.worker) = (outcome.state(), verdict.cloned(), job.worker.clone());
            (now.message, task.question) = (Some(crate::text::cut(said, limits::ROW_BYTES as usize)), None);
            self.store.log(
                task.id,
                &verdict.map_or_else(|| name_of(now.state), |verdict| name_of(verdict.verdict)),
                &format!("{}: {said}", name_of(job.step)),
            )?;
            let action = actions::get(&task.action)?;
            match flow::advance(task, job.step, outcome, action.is_reviewed, max_reworks) {
                Some(next) => self.store.queue_job(task.id, next),
                None if task.progress == Phase::Done && action.step != Step::Code => self.release_followers(task),
                None => self.store.log(
                    task.id,
                    &name_of(task.phase()),
                    task.question.as_deref().unwrap_or("ready to apply"),
                ),
            }
        })
    }

    pub(super) fn ask(&self, job: &Job, question: &str, options: Vec<String>) -> Result<bool> {
        self.while_claimed(job, |task, now| {
            (now.state, now.question, now.options, now.answer) =
                (State::AwaitingInput, Some(question.into()), options, None);
            task.question = Some(question.into());
            self.store.log(task.id, "question", question)
        })
    }

    /// Starts the tasks that waited for `ended`, or hands them to a person if it will never land.
    pub(super) fn release_followers(&self, ended: &Task) -> Result<()> {
        for mut follower in
            self.store.tasks_after(ended.id)?.into_iter().filter(|follower| !follower.progress.is_closed())
        {
            let step = actions::get(&follower.action)?.step;
            follower.after = None;
            if matches!(ended.progress, Phase::Discarded | Phase::Cancelled) {
                flow::escalate(
                    &mut follower,
                    step,
                    format!(
                        "it waited for {}, which was {}; answer to start it anyway",
                        ended.id,
                        name_of(ended.progress)
                    ),
                );
            } else if !follower.is_held {
                self.store.queue_job(follower.id, step)?;
            }
            self.store.save_task(&follower)?;
        }
        Ok(())
    }

    /// Puts a job back as it was before it was claimed. Its work stays in the worktree.
    pub(super) fn requeue(&self, job: &Job) -> Result<()> {
        let requeue = |_: &mut _, now: &mut Job| {
            (now.state, now.owner, now.token) = (State::Queued, None, None);
            self.store.log(job.task, "requeued", "its runner stopped")
        };
        self.while_claimed(job, requeue).map(drop)
    }
}
