//! What follows when a job ends. This is the whole loop, and it touches nothing but the task.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::model::{Phase, Ruling, State, Step, Task, Verdict, name_of};
use crate::files::Digest;

pub enum Outcome {
    /// The worktree, frozen. No commit means that it holds no change at all.
    Coded {
        commit: Option<String>,
        spec_links: Option<String>,
    },
    Judged(Verdict),
    /// An in-place action's check holds. It may have made a change, and so named it.
    Checked {
        change: Option<String>,
    },
    /// No worker could do better: something is missing or misconfigured.
    Environment(String),
    Failed(String),
    TimedOut(String),
}

impl Outcome {
    pub fn state(&self) -> State {
        match self {
            Self::Coded { .. } | Self::Judged(_) | Self::Checked { .. } => State::Completed,
            Self::Environment(_) | Self::Failed(_) => State::Failed,
            Self::TimedOut(_) => State::Timeout,
        }
    }
}

/// Returns the step to queue next, if any. `is_reviewed` is false for a preview.
pub fn advance(task: &mut Task, ended: Step, outcome: &Outcome, is_reviewed: bool, max_reworks: u32) -> Option<Step> {
    let failures = std::mem::take(&mut task.failures);
    match outcome {
        Outcome::Coded { commit: None, .. } => escalate(task, Step::Code, "the coder changed nothing".into()),
        Outcome::Coded { commit, spec_links } => {
            (task.commit, task.reviewed) = (commit.clone(), None);
            task.spec_links = spec_links.clone().or(task.spec_links.take());
            task.progress = if is_reviewed { Phase::Coded } else { Phase::Done };
            is_reviewed.then_some(Step::Review)
        }
        Outcome::Judged(verdict) if task.commit.as_ref() != Some(&verdict.commit) => Some(Step::Review),
        Outcome::Judged(verdict) if verdict.verdict == Ruling::NeedsRework => rework(task, ended, verdict, max_reworks),
        Outcome::Judged(_) if ended == Step::Review => {
            (task.reviewed, task.progress) = (task.commit.clone(), Phase::Reviewed);
            Some(Step::Verify)
        }
        Outcome::Judged(_) if task.reviewed != task.commit => Some(Step::Review),
        Outcome::Judged(_) | Outcome::Checked { .. } => {
            if let Outcome::Checked { change: Some(change) } = outcome {
                task.change = Some(change.clone());
            }
            (task.progress, task.feedback) = (Phase::Done, String::new());
            None
        }
        Outcome::Environment(reason) => escalate(task, ended, reason.clone()),
        Outcome::Failed(_) | Outcome::TimedOut(_) if failures == 0 => {
            task.failures = 1;
            Some(ended)
        }
        Outcome::Failed(reason) | Outcome::TimedOut(reason) => {
            escalate(task, ended, format!("the {} step failed twice: {reason}", name_of(ended)))
        }
    }
}

fn rework(task: &mut Task, ended: Step, verdict: &Verdict, max_reworks: u32) -> Option<Step> {
    let findings: String = verdict.findings.iter().map(|finding| format!("\n- {finding}")).collect();
    task.feedback = format!("The {} step rejected the change: {}{findings}", name_of(ended), verdict.summary);
    task.progress = Phase::Proposed;
    if ended == Step::Verify {
        let way = Some(way_of_failing(&task.feedback));
        if std::mem::replace(&mut task.last_verify_failure, way.clone()) == way {
            return escalate(task, Step::Code, format!("verify failed the same way twice: {}", verdict.summary));
        }
    }
    if task.unattended_reworks >= max_reworks {
        return escalate(
            task,
            Step::Code,
            format!(
                "it is still rejected after {}: {}",
                crate::text::count(max_reworks as usize, "rework"),
                verdict.summary
            ),
        );
    }
    (task.round, task.unattended_reworks) = (task.round + 1, task.unattended_reworks + 1);
    Some(Step::Code)
}

/// The same for two outputs that differ only in times, process ids and addresses.
fn way_of_failing(output: &str) -> String {
    static VARYING: LazyLock<Regex> =
        LazyLock::new(|| crate::text::regex(r"\d+(\.\d+)? ?(ms|s)\b|\d+[.:]\d+|0x[[:xdigit:]]+|\d{4,}"));
    Digest::of(&VARYING.replace_all(output.as_bytes(), b"")).short()
}

pub fn escalate(task: &mut Task, resume: Step, why: String) -> Option<Step> {
    (task.question, task.resume) = (Some(why), Some(resume));
    None
}
