//! A seal lists the files that a cached folder had when it was made, so that one that a cleaner has thinned out is not
//! taken for a pack that has shrunk.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;

use crate::files;
use crate::limits;

/// Each file's path from the folder, and its size.
type Sizes = Vec<(String, u64)>;

/// Seals `folder`, which has or is about to get the files in `content`.
pub fn write(folder: &Utf8Path, content: &Utf8Path) -> Result<()> {
    files::publish(&path_of(folder), &serde_json::to_vec(&sizes_below(content, ""))?)
}

/// Seals a folder that has no seal, as it is now, unless it has no files at all.
pub fn write_if_missing(folder: &Utf8Path) -> Result<()> {
    if !path_of(folder).exists() && is_intact(folder) { write(folder, folder) } else { Ok(()) }
}

/// A folder with no seal passes unless it is empty, since a pinned pack has to install with no network.
pub fn is_intact(folder: &Utf8Path) -> bool {
    let bytes = files::read_bounded(&path_of(folder), limits::STORED_BYTES).unwrap_or_default();
    let Ok(sealed) = serde_json::from_slice::<Sizes>(&bytes) else { return !sizes_below(folder, "").is_empty() };
    sealed.par_iter().all(|(path, size)| folder.join(path).symlink_metadata().is_ok_and(|now| now.len() == *size))
}

fn path_of(folder: &Utf8Path) -> Utf8PathBuf {
    format!("{folder}.seal").into()
}

/// `inside` is the path of `folder` from the sealed one.
fn sizes_below(folder: &Utf8Path, inside: &str) -> Sizes {
    let entries: Vec<_> = folder.read_dir_utf8().into_iter().flatten().flatten().collect();
    let sizes_of = |entry: &camino::Utf8DirEntry| {
        let path = files::join(inside, entry.file_name());
        match entry.metadata() {
            Ok(about) if about.is_dir() => sizes_below(entry.path(), &path),
            Ok(about) => vec![(path, about.len())],
            Err(_) => Vec::new(),
        }
    };
    entries.par_iter().flat_map_iter(sizes_of).collect()
}
