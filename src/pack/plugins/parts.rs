//! Reads one plugin's commands, subagents, rules, MCP servers and hooks.

use std::collections::HashSet;

use anyhow::Result;
use camino::Utf8PathBuf;
use serde_json::Value;

use super::json_file;
use super::manifest::{self, Manifest, PluginSpec};
use crate::diagnostic::{Diagnostic, fault};
use crate::files::{join, shown};
use crate::limits;
use crate::pack::private::Exclusion;
use crate::pack::walk::{Found, Tree};
use crate::pack::{Body, Item, Kind};

/// What plugins can hold and gstack does not install: the manifest's key, the default path, and the words for it.
const OTHER_PARTS: [(&str, &str, &str); 5] = [
    ("lspServers", ".lsp.json", "language servers"),
    ("outputStyles", "output-styles", "output styles"),
    ("workflows", "workflows", "workflows"),
    ("monitors", "monitors/monitors.json", "monitors"),
    ("themes", "themes", "themes"),
];

#[derive(Default)]
pub struct Parts {
    pub items: Vec<Item>,
    pub faults: Vec<Broken>,
    pub left_out: Vec<LeftOut>,
    pub missing: Vec<Missing>,
    pub private: Vec<(Utf8PathBuf, Exclusion)>,
}

/// An item or a file of items that cannot be read. That matters only if it is selected.
pub struct Broken {
    pub plugin: usize,
    pub name: String,
    pub path: String,
    pub fault: Diagnostic,
}

pub struct LeftOut {
    pub plugin: usize,
    pub path: String,
    /// What is left out and why. Plugins with the same reason share a note.
    pub note: String,
}

/// A path that a manifest lists and the pack lacks.
#[derive(Clone)]
pub struct Missing {
    /// From the pack's root.
    pub manifest: String,
    pub written: String,
}

impl Parts {
    pub fn absorb(&mut self, other: Self) {
        self.items.extend(other.items);
        self.faults.extend(other.faults);
        self.left_out.extend(other.left_out);
        self.missing.extend(other.missing);
        self.private.extend(other.private);
    }
}

pub fn read(tree: &Tree, plugin: usize, spec: &PluginSpec, skill_folders: &HashSet<&str>) -> Result<Parts> {
    let mut reader =
        Reader { tree, plugin, spec, skill_folders, parts: Parts::default(), seen: HashSet::new(), entries: 0 };
    if let Some(fault) = &spec.unreadable {
        reader.refuse("", &spec.folder, fault.clone());
        return Ok(reader.parts);
    }
    for (kind, key) in [(Kind::Command, "commands"), (Kind::Agent, "agents"), (Kind::Rule, "rules")] {
        reader.read_pages(kind, key)?;
    }
    reader.read_servers()?;
    reader.read_hooks()?;
    if spec.form.has_manifest() {
        reader.note_other_parts()?;
    }
    Ok(reader.parts)
}

/// Gathers the parts of one plugin. `pages.rs`, `servers.rs` and `hooks.rs` each read their own kinds with it.
pub struct Reader<'a> {
    pub tree: &'a Tree,
    plugin: usize,
    pub spec: &'a PluginSpec,
    pub skill_folders: &'a HashSet<&'a str>,
    parts: Parts,
    /// The files that were read, since a manifest may name one that is read anyway.
    pub seen: HashSet<(Kind, String)>,
    /// How many hooks and servers it has met.
    entries: usize,
}

