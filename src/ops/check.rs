//! `check`: chooses the packs to lint, and loads them as an install would.

use anyhow::Result;
use camino::Utf8Path;

use super::known::source_in_default_scope;
use super::load::{copies, declared_packs, folder_of, no_match, selection_of};
use crate::adapter::Adapters;
use crate::check::{self, Findings, Wanted};
use crate::config::{Config, PackConfig, Places, Scope};
use crate::error::Faults;
use crate::files::{FileCache, shown};
use crate::install::pins::{Pinning, Pins};
use crate::install::{CopyFinder, Effect, Ledger, Store};
use crate::pack::{self, Copies, LoadOptions, Origin, Pack, PackSource, Selection};
use crate::render::Setting;
use crate::stored::OnMarkers;

/// One repair can uncover another, such as a quoted boolean behind a misspelt key.
const FIX_ROUNDS: usize = 5;

pub struct Request<'a> {
    pub pack: Option<&'a str>,
    pub selection: &'a Selection,
    pub wanted: Wanted,
    /// With [`Effect::Write`], the safe repairs are made.
    pub effect: Effect,
    /// Is told of fetches, repairs, and what a pack leaves out.
    pub note: fn(&str),
}

pub struct Checked {
    /// The packs, as they are shown.
    pub names: Vec<String>,
    pub findings: Findings,
}

pub fn check(places: &Places, request: &Request) -> Result<Checked> {
    let checker =
        Checker { places, request, config: Config::load(&places.project)?, adapters: Adapters::load(&places.user)? };
    let mut checked = checker.check_all()?;
    if request.effect == Effect::Write {
        for _ in 0..FIX_ROUNDS {
            let fixed = check::fix::apply(&checked.findings.diagnostics)?;
            if fixed.is_empty() {
                break;
            }
            for file in fixed {
                (request.note)(&format!("fixed {file}"));
            }
            checked = checker.check_all()?;
        }
    }
    Ok(checked)
}

struct Checker<'a> {
    places: &'a Places,
    request: &'a Request<'a>,
    config: Config,
    adapters: Adapters,
}

impl Checker<'_> {
    /// Checks the pack that was named. Without a name it is the first that exists of: the current folder as a pack, the
    /// packs of the project's config, a pack around the current folder, and `g`.
    fn check_all(&self) -> Result<Checked> {
        let current = &self.places.environment.current_folder;
        if let Some(text) = self.request.pack {
            return self.check_each(&[(source_in_default_scope(self.places, text)?, None)]);
        }
        if let Some(folder) = pack::spec_folder(current) {
            return self.check_each(&[(PackSource::Folder(folder), None)]);
        }
        if let Some(checked) = self.check_loose_skills(current)? {
            return Ok(checked);
        }
        let declared = declared_packs(&self.places.project, &self.config)?;
        if !declared.is_empty() {
            let packs: Vec<_> = declared.into_iter().map(|(source, entry)| (source, Some(entry))).collect();
            return self.check_each(&packs);
        }
        let source = match current.ancestors().find(|folder| folder.join(pack::SPEC_FILE).is_file()) {
            Some(folder) => PackSource::Folder(folder.into()),
            None => PackSource::BuiltIn,
        };
        self.check_each(&[(source, None)])
    }

    /// Checks a folder that has no `pack.toml`. `None` if it turns out to be no pack.
    fn check_loose_skills(&self, folder: &Utf8Path) -> Result<Option<Checked>> {
        let mut packs = vec![(PackSource::Folder(folder.into()), None)];
        // Additions lie in a folder that no walk enters, and would pass unseen.
        if self.places.project.additions.is_dir() {
            packs.push((PackSource::BuiltIn, None));
        }
        match self.check_each(&packs) {
            Err(error) if error.downcast_ref::<pack::NoSkill>().is_some_and(|none| !none.has_misnamed) => Ok(None),
            Err(error) => Err(error),
            // A project's own commands and hooks do not make it a pack.
            Ok(checked) if !checked.findings.shows_a_skill() && !pack::has_manifest(folder) => Ok(None),
            Ok(checked) => Ok(Some(checked)),
        }
    }

    fn check_each(&self, packs: &[(PackSource, Option<&PackConfig>)]) -> Result<Checked> {
        let mut checked = Checked { names: Vec::new(), findings: Findings::default() };
        for (source, config) in packs {
            checked.findings.absorb(match self.check(source, *config) {
                Ok(findings) => findings,
                // Faults that keep the pack from loading are findings too. Any other error ends the check.
                Err(error) => Findings { diagnostics: error.downcast::<Faults>()?.0, ..Findings::default() },
            });
            checked.names.push(source.shown(&self.places.project));
        }
        Ok(checked)
    }

    fn check(&self, source: &PackSource, declared: Option<&PackConfig>) -> Result<Findings> {
        let project = &self.places.project;
        // `g` is checked with the additions that the nearest scope would install it with.
        let site =
            if project.additions.is_dir() || self.config.install.is_some() { project } else { &self.places.user };
        let mut vars = if site.scope == Scope::User { Config::load(site)?.vars } else { Default::default() };
        vars.extend(self.config.vars.clone());

        let mut pins = Pins::read(self.places, Scope::Project, Pinning::Add, Effect::ReadOnly, OnMarkers::JoinSides)?;
        pins.declared.extend(declared.map(|_| source.id(project)));
        let folder = folder_of(source, &mut pins, self.request.note)?;
        let copies = folder.as_deref().map(|root| known_copies(self.places, &self.adapters, root)).unwrap_or_default();
        let options = LoadOptions {
            cache: &FileCache::empty(),
            selections: &[&selection_of(declared), self.request.selection],
            name: declared.and_then(|config| config.name.as_deref()),
            additions: Some(&site.boundary.resolve(&site.additions)?),
            rename: declared.map(|config| &config.rename),
            copies: copies.into(),
            origin: Origin::of(source),
        };
        let pack = Pack::load(folder.as_deref(), &options)?;
        for note in &pack.notes {
            (self.request.note)(note);
        }
        if let Some([pattern, ..]) = pack.unmatched() {
            return Err(no_match(pattern));
        }
        // The user-scope router is the longer of the two.
        let setting = Setting {
            adapters: &self.adapters,
            scope: Scope::User,
            vars: &vars,
            pack: "",
            harnesses: &[],
            places: None,
        };
        let spec_file = folder.as_deref().unwrap_or("".into()).join(pack::SPEC_FILE);
        let mut findings = check::check(&pack, shown(&spec_file), setting, self.request.wanted)?;
        if options.origin == Origin::Fetched {
            // Its files are the cache's, and must stay as they were pinned.
            for diagnostic in &mut findings.diagnostics {
                diagnostic.fix = None;
            }
        }
        Ok(findings)
    }
}

/// What gstack wrote in the pack at `root`. A damaged manifest is install's business; here it only means that no copy is known.
pub(super) fn known_copies(places: &Places, adapters: &Adapters, root: &Utf8Path) -> Copies {
    let mut all = Copies::default();
    for scope in [Scope::Project, Scope::User] {
        if let Ok(store) = Store::of_scope(places, scope, adapters)
            && let Ok(ledger) = Ledger::read(&store, OnMarkers::JoinSides)
        {
            all.absorb(copies(root, &CopyFinder::new(&store, &ledger)));
        }
    }
    all
}
