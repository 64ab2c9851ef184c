//! Claude Code's transcripts.

use std::borrow::Cow;
use std::fs::File;

use anyhow::Result;
use camino::Utf8Path;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::branch::{Link, Parent, Tree, key};
use super::find::{Finder, Session};
use super::{Events, Format, Index, Kind, lines, text_of};
use crate::files::entries;

/// What the harness puts into a user's record without the user typing it.
const INJECTED: [&str; 7] = [
    "<local-command-",
    "<system-reminder>",
    "<task-notification>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<ide_",
    "[Request interrupted",
];

pub struct Claude;

/// `Content` is ignored in the first pass and read in the second.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "Content: Deserialize<'de> + Default, 'de: 'a"))]
struct Record<'a, Content> {
    #[serde(rename = "type")]
    kind: Option<Cow<'a, str>>,
    uuid: Option<&'a str>,
    parent_uuid: Option<&'a str>,
    logical_parent_uuid: Option<&'a str>,
    subtype: Option<&'a str>,
    timestamp: Option<&'a str>,
    is_sidechain: Option<bool>,
    is_meta: Option<bool>,
    is_api_error_message: Option<bool>,
    is_compact_summary: Option<bool>,
    message: Option<Message<'a, Content>>,
    #[serde(default)]
    attachment: Content,
    tool_use_result: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "Content: Deserialize<'de> + Default, 'de: 'a"))]
struct Message<'a, Content> {
    id: Option<&'a str>,
    #[serde(default)]
    content: Content,
}

/// A subagent's records are a side chain.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Chain {
    Main,
    Side,
}

impl<Content> Record<'_, Content> {
    fn chain(&self) -> Chain {
        if self.is_sidechain == Some(true) { Chain::Side } else { Chain::Main }
    }

    /// Whose words the text of its message is.
    fn speaker(&self) -> Kind {
        if self.is_api_error_message == Some(true) {
            Kind::Context
        } else if self.kind.as_deref() == Some("assistant") {
            Kind::Assistant
        } else if self.is_compact_summary == Some(true) {
            Kind::Compaction
        } else if self.is_meta == Some(true) || self.chain() == Chain::Side {
            Kind::Context
        } else {
            Kind::User
        }
    }
}

impl Format for Claude {
    fn harness(&self) -> &'static str {
        "claude-code"
    }

    fn recognises(&self, start: &str) -> bool {
        ["\"sessionId\"", "\"uuid\"", "\"leafUuid\""].iter().any(|key| start.contains(key))
    }

    fn index(&self, file: &File) -> Result<Index> {
        // A subagent's own file is all side chain. In the main file, side chains are not the conversation.
        let mut tree = Tree::default();
        let mut own_chain = None;
        let parse = |line: &[u8]| Some(link_of(&serde_json::from_slice(line).ok()?, line));
        let damaged = lines::scan(file, parse, |span, linked| {
            if let Some((link, chain)) = linked
                && *own_chain.get_or_insert(chain) == chain
            {
                tree.add(span, link);
            }
        })?;
        Ok(tree.into_index(damaged))
    }

    fn events(&self, line: &[u8], events: &mut Events) -> serde_json::Result<()> {
        let mut record: Record<Value> = serde_json::from_slice(line)?;
        events.time = record.timestamp.map(String::from);
        match record.attachment["type"].as_str() {
            // What the user typed while the model was working.
            Some("queued_command") => add_said(text_of(record.attachment["prompt"].take()), Kind::User, events),
            Some(kind) if kind.starts_with("hook_") => {
                events.add(Kind::Context, text_of(record.attachment["content"].take()))
            }
            _ => {}
        }
        let speaker = record.speaker();
        let blocks = match record.message.map(|message| message.content) {
            Some(Value::Array(blocks)) => blocks,
            other => other.into_iter().collect(),
        };
        for mut block in blocks {
            match block["type"].as_str() {
                Some("tool_use") => events.call(&block["id"], &block["name"], &block["input"]),
                Some("tool_result") => {
                    let answer = record.tool_use_result.and_then(answer_of_subagent);
                    let text = text_of(answer.unwrap_or_else(|| block["content"].take()));
                    events.result(&block["tool_use_id"], text, block["is_error"] == true);
                }
                _ => add_said(text_of(block), speaker, events),
            }
        }
        Ok(())
    }

    fn candidates(&self, finder: &Finder, id: Option<&str>) -> Result<Vec<Session>> {
        // The folder's name is the start folder's, with every UTF-16 unit but letters and digits made a hyphen.
        let unit = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
        let start: String = finder.project().as_str().encode_utf16().map(unit).take(200).collect();
        let folders = entries(&finder.folder_of(self)?.join("projects"));
        let folders = folders.filter(|folder| id.is_some() || Finder::is_named_after(folder, &start));
        Ok(folders
            .flat_map(|folder| entries(&folder))
            .filter_map(|path| Session::in_file(&Claude, path.file_stem()?, &path))
            .collect())
    }

    fn confirm(&self, finder: &Finder, session: &Session) -> bool {
        finder.was_started_here(session)
    }

    fn subagents(&self, _finder: &Finder, path: &Utf8Path) -> Result<Vec<Session>> {
        Ok(entries(&path.with_extension("").join("subagents"))
            .filter_map(|path| Session::in_file(&Claude, path.file_stem()?, &path))
            .collect())
    }
}

/// `None` for a record that is no part of the conversation's tree.
fn link_of(record: &Record<serde::de::IgnoredAny>, line: &[u8]) -> Option<(Link, Chain)> {
    let kind = record.kind.as_deref()?;
    let is_shown = ["user", "assistant", "attachment"].contains(&kind);
    if !is_shown && !["system", "progress"].contains(&kind) {
        return None;
    }
    let line_holds = |word: &str| memchr::memmem::find(line, word.as_bytes()).is_some();
    let parent = match record.parent_uuid.or(record.logical_parent_uuid) {
        Some(parent) => Parent::Record(key(parent)),
        // Only a parent that is written as null starts a new conversation.
        None if record.subtype == Some("compact_boundary") || !line_holds("\"parentUuid\"") => Parent::Previous,
        None => Parent::None,
    };
    let reply = record.message.as_ref().and_then(|message| message.id).map(key);
    let is_result = kind == "user" && line_holds("\"tool_result\"");
    Some((Link { id: key(record.uuid?), parent, reply, is_result, is_shown }, record.chain()))
}

/// A subagent's answer reaches the model wrapped in a notice. The details of the tool's result have it clean.
fn answer_of_subagent(details: &RawValue) -> Option<Value> {
    let details = details.get();
    if !details.starts_with("{\"status\"") || !details.contains("\"agentId\"") {
        return None;
    }
    serde_json::from_str::<Value>(details).ok()?.get_mut("content").map(Value::take)
}

/// Adds a piece of text. A user's record also holds what the harness put there, and a typed command is stored in tags.
fn add_said(text: String, speaker: Kind, events: &mut Events) {
    let tag = |name: &str| Some(text.split_once(&format!("<{name}>"))?.1.rsplit_once(&format!("</{name}>"))?.0);
    if speaker == Kind::User && INJECTED.iter().any(|start| text.trim_start().starts_with(start)) {
        events.add(Kind::Context, text);
    } else if speaker == Kind::User && text.starts_with("<command-") {
        let [name, arguments] = ["command-name", "command-args"].map(|name| tag(name).unwrap_or_default());
        events.add(Kind::User, format!("{name} {arguments}").trim());
    } else {
        events.add(speaker, text);
    }
}
