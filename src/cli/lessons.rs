//! `gstack lessons`

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::Answer;
use super::scope::effect;
use super::ui::{self, BAD, DIM, GOOD, paint};
use crate::config::Places;
use crate::files::{read_text, shown};
use crate::install::Effect;
use crate::limits;
use crate::reflect::lessons;
use crate::reflect::trackers::{self, LABEL, Outcome, Status, Submission, Tracker};
use crate::text::{printable, quoted};

/// File the lessons of a session as proposals for a person to decide on
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gstack lessons file lessons.md
  gstack lessons file lessons.md --tracker github --dry-run
  gstack lessons list")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// File each lesson of a Markdown file, in which a `##` heading starts one
    #[command(after_help = "Example:\n  gstack lessons file lessons.md --dry-run")]
    File {
        /// The Markdown file with the lessons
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

pub fn run(args: &Args) -> Result<Answer> {
    let places = Places::find()?;
    match &args.command {
        Command::List => list(args, &places),
        Command::File { file, tracker, dry_run } => file_lessons(args, &places, file, *tracker, effect(*dry_run)),
    }
}

fn list(args: &Args, places: &Places) -> Result<Answer> {
    let filed = [trackers::list(places, Tracker::Local)?, trackers::list(places, Tracker::Github)?].concat();
    if args.json {
        ui::print_json(&serde_json::json!({ "lessons": filed }))?;
    } else {
        ui::print(&ui::table(["LESSON", "WHERE"], filed.into_iter().map(|filed| [filed.title, filed.location])))?;
    }
    Ok(Answer::Yes)
}

fn file_lessons(args: &Args, places: &Places, file: &Utf8Path, tracker: Tracker, effect: Effect) -> Result<Answer> {
    let lessons = lessons::parse(file.as_str(), &read_text(file, limits::BRIEF_BYTES)?)?;
    let outcomes = trackers::file_all(places, &lessons, tracker, effect, ui::note)?;
    if args.json {
        ui::print_json(&serde_json::json!({ "lessons": outcomes }))?;
    } else {
        ui::print(&outcomes.iter().map(to_text).collect::<String>())?;
    }
    let has_failed = outcomes.iter().any(|outcome| outcome.status == Status::Failed);
    if has_failed {
        ui::note(&format!("{file} is unchanged; the same command files the rest, and none twice"));
    } else if effect == Effect::ReadOnly && tracker == Tracker::Github {
        ui::note(&format!(
            "a real run skips lessons that GitHub has already, and creates the label {LABEL} if it is missing"
        ));
    }
    Ok(Answer::yes_if(!has_failed))
}

fn to_text(outcome: &Outcome) -> String {
    let (style, status) = match outcome.status {
        Status::Filed => (GOOD, "filed"),
        Status::Planned => (GOOD, "planned"),
        Status::Duplicate => (DIM, "duplicate"),
        Status::Failed => (BAD, "failed"),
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
        paint(style, format!("{status:<9}")),
        printable(&outcome.title),
        printable(&detail)
    )
}
