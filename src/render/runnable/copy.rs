//! The copy of a plugin that its hooks and servers run from.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use regex::bytes::Regex;

use super::handler::Handler;
use super::launch::whole_file;
use super::server::{Connection, Server};
use super::text::holds_a_secret;
use super::tool_names::ToolNames;
use super::{GIT_ATTRIBUTES, Slots, definition, needs_files};
use crate::adapter::runnable::RUN_FOLDER;
use crate::files::{self, Blob, RelPath};
use crate::pack::{Body, Item};
use crate::platform::Mode;
use crate::render::Scene;
use crate::slot::{Content, Slot};
use crate::{secrets, text};

/// What configures gstack or a harness, at a plugin's root.
const SETTINGS: [&str; 8] = [
    ".g-stack",
    "g-stack",
    "g-stack.toml",
    "g-stack.local.toml",
    "g-stack.lock",
    ".mcp.json",
    "settings.json",
    "settings.local.json",
];

/// A plugin's files as the pack has them, each by its path from the plugin's folder.
pub struct PluginFiles(pub Vec<(String, Arc<Blob>)>);

impl PluginFiles {
    /// A script may read any file of its plugin, so all are taken once one of `items` names the plugin's folder.
    pub fn read(scene: Scene, items: &[&Item]) -> Result<Self> {
        let mut kept = Vec::new();
        if !items.iter().any(|item| needs_files(item)) {
            return Ok(Self(kept));
        }
        let folder = &scene.plugin(items[0]).folder;
        let left_out = left_out(scene, items);
        let with_secrets: HashSet<_> = items.iter().filter(|item| has_a_secret(item)).map(|item| &item.path).collect();
        for (path, blob) in scene.collection.files_below(folder)? {
            let Some(in_plugin) = files::below(folder, &path) else { continue };
            let is_private = with_secrets.contains(&path) || is_personal(in_plugin);
            if !is_private && left_out.iter().all(|name| files::below(name, in_plugin).is_none()) {
                kept.push((in_plugin.into(), blob));
            }
        }
        Ok(Self(kept))
    }

    /// The paths from the plugin's root that its hooks and servers name, and that lead nowhere.
    pub fn missing(&self, items: &[&Item]) -> Vec<String> {
        static PATH: LazyLock<Regex> =
            LazyLock::new(|| text::regex(r#"CLAUDE_PLUGIN_ROOT\}?(?:\\")?/(\w[\w./-]*\w)(?:[ "]|\\")"#));
        let definitions: String =
            items.iter().filter(|item| needs_files(item)).map(|item| definition(item).to_string()).collect();
        let mut missing = Vec::new();
        for found in PATH.captures_iter(definitions.as_bytes()).filter_map(|groups| groups.get(1)) {
            let path = &definitions[found.range()];
            // A path with a space in it is seen only as far as the space.
            if !self.0.iter().any(|(file, _)| file.starts_with(path)) {
                missing.push(path.into());
            }
        }
        missing
    }

    /// The copy, with its scripts made fit to start.
    pub fn into_slots(self, plugin: &str, items: &[&Item], tool_names: &ToolNames) -> Result<Slots> {
        let in_the_copy = |path: &str| format!("{RUN_FOLDER}/{plugin}/{path}");
        let programs: HashSet<_> = items.iter().filter_map(|item| program_in_plugin(item)).collect();
        let (attributes_file, mut attributes) = (GIT_ATTRIBUTES.0, GIT_ATTRIBUTES.1.to_owned());
        let mut slots = Slots::new();
        for (path, mut blob) in self.0 {
            if path == attributes_file {
                // The plugin's own rules come last, so they still hold.
                attributes += &text::clean(&String::from_utf8_lossy(&blob.bytes()?));
                continue;
            }
            if programs.contains(&path) && !blob.mode.is_executable() {
                blob = Arc::new(made_executable(&blob)?);
            }
            let blob = tool_names.in_file(clean_if_a_script(&path, blob)?)?;
            slots.push((Slot::whole(RelPath::try_from(in_the_copy(&path))?), Content::File(blob)));
        }
        slots.push(whole_file(in_the_copy(attributes_file), attributes)?);
        Ok(slots)
    }
}

/// The files and folders at a plugin's root that stay out of its copy, unless a hook or a server names a file in them.
///
/// They configure gstack or a harness. A harness could load skills from them, they may hold secrets, and in a plugin that
/// is installed into its own repository they change with every install.
fn left_out<'a>(scene: Scene<'a>, items: &[&Item]) -> Vec<&'a str> {
    // A harness that is new to gstack counts only where it is installed, so that it changes nobody else's files.
    let adapters = scene.setting.adapters;
    let installed = scene.setting.harnesses.iter().filter_map(|name| adapters.find(name));
    let harnesses = adapters.iter().filter(|adapter| adapter.is_in_every_router()).chain(installed);
    let folders = harnesses.map(|adapter| &*adapter.paths.project).filter(|folder| folder.starts_with('.'));

    let definitions: String = items.iter().map(|item| definition(item).to_string()).collect();
    SETTINGS.into_iter().chain(folders).filter(|name| !definitions.contains(&format!("}}/{name}/"))).collect()
}

/// One person's own instructions at the plugin's root, which git need not be ignoring.
fn is_personal(in_plugin: &str) -> bool {
    !in_plugin.contains('/') && (in_plugin.ends_with(".local.md") || in_plugin.ends_with(".override.md"))
}

fn has_a_secret(item: &Item) -> bool {
    match &item.body {
        Body::McpServer(entry) => holds_a_secret(entry),
        _ => secrets::find(&definition(item).to_string()).next().is_some(),
    }
}

/// The path in the plugin of the program that a hook or a server starts, if it is one of the plugin's files.
fn program_in_plugin(item: &Item) -> Option<String> {
    let program = match &item.body {
        Body::Hook(hook) => Handler::read(hook).ok()?.program()?,
        Body::McpServer(entry) => match Server::read(entry).ok()?.connection {
            Connection::Local(program) => program.words.into_iter().next()?,
            Connection::Remote { .. } => return None,
        },
        _ => return None,
    };
    program.path_in_plugin().map(String::from)
}

/// A pack that was written on Windows has no execute bits.
fn made_executable(blob: &Blob) -> Result<Blob> {
    let mut program = blob.rewritten(blob.bytes()?.into_owned());
    program.mode = Mode::EXECUTABLE.within(blob.mode);
    Ok(program)
}

/// A script that was saved with CRLF or a byte order mark does not start, and a guard that does not start guards nothing.
fn clean_if_a_script(path: &str, blob: Arc<Blob>) -> Result<Arc<Blob>> {
    let is_named_a_script = path.ends_with(".sh");
    let has_crlf = blob.hashes.exact != blob.hashes.lf;
    let may_be_run = blob.mode.is_executable() && !blob.is_large;
    if !(is_named_a_script || has_crlf || may_be_run) {
        return Ok(blob);
    }
    let bytes = blob.bytes()?.into_owned();
    let Ok(saved) = text::decode(&bytes) else { return Ok(blob) };
    let clean = text::clean(saved);
    if clean != saved && (is_named_a_script || clean.starts_with("#!")) {
        return Ok(Arc::new(blob.rewritten(clean.into())));
    }
    Ok(blob)
}
