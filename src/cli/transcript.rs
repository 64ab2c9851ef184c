//! `gstack transcript`

use anyhow::Result;

use super::{Answer, ui};
use crate::adapter::Adapters;
use crate::config::Places;
use crate::reflect::transcript::compact::{self, Budget};
use crate::reflect::transcript::find::Finder;
use crate::reflect::transcript::{self, Event, Extent};
use crate::text::count;

/// Print a session with a harness, with credentials masked
#[derive(clap::Args)]
#[command(after_help = "It reads the sessions of Claude Code, pi, Codex, opencode and Gemini CLI.

Examples:
  gstack transcript                 the current session, else this project's latest
  gstack transcript --list
  gstack transcript 7f3a --subagents --format jsonl")]
pub struct Args {
    /// A session's id, the start of one, or a file
    #[arg(value_name = "SESSION|FILE")]
    session: Option<String>,
    /// Look only at this harness's sessions
    #[arg(long, value_name = "H")]
    harness: Option<String>,
    /// `text` is cut to fit a model; `jsonl` is every event in full
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The same as --format jsonl
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// List this project's sessions, newest first
    #[arg(long, conflicts_with = "session")]
    list: bool,
    /// Add each subagent's events after the session's own
    #[arg(long)]
    subagents: bool,
    /// The most that the text form may take
    #[arg(long, value_name = "BYTES", default_value = "24000", value_parser = clap::value_parser!(u32).range(1000..))]
    budget: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Jsonl,
}

pub fn run(args: &Args) -> Result<Answer> {
    let places = Places::find()?;
    let adapters = Adapters::load(&places.user)?;
    let finder = Finder::new(&places, &adapters, args.harness.as_deref(), ui::note)?;
    let format = if args.json { Format::Jsonl } else { args.format };
    let extent = if args.subagents { Extent::WithSubagents } else { Extent::OwnEvents };
    if args.list {
        return list(&finder, format).map(|()| Answer::Yes);
    }
    let session = finder.find(args.session.as_deref())?;
    let skipped = if format == Format::Jsonl {
        let to_line = |event: Event| serde_json::to_string(&event).unwrap_or_default() + "\n";
        transcript::read(&finder, &session, extent, &to_line, &mut |lines| ui::stream(lines.concat().as_bytes()))?
    } else {
        let (bytes, mut budget) = (args.budget as usize, Budget::new(args.budget as usize));
        let mut keep = |lines: Vec<_>| {
            for line in lines {
                budget.push(line);
            }
            Ok(true)
        };
        let skipped = transcript::read(&finder, &session, extent, &|event| compact::line(event, bytes), &mut keep)?;
        ui::print_bytes(budget.into_text().as_bytes())?;
        skipped
    };
    let mut note = format!("{} session {}", session.harness(), session.id);
    for (number, what) in [(skipped.damaged, "damaged line"), (skipped.abandoned, "rewound record")] {
        if number > 0 {
            note += &format!("; skipped {}", count(number, what));
        }
    }
    ui::note(&note);
    Ok(Answer::Yes)
}

fn list(finder: &Finder, format: Format) -> Result<()> {
    let sessions = finder.sessions()?;
    if format == Format::Jsonl {
        let mut lines = String::new();
        for session in sessions {
            let (harness, id, updated) = (session.harness(), session.id, session.updated);
            let line = serde_json::json!({ "harness": harness, "id": id, "updated": updated, "file": session.path });
            lines += &format!("{line}\n");
        }
        return ui::print_bytes(lines.as_bytes());
    }
    ui::print(&ui::table(
        ["UPDATED", "HARNESS", "SESSION"],
        sessions.map(|session| [format!("{:.0}", session.updated), session.harness().into(), session.id]),
    ))
}
