//! Inside a plugin, the names of a server's tools start with the plugin's. A guard that knows them so must still find them.

use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use crate::files::Blob;
use crate::pack::{Hook, Item, Kind};
use crate::render::Scene;

pub struct ToolNames {
    /// What the names of all the plugin's tools start with.
    prefix: String,
    /// Each server's name in the plugin, and as it is installed.
    servers: Vec<(String, String)>,
}

impl ToolNames {
    pub fn new(scene: Scene, items: &[&Item]) -> Self {
        let servers = items.iter().filter(|item| item.kind() == Kind::Mcp);
        Self {
            prefix: format!("mcp__plugin_{}_", scene.plugin(items[0]).name),
            servers: servers.map(|item| (item.own_name.clone(), scene.server_name(item))).collect(),
        }
    }

    pub fn in_hook(&self, hook: &Hook) -> Hook {
        let mut handler = hook.handler.clone();
        for value in handler.as_object_mut().into_iter().flat_map(|keys| keys.values_mut()) {
            if let Value::String(text) = value {
                *text = self.in_text(text);
            }
        }
        let matcher = hook.matcher.as_deref().map(|matcher| self.in_matcher(matcher));
        Hook { event: hook.event.clone(), matcher, handler, number: hook.number }
    }

    pub fn in_file(&self, blob: Arc<Blob>) -> Result<Arc<Blob>> {
        if self.servers.is_empty() || blob.is_large {
            return Ok(blob);
        }
        let bytes = blob.bytes()?.into_owned();
        match str::from_utf8(&bytes) {
            Ok(text) if text.contains(&self.prefix) => Ok(Arc::new(blob.rewritten(self.in_text(text).into_bytes()))),
            _ => Ok(blob),
        }
    }

    /// A matcher may also stand for every tool of the plugin.
    fn in_matcher(&self, matcher: &str) -> String {
        let (matcher, any_tool) = (self.in_text(matcher), format!("{}.*", self.prefix));
        if !matcher.contains(&any_tool) {
            return matcher;
        }
        let installed: Vec<_> = self.servers.iter().map(|(_, installed)| installed.as_str()).collect();
        matcher.replace(&any_tool, &format!("mcp__({})__.*", installed.join("|")))
    }

    fn in_text(&self, text: &str) -> String {
        let mut text = text.to_owned();
        // Few texts name a tool, and trying every server on every hook would take quadratic time.
        if text.contains(&self.prefix) {
            for (own, installed) in &self.servers {
                text = text.replace(&format!("{}{own}__", self.prefix), &format!("mcp__{installed}__"));
            }
        }
        text
    }
}
