//! Moves an old task's commits and worktree out of the user's repository.

use std::collections::HashSet;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use crate::platform::{self, Identity};
use crate::tasks::model::Owner;
use crate::tasks::repository::{Difference, Index, Kind, ObjectId, Project, Repository};
use crate::tasks::task::Task;
use crate::tasks::workspace::{self, Frozen, Moment, Record, Setup, SetupResult, Workspace};
use crate::tasks::{Queue, STORE_FILE};
use crate::{files, limits};

/// The endings of the files beside an old worktree: the snapshot that it stood on, its tree when it was last frozen
/// and before `setup`, and what failed and successful runs of `setup` changed.
const NOTES: [&str; 5] = ["base", "frozen", "before", "failed", "setup"];

/// Copies a task's commits. One that the user's git has collected as garbage stays missing.
pub fn copy_commits(queue: &Queue, repository: &Repository, project: &Project, task: &mut Task) -> Result<()> {
    let Some(old_base) = task.work.base.clone() else { return Ok(()) };
    let old_commit = task.newest_commit()?.clone();
    if !copy_if_present(queue, repository, project, &[&old_base, &old_commit])? || task.state.is_closed() {
        return Ok(());
    }
    // The old commits hold files as the user's git stores them, and today's as they are on disk.
    // Where a filter fails they stay as they are, and a file that differs on disk shows up as a conflict.
    let Ok([base_tree, tree]) = as_checked_out(repository, project, [&old_base, &old_commit]) else { return Ok(()) };
    if base_tree == repository.tree_of(&old_base)? && tree == repository.tree_of(&old_commit)? {
        return Ok(());
    }
    let base = repository.commit(&base_tree, Some(&old_base), "The user's files, as they were on disk")?;
    if task.work.commit.is_some() {
        let commit = repository.commit(&tree, Some(&base), &task.request.title)?;
        if task.shown == Some(old_commit) {
            task.shown = Some(commit.clone());
        }
        task.work.commit = Some(commit);
    }
    task.work.base = Some(base);
    Ok(())
}

/// Returns whether the user's repository had them all.
fn copy_if_present(queue: &Queue, repository: &Repository, project: &Project, ids: &[&str]) -> Result<bool> {
    let mut present = Vec::new();
    for id in ids {
        if project.git(&["cat-file", "-e", id]).output()?.status.success() {
            present.push(*id);
        }
    }
    let _one_at_a_time = queue.lock("snapshot")?;
    repository.copy_objects(project, &present)?;
    Ok(present.len() == ids.len())
}

/// The tree of the files that the user's git checks out for each commit, through its filters.
fn as_checked_out(repository: &Repository, project: &Project, commits: [&ObjectId; 2]) -> Result<[ObjectId; 2]> {
    let scratch = repository.scratch()?;
    let (root, users_index) = (scratch.path.join("files"), scratch.path.join("index"));
    fs_err::create_dir(&root)?;
    let check_out = |commit: &ObjectId| {
        let settings =
            ["-c", "submodule.recurse=false", "-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"];
        let git = project.git(&settings).args(&["read-tree", "--reset", "-u", commit]);
        git.env("GIT_WORK_TREE", root.as_str()).env("GIT_INDEX_FILE", users_index.as_str()).bytes()?;
        let index = Index::empty(repository, &root)?;
        index.read_tree(commit)?;
        let submodules = index.submodules()?;
        index.update(index.list(&[])?.into_iter().filter(|path| !submodules.contains(path)).collect())?;
        index.write_tree()
    };
    Ok([check_out(commits[0])?, check_out(commits[1])?])
}

/// Makes the worktree of `old`, with every edit in it, the workspace of `task`, which is the same task here.
pub fn take_over(queue: &Queue, repository: &Repository, project: &Project, old: &Task, task: &Task) -> Result<()> {
    let Some(worktree) = find(queue, old)? else { return Ok(()) };
    let workspace = Workspace::lock(queue, repository, task)?;
    if worktree.symlink_metadata().is_ok_and(|about| about.is_dir()) {
        let stands_on = read_note(&worktree, "base")?;
        if stands_on.trim_ascii() == old.work.base.as_deref().unwrap_or_default().as_bytes()
            && task.work.base.is_some()
            && repository.has(task.newest_commit()?)?
        {
            workspace.adopt(&worktree, &record_of(queue, repository, project, &worktree, task)?)?;
        } else {
            // The worktree is from before a revision, or its commits are gone, so nothing tells its work from its other files.
            let saved = workspace::save_whole(queue, &worktree, &task.id.to_string())?;
            queue.store.log(task.id, "note", &saved.notice)?;
        }
        if queue.store.open_job(task.id)?.is_some_and(|job| matches!(job.owner, Some(Owner::Agent(_)))) {
            // The agent that is at work on it knows only the old path.
            platform::symlink(workspace.root.as_str().as_bytes(), worktree.as_str())?;
        }
    }
    forget_in_git(queue, project, &worktree, task)?;
    for note in NOTES {
        files::remove_optional(&worktree.with_extension(note))?;
    }
    Ok(())
}

