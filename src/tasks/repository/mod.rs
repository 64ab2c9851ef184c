//! The git objects that all tasks of a project share: its history, their snapshots and their changes.
//!
//! No worker can write here, and git runs here without the user's settings, filters or line-ending rules, so a tree
//! holds files byte for byte. Nothing is collected as garbage; `prune` removes the whole when no task needs it.

mod index;
mod objects;
mod project;
mod snapshot;

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
pub use index::Index;
pub use objects::{Difference, Entry, GitPath, Kind, ObjectId, fields, named, split_raw};
pub use project::{Project, included_files};
pub use snapshot::{EXCLUDES, PROJECT_REFS};

use super::Queue;
use crate::error::hinted;
use crate::git::Git;
use crate::{files, limits};

/// The repository's folder in the queue's.
pub const FOLDER: &str = "repository";
/// The queue's folder for what lasts only as long as one command.
pub const SCRATCH: &str = "scratch";
/// Turns off whatever a project's `.gitattributes` would have git do to a file's bytes.
pub const NO_CONVERSIONS: &str = "* -text -filter -ident -working-tree-encoding\n";
/// Turns off git's default files of attributes and ignore rules, which are the user's.
const SETTINGS: &str = "\
[core]
\tattributesFile = /dev/null
\texcludesFile = /dev/null
\tlooseCompression = 1
";
/// The labels of the two sides of a conflict. Git takes them from the names of refs, which in capitals need no folder.
const OURS: &str = "THE_USERS_FILES";
const THEIRS: &str = "THE_TASKS_CHANGE";
/// The first version with `git merge-tree --write-tree`.
const OLDEST_GIT: [u32; 2] = [2, 38];

pub struct Repository {
    pub folder: Utf8PathBuf,
    scratch: Utf8PathBuf,
    /// A shared lock, which keeps `prune` from removing what this process uses.
    _in_use: File,
}

/// The result of a merge. Where there are conflicts, the tree holds their markers.
pub struct Merged {
    pub tree: ObjectId,
    pub conflicts: Vec<String>,
}

impl Repository {
    /// Opens it, and creates it if it is missing.
    pub fn open(queue: &Queue) -> Result<Self> {
        let in_use = File::open(queue.path("")?)?;
        in_use.lock_shared()?;
        let repository = Self { folder: queue.path(FOLDER)?, scratch: queue.make_folder(SCRATCH)?, _in_use: in_use };
        if !repository.folder.exists() {
            let _one_at_a_time = queue.lock("snapshot")?;
            if !repository.folder.exists() {
                repository.create(&Project::find(&queue.places.project.base)?)?;
            }
        }
        Ok(repository)
    }

    fn create(&self, project: &Project) -> Result<()> {
        let scratch = self.scratch()?;
        let made = scratch.path.join(FOLDER);
        let format = format!("--object-format={}", project.object_format);
        Git::new(&scratch.path, &["init", "--quiet", "--bare", "--template=", &format, FOLDER])
            .unconfigured()
            .bytes()?;
        fs_err::write(made.join("config"), fs_err::read_to_string(made.join("config"))? + SETTINGS)?;
        files::publish(&made.join("info/attributes"), NO_CONVERSIONS.as_bytes())?;
        Ok(fs_err::rename(made, &self.folder)?)
    }

    pub fn git(&self, arguments: &[&str]) -> Git {
        self.git_in(&self.folder, arguments)
    }

    fn git_in(&self, folder: &Utf8Path, arguments: &[&str]) -> Git {
        Git::new(folder, arguments).unconfigured().env("GIT_DIR", self.folder.as_str())
    }

    /// The first `bytes` of what a git command prints. If it has more to print, it is ended.
    pub fn start_of(&self, arguments: &[&str], bytes: u64) -> Result<Vec<u8>> {
        let mut git = self.git(arguments).start()?;
        let mut start = Vec::new();
        git.stdout.take().context("git has no output")?.take(bytes).read_to_end(&mut start)?;
        if start.len() as u64 == bytes {
            git.kill()?;
            git.wait()?;
            return Ok(start);
        }
        let ended = git.wait_with_output()?;
        ensure!(
            ended.status.success(),
            "git {} failed: {}",
            arguments[0],
            String::from_utf8_lossy(&ended.stderr).trim()
        );
        Ok(start)
    }

