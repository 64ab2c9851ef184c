//! Finds the items that lie in the harnesses' folders and belong to no pack.

use std::collections::HashSet;

use anyhow::{Result, bail};
use camino::Utf8PathBuf;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use super::owned::{Owned, OwnedPart};
use super::{Ledger, Store};
use crate::adapter::runnable::HookFormat;
use crate::adapter::{Adapter, ROUTER_NAME};
use crate::config::Scope;
use crate::error::Hinted;
use crate::files::{self, RelPath, SharedText, join};
use crate::originals::{Original, Originals, Role};
use crate::pack::{self, ENTRY_FILE, Kind};
use crate::slot::{Anchor, Document, Part, ScopePath, Syntax, hashes_of};
use crate::{json, limits};

const HOOKS_KEY: &str = "hooks";
/// How many folders for topics a skill may lie in.
const TOPIC_DEPTH: usize = 2;

#[derive(Serialize, JsonSchema)]
pub struct Unmanaged {
    pub kind: Kind,
    /// For a hook in a settings file, its event.
    pub name: String,
    /// The harness whose folder it lies in.
    pub harness: String,
    /// Its folder or file: from the project's root in project scope, else absolute.
    pub path: String,
}

/// Something that a harness has, and where it lies.
#[derive(Clone)]
pub struct Spot<'a> {
    pub adapter: &'a Adapter,
    pub kind: Kind,
    /// From its path, with a `:` for each folder; or the key of its entry or its list.
    pub name: String,
    pub file: ScopePath,
    /// Absolute, links not resolved.
    pub path: Utf8PathBuf,
    pub holds: Holds,
}

#[derive(Clone)]
pub enum Holds {
    /// A skill's folder, or a file.
    Files,
    /// A server, a command or a subagent in a settings file, or one entry of a list of hooks.
    Entry(Value),
    /// Nothing that gstack can read, for this reason.
    Fault(String),
}

/// By harness. What several harnesses share is listed once.
pub fn find(store: &Store, ledger: &Ledger) -> Result<Vec<Unmanaged>> {
    // An imported original belongs to its pack, even where the ledger cannot hold it.
    let originals = Originals::read(store.site)?.map(|originals| originals.originals).unwrap_or_default();
    let mut kept = HashSet::new();
    for original in originals.iter().filter(|original| original.role == Role::Kept) {
        let place = &original.places[0];
        kept.insert((&place.file, place.part.as_ref().and_then(|part| part.keys().last())));
    }
    let mut found = Vec::new();
    for spot in search(store, ledger, &usual_harnesses(store), &[])? {
        let key = match spot.holds {
            Holds::Fault(_) => continue,
            Holds::Entry(_) => Some(&spot.name),
            Holds::Files => None,
        };
        if !kept.contains(&(&spot.file, key)) {
            let (harness, path) = (spot.adapter.name.clone(), store.shown(spot.path.as_str()).into());
            found.push(Unmanaged { kind: spot.kind, name: spot.name, harness, path });
        }
    }
    Ok(found)
}

/// The harnesses whose folders are searched unless others are named. In a project, a folder such as `data` is more
/// likely the project's own than a harness's.
pub fn usual_harnesses<'a>(store: &Store<'a>) -> Vec<&'a Adapter> {
    let is_clearly_its_own =
        |adapter: &&Adapter| store.site.scope == Scope::User || adapter.paths.project.starts_with('.');
    store.adapters.all().filter(is_clearly_its_own).collect()
}

/// All that these harnesses have and no install owns, besides instruction files. An original among `also` is found
/// until gstack has written it.
pub fn search<'a>(
    store: &Store,
    ledger: &Ledger,
    adapters: &[&'a Adapter],
    also: &[Original],
) -> Result<Vec<Spot<'a>>> {
    let owned = Owned::of(store, ledger, also);
    let mut finder = Finder { store, owned, visited: HashSet::new(), faulty: HashSet::new(), found: Vec::new() };
    for adapter in adapters {
        if let Some(folder) = finder.visit(adapter, Kind::Skill, adapter.paths.skills.clone().into())? {
            finder.add_skills(&folder, 0)?;
        }
        let rule_files = adapter.rules.as_ref().and_then(|rules| rules.files.as_ref());
        let rule_files = rule_files.filter(|files| store.site.scope == Scope::Project || !files.only_in_projects);
        let pages = [
            (Kind::Command, adapter.commands.as_ref().map(|commands| &commands.file), &adapter.import.commands[..]),
            (Kind::Agent, adapter.agents.as_ref().map(|agents| &agents.file), &adapter.import.agents[..]),
            (Kind::Rule, rule_files.map(|files| &files.file), &[]),
        ];
        for (kind, file, further) in pages {
            for pattern in finder.places(file.map(|file| file.pattern().clone()), further) {
                finder.add_pages(adapter, kind, pattern.as_str())?;
            }
        }
        finder.add_entries(adapter)?;
        finder.add_hooks(adapter)?;
    }
    Ok(finder.found)
}

