//! A task's git worktree, and moving changes between it and the user's files. Their index and branch are never touched.

use anyhow::{Context, Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use super::model::{Task, TaskId};
use super::{PROJECT_FILE, Queue};
use crate::error::hinted;
use crate::git::Git;
use crate::pack::remote::is_object_id;
use crate::{files, limits};

pub const SPEC_LINKS_FILE: &str = ".g-stack/spec-links.json";

pub struct Workspace<'a> {
    queue: &'a Queue,
    id: TaskId,
    /// The root of the user's repository.
    pub top: Utf8PathBuf,
    /// The project's root within it.
    pub prefix: String,
    worktree: Utf8PathBuf,
}

/// A tree made from the files of a folder, with the index that describes them.
struct Snapshot {
    tree: String,
    index: Utf8PathBuf,
    _folder: tempfile::TempDir,
}

pub enum Merged {
    Clean,
    Conflicts(Vec<String>),
}

impl<'a> Workspace<'a> {
    pub fn new(queue: &'a Queue, id: TaskId) -> Result<Self> {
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
        Ok(Self { worktree: queue.worktrees()?.join(id.to_string()), queue, id, top, prefix })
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

    fn reference(&self, name: &str) -> String {
        format!("refs/g-stack/{}/{}-{name}", self.queue.key(), self.id)
    }

    /// Commits a tree, and keeps it from git's garbage collection under a name of this task's.
    fn commit(&self, tree: &str, parent: &str, name: &str) -> Result<String> {
        let mut git = self.git(&[
            "commit-tree",
            "--no-gpg-sign",
            "-p",
            parent,
            "-m",
            &format!("g-stack {}: {name}", self.id),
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

    fn snapshot(git: impl Fn(&[&str]) -> Git, left_out: &str) -> Result<Snapshot> {
        let folder = tempfile::tempdir()?;
        let index = Utf8PathBuf::try_from(folder.path().join("index"))?;
        let real = git(&["rev-parse", "--path-format=absolute", "--git-path", "index"]).text()?;
        // A copy spares hashing every file again. It keeps its time, by which git tells the entries that it cannot trust.
        if let Ok(modified) = std::fs::metadata(&real).and_then(|about| about.modified()) {
            fs_err::copy(&real, &index)?;
            std::fs::File::options().write(true).open(&index)?.set_modified(modified)?;
        }
        let git =
            |arguments: &[&str]| git(arguments).env("GIT_INDEX_FILE", index.as_str()).env("GIT_LITERAL_PATHSPECS", "1");
        git(&["add", "--all"]).bytes()?;
        if !left_out.is_empty() {
            git(&["rm", "-rqf", "--cached", "--ignore-unmatch", "--pathspec-from-file=-", "--pathspec-file-nul"])
                .input(left_out)
                .bytes()?;
        }
        Ok(Snapshot { tree: git(&["write-tree"]).text()?, index, _folder: folder })
    }

    /// Commits the user's files as they are, uncommitted and untracked ones included.
    pub fn snapshot_project(&self) -> Result<String> {
        self.commit(&Self::snapshot(|arguments| self.git(arguments), "")?.tree, "HEAD", "base")
    }

    /// Makes sure that the worktree exists and stands on the task's snapshot. What a coder has left in it stays.
    pub fn open(&self, task: &Task) -> Result<()> {
        let (base, head) = commits(task)?;
        match self.read_note("base")?.filter(|_| self.worktree.join(".git").exists()) {
            Some(on) if on == base => return Ok(()),
            Some(_) => self.reset(head)?,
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
        files::publish(&self.note("base"), base.as_bytes())
    }

    /// Makes the worktree hold exactly `commit`, apart from ignored files and what `setup` made.
    pub fn reset(&self, commit: &str) -> Result<()> {
        // Only this job uses the worktree, so a lock in it is one that a killed git left.
        let own = Utf8PathBuf::from(self.in_worktree(&["rev-parse", "--absolute-git-dir"]).text()?);
        ["index.lock", "HEAD.lock"].iter().try_for_each(|lock| files::remove_optional(&own.join(lock)))?;
        // Not `reset --hard`: a worker may have checked out a branch, which that would move.
        self.in_worktree(&["checkout", "--quiet", "--force", "--detach", commit]).bytes()?;
        let kept: Vec<_> = self
            .read_note("setup")?
            .iter()
            .flat_map(|paths| paths.split_terminator('\0'))
            .map(|path| format!("--exclude=/{path}"))
            .collect();
        self.in_worktree(&["clean", "-fdq"].into_iter().chain(kept.iter().map(String::as_str)).collect::<Vec<_>>())
            .bytes()
            .map(drop)
    }

    pub fn is_set_up(&self) -> bool {
        self.note("setup").exists()
    }

    /// The paths that git neither tracks nor ignores, each ending in NUL.
    pub fn untracked(&self) -> Result<String> {
        self.in_worktree(&["ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory"])
            .text()
    }

    /// Records what `setup` added to the `untracked` paths from before it, which is no part of any change.
    pub fn mark_set_up(&self, before: &str) -> Result<()> {
        let before: std::collections::HashSet<_> = before.split_inclusive('\0').collect();
        files::publish(
            &self.note("setup"),
            self.untracked()?
                .split_inclusive('\0')
                .filter(|path| !before.contains(path))
                .collect::<String>()
                .as_bytes(),
        )
    }

    /// Commits the worktree. `None` if it is no different from the snapshot.
    pub fn freeze(&self, task: &Task) -> Result<Option<String>> {
        let (base, head) = commits(task)?;
        let left_out = self.read_note("setup")?.unwrap_or_default() + &files::join(&self.prefix, SPEC_LINKS_FILE);
        let tree = Self::snapshot(|arguments| self.in_worktree(arguments), &left_out)?.tree;
        let is_changed = tree != self.git(&["rev-parse", &format!("{base}^{{tree}}")]).text()?;
        is_changed.then(|| self.commit(&tree, head, "change")).transpose()
    }

    pub fn is_open(&self) -> bool {
        self.note("base").exists() && self.worktree.exists()
    }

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
        let now = Self::snapshot(|arguments| self.git(arguments), "")?;
        let merged = match self.merge(task, &now.tree)? {
            (tree, Merged::Clean) => tree,
            (_, conflicts) => return Ok(conflicts),
        };
        // git overwrites ignored files without a word, and no snapshot holds them.
        let added =
            self.git(&["diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", &now.tree, &merged]).text()?;
        let with_index = |arguments: &[&str]| self.git(arguments).env("GIT_INDEX_FILE", now.index.as_str());
        let obstacle = |path: &str| {
            let is_in_the_way = |above: &&Utf8Path| {
                self.top.join(above).symlink_metadata().is_ok_and(|about| *above == path || !about.is_dir())
            };
            Utf8Path::new(path).ancestors().filter(|above| *above != "").find(is_in_the_way).map(ToString::to_string)
        };
        let mut ignored = Vec::new();
        for path in added.split_terminator('\0').filter_map(obstacle) {
            let listed = with_index(&["ls-files", "--others", "--", &path]).env("GIT_LITERAL_PATHSPECS", "1").text()?;
            ignored.extend((!listed.is_empty()).then(|| format!("{path} (your ignored file is in the way)")));
        }
        if !ignored.is_empty() {
            return Ok(Merged::Conflicts(ignored));
        }
        with_index(&["read-tree", "-m", "-u", &now.tree, &merged]).bytes().map(|_| Merged::Clean)
    }

    /// Moves the change onto a new snapshot of the user's files. Conflicts stay in it, with their markers.
    pub fn rebase(&self, task: &mut Task) -> Result<Merged> {
        let now = Self::snapshot(|arguments| self.git(arguments), "")?;
        let (tree, merged) = self.merge(task, &now.tree)?;
        let base = self.commit(&now.tree, "HEAD", "base")?;
        (task.commit, task.base) = (Some(self.commit(&tree, &base, "change")?), Some(base));
        Ok(merged)
    }

    pub fn remove(&self) -> Result<()> {
        ["base", "setup"].iter().try_for_each(|note| files::remove_optional(&self.note(note)))?;
        if self.worktree.exists() {
            fs_err::remove_dir_all(&self.worktree)?;
            // With the folder gone, this drops git's record of it. It fails where there is none.
            let _lock = self.queue.places.project.lock("worktrees.lock")?;
            self.git(&["worktree", "remove", "--force", "--force", self.worktree.as_str()]).output()?;
        }
        Ok(())
    }

    pub fn drop_references(&self) -> Result<()> {
        let deletions = ["base", "change", "yours"].map(|name| format!("delete {}\n", self.reference(name)));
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
