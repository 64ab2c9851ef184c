//! `gstack uninstall`

use anyhow::Result;

use super::Answer;
use super::plan_report::sync_and_show;
use super::scope::{ReportArgs, ScopeArgs, effect};
use crate::ops::{Operation, Request};

/// Remove the files that gstack wrote, and keep the config
#[derive(clap::Args)]
#[command(after_help = "Files that you edited or added stay. `gstack install` brings the rest back.

Examples:
  gstack uninstall                    every pack, from every harness
  gstack uninstall --harness pi       one harness
  gstack uninstall --pack ../skills   one pack")]
pub struct Args {
    /// Only for this harness; repeat for several
    #[arg(long, value_name = "H", value_delimiter = ',')]
    harness: Vec<String>,
    /// Only this pack; repeat for several
    #[arg(long, value_name = "SRC")]
    pack: Vec<String>,
    #[command(flatten)]
    scope: ScopeArgs,
    /// List each file's action, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    report: ReportArgs,
}

pub fn run(args: &Args) -> Result<Answer> {
    let request = Request {
        harnesses: args.harness.clone(),
        packs: args.pack.clone(),
        ..Request::new(Operation::Uninstall, effect(args.dry_run))
    };
    sync_and_show(&args.scope.context()?, &request, &args.report)
}
