//! The start and the end of a job, which are the same for a headless worker and an attached agent.

use anyhow::{Context, Result, bail, ensure};
use camino::Utf8PathBuf;
use serde_json::Value;

use super::actions::{self, Check};
use super::flow::Outcome;
use super::model::{Job, Ruling, Step, Task, Verdict};
use super::workspace::{self, SPEC_LINKS_FILE, Workspace};
use super::{Queue, brief, openspec};
use crate::adapter::Adapters;
use crate::files::{self, Boundary};
use crate::limits;
use crate::pack::ENTRY_FILE;
use crate::reflect::claims;

/// All that a worker needs.
pub struct Assignment<'a> {
    pub task: Task,
    pub folder: Utf8PathBuf,
    pub workspace: Option<Workspace<'a>>,
    /// The skill to follow, and whether the job may go on without it.
    pub skill: Option<(&'static str, bool)>,
    pub skill_file: Option<Utf8PathBuf>,
    pub brief: String,
}

/// Makes the worktree and checks what the action needs. An error is the environment's fault.
pub fn prepare<'a>(queue: &'a Queue, job: &Job) -> Result<Assignment<'a>> {
    let mut task = queue.store.task(job.task)?;
    let (action, project) = (actions::get(&task.action)?, &queue.places.project.base);
    queue.require_project(project)?;
    openspec::admit(project, &task.action, action, task.change.as_deref())?;
    let skill = action.skill(&task).filter(|_| job.step == action.step);
    let skill_file = skill.map(|name| find_skill(queue, name)).transpose()?.flatten();
    if let Some(name) = skill.filter(|_| action.is_skill_required && skill_file.is_none()) {
        bail!("the skill {name} is not installed for any harness; `openspec init` or `openspec update` adds it");
    }

    let workspace = (action.step == Step::Code).then(|| Workspace::new(queue, &task)).transpose()?;
    let (base, baseline) = match &workspace {
        Some(workspace) if task.base.is_none() => (Some(workspace.snapshot_project()?), None),
        None if job.step == Step::Write && task.baseline.is_none() => (None, Some(openspec::baseline(project)?)),
        _ => (None, None),
    };
    if base.is_some() || baseline.is_some() {
        (task.base, task.baseline) = (base, baseline);
        let is_ours = queue.while_claimed(job, |stored, _| {
            (stored.base, stored.baseline) = (task.base.clone(), task.baseline.clone());
            Ok(())
        })?;
        ensure!(is_ours, "{} was cancelled", task.id);
    }
    if let Some(workspace) = &workspace {
        workspace.open(&task)?;
        if job.step != Step::Code {
            workspace.back_up_edits(&task)?;
            workspace.reset(workspace::commits(&task)?.1)?;
        }
    }
    let folder = workspace.as_ref().map_or_else(|| project.clone(), Workspace::folder);
    match &task.change {
        Some(change) if job.step == Step::Code => openspec::require_ready(&folder, change)?,
        Some(change) if action.check == Some(Check::Archived) => openspec::require_all_ticked(&folder, change)?,
        _ => {}
    }
    let brief = brief::write(&task, job.step, action, &folder, skill_file.as_deref(), workspace.as_ref())?;
    let skill = skill.map(|name| (name, action.is_skill_required));
    Ok(Assignment { skill, skill_file, task, folder, workspace, brief })
}

fn find_skill(queue: &Queue, name: &str) -> Result<Option<Utf8PathBuf>> {
    let adapters = Adapters::load(&queue.places.user)?;
    let sites = [&queue.places.project, &queue.places.user];
    let folders = sites
        .into_iter()
        .flat_map(|site| adapters.iter().filter_map(|adapter| adapter.skill_folders(site).ok()).flatten());
    Ok(folders.map(|folder| folder.join(name).join(ENTRY_FILE)).find(|file| file.is_file()))
}

