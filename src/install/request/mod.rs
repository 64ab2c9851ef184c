//! Turns flags, config and the manifest into the targets of a plan.

mod targets;

use anyhow::Result;

use super::packs::declared_packs;
use super::pins::Pins;
use super::{Install, Records, Session, Store, Target};
use crate::adapter::Adapter;
use crate::config::{Config, PackConfig, Scope, Site};
use crate::error::hinted;
use crate::files::{self};
use crate::pack::{PackSource, Selection};
use crate::text;

/// What the command line asks for. Empty lists take their defaults.
#[derive(Default)]
pub struct Request<'a> {
    pub harnesses: &'a [String],
    pub packs: &'a [String],
    pub selection: Selection,
    pub name: Option<&'a str>,
    pub allows_downgrade: bool,
}

#[derive(Default)]
pub struct Resolved {
    pub targets: Vec<Target>,
    pub notes: Vec<String>,
}

pub struct Resolver<'a> {
    pub session: &'a Session<'a>,
    pub config: &'a Config,
    pub records: &'a Records,
    pub request: &'a Request<'a>,
    pub pins: &'a Pins<'a>,
}

/// An install that should exist, before its pack is loaded.
#[derive(Clone)]
struct Wish<'a> {
    source: PackSource,
    declared: Option<&'a PackConfig>,
    adapter: &'a Adapter,
    install: Install,
}

impl<'a> Resolver<'a> {
    pub fn install(&self) -> Result<Resolved> {
        let harnesses = self.harnesses()?;
        let declared = self.declared()?;
        let sources = match self.requested_packs()? {
            sources if !sources.is_empty() => sources,
            _ if self.config.packs().is_some() => declared.iter().map(|(source, _)| source.clone()).collect(),
            _ => vec![PackSource::BuiltIn],
        };
        if self.request.name.is_some() && sources.len() != 1 {
            return Err(hinted("--name renames one router pack", "choose it with --pack"));
        }
        let wishes = self.wishes(&sources, &harnesses, &declared)?;
        let roots = self.roots(&harnesses)?;
        let is_selected = |install: &&Install| {
            roots.contains(&(&install.harness, install.root.clone())) || self.records.was_uninstalled_elsewhere(install)
        };
        let dropped = self.dropped(&wishes).filter(|_| self.request.packs.is_empty()).filter(is_selected).collect();
        self.render(wishes, dropped)
    }

    pub fn uninstall(&self) -> Result<Resolved> {
        let roots = self.roots(&self.adapters(self.request.harnesses)?)?;
        let packs: Vec<_> = self.requested_packs()?.iter().map(|source| source.id(self.site())).collect();
        let installs = self.records.installs();
        let is_named = |install: &&&Install| {
            (roots.is_empty() || roots.contains(&(&install.harness, install.root.clone())))
                && (packs.is_empty() || packs.contains(&install.pack) || self.request.packs.contains(&install.pack))
        };
        let chosen: Vec<_> = installs.iter().filter(is_named).copied().collect();
        let mut resolved = self.render(Vec::new(), chosen)?;
        if resolved.targets.is_empty() && !installs.is_empty() {
            let names: Vec<_> =
                installs.iter().map(|install| format!("{} for {}", install.pack, install.harness)).collect();
            resolved.notes.push(format!("nothing matches; installed are {}", names.join(", ")));
        }
        Ok(resolved)
    }

