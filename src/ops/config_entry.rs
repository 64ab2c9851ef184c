//! A pack's entry in the config's `install.packs`, which `add`, `remove` and `import` change.

use super::known::KnownPack;
use crate::config::{InstallConfig, PackConfig, Scope, Site};
use crate::files::below;
use crate::pack::PackSource;

/// The config's entry for a pack that is new to it.
pub fn new_entry(site: &Site, source: &PackSource) -> PackConfig {
    let text = match source {
        PackSource::Git(remote) => {
            let path = remote.path.as_ref().map(ToString::to_string);
            return PackConfig { source: remote.public_url(), path, ..PackConfig::default() };
        }
        PackSource::Folder(folder) if site.scope == Scope::User => {
            below(site.base.as_str(), folder.as_str()).map_or_else(|| folder.to_string(), |rest| format!("~/{rest}"))
        }
        _ => source.id(site),
    };
    PackConfig { source: text, ..PackConfig::default() }
}

/// A known pack's entry, with what its last install was told on the command line.
pub fn entry_of(site: &Site, pack: &KnownPack) -> PackConfig {
    let mut entry = pack.declared.clone().unwrap_or_else(|| new_entry(site, &pack.source));
    if let Some(install) = pack.installs.first() {
        entry.name = install.name.clone().or(entry.name);
        if !install.selection.only.is_empty() {
            entry.only.clone_from(&install.selection.only);
        }
        extend(&mut entry.skip, &install.selection.skip);
    }
    entry
}

/// Replaces the pack's entry, or adds it.
pub fn put(install: &mut InstallConfig, entry: PackConfig) {
    let packs = install.packs.get_or_insert_default();
    match packs.iter_mut().find(|old| (&old.source, &old.path) == (&entry.source, &entry.path)) {
        Some(old) => *old = entry,
        None => packs.push(entry),
    }
}

/// Adds the names that the list lacks.
pub fn extend(list: &mut Vec<String>, more: &[String]) {
    for name in more {
        if !list.contains(name) {
            list.push(name.clone());
        }
    }
}
