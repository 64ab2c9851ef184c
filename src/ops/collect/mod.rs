//! `collect`: moves the user's edits into their packs, and installs those again, so that every harness gets them.

mod moves;
mod report;
mod source;

use std::collections::{HashMap, HashSet};

use anyhow::{Result, anyhow, ensure};
use camino::Utf8PathBuf;

use self::moves::Move;
use self::report::Refusal;
pub use self::report::{Collected, Refused, Saved};
use self::source::replace;
use super::edits::{self, Change, Edit, Edits};
use super::{Context, Outcome, Request, Subject, sync};
use crate::config::{Scope, Site};
use crate::files::{self, SharedText};
use crate::install::{Effect, Merging, OnConflict, Reason, Step, Supply};
use crate::pack::Patches;

const BREAKS: &str = "the pack does not load with your edits, so nothing was collected";

/// `install` says how the packs are installed afterwards. That install's outcome comes back too, if there was one.
pub fn collect<'a>(
    context: &'a Context,
    name: Option<&str>,
    install: &Request,
) -> Result<(Collected, Option<Outcome<'a>>)> {
    let Edits { outcome: found, edits } = edits::find(context, name)?;
    let mut refused = Vec::new();
    let mut moves = moves::plan(context, &found, &edits, &mut refused)?;
    let Outcome { store, notes, plan, .. } = found;
    drop(plan);

    let mut installed = None;
    if install.effect == Effect::Write {
        save_faithful(context, &mut moves, install, &mut refused)?;
        if context.scope == Scope::Project && moves.iter().any(|one| one.source.is_patch()) {
            keep_patches_in_git(context.site())?;
        }
        if !moves.is_empty() {
            installed = Some(sync(context, &request_for(&moves, install))?);
        }
    }
    let collected = Collected {
        scope: context.scope,
        dry_run: install.effect == Effect::ReadOnly,
        collected: moves.iter().map(|one| one.saved(&store)).collect(),
        refused,
        notes,
    };
    Ok((collected, installed))
}

/// Saves the moves that are faithful: with them, the packs give each copy just as the user has it. The others leave
/// `moves` for `refused`.
fn save_faithful(
    context: &Context,
    moves: &mut Vec<Move>,
    install: &Request,
    refused: &mut Vec<Refused>,
) -> Result<()> {
    while !moves.is_empty() {
        let mut replaced = Vec::new();
        let tried = save_and_try(context, moves, install, &mut replaced);
        if tried.as_ref().is_ok_and(HashSet::is_empty) {
            break;
        }
        for (path, old) in replaced {
            replace(&path, old.as_deref())?;
        }
        let unfaithful = tried?;
        for one in moves.extract_if(.., |one| unfaithful.contains(&one.source.saved_in)) {
            refused.extend(one.refused(Refusal::Translated));
        }
    }
    Ok(())
}

/// Saves all the moves, and returns the files of those that are not faithful. `replaced` gets each file that it has
/// saved, with what that held.
fn save_and_try(
    context: &Context,
    moves: &[Move],
    install: &Request,
    replaced: &mut Vec<(Utf8PathBuf, Option<String>)>,
) -> Result<HashSet<Utf8PathBuf>> {
    for Move { source, text, .. } in moves {
        source.refuse_if_changed()?;
        replaced.push((source.saved_in.clone(), source.save(text)?));
    }
    // The trial puts a patched pack into the cache, where the install that follows finds it.
    let fetched = Some(context.pins(Effect::Write)?);
    let trial = match sync(context, &Request { effect: Effect::ReadOnly, fetched, ..request_for(moves, install) }) {
        Ok(trial) => trial,
        // A fault is given on one line, since its excerpt would be from a text that is about to be undone.
        Err(error) => return Err(anyhow!("{BREAKS}: {error:#}")),
    };
    ensure!(trial.plan.targets.iter().all(|target| target.supply != Supply::Broken), BREAKS);

    let mut steps = HashMap::new();
    for step in &trial.plan.steps {
        steps.insert((&step.real, step.slot.part.as_ref().map(ToString::to_string)), step);
    }
    let is_kept =
        |edit: &&Edit| steps.get(&(&edit.real, edit.about.part.clone())).is_some_and(|step| has_no_edit(step));
    Ok(moves.iter().filter(|one| !one.edits.iter().all(is_kept)).map(|one| one.source.saved_in.clone()).collect())
}

/// Whether the slot, after this step, holds just what the pack gives.
fn has_no_edit(step: &Step) -> bool {
    match (&step.reason, &step.wanted, step.record()) {
        (Reason::AsWanted | Reason::TouchUp | Reason::Waiting, ..) => true,
        (Reason::Merged, Some(merged), Some(from_the_pack)) => from_the_pack.matches(&merged.hashes()),
        _ => false,
    }
}

/// The install that takes the collected edits to every harness, and leaves all other edits alone.
fn request_for(moves: &[Move], install: &Request) -> Request {
    let edits: Vec<_> = moves.iter().flat_map(|one| &one.edits).collect();
    let mut merging = Merging::default();
    for edit in &edits {
        if let Change::Text(_, versions) = &edit.change {
            merging.bases.extend(versions.base.clone().map(|base| (versions.base_hash, base)));
        } else {
            merging.collected.insert(edit.real.clone());
        }
    }
    let subject = Subject::packs(edits.iter().map(|edit| edit.about.pack.clone()));
    Request { subject, on_conflict: OnConflict::KeepEdits, merging: Some(merging), ..install.clone() }
}

/// Many projects have git ignore `*.patch` or a harness's folder, and their teammates would never get the patches.
fn keep_patches_in_git(site: &Site) -> Result<()> {
    const RULES: &str = "# Patches are committed, whatever the project ignores.\n!*/\n!*.patch\n";
    let home = site.boundary.resolve(&Patches::home(site))?;
    let file = site.boundary.resolve(&home.join(".gitignore"))?;
    let has_patches = files::entries(&home).any(|entry| entry.is_dir());
    let text = SharedText::read(&file)?.text;
    if has_patches && text.is_none() {
        replace(&file, Some(RULES))?;
    } else if !has_patches && text.as_deref() == Some(RULES) {
        replace(&file, None)?;
    }
    Ok(())
}
