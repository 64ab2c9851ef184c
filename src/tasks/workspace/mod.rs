//! A task's git worktree. The user's index and branch are never touched.

mod backup;
mod freeze;
mod left_out;
mod merge;
mod permissions;
mod snapshot;

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
pub use backup::Saved;
use camino::Utf8PathBuf;
pub use merge::Merged;
use snapshot::{Difference, Snapshot};

use super::model::Task;
use super::{PROJECT_FILE, Queue};
use crate::error::hinted;
use crate::git::Git;
use crate::pack::remote::is_object_id;
use crate::{files, limits};

pub const SPEC_LINKS_FILE: &str = ".g-stack/spec-links.json";

// The notes beside a worktree.
/// The snapshot that it stands on.
const BASE: &str = "base";
/// Its tree when it was last frozen.
const FROZEN: &str = "frozen";
/// Its tree before the latest run of `setup`.
const BEFORE_SETUP: &str = "before";
/// What the failed runs of `setup` changed, in order.
const BY_FAILED_SETUP: &str = "failed";
/// What its successful run changed.
const BY_SETUP: &str = "setup";

pub struct Workspace<'a> {
    queue: &'a Queue,
    /// Names its worktree and refs.
    name: String,
    /// The root of the user's repository.
    pub top: Utf8PathBuf,
    /// The project's root within it.
    pub prefix: String,
    worktree: Utf8PathBuf,
}

impl<'a> Workspace<'a> {
    pub fn new(queue: &'a Queue, task: &Task) -> Result<Self> {
        let project = &queue.places.project.base;
        let found = Git::new(project, &["rev-parse", "--show-toplevel", "--quiet", "--verify", "HEAD"]).output()?;
        let Some(top) = str::from_utf8(&found.stdout)?.lines().next().map(Utf8PathBuf::from) else {
            return Err(hinted(
                format!("{project} is not a git repository, and a change is made in a git worktree"),
                "run `git init` and commit once",
            ));
        };
        if !found.status.success() {
            return Err(hinted(
                format!("{top} has no commit yet, and a worktree has to start from one"),
                "commit once",
            ));
        }
        let prefix = files::below(top.as_str(), project.as_str()).unwrap_or_default().into();
        let name = task.unique_name();
        ensure!(
            task.nonce.chars().all(|c| c.is_ascii_hexdigit()),
            "the task store is damaged: {} has no usable nonce",
            task.id
        );
        Ok(Self { worktree: queue.worktrees()?.join(&name), queue, name, top, prefix })
    }

    /// The project's root in the worktree.
    pub fn folder(&self) -> Utf8PathBuf {
        files::join(self.worktree.as_str(), &self.prefix).into()
    }

    pub fn git(&self, arguments: &[&str]) -> Git {
        Git::new(&self.top, arguments)
    }

    fn in_worktree(&self, arguments: &[&str]) -> Git {
        // Without its `.git` file, git would look upward and find some other repository.
        Git::new(&self.worktree, arguments).env("GIT_CEILING_DIRECTORIES", files::split(self.worktree.as_str()).0)
    }

    /// A file of gstack's beside the worktree.
    fn note(&self, name: &str) -> Utf8PathBuf {
        self.worktree.with_extension(name)
    }

    fn read_note(&self, name: &str) -> Result<Option<String>> {
        Ok(files::read_optional(&self.note(name), limits::FILE_BYTES)?.map(String::from_utf8).transpose()?)
    }

    /// Snapshots hold untracked files. Like `refs/stash`, a name right below `refs/` is left out of `git push --mirror`.
    fn reference(&self, name: &str) -> String {
        format!("refs/g-stack-{}-{}-{name}", self.queue.key(), self.name)
    }

    /// Commits a tree, and keeps it from git's garbage collection under a name of this task's.
    fn commit(&self, tree: &str, parent: &str, name: &str) -> Result<String> {
        let mut git = self.git(&[
            "commit-tree",
            "--no-gpg-sign",
            "-p",
            parent,
            "-m",
            &format!("g-stack {}: {name}", self.name),
            tree,
        ]);
        for (variable, value) in [
            ("GIT_AUTHOR_NAME", "g-stack"),
            ("GIT_COMMITTER_NAME", "g-stack"),
            ("GIT_AUTHOR_EMAIL", ""),
            ("GIT_COMMITTER_EMAIL", ""),
        ] {
            git = git.env(variable, value);
        }
        let commit = git.text()?;
        self.git(&["update-ref", &self.reference(name), &commit]).bytes()?;
        Ok(commit)
    }

    /// Commits the user's files as they are, uncommitted and untracked ones included.
    pub fn snapshot_project(&self) -> Result<String> {
        self.queue.require_project(&self.top)?;
        self.commit(&Snapshot::of(|arguments| self.git(arguments))?.tree, "HEAD", "base")
    }

