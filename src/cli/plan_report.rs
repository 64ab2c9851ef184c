//! Shows a plan, as text or JSON. Install, uninstall, status and build differ only in wording.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use anyhow::Result;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::Answer;
use super::sync::Companions;
use super::ui::{self, BAD, BOLD, DIM, GOOD, WARN, paint};
use crate::config::Scope;
use crate::files::{self, Digest, below, join, shown};
use crate::install::clash::Clash;
use crate::install::extras::Change;
use crate::install::{Action, Applied, Plan, Reason, Step, Store, diff};
use crate::text::{count, printable};

/// How many changed files a summary names before it only counts them.
const NAMED_CHANGES: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Install,
    Uninstall,
    Update,
    Status,
    Build,
}

/// What `install`, `uninstall`, `status` and `build` print with `--json`.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlanJson<'a> {
    scope: Scope,
    dry_run: bool,
    /// Whether a conflict kept everything from being written.
    stopped: bool,
    /// The tree's hash; with several trees, one hash over theirs.
    hash: Digest,
    installs: Vec<InstallJson<'a>>,
    files: Vec<FileJson<'a>>,
    /// The folder that holds the files which `--force` replaced.
    backups: Option<&'a str>,
    notes: Vec<&'a String>,
    /// Skills that a harness cannot start, because it finds them twice.
    clashes: Vec<&'a str>,
}

#[derive(Serialize, JsonSchema)]
struct InstallJson<'a> {
    pack: &'a str,
    harness: &'a str,
    root: &'a str,
    hash: Digest,
}

#[derive(Serialize, JsonSchema)]
struct FileJson<'a> {
    /// From the project's root in project scope, else absolute.
    path: String,
    action: Action,
    harness: &'a str,
    pack: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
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
    /// For each target.
    places: Vec<Place>,
}

struct Place {
    root: String,
    harness_title: String,
    start: Option<String>,
}

