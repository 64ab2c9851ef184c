//! `gstack remove`

use anyhow::Result;

use super::scope::{ReportArgs, ScopeArgs, effect};
use super::{Answer, plan_report};
use crate::ops::{self, Operation, Request};

/// Take a pack or one item out of the config and your harnesses
#[derive(clap::Args)]
#[command(after_help = "Files that you edited stay.

Examples:
  gstack remove tools        a pack, by its short name
  gstack remove skills/pdf   one item of the pack `skills`")]
pub struct Args {
    /// A pack, or one item as PACK/ITEM
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    scope: ScopeArgs,
    /// List each file's action, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    report: ReportArgs,
}

pub fn run(args: &Args) -> Result<Answer> {
    let (mut context, mut request) = (args.scope.context()?, Request::new(Operation::Uninstall, effect(args.dry_run)));
    let site = context.site().clone();
    let result = ops::remove(&mut context, &args.names, &mut request);
    plan_report::show_result(&site, &request, result, &args.report)
}
