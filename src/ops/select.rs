//! Select: from the flags, the config and the ledger, the installs that should exist and those that should go.

use std::collections::BTreeMap;

use anyhow::Result;

use super::known::KnownPacks;
use super::load::declared_packs;
use super::sharers::sharers;
use super::{Context, Operation, Request, Subject};
use crate::adapter::Adapter;
use crate::config::{PackConfig, Scope};
use crate::error::hinted;
use crate::files::shown;
use crate::install::pins::Pinning;
use crate::install::{Install, Ledger, Store};
use crate::pack::{PackSource, Selection};
use crate::stored::OnMarkers;

#[derive(Default)]
pub struct Selected<'a> {
    pub wanted: Vec<Wanted<'a>>,
    pub removed: Vec<Install>,
    pub notes: Vec<String>,
}

/// An install that should exist, before its pack is loaded.
#[derive(Clone)]
pub struct Wanted<'a> {
    pub source: PackSource,
    pub declared: Option<&'a PackConfig>,
    pub adapter: &'a Adapter,
    pub install: Install,
    /// Whether it is a folder that nothing but the ledger names.
    pub is_only_recorded: bool,
}

impl Selected<'_> {
    pub(super) fn covers(&self, install: &Install) -> bool {
        let mut all = self.wanted.iter().map(|wanted| &wanted.install).chain(&self.removed);
        all.any(|selected| selected.key() == install.key())
    }
}

pub fn select<'a>(context: &'a Context, request: &Request, store: &Store<'a>, ledger: &Ledger) -> Result<Selected<'a>> {
    let declared = declared_packs(context.site(), &context.config)?;
    let selector = Selector { context, request, store, ledger, recorded: ledger.installs(), declared };
    let mut selected = match (&request.subject, request.operation) {
        (Subject::Added(source), _) => selector.to_add(source)?,
        (Subject::Recorded { kept, removed }, _) => selector.to_revisit(kept, removed)?,
        (Subject::Flags, Operation::Install | Operation::Build) => selector.to_install()?,
        (Subject::Flags, Operation::Uninstall) => selector.to_uninstall()?,
        (Subject::Flags, Operation::Update) => selector.to_update()?,
        (Subject::Flags, Operation::Status) => selector.to_compare()?,
    };
    if request.operation != Operation::Build {
        selector.add_the_sharers(&mut selected)?;
        selector.remove_from_old_roots(&mut selected);
    }
    Ok(selected)
}

