//! Resolves a role to its backend and model: defaults, then the user's config, the project's, and flags.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use schemars::JsonSchema;
use serde::Serialize;

use super::backend;
use crate::adapter::Adapter;
use crate::config::{
    BackendName, Config, DEFAULT_MODEL, EVERY_ROLE, LOCAL_CONFIG, LocalConfig, Member, Model, Places, RoleConfig,
    Roles, read_toml,
};
use crate::error::hinted;
use crate::files;

/// The layer that a value came from. Later ones win.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Layer {
    Default,
    User,
    Project,
    Local,
    Flag,
}

impl Layer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::User => "user",
            Self::Project => "project",
            Self::Local => "local",
            Self::Flag => "flag",
        }
    }
}

/// What runs a role. With a panel, `backend` and `model` are those of its first member.
#[derive(Clone, Debug)]
pub struct Choice {
    pub role: String,
    pub backend: BackendName,
    pub model: String,
    pub timeout: Option<Duration>,
    pub source: Layer,
    /// The root of the project that it was resolved for.
    pub project: Utf8PathBuf,
    allows_native: bool,
    /// Whether a table that names this role chooses for it, and not only `[roles.default]`.
    pub is_singled_out: bool,
    pub panel: Vec<Member>,
    /// What to try if the backend is not signed in. Empty once the user has chosen a backend or a model.
    pub alternatives: Vec<BackendName>,
}

impl Choice {
    /// A backend with the model that it chooses itself, for no role yet.
    pub fn with_own_model(backend: BackendName, project: &Utf8Path) -> Self {
        Self {
            role: EVERY_ROLE.into(),
            backend,
            model: DEFAULT_MODEL.into(),
            timeout: None,
            source: Layer::Default,
            project: project.into(),
            allows_native: true,
            is_singled_out: false,
            panel: Vec::new(),
            alternatives: Vec::new(),
        }
    }

    pub fn timeout_or(&self, default: Duration) -> Duration {
        self.timeout.unwrap_or(default)
    }

    /// A choice for each member of the panel. A role with no panel is its own only member.
    pub fn members(&self) -> Vec<Self> {
        if self.panel.is_empty() {
            return vec![self.clone()];
        }
        let of_member = |member: &Member| Self {
            backend: member.backend,
            model: model_name(member.model.as_ref()),
            panel: Vec::new(),
            ..self.clone()
        };
        self.panel.iter().map(of_member).collect()
    }

    /// Whether the harness's own subagent tool can run the role.
    pub fn is_native_in(&self, harness: &Adapter) -> bool {
        let Some(own) = &harness.subagents else { return false };
        let has_model = own.backend == self.backend.name() && own.models.contains(&self.model);
        has_model && self.allows_native && self.panel.is_empty()
    }

    /// Lets a role's table from `layer` override what earlier tables have chosen.
    fn override_with(&mut self, table: &RoleConfig, layer: Layer) {
        if let Some(backend) = table.backend {
            // A model's name means nothing to another backend.
            if backend != self.backend {
                self.model = DEFAULT_MODEL.into();
            }
            self.backend = backend;
        }
        if let Some(Model(model)) = &table.model {
            self.model.clone_from(model);
        }
        if let Some(timeout) = table.timeout {
            self.timeout = Some(timeout.0);
        }
        if let Some(allows_native) = table.native {
            self.allows_native = allows_native;
        }
        if chooses_something(table) {
            self.source = layer;
            self.panel = table.panel.clone().unwrap_or_default();
        }
        if let Some(first) = self.panel.first() {
            self.backend = first.backend;
            self.model = model_name(first.model.as_ref());
        }
        if table.backend.is_some() || table.panel.is_some() || self.model != DEFAULT_MODEL {
            self.alternatives.clear();
        }
    }
}

pub struct Models {
    /// The tables of each config file, by the role's name in lower case.
    layers: BTreeMap<Layer, Roles>,
    defaults: OnceLock<Vec<BackendName>>,
    places: Places,
}

