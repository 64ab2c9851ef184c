//! Tells whether an install owns what lies at some place in a harness's folders.

use std::collections::{BTreeSet, HashSet};
use std::sync::OnceLock;

use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;

use super::{Install, Ledger, Store};
use crate::adapter::FILES_FOLDER;
use crate::adapter::runnable::RUN_FOLDER;
use crate::files::{self, Digest, below};
use crate::originals::Original;
use crate::pack::ENTRY_FILE;
use crate::slot::{Part, Slot};

/// Which part of a file the ledger records.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum OwnedPart {
    Whole,
    Key(Vec<String>),
    ListEntry(Digest),
}

/// The items that the ledger records. A skill counts by its entry file.
pub struct Owned {
    as_recorded: HashSet<(Utf8PathBuf, OwnedPart)>,
    /// The same with links resolved. That is slow, and needless while all that is found lies at its recorded path.
    resolved: OnceLock<HashSet<(Utf8PathBuf, OwnedPart)>>,
}

impl Owned {
    /// One of `originals` is not owned for as long as gstack has only adopted it.
    pub fn of(store: &Store, ledger: &Ledger, originals: &[Original]) -> Self {
        let originals: BTreeSet<_> = originals.iter().map(|one| (&one.harness, one.places[0].slot())).collect();
        let mut as_recorded = HashSet::new();
        for install in ledger.all() {
            let history = ledger.history(install.key());
            let versions = history.shared.into_iter().chain(history.local).chain(history.pending);
            for (slot, record) in versions.flat_map(Install::records) {
                if only_serves_an_item(install, &slot)
                    || (record.adopted && originals.contains(&(&install.harness, slot.clone())))
                {
                    continue;
                }
                let part = match slot.part.as_deref() {
                    None => OwnedPart::Whole,
                    Some(Part::Element { .. }) => OwnedPart::ListEntry(record.hashes().lf),
                    Some(part) => OwnedPart::Key(part.keys().into()),
                };
                as_recorded.insert((store.path(install, &slot.file), part));
            }
        }
        Self { as_recorded, resolved: OnceLock::new() }
    }

    /// `path` is absolute, and may lead through links.
    pub fn has(&self, path: &Utf8Path, part: OwnedPart) -> bool {
        if self.as_recorded.is_empty() {
            return false;
        }
        if self.as_recorded.contains(&(path.into(), part.clone())) {
            return true;
        }
        let resolve_all = || self.as_recorded.par_iter().map(|(path, part)| (real(path), part.clone())).collect();
        self.resolved.get_or_init(resolve_all).contains(&(real(path), part))
    }
}

/// Whether it is a further file of a skill, or one that a page or a hook has brought along.
fn only_serves_an_item(install: &Install, slot: &Slot) -> bool {
    let path = slot.file.as_str();
    if install.skill_of(slot).is_some() {
        return !path.ends_with(ENTRY_FILE);
    }
    [FILES_FOLDER, RUN_FOLDER].iter().any(|folder| below(folder, path).is_some())
}

fn real(path: &Utf8Path) -> Utf8PathBuf {
    files::resolve(path).unwrap_or_else(|_| path.into())
}
