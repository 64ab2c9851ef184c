//! The task queue: one store, served by headless workers, by an attached agent, or by both.

pub mod actions;
pub mod approval;
pub mod attach;
mod brief;
pub mod diff;
mod flow;
pub mod model;
mod openspec;
pub mod person;
pub mod runner;
mod spec_links;
pub mod store;
pub mod view;
mod work;
mod worker;
mod workspace;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use crate::config::{BackendName, Config, DispatchConfig, Places, RoleConfig, Site};
use crate::files::{self, Digest};
use crate::limits;
use crate::spawn::models::{Layer, Models};
use flow::Outcome;
use model::{Job, Owner, Phase, State, Step, Task, name_of};
use store::Store;

const STORE_FILE: &str = "tasks.sqlite";
/// Beside a project's worktrees: the path of the project.
const PROJECT_FILE: &str = "project";
/// Set for every process of a headless job, to the job's name.
const WORKER_VARIABLE: &str = "G_STACK_WORKER";

/// The error for a request that was understood and that the queue's state does not allow. Its exit code is 1.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refused(pub String);

fn refused<T>(why: String) -> Result<T> {
    Err(Refused(why).into())
}

pub struct Queue {
    pub places: Places,
    pub store: Store,
    /// Whether this process runs inside one of the queue's jobs or worktrees.
    is_in_a_worker: bool,
}

impl Queue {
    /// The queue of the project here, or of the one whose worktree this is. Unless it `creates`, no file is made.
    pub fn open(creates: bool) -> Result<Self> {
        let (places, is_in_a_worktree) = home_places()?;
        Self::at(places, creates, is_in_a_worktree || std::env::var_os(WORKER_VARIABLE).is_some())
    }

    /// Another connection, for another thread.
    pub fn reopen(&self) -> Result<Self> {
        Self::at(self.places.clone(), true, self.is_in_a_worker)
    }

    fn at(places: Places, creates: bool, is_in_a_worker: bool) -> Result<Self> {
        let path = places.project.state(STORE_FILE)?;
        creates.then(|| places.project.make_state("")).transpose()?;
        Ok(Self { store: Store::open((creates || path.exists()).then_some(&*path))?, places, is_in_a_worker })
    }

    /// Tells this project's worktrees, refs and processes from another's.
    fn key(&self) -> String {
        Digest::of(self.places.project.base.as_str().as_bytes()).short()
    }

    fn worktrees(&self) -> Result<Utf8PathBuf> {
        Ok(files::resolve(&self.places.user.state("worktrees")?)?.join(self.key()))
    }

    /// The value of [`WORKER_VARIABLE`] for a job.
    fn mark(&self, job: &Job) -> String {
        format!("{}-{}", self.key(), job.id)
    }

    /// Read from the user's own files each time, never from a worktree.
    pub fn settings(&self) -> Result<DispatchConfig> {
        Ok(Config::load(&self.places.project)?
            .dispatch
            .or(Config::load(&self.places.user)?.dispatch)
            .unwrap_or_default())
    }

    /// The steps that an attached agent may claim, and those that a runner may.
    fn lanes(&self, settings: &DispatchConfig) -> Result<(Vec<Step>, Vec<Step>)> {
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
    fn claim(&self, mut job: Job, owner: Owner, worker: &str) -> Result<Job> {
        (job.state, job.owner, job.token, job.worker) =
            (State::Running, Some(owner), Some(random_token()?), Some(worker.into()));
        self.store.save_job(&job)?;
        self.store.log(job.task, "started", &format!("{} ({worker})", name_of(job.step)))?;
        Ok(job)
    }

    /// Runs `change` in one transaction, if the claim on `job` still stands. Returns whether it did.
    fn while_claimed(&self, job: &Job, change: impl FnOnce(&mut Task, &mut Job) -> Result<()>) -> Result<bool> {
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
    fn end(&self, job: &Job, outcome: &Outcome, message: &str) -> Result<bool> {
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

    fn ask(&self, job: &Job, question: &str, options: Vec<String>) -> Result<bool> {
        self.while_claimed(job, |task, now| {
            (now.state, now.question, now.options, now.answer) =
                (State::AwaitingInput, Some(question.into()), options, None);
            task.question = Some(question.into());
            self.store.log(task.id, "question", question)
        })
    }

    /// Starts the tasks that waited for `ended`, or hands them to a person if it will never land.
    fn release_followers(&self, ended: &Task) -> Result<()> {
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
}

/// The places here, and whether this is a task's worktree. If it is, the project is the one that the task came from.
pub fn home_places() -> Result<(Places, bool)> {
    let mut places = Places::find()?;
    let worktrees = files::resolve(&places.user.state("worktrees")?)?;
    let own = files::current_dir()?.strip_prefix(&worktrees).ok().and_then(|inside| inside.iter().next());
    if let Some(folder) = own {
        let project = files::read_bounded(&worktrees.join(folder).join(PROJECT_FILE), limits::CONFIG_BYTES)
            .context("this worktree has lost its project")?;
        places.project = Site::project(str::from_utf8(&project)?.into());
    }
    Ok((places, own.is_some()))
}

pub fn random_token() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| anyhow::anyhow!("the system gives no random numbers: {error}"))?;
    Ok(const_hex::encode(bytes))
}
