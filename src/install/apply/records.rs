//! The manifests and the cache that a plan leaves behind.

use anyhow::Result;
use camino::Utf8Path;

use super::is_write;
use crate::files::{self};
use crate::install::manifest::{FileRecord, Install, Manifest};
use crate::install::store::{CACHE_FILE, LOCAL_FILE};
use crate::install::{Action, Plan, Reason, Records, Session, Step, Store};

/// The records as they will be once the plan is applied.
pub struct Next {
    shared: Manifest,
    /// `None` where it is the same as `shared`.
    local: Option<Manifest>,
    pub pending: Manifest,
}

impl Next {
    pub fn of(plan: &Plan) -> Self {
        let is_left_alone = |install: &&Install| install.is_left_alone(&plan.targets);
        let left_alone =
            |manifest: &Manifest| manifest.installs.iter().filter(is_left_alone).cloned().collect::<Vec<_>>();
        // An install that owns nothing is still recorded if it lies on its own source, so that other packs keep off that.
        let is_on_its_source = |step: &Step| step.wanted.is_some() && step.reason == Some(Reason::Source);
        let mut planned = installs(plan, |step| step.record, is_on_its_source);
        // So is one that shares a copy, or whose selection leaves nothing, so that the next install remembers that.
        let fileless = plan
            .targets
            .iter()
            .filter(|target| target.tree.is_shared || !target.install.selection.is_empty())
            .map(|target| target.install.emptied());
        planned.extend(
            fileless.filter(|install| planned.iter().all(|owner| owner.key() != install.key())).collect::<Vec<_>>(),
        );
        let shared = Manifest::new(planned.into_iter().chain(left_alone(&plan.records.shared)).collect());
        let own_memory: Vec<_> = plan
            .records
            .local
            .installs
            .iter()
            .filter(is_left_alone)
            .filter(|local| shared.find(local) != Some(local))
            .collect();
        let local = (!own_memory.is_empty()).then(|| {
            let agreed =
                shared.installs.iter().filter(|install| own_memory.iter().all(|local| local.key() != install.key()));
            Manifest::new(agreed.chain(own_memory.iter().copied()).cloned().collect())
        });
        // Teammates check out other line endings, so only this machine's memory follows those.
        let (shared, local) = match shared.with_line_endings_of(&plan.records.shared) {
            Some(steady) => (steady, local.or(Some(shared))),
            None => (shared, local),
        };
        Self { shared, local, pending: Manifest::new(left_alone(&plan.records.pending)) }
    }

    fn local(&self) -> &Manifest {
        self.local.as_ref().unwrap_or(&self.shared)
    }

    pub fn differs_from(&self, plan: &Plan) -> bool {
        let records = &plan.records;
        plan.steps.iter().any(|step| is_write(step) || step.action == Action::Remove)
            || self.shared != *records.shared
            || *self.local() != *records.local
            || self.pending != records.pending
    }
}

/// An install for each target that has a file for which `record` gives something, or which `counts`.
pub fn installs(
    plan: &Plan,
    record: impl Fn(&Step) -> Option<FileRecord>,
    counts: impl Fn(&Step) -> bool,
) -> Vec<Install> {
    let install = |steps: &[Step]| {
        let target = &plan.targets[steps[0].target];
        let files = steps.iter().filter_map(|step| Some((step.path.clone(), record(step)?))).collect();
        Install { files, skills: target.tree.skills.clone(), ..target.install.emptied() }
    };
    plan.steps
        .chunk_by(|a, b| a.target == b.target)
        .filter(|steps| steps.iter().any(|step| record(step).is_some() || counts(step)))
        .map(install)
        .collect()
}

pub fn save_records(store: &Store, records: &Records, next: &Next) -> Result<()> {
    let shared = to_json(&next.shared)?;
    let save_local = || {
        let own = next.local.as_ref().map(to_json).transpose()?;
        save(&store.state_file(LOCAL_FILE)?, own.as_ref().unwrap_or(&shared).as_deref())
    };
    let (local, shared) = rayon::join(
        || if *next.local() == *records.local { Ok(()) } else { save_local() },
        || if next.shared == *records.shared { Ok(()) } else { save(&store.manifest, shared.as_deref()) },
    );
    local.and(shared)
}

/// `None` for a manifest with nothing in it.
pub fn to_json(manifest: &Manifest) -> Result<Option<Vec<u8>>> {
    let mut json = serde_json::to_vec_pretty(manifest)?;
    json.push(b'\n');
    Ok((!manifest.installs.is_empty()).then_some(json))
}

pub fn save(path: &Utf8Path, json: Option<&[u8]>) -> Result<()> {
    match json {
        Some(json) => files::write_state(path, json),
        None => {
            Ok([path.into(), files::temporary_path(path)].iter().try_for_each(|path| files::remove_optional(path))?)
        }
    }
}

/// The cache only spares work, so a failure to save it fails nothing.
pub fn save_cache(session: &Session, next: &Next, is_writing: bool) {
    let Ok(path) = session.store.state_file(CACHE_FILE) else { return };
    match next.local().installs.iter().map(|install| install.files.len()).sum() {
        0 => drop(files::remove_optional(&path)),
        owned if session.cache.is_worth_saving(is_writing) => drop(session.cache.save(&path, 2 * owned)),
        _ => {}
    }
}
