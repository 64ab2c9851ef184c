//! Turns what is written in Cursor's formats into the items that other plugins have.

use std::sync::Arc;

use gray_matter::Pod;
use serde_json::{Map, Value};

use super::globs::split_globs;
use crate::files::Blob;
use crate::pack::header::words;
use crate::pack::{Body, Header, Hook};
use crate::text;

/// Cursor's events that have a counterpart, with that counterpart.
const EVENTS: [(&str, &str); 10] = [
    ("sessionStart", "SessionStart"),
    ("sessionEnd", "SessionEnd"),
    ("beforeSubmitPrompt", "UserPromptSubmit"),
    ("preToolUse", "PreToolUse"),
    ("postToolUse", "PostToolUse"),
    ("postToolUseFailure", "PostToolUseFailure"),
    ("subagentStart", "SubagentStart"),
    ("subagentStop", "SubagentStop"),
    ("preCompact", "PreCompact"),
    ("stop", "Stop"),
];

pub fn is_rule(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("mdc"))
}

/// A rule that applies always, or to some files, is a rule. One that waits until it is asked for is a command.
/// `body` is the page after its header.
pub fn rule(header: &Header, body: &[u8], page: &Blob) -> Body {
    let is_always = header.text.is_empty() || header.switch("alwaysApply") == Some(true);
    let globs = if is_always { Vec::new() } else { globs_in(header) };
    let mut keys = String::new();
    if let Some(description) = header.get("description").filter(|description| !description.trim().is_empty()) {
        keys += &format!("description: {}\n", text::quoted(description));
    }
    if !globs.is_empty() {
        keys += &format!("paths: {}\n", Value::from(globs.clone()));
    }
    let fenced = if keys.is_empty() { keys } else { format!("---\n{keys}---\n") };
    let page = Arc::new(page.rewritten([fenced.as_bytes(), body].concat()));
    if is_always || !globs.is_empty() { Body::Rule(page) } else { Body::Command(page) }
}

fn globs_in(header: &Header) -> Vec<String> {
    if let Some(text) = header.get("globs") {
        return split_globs(text);
    }
    let mut globs = Vec::new();
    if let Some(Pod::Array(entries)) = header.values.get("globs") {
        for entry in entries {
            globs.extend(if let Pod::String(text) = entry { split_globs(text) } else { words(entry) });
        }
    }
    globs
}

/// The server with its variables written as plugins write them.
pub fn server(server: &Value) -> Value {
    let json = server.to_string().replace("${env:", "${").replace("${CURSOR_PLUGIN_ROOT}", "${CLAUDE_PLUGIN_ROOT}");
    let json = json.replace("${workspaceFolder}", "${CLAUDE_PROJECT_DIR}").replace("${userHome}", "${HOME}");
    let mut server: Value = serde_json::from_str(&json).unwrap_or_else(|_| server.clone());
    if server["url"].is_string() && server["type"].is_null() {
        server["type"] = "http".into();
    }
    server
}

/// `None` for an event that has no counterpart.
pub fn hook(event: &str, matcher: Option<&str>, entry: &Value) -> Option<Hook> {
    let (_, event) = EVENTS.iter().find(|(cursors, _)| *cursors == event)?;
    let mut handler = Map::new();
    for key in ["type", "command", "prompt", "timeout"] {
        handler.extend(entry.get(key).map(|value| (key.to_owned(), value.clone())));
    }
    if entry["failClosed"] == true {
        handler.insert("onFailure".into(), "block".into());
    }
    let tool = |name| match name {
        "Shell" => "Bash",
        "Write" => "Edit|Write",
        other => other,
    };
    let matcher = matcher.map(|matcher| matcher.split('|').map(tool).collect::<Vec<_>>().join("|"));
    Some(Hook { event: (*event).into(), matcher, handler: handler.into(), number: 0 })
}
