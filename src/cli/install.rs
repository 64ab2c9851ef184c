//! `gstack install`

use anyhow::Result;

use super::Answer;
use super::plan_report::{Mode, Report};
use super::scope::{Context, TargetArgs};
use crate::install::request::{Request, Resolved, Resolver};
use crate::install::{self, Applied, OnConflict, Plan, Session};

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
    /// Replace edited and conflicting files, after saving them among the backups
    #[arg(long, conflicts_with = "keep_edits")]
    force: bool,
    /// Leave conflicting files as they are, and install the rest
    #[arg(long)]
    keep_edits: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<Answer> {
    let context = Context::load(args.target.scope.chosen())?;
    let on_conflict = match (args.force, args.keep_edits) {
        (true, _) => OnConflict::Force,
        (_, true) => OnConflict::KeepEdits,
        _ => OnConflict::Stop,
    };
    let mut session = context.open(!args.dry_run)?;
    let request = args.target.request(args.force);
    let applied = execute(&mut session, args.dry_run, |session| {
        plan(&context, session, &request, on_conflict, |resolver| resolver.install())
    })?;
    Report::new(Mode::Install, args.dry_run, &session.store, applied).finish(args.json, session)
}

pub fn plan(
    context: &Context,
    session: &Session,
    request: &Request,
    on_conflict: OnConflict,
    resolve: impl Fn(&Resolver) -> Result<Resolved>,
) -> Result<Plan> {
    let records = session.store.read_records()?;
    let resolved = resolve(&context.resolver(session, &records, request))?;
    Plan::new(session, records, resolved, on_conflict)
}

pub fn execute(session: &mut Session, dry_run: bool, make_plan: impl Fn(&Session) -> Result<Plan>) -> Result<Applied> {
    if dry_run { Ok(Applied { plan: make_plan(session)?, backups: None }) } else { install::apply(session, make_plan) }
}
