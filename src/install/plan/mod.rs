//! The plan: what to do with every slot of every selected install, and with the lock. Making it writes nothing.

mod decide;
mod disk;
mod edits;
mod imported;
mod judge;
mod merge;
mod parts;
mod step;
mod uses;
mod waiting;
mod whole;

use std::collections::BTreeSet;

use anyhow::Result;
pub use decide::{Action, Reason};
pub use disk::Disk;
pub use merge::Merging;
pub use parts::resembles;
use step::Afterwards;
pub use step::Step;

use super::clash::{self, Clash};
use super::consent::Unapproved;
use super::ledger::{Install, Key};
use super::pins::{Lock, Pins};
use super::sources::Sources;
use super::{Ledger, Session};
use crate::files;
use crate::render::{Output, Runs};

/// One install, and the output that should be there. An empty output uninstalls it.
#[derive(Clone)]
pub struct Target {
    /// Its entry in the ledger, without records.
    pub install: Install,
    pub output: Output,
    pub supply: Supply,
}

/// Where a target's output comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Supply {
    Pack,
    /// A pack outside the project that the user has just named. The ledger remembers that.
    NamedPack,
    /// The pack is gone. The output holds the recorded hashes, and no content.
    Records,
    /// The same for a pack that is there, but cannot be loaded.
    Broken,
    /// The same for a pack outside the project that only the manifest names, and that differs from its records.
    Withheld,
}

impl Supply {
    pub fn has_content(self) -> bool {
        matches!(self, Self::Pack | Self::NamedPack)
    }
}

