//! Takes over the tasks of version 0.1.0, which kept its store in the project and its commits and worktrees in the
//! user's repository. The old store goes last, and every step before can be repeated, so a kill loses nothing.

mod rows;
mod worktrees;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use rows::Rows;

use super::model::{Id, JobState, Owner};
use super::repository::{Project, Repository};
use super::{Queue, STORE_FILE, is_locked};
use crate::error::hinted;
use crate::files;

pub struct OldStore {
    file: Utf8PathBuf,
}

impl OldStore {
    pub fn find(queue: &Queue) -> Result<Option<Self>> {
        let file = queue.places.project.state(STORE_FILE)?;
        if !file.exists() {
            return Ok(None);
        }
        if files::entries(&queue.places.project.state("runners")?).any(|lock| is_locked(&lock)) {
            return Err(hinted(
                "an older gstack is running this project's tasks",
                "stop its `dispatch` or `board`; the tasks then carry on with this one",
            ));
        }
        Ok(Some(Self { file }))
    }

    pub fn move_into(&self, queue: &Queue) -> Result<()> {
        let _one_at_a_time = queue.lock("migration")?;
        if !self.file.exists() {
            return Ok(());
        }
        let rows = rows::read(&self.file)?;
        self.move_rows(queue, rows).context("cannot take over the tasks of an older gstack")
    }

    fn move_rows(&self, queue: &Queue, mut rows: Rows) -> Result<()> {
        let old_tasks = rows.tasks.clone();
        let mut git = None;
        if old_tasks.iter().any(|task| task.work.base.is_some()) {
            git = Some((Project::find(&queue.places.project.base)?, Repository::open(queue)?));
        }
        let mut is_imported = false;
        if let Some(first) = old_tasks.first() {
            is_imported = queue.store.imported_as(&first.unique_name())?.is_some();
        }
        if !is_imported {
            if let Some((project, repository)) = &git {
                queue.files_on_disk(repository, project, &[])?;
                for task in &mut rows.tasks {
                    worktrees::copy_commits(queue, repository, project, task)?;
                }
            }
            queue.store.write(|| import(queue, rows))?;
            queue.store.flush()?;
        }
        if let Some((project, repository)) = &git {
            for old in &old_tasks {
                let id = queue.store.imported_as(&old.unique_name())?.context("a task was not imported")?;
                worktrees::take_over(queue, repository, project, old, &queue.store.task(id)?)?;
            }
            worktrees::delete_refs(project, &old_tasks)?;
        }
        for ending in ["", "-wal", "-shm"] {
            files::remove_optional(format!("{}{ending}", self.file).as_str().into())?;
        }
        Ok(())
    }
}

/// Ids stay as they were, unless this store has given some out already. Then the old ones follow those.
fn import(queue: &Queue, rows: Rows) -> Result<()> {
    let store = &queue.store;
    let (task_offset, job_offset) = (store.last_id("tasks")?, store.last_id("jobs")?);
    for mut task in rows.tasks {
        let name = task.unique_name();
        task.id.0 += task_offset;
        task.request.after = task.request.after.map(|after| Id(after.0 + task_offset));
        store.import_task(&name, &task)?;
    }
    for mut job in rows.jobs {
        if let (JobState::Running, Some(Owner::Runner(_))) = (job.state, &job.owner) {
            // The job's runner was killed, and may have left the worker running.
            crate::platform::process::end_marked(super::WORKER_VARIABLE, &format!("{}-{}", queue.key(), job.id));
        }
        job.id.0 += job_offset;
        job.task.0 += task_offset;
        store.import_job(&job)?;
    }
    for mut event in rows.events {
        event.task.0 += task_offset;
        store.add_event(&event)?;
    }
    for agent in rows.agents {
        store.save_agent(&agent)?;
    }
    for (name, text) in rows.drafts {
        store.save_draft(&name, &text)?;
    }
    store.reserve_ids("tasks", task_offset + rows.last_task)?;
    store.reserve_ids("jobs", job_offset + rows.last_job)
}
