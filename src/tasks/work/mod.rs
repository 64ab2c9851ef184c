//! The start and the end of a job, which are the same for a headless worker and an attached agent.

mod answer;
mod conclude;
mod prepare;

pub use answer::question_in;
use anyhow::Result;
pub use conclude::{Interference, conclude};
pub use prepare::{Assignment, prepare};

use super::Queue;
use super::model::Job;
use super::repository::Repository;
use super::workspace::Workspace;

/// Gives the job's workspace, if it has one, back to the user. Call it before the task shows that its worker has stopped.
pub fn take_back(queue: &Queue, job: &Job) -> Result<()> {
    if job.step.is_in_place() || !queue.is_running(job)? {
        return Ok(());
    }
    let (task, repository) = (queue.store.task(job.task)?, Repository::open(queue)?);
    let workspace = Workspace::lock(queue, &repository, &task)?;
    // The job may have been taken away during the wait for the lock.
    if queue.is_running(job)? {
        workspace.take_back()?;
    }
    Ok(())
}
