//! Holds back what runs code, or smuggles text, until the user has approved it.
//!
//! Consent gates writing, not keeping: what is on disk as wanted stays.

use std::collections::BTreeSet;

use super::judge::Verdict;
use super::uses::Use;
use super::{Action, Reason, Target};
use crate::adapter::runnable::{RUN_FOLDER, START_FOLDER};
use crate::files::below;
use crate::install::consent::{Unapproved, smuggled};

pub fn hold_back(targets: &[Target], unapproved: &Unapproved, uses: &[Use], verdicts: &mut [Verdict]) {
    let outdated = hold_back_writes(targets, unapproved, uses, verdicts);
    hold_back_removals(&outdated, uses, verdicts);
}

/// Returns the plugins whose installed version goes on running while their new one waits, each with its target.
fn hold_back_writes<'a>(
    targets: &'a [Target],
    unapproved: &Unapproved,
    uses: &[Use],
    verdicts: &mut [Verdict],
) -> BTreeSet<(usize, &'a str)> {
    let mut outdated = BTreeSet::new();
    for (used, verdict) in uses.iter().zip(verdicts) {
        let (Some(target), Some((item, content))) = (used.target, used.wanted) else { continue };
        let would_write = matches!(verdict.reason.action(), Action::Create | Action::Update | Action::Conflict);
        if let Some(runs) =
            targets[target].output.items[item].runs.as_ref().filter(|runs| unapproved.holds(&runs.digest))
        {
            if would_write {
                verdict.reason = Reason::Waiting;
            }
            if used.recorded().is_some() {
                outdated.insert((target, runs.plugin.as_str()));
            }
        } else if would_write && smuggled(content).is_some_and(|digest| unapproved.holds(&digest)) {
            verdict.reason = Reason::Smuggles;
        }
    }
    outdated
}

/// Removing an old version's entries or files would leave a guard that guards nothing.
fn hold_back_removals(outdated: &BTreeSet<(usize, &str)>, uses: &[Use], verdicts: &mut [Verdict]) {
    let (mut waiting_targets, mut waiting_files) = (BTreeSet::new(), BTreeSet::new());
    for (used, verdict) in uses.iter().zip(&*verdicts) {
        if verdict.reason == Reason::Waiting {
            waiting_targets.insert(used.target);
            waiting_files.insert((used.target, &used.slot.file));
        }
    }
    for (used, verdict) in uses.iter().zip(verdicts) {
        let would_remove = verdict.reason == Reason::Unwanted && used.disk.present().is_some();
        if !would_remove || !waiting_targets.contains(&used.target) {
            continue;
        }
        let is_beside_a_waiting_entry = waiting_files.contains(&(used.target, &used.slot.file));
        let mut plugins = outdated.iter().filter(|(target, _)| used.target == Some(*target));
        if plugins.any(|(_, plugin)| is_beside_a_waiting_entry || is_run_by(plugin, used.slot.file.as_str())) {
            verdict.reason = Reason::Waiting;
        }
    }
}

/// Whether a file is one of those that a plugin's hooks and servers run from.
fn is_run_by(plugin: &str, file: &str) -> bool {
    let is_in = |folder| below(folder, file).is_some_and(|rest| below(plugin, rest).is_some());
    is_in(RUN_FOLDER) || is_in(START_FOLDER)
}
