//! Reads a harness's hooks into the form that plugins have. The scripts that they run stay where they are.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex::bytes::Regex;
use serde_json::{Map, Value};

use super::confidential::holds_a_secret;
use super::scan::{Decoded, Scan};
use crate::adapter::Adapter;
use crate::adapter::runnable::{HookFormat, Hooks};
use crate::install::unmanaged::Spot;
use crate::originals::{Place, Role};
use crate::pack::{Definition, Hook, Kind, Substance};
use crate::slot::{Part, hashes_of};
use crate::{json, render, text};

const KEY: &str = "hooks";
/// The keys of a handler that mean the same in every harness.
const USUAL_KEYS: [&str; 6] = ["type", "command", "prompt", "async", "statusMessage", "description"];

/// Adds one entry of an event's list: a group of handlers, or a single one.
pub fn add(scan: &mut Scan, spot: &Spot, entry: &Value) -> Result<()> {
    let (Some(spec), event) = (&spot.adapter.hooks, &spot.name) else { return Ok(()) };
    let handlers = if spec.format == HookFormat::Flat { std::slice::from_ref(entry) } else { json::items(&entry[KEY]) };
    ensure!(!handlers.is_empty(), "it has no list of `hooks`");
    let mut decoded = Vec::new();
    for handler in handlers {
        match decode(spot.adapter, spec, event, entry["matcher"].as_str(), handler) {
            Ok(hook) => decoded.push(hook),
            Err(error) => scan.leave_out(spot, &error),
        }
    }
    if !decoded.is_empty() && (spec.format == HookFormat::Flat || !spot.adapter.tools.is_empty()) {
        scan.note(format!(
            "outside {0}, its hooks get the input that plugins get: check any script that expects {0}'s own names",
            spot.adapter.title
        ));
    }
    // Only an entry that is in the pack whole can be replaced by what the pack has.
    let is_whole = decoded.len() == handlers.len() && !holds_a_secret(entry);
    let names: Vec<_> = decoded.iter().map(|one| one.item.name.as_str()).collect();
    let sha256 = if is_whole { Some(hashes_of(entry).lf) } else { None };
    let id = format!("imported {}", sha256.map_or_else(|| names.join(" "), |hash| hash.short()));
    let place = Place {
        file: spot.file.clone(),
        part: Some(Part::Element { list: vec![KEY.into(), event.into()], id }),
        sha256,
        value: if is_whole { Some(entry.clone()) } else { None },
    };
    scan.add(spot, Role::Adopted, vec![place], decoded);
    Ok(())
}

fn decode(adapter: &Adapter, spec: &Hooks, event: &str, matcher: Option<&str>, written: &Value) -> Result<Decoded> {
    let mut handler = written.as_object().context("it is not an object")?.clone();
    let (mut event, mut matcher, mut dropped) = (event, matcher.map(String::from), Vec::new());
    if spec.format != HookFormat::Native {
        let is_it = |usual: &&String| spec.event(usual).is_some_and(|own| own.eq_ignore_ascii_case(event));
        event = spec.usual_events().find(is_it).context("plugins have no such event")?;
        matcher = matcher.map(|matcher| with_usual_tools(adapter, spec, &matcher));
        (handler, dropped) = with_usual_keys(adapter, spec, handler);
    }
    if !handler.contains_key("type") {
        handler.shift_insert(0, "type".into(), "command".into());
    }
    let hook = Hook { event: event.into(), matcher, handler: handler.into(), number: 0 };
    if holds_a_secret(&hook.handler) {
        bail!("it holds a secret's value, where it should name a variable");
    }
    if let Some(reason) = render::why_no_harness_runs(&hook) {
        bail!("{reason}");
    }
    let (name, path) = (hook.lasting_name(), "hooks/hooks.json".into());
    Ok(Decoded { item: Definition { kind: Kind::Hook, name, path, substance: Substance::Hook(hook) }, dropped })
}

/// The handler with the keys that plugins have, and the keys that it had to lose.
fn with_usual_keys(adapter: &Adapter, spec: &Hooks, own: Map<String, Value>) -> (Map<String, Value>, Vec<String>) {
    let (mut handler, mut dropped) = (Map::new(), Vec::new());
    let project_variable = format!("{}_PROJECT_DIR", adapter.name.to_ascii_uppercase());
    for (key, value) in own {
        if key == spec.name("command") {
            handler
                .insert("command".into(), json::text(&value).replace(&project_variable, "CLAUDE_PROJECT_DIR").into());
        } else if key == spec.name("timeout") {
            let in_seconds = match value.as_f64() {
                Some(ms) if spec.counts_milliseconds => Value::from((ms / 1000.0).ceil() as u64),
                _ => value,
            };
            handler.insert("timeout".into(), in_seconds);
        } else if USUAL_KEYS.contains(&key.as_str()) {
            handler.insert(key, value);
        } else if key != "matcher" {
            dropped.push(key);
        }
    }
    (handler, dropped)
}

/// The matcher with the names that plugins use for the harness's tools.
fn with_usual_tools(adapter: &Adapter, spec: &Hooks, matcher: &str) -> String {
    static WORD: LazyLock<Regex> = LazyLock::new(|| text::regex(r"\w+"));
    let is_a_list = matcher.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_|".contains(&byte));
    let mut replacements = Vec::new();
    for word in WORD.find_iter(matcher.as_bytes()) {
        let Some(usual) = usual_tool(adapter, spec, &matcher[word.range()]) else { continue };
        let needs_brackets = usual.contains('|') && !is_a_list;
        replacements.push((word.range(), if needs_brackets { format!("({usual})") } else { usual.into() }));
    }
    text::replace_ranges(matcher, replacements)
}

/// What a plugin's matcher says for one of the harness's tools.
fn usual_tool<'a>(adapter: &'a Adapter, spec: &'a Hooks, own: &str) -> Option<&'a str> {
    let by_table = adapter.tools.iter().find(|(_, name)| *name == own).map(|(usual, _)| usual);
    match adapter.import.matchers.get(own).or(by_table).or(spec.tools.get(own)) {
        Some(usual) => Some(usual),
        None if spec.patch_tool.as_deref() == Some(own) => Some("Edit|Write"),
        None => None,
    }
}
