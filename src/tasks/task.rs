//! A task, as it is stored. Only [`super::flow`] changes its state.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::model::{Step, TaskId};
use super::repository::ObjectId;
use super::spending::Spending;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub id: TaskId,
    /// A random word for the name of its workspace, since ids start again in a new store.
    pub nonce: String,
    pub request: Request,
    pub state: State,
    pub attempts: Attempts,
    pub briefing: Briefing,
    pub work: Work,
    /// During a revision: the work that had passed, which cancelling returns to.
    pub passed: Option<Work>,
    /// The commit that `task diff` last printed.
    pub shown: Option<ObjectId>,
    /// What all its jobs have used.
    pub usage: Option<Spending>,
}

impl Task {
    pub fn unique_name(&self) -> String {
        format!("{}-{}", self.id, self.nonce)
    }

    /// Whether nothing is left to do with it: it is closed, or done with a report and no change.
    pub fn is_finished(&self) -> bool {
        self.state.is_closed() || (self.state == State::Done && self.work.commit.is_none())
    }

    /// The rounds whose change is not the current one, oldest first.
    pub fn earlier_rounds(&self) -> impl Iterator<Item = &Round> {
        self.work.rounds.iter().filter(|round| self.work.commit.as_ref().is_some_and(|now| *now != round.commit))
    }

    /// The snapshot that the work starts from.
    pub fn base(&self) -> Result<&ObjectId> {
        self.work.base.as_ref().with_context(|| format!("{} has no change yet", self.id))
    }

    /// The frozen change, or the snapshot while there is none.
    pub fn newest_commit(&self) -> Result<&ObjectId> {
        match &self.work.commit {
            Some(commit) => Ok(commit),
            None => self.base(),
        }
    }
}

/// What the person asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Request {
    pub title: String,
    pub brief: String,
    pub action: String,
    /// The name of the OpenSpec change that the task belongs to.
    pub change: Option<String>,
    /// The task that has to be applied first.
    pub after: Option<TaskId>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", tag = "is")]
pub enum State {
    /// It waits for a person to start it.
    #[default]
    Held,
    /// It waits for the task that it comes after.
    Waiting,
    /// A job is queued or running.
    Working {
        step: Step,
    },
    /// A rate limit stopped `step`, which starts again by itself.
    Paused {
        step: Step,
        #[schemars(with = "String")]
        until: Timestamp,
    },
    /// A worker has put a question, and its job stays open.
    Asking {
        step: Step,
        question: Question,
    },
    /// It cannot go on by itself. A retry would start `step`.
    Stuck {
        step: Step,
        why: String,
    },
    Done,
    /// The change is in the user's files or, with a `branch`, on that branch alone.
    Applied {
        branch: Option<String>,
    },
    Discarded,
    Cancelled,
}

impl State {
    pub fn phase(&self) -> Phase {
        match self {
            Self::Working { step: Step::Review } | Self::Paused { step: Step::Review, .. } => Phase::Coded,
            Self::Working { step: Step::Verify } | Self::Paused { step: Step::Verify, .. } => Phase::Reviewed,
            Self::Held | Self::Waiting | Self::Working { .. } | Self::Paused { .. } => Phase::Proposed,
            Self::Asking { .. } | Self::Stuck { .. } => Phase::NeedsHuman,
            Self::Done => Phase::Done,
            Self::Applied { .. } => Phase::Applied,
            Self::Discarded => Phase::Discarded,
            Self::Cancelled => Phase::Cancelled,
        }
    }

    pub fn is_closed(&self) -> bool {
        self.phase().is_closed()
    }

    /// Whether it goes on with no word from a person.
    pub fn moves_by_itself(&self) -> bool {
        matches!(self, Self::Waiting | Self::Working { .. } | Self::Paused { .. })
    }

    pub fn paused_until(&self) -> Option<Timestamp> {
        match self {
            Self::Paused { until, .. } => Some(*until),
            _ => None,
        }
    }

    /// The step that is open, or that a retry would start.
    pub fn step(&self) -> Option<Step> {
        match self {
            Self::Working { step }
            | Self::Paused { step, .. }
            | Self::Asking { step, .. }
            | Self::Stuck { step, .. } => Some(*step),
            _ => None,
        }
    }

    /// What the person is asked, or why the task is stuck.
    pub fn question(&self) -> Option<&str> {
        match self {
            Self::Asking { question, .. } => Some(&question.text),
            Self::Stuck { why, .. } => Some(why),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    pub text: String,
    /// What the worker wrote that led up to it.
    pub context: String,
}

/// A task's state as people and programs are told it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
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

/// How the work has gone so far, which decides when to stop and ask a person.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attempts {
    /// Whether any worker has had the task.
    pub has_started: bool,
    /// How often it has been reworked.
    pub round: u32,
    /// Reworks since a person last had a say.
    pub unattended_reworks: u32,
    /// Why the current step failed, if it has once.
    pub failure: Option<String>,
    /// How often in a row a rate limit has paused it.
    #[serde(default)]
    pub pauses: u32,
    /// The step that rejected the frozen change.
    pub rejected_by: Option<Step>,
    /// Tells whether verify fails the same way twice.
    pub last_verify_failure: Option<String>,
}

/// What later workers are told beside the request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Briefing {
    /// What the next worker has to deal with.
    pub feedback: String,
    /// Everything that a person has answered or asked for.
    pub guidance: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Work {
    /// The snapshot of the user's files that the work starts from.
    pub base: Option<ObjectId>,
    /// The frozen change.
    pub commit: Option<ObjectId>,
    /// The files of `commit` in which a revision met a conflict that the coder has yet to resolve.
    pub conflicts: Vec<String>,
    /// The coder's spec links, as written.
    pub spec_links: Option<String>,
    /// For an in-place action: the hash of each of OpenSpec's files before it began.
    pub baseline: Option<BTreeMap<String, String>>,
    /// What an apply that has begun to write set out to do.
    pub applying: Option<Intent>,
    /// What the coder has handed in so far, oldest first.
    #[serde(default)]
    pub rounds: Vec<Round>,
}

/// The change as the coder left it in one round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Round {
    pub number: u32,
    pub base: ObjectId,
    pub commit: ObjectId,
}

/// The user's files before and after an apply, as trees.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Intent {
    pub from: ObjectId,
    pub to: ObjectId,
}
