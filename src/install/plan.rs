//! The plan: what to do with every file of every selected install. Making it writes nothing.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::decide::{Action, Ownership, Reason, Verdict, decide};
use super::disk::{Disk, Prober};
use super::manifest::{FileRecord, Install};
use super::request::Resolved;
use super::sources::Sources;
use super::{Records, Session};
use crate::files::{self, Blob, RelPath, below, join};
use crate::pack::ENTRY_FILE;
use crate::render::Tree;

/// One pack in one harness's folder, and the tree that should be there. An empty tree uninstalls it.
#[derive(Clone)]
pub struct Target {
    /// Its entry in the manifest, without files.
    pub install: Install,
    pub tree: Tree,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnConflict {
    Stop,
    KeepEdits,
    Force,
}

pub struct Step {
    /// An index into the plan's targets.
    pub target: usize,
    pub path: RelPath,
    /// The physical file, links resolved.
    pub real: String,
    pub wanted: Option<Arc<Blob>>,
    pub disk: Disk,
    pub action: Action,
    pub reason: Option<Reason>,
    /// What the manifest says of it afterwards.
    pub record: Option<FileRecord>,
    /// Whether another step has the same physical file and does the work.
    pub is_twin: bool,
}

impl Step {
    /// A file that is unwanted and already gone leaves only its record to drop.
    pub fn is_listed(&self) -> bool {
        self.wanted.is_some() || !matches!(self.disk, Disk::Absent)
    }

    pub fn is_forced(&self) -> bool {
        self.action == Action::Update && self.reason.is_some()
    }
}

pub struct Plan {
    pub targets: Vec<Target>,
    pub records: Records,
    /// Sorted by target and path.
    pub steps: Vec<Step>,
    pub notes: Vec<String>,
    on_conflict: OnConflict,
}

/// One install's interest in one path.
struct Claim<'a> {
    install: &'a Install,
    /// `None` for an install that is recorded but not selected.
    target: Option<usize>,
    path: &'a RelPath,
    history: History<'a>,
    real: String,
    disk: Disk,
}

#[derive(Default)]
struct History<'a> {
    wanted: Option<&'a Arc<Blob>>,
    shared: Option<&'a FileRecord>,
    local: Option<&'a FileRecord>,
    pending: Vec<&'a FileRecord>,
}

impl Plan {
    pub fn new(
        session: &Session,
        records: Records,
        Resolved { targets, notes }: Resolved,
        on_conflict: OnConflict,
    ) -> Result<Self> {
        let mut claims = claims(session, &records, &targets);
        claims.par_chunks_mut(128).try_for_each(|chunk| look(session, chunk))?;
        claims.sort_by(|a, b| a.real.cmp(&b.real));

        let sources = Sources::new(&session.store, &records, &targets);
        let files = || claims.chunk_by(|a, b| a.real == b.real);
        let mut verdicts: Vec<_> = files().map(|file| judge(file, &sources, on_conflict)).collect();
        clear_own_obstacles(&files().collect::<Vec<_>>(), &mut verdicts);

        let mut steps = Vec::with_capacity(claims.len());
        let mut previous = Vec::with_capacity(claims.len());
        for (file, verdict) in files().zip(&verdicts) {
            let first = steps.len();
            for claim in file {
                let Some((target, verdict)) = claim.target.zip(verdict.as_ref()) else { continue };
                let is_twin = steps[first..].iter().any(|step: &Step| step.action == verdict.action);
                steps.push(claim.step(target, verdict, file, is_twin));
                previous.push(claim.history.recorded().copied());
            }
        }
        if on_conflict == OnConflict::KeepEdits {
            skip_foreign_skills(&targets, &mut steps, &previous);
        }
        steps.sort_by(|a, b| (a.target, &a.path).cmp(&(b.target, &b.path)));
        drop((sources, claims));
        Ok(Self { targets, records, steps, notes, on_conflict })
    }

    pub fn listed(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.is_listed())
    }

    /// Whether a conflict keeps the whole plan from being applied.
    pub fn is_stopped(&self) -> bool {
        self.on_conflict != OnConflict::KeepEdits && self.steps.iter().any(|step| step.action == Action::Conflict)
    }
}

