//! Spare checkouts: what released workspaces leave. A task that takes one writes only the files that differ.

use std::collections::BTreeSet;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{Moment, saved, sweep};
use crate::tasks::Queue;
use crate::tasks::repository::{self, GitPath, Index, ObjectId, Repository};
use crate::{files, limits};

/// The queue's folder for spares. Each spare is a folder with the three entries below.
const SPARES: &str = "spares";
const FILES: &str = "files";
const INDEX: &str = "index";
const LEFTOVER: &str = "leftover.json";
const MAX_SPARES: usize = 10;

/// What a spare checkout holds: the files of `tree`, which its index has too, apart from the `missing` ones.
#[derive(Serialize, Deserialize)]
pub struct Leftover {
    pub tree: ObjectId,
    pub missing: Vec<GitPath>,
    /// When gstack began to look at its files.
    pub looked: Moment,
    /// When gstack had taken out the last of them.
    pub emptied: Moment,
}

/// Keeps the checkout in `root` as a spare, or removes it if there are enough.
pub fn keep(queue: &Queue, repository: &Repository, root: &Utf8Path, index: &Index, leftover: Leftover) -> Result<()> {
    let scratch = repository.scratch()?;
    let spare = scratch.path.join("spare");
    fs_err::create_dir(&spare)?;
    index.store(&spare.join(INDEX))?;
    fs_err::write(spare.join(LEFTOVER), serde_json::to_vec(&leftover)?)?;
    fs_err::rename(root, spare.join(FILES))?;
    let _one_at_a_time = queue.lock(SPARES)?;
    let spares = queue.make_folder(SPARES)?;
    if files::entries(&spares).len() < MAX_SPARES {
        fs_err::rename(spare, files::make_dated_folder(&spares)?)?;
    }
    Ok(())
}

/// Checks out `commit` in a new folder below `scratch`, from a spare if there is one. Returns that folder and its index.
pub fn check_out<'a>(
    queue: &Queue,
    repository: &'a Repository,
    commit: &ObjectId,
    scratch: &Utf8Path,
) -> Result<(Utf8PathBuf, Index<'a>)> {
    let spare = scratch.join("spare");
    let (root, leftover) = (spare.join(FILES), take(queue, &spare)?);
    let index = Index::load(repository, &root, &spare.join(INDEX))?;
    let Some(leftover) = leftover else {
        fs_err::create_dir_all(&root)?;
        index.force_checkout(commit)?;
        return Ok((root, index));
    };
    let (mut entries, mut to_write) = (Vec::new(), BTreeSet::from_iter(leftover.missing));
    for difference in repository.differences(&leftover.tree, commit)? {
        if difference.before.is_some() {
            remove_with_empty_folders(&root, &difference.path)?;
            to_write.remove(&difference.path);
        }
        if difference.after.is_some() {
            to_write.insert(difference.path.clone());
        }
        entries.push((difference.path, difference.after));
    }
    index.set(&entries)?;
    index.write_files(&Vec::from_iter(to_write))?;
    Ok((root, index))
}

fn remove_with_empty_folders(root: &Utf8Path, path: &GitPath) -> Result<()> {
    match fs_err::remove_file(path.under(root)) {
        Err(error) if !files::is_absent(&error) => return Err(error.into()),
        _ => {}
    }
    for folder in Vec::from_iter(path.folders()).iter().rev() {
        // This fails for the first folder that holds something else, and for all around it.
        std::fs::remove_dir(folder.under(root)).ok();
    }
    Ok(())
}

/// Moves the newest spare to `place`.
fn take(queue: &Queue, place: &Utf8Path) -> Result<Option<Leftover>> {
    let _one_at_a_time = queue.lock(SPARES)?;
    for spare in files::entries(&queue.path(SPARES)?).rev() {
        if let Some(leftover) = inspect(queue, &spare)? {
            fs_err::rename(spare, place)?;
            return Ok(Some(leftover));
        }
    }
    Ok(None)
}

/// What a spare holds, if it can be used. A shell that stood in the workspace can still write to it, and a spare that
/// was written to is saved whole instead.
fn inspect(queue: &Queue, spare: &Utf8Path) -> Result<Option<Leftover>> {
    let root = spare.join(FILES);
    let recorded = files::read_bounded(&spare.join(LEFTOVER), limits::STORED_BYTES).unwrap_or_default();
    if let Ok(leftover) = serde_json::from_slice::<Leftover>(&recorded)
        && sweep::is_untouched(&root, leftover.looked, leftover.emptied)
    {
        return Ok(Some(leftover));
    }
    if root.exists() {
        saved::save_whole(queue, &root, "spare")?;
    }
    fs_err::remove_dir_all(spare)?;
    Ok(None)
}

pub fn remove_all(queue: &Queue) -> Result<()> {
    let _one_at_a_time = queue.lock(SPARES)?;
    for spare in files::entries(&queue.path(SPARES)?) {
        if inspect(queue, &spare)?.is_some() {
            repository::remove_folder(queue, &spare)?;
        }
    }
    Ok(())
}
