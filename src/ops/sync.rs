//! The pipeline that `install`, `uninstall`, `update` and `status` all run.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::load::load;
use super::render::render;
use super::select::select;
use super::{Context, Operation, Request};
use crate::files::{Changed, Digest, shown};
use crate::install::consent::{self, Trust, Unapproved};
use crate::install::git_cache::GitCache;
use crate::install::pins::{Pinning, Pins};
use crate::install::{
    self, Action, Applied, Effect, Install, Ledger, Plan, Session, Step, Store, Supply, Target, diff,
};
use crate::threads::Threads;

/// How often a run plans again because somebody else changed one of its files.
const ATTEMPTS: usize = 20;

/// A plan for one store, and what came of it.
pub struct Outcome<'a> {
    pub store: Store<'a>,
    pub plan: Plan,
    pub applied: Applied,
    /// What the user should hear of this run.
    pub notes: Vec<String>,
    /// What the user should hear of its packs, such as what is left out of them.
    pub pack_notes: Vec<String>,
    /// For an update, the diff of each step that changes something, by the step's index.
    pub diffs: HashMap<usize, String>,
}

pub fn sync<'a>(context: &'a Context, request: &Request) -> Result<Outcome<'a>> {
    let mut session = context.open(request.effect)?;
    let mut asked = HashSet::new();
    until_settled(|applied| {
        let ledger = Ledger::read(&session.store, request.on_markers)?;
        let mut pins = Pins::read(&context.places, context.scope, request.pinning, request.effect, request.on_markers)?;
        if let Some(fetched) = &request.fetched {
            pins.continue_from(fetched);
        }
        let cache = pins.cache.clone();

        let selected = select(context, request, &session.store, &ledger)?;
        let loaded = load(context, &session, &ledger, &mut pins, selected);
        let rendered = match loaded.and_then(|loaded| render(context, request, &session.store, &ledger, loaded)) {
            Ok(rendered) => rendered,
            Err(error) => {
                refetch_if_damaged(&cache)?;
                return Err(error);
            }
        };
        // The packs were read on many threads, and have now been dropped.
        Threads::for_files(rendered.targets.iter().map(|target| target.output.slots().count()).sum()).reclaim_memory();
        let unapproved = unapproved(context, request, &rendered.targets)?;
        let mut plan = Plan::new(&session, ledger, pins, rendered.targets, request.on_conflict, &unapproved)?;
        if plan.steps.iter().any(Step::is_drift) || plan.targets.iter().any(|target| target.output.items.is_empty()) {
            refetch_if_damaged(&cache)?;
        }
        merge(context, request, &session, &mut plan)?;
        ask_for_consent(context, request, &plan, &mut asked)?;
        let outcome = apply(&mut session, request, plan, applied)?;

        Ok(Outcome { notes: rendered.notes, pack_notes: rendered.pack_notes, ..outcome })
    })
}

/// Fails with [`Changed`] if the cause of a change or an error may be a damaged copy of a git pack, which is then fetched again.
fn refetch_if_damaged(cache: &GitCache) -> Result<()> {
    if cache.remove_damaged()? { Err(Changed.into()) } else { Ok(()) }
}

/// Merges the user's edits with the packs' changes, if the request asks for that.
fn merge(context: &Context, request: &Request, session: &Session, plan: &mut Plan) -> Result<()> {
    let Some(mut merging) = request.merging.clone() else { return Ok(()) };
    let render_old_pins = || {
        let mut pins =
            Pins::read(&context.places, context.scope, Pinning::AsBefore, request.effect, request.on_markers)?;
        let selected = select(context, request, &session.store, &plan.ledger)?;
        render(
            context,
            request,
            &session.store,
            &plan.ledger,
            load(context, session, &plan.ledger, &mut pins, selected)?,
        )
    };
    // The old commit may be gone, and a merge can most often do without it.
    if plan.has_something_to_merge()
        && !plan.pins.moved().is_empty()
        && let Ok(earlier) = render_old_pins()
    {
        merging.bases.extend(plan.bases_in(&earlier.targets));
    }
    plan.merge(&session.store, &merging)
}

