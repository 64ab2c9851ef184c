//! Reads a version 1 store, and turns its tasks into today's.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use camino::Utf8Path;
use rusqlite::Connection;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::files::shown;
use crate::stored;
use crate::tasks::actions;
use crate::tasks::model::{AttachedAgent, Job, JobState, Ruling, Step, TaskId, TimelineEntry};
use crate::tasks::repository::ObjectId;
use crate::tasks::task::{Attempts, Briefing, Phase, Question, Request, State, Task, Work};

#[derive(Default)]
pub struct Rows {
    pub tasks: Vec<Task>,
    pub jobs: Vec<Job>,
    pub events: Vec<TimelineEntry>,
    pub agents: Vec<AttachedAgent>,
    pub drafts: Vec<(String, String)>,
    /// The highest ids ever given out, which may be those of rows that were pruned.
    pub last_task: i64,
    pub last_job: i64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OldTask {
    id: TaskId,
    nonce: String,
    #[serde(flatten)]
    request: Request,
    is_held: bool,
    progress: Phase,
    question: Option<String>,
    resume: Option<Step>,
    round: u32,
    unattended_reworks: u32,
    failures: u32,
    #[serde(flatten)]
    briefing: Briefing,
    base: Option<ObjectId>,
    commit: Option<ObjectId>,
    shown: Option<ObjectId>,
    last_verify_failure: Option<String>,
    spec_links: Option<String>,
    baseline: Option<BTreeMap<String, String>>,
}

pub fn read(path: &Utf8Path) -> Result<Rows> {
    let connection = Connection::open(path)?;
    connection.execute_batch("PRAGMA trusted_schema = OFF")?;
    let version = connection.pragma_query_value(None, "user_version", |row| row.get(0));
    let version = version.with_context(|| format!("cannot read {}", shown(path)))?;
    stored::refuse_newer(path, version, 1)?;
    if version == 0 {
        return Ok(Rows::default());
    }
    read_tables(&connection).with_context(|| format!("{} is damaged", shown(path)))
}

fn read_tables(connection: &Connection) -> Result<Rows> {
    let last_id = |table: &str| {
        connection
            .query_row("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?", [table], |row| row.get(0))
    };
    let jobs: Vec<Job> = documents(connection, "SELECT data FROM jobs ORDER BY id")?;
    let mut jobs_by_task = BTreeMap::<_, Vec<_>>::new();
    for job in &jobs {
        jobs_by_task.entry(job.task).or_default().push(job);
    }
    let mut tasks = Vec::new();
    for old in documents::<OldTask>(connection, "SELECT data FROM tasks ORDER BY id")? {
        let jobs = jobs_by_task.remove(&old.id).unwrap_or_default();
        tasks.push(convert(old, &jobs)?);
    }
    Ok(Rows {
        tasks,
        jobs,
        events: documents(connection, "SELECT data FROM events ORDER BY id")?,
        agents: documents(connection, "SELECT data FROM attachments")?,
        drafts: documents(connection, "SELECT json_array(name, text) FROM drafts")?,
        last_task: last_id("tasks")?,
        last_job: last_id("jobs")?,
    })
}

fn documents<T: DeserializeOwned>(connection: &Connection, query: &str) -> Result<Vec<T>> {
    let mut statement = connection.prepare(query)?;
    statement.query_and_then([], |row| Ok(serde_json::from_str(row.get_ref(0)?.as_str()?)?))?.collect()
}

fn convert(old: OldTask, jobs: &[&Job]) -> Result<Task> {
    let first_step = actions::get(&old.request.action)?.step;
    let open_step = jobs.iter().find(|job| job.state == JobState::Queued || job.state.is_held()).map(|job| job.step);
    let state = match (old.progress, old.question, open_step) {
        (Phase::Applied, ..) => State::Applied { branch: None },
        (Phase::Discarded, ..) => State::Discarded,
        (Phase::Cancelled, ..) => State::Cancelled,
        (_, Some(text), Some(step)) => State::Asking { step, question: Question { text, context: String::new() } },
        (_, Some(why), None) => State::Stuck { step: old.resume.unwrap_or(first_step), why },
        (_, None, Some(step)) => State::Working { step },
        (Phase::Done, ..) => State::Done,
        _ if old.is_held => State::Held,
        _ => State::Waiting,
    };
    let mut attempts = Attempts {
        has_started: jobs.iter().any(|job| job.worker.is_some()),
        round: old.round,
        unattended_reworks: old.unattended_reworks,
        last_verify_failure: old.last_verify_failure,
        ..Attempts::default()
    };
    if old.failures > 0 {
        attempts.failure = jobs.iter().rev().find_map(|job| job.message.clone());
    }
    if let Some((step, verdict)) = jobs.iter().rev().find_map(|job| Some((job.step, job.verdict.as_ref()?)))
        && verdict.verdict == Ruling::NeedsRework
        && old.commit.as_deref() == Some(&verdict.commit)
    {
        attempts.rejected_by = Some(step);
    }
    let work = Work {
        base: old.base,
        commit: old.commit,
        spec_links: old.spec_links,
        baseline: old.baseline,
        ..Work::default()
    };
    let OldTask { id, nonce, request, briefing, shown, .. } = old;
    anyhow::ensure!(nonce.chars().all(|c| c.is_ascii_hexdigit()), "{id} has no usable nonce");
    Ok(Task { id, nonce, request, state, attempts, briefing, work, passed: None, shown, usage: None })
}
