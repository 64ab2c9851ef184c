//! A plan as a short summary for a person: a line for each item that changes, and each diff once.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use anyhow::Result;

use super::words::{explain_if_unusual, style};
use super::{NAMED, Paths, Report};
use crate::cli::ui::{self, BOLD, DIM, GOOD, WARN, paint};
use crate::files::{self, Digest, below, join};
use crate::install::{Action, Reason, Step, Supply, Target};
use crate::ops::{Operation, Outcome};
use crate::pack::{Kind, shown_id};
use crate::render::Output;
use crate::text::{self, count, printable};

/// How many files of one item a line names.
const NAMED_FILES: usize = 3;

/// The steps of one item that have one reason.
struct Line<'a> {
    /// The item's folder, or its file, as it is shown.
    place: String,
    /// Each with its index in the plan. The first gives the line its reason.
    steps: Vec<(usize, &'a Step)>,
    /// Whether those are all the item's steps.
    is_whole: bool,
}

struct Writer<'a> {
    report: &'a Report<'a>,
    text: String,
    /// The hashes, before and after, of the diffs that have been shown.
    shown_diffs: HashSet<(Option<Digest>, Option<Digest>)>,
}

impl Report<'_> {
    pub(super) fn to_text(&self) -> Result<String> {
        let mut writer = Writer { report: self, text: String::new(), shown_diffs: HashSet::new() };
        for outcome in self.outcomes {
            if self.operation == Operation::Status {
                writer.write_status(outcome)?;
                continue;
            }
            for at in 0..outcome.plan.targets.len() {
                writer.write_target(outcome, at)?;
            }
        }
        let mut text = writer.text;
        if text.is_empty() {
            let verb = match self.operation {
                Operation::Uninstall => "remove",
                Operation::Update => "update",
                _ => "install",
            };
            writeln!(text, "Nothing to {verb} in {} scope.", self.scope.name())?;
        }
        text += &self.waiting_summary();
        if let Some(backups) = self.backups() {
            writeln!(text, "Your versions are saved in {}", paint(BOLD, backups))?;
        }
        if self.is_dry_run {
            writeln!(text, "{}", paint(DIM, "Dry run: nothing was written."))?;
        }
        Ok(text)
    }
}

