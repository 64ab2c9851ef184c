//! Finds a pack's plugins: those of its marketplace, else the folders with a manifest or a `pack.toml`, else a harness's
//! own folder.

mod cursor;
mod globs;
mod hooks;
mod json_file;
mod manifest;
mod marketplace;
mod pages;
mod parts;
mod servers;

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
pub use globs::split_globs;
pub use manifest::MANIFEST_FOLDERS;
use manifest::{Form, Manifest, PluginSpec};
pub use parts::{LeftOut, Missing, Parts};

use super::names::file_safe;
use super::plain::NAMED;
use super::skills::{Candidate, harness_folder};
use super::walk::Tree;
use super::{Body, Item, Plugin, SPEC_FILE};
use crate::files::{self, below, join};
use crate::threads::Threads;
use crate::{json, text};

/// The harnesses' own folders whose layout is known.
const HARNESS_FOLDERS: [(&str, Form); 2] = [(".claude", Form::ClaudeFolder), (".cursor", Form::CursorFolder)];

#[derive(Default)]
pub struct Layout {
    specs: Vec<PluginSpec>,
    /// Whether a marketplace says what the whole pack holds.
    is_marketplace: bool,
    /// The folders of further copies of a plugin, such as its builds for other harnesses.
    copies: Vec<String>,
    pub notes: Vec<String>,
    pub missing: Vec<Missing>,
}

/// `marked` has the folders that may be plugins, and `name` is the one in the pack's `pack.toml`.
pub fn find(tree: &Tree, mut marked: Vec<String>, skills: &[Candidate], name: Option<&str>) -> Result<Layout> {
    marked.sort();
    let mut layout = Layout::default();
    let mut remote = Vec::new();
    if marked.first().is_some_and(String::is_empty) {
        remote = layout.add_marketplace(tree)?;
    }
    layout.is_marketplace = !layout.specs.is_empty();
    let is_harness_folder = HARNESS_FOLDERS.iter().any(|(folder, _)| tree.root.file_name() == Some(folder));
    if is_harness_folder {
        // The plugins below it are those that the harness has downloaded.
        marked.retain(String::is_empty);
    }
    if !layout.is_marketplace {
        layout.add_marked(tree, &marked, name)?;
    }
    // Beside anything that a repository publishes, a harness's folder is for its contributors.
    let is_published = |skill: &Candidate| !skill.skill.folder.starts_with('.') && !is_fixture(&skill.skill.folder);
    if layout.specs.is_empty() && (is_harness_folder || !skills.iter().any(is_published)) {
        layout.add_harness_folders(tree)?;
    }
    if layout.specs.is_empty() {
        layout.note_stray_parts(tree, skills)?;
    }

    remote.retain(|name| layout.specs.iter().all(|spec| spec.name != *name));
    if !remote.is_empty() {
        let names = text::some_of(&remote, NAMED);
        layout.notes.push(format!("the marketplace's plugins from other repositories are left out: {names}"));
    }
    Ok(layout)
}

impl Layout {
    pub fn plugins(&self) -> Vec<Plugin> {
        self.specs.iter().map(|spec| Plugin { name: spec.name.clone(), folder: spec.folder.clone() }).collect()
    }

    pub fn folder(&self, plugin: usize) -> &str {
        &self.specs[plugin].folder
    }

    /// Whether a skill in this folder counts only if a plugin loads it.
    pub fn lists_the_skills_at(&self, folder: &str) -> bool {
        self.is_marketplace
            || self.copies.iter().any(|copy| below(copy, folder).is_some())
            || self.specs.iter().any(|spec| spec.form.has_manifest() && below(&spec.folder, folder).is_some())
    }

    /// Whether a skill in this folder, if there were one, could be meant for the pack's users.
    pub fn may_load(&self, folder: &str) -> bool {
        !is_fixture(folder) && (harness_folder(folder).is_none() || !self.lists_the_skills_at(folder))
    }

    /// For each harness's own folder, the only paths in it that its hooks may take along. The rest can be sign-ins and
    /// transcripts.
    pub fn shared_paths(&self, items: &[Item]) -> HashMap<String, BTreeSet<String>> {
        let mut shared = HashMap::new();
        for (plugin, spec) in self.specs.iter().enumerate() {
            if !matches!(spec.form, Form::ClaudeFolder | Form::CursorFolder) {
                continue;
            }
            let mut names = BTreeSet::from(["hooks", "scripts"]);
            for item in items.iter().filter(|item| item.plugin == plugin) {
                if let Body::Hook(hook) = &item.body {
                    names.extend(hooks::named_at_the_root(json::text(&hook.handler["command"])));
                }
            }
            shared.insert(spec.folder.clone(), names.into_iter().map(|name| join(&spec.folder, name)).collect());
        }
        shared
    }

