//! `gstack import`

use anyhow::Result;
use camino::Utf8PathBuf;

use super::Answer;
use super::scope::{ScopeArgs, effect};
use super::ui::{self, BAD, GOOD, WARN, paint};
use crate::import::{Change, Differing, ItemReport, LeftOut, Report};
use crate::ops::import::{Import, import};
use crate::text::{self, printable};

/// How many items of one kind a line names.
const NAMED: usize = 8;

/// Make a pack of what your harnesses have now, and change nothing in them
#[derive(clap::Args)]
#[command(after_help = "With no --user or --project, it imports the project if that has anything to import.

Examples:
  gstack import --dry-run   see what there is
  gstack import --project   into .g-stack/pack")]
pub struct Args {
    #[command(flatten)]
    scope: ScopeArgs,
    /// The pack's folder [default: .g-stack/pack, or `pack` in your g-stack folder]
    #[arg(long, value_name = "DIR")]
    into: Option<Utf8PathBuf>,
    /// Read only this harness; repeat for several [default: all]
    #[arg(long, value_name = "H", value_delimiter = ',')]
    harness: Vec<String>,
    /// List what would be imported, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<Answer> {
    let asked = Import { effect: effect(args.dry_run), into: args.into.clone(), harnesses: args.harness.clone() };
    let report = import(&args.scope.context()?, &asked)?;
    for note in &report.notes {
        ui::note(note);
    }
    if args.json {
        ui::print_json(&report)?;
    } else {
        ui::print(&to_text(&report))?;
    }
    if !report.differing.is_empty() {
        ui::eprint("Make the copies agree and import again, or take one harness's with --harness.\n");
    }
    Ok(Answer::yes_if(report.differing.is_empty()))
}

fn to_text(report: &Report) -> String {
    let mut lines = String::new();
    let mut changed: Vec<_> = report.items.iter().filter(|item| item.action != Change::Unchanged).collect();
    changed.sort_by_key(|item| (item.action, item.kind));
    for alike in changed.chunk_by(|a, b| (a.action, a.kind) == (b.action, b.kind)) {
        lines += &line_for(alike);
    }
    for LeftOut { kind, name, origin, reason } in &report.left_out {
        let what = format!("{} {name} ({}): {reason}", kind.noun(), origin.path);
        lines += &format!("{}  {}\n", paint(WARN, "left out"), printable(&what));
    }
    for Differing { kind, name, copies, diff } in &report.differing {
        let paths: Vec<_> = copies.iter().map(|copy| copy.path.as_str()).collect();
        let what = format!("{} {name}: {}", kind.noun(), paths.join(", "));
        lines += &format!("{}   {}\n{}", paint(BAD, "differs"), printable(&what), ui::diff(diff));
    }
    let (count, pack) = (text::count(changed.len(), "item"), printable(&report.pack));
    lines
        + &match (changed.len(), report.dry_run) {
            (0, _) if report.items.is_empty() => format!("Nothing to import in {} scope.\n", report.scope.name()),
            (0, _) => format!("Nothing new for {pack}.\n"),
            (_, true) => format!("Would import {count} into {pack}.\n"),
            (_, false) => format!(
                "Imported {count} into {pack}. `gstack install --{} --harness H` gives them to another harness.\n",
                report.scope.name()
            ),
        }
}

/// One line for items of one kind to which the same happens.
fn line_for(items: &[&ItemReport]) -> String {
    let action = match items[0].action {
        Change::Create | Change::Unchanged => "import",
        Change::Update => "update",
        Change::Remove => "remove",
    };
    let names: Vec<_> = items.iter().map(|item| item.name.as_str()).collect();
    let what = format!("{}: {}", text::count(items.len(), items[0].kind.noun()), text::some_of(&names, NAMED));
    format!("{}    {}\n", paint(GOOD, action), printable(&what))
}
