//! Writes the ledger's files, each only if it changes.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use anyhow::Result;
use camino::Utf8Path;
use serde::Serialize;

use super::manifest::version_for;
use super::read::{EXTRAS_FILE, LOCAL_FILE, NAMED_PACKS_FILE, PENDING_EXTRAS_FILE, PENDING_FILE};
use super::{Install, Ledger, Manifest};
use crate::files;
use crate::install::Store;

impl Ledger {
    /// Records what a run is about to write, so that the next one knows it for gstack's own if this one is cut short.
    pub fn save_intent(&self, store: &Store, intent: Vec<Install>) -> Result<()> {
        save_pending(store, &Manifest::new(self.pending.installs.iter().cloned().chain(intent).collect()))
    }

    /// Replaces `old` on disk. The intent goes last, once nothing depends on it.
    pub fn save(&self, store: &Store, old: &Self) -> Result<()> {
        let saves_shared = self.shared != old.shared || old.outdated.manifest;
        let saves_local = self.local != old.local;
        let local_path = store.state_file(LOCAL_FILE)?;
        if saves_local {
            save(&local_path, &self.local.installs)?;
        }
        if saves_shared && saves_local && Arc::ptr_eq(&self.shared, &self.local) && !self.local.installs.is_empty() {
            files::write_state_with(&store.manifest, |out| io::copy(&mut File::open(&local_path)?, out).map(drop))?;
        } else if saves_shared {
            save(&store.manifest, &self.shared.installs)?;
        }
        if self.extras != old.extras || old.outdated.extras.is_some() {
            save(&store.make_kept_folder()?.join(EXTRAS_FILE), &self.extras.installs)?;
        }
        if let Some(released) = &old.outdated.extras {
            files::remove_optional(released)?;
        }
        if self.named_packs != old.named_packs {
            // Without the list the user only has to name those packs again, so a read-only home fails nothing.
            self.save_named_packs(store).ok();
        }
        save_pending(store, &self.pending)
    }

    fn save_named_packs(&self, store: &Store) -> Result<()> {
        let path = store.make_kept_folder()?.join(NAMED_PACKS_FILE);
        if self.named_packs.is_empty() {
            return remove(&path);
        }
        files::write_state(&path, &serde_json::to_vec(&self.named_packs)?)
    }
}

fn save_pending(store: &Store, pending: &Manifest) -> Result<()> {
    let (extras, installs): (Vec<_>, Vec<_>) = pending.installs.iter().partition(|install| install.extra.is_some());
    if !extras.is_empty() {
        save(&store.make_kept_folder()?.join(PENDING_EXTRAS_FILE), extras)?;
    } else if let Some(kept) = store.kept_folder()? {
        remove(&kept.join(PENDING_EXTRAS_FILE))?;
    }
    save(&store.state_file(PENDING_FILE)?, installs)
}

/// A [`Manifest`] of borrowed installs, since a copy of a large one takes megabytes.
#[derive(Serialize)]
struct Borrowed<'a> {
    version: u32,
    installs: Vec<&'a Install>,
}

/// Saves sorted installs as a manifest. One with nothing in it is no file.
fn save<'a>(path: &Utf8Path, installs: impl IntoIterator<Item = &'a Install>) -> Result<()> {
    let installs = Vec::from_iter(installs);
    if installs.is_empty() {
        return remove(path);
    }
    let manifest = Borrowed { version: version_for(installs.iter().copied()), installs };
    files::write_state_with(path, |out| {
        serde_json::to_writer_pretty(&mut *out, &manifest)?;
        out.write_all(b"\n")
    })
}

/// A read-only disk refuses to remove even a file that is not there.
fn remove(path: &Utf8Path) -> Result<()> {
    for file in [&files::temporary_path(path), path] {
        if file.symlink_metadata().is_ok() {
            files::remove_optional(file)?;
        }
    }
    Ok(())
}
