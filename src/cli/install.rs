//! `gstack install`

use anyhow::Result;

use super::Answer;
use super::plan_report::sync_and_show;
use super::scope::{ConflictArgs, ReportArgs, TargetArgs, TrustArgs, effect};
use crate::install::pins::Pinning;
use crate::ops::{Operation, Request};
use crate::stored::OnMarkers;

/// Bring your harnesses up to date with your packs, or set up /g
#[derive(clap::Args)]
#[command(
    after_help = "The config is g-stack.toml in a project, or your own config.toml. `gstack add` lists a pack in it.
Only what has changed is written. A conflict with a file of yours stops the install, with exit 1.

Examples:
  gstack install                                   the g pack, for each harness on PATH
  gstack install --project --harness claude-code   into this project's .claude
  gstack install --pack ../skills --only 'pdf*'    some of a collection's skills"
)]
pub struct Args {
    #[command(flatten)]
    target: TargetArgs,
    /// List each file's action, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    conflicts: ConflictArgs,
    #[command(flatten)]
    trust: TrustArgs,
    /// Exit 1 if g-stack.lock, which records the commit of each git pack, would change
    #[arg(long)]
    locked: bool,
    /// Also change the harness's settings: `allow` or `session-hook`. It is remembered on this machine
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    extra: Vec<String>,
    /// Take an extra out again
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    no_extra: Vec<String>,
    /// After a git merge, resolve the conflicts in .g-stack/manifest.json and g-stack.lock
    #[arg(long, conflicts_with = "locked")]
    mend: bool,
    #[command(flatten)]
    report: ReportArgs,
}

pub fn run(args: &Args) -> Result<Answer> {
    let request = Request {
        on_conflict: args.conflicts.chosen(),
        merging: args.conflicts.merging(),
        trust: args.trust.chosen(),
        ask: super::consent::ask,
        on_markers: if args.mend { OnMarkers::JoinSides } else { OnMarkers::Refuse },
        pinning: if args.locked { Pinning::Locked } else { Pinning::Add },
        added_extras: args.extra.clone(),
        dropped_extras: args.no_extra.clone(),
        ..args.target.request(Operation::Install, effect(args.dry_run))
    };
    sync_and_show(&args.target.scope.context()?, &request, &args.report)
}
