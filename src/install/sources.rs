//! Tells a pack's source files from gstack's copies, where a pack and a harness's folder overlap.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use camino::Utf8PathBuf;

use super::{Install, Records, Store, Target};
use crate::files::{self, below, join};
use crate::pack::ENTRY_FILE;

/// The files that are never written, owned or removed.
pub struct Sources<'a> {
    /// Each recorded or planned install from a folder, with that folder.
    packs: Vec<(Utf8PathBuf, &'a Install)>,
    targets: &'a [Target],
    additions: Option<Utf8PathBuf>,
    known: OnceLock<Known>,
}

#[derive(Default)]
struct Known {
    files: HashSet<String>,
    /// The folders of skills in their packs.
    folders: HashSet<String>,
}

impl<'a> Sources<'a> {
    pub fn new(store: &Store, records: &'a Records, targets: &'a [Target]) -> Self {
        let installs = records.installs().into_iter().chain(targets.iter().map(|target| &target.install));
        let packs = installs.filter_map(|install| Some((install.pack_folder(&store.site.base)?, install))).collect();
        Self { packs, targets, additions: store.site.additions.canonicalize_utf8().ok(), known: OnceLock::new() }
    }

    pub fn contains(&self, real: &str) -> bool {
        let mut roots = self.packs.iter().map(|(root, _)| root).chain(&self.additions);
        roots.any(|root| below(root.as_str(), real).is_some()) && {
            let Known { files, folders } = self.known.get_or_init(|| self.list());
            files.contains(real) || real.rmatch_indices('/').any(|(at, _)| folders.contains(&real[..at]))
        }
    }

    fn list(&self) -> Known {
        let blobs = self.targets.iter().flat_map(|target| target.tree.files.values());
        let mut known = Known {
            files: blobs.filter_map(|blob| Some(blob.origin.as_ref()?.to_string())).collect(),
            ..Known::default()
        };
        // An uninstall loads no pack, and a pack may have dropped a skill whose files are still there.
        for (root, install) in &self.packs {
            for (folder, from) in &install.skills {
                let source = source_folder(root, from);
                if from.is_empty() {
                    // A pack's root may also hold the harness's folder, so only its own files count.
                    known.files.extend(
                        install.files.keys().filter_map(|path| below(folder, path)).map(|rest| join(&source, rest)),
                    );
                } else {
                    known.folders.insert(source);
                }
            }
        }
        known
    }
}

/// The skill folders in `pack` that gstack wrote, links resolved.
pub fn copies_in(pack: &str, store: &Store, records: &Records) -> HashSet<String> {
    let (mut copies, mut folders_in_pack) = (HashSet::new(), HashMap::new());
    for install in records.shared.installs.iter().chain(&records.local.installs).chain(&records.pending.installs) {
        let in_pack = || store.skills_folder(install).ok().filter(|skills| below(pack, skills.as_str()).is_some());
        let Some(skills) = folders_in_pack.entry((&install.harness, &install.root)).or_insert_with(in_pack) else {
            continue;
        };
        let own_root = install.pack_folder(&store.site.base);
        for (folder, from) in &install.skills {
            let real = join(skills.as_str(), files::split(folder).1);
            let was_written = install.files.get(&*join(folder, ENTRY_FILE)).is_some_and(|record| !record.adopted);
            if was_written && own_root.as_ref().is_none_or(|root| source_folder(root, from) != real) {
                copies.insert(real);
            }
        }
    }
    copies
}

fn source_folder(root: &camino::Utf8Path, from: &str) -> String {
    let folder = join(root.as_str(), from);
    files::resolve(folder.as_str().into()).map_or(folder, String::from)
}
