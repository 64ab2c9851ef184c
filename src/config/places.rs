//! The user's and the project's folders.

use std::sync::Arc;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use schemars::JsonSchema;
use serde::Serialize;

use super::Environment;
use crate::files::{self, Boundary};
use crate::git;

pub const PROJECT_CONFIG: &str = "g-stack.toml";
pub const LOCAL_CONFIG: &str = "g-stack.local.toml";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    User,
    Project,
}

impl Scope {
    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Project => "project",
        }
    }
}

/// Where one scope keeps its files. Every path is absolute.
#[derive(Clone, Debug)]
pub struct Site {
    pub scope: Scope,
    /// The project's root, or the user's home folder, links resolved.
    pub base: Utf8PathBuf,
    pub boundary: Boundary,
    pub config: Utf8PathBuf,
    pub additions: Utf8PathBuf,
    pub manifest: Utf8PathBuf,
    /// What the command started from. Its variables say where harnesses and other programs keep their files.
    pub environment: Arc<Environment>,
    state: Utf8PathBuf,
}

impl Site {
    /// The project at `root`, as the same command sees it.
    pub fn project_at(&self, root: &Utf8Path) -> Self {
        Self {
            scope: Scope::Project,
            base: root.into(),
            boundary: Boundary::Project(root.into()),
            config: root.join(PROJECT_CONFIG),
            additions: root.join(".g-stack/content"),
            manifest: root.join(".g-stack/manifest.json"),
            environment: self.environment.clone(),
            state: root.join(".g-stack/run"),
        }
    }

    /// A path in the local state folder. In a project no link may lead to it: gstack replaces these files unasked.
    pub fn state(&self, path: &str) -> Result<Utf8PathBuf> {
        let path = Utf8PathBuf::from(files::join(self.state.as_str(), path));
        if self.scope == Scope::Project { files::without_links(path) } else { Ok(path) }
    }

    /// Waits for a lock in the state folder, which lasts as long as the file is open.
    pub fn lock(&self, name: &str) -> Result<std::fs::File> {
        self.make_state("")?;
        let file = fs_err::OpenOptions::new().read(true).append(true).create(true).open(self.state(name)?)?.into_file();
        Ok(file.lock().map(|()| file)?)
    }

    /// Like [`Site::state`], for a folder that is created if it is missing.
    pub fn make_state(&self, folder: &str) -> Result<Utf8PathBuf> {
        let folder = self.state(folder)?;
        files::make_private_folder(&self.state)?;
        fs_err::create_dir_all(&folder)?;
        Ok(folder)
    }
}

#[derive(Clone)]
pub struct Places {
    pub environment: Arc<Environment>,
    pub user: Site,
    pub project: Site,
}

impl Places {
    pub fn find() -> Result<Self> {
        Self::of(Environment::of_this_process()?)
    }

    pub fn of(environment: Environment) -> Result<Self> {
        let environment = Arc::new(environment);
        let current = environment.current_folder.as_path();
        let is_root = |folder: &&Utf8Path| folder.join(PROJECT_CONFIG).exists() || git::git_folder(folder).is_some();
        let root = current.ancestors().find(is_root).unwrap_or(current);
        let user = user_site(&environment)?;
        let project = user.project_at(root);
        Ok(Self { environment, user, project })
    }

    /// Whether `folder` is or holds the home folder, and nothing marks it as a project. Dotfiles in git are no mark.
    pub fn is_home(&self, folder: &Utf8Path) -> bool {
        let is_marked =
            folder.join(PROJECT_CONFIG).exists() || (folder != self.user.base && git::git_folder(folder).is_some());
        self.user.base.starts_with(folder) && !is_marked
    }

    pub fn site(&self, scope: Scope) -> &Site {
        match scope {
            Scope::User => &self.user,
            Scope::Project => &self.project,
        }
    }
}

fn user_site(environment: &Arc<Environment>) -> Result<Site> {
    let home = environment.home.clone();
    let xdg = |variable, default| {
        Ok::<_, anyhow::Error>(environment.folder(variable)?.unwrap_or_else(|| home.join(default)).join("g-stack"))
    };
    let (root, state) = match environment.folder("G_STACK_HOME")? {
        Some(root) => (root.clone(), root.join("run")),
        None => (xdg("XDG_CONFIG_HOME", ".config")?, xdg("XDG_STATE_HOME", ".local/state")?),
    };
    Ok(Site {
        scope: Scope::User,
        base: home,
        boundary: Boundary::None,
        config: root.join("config.toml"),
        additions: root.join("content"),
        manifest: root.join("manifest.json"),
        environment: environment.clone(),
        state,
    })
}
