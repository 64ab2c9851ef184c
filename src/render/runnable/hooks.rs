//! Writes a plugin's hooks as entries of a harness's settings, and says what each loses there.

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::bridge::Bridge;
use super::command::{Command, Route};
use super::handler::{DEFAULT_SECONDS, Handler, listed_names};
use super::launch::Launcher;
use super::tool_names::ToolNames;
use super::{NO_PLACE, Slots};
use crate::adapter::runnable::{HookFormat, Hooks, OnWindows};
use crate::config::Scope;
use crate::files::RelPath;
use crate::pack::{Body, Hook, Item, Kind};
use crate::render::{Output, Placed};
use crate::slot::{Content, Part, Slot};

const TOOL_EVENTS: [&str; 3] = ["PreToolUse", "PermissionRequest", "PostToolUse"];
/// The keys of a handler that work in every harness, or that only change what is shown while it runs.
const CARRIED: [&str; 9] =
    ["type", "command", "args", "timeout", "shell", "statusMessage", "description", "rewakeMessage", "rewakeSummary"];
/// What the bridge gets to start in.
const START_SECONDS: f64 = 5.0;

pub fn place(launcher: &Launcher, items: &[&Item], names: &ToolNames, output: &mut Output) -> Result<Vec<Placed>> {
    let scene = launcher.scene;
    let Some(spec) = &scene.adapter.hooks else {
        for item in items.iter().filter(|item| item.kind() == Kind::Hook) {
            output.lose(item, NO_PLACE);
        }
        return Ok(Vec::new());
    };
    let mut writer = Writer { launcher, spec, bridge: Bridge::new(launcher, spec) };
    let mut placed = Vec::new();
    for item in items {
        let Body::Hook(hook) = &item.body else { continue };
        let hook = names.in_hook(hook);
        match writer.admit(&hook) {
            Ok(handler) => {
                for loss in writer.losses(&hook, &handler) {
                    output.lose(item, loss);
                }
                placed.push(Placed::new(Kind::Hook, &item.name, writer.slots(&hook, &handler)?));
            }
            Err(reason) => output.lose(item, format!("it is left out, since {reason}")),
        }
    }
    if let Some(first) = placed.first_mut() {
        first.slots.extend(writer.shared_slots()?);
        output.notes.extend(spec.note.clone());
        if spec.only_from_root && scene.setting.scope == Scope::Project {
            let title = &scene.adapter.title;
            output.notes.push(format!("{title} runs a project's hooks only when it starts at the project's root"));
        }
    }
    Ok(placed)
}

/// Writes the hooks of one plugin.
struct Writer<'a> {
    launcher: &'a Launcher<'a>,
    spec: &'a Hooks,
    bridge: Bridge<'a>,
}

