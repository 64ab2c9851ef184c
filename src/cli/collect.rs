//! `gstack collect`

use std::fmt::Write;

use anyhow::Result;

use super::scope::{ReportArgs, ScopeArgs, TrustArgs, effect, note_project_install};
use super::ui::{self, BAD, DIM, GOOD, paint};
use super::{Answer, plan_report};
use crate::config::Scope;
use crate::ops::collect::{Collected, Refused, Saved, collect};
use crate::ops::edits::EditedFile;
use crate::ops::{Operation, Request};
use crate::text::printable;

/// Move your edits into their pack, so that every harness gets them
#[derive(clap::Args)]
#[command(after_help = "For a git pack or g, the edit is saved as a patch, which every later install applies.
Exits 1 if an edit cannot be collected. That edit stays where it is.

Examples:
  gstack collect --dry-run   what would change in the sources
  gstack collect skills/pdf")]
pub struct Args {
    /// Only this pack, this item, or PACK/ITEM
    name: Option<String>,
    #[command(flatten)]
    scope: ScopeArgs,
    /// Show the change to each source, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    trust: TrustArgs,
    #[command(flatten)]
    report: ReportArgs,
}

pub fn run(args: &Args) -> Result<Answer> {
    let context = args.scope.context()?;
    let install = Request {
        trust: args.trust.chosen(),
        ask: super::consent::ask,
        ..Request::new(Operation::Install, effect(args.dry_run))
    };
    let (collected, installed) = collect(&context, args.name.as_deref(), &install)?;
    for note in &collected.notes {
        ui::note(note);
    }
    let mut is_whole = collected.refused.is_empty();
    if args.report.json {
        ui::print_json(&collected)?;
        is_whole &= installed.is_none_or(|outcome| !outcome.plan.is_stopped());
    } else {
        ui::print(&to_text(&collected)?)?;
        if let Some(outcome) = installed {
            is_whole &= plan_report::show_one(&install, outcome, &args.report)? == Answer::Yes;
        }
    }
    if collected.scope == Scope::Project && !args.dry_run && collected.collected.iter().any(|saved| saved.patch) {
        ui::note("commit .g-stack/patches, so that every install has your edits");
    }
    note_project_install(&context, "collect");
    Ok(Answer::yes_if(is_whole))
}

fn to_text(report: &Collected) -> Result<String> {
    let place = |file: &EditedFile| {
        file.part.as_ref().map_or_else(|| file.path.clone(), |part| format!("{}, {part},", file.path))
    };
    let mut text = String::new();
    for Saved { path, edits, diff, .. } in &report.collected {
        for edit in edits {
            writeln!(text, "{}   {}", paint(GOOD, "collect"), printable(&format!("{} into {path}", place(edit))))?;
        }
        if report.dry_run {
            text += &ui::diff(diff);
        }
    }
    for Refused { file, reason } in &report.refused {
        writeln!(text, "{} collect {}: {reason}", paint(BAD, "cannot"), printable(place(file).trim_end_matches(',')))?;
    }
    if text.is_empty() {
        writeln!(text, "Nothing to collect in {} scope.", report.scope.name())?;
    }
    if report.dry_run {
        writeln!(text, "{}", paint(DIM, "Dry run: nothing was written."))?;
    }
    Ok(text)
}
