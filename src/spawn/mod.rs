//! Runs subagents on any model family, through the agent CLIs that the user has.

pub mod backend;
pub mod capture;
pub mod confine;
pub mod family;
pub mod input;
pub mod instructions;
mod launch;
pub mod models;
pub mod panel;
pub mod private;
pub mod process;
pub mod progress;
mod reading;
pub mod report;
pub mod role;
mod run;
pub mod supervisor;

use std::time::{Duration, Instant};

use anyhow::Result;
use backend::{Backend, Workplace};
use instructions::Instructions;
use launch::{Launch, MAX_DEPTH, depth};
use models::Choice;
use process::End;
use progress::Progress;
use report::{Cause, Report, Status};
use run::Run;

use crate::error::hinted;
use crate::{secrets, text};

/// Just under the ten minutes for which a harness's shell tool waits at most.
const DEFAULT_TIMEOUT: Duration = Duration::from_mins(9);
const ERROR_BYTES: usize = 600;

/// Hears of a run as it goes, and can stop it. Nothing that it hears is masked.
pub trait Observer: Sync {
    fn should_stop(&self) -> bool;
    fn progress(&self, backend: &str, tool_calls: usize, retrying: Option<&str>);
    fn note(&self, message: &str);
    /// Hears each tool call and each piece of text, in order.
    fn event(&self, _event: &Progress) {}
}

/// A role with its backend, ready to take briefs.
pub struct Subagent<'a> {
    choice: &'a Choice,
    workplace: Workplace<'a>,
    first: Launch,
    instructions: Option<Instructions<'a>>,
}

impl<'a> Subagent<'a> {
    /// Fails, before anything runs, where the backend is missing or cannot be held to its access.
    pub fn prepare(choice: &'a Choice, workplace: Workplace<'a>) -> Result<Self> {
        refuse_nesting()?;
        // Codex sets this for a command that a rule lets out of the sandbox too, so only a refused socket is proof.
        if std::env::var_os("CODEX_SANDBOX_NETWORK_DISABLED").is_some()
            && std::net::UdpSocket::bind("127.0.0.1:0").is_err()
        {
            let hint = "run `gstack spawn` outside the sandbox: ask for approval, or allow it with `gstack install --harness codex --extra allow`";
            return Err(hinted("this sandbox has no network, so no subagent could reach its model", hint));
        }
        Ok(Self { first: Launch::new(choice.backend, choice, workplace)?, choice, workplace, instructions: None })
    }

    pub fn with_instructions(self, instructions: Instructions<'a>) -> Self {
        Self { instructions: Some(instructions), ..self }
    }

    pub fn run(&self, prompt: &[u8], observer: &impl Observer) -> Report {
        let started = Instant::now();
        let mut report = self.attempt(&self.first, prompt, started, observer);
        let mut has_chosen_provider = self.first.has_chosen_provider;
        for name in &self.choice.alternatives {
            if report.cause != Some(Cause::NotSignedIn) || has_chosen_provider || observer.should_stop() {
                break;
            }
            match Launch::new(*name, self.choice, self.workplace) {
                Ok(next) => {
                    observer.note(&format!("{} is not signed in, so {name} is tried instead", report.backend));
                    report = self.attempt(&next, prompt, started, observer);
                    has_chosen_provider = next.has_chosen_provider;
                }
                Err(error) => observer.note(&format!("{name} cannot stand in: {error:#}")),
            }
        }
        report
    }

    fn attempt(&self, launch: &Launch, prompt: &[u8], started: Instant, observer: &impl Observer) -> Report {
        let (mut run, timeout) = (Run::new(launch, observer), self.choice.timeout_or(DEFAULT_TIMEOUT));
        let mut prompt = prompt.to_vec();
        if let Some(instructions) = self.instructions {
            prompt.extend(instructions.for_backend(launch.backend).bytes());
        }
        let prompt = launch.backend.escape(&prompt, self.workplace);
        let end = launch.run(&prompt, timeout.saturating_sub(started.elapsed()), &mut run);
        run.reading.end_text();
        run.tell_progress();

        let failure = match &end {
            Ok(end) => run.failure(*end, timeout),
            Err(error) => Some(format!("cannot start it: {error}")),
        };
        let status = match (&failure, end) {
            (None, _) => Status::Ok,
            (Some(_), Ok(End::TimedOut)) => Status::Timeout,
            (Some(_), _) => Status::Failed,
        };
        let cause = failure.as_deref().and_then(Cause::of);
        let Run { reading, stray, .. } = run;
        let (model, family) = self.model_and_family(launch, reading.model.as_deref().unwrap_or_default());
        let wait = failure.as_deref().and_then(report::wait_asked_in);
        let limit_lifts = reading.limit_lifts.or_else(|| jiff::Timestamp::now().checked_add(wait?).ok());
        let usage = reading.usage;
        let mut output = if status == Status::Ok { reading.answer } else { reading.all_said() };
        if output.is_empty() {
            // This is no model's answer, but what a backend printed as it failed.
            output = secrets::mask(stray.text().into());
        }
        Report {
            status,
            role: self.choice.role.clone(),
            backend: launch.name.name(),
            model,
            family,
            duration_ms: started.elapsed().as_millis() as u64,
            usage,
            output,
            error: failure.map(|message| explain(cause, &message, launch.backend)),
            output_file: None,
            cause,
            limit_lifts,
        }
    }

    /// The model that the backend `says` it used, else the one that was asked for.
    fn model_and_family(&self, launch: &Launch, says: &str) -> (String, &'static str) {
        if says.is_empty() {
            let family = family::in_use(launch.name, self.choice, self.workplace).unwrap_or(family::UNKNOWN);
            return (self.choice.model.clone(), family);
        }
        (text::cut(says, 200), family::of(launch.name, says))
    }
}

/// Fails with what is sure to keep a choice from running here. It starts nothing, so it cannot tell who is signed in.
pub fn check(choice: &Choice, workplace: Workplace) -> Result<()> {
    refuse_nesting()?;
    launch::find_program(choice.backend, choice)?;
    family::in_use(choice.backend, choice, workplace)?;
    Ok(())
}

fn refuse_nesting() -> Result<()> {
    if depth() >= MAX_DEPTH {
        return Err(hinted(format!("subagents nest at most {MAX_DEPTH} deep"), "do this part of the work yourself"));
    }
    Ok(())
}

fn explain(cause: Option<Cause>, message: &str, backend: &dyn Backend) -> String {
    // A backend that crashes may print its key, and the lead passes this on to its own model.
    let message = secrets::excerpt(message, ERROR_BYTES);
    match cause {
        Some(cause @ Cause::NotSignedIn) => format!("{}: {message} (to sign in, {})", cause.name(), backend.sign_in()),
        Some(cause) => format!("{}: {message}", cause.name()),
        None => message,
    }
}
