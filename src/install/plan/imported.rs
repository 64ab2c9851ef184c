//! What a plan does with the originals of an imported pack.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::judge::Verdict;
use super::uses::Use;
use super::{Afterwards, Plan, Reason, Target};
use crate::install::Store;
use crate::install::ledger::Record;
use crate::originals::Originals;
use crate::pack::Kind;
use crate::slot::Slot;

/// Records of a target's superseded originals. They stand in for those that an uninstall has taken out of the ledger.
pub fn records_of_superseded(target: &Target) -> Vec<(Slot, Record)> {
    let mut records = Vec::new();
    for (slot, content) in &target.output.superseded {
        records.extend(content.iter().map(|content| (slot.clone(), Record { adopted: true, ..Record::of(content) })));
    }
    records
}

/// An original whose item has changed goes to the backups, or the harness would have both versions. While the new
/// version waits for approval, the original goes on running.
pub fn displace_superseded(targets: &[Target], uses: &[Use], verdicts: &mut [Verdict]) {
    let mut superseded = BTreeSet::new();
    for (at, target) in targets.iter().enumerate() {
        superseded.extend(target.output.superseded.iter().map(|(slot, _)| (Some(at), slot)));
    }
    if superseded.is_empty() {
        return;
    }
    let waiting = uses.iter().zip(&*verdicts).filter(|(_, verdict)| verdict.reason == Reason::Waiting);
    let waiting_files: BTreeSet<_> = waiting.map(|(used, _)| &used.real).collect();
    for (used, verdict) in uses.iter().zip(verdicts) {
        let is_in_place = used.disk.present().is_some_and(|present| !present.is_linked);
        if verdict.reason == Reason::WasThereBefore && is_in_place && superseded.contains(&(used.target, &used.slot)) {
            verdict.reason = if waiting_files.contains(&used.real) { Reason::Waiting } else { Reason::Displaced };
        }
    }
}

/// A command, a subagent or a rule file that was imported stays when gstack leaves it, even after gstack has updated it.
pub fn keep_pages(store: &Store, uses: &[Use], verdicts: &mut [Verdict]) -> Result<()> {
    if store.is_build() || verdicts.iter().all(|verdict| verdict.reason != Reason::Unwanted) {
        return Ok(());
    }
    let Some(Originals { pack, originals, .. }) = Originals::read(store.site)? else { return Ok(()) };
    let pages = originals.iter().filter(|original| matches!(original.kind, Kind::Command | Kind::Agent | Kind::Rule));
    let files: BTreeSet<_> = pages.map(|original| (&original.harness, &original.places[0].file)).collect();
    for (used, verdict) in uses.iter().zip(verdicts) {
        let is_a_file = used.slot.part.is_none() && used.disk.present().is_some();
        let was_imported = used.install.pack == pack && files.contains(&(&used.install.harness, &used.slot.file));
        if verdict.reason == Reason::Unwanted && is_a_file && was_imported {
            verdict.reason = Reason::WasThereBefore;
        }
    }
    Ok(())
}

impl Plan {
    /// Narrows the plan to recording the slots that are on disk as wanted. It then writes to no harness.
    pub fn only_adopt(&mut self) {
        self.clashes.clear();
        let mut recorded = BTreeMap::new();
        for (at, target) in self.targets.iter().enumerate() {
            let records = self.ledger.history(target.install.key()).last().into_iter().flat_map(|last| last.records());
            recorded.extend(records.map(|(slot, record)| ((at, slot), record)));
        }
        // An original that was imported anew has left its earlier slot.
        self.steps.retain(|step| step.is_listed());
        for step in self.steps.iter_mut().filter(|step| step.reason != Reason::AsWanted) {
            step.reason = Reason::NoContent;
            step.afterwards = Afterwards::of(recorded.get(&(step.target, step.slot.clone())).copied());
        }
    }
}