struct Finder<'s, 'a> {
    store: &'s Store<'s>,
    owned: Owned,
    visited: HashSet<(Kind, Utf8PathBuf)>,
    /// The paths that have a fault among `found`. One file can list several kinds of item, and is named only once.
    faulty: HashSet<Utf8PathBuf>,
    found: Vec<Spot<'a>>,
}

impl<'a> Spot<'a> {
    pub fn new(store: &Store, adapter: &'a Adapter, kind: Kind, file: ScopePath) -> Result<Self> {
        let path = adapter.locate(store.places, store.site.scope, &file)?;
        let name = path.file_name().unwrap_or_default().into();
        Ok(Self { adapter, kind, name, file, path, holds: Holds::Files })
    }

    /// Where it lies, links resolved. A project's links must not lead gstack to a person's private files.
    pub fn resolve(&self, store: &Store) -> Result<Utf8PathBuf> {
        match store.boundary.resolve(&self.path) {
            Ok(real) => Ok(real),
            Err(error) if error.is::<Hinted>() => bail!("it is a link that leads out of the project"),
            Err(error) => bail!("it cannot be reached: {}", error.root_cause()),
        }
    }

    /// What a folder holds, without its dot-files.
    fn entries(&self) -> Result<Vec<Self>> {
        let mut entries = Vec::new();
        for path in files::entries(&self.path) {
            if let Some(name) = path.file_name().filter(|name| !name.starts_with('.')).map(String::from) {
                let file = RelPath::try_from(join(self.file.as_str(), &name))?.into();
                entries.push(Self { adapter: self.adapter, kind: self.kind, name, file, path, holds: Holds::Files });
            }
        }
        Ok(entries)
    }
}

