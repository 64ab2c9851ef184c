//! Runs subagents on any model family, through the agent CLIs that the user has.

pub mod backend;
pub mod input;
pub mod models;
pub mod process;
pub mod reading;
pub mod report;
pub mod supervisor;

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::config::{BackendName, DEFAULT_MODEL};
use crate::error::hinted;
use crate::{limits, text};
use backend::{Backend, Job, Launch, Workplace};
use models::Choice;
use process::{End, Tail, Watcher};
use reading::Reading;
use report::{Cause, Report, Status};

/// How many subagents deep this process is. It stands in for the markers by which harnesses refuse to nest.
const DEPTH_VARIABLE: &str = "G_STACK_DEPTH";
const MAX_DEPTH: u32 = 2;
/// What a harness sets for its own children, and a subagent must not take for its own.
const PARENT_MARKERS: [&str; 7] = [
    "CLAUDECODE",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CODEX_THREAD_ID",
    "PI_SESSION_ID",
    "PI_SESSION_FILE",
];
/// Just under the ten minutes for which a harness's shell tool waits at most.
const DEFAULT_TIMEOUT: Duration = Duration::from_mins(9);
const ERROR_BYTES: usize = 600;

/// Hears of a run as it goes, and can stop it.
pub trait Observer: Sync {
    fn should_stop(&self) -> bool;
    fn progress(&self, backend: &str, tool_calls: usize, retrying: Option<&str>);
    fn note(&self, message: &str);
}

/// A role with its backend, ready to take briefs.
pub struct Subagent<'a> {
    choice: &'a Choice,
    workplace: Workplace<'a>,
    first: Launch,
}

impl<'a> Subagent<'a> {
    /// Fails, before anything runs, where the backend is missing or cannot be held to its access.
    pub fn prepare(choice: &'a Choice, workplace: Workplace<'a>) -> Result<Self> {
        if depth() >= MAX_DEPTH {
            return Err(hinted(
                format!("subagents nest at most {MAX_DEPTH} deep"),
                "do this part of the work yourself",
            ));
        }
        // Codex sets this for a command that a rule lets out of the sandbox too, so only a refused socket is proof.
        if std::env::var_os("CODEX_SANDBOX_NETWORK_DISABLED").is_some()
            && std::net::UdpSocket::bind("127.0.0.1:0").is_err()
        {
            let hint = "run `gstack spawn` outside the sandbox: ask for approval, or allow it with `gstack install --harness codex --extra allow`";
            return Err(hinted("this sandbox has no network, so no subagent could reach its model", hint));
        }
        Ok(Self { first: launch(choice.backend, choice, workplace)?, choice, workplace })
    }

    pub fn run(&self, prompt: &[u8], observer: &impl Observer) -> Report {
        let started = Instant::now();
        let mut report = self.attempt(&self.first, prompt, started, observer);
        for name in &self.choice.alternatives {
            if report.cause != Some(Cause::NotSignedIn) || observer.should_stop() {
                break;
            }
            match launch(*name, self.choice, self.workplace) {
                Ok(next) => {
                    observer.note(&format!("{} is not signed in, so {name} is tried instead", report.backend));
                    report = self.attempt(&next, prompt, started, observer);
                }
                Err(error) => observer.note(&format!("{name} cannot stand in: {error}")),
            }
        }
        report
    }

    fn attempt(&self, launch: &Launch, prompt: &[u8], started: Instant, observer: &impl Observer) -> Report {
        let backend = launch.backend;
        let mut run = Run {
            name: launch.name,
            backend,
            observer,
            reading: Reading::default(),
            stderr: Tail::default(),
            stray: Tail::default(),
            has_cut_line: false,
        };
        let end = process::run(
            &launch.command,
            prompt,
            self.choice.timeout_or(DEFAULT_TIMEOUT).saturating_sub(started.elapsed()),
            &mut run,
        );
        let failure = end
            .as_ref()
            .map_or_else(|error| Some(format!("cannot start it: {error}")), |end| run.failure(*end, self.choice));
        let cause = failure.as_deref().and_then(Cause::of);
        let Run { mut reading, stray, .. } = run;
        Report {
            status: match (&failure, end) {
                (None, _) => Status::Ok,
                (_, Ok(End::TimedOut)) => Status::Timeout,
                _ => Status::Failed,
            },
            role: self.choice.role.clone(),
            backend: launch.name.name(),
            model: reading
                .model
                .take()
                .filter(|model| !model.is_empty())
                .map_or_else(|| self.choice.model.clone(), |model| text::cut(&model, 200)),
            duration_ms: started.elapsed().as_millis() as u64,
            usage: reading.usage,
            output: match failure {
                None => reading.answer,
                Some(_) => {
                    Some(reading.all_said()).filter(|said| !said.is_empty()).unwrap_or_else(|| stray.text().into())
                }
            },
            error: failure.map(|message| explain(cause, &message, backend)),
            output_file: None,
            cause,
        }
    }
}

fn depth() -> u32 {
    std::env::var(DEPTH_VARIABLE).ok().and_then(|depth| depth.parse().ok()).unwrap_or(0)
}