impl<'a> History<'a> {
    fn recorded(&self) -> Option<&'a FileRecord> {
        self.local.or(self.shared)
    }
}

impl Claim<'_> {
    fn step(&self, target: usize, verdict: &Verdict, file: &[Claim], is_twin: bool) -> Step {
        let is_leaving_others =
            self.history.wanted.is_none() && file.iter().any(|other| other.history.wanted.is_some());
        let verdict = if is_leaving_others { Verdict::because(Reason::Shared) } else { verdict.clone() };
        let record = match (verdict.ownership, self.history.wanted) {
            (Ownership::Wanted { adopted }, Some(blob)) => Some(FileRecord::of(blob, adopted)),
            (Ownership::AsBefore, Some(blob)) if verdict.action == Action::Edited => {
                let adopted = file.iter().filter_map(|claim| claim.history.recorded()).all(|record| record.adopted);
                Some(FileRecord::of(blob, adopted))
            }
            (Ownership::AsBefore, _) => self.history.recorded().copied(),
            _ => None,
        };
        let (path, real, wanted, disk) =
            (self.path.clone(), self.real.clone(), self.history.wanted.cloned(), self.disk.clone());
        Step { target, path, real, wanted, disk, action: verdict.action, reason: verdict.reason, record, is_twin }
    }
}

/// Every path that a target wants or that any install has recorded, not yet looked at.
fn claims<'a>(session: &Session, records: &'a Records, targets: &'a [Target]) -> Vec<Claim<'a>> {
    let is_selected = |install: &Install| targets.iter().any(|target| target.install.key() == install.key());
    let others = records
        .installs()
        .into_iter()
        .filter(|install| !is_selected(install) && session.store.adapters.find(&install.harness).is_some());
    let selected = targets.iter().enumerate().map(|(at, target)| (&target.install, Some(at)));
    let mut claims = Vec::new();
    for (install, target) in selected.chain(others.map(|install| (install, None))) {
        let wanted = target.into_iter().flat_map(|at| &targets[at].tree.files);
        let mut paths: BTreeMap<_, _> =
            wanted.map(|(path, blob)| (path, History { wanted: Some(blob), ..History::default() })).collect();
        let has_own_memory = !Arc::ptr_eq(&records.shared, &records.local);
        for (path, record) in records.shared.find(install).into_iter().flat_map(|install| &install.files) {
            paths.entry(path).or_default().shared = Some(record);
        }
        for (path, record) in
            records.local.find(install).filter(|_| has_own_memory).into_iter().flat_map(|install| &install.files)
        {
            paths.entry(path).or_default().local = Some(record);
        }
        for (path, record) in records
            .pending
            .installs
            .iter()
            .filter(|pending| pending.key() == install.key())
            .flat_map(|install| &install.files)
        {
            paths.entry(path).or_default().pending.push(record);
        }
        let root = session.store.root(install);
        claims.extend(paths.into_iter().map(|(path, history)| Claim {
            install,
            target,
            path,
            history,
            real: join(&root, path),
            disk: Disk::Absent,
        }));
    }
    claims
}

fn look(session: &Session, claims: &mut [Claim]) -> Result<()> {
    let mut prober = Prober::new(&session.store.base, &session.store.boundary, &session.cache);
    for claim in claims {
        if claim.target.is_some() {
            (claim.real, claim.disk) = prober.probe(&claim.real)?;
        } else if let Ok(real) = prober.locate(&claim.real) {
            // An install that is not selected cannot fail the run: where it is out of reach it shares no file.
            claim.real = real;
        }
    }
    Ok(())
}

