//! Writes hooks as a harness takes them. Where it speaks to hooks in a way of its own, `bridge.mjs` translates as they run.

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use super::NO_PLACE;
use super::handler::Handler;
use super::launch::{Launcher, whole_file};
use super::shell::quote;
use super::tool_names::ToolNames;
use crate::adapter::runnable::{HookFormat, Hooks};
use crate::config::Scope;
use crate::files::RelPath;
use crate::pack::{Body, Hook, Item, Kind};
use crate::render::{Output, Placed};
use crate::slot::{Content, Part, Slot};

const BRIDGE: [(&str, &str); 2] =
    [("bridge.mjs", include_str!("bridge.mjs")), ("tools.mjs", include_str!("tools.mjs"))];
/// The adapter's side of the bridge.
const MODULE: &str = "hooks.mjs";
/// The events at which a hook can stop a tool.
const GUARDS: [&str; 2] = ["PreToolUse", "PermissionRequest"];
const TOOL_EVENTS: [&str; 3] = ["PreToolUse", "PermissionRequest", "PostToolUse"];
/// The keys of a handler that work in every harness, or that only change what is shown while it runs.
const CARRIED: [&str; 9] =
    ["type", "command", "args", "timeout", "shell", "statusMessage", "description", "rewakeMessage", "rewakeSummary"];
/// What a hook gets where it names no timeout.
const DEFAULT_SECONDS: f64 = 600.0;
/// What the bridge gets to start in.
const START_SECONDS: f64 = 5.0;

type Slots = Vec<(Slot, Content)>;

pub fn place(launcher: &Launcher, items: &[&Item], names: &ToolNames, output: &mut Output) -> Result<Vec<Placed>> {
    let hooks =
        items.iter().filter_map(|item| if let Body::Hook(hook) = &item.body { Some((*item, hook)) } else { None });
    let Some(spec) = &launcher.scene.adapter.hooks else {
        hooks.for_each(|(item, _)| output.lose(item, NO_PLACE));
        return Ok(Vec::new());
    };
    let mut writer = Writer { launcher, spec, bridged: Vec::new() };
    let mut placed = Vec::new();
    for (item, hook) in hooks {
        let hook = &names.in_hook(hook);
        match Handler::read(hook).and_then(|handler| writer.admit(hook, handler)) {
            Ok(handler) => {
                writer.losses(hook, &handler).into_iter().for_each(|loss| output.lose(item, loss));
                placed.push(Placed::new(Kind::Hook, &item.name, writer.slots(hook, &handler)?));
            }
            Err(reason) => output.lose(item, format!("it is left out, since {reason}")),
        }
    }
    if let Some(first) = placed.first_mut() {
        first.slots.extend(writer.shared_slots()?);
        output.notes.extend(spec.note.clone());
        if spec.only_from_root && launcher.scene.setting.scope == Scope::Project {
            let title = &launcher.scene.adapter.title;
            output.notes.push(format!("{title} runs a project's hooks only when it starts at the project's root"));
        }
    }
    Ok(placed)
}

/// Writes the hooks of one plugin.
struct Writer<'a> {
    launcher: &'a Launcher<'a>,
    spec: &'a Hooks,
    /// What the bridge has to know of each hook that goes through it.
    bridged: Vec<Value>,
}

