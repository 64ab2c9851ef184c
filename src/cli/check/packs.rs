//! Chooses the packs to check, and loads them as an install would.

use anyhow::Result;
use camino::Utf8Path;

use super::{Args, Format};
use crate::adapter::Adapters;
use crate::check::{self, Findings, Wanted};
use crate::cli::ui;
use crate::config::{Config, PackConfig, Places, Scope};
use crate::error::Faults;
use crate::files::{self, FileCache, shown};
use crate::install::pins::{Pinning, Pins};
use crate::install::{Store, packs};
use crate::pack::{self, LoadOptions, Pack, PackSource};
use crate::render::Setting;

pub struct Checker<'a> {
    args: &'a Args,
    places: Places,
    config: Config,
    adapters: Adapters,
}

impl<'a> Checker<'a> {
    pub fn new(args: &'a Args) -> Result<Self> {
        let places = Places::find()?;
        Ok(Self { args, config: Config::load(&places.project)?, adapters: Adapters::load(&places.user)?, places })
    }

    pub fn check_all(&self) -> Result<(Vec<String>, Findings)> {
        let current = files::current_dir()?;
        let chosen = match &self.args.pack {
            Some(text) => Some(PackSource::parse(text, current)?),
            None => pack::spec_folder(current).map(PackSource::Folder),
        };
        if let Some(source) = chosen {
            return self.check_each(&[(source, None)]);
        }
        // Additions lie in a folder that no walk enters, and would pass unseen.
        let added_to = self.places.project.additions.is_dir().then_some((PackSource::BuiltIn, None));
        match self.check_each(&Vec::from_iter([(PackSource::Folder(current.into()), None)].into_iter().chain(added_to)))
        {
            Err(error) if error.is::<pack::NoSkill>() => {}
            result => return result,
        }
        let declared = packs::declared_packs(&self.places.project, &self.config)?;
        let declared: Vec<_> = declared.into_iter().map(|(source, config)| (source, Some(config))).collect();
        if !declared.is_empty() {
            return self.check_each(&declared);
        }
        let around = current.ancestors().find(|folder| folder.join(pack::SPEC_FILE).is_file());
        self.check_each(&[(around.map_or(PackSource::BuiltIn, |folder| PackSource::Folder(folder.into())), None)])
    }

    fn check_each(&self, packs: &[(PackSource, Option<&PackConfig>)]) -> Result<(Vec<String>, Findings)> {
        let mut all = Findings::default();
        for (source, config) in packs {
            let findings = match self.check(source, *config).map_err(anyhow::Error::downcast) {
                Ok(findings) => findings,
                Err(Ok(Faults(diagnostics))) => Findings { diagnostics, ..Findings::default() },
                Err(Err(error)) => return Err(error),
            };
            all.absorb(findings);
        }
        Ok((
            packs
                .iter()
                .map(|(source, _)| {
                    source.folder().map_or_else(|| source.id(&self.places.project), |folder| shown(folder).into())
                })
                .collect(),
            all,
        ))
    }

    fn check(&self, source: &PackSource, declared: Option<&PackConfig>) -> Result<Findings> {
        let project = &self.places.project;
        // `g` is checked with the additions that the nearest scope would install it with.
        let site =
            if project.additions.is_dir() || self.config.install.is_some() { project } else { &self.places.user };
        let user_config = (site.scope == Scope::User).then(|| Config::load(site)).transpose()?;
        let mut vars = user_config.map(|config| config.vars).unwrap_or_default();
        vars.extend(self.config.vars.clone());
        let pins = Pins::load(project, &self.places.user, Pinning::Add, false, ui::note)?;
        let folder = packs::folder_of(source, &pins, declared.is_some())?;
        let copies = folder.as_deref().map(|root| self.copies(root)).unwrap_or_default();
        let options = LoadOptions {
            cache: &FileCache::empty(),
            selections: &[&packs::selection_of(declared), &self.args.selection],
            name: declared.and_then(|config| config.name.as_deref()),
            additions: Some(&site.boundary.resolve(&site.additions)?),
            is_copy: &|folder| copies.contains(folder),
            is_fetched: matches!(source, PackSource::Git(_)),
        };
        let pack = Pack::load(folder.as_deref(), &options)?;
        pack.notes.iter().for_each(|note| ui::note(note));
        if let Some(pattern) = pack.unmatched().first() {
            return Err(packs::no_match(pattern));
        }
        // The user-scope router is the longer of the two.
        let mut findings = check::check(
            &pack,
            Setting { adapters: &self.adapters, scope: Scope::User, vars: &vars },
            Wanted { graph: self.args.graph, playbook_costs: self.args.cost || self.args.format() == Format::Json },
        )?;
        // A fetched pack's files are the cache's, and must stay as they were pinned.
        findings
            .diagnostics
            .iter_mut()
            .filter(|_| matches!(source, PackSource::Git(_)))
            .for_each(|diagnostic| diagnostic.fix = None);
        Ok(findings)
    }

    /// A damaged manifest is install's business; here it only means that no copy is known.
    fn copies(&self, root: &Utf8Path) -> std::collections::HashSet<String> {
        let of_scope = |site| {
            Store::of_scope(site, &self.adapters)
                .and_then(|store| Ok(packs::copies(root, &store, &store.read_records()?)))
        };
        [&self.places.project, &self.places.user]
            .into_iter()
            .flat_map(|site| of_scope(site).unwrap_or_default())
            .collect()
    }
}