impl Writer<'_> {
    /// What has drifted, one line for each pack that has not, and the verdict.
    fn write_status(&mut self, outcome: &Outcome) -> Result<()> {
        let mut up_to_date: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (at, Target { install, output, supply }) in outcome.plan.targets.iter().enumerate() {
            if outcome.plan.steps_of(at).iter().any(Step::is_drift) {
                self.write_target(outcome, at)?;
            } else if install.extra.is_none() && *supply != Supply::Broken && output.parted.is_empty() {
                up_to_date.entry(&install.pack).or_default().push(title(outcome, at));
            }
        }
        for (pack, harnesses) in up_to_date {
            let pack = paint(BOLD, shown_id(pack, self.report.scope));
            writeln!(self.text, "{pack} is up to date for {}", printable(&harnesses.join(", ")))?;
        }
        let scope = self.report.scope.name();
        let verdict = match outcome.plan.drifted_files() {
            0 if outcome.plan.clashes.is_empty() => paint(GOOD, format!("The {scope} install is up to date.")),
            0 => paint(WARN, format!("The {scope} install is up to date, but has a clash.")),
            files => paint(WARN, format!("The {scope} install is out of date or edited, in {}.", count(files, "file"))),
        };
        Ok(writeln!(self.text, "{verdict}")?)
    }

    fn write_target(&mut self, outcome: &Outcome, at: usize) -> Result<()> {
        let target = &outcome.plan.targets[at];
        let paths = Paths::of(outcome, &target.install);
        let lists_every_file =
            self.report.is_dry_run && matches!(self.report.operation, Operation::Install | Operation::Uninstall);
        if lists_every_file && target.install.extra.is_none() {
            for (index, step) in listed(outcome, at) {
                self.write_line(outcome, &paths, &file_or_part(step, &paths), &[(index, step)])?;
            }
        } else {
            self.write_items(outcome, at, &paths)?;
        }
        if target.install.extra.is_none() {
            self.write_summary(outcome, at, &paths)?;
        }
        Ok(())
    }

    fn write_items(&mut self, outcome: &Outcome, at: usize, paths: &Paths) -> Result<()> {
        let (report, steps) = (self.report, outcome.plan.steps_of(at));
        let is_all = |action| steps.iter().all(|step| step.action() == action || step.reason == Reason::Waiting);
        let names_all = report.is_dry_run
            || matches!(report.operation, Operation::Status | Operation::Update)
            || (outcome.plan.targets[at].install.extra.is_some() && !report.is_stopped);
        // The summary says all there is to say of a first install or an uninstall.
        let names_usual =
            names_all || !(report.is_stopped || is_all(Action::Create) || report.operation == Operation::Uninstall);
        let is_named = |step: &Step| match step.reason {
            Reason::WasThereBefore => true,
            // The summary names what waits.
            Reason::Waiting => false,
            _ if step.action() == Action::Unchanged => false,
            _ => names_usual || explain_if_unusual(&step.reason).is_some(),
        };
        if !steps.iter().any(is_named) {
            return Ok(());
        }
        // For each action, how many lines had a usual reason, and how many of those are only counted.
        let (mut usual, mut unnamed) = (BTreeMap::new(), BTreeMap::new());
        for line in lines(outcome, at, paths).iter().filter(|line| is_named(line.steps[0].1)) {
            let reason = &line.steps[0].1.reason;
            let (action, is_usual) = (reason.action(), explain_if_unusual(reason).is_none());
            let so_far = usual.entry(action).or_insert(0);
            *so_far += usize::from(is_usual);
            if names_all || *so_far <= NAMED || !is_usual {
                self.write_line(outcome, paths, &subject(line, paths), &line.steps)?;
            } else {
                *unnamed.entry(action).or_insert(0) += 1;
            }
        }
        for (action, number) in unnamed {
            writeln!(self.text, "{} and {number} more", paint(style(action), format!("{:<9}", report.label(action))))?;
        }
        Ok(())
    }

    /// The first of the steps gives the line its reason.
    fn write_line(&mut self, outcome: &Outcome, paths: &Paths, subject: &str, steps: &[(usize, &Step)]) -> Result<()> {
        let (_, first) = steps[0];
        let style = style(first.action());
        write!(self.text, "{style}{:<9}{style:#} {}", self.report.label(first.action()), printable(subject))?;
        let extra = outcome.plan.targets[first.target].install.extra.as_ref().map(|name| format!("the extra `{name}`"));
        let remarks: Vec<_> = extra.into_iter().chain(explain_if_unusual(&first.reason)).collect();
        if !remarks.is_empty() {
            self.text += &paint(DIM, format!(" ({})", remarks.join("; ")));
        }
        self.text.push('\n');

        // Two different skills of one name have nothing to compare, unless the user asks.
        if !self.report.is_dry_run && steps.iter().any(|(_, step)| is_name_clash(step)) {
            return Ok(());
        }
        for (index, step) in steps.iter().filter(|(_, step)| step.action() != Action::Unchanged) {
            let on_disk = step.disk.present().and_then(|present| present.hashes);
            let change =
                (on_disk.map(|hashes| hashes.exact), step.wanted.as_ref().map(|content| content.hashes().exact));
            if !self.shown_diffs.contains(&change)
                && let Some(diff) = self.report.diff(outcome, *index, &paths.file(step))?
            {
                self.shown_diffs.insert(change);
                self.text += &ui::diff(&diff);
            }
        }
        Ok(())
    }

    fn write_summary(&mut self, outcome: &Outcome, at: usize, paths: &Paths) -> Result<()> {
        let (report, Target { install, output, .. }) = (self.report, &outcome.plan.targets[at]);
        let mut numbers = BTreeMap::new();
        for (_, step) in listed(outcome, at) {
            *numbers.entry(step.action()).or_insert(0) += 1;
        }
        let counts: Vec<_> =
            numbers.iter().map(|(action, number)| paint(style(*action), report.counted(*action, *number))).collect();
        let counts = if counts.is_empty() { "no files".into() } else { counts.join(", ") };
        let skills = if output.router.is_none() { contents(output) } else { String::new() };
        let (pack, harness) = (paint(BOLD, shown_id(&install.pack, report.scope)), paint(BOLD, title(outcome, at)));
        writeln!(self.text, "{pack}{skills} for {harness} in {}: {counts}", printable(&paths.root))?;
        if report.operation == Operation::Build {
            writeln!(self.text, "  tree {}", output.hash())?;
        }
        let was_installed = report.operation == Operation::Install && !report.is_dry_run && !report.is_stopped;
        if let (Some(router), Some(adapter)) = (&output.router, outcome.store.adapters.find(&install.harness))
            && was_installed
            && (output.is_shared || numbers.contains_key(&Action::Create))
        {
            // Not every harness of the table makes a command of a skill.
            let other_way = if adapter.is_a_row() { ", or ask for the skill by name" } else { "" };
            let start = paint(BOLD, format!("{} <task>", adapter.start(router)));
            writeln!(self.text, "  start it with {start}{other_way}")?;
        }
        Ok(())
    }
}

