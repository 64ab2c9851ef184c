//! The plan: what to do with every file of every selected install. Making it writes nothing.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::decide::{Action, Ownership, Reason, Verdict, decide};
use super::disk::{Disk, Prober};
use super::manifest::{FileRecord, Install, Manifest};
use super::request::Resolved;
use super::sources::{Sources, pack_folder};
use super::{Records, Session};
use crate::files::{self, Blob, RelPath, join};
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
    /// Whether applying it would break a harness, whatever the flags.
    pub is_refused: bool,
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
        let by_install = claims.par_chunk_by_mut(|a, b| std::ptr::eq(a.install, b.install));
        by_install.flat_map(|claims| claims.par_chunks_mut(256)).try_for_each(|chunk| look(session, chunk))?;

        let outcomes = outcomes(&claims, &Sources::new(&session.store, &records, &targets), on_conflict);
        let step = |(Claim { target, path, history, real, disk, .. }, outcome): (Claim, Option<Outcome>)| {
            let Outcome { verdict: Verdict { action, reason, ownership }, is_twin } = outcome?;
            let record = match (ownership, history.wanted) {
                (Ownership::Wanted { adopted }, Some(blob)) => Some(FileRecord::of(blob, adopted)),
                (Ownership::AsBefore, _) => history.recorded().copied(),
                _ => None,
            };
            Some(Step {
                target: target?,
                path: path.clone(),
                real,
                wanted: history.wanted.cloned(),
                disk,
                action,
                reason,
                record,
                is_twin,
            })
        };
        let mut steps = Vec::with_capacity(claims.len());
        steps.extend(claims.into_iter().zip(outcomes).filter_map(step));
        if on_conflict == OnConflict::KeepEdits {
            skip_foreign_skills(&targets, &records, &mut steps);
        }
        Ok(Self { targets, records, steps, notes, on_conflict, is_refused: false })
    }

    pub fn listed(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.is_listed())
    }

    /// The packs that are installed once the plan is applied.
    pub fn packs_after(&self) -> impl Iterator<Item = &str> {
        let is_left_alone = |install: &&Install| install.is_left_alone(&self.targets);
        let wanted = self.targets.iter().filter(|target| !target.tree.files.is_empty()).map(|target| &target.install);
        wanted.chain(self.records.shared.installs.iter().filter(is_left_alone)).map(|install| install.pack.as_str())
    }

    /// Whether a conflict keeps the whole plan from being applied.
    pub fn is_stopped(&self) -> bool {
        self.is_refused
            || (self.on_conflict != OnConflict::KeepEdits
                && self.steps.iter().any(|step| step.action == Action::Conflict))
    }
}

impl<'a> History<'a> {
    fn recorded(&self) -> Option<&'a FileRecord> {
        self.local.or(self.shared)
    }
}

/// What the verdict on a physical file means for one of its owners.
#[derive(Clone)]
struct Outcome {
    verdict: Verdict,
    is_twin: bool,
}

/// One for each claim of a target, from one verdict for each physical file.
fn outcomes(claims: &[Claim], sources: &Sources, on_conflict: OnConflict) -> Vec<Option<Outcome>> {
    let mut by_file: Vec<_> = claims.iter().enumerate().collect();
    by_file.sort_by_key(|(_, claim)| &claim.real);
    let (positions, by_file): (Vec<_>, Vec<_>) = by_file.into_iter().unzip();
    let files: Vec<_> = by_file.chunk_by(|a, b| a.real == b.real).collect();
    let mut verdicts: Vec<_> =
        files.par_iter().with_min_len(256).map(|file| judge(file, sources, on_conflict)).collect();
    clear_own_obstacles(&files, &mut verdicts);

    let mut outcomes = vec![None; claims.len()];
    let mut positions = positions.into_iter();
    for (file, verdict) in files.iter().zip(&verdicts) {
        let is_wanted = file.iter().any(|claim| claim.history.wanted.is_some());
        let mut is_taken = false;
        for (claim, position) in file.iter().zip(&mut positions) {
            outcomes[position] =
                verdict.as_ref().filter(|_| claim.target.is_some()).map(|verdict| match claim.history.wanted {
                    None if is_wanted => Outcome { verdict: Verdict::because(Reason::Shared), is_twin: true },
                    _ => Outcome { verdict: verdict.clone(), is_twin: std::mem::replace(&mut is_taken, true) },
                });
        }
    }
    outcomes
}

