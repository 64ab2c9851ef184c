//! The words of a report: each action's label, each reason, and the ways out of a conflict.

use std::collections::BTreeSet;

use super::{Paths, Report};
use crate::cli::consent;
use crate::cli::ui::{BAD, DIM, GOOD, WARN, paint};
use crate::files::{self, shown};
use crate::install::{Action, Reason, Supply};
use crate::ops::Operation;
use crate::text::{count, printable};

pub fn explain(reason: &Reason) -> String {
    match reason {
        Reason::Missing => "it is not there".into(),
        Reason::PackChanged => "the pack has changed it, and you have not".into(),
        Reason::AdoptedChanged => "the pack has changed it; what was there before gstack goes to the backups".into(),
        Reason::TouchUp => "only its line endings or its mode differ".into(),
        Reason::Forced | Reason::Displaced => "your version goes to the backups".into(),
        Reason::Merged => "your edit and the pack's change are merged".into(),
        Reason::Unwanted => "it is no longer wanted, and is as gstack left it".into(),
        Reason::AsWanted => "it is as the pack wants it".into(),
        Reason::WasThereBefore => "kept: it was there before gstack".into(),
        Reason::Shared => "another harness still uses it".into(),
        Reason::Source => "it is the pack's own source".into(),
        Reason::Edited => "your edit is kept".into(),
        Reason::Released => "your version is kept, and gstack no longer owns it".into(),
        Reason::BothChanged => "you edited it, and the pack has changed it too".into(),
        Reason::Unmergeable => "your edit and the pack's change cannot be merged".into(),
        Reason::NotOurs => "it exists, and gstack did not write it".into(),
        Reason::OtherSource => "it is a source file of a pack".into(),
        Reason::OtherPack(pack) => format!("it belongs to the pack {pack}"),
        Reason::OtherHarness(harness) => format!("{harness} shares it and needs other content"),
        Reason::Blocked(by) if let Some(target) = files::unmade_link(by) => {
            format!("{} stands for a link to {target}, which git could not make here", shown(by))
        }
        Reason::Blocked(by) => format!("{} is in the way", shown(by)),
        Reason::ForeignSkill => "a skill of that name is somebody else's".into(),
        Reason::Waiting => "it runs code, and waits for your approval".into(),
        Reason::Smuggles => "it holds text that a model reads and you cannot see".into(),
        Reason::NoContent => "it is missing or out of date, and its pack was not loaded".into(),
    }
}

/// The explanation, unless the action says it all.
pub fn explain_if_unusual(reason: &Reason) -> Option<String> {
    let is_usual =
        matches!(reason, Reason::Missing | Reason::PackChanged | Reason::TouchUp | Reason::Unwanted | Reason::AsWanted);
    if is_usual { None } else { Some(explain(reason)) }
}

pub fn style(action: Action) -> anstyle::Style {
    match action {
        Action::Create | Action::Update | Action::Remove => GOOD,
        Action::Unchanged => DIM,
        Action::Edited | Action::Skipped => WARN,
        Action::Conflict => BAD,
    }
}

