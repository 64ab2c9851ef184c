//! The folders that ship inside the binary.

use include_dir::{Dir, DirEntry, include_dir};

pub static CONTENT: Dir = include_dir!("$CARGO_MANIFEST_DIR/content");
pub static ADAPTERS: Dir = include_dir!("$CARGO_MANIFEST_DIR/adapters");
/// Each `adapter.toml` in `ADAPTERS`, by its harness, as the JSON that `build.rs` makes of it.
pub static ADAPTER_SPECS: &str = include_str!(concat!(env!("OUT_DIR"), "/adapters.json"));
pub static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");

/// Every file below `dir`, with its path from the embedded root.
pub fn files(dir: &'static Dir) -> Vec<(&'static str, &'static [u8])> {
    let mut found = Vec::new();
    for entry in dir.entries() {
        match entry {
            DirEntry::Dir(inner) => found.extend(files(inner)),
            DirEntry::File(file) => found.extend(file.path().to_str().map(|path| (path, file.contents()))),
        }
    }
    found
}