struct Selector<'a, 'r> {
    context: &'a Context,
    request: &'r Request,
    store: &'r Store<'a>,
    ledger: &'r Ledger,
    recorded: Vec<&'r Install>,
    declared: Vec<(PackSource, &'a PackConfig)>,
}

impl<'a> Selector<'a, '_> {
    fn to_install(&self) -> Result<Selected<'a>> {
        let harnesses = self.harnesses()?;
        let mut sources = self.requested_packs()?;
        let only_restores = self.request.pinning == Pinning::Locked || self.request.on_markers == OnMarkers::JoinSides;
        if sources.is_empty() && self.context.config.packs().is_some() {
            sources = self.declared_sources();
        } else if sources.is_empty() && !(only_restores && self.request.is_bare() && !self.recorded.is_empty()) {
            sources.push(PackSource::BuiltIn);
        }
        if self.request.name.is_some() && sources.len() != 1 {
            return Err(hinted("--name renames one router pack", "choose it with --pack"));
        }
        let mut selected = Selected { wanted: self.wanted(&sources, &harnesses)?, ..Selected::default() };
        if sources.is_empty() && self.recorded.is_empty() {
            let (config, scope) = (shown(&self.context.site().config), self.context.scope.name());
            selected.notes.push(format!("{config} lists no pack; `gstack add g --{scope}` adds the built-in one"));
        }
        if self.request.is_bare() && self.request.operation == Operation::Install {
            self.add_the_recorded(&mut selected)?;
        } else if self.request.packs.is_empty() {
            for install in &self.recorded {
                let is_dropped = install.declared && self.is_in(install, &harnesses)?;
                if (is_dropped || self.ledger.was_uninstalled_elsewhere(install.key())) && !selected.covers(install) {
                    selected.removed.push(install.emptied());
                }
            }
        }
        Ok(selected)
    }

    fn to_add(&self, source: &PackSource) -> Result<Selected<'a>> {
        let mut wanted = self.wanted(std::slice::from_ref(source), &self.harnesses()?)?;
        for Wanted { install, .. } in &mut wanted {
            (install.name, install.selection) = (self.request.name.clone(), self.request.selection.clone());
        }
        Ok(Selected { wanted, ..Selected::default() })
    }

    fn to_revisit(&self, kept: &BTreeMap<String, Option<Selection>>, removed: &[String]) -> Result<Selected<'a>> {
        let mut selected = Selected::default();
        for install in &self.recorded {
            if kept.contains_key(&install.pack) && self.store.adapters.find(&install.harness).is_some() {
                self.add_again(&mut selected, &PackSource::parse(&install.pack, &self.store.base)?, install)?;
            }
        }
        for Wanted { install, .. } in &mut selected.wanted {
            if let Some(Some(selection)) = kept.get(&install.pack) {
                install.selection = selection.clone();
            }
        }
        let leaving = self.ledger.all().into_iter().filter(|install| removed.contains(&install.pack));
        selected.removed.extend(leaving.map(Install::emptied));
        Ok(selected)
    }

    fn to_uninstall(&self) -> Result<Selected<'a>> {
        self.context.refuse_unclear_removal()?;
        let harnesses = self.adapters(&self.request.harnesses)?;
        let mut packs: Vec<_> = self.requested_packs()?.iter().map(|source| source.id(self.context.site())).collect();
        packs.extend(self.request.packs.iter().cloned());
        let mut selected = Selected::default();
        for install in self.ledger.all() {
            if (packs.is_empty() || packs.contains(&install.pack))
                && (harnesses.is_empty() || self.is_in(install, &harnesses)?)
            {
                selected.removed.push(install.emptied());
            }
        }
        if selected.removed.is_empty() && !self.recorded.is_empty() {
            let names: Vec<_> =
                self.recorded.iter().map(|install| format!("{} for {}", install.pack, install.harness)).collect();
            selected.notes.push(format!("nothing matches; installed are {}", names.join(", ")));
        }
        Ok(selected)
    }

    /// The git packs, wherever they are installed or declared.
    fn to_update(&self) -> Result<Selected<'a>> {
        let named = self.requested_packs()?;
        let is_chosen =
            |source: &PackSource| matches!(source, PackSource::Git(_)) && (named.is_empty() || named.contains(source));
        let mut selected = Selected::default();
        let sources: Vec<_> = self.declared_sources().into_iter().filter(is_chosen).collect();
        if !sources.is_empty() {
            selected.wanted = self.wanted(&sources, &self.harnesses()?)?;
        }
        for install in &self.recorded {
            let source = PackSource::parse(&install.pack, &self.store.base)?;
            if is_chosen(&source)
                && self.declaration(&source).is_some() == install.declared
                && !selected.covers(install)
            {
                // The command line may name another revision.
                let source = named.iter().find(|named| **named == source).unwrap_or(&source);
                self.add_again(&mut selected, source, install)?;
            }
        }
        if let Some(unknown) = named.iter().find(|named| selected.wanted.iter().all(|wanted| wanted.source != **named))
        {
            return Err(hinted(
                format!("{} is no git pack of this scope", unknown.id(self.context.site())),
                "`gstack install` brings any other pack up to date",
            ));
        }
        Ok(selected)
    }

    /// All that the config declares, and all that is recorded.
    fn to_compare(&self) -> Result<Selected<'a>> {
        if self.recorded.is_empty() {
            return Err(self.nothing_installed());
        }
        let mut harnesses = self.adapters(self.context.config.harnesses())?;
        if harnesses.is_empty() {
            harnesses = self.adapters(&self.recorded_harnesses())?;
        }
        let mut selected =
            Selected { wanted: self.wanted(&self.declared_sources(), &harnesses)?, ..Selected::default() };
        self.add_the_recorded(&mut selected)?;
        Ok(selected)
    }

    fn nothing_installed(&self) -> anyhow::Error {
        let scope = self.context.scope.name();
        let hint = if self.context.scope == Scope::User && self.context.places.project.manifest.exists() {
            "this project has an install: run `gstack status --project`".into()
        } else {
            format!("run `gstack install --{scope}`")
        };
        hinted(format!("nothing is installed in {scope} scope"), hint)
    }

    /// Adds each recorded install that is not selected yet: to go if the config or a teammate dropped it, else to stay.
    /// `status` and a bare `install` both end with this, so the one finds no drift after the other.
    fn add_the_recorded(&self, selected: &mut Selected<'a>) -> Result<()> {
        for install in &self.recorded {
            if selected.covers(install) {
                continue;
            }
            let Some(adapter) = self.store.adapters.find(&install.harness) else {
                selected.notes.push(format!(
                    "{} is left alone for `{}`, which is no known harness",
                    install.pack, install.harness
                ));
                continue;
            };
            let source = PackSource::parse(&install.pack, &self.store.base)?;
            let is_listed = match self.declaration(&source) {
                Some((_, declared)) => adapter.is_among(&declared.harnesses),
                None => source == PackSource::BuiltIn && self.context.config.packs().is_none(),
            };
            if self.ledger.was_uninstalled_elsewhere(install.key()) || (install.declared && !is_listed) {
                selected.removed.push(install.emptied());
                continue;
            }
            if !adapter.is_among(self.context.config.harnesses()) {
                let uninstall = format!("gstack uninstall --{} --harness {}", self.context.scope.name(), adapter.name);
                selected
                    .notes
                    .push(format!("{} is installed but not in the config; `{uninstall}` removes it", adapter.title));
            }
            self.add_again(selected, &source, install)?;
        }
        // The installs of one pack are loaded together.
        let order: Vec<_> = selected.wanted.iter().map(|wanted| wanted.install.pack.clone()).collect();
        selected.wanted.sort_by_cached_key(|wanted| order.iter().position(|pack| *pack == wanted.install.pack));
        Ok(())
    }

    /// Selects a recorded install to be brought up to date.
    fn add_again(&self, selected: &mut Selected<'a>, source: &PackSource, recorded: &Install) -> Result<()> {
        let adapter = self.store.adapter_of(recorded)?;
        let root = if self.follows_its_adapter(recorded) { self.default_root(adapter) } else { &recorded.root };
        let (source, declared) =
            self.declaration(source).map_or((source, None), |(source, declared)| (source, Some(*declared)));
        let mut wanted = self.one_wanted(source, declared, adapter, root.into());
        wanted.is_only_recorded = declared.is_none() && source.folder().is_some();
        if !selected.covers(&wanted.install) {
            selected.wanted.push(wanted);
        }
        Ok(())
    }

    /// Each keeps its own name and selection, and takes the pack at the revision that the others do.
    fn add_the_sharers(&self, selected: &mut Selected<'a>) -> Result<()> {
        for recorded in sharers(self.store, self.ledger, selected) {
            let Some(at) = selected.wanted.iter().rposition(|wanted| wanted.install.pack == recorded.pack) else {
                self.add_again(selected, &PackSource::parse(&recorded.pack, &self.store.base)?, recorded)?;
                continue;
            };
            let other = selected.wanted[at].clone();
            let install = Install { gstack_version: other.install.gstack_version.clone(), ..recorded.emptied() };
            selected.wanted.insert(at + 1, Wanted { adapter: self.store.adapter_of(recorded)?, install, ..other });
        }
        Ok(())
    }

    /// An adapter may have moved its harness's folder since an install was made.
    fn remove_from_old_roots(&self, selected: &mut Selected<'a>) {
        for install in self.recorded.iter().filter(|install| self.follows_its_adapter(install)) {
            let has_moved = selected.wanted.iter().any(|Wanted { install: new, adapter, .. }| {
                let default = self.default_root(adapter);
                new.pack == install.pack
                    && new.harness == install.harness
                    && new.root == default
                    && install.root != default
            });
            if has_moved && !selected.covers(install) {
                selected.removed.push(install.emptied());
            }
        }
    }

    fn follows_its_adapter(&self, install: &Install) -> bool {
        self.context.scope == Scope::Project || install.default_root
    }

    fn default_root(&self, adapter: &'a Adapter) -> &'a str {
        if self.context.scope == Scope::Project { &adapter.paths.project } else { &adapter.paths.user }
    }

    /// The harness's folder here and now, as a manifest names it.
    fn current_root(&self, adapter: &Adapter) -> Result<String> {
        Ok(self.store.root_name(&adapter.root(&self.context.places, self.context.scope)?))
    }

    /// Whether an install lies in the folder of one of these harnesses.
    fn is_in(&self, install: &Install, harnesses: &[&'a Adapter]) -> Result<bool> {
        let Some(adapter) = harnesses.iter().find(|adapter| adapter.name == install.harness) else { return Ok(false) };
        let root = self.current_root(adapter)?;
        Ok(install.root == root || (self.follows_its_adapter(install) && root == self.default_root(adapter)))
    }

    fn adapters(&self, names: &[String]) -> Result<Vec<&'a Adapter>> {
        let mut adapters: Vec<_> = names.iter().map(|name| self.store.adapters.get(name)).collect::<Result<_>>()?;
        adapters.sort_by_key(|adapter| &adapter.name);
        adapters.dedup_by_key(|adapter| &adapter.name);
        Ok(adapters)
    }

    /// The known harnesses in the team's manifest, else those that this machine has written for.
    fn recorded_harnesses(&self) -> Vec<String> {
        let shared: Vec<_> = self.ledger.shared_installs().iter().collect();
        let installs = if shared.is_empty() { &self.recorded } else { &shared };
        let names = installs.iter().map(|install| install.harness.clone());
        names.filter(|name| self.store.adapters.find(name).is_some()).collect()
    }

    fn harnesses(&self) -> Result<Vec<&'a Adapter>> {
        let recorded = self.recorded_harnesses();
        let in_manifest: &[String] = if self.context.scope == Scope::Project { &recorded } else { &[] };
        for names in [&self.request.harnesses, self.context.config.harnesses(), in_manifest] {
            if !names.is_empty() {
                return self.adapters(names);
            }
        }
        let known = self.store.adapters;
        let is_here = |adapter: &&Adapter| adapter.is_on_path(&self.context.places) || recorded.contains(&adapter.name);
        let mut found: Vec<_> = known.iter().filter(is_here).collect();
        // Only a first install looks for the rows, so that a row which a release adds changes nobody's install.
        if recorded.is_empty() {
            found.extend(known.all().filter(|adapter| adapter.is_a_row()).filter(is_here));
        } else {
            found.extend(self.adapters(&recorded)?.into_iter().filter(|adapter| adapter.is_a_row()));
        }
        if found.is_empty() {
            let hint = "name one with --harness; `gstack harnesses` lists them all";
            return Err(hinted("found no harness on PATH", hint));
        }
        Ok(found)
    }

    fn requested_packs(&self) -> Result<Vec<PackSource>> {
        let mut sources = Vec::new();
        if self.request.packs.is_empty() {
            return Ok(sources);
        }
        let known = KnownPacks::of(self.context, self.ledger)?;
        for text in &self.request.packs {
            // What is updated or uninstalled is a known pack, so no other folder can be meant.
            let source = match self.request.operation {
                Operation::Update | Operation::Uninstall => known.known_source(text)?,
                _ => known.source(text)?,
            };
            if !sources.contains(&source) {
                sources.push(source);
            }
        }
        Ok(sources)
    }

    fn declared_sources(&self) -> Vec<PackSource> {
        self.declared.iter().map(|(source, _)| source.clone()).collect()
    }

    fn declaration(&self, source: &PackSource) -> Option<&(PackSource, &'a PackConfig)> {
        self.declared.iter().find(|(declared, _)| declared == source)
    }

    /// Each of the packs in each of the harnesses that its entry in the config allows.
    fn wanted(&self, sources: &[PackSource], harnesses: &[&'a Adapter]) -> Result<Vec<Wanted<'a>>> {
        let mut wanted = Vec::new();
        for source in sources {
            // The config's entry knows the revision, unless the command line names another.
            let has_own_rev = matches!(source, PackSource::Git(remote) if remote.rev.is_some());
            let (source, declared) = match self.declaration(source) {
                Some((listed, declared)) => (if has_own_rev { source } else { listed }, Some(*declared)),
                None => (source, None),
            };
            if let Some(declared) = declared {
                self.refuse_lost_folder(source, declared)?;
            }
            let allowed = self.adapters(declared.map_or(&[], |declared| &declared.harnesses))?;
            for adapter in harnesses {
                if allowed.is_empty() || allowed.iter().any(|allowed| allowed.name == adapter.name) {
                    wanted.push(self.one_wanted(source, declared, adapter, self.current_root(adapter)?));
                }
            }
        }
        Ok(wanted)
    }

    /// Once the folder `team` is gone, `team/skills` reads as a repository on GitHub, which would be a stranger's.
    fn refuse_lost_folder(&self, source: &PackSource, declared: &PackConfig) -> Result<()> {
        let site = self.context.site();
        let folder = site.config.with_file_name(&declared.source).join(declared.path.as_deref().unwrap_or_default());
        let was_this_folder = |install: &&Install| install.pack_folder(&site.base).as_ref() == Some(&folder);
        if matches!(source, PackSource::Git(_)) && self.recorded.iter().any(was_this_folder) {
            let hint = "bring the folder back, or drop the pack from the config";
            return Err(hinted(format!("the pack {} is not a folder", declared.source), hint));
        }
        Ok(())
    }

    fn one_wanted(
        &self,
        source: &PackSource,
        declared: Option<&'a PackConfig>,
        adapter: &'a Adapter,
        root: String,
    ) -> Wanted<'a> {
        let mut install = Install {
            pack: source.id(self.context.site()),
            harness: adapter.name.clone(),
            default_root: self.context.scope == Scope::User && root == self.default_root(adapter),
            root,
            declared: declared.is_some(),
            gstack_version: (*source == PackSource::BuiltIn).then(own_version),
            ..Install::default()
        };
        let same_pack = || self.recorded.iter().filter(|recorded| recorded.pack == install.pack);
        if let Some(remembered) = same_pack().find(|recorded| recorded.key() == install.key()).or(same_pack().next()) {
            (install.name, install.selection) = (remembered.name.clone(), remembered.selection.clone());
        }
        if self.request.name.is_some() {
            install.name = self.request.name.clone();
        }
        if !self.request.selection.is_empty() {
            install.selection = self.request.selection.clone();
        }
        Wanted { source: source.clone(), declared, adapter, install, is_only_recorded: false }
    }
}

pub fn own_version() -> semver::Version {
    semver::Version::parse(env!("CARGO_PKG_VERSION")).expect("Cargo checks the package's version")
}
