//! The plan: what to do with every file of every selected install. Making it writes nothing.

mod claims;
mod judge;

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use claims::Claim;
use judge::{Outcome, outcomes};

use super::decide::{Action, Ownership, Reason, Verdict};
use super::disk::Disk;
use super::manifest::{FileRecord, Install, Manifest};
use super::request::Resolved;
use super::sources::Sources;
use super::{Records, Session};
use crate::files::{self, Blob, RelPath};
use crate::pack::ENTRY_FILE;
use crate::render::Tree;

/// One pack in one harness's folder, and the tree that should be there. An empty tree uninstalls it.
#[derive(Clone)]
pub struct Target {
    /// Its entry in the manifest, without files.
    pub install: Install,
    pub tree: Tree,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnConflict {
    Stop,
    KeepEdits,
    Force,
}

pub struct Step {
    /// An index into the plan's targets.
    pub target: usize,
    pub path: RelPath,
    /// The physical file, links resolved.
    pub real: String,
    pub wanted: Option<Arc<Blob>>,
    pub disk: Disk,
    pub action: Action,
    pub reason: Option<Reason>,
    /// What the manifest says of it afterwards.
    pub record: Option<FileRecord>,
    /// Whether another step has the same physical file and does the work.
    pub is_twin: bool,
}

impl Step {
    /// A file that is unwanted and already gone leaves only its record to drop.
    pub fn is_listed(&self) -> bool {
        self.wanted.is_some() || !matches!(self.disk, Disk::Absent)
    }

    pub fn is_forced(&self) -> bool {
        self.action == Action::Update && self.reason.is_some()
    }
}

pub struct Plan {
    pub targets: Vec<Target>,
    pub records: Records,
    /// Sorted by target and path.
    pub steps: Vec<Step>,
    pub notes: Vec<String>,
    on_conflict: OnConflict,
    /// Whether applying it would break a harness, whatever the flags.
    pub is_refused: bool,
}

impl Plan {
    pub fn new(
        session: &Session,
        records: Records,
        Resolved { targets, notes }: Resolved,
        on_conflict: OnConflict,
    ) -> Result<Self> {
        let claims = claims::gather(session, &records, &targets)?;

        let outcomes = outcomes(&claims, &Sources::new(&session.store, &records, &targets), on_conflict);
        let step = |(Claim { target, path, history, real, disk, .. }, outcome): (Claim, Option<Outcome>)| {
            let Outcome { verdict: Verdict { action, reason, ownership }, is_twin } = outcome?;
            let record = match (ownership, history.wanted) {
                (Ownership::Wanted { adopted }, Some(blob)) => Some(FileRecord::of(blob, adopted)),
                (Ownership::AsBefore, _) => history.recorded().copied(),
                _ => None,
            };
            Some(Step {
                target: target?,
                path: path.clone(),
                real,
                wanted: history.wanted.cloned(),
                disk,
                action,
                reason,
                record,
                is_twin,
            })
        };
        let mut steps = Vec::with_capacity(claims.len());
        steps.extend(claims.into_iter().zip(outcomes).filter_map(step));
        if on_conflict == OnConflict::KeepEdits {
            skip_foreign_skills(&targets, &records, &mut steps);
        }
        Ok(Self { targets, records, steps, notes, on_conflict, is_refused: false })
    }

    pub fn listed(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.is_listed())
    }

    /// The packs that are installed once the plan is applied.
    pub fn packs_after(&self) -> impl Iterator<Item = &str> {
        let is_left_alone = |install: &&Install| install.is_left_alone(&self.targets);
        let wanted = self.targets.iter().filter(|target| !target.tree.files.is_empty()).map(|target| &target.install);
        wanted.chain(self.records.shared.installs.iter().filter(is_left_alone)).map(|install| install.pack.as_str())
    }

    /// Whether a conflict keeps the whole plan from being applied.
    pub fn is_stopped(&self) -> bool {
        self.is_refused
            || (self.on_conflict != OnConflict::KeepEdits
                && self.steps.iter().any(|step| step.action == Action::Conflict))
    }
}

/// With `--keep-edits`, a skill whose entry file is not ours to write is left alone whole.
fn skip_foreign_skills(targets: &[Target], records: &Records, steps: &mut [Step]) {
    let skill_of = |step: &Step| {
        let tree = &targets[step.target].tree;
        let mut above = camino::Utf8Path::new(&*step.path)
            .ancestors()
            .filter_map(|folder| tree.skills.get_key_value(folder.as_str()));
        let folder =
            if tree.router.is_some() { tree.skills.keys().next() } else { above.next().map(|(folder, _)| folder) };
        folder.map(|folder| (step.target, folder))
    };
    let is_foreign_entry = |step: &&Step| {
        step.action == Action::Conflict
            && step.reason != Some(Reason::BothChanged)
            && files::split(&step.path).1 == ENTRY_FILE
    };
    let foreign: HashSet<_> = steps.iter().filter(is_foreign_entry).filter_map(skill_of).collect();
    for step in steps {
        if step.action != Action::Conflict && skill_of(step).is_some_and(|skill| foreign.contains(&skill)) {
            let recorded =
                |manifest: &Manifest| manifest.find(&targets[step.target].install)?.files.get(&step.path).copied();
            step.record = recorded(&records.local).or_else(|| recorded(&records.shared));
            (step.action, step.reason) = (Action::Skipped, None);
        }
    }
}