fn launch(name: BackendName, choice: &Choice, workplace: Workplace) -> Result<Launch> {
    let attached = || {
        hinted(
            format!("the role {} is left to an attached agent, which only tasks can use", choice.role),
            "name a backend with --backend",
        )
    };
    let backend = backend::get(name).ok_or_else(attached)?;
    let program = which::which(name.name()).map_err(|_| {
        if choice.source == models::Layer::Default {
            let names = BackendName::ALL.map(BackendName::name).join(", ");
            let hint =
                format!("the user can install any of {names}, such as with `npm install -g {}`", backend.package());
            return hinted("no backend is on PATH", hint);
        }
        let hint = format!(
            "the user can install it with `npm install -g {}`, or choose another backend with `gstack models set`",
            backend.package()
        );
        hinted(format!("the backend `{name}` is not on PATH"), hint)
    })?;
    let mut launch = Launch { name, backend, command: Command::new(std::path::absolute(program)?) };
    launch.command.envs(workplace.mark);
    for marker in PARENT_MARKERS.into_iter().chain(crate::git::REPOSITORY_VARIABLES) {
        launch.command.env_remove(marker);
    }
    launch
        .command
        .current_dir(workplace.folder)
        .env("PWD", workplace.folder)
        .env(DEPTH_VARIABLE, (depth() + 1).to_string());
    // Backends run `git status`, which would start the program that a repository's config names as its monitor.
    let settings: usize = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
    launch.command.env("GIT_CONFIG_COUNT", (settings + 1).to_string());
    launch
        .command
        .env(format!("GIT_CONFIG_KEY_{settings}"), "core.fsmonitor")
        .env(format!("GIT_CONFIG_VALUE_{settings}"), "false");
    let job = Job { model: Some(choice.model.as_str()).filter(|model| *model != DEFAULT_MODEL), workplace };
    backend.configure(&mut launch, &job).with_context(|| format!("cannot run {name} here"))?;
    Ok(launch)
}

fn explain(cause: Option<Cause>, message: &str, backend: &dyn Backend) -> String {
    let message = text::cut(message, ERROR_BYTES);
    match cause {
        Some(cause @ Cause::NotSignedIn) => format!("{}: {message} (to sign in, {})", cause.name(), backend.sign_in()),
        Some(cause) => format!("{}: {message}", cause.name()),
        None => message,
    }
}

struct Run<'a, O> {
    name: BackendName,
    backend: &'a dyn Backend,
    observer: &'a O,
    reading: Reading,
    stderr: Tail,
    /// What stdout held that was no event.
    stray: Tail,
    has_cut_line: bool,
}

impl<O> Run<'_, O> {
    fn failure(&self, end: End, choice: &Choice) -> Option<String> {
        let Self { name, reading, .. } = self;
        let stderr = self.stderr.text();
        let stderr = &stderr[stderr.floor_char_boundary(stderr.len().saturating_sub(ERROR_BYTES - 100))..];
        let with = |what: String, detail: &str| if detail.is_empty() { what } else { format!("{what}: {detail}") };
        let retrying = reading.retrying.as_deref().unwrap_or_default();
        Some(match (end, &reading.error) {
            _ if reading.bytes() > limits::ANSWER_BYTES => {
                format!("the answer passed the limit of {}", limits::size(limits::ANSWER_BYTES as u64))
            }
            (End::Stopped, _) if reading.is_refused() => retrying.into(),
            (End::Stopped, _) => "it was interrupted".into(),
            (End::TimedOut, _) => with(
                format!(
                    "no answer within the timeout of {:#}",
                    jiff::SignedDuration::try_from(choice.timeout_or(DEFAULT_TIMEOUT)).ok()?
                ),
                retrying,
            ),
            (End::Exited(_), Some(error)) => error.clone(),
            (End::Exited(0), None) if reading.is_finished && !reading.answer.trim().is_empty() => return None,
            (End::Exited(0), None) if self.has_cut_line => {
                format!("{name} printed a line past the limit of {}", limits::size(limits::OUTPUT_LINE_BYTES))
            }
            (End::Exited(0), None) => with(format!("{name} ended without an answer"), stderr),
            (End::Exited(code), None) => with(format!("{name} exited with code {code}"), stderr),
        })
    }
}

impl<O: Observer> Watcher for Run<'_, O> {
    fn stdout(&mut self, line: &[u8]) {
        self.has_cut_line |= line.len() as u64 >= limits::OUTPUT_LINE_BYTES;
        match serde_json::from_slice(line) {
            _ if self.reading.bytes() > limits::ANSWER_BYTES => {}
            Ok(Value::Array(events)) => events.iter().for_each(|event| self.backend.read(event, &mut self.reading)),
            Ok(event @ Value::Object(_)) => self.backend.read(&event, &mut self.reading),
            _ => self.stray.push(line),
        }
    }

    fn stderr(&mut self, line: &[u8]) {
        self.stderr.push(line);
    }

    fn should_stop(&mut self) -> bool {
        self.observer.progress(self.name.name(), self.reading.tool_calls, self.reading.retrying.as_deref());
        self.observer.should_stop() || self.reading.is_refused() || self.reading.bytes() > limits::ANSWER_BYTES
    }
}
