//! `gstack uninstall`

use anyhow::Result;

use super::Answer;
use super::plan_report::Mode;
use super::scope::{Context, ScopeArgs};
use super::sync::Sync;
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
    args.scope.note_the_project(&context, "uninstall");
    let request = Request { harnesses: &args.harness, packs: &args.pack, ..Request::default() };
    Sync { request, dry_run: args.dry_run, ..Sync::new(&context, Mode::Uninstall) }.finish(args.json)
}
