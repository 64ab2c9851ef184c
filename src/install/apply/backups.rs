//! Saves what a run replaces and did not write, where `git clean` does not reach.

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::Applied;
use crate::config::Scope;
use crate::files::{self, shown};
use crate::install::{Install, Plan, Store};
use crate::slot::ScopePath;

const FOLDER: &str = "backups";

pub fn save_replaced(store: &Store, plan: &Plan, applied: &mut Applied) -> Result<()> {
    let mut replaced: Vec<_> = plan.steps.iter().filter(|step| step.reason.needs_backup() && !step.is_repeat).collect();
    replaced.dedup_by_key(|step| &step.real);
    for step in replaced {
        save(store, &plan.targets[step.target].install, &step.slot.file, &step.real, applied)?;
    }
    Ok(())
}

/// Copies `from` into this run's backups, as the install's `file`.
pub fn save(store: &Store, install: &Install, file: &ScopePath, from: &Utf8Path, applied: &mut Applied) -> Result<()> {
    let folder = match &applied.backups {
        Some(folder) => folder,
        None => applied.backups.insert(files::make_dated_folder(&store.make_kept_folder()?.join(FOLDER))?),
    };
    let mut copy = folder.join(&install.harness).join(file.split().1);
    // A run that had to plan again may save a newer version of the same file.
    while copy.exists() {
        copy = format!("{copy}~").into();
    }
    copy_synced(from, &copy)
}

fn copy_synced(from: &Utf8Path, to: &Utf8Path) -> Result<()> {
    fs_err::create_dir_all(files::split(to.as_str()).0)?;
    fs_err::copy(from, to)?;
    crate::platform::sync(to.as_str()).with_context(|| format!("cannot save {}", shown(to)))
}

/// Moves the backups that gstack 0.1 left in the project. What cannot be moved stays where it is.
pub fn move_out_of_the_project(store: &Store) {
    let Ok(old) = store.state_file(FOLDER) else { return };
    if store.site.scope == Scope::Project
        && !store.is_build()
        && old.is_dir()
        && let Ok(kept) = store.make_kept_folder()
    {
        move_folder(&old, kept.join(FOLDER)).ok();
    }
}

/// The two places may be on different disks, so each file is copied and then removed.
fn move_folder(from: &Utf8Path, to: Utf8PathBuf) -> Result<()> {
    for entry in files::entries(from).filter(|entry| !entry.is_symlink()) {
        let destination = to.join(entry.file_name().unwrap_or_default());
        if entry.is_dir() {
            move_folder(&entry, destination)?;
        } else {
            copy_synced(&entry, &destination)?;
            fs_err::remove_file(&entry)?;
        }
    }
    Ok(fs_err::remove_dir(from)?)
}
