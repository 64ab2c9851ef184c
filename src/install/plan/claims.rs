//! Gathers, for each path of each install, what is wanted, what was recorded and what is on disk.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::Target;
use crate::files::{Blob, RelPath, join};
use crate::install::disk::{Disk, Prober};
use crate::install::manifest::{FileRecord, Install};
use crate::install::{Records, Session};

/// One install's interest in one path.
pub struct Claim<'a> {
    pub install: &'a Install,
    /// `None` for an install that is recorded but not selected.
    pub target: Option<usize>,
    pub path: &'a RelPath,
    pub history: History<'a>,
    pub real: String,
    pub disk: Disk,
}

#[derive(Default)]
pub struct History<'a> {
    pub wanted: Option<&'a Arc<Blob>>,
    pub shared: Option<&'a FileRecord>,
    pub local: Option<&'a FileRecord>,
    pub pending: Vec<&'a FileRecord>,
}

impl<'a> History<'a> {
    pub fn recorded(&self) -> Option<&'a FileRecord> {
        self.local.or(self.shared)
    }
}

/// Every path that a target wants or that any install has recorded, with what is there now.
pub fn gather<'a>(session: &Session, records: &'a Records, targets: &'a [Target]) -> Result<Vec<Claim<'a>>> {
    let mut claims = list(session, records, targets);
    let by_install = claims.par_chunk_by_mut(|a, b| std::ptr::eq(a.install, b.install));
    by_install.flat_map(|claims| claims.par_chunks_mut(256)).try_for_each(|chunk| look(session, chunk))?;
    Ok(claims)
}

fn list<'a>(session: &Session, records: &'a Records, targets: &'a [Target]) -> Vec<Claim<'a>> {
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
    let is_source_gone = claims[0].install.pack_folder(&session.store.site.base).is_some_and(|folder| !folder.exists());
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