impl Report<'_> {
    pub(super) fn label(&self, action: Action) -> &'static str {
        match (self.operation, action) {
            (Operation::Status, Action::Create) => "missing",
            (Operation::Status, Action::Update) => "outdated",
            (Operation::Status, Action::Remove) => "leftover",
            (_, Action::Create) => "create",
            (_, Action::Update) => "update",
            (_, Action::Remove) => "remove",
            (_, Action::Unchanged) => "unchanged",
            (_, Action::Edited) => "edited",
            (_, Action::Conflict) => "conflict",
            (_, Action::Skipped) => "skipped",
        }
    }

    /// Such as `3 created`, or `3 to create`.
    pub(super) fn counted(&self, action: Action, number: usize) -> String {
        let label = self.label(action);
        match action {
            Action::Create | Action::Update | Action::Remove if self.operation != Operation::Status => {
                if self.is_dry_run || self.is_stopped {
                    format!("{number} to {label}")
                } else {
                    format!("{number} {label}d")
                }
            }
            Action::Conflict => count(number, label),
            _ => format!("{number} {label}"),
        }
    }

    /// What would run once the user approves it, and how to.
    pub(super) fn waiting_summary(&self) -> String {
        let mut text = String::new();
        for runs in self.outcomes.iter().flat_map(|outcome| outcome.plan.waiting()) {
            text +=
                &format!("{} waits for your approval to run:\n{}", paint(WARN, &runs.plugin), consent::listed(runs));
        }
        if !text.is_empty() {
            text += "To approve, run the install at a terminal, or add --trust.\n";
        }
        text
    }

    /// What `--verbose` prints: a line for every slot.
    pub(super) fn explain_every_step(&self) -> String {
        let mut text = String::new();
        for outcome in self.outcomes {
            for (at, target) in outcome.plan.targets.iter().enumerate() {
                let paths = Paths::of(outcome, &target.install);
                for step in outcome.plan.steps_of(at).iter().filter(|step| step.is_listed()) {
                    let part = step.slot.part.as_ref().map(|part| format!(", {part}")).unwrap_or_default();
                    let line = format!(
                        "{:<9} {}{part}: {}",
                        self.label(step.action()),
                        paths.file(step),
                        explain(&step.reason)
                    );
                    text += &(paint(DIM, line) + "\n");
                }
            }
        }
        text
    }

    /// What to do about an answer of no.
    pub(super) fn ways_out(&self) -> String {
        let install_command = self.outcomes.first().map(|outcome| outcome.install_command()).unwrap_or_default();
        if self.operation == Operation::Status {
            // The note on an original says what to do, and an install would change nothing.
            let parted: usize = self.outcomes.iter().map(|outcome| outcome.plan.parted().len()).sum();
            if parted > 0 && parted == self.drifted_files() {
                return String::new();
            }
            let mut text = format!("`{} --dry-run` shows what an install would change.\n", printable(&install_command));
            if self.steps().any(|step| step.reason == Reason::Edited) {
                let scope = self.scope.name();
                text += &format!(
                    "`gstack diff --{scope}` shows your edits, and `gstack collect --{scope}` moves them into their packs.\n"
                );
            }
            return text;
        }
        if self.is_stopped {
            return self.ways_out_of_conflicts();
        }
        let mut text = String::new();
        for (pack, supply) in self.unrestored_packs() {
            let line = if supply == Supply::Withheld {
                format!(
                    "{pack} is outside the project, and only the manifest names it. To bring it up to date, run `{install_command}`."
                )
            } else if supply == Supply::Broken {
                format!("{pack} cannot be loaded. `{install_command}` says why.")
            } else {
                let uninstall = format!("gstack uninstall --{} --pack {pack}", self.scope.name());
                format!("{pack} could not be restored. Bring the pack back, or run `{uninstall}`.")
            };
            text += &(printable(&line).into_owned() + "\n");
        }
        text
    }

    fn ways_out_of_conflicts(&self) -> String {
        let conflicts: Vec<_> = self.steps().filter(|step| step.action() == Action::Conflict).collect();
        if conflicts.is_empty() {
            return "Nothing was written.\n".into();
        }
        let is_build = self.operation == Operation::Build;
        let mut ways = BTreeSet::new();
        for step in &conflicts {
            ways.insert(match &step.reason {
                Reason::OtherPack(pack) if !is_build => {
                    format!(
                        "--skip the skill, or remove the other pack: gstack uninstall --{} --pack {pack}",
                        self.scope.name()
                    )
                }
                Reason::OtherHarness(_) if step.slot.part.is_some() => {
                    "both harnesses read this file, so update both in one run, and keep `harness` out of a rule's template"
                        .into()
                }
                Reason::OtherHarness(_) if !is_build => {
                    "update both harnesses in one run, or install for only one: each can load the other's copy".into()
                }
                Reason::Blocked(by) if files::unmade_link(by).is_some() => files::HOW_TO_MAKE_LINKS.into(),
                Reason::Smuggles => "`gstack check` shows the hidden text; --trust installs it all the same".into(),
                Reason::OtherSource if !is_build => "--skip the skill, or rename one of the two".into(),
                reason if reason.yields_to_force() && !is_build => {
                    "--force saves your version among the backups, then replaces it".into()
                }
                _ => "move what is in the way, and run the command again".into(),
            });
        }
        if !is_build && conflicts.iter().any(|step| step.reason == Reason::BothChanged) {
            ways.insert("--merge keeps both changes, where they are in different lines".into());
        }
        if !is_build && conflicts.iter().any(|step| matches!(step.reason, Reason::OtherPack(_))) {
            ways.insert("`gstack add PACK --rename OLD=NEW` installs an item under another name".into());
        }
        if !is_build {
            ways.insert("--keep-edits leaves these as they are and installs the rest".into());
        }
        let mut text = paint(BAD.bold(), format!("{}, so nothing was written.", count(conflicts.len(), "conflict")))
            + " Ways out:\n";
        for way in ways {
            text += &format!("  {}\n", printable(&way));
        }
        text
    }
}
