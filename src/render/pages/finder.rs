//! Finds the instruction files that each harness reads, and the one that it would choose for its rules.

use std::collections::HashSet;
use std::sync::LazyLock;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use regex::bytes::Regex;

use super::imported;
use super::instructions::own_files;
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

/// An instruction file that a harness may read.
#[derive(Clone)]
pub struct File {
    pub path: ScopePath,
    /// Where it lies, links resolved.
    pub real: Utf8PathBuf,
    /// Its text outside gstack's sections. `None` if it does not exist, or gstack created it.
    pub users_text: Option<String>,
}

/// The file that a harness with no rule files of its own would take its rules from, if it were the only one.
#[derive(Clone)]
pub struct Choice {
    pub file: File,
    /// What makes the harness read the file, where it would not do so by itself.
    pub helper: Option<(Slot, Content)>,
}

/// How a harness comes to read a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum How {
    Directly,
    /// Only while the files before it in its list are missing.
    AsFallback,
}

pub struct Finder<'a> {
    places: &'a Places,
    setting: Setting<'a>,
    /// The imported files that take no rules of another harness, and that a new file may hide.
    passed_over: Vec<Utf8PathBuf>,
}

impl<'a> Finder<'a> {
    pub fn new(places: &'a Places, setting: Setting<'a>) -> Result<Self> {
        Ok(Self { places, setting, passed_over: imported::passed_over(setting)? })
    }

    /// The choice of each harness that `is_wanted`.
    pub fn choices(&self, is_wanted: impl Fn(&Adapter) -> bool) -> Result<Vec<(&'a Adapter, Choice)>> {
        let mut choices = Vec::new();
        for adapter in self.setting.adapters.iter().filter(|adapter| is_wanted(adapter)) {
            choices.extend(self.choice(adapter)?.map(|choice| (adapter, choice)));
        }
        Ok(choices)
    }

    /// Whether it is a file of the user's that no new file may hide.
    fn must_stay_in_sight(&self, file: &File) -> bool {
        file.users_text.is_some() && !self.passed_over.contains(&file.real)
    }

    fn choice(&self, adapter: &Adapter) -> Result<Option<Choice>> {
        let Some(rules) = adapter.rules.as_ref().filter(|rules| own_files(rules, self.setting.scope).is_none()) else {
            return Ok(None);
        };
        let lists = self.lists(adapter)?;
        if let Some(file) = lists.iter().flatten().find(|file| self.must_stay_in_sight(file)) {
            return Ok(Some(Choice { file: file.clone(), helper: None }));
        }
        let usual = rules.instructions(self.setting.scope).and_then(|instructions| instructions.creates.as_ref());
        let all = || lists.iter().flatten();
        let Some(new) = all().find(|file| Some(&file.path) == usual).or(all().next()) else { return Ok(None) };
        if let Some(SettingKey { file, key }) = &rules.fallback_setting
            && self.setting.scope == Scope::Project
            && let Some(hidden) = self.hidden_by(new)?
        {
            let names = Content::value(vec![hidden.path.split().1].into());
            return Ok(Some(Choice {
                helper: Some((Slot::part(file.clone(), Part::Key(key.clone())), names)),
                file: hidden,
            }));
        }
        Ok(Some(Choice { file: new.clone(), helper: None }))
    }

    /// The user's file that some harness would no longer read once `new` exists.
    fn hidden_by(&self, new: &File) -> Result<Option<File>> {
        for adapter in self.setting.adapters.iter() {
            for list in self.lists(adapter)? {
                let is_before =
                    list.iter().take_while(|file| file.users_text.is_none()).any(|file| file.real == new.real);
                if is_before && let Some(hidden) = list.into_iter().find(|file| self.must_stay_in_sight(file)) {
                    return Ok(Some(hidden));
                }
            }
        }
        Ok(None)
    }

