//! Translates the items that run code: MCP servers and hooks.

mod bridge;
mod command;
mod consent;
mod copy;
mod handler;
mod hooks;
mod launch;
mod server;
mod servers;
mod shell;
mod text;
mod tool_names;

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};

use self::copy::PluginFiles;
use self::handler::Handler;
use self::launch::Launcher;
pub use self::launch::{plain_name, whole_file};
use self::server::Server;
pub use self::text::holds_a_secret;
use self::tool_names::ToolNames;
use super::{Output, Scene};
use crate::adapter::runnable::START_FOLDER;
use crate::pack::{Body, Hook, Item, Kind};
use crate::slot::{Content, Slot};

const NO_PLACE: &str = "the harness's adapter has no place for it";

/// Lies in each folder of scripts, where it counts for more than the repository's own rules and the user's `core.autocrlf`.
const GIT_ATTRIBUTES: (&str, &str) = (
    ".gitattributes",
    "# Written by gstack. A script that git checks out with CRLF does not start.\n\
     * text=auto eol=lf\n\
     *.bat -text\n\
     *.cmd -text\n",
);

type Slots = Vec<(Slot, Content)>;

pub fn place(scene: Scene, output: &mut Output) -> Result<()> {
    let mut items: Vec<_> =
        scene.collection.items.iter().filter(|item| matches!(item.kind(), Kind::Mcp | Kind::Hook)).collect();
    items.sort_by_key(|item| item.plugin);
    for of_one_plugin in items.chunk_by(|a, b| a.plugin == b.plugin) {
        place_plugin(scene, of_one_plugin, output)?;
    }
    Ok(())
}

/// The files that several of a plugin's items need go with the first of those items.
fn place_plugin(scene: Scene, items: &[&Item], output: &mut Output) -> Result<()> {
    let launcher = Launcher::new(scene, scene.plugin(items[0]))?;
    let tool_names = ToolNames::new(scene, items);
    let mut placed = servers::place(&launcher, items, output)?;
    placed.extend(hooks::place(&launcher, items, &tool_names, output)?);
    if placed.is_empty() {
        return Ok(());
    }

    let is_a_start_file = |(slot, _): &(Slot, Content)| slot.file.as_str().starts_with(START_FOLDER);
    if let Some(first) = placed.iter_mut().find(|placed| placed.slots.iter().any(is_a_start_file)) {
        let (name, rules) = GIT_ATTRIBUTES;
        first.slots.push(launcher.file(name, rules)?);
    }

    let files = PluginFiles::read(scene, items)?;
    for path in files.missing(items) {
        output.notes.push(format!("the plugin {} runs `{path}`, which is not among its files", launcher.plugin));
    }
    let runs = Arc::new(consent::runs(&launcher.plugin, items, &files));
    let readers: HashSet<_> =
        items.iter().filter(|item| needs_files(item)).map(|item| (item.kind(), item.name.as_str())).collect();
    if let Some(first) = placed.iter().position(|placed| readers.contains(&(placed.kind, placed.name.as_str()))) {
        placed[first].slots.extend(files.into_slots(&launcher.plugin, items, &tool_names)?);
    }

    for mut item in placed {
        item.runs = Some(runs.clone());
        output.items.push(item);
    }
    Ok(())
}

/// Why no harness would get a server, if that is so.
pub fn why_no_harness_starts(server: &Value) -> Option<String> {
    Server::read(server).err()
}

/// Why no harness would get a hook, if that is so.
pub fn why_no_harness_runs(hook: &Hook) -> Option<String> {
    Handler::read(hook).err()
}

/// Why no harness gets a hook or a server, where that is a mistake of its author.
pub fn why_unusable(item: &Item) -> Option<String> {
    match &item.body {
        Body::McpServer(entry) if !Server::is_held_back(entry) => why_no_harness_starts(entry),
        Body::Hook(hook) => why_no_harness_runs(hook),
        _ => None,
    }
}

/// Whether a hook or a server names its plugin's folder.
fn needs_files(item: &Item) -> bool {
    match &item.body {
        Body::McpServer(entry) => Server::read(entry).is_ok_and(|server| server.needs_files()),
        Body::Hook(hook) => Handler::read(hook).is_ok_and(|handler| handler.needs_files()),
        _ => false,
    }
}

/// A hook or a server as the pack has it.
fn definition(item: &Item) -> Value {
    match &item.body {
        Body::McpServer(entry) => json!([item.name, entry]),
        Body::Hook(hook) => json!([hook.event, hook.matcher, hook.handler]),
        _ => Value::Null,
    }
}
