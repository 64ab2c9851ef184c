//! Reads a harness's MCP servers into the form that plugins have, without their secrets.

use anyhow::{Context, Result, bail};
use regex::bytes::RegexBuilder;
use serde_json::{Map, Value, json};

use super::confidential::{holds_a_secret, is_secret};
use super::scan::{Decoded, Scan, drop_keys};
use crate::adapter::runnable::{Mcp, Transport};
use crate::install::unmanaged::Spot;
use crate::originals::{Place, Role};
use crate::pack::{Definition, Kind, Substance, file_safe};
use crate::slot::{Part, hashes_of};
use crate::{json, render};

type Entry = Map<String, Value>;

/// The keys that mean the same in every harness, and those that switch a server off or limit it, which must not get lost.
const USUAL_KEYS: [&str; 14] = [
    "type",
    "command",
    "args",
    "env",
    "cwd",
    "url",
    "headers",
    "enabled",
    "disabled",
    "tools",
    "includeTools",
    "excludeTools",
    "enabled_tools",
    "disabled_tools",
];

pub fn add(scan: &mut Scan, spot: &Spot, written: &Value) -> Result<()> {
    let (Some(mcp), own_name) = (&spot.adapter.mcp, &spot.name) else { return Ok(()) };
    let name = file_safe(own_name);
    anyhow::ensure!(!name.is_empty(), "its name has no letter or digit");
    let (mut entry, dropped) = decode(mcp, written)?;
    let variables = withhold_secrets(&mut entry, &name);
    let entry = Value::Object(entry);
    if let Some(reason) = render::why_no_harness_starts(&entry) {
        bail!("{}", reason.replace("the plugin has it", "it is").replace("the plugin should", "it should"));
    }
    if holds_a_secret(&entry) {
        bail!("it holds a secret's value, where it should name a variable");
    }
    for variable in &variables {
        scan.note(format!(
            "a secret of the MCP server {name} stays out of the pack: set {variable} for other harnesses"
        ));
    }
    // Even a hash would let a weak password be guessed.
    let has_secret = !variables.is_empty() || dropped.iter().any(|key| is_secret(key, &written[key]));
    let sha256 = if has_secret { None } else { Some(hashes_of(written).lf) };
    let part = Some(Part::Key(vec![mcp.key.clone(), own_name.into()]));
    let item = Definition { kind: Kind::Mcp, name, path: ".mcp.json".into(), substance: Substance::Server(entry) };
    let place = Place { file: spot.file.clone(), part, sha256, value: None };
    scan.add(spot, Role::Adopted, vec![place], vec![Decoded { item, dropped }]);
    Ok(())
}

/// The entry as a plugin would have it, and the keys that it had to lose.
fn decode(mcp: &Mcp, written: &Value) -> Result<(Entry, Vec<String>)> {
    let mut entry = with_usual_variables(mcp, written)?.as_object().context("it is not an object")?.clone();
    let transport = transport_of(mcp, &entry);
    let written_type = entry.shift_remove("type");
    // These keys only tell the harness the transport.
    if let Some(fixed) = mcp.transports.get(&transport) {
        entry.retain(|key, value| fixed.get(key) != Some(value));
    }
    rename_keys(mcp, &mut entry);
    add_named_variables(mcp, &mut entry);
    let usual_type = match (transport, written_type) {
        (Transport::Stdio, _) => None,
        (Transport::Http, Some(written)) if mcp.is_native => Some(written),
        (Transport::Http, _) => Some("http".into()),
        (Transport::Sse, _) => Some("sse".into()),
    };
    if let Some(usual_type) = usual_type {
        entry.shift_insert(0, "type".into(), usual_type);
    }
    start_paths_at_the_project(&mut entry);

    let defaults = [("args", json!([])), ("env", json!({})), ("headers", json!({})), ("enabled", json!(true))];
    entry.retain(|key, value| !defaults.iter().any(|(name, default)| name == key && default == value));
    let dropped = drop_keys(&mut entry, |key| mcp.is_native || USUAL_KEYS.contains(&key));
    Ok((entry, dropped))
}

/// Gives the harness's keys the names that plugins use. A `command` that is a list holds the arguments too.
fn rename_keys(mcp: &Mcp, entry: &mut Entry) {
    if let Some(Value::Array(words)) = entry.get("command").cloned()
        && let Some((program, args)) = words.split_first()
    {
        entry.extend([("command".into(), program.clone()), ("args".into(), args.into())]);
    }
    let own_names = mcp.names.iter().map(|(usual, own)| (usual.as_str(), own.as_str()));
    for (usual, own) in own_names.filter(|(_, own)| *own != "command").chain([("url", "httpUrl")]) {
        if let Some(value) = entry.shift_remove(own) {
            entry.insert(usual.into(), value);
        }
    }
}

