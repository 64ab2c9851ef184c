//! The flags that choose a scope, and what every compiler command loads first.

use anyhow::Result;

use crate::adapter::Adapters;
use crate::config::{Config, Places, Scope, Site};
use crate::error::hinted;
use crate::files;
use crate::install::pins::{Pinning, Pins};
use crate::install::request::Request;
use crate::install::{Session, Store};
use crate::pack::Selection;

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct ScopeArgs {
    /// Use your home folder [default, unless g-stack.toml has an [install] table]
    #[arg(long)]
    user: bool,
    /// Use this project
    #[arg(long)]
    project: bool,
}

impl ScopeArgs {
    pub fn chosen(&self) -> Option<Scope> {
        self.user.then_some(Scope::User).or(self.project.then_some(Scope::Project))
    }

    /// Says so where the default scope passes over a project's install.
    pub fn note_the_project(&self, context: &Context, command: &str) {
        if self.chosen().is_none() && context.scope == Scope::User && context.places.project.manifest.exists() {
            super::ui::note(&format!("this project has an install of its own: see `gstack {command} --project`"));
        }
    }
}

#[derive(clap::Args)]
pub struct TargetArgs {
    /// The harness to compile for; repeat for several [default: the config's, else those on PATH]
    #[arg(long, value_name = "H", value_delimiter = ',')]
    harness: Vec<String>,
    /// A folder of skills, a git URL as `URL[//PATH][#REV]`, or `g`; repeat for several [default: the config's, else g]
    #[arg(long, value_name = "SRC")]
    pub pack: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    /// Give a router pack another name
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    pub scope: ScopeArgs,
}

impl TargetArgs {
    pub fn request(&self, allows_downgrade: bool) -> Request<'_> {
        Request {
            harnesses: &self.harness,
            packs: &self.pack,
            selection: self.selection.clone(),
            name: self.name.as_deref(),
            allows_downgrade,
        }
    }
}

pub struct Context {
    pub places: Places,
    pub scope: Scope,
    pub config: Config,
    pub adapters: Adapters,
}

impl Context {
    pub fn load(chosen: Option<Scope>) -> Result<Self> {
        let places = Places::find()?;
        let project = (chosen != Some(Scope::User)).then(|| Config::load(&places.project)).transpose()?;
        let (scope, config) = match project {
            Some(config) if chosen.is_some() || config.install.is_some() => (Scope::Project, config),
            _ => (Scope::User, Config::load(&places.user)?),
        };
        Ok(Self { adapters: Adapters::load(&places.user)?, places, scope, config })
    }

    pub fn site(&self) -> &Site {
        self.places.site(self.scope)
    }

    pub fn open(&self, writes: bool) -> Result<Session<'_>> {
        if self.scope == Scope::Project {
            self.refuse_users_own_folders()?;
        }
        Session::open(Store::of_scope(self.site(), &self.adapters)?, writes)
    }

    pub fn pins(&self, pinning: Pinning, writes: bool) -> Result<Pins<'_>> {
        Pins::load(self.site(), &self.places.user, pinning, writes, super::ui::note)
    }

    fn refuse_users_own_folders(&self) -> Result<()> {
        let Places { user, project } = &self.places;
        let refuse = |message| Err(hinted(message, "use --user, or run gstack inside a project"));
        if project.base == user.base {
            return refuse(format!("the project's root would be your home folder, {}", user.base));
        }
        for adapter in self.adapters.iter() {
            let root = adapter.root(project)?;
            if files::resolve(&adapter.root(user)?).is_ok_and(|own| own == root) {
                return refuse(format!("the project's {root} is also your own folder for {}", adapter.title));
            }
        }
        Ok(())
    }
}
