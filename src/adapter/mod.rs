//! What gstack knows of each harness. It is all data: a harness is a folder with an `adapter.toml`, or a row of a table.

pub mod import;
pub mod package;
pub mod pages;
pub mod runnable;
pub mod setup;
mod spec;
mod table;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Deref;

use anyhow::Result;
use camino::Utf8PathBuf;
use runnable::Mcp;
pub use spec::{AdapterSpec, HideFile, Mapping, Quirk, ROUTER_NAME, Subagents, Verb};

use crate::config::{Places, Scope, Site, parse_toml};
use crate::diagnostic::{Diagnostic, fault};
use crate::error::hinted;
use crate::files::RelPath;
use crate::slot::{Anchor, Part, ScopePath, Slot};
use crate::{embedded, files, limits, text};

/// The folder of the files that pages refer to: in a harness's folder, or after a dot in a scope's.
pub const FILES_FOLDER: &str = "g-stack/files";
const SPEC_FILE: &str = "adapter.toml";
const CHECKED: &str = "the tests load every built-in harness";

/// Texts, by the names of their files.
type Files = BTreeMap<Cow<'static, str>, Cow<'static, str>>;

#[derive(Debug)]
pub struct Adapter {
    pub name: String,
    spec: AdapterSpec,
    /// The files of its folder, such as `verbs.md` and the glue templates.
    pub files: Files,
    /// Where it lies, if the user added it.
    pub folder: Option<Utf8PathBuf>,
    form: Form,
}

#[derive(Debug)]
enum Form {
    /// It has an `adapter.toml`.
    Full,
    /// A row of the table, with what the adapter of the shared folder says of that folder.
    Row { shared_title: String, shared_folder: RelPath },
}

impl Deref for Adapter {
    type Target = AdapterSpec;

    fn deref(&self) -> &AdapterSpec {
        &self.spec
    }
}

impl Adapter {
    /// The harness's folder in a scope, as an absolute path.
    pub fn root(&self, places: &Places, scope: Scope) -> Result<Utf8PathBuf> {
        let site = places.site(scope);
        if scope == Scope::Project {
            return Ok(site.base.join(&*self.paths.project));
        }
        for moved in &self.paths.moved_by {
            if let Some(folder) = places.environment.folder(&moved.variable)? {
                return Ok(files::join(folder.as_str(), moved.join.as_deref().unwrap_or_default()).into());
            }
        }
        Ok(site.base.join(&*self.paths.user))
    }

    /// One of the harness's files in a scope, as an absolute path with its links not resolved.
    pub fn locate(&self, places: &Places, scope: Scope, file: &ScopePath) -> Result<Utf8PathBuf> {
        Ok(match file.split() {
            (Anchor::Harness, rest) => self.root(places, scope)?.join(rest),
            (Anchor::Scope, rest) => places.site(scope).base.join(rest),
        })
    }

    /// The file that lists its MCP servers. The user's may be another once a variable has moved the harness's folder.
    pub fn servers_file(&self, mcp: &Mcp, scope: Scope, places: Option<&Places>) -> Result<RelPath> {
        if let (Scope::User, Some(moved_file), Some(places)) = (scope, &mcp.moved_file, places) {
            for moved in &self.paths.moved_by {
                if places.environment.folder(&moved.variable)?.is_some() {
                    return Ok(moved_file.clone());
                }
            }
        }
        Ok(mcp.file(scope).clone())
    }

    /// Every folder of skills that the harness loads in a scope, its own first.
    pub fn skill_folders(&self, places: &Places, scope: Scope) -> Result<Vec<Utf8PathBuf>> {
        let others = if scope == Scope::User { &self.scans.user } else { &self.scans.project };
        let mut folders = vec![self.root(places, scope)?.join(&*self.paths.skills)];
        folders.extend(others.iter().map(|folder| places.site(scope).base.join(&**folder)));
        Ok(folders)
    }

    /// Whether a slot is in one of the places where gstack puts a pack's items today.
    pub fn may_own(&self, slot: &Slot) -> bool {
        if self.may_run_from(slot) || self.has_in_package(slot.file.as_str()) {
            return true;
        }
        let path = slot.file.as_str();
        let in_a_skill = files::below(&self.paths.skills, path).is_some_and(|rest| rest.contains('/'));
        self.has_place_for_page(slot)
            || slot.part.is_none() && (in_a_skill || self.glue.iter().any(|glue| glue.could_be(path)))
    }

