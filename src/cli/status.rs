//! `gstack status`

use anyhow::Result;

use super::Answer;
use super::plan_report::sync_and_show;
use super::scope::{ReportArgs, ScopeArgs, note_project_install};
use crate::install::Effect;
use crate::ops::{Operation, Request};

/// Report installed files that are missing, edited or out of date
#[derive(clap::Args)]
#[command(after_help = "Exits 1 if there is such a file, and 2 if nothing is installed.

Examples:
  gstack status
  gstack status --project   this project, as a step in CI")]
pub struct Args {
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    report: ReportArgs,
}

pub fn run(args: &Args) -> Result<Answer> {
    let context = args.scope.context()?;
    let answer = sync_and_show(&context, &Request::new(Operation::Status, Effect::ReadOnly), &args.report)?;
    note_project_install(&context, "status");
    Ok(answer)
}
