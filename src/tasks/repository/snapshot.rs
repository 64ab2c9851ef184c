//! Copies the user's files, as they are on disk, and the project's history into the tasks' repository.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::index::FileIs;
use super::project::Listing;
use super::{GitPath, Index, ObjectId, Project, Repository, included_files, named};
use crate::tasks::Queue;
use crate::tasks::task::Task;
use crate::{files, limits, text};

/// The user's ignore rules that are in no `.gitignore`, at the place where git reads them.
pub const EXCLUDES: &str = "info/exclude";
/// The project's branches and tags at the latest snapshot, in the form of git's `packed-refs`.
pub const PROJECT_REFS: &str = "project-refs";
/// The ids whose history has been copied, one on each line.
const COPIED: &str = "copied";
/// Spares hashing again the files that have not changed since the latest snapshot.
const PROJECT_INDEX: &str = "project-index";
/// Each copy of new history is a pack, and git slows down when there are many.
const MAX_PACKS: usize = 50;
/// A larger file that git does not track is taken for data, and stays out of snapshots.
const UNTRACKED_BYTES: u64 = 10 << 20;

pub struct OnDisk {
    pub tree: ObjectId,
    /// The tracked files whose edits git was told to overlook, and those outside a sparse checkout.
    pub overlooked: FxHashSet<GitPath>,
    too_large: Vec<GitPath>,
}

impl Queue {
    /// The user's files as they are, uncommitted and untracked ones included. Those in `also` count even if git ignores them.
    pub(in crate::tasks) fn files_on_disk(
        &self,
        repository: &Repository,
        project: &Project,
        also: &[GitPath],
    ) -> Result<OnDisk> {
        self.require_project(&project.top)?;
        let _one_at_a_time = self.lock("snapshot")?;
        repository.copy_history(project)?;
        files::publish(&repository.folder.join(EXCLUDES), &project.private_ignore_rules(&self.places.environment)?)?;
        repository.read_files(project, also)
    }

    /// Commits the user's files for a task to start from.
    pub(in crate::tasks) fn snapshot(
        &self,
        repository: &Repository,
        project: &Project,
        task: &Task,
    ) -> Result<ObjectId> {
        let OnDisk { mut tree, overlooked, mut too_large } = self.files_on_disk(repository, project, &[])?;
        if !overlooked.is_empty() {
            // People have git overlook the edits that they keep from others, such as a password.
            let mut committed = Vec::new();
            for difference in repository.differences(&project.head, &tree)? {
                if overlooked.contains(&difference.path) && difference.after.is_some() {
                    committed.push((difference.path, difference.before));
                }
            }
            let index = Index::of_tree(repository, &tree)?;
            index.set(&committed)?;
            tree = index.write_tree()?;
        }
        if !too_large.is_empty() {
            let included = included_files(&project.top)?;
            too_large.retain(|path| !included.contains(path));
        }
        if !too_large.is_empty() {
            let notice = format!(
                "its workspace lacks the untracked files over {}: {}. Name in .worktreeinclude any that it needs",
                limits::size(UNTRACKED_BYTES),
                named(&too_large)
            );
            self.store.log(task.id, "note", &notice)?;
        }
        repository.commit(&tree, Some(&project.head), &format!("The user's files at the start of {}", task.id))
    }
}

impl Repository {
    fn read_files(&self, project: &Project, also: &[GitPath]) -> Result<OnDisk> {
        let stored = self.folder.join(PROJECT_INDEX);
        let index = Index::load(self, &project.top, &stored)?;
        let (listing, known) = rayon::join(|| project.list_files(), || index.compare_with_disk());
        let Listing { tracked, untracked, overlooked, empty_submodules } = listing?;

        let is_large =
            |path: &GitPath| path.under(&project.top).symlink_metadata().is_ok_and(|it| it.len() > UNTRACKED_BYTES);
        let (mut too_large, untracked): (Vec<_>, Vec<_>) = untracked.into_iter().partition(is_large);
        too_large.sort();
        let (mut unwanted, mut stale) = (known?, Vec::new());
        for path in tracked.into_iter().chain(untracked).chain(also.iter().cloned()) {
            if unwanted.remove(&path) != Some(FileIs::Same) {
                stale.push(path);
            }
        }
        index.remove(&Vec::from_iter(unwanted.into_keys()))?;
        // Git adds to an index fastest in order.
        stale.sort();
        index.update(stale)?;
        let mut tree = index.write_tree()?;
        index.store(&stored)?;
        if !empty_submodules.is_empty() {
            index.set(&empty_submodules)?;
            tree = index.write_tree()?;
        }
        Ok(OnDisk { tree, overlooked, too_large })
    }

    /// Copies the history of the project's HEAD, branches and tags, as far as it is new.
    fn copy_history(&self, project: &Project) -> Result<()> {
        let kinds = ["refs/heads", "refs/remotes", "refs/tags"];
        let refs = project.git(&["for-each-ref", "--format=%(objectname) %(refname)"]).args(&kinds).bytes()?;
        let listed = String::from_utf8_lossy(&refs);
        let mut tips: Vec<_> = listed.lines().filter_map(|line| line.split(' ').next()).collect();
        tips.push(&project.head);
        self.copy_objects(project, &tips)?;
        files::publish(&self.folder.join(PROJECT_REFS), &refs)
    }

    /// Copies objects from the project, with all that they lead to. The caller holds the lock for snapshots.
    pub fn copy_objects(&self, project: &Project, ids: &[&str]) -> Result<()> {
        let copied = String::from_utf8(self.read_file(COPIED)?)?;
        let known: HashSet<_> = copied.lines().collect();
        let new: BTreeSet<_> = ids.iter().filter(|id| !known.contains(*id)).map(|id| format!("{id}\n")).collect();
        if new.is_empty() {
            return Ok(());
        }
        if let Some(cut) = files::read_optional(&project.git_folder.join("shallow"), limits::FILE_BYTES)? {
            let all = String::from_utf8([self.read_file("shallow")?, cut].concat())?;
            let lines: BTreeSet<_> = all.split_inclusive('\n').collect();
            files::publish(&self.folder.join("shallow"), String::from_iter(lines).as_bytes())?;
        }
        let new = String::from_iter(new);
        let excluded: String = known.iter().map(|id| format!("^{id}\n")).collect();
        // Reading the project's objects as alternates needs neither its settings nor a remote.
        let pack = ["pack-objects", "--quiet", "--revs", "--non-empty", "--delta-base-offset", "--window=0"];
        self.git(&pack)
            .args(&["--missing=allow-any", "objects/pack/pack"])
            .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", &text::quoted(project.git_folder.join("objects").as_str()))
            .input(format!("{new}{excluded}"))
            .bytes()?;
        files::publish(&self.folder.join(COPIED), format!("{copied}{new}").as_bytes())?;

        let packs = files::entries(&self.folder.join("objects/pack")).filter(|file| file.extension() == Some("pack"));
        if packs.count() > MAX_PACKS {
            // A geometric repack joins packs whole, so it drops nothing that no ref leads to.
            self.git(&["repack", "--quiet", "-d", "--geometric=2", "--no-write-bitmap-index"]).bytes()?;
        }
        Ok(())
    }
}
