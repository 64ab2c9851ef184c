//! Shows a plan, as text or JSON. Install, uninstall, update, status and build differ only in wording.

mod json;
pub mod losses;
mod text;
mod words;

use anyhow::Result;
pub use json::PlanJson;

use super::Answer;
use super::scope::ReportArgs;
use super::ui::{self, BAD, paint};
use crate::config::{Scope, Site};
use crate::files::{below, join, shown};
use crate::install::clash::Clash;
use crate::install::{Action, Disk, Install, Reason, Step, Supply, diff};
use crate::ops::{self, Context, Operation, Outcome, Request};
use crate::slot::Anchor;
use crate::text::printable;

/// How many changes or clashes a report names before it only counts them.
const NAMED: usize = 12;

/// Runs a request, and shows what came of it.
pub fn sync_and_show(context: &Context, request: &Request, args: &ReportArgs) -> Result<Answer> {
    show_result(context.site(), request, ops::sync(context, request), args)
}

/// A patch that no longer fits leaves no plan. It is a conflict like any other, so it gets a JSON report too.
pub fn show_result(site: &Site, request: &Request, result: Result<Outcome>, args: &ReportArgs) -> Result<Answer> {
    if args.json
        && let Err(error) = &result
        && let Some(conflict) = error.downcast_ref()
    {
        ui::print_json(&PlanJson::stopped_by(conflict, site, request.is_dry_run()))?;
    }
    show_one(request, result?, args)
}

pub fn show_one(request: &Request, outcome: Outcome, args: &ReportArgs) -> Result<Answer> {
    let answer = show_in(outcome.store.site.scope, request, std::slice::from_ref(&outcome), args);
    // The program is about to end, and freeing these would take a tenth of a large run that changes nothing.
    std::mem::forget((outcome.plan.steps, outcome.plan.targets, outcome.plan.ledger));
    answer
}

pub fn show(context: &Context, request: &Request, outcomes: &[Outcome], args: &ReportArgs) -> Result<Answer> {
    show_in(context.scope, request, outcomes, args)
}

fn show_in(scope: Scope, request: &Request, outcomes: &[Outcome], args: &ReportArgs) -> Result<Answer> {
    let report = Report {
        operation: request.operation,
        scope,
        is_dry_run: request.is_dry_run(),
        is_stopped: outcomes.iter().any(|outcome| outcome.plan.is_stopped()),
        outcomes,
    };
    // The outcomes of one run have the same pins.
    if let Some(outcome) = outcomes.first() {
        for (old, new) in outcome.plan.pins.moved() {
            ui::note(&format!("{}: {:.12} -> {:.12}", new.source, old.commit, new.commit));
        }
    }
    for note in report.notes() {
        ui::note(&note);
    }
    // Status is about drift. What an install said of a pack is no news there.
    if request.operation != Operation::Status {
        for note in report.pack_notes().cloned().chain(losses::notes(outcomes)) {
            ui::note(&note);
        }
    }
    if args.verbose {
        ui::eprint(&report.explain_every_step());
    }
    if args.json {
        ui::print_json(&report.to_json()?)?;
    } else {
        ui::print(&report.to_text()?)?;
    }
    for Clash { message, way_out, .. } in report.clashes().take(NAMED) {
        ui::eprint(&format!("{} {}\n  {}\n", paint(BAD.bold(), "clash:"), printable(message), printable(way_out)));
    }
    let answer = report.answer();
    if answer == Answer::No {
        ui::eprint(&report.ways_out());
    }
    Ok(answer)
}

struct Report<'a> {
    operation: Operation,
    scope: Scope,
    is_dry_run: bool,
    is_stopped: bool,
    outcomes: &'a [Outcome<'a>],
}