    /// The git packs, wherever they are installed or declared.
    pub fn update(&self) -> Result<Resolved> {
        let (declared, named) = (self.declared()?, self.requested_packs()?);
        let is_chosen =
            |source: &PackSource| matches!(source, PackSource::Git(_)) && (named.is_empty() || named.contains(source));
        let sources: Vec<_> = declared.iter().map(|(source, _)| source.clone()).filter(is_chosen).collect();
        let mut wishes =
            if sources.is_empty() { Vec::new() } else { self.wishes(&sources, &self.harnesses()?, &declared)? };
        for install in self.records.installs() {
            let source = PackSource::parse(&install.pack, &self.site().base)?;
            let config = declared.iter().find(|(declared, _)| *declared == source);
            if is_chosen(&source)
                && config.is_some() == install.declared
                && wishes.iter().all(|wish| wish.install.key() != install.key())
            {
                let source = config
                    .map(|(source, _)| source)
                    .or(named.iter().find(|named| **named == source))
                    .unwrap_or(&source);
                wishes.push(self.wish(
                    source,
                    config.map(|(_, config)| *config),
                    self.store().adapter_of(install)?,
                    install.root.clone(),
                ));
            }
        }
        if let Some(unknown) = named.iter().find(|named| wishes.iter().all(|wish| wish.source != **named)) {
            return Err(hinted(
                format!("{} is no git pack of this scope", unknown.id(self.site())),
                "`gstack install` brings any other pack up to date",
            ));
        }
        self.render(wishes, Vec::new())
    }

    /// All that is recorded, and all that the config declares.
    pub fn status(&self) -> Result<Resolved> {
        let declared = self.declared()?;
        let sources: Vec<_> = declared.iter().map(|(source, _)| source.clone()).collect();
        let recorded = self.records.installs();
        let names = if self.config.harnesses().is_empty() {
            self.recorded_harnesses()
        } else {
            self.config.harnesses().to_vec()
        };
        let mut wishes = self.wishes(&sources, &self.adapters(&names)?, &declared)?;
        let (mut dropped, mut undeclared) = (Vec::new(), Vec::new());
        for install in recorded
            .into_iter()
            .filter(|install| wishes.iter().all(|wish| wish.install.key() != install.key()))
            .collect::<Vec<_>>()
        {
            let (source, adapter) =
                (PackSource::parse(&install.pack, &self.site().base)?, self.store().adapter_of(install)?);
            let config = declared.iter().find(|(declared, _)| *declared == source).map(|(_, config)| *config);
            let is_built_in = source == PackSource::BuiltIn;
            let is_listed = config.is_some_and(|config| adapter.is_among(&config.harnesses))
                || (is_built_in && self.config.packs().is_none());
            let wish = self.wish(&source, config, adapter, install.root.clone());
            if self.records.was_uninstalled_elsewhere(install) || (install.declared && !is_listed) {
                dropped.push(install);
            } else if config.is_some() || source.folder().is_none() {
                wishes.push(wish);
            } else {
                undeclared.push((install, wish));
            }
        }
        let mut resolved = self.render(wishes, dropped)?;
        for same_pack in undeclared.chunk_by(|a, b| a.0.pack == b.0.pack) {
            // A manifest can name any folder, so what is wrong in it is not quoted.
            let Ok(loaded) = self.render(same_pack.iter().map(|(_, wish)| wish.clone()).collect(), Vec::new()) else {
                let pack = &same_pack[0].0.pack;
                resolved.notes.push(format!(
                    "the pack {pack} is gone or cannot be loaded, so its files are compared with the manifest alone"
                ));
                resolved.targets.extend(same_pack.iter().map(|(install, _)| Target {
                    install: Install { selection: Selection::default(), ..install.emptied() },
                    tree: install.recorded_tree(),
                }));
                continue;
            };
            resolved.targets.extend(loaded.targets);
        }
        Ok(resolved)
    }

    fn store(&self) -> &'a Store<'a> {
        &self.session.store
    }