/// Every path that a target wants or that any install has recorded, not yet looked at.
fn claims<'a>(session: &Session, records: &'a Records, targets: &'a [Target]) -> Vec<Claim<'a>> {
    let others = records
        .installs()
        .into_iter()
        .filter(|install| install.is_left_alone(targets) && session.store.adapters.find(&install.harness).is_some());
    let selected = targets.iter().enumerate().map(|(at, target)| (&target.install, Some(at)));
    let mut claims = Vec::new();
    for (install, target) in selected.chain(others.map(|install| (install, None))) {
        let wanted = target.into_iter().flat_map(|at| &targets[at].tree.files);
        let mut paths: Vec<_> =
            wanted.map(|(path, blob)| (path, History { wanted: Some(blob), ..History::default() })).collect();
        let local = records.local.find(install).filter(|_| !Arc::ptr_eq(&records.shared, &records.local));
        merge(&mut paths, records.shared.find(install), |history, record| history.shared = Some(record));
        merge(&mut paths, local, |history, record| history.local = Some(record));
        for pending in records.pending.installs.iter().filter(|pending| pending.key() == install.key()) {
            merge(&mut paths, Some(pending), |history, record| history.pending.push(record));
        }
        let claim = |(path, history)| Claim { install, target, path, history, real: String::new(), disk: Disk::Absent };
        claims.extend(paths.into_iter().map(claim));
    }
    claims
}

/// Adds an install's records to `paths`, which is sorted and stays so.
fn merge<'a>(
    paths: &mut Vec<(&'a RelPath, History<'a>)>,
    install: Option<&'a Install>,
    add: fn(&mut History<'a>, &'a FileRecord),
) {
    let (known, mut at) = (paths.len(), 0);
    for (path, record) in install.into_iter().flat_map(|install| &install.files) {
        at += paths[at..known].iter().take_while(|(earlier, _)| *earlier < path).count();
        let is_known = at < known && paths[at].0 == path;
        let (_, history) = if is_known { &mut paths[at] } else { paths.push_mut((path, History::default())) };
        add(history, record);
    }
    if paths.len() > known {
        paths.sort_by_key(|(path, _)| *path);
    }
}

/// Looks at some of the claims of one install.
fn look(session: &Session, claims: &mut [Claim]) -> Result<()> {
    let root = session.store.root(claims[0].install);
    let is_source_gone = pack_folder(&session.store, claims[0].install).is_some_and(|folder| !folder.exists());
    let mut prober = Prober::new(&root, is_source_gone, &session.store.boundary, &session.cache);
    if claims[0].target.is_some() {
        let mut prober = prober?;
        return claims
            .iter_mut()
            .try_for_each(|claim| prober.probe(claim.path).map(|seen| (claim.real, claim.disk) = seen));
    }
    // An install that is not selected cannot fail the run: where it is out of reach it shares no file.
    for claim in claims {
        let real = prober.as_mut().ok().and_then(|prober| prober.locate(claim.path).ok());
        claim.real = real.unwrap_or_else(|| join(&root, claim.path));
    }
    Ok(())
}

/// Decides for one physical file. `None` if this run has no business with it.
fn judge(file: &[&Claim], sources: &Sources, on_conflict: OnConflict) -> Option<Verdict> {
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
fn clear_own_obstacles(files: &[&[&Claim]], verdicts: &mut [Option<Verdict>]) {
    let is_removed =
        |verdict: &Option<Verdict>| verdict.as_ref().is_some_and(|verdict| verdict.action == Action::Remove);
    let removed: BTreeSet<_> = files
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

fn goes_away(path: &str, removed: &BTreeSet<&str>) -> bool {
    let path = camino::Utf8Path::new(path);
    let Some(entries) = path.read_dir_utf8().ok().filter(|_| !path.is_symlink()) else {
        return removed.contains(path.as_str());
    };
    let entries: Vec<_> = entries.collect();
    let is_emptied = || {
        let inside = format!("{path}/");
        removed.range(inside.as_str()..).next().is_some_and(|file| file.starts_with(&inside))
    };
    entries.iter().all(|entry| entry.as_ref().is_ok_and(|entry| goes_away(entry.path().as_str(), removed)))
        && is_emptied()
}

/// With `--keep-edits`, a skill whose entry file is not ours to write is left alone whole.
fn skip_foreign_skills(targets: &[Target], records: &Records, steps: &mut [Step]) {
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
    for step in steps {
        if step.action != Action::Conflict && skill_of(step).is_some_and(|skill| foreign.contains(&skill)) {
            let recorded =
                |manifest: &Manifest| manifest.find(&targets[step.target].install)?.files.get(&step.path).copied();
            step.record = recorded(&records.local).or_else(|| recorded(&records.shared));
            (step.action, step.reason) = (Action::Skipped, None);
        }
    }
}
