//! Keeps a page's references working once it is installed. It rewrites only those that would break, and brings along the
//! files that they lead to.

mod names;
mod paths;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
pub use names::full_names;

use super::{Output, Placed, Scene};
use crate::adapter::FILES_FOLDER;
use crate::adapter::package::RULE_FILES_FOLDER;
use crate::config::Scope;
use crate::files::{self, Blob, RelPath, below, join, split};
use crate::pack::markdown::is_markdown;
use crate::pack::{Kind, Skill, folder_name};
use crate::slot::{Content, Slot};
use crate::text;

/// A reference to a folder with more files than this is taken for a remark, not for something that the page needs.
const FOLDER_FILES: usize = 500;

/// Where the files that are brought along go.
#[derive(Clone, Copy)]
pub enum Home {
    Harness,
    Scope,
}

/// Where a page comes from and goes to.
pub struct Place<'a> {
    /// From the pack's root.
    pub source: &'a str,
    pub plugin: Option<usize>,
    pub skill: Option<&'a Skill>,
    /// Its installed folder, from the harness's. `None` for a page whose reader is not told where it lies.
    pub installed_in: Option<&'a str>,
}

/// Which of a page's relative paths may break.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// Those that start with `../`.
    Upward,
    /// Its links too, since it was brought along without the files around it.
    Links,
    /// All, since skills that lay inside its own are installed beside it.
    EveryPath,
}

pub struct References<'a> {
    scene: Scene<'a>,
    /// Each `plugin:name`, and the start of the name of each MCP server's tools, with what that becomes.
    names: HashMap<String, String>,
    /// The skills that this harness gets, by their folder in the pack.
    skills: BTreeMap<&'a str, &'a Skill>,
    /// The folder of the files that are brought along: as a slot's path, and as a page names it.
    folder: String,
    named_folder: String,
    home: Home,
    /// By path in the pack.
    brought: BTreeMap<String, Arc<Blob>>,
    /// The paths that were asked for, each with whether anything was there to bring.
    asked: HashMap<String, bool>,
    /// The brought pages whose own references are still to be followed.
    unread: Vec<String>,
    broken: BTreeSet<String>,
}

impl<'a> References<'a> {
    pub fn new(scene: Scene<'a>, home: Home) -> Result<Self> {
        let collection = scene.collection;
        let mut skills = BTreeMap::new();
        for skill in &collection.skills {
            if matches!(home, Home::Harness) && scene.takes(skill) {
                skills.extend(skill.builds.iter().chain([skill]).map(|build| (build.folder.as_str(), build)));
            }
        }
        let own_folder = folder_name(scene.setting.pack);
        let (folder, named_folder) = match (home, scene.setting.scope, scene.setting.places) {
            (Home::Harness, ..) => {
                (format!("{FILES_FOLDER}/{own_folder}"), format!("{}/{FILES_FOLDER}/{own_folder}", scene.root()?))
            }
            (Home::Scope, ..) if scene.adapter.package.is_some() => {
                (RULE_FILES_FOLDER.into(), join(&scene.root()?, RULE_FILES_FOLDER))
            }
            (Home::Scope, scope, places) => {
                let inside = format!(".{FILES_FOLDER}/{own_folder}");
                let base = match (scope, places) {
                    (Scope::Project, _) => "",
                    (Scope::User, places) => places.map_or("~", |places| places.user.base.as_str()),
                };
                (format!("{{scope}}/{inside}"), join(base, &inside))
            }
        };
        let names = names::installed_names(scene);
        let (brought, asked, unread, broken) = Default::default();
        Ok(Self { scene, names, skills, folder, named_folder, home, brought, asked, unread, broken })
    }

    /// The page with its references pointing at where things are installed.
    pub fn rewritten(&mut self, blob: &Arc<Blob>, place: &Place) -> Result<Arc<Blob>> {
        let reach = self.reach(place);
        let may_name_items = blob.marks.may_name_an_item && !self.names.is_empty();
        if !blob.marks.may_leave_its_folder && !may_name_items && reach == Reach::Upward {
            return Ok(blob.clone());
        }
        let bytes = blob.bytes()?;
        let Ok(text) = text::decode(&bytes) else { return Ok(blob.clone()) };
        let mut replacements = Vec::new();
        if blob.marks.may_leave_its_folder {
            replacements.extend(self.plugin_paths(text, place)?);
            replacements.extend(self.skill_paths(text, place)?);
        }
        if blob.marks.may_leave_its_folder || reach != Reach::Upward {
            replacements.extend(self.relative_paths(text, place, reach)?);
        }
        if may_name_items {
            replacements.extend(self.item_names(text));
        }
        Ok(with_replacements(blob, text, replacements))
    }

