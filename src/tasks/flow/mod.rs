//! The state machine: what each event does to a task, a person's decisions included. It touches nothing else.

mod decision;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

pub use decision::{Decision, Holder};
use jiff::{SignedDuration, Timestamp};
use regex::bytes::Regex;

use super::Refused;
use super::actions::Action;
use super::model::{JobState, Ruling, Step, Verdict, name_of};
use super::repository::ObjectId;
use super::task::{Question, Round, State, Task, Work};
use crate::files::Digest;
use crate::text;

/// Where a backend does not say when its limit lifts, the pauses double from the first to the longest.
const FIRST_PAUSE: SignedDuration = SignedDuration::from_mins(1);
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_mins(30);
/// A rate limit that outlasts so many pauses is likely an account with no credit.
const MOST_PAUSES: u32 = 20;

#[derive(Clone, Debug)]
pub enum Event {
    Claimed,
    Asked(Question),
    Ended(Outcome),
    PauseEnded,
    /// The task that this one comes after is in the user's files.
    PredecessorLanded,
    /// The task that this one comes after will never be in the user's files, for this reason.
    PredecessorLost(String),
    Start,
    Edit {
        title: String,
        brief: String,
    },
    Answer(String),
    Retry,
    Accept,
    /// `work` is the task's work, moved onto the user's files as they are now. `notice` tells the coder of conflicts.
    Revise {
        request: String,
        work: Work,
        notice: String,
    },
    Apply {
        branch: Option<String>,
    },
    Cancel,
    Discard,
}

impl Event {
    fn decision(&self) -> Option<Decision> {
        match self {
            Self::Claimed
            | Self::Asked(_)
            | Self::Ended(_)
            | Self::PauseEnded
            | Self::PredecessorLanded
            | Self::PredecessorLost(_) => None,
            Self::Start => Some(Decision::Start),
            Self::Edit { .. } => Some(Decision::Edit),
            Self::Answer(_) => Some(Decision::Answer),
            Self::Retry => Some(Decision::Retry),
            Self::Accept => Some(Decision::Accept),
            Self::Revise { .. } => Some(Decision::Revise),
            Self::Apply { .. } => Some(Decision::Apply),
            Self::Cancel => Some(Decision::Cancel),
            Self::Discard => Some(Decision::Discard),
        }
    }
}

/// How a job ended.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// The workspace, frozen. No commit means that it holds no change at all.
    Coded {
        commit: Option<ObjectId>,
        spec_links: Option<String>,
    },
    /// The coder left a revision's conflicts in these files.
    Unresolved(Vec<String>),
    Judged(Verdict),
    /// An in-place action's check holds. It may have made an OpenSpec change, and so named it.
    Checked {
        change: Option<String>,
    },
    /// No worker could do better: something is missing or misconfigured.
    Environment(String),
    /// A provider turned the worker away at `time`. It may have said when its limit `lifts`.
    RateLimited {
        why: String,
        time: Timestamp,
        lifts: Option<Timestamp>,
    },
    Failed(String),
    TimedOut(String),
}

impl Outcome {
    pub fn job_state(&self) -> JobState {
        match self {
            Self::Coded { .. } | Self::Unresolved(_) | Self::Judged(_) | Self::Checked { .. } => JobState::Completed,
            Self::Environment(_) | Self::Failed(_) => JobState::Failed,
            Self::TimedOut(_) => JobState::Timeout,
            Self::RateLimited { .. } => JobState::RateLimited,
        }
    }
}

/// What the machine needs to know beside the task.
pub struct Facts<'a> {
    pub action: &'a Action,
    pub max_reworks: u32,
    pub holder: Holder,
}

/// What has to happen to the task's jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Nothing,
    /// Queue a new job, in place of any that is open.
    Queue(Step),
    /// Take the open job from its holder, and queue it again.
    Requeue,
    /// Let the agent that holds the open job carry on.
    Resume,
    /// Cancel the open job, if there is one.
    Stop,
}

