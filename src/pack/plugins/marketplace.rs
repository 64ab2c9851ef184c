//! Reads the marketplace at a pack's root: a list of plugins, each with where it lies.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use super::manifest::{MANIFEST_FOLDERS, Manifest, PluginSpec, path_inside};
use super::{Layout, Missing, json_file};
use crate::files::join;
use crate::pack::walk::Tree;
use crate::threads::Threads;
use crate::{json, limits};

impl Layout {
    /// Adds the plugins that lie in the pack, and returns the names of the others.
    pub(super) fn add_marketplace(&mut self, tree: &Tree) -> Result<Vec<String>> {
        let mut remote = Vec::new();
        let Some(Manifest { path, value }) = read(tree)? else { return Ok(remote) };
        let plugin_root = json::text(&value["metadata"]["pluginRoot"]);
        let mut local = Vec::new();
        for entry in json::items(&value["plugins"]) {
            let (name, source) = (json::text(&entry["name"]), &entry["source"]);
            let written = if source["source"] == "local" { &source["path"] } else { source };
            let Some(written) = written.as_str().filter(|written| !written.contains(':')) else {
                remote.push(name.to_owned());
                continue;
            };
            match find_folder(tree, plugin_root, written)? {
                Some(folder) => local.push((folder, Manifest { path: path.clone(), value: entry.clone() })),
                None => {
                    self.notes.push(format!("the plugin `{name}` is left out: the pack has no folder `{written}`"));
                    self.missing.push(Missing { manifest: path.clone(), written: written.into() });
                }
            }
        }
        let mut sharers: HashMap<&str, usize> = HashMap::new();
        for (folder, _) in &local {
            *sharers.entry(folder).or_default() += 1;
        }
        ensure!(
            sharers.values().all(|count| *count <= limits::PLUGINS_IN_A_FOLDER),
            "{path} passes the limit of {} plugins in one folder",
            limits::PLUGINS_IN_A_FOLDER
        );
        let spec_of = |(folder, entry): (String, Manifest)| PluginSpec::of_entry(tree, &folder, entry);
        self.specs = Threads::for_jobs(local.len()).map(local, spec_of).into_iter().collect::<Result<_>>()?;
        Ok(remote)
    }
}

fn read(tree: &Tree) -> Result<Option<Manifest>> {
    for folder in MANIFEST_FOLDERS {
        let path = join(folder, "marketplace.json");
        if let Some(value) = json_file::read(tree, &path)? {
            return Ok(Some(Manifest { path, value: value? }));
        }
    }
    Ok(None)
}

/// An entry's path starts at the marketplace's `pluginRoot`, or else at the pack's root.
fn find_folder(tree: &Tree, plugin_root: &str, written: &str) -> Result<Option<String>> {
    for base in [plugin_root, ""] {
        if let Some(folder) = path_inside(&format!("{base}/{written}"))
            && tree.has(&folder)?
        {
            return Ok(Some(folder));
        }
    }
    Ok(None)
}