    fn reach(&self, place: &Place) -> Reach {
        match (place.skill, place.installed_in) {
            (Some(skill), _) if self.has_nested_skills(skill) => Reach::EveryPath,
            (None, Some(_)) => Reach::Links,
            _ => Reach::Upward,
        }
    }

    /// Rewrites the pages among a skill's files.
    pub fn rewrite_skill(&mut self, skill: &Skill, files: &mut [(&str, Arc<Blob>)]) -> Result<()> {
        let has_nested_skills = self.has_nested_skills(skill);
        for (path, blob) in files.iter_mut().filter(|(path, _)| is_markdown(path)) {
            if blob.marks.may_leave_its_folder || blob.marks.may_name_an_item || has_nested_skills {
                let (source, installed) = (join(&skill.folder, path), join(&self.installed_folder(skill), path));
                let place = Place {
                    source: &source,
                    plugin: skill.plugin,
                    skill: Some(skill),
                    installed_in: Some(split(&installed).0),
                };
                *blob = self.rewritten(blob, &place)?;
            }
        }
        Ok(())
    }

    /// Brings a file along, and returns the path by which a page can name it.
    pub fn bring(&mut self, path: &str) -> Result<String> {
        self.try_to_bring(path)?;
        Ok(join(&self.named_folder, path))
    }

    /// Adds the files that were brought along to the output.
    pub fn finish(mut self, output: &mut Output) -> Result<()> {
        while let Some(path) = self.unread.pop() {
            let (blob, installed) = (self.brought[&path].clone(), join(&self.folder, &path));
            let plugins = self
                .scene
                .collection
                .plugins
                .iter()
                .enumerate()
                .filter(|(_, plugin)| below(&plugin.folder, &path).is_some());
            let plugin = plugins.max_by_key(|(_, plugin)| plugin.folder.len()).map(|(at, _)| at);
            let place = Place { source: &path, plugin, skill: None, installed_in: Some(split(&installed).0) };
            let rewritten = self.rewritten(&blob, &place)?;
            self.brought.insert(path, rewritten);
        }
        let mut slots = Vec::new();
        for (path, blob) in &self.brought {
            let blob = if is_markdown(path) { blob.clone() } else { self.with_item_names(blob)? };
            slots.push((Slot::whole(RelPath::try_from(join(&self.folder, path))?), Content::File(blob)));
        }
        if !slots.is_empty() {
            output.items.push(Placed::new(Kind::Files, &self.folder, slots));
        }
        if !self.broken.is_empty() {
            let broken = text::some_of(&Vec::from_iter(self.broken), 5);
            output.notes.push(format!("some pages refer to what cannot be installed with them: {broken}"));
        }
        Ok(())
    }

    /// Brings all of a plugin but its dot-files, and the plugins inside it.
    fn bring_plugin(&mut self, root: &str) -> Result<()> {
        if self.asked.insert(join(root, "*"), true).is_some() {
            return Ok(());
        }
        let collection = self.scene.collection;
        for entry in files::entries(&collection.root.join(root)) {
            let path = join(root, entry.file_name().unwrap_or("."));
            let holds_a_plugin = collection.plugins.iter().any(|plugin| below(&path, &plugin.folder).is_some());
            if !split(&path).1.starts_with('.') && !holds_a_plugin {
                self.try_to_bring(&path)?;
            }
        }
        Ok(())
    }

    /// Returns whether anything is there that may be copied.
    fn try_to_bring(&mut self, path: &str) -> Result<bool> {
        if let Some(was_brought) = self.asked.get(path) {
            return Ok(*was_brought);
        }
        let mut files =
            if self.brought.contains_key(path) { Vec::new() } else { self.scene.collection.files_below(path)? };
        if files.len() > FOLDER_FILES {
            files.clear();
        }
        let was_brought = !files.is_empty() || self.brought.contains_key(path);
        for (path, blob) in files {
            if !self.brought.contains_key(&path) {
                if is_markdown(&path) {
                    self.unread.push(path.clone());
                }
                self.brought.insert(path, blob);
            }
        }
        self.asked.insert(path.into(), was_brought);
        Ok(was_brought)
    }

    fn installed_folder(&self, skill: &Skill) -> String {
        join(&self.scene.adapter.paths.skills, &skill.name)
    }

    fn has_nested_skills(&self, skill: &Skill) -> bool {
        if skill.folder.is_empty() {
            return self.skills.len() > 1;
        }
        let inside = format!("{}/", skill.folder);
        self.skills.range(inside.as_str()..).next().is_some_and(|(folder, _)| folder.starts_with(&inside))
    }
}

fn with_replacements(blob: &Arc<Blob>, text: &str, replacements: Vec<(Range<usize>, String)>) -> Arc<Blob> {
    if replacements.is_empty() {
        blob.clone()
    } else {
        Arc::new(blob.rewritten(text::replace_ranges(text, replacements).into()))
    }
}
