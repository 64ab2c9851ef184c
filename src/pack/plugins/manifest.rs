//! What a plugin's manifest and its entry in a marketplace say of it.

use std::collections::HashSet;

use anyhow::Result;
use camino::Utf8Path;
use serde_json::Value;

use super::json_file;
use crate::diagnostic::Diagnostic;
use crate::files::{self, below, join};
use crate::pack::names::file_safe;
use crate::pack::walk::Tree;
use crate::pack::{ENTRY_FILE, markdown};

const CURSOR_MANIFEST: &str = ".cursor-plugin";
/// The folders that hold `plugin.json` and `marketplace.json`. The first that has the file counts.
pub const MANIFEST_FOLDERS: [&str; 3] = [".claude-plugin", CURSOR_MANIFEST, ".codex-plugin"];

/// What makes a folder a plugin, which decides where its parts lie and how they are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Plugin,
    CursorPlugin,
    /// It has a `pack.toml`.
    Pack,
    ClaudeFolder,
    CursorFolder,
}

impl Form {
    pub fn has_manifest(self) -> bool {
        matches!(self, Self::Plugin | Self::CursorPlugin)
    }

    fn of_manifest(path: &str) -> Self {
        if files::split(path).0.ends_with(CURSOR_MANIFEST) { Self::CursorPlugin } else { Self::Plugin }
    }
}

/// A `plugin.json`, or an entry of a marketplace.
pub struct Manifest {
    /// The path of its file, from the pack's root.
    pub path: String,
    pub value: Value,
}

impl Manifest {
    /// Lower for a kind of manifest that counts first.
    pub fn rank(&self) -> usize {
        MANIFEST_FOLDERS.iter().take_while(|folder| !files::split(&self.path).0.ends_with(*folder)).count()
    }

    /// A key's one value, or each of its list.
    pub fn values(&self, key: &str) -> &[Value] {
        match &self.value[key] {
            Value::Null => &[],
            Value::Array(values) => values,
            one => std::slice::from_ref(one),
        }
    }
}

pub struct PluginSpec {
    pub name: String,
    pub folder: String,
    pub form: Form,
    /// Its `plugin.json`.
    pub own: Option<Manifest>,
    /// Its entry in a marketplace.
    pub entry: Option<Manifest>,
    /// Why its own manifest cannot be read.
    pub unreadable: Option<Diagnostic>,
}

impl PluginSpec {
    /// Without a `name`, it is named for its folder.
    pub fn new(tree: &Tree, folder: &str, form: Form, name: Option<&str>) -> Self {
        let folder_name = if folder.is_empty() { super::root_name(tree) } else { files::split(folder).1 };
        let mut names = [name.unwrap_or_default(), folder_name].into_iter().map(file_safe);
        let name = names.find(|name| !name.is_empty()).unwrap_or_else(|| "plugin".into());
        Self { name, folder: folder.into(), form, own: None, entry: None, unreadable: None }
    }

    /// `None` where the folder has no manifest.
    pub fn of_manifest(tree: &Tree, folder: &str) -> Result<Option<Self>> {
        for manifest_folder in MANIFEST_FOLDERS {
            let path = join(folder, &join(manifest_folder, "plugin.json"));
            let Some(read) = json_file::read(tree, &path)? else { continue };
            let name = read.as_ref().ok().and_then(|value| value["name"].as_str());
            let mut spec = Self::new(tree, folder, Form::of_manifest(&path), name);
            match read {
                Ok(value) => spec.own = Some(Manifest { path, value }),
                Err(fault) => spec.unreadable = Some(fault),
            }
            return Ok(Some(spec));
        }
        Ok(None)
    }

    pub fn of_entry(tree: &Tree, folder: &str, entry: Manifest) -> Result<Self> {
        let listed = Self::new(tree, folder, Form::of_manifest(&entry.path), entry.value["name"].as_str());
        let mut spec = match Self::of_manifest(tree, folder)? {
            // A manifest for another harness than the marketplace's says nothing of this entry.
            Some(own) if own.counts_for(&entry) && entry.value["name"].is_string() => Self { name: listed.name, ..own },
            Some(own) if own.counts_for(&entry) => own,
            _ => listed,
        };
        spec.entry = Some(entry);
        Ok(spec)
    }

    /// Whether its manifest is of the marketplace's kind, or of one that counts before that.
    fn counts_for(&self, entry: &Manifest) -> bool {
        self.own.as_ref().is_none_or(|own| own.rank() <= entry.rank())
    }

    pub fn manifests(&self) -> impl Iterator<Item = &Manifest> {
        self.own.iter().chain(&self.entry)
    }

    /// Those of the skills in its folder that it loads. All paths start at that folder.
    pub fn loaded_skills<'a>(&self, skills: &[&'a str]) -> Vec<&'a str> {
        if !self.form.has_manifest() {
            return skills.into();
        }
        let listed_in = |manifest: &Option<Manifest>| -> Vec<String> {
            let written = manifest.iter().flat_map(|manifest| manifest.values("skills")).filter_map(Value::as_str);
            written.filter_map(|path| path_inside(path.trim_end_matches(ENTRY_FILE))).collect()
        };
        let (by_own, by_entry) = (listed_in(&self.own), listed_in(&self.entry));
        let mut roots: HashSet<&str> = by_entry.iter().map(String::as_str).collect();
        // The entries of a marketplace may share its root, and then each has only the skills that it lists.
        if !self.folder.is_empty() || by_entry.is_empty() {
            roots.extend(by_own.iter().map(String::as_str));
            if roots.is_empty() {
                roots.insert(if skills.iter().any(|skill| below("skills", skill).is_some()) { "skills" } else { "" });
            }
            roots.extend(skills.iter().filter(|skill| files::split(skill).0 == "skills"));
        }
        let is_loaded = |skill: &&str| {
            let mut above = Utf8Path::new(skill).ancestors().map(Utf8Path::as_str);
            above.any(|folder| roots.contains(folder) && !(folder.is_empty() && skill.starts_with('.')))
        };
        skills.iter().copied().filter(is_loaded).collect()
    }
}

/// A path that a manifest gives, in normal form. `None` if it leaves the folder that it starts at.
pub fn path_inside(written: &str) -> Option<String> {
    markdown::follow("", &written.trim().trim_start_matches("${CLAUDE_PLUGIN_ROOT}").replace('\\', "/"))
}
