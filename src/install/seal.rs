//! A seal says which files a cached folder had when it was made, so that one that a cleaner has thinned out is not taken
//! for a pack that has shrunk.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;

use crate::files::{self, Digest};
use crate::limits;

/// Seals `folder`, which is about to get the files in `staged`.
pub fn write(folder: &Utf8Path, staged: &Utf8Path) -> Result<()> {
    files::publish(&path_of(folder), digest_of(staged).unwrap_or_default().as_bytes())
}

/// A folder with no seal passes unless it is empty, since a pinned pack has to install with no network.
pub fn is_intact(folder: &Utf8Path) -> bool {
    match files::read_text(&path_of(folder), limits::CONFIG_BYTES) {
        Ok(sealed) => digest_of(folder).unwrap_or_default() == sealed,
        Err(_) => digest_of(folder).is_some(),
    }
}

fn path_of(folder: &Utf8Path) -> Utf8PathBuf {
    format!("{folder}.seal").into()
}

/// Of the names and sizes of all that lies below `folder`. `None` if that is only folders.
fn digest_of(folder: &Utf8Path) -> Option<String> {
    let entries: Vec<_> = folder.read_dir_utf8().ok()?.flatten().collect();
    let line_of = |entry: &camino::Utf8DirEntry| {
        let kind = entry.file_type().ok()?;
        let content = if kind.is_dir() { digest_of(entry.path())? } else { entry.metadata().ok()?.len().to_string() };
        Some(format!("{}/{content}", entry.file_name()))
    };
    let mut lines: Vec<_> = entries.par_iter().filter_map(line_of).collect();
    if lines.is_empty() {
        return None;
    }
    lines.sort_unstable();
    Some(Digest::of_parts(lines.iter().map(String::as_bytes)).to_string())
}