/// With `--trust` there is nothing, and a run that writes remembers that.
fn unapproved(context: &Context, request: &Request, targets: &[Target]) -> Result<Unapproved> {
    let unapproved = Unapproved::among(targets, &context.places.user)?;
    if request.trust == Trust::WhatIsApproved {
        return Ok(unapproved);
    }
    if request.effect == Effect::Write {
        unapproved.approve_all(&context.places.user)?;
    }
    Ok(Unapproved::default())
}

/// Fails with [`Changed`] if the user approves something, since the plan is then outdated.
fn ask_for_consent(context: &Context, request: &Request, plan: &Plan, asked: &mut HashSet<Digest>) -> Result<()> {
    if request.effect == Effect::ReadOnly || plan.is_stopped() {
        return Ok(());
    }
    let mut has_approved = false;
    for runs in plan.waiting() {
        if asked.insert(runs.digest) && (request.ask)(runs) {
            consent::approve(&context.places.user, &runs.digest)?;
            has_approved = true;
        }
    }
    if has_approved { Err(Changed.into()) } else { Ok(()) }
}

/// Runs `attempt` again for as long as it fails on a file that has changed since it was read.
pub(super) fn until_settled<T>(mut attempt: impl FnMut(&mut Applied) -> Result<T>) -> Result<T> {
    let mut applied = Applied::default();
    for _ in 1..ATTEMPTS {
        match attempt(&mut applied) {
            Err(error) if error.is::<Changed>() => {}
            result => return result,
        }
    }
    attempt(&mut applied)
}

/// Carries out the plan, unless the request is only to look or a conflict stops it.
pub(super) fn apply<'a>(
    session: &mut Session<'a>,
    request: &Request,
    plan: Plan,
    applied: &mut Applied,
) -> Result<Outcome<'a>> {
    // What an update replaces can be compared only before it is written.
    let diffs = if request.operation == Operation::Update { diffs_of(&session.store, &plan)? } else { HashMap::new() };
    if request.effect == Effect::Write {
        if session.may_have_raced() && plan.is_stopped() {
            // The conflict may be another run's work in progress.
            session.take_first_lock()?;
            return Err(Changed.into());
        }
        if !plan.is_stopped() {
            install::apply(session, &plan, applied)?;
        }
    }
    let (store, applied) = (session.store.clone(), std::mem::take(applied));
    Ok(Outcome { store, plan, applied, notes: Vec::new(), pack_notes: Vec::new(), diffs })
}

fn diffs_of(store: &Store, plan: &Plan) -> Result<HashMap<usize, String>> {
    let mut diffs = HashMap::new();
    for (at, step) in plan.steps.iter().enumerate() {
        if step.is_listed() && (step.is_write() || step.action() == Action::Remove) {
            let path = store.path(&plan.targets[step.target].install, &step.slot.file);
            diffs.insert(at, diff::of_step(step, shown(&path))?);
        }
    }
    Ok(diffs)
}

impl Outcome<'_> {
    /// Whether an install's pack is a folder outside the project that this user has never named.
    pub(super) fn is_unnamed(&self, install: &Install) -> bool {
        let site = self.store.site;
        install.pack_folder(&site.base).is_some_and(|folder| site.boundary.resolve(&folder).is_err())
            && !self.plan.ledger.was_named_by_user(&install.pack)
    }

    /// The command that brings every drifted slot up to date. A bare install does, unless it takes a pack outside the
    /// project that the user has not named yet, or one whose faults only naming it shows.
    pub fn install_command(&self) -> String {
        let mut command = format!("gstack install --{}", self.store.site.scope.name());
        let mut unnamed = BTreeSet::new();
        for (at, Target { install, supply, .. }) in self.plan.targets.iter().enumerate() {
            let Some(folder) = install.pack_folder(&self.store.site.base) else { continue };
            let has_drifted = *supply == Supply::Withheld || self.plan.steps_of(at).iter().any(|step| step.is_drift());
            if (has_drifted && self.is_unnamed(install)) || *supply == Supply::Broken {
                unnamed.insert(folder);
            }
        }
        for folder in unnamed {
            command += &format!(" --pack {}", shlex::try_quote(folder.as_str()).unwrap_or_default());
        }
        command
    }
}
