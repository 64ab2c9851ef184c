//! The queue as people and programs see it. No claim's token leaves through here.

use std::collections::HashMap;

use anyhow::Result;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::flow::{Decision, Holder};
use super::model::{Job, JobState, Step, TaskId, TimelineEntry};
use super::presence::AgentState;
use super::repository::ObjectId;
use super::spending::Spending;
use super::task::{Phase, State, Task};
use super::{Queue, actions, workspace};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub id: TaskId,
    pub title: String,
    pub phase: Phase,
    pub round: u32,
    /// What a worker asks, or why the task is stuck.
    pub question: Option<String>,
    pub action: String,
    pub change: Option<String>,
    pub after: Option<TaskId>,
    pub commit: Option<ObjectId>,
    /// The step that is open, or that an answer would start.
    pub step: Option<Step>,
    /// The state of its open job.
    pub state: Option<JobState>,
    /// The answers that the worker offers.
    pub options: Vec<String>,
    /// What a person can do now.
    pub can: Vec<Decision>,
    /// Why it waits for a person.
    pub need: Option<Need>,
    pub stage: Stage,
    /// Whether `task prune` takes it when it is named.
    pub is_finished: bool,
    /// When its running job started.
    #[schemars(with = "Option<String>")]
    pub running_since: Option<Timestamp>,
    /// When it goes on after a rate limit.
    #[schemars(with = "Option<String>")]
    pub paused_until: Option<Timestamp>,
    /// What all its headless workers have used, as their backends report it.
    pub usage: Option<Spending>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Need {
    /// A worker has asked something.
    Question,
    Stuck,
    /// The agent that holds its job has gone silent.
    SilentAgent,
    /// Only an attached agent can take its job, and none is there.
    Agent,
    /// Its change is ready to read and apply.
    Review,
}

/// How far a task is, in the broadest terms.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    ToDo,
    InProgress,
    Done,
}

fn need_of(task: &Task, holder: Holder, job: Option<&Job>, unserved: &[Step]) -> Option<Need> {
    let is_unserved = job.is_some_and(|job| job.state == JobState::Queued && unserved.contains(&job.step));
    match task.state {
        State::Asking { .. } => Some(Need::Question),
        State::Stuck { .. } => Some(Need::Stuck),
        State::Done if task.work.commit.is_some() => Some(Need::Review),
        _ if holder == Holder::SilentAgent => Some(Need::SilentAgent),
        _ if is_unserved => Some(Need::Agent),
        _ => None,
    }
}

fn stage_of(task: &Task) -> Stage {
    if task.state == State::Done || task.state.is_closed() {
        Stage::Done
    } else if task.attempts.has_started {
        Stage::InProgress
    } else {
        Stage::ToDo
    }
}

impl Summary {
    /// `unserved` are the steps that no worker is there to take.
    fn new(queue: &Queue, task: Task, open_job: Option<&Job>, unserved: &[Step]) -> Self {
        let options = match open_job {
            Some(job) if job.state == JobState::AwaitingInput => job.options.clone(),
            _ => Vec::new(),
        };
        let holder = queue.holder_of(open_job);
        Self {
            can: Decision::possible(&task, holder),
            need: need_of(&task, holder, open_job, unserved),
            stage: stage_of(&task),
            is_finished: task.is_finished(),
            running_since: open_job.filter(|job| job.state == JobState::Running).and_then(|job| job.started),
            paused_until: task.state.paused_until(),
            usage: task.usage,
            id: task.id,
            title: task.request.title,
            phase: task.state.phase(),
            round: task.attempts.round,
            question: task.state.question().map(String::from),
            action: task.request.action,
            change: task.request.change,
            after: task.request.after,
            commit: task.work.commit,
            step: task.state.step(),
            state: open_job.map(|job| job.state),
            options,
        }
    }

    pub fn can(&self, decision: Decision) -> bool {
        self.can.contains(&decision)
    }
}

/// What `gstack task show --json` prints.
#[derive(Serialize, JsonSchema)]
pub struct Detail {
    #[serde(flatten)]
    pub summary: Summary,
    pub brief: String,
    /// What the worker wrote that led up to its open question.
    pub context: Option<String>,
    /// The last report of the worker that does the task itself: the answer, or what the coder says of the change.
    pub report: Option<String>,
    /// The rounds whose change differs from the current one, for `task diff --since`.
    #[serde(rename = "earlierRounds")]
    pub earlier_rounds: Vec<u32>,
    /// The branch that its change was put on.
    pub branch: Option<String>,
    /// Its workspace, while it has one.
    #[schemars(with = "Option<String>")]
    pub worktree: Option<camino::Utf8PathBuf>,
    pub jobs: Vec<Job>,
    pub events: Vec<TimelineEntry>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    pub queued: u32,
    pub running: u32,
    pub awaiting_input: u32,
}

impl Queue {
    /// The steps that only an attached agent takes, while none is there. A config that cannot be read tells of none.
    fn unserved_steps(&self) -> Result<Vec<Step>> {
        if self.store.count_jobs(JobState::Queued)? == 0 {
            return Ok(Vec::new());
        }
        let has_agent = !matches!(self.agent()?.state, AgentState::Unattached | AgentState::NotResponding);
        match self.settings().and_then(|settings| self.lanes(&settings)) {
            Ok(lanes) if !has_agent => {
                Ok(lanes.attached.into_iter().filter(|step| !lanes.headless.contains(step)).collect())
            }
            _ => Ok(Vec::new()),
        }
    }

    pub fn summaries(&self) -> Result<Vec<Summary>> {
        let unserved = self.unserved_steps()?;
        self.store.read(|| {
            let open: HashMap<_, _> = self.store.open_jobs()?.into_iter().map(|job| (job.task, job)).collect();
            let mut summaries = Vec::new();
            for task in self.store.tasks()? {
                let open_job = open.get(&task.id);
                summaries.push(Summary::new(self, task, open_job, &unserved));
            }
            Ok(summaries)
        })
    }

    pub fn detail(&self, id: TaskId) -> Result<Detail> {
        let unserved = self.unserved_steps()?;
        self.store.read(|| {
            let mut task = self.store.task(id)?;
            let jobs: Vec<_> = self.store.jobs_of(id)?.into_iter().map(|job| Job { token: None, ..job }).collect();
            let worktree = Some(workspace::root_of(self, &task)?).filter(|folder| folder.exists());
            let brief = std::mem::take(&mut task.request.brief);
            let context = match &task.state {
                State::Asking { question, .. } if !question.context.is_empty() => Some(question.context.clone()),
                _ => None,
            };
            let own_step = actions::get(&task.request.action)?.step;
            let reporter = jobs.iter().rfind(|job| job.step == own_step && job.state == JobState::Completed);
            let branch = match &task.state {
                State::Applied { branch } => branch.clone(),
                _ => None,
            };
            Ok(Detail {
                report: reporter.and_then(|job| job.message.clone()),
                earlier_rounds: task.earlier_rounds().map(|round| round.number).collect(),
                branch,
                summary: Summary::new(self, task, self.store.open_job(id)?.as_ref(), &unserved),
                brief,
                context,
                worktree,
                jobs,
                events: self.store.events_of(id)?,
            })
        })
    }

    pub fn counts(&self) -> Result<Counts> {
        let count = |state| self.store.count_jobs(state);
        Ok(Counts {
            queued: count(JobState::Queued)?,
            running: count(JobState::Running)?,
            awaiting_input: count(JobState::AwaitingInput)?,
        })
    }
}