/// Changes `task` as `event` demands. After a refusal it is as it was.
pub fn advance(task: &mut Task, event: Event, facts: &Facts) -> Result<Effect, Refused> {
    if let Some(decision) = event.decision() {
        decision.require(task, facts.holder)?;
    }
    let first_step = facts.action.step;
    let step = task.state.step().unwrap_or(first_step);
    let has_open_job = matches!(task.state, State::Working { .. } | State::Asking { .. });
    let effect = match event {
        Event::Claimed | Event::Asked(_) | Event::Ended(_) if !has_open_job => {
            return Err(Refused(format!("{} is {}; it has no open job", task.id, name_of(task.state.phase()))));
        }
        Event::Claimed => {
            task.attempts.has_started = true;
            Effect::Nothing
        }
        Event::Asked(question) => {
            task.attempts.pauses = 0;
            enter(task, State::Asking { step, question })
        }
        Event::Ended(outcome) => end(task, step, outcome, facts),
        Event::PauseEnded if task.state.paused_until().is_some() => work_on(task, step),
        Event::PauseEnded => Effect::Nothing,
        Event::PredecessorLanded | Event::PredecessorLost(_) if !matches!(task.state, State::Held | State::Waiting) => {
            Effect::Nothing
        }
        Event::PredecessorLanded => {
            task.request.after = None;
            if task.state == State::Waiting { work_on(task, first_step) } else { Effect::Nothing }
        }
        Event::PredecessorLost(why) => {
            task.request.after = None;
            enter(task, State::Stuck { step: first_step, why })
        }
        Event::Start if task.request.after.is_some() => enter(task, State::Waiting),
        Event::Start => work_on(task, first_step),
        Event::Edit { title, brief } => {
            (task.request.title, task.request.brief) = (title, brief);
            Effect::Nothing
        }
        Event::Answer(answer) => {
            task.briefing.guidance.push(guidance_from(&task.state, &answer));
            carry_on(task, step, facts.holder)
        }
        Event::Retry => carry_on(task, step, facts.holder),
        Event::Accept => {
            forgive(task);
            task.attempts.rejected_by = None;
            task.briefing.feedback.clear();
            work_on(task, Step::Verify)
        }
        Event::Revise { request, work, notice } => {
            revise(task, &request, work, &notice);
            work_on(task, first_step)
        }
        Event::Apply { branch } => {
            task.work.applying = None;
            enter(task, State::Applied { branch })
        }
        Event::Cancel => {
            task.state = State::Cancelled;
            if let Some(passed) = task.passed.take() {
                (task.work, task.state) = (passed, State::Done);
                task.briefing.feedback.clear();
            }
            Effect::Stop
        }
        Event::Discard => {
            task.state = State::Discarded;
            Effect::Stop
        }
    };
    Ok(effect)
}

fn enter(task: &mut Task, state: State) -> Effect {
    task.state = state;
    Effect::Nothing
}

fn work_on(task: &mut Task, step: Step) -> Effect {
    task.state = State::Working { step };
    Effect::Queue(step)
}

fn get_stuck(task: &mut Task, step: Step, why: String) -> Effect {
    enter(task, State::Stuck { step, why })
}

fn finish(task: &mut Task) -> Effect {
    task.passed = None;
    task.briefing.feedback.clear();
    enter(task, State::Done)
}

/// A person has had a say, so the limits on failures and reworks count anew.
fn forgive(task: &mut Task) {
    task.attempts.unattended_reworks = 0;
    task.attempts.last_verify_failure = None;
    task.attempts.failure = None;
    task.attempts.pauses = 0;
}

fn guidance_from(state: &State, answer: &str) -> String {
    let exchange = |question: &str| format!("The user was asked: {question}\nThey answered: {answer}");
    match state {
        State::Asking { question, .. } if !question.context.is_empty() => {
            format!("An earlier worker wrote: {}\n{}", question.context, exchange(&question.text))
        }
        State::Asking { question, .. } => exchange(&question.text),
        State::Stuck { why, .. } => exchange(why),
        _ => format!("An earlier agent went silent, and its work stays. The user says: {answer}"),
    }
}

/// Goes on with `step` after an answer or a retry.
fn carry_on(task: &mut Task, step: Step, holder: Holder) -> Effect {
    if task.state.paused_until().is_some() {
        return work_on(task, step);
    }
    if matches!(task.state, State::Stuck { .. }) {
        if step == Step::Code && task.work.commit.is_some() {
            task.attempts.round += 1;
        }
        forgive(task);
        return work_on(task, step);
    }
    task.state = State::Working { step };
    // A headless worker's run ended with its question, so only an agent that is still there can resume.
    if holder == Holder::Agent { Effect::Resume } else { Effect::Requeue }
}

fn revise(task: &mut Task, request: &str, work: Work, notice: &str) {
    let earlier = std::mem::replace(&mut task.work, work);
    if task.state == State::Done {
        task.passed = Some(earlier);
        task.briefing.feedback = "The user sent it back.".into();
    }
    task.briefing.feedback += notice;
    if !request.trim().is_empty() {
        task.briefing.guidance.push(format!("The user asked for a revision: {request}"));
    }
    task.work.baseline = None;
    task.attempts.round += 1;
    task.attempts.rejected_by = None;
    forgive(task);
}

