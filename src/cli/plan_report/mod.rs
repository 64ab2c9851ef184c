//! Shows a plan, as text or JSON. Install, uninstall, status and build differ only in wording.

mod json;
mod text;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use camino::Utf8PathBuf;
pub use json::PlanJson;

use super::Answer;
use super::sync::Companions;
use super::ui::{self, BAD, paint};
use crate::config::{Config, Scope};
use crate::files::{self, below, shown};
use crate::install::clash::Clash;
use crate::install::extras::Change;
use crate::install::{Action, Applied, Plan, Reason, Step, Store, diff};
use crate::pack::BUILT_IN;
use crate::text::printable;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Install,
    Uninstall,
    Update,
    Status,
    Build,
}

pub struct Report {
    mode: Mode,
    scope: Scope,
    dry_run: bool,
    pub is_stopped: bool,
    parts: Vec<Part>,
    settings: Vec<Change>,
    is_lock_stale: bool,
    clashes: Vec<Clash>,
    diffs: HashMap<String, String>,
}

struct Part {
    applied: Applied,
    /// What the names of packs are relative to.
    base: Utf8PathBuf,
    /// For each target.
    places: Vec<Place>,
}

struct Place {
    root: String,
    harness_title: String,
    start: Option<String>,
    /// Whether an install without `--harness` would cover it, as far as the config says.
    is_selected: bool,
}

impl Report {
    pub fn new(mode: Mode, dry_run: bool, store: &Store, config: &Config, applied: Applied) -> Self {
        let place = |target: &crate::install::Target| {
            let (root, adapter) = (store.root(&target.install), store.adapters.find(&target.install.harness));
            let root = match store.site.scope {
                _ if store.is_build => shown(root.as_str().into()),
                Scope::Project => below(store.base.as_str(), &root).unwrap_or(&root),
                Scope::User => &root,
            };
            let start = adapter.zip(target.tree.router.as_ref()).map(|(adapter, router)| adapter.start(router));
            Place {
                root: root.into(),
                harness_title: adapter.map_or(&target.install.harness, |adapter| &adapter.title).clone(),
                start,
                is_selected: adapter.is_some_and(|adapter| adapter.is_among(config.harnesses())),
            }
        };
        let places = applied.plan.targets.iter().map(place).collect();
        Self::of_parts(mode, store.site.scope, dry_run, vec![Part { applied, base: store.site.base.clone(), places }])
    }

    pub fn merge(reports: Vec<Self>, mode: Mode, scope: Scope) -> Self {
        let dry_run = reports.iter().any(|report| report.dry_run);
        Self::of_parts(mode, scope, dry_run, reports.into_iter().flat_map(|report| report.parts).collect())
    }

    fn of_parts(mode: Mode, scope: Scope, dry_run: bool, parts: Vec<Part>) -> Self {
        let is_stopped = parts.iter().any(|part| part.applied.plan.is_stopped());
        Self {
            mode,
            scope,
            dry_run,
            is_stopped,
            parts,
            settings: Vec::new(),
            is_lock_stale: false,
            clashes: Vec::new(),
            diffs: HashMap::new(),
        }
    }

    /// `diffs` are by physical path.
    pub fn with(mut self, Companions { extras, lock, clashes }: Companions, diffs: HashMap<String, String>) -> Self {
        let notes = &mut self.parts[0].applied.plan.notes;
        notes.extend(extras.notes);
        if lock.is_some() && (self.mode == Mode::Status || (self.dry_run && self.mode != Mode::Build)) {
            notes.push("g-stack.lock does not match the packs, and an install would change it".into());
        }
        Self { settings: extras.changes, is_lock_stale: lock.is_some(), clashes, diffs, ..self }
    }

    pub fn drifted_files(&self) -> usize {
        self.steps().filter(|step| step.action != Action::Unchanged).count()
            + self.settings.len()
            + usize::from(self.is_lock_stale)
    }

