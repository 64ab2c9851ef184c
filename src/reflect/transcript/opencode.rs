//! opencode's sessions, which its own program exports from its database.

use std::fs::File;
use std::io::{Read, Seek};
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use camino::Utf8Path;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::find::{Finder, Session};
use super::lines::Span;
use super::{Events, Format, Index, Kind};
use crate::json::{items, text};
use crate::spawn::backend::opencode::plugin_in;
use crate::{files, limits};

pub struct Opencode;

#[derive(Deserialize)]
struct Export<'a> {
    #[serde(default)]
    info: Value,
    #[serde(borrow)]
    messages: Vec<&'a RawValue>,
}

impl Format for Opencode {
    fn harness(&self) -> &'static str {
        "opencode"
    }

    fn recognises(&self, start: &str) -> bool {
        start.trim_start_matches(|c: char| c == '{' || c.is_whitespace()).starts_with("\"info\"")
    }

    fn index(&self, file: &File) -> Result<Index> {
        limits::require("the export", file.metadata()?.len() as usize, limits::EXPORT_BYTES)?;
        let mut json = std::io::read_to_string(file)?;
        if let Some(mended) = crate::json::mend_surrogates(json.as_bytes()) {
            json = String::from_utf8(mended)?;
        }
        let export: Export = serde_json::from_str(crate::text::without_bom(&json))?;
        // A revert leaves its messages in the export, and names the first of them.
        let first_reverted = export.info["revert"]["messageID"].as_str();
        let mut index = Index::default();
        for message in export.messages.iter().map(|message| message.get()) {
            if let Some(id) = first_reverted
                && serde_json::from_str::<Value>(message).is_ok_and(|message| message["info"]["id"] == id)
            {
                break;
            }
            let offset = message.as_ptr().addr() - json.as_ptr().addr();
            index.live.push(Span { offset: offset as u64, length: message.len() as u32 });
        }
        index.skipped.abandoned = export.messages.len() - index.live.len();
        Ok(index)
    }

    fn events(&self, record: &[u8], events: &mut Events) -> serde_json::Result<()> {
        let message: Value = serde_json::from_slice(record)?;
        let info = &message["info"];
        events.time = time(&info["time"]["created"]).map(|time| time.to_string());
        for part in items(&message["parts"]) {
            let state = &part["state"];
            match (text(&part["type"]), text(&info["role"])) {
                ("text", _) if part["synthetic"] == true => events.add(Kind::Context, text(&part["text"])),
                ("text", "user") => events.add(Kind::User, text(&part["text"])),
                ("text", _) if info["summary"] == true => events.add(Kind::Compaction, text(&part["text"])),
                ("text", _) => events.add(Kind::Assistant, text(&part["text"])),
                ("tool", _) => {
                    events.call(&part["callID"], &part["tool"], &state["input"]);
                    if let Some(output) = state["output"].as_str().or(state["error"].as_str()) {
                        events.result(&part["callID"], output.into(), state["status"] == "error");
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn candidates(&self, finder: &Finder, id: Option<&str>) -> Result<Vec<Session>> {
        if let Some(id) = id {
            return Ok(if id.starts_with("ses_") {
                vec![session(id, jiff::Timestamp::UNIX_EPOCH)]
            } else {
                Vec::new()
            });
        }
        if !finder.places.environment.has_program("opencode") {
            return Ok(Vec::new());
        }
        if let Some(plugin) = plugin_in(finder.project()) {
            bail!("listing opencode's sessions here would run {plugin}; name the session by its id");
        }
        let mut listed = String::new();
        run(&["session", "list", "--format", "json"], finder.project())?.read_to_string(&mut listed)?;
        let listed = crate::json::parse(listed.as_bytes()).unwrap_or_default();
        let own = items(&listed).iter().filter(|about| finder.holds(text(&about["directory"])));
        Ok(own.filter_map(|about| Some(session(about["id"].as_str()?, time(&about["updated"])?))).collect())
    }

    fn subagents(&self, _finder: &Finder, path: &Utf8Path) -> Result<Vec<Session>> {
        let export = crate::json::parse(&files::read_bounded(path, limits::EXPORT_BYTES)?).unwrap_or_default();
        let parts = items(&export["messages"]).iter().flat_map(|message| items(&message["parts"]));
        Ok(parts
            .filter_map(|part| part["state"]["metadata"]["sessionId"].as_str())
            .map(|id| session(id, jiff::Timestamp::UNIX_EPOCH))
            .collect())
    }
}

fn time(milliseconds: &Value) -> Option<jiff::Timestamp> {
    jiff::Timestamp::from_millisecond(milliseconds.as_i64()?).ok()
}

fn session(id: &str, updated: jiff::Timestamp) -> Session {
    Session { format: &Opencode, id: id.into(), path: None, updated }
}

/// Has opencode write a session to a temporary file. It runs in the home folder, where no repository's plugins load.
pub fn export(finder: &Finder, id: &str) -> Result<tempfile::NamedTempFile> {
    ensure!(!id.starts_with('-'), "`{id}` is no session's id");
    run(&["export", id], &finder.places.user.base)
}

fn run(arguments: &[&str], folder: &Utf8Path) -> Result<tempfile::NamedTempFile> {
    let mut output = tempfile::NamedTempFile::new()?;
    let mut command = crate::platform::process::command("opencode");
    command.args(arguments).current_dir(folder).env("PWD", folder).env("OPENCODE_DISABLE_PROJECT_CONFIG", "1");
    let ended = command.stdin(Stdio::null()).stdout(output.reopen()?).output().context("cannot run opencode")?;
    ensure!(
        ended.status.success(),
        "opencode {} failed: {}",
        arguments[0],
        String::from_utf8_lossy(&ended.stderr).trim()
    );
    output.rewind()?;
    Ok(output)
}
