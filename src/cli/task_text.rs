//! Tasks as text for a terminal. Whatever a worker wrote is masked here, and cannot drive the terminal.

use std::fmt::Write;

use anyhow::Result;

use super::ui::{self, BOLD, DIM, INFO, WARN, paint};
use crate::tasks::diff::{Diff, Quote};
use crate::tasks::flow::Decision;
use crate::tasks::model::{Job, TimelineEntry, Verdict, name_of};
use crate::tasks::spending::Spending;
use crate::tasks::view::{Detail, Need, Summary};
use crate::text::{cut, printable};

const TITLE_BYTES: usize = 44;
const QUESTION_BYTES: usize = 200;
/// Of an event that is printed as it happens.
const NEWS_BYTES: usize = 160;

pub fn state_line(mut task: Summary) -> String {
    task.mask();
    let state = format!("{} is {}", task.id, name_of(task.phase));
    match next_step(&task) {
        Some(step) => format!("{state}: {}\n", printable(&step)),
        None => format!("{state}\n"),
    }
}

pub fn table(tasks: Vec<Summary>) -> String {
    if tasks.is_empty() {
        return "No tasks. `gstack task add TITLE` queues one.\n".into();
    }
    let usage = Spending::total(tasks.iter().map(|task| task.usage));
    let mut rows = Vec::new();
    for mut task in tasks {
        task.mask();
        let next = next_step(&task).unwrap_or_default();
        rows.push([
            task.id.to_string(),
            name_of(task.phase),
            task.round.to_string(),
            cut(&task.title, TITLE_BYTES),
            next,
        ]);
    }
    let mut text = ui::table(["ID", "PHASE", "ROUND", "TITLE", "NEXT"], rows);
    if let Some(usage) = usage {
        text += &format!("In all: {usage}\n");
    }
    text
}

/// What a task waits for.
fn next_step(task: &Summary) -> Option<String> {
    let id = task.id;
    if let Some(until) = task.paused_until {
        return Some(format!("a rate limit has paused it until {until:.0}"));
    }
    if let Some(question) = &task.question {
        return Some(shorten(question, QUESTION_BYTES));
    }
    if task.can(Decision::Apply) {
        return Some(format!("`gstack task diff {id}`, then `gstack task apply {id}`"));
    }
    if task.can(Decision::Start) {
        return Some(format!("`gstack dispatch {id}` starts it"));
    }
    if let (Some(step), Some(state)) = (task.step, task.state) {
        if task.need == Some(Need::Agent) {
            return Some(format!("{} is queued for an attached agent: `/g attach`", name_of(step)));
        }
        return Some(format!("{} is {}", name_of(step), name_of(state)));
    }
    if task.phase.is_closed() {
        return None;
    }
    Some(format!("it waits for {}", task.after?))
}

/// Cuts a text to `bytes`, but spares its first line, which may end in what the person has to do.
fn shorten(text: &str, bytes: usize) -> String {
    const LONGEST_LINE: usize = 1000;
    let first_line = text.lines().next().unwrap_or_default();
    cut(text, bytes.max(first_line.len().min(LONGEST_LINE)))
}

/// An event that has just happened, in short.
pub fn news(mut event: TimelineEntry) -> String {
    event.mask();
    // A note stays whole, since it may end in the path where work was saved.
    if event.kind != "note" {
        event.text = shorten(event.text.trim(), NEWS_BYTES);
    }
    event_line(&event)
}

fn event_line(event: &TimelineEntry) -> String {
    let text = printable(event.text.trim()).replace('\n', "\n    ");
    let time = event.time.strftime("%H:%M:%S");
    format!("{} {} {} {text}\n", paint(DIM, time), paint(BOLD, event.task), paint(INFO, &event.kind))
}

pub fn detail(mut detail: Detail) -> Result<String> {
    detail.mask();
    let task = &detail.summary;
    let mut text = format!("{} {}\n", paint(BOLD, task.id), printable(&task.title));
    writeln!(text, "{}, {}, round {}", task.action, name_of(task.phase), task.round)?;
    if let Some(folder) = &detail.worktree {
        writeln!(text, "workspace: {folder}")?;
    }
    if let Some(usage) = task.usage {
        writeln!(text, "used: {usage}")?;
    }
    if !detail.brief.is_empty() {
        writeln!(text, "\n{}", printable(detail.brief.trim()))?;
    }
    text.push('\n');
    text.extend(detail.events.iter().map(event_line));
    for job in &detail.jobs {
        if let Some(verdict) = &job.verdict {
            text += &verdict_lines(job, verdict);
        }
    }
    if let Some(question) = &task.question {
        writeln!(text, "\n{}", paint(WARN, question))?;
        for option in &task.options {
            writeln!(text, "- {}", printable(option))?;
        }
        writeln!(text, "`gstack task answer {} TEXT` carries on.", task.id)?;
    }
    if task.can(Decision::Retry) {
        writeln!(text, "`gstack task retry {}` starts it again as it is.", task.id)?;
    }
    if task.can(Decision::Accept) {
        writeln!(text, "`gstack task accept {}` overrules the reviewer.", task.id)?;
    }
    Ok(text)
}

fn verdict_lines(job: &Job, verdict: &Verdict) -> String {
    let worker = printable(job.worker.as_deref().unwrap_or_default());
    let basis = if verdict.measured { "measured".into() } else { format!("the word of {worker}") };
    let mut text =
        format!("\n{} of {:.8}: {} ({basis})\n", name_of(job.step), verdict.commit, name_of(verdict.verdict));
    for finding in &verdict.findings {
        text += &format!("  {}\n", printable(&finding.to_string()).replace('\n', "\n  "));
    }
    text
}

/// The patch, with the plan's quotes above each file. It is not masked, since it is what would be applied.
pub fn diff(diff: &Diff) -> String {
    let mut text = format!("commit {}\n", diff.commit);
    for file in &diff.files {
        for Quote { link, text: quoted, suggested } in &file.quotes {
            let label = if *suggested { "suggested spec" } else { "spec" };
            let in_plan = format!("{}:{}-{}", link.spec, link.spec_start, link.spec_end);
            let lines = format!("{label} {in_plan}, for {}:{}-{}\n{quoted}", file.path, link.start, link.end);
            text.extend(lines.lines().map(|line| paint(WARN, format!("> {line}")) + "\n"));
        }
        text += &ui::diff(&file.with_header());
    }
    text
}
