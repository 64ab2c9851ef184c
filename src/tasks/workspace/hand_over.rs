//! A workspace passes back and forth between the user and workers. A worker may overwrite or delete anything in it, so
//! what the user may have written is copied to the saved work first.

use std::collections::BTreeSet;

use anyhow::Result;

use super::saved::{Saved, Saver};
use super::{Moment, Workspace, own_git, sweep};
use crate::tasks::repository::GitPath;

impl Workspace<'_> {
    /// Notes that a worker has the workspace from now on.
    pub fn hand_over(&self) -> Result<()> {
        if !self.is_open()? {
            return Ok(());
        }
        let mut record = self.record()?;
        if record.with_user_since.take().is_some() {
            record.write(&self.record_file)?;
        }
        Ok(())
    }

    /// Notes that its worker has stopped, so that whatever is written from now on is the user's.
    pub fn take_back(&self) -> Result<()> {
        if !self.is_open()? {
            return Ok(());
        }
        let mut record = self.record()?;
        record.unsaved_since = Moment::now(self.repository)?;
        record.with_user_since = Some(record.unsaved_since);
        record.write(&self.record_file)
    }

    /// If the user may have written in the workspace, saves a copy of what it holds beyond the frozen change. The files stay.
    pub fn save_hand_edits(&self) -> Result<Option<Saved>> {
        if !self.is_open()? {
            return Ok(None);
        }
        let mut record = self.record()?;
        let since = record.unsaved_since;
        let is_git_unused = own_git::is_unused(&self.root.join(".git"), since, None);
        if is_git_unused && sweep::is_untouched(&self.root, since, since) {
            return Ok(None);
        }

        let scan = self.scan(&record)?;
        let mut paths = BTreeSet::from_iter(self.outside_of(&scan.index)?);
        paths.extend(scan.nested.iter().chain(&record.included).cloned());
        paths.extend(record.setup_result().iter().flat_map(|result| &result.made).cloned());
        paths.retain(|path| since.has_changed_below(&path.under(&self.root)));
        for edit in self.repository.differences(&record.frozen.files, &scan.tree)? {
            if edit.after.is_some() {
                paths.insert(edit.path);
            }
        }
        if !is_git_unused {
            paths.insert(GitPath::new(".git"));
        }

        let mut saver = Saver::new(self.queue, &self.root, self.task.id);
        for path in &paths {
            saver.copy(path, record.setup_result_that_made(path))?;
        }
        let saved = self.announce(saver.finish())?;
        record.unsaved_since = scan.began;
        record.write(&self.record_file)?;
        Ok(saved)
    }

    /// Whether no worker has had the workspace since the last one stopped in good order.
    pub fn is_with_user(&self) -> Result<bool> {
        Ok(self.is_open()? && self.record()?.with_user_since.is_some())
    }

    /// Fails if the user has edited the workspace. Review and verify judge the frozen change, which would lack that edit.
    pub fn require_no_hand_edit(&self) -> Result<()> {
        if !self.is_open()? {
            return Ok(());
        }
        let record = self.record()?;
        let since = record.with_user_since.unwrap_or_default();
        if sweep::is_untouched(&self.root, since, since) {
            return Ok(());
        }
        self.require_unedited()?;
        Ok(())
    }
}
