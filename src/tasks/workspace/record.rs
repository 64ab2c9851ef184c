//! What gstack remembers of a workspace. It is kept where no worker can write.

use std::fs::Metadata;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use super::setup_output::all_below;
use crate::tasks::repository::{Difference, GitPath, ObjectId, Repository};
use crate::{files, limits, platform};

#[derive(Serialize, Deserialize)]
pub struct Record {
    /// The snapshot that the workspace stands on.
    pub base: ObjectId,
    /// When gstack had finished making the workspace.
    pub created: Moment,
    /// The copies that `.worktreeinclude` asked for, sorted.
    pub included: Vec<GitPath>,
    pub setup: Setup,
    pub frozen: Frozen,
    /// What was written before this is a worker's, or has been saved.
    pub unsaved_since: Moment,
    /// When its last worker stopped. `None` while a worker has it, and after one was killed.
    pub with_user_since: Option<Moment>,
}

/// The workspace when it was made, or last frozen.
#[derive(Serialize, Deserialize)]
pub struct Frozen {
    pub commit: ObjectId,
    /// The tree of its files: those of the commit, with the edits of `setup`.
    pub files: ObjectId,
    /// A moment at which the workspace and its stored index held just these files. If nothing has been written since,
    /// git need not look again.
    pub checked: Moment,
}

#[derive(Serialize, Deserialize)]
pub enum Setup {
    NotRun,
    /// `setup` is running, or was killed. Before it, the workspace had these `files`, and these paths `outside` any change.
    Begun {
        files: ObjectId,
        outside: Vec<GitPath>,
    },
    Done(SetupResult),
}

#[derive(Serialize, Deserialize)]
pub struct SetupResult {
    /// What `setup` did to files that git does not ignore.
    pub edits: Vec<Difference>,
    /// What `setup` made that no change can hold.
    pub made: Vec<GitPath>,
    pub began: Moment,
    pub ended: Moment,
}

impl Record {
    /// `None` if it is missing or damaged. Its workspace is then saved whole.
    pub fn read(file: &Utf8Path) -> Result<Option<Self>> {
        Ok(files::read_optional(file, limits::STORED_BYTES)?.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }

    pub fn write(&self, file: &Utf8Path) -> Result<()> {
        files::publish(file, &serde_json::to_vec(self)?)
    }

    pub fn setup_result(&self) -> Option<&SetupResult> {
        match &self.setup {
            Setup::Done(result) => Some(result),
            _ => None,
        }
    }

    pub fn setup_result_that_made(&self, path: &GitPath) -> Option<&SetupResult> {
        self.setup_result().filter(|result| result.made.contains(path))
    }

    /// Whether a path stays out of the change even if git does not ignore it.
    pub fn is_kept_out(&self, path: &GitPath) -> bool {
        self.setup_result_that_made(path).is_some() || self.included.binary_search(path).is_ok()
    }
}

/// A time on the disk's own clock. Any write to a file stamps it with a change time, which no program can set back.
/// The default is before every write.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Moment(pub i64);

impl Moment {
    /// A moment that is later than every write so far, and no later than any to come.
    pub fn now(repository: &Repository) -> Result<Self> {
        let scratch = repository.scratch()?;
        let probe = scratch.path.join("probe");
        let stamp = || -> Result<i64> {
            fs_err::write(&probe, "x")?;
            Ok(platform::changed_ns(&fs_err::metadata(&probe)?))
        };
        let first = stamp()?;
        loop {
            let next = stamp()?;
            if next != first {
                return Ok(Self(next));
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    pub fn has_changed(self, about: &Metadata) -> bool {
        platform::changed_ns(about) >= self.0
    }

    /// Whether anything at or below `path` has been written or removed since. What cannot be read may have been.
    pub fn has_changed_below(self, path: &Path) -> bool {
        !all_below(path, &|about| !self.has_changed(about))
    }
}
