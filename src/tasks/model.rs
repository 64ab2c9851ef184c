//! Ids, jobs, verdicts, timelines and attached agents, as they are stored.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::spending::Spending;

/// A row's number, written with the letter of its kind: `t7`, `j12`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(into = "String", try_from = "String")]
#[schemars(inline)]
pub struct Id<const LETTER: char>(pub i64);

pub type TaskId = Id<'t'>;
pub type JobId = Id<'j'>;

impl<const LETTER: char> fmt::Display for Id<LETTER> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{LETTER}{}", self.0)
    }
}

impl<const LETTER: char> FromStr for Id<LETTER> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.trim().to_lowercase().trim_start_matches(LETTER).parse::<u32>();
        number.map(|number| Self(number.into())).map_err(|_| format!("`{text}` is no id such as {LETTER}1"))
    }
}

impl<const LETTER: char> TryFrom<String> for Id<LETTER> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl<const LETTER: char> From<Id<LETTER>> for String {
    fn from(id: Id<LETTER>) -> Self {
        id.to_string()
    }
}

/// The name that a unit variant has in JSON.
pub fn name_of(variant: impl Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|name| Some(name.as_str()?.to_owned())).unwrap_or_default()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    Code,
    Review,
    Verify,
    /// An in-place action that changes nothing.
    Read,
    /// An in-place action that writes.
    Write,
}

impl Step {
    /// Whether it runs in the project itself, and not in a workspace.
    pub fn is_in_place(self) -> bool {
        matches!(self, Self::Read | Self::Write)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum JobState {
    Queued,
    Running,
    AwaitingInput,
    Completed,
    Failed,
    Timeout,
    /// A rate limit ended it. A new job follows when the pause is over.
    RateLimited,
    Cancelled,
}

impl JobState {
    /// Whether someone has claimed the job and not ended it.
    pub fn is_held(self) -> bool {
        matches!(self, Self::Running | Self::AwaitingInput)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Owner {
    /// A `dispatch` or `board` process, by the name of its lock.
    Runner(String),
    /// An attached agent, by its session.
    Agent(String),
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    pub id: JobId,
    pub task: TaskId,
    pub step: Step,
    pub state: JobState,
    pub owner: Option<Owner>,
    /// Proves that a call comes from whoever claimed the job. Each claim gets a new one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// Who did it, for people: a backend and model, an agent's name, `commands` or `person`.
    pub worker: Option<String>,
    #[schemars(with = "String")]
    pub created: Timestamp,
    /// When it was last claimed.
    #[schemars(with = "Option<String>")]
    pub started: Option<Timestamp>,
    pub usage: Option<Spending>,
    pub question: Option<String>,
    pub options: Vec<String>,
    pub answer: Option<String>,
    /// The worker's last words, the text before its question, or why it failed.
    pub message: Option<String>,
    pub verdict: Option<Verdict>,
}

impl Job {
    /// Whether the attached agent with this session has claimed it.
    pub fn is_held_by(&self, session: &str) -> bool {
        matches!(&self.owner, Some(Owner::Agent(own)) if own == session)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    pub verdict: Ruling,
    #[serde(default)]
    pub summary: String,
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// The commit that was judged. gstack sets it, whatever the worker says.
    #[serde(default)]
    pub commit: String,
    /// Whether gstack ran the checks itself. If not, this is a worker's word.
    #[serde(default)]
    pub measured: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Ruling {
    Pass,
    NeedsRework,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Finding {
    pub severity: Option<String>,
    pub message: String,
    pub file: Option<String>,
    /// Models write a number or a range.
    pub line: serde_json::Value,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(severity) = &self.severity {
            write!(f, "[{severity}] ")?;
        }
        match (&self.file, &self.line) {
            (Some(file), serde_json::Value::Null) => write!(f, "{file}: ")?,
            (Some(file), line) => write!(f, "{file}:{}: ", line.to_string().replace('"', ""))?,
            (None, _) => {}
        }
        f.write_str(&self.message)
    }
}

/// A line of a task's timeline.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TimelineEntry {
    #[schemars(with = "String")]
    pub time: Timestamp,
    pub task: TaskId,
    pub kind: String,
    pub text: String,
}

/// A coding agent that a person has attached to the queue.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AttachedAgent {
    pub id: String,
    pub name: String,
    #[schemars(with = "String")]
    pub heartbeat: Timestamp,
    /// While a wait is open, this stays a little ahead of the clock.
    #[schemars(with = "Option<String>")]
    pub waiting_until: Option<Timestamp>,
    #[schemars(with = "Option<(String, Mcps)>")]
    pub mcps: Option<(Timestamp, Mcps)>,
}

/// An agent's MCP servers. No other field is accepted, so no credential can be stored by accident.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mcps {
    pub supported: bool,
    #[serde(default)]
    pub connections: Vec<Connection>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Connection {
    pub name: String,
    pub status: ConnectionStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ConnectionStatus {
    Connected,
    Disconnected,
    Unavailable,
    Unknown,
}
