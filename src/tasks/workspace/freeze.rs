//! Tells the work in a worktree from what `setup` left there, and commits it.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use camino::Utf8Path;

use super::snapshot::{ABSENT, Difference, GITLINK, Snapshot};
use super::{BASE, BEFORE_SETUP, BY_FAILED_SETUP, BY_SETUP, FROZEN, SPEC_LINKS_FILE, Workspace, commits};
use crate::files;
use crate::platform::Identity;
use crate::tasks::model::Task;

impl Workspace<'_> {
    pub fn is_set_up(&self) -> bool {
        self.note(BY_SETUP).exists()
    }

    /// Runs `setup`, and records what it changed. That of a failed run counts too, and a person's repair after it does not.
    pub fn set_up(&self, setup: impl FnOnce() -> Result<()>) -> Result<()> {
        let tree = || Snapshot::of(|arguments| self.in_worktree(arguments)).map(|snapshot| snapshot.tree);
        let before = self.read_note(BEFORE_SETUP)?.map_or_else(tree, Ok)?;
        files::publish(&self.note(BEFORE_SETUP), before.as_bytes())?;
        let result = setup();
        let record = || {
            let note = if result.is_ok() { BY_SETUP } else { BY_FAILED_SETUP };
            let changes = self.read_note(note)?.unwrap_or_default() + &self.difference(&before, &tree()?)?;
            files::publish(&self.note(note), changes.as_bytes())?;
            if result.is_ok() { Ok(()) } else { self.forget(&[BEFORE_SETUP]) }
        };
        let recorded = record();
        result.and(recorded)
    }

    /// Tells whether a file was last written while `setup` ran. No snapshot says that of an ignored one.
    pub(super) fn written_during_setup(&self) -> impl Fn(&Utf8Path) -> bool {
        let time = |path: &Utf8Path| Some(Identity::of_entry(path.as_str()).ok()?.changed_ns);
        let run = time(&self.note(BEFORE_SETUP)).zip(time(&self.note(BY_SETUP)));
        move |file| run.zip(time(file)).is_some_and(|((start, end), written)| (start..end).contains(&written))
    }

    pub(super) fn by_setup(&self) -> Result<Vec<Difference>> {
        let notes = [self.read_note(BY_FAILED_SETUP)?, self.read_note(BY_SETUP)?];
        Ok(notes.iter().flatten().flat_map(|note| Difference::list(note)).collect())
    }

    /// The worktree's files as a tree, without the spec links and what is still as `setup` left it.
    fn work(&self) -> Result<String> {
        let snapshot = Snapshot::of(|arguments| self.in_worktree(arguments))?;
        let git = |arguments: &[&str]| self.in_worktree(arguments).env("GIT_INDEX_FILE", snapshot.index.as_str());
        let listed = git(&["ls-files", "-z", "--stage"]).text()?;
        let mut entries: HashMap<_, _> = listed
            .split('\0')
            .filter_map(|entry| entry.split_once(" 0\t"))
            .map(|(entry, path)| (path, entry))
            .collect();
        let mut undo = format!("{ABSENT} {}\t{}\0", snapshot.tree, files::join(&self.prefix, SPEC_LINKS_FILE));
        let (by_setup, mut moved_submodules) = (self.by_setup()?, Vec::new());
        for Difference { path, before, after } in by_setup.iter().rev() {
            if entries.get(&**path).map_or(after.starts_with(ABSENT), |entry| entry == after) {
                entries.insert(path, before);
                undo += &format!("{before}\t{path}\0");
                moved_submodules.extend((before.starts_with(GITLINK) && after.starts_with(GITLINK)).then_some(&**path));
            }
        }
        git(&["update-index", "-z", "--index-info"]).input(undo).bytes()?;
        // Before `setup` updated it, a submodule may have been at the commit of an earlier snapshot.
        for path in moved_submodules {
            git(&["reset", "--quiet", "HEAD", "--", path]).env("GIT_LITERAL_PATHSPECS", "1").bytes()?;
        }
        git(&["write-tree"]).text()
    }

    /// How the worktree differs from the task's commit or, if that has moved to a new snapshot, from what was moved.
    pub fn edits(&self, task: &Task) -> Result<Vec<Difference>> {
        let known = match self.is_open(task)? {
            true => Some(commits(task)?.1.into()),
            false => self.read_note(FROZEN)?.or(self.read_note(BASE)?).filter(|_| self.worktree.exists()),
        };
        known.map_or(Ok(Vec::new()), |known| self.changes(&known, &self.work()?))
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
        files::publish(&self.note(FROZEN), tree.as_bytes())?;
        (!changes.is_empty()).then(|| self.commit(&tree, head, "change")).transpose()
    }
}
