//! Tells the work in a worktree from what `setup` left there, and commits it.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};

use super::snapshot::{ABSENT, Difference, GITLINK, Snapshot};
use super::{BEFORE_SETUP, BY_SETUP, SPEC_LINKS_FILE, Workspace, commits};
use crate::files;
use crate::tasks::model::Task;

impl Workspace<'_> {
    pub fn is_set_up(&self) -> bool {
        self.note(BY_SETUP).exists()
    }

    /// Runs `setup`, and records what it changed. What an earlier, failed attempt left counts as its doing too.
    pub fn set_up(&self, setup: impl FnOnce() -> Result<()>) -> Result<()> {
        let tree = || Snapshot::of(|arguments| self.in_worktree(arguments)).map(|snapshot| snapshot.tree);
        let before = self.read_note(BEFORE_SETUP)?.map_or_else(tree, Ok)?;
        files::publish(&self.note(BEFORE_SETUP), before.as_bytes())?;
        setup()?;
        files::publish(&self.note(BY_SETUP), self.difference(&before, &tree()?)?.as_bytes())
    }

    pub(super) fn by_setup(&self) -> Result<Vec<Difference>> {
        Ok(Difference::list(&self.read_note(BY_SETUP)?.unwrap_or_default()))
    }

    /// The worktree's files as a tree, without the spec links and what is still as `setup` left it.
    fn work(&self) -> Result<String> {
        let snapshot = Snapshot::of(|arguments| self.in_worktree(arguments))?;
        let git = |arguments: &[&str]| self.in_worktree(arguments).env("GIT_INDEX_FILE", snapshot.index.as_str());
        let listed = git(&["ls-files", "-z", "--stage"]).text()?;
        let entries: HashMap<_, _> = listed
            .split('\0')
            .filter_map(|entry| entry.split_once(" 0\t"))
            .map(|(entry, path)| (path, entry))
            .collect();
        let mut undo = format!("{ABSENT} {}\t{}\0", snapshot.tree, files::join(&self.prefix, SPEC_LINKS_FILE));
        for Difference { path, before, after } in self.by_setup()? {
            if entries.get(&*path).map_or(after.starts_with(ABSENT), |entry| *entry == after) {
                undo += &format!("{before}\t{path}\0");
            }
        }
        git(&["update-index", "-z", "--index-info"]).input(undo).bytes()?;
        git(&["write-tree"]).text()
    }

    /// How the worktree differs from the task's commit.
    pub fn edits(&self, task: &Task) -> Result<Vec<Difference>> {
        if !self.is_open(task)? {
            return Ok(Vec::new());
        }
        self.changes(commits(task)?.1, &self.work()?)
    }

    /// Commits the worktree. `None` if it is no different from the snapshot.
    pub fn freeze(&self, task: &Task) -> Result<Option<String>> {
        let (base, head) = commits(task)?;
        let tree = self.work().with_context(|| format!("cannot commit the files in {}", self.worktree))?;
        let changes = self.changes(base, &tree)?;
        if let Some(nested) = changes.iter().find(|change| change.after.starts_with(GITLINK)) {
            bail!(
                "{} is a git repository of its own, so its files cannot join the change; remove its .git",
                self.worktree.join(&nested.path)
            );
        }
        (!changes.is_empty()).then(|| self.commit(&tree, head, "change")).transpose()
    }
}