impl Reader<'_> {
    pub fn add(&mut self, own_name: &str, name: String, path: &str, body: Body) {
        self.parts.items.push(Item { name, own_name: own_name.into(), plugin: self.plugin, path: path.into(), body });
    }

    pub fn remove(&mut self, kind: Kind, name: &str) {
        self.parts.items.retain(|item| item.kind() != kind || item.name != name);
    }

    pub fn refuse(&mut self, name: &str, path: &str, fault: Diagnostic) {
        self.parts.faults.push(Broken { plugin: self.plugin, name: name.into(), path: path.into(), fault });
    }

    pub fn refuse_json(&mut self, name: &str, path: &str, what: &str) {
        let file = self.tree.root.join(path);
        let fault = Diagnostic::of_file(fault::INVALID_CONFIG, shown(&file), format!("{}: {what}", shown(&file)));
        self.refuse(name, path, fault);
    }

    /// Counts a hook or a server, and refuses it if it is past a limit.
    pub fn admits(&mut self, name: &str, path: &str, entry: &Value) -> bool {
        self.entries += 1;
        let within_limits = limits::require_entries(self.entries)
            .and_then(|()| limits::require(&format!("`{name}`"), entry.to_string().len(), limits::ENTRY_BYTES));
        let Err(error) = within_limits else { return true };
        // Of the entries that are too many, only the first is reported.
        if self.entries <= limits::PLUGIN_ENTRIES + 1 {
            self.refuse_json(name, path, &error.to_string());
        }
        false
    }

    pub fn leave_out(&mut self, path: &str, note: String) {
        self.parts.left_out.push(LeftOut { plugin: self.plugin, path: path.into(), note });
    }

    /// The pack's path for one that a manifest gives, unless it leads nowhere.
    pub fn listed_path(&mut self, manifest: &Manifest, written: &str) -> Result<Option<String>> {
        let inside = manifest::path_inside(written);
        if let Some(path) = inside.map(|inside| join(&self.spec.folder, &inside))
            && self.tree.has(&path)?
        {
            return Ok(Some(path));
        }
        self.parts.missing.push(Missing { manifest: manifest.path.clone(), written: written.into() });
        let note = format!("`{written}` is left out, which the manifest lists but the plugin lacks");
        self.leave_out(&manifest.path, note);
        Ok(None)
    }

    /// The files at or below `path` that `is_wanted` takes and that were not read as this kind before.
    pub fn files(&mut self, kind: Kind, path: &str, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Found>> {
        let mut contents = self.tree.below(path)?;
        for unusable in contents.unusable {
            if unusable.path == path || is_wanted(&unusable.path) {
                self.refuse("", &unusable.path, unusable.fault);
            }
        }
        contents.private.retain(|(file, _)| file.ends_with(path) || is_wanted(file.as_str()));
        self.parts.private.extend(contents.private);
        contents.files.retain(|file| is_wanted(&file.path) && self.seen.insert((kind, file.path.clone())));
        contents.files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(contents.files)
    }

    /// The JSON in the default files, then what the manifests give under `key`, each with the path of its file.
    pub fn documents(&mut self, kind: Kind, defaults: &[String], key: &str) -> Result<Vec<(String, Value)>> {
        let mut documents = Vec::new();
        for path in defaults {
            documents.extend(self.document(kind, path)?);
        }
        for manifest in self.spec.manifests() {
            for value in manifest.values(key) {
                match value {
                    Value::String(bundle) if bundle.ends_with(".mcpb") || bundle.ends_with(".dxt") => {
                        self.leave_out(&manifest.path, "MCP bundles are left out".into())
                    }
                    Value::String(written) => {
                        if let Some(path) = self.listed_path(manifest, written)? {
                            documents.extend(self.document(kind, &path)?);
                        }
                    }
                    inline => documents.push((manifest.path.clone(), inline.clone())),
                }
            }
        }
        Ok(documents)
    }

    fn document(&mut self, kind: Kind, path: &str) -> Result<Option<(String, Value)>> {
        let Some(file) = self.files(kind, path, |file| file == path)?.pop() else { return Ok(None) };
        match json_file::parse(self.tree, file) {
            Ok(value) => Ok(Some((path.into(), value))),
            Err(fault) => {
                self.refuse("", path, fault);
                Ok(None)
            }
        }
    }

    fn note_other_parts(&mut self) -> Result<()> {
        for (key, default, what) in OTHER_PARTS {
            let path = join(&self.spec.folder, default);
            if self.tree.has(&path)? || self.spec.manifests().any(|manifest| !manifest.value[key].is_null()) {
                self.leave_out(&path, format!("{what} are left out"));
            }
        }
        Ok(())
    }
}
