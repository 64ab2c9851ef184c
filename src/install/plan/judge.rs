//! Reaches one verdict for each physical file, however many installs claim it.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::OnConflict;
use super::claims::Claim;
use crate::files::Blob;
use crate::install::decide::{Action, Reason, Verdict, decide};
use crate::install::disk::Disk;
use crate::install::manifest::FileRecord;
use crate::install::sources::Sources;

/// What the verdict on a physical file means for one of its owners.
#[derive(Clone)]
pub struct Outcome {
    pub verdict: Verdict,
    pub is_twin: bool,
}

/// One for each claim of a target, from one verdict for each physical file.
pub fn outcomes(claims: &[Claim], sources: &Sources, on_conflict: OnConflict) -> Vec<Option<Outcome>> {
    let mut by_file: Vec<_> = claims.iter().enumerate().collect();
    by_file.sort_by_key(|(_, claim)| &claim.real);
    let (positions, by_file): (Vec<_>, Vec<_>) = by_file.into_iter().unzip();
    let files: Vec<_> = by_file.chunk_by(|a, b| a.real == b.real).collect();
    let mut verdicts: Vec<_> =
        files.par_iter().with_min_len(256).map(|file| judge(file, sources, on_conflict)).collect();
    clear_own_obstacles(&files, &mut verdicts);

    let mut outcomes = vec![None; claims.len()];
    let mut positions = positions.into_iter();
    for (file, verdict) in files.iter().zip(&verdicts) {
        let is_wanted = file.iter().any(|claim| claim.history.wanted.is_some());
        let mut is_taken = false;
        for (claim, position) in file.iter().zip(&mut positions) {
            outcomes[position] =
                verdict.as_ref().filter(|_| claim.target.is_some()).map(|verdict| match claim.history.wanted {
                    None if is_wanted => Outcome { verdict: Verdict::because(Reason::Shared), is_twin: true },
                    _ => Outcome { verdict: verdict.clone(), is_twin: std::mem::replace(&mut is_taken, true) },
                });
        }
    }
    outcomes
}

/// Decides for one physical file. `None` if this run has no business with it.
fn judge(file: &[&Claim], sources: &Sources, on_conflict: OnConflict) -> Option<Verdict> {
    let wanting = file.iter().find(|claim| claim.history.wanted.is_some());
    let lead = wanting.or_else(|| file.iter().find(|claim| claim.target.is_some()))?;
    let wanted = lead.history.wanted.map(|blob| &**blob);
    if sources.contains(&lead.real) {
        let is_its_own = wanted.is_none_or(|blob| blob.origin.as_ref().is_some_and(|origin| origin == &lead.real));
        return Some(Verdict::because(if is_its_own { Reason::Source } else { Reason::OtherSource }));
    }
    let mut holders = file.iter().filter(|claim| claim.target.is_none() || claim.history.wanted.is_some());
    let reason = match wanted {
        Some(wanted) => holders.find_map(|other| clash(lead, wanted, other)),
        None => holders.next().map(|_| Reason::Shared),
    };
    if let Some(reason) = reason {
        return Some(Verdict::because(reason));
    }

    // An intent counts only where it was carried out.
    let is_on_disk = |record: &&FileRecord| matches!(&lead.disk, Disk::File(file) if file.hashes.is_some_and(|hashes| record.matches(&hashes)));
    let histories = file.iter().map(|claim| &claim.history);
    let last: Vec<_> = histories
        .flat_map(|history| {
            history.shared.into_iter().chain(history.local).chain(history.pending.iter().copied().filter(is_on_disk))
        })
        .collect();
    let verdict = decide(wanted, &last, &lead.disk);
    Some(match verdict.reason {
        Some(reason) if on_conflict == OnConflict::Force && reason.yields_to_force() => {
            Verdict { reason: Some(reason), ..Verdict::write(Action::Update) }
        }
        _ => verdict,
    })
}

fn clash(lead: &Claim, wanted: &Blob, other: &Claim) -> Option<Reason> {
    if other.install.pack != lead.install.pack {
        return Some(Reason::OtherPack(other.install.pack.clone()));
    }
    let agrees = match other.history.wanted {
        Some(blob) => blob.hashes == wanted.hashes,
        None => other.history.recorded().is_none_or(|record| record.matches(&wanted.hashes)),
    };
    (!agrees).then(|| Reason::OtherHarness(other.install.harness.clone()))
}

/// A pack may turn a file into a folder or back. What this run removes anyway is no obstacle.
fn clear_own_obstacles(files: &[&[&Claim]], verdicts: &mut [Option<Verdict>]) {
    let is_removed =
        |verdict: &Option<Verdict>| verdict.as_ref().is_some_and(|verdict| verdict.action == Action::Remove);
    let removed: BTreeSet<_> = files
        .iter()
        .zip(&*verdicts)
        .filter(|(_, verdict)| is_removed(verdict))
        .map(|(file, _)| file[0].real.as_str())
        .collect();
    for verdict in verdicts.iter_mut().flatten() {
        if matches!(&verdict.reason, Some(Reason::Blocked(by)) if goes_away(by, &removed)) {
            *verdict = Verdict::write(Action::Create);
        }
    }
}

fn goes_away(path: &str, removed: &BTreeSet<&str>) -> bool {
    let path = camino::Utf8Path::new(path);
    let Some(entries) = path.read_dir_utf8().ok().filter(|_| !path.is_symlink()) else {
        return removed.contains(path.as_str());
    };
    let entries: Vec<_> = entries.collect();
    let is_emptied = || {
        let inside = format!("{path}/");
        removed.range(inside.as_str()..).next().is_some_and(|file| file.starts_with(&inside))
    };
    entries.iter().all(|entry| entry.as_ref().is_ok_and(|entry| goes_away(entry.path().as_str(), removed)))
        && is_emptied()
}
