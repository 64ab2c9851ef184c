//! The task queue: one store, served by headless workers, by an attached agent, or by both.

pub mod actions;
pub mod add;
pub mod approval;
pub mod attach;
mod brief;
pub mod diff;
mod flow;
mod jobs;
pub mod model;
mod openspec;
pub mod person;
pub mod runner;
mod spec_links;
pub mod store;
pub mod view;
pub mod work;
mod worker;
mod workspace;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use model::Job;
use store::Store;

use crate::config::{Config, DispatchConfig, Places, Site};
use crate::error::hinted;
use crate::files::{self, Digest};
use crate::limits;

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

    /// Workers get all of `folder`, so it must not be everything that the user has.
    fn require_project(&self, folder: &Utf8Path) -> Result<()> {
        if self.places.is_home(folder) {
            let hint = format!(
                "run `git init` in the project's own folder; or, if that is meant, create {folder}/g-stack.toml"
            );
            return Err(hinted(format!("workers would get your whole home folder, {}", self.places.user.base), hint));
        }
        Ok(())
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
