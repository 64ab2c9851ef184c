//! The calls by which a coding agent that a person has open serves the queue.

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use serde::Serialize;

use super::activity::{Kind, Recorder};
use super::flow::Outcome;
use super::model::{Job, JobId, JobState, Owner, Step, TaskId, name_of};
use super::presence::Doing;
use super::task::Question;
use super::{Queue, refused, work, worker};
use crate::error::with_hint;
use crate::spawn::input::{self, Inputs};

/// The longest that one call may block, in seconds.
pub const MAX_WAIT: u64 = 300;

#[derive(Serialize)]
pub struct Claimed {
    id: JobId,
    token: String,
    task: TaskId,
    action: String,
    step: Step,
    instructions: String,
    workflow: Workflow,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Workflow {
    skill: Option<&'static str>,
    required: bool,
    /// Where the work is done.
    directory: Utf8PathBuf,
    /// Where `gstack agent` is run.
    protocol_directory: Utf8PathBuf,
    change: Option<String>,
}

impl Queue {
    /// The job that this attachment could claim now.
    fn claimable(&self, session: &str, steps: &[Step]) -> Result<Option<Job>> {
        let held = self.store.held_jobs()?;
        if held.iter().any(|job| job.is_held_by(session)) {
            return Ok(None);
        }
        let is_being_written = held.iter().any(|job| job.step == Step::Write);
        let steps: Vec<_> = steps.iter().copied().filter(|step| *step != Step::Write || !is_being_written).collect();
        self.store.oldest_queued(&steps, &[])
    }

    /// Whether a job is there to claim. It claims nothing.
    pub fn wait(&self, session: &str, seconds: u64) -> Result<bool> {
        let job = self.wait_for(session, seconds, || self.claimable(session, &self.attached_steps()?))?;
        Ok(job.is_some())
    }

    pub fn next(&self, session: &str, seconds: u64) -> Result<Option<Claimed>> {
        if let Some(job) = self.store.held_jobs()?.into_iter().find(|job| job.is_held_by(session)) {
            self.beat(session, Doing::Calling)?;
            return refused(format!(
                "this attachment still holds {}, with the token {}; finish or fail it first",
                job.id,
                job.token.unwrap_or_default()
            ));
        }
        self.wait_for(session, seconds, || self.claim_next(session))
    }

    fn attached_steps(&self) -> Result<Vec<Step>> {
        Ok(self.lanes(&self.settings()?)?.attached)
    }

    /// Claims the oldest job that can start. Each one before it that cannot is ended, with the reason.
    fn claim_next(&self, session: &str) -> Result<Option<Claimed>> {
        let steps = self.attached_steps()?;
        // Looking first spares the write lock while the queue is empty.
        while self.claimable(session, &steps)?.is_some() {
            let claimed = self.store.write(|| {
                let Some(job) = self.claimable(session, &steps)? else { return Ok(None) };
                let name = self.store.agent(session)?.map(|agent| agent.name).unwrap_or_default();
                Ok(Some(self.claim(job, Owner::Agent(session.into()), &name)?))
            })?;
            let Some(job) = claimed else { break };
            match self.assign(&job) {
                Ok(claimed) => return Ok(Some(claimed)),
                Err(error) => self.end(&job, Outcome::Environment(with_hint(&error)), "")?,
            };
        }
        Ok(None)
    }

    fn assign(&self, job: &Job) -> Result<Claimed> {
        let assignment = work::prepare(self, job)?;
        let step = format!("{} ({})", name_of(job.step), job.worker.as_deref().unwrap_or_default());
        Recorder::new(self, job.task, &assignment.folder)?.add(Kind::Step, &step);
        // In place, the agent follows a skill with its own tools. In a workspace it plays the role, like any worker.
        let mut instructions = assignment.brief;
        if assignment.repository.is_some() {
            instructions = input::prompt(&Inputs(&self.places).role(worker::role_of(job.step))?, &instructions, [])?;
        }
        let workflow = Workflow {
            skill: assignment.skill.as_ref().map(|skill| skill.name),
            required: assignment.skill.is_some_and(|skill| skill.is_required),
            directory: assignment.folder,
            protocol_directory: self.places.project.base.clone(),
            change: assignment.task.request.change,
        };
        Ok(Claimed {
            id: job.id,
            token: job.token.clone().unwrap_or_default(),
            task: job.task,
            action: assignment.task.request.action,
            step: job.step,
            instructions,
            workflow,
        })
    }

