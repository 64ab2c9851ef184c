//! `gstack update`

use anyhow::Result;

use super::Answer;
use super::plan_report::sync_and_show;
use super::scope::{ConflictArgs, ReportArgs, ScopeArgs, TrustArgs, effect};
use crate::install::pins::Pinning;
use crate::ops::{Operation, Request};

/// Move git packs to their newest commit, show the diff, and install it
#[derive(clap::Args)]
#[command(after_help = "A git pack stays at the commit that g-stack.lock records until you run this.

Examples:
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
    #[command(flatten)]
    trust: TrustArgs,
    #[command(flatten)]
    report: ReportArgs,
}

pub fn run(args: &Args) -> Result<Answer> {
    let request = Request {
        packs: args.pack.clone(),
        on_conflict: args.conflicts.chosen(),
        merging: args.conflicts.merging(),
        trust: args.trust.chosen(),
        ask: super::consent::ask,
        pinning: Pinning::Move,
        ..Request::new(Operation::Update, effect(args.dry_run))
    };
    sync_and_show(&args.scope.context()?, &request, &args.report)
}
