//! Writes a plan's whole files.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::{Applied, BATCH, backups, in_batches};
use crate::files::{self, Access, Blob, Expected, Facts, Writer, shown};
use crate::install::{Install, Ledger, Plan, Session, Step, Store};
use crate::platform::{self, Identity};
use crate::slot::{Anchor, ScopePath};

/// A harness's folder, such as that of its skills, that does not exist yet. It is filled out of the harness's sight and renamed once, which spares
/// a rename for each file.
struct NewFolder {
    destination: Utf8PathBuf,
    staged: Utf8PathBuf,
}

pub fn write_files(session: &Session, plan: &Plan) -> Result<()> {
    let new_folders = new_folders(&session.store, plan)?;
    let steps = plan.steps.iter().filter(|step| step.is_write() && !step.is_repeat);
    let writes: Vec<_> = steps.filter_map(|step| Some((step, step.wanted.as_ref()?.as_blob()?))).collect();
    let batch = if writes.iter().any(|(_, blob)| blob.is_large) { 1 } else { BATCH };
    in_batches(&writes, batch, |writes| {
        let mut last_folder = None;
        for (step, blob) in writes {
            let staged = new_folders.iter().find_map(|new| Some(new.staged.join(step.real.below(&new.destination)?)));
            let folder = Some(step.real.folder().as_str());
            if step.disk.present().is_none() && folder != last_folder {
                let path = staged.as_deref().unwrap_or(&step.real);
                fs_err::create_dir_all(files::split(path.as_str()).0)?;
                last_folder = folder;
            }
            let written = match staged {
                Some(staged) => {
                    write_unseen(&staged, blob).with_context(|| format!("cannot write {}", shown(&step.real)))?
                }
                None => write_in_place(step, blob)?,
            };
            if let Some(identity) = written {
                session.cache.learn(&identity, &Facts { hashes: blob.hashes, marks: blob.marks, header: None });
            }
        }
        Ok(())
    })?;
    for new in new_folders.iter().filter(|new| new.staged.exists()) {
        files::rename(&new.staged, &new.destination)?;
    }
    Ok(())
}

fn new_folders(store: &Store, plan: &Plan) -> Result<Vec<NewFolder>> {
    let mut destinations = BTreeSet::new();
    for (at, target) in plan.targets.iter().enumerate() {
        let written = plan.steps_of(at).iter().filter(|step| step.is_write() && step.slot.part.is_none());
        destinations.extend(top_folders(store, &target.install, written.map(|step| &step.slot.file)));
    }
    let mut folders = Vec::new();
    for destination in destinations.into_iter().filter(|destination| !destination.exists()) {
        folders.push(NewFolder { staged: clear_staged_folder(&destination)?, destination });
    }
    Ok(folders)
}

/// The folders directly inside the harness's own that hold these files, links resolved.
fn top_folders<'a>(store: &Store, install: &Install, paths: impl Iterator<Item = &'a ScopePath>) -> Vec<Utf8PathBuf> {
    let mut names = BTreeSet::new();
    for path in paths {
        if let (Anchor::Harness, inside) = path.split() {
            names.extend(inside.split_once('/').map(|(name, _)| name));
        }
    }
    let root = store.root(install);
    names.into_iter().filter_map(|name| store.boundary.resolve(&root.join(name)).ok()).collect()
}

/// The name is known in advance, so a killed run's folder or a repository's link may be there. A link is not followed.
fn clear_staged_folder(destination: &Utf8Path) -> Result<Utf8PathBuf> {
    let staged = files::temporary_path(destination);
    match staged.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs_err::remove_dir_all(&staged)?,
        Ok(_) => fs_err::remove_file(&staged)?,
        Err(_) => {}
    }
    Ok(staged)
}

fn write_unseen(path: &Utf8Path, blob: &Blob) -> Result<Option<Identity>> {
    let mut file = platform::create_new(path.as_str(), blob.mode)?;
    blob.write_to(&mut file)?;
    Ok(Some(Identity::of_open(file)?))
}

/// Returns the file's identity, unless somebody has changed it already.
fn write_in_place(step: &Step, blob: &Blob) -> Result<Option<Identity>> {
    let expected = step.disk.present().map_or(Expected::Nothing, |present| Expected::File(present.identity));
    let writer = Writer::new(&step.real, expected).access(Access::AtMost(blob.mode)).under_lock();
    let staged = writer.stage(|file| blob.write_to(file))?;
    let written = staged.identity();
    staged.commit()?;
    Ok(Identity::of_entry(step.real.as_str()).ok().filter(|now| written.is_some_and(|written| now.is_moved(&written))))
}

/// Clears the temporary files that a killed run may have left.
pub fn clear_litter(store: &Store, ledger: &Ledger, applied: &mut Applied) -> Result<()> {
    let is_known = |install: &&Install| store.adapters.find(&install.harness).is_some();
    let temporary =
        |install, file| store.boundary.resolve(&store.path(install, file)).map(|real| files::temporary_path(&real));
    for install in ledger.pending().iter().filter(is_known) {
        for folder in top_folders(store, install, install.files.paths()) {
            clear_staged_folder(&folder)?;
        }
        for litter in install.files.paths().filter_map(|file| temporary(install, file).ok()) {
            files::remove_optional(&litter)?;
        }
    }
    // Beside a shared file lies one version of that file, which may be the only copy of another program's save.
    for install in ledger.all().into_iter().chain(ledger.pending()).filter(is_known) {
        for file in BTreeSet::from_iter(install.parts.iter().map(|owned| &owned.file)) {
            let Ok(litter) = temporary(install, file) else { continue };
            if litter.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
                backups::save(store, install, file, &litter, applied)?;
            }
            files::remove_optional(&litter)?;
        }
    }
    Ok(())
}