    /// The job and its agent's session, if `token` is that of its claim. The call counts as a heartbeat.
    fn authorise(&self, id: JobId, token: &str) -> Result<(Job, String)> {
        let job = self.store.job(id)?;
        if let Some(Owner::Agent(session)) = job.owner.clone()
            && job.token.as_deref() == Some(token)
        {
            self.beat(&session, Doing::Calling)?;
            return Ok((job, session));
        }
        refused(format!(
            "that token is not the one of the claim on {id}. If it was, the job has been handed on; stop working on it"
        ))
    }

    fn refuse_as_ended(&self, id: JobId) -> Result<()> {
        refused(format!("{id} is {}; stop working on it", name_of(self.store.job(id)?.state)))
    }

    pub fn agent_log(&self, id: JobId, token: &str, message: &str) -> Result<()> {
        let (job, _) = self.authorise(id, token)?;
        if !job.state.is_held() {
            return self.refuse_as_ended(id);
        }
        Recorder::new(self, job.task, &self.places.project.base)?.add(Kind::Text, message);
        self.store.log(job.task, "log", message)
    }

    pub fn agent_ask(&self, id: JobId, token: &str, question: &str, options: Option<&str>) -> Result<()> {
        let options =
            serde_json::from_str(options.unwrap_or("[]")).context("--options is not a JSON list of strings")?;
        let question = Question { text: question.into(), context: String::new() };
        let (job, _) = self.authorise(id, token)?;
        work::take_back(self, &job)?;
        if self.ask(&job, question, options)? { Ok(()) } else { self.refuse_as_ended(id) }
    }

    /// Waits for the answer to the job's question. Returns the job as it then is.
    pub fn agent_input(&self, id: JobId, token: &str, seconds: u64) -> Result<Job> {
        let (_, session) = self.authorise(id, token)?;
        self.wait_for(&session, seconds, || {
            let job = self.store.job(id)?;
            Ok(if job.state == JobState::AwaitingInput { None } else { Some(job) })
        })?;
        self.store.job(id)
    }

    /// Ends the job. If the action's check does not hold, the job stays open, so that the agent can put it right.
    pub fn agent_finish(&self, id: JobId, token: &str, message: &str) -> Result<()> {
        let (job, _) = self.authorise(id, token)?;
        match job.state {
            JobState::Running => {}
            // An agent repeats a call whose reply it has missed.
            JobState::Completed => return Ok(()),
            JobState::AwaitingInput => return refused(format!("{id} waits for an answer; run `gstack agent input`")),
            _ => return self.refuse_as_ended(id),
        }
        if work::question_in(message).is_some() {
            return refused(format!("{id} is not finished: put the question with `gstack agent ask`"));
        }
        let outcome = match work::conclude(self, &job, message) {
            Ok(outcome) => outcome,
            Err(error) => return refused(format!("{id} is not finished: {error:#}")),
        };
        work::take_back(self, &job)?;
        let has_ended = self.end(&job, outcome, message)?;
        if has_ended || self.store.job(id)?.state == JobState::Completed { Ok(()) } else { self.refuse_as_ended(id) }
    }

    pub fn agent_fail(&self, id: JobId, token: &str, message: &str) -> Result<()> {
        let (job, _) = self.authorise(id, token)?;
        if job.state == JobState::Failed {
            return Ok(());
        }
        work::take_back(self, &job)?;
        if self.end(&job, Outcome::Failed(message.into()), message)? { Ok(()) } else { self.refuse_as_ended(id) }
    }
}
