//! `gstack install`

use anyhow::Result;

use super::Answer;
use super::plan_report::Mode;
use super::scope::{Context, TargetArgs};
use super::sync::Sync;
use crate::install::OnConflict;
use crate::install::pins::Pinning;

/// Install packs into your harnesses, writing only changed files that gstack owns
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gstack install                                   the g pack, for each harness on PATH
  gstack install --project --harness claude-code   into this project's .claude
  gstack install --pack ../skills --only 'pdf*'    some of a collection's skills")]
pub struct Args {
    #[command(flatten)]
    target: TargetArgs,
    /// List each file's action, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    conflicts: ConflictArgs,
    /// Fail if g-stack.lock would change
    #[arg(long)]
    locked: bool,
    /// Also change the harness's settings: `allow` or `session-hook`. It is remembered on this machine
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    extra: Vec<String>,
    /// Take an extra out again
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    no_extra: Vec<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct ConflictArgs {
    /// Replace edited and conflicting files, after saving them among the backups
    #[arg(long, conflicts_with = "keep_edits")]
    force: bool,
    /// Leave conflicting files as they are, and install the rest
    #[arg(long)]
    keep_edits: bool,
}

impl ConflictArgs {
    pub fn chosen(&self) -> OnConflict {
        match (self.force, self.keep_edits) {
            (true, _) => OnConflict::Force,
            (_, true) => OnConflict::KeepEdits,
            _ => OnConflict::Stop,
        }
    }
}

pub fn run(args: &Args) -> Result<Answer> {
    let sync = Sync {
        context: &Context::load(args.target.scope.chosen())?,
        mode: Mode::Install,
        request: args.target.request(args.conflicts.force),
        on_conflict: args.conflicts.chosen(),
        pinning: if args.locked { Pinning::Locked } else { Pinning::Add },
        dry_run: args.dry_run,
        added_extras: &args.extra,
        dropped_extras: &args.no_extra,
    };
    sync.finish(args.json)
}
