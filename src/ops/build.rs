//! `build`: the same pipeline, into folders that no harness loads.

use std::collections::BTreeMap;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::load::load;
use super::render::render;
use super::select::select;
use super::sync::{apply, until_settled};
use super::{Context, Outcome, Request, sync};
use crate::config::Scope;
use crate::error::hinted;
use crate::files::{self, below, shown};
use crate::install::consent::Unapproved;
use crate::install::pins::Pins;
use crate::install::{Effect, Install, Ledger, OnConflict, Plan, Session, Store, Supply, Target};

/// What a build is about to write.
pub(super) struct Built {
    pub by_harness: BTreeMap<String, Vec<Target>>,
    /// Whether each harness gets a folder of its own inside `--out`.
    pub has_subfolders: bool,
    pub notes: Vec<String>,
    pub pack_notes: Vec<String>,
}

/// One outcome for each folder. A dry run with no `out` compares with what is installed instead.
pub fn build<'a>(context: &'a Context, request: &Request, out: Option<&Utf8Path>) -> Result<Vec<Outcome<'a>>> {
    if request.effect == Effect::ReadOnly && out.is_none() {
        return Ok(vec![sync(context, request)?]);
    }
    let scope = context.open(Effect::ReadOnly)?;
    let ledger = Ledger::read(&scope.store, request.on_markers)?;
    let mut pins = context.pins_for(request)?;
    let selected = select(context, request, &scope.store, &ledger)?;
    let loaded = load(context, &scope, &ledger, &mut pins, selected)?;
    let rendered = render(context, request, &scope.store, &ledger, loaded)?;

    let mut by_harness: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for Target { install, output, .. } in rendered.targets.into_iter().filter(|target| target.install.extra.is_none()) {
        let install = Install { root: String::new(), default_root: false, ..install };
        by_harness.entry(install.harness.clone()).or_default().push(Target { install, output, supply: Supply::Pack });
    }
    let has_subfolders = by_harness.len() > 1;
    let built = Built { by_harness, has_subfolders, notes: rendered.notes, pack_notes: rendered.pack_notes };
    write_folders(context, request, &scope.store, &pins, built, out)
}

/// Plans each harness's folder, and writes them all unless one has a conflict.
pub(super) fn write_folders<'a>(
    context: &Context,
    request: &Request,
    scope: &Store<'a>,
    pins: &Pins,
    built: Built,
    out: Option<&Utf8Path>,
) -> Result<Vec<Outcome<'a>>> {
    let mut folders = Vec::new();
    for (harness, targets) in &built.by_harness {
        let folder = match out {
            Some(out) if built.has_subfolders => out_folder(context, &out.join(harness), harness)?,
            Some(out) => out_folder(context, out, harness)?,
            None => context.places.project.state(&format!("build/{harness}"))?,
        };
        let store = scope.of_build(folder)?;
        folders.push((Session::open(store, request.effect)?, targets.as_slice()));
    }

    // A conflict in any folder stops every folder, so several are planned before the first is written.
    if request.effect == Effect::ReadOnly || folders.len() > 1 {
        let dry_run = Request { effect: Effect::ReadOnly, ..request.clone() };
        let outcomes = sync_folders(&mut folders, &dry_run, pins, &built)?;
        if request.effect == Effect::ReadOnly || outcomes.iter().any(|outcome| outcome.plan.is_stopped()) {
            return Ok(outcomes);
        }
    }
    if out.is_none() {
        context.places.project.make_state("")?;
    }
    sync_folders(&mut folders, request, pins, &built)
}

/// Plans and applies the targets of each folder. The first outcome carries the build's notes.
fn sync_folders<'a>(
    folders: &mut [(Session<'a>, &[Target])],
    request: &Request,
    pins: &Pins,
    built: &Built,
) -> Result<Vec<Outcome<'a>>> {
    let mut outcomes = Vec::new();
    for (session, targets) in folders {
        outcomes.push(until_settled(|applied| {
            let plan = plan_folder(session, request, pins.clone(), targets)?;
            apply(session, request, plan, applied)
        })?);
    }
    if let Some(first) = outcomes.first_mut() {
        first.notes.clone_from(&built.notes);
        first.pack_notes.clone_from(&built.pack_notes);
    }
    Ok(outcomes)
}

/// Replaces what another harness's build left of the same pack and, where no pack was named, every other pack.
fn plan_folder(session: &Session, request: &Request, pins: Pins, targets: &[Target]) -> Result<Plan> {
    let (store, mut all) = (&session.store, targets.to_vec());
    if let Some(target) =
        targets.iter().find(|target| target.install.pack_folder(&store.site.base).as_ref() == Some(&store.base))
    {
        return Err(hinted(
            format!("the pack {} would be built into itself", target.install.pack),
            "name another folder with --out",
        ));
    }
    let ledger = Ledger::read(store, request.on_markers)?;
    for old in ledger.installs() {
        let is_replaced = request.packs.is_empty() || targets.iter().any(|new| new.install.pack == old.pack);
        if is_replaced && targets.iter().all(|new| new.install.key() != old.key()) {
            all.push(Target::removal(old));
        }
    }
    Plan::new(session, ledger, pins, all, OnConflict::Stop, &Unapproved::default())
}

/// Resolves the folder that the user has named, and refuses one that a harness loads.
fn out_folder(context: &Context, out: &Utf8Path, harness: &str) -> Result<Utf8PathBuf> {
    let out = files::resolve(&context.places.environment.current_folder.join(out))?;
    for adapter in context.adapters.iter().chain(context.adapters.find(harness)) {
        for scope in [Scope::User, Scope::Project] {
            let Ok(root) = files::resolve(&adapter.root(&context.places, scope)?) else { continue };
            if out == root || below(root.join(&*adapter.paths.skills).as_str(), out.as_str()).is_some() {
                let message = format!("{} is a folder that {} loads", shown(&out), adapter.title);
                return Err(hinted(message, "build never touches a harness; use `gstack install`, or another --out"));
            }
        }
    }
    Ok(out)
}
