//! Chooses the instruction file that takes a harness's rules.
//!
//! Harnesses read each other's files, and some read a file only while another is missing. The choice has each rule reach
//! each harness once, and never creates a file that hides one of the user's.

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use regex::bytes::Regex;

use super::imported;
use crate::adapter::Adapter;
use crate::adapter::pages::{Rules, SettingKey};
use crate::config::{Places, Scope};
use crate::files::{self, RelPath};
use crate::pack::markdown::Outline;
use crate::render::Setting;
use crate::slot::{Content, Document, Part, ScopePath, Slot, Syntax};
use crate::{json, limits, text};

/// How many imports deep the harnesses follow.
const IMPORT_DEPTH: usize = 4;

/// Where a harness's rules go, if not into its own rule files.
pub struct Destination {
    pub file: ScopePath,
    /// Where it lies, links resolved. Empty with no disk to look at.
    pub real: Utf8PathBuf,
    /// How many bytes of rules the file can take before one of its readers cuts it off.
    pub room: usize,
    /// What makes the harness read the file, where it would not surely do so by itself.
    pub helper: Option<(Slot, Content)>,
}

/// An instruction file that a harness may read.
#[derive(Clone)]
struct File {
    path: ScopePath,
    real: Utf8PathBuf,
    /// Its text outside gstack's sections. `None` if it does not exist, or gstack created it.
    users_text: Option<String>,
}

pub fn destination(adapter: &Adapter, setting: Setting) -> Result<Option<Destination>> {
    let Some(rules) = &adapter.rules else { return Ok(None) };
    let Some(places) = setting.places else {
        // With no disk to look at, nobody has any instructions yet.
        let usual = rules.instructions(setting.scope).and_then(|instructions| instructions.creates.clone());
        let file = if has_own_files(rules, setting.scope) { None } else { usual };
        let room = rules.limit.unwrap_or(usize::MAX);
        return Ok(file.map(|file| Destination { file, real: Utf8PathBuf::new(), room, helper: None }));
    };
    let finder = Finder::new(places, setting)?;
    let homes = finder.homes(|other| setting.harnesses.contains(&other.name) || other.name == adapter.name)?;

    // A file that takes another harness's rules, and that this one reads too, serves both.
    let is_a_home = |file: &File| homes.iter().any(|(_, home)| home.file.real == file.real);
    let is_anothers =
        |file: &File| homes.iter().any(|(other, home)| other.name != adapter.name && home.file.real == file.real);
    let own = homes.iter().find(|(owner, _)| owner.name == adapter.name).map(|(_, home)| home.clone());
    let seen = finder.files_seen(adapter, &is_a_home)?;
    let shared = seen
        .into_iter()
        .find(|(file, _)| is_anothers(file) && own.as_ref().is_none_or(|own| own.file.real != file.real));
    let Home { file, helper } = match (shared, own) {
        (Some((file, How::AsFallback)), _) if rules.imports => {
            Home { helper: import_of(&file, rules, setting.scope), file }
        }
        (Some((file, _)), _) => Home { file, helper: None },
        (None, Some(own)) => own,
        (None, None) => return Ok(None),
    };

    let readers = homes.iter().filter(|(_, home)| home.file.real == file.real);
    let limit = readers.filter_map(|(reader, _)| reader.rules.as_ref()?.limit).min();
    let room = match limit {
        Some(limit) if setting.scope == Scope::Project => {
            limit.saturating_sub(file.users_text.as_ref().map_or(0, String::len))
        }
        _ => usize::MAX,
    };
    Ok(Some(Destination { file: file.path, real: file.real, room, helper }))
}

/// For each of these harnesses, the instruction files that it reads by itself once the pack is installed, links resolved.
pub fn files_read(adapters: &[&Adapter], setting: Setting) -> Result<HashMap<String, Vec<Utf8PathBuf>>> {
    let mut read = HashMap::new();
    let Some(places) = setting.places else { return Ok(read) };
    let finder = Finder::new(places, setting)?;
    let homes = finder.homes(|other| setting.harnesses.contains(&other.name))?;
    for adapter in adapters {
        let seen = finder.files_seen(adapter, &|file| homes.iter().any(|(_, home)| home.file.real == file.real))?;
        read.insert(adapter.name.clone(), seen.into_iter().map(|(file, _)| file.real).collect());
    }
    Ok(read)
}

