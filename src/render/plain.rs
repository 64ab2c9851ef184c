//! Renders a plain collection: every byte passes through, unless a header needs repair.

use std::sync::Arc;

use anyhow::Result;

use super::Tree;
use crate::adapter::Adapter;
use crate::files::{RelPath, join};
use crate::pack::{Collection, ENTRY_FILE};

pub fn render(collection: &Collection, adapter: &Adapter) -> Result<Tree> {
    let mut notes = Vec::new();
    let mut files = Vec::new();
    let mut skills = Vec::new();
    for skill in &collection.skills {
        let Some(header) = &skill.header else { continue };
        let folder = join(&adapter.paths.skills, &skill.name);
        for (path, blob) in &skill.files {
            let mut blob = blob.clone();
            if path == ENTRY_FILE && header.has_flaws {
                let header = collection.header(skill)?;
                let repaired = [header.repaired().as_bytes(), &blob.bytes()?[header.text.len()..]].concat();
                blob = Arc::new(blob.rewritten(repaired));
                notes.push(format!(
                    "repaired the header of {}, which some harnesses would drop",
                    collection.shown(skill, path)
                ));
            }
            files.push((RelPath::try_from(join(&folder, path))?, blob));
        }
        if !header.has_description {
            notes.push(format!(
                "{} has no description, and most harnesses skip a skill without one",
                collection.shown(skill, ENTRY_FILE)
            ));
        }
        skills.push((folder, skill.folder.clone()));
    }
    Ok(Tree { files: files.into_iter().collect(), skills: skills.into_iter().collect(), router: None, notes })
}
