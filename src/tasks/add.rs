//! Admits a new task, and queues its first job.

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::model::{Phase, Step, Task, TaskId, name_of};
use super::person::has_landed;
use super::workspace::Workspace;
use super::{Queue, actions, openspec};
use crate::limits;

const TITLE_CHARACTERS: usize = 500;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct NewTask {
    pub title: String,
    pub brief: String,
    pub action: Option<String>,
    pub change: Option<String>,
    pub after: Option<TaskId>,
    pub is_held: bool,
}

impl NewTask {
    /// Fails, before any file is made, for a task that could never run.
    pub fn into_task(self, queue: &Queue) -> Result<Task> {
        let (title, name) = (self.title.trim(), self.action.as_deref().unwrap_or(actions::DEFAULT).to_lowercase());
        ensure!(
            (1..=TITLE_CHARACTERS).contains(&title.chars().count()),
            "a title has 1 to {TITLE_CHARACTERS} characters; put the rest in the brief"
        );
        limits::require("the brief", self.brief.len(), limits::TASK_BRIEF_BYTES)?;
        let action = actions::get(&name)?;
        queue.require_project(&queue.places.project.base)?;
        openspec::admit(&queue.places.project.base, &name, action, self.change.as_deref())?;
        if action.step == Step::Code {
            queue.require_project(&Workspace::new(queue, &Task::default())?.top)?;
        }
        Ok(Task {
            title: title.into(),
            brief: self.brief,
            action: name,
            change: self.change,
            after: self.after,
            is_held: self.is_held,
            ..Task::default()
        })
    }
}

impl Queue {
    pub fn add(&self, mut task: Task) -> Result<TaskId> {
        self.store.write(|| {
            if let Some(earlier) = task.after.map(|id| self.store.task(id)).transpose()? {
                ensure!(
                    !matches!(earlier.progress, Phase::Discarded | Phase::Cancelled),
                    "{} was {}, so nothing can follow it",
                    earlier.id,
                    name_of(earlier.progress)
                );
                task.after = task.after.filter(|_| !has_landed(&earlier));
            }
            self.store.add_task(&mut task)?;
            self.store.log(task.id, "added", &task.title)?;
            self.queue_first_job(&task).map(|()| task.id)
        })
    }

    fn queue_first_job(&self, task: &Task) -> Result<()> {
        if task.is_held || task.after.is_some() || task.question.is_some() {
            Ok(())
        } else {
            self.store.queue_job(task.id, actions::get(&task.action)?.step)
        }
    }

    /// Starts a task that was held. Any other is left as it is.
    pub fn start(&self, id: TaskId) -> Result<()> {
        self.store.write(|| {
            let mut task = self.store.task(id)?;
            if std::mem::take(&mut task.is_held) && !task.progress.is_closed() {
                self.queue_first_job(&task)?;
            }
            self.store.save_task(&task)
        })
    }
}