    /// Whether a slot may hold a command, a subagent, a rule, or a file that one of those refers to.
    fn has_place_for_page(&self, slot: &Slot) -> bool {
        let (path, rules) = (slot.file.as_str(), self.rules.as_ref());
        match slot.part.as_deref() {
            // Only gstack's comments make a section.
            Some(Part::Section(_)) => true,
            Some(part) => rules
                .and_then(|rules| rules.fallback_setting.as_ref())
                .is_some_and(|setting| *setting.file == *path && setting.key == part.keys()),
            None => {
                let rule_file = rules.and_then(|rules| Some(&rules.files.as_ref()?.file));
                let files = [
                    self.commands.as_ref().map(|commands| &commands.file),
                    self.agents.as_ref().map(|agents| &agents.file),
                    rule_file,
                ];
                let is_brought = files::below(FILES_FOLDER, path.strip_prefix("{scope}/.").unwrap_or(path)).is_some();
                is_brought || files.into_iter().flatten().any(|file| file.could_be(path))
            }
        }
    }

    /// One of its files, as it is shown to the user.
    pub fn shown(&self, file: &str) -> String {
        self.folder
            .as_ref()
            .map_or_else(|| format!("adapters/{}/{file}", self.name), |folder| files::shown(&folder.join(file)).into())
    }

    /// The adapters that ship inside the program, sorted by name.
    fn built_in() -> Vec<Self> {
        let specs: BTreeMap<String, AdapterSpec> = serde_json::from_str(embedded::ADAPTER_SPECS).expect(CHECKED);
        specs.into_iter().map(|(name, spec)| Self::embedded(name, spec)).collect()
    }

    fn embedded(name: String, spec: AdapterSpec) -> Self {
        let mut files = Files::new();
        for (path, bytes) in embedded::files(embedded::ADAPTERS.get_dir(&name).expect(CHECKED)) {
            // What is not text is a file manager's, left in the checkout.
            if let Ok(text) = str::from_utf8(bytes) {
                files.insert(files::split(path).1.into(), text.into());
            }
        }
        Self { name, spec, files, folder: None, form: Form::Full }
    }

    fn read(folder: Utf8PathBuf) -> Result<Self> {
        let mut files = Files::new();
        for path in files::entries(&folder).filter(|path| path.is_file()) {
            let name = path.file_name().unwrap_or_default();
            let bytes = files::read_optional(&path, limits::CONFIG_BYTES)?.unwrap_or_default();
            match Diagnostic::decode(fault::INVALID_CONFIG, path.as_str(), &bytes) {
                Ok(text) => drop(files.insert(name.to_owned().into(), text::clean(text).into())),
                Err(fault) if matches!(path.extension(), Some("toml" | "md")) && !name.starts_with('.') => {
                    return Err(fault.into());
                }
                // What a file manager leaves behind.
                Err(_) => {}
            }
        }
        let text = files.get(SPEC_FILE).map_or("", |text| text);
        let spec = parse_toml(folder.join(SPEC_FILE).as_str(), text.as_bytes())?;
        let name = folder.file_name().unwrap_or_default().to_lowercase();
        Ok(Self { name, spec, files, folder: Some(folder), form: Form::Full })
    }

    /// Whether a list of harnesses, in which none means all, covers this one.
    pub fn is_among(&self, names: &[String]) -> bool {
        names.is_empty() || names.iter().any(|name| self.goes_by(name))
    }

    fn goes_by(&self, name: &str) -> bool {
        [&self.name].into_iter().chain(&self.aliases).any(|own| own.eq_ignore_ascii_case(name))
    }

    pub fn is_on_path(&self, places: &Places) -> bool {
        self.has_its_settings(places) && self.programs.iter().any(|program| places.environment.has_program(program))
    }

    /// Tells the harness from an unrelated program of its name, without running either.
    fn has_its_settings(&self, places: &Places) -> bool {
        let Some(settings) = &self.settings else { return true };
        if *settings == self.paths.user {
            return self.root(places, Scope::User).is_ok_and(|root| root.is_dir());
        }
        let moved = settings.strip_prefix(".config/").zip(places.environment.folder("XDG_CONFIG_HOME").ok().flatten());
        moved.is_some_and(|(rest, folder)| folder.join(rest).is_dir()) || places.user.base.join(&**settings).is_dir()
    }

