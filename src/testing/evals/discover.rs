//! Finds the cases of a pack.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::case::Found;
use super::{plugin_eval, skill_evals};
use crate::error::hinted;
use crate::files::{self, shown};
use crate::ops::TestedPack;
use crate::pack::{Collection, Content};

/// The folder of cases in a pack, a plugin or a skill.
pub const FOLDER: &str = "evals";
/// How far below it a case may lie.
const DEPTH: usize = 4;
/// Folders in it that hold no cases.
const NO_CASES: [&str; 6] = ["results", "mocks", "files", "fixture", "fixtures", "node_modules"];

/// What a folder of cases belongs to.
#[derive(Default)]
pub struct Owner {
    pub plugin: Option<String>,
    /// The skills that its trigger sets may be about.
    pub skills: Vec<String>,
}

/// The cases in `folder`, else those of the pack, its plugins and its skills.
pub fn find(tested: &TestedPack, folder: Option<&Utf8Path>) -> Result<Vec<Found>> {
    let all_skills = match &tested.pack.content {
        Content::Plain(collection) => collection.skills.iter().map(|skill| skill.name.clone()).collect(),
        Content::Router(router) => vec![router.name.clone()],
    };
    let mut owners = BTreeMap::new();
    let whole_pack = Owner { plugin: None, skills: all_skills };
    if let Some(folder) = folder {
        owners.insert(
            folder.canonicalize_utf8().with_context(|| format!("cannot find the folder {folder}"))?,
            whole_pack,
        );
    } else if let Some(root) = &tested.folder {
        owners.insert(root.join(FOLDER), whole_pack);
        owners.extend(tested.collection().map(|collection| parts(tested, collection)).unwrap_or_default());
    }

    let mut found = Vec::new();
    for (folder, owner) in &owners {
        // A link could lead to any folder of the user's.
        if folder.canonicalize_utf8().is_ok_and(|real| real == *folder) {
            search(folder, folder, owner, &mut found);
        }
    }
    if found.is_empty() {
        let hint = "a case is evals/NAME/prompt.md with graders/*.md beside it, or an entry of evals/evals.json; \
                    --cases names another folder";
        return Err(hinted(format!("found no case in {}", folder.map_or(&*tested.name, shown)), hint));
    }
    let mut seen = HashMap::new();
    for found in &mut found {
        let count = seen.entry(found.name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            found.name += &format!(" ({count})");
        }
    }
    Ok(found)
}

/// The folder of cases that each plugin and skill would have.
fn parts(tested: &TestedPack, collection: &Collection) -> BTreeMap<Utf8PathBuf, Owner> {
    let plugins = tested.plugins_with_items();
    let name_of = |plugin: usize| if plugins.len() > 1 { Some(collection.plugins[plugin].name.clone()) } else { None };
    let cases_in = |folder: &str| collection.root.join(files::join(folder, FOLDER));
    let mut owners = BTreeMap::new();
    for plugin in &plugins {
        let folder = &collection.plugins[*plugin].folder;
        // Several plugins may share the pack's root, whose cases are then the whole pack's.
        if !folder.is_empty() {
            owners.insert(cases_in(folder), Owner { plugin: name_of(*plugin), skills: Vec::new() });
        }
    }
    for skill in &collection.skills {
        let of_plugin = skill.plugin.and_then(|plugin| owners.get_mut(&cases_in(&collection.plugins[plugin].folder)));
        if let Some(owner) = of_plugin {
            owner.skills.push(skill.name.clone());
        }
        let owner = Owner { plugin: skill.plugin.and_then(name_of), skills: vec![skill.name.clone()] };
        owners.entry(cases_in(&skill.folder)).or_insert(owner);
    }
    owners
}

fn search(top: &Utf8Path, folder: &Utf8Path, owner: &Owner, found: &mut Vec<Found>) {
    if plugin_eval::is_case(folder) {
        return found.push(plugin_eval::read(top, folder, owner));
    }
    let depth = folder.components().count() - top.components().count();
    for path in files::entries(folder).filter(|path| !path.is_symlink()) {
        let name = path.file_name().unwrap_or_default().to_lowercase();
        if !path.is_dir() && name.ends_with(".json") {
            found.extend(skill_evals::read(top, &path, owner));
        } else if !name.starts_with('.') && !NO_CASES.contains(&&*name) && depth < DEPTH {
            search(top, &path, owner, found);
        }
    }
}
