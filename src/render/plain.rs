//! Renders a plain collection: every byte passes through, unless a header needs repair or translation.

use std::sync::Arc;

use anyhow::Result;

use super::references::References;
use super::translate::Translator;
use super::{Loss, Output, Placed, Runs, Scene, SkillFolder, pages, runnable};
use crate::adapter::{Adapter, Quirk};
use crate::files::{Blob, Digest, HeaderFacts, RelPath, join};
use crate::pack::header::DESCRIPTION_LIMIT;
use crate::pack::{Collection, ENTRY_FILE, Kind, Skill};
use crate::slot::{Anchor, Content, Slot};

pub fn render(scene: Scene) -> Result<Output> {
    let (collection, adapter, adapters) = (scene.collection, scene.adapter, scene.setting.adapters);
    let mut translator = Translator::new(adapter, adapters);
    let (mut output, mut references) = (Output::default(), References::new(scene, Anchor::Harness)?);
    let own_folder = join(&adapter.paths.project, &adapter.paths.skills);
    let loaded_folders: Vec<&str> =
        [own_folder.as_str()].into_iter().chain(adapter.scans.project.iter().map(|folder| &**folder)).collect();
    for skill in &collection.skills {
        let skill = skill.build_for(&loaded_folders);
        let Some(facts) = &skill.header else { continue };
        let entry_name = || collection.shown(skill, ENTRY_FILE);
        for name in facts.harnesses.iter().filter(|name| adapters.find(name).is_none()) {
            output.notes.push(format!("{} is limited to the unknown harness `{name}`", entry_name()));
        }
        if !adapter.is_among(&facts.harnesses) {
            continue;
        }
        if facts.has_flaws {
            output.notes.push(format!("repaired the header of {}, which some harnesses would drop", entry_name()));
        }
        if !facts.has_description {
            let note = format!("{} has no description, and most harnesses skip a skill without one", entry_name());
            output.notes.push(note);
        }
        if facts.has_long_description && adapter.quirks.contains(&Quirk::StrictValues) {
            let what = format!("it does not load, since its description has over {DESCRIPTION_LIMIT} characters");
            output.notes.push(format!("in {}, the skill {}: {what}", adapter.title, skill.name));
            output.losses.push(Loss { kind: Kind::Skill, name: skill.name.clone(), what });
        }
        let mut files = translated_files(collection, skill, facts, &mut translator)?;
        references.rewrite_skill(skill, &mut files)?;
        let runs = runs_of_skill(scene, skill, facts)?;
        output.items.push(Placed { runs, ..place_skill(adapter, &skill.name, &skill.folder, files)? });
    }
    output.notes.extend(translator.notes());
    output.losses.extend(translator.losses());
    pages::place(scene, &mut references, &mut output)?;
    let first_runnable = output.items.len();
    runnable::place(scene, &mut output)?;
    references.rename_in_runnable(&mut output.items[first_runnable..])?;
    references.finish(&mut output)?;
    output.losses.sort();
    output.losses.dedup();
    Ok(output)
}

/// A skill in the harness's folder of skills. `files` are by their path in the skill.
pub fn place_skill(adapter: &Adapter, name: &str, source: &str, files: Vec<(&str, Arc<Blob>)>) -> Result<Placed> {
    let folder = join(&adapter.paths.skills, name);
    let mut slots = Vec::with_capacity(files.len());
    for (path, blob) in files {
        slots.push((Slot::whole(RelPath::try_from(join(&folder, path))?), Content::File(blob)));
    }
    let skill_folder = Some(SkillFolder { installed: folder, source: source.into() });
    Ok(Placed { skill_folder, ..Placed::new(Kind::Skill, name, slots) })
}

/// Hooks in a skill's header run as any other hook does, in a harness that knows them.
fn runs_of_skill(scene: Scene, skill: &Skill, facts: &HeaderFacts) -> Result<Option<Arc<Runs>>> {
    let has_hooks = |keys: &[String]| keys.iter().any(|key| key == "hooks");
    if !has_hooks(&facts.keys) || !has_hooks(&scene.adapter.header.keys) {
        return Ok(None);
    }
    let files = skill.files.iter().flat_map(|(path, blob)| [path.as_bytes(), blob.hashes.lf.as_bytes()]);
    let values = scene.collection.header(skill)?.to_json();
    Ok(pages::runs_of_header(Kind::Skill, &skill.name, &values, Digest::of_parts(files)))
}

fn translated_files<'a>(
    collection: &Collection,
    skill: &'a Skill,
    facts: &HeaderFacts,
    translator: &mut Translator<'a>,
) -> Result<Vec<(&'a str, Arc<Blob>)>> {
    let mut files: Vec<_> = skill.files.iter().map(|(path, blob)| (path.as_str(), blob.clone())).collect();
    let is_renamed = skill.name != skill.own_name;
    if (is_renamed || facts.has_flaws || translator.rewrites(facts))
        && let Some((_, entry)) = files.iter_mut().find(|(path, _)| *path == ENTRY_FILE)
    {
        let header = collection.header(skill)?;
        let mut values = if translator.rewrites(facts) { translator.values(&header) } else { Vec::new() };
        if is_renamed && !header.text.is_empty() {
            values.push(("name", crate::text::quoted(&skill.name)));
        }
        let bytes = [header.with_values(&values).as_bytes(), &entry.bytes()?[header.text.len()..]].concat();
        *entry = Arc::new(entry.rewritten(bytes));
    }
    translator.take(&skill.name, facts, &mut files)?;
    Ok(files)
}
