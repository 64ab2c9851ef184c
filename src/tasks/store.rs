//! The SQLite file. Each row is a JSON document, with the fields that queries need beside it.

use anyhow::{Context, Result};
use camino::Utf8Path;
use jiff::Timestamp;
use rusqlite::{OptionalExtension, params};

use super::database::Database;
pub use super::database::POLL;
use super::model::{AttachedAgent, Job, JobId, JobState, Step, TaskId, TimelineEntry, name_of};
use super::task::Task;
use crate::error::hinted;
use crate::{limits, text};

const VERSION: u32 = 2;
const SCHEMA: &str = "
    CREATE TABLE tasks (id INTEGER PRIMARY KEY AUTOINCREMENT, data TEXT NOT NULL);
    CREATE INDEX tasks_by_after ON tasks (data ->> '$.request.after');
    CREATE INDEX paused_tasks ON tasks (id) WHERE data ->> '$.state.is' = 'paused';
    CREATE TABLE jobs (id INTEGER PRIMARY KEY AUTOINCREMENT, task INTEGER NOT NULL, state TEXT NOT NULL, step TEXT NOT NULL, data TEXT NOT NULL);
    CREATE INDEX jobs_by_state ON jobs (state, step, id);
    CREATE INDEX jobs_by_task ON jobs (task);
    CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, task INTEGER NOT NULL, data TEXT NOT NULL);
    CREATE INDEX events_by_task ON events (task);
    CREATE TABLE attachments (id TEXT PRIMARY KEY, data TEXT NOT NULL);
    CREATE TABLE drafts (name TEXT PRIMARY KEY, text TEXT NOT NULL);
    CREATE TABLE imports (name TEXT PRIMARY KEY, task INTEGER NOT NULL);";

/// The JSON document in the `data` column of each table of `tasks.sqlite`.
#[derive(schemars::JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
pub struct Rows {
    tasks: Task,
    jobs: Job,
    events: TimelineEntry,
    attachments: AttachedAgent,
}

pub struct Store(Database);

impl Store {
    /// Stands in for a store that has never been written.
    pub fn empty() -> Result<Self> {
        Ok(Self(Database::in_memory(SCHEMA, VERSION)?))
    }

    pub fn open(path: &Utf8Path) -> Result<Self> {
        Ok(Self(Database::open(path, SCHEMA, VERSION)?))
    }

