//! What the page is told: the queue's own views, with their Markdown parsed and their code marked up.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use camino::Utf8Path;
use serde::Serialize;
use serde_json::{Value, json};

use super::{highlight, markdown, words};
use crate::tasks::activity::Activity;
use crate::tasks::diff::{self, Renames};
use crate::tasks::model::TaskId;
use crate::tasks::spending::Spending;
use crate::tasks::view::Summary;
use crate::tasks::{Queue, actions, approval};

/// How many lines are shown before and after those that a `path:line` names.
const SURROUNDING_LINES: usize = 60;
const NAMED_LINES: usize = 400;
/// A longer text is shown plain.
const FORMATTED_BYTES: usize = 128 << 10;

/// The whole board, as JSON.
pub fn state(queue: &Queue) -> Result<String> {
    #[derive(Serialize)]
    struct State {
        #[serde(flatten)]
        about: Value,
        tasks: Vec<Summary>,
    }
    let trouble = match queue.settings().and_then(|settings| approval::is_given(queue, &settings)) {
        Ok(true) => None,
        Ok(false) => Some(
            "No worker starts until you approve this project's commands. Run `gstack dispatch --trust` in a terminal."
                .into(),
        ),
        Err(error) => Some(crate::error::with_hint(&error)),
    };
    let (mut tasks, changes) = (queue.summaries()?, queue.openspec_changes());
    tasks.iter_mut().for_each(Summary::mask);
    let about = json!({
        "project": queue.places.project.base,
        "lastEvent": queue.store.last_event()?,
        "trouble": trouble,
        "agent": queue.agent()?,
        "queue": queue.counts()?,
        "usage": Spending::total(tasks.iter().map(|task| task.usage)),
        "actions": actions::offers(changes.as_deref()),
        "changes": changes,
        "drafts": BTreeMap::from_iter(queue.store.drafts()?),
    });
    Ok(serde_json::to_string(&State { about, tasks })?)
}

/// The latest thing that the worker of each running task has done, as JSON.
pub fn live(queue: &Queue, activity: &Activity) -> Result<String> {
    let mut latest = BTreeMap::new();
    for job in queue.store.running_jobs()? {
        latest.insert(job.task, activity.latest(job.task)?);
    }
    Ok(serde_json::to_string(&latest)?)
}

/// A task's detail. `formatted` has the tree of each Markdown text in it, by that text.
pub fn card(queue: &Queue, id: TaskId) -> Result<Value> {
    let mut detail = queue.detail(id)?;
    detail.mask();
    let mut texts = vec![&detail.brief];
    texts.extend([&detail.report, &detail.context, &detail.summary.question].into_iter().flatten());
    for verdict in detail.jobs.iter().filter_map(|job| job.verdict.as_ref()) {
        texts.push(&verdict.summary);
        // What gstack measured is a command's output.
        if !verdict.measured {
            texts.extend(verdict.findings.iter().map(|finding| &finding.message));
        }
    }
    texts.retain(|text| text.len() <= FORMATTED_BYTES);
    let formatted: BTreeMap<_, _> = texts.into_iter().map(|text| (text, markdown::parse(text))).collect();
    let mut card = serde_json::to_value(&detail)?;
    card["formatted"] = serde_json::to_value(formatted)?;
    Ok(card)
}

/// A task's change, or what has changed in it since a round.
pub fn change(queue: &Queue, id: TaskId, since: Option<u32>) -> Result<impl Serialize + use<>> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct File {
        path: String,
        #[serde(flatten)]
        about: Value,
        words: BTreeMap<usize, Vec<[usize; 2]>>,
        hunks: String,
    }
    #[derive(Serialize)]
    struct Change {
        commit: String,
        notices: Vec<String>,
        files: Vec<File>,
    }
    let diff::Diff { commit, files, notices } = queue.diff(id, since, Renames::Found)?;
    let file = |file: diff::FileDiff| File {
        about: json!({
            "oldPath": file.old_path,
            "facts": file.facts(),
            "before": file.before.as_ref().map(|entry| &entry.id),
            "after": file.after.as_ref().map(|entry| &entry.id),
            "quotes": file.quotes,
        }),
        words: words::changed(&file.hunks),
        path: file.path,
        hunks: file.hunks,
    };
    Ok(Change { commit: commit.to_string(), notices, files: files.into_iter().map(file).collect() })
}

/// The lines from `line` to `end` of a file, with those around them.
pub fn excerpt(queue: &Queue, id: TaskId, path: &Utf8Path, line: usize, end: usize) -> Result<Value> {
    let text = queue.text_of_file(id, path)?;
    let lines: Vec<_> = text.lines().collect();
    ensure!(!text.contains('\0'), "{path} is not text");
    ensure!((1..=lines.len()).contains(&line), "{path} has {}", crate::text::count(lines.len(), "line"));
    let skipped = line.saturating_sub(SURROUNDING_LINES + 1);
    let last = lines.len().min(end.clamp(line, line + NAMED_LINES) + SURROUNDING_LINES);
    let spans = highlight::spans(path.as_str(), &lines[..last].join("\n"))?;
    let shown: Vec<_> = lines[skipped..last].iter().map(|line| crate::text::cut(line, 2000)).collect();
    Ok(json!({ "first": skipped + 1, "lines": shown, "spans": spans.get(skipped..).unwrap_or_default() }))
}
