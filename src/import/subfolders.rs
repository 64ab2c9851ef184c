//! Names the instruction files in a project's subfolders, which a pack has no place for.

use std::collections::BTreeSet;

use super::scan::Scan;
use crate::adapter::Adapter;
use crate::config::Scope;
use crate::text;

/// How many folders deep to look.
const DEPTH: usize = 6;
/// How many files the note names.
const NAMED: usize = 5;

pub fn note_instructions(scan: &mut Scan, adapters: &[&Adapter]) {
    let site = scan.session.store.site;
    if site.scope == Scope::User {
        return;
    }
    let usual = adapters.iter().filter_map(|adapter| adapter.rules.as_ref()?.project.as_ref()?.creates.as_ref());
    let names: BTreeSet<_> = usual.map(|file| file.split().1).collect();
    // The walk skips what is hidden or ignored by git, and other repositories.
    let walk = ignore::WalkBuilder::new(&site.base)
        .max_depth(Some(DEPTH + 1))
        .same_file_system(true)
        .filter_entry(|entry| !entry.path().join(".git").exists())
        .build();
    let mut found = Vec::new();
    for entry in walk.flatten().filter(|entry| entry.depth() > 1) {
        if entry.file_name().to_str().is_some_and(|name| names.contains(name)) {
            let path = camino::Utf8PathBuf::from(entry.path().to_string_lossy().into_owned());
            found.push(scan.session.store.shown(path.as_str()).to_owned());
        }
    }
    found.sort();
    if !found.is_empty() {
        let files = text::some_of(&found, NAMED);
        scan.note(format!("instruction files in subfolders are not imported, so other harnesses may miss {files}"));
    }
}
