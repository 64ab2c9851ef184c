//! `gstack build`

use std::collections::BTreeMap;

use anyhow::Result;
use camino::Utf8PathBuf;

use super::Answer;
use super::plan_report::{Mode, Report};
use super::scope::{Context, TargetArgs};
use super::sync::Sync;
use crate::config::Scope;
use crate::error::hinted;
use crate::files::{self, below, shown};
use crate::install::pins::Pinning;
use crate::install::request::{Resolved, Resolver};
use crate::install::{self, Install, OnConflict, Plan, Session, Store, Target};
use crate::pack::PackSource;
use crate::render::Tree;

/// Compile packs into a folder, without touching any harness
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gstack build --harness claude-code --dry-run   diffs against what is installed
  gstack build --harness pi --out dist           dist/skills/g and its glue")]
pub struct Args {
    #[command(flatten)]
    target: TargetArgs,
    /// Where to write; with several harnesses, each gets a folder inside [default: .g-stack/run/build/<harness>]
    #[arg(long, value_name = "DIR")]
    out: Option<Utf8PathBuf>,
    /// Print unified diffs against what is installed, or against --out, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Build again whenever a file is saved
    #[arg(long)]
    watch: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<Answer> {
    if args.watch { super::watch::run(&args.target.pack, || build(args)) } else { build(args) }
}

fn build(args: &Args) -> Result<Answer> {
    let context = Context::load(args.target.scope.chosen())?;
    let (mut scope, pins) = (context.open(false)?, context.pins(Pinning::Add, !args.dry_run)?);
    let request = args.target.request(true);
    if args.dry_run && args.out.is_none() {
        return Sync { request, dry_run: true, ..Sync::new(&context, Mode::Build) }
            .run(&mut scope, &pins)?
            .show(args.json);
    }

    let resolver = Resolver {
        session: &scope,
        config: &context.config,
        records: &scope.store.read_records()?,
        request: &request,
        pins: &pins,
    };
    let Resolved { targets, notes } = resolver.install()?;
    let mut by_harness: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for Target { install, tree } in targets {
        let install = Install { root: String::new(), ..install };
        by_harness.entry(install.harness.clone()).or_default().push(Target { install, tree });
    }
    let mut builds = Vec::new();
    for (harness, targets) in &by_harness {
        let store =
            Store::of_build(context.site(), &context.adapters, out_folder(args, &context, harness, by_harness.len())?)?;
        builds.push((Session::open(store, !args.dry_run)?, targets));
    }

    let mut build_all = |dry_run| {
        let build = |(session, targets): &mut (Session, &Vec<Target>)| {
            let plan = |session: &Session| plan_folder(session, targets, &notes, request.packs.is_empty());
            let applied = if dry_run {
                plan(session)?.into()
            } else {
                install::apply(session, |session| Ok((plan(session)?, false)))?
            };
            Ok(Report::new(Mode::Build, args.dry_run, &session.store, &context.config, applied))
        };
        builds
            .iter_mut()
            .map(build)
            .collect::<Result<Vec<_>>>()
            .map(|reports| Report::merge(reports, Mode::Build, context.scope))
    };
    // A conflict in any folder stops every folder, so several are planned before the first is written.
    if args.dry_run || by_harness.len() > 1 {
        let report = build_all(true)?;
        if args.dry_run || report.is_stopped {
            return report.show(args.json);
        }
    }
    if args.out.is_none() {
        context.places.project.make_state("")?;
    }
    build_all(false)?.show(args.json)
}

/// Replaces what another harness's build left of the same pack and, where no pack was named, every other pack.
fn plan_folder(session: &Session, targets: &[Target], notes: &[String], is_complete: bool) -> Result<Plan> {
    let records = session.store.read_records()?;
    if let Some(target) = targets.iter().find(|target| {
        PackSource::parse(&target.install.pack, &session.store.site.base)
            .is_ok_and(|source| source.folder() == Some(&session.store.base))
    }) {
        return Err(hinted(
            format!("the pack {} would be built into itself", target.install.pack),
            "name another folder with --out",
        ));
    }
    let is_replaced = |old: &&Install| {
        targets.iter().all(|new| new.install.key() != old.key())
            && (is_complete || targets.iter().any(|new| new.install.pack == old.pack))
    };
    let replaced = records
        .installs()
        .into_iter()
        .filter(is_replaced)
        .map(|old| Target { install: old.emptied(), tree: Tree::default() });
    let targets = targets.iter().cloned().chain(replaced).collect();
    Plan::new(session, records, Resolved { targets, notes: notes.into() }, OnConflict::Stop)
}

fn out_folder(args: &Args, context: &Context, harness: &str, harnesses: usize) -> Result<Utf8PathBuf> {
    let Some(out) = &args.out else { return context.places.project.state(&format!("build/{harness}")) };
    let out = files::current_dir()?.join(out);
    let out = files::resolve(&if harnesses > 1 { out.join(harness) } else { out })?;
    for (adapter, scope) in
        context.adapters.iter().flat_map(|adapter| [(adapter, Scope::User), (adapter, Scope::Project)])
    {
        let Ok(root) = files::resolve(&adapter.root(context.places.site(scope))?) else { continue };
        if out == root || below(root.join(&*adapter.paths.skills).as_str(), out.as_str()).is_some() {
            let message = format!("{} is a folder that {} loads", shown(&out), adapter.title);
            return Err(hinted(message, "build never touches a harness; use `gstack install`, or another --out"));
        }
    }
    Ok(out)
}
