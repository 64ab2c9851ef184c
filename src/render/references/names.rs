//! Replaces the names that a plugin's items have inside it with those that they are installed under.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use camino::Utf8Path;
use regex::bytes::Regex;

use super::{References, with_replacements};
use crate::adapter::runnable::RUN_FOLDER;
use crate::files::{Blob, below, split};
use crate::pack::{Collection, Kind};
use crate::render::{Placed, Scene};
use crate::slot::Content;
use crate::text::{self, regex};

pub fn installed_names(scene: Scene) -> HashMap<String, String> {
    let (mut names, prefix) = (HashMap::new(), scene.adapter.item_prefix(scene.setting.pack));
    for item in scene.collection.items.iter().filter(|item| item.kind() == Kind::Mcp) {
        names.insert(
            format!("mcp__plugin_{}_{}__", scene.plugin(item).name, item.own_name),
            format!("mcp__{}__", scene.server_name(item)),
        );
    }
    names.extend(full_names(scene.collection).into_iter().map(|(full, name)| (full, format!("{prefix}{name}"))));
    names
}

/// Each `plugin:name` of a collection, with the name of the skill or item that it means.
pub fn full_names(collection: &Collection) -> HashMap<String, &str> {
    let mut names = HashMap::new();
    for item in collection.items.iter().filter(|item| matches!(item.kind(), Kind::Command | Kind::Agent)) {
        // A subagent goes by its file's name too.
        for own_name in [Utf8Path::new(&item.path).file_stem().unwrap_or_default(), &item.own_name] {
            names.insert(format!("{}:{own_name}", collection.plugins[item.plugin].name), item.name.as_str());
        }
    }
    for alias in &collection.aliases {
        names.insert(format!("{}:{}", collection.plugins[alias.plugin].name, alias.own_name), alias.name.as_str());
    }
    for skill in &collection.skills {
        if let Some(plugin) = skill.plugin {
            // A skill goes by its folder's name too.
            let plugin = &collection.plugins[plugin].name;
            names.entry(format!("{plugin}:{}", split(&skill.folder).1)).or_insert(skill.name.as_str());
            names.insert(format!("{plugin}:{}", skill.own_name), skill.name.as_str());
        }
    }
    names
}

impl References<'_> {
    /// A hook's matcher and its scripts may name an item. Their paths still work, but the names have changed.
    pub fn rename_in_runnable(&self, items: &mut [Placed]) -> Result<()> {
        for (slot, content) in items.iter_mut().flat_map(|item| &mut item.slots) {
            if let Some(value) = content.as_value() {
                let json = value.to_string();
                let names = self.item_names(&json);
                if !names.is_empty() {
                    *content = Content::value(serde_json::from_str(&text::replace_ranges(&json, names))?);
                }
            } else if let Content::File(blob) = content
                && below(RUN_FOLDER, slot.file.as_str()).is_some()
            {
                *blob = self.with_item_names(blob)?;
            }
        }
        Ok(())
    }

    pub(super) fn with_item_names(&self, blob: &Arc<Blob>) -> Result<Arc<Blob>> {
        if !blob.marks.may_name_an_item || self.names.is_empty() {
            return Ok(blob.clone());
        }
        let bytes = blob.bytes()?;
        let Ok(text) = text::decode(&bytes) else { return Ok(blob.clone()) };
        Ok(with_replacements(blob, text, self.item_names(text)))
    }

    /// Outside its plugin, `plugin:name` is an unknown name.
    pub(super) fn item_names(&self, text: &str) -> Vec<(Range<usize>, String)> {
        // Each pattern alone is found by its literal part, which is many times quicker than one search for both.
        static TOOL: LazyLock<Regex> = LazyLock::new(|| regex(r"mcp__plugin_(?:[[:alnum:]-]+_)+_"));
        static NAME: LazyLock<Regex> = LazyLock::new(|| regex(r"[\w-]+::?[\w-]+(?:::?[\w-]+)*"));
        let installed = |found: regex::bytes::Match| {
            let name = self.names.get(&text[found.range()].replace("::", ":"))?;
            Some((found.range(), name.clone()))
        };
        TOOL.find_iter(text.as_bytes()).chain(NAME.find_iter(text.as_bytes())).filter_map(installed).collect()
    }
}
