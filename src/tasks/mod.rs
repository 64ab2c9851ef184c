//! The task queue: one store, served by headless workers, by an attached agent, or by both.

pub mod actions;
pub mod activity;
pub mod add;
pub mod apply;
pub mod approval;
pub mod attach;
mod brief;
mod commands;
pub mod comments;
mod database;
pub mod diff;
pub mod flow;
mod jobs;
mod lines;
mod masking;
mod migrate;
pub mod model;
mod notify;
mod openspec;
mod person;
pub mod presence;
pub mod prune;
mod repository;
pub mod runner;
pub mod runner_process;
mod settings;
pub mod source;
mod spec_links;
pub mod spending;
pub mod store;
pub mod task;
pub mod view;
mod watch;
pub mod work;
mod worker;
mod workspace;

use std::fs::File;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use model::Job;
use store::Store;

use crate::config::{self, Places, Site};
use crate::error::hinted;
use crate::files::{self, Digest};
use crate::git;

/// The queue's folder in the project's kept folder.
const FOLDER: &str = "tasks";
const STORE_FILE: &str = "tasks.sqlite";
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
    /// Where the store, the repository, the workspaces and saved work are. `None` until something is stored.
    folder: Option<Utf8PathBuf>,
    /// The project's root, from the root of its repository.
    prefix: Utf8PathBuf,
    /// Whether this process runs inside one of the queue's jobs or workspaces.
    is_in_a_worker: bool,
}

impl Queue {
    /// The queue of the project here, or of the one whose workspace this is. Where there is none, no file is made.
    pub fn open() -> Result<Self> {
        let mut places = Places::find()?;
        let owner = owner_of_workspace(&places)?;
        let is_in_a_worker = owner.is_some() || std::env::var_os(WORKER_VARIABLE).is_some();
        let kept = match owner {
            Some((kept, project)) => {
                places.project = project;
                Some(kept)
            }
            None => places.kept_folder()?,
        };
        let project = &places.project.base;
        let prefix = project.strip_prefix(git::root_of(project).unwrap_or(project))?.to_owned();
        let has_moved = kept.as_ref().is_some_and(|kept| config::last_place(kept).as_ref() != Some(project));
        if has_moved {
            // A workspace finds its project by that record.
            places.make_kept_folder()?;
        }
        let mut queue = Self { places, store: Store::empty()?, folder: None, prefix, is_in_a_worker };
        if let Some(kept) = kept
            && kept.join(FOLDER).join(STORE_FILE).exists()
        {
            queue = queue.connect(files::resolve(&kept)?.join(FOLDER))?;
        }
        if let Some(old) = migrate::OldStore::find(&queue)? {
            queue = queue.reopen()?;
            old.move_into(&queue)?;
        }
        Ok(queue)
    }

    /// Another connection, which can be written to and can go to another thread. It creates the queue if need be.
    pub fn reopen(&self) -> Result<Self> {
        if let Some(folder) = &self.folder {
            return self.connect(folder.clone());
        }
        let folder = files::resolve(&self.places.make_kept_folder()?)?.join(FOLDER);
        fs_err::create_dir_all(&folder)?;
        self.connect(folder)
    }

    fn connect(&self, folder: Utf8PathBuf) -> Result<Self> {
        Ok(Self {
            places: self.places.clone(),
            store: Store::open(&folder.join(STORE_FILE))?,
            folder: Some(folder),
            prefix: self.prefix.clone(),
            is_in_a_worker: self.is_in_a_worker,
        })
    }

    /// A path in the queue's folder.
    fn path(&self, name: &str) -> Result<Utf8PathBuf> {
        Ok(self.folder.as_ref().context("this project has no task queue yet")?.join(name))
    }

    /// Like [`Queue::path`], for a folder that is created if it is missing.
    fn make_folder(&self, name: &str) -> Result<Utf8PathBuf> {
        let folder = self.path(name)?;
        fs_err::create_dir_all(&folder)?;
        Ok(folder)
    }

    fn lock_file(&self, name: &str) -> Result<Utf8PathBuf> {
        Ok(self.path("locks")?.join(name))
    }

    /// Waits for a lock, which lasts as long as the file is open.
    fn lock(&self, name: &str) -> Result<File> {
        self.make_folder("locks")?;
        let file = fs_err::OpenOptions::new().append(true).create(true).open(self.lock_file(name)?)?.into_file();
        file.lock()?;
        Ok(file)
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

    /// Names each queue with tasks that an earlier repository at this path has left, and says how to get it back.
    pub fn earlier_queue_notices(&self) -> Result<Vec<String>> {
        let mut notices = Vec::new();
        for kept in self.places.earlier_kept_folders()? {
            let store = kept.join(FOLDER).join(STORE_FILE);
            // A store that cannot be read may have tasks, so it is named too.
            if !store.exists() || Store::open(&store).and_then(|store| store.tasks()).is_ok_and(|it| it.is_empty()) {
                continue;
            }
            let mut notice = format!("an earlier repository at this path left its tasks in {}", kept.join(FOLDER));
            if let Some(file) = config::name_file_in_git(&self.places.project) {
                let (name, file) = (kept.file_name().unwrap_or_default(), shlex::try_quote(file.as_str())?);
                notice += &format!(". `printf %s {name} > {file}` switches to that queue");
            }
            notices.push(notice);
        }
        Ok(notices)
    }

    /// Names the project by where it is now.
    fn key(&self) -> String {
        Digest::of(self.places.project.base.as_str().as_bytes()).short()
    }

    /// The value of [`WORKER_VARIABLE`] for a job. It stays the same when the project moves.
    fn mark(&self, job: &Job) -> String {
        let folder = self.folder.as_deref().map_or("", Utf8Path::as_str);
        format!("{}-{}", Digest::of(folder.as_bytes()).short(), job.id)
    }
}

/// The places here. In a task's workspace, the project is the one that the task came from.
pub fn home_places() -> Result<Places> {
    let mut places = Places::find()?;
    if let Some((_, project)) = owner_of_workspace(&places)? {
        places.project = project;
    }
    Ok(places)
}

/// The kept folder and the project of the workspace that the current folder is in, if it is in one.
fn owner_of_workspace(places: &Places) -> Result<Option<(Utf8PathBuf, Site)>> {
    let (state, current) = (files::resolve(&places.user.state("")?)?, files::current_dir()?);
    let is_workspaces = |folder: &&Utf8Path| {
        folder.starts_with(&state) && folder.ends_with(Utf8Path::new(FOLDER).join(workspace::WORKSPACES))
    };
    // The outermost one, since a project may have folders of these names too.
    let Some(kept) = current.ancestors().filter(is_workspaces).last().and_then(|found| found.ancestors().nth(2)) else {
        return Ok(None);
    };
    let project = config::last_place(kept).context("this workspace has lost its project")?;
    Ok(Some((kept.into(), places.user.project_at(&project))))
}

/// Whether a process holds the lock on this file.
fn is_locked(file: &Utf8Path) -> bool {
    File::open(file).is_ok_and(|file| file.try_lock_shared().is_err())
}

pub fn random_token() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| anyhow::anyhow!("the system gives no random numbers: {error}"))?;
    Ok(const_hex::encode(bytes))
}
