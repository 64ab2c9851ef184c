//! The action table: a slot's fate from what is wanted, what was last written and what is on disk.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::disk::{Disk, Present};
use crate::files::RealPath;
use crate::install::ledger::Record;
use crate::slot::Content;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Remove,
    Unchanged,
    Edited,
    Conflict,
    /// Left out, with the rest of a skill that is not gstack's, because its pack is not at hand, or until the user approves it.
    Skipped,
}

/// Why a slot gets its action. The action follows from the reason, so the two cannot disagree.
/// Every slot has one, so whatever a rare reason carries is kept behind a single pointer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Missing,
    PackChanged,
    /// The pack changed what was there before gstack.
    AdoptedChanged,
    /// The text is right, but its line endings or its mode are not.
    TouchUp,
    Forced,
    /// Edited and changed by the pack, in places that lie apart.
    Merged,
    Unwanted,
    /// It belongs to a skill that `--force` replaces by another of that name, or is an original that a newer item replaces.
    Displaced,
    AsWanted,
    /// No longer wanted, but it was there before gstack.
    WasThereBefore,
    /// No longer wanted here, but another install still owns it.
    Shared,
    /// It is the pack's own source file.
    Source,
    /// Edited, and the pack's version has not changed.
    Edited,
    /// Edited, and no longer wanted.
    Released,
    BothChanged,
    /// The same, and a merge has failed.
    Unmergeable,
    NotOurs,
    /// It is the source of another file.
    OtherSource,
    OtherPack(Arc<String>),
    /// This harness shares the folder and needs other bytes.
    OtherHarness(Arc<String>),
    Blocked(Box<RealPath>),
    /// The skill that it belongs to is somebody else's.
    ForeignSkill,
    /// It would have to be written, but there is only its record to go by.
    NoContent,
    /// It runs code that the user has not approved.
    Waiting,
    /// It holds text that a person does not see, and the user has not approved that.
    Smuggles,
}

/// What the ledger says of a slot afterwards.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ownership {
    Wanted,
    AsBefore,
    None,
}

impl Reason {
    pub fn action(&self) -> Action {
        match self {
            Self::Missing => Action::Create,
            Self::PackChanged | Self::AdoptedChanged | Self::TouchUp | Self::Forced | Self::Merged => Action::Update,
            Self::Unwanted | Self::Displaced => Action::Remove,
            Self::AsWanted | Self::WasThereBefore | Self::Shared | Self::Source => Action::Unchanged,
            Self::Edited | Self::Released => Action::Edited,
            Self::BothChanged
            | Self::Unmergeable
            | Self::NotOurs
            | Self::OtherSource
            | Self::OtherPack(_)
            | Self::OtherHarness(_)
            | Self::Smuggles
            | Self::Blocked(_) => Action::Conflict,
            Self::ForeignSkill | Self::NoContent | Self::Waiting => Action::Skipped,
        }
    }

    pub fn ownership(&self) -> Ownership {
        match (self, self.action()) {
            (Self::AsWanted | Self::Edited, _) | (_, Action::Create | Action::Update) => Ownership::Wanted,
            (_, Action::Conflict | Action::Skipped) => Ownership::AsBefore,
            _ => Ownership::None,
        }
    }

    /// Whether `--force` may replace the slot, after saving it.
    pub fn yields_to_force(&self) -> bool {
        matches!(self, Self::Edited | Self::BothChanged | Self::Unmergeable | Self::NotOurs)
    }

    /// Whether the write replaces something that gstack did not write.
    pub fn needs_backup(&self) -> bool {
        matches!(self, Self::Forced | Self::Merged | Self::Displaced | Self::AdoptedChanged)
    }
}

/// `last` holds every version that gstack is known to have left in the slot.
pub fn decide(wanted: Option<&Content>, last: &[&Record], disk: &Disk) -> Reason {
    let was_written = last.iter().any(|record| !record.adopted);
    let is_as_last = |present: &Present| last.iter().any(|record| present.is_as(record));
    match (wanted, disk) {
        (Some(_), Disk::Absent | Disk::NotInFile) => Reason::Missing,
        (Some(_), Disk::Blocked(by)) => Reason::Blocked(by.clone()),
        (Some(wanted), Disk::Present(present)) if present.holds(wanted) => {
            if needs_touch_up(wanted, last, present) {
                Reason::TouchUp
            } else {
                Reason::AsWanted
            }
        }
        (Some(_), Disk::Present(present)) if is_as_last(present) && was_written => Reason::PackChanged,
        (Some(_), Disk::Present(present)) if is_as_last(present) => Reason::AdoptedChanged,
        (Some(_), Disk::Present(_)) if last.is_empty() => Reason::NotOurs,
        (Some(wanted), Disk::Present(_)) if last.iter().all(|record| record.matches(&wanted.hashes())) => {
            Reason::Edited
        }
        (Some(_), Disk::Present(_)) => Reason::BothChanged,
        (None, Disk::Absent | Disk::NotInFile) => Reason::Unwanted,
        (None, Disk::Present(present)) if is_as_last(present) && !was_written => Reason::WasThereBefore,
        (None, Disk::Present(present)) if is_as_last(present) && !present.is_linked => Reason::Unwanted,
        (None, _) => Reason::Released,
    }
}

/// For a file with the wanted text: whether the pack changed its line endings, or its mode is wrong.
fn needs_touch_up(wanted: &Content, last: &[&Record], present: &Present) -> bool {
    let Content::File(blob) = wanted else { return false };
    let (exact, mode) = (present.hashes.map(|hashes| hashes.exact), present.identity.mode());
    let has_old_endings = exact != Some(blob.hashes.exact) && last.iter().any(|record| Some(record.sha256) == exact);
    let lost_its_execute_bit =
        crate::platform::HAS_MODES_AND_LINKS && blob.mode.is_executable() && !mode.is_executable();
    // Some file systems show every file as executable, so a bit that gstack did not set is left alone.
    let has_old_execute_bit =
        mode.is_executable() && !blob.mode.is_executable() && last.iter().any(|record| record.executable);
    has_old_endings || lost_its_execute_bit || has_old_execute_bit || mode.is_more_readable_than(blob.mode)
}
