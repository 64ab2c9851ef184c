//! Finds what the user has changed in the installed files, for `diff` and `collect`.

use std::collections::HashSet;

use anyhow::Result;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::known::comparable_name;
use super::{Context, Operation, Outcome, Request, Subject, sync};
use crate::files::{RealPath, join};
use crate::install::edits::{Bases, Versions, added_files};
use crate::install::{Effect, Reason, Step, Target};
use crate::pack::Kind;
use crate::render::Placed;

pub(super) struct Edits<'a> {
    /// The plan in which they were found.
    pub outcome: Outcome<'a>,
    pub edits: Vec<Edit>,
}

pub(super) struct Edit {
    /// Indexes into the plan's targets, and into that target's items.
    pub target: usize,
    pub item: usize,
    pub real: RealPath,
    pub change: Change,
    pub about: EditedFile,
}

pub(super) enum Change {
    /// With the index of its step.
    Text(usize, Versions),
    /// A new file of a skill, by its path in the skill.
    Added {
        path: String,
        text: String,
    },
    NotText,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct EditedFile {
    /// From the project's root in project scope, else absolute.
    pub path: String,
    /// The section or the entry, in a shared file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<String>,
    pub pack: String,
    pub harness: String,
    pub kind: Kind,
    /// The item's name.
    pub name: String,
}

/// `name` is a pack, `PACK/ITEM`, or an item of any pack.
pub(super) fn find<'a>(context: &'a Context, name: Option<&str>) -> Result<Edits<'a>> {
    let known = context.known_packs()?;
    let named_pack = match name {
        Some(name) => known.find_with_item(name)?,
        None => None,
    };
    let (packs, item_name) = match named_pack {
        Some((pack, item)) => (vec![pack], item),
        None => (known.packs.iter().collect(), name),
    };
    let subject = Subject::packs(packs.iter().map(|pack| pack.id.clone()));
    let mut outcome = sync(context, &Request { subject, ..Request::new(Operation::Status, Effect::ReadOnly) })?;
    let item_name = item_name.map(comparable_name);
    let is_named = |item: &Placed| item_name.as_ref().is_none_or(|name| comparable_name(&item.name) == *name);
    let mut items = outcome.plan.targets.iter().flat_map(|target| &target.output.items);
    if item_name.is_some() && !items.any(is_named) {
        return Err(known.unknown(name.unwrap_or_default(), context.scope));
    }

    let (mut edits, mut notes) = (Vec::new(), Vec::new());
    let known_files: HashSet<_> = outcome.plan.steps.iter().map(|step| step.real.as_str()).collect();
    for (at, Target { install, supply, .. }) in outcome.plan.targets.iter().enumerate() {
        if outcome.is_unnamed(install) {
            notes.push(format!(
                "{0} is left out, since only the manifest names it: run `gstack install --project --pack {0}`",
                install.pack
            ));
        } else if supply.has_content() && install.extra.is_none() {
            edits.extend(changed_slots(&outcome, at, &is_named));
            edits.extend(new_files(&outcome, at, &is_named, &known_files));
        }
    }
    // Harnesses that share a folder share its edits.
    let mut seen = HashSet::new();
    edits.retain(|edit| seen.insert((edit.real.clone(), edit.about.part.clone())));
    notes.dedup();
    outcome.notes.extend(notes);
    Ok(Edits { outcome, edits })
}

/// The edits of the files and entries that gstack wrote for one target.
fn changed_slots(outcome: &Outcome, target: usize, is_named: &(impl Fn(&Placed) -> bool + Sync)) -> Vec<Edit> {
    let (plan, no_bases) = (&outcome.plan, Bases::new());
    let first = plan.steps.partition_point(|step| step.target < target);
    let edit = |(at, step): (usize, &Step)| {
        let item = step.item.filter(|item| is_named(&plan.targets[target].output.items[*item]))?;
        let change =
            Versions::of(plan, step, &no_bases).map_or(Change::NotText, |versions| Change::Text(first + at, versions));
        let path = outcome.store.path(&plan.targets[target].install, &step.slot.file);
        let about = EditedFile {
            part: step.slot.part.as_ref().map(ToString::to_string),
            ..about(outcome, target, item, path.as_str())
        };
        Some(Edit { target, item, real: step.real.clone(), change, about })
    };
    let steps = plan.steps_of(target).par_iter().enumerate();
    steps.filter(|(_, step)| matches!(step.reason, Reason::Edited | Reason::BothChanged)).filter_map(edit).collect()
}

/// The files that the user has added to the target's skills. `known` has the real path of every slot.
fn new_files(
    outcome: &Outcome,
    target: usize,
    is_named: &(impl Fn(&Placed) -> bool + Sync),
    known: &HashSet<&str>,
) -> Vec<Edit> {
    let Target { install, output, .. } = &outcome.plan.targets[target];
    let in_skill = |step: &Step| {
        let mut edits = Vec::new();
        let Some(item) = step.item else { return edits };
        let placed = &output.items[item];
        if placed.kind != Kind::Skill || !is_written_entry_file(outcome, step) || !is_named(placed) {
            return edits;
        }
        let (entry, folder) = (outcome.store.path(install, &step.slot.file), step.real.folder());
        for (path, text) in added_files(folder, known) {
            let about = about(outcome, target, item, entry.with_file_name(&path).as_str());
            let real = RealPath::already_resolved(join(folder.as_str(), &path));
            edits.push(Edit { target, item, real, change: Change::Added { path, text }, about });
        }
        edits
    };
    outcome.plan.steps_of(target).par_iter().flat_map_iter(in_skill).collect()
}

/// Whether the step is about the entry file of a skill that gstack wrote. In a skill that was there before gstack, or
/// that lies behind a link, other files are no edit of the pack.
fn is_written_entry_file(outcome: &Outcome, step: &Step) -> bool {
    step.is_entry_file()
        && outcome.plan.last_written(step).is_some()
        && step.record().is_some_and(|record| !record.adopted)
        && step.disk.present().is_some_and(|present| !present.is_linked)
}

fn about(outcome: &Outcome, target: usize, item: usize, path: &str) -> EditedFile {
    let Target { install, output, .. } = &outcome.plan.targets[target];
    EditedFile {
        path: outcome.store.shown(path).into(),
        part: None,
        pack: install.pack.clone(),
        harness: install.harness.clone(),
        kind: output.items[item].kind,
        name: output.items[item].name.clone(),
    }
}
