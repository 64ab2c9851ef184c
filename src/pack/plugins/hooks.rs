//! Reads a table of hooks by event into one hook for each handler.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use serde_json::Value;

use super::cursor;
use super::manifest::{Form, PluginSpec};
use crate::files::join;
use crate::pack::Hook;
use crate::pack::walk::Tree;
use crate::{json, limits, text};

const FOR_CURSOR: &str = "hooks in Cursor's format get each harness's own input, and block only by exit code 2";

#[derive(Default)]
pub struct Read {
    /// They have no numbers yet.
    pub hooks: Vec<Hook>,
    pub notes: Vec<String>,
}

/// Whether a file holds the table itself, with no `hooks` key around it.
pub fn has_events(document: &Value) -> bool {
    document.as_object().is_some_and(|keys| keys.keys().any(|key| key.starts_with(|c: char| c.is_ascii_uppercase())))
}

/// The error says what is wrong with the table.
pub fn read(events: &Value, tree: &Tree, spec: &PluginSpec) -> Result<Read, String> {
    let mut read = Read::default();
    let events = match events {
        Value::Object(events) => events,
        Value::Array(none) if none.is_empty() => return Ok(read),
        _ => return Err("`hooks` is not an object with a key for each event".into()),
    };
    for (event, groups) in events.iter().filter(|(key, _)| !key.starts_with(['$', '/', '_'])) {
        let (Some(groups), true) = (groups.as_array(), event.chars().all(|c| c.is_ascii_alphanumeric())) else {
            return Err(format!("`{event}` is not an event with a list of hooks"));
        };
        for group in groups {
            limits::require("a matcher", json::text(&group["matcher"]).len(), limits::PATTERN_BYTES)
                .map_err(|error| error.to_string())?;
            if event.starts_with(|c: char| c.is_ascii_lowercase()) {
                match cursor::hook(event, group) {
                    Some(hook) if group["hooks"].is_array() => {
                        return Err(format!("with a list of `hooks`, write `{event}` as `{}`", hook.event));
                    }
                    Some(hook) => {
                        read.hooks.push(hook);
                        read.notes.push(FOR_CURSOR.into());
                    }
                    None => read.notes.push(format!("hooks for `{event}` are left out, an event that only Cursor has")),
                }
                continue;
            }
            if !group["hooks"].is_array() {
                return Err(format!("an entry of `{event}` has no list of `hooks`"));
            }
            let matcher = group["matcher"].as_str().map(String::from);
            for handler in json::items(&group["hooks"]) {
                // Each hook has a copy of the matcher, so they are counted before they fill the memory.
                limits::require_entries(read.hooks.len() + 1).map_err(|error| error.to_string())?;
                let (event, matcher, handler) = (event.clone(), matcher.clone(), handler.clone());
                read.hooks.push(Hook { event, matcher, handler, number: 0 });
            }
        }
    }
    for Hook { event, handler, .. } in &mut read.hooks {
        let is_command = handler["type"] == "command" || handler["type"].is_null();
        match handler["command"].as_str() {
            Some(command) => handler["command"] = from_the_plugins_root(command, tree, spec).into(),
            None if is_command => return Err(format!("a hook for `{event}` has no `command`")),
            None => {}
        }
        if is_command {
            handler["type"] = "command".into();
        }
    }
    Ok(read)
}

/// The files and folders directly in the plugin's folder that a command's paths start with.
pub fn named_at_the_root(command: &str) -> Vec<&str> {
    let paths = command.split("${CLAUDE_PLUGIN_ROOT}").skip(1).map(|rest| rest.trim_start_matches(['"', '/']));
    let names = paths.filter_map(|path| path.split(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c)).next());
    names.filter(|name| !name.is_empty()).collect()
}

/// The command with each path to one of the plugin's own files starting at `${CLAUDE_PLUGIN_ROOT}`.
fn from_the_plugins_root(command: &str, tree: &Tree, spec: &PluginSpec) -> String {
    // Each captures what comes before the path, a quote that closes its start, and the path inside the plugin.
    static IN_HARNESS_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
        text::regex(
            r#"(^|[ "=])(?:(?:\$\{?(?:CLAUDE_PROJECT_DIR|CURSOR_PROJECT_DIR|HOME)\}?|~|\.)("?)/)?\.(?:claude|cursor)/([A-Za-z0-9_./-]+)"#,
        )
    });
    static RELATIVE: LazyLock<Regex> = LazyLock::new(|| text::regex(r#"(^|[ "])()\./([A-Za-z0-9_./-]+)"#));
    let paths = match spec.form {
        Form::Plugin | Form::Pack => return command.into(),
        Form::ClaudeFolder | Form::CursorFolder => &IN_HARNESS_FOLDER,
        Form::CursorPlugin => &RELATIVE,
    };
    let from_root = |found: &Captures| {
        let group = |number| String::from_utf8_lossy(found.get(number).map_or(&[], |group| group.as_bytes()));
        if tree.has(&join(&spec.folder, &group(3))).unwrap_or(false) {
            format!("{}${{CLAUDE_PLUGIN_ROOT}}{}/{}", group(1), group(2), group(3))
        } else {
            group(0).into_owned()
        }
    };
    let command = paths.replace_all(command.as_bytes(), from_root);
    String::from_utf8_lossy(&command).replace("CURSOR_PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT")
}