    fn site(&self) -> &'a Site {
        self.store().site
    }

    fn adapters(&self, names: &[String]) -> Result<Vec<&'a Adapter>> {
        let mut adapters: Vec<_> = names.iter().map(|name| self.store().adapters.get(name)).collect::<Result<_>>()?;
        adapters.sort_by_key(|adapter| &adapter.name);
        adapters.dedup_by_key(|adapter| &adapter.name);
        Ok(adapters)
    }

    /// Each harness with its folder as the manifest names it.
    fn roots(&self, harnesses: &[&'a Adapter]) -> Result<Vec<(&'a String, String)>> {
        harnesses
            .iter()
            .map(|adapter| Ok((&adapter.name, self.store().root_name(&adapter.root(self.site())?))))
            .collect()
    }

    fn recorded_harnesses(&self) -> Vec<String> {
        let installs = if self.records.shared.installs.is_empty() {
            self.records.installs()
        } else {
            self.records.shared.installs.iter().collect()
        };
        installs.into_iter().map(|install| install.harness.clone()).collect()
    }

    fn harnesses(&self) -> Result<Vec<&'a Adapter>> {
        let recorded = self.recorded_harnesses();
        let in_manifest: &[String] = if self.site().scope == Scope::Project { &recorded } else { &[] };
        if let Some(names) =
            [self.request.harnesses, self.config.harnesses(), in_manifest].into_iter().find(|names| !names.is_empty())
        {
            return self.adapters(names);
        }
        let known = self.store().adapters;
        let found: Vec<_> =
            known.iter().filter(|adapter| adapter.is_on_path() || recorded.contains(&adapter.name)).collect();
        if found.is_empty() {
            return Err(hinted(
                "found no harness on PATH",
                format!("name one with --harness; {}", text::choices("", "harnesses", known.names())),
            ));
        }
        Ok(found)
    }

    fn requested_packs(&self) -> Result<Vec<PackSource>> {
        let mut sources = Vec::new();
        for text in self.request.packs {
            let source = PackSource::parse(text, files::current_dir()?)?;
            if !sources.contains(&source) {
                sources.push(source);
            }
        }
        Ok(sources)
    }

    fn declared(&self) -> Result<Vec<(PackSource, &'a PackConfig)>> {
        declared_packs(self.site(), self.config)
    }

    fn wishes(
        &self,
        sources: &[PackSource],
        harnesses: &[&'a Adapter],
        declared: &[(PackSource, &'a PackConfig)],
    ) -> Result<Vec<Wish<'a>>> {
        let mut wishes = Vec::new();
        for source in sources {
            // The config's entry knows the revision, unless the command line names another.
            let listed = declared.iter().find(|(declared, _)| declared == source);
            let has_own_rev = matches!(source, PackSource::Git(remote) if remote.rev.is_some());
            let (source, config) = listed
                .map_or((source, None), |(listed, config)| (if has_own_rev { source } else { listed }, Some(*config)));
            self.adapters(config.map_or(&[], |config| &config.harnesses))?;
            for adapter in
                harnesses.iter().filter(|adapter| config.is_none_or(|config| adapter.is_among(&config.harnesses)))
            {
                wishes.push(self.wish(source, config, adapter, self.store().root_name(&adapter.root(self.site())?)));
            }
        }
        Ok(wishes)
    }

    fn wish(
        &self,
        source: &PackSource,
        declared: Option<&'a PackConfig>,
        adapter: &'a Adapter,
        root: String,
    ) -> Wish<'a> {
        let mut install = Install {
            pack: source.id(self.site()),
            harness: adapter.name.clone(),
            root,
            declared: declared.is_some(),
            ..Install::default()
        };
        let recorded = self.records.installs();
        let same_pack = || recorded.iter().filter(|recorded| recorded.pack == install.pack);
        let remembered = same_pack().find(|recorded| recorded.key() == install.key()).or_else(|| same_pack().next());
        install.name = self.request.name.map(String::from).or_else(|| remembered?.name.clone());
        install.selection = match remembered {
            Some(remembered) if self.request.selection.is_empty() => remembered.selection.clone(),
            _ => self.request.selection.clone(),
        };
        install.gstack_version = (*source == PackSource::BuiltIn).then(own_version);
        Wish { source: source.clone(), declared, adapter, install }
    }

    /// The installs that the config once declared and no longer does, or that a pulled manifest has lost.
    fn dropped(&self, wishes: &[Wish]) -> impl Iterator<Item = &'a Install> {
        let is_wished = |install: &Install| wishes.iter().any(|wish| wish.install.key() == install.key());
        self.records.installs().into_iter().filter(move |install| {
            (install.declared || self.records.was_uninstalled_elsewhere(install)) && !is_wished(install)
        })
    }
}

fn own_version() -> semver::Version {
    semver::Version::parse(env!("CARGO_PKG_VERSION")).expect("Cargo checks the package's version")
}