impl Report<'_> {
    fn answer(&self) -> Answer {
        Answer::yes_if(match self.operation {
            Operation::Status => self.drifted_files() == 0 && self.clashes().next().is_none(),
            Operation::Build if self.is_dry_run => true,
            _ => !self.is_stopped && self.unrestored_packs().is_empty(),
        })
    }

    fn drifted_files(&self) -> usize {
        self.outcomes.iter().map(|outcome| outcome.plan.drifted_files()).sum()
    }

    /// The recorded packs that the run could not bring up to date, each with the cause.
    fn unrestored_packs(&self) -> Vec<(&str, Supply)> {
        let mut packs = Vec::new();
        for Outcome { plan, .. } in self.outcomes {
            for (at, target) in plan.targets.iter().enumerate() {
                let lacks_content = || plan.steps_of(at).iter().any(|step| step.reason == Reason::NoContent);
                if matches!(target.supply, Supply::Withheld | Supply::Broken)
                    || (target.supply == Supply::Records && lacks_content())
                {
                    packs.push((target.install.pack.as_str(), target.supply));
                }
            }
        }
        packs.dedup();
        packs
    }

    fn clashes(&self) -> impl Iterator<Item = &Clash> {
        self.outcomes.iter().flat_map(|outcome| &outcome.plan.clashes)
    }

    fn steps(&self) -> impl Iterator<Item = &Step> {
        self.outcomes.iter().flat_map(|outcome| outcome.plan.listed())
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for outcome in self.outcomes {
            notes.extend(outcome.notes.iter().chain(outcome.plan.parted()).cloned());
            if outcome.plan.lock.is_some()
                && (self.operation == Operation::Status || self.is_dry_run && self.operation != Operation::Build)
            {
                notes.push("g-stack.lock does not match the packs, and an install would change it".into());
            }
            for step in outcome.plan.listed().filter(|step| creates_its_file(step)) {
                let note = format!("{} is for this machine alone: keep it out of version control", shown(&step.real));
                let is_extra = outcome.plan.targets[step.target].install.extra.is_some();
                if is_extra
                    && self.scope == Scope::Project
                    && self.operation != Operation::Status
                    && !notes.contains(&note)
                {
                    notes.push(note);
                }
            }
        }
        notes
    }

    fn pack_notes(&self) -> impl Iterator<Item = &String> {
        self.outcomes.iter().flat_map(|outcome| &outcome.pack_notes)
    }

    fn backups(&self) -> Option<&str> {
        self.outcomes.iter().find_map(|outcome| Some(outcome.applied.backups.as_ref()?.as_str()))
    }

    /// The diff of the step with the index `at`, where this kind of report shows one.
    fn diff(&self, outcome: &Outcome, at: usize, path: &str) -> Result<Option<String>> {
        let step = &outcome.plan.steps[at];
        if let Some(diff) = outcome.diffs.get(&at) {
            let is_shown = !step.is_repeat && (self.is_dry_run || !self.is_stopped);
            return Ok(if is_shown { Some(diff.clone()) } else { None });
        }
        let is_shown = match (self.operation, step.action()) {
            // Status runs in CI on sources that the manifest names, so it prints no content.
            (Operation::Status | Operation::Uninstall, _) | (_, Action::Unchanged | Action::Skipped) => false,
            _ if matches!(step.reason, Reason::Blocked(_) | Reason::Released | Reason::Smuggles) => false,
            _ if !outcome.plan.targets[step.target].supply.has_content() => false,
            (Operation::Build, _) if self.is_dry_run => true,
            (_, Action::Create) => self.is_dry_run && step.slot.part.is_some(),
            (_, Action::Update) => self.is_dry_run,
            (_, Action::Conflict) => self.is_stopped || self.is_dry_run,
            (_, Action::Remove | Action::Edited) => false,
        };
        if is_shown { diff::of_step(step, path).map(Some) } else { Ok(None) }
    }
}

/// Whether a part is written into a file that is not there yet.
fn creates_its_file(step: &Step) -> bool {
    step.action() == Action::Create && matches!(step.disk, Disk::Absent) && step.slot.part.is_some()
}

/// How the paths of one install are shown: from the project's root in project scope, else absolute.
struct Paths {
    root: String,
    scope: String,
}

impl Paths {
    fn of(outcome: &Outcome, install: &Install) -> Self {
        let store = &outcome.store;
        let show = |anchor| {
            let folder = store.anchor(install, anchor);
            match store.site.scope {
                _ if store.is_build() => shown(&folder).into(),
                Scope::Project => below(store.base.as_str(), folder.as_str()).unwrap_or(folder.as_str()).into(),
                Scope::User => folder.into(),
            }
        };
        Self { root: show(Anchor::Harness), scope: show(Anchor::Scope) }
    }

    fn file(&self, step: &Step) -> String {
        match step.slot.file.split() {
            (Anchor::Harness, rest) => join(&self.root, rest),
            (Anchor::Scope, rest) => join(&self.scope, rest),
        }
    }
}