impl Writer<'_> {
    fn is_native(&self) -> bool {
        self.spec.format == HookFormat::Native
    }

    fn route(&self, hook: &Hook) -> Route {
        if self.is_native() || self.spec.direct.contains(&hook.event) {
            Route::Script
        } else if self.spec.direct_without_node.contains(&hook.event) {
            Route::BridgeOrScript
        } else {
            Route::Bridge
        }
    }

    /// The hook's handler. The error says why this harness cannot have the hook.
    fn admit<'h>(&self, hook: &'h Hook) -> Result<Handler<'h>, String> {
        let handler = Handler::read(hook)?;
        if self.spec.event(&hook.event).is_none() {
            return Err(format!("the harness lacks the event `{}`", hook.event));
        }
        if handler.kind != "command" && !self.is_native() {
            return Err(format!("the harness runs no hook of the type `{}`", handler.kind));
        }
        if handler.get("shell") == "powershell" && (handler.needs_script() || !self.is_native()) {
            return Err("it is written for PowerShell".into());
        }
        if handler.keys.contains_key("if") && !self.is_native() && !is_for_a_tool(hook) {
            return Err("`if` holds only for a tool".into());
        }
        Ok(handler)
    }

    fn losses(&self, hook: &Hook, handler: &Handler) -> Vec<String> {
        let mut losses = Vec::new();
        if self.is_native() {
            return losses;
        }
        for (key, value) in handler.keys {
            if CARRIED.contains(&key.as_str()) || *value == false {
                continue;
            }
            match key.as_str() {
                "if" | "onFailure" if self.route(hook) != Route::Script => {}
                "asyncRewake" => losses.push("the agent waits for it, as it cannot wake the agent later".into()),
                "async" if *value == true => {
                    losses.push("it runs in the background, and its answer is not read".into());
                }
                _ => losses.push(format!("`{key}` has no effect")),
            }
        }
        if hook.event == "SessionStart"
            && let Some(sources) = &self.spec.sources
        {
            for name in hook.matcher.as_deref().and_then(listed_names).unwrap_or_default() {
                if !sources.iter().any(|source| source == name) {
                    losses.push(format!("it does not run on `{name}`"));
                }
            }
        }
        losses
    }

    /// One hook's script and entries.
    fn slots(&mut self, hook: &Hook, handler: &Handler) -> Result<Slots> {
        let id = format!("{}-{}", hook.event, hook.number);
        if self.is_native() && !handler.needs_script() {
            let mut keys = handler.keys.clone();
            keys.insert("type".into(), handler.kind.into());
            return Ok(vec![self.entry(&hook.event, &id, hook.matcher.clone(), keys)?]);
        }

        let script = format!("{id}.sh");
        let mut slots = vec![self.launcher.script(&script, &self.script_body(handler))?];
        let route = self.route(hook);
        // A command for PowerShell starts the bridge whatever the route.
        if route != Route::Script || matches!(self.spec.on_windows, OnWindows::PowershellKey(_)) {
            self.bridge.add(&id, hook, handler);
        }
        if self.spec.format == HookFormat::Module {
            return Ok(slots);
        }

        let command =
            Command { launcher: self.launcher, spec: self.spec, event: &hook.event, script: &script, arguments: &id };
        let (matcher, seconds) = match route {
            Route::Script => (hook.matcher.clone(), handler.timeout),
            Route::BridgeOrScript => (hook.matcher.clone(), Some(handler.seconds() + START_SECONDS)),
            // The bridge keeps the hook's time. A harness that ran out of its own first would let the tool run.
            Route::Bridge => (self.tool_filter(hook), Some(handler.seconds() + DEFAULT_SECONDS)),
        };
        let mut keys = command.handler(route, seconds);
        if self.is_native() {
            let others = handler.keys.iter().filter(|(key, _)| !["type", "command", "args"].contains(&key.as_str()));
            keys.extend(others.map(|(key, value)| (key.clone(), value.clone())));
        }
        slots.push(self.entry(&hook.event, &id, matcher, keys)?);

        if self.spec.holds_start_context && hook.event == "SessionStart" && route != Route::Script {
            let hand_over = Command { arguments: &format!("{id} --held"), ..command };
            slots.push(self.entry("UserPromptSubmit", &id, None, hand_over.handler(Route::Bridge, None))?);
        }
        Ok(slots)
    }

    /// Only a harness that takes hooks as plugins have them runs one in the background by itself.
    fn script_body(&self, handler: &Handler) -> String {
        let body = handler.script();
        if !self.is_native() && handler.get("async") == true && handler.get("asyncRewake") != true {
            return format!("input=$(cat)\n(printf %s \"$input\" | (\n{body}\n)) >/dev/null 2>&1 &");
        }
        body
    }

    fn tool_filter(&self, hook: &Hook) -> Option<String> {
        if is_for_a_tool(hook) { self.bridge.tool_filter(hook.matcher.as_deref()?) } else { None }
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

    /// What the plugin's hooks need together.
    fn shared_slots(&self) -> Result<Slots> {
        let mut slots = Slots::new();
        for (key, value) in &self.spec.top {
            slots.push((Slot::part(self.file()?, Part::Key(vec![key.clone()])), Content::value(value.clone())));
        }
        slots.extend(self.bridge.slots()?);
        Ok(slots)
    }

    fn file(&self) -> Result<RelPath> {
        Ok(RelPath::try_from(self.spec.file(&self.launcher.plugin))?)
    }
}

fn is_for_a_tool(hook: &Hook) -> bool {
    TOOL_EVENTS.contains(&hook.event.as_str())
}