    /// The files that a harness reads, once those for which `will_exist` holds are there too.
    pub fn files_seen(&self, adapter: &Adapter, will_exist: &dyn Fn(&File) -> bool) -> Result<Vec<(File, How)>> {
        let mut seen = Vec::new();
        for list in self.lists(adapter)? {
            if let Some(at) = list.iter().position(|file| file.users_text.is_some() || will_exist(file)) {
                let is_fallback = at > 0 && at + 1 == list.len();
                seen.push((list[at].clone(), if is_fallback { How::AsFallback } else { How::Directly }));
            }
        }
        if adapter.rules.as_ref().is_some_and(|rules| rules.imports) {
            // Each round follows the imports of the files that the round before it found.
            let mut followed = 0;
            for _ in 0..IMPORT_DEPTH {
                let found = seen.len();
                for at in followed..found {
                    for imported in self.imports(adapter, &seen[at].0)? {
                        if seen.iter().all(|(file, _)| file.real != imported.real) {
                            seen.push((imported, How::Directly));
                        }
                    }
                }
                followed = found;
            }
        }
        Ok(seen)
    }

    /// The files of the scope that a file names as in `@notes.md`.
    fn imports(&self, adapter: &Adapter, file: &File) -> Result<Vec<File>> {
        static IMPORT: LazyLock<Regex> = LazyLock::new(|| text::regex(r"(?m)(?:^|\s)@([\w./~-]+\.md)\b"));
        let text = file.users_text.as_deref().unwrap_or_default();
        let base = &self.places.site(self.setting.scope).base;
        let outline = Outline::of(text);
        let mut files = Vec::new();
        // A file is read once, however often it is named.
        let mut named = HashSet::new();
        for name in IMPORT.captures_iter(text.as_bytes()).filter_map(|found| found.get(1)) {
            if outline.is_in_code(name.start()) {
                continue;
            }
            let path = match text[name.range()].strip_prefix("~/") {
                Some(rest) => self.places.user.base.join(rest),
                None => file.real.with_file_name("").join(&text[name.range()]),
            };
            if let Ok(real) = files::resolve(&path)
                && let Some(inside) = files::below(base.as_str(), real.as_str())
                && let Ok(path) = ScopePath::in_scope(inside)
                && named.insert(path.clone())
            {
                files.extend(self.look(adapter, path)?);
            }
        }
        Ok(files)
    }

    /// The harness's lists of instruction files. It reads the first file of each that exists.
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

    /// The names that the harness's settings give its instruction files. A project's setting goes before the user's.
    fn names_in_settings(&self, adapter: &Adapter, rules: &Rules) -> Result<Vec<String>> {
        let Some(SettingKey { file, key }) = &rules.names_setting else { return Ok(Vec::new()) };
        let part = Part::Key(key.clone());
        for scope in [self.setting.scope, Scope::User] {
            let text = read(&adapter.root(self.places, scope)?.join(&**file));
            let Ok(document) = Document::parse(Syntax::of(file, &part), text) else { continue };
            if let Ok([names]) = document.values_at(&part) {
                return Ok(json::one_or_many(names).iter().map(|name| json::text(name).to_owned()).collect());
            }
        }
        Ok(Vec::new())
    }

    /// `None` for a file that a link leads out of the project, where gstack does not write.
    fn look(&self, adapter: &Adapter, path: ScopePath) -> Result<Option<File>> {
        let site = self.places.site(self.setting.scope);
        let absolute = adapter.locate(self.places, site.scope, &path)?;
        let Ok(real) = site.boundary.resolve(&absolute) else { return Ok(None) };
        files::refuse_unmade_link(&real)?;
        let users_text = read(&real).and_then(|text| {
            let rest = Document::without_sections(&text);
            let has_only_sections = rest != text && rest.trim().is_empty();
            if has_only_sections { None } else { Some(rest) }
        });
        Ok(Some(File { path, real, users_text }))
    }
}

fn read(path: &Utf8Path) -> Option<String> {
    Some(String::from_utf8_lossy(&files::read_bounded(path, limits::SHARED_BYTES).ok()?).into())
}
