//! The brief of one job, in the same sections as any other brief.

use std::fmt::Write;

use anyhow::Result;
use camino::Utf8Path;

use super::actions::{Action, Check};
use super::model::Step;
use super::openspec;
use super::repository::Repository;
use super::task::Task;
use super::workspace::SPEC_LINKS_FILE;
use crate::text;

/// A longer diff is cut, and the reviewer reads the rest in the workspace.
const DIFF_BYTES: u64 = 400_000;
const NAMES_BYTES: usize = 20_000;

pub fn write(
    task: &Task,
    step: Step,
    action: &Action,
    folder: &Utf8Path,
    skill: Option<&Utf8Path>,
    repository: Option<&Repository>,
) -> Result<String> {
    let (request, briefing) = (&task.request, &task.briefing);
    let goal = match step {
        Step::Review => "Review the change that was made for this task.",
        Step::Verify => "Find and run this project's checks on the change that was made for this task.",
        _ => &action.goal,
    };
    let mut brief = format!("## GOAL\n{goal}\n\nThe task: {}\n", request.title);
    if !request.brief.is_empty() {
        writeln!(brief, "\n{}", request.brief)?;
    }
    let rule = if step == Step::Read { " Change nothing." } else { "" };
    writeln!(brief, "\n## SCOPE\nWork in {folder}.{rule}\n\n## CONTEXT")?;
    if let Some(change) = &request.change {
        writeln!(brief, "The OpenSpec change is `{change}`, in {}.", openspec::folder_of(change))?;
    }
    if let Some(skill) = skill
        && action.check != Some(Check::Claims)
    {
        writeln!(brief, "Follow the skill in {skill}.")?;
    }
    if step == Step::Code && request.change.is_some() {
        let link = r#"{"file": "src/a.rs", "side": "proposed", "start": 1, "end": 9, "spec": "openspec/changes/…/spec.md", "specStart": 3, "specEnd": 8}"#;
        writeln!(
            brief,
            "To show a reviewer which requirement each edit serves, write {SPEC_LINKS_FILE} as {{\"version\": 1, \"links\": [{link}]}}."
        )?;
    }
    brief.extend(briefing.guidance.iter().map(|said| format!("{said}\n\n")));
    if !briefing.feedback.is_empty() {
        let lead_in = match step {
            Step::Code => "The earlier work is already in the files.",
            _ => "This is a rework. Last time:",
        };
        writeln!(brief, "{lead_in} {}", briefing.feedback)?;
    }
    if let Some(failure) = &task.attempts.failure {
        writeln!(brief, "The last attempt at this step failed: {failure}")?;
    }
    if action.check == Some(Check::Claims) {
        brief += "\n## REPORT\nAnswer in prose. Then, under the heading Evidence, list claims that each open with \
            [measured: read] and a `path:line`, [measured: ran] and a `command`, [inferred] or [guess].\n";
    }
    if let Some(repository) = repository
        && step == Step::Review
    {
        let (base, commit) = (task.base()?, task.newest_commit()?);
        let names: Vec<_> = repository.differences(base, commit)?.iter().map(|file| file.path.to_string()).collect();
        let patch = repository.start_of(&["diff-tree", "--patch", "--no-renames", base, commit], DIFF_BYTES + 1)?;
        let patch = text::cut(&String::from_utf8_lossy(&patch), DIFF_BYTES as usize);
        write!(brief, "\nChanged files: {}\n\n{}", text::cut(&names.join(", "), NAMES_BYTES), text::fenced(&patch))?;
    }
    Ok(brief)
}
