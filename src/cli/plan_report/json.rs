//! A plan as JSON.

use anyhow::Result;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Part, Report, explain};
use crate::config::Scope;
use crate::files::{Digest, join, shown};
use crate::install::{Action, Applied, Step};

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

impl Report {
    pub(super) fn to_json(&self) -> Result<PlanJson<'_>> {
        let (mut installs, mut files) = (Vec::new(), Vec::new());
        for Part { applied: Applied { plan, .. }, places, .. } in &self.parts {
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
}