    /// Runs `change` as one transaction, which no other writer overlaps.
    pub fn write<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        self.0.write(change)
    }

    /// Runs `look` on one unchanging view.
    pub fn read<T>(&self, look: impl FnOnce() -> Result<T>) -> Result<T> {
        self.0.read(look)
    }

    /// Changes whenever another connection has written.
    pub fn revision(&self) -> Result<i64> {
        self.0.revision()
    }

    pub fn task(&self, id: TaskId) -> Result<Task> {
        self.0
            .rows("SELECT data FROM tasks WHERE id = ?", [id.0])?
            .pop()
            .ok_or_else(|| hinted(format!("there is no task {id}"), "`gstack task list` shows them"))
    }

    pub fn tasks(&self) -> Result<Vec<Task>> {
        self.0.rows("SELECT data FROM tasks ORDER BY id", [])
    }

    pub fn paused_tasks(&self) -> Result<Vec<Task>> {
        self.0.rows("SELECT data FROM tasks WHERE data ->> '$.state.is' = 'paused'", [])
    }

    pub fn tasks_after(&self, id: TaskId) -> Result<Vec<Task>> {
        self.0.rows(
            "SELECT data FROM tasks WHERE id > ? AND data ->> '$.request.after' = ?",
            params![id.0, id.to_string()],
        )
    }

    pub fn add_task(&self, task: &mut Task) -> Result<()> {
        self.0.execute("INSERT INTO tasks (data) VALUES ('{}')", [])?;
        task.id.0 = self.0.last_insert_rowid();
        self.save_task(task)
    }

    pub fn save_task(&self, task: &Task) -> Result<()> {
        self.0.execute("UPDATE tasks SET data = ? WHERE id = ?", params![serde_json::to_string(task)?, task.id.0])?;
        Ok(())
    }

    pub fn delete_task(&self, id: TaskId) -> Result<()> {
        for statement in [
            // A draft that belongs to a task has its id as the second word of its name.
            "DELETE FROM drafts WHERE substr(name, instr(name, ' ') + 1) || ' ' LIKE 't' || ? || ' %'",
            "DELETE FROM tasks WHERE id = ?",
            "DELETE FROM jobs WHERE task = ?",
            "DELETE FROM events WHERE task = ?",
        ] {
            self.0.execute(statement, [id.0])?;
        }
        Ok(())
    }

    pub fn job(&self, id: JobId) -> Result<Job> {
        self.find_job(id)?.with_context(|| format!("there is no job {id}"))
    }

    pub fn find_job(&self, id: JobId) -> Result<Option<Job>> {
        Ok(self.0.rows("SELECT data FROM jobs WHERE id = ?", [id.0])?.pop())
    }

    pub fn jobs_of(&self, task: TaskId) -> Result<Vec<Job>> {
        self.0.rows("SELECT data FROM jobs WHERE task = ? ORDER BY id", [task.0])
    }

    /// The task's job that is queued or claimed. It has at most one.
    pub fn open_job(&self, task: TaskId) -> Result<Option<Job>> {
        // The `+` keeps SQLite from using the index of states, which would go through every queued job.
        let query = "SELECT data FROM jobs WHERE task = ? AND +state IN ('queued', 'running', 'awaiting-input')";
        Ok(self.0.rows(query, [task.0])?.pop())
    }

    pub fn running_jobs(&self) -> Result<Vec<Job>> {
        self.0.rows("SELECT data FROM jobs WHERE state = 'running'", [])
    }

    /// The jobs that someone has claimed and not ended.
    pub fn held_jobs(&self) -> Result<Vec<Job>> {
        self.0.rows("SELECT data FROM jobs WHERE state IN ('running', 'awaiting-input')", [])
    }

    pub fn open_jobs(&self) -> Result<Vec<Job>> {
        self.0.rows("SELECT data FROM jobs WHERE state IN ('queued', 'running', 'awaiting-input')", [])
    }

    /// The oldest queued job of one of `steps`, and of one of `tasks` if any are named.
    pub fn oldest_queued(&self, steps: &[Step], tasks: &[TaskId]) -> Result<Option<Job>> {
        let mut jobs = Vec::<Job>::new();
        if tasks.is_empty() {
            let query = "SELECT data FROM jobs WHERE state = 'queued' AND step = ? ORDER BY id LIMIT 1";
            for step in steps {
                jobs.extend(self.0.rows(query, [name_of(step)])?);
            }
        }
        for task in tasks {
            jobs.extend(self.open_job(*task)?.filter(|job| job.state == JobState::Queued && steps.contains(&job.step)));
        }
        Ok(jobs.into_iter().min_by_key(|job| job.id))
    }

    pub fn count_jobs(&self, state: JobState) -> Result<u32> {
        Ok(self.0.query_row("SELECT count(*) FROM jobs WHERE state = ?", [name_of(state)], |row| row.get(0))?)
    }

    pub fn queue_job(&self, task: TaskId, step: Step) -> Result<Job> {
        self.0.execute(
            "INSERT INTO jobs (task, state, step, data) VALUES (?, '', ?, '')",
            params![task.0, name_of(step)],
        )?;
        let job = Job {
            id: super::model::Id(self.0.last_insert_rowid()),
            task,
            step,
            state: JobState::Queued,
            owner: None,
            token: None,
            worker: None,
            created: Timestamp::now(),
            started: None,
            usage: None,
            question: None,
            options: Vec::new(),
            answer: None,
            message: None,
            verdict: None,
        };
        self.save_job(&job)?;
        Ok(job)
    }

    pub fn save_job(&self, job: &Job) -> Result<()> {
        let row = params![name_of(job.state), serde_json::to_string(job)?, job.id.0];
        self.0.execute("UPDATE jobs SET state = ?, data = ? WHERE id = ?", row)?;
        Ok(())
    }

    /// Adds a line to a task's timeline. A long text is cut.
    pub fn log(&self, task: TaskId, kind: &str, text: &str) -> Result<()> {
        let event = TimelineEntry {
            time: Timestamp::now(),
            task,
            kind: kind.into(),
            text: text::cut(text, limits::ROW_BYTES as usize),
        };
        self.add_event(&event)
    }

    pub fn add_event(&self, event: &TimelineEntry) -> Result<()> {
        let data = serde_json::to_string(event)?;
        self.0.execute("INSERT INTO events (task, data) VALUES (?, ?)", params![event.task.0, data])?;
        Ok(())
    }

    /// Adds a task from an older store, where its unique name was `name`. Its id must be free.
    pub fn import_task(&self, name: &str, task: &Task) -> Result<()> {
        self.0.execute("INSERT INTO imports VALUES (?, ?)", params![name, task.id.0])?;
        self.0.execute("INSERT INTO tasks VALUES (?, ?)", params![task.id.0, serde_json::to_string(task)?])?;
        Ok(())
    }

    /// Adds a job from an older store. Its id must be free.
    pub fn import_job(&self, job: &Job) -> Result<()> {
        let row = params![job.id.0, job.task.0, name_of(job.state), name_of(job.step), serde_json::to_string(job)?];
        self.0.execute("INSERT INTO jobs VALUES (?, ?, ?, ?, ?)", row)?;
        Ok(())
    }

    /// The id that a task from an older store has here.
    pub fn imported_as(&self, name: &str) -> Result<Option<TaskId>> {
        let id = self.0.query_row("SELECT task FROM imports WHERE name = ?", [name], |row| row.get(0)).optional()?;
        Ok(id.map(super::model::Id))
    }

    /// The highest id that `table` has ever given out.
    pub fn last_id(&self, table: &str) -> Result<i64> {
        let query = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?";
        Ok(self.0.query_row(query, [table], |row| row.get(0))?)
    }

    /// Keeps `table` from giving out any id up to `id`.
    pub fn reserve_ids(&self, table: &str, id: i64) -> Result<()> {
        let last = self.last_id(table)?.max(id);
        self.0.execute("DELETE FROM sqlite_sequence WHERE name = ?", [table])?;
        self.0.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", params![table, last])?;
        Ok(())
    }

    /// Makes all that is written so far outlast a power cut.
    pub fn flush(&self) -> Result<()> {
        Ok(self.0.query_row("PRAGMA wal_checkpoint(FULL)", [], |_| Ok(()))?)
    }

    pub fn events_of(&self, task: TaskId) -> Result<Vec<TimelineEntry>> {
        self.0.rows("SELECT data FROM events WHERE task = ? ORDER BY id", [task.0])
    }

    /// The events after the one numbered `last`, which becomes the newest's number.
    pub fn events_since(&self, last: &mut i64) -> Result<Vec<TimelineEntry>> {
        let (from, to) = (*last, self.last_event()?);
        *last = to;
        self.0.rows("SELECT data FROM events WHERE id > ? AND id <= ? ORDER BY id", [from, to])
    }

    pub fn last_event(&self) -> Result<i64> {
        Ok(self.0.query_row("SELECT coalesce(max(id), 0) FROM events", [], |row| row.get(0))?)
    }

    pub fn agent(&self, id: &str) -> Result<Option<AttachedAgent>> {
        Ok(self.0.rows("SELECT data FROM attachments WHERE id = ?", [id])?.pop())
    }

    pub fn agents(&self) -> Result<Vec<AttachedAgent>> {
        self.0.rows("SELECT data FROM attachments", [])
    }

    pub fn save_agent(&self, agent: &AttachedAgent) -> Result<()> {
        let row = params![agent.id, serde_json::to_string(agent)?];
        self.0.execute("INSERT OR REPLACE INTO attachments VALUES (?, ?)", row)?;
        Ok(())
    }

    /// What a person has typed on the board and not sent, by the name of its field.
    pub fn drafts(&self) -> Result<Vec<(String, String)>> {
        self.0.rows("SELECT json_array(name, text) FROM drafts", [])
    }

    pub fn save_draft(&self, name: &str, text: &str) -> Result<()> {
        if text.is_empty() {
            self.0.execute("DELETE FROM drafts WHERE name = ?", [name])?;
        } else {
            self.0.execute("INSERT OR REPLACE INTO drafts VALUES (?, ?)", [name, text])?;
        }
        Ok(())
    }
}
