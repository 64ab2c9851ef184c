//! `gstack uninstall`

use anyhow::Result;

use super::Answer;
use super::install::{execute, plan};
use super::plan_report::{Mode, Report};
use super::scope::{Context, ScopeArgs};
use crate::install::OnConflict;
use crate::install::request::Request;

/// Remove what gstack wrote, and keep every file that you edited or added
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gstack uninstall                    everything in the scope's manifest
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
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<Answer> {
    let context = Context::load(args.scope.chosen())?;
    let mut session = context.open(!args.dry_run)?;
    let request = Request { harnesses: &args.harness, packs: &args.pack, ..Request::default() };
    let applied = execute(&mut session, args.dry_run, |session| {
        plan(&context, session, &request, OnConflict::Stop, |resolver| resolver.uninstall())
    })?;
    Report::new(Mode::Uninstall, args.dry_run, &session.store, applied).finish(args.json, session)
}
