//! Codex's transcripts.

use std::fs::File;

use anyhow::Result;
use camino::Utf8Path;
use serde::Deserialize;
use serde_json::Value;

use super::find::{Finder, Session};
use super::{Events, Format, Index, Kind, lines, text_of};
use crate::files::entries;
use crate::json;

pub struct Codex;

#[derive(Deserialize)]
struct Head<'a> {
    #[serde(rename = "type")]
    kind: Option<&'a str>,
    #[serde(borrow)]
    payload: Option<Payload<'a>>,
}

#[derive(Deserialize)]
struct Payload<'a> {
    #[serde(rename = "type")]
    kind: Option<&'a str>,
    num_turns: Option<usize>,
}

enum Record {
    Shown,
    TurnStart,
    RolledBack(usize),
    Other,
}

impl Format for Codex {
    fn harness(&self) -> &'static str {
        "codex"
    }

    fn recognises(&self, start: &str) -> bool {
        start.contains("\"session_meta\"") || start.contains("\"response_item\"")
    }

    fn index(&self, file: &File) -> Result<Index> {
        let parse = |line: &[u8]| {
            let Head { kind, payload } = serde_json::from_slice(line).ok()?;
            // The `event_msg` items repeat the `response_item` ones.
            Some(match (kind, payload) {
                (Some("response_item" | "compacted"), _) => Record::Shown,
                (_, Some(Payload { kind: Some("task_started"), .. })) => Record::TurnStart,
                (_, Some(Payload { kind: Some("thread_rolled_back"), num_turns })) => {
                    Record::RolledBack(num_turns.unwrap_or(1))
                }
                _ => Record::Other,
            })
        };
        let mut index = Index::default();
        // Where each turn starts among the live records.
        let mut turns = Vec::new();
        index.skipped.damaged = lines::scan(file, parse, |span, record| match record {
            Record::Shown => index.live.push(span),
            Record::TurnStart => turns.push(index.live.len()),
            Record::RolledBack(count) => {
                let rolled_back = turns.split_off(turns.len().saturating_sub(count));
                let kept = rolled_back.first().copied().unwrap_or(index.live.len());
                index.skipped.abandoned += index.live.drain(kept..).count();
            }
            Record::Other => {}
        })?;
        Ok(index)
    }

    fn events(&self, line: &[u8], events: &mut Events) -> serde_json::Result<()> {
        let mut record: Value = serde_json::from_slice(line)?;
        events.time = record["timestamp"].as_str().map(String::from);
        let mut take = |pointer| record.pointer_mut(pointer).map(Value::take).unwrap_or_default();
        let (content, output) = (take("/payload/content"), take("/payload/output"));
        let item = &record["payload"];
        if record["type"] == "compacted" {
            let summary = json::text(&item["message"]);
            events.add(Kind::Compaction, if summary.is_empty() { "compacted" } else { summary });
            return Ok(());
        }
        match json::text(&item["type"]) {
            "message" => {
                let text = text_of(content);
                let kind = match json::text(&item["role"]) {
                    "assistant" => Kind::Assistant,
                    "user" if is_typed(item, &text) => Kind::User,
                    _ => Kind::Context,
                };
                events.add(kind, text);
            }
            "function_call" => events.call(&item["call_id"], &item["name"], &item["arguments"]),
            "custom_tool_call" => events.call(&item["call_id"], &item["name"], &item["input"]),
            "function_call_output" | "custom_tool_call_output" => {
                // Codex does not record whether a call failed.
                let is_error = false;
                events.result(&item["call_id"], text_of(output), is_error);
            }
            _ => {}
        }
        Ok(())
    }

    fn candidates(&self, finder: &Finder, _id: Option<&str>) -> Result<Vec<Session>> {
        let years = entries(&finder.folder_of(self)?.join("sessions"));
        let files =
            years.flat_map(|year| entries(&year)).flat_map(|month| entries(&month)).flat_map(|day| entries(&day));
        // The name is `rollout-`, a time of 19 characters, a hyphen and the id.
        Ok(files.filter_map(|path| Session::in_file(&Codex, path.file_stem()?.get(28..)?, &path)).collect())
    }

    fn confirm(&self, finder: &Finder, session: &Session) -> bool {
        let is_the_projects = |about: &Value| {
            about["cwd"].as_str().map(|folder| finder.holds(folder) && about["source"]["subagent"].is_null())
        };
        session.peek(|record| is_the_projects(&record["payload"])) == Some(true)
    }

    fn subagents(&self, finder: &Finder, path: &Utf8Path) -> Result<Vec<Session>> {
        let Some(id) = lines::peek(path, |record| record["payload"]["id"].as_str().map(String::from)) else {
            return Ok(Vec::new());
        };
        let is_child = |record: &Value| Some(record["payload"]["source"]["subagent"].to_string().contains(&id));
        Ok(self.candidates(finder, None)?.into_iter().filter(|session| session.peek(is_child) == Some(true)).collect())
    }
}

/// Whether a person typed a message of the role `user`. Where the record does not say, the start of its text has to.
fn is_typed(message: &Value, text: &str) -> bool {
    match message["internal_chat_message_metadata_passthrough"]["content_item_kinds"].as_array() {
        Some(kinds) => kinds.iter().any(|kind| kind == "user.text"),
        None => !text.starts_with('<') && !text.starts_with("# AGENTS.md"),
    }
}
