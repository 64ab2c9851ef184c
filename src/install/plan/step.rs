//! One step of a plan.

use super::decide::Ownership;
use super::judge::Verdict;
use super::uses::Use;
use super::{Action, Disk, Reason};
use crate::files::{self, RealPath};
use crate::install::ledger::{InFile, Record};
use crate::pack::ENTRY_FILE;
use crate::slot::{Content, Slot};

/// What happens to one slot of one target.
pub struct Step {
    /// An index into the plan's targets.
    pub target: usize,
    pub slot: Slot,
    /// An index into the target's items. `None` for a slot that is no longer wanted.
    pub item: Option<usize>,
    pub real: RealPath,
    pub wanted: Option<Content>,
    pub disk: Disk,
    pub reason: Reason,
    pub(super) afterwards: Afterwards,
    pub in_file: Option<Box<InFile>>,
    /// Whether an earlier step has the same slot, and does the work.
    pub is_repeat: bool,
}

/// What the ledger says of a step's slot once the plan is applied.
pub(super) enum Afterwards {
    Nothing,
    /// That it holds what the step wants. Nearly every step has this, so its record is made only when it is needed.
    Wanted {
        adopted: bool,
    },
    Other(Box<Record>),
}

impl Afterwards {
    pub(super) fn of(record: Option<&Record>) -> Self {
        record.map_or(Self::Nothing, |record| Self::Other(Box::new(record.clone())))
    }
}

impl Step {
    /// `None` for a use by an install that is not selected.
    pub(super) fn new(used: Use, Verdict { reason, is_adopted, is_repeat }: Verdict) -> Option<Self> {
        let afterwards = match reason.ownership() {
            Ownership::Wanted => Afterwards::Wanted {
                adopted: is_adopted && matches!(reason, Reason::AsWanted | Reason::Edited | Reason::TouchUp),
            },
            Ownership::AsBefore => Afterwards::of(used.recorded()),
            Ownership::None => Afterwards::Nothing,
        };
        let (item, wanted) = used.wanted.map(|(item, content)| (item, content.clone())).unzip();
        let Use { target, slot, real, disk, in_file, .. } = used;
        Some(Self { target: target?, slot, item, real, wanted, disk, reason, afterwards, in_file, is_repeat })
    }

    /// What the ledger says of its slot once the plan is applied.
    pub fn record(&self) -> Option<Record> {
        match &self.afterwards {
            Afterwards::Nothing => None,
            Afterwards::Wanted { adopted } => {
                Some(Record { adopted: *adopted, in_file: self.in_file.clone(), ..Record::of(self.wanted.as_ref()?) })
            }
            Afterwards::Other(record) => Some(Record::clone(record)),
        }
    }

    pub fn action(&self) -> Action {
        self.reason.action()
    }

    pub fn is_write(&self) -> bool {
        matches!(self.action(), Action::Create | Action::Update)
    }

    /// A slot that is unwanted and already gone leaves only its record to drop.
    pub fn is_listed(&self) -> bool {
        self.wanted.is_some() || !matches!(self.disk, Disk::Absent | Disk::NotInFile)
    }

    /// What waits for the user's approval is no drift.
    pub fn is_drift(&self) -> bool {
        self.is_listed() && self.action() != Action::Unchanged && self.reason != Reason::Waiting
    }

    pub fn is_entry_file(&self) -> bool {
        files::split(self.slot.file.as_str()).1 == ENTRY_FILE
    }
}
