//! Starts a job: checks what its action needs, readies its workspace, and writes its brief.

use anyhow::{Result, bail, ensure};
use camino::Utf8PathBuf;
use jiff::{SignedDuration, Timestamp};

use crate::adapter::Adapters;
use crate::pack::ENTRY_FILE;
use crate::tasks::actions::{self, Action, Check};
use crate::tasks::model::{Job, JobState, Owner, Step};
use crate::tasks::repository::{Project, Repository};
use crate::tasks::task::Task;
use crate::tasks::workspace::Workspace;
use crate::tasks::{Queue, brief, openspec};

/// All that a worker needs.
pub struct Assignment {
    pub task: Task,
    pub folder: Utf8PathBuf,
    /// `None` for an action that works in place.
    pub repository: Option<Repository>,
    pub skill: Option<Skill>,
    pub brief: String,
}

/// The skill that a job follows.
pub struct Skill {
    pub name: &'static str,
    pub is_required: bool,
    /// `None` if it is not installed.
    pub file: Option<Utf8PathBuf>,
}

/// An error means that something is missing or misconfigured, so that no worker could do the job.
pub fn prepare(queue: &Queue, job: &Job) -> Result<Assignment> {
    let mut task = queue.store.task(job.task)?;
    let (action, project) = (actions::get(&task.request.action)?, &queue.places.project.base);
    queue.require_project(project)?;
    openspec::admit(project, &task.request.action, action, task.request.change.as_deref())?;
    let skill = if job.step == action.step { skill_of(queue, action, &task)? } else { None };

    let (mut folder, mut repository) = (project.clone(), None);
    if action.step == Step::Code {
        let repository = repository.insert(Repository::open(queue)?);
        if task.work.base.is_none() {
            task.work.base = Some(queue.snapshot(repository, &Project::find(project)?, &task)?);
            store_work(queue, job, &task)?;
        }
        let workspace = Workspace::lock(queue, repository, &task)?;
        hand_over(queue, job, &workspace)?;
        folder = workspace.folder();
    } else if job.step == Step::Write && task.work.baseline.is_none() {
        task.work.baseline = Some(openspec::baseline(project)?);
        store_work(queue, job, &task)?;
    }

    if let Some(change) = &task.request.change {
        if job.step == Step::Code {
            openspec::require_ready(&folder, change)?;
        } else if action.check == Some(Check::Archived) {
            openspec::require_all_ticked(&folder, change)?;
        }
    }
    let skill_file = skill.as_ref().and_then(|skill| skill.file.as_deref());
    let brief = brief::write(&task, job.step, action, &folder, skill_file, repository.as_ref())?;
    Ok(Assignment { task, folder, repository, skill, brief })
}

/// Opens the workspace for the job's worker. A coder gets it as it is, and a reviewer or a verifier gets the frozen change.
fn hand_over(queue: &Queue, job: &Job, workspace: &Workspace) -> Result<()> {
    queue.require_claim(job)?;
    let is_judging = job.step != Step::Code;
    let may_be_edited = workspace.is_open()? && !follows_at_once(queue, job)?;
    workspace.open()?;
    if may_be_edited {
        if is_judging && workspace.is_with_user()? {
            workspace.require_no_hand_edit()?;
        }
        workspace.save_hand_edits()?;
    }
    workspace.hand_over()?;
    if is_judging {
        if may_be_edited {
            workspace.restore()?;
        }
        workspace.show_as_committed()?;
    }
    Ok(())
}

/// Whether this runner ended the step before a moment ago, and so has just looked at the workspace. An edit since is
/// still found and saved when this step ends.
fn follows_at_once(queue: &Queue, job: &Job) -> Result<bool> {
    const MOMENT: SignedDuration = SignedDuration::from_millis(500);
    let jobs = queue.store.jobs_of(job.task)?;
    let [.., previous, _] = &jobs[..] else { return Ok(false) };
    let has_same_runner = matches!(job.owner, Some(Owner::Runner(_))) && previous.owner == job.owner;
    let is_new = job.question.is_none() && Timestamp::now().duration_since(job.created) < MOMENT;
    Ok(has_same_runner && is_new && previous.state == JobState::Completed)
}

fn store_work(queue: &Queue, job: &Job, task: &Task) -> Result<()> {
    let store = |stored, _| queue.store.save_task(&Task { work: task.work.clone(), ..stored });
    ensure!(queue.while_claimed(job, store)?, "{} was cancelled", task.id);
    Ok(())
}

fn skill_of(queue: &Queue, action: &'static Action, task: &Task) -> Result<Option<Skill>> {
    let Some(name) = action.skill(task) else { return Ok(None) };
    let file = find_skill(queue, name)?;
    if action.is_skill_required && file.is_none() {
        bail!("the skill {name} is not installed for any harness; `openspec init` or `openspec update` adds it");
    }
    Ok(Some(Skill { name, is_required: action.is_skill_required, file }))
}

/// The skill's entry file in any harness's folders, the project's before the user's.
fn find_skill(queue: &Queue, name: &str) -> Result<Option<Utf8PathBuf>> {
    let adapters = Adapters::load(&queue.places.user)?;
    for site in [&queue.places.project, &queue.places.user] {
        for adapter in adapters.all() {
            for folder in adapter.skill_folders(&queue.places, site.scope).unwrap_or_default() {
                let file = folder.join(name).join(ENTRY_FILE);
                if file.is_file() {
                    return Ok(Some(file));
                }
            }
        }
    }
    Ok(None)
}
