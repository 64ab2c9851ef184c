//! What a person may do with a task, for the command line and the board alike.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::tasks::Refused;
use crate::tasks::model::{Step, name_of};
use crate::tasks::task::{State, Task};

/// What a person may decide about a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Start,
    Edit,
    Answer,
    Retry,
    Accept,
    Apply,
    Revise,
    Cancel,
    Discard,
}

/// Who holds a task's open job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    /// A headless worker, or nobody.
    NoAgent,
    Agent,
    SilentAgent,
}

impl Decision {
    pub(super) const ALL: [Self; 9] = [
        Self::Start,
        Self::Edit,
        Self::Answer,
        Self::Retry,
        Self::Accept,
        Self::Apply,
        Self::Revise,
        Self::Cancel,
        Self::Discard,
    ];

    /// The decisions that a person can make now.
    pub fn possible(task: &Task, holder: Holder) -> Vec<Self> {
        Self::ALL.into_iter().filter(|decision| decision.is_possible(task, holder)).collect()
    }

    fn is_possible(self, task: &Task, holder: Holder) -> bool {
        let state = &task.state;
        let is_stuck = matches!(state, State::Stuck { .. });
        match self {
            Self::Start => *state == State::Held,
            Self::Edit => !task.attempts.has_started && !state.is_closed(),
            Self::Answer => state.question().is_some() || holder == Holder::SilentAgent,
            Self::Retry => is_stuck || state.paused_until().is_some() || holder == Holder::SilentAgent,
            Self::Accept => match state {
                State::Asking { step: Step::Review, .. } | State::Stuck { step: Step::Review, .. } => true,
                _ => state.step() == Some(Step::Code) && task.attempts.rejected_by == Some(Step::Review),
            },
            Self::Apply => *state == State::Done && task.work.commit.is_some(),
            Self::Revise => *state == State::Done || is_stuck,
            Self::Cancel => !state.is_closed(),
            Self::Discard => !state.is_closed() || *state == State::Cancelled,
        }
    }

    /// Fails, with the rule that stands against it, unless a person can make this decision now.
    pub fn require(self, task: &Task, holder: Holder) -> Result<(), Refused> {
        if self.is_possible(task, holder) {
            return Ok(());
        }
        let rule = match self {
            Self::Start => "only a task that was saved for later can be started",
            Self::Edit => "only a task that no worker has started can be edited",
            Self::Answer => "it has no open question",
            Self::Retry if matches!(task.state, State::Asking { .. }) => {
                &format!("it has an open question, and `gstack task answer {} TEXT` carries on", task.id)
            }
            Self::Retry => "only a task that is stuck or paused, or whose agent is silent, can be retried",
            Self::Accept => "only a change that its reviewer rejected, or could not judge, can be accepted",
            Self::Apply if task.state == State::Done => "it works in place, so it has no change to apply",
            Self::Apply => "only a change that is done can be applied",
            Self::Revise => "only a task that is done, or stuck with no question from a worker, can be revised",
            Self::Cancel | Self::Discard => "it is closed already",
        };
        Err(Refused(format!("{} is {}; {rule}", task.id, name_of(task.state.phase()))))
    }
}
