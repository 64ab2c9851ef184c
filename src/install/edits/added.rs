//! The files that a user has put into an installed skill.

use std::collections::HashSet;

use camino::Utf8Path;

use crate::files::{self, RealPath};
use crate::{limits, pack};

/// The files in `folder` that are not `known`, each with its path from there and its text. What tools leave behind is not
/// among them: hidden, empty or binary files, and whatever an install from that folder would leave out as private.
pub fn added_files(folder: &Utf8Path, known: &HashSet<&str>) -> Vec<(String, String)> {
    let mut unknown = Vec::new();
    find_unknown(folder, known, &mut unknown);
    if unknown.is_empty() {
        return Vec::new();
    }
    let (shipped, mut added) = (pack::identities(folder).unwrap_or_default(), Vec::new());
    for file in unknown {
        if let Some(path) = file.below(folder).filter(|path| shipped.contains_key(*path))
            && let Ok(text) = files::read_text(&file, limits::MERGE_BYTES)
            && !text.is_empty()
        {
            added.push((path.into(), text));
        }
    }
    added
}

fn find_unknown(folder: &Utf8Path, known: &HashSet<&str>, unknown: &mut Vec<RealPath>) {
    for entry in files::entries(folder).filter(|entry| !known.contains(entry.as_str())) {
        let name = entry.file_name().unwrap_or_default();
        if name.starts_with('.') || name.ends_with('~') || name == "node_modules" || entry.is_symlink() {
            continue;
        }
        if entry.is_dir() {
            find_unknown(&entry, known, unknown)
        } else {
            unknown.push(RealPath::already_resolved(entry))
        }
    }
}
