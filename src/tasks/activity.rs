//! What a task's workers do while they run: their tool calls, their text, and the output of commands.
//!
//! It has a database of its own, so that a stream of output wakes nobody who waits for the queue to change.

use std::collections::VecDeque;

use anyhow::Result;
use camino::Utf8Path;
use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Queue;
use super::database::Database;
use super::model::{TaskId, name_of};
use crate::json::{items, text};
use crate::spawn::progress::Progress;
use crate::{secrets, text};

const FILE: &str = "activity.sqlite";
const VERSION: u32 = 1;
const SCHEMA: &str = "
    CREATE TABLE entries (id INTEGER PRIMARY KEY AUTOINCREMENT, task INTEGER NOT NULL, time TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL);
    CREATE INDEX entries_by_task ON entries (task, id);";
/// How many of a task's newest entries are kept.
const ENTRIES: usize = 1000;
const ENTRY_BYTES: usize = 1000;
/// How much of a line is masked. It is far more than is kept, since half a credential would not be recognised.
const MASKED_BYTES: usize = 16 * ENTRY_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A job starts.
    Step,
    Text,
    Tool,
    /// A backend tries a request again.
    Retry,
    /// A `setup` or `verify` command starts.
    Command,
    Output,
}

/// One line of a task's activity.
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    /// A later entry has a higher id.
    pub id: i64,
    pub time: Timestamp,
    pub kind: Kind,
    pub text: String,
}

pub struct Activity(Database);

impl Queue {
    pub fn activity(&self) -> Result<Activity> {
        Ok(Activity(Database::open(&self.path(FILE)?, SCHEMA, VERSION)?))
    }
}

impl Activity {
    /// Changes whenever another connection has written.
    pub fn revision(&self) -> Result<i64> {
        self.0.revision()
    }

    /// A task's entries that are newer than the one with the id `after`, oldest first.
    pub fn since(&self, task: TaskId, after: i64) -> Result<Vec<Entry>> {
        self.select("task = ? AND id > ? ORDER BY id", [task.0, after])
    }

    pub fn latest(&self, task: TaskId) -> Result<Option<Entry>> {
        Ok(self.select("task = ? ORDER BY id DESC LIMIT 1", [task.0])?.pop())
    }

    fn select(&self, condition: &str, parameters: impl rusqlite::Params) -> Result<Vec<Entry>> {
        let entry = "json_object('id', id, 'time', time, 'kind', kind, 'text', text)";
        self.0.rows(&format!("SELECT {entry} FROM entries WHERE {condition}"), parameters)
    }

    pub fn forget(&self, task: TaskId) -> Result<()> {
        self.0.execute("DELETE FROM entries WHERE task = ?", [task.0])?;
        Ok(())
    }

    fn append(&self, task: TaskId, lines: Vec<(Kind, String)>) -> Result<()> {
        let time = Timestamp::now().to_string();
        self.0.write(|| {
            let mut insert = self.0.prepare_cached("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?)")?;
            for (kind, line) in lines {
                insert.execute(params![task.0, time, name_of(kind), line])?;
            }
            let newest_to_go = "SELECT id FROM entries WHERE task = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2";
            let trim = format!("DELETE FROM entries WHERE task = ?1 AND id <= ({newest_to_go})");
            self.0.prepare_cached(&trim)?.execute([task.0, ENTRIES as i64])?;
            Ok(())
        })
    }
}

/// Gathers a worker's activity, and stores it in batches.
pub struct Recorder {
    activity: Activity,
    task: TaskId,
    /// The folder that the worker is in. Paths are shown from there.
    folder: String,
    unsaved: VecDeque<(Kind, String)>,
    /// A private key takes many lines, and only its first and last give it away.
    is_in_a_key: bool,
}

impl Recorder {
    pub fn new(queue: &Queue, task: TaskId, folder: &Utf8Path) -> Result<Self> {
        let activity = queue.activity()?;
        Ok(Self { activity, task, folder: format!("{folder}/"), unsaved: VecDeque::new(), is_in_a_key: false })
    }

    /// Adds an entry for each line of `text`.
    pub fn add(&mut self, kind: Kind, text: &str) {
        for line in text.lines() {
            let is_part_of_a_key = self.follow_key(line);
            // A progress bar draws over itself, so only its last state counts.
            let line = line.rsplit('\r').next().unwrap_or_default();
            let line = anstream::adapter::strip_str(&line[..line.floor_char_boundary(MASKED_BYTES)]).to_string();
            if line.trim().is_empty() {
                continue;
            }
            if self.unsaved.len() == ENTRIES {
                self.unsaved.pop_front();
            }
            self.unsaved.push_back((kind, if is_part_of_a_key { "[masked]".into() } else { line }));
        }
    }

    /// Whether `line` belongs to a private key.
    fn follow_key(&mut self, line: &str) -> bool {
        let names_a_key = line.contains("PRIVATE KEY");
        if names_a_key && line.contains("-----BEGIN") {
            self.is_in_a_key = !line.contains("-----END");
            return true;
        }
        if self.is_in_a_key && line.contains("-----END") {
            self.is_in_a_key = false;
            return true;
        }
        // A text that only mentions a key's first line has no last one, and the rest of it must stay readable.
        self.is_in_a_key && may_be_base64(line)
    }

    pub fn add_progress(&mut self, progress: &Progress) {
        match progress {
            Progress::Text(text) => self.add(Kind::Text, text),
            Progress::Retry(why) => self.add(Kind::Retry, why),
            Progress::Tool { name, input } => {
                let call = describe_call(name, input).replace(&self.folder, "");
                self.add(Kind::Tool, &text::squeeze(&call));
                // A search for keys names their first line and never their last.
                self.is_in_a_key = false;
            }
        }
    }

    /// Stores what has been added, masked and cut. Activity is only there to be watched, so losing some fails no job.
    pub fn save(&mut self) {
        if !self.unsaved.is_empty() {
            let masked = self.unsaved.drain(..).map(|(kind, line)| (kind, secrets::excerpt(&line, ENTRY_BYTES)));
            self.activity.append(self.task, masked.collect()).ok();
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.save();
    }
}

/// Whether `line` is a single word, or has a long run of the characters that a key is written in.
fn may_be_base64(line: &str) -> bool {
    const RUN: usize = 16;
    let mut runs = line.split(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c));
    !line.trim().contains(' ') || runs.any(|run| run.len() >= RUN)
}

/// The tool's name, and what it works on. What it writes is left out.
fn describe_call(name: &str, input: &Value) -> String {
    const SUBJECTS: [&str; 9] =
        ["command", "pattern", "file_path", "filePath", "path", "dir_path", "query", "url", "description"];
    let subject = match SUBJECTS.iter().find_map(|key| input[key].as_str()) {
        Some(subject) => subject.to_owned(),
        None => items(&input["changes"]).iter().map(|change| text(&change["path"])).collect::<Vec<_>>().join(", "),
    };
    format!("{name} {subject}")
}
