//! What install, uninstall, update and status share: one plan with its lock, extras and clashes, and carrying it out.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::plan_report::{Mode, Report};
use super::scope::Context;
use super::{Answer, ui};
use crate::install::clash::{self, Clash};
use crate::install::extras::ExtrasPlan;
use crate::install::pins::{Lock, Pinning, Pins};
use crate::install::request::{Request, Resolver};
use crate::install::{self, Action, OnConflict, Plan, Session, diff};

pub struct Sync<'a> {
    pub context: &'a Context,
    pub mode: Mode,
    pub request: Request<'a>,
    pub on_conflict: OnConflict,
    pub pinning: Pinning,
    pub dry_run: bool,
    pub added_extras: &'a [String],
    pub dropped_extras: &'a [String],
}

/// What goes with the plan of the files.
pub struct Companions<'a> {
    pub extras: ExtrasPlan<'a>,
    pub lock: Option<Lock>,
    pub clashes: Vec<Clash>,
}

impl<'a> Sync<'a> {
    pub fn new(context: &'a Context, mode: Mode) -> Self {
        let (request, dry_run) = (Request::default(), mode == Mode::Status);
        Self {
            context,
            mode,
            request,
            on_conflict: OnConflict::Stop,
            pinning: Pinning::Add,
            dry_run,
            added_extras: &[],
            dropped_extras: &[],
        }
    }

    /// Runs it as the last act of the process, which frees a large plan faster by exiting.
    pub fn finish(&self, json: bool) -> Result<Answer> {
        let mut session = self.context.open(!self.dry_run)?;
        let pins = self.context.pins(self.pinning, !self.dry_run)?;
        let report = self.run(&mut session, &pins)?;
        let answer = report.show(json);
        std::mem::forget((report, session));
        answer
    }

    pub fn run(&self, session: &mut Session, pins: &Pins) -> Result<Report> {
        let mut diffs = HashMap::new();
        let mut last = None;
        let mut make_plan = |session: &Session| {
            let (plan, companions) = self.plan(session, pins)?;
            // What an update replaces can be compared only before it is written.
            if self.mode == Mode::Update {
                let changed = plan
                    .listed()
                    .filter(|step| matches!(step.action, Action::Create | Action::Update | Action::Remove));
                diffs = changed
                    .map(|step| {
                        Ok((step.real.clone(), diff::of_step(step, crate::files::shown(step.real.as_str().into()))?))
                    })
                    .collect::<Result<_>>()?;
            }
            let has_more_work = companions.lock.is_some() || companions.extras.has_work();
            last = Some(companions);
            Ok((plan, has_more_work))
        };
        let applied = if self.dry_run { make_plan(session)?.0.into() } else { install::apply(session, make_plan)? };
        let companions = last.expect("a plan was made");
        if !self.dry_run && !applied.plan.is_stopped() {
            companions.lock.iter().try_for_each(|lock| pins.save(lock))?;
            companions.extras.has_work().then(|| companions.extras.apply()).transpose()?;
        }
        for (old, new) in pins.moved() {
            ui::note(&format!("{}: {:.12} -> {:.12}", new.source, old.commit, new.commit));
        }
        Ok(Report::new(
            self.mode,
            self.dry_run && self.mode != Mode::Status,
            &session.store,
            &self.context.config,
            applied,
        )
        .with(companions, diffs))
    }

    fn plan(&self, session: &Session, pins: &Pins) -> Result<(Plan, Companions<'a>)> {
        let (context, store, records) = (self.context, &session.store, session.store.read_records()?);
        let resolver = Resolver { session, config: &context.config, records: &records, request: &self.request, pins };
        let mut resolved = match self.mode {
            Mode::Install | Mode::Build => resolver.install(),
            Mode::Uninstall => resolver.uninstall(),
            Mode::Update => resolver.update(),
            Mode::Status if records.installs().is_empty() => Err(super::status::nothing_installed(context)),
            Mode::Status => resolver.status(),
        }?;
        resolved.notes.extend(clash::share_copies(store, &records, &mut resolved.targets)?);
        let mut plan = Plan::new(session, records, resolved, self.on_conflict)?;
        let clashes = clash::find(&context.places, store, &plan)?;
        plan.is_refused = self.mode != Mode::Status && clashes.iter().any(|clash| clash.is_new);

        let declared = crate::install::packs::declared_packs(store.site, &context.config)?
            .into_iter()
            .map(|(source, _)| source.id(store.site));
        let in_use: HashSet<_> = declared.chain(plan.packs_after().map(String::from)).collect();
        let extras = ExtrasPlan::new(&context.places.user, store, &plan, self.added_extras, self.dropped_extras)?;
        Ok((plan, Companions { extras, lock: pins.changed(&in_use)?, clashes }))
    }
}