pub fn has_own_files(rules: &Rules, scope: Scope) -> bool {
    rules.files.as_ref().is_some_and(|files| scope == Scope::Project || !files.only_in_projects)
}

/// A fallback is dropped as soon as anybody adds the harness's own file, even a personal one. An import holds.
fn import_of(file: &File, rules: &Rules, scope: Scope) -> Option<(Slot, Content)> {
    let name = file.path.split().1;
    let own_file = rules.instructions(scope)?.creates.clone()?;
    Some((Slot::part(own_file, Part::Section(format!("import {name}"))), Content::section(&format!("@{name}"))))
}

/// The file that a harness with no rule files of its own would take its rules from, if it were the only one.
#[derive(Clone)]
struct Home {
    file: File,
    helper: Option<(Slot, Content)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum How {
    Directly,
    /// Only while the files before it in its list are missing.
    AsFallback,
}

struct Finder<'a> {
    places: &'a Places,
    setting: Setting<'a>,
    /// The imported files that take no rules of another harness, and that a new file may hide.
    passed_over: Vec<Utf8PathBuf>,
}

impl<'a> Finder<'a> {
    fn new(places: &'a Places, setting: Setting<'a>) -> Result<Self> {
        Ok(Self { places, setting, passed_over: imported::passed_over(setting)? })
    }

    fn homes(&self, counts: impl Fn(&Adapter) -> bool) -> Result<Vec<(&'a Adapter, Home)>> {
        let mut homes = Vec::new();
        for adapter in self.setting.adapters.iter().filter(|adapter| counts(adapter)) {
            homes.extend(self.home(adapter)?.map(|home| (adapter, home)));
        }
        Ok(homes)
    }

    /// Whether it is a file of the user's that must stay in sight.
    fn counts(&self, file: &File) -> bool {
        file.users_text.is_some() && !self.passed_over.contains(&file.real)
    }

    fn home(&self, adapter: &Adapter) -> Result<Option<Home>> {
        let Some(rules) = adapter.rules.as_ref().filter(|rules| !has_own_files(rules, self.setting.scope)) else {
            return Ok(None);
        };
        let lists = self.lists(adapter)?;
        if let Some(file) = lists.iter().flatten().find(|file| self.counts(file)) {
            return Ok(Some(Home { file: file.clone(), helper: None }));
        }
        let usual = rules.instructions(self.setting.scope).and_then(|instructions| instructions.creates.as_ref());
        let all = || lists.iter().flatten();
        let Some(new) = all().find(|file| Some(&file.path) == usual).or(all().next()) else { return Ok(None) };
        if let Some(SettingKey { file, key }) = &rules.fallback_setting
            && self.setting.scope == Scope::Project
            && let Some(hidden) = self.hidden_by(new)?
        {
            let names = Content::value(vec![hidden.path.split().1].into());
            return Ok(Some(Home {
                helper: Some((Slot::part(file.clone(), Part::Key(key.clone())), names)),
                file: hidden,
            }));
        }
        Ok(Some(Home { file: new.clone(), helper: None }))
    }

    /// The user's file that some harness would no longer read once `new` exists.
    fn hidden_by(&self, new: &File) -> Result<Option<File>> {
        for adapter in self.setting.adapters.iter() {
            for list in self.lists(adapter)? {
                let is_before =
                    list.iter().take_while(|file| file.users_text.is_none()).any(|file| file.real == new.real);
                if is_before && let Some(hidden) = list.into_iter().find(|file| self.counts(file)) {
                    return Ok(Some(hidden));
                }
            }
        }
        Ok(None)
    }

    /// The files that a harness reads, once those for which `will_exist` holds are there too.
    fn files_seen(&self, adapter: &Adapter, will_exist: &dyn Fn(&File) -> bool) -> Result<Vec<(File, How)>> {
        let mut seen = Vec::new();
        for list in self.lists(adapter)? {
            if let Some(at) = list.iter().position(|file| file.users_text.is_some() || will_exist(file)) {
                let is_fallback = at > 0 && at + 1 == list.len();
                seen.push((list[at].clone(), if is_fallback { How::AsFallback } else { How::Directly }));
            }
        }
        if adapter.rules.as_ref().is_some_and(|rules| rules.imports) {
            let mut next = 0;
            for _ in 0..IMPORT_DEPTH {
                let end = seen.len();
                for at in std::mem::replace(&mut next, end)..end {
                    for imported in self.imports(adapter, &seen[at].0)? {
                        if seen.iter().all(|(file, _)| file.real != imported.real) {
                            seen.push((imported, How::Directly));
                        }
                    }
                }
            }
        }
        Ok(seen)
    }

