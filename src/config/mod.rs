//! `config.toml` and `g-stack.toml`, and where each scope keeps its files.

mod edit;
mod environment;
mod install_table;
mod kept;
mod places;
mod roles;
mod toml_file;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use anyhow::Result;
pub use edit::{RoleChange, roles_after, set_roles};
pub use environment::Environment;
pub use install_table::InstallEdit;
pub use kept::{last_place, name_file_in_git};
pub use places::{LOCAL_CONFIG, Places, Scope, Site};
pub use roles::{BackendName, DEFAULT_MODEL, EVERY_ROLE, LocalConfig, Member, Model, RoleConfig, Roles, Timeout};
use schemars::JsonSchema;
use serde::Deserialize;
pub use toml_file::{parse_toml, read_toml, with_its_key};

pub type Vars = serde_json::Map<String, serde_json::Value>;

/// The user's `config.toml`, or a project's `g-stack.toml`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// What a bare `gstack install` installs. In `g-stack.toml` it also makes the project the default scope.
    pub install: Option<InstallConfig>,
    /// Values that templates see as `vars`.
    pub vars: Vars,
    /// The backend and model of each role. `default` covers every role.
    pub roles: Roles,
    /// How tasks are run. Each key comes from the nearest file that sets it.
    pub dispatch: Option<DispatchConfig>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DispatchConfig {
    /// How many headless jobs run at once, across all runners. The default is 10.
    pub max_parallel: Option<NonZeroUsize>,
    /// How often a rejected change goes back to its coder before a person is asked. The default is 5.
    pub max_rework_rounds: Option<u32>,
    /// Shell commands that prepare each new workspace.
    pub setup: Option<Vec<String>>,
    /// Shell commands that a change has to pass. With none, a worker finds and runs the project's checks.
    pub verify: Option<Vec<String>>,
    /// More folders that workers and these commands may write to. Those of all config files add up.
    pub writable: Vec<String>,
    /// A shell command that runs when a task needs you. Only your own config may set it.
    pub notify: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct InstallConfig {
    pub harnesses: Vec<String>,
    /// In a project, lists the installed files in `.gitignore`, so that they stay out of git.
    pub gitignore: bool,
    pub packs: Option<Vec<PackConfig>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PackConfig {
    /// `g`, a git URL, `owner/repo` on GitHub, or a folder, taken from the folder of the config file.
    pub source: String,
    /// The branch, tag or commit of a git pack.
    pub rev: Option<String>,
    /// The pack's folder inside the source.
    pub path: Option<String>,
    /// The pack's short name. A router pack is installed under it too.
    pub name: Option<String>,
    /// Installs only the plugins, skills and other items that match one of these names or path globs.
    #[serde(default)]
    pub only: Vec<String>,
    /// Leaves out the plugins, skills and other items that match one of these names or path globs.
    #[serde(default)]
    pub skip: Vec<String>,
    /// New names for skills and other items, as in `{ old = "new" }`.
    #[serde(default)]
    pub rename: BTreeMap<String, String>,
    /// Installs the pack for these harnesses alone.
    #[serde(default)]
    pub harnesses: Vec<String>,
}

impl Config {
    pub fn load(site: &Site) -> Result<Self> {
        Ok(read_toml(&site.config, &site.boundary)?.unwrap_or_default())
    }

    pub fn harnesses(&self) -> &[String] {
        self.install.as_ref().map_or(&[], |install| &install.harnesses)
    }

    pub fn packs(&self) -> Option<&[PackConfig]> {
        self.install.as_ref()?.packs.as_deref()
    }
}