    /// Makes sure that the worktree exists and stands on the task's snapshot. What a coder has left in it stays.
    pub fn open(&self, task: &Task) -> Result<()> {
        let (base, head) = commits(task)?;
        match self.read_note(BASE)?.filter(|_| self.worktree.join(".git").exists()) {
            Some(on) if on == base => return Ok(()),
            Some(_) => {
                self.back_up_edits(task)?;
                // Other files may need another setup.
                self.forget(&[FROZEN, BEFORE_SETUP, BY_FAILED_SETUP, BY_SETUP])?;
                self.reset(head)?;
            }
            None => {
                self.remove()?;
                self.queue.places.user.make_state("worktrees")?;
                files::publish(
                    &self.worktree.with_file_name(PROJECT_FILE),
                    self.queue.places.project.base.as_str().as_bytes(),
                )?;
                // git's bookkeeping of worktrees is not safe for two at once.
                let lock = self.queue.places.project.lock("worktrees.lock")?;
                self.git(&[
                    "worktree",
                    "add",
                    "--detach",
                    "--no-checkout",
                    "--force",
                    "--force",
                    self.worktree.as_str(),
                    head,
                ])
                .bytes()?;
                drop(lock);
                self.reset(head)?;
            }
        }
        files::publish(&self.note(BASE), base.as_bytes())
    }

    /// Makes the worktree hold exactly `commit`, apart from ignored files and what `setup` made.
    pub fn reset(&self, commit: &str) -> Result<()> {
        // Only this job uses the worktree, so a lock in it is one that a killed git left.
        let own = Utf8PathBuf::from(self.in_worktree(&["rev-parse", "--absolute-git-dir"]).text()?);
        ["index.lock", "HEAD.lock"].iter().try_for_each(|lock| files::remove_optional(&own.join(lock)))?;
        // Not `reset --hard`: a worker may have checked out a branch, which that would move.
        self.in_worktree(&["checkout", "--quiet", "--force", "--detach", commit]).bytes()?;
        let kept: HashSet<_> = self.by_setup()?.into_iter().map(|change| change.path).collect();
        let untracked = self.in_worktree(&["ls-files", "-z", "--others", "--exclude-standard"]).text()?;
        for path in untracked.split_terminator('\0').filter(|path| !kept.contains(path.trim_end_matches('/'))) {
            // Only a nested repository is listed as a folder.
            if path.ends_with('/') {
                fs_err::remove_dir_all(self.worktree.join(path))?
            } else {
                files::remove_optional(&self.worktree.join(path))?
            }
        }
        Ok(())
    }

    /// Whether the worktree exists, and stands on the task's snapshot.
    pub fn is_open(&self, task: &Task) -> Result<bool> {
        Ok(self.worktree.exists() && self.read_note(BASE)?.is_some_and(|on| Some(on) == task.base))
    }

    fn difference(&self, from: &str, to: &str) -> Result<String> {
        self.git(&["diff-tree", "-r", "-z", from, to]).text()
    }

    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Difference>> {
        Ok(Difference::list(&self.difference(from, to)?))
    }

    fn forget(&self, notes: &[&str]) -> Result<()> {
        Ok(notes.iter().try_for_each(|note| files::remove_optional(&self.note(note)))?)
    }

    pub fn remove(&self) -> Result<()> {
        let is_known = self.worktree.exists() || self.note(BASE).exists();
        self.forget(&[BASE, FROZEN, BEFORE_SETUP, BY_FAILED_SETUP, BY_SETUP])?;
        self.worktree.exists().then(|| fs_err::remove_dir_all(&self.worktree)).transpose()?;
        if is_known {
            // With the folder gone, this drops git's record of it. It fails where there is none.
            let _lock = self.queue.places.project.lock("worktrees.lock")?;
            self.git(&["worktree", "remove", "--force", "--force", self.worktree.as_str()]).output()?;
        }
        Ok(())
    }

    pub fn drop_references(&self) -> Result<()> {
        // A stored task from version 0.1.0 has its refs under the second name.
        let deletions = ["base", "change", "yours"].map(|name| {
            format!("delete {}\ndelete refs/g-stack/{}/{}-{name}\n", self.reference(name), self.queue.key(), self.name)
        });
        self.git(&["update-ref", "--stdin"]).input(deletions.concat()).bytes().map(drop)
    }
}

/// The task's snapshot, and its newest commit. They go onto git's command line, and a store can come with a repository.
pub fn commits(task: &Task) -> Result<(&str, &str)> {
    let base = task.base.as_deref().with_context(|| format!("{} has no change yet", task.id))?;
    let head = task.commit.as_deref().unwrap_or(base);
    ensure!(is_object_id(base) && is_object_id(head), "the task store is damaged: {} names no commit", task.id);
    Ok((base, head))
}
