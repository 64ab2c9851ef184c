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
        let (mut index, mut ids, mut places) = (Index::default(), Vec::new(), FxHashMap::default());
        index.skipped.damaged = lines::scan(file, parse, |span, (id, rewind_to)| {
            // A message is written again each time that it grows. It keeps its first place and its last text.
            match id.map(|id| (id, *places.entry(id).or_insert(ids.len()))) {
                Some((_, place)) if place < ids.len() => index.live[place] = span,
                Some((id, _)) => {
                    ids.push(id);
                    index.live.push(span);
                }
                None => {}
            }
            if let Some(place) = rewind_to.and_then(|id| places.get(&id).copied()) {
                index.skipped.abandoned += ids.drain(place..).filter_map(|id| places.remove(&id)).count();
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
            for response in items(&call["result"])
                .iter()
                .map(|part| &part["functionResponse"]["response"])
                .filter(|response| response.is_object())
            {
                let output = response["output"]
                    .as_str()
                    .or(response["error"].as_str())
                    .map_or_else(|| response.to_string(), String::from);
                events.result(&call["id"], output, call["status"] == "error");
            }
        }
        Ok(())
    }

    fn candidates(&self, finder: &Finder, id: Option<&str>) -> Result<Vec<Session>> {
        let home = finder.folder_of(self)?;
        let projects: Value = serde_json::from_slice(
            &files::read_optional(&home.join("projects.json"), limits::FILE_BYTES)?.unwrap_or_default(),
        )
        .unwrap_or_default();
        let known = projects["projects"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(folder, _)| id.is_some() || finder.holds(folder));
        Ok(known
            .flat_map(|(_, slug)| entries(&home.join("tmp").join(text(slug)).join("chats")))
            .filter_map(|path| in_file(&path))
            .collect())
    }

    fn subagents(&self, _finder: &Finder, path: &Utf8Path) -> Result<Vec<Session>> {
        Ok(in_file(path)
            .into_iter()
            .flat_map(|session| entries(&path.with_file_name(session.id)))
            .filter_map(|path| in_file(&path))
            .collect())
    }
}

fn in_file(path: &Utf8Path) -> Option<Session> {
    Session::in_file(&Gemini, &lines::peek(path, |record| record["sessionId"].as_str().map(String::from))?, path)
}
