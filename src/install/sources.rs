//! Tells a pack's source files from gstack's copies, where a pack and a harness's folder overlap.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::OnceLock;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Install, Ledger, Store, Target};
use crate::files::{self, RealPath, below, join};
use crate::pack::{CopiedEntry, Copies, ENTRY_FILE};
use crate::slot::Part;

/// The files that are never written, owned or removed.
pub struct Sources<'a> {
    /// Each recorded or planned install from a folder, with that folder.
    packs: Vec<(Utf8PathBuf, &'a Install)>,
    /// Those folders, and that of the additions.
    roots: HashSet<RealPath>,
    targets: &'a [Target],
    known: OnceLock<Known>,
}

#[derive(Default)]
struct Known {
    files: HashSet<RealPath>,
    /// The folders of skills in their packs.
    folders: HashSet<RealPath>,
}

impl<'a> Sources<'a> {
    pub fn new(store: &Store, ledger: &'a Ledger, targets: &'a [Target]) -> Self {
        let installs = ledger.installs().into_iter().chain(targets.iter().map(|target| &target.install));
        let packs: Vec<_> =
            installs.filter_map(|install| Some((install.pack_folder(&store.site.base)?, install))).collect();
        let roots = packs.iter().map(|(root, _)| root.clone()).chain(store.site.additions.canonicalize_utf8());
        Self { roots: roots.map(RealPath::already_resolved).collect(), packs, targets, known: OnceLock::new() }
    }

    pub fn contains(&self, real: &RealPath) -> bool {
        if !self.roots.iter().any(|root| real.below(root).is_some()) {
            return false;
        }
        let Known { files, folders } = self.known.get_or_init(|| self.list());
        files.contains(real) || real.as_str().rmatch_indices('/').any(|(at, _)| folders.contains(&real.as_str()[..at]))
    }

    fn list(&self) -> Known {
        let blobs = self.targets.iter().flat_map(|target| target.output.files());
        let mut known =
            Known { files: blobs.filter_map(|(_, blob)| blob.origin.clone()).collect(), ..Known::default() };
        // An uninstall loads no pack, and a pack may have dropped a skill whose files are still there.
        for (root, install) in &self.packs {
            for (folder, from) in &install.skills {
                let source = source_folder(root, from);
                if from.is_empty() {
                    // A pack's root may also hold the harness's folder, so only its own files count.
                    let inside = install.files.paths().filter_map(|path| below(folder, path.as_str()));
                    known.files.extend(inside.map(|rest| source.join(rest)));
                } else {
                    known.folders.insert(source);
                }
            }
        }
        known
    }
}

/// Finds what gstack wrote in a pack. One serves all the packs of a run, most of which lie apart from every install.
pub struct CopyFinder<'a> {
    pub store: &'a Store<'a>,
    ledger: &'a Ledger,
    /// The installs' roots and their folders of skills, links resolved.
    folders: Vec<Utf8PathBuf>,
}

impl<'a> CopyFinder<'a> {
    pub fn new(store: &'a Store<'a>, ledger: &'a Ledger) -> Self {
        let mut folders = BTreeSet::new();
        for install in ledger.installs().into_iter().flat_map(|install| versions(ledger, install)) {
            let parents = BTreeSet::from_iter(install.skills.keys().map(|folder| files::split(folder).0));
            folders.extend(parents.into_iter().map(|parent| store.root(install).join(parent)));
            folders.insert(store.root(install));
        }
        let folders = folders.iter().filter_map(|folder| store.boundary.resolve(folder).ok()).collect();
        Self { store, ledger, folders }
    }

    pub fn inside(&self, pack: &Utf8Path) -> Copies {
        let overlaps = self.folders.iter().any(|folder| folder.starts_with(pack) || pack.starts_with(folder));
        if overlaps { copies_in(pack, self.store, self.ledger) } else { Copies::default() }
    }
}

/// Each version of an install that the ledger holds.
fn versions<'a>(ledger: &'a Ledger, install: &Install) -> impl Iterator<Item = &'a Install> + use<'a> {
    let history = ledger.history(install.key());
    history.shared.into_iter().chain(history.local).chain(history.pending)
}

fn copies_in(pack: &Utf8Path, store: &Store, ledger: &Ledger) -> Copies {
    let (mut copies, mut resolved) = (Copies::default(), HashMap::new());
    for install in ledger.installs() {
        for install in versions(ledger, install) {
            for parent in BTreeSet::from_iter(install.skills.keys().map(|folder| files::split(folder).0)) {
                let path = store.root(install).join(parent);
                let real = resolved.entry(path.clone()).or_insert_with(|| store.boundary.resolve(&path).ok());
                if let Some(real) = real.as_ref().filter(|real| real.starts_with(pack)) {
                    copies.paths.extend(copies_below(
                        store,
                        install,
                        parent,
                        &RealPath::already_resolved(real.as_str()),
                    ));
                }
            }
            add_other_slots(pack, store, install, &mut copies);
        }
    }
    copies
}

/// Adds what an install has written in `pack` outside skills, such as commands and hooks.
fn add_other_slots(pack: &Utf8Path, store: &Store, install: &Install, copies: &mut Copies) {
    let overlaps = |root: Utf8PathBuf| root.starts_with(pack) || pack.starts_with(root);
    if !store.boundary.resolve(&store.root(install)).is_ok_and(overlaps) {
        return;
    }
    for (slot, record) in install.records() {
        if record.adopted || install.skill_of(&slot).is_some() {
            continue;
        }
        let Ok(file) = store.boundary.resolve(&store.path(install, &slot.file)).map(RealPath::already_resolved) else {
            continue;
        };
        match slot.part.as_deref() {
            None => drop(copies.paths.insert(file)),
            Some(Part::Key(keys)) => copies.entries.push(CopiedEntry { file, keys: keys.clone(), in_list: None }),
            Some(Part::Element { list, .. }) => {
                let value = record.in_file.as_ref().and_then(|in_file| in_file.value.clone()).unwrap_or_default();
                copies.entries.push(CopiedEntry { file, keys: list.clone(), in_list: Some(value) });
            }
            Some(Part::Section(_)) => {}
        }
    }
}

/// The copies that an install has in its folder `parent`, which physically is `real`.
fn copies_below(store: &Store, install: &Install, parent: &str, real: &RealPath) -> Vec<RealPath> {
    let own_pack = install.pack_folder(&store.site.base);
    let mut copies = Vec::new();
    for (folder, from) in &install.skills {
        let Some(copy) = below(parent, folder).map(|name| real.join(name)) else { continue };
        let was_written = install.files.get(&join(folder, ENTRY_FILE)).is_some_and(|record| !record.adopted);
        if was_written && own_pack.as_ref().is_none_or(|root| source_folder(root, from) != copy) {
            copies.push(copy);
        }
    }
    copies
}

fn source_folder(root: &Utf8Path, from: &str) -> RealPath {
    let folder = Utf8PathBuf::from(join(root.as_str(), from));
    RealPath::already_resolved(files::resolve(&folder).unwrap_or(folder))
}
