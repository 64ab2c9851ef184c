//! `gstack lessons`

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

use super::Answer;
use super::ui::{self, BAD, DIM, GOOD, paint};
use crate::config::Places;
use crate::files::{read_text, shown};
use crate::limits;
use crate::reflect::lessons;
use crate::reflect::trackers::{self, Filer, LABEL, Submission, Tracker};
use crate::text::{printable, quoted};

/// File lessons as issues for a person to decide on
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gstack lessons file lessons.md
  gstack lessons file lessons.md --tracker github --dry-run
  gstack lessons list")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// File each lesson of a Markdown file, in which a `##` heading starts one
    #[command(after_help = "Example:\n  gstack lessons file lessons.md --dry-run")]
    File {
        file: Utf8PathBuf,
        /// Markdown files in .g-stack/lessons, or GitHub issues through `gh`
        #[arg(long, value_enum, default_value = "local")]
        tracker: Tracker,
        /// Show exactly what would be sent, and send nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Show what this project has filed
    #[command(after_help = "Example:\n  gstack lessons list --json")]
    List,
}

#[derive(Serialize)]
struct Outcome {
    id: String,
    title: String,
    /// `filed`, `duplicate`, `planned` or `failed`.
    status: &'static str,
    location: Option<String>,
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    submission: Option<Submission>,
}

pub fn run(args: &Args) -> Result<Answer> {
    let places = Places::find()?;
    let Command::File { file, tracker, dry_run } = &args.command else {
        let filed =
            [trackers::list(&places.project, Tracker::Local)?, trackers::list(&places.project, Tracker::Github)?]
                .concat();
        match args.json {
            true => ui::print_json(&serde_json::json!({ "lessons": filed })),
            false => {
                ui::print(&ui::table(["LESSON", "WHERE"], filed.into_iter().map(|filed| [filed.title, filed.location])))
            }
        }?;
        return Ok(Answer::Yes);
    };
    let outcomes = file_all(&places, file, *tracker, *dry_run)?;
    if args.json {
        ui::print_json(&serde_json::json!({ "lessons": outcomes }))
    } else {
        ui::print(&outcomes.iter().map(to_text).collect::<String>())
    }?;
    let has_failed = outcomes.iter().any(|outcome| outcome.error.is_some());
    if has_failed {
        ui::note(&format!("{file} is unchanged; the same command files the rest, and none twice"));
    } else if *dry_run && *tracker == Tracker::Github {
        ui::note(&format!(
            "a real run skips lessons that GitHub has already, and creates the label {LABEL} if it is missing"
        ));
    }
    Ok(Answer::yes_if(!has_failed))
}

fn file_all(places: &Places, file: &Utf8Path, tracker: Tracker, dry_run: bool) -> Result<Vec<Outcome>> {
    let lessons = lessons::parse(file.as_str(), &read_text(file, limits::BRIEF_BYTES)?)?;
    // Two runs at once would each find a lesson missing from GitHub, and both file it.
    let lock = (!dry_run && tracker == Tracker::Github).then(|| places.project.lock("lessons.lock")).transpose()?;
    let mut filer = Filer::new(&places.project, tracker)?;
    lock.as_ref().map(|_| filer.ask_the_tracker()).transpose()?;
    let file_one = |lesson: lessons::Lesson| {
        let (status, location, error, submission) = match filer.location(&lesson).cloned() {
            Some(location) => ("duplicate", Some(location), None, None),
            None if dry_run => ("planned", None, None, Some(filer.submission(&lesson)?)),
            None => filer.file(&lesson).map_or_else(
                |error| ("failed", None, Some(format!("{error:#}")), None),
                |location| ("filed", Some(location), None, None),
            ),
        };
        Ok(Outcome { id: lesson.id, title: lesson.title, status, location, error, submission })
    };
    lessons.into_iter().map(file_one).collect()
}

fn to_text(outcome: &Outcome) -> String {
    let style = match outcome.status {
        "failed" => BAD,
        "duplicate" => DIM,
        _ => GOOD,
    };
    let detail = match &outcome.submission {
        Some(Submission { command: Some(command), content, .. }) => {
            let word = |word: &String| if word.contains(' ') { quoted(word) } else { word.clone() };
            format!("{}\n{content}", command.iter().map(word).collect::<Vec<_>>().join(" "))
        }
        Some(Submission { path, content, .. }) => format!("{}\n{content}", path.as_deref().map_or("", shown)),
        None => outcome.location.iter().chain(&outcome.error).cloned().collect(),
    };
    format!(
        "{} {}\n          {}\n",
        paint(style, format!("{:<9}", outcome.status)),
        printable(&outcome.title),
        printable(&detail)
    )
}
