//! The agent CLIs that can run a subagent. Each builds its command and reads its events; running is shared.

mod claude;
mod codex;
mod gemini;
mod guard;
pub mod opencode;
mod pi;
pub mod settings;
mod trial;

use std::borrow::Cow;
use std::process::Command;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;
pub use trial::Trial;

use super::confine::StandIn;
use super::launch::Launch;
use super::models::Choice;
use super::private;
use super::reading::Reading;
use crate::config::{BackendName, DEFAULT_MODEL, Site};
use crate::error::hinted;
use crate::files::shown;

pub trait Backend: Sync {
    /// The npm package that installs it.
    fn package(&self) -> &'static str;
    /// How a person signs in to it.
    fn sign_in(&self) -> &'static str;
    /// The family of its default model, where it has only one.
    fn family(&self) -> Option<&'static str> {
        None
    }
    /// Whether its settings in one of the project's folders choose a provider.
    fn is_set_up_in(&self, _folder: &Utf8Path) -> bool {
        false
    }
    /// The model that a job names, else the one that the backend's own settings choose, if they do.
    fn model_for(&self, job: &Job) -> Result<Option<String>> {
        Ok(job.model.map(String::from))
    }
    /// The name of the project's instruction files that it loads whatever it is told.
    fn loaded_instructions(&self) -> Option<&'static str> {
        None
    }
    /// The user's own instruction file, if `configure` switches it off together with the project's.
    fn unloaded_instructions(&self, _user: &Site) -> Option<Utf8PathBuf> {
        None
    }
    /// Adds the arguments and environment of a headless run that reads its prompt from stdin.
    fn configure(&self, launch: &mut Launch, job: &Job) -> Result<()>;
    /// Takes the place of `configure` in a run that tries a pack.
    fn configure_trial(&self, launch: &mut Launch, job: &Job, trial: &Trial) -> Result<()>;
    /// Fills the folder that stands in for its own while it is confined, and points the command there.
    fn move_state(&self, stand_in: &mut StandIn, command: &mut Command, user: &Site) -> Result<()>;
    /// Whether it confines its own commands. One sandbox cannot start inside another.
    fn has_sandbox(&self) -> bool {
        false
    }
    /// The prompt as the backend has to get it, so that it takes none of the text for an instruction of its own.
    fn escape<'a>(&self, prompt: &'a [u8], _workplace: Workplace) -> Cow<'a, [u8]> {
        prompt.into()
    }
    /// Takes in one event from its stdout.
    fn read(&self, event: &Value, reading: &mut Reading);
}

/// `None` for an attached agent, which no command starts.
pub fn get(name: BackendName) -> Option<&'static dyn Backend> {
    Some(match name {
        BackendName::Pi => &pi::Pi,
        BackendName::Claude => &claude::Claude,
        BackendName::Codex => &codex::Codex,
        BackendName::Opencode => &opencode::Opencode,
        BackendName::Gemini => &gemini::Gemini,
        BackendName::Attached => return None,
    })
}

pub struct Job<'a> {
    /// `None` leaves the choice to the backend.
    pub model: Option<&'a str>,
    /// The user's own checkout, whose settings choose the provider. A task's worker runs elsewhere.
    pub project: &'a Utf8Path,
    pub workplace: Workplace<'a>,
}

/// Where a subagent works.
#[derive(Clone, Copy)]
pub struct Workplace<'a> {
    pub folder: &'a Utf8Path,
    /// The project's root, which is `folder` or holds it.
    pub root: &'a Utf8Path,
    pub user: &'a Site,
    pub access: Access<'a>,
    /// The folder of a skill that it is told to follow.
    pub skill: Option<&'a Utf8Path>,
    /// An environment variable by which its processes can be found.
    pub mark: Option<(&'a str, &'a str)>,
}

impl<'a> Workplace<'a> {
    /// The workplace of a subagent that starts in `folder` and only reads.
    pub fn reading(folder: &'a Utf8Path, root: &'a Utf8Path, user: &'a Site) -> Self {
        Self { folder, root, user, access: Access::Read, skill: None, mark: None }
    }
}

#[derive(Clone, Copy)]
pub enum Access<'a> {
    Read,
    /// It may edit files and run commands, confined to these folders. Only a task's worker may.
    Write(&'a [Utf8PathBuf]),
    Trial(&'a Trial),
}

impl<'a> Access<'a> {
    pub(super) fn writable(self) -> Option<&'a [Utf8PathBuf]> {
        match self {
            Self::Read => None,
            Self::Write(writable) => Some(writable),
            Self::Trial(trial) => Some(&trial.writable),
        }
    }
}

impl<'a> Job<'a> {
    pub fn new(choice: &'a Choice, workplace: Workplace<'a>) -> Self {
        let model = if choice.model == DEFAULT_MODEL { None } else { Some(choice.model.as_str()) };
        Self { model, project: &choice.project, workplace }
    }

    /// `read` for a read-only job, and `write` for any other.
    fn by_access<T>(&self, read: T, write: T) -> T {
        match self.workplace.access {
            Access::Read => read,
            Access::Write(_) | Access::Trial(_) => write,
        }
    }

    fn git_root(&self) -> Option<&Utf8Path> {
        crate::git::root_of(self.workplace.folder)
    }

    /// All that a read-only subagent may read, links resolved.
    fn readable_folders(&self) -> Vec<Utf8PathBuf> {
        let mut folders = vec![self.workplace.root.into()];
        folders.extend(self.apart_from_home([self.git_root(), self.workplace.skill].into_iter().flatten()));
        folders
    }

    /// What a read-only subagent may not read, although it lies in one of `folders`.
    fn private_paths(&self, folders: &[Utf8PathBuf]) -> Vec<Utf8PathBuf> {
        let mut outermost = folders.to_vec();
        outermost.sort();
        outermost.dedup_by(|inner, outer| inner.starts_with(outer));
        outermost.iter().flat_map(|folder| private::find(folder, self.workplace.user)).collect()
    }

    /// Leaves out each folder that is missing, or that is or holds the home folder. Links are resolved.
    fn apart_from_home(&self, folders: impl IntoIterator<Item = impl AsRef<Utf8Path>>) -> Vec<Utf8PathBuf> {
        let real = folders.into_iter().filter_map(|folder| folder.as_ref().canonicalize_utf8().ok());
        real.filter(|folder| !self.workplace.user.base.starts_with(folder)).collect()
    }

    /// The folders whose files a backend would take as the repository's own settings.
    fn project_folders(&self) -> impl Iterator<Item = &Utf8Path> {
        let Workplace { folder, user, .. } = self.workplace;
        let git_root = self.git_root();
        let inside = folder.ancestors().take_while(move |folder| git_root.is_none_or(|root| folder.starts_with(root)));
        inside.filter(|folder| *folder != user.base)
    }

    fn settings_folders(&self) -> Vec<&Utf8Path> {
        settings::folders(self.project, self.workplace.folder, self.workplace.user)
    }

    fn model_flag(&self, flag: &'static str) -> impl Iterator<Item = &str> {
        self.model.into_iter().flat_map(move |model| [flag, model])
    }
}

/// The error for a repository's file that a backend would act on whatever it is told.
fn refuse(path: &Utf8Path, danger: &str) -> anyhow::Error {
    hinted(
        format!("it would {danger} {}, and cannot be told not to", shown(path)),
        "choose another backend, with --backend or `gstack models set`",
    )
}
