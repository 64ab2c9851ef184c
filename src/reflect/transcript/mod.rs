//! Reads any harness's session as one stream of events.
//!
//! A first pass finds which records are on the live branch, and a second reads only those. Neither holds the file.

mod branch;
mod claude;
mod codex;
pub mod compact;
pub mod find;
mod gemini;
mod lines;
pub mod native_report;
mod opencode;
mod pi;
mod recognise;

use std::collections::{HashSet, VecDeque};
use std::fs::File;

use anyhow::{Context, Result};
use camino::Utf8Path;
use find::{Finder, Session};
use lines::Span;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::files::shown;
use crate::secrets;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Typed by a person.
    User,
    Assistant,
    ToolCall,
    ToolResult,
    Compaction,
    /// Put into the conversation by the harness.
    Context,
}

/// A line of `gstack transcript --format jsonl`.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub time: Option<String>,
    pub kind: Kind,
    /// For a tool call, the tool's name and then its input.
    pub text: String,
    /// Pairs a result with its call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schemars(default)]
    pub is_error: bool,
    /// The subagent whose event it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
}

/// The events of one record, which share its time.
#[derive(Default)]
struct Events {
    time: Option<String>,
    list: Vec<Event>,
}

impl Events {
    fn add(&mut self, kind: Kind, text: impl Into<String>) {
        let text = text.into();
        if !text.trim().is_empty() {
            self.list.push(self.event(kind, text));
        }
    }

    fn call(&mut self, id: &Value, tool: &Value, input: &Value) {
        let input = input.as_str().map_or_else(|| input.to_string(), String::from);
        let call = self.event(Kind::ToolCall, format!("{} {input}", tool.as_str().unwrap_or("tool")));
        self.list.push(Event { call_id: id.as_str().map(String::from), ..call });
    }

    fn result(&mut self, id: &Value, text: String, is_error: bool) {
        let result = self.event(Kind::ToolResult, text);
        self.list.push(Event { call_id: id.as_str().map(String::from), is_error, ..result });
    }

    fn event(&self, kind: Kind, text: String) -> Event {
        Event { time: self.time.clone(), kind, text, call_id: None, is_error: false, agent: None }
    }
}

/// Content as harnesses store it: text, or a list of parts of which some have text.
fn text_of(content: Value) -> String {
    match content {
        Value::String(text) => text,
        Value::Array(parts) => {
            let mut texts: Vec<_> = parts.into_iter().map(text_of).filter(|text| !text.is_empty()).collect();
            // Most content has one part, which need not be copied.
            if texts.len() == 1 { texts.remove(0) } else { texts.join("\n") }
        }
        Value::Object(mut part) => match part.swap_remove("text") {
            Some(text) => text_of(text),
            None if part.get("type").is_some_and(|kind| kind == "image") => "[image]".into(),
            None => String::new(),
        },
        _ => String::new(),
    }
}

/// The records to read, in order.
#[derive(Default)]
struct Index {
    live: Vec<Span>,
    skipped: Skipped,
}

#[derive(Clone, Copy, Default)]
pub struct Skipped {
    pub damaged: usize,
    /// Records on branches that were rewound.
    pub abandoned: usize,
}

trait Format: Sync {
    /// The name of its adapter.
    fn harness(&self) -> &'static str;
    /// Whether the start of a file is in this format.
    fn recognises(&self, start: &str) -> bool;
    fn index(&self, file: &File) -> Result<Index>;
    fn events(&self, record: &[u8], events: &mut Events) -> serde_json::Result<()>;
    /// Every session that may be the project's, or with `id` have that id, in any order.
    fn candidates(&self, finder: &Finder, id: Option<&str>) -> Result<Vec<Session>>;
    /// Whether a candidate really is the project's own. It may be slow.
    fn confirm(&self, _finder: &Finder, _session: &Session) -> bool {
        true
    }
    fn subagents(&self, _finder: &Finder, _path: &Utf8Path) -> Result<Vec<Session>> {
        Ok(Vec::new())
    }
}

/// In the order that a file is tried for them. The format with the loosest signs comes last.
const FORMATS: [&dyn Format; 5] = [&pi::Pi, &codex::Codex, &gemini::Gemini, &opencode::Opencode, &claude::Claude];

/// How much of a session to read.
#[derive(Clone, Copy)]
pub enum Extent {
    OwnEvents,
    WithSubagents,
}

/// Reads a session. `render` runs on many threads, and `take` gets its results in order until it returns false.
pub fn read<T: Send>(
    finder: &Finder,
    session: &Session,
    extent: Extent,
    render: &(impl Fn(Event) -> T + Sync),
    take: &mut impl FnMut(Vec<T>) -> Result<bool>,
) -> Result<Skipped> {
    let mut skipped = Skipped::default();
    // Each session that is still to be read, with the id of its subagent if it is one's.
    let mut queue = VecDeque::from([(session.clone(), None)]);
    let mut seen = HashSet::from([session.id.clone()]);
    while let Some((session, agent)) = queue.pop_front() {
        let (path, _export) = finder.file_of(&session)?;
        let file = File::open(&path).with_context(|| format!("cannot read {}", shown(&path)))?;
        let index = session.format.index(&file).with_context(|| format!("cannot read {}", shown(&path)))?;
        let events_of = |record: &[u8]| {
            let mut events = Events::default();
            session.format.events(record, &mut events).ok()?;
            Some(events.list)
        };
        let of_record = |record: &[u8]| {
            let events = crate::json::parse_mended(record, events_of)?;
            let masked = |event: Event| Event { text: secrets::mask(event.text), agent: agent.clone(), ..event };
            Some(events.into_iter().map(masked).map(render).collect::<Vec<_>>())
        };
        skipped.damaged += index.skipped.damaged;
        skipped.abandoned += index.skipped.abandoned;
        for batch in lines::batches(&index.live) {
            let records = lines::map_spans(&file, batch, &of_record)?;
            skipped.damaged += records.iter().filter(|events| events.is_none()).count();
            if !take(records.into_iter().flatten().flatten().collect())? {
                return Ok(skipped);
            }
        }
        if let Extent::WithSubagents = extent {
            for inner in session.format.subagents(finder, &path)? {
                if seen.insert(inner.id.clone()) {
                    queue.push_back((inner.clone(), Some(inner.id)));
                }
            }
        }
    }
    Ok(skipped)
}
