//! What a user approves before a plugin's hooks and servers are written.

use serde_json::Value;

use super::copy::PluginFiles;
use super::definition;
use super::handler::Handler;
use super::server::Server;
use crate::files::Digest;
use crate::pack::{Body, Item};
use crate::render::Runs;

pub fn runs(plugin: &str, items: &[&Item], files: &PluginFiles) -> Runs {
    let shown = items.iter().filter_map(|item| shown(item)).collect();
    Runs { plugin: plugin.into(), shown, digest: digest(items, files) }
}

/// `None` for an item that no harness gets.
fn shown(item: &Item) -> Option<String> {
    match &item.body {
        Body::McpServer(entry) => Some(format!("MCP server {}: {}", item.name, Server::read(entry).ok()?)),
        Body::Hook(hook) => {
            let matcher = hook.matcher.as_ref().map(|matcher| format!(" ({matcher})")).unwrap_or_default();
            Some(format!("hook on {}{matcher}: {}", hook.event, Handler::read(hook).ok()?))
        }
        _ => None,
    }
}

/// It covers only what the pack holds, so an approval outlasts any change in how gstack starts that.
fn digest(items: &[&Item], files: &PluginFiles) -> Digest {
    let definitions: Value = items.iter().map(|item| definition(item)).collect();
    let mut bytes = definitions.to_string().into_bytes();
    for (path, blob) in &files.0 {
        bytes.extend(format!("\0{path}\0").as_bytes());
        bytes.extend(blob.hashes.exact.as_bytes());
    }
    Digest::of(&bytes)
}
