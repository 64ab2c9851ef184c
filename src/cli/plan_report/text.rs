//! A plan as a short summary for a person.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;

use super::{Mode, Part, Place, Report, explain};
use crate::cli::ui::{self, BAD, BOLD, DIM, GOOD, WARN, paint};
use crate::files::{join, shown};
use crate::install::{Action, Applied, Plan, Reason, Step};
use crate::text::{count, printable};

/// How many changed files a summary names before it only counts them.
pub(super) const NAMED_CHANGES: usize = 12;

impl Report {
    pub(super) fn to_text(&self) -> Result<String> {
        let mut text = String::new();
        for Part { applied: Applied { plan, .. }, places, .. } in &self.parts {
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

    pub(super) fn ways_out(&self) -> String {
        let scope = self.scope.name();
        if self.mode == Mode::Status {
            return format!("`{} --dry-run` shows what an install would change.\n", printable(&self.install_command()));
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
