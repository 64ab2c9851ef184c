//! The action table: one file's fate from what is wanted, what was last written and what is on disk.

use schemars::JsonSchema;
use serde::Serialize;

use super::disk::{Disk, OnDisk};
use super::manifest::FileRecord;
use crate::files::Blob;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Remove,
    Unchanged,
    Edited,
    Conflict,
    /// Left out by `--keep-edits`, with the rest of a skill that is not gstack's.
    Skipped,
}

/// Why a file is not simply written or removed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// Edited, and the pack's version has not changed.
    Edited,
    /// Edited, and no longer wanted.
    Released,
    /// No longer wanted, but gstack never wrote it.
    NeverWritten,
    /// No longer wanted here, but another harness still owns it.
    Shared,
    /// It is the pack's own source file.
    Source,
    BothChanged,
    NotOurs,
    /// It is the source of another file.
    OtherSource,
    OtherPack(String),
    /// This harness shares the folder and needs other bytes.
    OtherHarness(String),
    Blocked(String),
}

impl Reason {
    pub fn action(&self) -> Action {
        match self {
            Self::Edited | Self::Released => Action::Edited,
            Self::NeverWritten | Self::Shared | Self::Source => Action::Unchanged,
            _ => Action::Conflict,
        }
    }

    /// Whether `--force` may replace the file, after saving it.
    pub fn yields_to_force(&self) -> bool {
        matches!(self, Self::Edited | Self::BothChanged | Self::NotOurs)
    }
}

/// What the manifest says of the file afterwards.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ownership {
    Wanted { adopted: bool },
    AsBefore,
    None,
}

#[derive(Clone, Debug)]
pub struct Verdict {
    pub action: Action,
    pub reason: Option<Reason>,
    pub ownership: Ownership,
}

impl Verdict {
    pub fn write(action: Action) -> Self {
        Self { action, reason: None, ownership: Ownership::Wanted { adopted: false } }
    }

    pub fn because(reason: Reason) -> Self {
        let is_kept = reason.action() == Action::Conflict;
        Self {
            action: reason.action(),
            reason: Some(reason),
            ownership: if is_kept { Ownership::AsBefore } else { Ownership::None },
        }
    }
}

/// `last` holds every version that gstack is known to have left at the path.
pub fn decide(wanted: Option<&Blob>, last: &[&FileRecord], disk: &Disk) -> Verdict {
    let remove = Verdict { action: Action::Remove, reason: None, ownership: Ownership::None };
    let was_written = last.iter().any(|record| !record.adopted);
    let is_as_last =
        |file: &OnDisk| file.hashes.is_some_and(|hashes| last.iter().any(|record| record.matches(&hashes)));
    match (wanted, disk) {
        (Some(_), Disk::Absent) => Verdict::write(Action::Create),
        (Some(_), Disk::Blocked(by)) => Verdict::because(Reason::Blocked(by.clone())),
        (Some(wanted), Disk::File(file)) if file.hashes.is_some_and(|hashes| hashes.lf == wanted.hashes.lf) => {
            let action = if needs_touch_up(wanted, last, file) { Action::Update } else { Action::Unchanged };
            Verdict { action, reason: None, ownership: Ownership::Wanted { adopted: !was_written } }
        }
        (Some(_), Disk::File(file)) if is_as_last(file) => Verdict::write(Action::Update),
        (Some(_), Disk::File(_)) if last.is_empty() => Verdict::because(Reason::NotOurs),
        (Some(wanted), Disk::File(_)) if last.iter().all(|record| record.matches(&wanted.hashes)) => {
            Verdict { ownership: Ownership::Wanted { adopted: !was_written }, ..Verdict::because(Reason::Edited) }
        }
        (Some(_), Disk::File(_)) => Verdict::because(Reason::BothChanged),
        (None, Disk::Absent) => remove,
        (None, Disk::File(file)) if is_as_last(file) && !was_written => Verdict::because(Reason::NeverWritten),
        (None, Disk::File(file)) if is_as_last(file) && !file.is_link => remove,
        (None, _) => Verdict::because(Reason::Released),
    }
}

/// For a file with the wanted text: whether the pack changed its line endings, or its execute bit is wrong.
fn needs_touch_up(wanted: &Blob, last: &[&FileRecord], file: &OnDisk) -> bool {
    let exact = file.hashes.map(|hashes| hashes.exact);
    let has_old_endings = exact != Some(wanted.hashes.exact) && last.iter().any(|record| Some(record.sha256) == exact);
    // Some file systems show every file as executable, so a bit that gstack did not set is left alone.
    let has_wrong_mode = match file.identity.is_executable() {
        true => !wanted.executable && last.iter().any(|record| record.executable),
        false => wanted.executable,
    };
    has_old_endings || has_wrong_mode
}
