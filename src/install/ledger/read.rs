//! Reads the ledger's files, and refuses a manifest that reaches for what is not gstack's.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::manifest::{self, Install, Manifest};
use super::{Ledger, Outdated, extras_v1};
use crate::config::Scope;
use crate::error::hinted;
use crate::files::{self, RelPath, shown};
use crate::install::Store;
use crate::limits;
use crate::pack::ENTRY_FILE;
use crate::slot::Slot;
use crate::stored::{self, OnMarkers};

/// In the store's state folder.
pub const LOCAL_FILE: &str = "written.json";
pub const PENDING_FILE: &str = "pending.json";
/// In the scope's kept folder.
pub const EXTRAS_FILE: &str = "extras.json";
pub const PENDING_EXTRAS_FILE: &str = "pending-extras.json";
pub const NAMED_PACKS_FILE: &str = "named-packs.json";

const RESTORE: &str =
    "restore it from version control, or move it aside and install again; no installed file was touched";
const DELETE: &str = "delete it and install again; it is only this machine's memory of what was written";
pub const TAKE_OUT: &str = "delete it, and take gstack's entries out of the harness's settings by hand";

impl Ledger {
    pub fn read(store: &Store, on_markers: OnMarkers) -> Result<Self> {
        let (local_path, pending_path) = (store.state_file(LOCAL_FILE)?, store.state_file(PENDING_FILE)?);
        let shared_bytes = read(&store.manifest)?;
        let mut pending = parse(&pending_path, read(&pending_path)?.as_deref(), DELETE)?;
        let mut outdated = Outdated::default();

        let shared = Arc::new(match parse(&store.manifest, shared_bytes.as_deref(), RESTORE) {
            Ok(manifest) => manifest,
            Err(error) => {
                let bytes = shared_bytes.as_deref().unwrap_or_default();
                let [ours, theirs] = stored::merge_sides(&store.manifest, bytes, on_markers, error)?;
                let [ours, theirs] = [ours, theirs].map(|side| parse(&store.manifest, Some(side.as_bytes()), RESTORE));
                outdated.manifest = true;
                join_sides(ours?, theirs?, &mut pending)
            }
        });
        let local = if shared_bytes.is_some_and(|bytes| files::holds(&local_path, &bytes)) {
            shared.clone()
        } else {
            Arc::new(parse(&local_path, read(&local_path)?.as_deref(), DELETE)?)
        };
        for (path, manifest) in [(&store.manifest, &*shared), (&local_path, &local), (&pending_path, &pending)] {
            refuse_strays(store, path, manifest, [&local, &pending])?;
        }

        let (mut extras, mut named_packs) = (Manifest::new(Vec::new()), BTreeSet::new());
        if let Some(kept) = store.kept_folder()? {
            let in_kept = |name| {
                let path = kept.join(name);
                parse(&path, read(&path)?.as_deref(), TAKE_OUT)
            };
            extras = in_kept(EXTRAS_FILE)?;
            pending = Manifest::new([pending.installs, in_kept(PENDING_EXTRAS_FILE)?.installs].concat());
            // A damaged list only means that the user has to name those packs again.
            named_packs =
                serde_json::from_slice(&read(&kept.join(NAMED_PACKS_FILE))?.unwrap_or_default()).unwrap_or_default();
        }
        if let Some((path, released)) = extras_v1::read(store, &shared)? {
            let unknown = released.into_iter().filter(|install| extras.find(install.key()).is_none());
            extras = Manifest::new(unknown.chain(extras.installs.iter().cloned()).collect());
            outdated.extras = Some(path);
        }
        Ok(Self { shared, local, extras, pending, named_packs, outdated })
    }
}

fn read(path: &Utf8Path) -> Result<Option<Vec<u8>>> {
    files::read_optional(path, limits::STORED_BYTES)
}

fn parse(path: &Utf8Path, bytes: Option<&[u8]>, mend: &str) -> Result<Manifest> {
    let Some(bytes) = bytes else { return Ok(Manifest::new(Vec::new())) };
    let manifest = stored::parse_json(path, bytes, manifest::VERSION, |manifest: &Manifest| manifest.version, mend)?;
    Ok(Manifest::new(manifest.installs))
}

/// The installs of both sides of a merge. Where both have one, the files on disk may be either side's, so the other
/// side's records are kept as those of an unfinished run are.
fn join_sides(ours: Manifest, theirs: Manifest, pending: &mut Manifest) -> Manifest {
    let (in_both, only_theirs): (Vec<_>, Vec<_>) =
        theirs.installs.into_iter().partition(|install| ours.find(install.key()).is_some());
    *pending = Manifest::new([std::mem::take(&mut pending.installs), in_both].concat());
    Manifest::new([ours.installs, only_theirs].concat())
}

/// A repository supplies its manifest, and gstack removes what that names. So it may name only slots that this machine
/// wrote, or that look like gstack's.
fn refuse_strays(store: &Store, path: &Utf8PathBuf, manifest: &Manifest, own: [&Manifest; 2]) -> Result<()> {
    for install in &manifest.installs {
        if let Some(stray) = stray_path(store, install, own) {
            let message =
                format!("{} names `{stray}`, which is outside the folders of {}", shown(path), install.harness);
            return Err(hinted(message, RESTORE));
        }
    }
    Ok(())
}

fn stray_path(store: &Store, install: &Install, own: [&Manifest; 2]) -> Option<String> {
    // An install for an unknown harness is never planned.
    let adapter = store.adapters.find(&install.harness)?;
    let is_root = match store.site.scope {
        _ if store.is_build() => install.root.is_empty(),
        Scope::Project => RelPath::try_from(install.root.clone()).is_ok(),
        Scope::User => true,
    };
    if !is_root || install.extra.is_some() {
        return Some(install.root.clone());
    }
    let own: Vec<_> = own.iter().flat_map(|manifest| manifest.all(install.key())).collect();
    if own.iter().any(|own| std::ptr::eq(*own, install)) {
        return None;
    }
    let own: BTreeSet<_> = own.iter().flat_map(|own| own.records()).map(|(slot, _)| slot).collect();
    let is_current_root = store.site.scope == Scope::User || store.is_build() || install.root == *adapter.paths.project;
    let is_known = |slot: &Slot| {
        (is_current_root && adapter.may_own(slot)) || own.contains(slot) || belongs_to_a_skill(slot, install)
    };
    install.records().map(|(slot, _)| slot).find(|slot| !is_known(slot)).map(|slot| slot.file.as_str().into())
}

/// Whether a file lies in one of the install's skills, or is named after one as a router's glue is. That holds
/// wherever an earlier adapter put it.
fn belongs_to_a_skill(slot: &Slot, install: &Install) -> bool {
    let path = Utf8Path::new(slot.file.as_str());
    let is_skill = |folder: &str| {
        install.skills.contains_key(folder) && install.files.get(&files::join(folder, ENTRY_FILE)).is_some()
    };
    let is_its_namesake = |folder: &String| {
        let (name, stem) = (files::split(folder).1, path.file_stem().unwrap_or_default());
        is_skill(folder) && format!("-{stem}-").contains(&format!("-{name}-"))
    };
    slot.part.is_none()
        && (path.ancestors().any(|folder| is_skill(folder.as_str()))
            || (slot.file.as_str().contains('/') && install.skills.keys().any(is_its_namesake)))
}
