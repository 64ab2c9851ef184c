//! `gstack update`

use anyhow::Result;

use super::Answer;
use super::install::ConflictArgs;
use super::plan_report::Mode;
use super::scope::{Context, ScopeArgs};
use super::sync::Sync;
use crate::install::pins::Pinning;
use crate::install::request::Request;

/// Move the pins of git packs to their newest commit, show the diff, and install it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gstack update --dry-run   read what would change first
  gstack update --pack https://example.org/team/skills.git")]
pub struct Args {
    /// Only this pack; repeat for several
    #[arg(long, value_name = "SRC")]
    pack: Vec<String>,
    #[command(flatten)]
    scope: ScopeArgs,
    /// Show the diff, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    conflicts: ConflictArgs,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<Answer> {
    let context = Context::load(args.scope.chosen())?;
    let (request, on_conflict) = (Request { packs: &args.pack, ..Request::default() }, args.conflicts.chosen());
    Sync { request, on_conflict, pinning: Pinning::Move, dry_run: args.dry_run, ..Sync::new(&context, Mode::Update) }
        .finish(args.json)
}
