//! Renders a plain collection: every byte passes through, unless a header needs repair or translation.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use super::Tree;
use super::translate::Translator;
use crate::adapter::{Adapter, Adapters};
use crate::files::{RelPath, join};
use crate::pack::{Collection, ENTRY_FILE};

pub fn render(collection: &Collection, adapter: &Adapter, adapters: &Adapters) -> Result<Tree> {
    let mut translator = Translator::new(adapter, adapters);
    let (mut notes, mut files, mut skills) = (Vec::new(), Vec::new(), Vec::new());
    for skill in &collection.skills {
        let Some(facts) = &skill.header else { continue };
        let entry_name = || collection.shown(skill, ENTRY_FILE);
        let unknown = facts.harnesses.iter().filter(|name| adapters.find(name).is_none());
        notes.extend(unknown.map(|name| format!("{} is limited to the unknown harness `{name}`", entry_name())));
        if !adapter.is_among(&facts.harnesses) {
            continue;
        }
        let folder = join(&adapter.paths.skills, &skill.name);
        for (path, blob) in &skill.files {
            let mut blob = blob.clone();
            if path == ENTRY_FILE && (facts.has_flaws || translator.rewrites(facts)) {
                let header = collection.header(skill)?;
                let values = if translator.rewrites(facts) { translator.values(&header) } else { Vec::new() };
                blob =
                    Arc::new(blob.rewritten(
                        [header.with_values(&values).as_bytes(), &blob.bytes()?[header.text.len()..]].concat(),
                    ));
            }
            files.push((RelPath::try_from(join(&folder, path))?, blob));
        }
        let own_file = |wanted: &str| skill.files.iter().find(|(path, _)| path == wanted).map(|(_, blob)| blob.clone());
        if let Some((path, blob)) = translator.take(&skill.name, facts, own_file)? {
            files.push((RelPath::try_from(join(&folder, path))?, blob));
        }
        notes.extend(
            facts
                .has_flaws
                .then(|| format!("repaired the header of {}, which some harnesses would drop", entry_name())),
        );
        notes.extend(
            (!facts.has_description)
                .then(|| format!("{} has no description, and most harnesses skip a skill without one", entry_name())),
        );
        skills.push((folder, skill.folder.clone()));
    }
    notes.extend(translator.notes());
    // Of two files with one path, the map keeps the later.
    Ok(Tree { files: BTreeMap::from_iter(files), skills: skills.into_iter().collect(), notes, ..Tree::default() })
}