/// In a pack, a relative path would start at the pack's folder.
fn start_paths_at_the_project(entry: &mut Entry) {
    for key in ["command", "cwd"] {
        let path = entry.get(key).map(json::text).unwrap_or_default();
        if path.starts_with("./") || (key == "cwd" && !path.is_empty() && !path.starts_with(['/', '$'])) {
            entry[key] = format!("${{CLAUDE_PROJECT_DIR}}/{}", path.trim_start_matches("./")).into();
        }
    }
}

fn transport_of(mcp: &Mcp, entry: &Entry) -> Transport {
    // Where HTTP has a key of its own, `url` means SSE.
    let has_only_sse_key = mcp.name("url") != "url" && !entry.contains_key(mcp.name("url"));
    if entry.contains_key("command") {
        Transport::Stdio
    } else if entry.get("type").map_or(has_only_sse_key, |kind| kind == "sse") {
        Transport::Sse
    } else {
        Transport::Http
    }
}

/// The entry with `${NAME}` for each variable.
fn with_usual_variables(mcp: &Mcp, entry: &Value) -> Result<Value> {
    let Some((before, after)) = mcp.variables.syntax.as_deref().and_then(|syntax| syntax.split_once("NAME")) else {
        return Ok(entry.clone());
    };
    let build = |pattern: &str| RegexBuilder::new(pattern).unicode(false).build();
    let mut patterns = vec![format!(r"{}(\w+){}", regex::escape(before), regex::escape(after))];
    // Some harnesses fill in a bare `$NAME` too.
    if let Some(special) = &mcp.variables.special
        && build(special)?.is_match(b"a$NAME")
    {
        patterns.push(r"\$([A-Za-z_]\w*)".into());
    }
    let mut json = entry.to_string().into_bytes();
    for pattern in patterns {
        json = build(&pattern)?.replace_all(&json, &b"$${${1}}"[..]).into_owned();
    }
    Ok(serde_json::from_slice(&json)?)
}

/// Moves the variables that the harness takes by name into `env` and `headers`.
fn add_named_variables(mcp: &Mcp, entry: &mut Entry) {
    let Some(keys) = &mcp.variables.keys else { return };
    let reference = |name: &Value| format!("${{{}}}", json::text(name));
    let mut added = Vec::new();
    for name in json::items(&entry.shift_remove(&keys.env).unwrap_or_default()).iter().filter(|name| name.is_string()) {
        added.push(("env", json::text(name).to_owned(), reference(name)));
    }
    if let Some(name) = entry.shift_remove(&keys.bearer) {
        added.push(("headers", "Authorization".into(), format!("Bearer {}", reference(&name))));
    }
    if let Some(Value::Object(headers)) = entry.shift_remove(&keys.headers) {
        added.extend(headers.iter().map(|(header, name)| ("headers", header.clone(), reference(name))));
    }
    for (table, key, value) in added {
        if let Value::Object(table) = entry.entry(table).or_insert_with(|| json!({})) {
            table.insert(key, value.into());
        }
    }
}

/// Replaces each secret in `env` and `headers` by a variable, and returns the names of those.
fn withhold_secrets(entry: &mut Entry, server: &str) -> Vec<String> {
    let mut variables = Vec::new();
    for table in ["env", "headers"] {
        for (key, value) in entry.get_mut(table).and_then(Value::as_object_mut).into_iter().flatten() {
            if !is_secret(key, value) {
                continue;
            }
            let is_its_scheme = |scheme: &&str| table == "headers" && json::text(value).starts_with(scheme);
            let scheme = ["Bearer ", "Basic "].into_iter().find(is_its_scheme).unwrap_or_default();
            let variable = variable_for(server, if scheme.is_empty() { key } else { "TOKEN" });
            *value = format!("{scheme}${{{variable}}}").into();
            variables.push(variable);
        }
    }
    variables
}

/// It starts with the server's name, so that two servers with an `API_KEY` each never get the other's.
fn variable_for(server: &str, key: &str) -> String {
    let in_capitals = |name: &str| name.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let (start, key) = (in_capitals(server) + "_", in_capitals(key));
    let variable = if key.starts_with(&start) { key } else { start + &key };
    if variable.starts_with(|c: char| c.is_ascii_digit()) { format!("MCP_{variable}") } else { variable }
}