    /// Whether every copy of a router carries its mapping. A teammate may lack an adapter that this user added, and must get
    /// the same files.
    pub fn is_in_every_router(&self) -> bool {
        self.in_every_router && self.folder.is_none()
    }

    pub fn is_a_row(&self) -> bool {
        matches!(self.form, Form::Row { .. })
    }

    /// Whether the harness is known to start a skill as `start` says. The rows, and the readers of the shared folder, differ.
    pub fn has_a_known_start(&self) -> bool {
        !self.is_a_row() && self.name != table::SHARED
    }

    /// The name and the title that templates see. Rows may share a folder, and have to agree on the text in it.
    pub fn in_templates(&self, scope: Scope) -> (&str, &str) {
        let Form::Row { shared_title, shared_folder } = &self.form else { return (&self.name, &self.title) };
        let folder = if scope == Scope::User { &self.paths.user } else { &self.paths.project };
        (table::SHARED, if folder == shared_folder { shared_title } else { "this harness" })
    }
}

/// The known harnesses. As a slice, it holds those with an `adapter.toml`, sorted by name; `find` and `all` know the rows too.
pub struct Adapters(Vec<Adapter>);

impl Adapters {
    /// The built-in adapters, and those in the user's `adapters` folder, which replace their namesakes.
    pub fn load(user: &Site) -> Result<Self> {
        let mut adapters = Vec::new();
        for folder in files::entries(&user.config.with_file_name("adapters")) {
            if files::is_present_as_named(&folder.join(SPEC_FILE))? {
                adapters.push(Adapter::read(folder)?);
            }
        }
        let mut built_in = Adapter::built_in();
        built_in.retain(|own| adapters.iter().all(|added| added.name != own.name));
        adapters.append(&mut built_in);
        adapters.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Self(adapters))
    }

    /// By its name or another that it goes by.
    pub fn find(&self, name: &str) -> Option<&Adapter> {
        let named = |name: &str| self.iter().find(|adapter| adapter.name.eq_ignore_ascii_case(name));
        let by_alias = || self.iter().find(|adapter| adapter.goes_by(name));
        let as_a_row = || table::find(name).map(|row| named(&row.name).unwrap_or(row));
        named(name).or_else(by_alias).or_else(as_a_row)
    }

    /// Every harness: those with an `adapter.toml`, then the rows that the user has not replaced.
    pub fn all(&self) -> impl Iterator<Item = &Adapter> {
        let rows = table::all().filter(|row| self.iter().all(|adapter| adapter.name != row.name));
        self.iter().chain(rows.map(|row| -> &Adapter { row }))
    }

    /// The harnesses that a list names. For an empty list, those with an `adapter.toml`, since one of them renders as the rows do.
    pub fn among(&self, names: &[String]) -> Vec<&Adapter> {
        if names.is_empty() {
            return self.iter().collect();
        }
        self.all().filter(|adapter| adapter.is_among(names)).collect()
    }

    /// The hint for a name that no harness has.
    pub fn hint(&self, name: &str) -> String {
        text::choices(name, "harnesses", self.all().map(|adapter| adapter.name.as_str()))
    }

    pub fn get(&self, name: &str) -> Result<&Adapter> {
        self.find(name).ok_or_else(|| hinted(format!("unknown harness `{name}`"), self.hint(name)))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|adapter| adapter.name.as_str())
    }
}

impl Deref for Adapters {
    type Target = [Adapter];

    fn deref(&self) -> &[Adapter] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_built_in_adapter_is_what_its_file_would_be_in_the_users_folder() {
        let adapters = Adapter::built_in();
        assert_eq!(adapters.len(), embedded::ADAPTERS.dirs().count());
        for adapter in adapters {
            let from_toml: AdapterSpec = parse_toml(&adapter.name, adapter.files[SPEC_FILE].as_bytes()).unwrap();
            assert_eq!(format!("{:#?}", adapter.spec), format!("{from_toml:#?}"));
        }
    }
}