    /// Tells each skill which plugins load it. The skills are sorted by folder.
    pub fn assign_skills(&self, skills: &mut [Candidate]) {
        let mut innermost_first: Vec<_> = self.specs.iter().enumerate().collect();
        innermost_first.sort_by_key(|(_, spec)| std::cmp::Reverse(spec.folder.len()));
        for (plugin, spec) in innermost_first {
            let start = skills.partition_point(|skill| skill.skill.folder < spec.folder);
            let length = skills[start..].partition_point(|skill| skill.skill.folder.starts_with(&spec.folder));
            let near = &mut skills[start..start + length];
            let inside: Vec<_> = near.iter().filter_map(|skill| below(&spec.folder, &skill.skill.folder)).collect();
            let loaded: HashSet<_> =
                spec.loaded_skills(&inside).into_iter().map(|folder| join(&spec.folder, folder)).collect();
            for skill in near.iter_mut().filter(|skill| loaded.contains(&skill.skill.folder)) {
                // A `pack.toml` around a plugin takes only what that plugin leaves.
                if spec.form.has_manifest() || skill.plugins.is_empty() {
                    skill.plugins.push(plugin);
                }
            }
        }
    }

    /// Reads all that the plugins hold besides skills.
    pub fn read_parts(&self, tree: &Tree, skills: &[Candidate]) -> Result<Parts> {
        let mut all = Parts::default();
        if self.specs.is_empty() {
            return Ok(all);
        }
        let skill_folders: HashSet<_> = skills.iter().map(|skill| skill.skill.folder.as_str()).collect();
        let read = |(plugin, spec)| parts::read(tree, plugin, spec, &skill_folders);
        let each = Threads::for_jobs(self.specs.len()).map(self.specs.iter().enumerate(), read);
        for (spec, parts) in self.specs.iter().zip(each) {
            let mut parts = parts?;
            // Two harnesses' folders say the same things in two ways, so the second adds only other kinds.
            if spec.form == Form::CursorFolder {
                parts.items.retain(|item| all.items.iter().all(|earlier| earlier.kind() != item.kind()));
            }
            all.absorb(parts);
        }
        Ok(all)
    }

    fn add_marked(&mut self, tree: &Tree, marked: &[String], name: Option<&str>) -> Result<()> {
        for folder in marked.iter().filter(|folder| !is_fixture(&join(folder, SPEC_FILE))) {
            let is_hidden = folder.split('/').any(|part| part.starts_with('.'));
            if is_hidden || self.lists_the_skills_at(folder) {
                continue;
            }
            if let Some(spec) = PluginSpec::of_manifest(tree, folder)? {
                self.add_once(spec);
            } else if tree.has(&join(folder, SPEC_FILE))? {
                let name = if folder.is_empty() { name } else { None };
                self.specs.push(PluginSpec::new(tree, folder, Form::Pack, name));
            }
        }
        Ok(())
    }

    /// Of two plugins with one name, the one whose manifest counts first stays, or else the one nearer the root.
    fn add_once(&mut self, mut spec: PluginSpec) {
        let same_name = self.specs.iter_mut().find(|other| other.form.has_manifest() && other.name == spec.name);
        let Some(kept) = same_name else {
            self.specs.push(spec);
            return;
        };
        let rank = |spec: &PluginSpec| {
            (spec.own.as_ref().map_or(usize::MAX, Manifest::rank), spec.folder.matches('/').count())
        };
        if rank(&spec) < rank(kept) {
            std::mem::swap(kept, &mut spec);
        }
        self.notes.push(format!("{} is left out: it is a second plugin named `{}`", spec.folder, spec.name));
        self.copies.push(spec.folder);
    }

    fn add_harness_folders(&mut self, tree: &Tree) -> Result<()> {
        for (folder, form) in HARNESS_FOLDERS {
            if tree.root.file_name() == Some(folder) {
                self.specs = vec![PluginSpec::new(tree, "", form, None)];
                break;
            }
            if tree.has(folder)? {
                self.specs.push(PluginSpec::new(tree, folder, form, Some(&file_safe(root_name(tree)))));
            }
        }
        Ok(())
    }

    /// Outside a plugin `commands` is just a folder, but its author may have meant more.
    fn note_stray_parts(&mut self, tree: &Tree, skills: &[Candidate]) -> Result<()> {
        let mut stray = Vec::new();
        for part in [".mcp.json", "agents", "commands", "hooks"] {
            let holds_skills =
                |skill: &Candidate| skill.skill.folder.is_empty() || below(part, &skill.skill.folder).is_some();
            if tree.root.join(part).exists() && !skills.iter().any(holds_skills) {
                stray.push(part);
            }
        }
        if !stray.is_empty() {
            let stray = stray.join(", ");
            self.notes
                .push(format!("without a plugin manifest or a {SPEC_FILE} beside them, these are left out: {stray}"));
        }
        Ok(())
    }
}

fn root_name(tree: &Tree) -> &str {
    tree.root.file_name().unwrap_or_default()
}

/// Whether a folder above `path` holds test data or other people's packages. Directly in `skills`, such a name is a topic.
pub fn is_fixture(path: &str) -> bool {
    const NAMES: [&str; 10] = [
        "test",
        "tests",
        "__tests__",
        "testdata",
        "test-data",
        "fixtures",
        "__fixtures__",
        "test-fixtures",
        "test_fixtures",
        "node_modules",
    ];
    path.match_indices('/').any(|(end, _)| {
        let (parent, name) = files::split(&path[..end]);
        NAMES.iter().any(|known| known.eq_ignore_ascii_case(name)) && files::split(parent).1 != "skills"
    })
}
