//! The files that a pack becomes in one harness.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::files::{Blob, Digest, RelPath};

#[derive(Clone, Default)]
pub struct Tree {
    /// By path from the harness's folder.
    pub files: BTreeMap<RelPath, Arc<Blob>>,
    /// Each installed skill folder, with the folder in the pack that it came from.
    pub skills: BTreeMap<String, String>,
    /// The router's name, where the whole tree is one router.
    pub router: Option<String>,
    /// Whether it is empty because the harness loads another harness's copy.
    pub is_shared: bool,
    /// What was repaired, or could not be expressed in this harness.
    pub notes: Vec<String>,
}

impl Tree {
    /// One hash over every path, execute bit and content.
    pub fn hash(&self) -> Digest {
        Digest::of_parts(self.files.iter().flat_map(|(path, blob)| {
            let mode: &[u8] = if blob.executable { b"\0x" } else { b"\0-" };
            [path.as_bytes(), mode, blob.hashes.exact.as_bytes()]
        }))
    }
}
