//! The pack that `test` tries: loaded as an install would load it, and installed into scratch folders.

use std::collections::BTreeSet;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::check::known_copies;
use super::load::{folder_of, no_match};
use crate::adapter::{Adapter, Adapters};
use crate::config::{Config, Places, Scope, Vars};
use crate::files::FileCache;
use crate::install::consent::Unapproved;
use crate::install::pins::{Pinning, Pins};
use crate::install::{self, Applied, Effect, Install, Ledger, OnConflict, Plan, Session, Store, Supply, Target};
use crate::pack::{self, Collection, Content, LoadOptions, Origin, Pack, PackSource, Selection};
use crate::render::{self, Output, Setting};
use crate::stored::OnMarkers;

/// What a scratch folder's manifest calls the pack.
const PACK_ID: &str = "./pack";

pub struct TestedPack<'a> {
    /// As it is shown.
    pub name: String,
    pub pack: Pack,
    /// Where its files are. The built-in pack has none.
    pub folder: Option<Utf8PathBuf>,
    /// The user's own places, which a test only reads.
    pub places: &'a Places,
    pub adapters: &'a Adapters,
    source: PackSource,
    selection: &'a Selection,
    vars: Vars,
    /// Holds the folder of a fetched pack.
    _pins: Pins,
}

impl<'a> TestedPack<'a> {
    /// Without `pack`, it is the one in the current folder.
    pub fn load(
        places: &'a Places,
        adapters: &'a Adapters,
        pack: Option<&str>,
        selection: &'a Selection,
        note: fn(&str),
    ) -> Result<Self> {
        let current = &places.environment.current_folder;
        let source = match pack {
            Some(text) => super::known::source_in_default_scope(places, text)?,
            None => PackSource::Folder(pack::spec_folder(current).unwrap_or_else(|| current.clone())),
        };
        let mut pins = Pins::read(places, Scope::Project, Pinning::Add, Effect::ReadOnly, OnMarkers::JoinSides)?;
        let folder = folder_of(&source, &mut pins, note)?;
        let pack = load(places, adapters, &source, folder.as_deref(), &[selection])?;
        if let Some([pattern, ..]) = pack.unmatched() {
            return Err(no_match(pattern));
        }
        let mut vars = Config::load(&places.user)?.vars;
        vars.extend(Config::load(&places.project)?.vars);
        let name = source.shown(&places.project);
        Ok(Self { name, pack, folder, places, adapters, source, selection, vars, _pins: pins })
    }

    /// `None` for a router pack.
    pub fn collection(&self) -> Option<&Collection> {
        if let Content::Plain(collection) = &self.pack.content { Some(collection) } else { None }
    }

    /// The pack with one of its plugins alone.
    pub fn plugin(&self, name: &str) -> Result<Pack> {
        let only = Selection { only: vec![name.into()], skip: Vec::new() };
        load(self.places, self.adapters, &self.source, self.folder.as_deref(), &[self.selection, &only])
    }

    /// What `pack`, which is this one or a part of it, becomes in a scope of `places`.
    pub fn render(&self, pack: &Pack, adapter: &Adapter, places: &Places, scope: Scope) -> Result<Output> {
        let setting = Setting {
            adapters: self.adapters,
            scope,
            vars: &self.vars,
            pack: PACK_ID,
            harnesses: std::slice::from_ref(&adapter.name),
            places: Some(places),
        };
        Ok(render::render(pack, &[adapter], setting)?.pop().unwrap_or_default())
    }

    /// Writes all of `output` into scratch places, whatever is there. Consent is the caller's to get.
    pub fn install(&self, output: &Output, adapter: &Adapter, scratch: &Places, scope: Scope) -> Result<()> {
        let mut session = Session::open(Store::of_scope(scratch, scope, self.adapters)?, Effect::Write)?;
        let install = Install {
            pack: PACK_ID.into(),
            harness: adapter.name.clone(),
            root: session.store.root_name(&adapter.root(scratch, scope)?),
            ..Install::default()
        };
        let targets = vec![Target { install, output: output.clone(), supply: Supply::Pack }];
        let ledger = Ledger::read(&session.store, OnMarkers::JoinSides)?;
        let pins = Pins::read(scratch, scope, Pinning::Add, Effect::Write, OnMarkers::JoinSides)?;
        let plan = Plan::new(&session, ledger, pins, targets, OnConflict::Force, &Unapproved::default())?;
        anyhow::ensure!(!plan.is_stopped(), "the pack's files conflict with each other, or with those of the case");
        install::apply(&mut session, &plan, &mut Applied::default())
    }

    /// The index of each plugin that holds a skill or another item.
    pub fn plugins_with_items(&self) -> BTreeSet<usize> {
        let Some(collection) = self.collection() else { return BTreeSet::new() };
        let of_skills = collection.skills.iter().filter_map(|skill| skill.plugin);
        of_skills.chain(collection.items.iter().map(|item| item.plugin)).collect()
    }
}

fn load(
    places: &Places,
    adapters: &Adapters,
    source: &PackSource,
    folder: Option<&Utf8Path>,
    selections: &[&Selection],
) -> Result<Pack> {
    let site = if places.project.additions.is_dir() { &places.project } else { &places.user };
    let cache = FileCache::empty();
    let options = LoadOptions {
        selections,
        additions: Some(&site.boundary.resolve(&site.additions)?),
        copies: folder.map(|root| known_copies(places, adapters, root)).unwrap_or_default().into(),
        origin: Origin::of(source),
        ..LoadOptions::new(&cache)
    };
    Pack::load(folder, &options)
}
