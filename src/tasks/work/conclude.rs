//! Ends a job: freezes a coder's work, reads a verdict, or checks what an action demands.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use camino::Utf8Path;

use super::answer::read_verdict;
use crate::files::{self, Boundary};
use crate::limits;
use crate::reflect::claims;
use crate::tasks::actions::{self, Check};
use crate::tasks::flow::Outcome;
use crate::tasks::model::{Job, Ruling, Step, Verdict};
use crate::tasks::repository::{Difference, ObjectId, Repository, named};
use crate::tasks::task::Task;
use crate::tasks::workspace::{SPEC_LINKS_FILE, Workspace};
use crate::tasks::{Queue, openspec};

/// What a worker's answer comes to. An error says what keeps it from counting.
pub fn conclude(queue: &Queue, job: &Job, answer: &str) -> Result<Outcome> {
    let task = queue.store.task(job.task)?;
    if job.step.is_in_place() {
        return conclude_in_place(&queue.places.project.base, &task, answer);
    }
    let repository = Repository::open(queue)?;
    let workspace = Workspace::lock(queue, &repository, &task)?;
    queue.require_claim(job)?;
    if job.step == Step::Code {
        conclude_coding(&repository, &workspace, &task)
    } else {
        conclude_judging(&workspace, &task, answer)
    }
}

fn conclude_in_place(project: &Utf8Path, task: &Task, answer: &str) -> Result<Outcome> {
    let mut change = None;
    match actions::get(&task.request.action)?.check {
        None => {}
        Some(Check::Claims) => require_sound_claims(project, answer)?,
        Some(Check::Files) => {
            let (existing, missing) = claims::named_files(answer, project);
            ensure!(missing.is_empty(), "the report names files that do not exist: {}", missing.join(", "));
            ensure!(existing > 0, "the report names no file in a code span");
        }
        Some(check) => change = Some(openspec::check(project, check, task)?),
    }
    Ok(Outcome::Checked { change })
}

fn require_sound_claims(project: &Utf8Path, answer: &str) -> Result<()> {
    let claims = claims::check(answer, &[project]);
    ensure!(
        !claims.is_empty(),
        "the answer has no claims: under `Evidence`, list items that open with {}",
        claims::LABELS
    );
    let mut problems = Vec::new();
    for claim in &claims {
        problems.extend(claim.problems.iter().map(|problem| format!("line {}: {problem}", claim.line)));
    }
    ensure!(problems.is_empty(), "{}", problems.join("; "));
    Ok(())
}

fn conclude_coding(repository: &Repository, workspace: &Workspace, task: &Task) -> Result<Outcome> {
    let spec_links = read_spec_links(&workspace.folder());
    let commit = workspace.freeze()?;
    let unresolved = unresolved_conflicts(repository, task, commit.as_ref().unwrap_or(task.base()?))?;
    if !unresolved.is_empty() {
        return Ok(Outcome::Unresolved(unresolved));
    }
    Ok(Outcome::Coded { commit, spec_links })
}

/// The coder's spec links, as written. A file that cannot be read fails no job: the reason is kept in its place, and
/// `task diff` quotes that when it drops the links.
fn read_spec_links(folder: &Utf8Path) -> Option<String> {
    let path = Boundary::Project(folder.into()).resolve(&folder.join(SPEC_LINKS_FILE));
    match path.and_then(|path| files::read_optional(&path, limits::ROW_BYTES)) {
        Ok(bytes) => Some(String::from_utf8_lossy(&bytes?).into()),
        Err(error) => Some(format!("{error:#}")),
    }
}

/// The files of `commit` that still have a revision's markers, or are just as its conflict left them.
fn unresolved_conflicts(repository: &Repository, task: &Task, commit: &ObjectId) -> Result<Vec<String>> {
    if task.attempts.round == 0 {
        return Ok(Vec::new());
    }
    let mut unresolved = BTreeSet::from_iter(task.work.conflicts.iter().cloned());
    for edit in repository.differences(task.newest_commit()?, commit)? {
        unresolved.remove(&*edit.path.text());
    }
    unresolved.extend(repository.files_with_markers(task.base()?, commit)?);
    Ok(unresolved.into_iter().collect())
}

/// What was written in a workspace while its change was judged. All of it has been saved and undone.
pub struct Interference {
    added: Vec<Difference>,
    edited: Vec<Difference>,
}

impl Interference {
    pub fn undo(workspace: &Workspace) -> Result<Self> {
        let (added, edited) = workspace.restore()?.into_iter().partition(|edit| edit.before.is_none());
        Ok(Self { added, edited })
    }

    /// Names the files of the change that were edited, if any were. A pass is then not one of the change.
    pub fn edited_files(&self) -> Option<String> {
        if self.edited.is_empty() { None } else { Some(named(self.edited.iter().map(|edit| &edit.path))) }
    }

    /// A verdict's summary, with the files that were added named in it.
    pub fn qualify(&self, summary: String) -> String {
        if self.added.is_empty() {
            return summary;
        }
        format!("with {} added, which the change lacks: {summary}", named(self.added.iter().map(|edit| &edit.path)))
    }
}

fn conclude_judging(workspace: &Workspace, task: &Task, answer: &str) -> Result<Outcome> {
    let mut verdict = read_verdict(answer)?;
    let interference = Interference::undo(workspace)?;
    if let Some(files) = interference.edited_files()
        && verdict.verdict == Ruling::Pass
    {
        bail!("the pass is not of the change: {files} was edited, and has been put back. Judge it as it is");
    }
    verdict.summary = interference.qualify(verdict.summary);
    Ok(Outcome::Judged(Verdict { commit: task.newest_commit()?.to_string(), measured: false, ..verdict }))
}
