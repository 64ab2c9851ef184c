//! What the queue asks of OpenSpec's files and its program.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::Queue;
use super::actions::{Action, Change, Check};
use super::task::Task;
use crate::error::hinted;
use crate::files::{self, Digest};
use crate::json::{self, items, text};
use crate::limits;
use crate::spawn::capture;

const TIMEOUT: Duration = Duration::from_mins(1);

pub fn folder_of(change: &str) -> String {
    format!("openspec/changes/{change}")
}

/// OpenSpec takes any folder in `openspec/changes` for a change, apart from hidden ones and the archive.
fn is_change_name(name: &str) -> bool {
    let has_odd_character = name.contains(|c: char| c.is_control() || c == '/' || c == '\\');
    !name.is_empty() && !name.starts_with('.') && name != "archive" && !has_odd_character
}

impl Queue {
    /// The names of the project's changes. `None` if it does not use OpenSpec.
    pub fn openspec_changes(&self) -> Option<Vec<String>> {
        let folder = self.places.project.base.join("openspec");
        if !folder.is_dir() {
            return None;
        }
        let folders = files::entries(&folder.join("changes")).filter(|path| path.is_dir());
        Some(
            folders.filter_map(|path| path.file_name().map(String::from)).filter(|name| is_change_name(name)).collect(),
        )
    }
}

/// OpenSpec puts the date before the name of an archived change, unless the name starts with one.
fn is_archive_of(folder: &str, change: &str) -> bool {
    let Some((date, rest)) = folder.split_at_checked("2027-01-02".len()) else { return false };
    date.parse::<jiff::civil::Date>().is_ok() && (folder == change || rest.strip_prefix('-') == Some(change))
}

/// Refuses a task that could never run.
pub fn admit(project: &Utf8Path, name: &str, action: &Action, change: Option<&str>) -> Result<()> {
    if (change.is_some() || action.change != Change::Optional) && !project.join("openspec").is_dir() {
        return Err(hinted(
            format!("{project} does not use OpenSpec"),
            "run `openspec init`, or leave out --change and choose an action such as build",
        ));
    }
    match change {
        None => ensure!(action.change != Change::Existing, "the action {name} needs --change"),
        Some(change) => {
            ensure!(
                is_change_name(change),
                "`{change}` is no name of a change: that is a folder's name, such as add-login"
            );
            ensure!(
                action.change == Change::New || project.join(folder_of(change)).is_dir(),
                "there is no change `{change}` in openspec/changes"
            );
        }
    }
    Ok(())
}

/// Runs `openspec` on a change, and returns its JSON. That holds its errors too, and a blocked change is no error.
fn ask(folder: &Utf8Path, arguments: &[&str], change: &str) -> Result<Value> {
    let program = which::which("openspec").ok();
    let program = program.context("cannot run openspec; install it with `npm install -g @fission-ai/openspec`")?;
    let mut command = Command::new(std::path::absolute(program)?);
    command.args(arguments).args([&format!("--change={change}"), "--json"]);
    command.current_dir(folder).env("OPENSPEC_TELEMETRY", "0");
    let ran = capture::run(&command, TIMEOUT).with_context(|| format!("openspec {} failed", arguments[0]))?;
    let answer = json::parse(&ran.stdout).unwrap_or_default();
    if ran.code != 0 {
        bail!("openspec {} failed: {}{}", arguments[0], text(&answer["status"][0]["message"]), ran.stderr);
    }
    ensure!(answer.is_object(), "openspec {} printed no JSON; see whether it runs here", arguments[0]);
    // OpenSpec searches upward, and might find another project's plan.
    ensure!(
        answer["root"]["path"].as_str().is_none_or(|root| root == folder),
        "{folder} has no openspec folder of its own; is it ignored by git?"
    );
    Ok(answer)
}

pub fn require_ready(folder: &Utf8Path, change: &str) -> Result<()> {
    let answer = ask(folder, &["instructions", "apply"], change)?;
    ensure!(answer["state"] != "blocked", "the change `{change}` is not ready to apply: it has no tasks yet");
    Ok(())
}

/// Fails for a change with open tasks, which `openspec archive --yes` would archive all the same.
pub fn require_all_ticked(folder: &Utf8Path, change: &str) -> Result<()> {
    let answer = ask(folder, &["instructions", "apply"], change)?;
    ensure!(
        answer["state"] == "all_done",
        "the change `{change}` cannot be archived: {} of its {} tasks are ticked",
        answer["progress"]["complete"],
        answer["progress"]["total"]
    );
    Ok(())
}

/// The hash of each file of the changes that are not archived.
pub fn baseline(project: &Utf8Path) -> Result<BTreeMap<String, String>> {
    let walk = ignore::WalkBuilder::new(project.join("openspec/changes"))
        .standard_filters(false)
        .filter_entry(|entry| entry.depth() != 1 || entry.file_name() != "archive")
        .build();
    let mut hashes = BTreeMap::new();
    for entry in walk.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())) {
        let path = Utf8PathBuf::try_from(entry.into_path())?;
        hashes.insert(
            path.strip_prefix(project)?.to_string(),
            Digest::of(&files::read_input(&path, limits::FILE_BYTES)?).short(),
        );
    }
    Ok(hashes)
}

/// Fails unless the check holds. Returns the change that the task turned out to be about.
pub fn check(project: &Utf8Path, check: Check, task: &Task) -> Result<String> {
    let (mut before, mut now) = (task.work.baseline.clone().unwrap_or_default(), baseline(project)?);
    let change = match &task.request.change {
        Some(change) => change.clone(),
        None => {
            let added = now.keys().find(|path| !before.contains_key(*path));
            added.and_then(|path| path.split('/').nth(2)).context("no new change is in openspec/changes")?.into()
        }
    };
    let folder = folder_of(&change);
    for hashes in [&mut before, &mut now] {
        hashes.retain(|path, _| files::below(&folder, path).is_some());
    }
    match check {
        Check::NewArtifact => {
            ensure!(now.keys().any(|path| !before.contains_key(path)), "the change `{change}` has no new artifact");
        }
        Check::PlanChanged => ensure!(before != now, "the plan of `{change}` has not changed"),
        Check::PlanComplete => require_complete_plan(project, &change, &now)?,
        Check::Archived => require_archived(project, &change)?,
        Check::Claims | Check::Files => {}
    }
    Ok(change)
}

fn require_complete_plan(project: &Utf8Path, change: &str, hashes: &BTreeMap<String, String>) -> Result<()> {
    let status = ask(project, &["status"], change)?;
    let mut lacking = Vec::new();
    for artifact in items(&status["artifacts"]) {
        if artifact["status"] != "done" && artifact["status"] != "skipped" {
            lacking.push(text(&artifact["id"]));
        }
    }
    ensure!(status["isPlanningComplete"] == true, "the plan of `{change}` lacks {}", lacking.join(", "));
    // OpenSpec counts an empty file as done.
    let hash_of_nothing = Digest::of(b"").short();
    for (path, hash) in hashes {
        if path.ends_with(".md") && *hash == hash_of_nothing {
            bail!("{path} is empty");
        }
    }
    Ok(())
}

fn require_archived(project: &Utf8Path, change: &str) -> Result<()> {
    let mut archived = files::entries(&project.join("openspec/changes/archive"));
    let is_in_archive = archived.any(|folder| is_archive_of(folder.file_name().unwrap_or_default(), change));
    let is_still_open = project.join(folder_of(change)).exists();
    if !is_in_archive || is_still_open {
        bail!("the change `{change}` is not in openspec/changes/archive");
    }
    Ok(())
}
