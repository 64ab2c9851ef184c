//! What every compiler command reads first: the places, the scope's config and the adapters.

use anyhow::Result;

use super::Request;
use super::known::KnownPacks;
use crate::adapter::Adapters;
use crate::config::{Config, Places, Scope, Site};
use crate::error::hinted;
use crate::files;
use crate::install::pins::{Pinning, Pins};
use crate::install::{Effect, Ledger, Session, Store};
use crate::stored::OnMarkers;

pub struct Context {
    pub places: Places,
    pub scope: Scope,
    /// Whether no flag chose the scope.
    pub is_default_scope: bool,
    pub config: Config,
    pub adapters: Adapters,
    /// Tells the user of something slow that is starting, such as a fetch.
    pub report_progress: fn(&str),
}

impl Context {
    pub fn load(places: Places, chosen: Option<Scope>, report_progress: fn(&str)) -> Result<Self> {
        let (scope, config) = match chosen {
            Some(scope) => (scope, Config::load(places.site(scope))?),
            None => match Config::load(&places.project)? {
                config if config.install.is_some() => (Scope::Project, config),
                _ => (Scope::User, Config::load(&places.user)?),
            },
        };
        let adapters = Adapters::load(&places.user)?;
        Ok(Self { places, scope, is_default_scope: chosen.is_none(), config, adapters, report_progress })
    }

    pub fn site(&self) -> &Site {
        self.places.site(self.scope)
    }

    /// Whether the default scope is the user's, although the project has an install of its own.
    pub fn passes_over_the_project(&self) -> bool {
        self.is_default_scope && self.scope == Scope::User && self.places.project.manifest.exists()
    }

    pub(super) fn refuse_unclear_removal(&self) -> Result<()> {
        if self.passes_over_the_project() {
            return Err(hinted(
                "this project has an install of its own, so it is not clear which to remove",
                "add --project for the project's, or --user for the one in your home folder",
            ));
        }
        Ok(())
    }

    /// The scope's ledger as it stands.
    pub(super) fn ledger(&self) -> Result<Ledger> {
        Ledger::read(&self.open(Effect::ReadOnly)?.store, OnMarkers::Refuse)
    }

    /// The packs that the scope declares or has installed.
    pub(super) fn known_packs(&self) -> Result<KnownPacks> {
        KnownPacks::of(self, &self.ledger()?)
    }

    /// The scope's pins, to be used as `request` asks.
    pub(super) fn pins_for(&self, request: &Request) -> Result<Pins> {
        Pins::read(&self.places, self.scope, request.pinning, request.effect, request.on_markers)
    }

    /// The scope's pins as they stand. `effect` says whether what is fetched goes into the cache.
    pub(super) fn pins(&self, effect: Effect) -> Result<Pins> {
        Pins::read(&self.places, self.scope, Pinning::Add, effect, OnMarkers::Refuse)
    }

    /// Starts a run in the scope, after waiting for any other run that writes.
    pub(super) fn open(&self, effect: Effect) -> Result<Session<'_>> {
        if self.scope == Scope::Project {
            self.refuse_users_own_folders()?;
        }
        Session::open(Store::of_scope(&self.places, self.scope, &self.adapters)?, effect)
    }

    fn refuse_users_own_folders(&self) -> Result<()> {
        let Places { user, project, .. } = &self.places;
        let refuse = |message| Err(hinted(message, "use --user, or run gstack inside a project"));
        if project.base == user.base {
            return refuse(format!("the project's root would be your home folder, {}", user.base));
        }
        for adapter in self.adapters.iter() {
            let root = adapter.root(&self.places, Scope::Project)?;
            if files::resolve(&adapter.root(&self.places, Scope::User)?).is_ok_and(|own| own == root) {
                return refuse(format!("the project's {root} is also your own folder for {}", adapter.title));
            }
        }
        Ok(())
    }
}
