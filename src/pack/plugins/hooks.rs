//! Reads a plugin's tables of hooks by event into one hook for each handler.

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::Result;
use regex::bytes::{Captures, Regex};
use serde_json::Value;

use super::cursor;
use super::json_file::is_a_remark;
use super::manifest::{Form, PluginSpec};
use super::parts::Reader;
use crate::files::join;
use crate::pack::walk::Tree;
use crate::pack::{Body, Hook, Kind};
use crate::{json, limits, text};

const FOR_CURSOR: &str = "hooks in Cursor's format get each harness's own input, and block only by exit code 2";

impl Reader<'_> {
    pub fn read_hooks(&mut self) -> Result<()> {
        let spec = self.spec;
        let default = match spec.form {
            // In Cursor, the file that a manifest names replaces the usual one.
            Form::CursorPlugin if spec.manifests().any(|manifest| !manifest.value["hooks"].is_null()) => None,
            Form::Plugin | Form::CursorPlugin | Form::Pack => Some("hooks/hooks.json"),
            Form::ClaudeFolder => Some("settings.json"),
            Form::CursorFolder => Some("hooks.json"),
        };
        let defaults = Vec::from_iter(default.map(|file| join(&spec.folder, file)));
        let mut numbers: HashMap<String, usize> = HashMap::new();
        for (path, document) in self.documents(Kind::Hook, &defaults, "hooks")? {
            let is_inline = spec.manifests().any(|manifest| manifest.path == path);
            let events = match document.get("hooks") {
                Some(events) => events,
                None if is_inline || (spec.form != Form::ClaudeFolder && has_events(&document)) => &document,
                None => continue,
            };
            let table = match read_table(events, self.tree, spec) {
                Ok(table) => table,
                Err(what) => {
                    self.refuse_json("", &path, &what);
                    continue;
                }
            };
            for note in table.notes {
                self.leave_out(&path, note);
            }
            for mut hook in table.hooks {
                let number = numbers.entry(hook.event.clone()).or_default();
                *number += 1;
                hook.number = *number;
                let name = format!("{}:{}:{number}", spec.name, hook.event);
                if self.admits(&name, &path, &hook.handler) {
                    self.add(&name, name.clone(), &path, Body::Hook(hook));
                }
            }
        }
        Ok(())
    }
}

#[derive(Default)]
struct Table {
    /// Its hooks, which have no numbers yet.
    hooks: Vec<Hook>,
    notes: Vec<String>,
}

/// Whether a file holds the table itself, with no `hooks` key around it.
fn has_events(document: &Value) -> bool {
    document.as_object().is_some_and(|keys| keys.keys().any(|key| key.starts_with(|c: char| c.is_ascii_uppercase())))
}

/// The error says what is wrong with the table.
fn read_table(events: &Value, tree: &Tree, spec: &PluginSpec) -> Result<Table, String> {
    let mut table = Table::default();
    let events = match events {
        Value::Object(events) => events,
        Value::Array(none) if none.is_empty() => return Ok(table),
        _ => return Err("`hooks` is not an object with a key for each event".into()),
    };
    for (event, groups) in events.iter().filter(|(key, _)| !is_a_remark(key)) {
        if !groups.is_array() || !event.chars().all(|c| c.is_ascii_alphanumeric()) {
            return Err(format!("`{event}` is not an event with a list of hooks"));
        }
        for group in json::items(groups) {
            let matcher = matcher_of(event, group)?;
            if event.starts_with(|c: char| c.is_ascii_lowercase()) {
                match cursor::hook(event, matcher, group) {
                    Some(hook) if group["hooks"].is_array() => {
                        return Err(format!("with a list of `hooks`, write `{event}` as `{}`", hook.event));
                    }
                    Some(hook) => {
                        table.hooks.push(hook);
                        table.notes.push(FOR_CURSOR.into());
                    }
                    None => {
                        table.notes.push(format!("hooks for `{event}` are left out, an event that only Cursor has"))
                    }
                }
                continue;
            }
            if !group["hooks"].is_array() {
                return Err(format!("an entry of `{event}` has no list of `hooks`"));
            }
            for handler in json::items(&group["hooks"]) {
                // Each hook has a copy of the matcher, so they are counted before they fill the memory.
                limits::require_entries(table.hooks.len() + 1).map_err(|error| error.to_string())?;
                let (event, matcher, handler) = (event.clone(), matcher.map(String::from), handler.clone());
                table.hooks.push(Hook { event, matcher, handler, number: 0 });
            }
        }
    }
    for Hook { event, handler, .. } in &mut table.hooks {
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
    Ok(table)
}

/// A hook with no matcher runs for every tool, so one that is mistyped must not pass for none.
fn matcher_of<'a>(event: &str, group: &'a Value) -> Result<Option<&'a str>, String> {
    let mut keys = group.as_object().into_iter().flatten();
    let in_any_case = keys.find(|(key, _)| key.eq_ignore_ascii_case("matcher")).map(|(_, value)| value);
    match group.get("matcher").or(in_any_case) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(matcher)) => {
            limits::require("a matcher", matcher.len(), limits::PATTERN_BYTES).map_err(|error| error.to_string())?;
            Ok(Some(matcher))
        }
        Some(_) => Err(format!("a `matcher` of `{event}` is not one text, such as \"Edit|Write\"")),
    }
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