    /// The command that brings the drifted files up to date. A bare install covers only `g` or the config's packs, and
    /// only the config's harnesses.
    pub fn install_command(&self) -> String {
        let drifted = self.parts.iter().flat_map(|Part { applied: Applied { plan, .. }, base, places }| {
            let steps = plan.listed().filter(|step| step.action != Action::Unchanged);
            let targets: BTreeSet<_> = steps.map(|step| step.target).collect();
            targets.into_iter().map(|target| {
                let install = &plan.targets[target].install;
                let source = install.pack_folder(base).map_or_else(|| install.pack.clone(), String::from);
                ((source, install.declared), (install.harness.as_str(), places[target].is_selected))
            })
        });
        let (packs, harnesses): (BTreeSet<_>, BTreeMap<_, _>) = drifted.unzip();
        let mut command = format!("gstack install --{}", self.scope.name());
        if harnesses.values().any(|is_selected| !is_selected) {
            command += &format!(" --harness {}", Vec::from_iter(harnesses.into_keys()).join(","));
        }
        let needs_names = packs.iter().any(|(source, is_declared)| !is_declared && source != BUILT_IN);
        let named = packs.iter().filter(|_| needs_names).filter_map(|(source, _)| shlex::try_quote(source).ok());
        named.fold(command, |command, source| command + " --pack " + &source)
    }

    pub fn show(&self, json: bool) -> Result<Answer> {
        self.notes().into_iter().for_each(|note| ui::note(note));
        if json { ui::print_json(&self.to_json()?) } else { ui::print(&self.to_text()?) }?;
        for Clash { message, way_out, .. } in self.clashes.iter().take(text::NAMED_CHANGES) {
            ui::eprint(&format!("{} {}\n  {}\n", paint(BAD.bold(), "clash:"), printable(message), printable(way_out)));
        }
        let answer = Answer::yes_if(match self.mode {
            Mode::Status => self.drifted_files() == 0 && self.clashes.is_empty(),
            Mode::Build if self.dry_run => true,
            _ => !self.is_stopped,
        });
        if answer == Answer::No {
            ui::eprint(&self.ways_out());
        }
        Ok(answer)
    }

    fn plans(&self) -> impl Iterator<Item = &Plan> {
        self.parts.iter().map(|part| &part.applied.plan)
    }

    fn steps(&self) -> impl Iterator<Item = &Step> {
        self.plans().flat_map(Plan::listed)
    }

    fn notes(&self) -> Vec<&String> {
        self.plans().take(1).flat_map(|plan| &plan.notes).collect()
    }

    fn backups(&self) -> Option<&str> {
        self.parts.iter().find_map(|part| Some(part.applied.backups.as_ref()?.as_str()))
    }

    fn diff(&self, step: &Step, path: &str) -> Result<Option<String>> {
        if let Some(diff) = self.diffs.get(&step.real) {
            return Ok(Some(diff.clone()).filter(|_| !step.is_twin && (self.dry_run || !self.is_stopped)));
        }
        let is_shown = match (self.mode, step.action) {
            // Status runs in CI on sources that the manifest names, so it prints no content.
            (Mode::Status | Mode::Uninstall, _) | (_, Action::Unchanged | Action::Skipped) => false,
            _ if matches!(step.reason, Some(Reason::Blocked(_) | Reason::Released)) => false,
            (Mode::Build, _) if self.dry_run => true,
            (_, Action::Update) => self.dry_run,
            (_, action) => action == Action::Conflict && (self.is_stopped || self.dry_run),
        };
        is_shown.then(|| diff::of_step(step, path)).transpose()
    }
}

fn explain(step: &Step) -> Option<String> {
    Some(match step.reason.as_ref()? {
        _ if step.is_forced() => "your version goes to the backups".into(),
        Reason::Edited => "your edit is kept".into(),
        Reason::Released => "your version is kept, and gstack no longer owns it".into(),
        Reason::NeverWritten => "kept: it was there before gstack".into(),
        Reason::Shared => "another harness still uses it".into(),
        Reason::Source => "it is the pack's own source".into(),
        Reason::BothChanged => "you edited it, and the pack has changed it too".into(),
        Reason::NotOurs => "it exists, and gstack did not write it".into(),
        Reason::OtherSource => "it is a source file of a pack".into(),
        Reason::OtherPack(pack) => format!("it belongs to the pack {pack}"),
        Reason::OtherHarness(harness) => format!("{harness} shares this folder and needs other content"),
        Reason::Blocked(by) => format!("{} is in the way", files::shown(by.as_str().into())),
    })
}