/// The JSON object that an answer ends in: in a fence, or as the whole answer.
fn closing_block(answer: &str) -> Option<Value> {
    let answer = answer.trim();
    let Some(fenced) = answer.strip_suffix("```") else { return serde_json::from_str(answer).ok() };
    let starts =
        fenced.rmatch_indices("```").take(50).map(|(at, _)| fenced[at + 3..].trim_start_matches(char::is_alphabetic));
    starts.filter_map(|block| serde_json::from_str(block).ok()).find(Value::is_object)
}

pub fn question_in(answer: &str) -> Option<String> {
    let block = closing_block(answer).filter(|block| block.get("verdict").is_none())?;
    block["question"].as_str().filter(|question| !question.trim().is_empty()).map(String::from)
}

/// What a worker's answer comes to. An error says what keeps it from counting.
pub fn conclude(queue: &Queue, job: &Job, answer: &str) -> Result<Outcome> {
    let task = queue.store.task(job.task)?;
    let project = &queue.places.project.base;
    match (job.step, actions::get(&task.action)?.check) {
        (Step::Code, _) => {
            let workspace = Workspace::new(queue, &task)?;
            let links = Boundary::Project(workspace.folder()).resolve(&workspace.folder().join(SPEC_LINKS_FILE));
            let links = links
                .and_then(|path| files::read_optional(&path, limits::ROW_BYTES))
                .unwrap_or_else(|error| Some(format!("{error:#}").into()));
            Ok(Outcome::Coded {
                commit: workspace.freeze(&task)?,
                spec_links: links.map(|bytes| String::from_utf8_lossy(&bytes).into()),
            })
        }
        (Step::Review | Step::Verify, _) => {
            let block =
                closing_block(answer).context("the answer does not end in a fenced JSON block with a `verdict`")?;
            let mut verdict: Verdict = serde_json::from_value(block).context("the verdict cannot be read")?;
            let is_explained =
                verdict.verdict == Ruling::Pass || !verdict.summary.is_empty() || !verdict.findings.is_empty();
            ensure!(is_explained, "the verdict asks for rework and does not say why");
            let (workspace, commit) = (Workspace::new(queue, &task)?, workspace::commits(&task)?.1);
            let (added, edited): (Vec<_>, Vec<_>) = workspace.edits(&task)?.into_iter().partition(|edit| edit.is_new());
            workspace.reset(commit)?;
            if let Some(edit) = edited.first().filter(|_| verdict.verdict == Ruling::Pass) {
                bail!(
                    "the pass is not of the change: {} was edited, and has been put back. Judge it as it is",
                    edit.path
                );
            }
            if !added.is_empty() {
                let added = crate::text::list(&Vec::from_iter(added.iter().map(|edit| &*edit.path)));
                verdict.summary = format!("with {added} added, which the change lacks: {}", verdict.summary);
            }
            Ok(Outcome::Judged(Verdict { commit: commit.into(), measured: false, ..verdict }))
        }
        (_, None) => Ok(Outcome::Checked { change: None }),
        (_, Some(Check::Claims)) => {
            let claims = claims::check(answer, &[project]);
            ensure!(
                !claims.is_empty(),
                "the answer has no claims: list items that open with [measured], [inferred] or [guess]"
            );
            let problems: Vec<_> = claims
                .iter()
                .flat_map(|claim| claim.problems.iter().map(|problem| format!("line {}: {problem}", claim.line)))
                .collect();
            ensure!(problems.is_empty(), "{}", problems.join("; "));
            Ok(Outcome::Checked { change: None })
        }
        (_, Some(Check::Files)) => {
            let (existing, missing) = claims::named_files(answer, project);
            ensure!(missing.is_empty(), "the report names files that do not exist: {}", missing.join(", "));
            ensure!(existing > 0, "the report names no file in a code span");
            Ok(Outcome::Checked { change: None })
        }
        (_, Some(check)) => Ok(Outcome::Checked { change: openspec::check(project, check, &task)? }),
    }
}
