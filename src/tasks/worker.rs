//! Runs one job with no person and no attached agent.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use jiff::Timestamp;

use super::activity::Kind;
use super::flow::Outcome;
use super::model::{Job, JobState, Step, name_of};
use super::settings::Settings;
use super::task::Question;
use super::watch::Watch;
use super::work::{self, Assignment};
use super::workspace::{self, Workspace};
use super::{Queue, WORKER_VARIABLE};
use crate::config::RoleConfig;
use crate::spawn::Subagent;
use crate::spawn::backend::{Access, Workplace};
use crate::spawn::input::{self, Inputs};
use crate::spawn::instructions::Instructions;
use crate::spawn::models::Models;
use crate::spawn::report::{Cause, Report, Status};

pub const DEFAULT_TIMEOUT: Duration = Duration::from_mins(30);

pub fn role_of(step: Step) -> &'static str {
    match step {
        Step::Code | Step::Write => "coder",
        Step::Review => "reviewer",
        Step::Verify => "verifier",
        Step::Read => "explorer",
    }
}

pub struct Worker<'a> {
    pub queue: &'a Queue,
    pub job: Job,
    pub settings: &'a Settings,
    pub interrupted: &'a AtomicBool,
    /// Hears what the job is doing, several times a second.
    pub on_progress: &'a (dyn Fn(&str) + Sync),
}

enum Ending {
    /// How the job ended, and the worker's last words.
    Outcome(Outcome, String),
    Question(Question),
}

impl Worker<'_> {
    pub fn run(mut self) -> Result<()> {
        let ending = self.work().unwrap_or_else(|error| {
            Ending::Outcome(Outcome::Environment(crate::error::with_hint(&error)), String::new())
        });
        match ending {
            // What an interruption cut short is no failure of the work.
            Ending::Outcome(outcome, _)
                if self.interrupted.load(Relaxed) && outcome.job_state() != JobState::Completed =>
            {
                self.queue.requeue(&self.job)
            }
            Ending::Outcome(outcome, message) => self.queue.end(&self.job, outcome, &message).map(drop),
            Ending::Question(question) => self.queue.ask(&self.job, question, Vec::new()).map(drop),
        }
    }

    fn work(&mut self) -> Result<Ending> {
        let assignment = work::prepare(self.queue, &self.job)?;
        let ending = self.carry_out(&assignment);
        work::take_back(self.queue, &self.job)?;
        ending
    }

    fn carry_out(&mut self, assignment: &Assignment) -> Result<Ending> {
        if let Some(repository) = &assignment.repository {
            let workspace = Workspace::lock(self.queue, repository, &assignment.task)?;
            self.queue.require_claim(&self.job)?;
            self.set_up(&workspace)?;
            if self.job.step == Step::Verify && !self.settings.verify.lines.is_empty() {
                self.job.worker = Some("commands".into());
                self.watch(&assignment.folder)?.record(Kind::Step, "verify (commands)");
                return Ok(Ending::Outcome(Outcome::Judged(self.verify(&workspace, assignment)?), String::new()));
            }
        }
        let ending = self.ask_a_model(assignment);
        // A verifier that gave no verdict may have left files too, which a revision would take for the coder's.
        if let Some(repository) = &assignment.repository
            && self.job.step == Step::Verify
            && !matches!(ending, Ok(Ending::Outcome(Outcome::Judged(_), _)))
        {
            let workspace = Workspace::lock(self.queue, repository, &assignment.task)?;
            self.queue.require_claim(&self.job)?;
            workspace.restore()?;
        }
        ending
    }

    /// Where a job in the workspace `root` may write.
    pub(super) fn writable(&self, root: Utf8PathBuf) -> Vec<Utf8PathBuf> {
        [&[root][..], &self.settings.writable].concat()
    }

    fn ask_a_model(&mut self, assignment: &Assignment) -> Result<Ending> {
        let places = &self.queue.places;
        let role = Inputs(places).role(role_of(self.job.step))?;
        let mut choice = Models::load(places)?.resolve(&role.name, &RoleConfig::default(), None);
        choice.timeout = Some(choice.timeout_or(DEFAULT_TIMEOUT));
        let (folder, mark) = (&assignment.folder, self.queue.mark(&self.job));
        // A worker may write only in a workspace, and only if its role asks for that.
        let may_write = role.wants_to_write && matches!(self.job.step, Step::Code | Step::Verify);
        let skill = assignment.skill.as_ref().and_then(|skill| skill.file.as_ref()?.parent());
        let writable = self.writable(workspace::root_of(self.queue, &assignment.task)?);
        let workplace = Workplace {
            folder,
            root: folder,
            user: &places.user,
            access: if may_write { Access::Write(&writable) } else { Access::Read },
            skill,
            mark: Some((WORKER_VARIABLE, &mark)),
        };
        // The instructions come from the user's checkout, so that a coder cannot rewrite them for its reviewer.
        let instructions = Instructions { places, folder: &places.project.base };
        let subagent = Subagent::prepare(&choice, workplace)?.with_instructions(instructions);
        let watch = self.watch(folder)?;
        watch.record(Kind::Step, &format!("{} ({})", name_of(self.job.step), choice.backend));
        let report = subagent.run(input::prompt(&role, &assignment.brief, [])?.as_bytes(), &watch);
        drop(watch);
        if let Some(usage) = report.usage {
            self.queue.spend(self.job.id, usage.into())?;
        }
        self.job.worker = Some(format!("{} {}", report.backend, report.model));

        Ok(self.ending_of(report))
    }

    fn ending_of(&self, report: Report) -> Ending {
        if report.status == Status::Ok {
            if let Some(question) = work::question_in(&report.output) {
                return Ending::Question(question);
            }
            let outcome = work::conclude(self.queue, &self.job, &report.output);
            let outcome = outcome.unwrap_or_else(|error| Outcome::Failed(format!("{error:#}")));
            return Ending::Outcome(outcome, report.output);
        }
        let why = report.error.unwrap_or_default();
        let outcome = match report.cause {
            Some(Cause::NotSignedIn | Cause::UnknownModel) => Outcome::Environment(why),
            Some(Cause::RateLimit) => Outcome::RateLimited { why, time: Timestamp::now(), lifts: report.limit_lifts },
            None if report.status == Status::Timeout => Outcome::TimedOut(why),
            None => Outcome::Failed(why),
        };
        Ending::Outcome(outcome, report.output)
    }

    pub(super) fn watch(&self, folder: &Utf8Path) -> Result<Watch<'_>> {
        Watch::new(self.queue, &self.job, folder, self.interrupted, self.on_progress)
    }
}