fn end(task: &mut Task, step: Step, outcome: Outcome, facts: &Facts) -> Effect {
    let has_failed_before = task.attempts.failure.is_some();
    if !matches!(outcome, Outcome::RateLimited { .. }) {
        (task.attempts.failure, task.attempts.pauses) = (None, 0);
    }
    match outcome {
        Outcome::Coded { commit, spec_links } => {
            let had_change = task.work.commit.is_some();
            task.work.commit = commit;
            record_round(task);
            task.work.conflicts.clear();
            task.attempts.rejected_by = None;
            if spec_links.is_some() {
                task.work.spec_links = spec_links;
            }
            match task.work.commit {
                None if had_change => get_stuck(task, Step::Code, "the coder removed its whole change".into()),
                None => get_stuck(task, Step::Code, "the coder changed nothing".into()),
                Some(_) if facts.action.is_reviewed => work_on(task, Step::Review),
                Some(_) => finish(task),
            }
        }
        Outcome::Unresolved(files) => {
            // The person has now been told, so after a retry the coder may keep the user's version of a file.
            task.work.conflicts.retain(|file| !files.contains(file));
            get_stuck(task, Step::Code, format!("the coder left the conflicts in {}", text::list(&files)))
        }
        Outcome::Judged(verdict) if task.work.commit.as_deref() != Some(&verdict.commit) => work_on(task, Step::Review),
        Outcome::Judged(verdict) if verdict.verdict == Ruling::NeedsRework => rework(task, step, &verdict, facts),
        Outcome::Judged(_) if step == Step::Review => work_on(task, Step::Verify),
        Outcome::Judged(_) => finish(task),
        Outcome::Checked { change } => {
            if change.is_some() {
                task.request.change = change;
            }
            finish(task)
        }
        Outcome::RateLimited { why, time, lifts } => pause(task, step, &why, time, lifts),
        Outcome::Environment(why) => get_stuck(task, step, why),
        Outcome::Failed(why) | Outcome::TimedOut(why) if has_failed_before => {
            get_stuck(task, step, format!("the {} step failed twice: {why}", name_of(step)))
        }
        Outcome::Failed(why) | Outcome::TimedOut(why) => {
            task.attempts.failure = Some(why);
            work_on(task, step)
        }
    }
}

fn record_round(task: &mut Task) {
    if let (Some(base), Some(commit)) = (task.work.base.clone(), task.work.commit.clone()) {
        task.work.rounds.push(Round { number: task.attempts.round, base, commit });
    }
}

fn pause(task: &mut Task, step: Step, why: &str, time: Timestamp, lifts: Option<Timestamp>) -> Effect {
    if task.attempts.pauses >= MOST_PAUSES {
        return get_stuck(task, step, format!("it is still turned away after {MOST_PAUSES} pauses: {why}"));
    }
    let wait = LONGEST_PAUSE.min(FIRST_PAUSE * (1 << task.attempts.pauses));
    let until = match lifts {
        Some(lifts) if lifts > time => lifts,
        _ => time + wait,
    };
    task.attempts.pauses += 1;
    enter(task, State::Paused { step, until })
}

fn rework(task: &mut Task, step: Step, verdict: &Verdict, facts: &Facts) -> Effect {
    let findings: String = verdict.findings.iter().map(|finding| format!("\n- {finding}")).collect();
    task.briefing.feedback = format!("The {} step rejected the change: {}{findings}", name_of(step), verdict.summary);
    task.attempts.rejected_by = Some(step);
    if step == Step::Verify {
        let way = way_of_failing(&task.briefing.feedback);
        if task.attempts.last_verify_failure.as_ref() == Some(&way) {
            return get_stuck(task, Step::Code, format!("verify failed the same way twice: {}", verdict.summary));
        }
        task.attempts.last_verify_failure = Some(way);
    }
    if task.attempts.unattended_reworks >= facts.max_reworks {
        let reworks = text::count(facts.max_reworks as usize, "rework");
        return get_stuck(task, Step::Code, format!("it is still rejected after {reworks}: {}", verdict.summary));
    }
    task.attempts.round += 1;
    task.attempts.unattended_reworks += 1;
    work_on(task, Step::Code)
}

/// A hash that is the same for two outputs that differ only in times, process ids and addresses.
fn way_of_failing(output: &str) -> String {
    static VARYING: LazyLock<Regex> =
        LazyLock::new(|| text::regex(r"\d+(\.\d+)? ?(ms|s)\b|\d+[.:]\d+|0x[[:xdigit:]]+|\d{4,}"));
    Digest::of(&VARYING.replace_all(output.as_bytes(), b"")).short()
}