    fn imports(&self, adapter: &Adapter, file: &File) -> Result<Vec<File>> {
        static IMPORT: LazyLock<Regex> = LazyLock::new(|| text::regex(r"(?m)(?:^|\s)@([\w./~-]+\.md)\b"));
        let (text, base) = (file.users_text.as_deref().unwrap_or_default(), &self.places.site(self.setting.scope).base);
        let (outline, mut files) = (Outline::of(text), Vec::new());
        // A file is read once, however often it is named.
        let mut named = std::collections::HashSet::new();
        for name in IMPORT
            .captures_iter(text.as_bytes())
            .filter_map(|found| found.get(1))
            .filter(|name| !outline.is_in_code(name.start()))
        {
            let path = match text[name.range()].strip_prefix("~/") {
                Some(rest) => self.places.user.base.join(rest),
                None => file.real.with_file_name("").join(&text[name.range()]),
            };
            if let Some(inside) =
                files::resolve(&path).ok().as_ref().and_then(|real| files::below(base.as_str(), real.as_str()))
                && let Ok(path) = ScopePath::in_scope(inside)
                && named.insert(path.clone())
            {
                files.extend(self.look(adapter, path)?);
            }
        }
        Ok(files)
    }

    /// The harness reads the first file that exists of each list.
    fn lists(&self, adapter: &Adapter) -> Result<Vec<Vec<File>>> {
        let Some(rules) = &adapter.rules else { return Ok(Vec::new()) };
        let mut lists =
            rules.instructions(self.setting.scope).map(|instructions| instructions.reads.clone()).unwrap_or_default();
        let names = self.names_in_settings(adapter, rules)?;
        if !names.is_empty() {
            let in_place = |name: &String| match self.setting.scope {
                Scope::Project => ScopePath::in_scope(name).ok(),
                Scope::User => RelPath::try_from(name.clone()).ok().map(ScopePath::from),
            };
            lists = names.iter().filter_map(in_place).map(|path| vec![path]).collect();
        }
        let mut found = Vec::new();
        for list in lists {
            let files = list.into_iter().map(|path| self.look(adapter, path)).collect::<Result<Vec<_>>>()?;
            found.push(files.into_iter().flatten().collect());
        }
        Ok(found)
    }

    /// A project's setting goes before the user's.
    fn names_in_settings(&self, adapter: &Adapter, rules: &Rules) -> Result<Vec<String>> {
        let Some(SettingKey { file, key }) = &rules.names_setting else { return Ok(Vec::new()) };
        let part = Part::Key(key.clone());
        for scope in [self.setting.scope, Scope::User] {
            let text = read(&adapter.root(self.places, scope)?.join(&**file));
            let Ok(document) = Document::parse(Syntax::of(file, &part), text) else { continue };
            if let Ok([names]) = document.values_at(&part) {
                let names = names.as_array().map_or(std::slice::from_ref(names), Vec::as_slice);
                return Ok(names.iter().map(|name| json::text(name).to_owned()).collect());
            }
        }
        Ok(Vec::new())
    }

    /// `None` for a file that a link leads out of the project, where gstack does not write.
    fn look(&self, adapter: &Adapter, path: ScopePath) -> Result<Option<File>> {
        let site = self.places.site(self.setting.scope);
        let absolute = adapter.locate(self.places, site.scope, &path)?;
        let Ok(real) = site.boundary.resolve(&absolute) else { return Ok(None) };
        let users_text = read(&real).and_then(|text| {
            let rest = Document::without_sections(&text);
            (rest == text || !rest.trim().is_empty()).then_some(rest)
        });
        Ok(Some(File { path, real, users_text }))
    }
}

fn read(path: &Utf8Path) -> Option<String> {
    Some(String::from_utf8_lossy(&files::read_bounded(path, limits::SHARED_BYTES).ok()?).into())
}