    /// A new folder on the same disk, which is removed when it is dropped.
    pub fn scratch(&self) -> Result<Scratch> {
        let folder = tempfile::tempdir_in(&self.scratch)?;
        Ok(Scratch { path: folder.path().to_owned().try_into()?, _folder: folder })
    }

    /// Reads a file in the repository's folder. A missing file counts as empty.
    pub fn read_file(&self, name: &str) -> Result<Vec<u8>> {
        Ok(files::read_optional(&self.folder.join(name), limits::STORED_BYTES)?.unwrap_or_default())
    }

    pub fn has(&self, id: &ObjectId) -> Result<bool> {
        Ok(self.git(&["cat-file", "-e", id]).output()?.status.success())
    }

    pub fn tree_of(&self, commit: &ObjectId) -> Result<ObjectId> {
        self.git(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).text()?.try_into()
    }

    /// Commits a tree, or the tree of a commit.
    pub fn commit(&self, tree: &ObjectId, parent: Option<&ObjectId>, message: &str) -> Result<ObjectId> {
        let mut git = self.git(&["commit-tree", &format!("{tree}^{{tree}}")]).input(format!("{message}\n"));
        if let Some(parent) = parent {
            git = git.args(&["-p", parent]);
        }
        for role in ["AUTHOR", "COMMITTER"] {
            git = git.env(&format!("GIT_{role}_NAME"), "g-stack").env(&format!("GIT_{role}_EMAIL"), "");
        }
        git.text()?.try_into()
    }

    pub fn differences(&self, from: &ObjectId, to: &ObjectId) -> Result<Vec<Difference>> {
        if from == to {
            return Ok(Vec::new());
        }
        Difference::list(&self.git(&["diff-tree", "-r", "-z", from, to]).bytes()?)
    }

    /// The old name of each file that has a new one, by the new one.
    pub fn renames(&self, from: &ObjectId, to: &ObjectId) -> Result<HashMap<GitPath, GitPath>> {
        let flags = ["diff-tree", "-r", "-z", "-M", "--no-rename-empty", "--diff-filter=R", "--name-status"];
        let listed = GitPath::list(&self.git(&flags).args(&[from, to]).bytes()?);
        Ok(listed.as_chunks().0.iter().map(|[_, old, new]| (new.clone(), old.clone())).collect())
    }

    /// Makes in `ours` the changes that lead from `base` to `theirs`. Each is a tree or a commit.
    pub fn merge(&self, base: &ObjectId, ours: &ObjectId, theirs: &ObjectId) -> Result<Merged> {
        if self.differences(base, ours)?.is_empty() {
            return Ok(Merged { tree: self.tree_of(theirs)?, conflicts: Vec::new() });
        }
        // Git finds a merge's base in the history, so each side gets one that holds nothing else.
        let base = self.commit(base, None, "base")?;
        // Merges run side by side, so each has its refs in a git folder of its own, as a linked worktree does.
        let own = self.scratch()?;
        fs_err::write(own.path.join("commondir"), self.folder.as_str())?;
        fs_err::write(own.path.join("HEAD"), format!("{base}\n"))?;
        for (name, side) in [(OURS, ours), (THEIRS, theirs)] {
            fs_err::write(own.path.join(name), format!("{}\n", self.commit(side, Some(&base), name)?))?;
        }
        let flags = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"];
        let output = self.git(&flags).args(&[OURS, THEIRS]).env("GIT_DIR", own.path.as_str()).output()?;
        let mut fields = fields(&output.stdout).map(|field| String::from_utf8_lossy(field).into_owned());
        match (output.status.code(), fields.next()) {
            (Some(0 | 1), Some(tree)) => Ok(Merged { tree: tree.try_into()?, conflicts: fields.collect() }),
            _ => bail!("git merge-tree failed: {}", String::from_utf8_lossy(&output.stderr).trim()),
        }
    }