/// Decides for one physical file. `None` if this run has no business with it.
fn judge(file: &[Claim], sources: &Sources, on_conflict: OnConflict) -> Option<Verdict> {
    let wanting = file.iter().find(|claim| claim.history.wanted.is_some());
    let lead = wanting.or_else(|| file.iter().find(|claim| claim.target.is_some()))?;
    let wanted = lead.history.wanted.map(|blob| &**blob);
    if sources.contains(&lead.real) {
        let is_its_own = wanted.is_none_or(|blob| blob.origin.as_ref().is_some_and(|origin| origin == &lead.real));
        return Some(Verdict::because(if is_its_own { Reason::Source } else { Reason::OtherSource }));
    }
    let mut holders = file.iter().filter(|claim| claim.target.is_none() || claim.history.wanted.is_some());
    let reason = match wanted {
        Some(wanted) => holders.find_map(|other| clash(lead, wanted, other)),
        None => holders.next().map(|_| Reason::Shared),
    };
    if let Some(reason) = reason {
        return Some(Verdict::because(reason));
    }

    // An intent counts only where it was carried out.
    let is_on_disk = |record: &&FileRecord| matches!(&lead.disk, Disk::File(file) if file.hashes.is_some_and(|hashes| record.matches(&hashes)));
    let histories = file.iter().map(|claim| &claim.history);
    let last: Vec<_> = histories
        .flat_map(|history| {
            history.shared.into_iter().chain(history.local).chain(history.pending.iter().copied().filter(is_on_disk))
        })
        .collect();
    let verdict = decide(wanted, &last, &lead.disk);
    Some(match verdict.reason {
        Some(reason) if on_conflict == OnConflict::Force && reason.yields_to_force() => {
            Verdict { reason: Some(reason), ..Verdict::write(Action::Update) }
        }
        _ => verdict,
    })
}

fn clash(lead: &Claim, wanted: &Blob, other: &Claim) -> Option<Reason> {
    if other.install.pack != lead.install.pack {
        return Some(Reason::OtherPack(other.install.pack.clone()));
    }
    let agrees = match other.history.wanted {
        Some(blob) => blob.hashes == wanted.hashes,
        None => other.history.recorded().is_none_or(|record| record.matches(&wanted.hashes)),
    };
    (!agrees).then(|| Reason::OtherHarness(other.install.harness.clone()))
}

/// A pack may turn a file into a folder or back. What this run removes anyway is no obstacle.
fn clear_own_obstacles(files: &[&[Claim]], verdicts: &mut [Option<Verdict>]) {
    let is_removed =
        |verdict: &Option<Verdict>| verdict.as_ref().is_some_and(|verdict| verdict.action == Action::Remove);
    let removed: HashSet<_> = files
        .iter()
        .zip(&*verdicts)
        .filter(|(_, verdict)| is_removed(verdict))
        .map(|(file, _)| file[0].real.as_str())
        .collect();
    for verdict in verdicts.iter_mut().flatten() {
        if matches!(&verdict.reason, Some(Reason::Blocked(by)) if goes_away(by, &removed)) {
            *verdict = Verdict::write(Action::Create);
        }
    }
}

fn goes_away(path: &str, removed: &HashSet<&str>) -> bool {
    let path = camino::Utf8Path::new(path);
    let Some(entries) = path.read_dir_utf8().ok().filter(|_| !path.is_symlink()) else {
        return removed.contains(path.as_str());
    };
    let entries: Vec<_> = entries.collect();
    let is_emptied = || removed.iter().any(|file| below(path.as_str(), file).is_some());
    entries.iter().all(|entry| entry.as_ref().is_ok_and(|entry| goes_away(entry.path().as_str(), removed)))
        && is_emptied()
}

/// With `--keep-edits`, a skill whose entry file is not ours to write is left alone whole.
fn skip_foreign_skills(targets: &[Target], steps: &mut [Step], previous: &[Option<FileRecord>]) {
    let skill_of = |step: &Step| {
        let tree = &targets[step.target].tree;
        let mut above = camino::Utf8Path::new(&*step.path)
            .ancestors()
            .filter_map(|folder| tree.skills.get_key_value(folder.as_str()));
        let folder =
            if tree.router.is_some() { tree.skills.keys().next() } else { above.next().map(|(folder, _)| folder) };
        folder.map(|folder| (step.target, folder))
    };
    let is_foreign_entry = |step: &&Step| {
        step.action == Action::Conflict
            && step.reason != Some(Reason::BothChanged)
            && files::split(&step.path).1 == ENTRY_FILE
    };
    let foreign: HashSet<_> = steps.iter().filter(is_foreign_entry).filter_map(skill_of).collect();
    for (step, previous) in steps.iter_mut().zip(previous) {
        if step.action != Action::Conflict && skill_of(step).is_some_and(|skill| foreign.contains(&skill)) {
            (step.action, step.reason, step.record) = (Action::Skipped, None, *previous);
        }
    }
}