impl Report {
    pub fn new(mode: Mode, dry_run: bool, store: &Store, applied: Applied) -> Self {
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
            }
        };
        let places = applied.plan.targets.iter().map(place).collect();
        Self::of_parts(mode, store.site.scope, dry_run, vec![Part { applied, places }])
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

    pub fn show(&self, json: bool) -> Result<Answer> {
        self.notes().into_iter().for_each(|note| ui::note(note));
        if json { ui::print_json(&self.to_json()?) } else { ui::print(&self.to_text()?) }?;
        for Clash { message, way_out, .. } in self.clashes.iter().take(NAMED_CHANGES) {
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
            return Ok(Some(diff.clone()).filter(|_| !step.is_twin && !self.is_stopped));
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

    fn to_json(&self) -> Result<PlanJson<'_>> {
        let (mut installs, mut files) = (Vec::new(), Vec::new());
        for Part { applied: Applied { plan, .. }, places } in &self.parts {
            installs.extend(plan.targets.iter().zip(places).map(|(target, place)| InstallJson {
                pack: &target.install.pack,
                harness: &target.install.harness,
                root: &place.root,
                hash: target.tree.hash(),
            }));
            let file = |step: &Step| {
                let (install, path) = (&plan.targets[step.target].install, join(&places[step.target].root, &step.path));
                let (reason, diff) = (explain(step), self.diff(step, &path)?);
                Ok(FileJson { path, action: step.action, harness: &install.harness, pack: &install.pack, reason, diff })
            };
            files.extend(plan.steps.par_iter().filter(|step| step.is_listed()).map(file).collect::<Result<Vec<_>>>()?);
        }
        files.extend(self.settings.iter().map(|change| FileJson {
            path: shown(&change.path).into(),
            action: change.action,
            harness: "",
            pack: "",
            reason: Some("an extra".into()),
            diff: self.dry_run.then(|| change.added.clone()),
        }));
        let hash = match &installs[..] {
            [only] => only.hash,
            several => Digest::of_parts(several.iter().map(|install| install.hash.as_bytes())),
        };
        Ok(PlanJson {
            scope: self.scope,
            dry_run: self.dry_run,
            stopped: self.is_stopped,
            hash,
            installs,
            files,
            backups: self.backups(),
            notes: self.notes(),
            clashes: self.clashes.iter().map(|clash| clash.message.as_str()).collect(),
        })
    }

    fn to_text(&self) -> Result<String> {
        let mut text = String::new();
        for Part { applied: Applied { plan, .. }, places } in &self.parts {
            for (at, place) in places.iter().enumerate() {
                let steps: Vec<_> = plan.listed().filter(|step| step.target == at).collect();
                self.write_files(&mut text, &steps, place)?;
                self.write_summary(&mut text, &steps, plan, at, place)?;
            }
        }
        for change in &self.settings {
            let label = paint(style(change.action), format!("{:<9}", self.label(change.action)));
            writeln!(text, "{label} {} {}", printable(shown(&change.path)), paint(DIM, "(an extra)"))?;
            text.extend(self.dry_run.then(|| ui::diff(&change.added)));
        }
        if text.is_empty() {
            let verb = match self.mode {
                Mode::Uninstall => "remove",
                Mode::Update => "update",
                _ => "install",
            };
            writeln!(text, "Nothing to {verb} in {} scope.", self.scope.name())?;
        }
        if let Some(backups) = self.backups() {
            writeln!(text, "Your versions are saved in {}", paint(BOLD, backups))?;
        }
        if self.dry_run {
            writeln!(text, "{}", paint(DIM, "Dry run: nothing was written."))?;
        }
        Ok(text)
    }

    fn write_files(&self, text: &mut String, steps: &[&Step], place: &Place) -> Result<()> {
        let changes = steps.iter().filter(|step| step.action != Action::Unchanged).count();
        let is_named = |step: &&&Step| match step.action {
            _ if self.dry_run && matches!(self.mode, Mode::Install | Mode::Uninstall) => true,
            Action::Unchanged => step.reason == Some(Reason::NeverWritten),
            _ if self.dry_run || matches!(self.mode, Mode::Status | Mode::Update) || step.reason.is_some() => true,
            _ => !self.is_stopped && changes <= NAMED_CHANGES && changes < steps.len(),
        };
        for step in steps.iter().filter(is_named) {
            let path = join(&place.root, &step.path);
            let style = style(step.action);
            write!(text, "{style}{:<9}{style:#} {}", self.label(step.action), printable(&path))?;
            text.extend(explain(step).map(|reason| paint(DIM, format!(" ({reason})"))));
            text.push('\n');
            text.extend(self.diff(step, &path)?.as_deref().map(ui::diff));
        }
        Ok(())
    }

    fn write_summary(&self, text: &mut String, steps: &[&Step], plan: &Plan, at: usize, place: &Place) -> Result<()> {
        let target = &plan.targets[at];
        let mut counts = BTreeMap::new();
        steps.iter().for_each(|step| *counts.entry(step.action).or_insert(0) += 1);
        let counts: Vec<_> = counts
            .into_iter()
            .map(|(action, number)| paint(style(action), format!("{number} {}", self.outcome(action, number))))
            .collect();
        let counts = if counts.is_empty() { "no files".into() } else { counts.join(", ") };
        let skills = match target.tree.skills.len() {
            number if number > 0 && target.tree.router.is_none() => format!(" ({})", count(number, "skill")),
            _ => String::new(),
        };
        let (pack, root) = (paint(BOLD, &target.install.pack), printable(&place.root));
        writeln!(text, "{pack}{skills} for {} in {root}: {counts}", paint(BOLD, &place.harness_title))?;
        if self.mode == Mode::Build {
            writeln!(text, "  tree {}", target.tree.hash())?;
        }
        let is_new = self.mode == Mode::Install
            && !self.dry_run
            && !self.is_stopped
            && (target.tree.is_shared || steps.iter().any(|step| step.action == Action::Create));
        if let Some(start) = place.start.as_ref().filter(|_| is_new) {
            writeln!(text, "  start it with {}", paint(BOLD, format!("{start} <task>")))?;
        }
        Ok(())
    }

    fn label(&self, action: Action) -> &'static str {
        match (self.mode, action) {
            (Mode::Status, Action::Create) => "missing",
            (Mode::Status, Action::Update) => "outdated",
            (Mode::Status, Action::Remove) => "leftover",
            (_, Action::Create) => "create",
            (_, Action::Update) => "update",
            (_, Action::Remove) => "remove",
            (_, Action::Unchanged) => "unchanged",
            (_, Action::Edited) => "edited",
            (_, Action::Conflict) => "conflict",
            (_, Action::Skipped) => "skipped",
        }
    }

    fn outcome(&self, action: Action, number: usize) -> String {
        let label = self.label(action);
        match action {
            Action::Create | Action::Update | Action::Remove if self.mode != Mode::Status => {
                if self.dry_run || self.is_stopped { format!("to {label}") } else { format!("{label}d") }
            }
            Action::Conflict if number > 1 => format!("{label}s"),
            _ => label.into(),
        }
    }

    fn ways_out(&self) -> String {
        let scope = self.scope.name();
        if self.mode == Mode::Status {
            return format!(
                "`gstack install --{scope} --dry-run` shows what an install would change; name any other pack with --pack.\n"
            );
        }
        let reasons: Vec<_> = self
            .steps()
            .filter(|step| step.action == Action::Conflict)
            .filter_map(|step| step.reason.as_ref())
            .collect();
        if reasons.is_empty() {
            return "Nothing was written.\n".into();
        }
        let is_install = self.mode != Mode::Build;
        let mut ways: Vec<_> = reasons
            .iter()
            .map(|reason| match reason {
                Reason::OtherPack(pack) if is_install => {
                    format!("--skip the skill, or remove the other pack: gstack uninstall --{scope} --pack {pack}")
                }
                Reason::OtherHarness(_) if is_install => {
                    "update both harnesses in one run, or install for only one: each can load the other's copy".into()
                }
                reason if reason.yields_to_force() && is_install => {
                    "--force saves your version among the backups, then replaces it".into()
                }
                _ => "move what is in the way, and run the command again".into(),
            })
            .collect();
        ways.extend(is_install.then(|| "--keep-edits leaves these as they are and installs the rest".to_owned()));
        ways.sort();
        ways.dedup();
        let heading = paint(BAD.bold(), format!("{}, so nothing was written.", count(reasons.len(), "conflict")));
        ways.iter().fold(heading + " Ways out:\n", |text, way| text + "  " + &printable(way) + "\n")
    }
}

fn style(action: Action) -> anstyle::Style {
    match action {
        Action::Create | Action::Update | Action::Remove => GOOD,
        Action::Unchanged => DIM,
        Action::Edited | Action::Skipped => WARN,
        Action::Conflict => BAD,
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