    /// The files to which a change adds a conflict marker of [`Repository::merge`].
    pub fn files_with_markers(&self, base: &ObjectId, change: &ObjectId) -> Result<Vec<String>> {
        // In a task from a store of version 1, the label is a commit.
        let marker = format!("-S^(<{{7,}}|>{{7,}}) ({OURS}|{THEIRS}|[0-9a-f]{{{}}})", base.len());
        let flags = ["diff-tree", "-r", "-z", "-M", "--name-only", "--diff-filter=d", "--pickaxe-regex", &marker];
        let mut found = Vec::new();
        // Git lists a file that loses a marker too.
        for path in GitPath::list(&self.git(&flags).args(&[base, change]).bytes()?) {
            let search = self.git(&["grep", "--quiet", "-E", "-e", &marker[2..], change, "--", &path.text()]);
            if search.env("GIT_LITERAL_PATHSPECS", "1").output()?.status.success() {
                found.push(path.to_string());
            }
        }
        Ok(found)
    }

    pub fn write_blob(&self, bytes: Vec<u8>) -> Result<ObjectId> {
        self.git(&["hash-object", "-w", "--stdin"]).input(bytes).text()?.try_into()
    }

    /// The bytes of an entry. One that is absent has none.
    pub fn blob(&self, entry: Option<&Entry>) -> Result<Vec<u8>> {
        match entry {
            Some(entry) => self.blobs([entry])?.read_next(),
            None => Ok(Vec::new()),
        }
    }

    /// The text of a file, which is named by its id or as `COMMIT:PATH`.
    pub fn text(&self, name: &str) -> Result<String> {
        let size: usize = self.git(&["cat-file", "-s", name]).text()?.parse()?;
        limits::require("the file", size, limits::FILE_BYTES)?;
        Ok(String::from_utf8_lossy(&self.git(&["cat-file", "blob", name]).bytes()?).into())
    }

    /// Reads many entries through one process, in this order.
    pub fn blobs<'a>(&self, entries: impl IntoIterator<Item = &'a Entry>) -> Result<Blobs> {
        let ids: String = entries.into_iter().map(|entry| format!("{}\n", entry.id)).collect();
        let mut child = self.git(&["cat-file", "--batch"]).input(ids).start()?;
        Ok(Blobs { output: BufReader::new(child.stdout.take().context("git has no output")?), child })
    }
}

pub struct Scratch {
    pub path: Utf8PathBuf,
    _folder: tempfile::TempDir,
}

pub struct Blobs {
    child: std::process::Child,
    output: BufReader<std::process::ChildStdout>,
}

impl Blobs {
    pub fn read_next(&mut self) -> Result<Vec<u8>> {
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        let size = header.trim_end().rsplit_once(" blob ").and_then(|(_, size)| size.parse::<usize>().ok());
        let size = size.with_context(|| format!("git cannot read a file of the task: {header}"))?;
        limits::require("a file of the change", size, limits::STORED_BYTES)?;
        let mut bytes = vec![0; size];
        self.output.read_exact(&mut bytes)?;
        self.output.read_exact(&mut [0])?;
        Ok(bytes)
    }
}

impl Drop for Blobs {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

/// A lock that keeps every other process from the repository, if none is using it now.
pub fn try_lock_alone(queue: &Queue) -> Result<Option<File>> {
    let folder = File::open(queue.path("")?)?;
    Ok(if folder.try_lock().is_ok() { Some(folder) } else { None })
}

/// Removes a folder of the queue's that need not exist. A kill cannot leave a part of it under its name.
pub fn remove_folder(queue: &Queue, folder: &Utf8Path) -> Result<()> {
    if !folder.exists() {
        return Ok(());
    }
    let removed = queue.path("removed")?;
    if removed.exists() {
        fs_err::remove_dir_all(&removed)?;
    }
    fs_err::rename(folder, &removed)?;
    Ok(fs_err::remove_dir_all(removed)?)
}

/// Fails before any work is done, rather than at the first merge.
pub fn require_recent_git(folder: &Utf8Path) -> Result<()> {
    let said = Git::new(folder, &["version"]).text()?;
    let numbers: Vec<u32> = said.split([' ', '.']).filter_map(|word| word.parse().ok()).take(2).collect();
    let [major, minor] = OLDEST_GIT;
    ensure!(
        numbers[..] >= OLDEST_GIT[..],
        hinted(
            format!("a task that changes files needs git {major}.{minor} or newer, and this is {said}"),
            "upgrade git"
        )
    );
    Ok(())
}
