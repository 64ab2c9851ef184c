//! A plan as JSON.

use std::collections::BTreeMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::words::explain_if_unusual;
use super::{Paths, Report, creates_its_file};
use crate::config::{Scope, Site};
use crate::files::{Digest, below};
use crate::install::{Action, Step};
use crate::ops::Outcome;
use crate::pack::{Kind, Misfit, PatchConflict};
use crate::render::Loss;
use crate::threads::Threads;

/// What `install`, `uninstall`, `update`, `status` and `build` print with `--json`.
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
    /// The folder that holds the replaced files which gstack had not written.
    backups: Option<&'a str>,
    notes: Vec<String>,
    /// Skills that a harness cannot start, because it finds them twice.
    clashes: Vec<&'a str>,
    /// What a harness cannot express of an item.
    losses: Vec<LossJson<'a>>,
    /// What runs code, and is not written until the user approves it.
    waiting: Vec<WaitingJson<'a>>,
    /// The patches that no longer fit their pack. They stop a run before it plans, so the other lists are empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    patch_conflicts: Vec<PatchConflictJson<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct PatchConflictJson<'a> {
    /// From the project's root in project scope, else absolute.
    path: &'a str,
    pack: &'a str,
    reason: &'a str,
}

impl<'a> PlanJson<'a> {
    pub(super) fn stopped_by(conflict: &'a PatchConflict, site: &Site, dry_run: bool) -> Self {
        let to_json = |Misfit { file, cause }: &'a Misfit| {
            let path = match site.scope {
                Scope::Project => below(site.base.as_str(), file.as_str()).unwrap_or(file.as_str()),
                Scope::User => file.as_str(),
            };
            PatchConflictJson { path, pack: &conflict.pack, reason: cause }
        };
        Self {
            scope: site.scope,
            dry_run,
            stopped: true,
            hash: Digest::of(b""),
            installs: Vec::new(),
            files: Vec::new(),
            backups: None,
            notes: Vec::new(),
            clashes: Vec::new(),
            losses: Vec::new(),
            waiting: Vec::new(),
            patch_conflicts: conflict.misfits.iter().map(to_json).collect(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct LossJson<'a> {
    pack: &'a str,
    harness: &'a str,
    kind: Kind,
    name: &'a str,
    what: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct WaitingJson<'a> {
    plugin: &'a str,
    runs: &'a [String],
}

#[derive(Serialize, JsonSchema)]
struct InstallJson<'a> {
    pack: &'a str,
    harness: &'a str,
    root: String,
    hash: Digest,
}

#[derive(Serialize, JsonSchema)]
struct FileJson<'a> {
    /// From the project's root in project scope, else absolute.
    path: String,
    /// For a shared file, what its parts come to together.
    action: Action,
    harness: &'a str,
    pack: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
    /// The sections or entries that gstack owns in a shared file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    parts: Vec<PartJson<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct PartJson<'a> {
    part: String,
    action: Action,
    harness: &'a str,
    pack: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

impl<'a> Report<'a> {
    pub(super) fn to_json(&self) -> Result<PlanJson<'_>> {
        let (mut installs, mut files, mut losses, mut waiting) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for outcome in self.outcomes {
            let plan = &outcome.plan;
            let paths: Vec<_> = plan.targets.iter().map(|target| Paths::of(outcome, &target.install)).collect();
            for (target, paths) in plan.targets.iter().zip(&paths).filter(|(target, _)| target.install.extra.is_none())
            {
                let (pack, harness) = (&target.install.pack, &target.install.harness);
                installs.push(InstallJson { pack, harness, root: paths.root.clone(), hash: target.output.hash() });
                for Loss { kind, name, what } in &target.output.losses {
                    losses.push(LossJson { pack, harness, kind: *kind, name, what });
                }
            }
            waiting
                .extend(plan.waiting().into_iter().map(|runs| WaitingJson { plugin: &runs.plugin, runs: &runs.shown }));

            let (mut whole, mut shared) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
            for (at, step) in plan.steps.iter().enumerate().filter(|(_, step)| step.is_listed()) {
                let path = paths[step.target].file(step);
                if step.slot.part.is_some() { shared.entry(path).or_default().push(at) } else { whole.push((path, at)) }
            }
            for file in Threads::for_files(whole.len()).map(whole, |(path, at)| self.whole_file(outcome, path, at)) {
                files.push(file?);
            }
            for (path, steps) in shared {
                files.push(self.shared_file(outcome, path, &steps)?);
            }
        }
        let hash = match &installs[..] {
            [only] => only.hash,
            several => Digest::of_parts(several.iter().map(|install| install.hash.as_bytes())),
        };
        Ok(PlanJson {
            scope: self.scope,
            dry_run: self.is_dry_run,
            stopped: self.is_stopped,
            hash,
            installs,
            files,
            backups: self.backups(),
            notes: self.notes().into_iter().chain(self.pack_notes().cloned()).collect(),
            clashes: self.clashes().map(|clash| clash.message.as_str()).collect(),
            losses,
            waiting,
            patch_conflicts: Vec::new(),
        })
    }

    fn whole_file(&self, outcome: &'a Outcome, path: String, at: usize) -> Result<FileJson<'a>> {
        let step = &outcome.plan.steps[at];
        let install = &outcome.plan.targets[step.target].install;
        let (reason, diff) = (explain_if_unusual(&step.reason), self.diff(outcome, at, &path)?);
        Ok(FileJson {
            path,
            action: step.action(),
            harness: &install.harness,
            pack: &install.pack,
            reason,
            diff,
            parts: Vec::new(),
        })
    }

    fn shared_file(&self, outcome: &'a Outcome, path: String, indexes: &[usize]) -> Result<FileJson<'a>> {
        let steps: Vec<_> = indexes.iter().map(|at| &outcome.plan.steps[*at]).collect();
        let (mut parts, mut diff) = (Vec::new(), None::<String>);
        for (at, step) in indexes.iter().zip(&steps) {
            let install = &outcome.plan.targets[step.target].install;
            parts.push(PartJson {
                part: step.slot.part.as_ref().map(ToString::to_string).unwrap_or_default(),
                action: step.action(),
                harness: &install.harness,
                pack: &install.pack,
                extra: install.extra.as_deref(),
                reason: explain_if_unusual(&step.reason),
            });
            if let Some(more) = self.diff(outcome, *at, &path)? {
                diff.get_or_insert_default().push_str(&more);
            }
        }
        let action = action_on_file(&steps);
        let first = parts.iter().find(|part| part.action == action).unwrap_or(&parts[0]);
        let reason = if first.extra.is_some() { Some("an extra".into()) } else { first.reason.clone() };
        Ok(FileJson { path, action, harness: first.harness, pack: first.pack, reason, diff, parts })
    }
}

fn action_on_file(steps: &[&Step]) -> Action {
    let has = |action| steps.iter().any(|step| step.action() == action);
    let goes_whole = |step: &&Step| {
        step.action() == Action::Remove && step.in_file.as_ref().is_some_and(|in_file| in_file.created.file)
    };
    if has(Action::Conflict) {
        Action::Conflict
    } else if steps.iter().all(|step| creates_its_file(step)) {
        Action::Create
    } else if steps.iter().all(goes_whole) {
        Action::Remove
    } else if has(Action::Create) || has(Action::Update) || has(Action::Remove) {
        Action::Update
    } else {
        [Action::Edited, Action::Skipped].into_iter().find(|action| has(*action)).unwrap_or(Action::Unchanged)
    }
}