impl Target {
    pub fn removal(install: &Install) -> Self {
        let install = Install { selection: Default::default(), ..install.emptied() };
        Self { install, output: Output::default(), supply: Supply::Pack }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnConflict {
    #[default]
    Stop,
    KeepEdits,
    Force,
}

pub struct Plan {
    pub targets: Vec<Target>,
    /// As it was read.
    pub ledger: Ledger,
    pub pins: Pins,
    /// Sorted by target and slot.
    pub steps: Vec<Step>,
    /// The lock file afterwards, if it changes.
    pub lock: Option<Lock>,
    pub clashes: Vec<Clash>,
    on_conflict: OnConflict,
}

impl Plan {
    pub fn new(
        session: &Session,
        ledger: Ledger,
        pins: Pins,
        targets: Vec<Target>,
        on_conflict: OnConflict,
        unapproved: &Unapproved,
    ) -> Result<Self> {
        let store = &session.store;
        let superseded: Vec<_> = targets.iter().map(imported::records_of_superseded).collect();
        let mut uses = uses::gather(session, &ledger, &targets, &superseded)?;
        parts::look(store, &mut uses)?;

        let mut verdicts = judge::judge(&uses, &Sources::new(store, &ledger, &targets), on_conflict);
        if ledger.is_being_mended() {
            whole::replace_unmerged_files(&uses, &mut verdicts);
        }
        whole::keep_adopted_skills(&ledger, &targets, &uses, &mut verdicts);
        whole::clear_own_obstacles(&mut uses, &mut verdicts);
        if !unapproved.is_empty() {
            waiting::hold_back(&targets, unapproved, &uses, &mut verdicts);
        }
        imported::displace_superseded(&targets, &uses, &mut verdicts);
        imported::keep_pages(store, &uses, &mut verdicts)?;
        if on_conflict == OnConflict::KeepEdits {
            whole::skip_foreign_skills(&targets, &uses, &mut verdicts);
        }
        for (used, verdict) in uses.iter().zip(&mut verdicts) {
            let has_no_content = used.target.is_some_and(|at| !targets[at].supply.has_content());
            if has_no_content && matches!(verdict.reason.action(), Action::Create | Action::Update) {
                verdict.reason = Reason::NoContent;
            }
        }

        let displaced = whole::displaced_files(session, &uses, &verdicts)?;
        // `collect` puts the steps in the memory of the uses, as long as a step is no larger than a use.
        const { assert!(size_of::<Step>() <= size_of::<uses::Use>()) };
        let mut steps: Vec<_> =
            uses.into_iter().zip(verdicts).filter_map(|(used, verdict)| Step::new(used, verdict)).collect();
        if !displaced.is_empty() {
            steps.extend(displaced);
            steps.sort_by(|a, b| (a.target, &a.slot).cmp(&(b.target, &b.slot)));
        }
        let mut plan = Self { targets, ledger, pins, steps, lock: None, clashes: Vec::new(), on_conflict };
        if !store.is_build() {
            plan.lock = plan.pins.changed(&plan.packs_after())?;
            plan.clashes = clash::find(store, &plan)?;
        }
        for edits in plan.file_edits(store) {
            edits.rehearse()?;
        }
        Ok(plan)
    }

    pub fn listed(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.is_listed())
    }

    pub fn steps_of(&self, target: usize) -> &[Step] {
        let start = self.steps.partition_point(|step| step.target < target);
        &self.steps[start..self.steps.partition_point(|step| step.target <= target)]
    }

    /// Whether a conflict, or a clash that it would cause, keeps the whole plan from being applied.
    pub fn is_stopped(&self) -> bool {
        let has_conflict = || self.steps.iter().any(|step| step.action() == Action::Conflict);
        self.clashes.iter().any(|clash| clash.is_new) || (self.on_conflict != OnConflict::KeepEdits && has_conflict())
    }

    /// What waits for the user's approval, each once.
    pub fn waiting(&self) -> Vec<&Runs> {
        let mut waiting: Vec<&Runs> = Vec::new();
        for step in self.steps.iter().filter(|step| step.reason == Reason::Waiting) {
            if let Some(runs) = step.item.and_then(|item| self.targets[step.target].output.items[item].runs.as_deref())
                && waiting.iter().all(|known| known.digest != runs.digest)
            {
                waiting.push(runs);
            }
        }
        waiting
    }

    /// How many files differ from what is wanted, the lock included. A pack that cannot be loaded counts as one.
    pub fn drifted_files(&self) -> usize {
        let drifted = self.listed().filter(|step| step.is_drift());
        let broken = self.targets.iter().filter(|target| target.supply == Supply::Broken).count();
        BTreeSet::from_iter(drifted.map(|step| &step.real)).len()
            + broken
            + self.parted().len()
            + usize::from(self.lock.is_some())
    }

    /// A message for each imported original that has parted from the pack.
    pub fn parted(&self) -> BTreeSet<&String> {
        self.targets.iter().flat_map(|target| &target.output.parted).collect()
    }

    /// The installs as far as the plan is about to write them.
    pub fn intent(&self) -> Vec<Install> {
        let installs = (0..self.targets.len()).map(|at| self.install(at, Step::is_write));
        installs.filter(|install| !install.owns_nothing()).collect()
    }

    /// The ledger once the plan is applied.
    pub fn ledger_after(&self) -> Ledger {
        let mut planned = Vec::new();
        for (at, target) in self.targets.iter().enumerate() {
            let steps = self.steps_of(at);
            // Other packs have to keep off a pack's own source, and the next install has to remember the rest.
            let is_worth_remembering = steps.iter().any(|step| step.wanted.is_some() && step.reason == Reason::Source)
                || target.output.is_shared
                || target.output.is_imported
                || !target.install.selection.is_empty();
            let install = Install { adopted_skills: self.adopted_skills(at), ..self.install(at, |_| true) };
            if !install.owns_nothing() || is_worth_remembering {
                planned.push(install);
            }
        }
        let named = self.targets.iter().filter(|target| target.supply == Supply::NamedPack);
        self.ledger.after(planned, &self.keys(), &Vec::from_iter(named.map(|target| target.install.pack.clone())))
    }

    fn keys(&self) -> BTreeSet<Key<'_>> {
        self.targets.iter().map(|target| target.install.key()).collect()
    }

    /// A target's install with the records of some of its steps.
    fn install(&self, target: usize, counts: fn(&Step) -> bool) -> Install {
        let steps = self.steps_of(target).iter().filter(|step| counts(step));
        let Target { install, output, .. } = &self.targets[target];
        let records = steps.filter_map(|step| Some((&step.slot, step.record()?)));
        let mut install = install.emptied().with_records(records, self.ledger.history(install.key()).last());
        install.skills =
            output.skill_folders().map(|folder| (folder.installed.clone(), folder.source.clone())).collect();
        install
    }

    fn adopted_skills(&self, target: usize) -> BTreeSet<String> {
        let before = whole::adopted_skills(&self.ledger, self.targets[target].install.key());
        let mut adopted = BTreeSet::new();
        for step in self.steps_of(target).iter().filter(|step| step.is_entry_file() && step.reason != Reason::Missing) {
            let folder = files::split(step.slot.file.as_str()).0;
            if step.record().is_some_and(|record| record.adopted || before.contains(folder)) {
                adopted.insert(folder.into());
            }
        }
        adopted
    }

    /// The packs that are installed once the plan is applied.
    fn packs_after(&self) -> BTreeSet<&str> {
        let selected = self.keys();
        let left_alone = self.ledger.shared_installs().iter().filter(|install| !selected.contains(&install.key()));
        let wanted = self.targets.iter().filter(|target| !target.output.items.is_empty()).map(|target| &target.install);
        wanted.chain(left_alone).map(|install| install.pack.as_str()).collect()
    }
}
