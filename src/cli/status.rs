//! `gstack status`

use anyhow::Result;

use super::Answer;
use super::plan_report::Mode;
use super::scope::{Context, ScopeArgs};
use super::sync::Sync;
use crate::config::Scope;
use crate::error::hinted;

/// Report installed files that are missing, edited or out of date
#[derive(clap::Args)]
#[command(after_help = "Exits 1 on any drift, and 2 if nothing is installed.

Examples:
  gstack status
  gstack status --project   the drift check for CI")]
pub struct Args {
    #[command(flatten)]
    scope: ScopeArgs,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<Answer> {
    let context = Context::load(args.scope.chosen())?;
    let answer = Sync::new(&context, Mode::Status).finish(args.json)?;
    args.scope.note_the_project(&context, "status");
    Ok(answer)
}

pub fn nothing_installed(context: &Context) -> anyhow::Error {
    let scope = context.scope.name();
    let hint = match context.scope {
        Scope::User if context.places.project.manifest.exists() => {
            "this project has an install: run `gstack status --project`".into()
        }
        _ => format!("run `gstack install --{scope}`"),
    };
    hinted(format!("nothing is installed in {scope} scope"), hint)
}
