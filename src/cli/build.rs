//! `gstack build`

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::scope::{ReportArgs, TargetArgs, effect};
use super::{Answer, plan_report, ui};
use crate::config::{Places, Scope};
use crate::ops::{self, Context, Operation, Request};

/// Write a pack as plugins to publish, or as files to look at
#[derive(clap::Args)]
#[command(after_help = "It writes only to the output folder, and changes no harness.

Examples:
  gstack build --harness claude-code --dry-run   diffs against what is installed
  gstack build --harness pi --out dist           the files that pi would get, in dist
  gstack build --plugin --out plugins            a plugin for each harness, which needs no gstack")]
pub struct Args {
    #[command(flatten)]
    target: TargetArgs,
    /// Where to write; with several harnesses, each gets a folder inside [default: .g-stack/run/build/<harness>]
    #[arg(long, value_name = "DIR")]
    out: Option<Utf8PathBuf>,
    /// Write one pack as a plugin that each harness installs by itself, in DIR/<harness> [default: every format]
    #[arg(long, requires = "out")]
    plugin: bool,
    /// Print unified diffs against what is installed, or against --out, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Build again whenever a file is saved
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    report: ReportArgs,
}

pub fn run(args: &Args) -> Result<Answer> {
    if args.watch { super::watch::run(&args.target.pack, || build(args)) } else { build(args) }
}

fn build(args: &Args) -> Result<Answer> {
    let request = args.target.request(Operation::Build, effect(args.dry_run));
    if args.plugin
        && let Some(out) = &args.out
    {
        return build_plugins(args, &request, out);
    }
    let context = args.target.scope.context()?;
    plan_report::show(&context, &request, &ops::build(&context, &request, args.out.as_deref())?, &args.report)
}

fn build_plugins(args: &Args, request: &Request, out: &Utf8Path) -> Result<Answer> {
    // The user's own settings, and their additions to `g`, are published only when they ask for that.
    let scope = args.target.scope.chosen().unwrap_or(Scope::Project);
    let context = Context::load(Places::find()?, Some(scope), ui::note)?;
    let formats = context.adapters.packages()?;
    let answer =
        plan_report::show(&context, request, &ops::build_packages(&context, &formats, request, out)?, &args.report)?;
    if answer == Answer::Yes && !args.dry_run && !args.report.json {
        ui::print("The README.md in each folder says how to install it.\n")?;
    }
    Ok(answer)
}