/// Such as ` (2 skills, 1 hook)`.
fn contents(output: &Output) -> String {
    let mut numbers = BTreeMap::new();
    for item in output.items.iter().filter(|item| item.kind != Kind::Files) {
        *numbers.entry(item.kind).or_insert(0) += 1;
    }
    let counts: Vec<_> = numbers.into_iter().map(|(kind, number)| count(number, kind.noun())).collect();
    if counts.is_empty() { String::new() } else { format!(" ({})", counts.join(", ")) }
}

fn title<'a>(outcome: &'a Outcome, target: usize) -> &'a str {
    let harness = &outcome.plan.targets[target].install.harness;
    outcome.store.adapters.find(harness).map_or(harness, |adapter| &adapter.title)
}

/// A target's listed steps, each with its index in the plan.
fn listed<'a>(outcome: &'a Outcome, target: usize) -> impl Iterator<Item = (usize, &'a Step)> {
    let first = outcome.plan.steps.partition_point(|step| step.target < target);
    (first..).zip(outcome.plan.steps_of(target)).filter(|(_, step)| step.is_listed())
}

/// Whether it is the entry file of a skill whose name somebody else's skill has.
fn is_name_clash(step: &Step) -> bool {
    step.is_entry_file() && matches!(step.reason, Reason::NotOurs | Reason::OtherPack(_) | Reason::OtherSource)
}

/// A target's steps by item and reason. In a name clash the skill is one line, whatever its other files would get.
fn lines<'a>(outcome: &'a Outcome, target: usize, paths: &Paths) -> Vec<Line<'a>> {
    let Target { install, output, .. } = &outcome.plan.targets[target];
    let recorded = outcome.plan.ledger.history(install.key()).last();
    let folder_of = |step: &Step| match step.item {
        Some(item) => output.items[item].skill_folder.as_ref().map(|folder| folder.installed.as_str()),
        None => recorded?.skill_of(&step.slot),
    };
    let steps: Vec<_> = listed(outcome, target).collect();
    let is_one_item = |(_, a): &(_, &Step), (_, b): &(_, &Step)| match folder_of(a) {
        Some(folder) => folder_of(b) == Some(folder),
        None => a.slot.file == b.slot.file,
    };
    let mut lines = Vec::new();
    for of_item in steps.chunk_by(is_one_item) {
        let clash = of_item.iter().find(|(_, step)| is_name_clash(step));
        let mut by_reason: BTreeMap<&Reason, Vec<_>> = BTreeMap::new();
        if let Some(&(entry_index, entry)) = clash {
            let mut entry_first = of_item.to_vec();
            entry_first.sort_by_key(|(index, _)| *index != entry_index);
            by_reason.insert(&entry.reason, entry_first);
        } else {
            for &(index, step) in of_item {
                by_reason.entry(&step.reason).or_default().push((index, step));
            }
        }
        for steps in by_reason.into_values() {
            let place =
                folder_of(steps[0].1).map_or_else(|| paths.file(steps[0].1), |folder| join(&paths.root, folder));
            lines.push(Line { place, is_whole: steps.len() == of_item.len(), steps });
        }
    }
    lines
}

/// What a line is about: one file, a whole skill, some files of a skill, or some parts of a file.
fn subject(line: &Line, paths: &Paths) -> String {
    if let [(_, only)] = &line.steps[..] {
        return file_or_part(only, paths);
    }
    let steps = || line.steps.iter().map(|(_, step)| *step);
    if line.steps[0].1.slot.part.is_some() {
        let mut places: Vec<_> = steps().filter_map(|step| Some(step.slot.part.as_ref()?.place())).collect();
        places.dedup();
        return format!("{}: {}", line.place, text::some_of(&places, NAMED_FILES));
    }
    match &line.steps[..] {
        [(_, entry), ..] if is_name_clash(entry) => paths.file(entry),
        _ if line.is_whole => format!("{}/", line.place),
        _ => {
            let inside = |step| below(&line.place, &paths.file(step)).map(String::from);
            let names: Vec<_> = steps()
                .map(|step| inside(step).unwrap_or_else(|| files::split(step.slot.file.as_str()).1.into()))
                .collect();
            format!("{}/: {}", line.place, text::some_of(&names, NAMED_FILES))
        }
    }
}

fn file_or_part(step: &Step, paths: &Paths) -> String {
    match &step.slot.part {
        Some(part) => format!("{}: {part}", paths.file(step)),
        None => paths.file(step),
    }
}
