//! The files of a pack that are installed only because a page refers to them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use crate::files::{self, Blob, below, join, split};
use crate::pack::Collection;
use crate::pack::markdown::is_markdown;

/// A reference to a folder with more files than this is taken for a remark, not for something that the page needs.
const FOLDER_FILES: usize = 500;

pub struct Brought<'a> {
    collection: &'a Collection,
    /// By path in the pack.
    pub files: BTreeMap<String, Arc<Blob>>,
    /// The paths of the pages among them whose own references are still to be followed.
    pub unread: Vec<String>,
    /// The paths that were asked for, each with whether anything was there to bring.
    asked: HashMap<String, bool>,
    /// The folders of the plugins that were brought whole.
    plugins: HashSet<String>,
}

impl<'a> Brought<'a> {
    pub fn new(collection: &'a Collection) -> Self {
        Self { collection, files: BTreeMap::new(), unread: Vec::new(), asked: HashMap::new(), plugins: HashSet::new() }
    }

    /// Brings a file or a folder. Returns whether anything is there that may be copied.
    pub fn add(&mut self, path: &str) -> Result<bool> {
        if self.files.contains_key(path) {
            return Ok(true);
        }
        if let Some(was_brought) = self.asked.get(path) {
            return Ok(*was_brought);
        }
        let files = self.collection.files_below(path)?;
        let is_brought = (1..=FOLDER_FILES).contains(&files.len());
        self.asked.insert(path.into(), is_brought);
        if !is_brought {
            return Ok(false);
        }
        for (path, blob) in files {
            if self.files.contains_key(&path) {
                continue;
            }
            if is_markdown(&path) {
                self.unread.push(path.clone());
            }
            self.files.insert(path, blob);
        }
        Ok(true)
    }

    /// Brings all of a plugin, except its dot-files and the plugins inside it.
    pub fn add_plugin(&mut self, root: &str) -> Result<()> {
        if !self.plugins.insert(root.into()) {
            return Ok(());
        }
        for entry in files::entries(&self.collection.root.join(root)) {
            let path = join(root, entry.file_name().unwrap_or("."));
            let holds_a_plugin = self.collection.plugins.iter().any(|plugin| below(&path, &plugin.folder).is_some());
            if !split(&path).1.starts_with('.') && !holds_a_plugin {
                self.add(&path)?;
            }
        }
        Ok(())
    }
}
