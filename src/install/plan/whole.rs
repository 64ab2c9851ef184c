//! The rules that look at more than one slot: a skill is treated whole, and what goes away is no obstacle.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::disk::{Disk, PackFolder, Prober};
use super::judge::Verdict;
use super::uses::Use;
use super::{Action, Afterwards, Reason, Step, Target};
use crate::files::{self, RealPath, RelPath};
use crate::install::ledger::Key;
use crate::install::{Ledger, Session};
use crate::pack::ENTRY_FILE;
use crate::slot::Slot;
use crate::{limits, text};

/// A skill that was there before gstack stays whole when gstack leaves it, with what updates have added.
pub fn keep_adopted_skills(ledger: &Ledger, targets: &[Target], uses: &[Use], verdicts: &mut [Verdict]) {
    let mut leaving_by_target = BTreeMap::new();
    for (used, verdict) in uses.iter().zip(verdicts) {
        let (Some(target), Reason::Unwanted, Disk::Present(_)) = (used.target, &verdict.reason, &used.disk) else {
            continue;
        };
        let leaving = leaving_by_target.entry(target).or_insert_with(|| {
            let mut adopted = adopted_skills(ledger, used.install.key());
            for folder in targets[target].output.skill_folders() {
                adopted.remove(folder.installed.as_str());
            }
            adopted
        });
        if !leaving.is_empty()
            && Utf8Path::new(used.slot.file.as_str()).ancestors().any(|folder| leaving.contains(folder.as_str()))
        {
            verdict.reason = Reason::WasThereBefore;
        }
    }
}

/// The folders of an install's skills that were there before gstack.
pub fn adopted_skills<'a>(ledger: &'a Ledger, key: Key) -> BTreeSet<&'a str> {
    let Some(install) = ledger.history(key).last() else { return BTreeSet::new() };
    // Version 1 of the manifest shows it only on the entry file.
    let adopted =
        install.files.iter().filter(|(_, record)| record.adopted).map(|(path, _)| files::split(path.as_str()));
    let by_entry = adopted.filter(|(_, name)| *name == ENTRY_FILE).map(|(folder, _)| folder);
    by_entry.chain(install.adopted_skills.iter().map(String::as_str)).collect()
}

/// Where a skill's entry file is somebody else's, none of the skill is written; for a router, nothing that serves it.
pub fn skip_foreign_skills<'a>(targets: &'a [Target], uses: &[Use<'a>], verdicts: &mut [Verdict]) {
    let (mut skills, mut routers) = (BTreeSet::new(), BTreeSet::new());
    for (used, verdict) in uses.iter().zip(&*verdicts) {
        if let (Some(target), Some((item, _))) = (used.target, used.wanted)
            && verdict.reason.action() == Action::Conflict
            && verdict.reason != Reason::BothChanged
            && files::split(used.slot.file.as_str()).1 == ENTRY_FILE
        {
            skills.insert((target, item));
            if targets[target].output.router.is_some() {
                routers.insert(used.install.key());
            }
        }
    }
    if skills.is_empty() {
        return;
    }
    for (used, verdict) in uses.iter().zip(verdicts) {
        let (Some(target), Some((item, _))) = (used.target, used.wanted) else { continue };
        let is_foreign = skills.contains(&(target, item)) || routers.contains(&used.install.key().without_extra());
        if is_foreign && verdict.reason.action() != Action::Conflict {
            verdict.reason = Reason::ForeignSkill;
        }
    }
}

