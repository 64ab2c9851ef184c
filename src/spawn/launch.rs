//! Builds a backend's command, with the environment that every subagent gets.

use std::io;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use super::backend::{self, Access, Backend, Job, Workplace};
use super::confine::{self, Confinement};
use super::models::{Choice, Layer};
use super::process::{self, End, Watcher};
use crate::config::BackendName;
use crate::error::hinted;
use crate::platform;

/// How many subagents deep this process is. It stands in for the markers by which harnesses refuse to nest.
const DEPTH_VARIABLE: &str = "G_STACK_DEPTH";
pub const MAX_DEPTH: u32 = 2;
/// What a harness sets for its own children, and a subagent must not take for its own.
const PARENT_MARKERS: [&str; 12] = [
    "CLAUDECODE",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CODEX_THREAD_ID",
    "GEMINI_CLI",
    "GEMINI_CLI_IN_SHELL",
    "GEMINI_CLI_NESTED_SESSION",
    "OPENCODE",
    "OPENCODE_PID",
    "PI_SESSION_ID",
    "PI_SESSION_FILE",
];

pub fn depth() -> u32 {
    number_in(DEPTH_VARIABLE)
}

fn number_in(variable: &str) -> u32 {
    std::env::var(variable).ok().and_then(|number| number.parse().ok()).unwrap_or(0)
}

/// A backend's command, ready to run.
pub struct Launch {
    pub name: BackendName,
    pub backend: &'static dyn Backend,
    pub command: Command,
    /// What a worker that writes is held to.
    pub confinement: Option<Confinement>,
    /// Whether the backend's own settings name a provider for this project. Then no other backend may take its place.
    pub has_chosen_provider: bool,
    is_trial: bool,
    scratch: Option<tempfile::TempDir>,
}

impl Launch {
    pub fn new(name: BackendName, choice: &Choice, workplace: Workplace) -> Result<Self> {
        let (backend, program) = find_program(name, choice)?;
        let command = base_command(Command::new(std::path::absolute(program)?), workplace);
        let mut launch = Self {
            name,
            backend,
            command,
            confinement: None,
            has_chosen_provider: false,
            is_trial: false,
            scratch: None,
        };
        if let Some(writable) = workplace.access.writable()
            && (backend.has_sandbox() || confine::check().is_ok())
        {
            let mut confinement = Confinement::new(workplace.user, workplace.folder, writable)?;
            confinement.set_variables(&mut launch.command);
            backend.move_state(&mut confinement.stand_in, &mut launch.command, workplace.user)?;
            launch.confinement = Some(confinement);
        }
        let job = Job::new(choice, workplace);
        let configured = if let Access::Trial(trial) = workplace.access {
            launch.is_trial = true;
            launch.command.envs(trial.variables.iter().cloned());
            backend.configure_trial(&mut launch, &job, trial)
        } else {
            backend.configure(&mut launch, &job)
        };
        configured.with_context(|| format!("cannot run {name} here"))?;
        Ok(launch)
    }

    /// A private folder for files that the command needs. It lasts as long as this does.
    pub fn scratch(&mut self) -> Result<Utf8PathBuf> {
        let folder = match self.scratch.take() {
            Some(folder) => folder,
            None => platform::private_temporary_folder("g-stack-")?,
        };
        Ok(self.scratch.insert(folder).path().to_owned().try_into()?)
    }

    /// Keeps these entries of the user's own folder, by their paths in its stand-in, from the run.
    pub fn leave_out(&self, folder: &str, names: &[&str]) -> io::Result<()> {
        let Some(confinement) = &self.confinement else { return Ok(()) };
        let folder = confinement.stand_in.root().join(folder);
        names.iter().try_for_each(|name| crate::files::remove_optional(&folder.join(name)))
    }

    pub fn run(&self, prompt: &[u8], timeout: Duration, watcher: &mut impl Watcher) -> io::Result<End> {
        let Some(confinement) = &self.confinement else {
            return process::run(&self.command, prompt, timeout, watcher);
        };
        let rule = format!("\n\n# Confinement\n\nIf a write is refused, report this: {}.\n", confine::REFUSAL_HINT);
        // A case's prompt stays as its author wrote it.
        let prompt = if self.is_trial { prompt.to_vec() } else { [prompt, rule.as_bytes()].concat() };
        if self.backend.has_sandbox() {
            process::run(&self.command, &prompt, timeout, watcher)
        } else {
            confinement.run(&self.command, &prompt, timeout, watcher)
        }
    }
}

pub fn find_program(name: BackendName, choice: &Choice) -> Result<(&'static dyn Backend, PathBuf)> {
    let Some(backend) = backend::get(name) else {
        return Err(hinted(
            format!("the role {} is left to an attached agent, which only tasks can use", choice.role),
            "name a backend with --backend",
        ));
    };
    Ok((backend, which::which(name.name()).map_err(|_| not_on_path(name, backend, choice.source))?))
}

fn base_command(mut command: Command, workplace: Workplace) -> Command {
    command.envs(workplace.mark);
    for marker in PARENT_MARKERS.into_iter().chain(crate::git::REPOSITORY_VARIABLES) {
        command.env_remove(marker);
    }
    command.current_dir(workplace.folder).env("PWD", workplace.folder).env(DEPTH_VARIABLE, (depth() + 1).to_string());
    // Backends run `git status`, which would start the program that a repository's config names as its monitor.
    let settings = number_in("GIT_CONFIG_COUNT");
    command
        .env("GIT_CONFIG_COUNT", (settings + 1).to_string())
        .env(format!("GIT_CONFIG_KEY_{settings}"), "core.fsmonitor")
        .env(format!("GIT_CONFIG_VALUE_{settings}"), "false");
    command
}

fn not_on_path(name: BackendName, backend: &dyn Backend, chosen_in: Layer) -> anyhow::Error {
    let install = format!("`npm install -g {}`", backend.package());
    if chosen_in == Layer::Default {
        let names = BackendName::ALL.map(BackendName::name).join(", ");
        return hinted("no backend is on PATH", format!("the user can install any of {names}, such as with {install}"));
    }
    hinted(
        format!("the backend `{name}` is not on PATH"),
        format!("the user can install it with {install}, or choose another backend with `gstack models set`"),
    )
}
