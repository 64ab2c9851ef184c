//! The folders that ship inside the binary.

use include_dir::{Dir, DirEntry, File, include_dir};

pub static CONTENT: Dir = include_dir!("$CARGO_MANIFEST_DIR/content");
pub static ADAPTERS: Dir = include_dir!("$CARGO_MANIFEST_DIR/adapters");
pub static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");

/// Every file below `dir`, with its path from the embedded root.
pub fn files(dir: &'static Dir) -> Vec<(&'static str, &'static [u8])> {
    let named = |file: &'static File| Some((file.path().to_str()?, file.contents()));
    let below = |entry: &'static DirEntry| match entry {
        DirEntry::Dir(dir) => files(dir),
        DirEntry::File(file) => named(file).into_iter().collect(),
    };
    dir.entries().iter().flat_map(below).collect()
}
