//! `gstack diff`

use anyhow::Result;

use super::scope::{ScopeArgs, note_project_install};
use super::{Answer, ui};
use crate::ops;

/// Show your edits of installed files
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gstack diff
  gstack diff skills/pdf   one item of the pack `skills`")]
pub struct Args {
    /// Only this pack, this item, or PACK/ITEM
    name: Option<String>,
    #[command(flatten)]
    scope: ScopeArgs,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<Answer> {
    let context = args.scope.context()?;
    let diffs = ops::diff::diff(&context, args.name.as_deref())?;
    for note in &diffs.notes {
        ui::note(note);
    }
    if args.json {
        ui::print_json(&diffs)?;
    } else if diffs.edits.is_empty() {
        ui::note(&format!("there is no edit in {} scope", diffs.scope.name()));
    } else {
        ui::print(&diffs.edits.iter().map(|edit| ui::diff(&edit.diff)).collect::<String>())?;
    }
    note_project_install(&context, "diff");
    Ok(Answer::Yes)
}
