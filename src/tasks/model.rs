//! Tasks and jobs, as they are stored.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    #[default]
    Proposed,
    Coded,
    Reviewed,
    Done,
    NeedsHuman,
    Applied,
    Discarded,
    Cancelled,
}

impl Phase {
    pub fn is_closed(self) -> bool {
        matches!(self, Self::Applied | Self::Discarded | Self::Cancelled)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub id: TaskId,
    /// Ids start again in a new store, while worktrees and refs stay, so their names hold this too.
    pub nonce: String,
    pub title: String,
    pub brief: String,
    pub action: String,
    /// Its OpenSpec change.
    pub change: Option<String>,
    /// The task that has to be applied first.
    pub after: Option<TaskId>,
    /// Whether it waits for a person to start it.
    pub is_held: bool,
    /// How far the work has come. Never `needs-human`: an open question is what means that.
    pub progress: Phase,
    pub question: Option<String>,
    /// The step that an answer starts, where no job is waiting for it.
    pub resume: Option<Step>,
    /// How often it has been reworked.
    pub round: u32,
    /// Reworks since a person last had a say.
    pub unattended_reworks: u32,
    /// Failures of the current step.
    pub failures: u32,
    /// What the next worker has to deal with.
    pub feedback: String,
    /// Everything that a person has answered or asked for, for each later brief.
    pub guidance: Vec<String>,
    /// The snapshot of the user's files that the work starts from.
    pub base: Option<String>,
    /// The frozen change.
    pub commit: Option<String>,
    /// The commit that `task diff` last printed.
    pub shown: Option<String>,
    /// The commit that passed review.
    pub reviewed: Option<String>,
    /// Tells whether verify fails the same way twice.
    pub last_verify_failure: Option<String>,
    /// The coder's spec links, as written.
    pub spec_links: Option<String>,
    /// For an in-place action: the hash of each of OpenSpec's files before it began.
    pub baseline: Option<BTreeMap<String, String>>,
}

impl Task {
    pub fn unique_name(&self) -> String {
        format!("{}-{}", self.id, self.nonce)
    }

    pub fn phase(&self) -> Phase {
        if self.question.is_some() { Phase::NeedsHuman } else { self.progress }
    }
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Queued,
    Running,
    AwaitingInput,
    Completed,
    Failed,
    Timeout,
    Cancelled,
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
    pub state: State,
    pub owner: Option<Owner>,
    /// Proves a claim. Each claim gets a new one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// Who did it, for people: a backend and model, an agent's name, or `commands`.
    pub worker: Option<String>,
    #[schemars(with = "String")]
    pub created: Timestamp,
    pub question: Option<String>,
    pub options: Vec<String>,
    pub answer: Option<String>,
    /// The worker's last words, or why it failed.
    pub message: Option<String>,
    pub verdict: Option<Verdict>,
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
        let line = Some(self.line.to_string().replace('"', ""))
            .filter(|_| !self.line.is_null())
            .map(|line| format!(":{line}"));
        let place = self.file.as_ref().map(|file| format!("{file}{}: ", line.unwrap_or_default()));
        let severity = self.severity.as_ref().map(|severity| format!("[{severity}] "));
        write!(f, "{}{}{}", severity.unwrap_or_default(), place.unwrap_or_default(), self.message)
    }
}

/// A line of a task's timeline.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    #[schemars(with = "String")]
    pub time: Timestamp,
    pub task: TaskId,
    pub kind: String,
    pub text: String,
}

/// An attached agent.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attachment {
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

/// No other field is accepted, so no credential can be stored by accident.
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