impl<'a> Finder<'_, 'a> {
    /// The place that gstack writes to, then those of an adapter's further places that count in this scope.
    fn places(&self, usual: Option<RelPath>, further: &[ScopePath]) -> Vec<ScopePath> {
        let counts = |file: &&ScopePath| self.store.site.scope == Scope::Project || file.split().0 == Anchor::Harness;
        usual.map(ScopePath::from).into_iter().chain(further.iter().filter(counts).cloned()).collect()
    }

    /// The folder or file, if it exists, is in bounds, and no other harness has led to it by the same path.
    fn visit(&mut self, adapter: &'a Adapter, kind: Kind, file: ScopePath) -> Result<Option<Spot<'a>>> {
        let spot = Spot::new(self.store, adapter, kind, file)?;
        let is_new = spot.path.exists() && self.visited.insert((kind, spot.path.clone()));
        Ok(if is_new && self.resolve(&spot).is_some() { Some(spot) } else { None })
    }

    /// `None`, with a fault, if the spot is out of bounds.
    fn resolve(&mut self, spot: &Spot<'a>) -> Option<Utf8PathBuf> {
        let resolved = spot.resolve(self.store);
        if let Err(error) = &resolved {
            self.add_fault(spot, &error.to_string());
        }
        resolved.ok()
    }

    fn add_fault(&mut self, spot: &Spot<'a>, reason: &str) {
        if self.faulty.insert(spot.path.clone()) {
            self.found.push(Spot { holds: Holds::Fault(reason.into()), ..spot.clone() });
        }
    }

    /// `depth` is that of the folders for topics around it.
    fn add_skills(&mut self, folder: &Spot<'a>, depth: usize) -> Result<()> {
        for skill in folder.entries()?.into_iter().filter(|skill| !skill.path.is_file()) {
            let entry_file = skill.path.join(ENTRY_FILE);
            let holds_skills = || files::entries(&skill.path).any(|inner| inner.join(ENTRY_FILE).is_file());
            if entry_file.is_file() {
                if !self.owned.has(&entry_file, OwnedPart::Whole) {
                    self.found.push(skill);
                }
            } else if !skill.path.exists() {
                self.add_fault(&skill, "it is a link that leads nowhere");
            } else if depth == TOPIC_DEPTH || !holds_skills() {
                self.add_fault(&skill, &format!("it has no {ENTRY_FILE}"));
            } else if self.resolve(&skill).is_some() {
                self.add_skills(&skill, depth + 1)?;
            }
        }
        Ok(())
    }

    /// `pattern` is a path with `{name}` in it.
    fn add_pages(&mut self, adapter: &'a Adapter, kind: Kind, pattern: &str) -> Result<()> {
        let Some((start, end)) = pattern.split_once(ROUTER_NAME) else { return Ok(()) };
        let Ok(folder) = RelPath::try_from(files::split(start).0.to_owned()) else { return Ok(()) };
        let Some(folder) = self.visit(adapter, kind, folder.into())? else { return Ok(()) };
        for page in self.files_below(&folder, &mut Vec::new())? {
            let name = page.file.as_str().strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
            if let Some(name) = name.map(|name| name.replace('/', ":"))
                && !pack::is_about_its_folder(&page.name)
                && !self.owned.has(&page.path, OwnedPart::Whole)
            {
                self.found.push(Spot { name, ..page });
            }
        }
        Ok(())
    }

    /// `above` has the folders on the way here, so that a link back to one of them is not followed.
    fn files_below(&mut self, folder: &Spot<'a>, above: &mut Vec<Utf8PathBuf>) -> Result<Vec<Spot<'a>>> {
        let mut found = Vec::new();
        match self.resolve(folder) {
            Some(real) if !above.contains(&real) && above.len() < limits::FOLDER_DEPTH => above.push(real),
            _ => return Ok(found),
        }
        for entry in folder.entries()? {
            if entry.path.is_dir() { found.extend(self.files_below(&entry, above)?) } else { found.push(entry) }
        }
        above.pop();
        Ok(found)
    }

    /// The servers, and the commands and subagents that the same files list.
    fn add_entries(&mut self, adapter: &'a Adapter) -> Result<()> {
        let Some(mcp) = &adapter.mcp else { return Ok(()) };
        let mut tables = vec![(Kind::Mcp, &mcp.key)];
        for kind in [Kind::Command, Kind::Agent] {
            tables.extend(adapter.import.table_of(kind).map(|table| (kind, &table.key)));
        }
        let usual = adapter.servers_file(mcp, self.store.site.scope, Some(self.store.places))?;
        for file in self.places(Some(usual), &adapter.import.servers) {
            let Some(spot) = self.visit(adapter, Kind::Mcp, file)? else { continue };
            for &(kind, key) in &tables {
                let spot = Spot { kind, ..spot.clone() };
                for (name, entry) in self.read_table(&spot, key) {
                    // JSON has no comments, so people write them as keys.
                    let is_a_comment = name.starts_with(['$', '/', '_']);
                    if !is_a_comment && !self.owned.has(&spot.path, OwnedPart::Key(vec![key.clone(), name.clone()])) {
                        self.found.push(Spot { name, holds: Holds::Entry(entry), ..spot.clone() });
                    }
                }
            }
        }
        Ok(())
    }

    fn add_hooks(&mut self, adapter: &'a Adapter) -> Result<()> {
        // A module is a program, which lists no hooks.
        let Some(hooks) = adapter.hooks.as_ref().filter(|hooks| hooks.format != HookFormat::Module) else {
            return Ok(());
        };
        let mut paths = self.places(None, &adapter.import.hooks);
        match hooks.folder() {
            None => paths.push(RelPath::try_from(hooks.file(""))?.into()),
            Some(folder) => {
                let folder = Spot::new(self.store, adapter, Kind::Hook, RelPath::try_from(folder.to_owned())?.into())?;
                let files = folder.entries()?.into_iter().filter(|file| file.path.extension() == Some("json"));
                paths.extend(files.map(|file| file.file));
            }
        }
        for path in paths {
            let Some(spot) = self.visit(adapter, Kind::Hook, path)? else { continue };
            for (event, entries) in self.read_table(&spot, HOOKS_KEY) {
                let mut seen = HashSet::new();
                for entry in json::items(&entries) {
                    let hash = hashes_of(entry).lf;
                    if seen.insert(hash) && !self.owned.has(&spot.path, OwnedPart::ListEntry(hash)) {
                        self.found.push(Spot {
                            name: event.clone(),
                            holds: Holds::Entry(entry.clone()),
                            ..spot.clone()
                        });
                    }
                }
            }
        }
        Ok(())
    }

    /// The table under one key of a settings file. A file that cannot be read has none, as its harness finds too.
    fn read_table(&mut self, spot: &Spot<'a>, key: &str) -> Map<String, Value> {
        let part = Part::Key(vec![key.into()]);
        let read = || {
            let text = SharedText::read(&spot.resolve(self.store)?)?.text;
            let document = Document::parse(Syntax::of(spot.path.as_str(), &part), text)?;
            anyhow::Ok(document.values_at(&part)?.first().and_then(Value::as_object).cloned().unwrap_or_default())
        };
        match read() {
            Ok(table) => table,
            Err(error) => {
                self.add_fault(spot, &format!("{error:#}"));
                Map::new()
            }
        }
    }
}