impl Writer<'_> {
    fn is_native(&self) -> bool {
        self.spec.format == HookFormat::Native
    }

    fn is_bridged(&self, hook: &Hook) -> bool {
        !self.is_native() && !self.spec.direct.contains(&hook.event)
    }

    /// The error says why this harness cannot have the hook.
    fn admit<'h>(&self, hook: &Hook, handler: Handler<'h>) -> Result<Handler<'h>, String> {
        if self.spec.event(&hook.event).is_none() {
            return Err(format!("the harness lacks the event `{}`", hook.event));
        }
        if handler.kind != "command" && !self.is_native() {
            return Err(format!("the harness runs no hook of the type `{}`", handler.kind));
        }
        if handler.get("shell") == "powershell" && (handler.needs_script() || !self.is_native()) {
            return Err("it is written for PowerShell".into());
        }
        if handler.keys.contains_key("if") && !self.is_native() && !TOOL_EVENTS.contains(&hook.event.as_str()) {
            return Err("`if` holds only for a tool".into());
        }
        Ok(handler)
    }

    fn losses(&self, hook: &Hook, handler: &Handler) -> Vec<String> {
        let mut losses = Vec::new();
        if self.is_native() {
            return losses;
        }
        for (key, value) in
            handler.keys.iter().filter(|(key, value)| !CARRIED.contains(&key.as_str()) && **value != false)
        {
            match key.as_str() {
                "if" | "onFailure" if self.is_bridged(hook) => {}
                "asyncRewake" => losses.push("the agent waits for it, as it cannot wake the agent later".into()),
                "async" if *value == true => {
                    losses.push("it runs in the background, and its answer is not read".into())
                }
                _ => losses.push(format!("`{key}` has no effect")),
            }
        }
        if let (Some(sources), "SessionStart") = (&self.spec.sources, hook.event.as_str()) {
            let named = hook.matcher.as_deref().and_then(names).unwrap_or_default();
            let missing = named.iter().filter(|name| sources.iter().all(|source| source != *name));
            losses.extend(missing.map(|name| format!("it does not run on `{name}`")));
        }
        losses
    }

    fn slots(&mut self, hook: &Hook, handler: &Handler) -> Result<Slots> {
        let (id, matcher) = (format!("{}-{}", hook.event, hook.number), hook.matcher.clone());
        if self.is_native() && !handler.needs_script() {
            let mut keys = handler.keys.clone();
            keys.insert("type".into(), handler.kind.into());
            return Ok(vec![self.entry(&hook.event, &id, matcher, keys)?]);
        }

        let (script, mut body) = (format!("{id}.sh"), handler.script());
        if !self.is_native() && handler.get("async") == true && handler.get("asyncRewake") != true {
            body = format!("input=$(cat)\n(printf %s \"$input\" | (\n{body}\n)) >/dev/null 2>&1 &");
        }
        let mut slots = vec![self.launcher.script(&script, &body)?];
        // A guard that cannot start stops the tool. Any other hook only reports it: a stop hook would never let go.
        let failure = if GUARDS.contains(&hook.event.as_str()) { 2 } else { 1 };
        if !self.is_bridged(hook) {
            let mut keys = self.handler(&self.script_command(&script, failure), handler.timeout);
            if self.is_native() {
                let others =
                    handler.keys.iter().filter(|(key, _)| !["type", "command", "args"].contains(&key.as_str()));
                keys.extend(others.map(|(key, value)| (key.clone(), value.clone())));
            }
            slots.push(self.entry(&hook.event, &id, matcher, keys)?);
            return Ok(slots);
        }

        let seconds = handler.timeout.unwrap_or(DEFAULT_SECONDS);
        self.bridged.push(json!({
            "id": id, "event": hook.event, "matcher": matcher, "if": handler.get("if"), "timeout": seconds,
            "failureBlocks": handler.get("onFailure") == "block",
        }));
        if self.spec.direct_without_node.contains(&hook.event) {
            let (bridged, direct) = (self.bridge_command(&id, failure), self.script_command(&script, failure));
            let command = format!("if command -v node >/dev/null; then {bridged}; else {direct}; fi");
            slots.push(self.entry(&hook.event, &id, matcher, self.handler(&command, Some(seconds + START_SECONDS)))?);
        } else if self.spec.format != HookFormat::Module {
            // The bridge keeps the hook's time. A harness that ran out of its own first would let the tool run.
            let keys = self.handler(&self.bridge_command(&id, failure), Some(seconds + DEFAULT_SECONDS));
            slots.push(self.entry(&hook.event, &id, self.tool_filter(hook), keys)?);
        }
        if self.spec.holds_start_context && hook.event == "SessionStart" {
            let keys = self.handler(&self.bridge_command(&format!("{id} --held"), failure), None);
            slots.push(self.entry("UserPromptSubmit", &id, None, keys)?);
        }
        Ok(slots)
    }

    fn script_command(&self, script: &str, failure: u8) -> String {
        let path = self.launcher.locate(script, self.spec.project_variable.as_deref());
        format!("set -- {path}; [ -f \"$1\" ] || {{ echo \"$1 is missing\" >&2; exit {failure}; }}; exec sh \"$1\"")
    }

    fn bridge_command(&self, arguments: &str, failure: u8) -> String {
        let module = self.launcher.locate(MODULE, self.spec.project_variable.as_deref());
        format!("node {module} {arguments} || exit {failure}")
    }

    /// A handler that runs `command` in `sh`, whichever shell the harness starts.
    fn handler(&self, command: &str, seconds: Option<f64>) -> Map<String, Value> {
        let mut keys = Map::new();
        keys.insert("type".into(), "command".into());
        keys.insert(self.spec.name("command").into(), format!("sh -c {}", quote(command)).into());
        if let Some(seconds) = seconds {
            let timeout = if self.spec.counts_milliseconds { seconds * 1000.0 } else { seconds };
            keys.insert(self.spec.name("timeout").into(), (timeout.ceil() as u32).into());
        }
        keys
    }

    /// Each handler is an entry of its own, so that one can change while a harness goes on trusting the others.
    fn entry(
        &self,
        event: &str,
        id: &str,
        matcher: Option<String>,
        handler: Map<String, Value>,
    ) -> Result<(Slot, Content)> {
        let value = match (self.spec.format, matcher) {
            (HookFormat::Flat, _) => handler.into(),
            (_, Some(matcher)) => json!({ "matcher": matcher, "hooks": [handler] }),
            (_, None) => json!({ "hooks": [handler] }),
        };
        let list = vec!["hooks".into(), self.spec.event(event).unwrap_or(event).into()];
        let part = Part::Element { list, id: format!("{} {id}", self.launcher.plugin) };
        Ok((Slot::part(self.file()?, part), Content::value(value)))
    }

    fn file(&self) -> Result<RelPath> {
        Ok(RelPath::try_from(self.spec.file(&self.launcher.plugin))?)
    }

    /// Each of the harness's tools, with the name that hooks know it by.
    fn tools(&self) -> impl Iterator<Item = (&String, &String)> {
        self.launcher.scene.adapter.tools.iter().map(|(usual, own)| (own, usual)).chain(&self.spec.tools)
    }

    /// A matcher in the harness's names, which spares starting the bridge for other tools. The bridge has the last word.
    fn tool_filter(&self, hook: &Hook) -> Option<String> {
        if !TOOL_EVENTS.contains(&hook.event.as_str()) {
            return None;
        }
        let mut own_names = Vec::new();
        for name in names(hook.matcher.as_deref()?)? {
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

    /// What the plugin's hooks need together. Each plugin has a bridge of its own, so that none changes with another.
    fn shared_slots(&self) -> Result<Slots> {
        let (launcher, adapter) = (self.launcher, self.launcher.scene.adapter);
        let mut slots = Slots::new();
        for (key, value) in &self.spec.top {
            slots.push((Slot::part(self.file()?, Part::Key(vec![key.clone()])), Content::value(value.clone())));
        }
        if self.bridged.is_empty() {
            return Ok(slots);
        }
        let module = adapter.files.get(MODULE).with_context(|| format!("{} is missing", adapter.shown(MODULE)))?;
        let tools: Map<_, _> = self.tools().map(|(own, usual)| (own.clone(), usual.as_str().into())).collect();
        let table = json!({
            "plugin": launcher.plugin, "tools": tools, "patchTool": self.spec.patch_tool,
            "holdsStartContext": self.spec.holds_start_context, "hooks": self.bridged,
        });
        slots.push(launcher.file("hooks.json", format!("{table:#}\n"))?);
        for (name, text) in BRIDGE.into_iter().chain([(MODULE, &**module)]) {
            slots.push(launcher.file(name, text)?);
        }
        if self.spec.format == HookFormat::Module {
            let file = self.spec.file(&launcher.plugin);
            let path = format!("./{}{}", "../".repeat(file.matches('/').count()), launcher.path(MODULE));
            slots.push(whole_file(file, format!("// Written by gstack.\nexport {{ default }} from \"{path}\";\n"))?);
        }
        Ok(slots)
    }
}

/// The names in a matcher that is a plain list. Any other is a regular expression, or matches all.
fn names(matcher: &str) -> Option<Vec<&str>> {
    let is_list = matcher.chars().all(|c| c.is_ascii_alphanumeric() || "_- ,|".contains(c));
    let names: Vec<_> = matcher.split(['|', ',']).map(str::trim).filter(|name| !name.is_empty()).collect();
    if is_list && !names.is_empty() { Some(names) } else { None }
}
