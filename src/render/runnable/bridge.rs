//! Installs the bridge: the JavaScript that translates between a harness and a plugin's hooks as they run.

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use super::Slots;
use super::handler::{Handler, listed_names};
use super::launch::{Launcher, whole_file};
use crate::adapter::runnable::{HookFormat, Hooks};
use crate::pack::Hook;

/// The adapter's side of the bridge, which the harness starts.
pub const MODULE: &str = "hooks.mjs";
/// The side that is the same for every harness.
const SHARED_FILES: [(&str, &str); 3] = [
    ("bridge.mjs", include_str!("bridge.mjs")),
    ("script.mjs", include_str!("script.mjs")),
    ("tools.mjs", include_str!("tools.mjs")),
];

/// Each plugin has a bridge of its own, so that none changes with another.
pub struct Bridge<'a> {
    launcher: &'a Launcher<'a>,
    spec: &'a Hooks,
    /// What it has to know of each hook that it may run.
    hooks: Vec<Value>,
}

impl<'a> Bridge<'a> {
    pub fn new(launcher: &'a Launcher<'a>, spec: &'a Hooks) -> Self {
        Self { launcher, spec, hooks: Vec::new() }
    }

    pub fn add(&mut self, id: &str, hook: &Hook, handler: &Handler) {
        self.hooks.push(json!({
            "id": id,
            "event": hook.event,
            "matcher": hook.matcher,
            "if": handler.get("if"),
            "timeout": handler.seconds(),
            "failureBlocks": handler.get("onFailure") == "block",
        }));
    }

    /// A matcher in the harness's names, which spares starting the bridge for other tools. The bridge has the last word.
    pub fn tool_filter(&self, matcher: &str) -> Option<String> {
        let mut own_names = Vec::new();
        for name in listed_names(matcher)? {
            if name.starts_with("mcp__") {
                return None;
            }
            let usual = match name {
                "MultiEdit" => "Edit",
                "Task" => "Agent",
                other => other,
            };
            own_names.push(name);
            own_names.extend(self.tools().filter(|(_, known_as)| *known_as == usual).map(|(own, _)| own.as_str()));
            if matches!(usual, "Edit" | "Write") {
                own_names.extend(self.spec.patch_tool.as_deref());
            }
        }
        own_names.sort_unstable();
        own_names.dedup();
        Some(format!("^({})$", own_names.join("|")))
    }

    /// Its files. There are none if no hook goes through it.
    pub fn slots(&self) -> Result<Slots> {
        if self.hooks.is_empty() {
            return Ok(Slots::new());
        }
        let (launcher, adapter) = (self.launcher, self.launcher.scene.adapter);
        let module = adapter.files.get(MODULE).with_context(|| format!("{} is missing", adapter.shown(MODULE)))?;
        let tools: Map<_, _> = self.tools().map(|(own, usual)| (own.clone(), usual.as_str().into())).collect();
        let table = json!({
            "plugin": launcher.plugin,
            "tools": tools,
            "patchTool": self.spec.patch_tool,
            "holdsStartContext": self.spec.holds_start_context,
            "hooks": self.hooks,
        });
        let mut slots = vec![launcher.file("hooks.json", format!("{table:#}\n"))?, launcher.file(MODULE, &**module)?];
        for (name, text) in SHARED_FILES {
            slots.push(launcher.file(name, text)?);
        }
        if self.spec.format == HookFormat::Module {
            let file = self.spec.file(&launcher.plugin);
            let path = format!("./{}{}", "../".repeat(file.matches('/').count()), launcher.path(MODULE));
            slots.push(whole_file(file, format!("// Written by gstack.\nexport {{ default }} from \"{path}\";\n"))?);
        }
        Ok(slots)
    }

    /// Each of the harness's tools, with the name that hooks know it by.
    fn tools(&self) -> impl Iterator<Item = (&String, &String)> {
        self.launcher.scene.adapter.tools.iter().map(|(usual, own)| (own, usual)).chain(&self.spec.tools)
    }
}