/// The other files of each skill that `--force` replaces by the pack's. Left there, they would blend the two.
pub fn displaced_files(session: &Session, uses: &[Use], verdicts: &[Verdict]) -> Result<Vec<Step>> {
    let (mut steps, mut used_files) = (Vec::new(), None);
    for (used, verdict) in uses.iter().zip(verdicts) {
        let Some(target) = used.target else { continue };
        if verdict.reason != Reason::Forced || verdict.is_repeat {
            continue;
        }
        let (folder, name) = files::split(used.slot.file.as_str());
        let is_in_place = used.disk.present().is_some_and(|present| !present.is_linked);
        if name != ENTRY_FILE || !is_in_place || used.recorded().is_some() {
            continue;
        }
        let used_files = used_files.get_or_insert_with(|| BTreeSet::from_iter(uses.iter().map(|used| &used.real)));
        let real_folder = used.real.folder();
        let mut prober = Prober::new(real_folder, PackFolder::InPlace, &session.store.boundary, &session.cache)?;
        for path in plain_files_below(real_folder) {
            let inside = files::below(real_folder.as_str(), path.as_str()).unwrap_or_default();
            let (real, disk) = prober.probe(inside)?;
            if !used_files.contains(&real) {
                steps.push(Step {
                    target,
                    slot: Slot::whole(RelPath::try_from(files::join(folder, inside))?),
                    item: used.wanted.map(|(item, _)| item),
                    real,
                    wanted: None,
                    disk,
                    reason: Reason::Displaced,
                    afterwards: Afterwards::Nothing,
                    in_file: None,
                    is_repeat: false,
                });
            }
        }
    }
    Ok(steps)
}

/// Links stay where they are, and so does a repository that somebody has cloned there.
fn plain_files_below(folder: &Utf8Path) -> Vec<Utf8PathBuf> {
    let mut found = Vec::new();
    for entry in files::entries(folder).filter(|entry| !entry.is_symlink() && !entry.ends_with(".git")) {
        if entry.is_dir() {
            found.extend(plain_files_below(&entry));
        } else if entry.is_file() {
            found.push(entry);
        }
    }
    found
}

/// A merge that left conflict markers in the manifest may have left them in the installed files too.
pub fn replace_unmerged_files(uses: &[Use], verdicts: &mut [Verdict]) {
    let has_markers = |text: String| text.lines().any(|line| line.starts_with("<<<<<<< "));
    for (used, verdict) in uses.iter().zip(verdicts) {
        if verdict.reason.yields_to_force()
            && used.recorded().is_some()
            && files::read_text(&used.real, limits::FILE_BYTES).is_ok_and(has_markers)
        {
            verdict.reason = Reason::Forced;
        }
    }
}

/// What this run removes is no obstacle: a pack may turn a file into a folder or back, or change a name's letter case.
pub fn clear_own_obstacles(uses: &mut [Use], verdicts: &mut [Verdict]) {
    let mut removed = BTreeSet::new();
    for (used, verdict) in uses.iter().zip(&*verdicts) {
        if verdict.reason == Reason::Unwanted && used.slot.part.is_none() && used.disk.present().is_some() {
            removed.insert(used.real.clone());
        }
    }
    if removed.is_empty() {
        return;
    }
    let by_any_spelling: BTreeMap<_, _> = removed.iter().map(|path| (text::fold_path(path.as_str()), path)).collect();
    for (used, verdict) in uses.iter_mut().zip(verdicts).filter(|(used, _)| used.wanted.is_some()) {
        let is_cleared = match &used.disk {
            Disk::Absent | Disk::NotInFile => false,
            Disk::Blocked(by) => verdict.reason == Reason::Blocked(by.clone()) && goes_away(by, &removed),
            // On a disk that ignores case, the file that was found is the one with the old name.
            Disk::Present(_) => {
                let old = by_any_spelling.get(&text::fold_path(used.real.as_str()));
                used.slot.part.is_none()
                    && old
                        .is_some_and(|old| !used.real.is_spelt_so_on_disk(old) || !old.is_spelt_so_on_disk(&used.real))
            }
        };
        if is_cleared {
            (verdict.reason, used.disk) = (Reason::Missing, Disk::Absent);
        }
    }
}

fn goes_away(path: &RealPath, removed: &BTreeSet<RealPath>) -> bool {
    if path.is_symlink() || !path.is_dir() {
        return removed.contains(path);
    }
    let mut entries = files::entries(path).peekable();
    entries.peek().is_some() && entries.all(|entry| goes_away(&RealPath::already_resolved(entry), removed))
}
