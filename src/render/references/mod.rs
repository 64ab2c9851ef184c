//! Keeps a page's references working once it is installed. It rewrites only those that would break, and brings along the
//! files that they lead to.

mod brought;
mod names;
mod paths;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
pub use names::full_names;

use self::brought::Brought;
use super::{Output, Placed, Scene};
use crate::adapter::FILES_FOLDER;
use crate::adapter::package::RULE_FILES_FOLDER;
use crate::config::Scope;
use crate::files::{Blob, RelPath, below, join, split};
use crate::pack::markdown::is_markdown;
use crate::pack::{Kind, Skill, folder_name};
use crate::slot::{Anchor, Content, Slot};
use crate::text;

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
    anchor: Anchor,
    brought: Brought<'a>,
    /// Each reference that leads to what cannot be brought along.
    broken: BTreeSet<String>,
}

impl<'a> References<'a> {
    /// `anchor` says where the files that are brought along go: into the harness's folder, or into one of the scope's.
    pub fn new(scene: Scene<'a>, anchor: Anchor) -> Result<Self> {
        let mut skills = BTreeMap::new();
        if anchor == Anchor::Harness {
            for skill in scene.collection.skills.iter().filter(|skill| scene.takes(skill)) {
                skills.extend(skill.builds.iter().chain([skill]).map(|build| (build.folder.as_str(), build)));
            }
        }
        let (folder, named_folder) = folder_for_files(scene, anchor)?;
        Ok(Self {
            scene,
            names: names::installed_names(scene),
            skills,
            folder,
            named_folder,
            anchor,
            brought: Brought::new(scene.collection),
            broken: BTreeSet::new(),
        })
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
        self.brought.add(path)?;
        Ok(join(&self.named_folder, path))
    }

    /// Adds the files that were brought along to the output.
    pub fn finish(mut self, output: &mut Output) -> Result<()> {
        while let Some(path) = self.brought.unread.pop() {
            let blob = self.brought.files[&path].clone();
            let installed = join(&self.folder, &path);
            let plugin = self.innermost_plugin(&path);
            let place = Place { source: &path, plugin, skill: None, installed_in: Some(split(&installed).0) };
            let rewritten = self.rewritten(&blob, &place)?;
            self.brought.files.insert(path, rewritten);
        }
        let mut slots = Vec::new();
        for (path, blob) in &self.brought.files {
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

    fn innermost_plugin(&self, path: &str) -> Option<usize> {
        let plugins = &self.scene.collection.plugins;
        let around = (0..plugins.len()).filter(|at| below(&plugins[*at].folder, path).is_some());
        around.max_by_key(|at| plugins[*at].folder.len())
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

/// The folder of the files that are brought along: as a slot's path, and as a page names it.
fn folder_for_files(scene: Scene, anchor: Anchor) -> Result<(String, String)> {
    let of_the_pack = join(FILES_FOLDER, &folder_name(scene.setting.pack));
    if anchor == Anchor::Harness {
        let named = join(&scene.root()?, &of_the_pack);
        return Ok((of_the_pack, named));
    }
    if scene.adapter.package.is_some() {
        return Ok((RULE_FILES_FOLDER.into(), join(&scene.root()?, RULE_FILES_FOLDER)));
    }
    let base = match (scene.setting.scope, scene.setting.places) {
        (Scope::Project, _) => "",
        (Scope::User, Some(places)) => places.user.base.as_str(),
        (Scope::User, None) => "~",
    };
    Ok((format!("{{scope}}/.{of_the_pack}"), join(base, &format!(".{of_the_pack}"))))
}

fn with_replacements(blob: &Arc<Blob>, text: &str, replacements: Vec<(Range<usize>, String)>) -> Arc<Blob> {
    if replacements.is_empty() {
        blob.clone()
    } else {
        Arc::new(blob.rewritten(text::replace_ranges(text, replacements).into()))
    }
}