/// The folder of a project's worktrees was named for the place that the project then had.
fn find(queue: &Queue, old: &Task) -> Result<Option<Utf8PathBuf>> {
    for folder in files::entries(&files::resolve(&queue.places.user.state("worktrees")?)?) {
        let worktree = folder.join(old.unique_name());
        if !worktree.exists() && !worktree.with_extension("base").exists() {
            continue;
        }
        // A copy of a project must leave the original its worktrees.
        let owner = files::read_optional(&folder.join("project"), limits::CONFIG_BYTES)?.unwrap_or_default();
        let owner = Utf8PathBuf::from(String::from_utf8(owner)?);
        if owner == queue.places.project.base || !queue.places.user.project_at(&owner).state(STORE_FILE)?.exists() {
            return Ok(Some(worktree));
        }
    }
    Ok(None)
}

fn read_note(worktree: &Utf8Path, ending: &str) -> Result<Vec<u8>> {
    Ok(files::read_optional(&worktree.with_extension(ending), limits::FILE_BYTES)?.unwrap_or_default())
}

fn record_of(
    queue: &Queue,
    repository: &Repository,
    project: &Project,
    worktree: &Utf8Path,
    task: &Task,
) -> Result<Record> {
    let mut edits = Vec::<Difference>::new();
    for edit in Difference::list(&[read_note(worktree, "failed")?, read_note(worktree, "setup")?].concat())? {
        match edits.iter_mut().find(|earlier| earlier.path == edit.path) {
            Some(earlier) => earlier.after = edit.after,
            None => edits.push(edit),
        }
    }
    let (nested, edits): (Vec<_>, Vec<_>) =
        edits.into_iter().partition(|edit| edit.after.as_ref().is_some_and(|entry| entry.kind == Kind::Submodule));
    let blobs: Vec<&str> =
        edits.iter().flat_map(|edit| [&edit.before, &edit.after]).flatten().map(|entry| &*entry.id).collect();
    copy_if_present(queue, repository, project, &blobs)?;

    // Those of setup's edits that are still on disk are nobody's work. The old version undid the others before review.
    let commit = task.newest_commit()?;
    let paths = Vec::from_iter(edits.iter().map(|edit| edit.path.clone()));
    let index = Index::empty(repository, worktree)?;
    index.read_tree(commit)?;
    index.update(paths)?;
    let mut still_there = Vec::new();
    for on_disk in repository.differences(commit, &index.write_tree()?)? {
        if edits.iter().any(|edit| edit.path == on_disk.path && edit.after == on_disk.after) {
            still_there.push((on_disk.path, on_disk.after));
        }
    }
    index.read_tree(commit)?;
    index.set(&still_there)?;
    let frozen = Frozen { commit: commit.clone(), files: index.write_tree()?, checked: Moment::default() };

    let written = |ending| Identity::of(worktree.with_extension(ending).as_str()).map(|note| Moment(note.changed_ns));
    let setup = match written("setup") {
        Ok(ended) => {
            let made = nested.iter().map(|edit| edit.path.as_folder()).collect();
            Setup::Done(SetupResult { edits, made, began: ended, ended })
        }
        Err(_) if edits.is_empty() => Setup::NotRun,
        // Every run failed. What they wrote is saved and undone before the next.
        Err(_) => Setup::Begun { files: repository.tree_of(commit)?, outside: Vec::new() },
    };
    Ok(Record {
        base: task.base()?.clone(),
        created: written("base")?,
        included: Vec::new(),
        setup,
        frozen,
        unsaved_since: Moment::default(),
        with_user_since: None,
    })
}

/// Drops git's record of a worktree. `git worktree prune` would also drop those of the user's that are on another disk.
fn forget_in_git(queue: &Queue, project: &Project, worktree: &Utf8Path, task: &Task) -> Result<()> {
    for entry in files::entries(&project.git_folder.join("worktrees")) {
        let place = files::read_optional(&entry.join("gitdir"), limits::CONFIG_BYTES)?.unwrap_or_default();
        let name = worktree.file_name().unwrap_or_default();
        if !place.trim_ascii().ends_with(format!("/{name}/.git").as_bytes()) {
            continue;
        }
        // The commits that a worker made in a submodule are here, and nowhere else.
        if entry.join("modules").exists() {
            let saved = workspace::new_saved_folder(queue, &task.id.to_string())?;
            copy_folder(&entry.join("modules"), &saved.join("modules"))?;
            queue.store.log(task.id, "note", &format!("the repositories of its submodules are saved in {saved}"))?;
        }
        fs_err::remove_dir_all(entry)?;
    }
    Ok(())
}

fn copy_folder(from: &Utf8Path, to: &Utf8Path) -> Result<()> {
    fs_err::create_dir_all(to)?;
    for entry in from.read_dir_utf8()? {
        let entry = entry?;
        let copy = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy_folder(entry.path(), &copy)?;
        } else {
            fs_err::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}

/// An old task's refs were named `refs/g-stack-PROJECT-TASK-KIND`.
pub fn delete_refs(project: &Project, old_tasks: &[Task]) -> Result<()> {
    let names: HashSet<_> = old_tasks.iter().map(Task::unique_name).collect();
    let mut deletions = String::new();
    for reference in project.git(&["for-each-ref", "--format=%(refname)", "refs/g-stack-*"]).text()?.lines() {
        let parts: Vec<_> = reference.split('-').collect();
        if let [.., id, nonce, _] = parts[..]
            && names.contains(&format!("{id}-{nonce}"))
        {
            deletions += &format!("delete {reference}\n");
        }
    }
    project.git(&["update-ref", "--stdin"]).input(deletions).bytes().map(drop)
}