impl Models {
    pub fn load(places: &Places) -> Result<Self> {
        let project = &places.project;
        let local_path = project.base.join(LOCAL_CONFIG);
        let local: LocalConfig = read_toml(&local_path, &project.boundary)?.unwrap_or_default();
        let mut models = Self { layers: BTreeMap::new(), defaults: OnceLock::new(), places: places.clone() };
        models.set_layer(Layer::User, Config::load(&places.user)?.roles, &places.user.config)?;
        models.set_layer(Layer::Project, Config::load(project)?.roles, &project.config)?;
        models.set_layer(Layer::Local, local.roles, &local_path)?;
        Ok(models)
    }

    /// Takes `roles` as the tables of one layer. Errors name `path` as their file.
    pub fn set_layer(&mut self, layer: Layer, roles: Roles, path: &Utf8Path) -> Result<()> {
        let mut tables = Roles::new();
        for (role, table) in roles {
            let place = format!("{}: `roles.{role}`", files::shown(path));
            check_panel(&table, &place)?;
            if tables.insert(role.to_lowercase(), table).is_some() {
                return Err(hinted(format!("{place} is there twice, in different letter case"), "join the two tables"));
            }
        }
        self.layers.insert(layer, tables);
        Ok(())
    }

    /// Whether a layer has a table that says what runs this very role.
    pub fn chooses(&self, layer: Layer, role: &str) -> bool {
        self.layers.get(&layer).and_then(|roles| roles.get(role)).is_some_and(chooses_something)
    }

    /// The roles that some config names.
    pub fn configured(&self) -> impl Iterator<Item = String> {
        self.layers.values().flat_map(Roles::keys).filter(|role| *role != EVERY_ROLE).cloned()
    }

    /// What runs `role`. With no backend on PATH, the default is the backend of `harness`, which is evidently running.
    pub fn resolve(&self, role: &str, flags: &RoleConfig, harness: Option<&Adapter>) -> Choice {
        let defaults = self.defaults.get_or_init(|| default_backends(&self.places));
        let own = harness.and_then(|harness| harness.subagents.as_ref()?.backend.parse().ok());
        let backend = defaults.first().copied().or(own).unwrap_or(BackendName::ALL[0]);
        let mut choice = Choice {
            role: role.into(),
            alternatives: defaults.iter().skip(1).copied().collect(),
            ..Choice::with_own_model(backend, &self.places.project.base)
        };
        for (layer, roles) in &self.layers {
            for name in [EVERY_ROLE, role] {
                if let Some(table) = roles.get(name) {
                    choice.override_with(table, *layer);
                }
            }
        }
        choice.override_with(flags, Layer::Flag);
        choice.is_singled_out = self.layers.keys().any(|layer| self.chooses(*layer, role));
        choice
    }
}

/// Whether a table says what runs a role, and not only how.
fn chooses_something(table: &RoleConfig) -> bool {
    table.backend.is_some() || table.model.is_some() || table.panel.is_some()
}

fn model_name(model: Option<&Model>) -> String {
    model.map_or(DEFAULT_MODEL, |model| &model.0).into()
}

fn check_panel(table: &RoleConfig, place: &str) -> Result<()> {
    let Some(panel) = &table.panel else { return Ok(()) };
    if table.backend.is_some() || table.model.is_some() {
        return Err(hinted(format!("{place} has a `panel` and also a `backend` or `model`"), "keep one of the two"));
    }
    if panel.is_empty() {
        return Err(hinted(format!("{place} has an empty `panel`"), "add a member, or name a `backend` instead"));
    }
    Ok(())
}

/// The backends on PATH, in order. If the project chooses a provider for some, it is only those: its code is meant for them.
fn default_backends(Places { user, project, .. }: &Places) -> Vec<BackendName> {
    let on_path: Vec<_> = BackendName::ALL.into_iter().filter(|name| which::which(name.name()).is_ok()).collect();
    let folders = backend::settings::folders(&project.base, files::current_dir().unwrap_or(&project.base), user);
    let is_set_up = |name: &BackendName| {
        backend::get(*name).is_some_and(|backend| folders.iter().any(|folder| backend.is_set_up_in(folder)))
    };
    let set_up: Vec<_> = on_path.iter().copied().filter(is_set_up).collect();
    if set_up.is_empty() { on_path } else { set_up }
}
