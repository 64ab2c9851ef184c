//! A harness's subagent in the pack's form. It never comes out with more rights than it had.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::pages::{Form, Page, Values};
use super::scan::drop_keys;
use crate::adapter::Adapter;
use crate::adapter::pages::{Agents, Limits};
use crate::json;
use crate::pack::file_safe;

/// A subagent's name is the one in its header, else that of its file.
pub fn name(page: &Page) -> Result<String> {
    let claimed = page.values.get("name").map(json::text).map(file_safe).filter(|name| !name.is_empty());
    let name = claimed.unwrap_or_else(|| file_safe(&page.name.replace(':', "-")));
    ensure!(!name.is_empty(), "its name has no letter or digit");
    Ok(name)
}

pub fn decode(adapter: &Adapter, agents: &Agents, mut page: Page, name: &str) -> Result<Form> {
    if matches!(agents.limits, Limits::AsWritten) {
        for key in ["name", "description"] {
            ensure!(page.values.contains_key(key), "it has no `{key}`, so {} does not load it", adapter.title);
        }
        return Ok(Form::AsWritten);
    }
    ensure!(page.values.get("disable") != Some(&true.into()), "it is switched off");
    for (key, needed) in &agents.file.always {
        // With `all`, it is a main agent and a subagent.
        if let Some(own) = page.values.shift_remove(key) {
            ensure!(own == *needed || own == "all", "its `{key}` makes it no subagent");
        }
    }
    let limits = limits(adapter, agents, &mut page.values)?;
    // The name of a model means something else in each harness.
    let dropped = drop_keys(&mut page.values, |key| ["name", "description"].contains(&key) || agents.file.takes(key));
    let mut values = Values::from_iter([("name".into(), name.into())]);
    values.extend(page.values.into_iter().chain(limits));
    Ok(Form::Rewritten(Page { values, ..page }, dropped))
}

/// Takes the harness's limits out of `values`, and returns the keys that say the same in a pack.
fn limits(adapter: &Adapter, agents: &Agents, values: &mut Values) -> Result<Values> {
    let mut limits = Values::new();
    let mut only_reads = false;
    for (key, value) in &adapter.import.read_only {
        if values.get(key) == Some(value) {
            values.shift_remove(key);
            only_reads = true;
        }
    }
    match &agents.limits {
        Limits::AsWritten | Limits::None => {}
        Limits::ReadOnlySwitch(key) => only_reads |= values.shift_remove(key).is_some_and(|switch| switch != false),
        Limits::ToolList => {
            if let Some(tools) = values.shift_remove("tools").and_then(|tools| listed_tools(adapter, &tools)) {
                limits.insert("tools".into(), tools);
            }
        }
        Limits::Permissions(grants) => limits = permitted(adapter, grants, values)?,
    }
    if only_reads {
        limits.insert("readonly".into(), true.into());
    }
    if let Some(key) = values.keys().find(|key| key.to_ascii_lowercase().contains("tools") || *key == "hooks") {
        bail!("a pack cannot hold it to its `{key}`");
    }
    Ok(limits)
}

/// The name that plugins use for one of the harness's tools.
fn usual_name<'a>(adapter: &'a Adapter, own: &str) -> Option<&'a str> {
    let is_it = |(usual, known): &(&String, &String)| *known == own || usual.eq_ignore_ascii_case(own);
    adapter.tools.iter().find(is_it).map(|(usual, _)| usual.as_str())
}

/// The list with the names that plugins use. A tool that has no such name keeps the harness's, which no other harness
/// grants. `None` if the list allows every tool.
fn listed_tools(adapter: &Adapter, tools: &Value) -> Option<Value> {
    let listed = tools.as_array().map_or(std::slice::from_ref(tools), Vec::as_slice);
    let names = listed.iter().flat_map(|names| json::text(names).split(',')).map(str::trim);
    let names: Vec<_> =
        names.filter(|name| !name.is_empty()).map(|own| usual_name(adapter, own).unwrap_or(own)).collect();
    if names.contains(&"*") { None } else { Some(names.into()) }
}

/// Reads a map under `permission`, and the older switches under `tools`. A tool that is denied in part is denied.
fn permitted(adapter: &Adapter, grants: &BTreeMap<String, Values>, values: &mut Values) -> Result<Values> {
    let mut is_denied = BTreeMap::new();
    for key in ["tools", "permission"] {
        match values.shift_remove(key) {
            None => {}
            Some(Value::Object(entries)) => {
                is_denied.extend(entries.into_iter().map(|(own, entry)| (own, denies(&entry))));
            }
            Some(all @ Value::String(_)) if key == "permission" => {
                is_denied.insert("*".into(), denies(&all));
            }
            Some(_) => bail!("its `{key}` is not a map"),
        }
    }
    let denies_all = is_denied.remove("*") == Some(true);
    let (mut allowed, mut denied) = (BTreeSet::new(), BTreeSet::new());
    for (own, is_denied) in &is_denied {
        // Tools with one grant, such as writing and editing, are switched together.
        let by_name = usual_name(adapter, own).and_then(|tool| grants.get(tool));
        let granted = grants.iter().filter(|(_, grant)| grant.contains_key(own) || Some(*grant) == by_name);
        let tools: Vec<_> = granted.map(|(tool, _)| tool.as_str()).chain(usual_name(adapter, own)).collect();
        ensure!(!tools.is_empty() || denies_all || !is_denied, "a pack cannot keep `{own}` from it");
        if *is_denied { denied.extend(tools) } else { allowed.extend(tools) }
    }
    let mut limits = Values::new();
    if denies_all {
        limits.insert("tools".into(), allowed.difference(&denied).copied().collect());
    } else if !denied.is_empty() {
        limits.insert("disallowedTools".into(), denied.into_iter().collect());
    }
    Ok(limits)
}

fn denies(entry: &Value) -> bool {
    entry == "deny" || *entry == false || entry.as_object().is_some_and(|patterns| patterns.values().any(denies))
}
