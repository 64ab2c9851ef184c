//! Moves a change onto the user's files as they are now.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};
use camino::Utf8Path;

use super::snapshot::{Difference, Snapshot};
use super::{Workspace, commits};
use crate::tasks::model::Task;

pub enum Merged {
    Clean,
    Conflicts(Vec<String>),
    /// What the user has to clear away, each with how.
    Blocked(Vec<String>),
}

impl Workspace<'_> {
    /// Merges the task's change into `tree`. Their only common ancestor is the snapshot, which makes that the base.
    fn merge(&self, task: &Task, tree: &str) -> Result<(String, Merged)> {
        let (base, head) = commits(task)?;
        let ours = self.commit(tree, base, "yours")?;
        let output =
            self.git(&["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", &ours, head]).output()?;
        let text = String::from_utf8_lossy(&output.stdout);
        let mut fields = text.split_terminator('\0').map(String::from);
        match (output.status.code(), fields.next()) {
            (Some(0), Some(tree)) => Ok((tree, Merged::Clean)),
            (Some(1), Some(tree)) => Ok((tree, Merged::Conflicts(fields.collect()))),
            _ => bail!(
                "git merge-tree failed, and needs git 2.38 or newer: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            ),
        }
    }

    /// Writes the change into the user's files. After a conflict nothing has been written.
    pub fn apply(&self, task: &Task) -> Result<Merged> {
        let now = Snapshot::with_hidden_edits(|arguments| self.git(arguments))?;
        let merged = match self.merge(task, &now.tree)? {
            (tree, Merged::Clean) => tree,
            (_, conflicts) => return Ok(conflicts),
        };
        let changes = self.changes(&now.tree, &merged)?;
        let with_index = |arguments: &[&str]| self.git(arguments).env("GIT_INDEX_FILE", now.index.as_str());
        let obstacle = |path: &str| {
            let is_in_the_way = |above: &&Utf8Path| {
                self.top.join(above).symlink_metadata().is_ok_and(|about| *above == path || !about.is_dir())
            };
            Utf8Path::new(path).ancestors().filter(|above| *above != "").find(is_in_the_way).map(ToString::to_string)
        };
        let mut blocked = Vec::new();
        // git overwrites ignored files without a word, and no snapshot holds them.
        for path in changes.iter().filter(|change| change.is_new()).filter_map(|change| obstacle(&change.path)) {
            let listed = with_index(&["ls-files", "--others", "--", &path]).env("GIT_LITERAL_PATHSPECS", "1").text()?;
            blocked.extend((!listed.is_empty()).then(|| format!("{path} (move your ignored file out of the way)")));
        }
        // git would pass over these, and report success.
        let entries = with_index(&["ls-files", "-z", "-t"]).text()?;
        let skipped: HashSet<_> = entries.split('\0').filter_map(|entry| entry.strip_prefix("S ")).collect();
        let hidden = changes.iter().filter(|change| skipped.contains(&*change.path));
        blocked.extend(hidden.map(|change| {
            format!(
                "{} (add it to your sparse checkout, or run `git update-index --no-skip-worktree` on it)",
                change.path
            )
        }));
        if !blocked.is_empty() {
            return Ok(Merged::Blocked(blocked));
        }
        let write = with_index(&["read-tree", "-m", "-u", "--no-sparse-checkout", &now.tree, &merged]);
        self.keeping_permissions(&changes, &self.renames(&now.tree, &merged, &changes)?, write).map(|()| Merged::Clean)
    }

    /// The old name of each file that has a new one.
    fn renames(&self, from: &str, to: &str, changes: &[Difference]) -> Result<HashMap<String, String>> {
        if !changes.iter().any(Difference::is_deletion) {
            return Ok(HashMap::new());
        }
        let listed = self
            .git(&["diff-tree", "-r", "-z", "-M", "--no-rename-empty", "--diff-filter=R", "--name-status", from, to])
            .text()?;
        let fields: Vec<_> = listed.split_terminator('\0').collect();
        Ok(fields.as_chunks().0.iter().map(|&[_, old, new]| (new.into(), old.into())).collect())
    }

    /// Moves the change onto a new snapshot of the user's files. Conflicts stay in it, with their markers.
    pub fn rebase(&self, task: &mut Task) -> Result<Merged> {
        let now = Snapshot::of(|arguments| self.git(arguments))?;
        let (tree, merged) = self.merge(task, &now.tree)?;
        let base = self.commit(&now.tree, "HEAD", "base")?;
        (task.commit, task.base) = (Some(self.commit(&tree, &base, "change")?), Some(base));
        Ok(merged)
    }
}
