//! Gemini CLI's transcripts.

use std::fs::File;

use anyhow::Result;
use camino::Utf8Path;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;

use super::branch::key;
use super::find::{Finder, Session};
use super::{Events, Format, Index, Kind, lines, text_of};
use crate::files::entries;
use crate::json::{items, text};
use crate::{files, limits};

pub struct Gemini;

#[derive(Deserialize)]
struct Head<'a> {
    id: Option<&'a str>,
    #[serde(rename = "$rewindTo")]
    rewind_to: Option<&'a str>,
}

impl Format for Gemini {
    fn harness(&self) -> &'static str {
        "gemini"
    }

    fn recognises(&self, start: &str) -> bool {
        start.contains("\"projectHash\"")
    }

    fn index(&self, file: &File) -> Result<Index> {
        let parse = |line: &[u8]| {
            serde_json::from_slice(line).ok().map(|Head { id, rewind_to }| (id.map(key), rewind_to.map(key)))
        };
        let mut index = Index::default();
        // The id of each live record, and for each id its place among them.
        let mut ids = Vec::new();
        let mut places = FxHashMap::default();
        index.skipped.damaged = lines::scan(file, parse, |span, (id, rewind_to)| {
            if let Some(id) = id {
                // A message is written again each time that it grows. It keeps its first place and its last text.
                if let Some(&place) = places.get(&id) {
                    index.live[place] = span;
                } else {
                    places.insert(id, ids.len());
                    ids.push(id);
                    index.live.push(span);
                }
            }
            if let Some(place) = rewind_to.and_then(|id| places.get(&id).copied()) {
                for id in ids.drain(place..) {
                    places.remove(&id);
                    index.skipped.abandoned += 1;
                }
                index.live.truncate(place);
            }
        })?;
        Ok(index)
    }

    fn events(&self, line: &[u8], events: &mut Events) -> serde_json::Result<()> {
        let mut record: Value = serde_json::from_slice(line)?;
        events.time = record["timestamp"].as_str().map(String::from);
        // A user's record that holds a tool's response has no text, and the call's own record has the same response.
        let said = text_of(record.get_mut("content").map(Value::take).unwrap_or_default());
        let kind = match text(&record["type"]) {
            "gemini" => Kind::Assistant,
            "user" if said.contains("<state_snapshot>") => Kind::Compaction,
            "user" if !said.starts_with("<session_context>") => Kind::User,
            _ => Kind::Context,
        };
        events.add(kind, said);
        for call in items(&record["toolCalls"]) {
            events.call(&call["id"], &call["name"], &call["args"]);
            for part in items(&call["result"]) {
                let response = &part["functionResponse"]["response"];
                let output = match response["output"].as_str().or(response["error"].as_str()) {
                    Some(output) => output.to_owned(),
                    None if response.is_object() => response.to_string(),
                    None => continue,
                };
                events.result(&call["id"], output, call["status"] == "error");
            }
        }
        Ok(())
    }

    fn candidates(&self, finder: &Finder, id: Option<&str>) -> Result<Vec<Session>> {
        let home = finder.folder_of(self)?;
        // This file maps each project's folder to the name of the folder that holds its sessions.
        let listing = files::read_optional(&home.join("projects.json"), limits::FILE_BYTES)?.unwrap_or_default();
        let listing: Value = serde_json::from_slice(&listing).unwrap_or_default();
        let mut sessions = Vec::new();
        for (project, name) in listing["projects"].as_object().into_iter().flatten() {
            if id.is_some() || finder.holds(project) {
                sessions.extend(sessions_in(&home.join("tmp").join(text(name)).join("chats")));
            }
        }
        Ok(sessions)
    }

    fn subagents(&self, _finder: &Finder, path: &Utf8Path) -> Result<Vec<Session>> {
        let Some(session) = in_file(path) else { return Ok(Vec::new()) };
        Ok(sessions_in(&path.with_file_name(session.id)))
    }
}

fn sessions_in(folder: &Utf8Path) -> Vec<Session> {
    entries(folder).filter_map(|path| in_file(&path)).collect()
}

fn in_file(path: &Utf8Path) -> Option<Session> {
    let id = lines::peek(path, |record| record["sessionId"].as_str().map(String::from))?;
    Session::in_file(&Gemini, &id, path)
}
