//! Carries out a plan. The intent is recorded first, so the next run can finish one that was cut short.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;

use super::disk::Disk;
use super::manifest::{FileRecord, Install, Manifest};
use super::store::{CACHE_FILE, LOCAL_FILE, PENDING_FILE};
use super::{Action, Plan, Reason, Records, Session, Step, Store};
use crate::config::Scope;
use crate::error::hinted;
use crate::files::{self, Facts, Replace, below, join, shown};
use crate::platform::Identity;

pub struct Applied {
    pub plan: Plan,
    /// Where the files that `--force` replaced were saved.
    pub backups: Option<Utf8PathBuf>,
}

impl From<Plan> for Applied {
    fn from(plan: Plan) -> Self {
        Self { plan, backups: None }
    }
}

/// Makes a plan and, unless a conflict stops it, applies it under the lock.
/// `make_plan` also says whether its caller has files of its own to write under that lock.
pub fn apply(session: &mut Session, mut make_plan: impl FnMut(&Session) -> Result<(Plan, bool)>) -> Result<Applied> {
    loop {
        let (plan, needs_lock) = make_plan(session)?;
        let next = Next::of(&plan);
        let has_work = !plan.is_stopped() && next.differs_from(&plan);
        if (has_work || (needs_lock && !plan.is_stopped()) || session.may_have_raced())
            && !session.hold_lock(&plan.records)?
        {
            continue;
        }
        let backups = if has_work { carry_out(session, &plan, &next)? } else { None };
        if !has_work && session.has_lock() && !plan.is_stopped() {
            save_cache(session, &next, false);
        }
        // Exiting frees a large manifest faster.
        std::mem::forget(next);
        return Ok(Applied { plan, backups });
    }
}

/// The records as they will be once the plan is applied.
struct Next {
    shared: Manifest,
    /// `None` where it is the same as `shared`.
    local: Option<Manifest>,
    pending: Manifest,
}

impl Next {
    fn of(plan: &Plan) -> Self {
        let is_left_alone =
            |install: &&Install| plan.targets.iter().all(|target| target.install.key() != install.key());
        let left_alone =
            |manifest: &Manifest| manifest.installs.iter().filter(is_left_alone).cloned().collect::<Vec<_>>();
        // An install that owns nothing is still recorded if it lies on its own source, so that other packs keep off that.
        let is_on_its_source = |step: &Step| step.wanted.is_some() && step.reason == Some(Reason::Source);
        let mut planned = installs(plan, |step| step.record, is_on_its_source);
        let sharing = plan.targets.iter().filter(|target| target.tree.is_shared).map(|target| target.install.emptied());
        planned.extend(
            sharing.filter(|install| planned.iter().all(|owner| owner.key() != install.key())).collect::<Vec<_>>(),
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
        Self { shared, local, pending: Manifest::new(left_alone(&plan.records.pending)) }
    }

    fn local(&self) -> &Manifest {
        self.local.as_ref().unwrap_or(&self.shared)
    }

    fn differs_from(&self, plan: &Plan) -> bool {
        let records = &plan.records;
        plan.steps.iter().any(|step| is_write(step) || step.action == Action::Remove)
            || self.shared != *records.shared
            || *self.local() != *records.local
            || self.pending != records.pending
    }
}

/// An install for each target that has a file for which `record` gives something, or which `counts`.
fn installs(plan: &Plan, record: impl Fn(&Step) -> Option<FileRecord>, counts: impl Fn(&Step) -> bool) -> Vec<Install> {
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

fn is_write(step: &Step) -> bool {
    matches!(step.action, Action::Create | Action::Update)
}

fn carry_out(session: &Session, plan: &Plan, next: &Next) -> Result<Option<Utf8PathBuf>> {
    let store = &session.store;
    let (pending_file, records) = (store.state_file(PENDING_FILE)?, &plan.records);
    let backups = back_up(store, plan)?;
    clear_litter(store, &records.pending)?;
    let intent = installs(plan, |step| step.record.filter(|_| is_write(step)), |_| false);
    if !intent.is_empty() {
        let all = Manifest::new(records.pending.installs.iter().cloned().chain(intent).collect());
        save(&pending_file, to_json(&all)?.as_deref())?;
    }

    let finish = || {
        remove_files(store, plan)?;
        write_files(session, plan)?;
        rayon::join(|| save_records(store, records, next), || save_cache(session, next, true)).0?;
        save(&pending_file, to_json(&next.pending)?.as_deref())
    };
    let saved =
        backups.as_ref().map(|folder| format!("; your versions are saved in {}", shown(folder))).unwrap_or_default();
    finish().map_err(|error| {
        hinted(
            format!("{error:#}"),
            format!("no file is half written; mend the cause and run the command again to finish{saved}"),
        )
    })?;
    Ok(backups)
}

fn save_records(store: &Store, records: &Records, next: &Next) -> Result<()> {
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
fn to_json(manifest: &Manifest) -> Result<Option<Vec<u8>>> {
    let mut json = serde_json::to_vec_pretty(manifest)?;
    json.push(b'\n');
    Ok((!manifest.installs.is_empty()).then_some(json))
}

fn save(path: &Utf8Path, json: Option<&[u8]>) -> Result<()> {
    match json {
        Some(json) => files::write_state(path, json),
        None => {
            Ok([path.into(), files::temporary_path(path)].iter().try_for_each(|path| files::remove_optional(path))?)
        }
    }
}

/// The cache only spares work, so a failure to save it fails nothing.
fn save_cache(session: &Session, next: &Next, is_writing: bool) {
    let Ok(path) = session.store.state_file(CACHE_FILE) else { return };
    match next.local().installs.iter().map(|install| install.files.len()).sum() {
        0 => drop(files::remove_optional(&path)),
        owned if session.cache.is_worth_saving(is_writing) => drop(session.cache.save(&path, 2 * owned)),
        _ => {}
    }
}

fn back_up(store: &Store, plan: &Plan) -> Result<Option<Utf8PathBuf>> {
    let forced: Vec<_> = plan.steps.iter().filter(|step| step.is_forced() && !step.is_twin).collect();
    if forced.is_empty() {
        return Ok(None);
    }
    let all = store.state_file("backups")?;
    fs_err::create_dir_all(&all)?;
    let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ-").to_string();
    let folder = Utf8PathBuf::try_from(tempfile::Builder::new().prefix(&time).tempdir_in(&all)?.keep())?;
    for step in forced {
        let copy = folder.join(&plan.targets[step.target].install.harness).join(&*step.path);
        fs_err::create_dir_all(files::split(copy.as_str()).0)?;
        fs_err::copy(&step.real, &copy)?;
        File::open(&copy)?.sync_all().with_context(|| format!("cannot save {}", shown(&copy)))?;
    }
    Ok(Some(folder))
}

/// Removes the temporary files that a killed run may have left.
fn clear_litter(store: &Store, pending: &Manifest) -> Result<()> {
    for install in pending.installs.iter().filter(|install| store.adapters.find(&install.harness).is_some()) {
        let root = store.root(install);
        clear_stage(&store.skills_folder(install)?)?;
        for real in
            install.files.keys().filter_map(|path| store.boundary.resolve(join(&root, path).as_str().into()).ok())
        {
            files::remove_optional(&files::temporary_path(&real))?;
        }
    }
    Ok(())
}

fn remove_files(store: &Store, plan: &Plan) -> Result<()> {
    let removed: Vec<_> = plan.steps.iter().filter(|step| step.action == Action::Remove).collect();
    removed.par_iter().filter(|step| !step.is_twin).try_for_each(|step| {
        let (Disk::File(file), path) = (&step.disk, Utf8Path::new(&step.real)) else { return Ok(()) };
        Replace::Only(&file.identity)
            .verify(path)
            .and_then(|()| std::fs::remove_file(path))
            .with_context(|| format!("cannot remove {}", shown(path)))
    })?;
    if !removed.is_empty() {
        remove_emptied_folders(store, plan, &removed);
    }
    Ok(())
}

/// A folder that is not empty, or is a link, refuses to go, and that is all the checking needed.
fn remove_emptied_folders(store: &Store, plan: &Plan, removed: &[&Step]) {
    let roots: Vec<_> = plan.targets.iter().map(|target| store.root(&target.install)).collect();
    let mut folders = BTreeSet::new();
    for step in removed {
        // A harness may need its folder in the user's home to exist.
        let top = if store.site.scope == Scope::Project && !store.is_build {
            store.base.as_str()
        } else {
            &roots[step.target]
        };
        let path = Utf8PathBuf::from(join(&roots[step.target], &step.path));
        let inside = path
            .ancestors()
            .skip(1)
            .take_while(|folder| below(top, folder.as_str()).is_some_and(|rest| !rest.is_empty()));
        folders
            .extend(inside.map(|folder| (std::cmp::Reverse(folder.as_str().matches('/').count()), folder.to_string())));
    }
    let linked = link_targets(store);
    let folders: Vec<_> = folders.into_iter().filter(|(_, folder)| !linked.contains(folder)).collect();
    for same_depth in folders.chunk_by(|a, b| a.0 == b.0) {
        same_depth.par_iter().for_each(|(_, folder)| drop(std::fs::remove_dir(folder)));
    }
}

/// The folders that some harness reaches through a link. Removing one would leave that link dead.
fn link_targets(store: &Store) -> Vec<String> {
    let roots = store.adapters.iter().filter_map(|adapter| Some((adapter.root(store.site).ok()?, adapter)));
    let folders = roots.flat_map(|(root, adapter)| [root.join(&*adapter.paths.skills), root]);
    folders
        .filter(|folder| folder.is_symlink())
        .filter_map(|link| Some(link.canonicalize_utf8().ok()?.into()))
        .collect()
}

fn write_files(session: &Session, plan: &Plan) -> Result<()> {
    let stages = stages(&session.store, plan)?;
    let writes: Vec<_> = plan.steps.iter().filter(|step| is_write(step) && !step.is_twin).collect();
    let write_some = |steps: &[&Step]| {
        let mut made = "";
        steps.iter().try_for_each(|step| {
            write_file(session, step, &stages, &mut made)
                .with_context(|| format!("cannot write {}", shown(step.real.as_str().into())))
        })
    };
    if writes.len() <= 16 {
        write_some(&writes)?;
    } else {
        // A write often waits for the disk, so more threads than cores keep the cores busy.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads().clamp(4, 8)).build()?;
        pool.install(|| writes.par_chunks(16).try_for_each(write_some))?;
    }
    stages.iter().filter(|(_, stage)| stage.exists()).try_for_each(|(skills, stage)| Ok(fs_err::rename(stage, skills)?))
}

/// The folders of skills that do not exist yet, each with a temporary name. Such a folder is filled out of the
/// harness's sight and renamed once, which spares a rename for each file.
fn stages(store: &Store, plan: &Plan) -> Result<BTreeMap<Utf8PathBuf, Utf8PathBuf>> {
    let folders = plan.targets.iter().map(|target| store.skills_folder(&target.install)).collect::<Result<Vec<_>>>()?;
    folders
        .into_iter()
        .filter(|folder| !folder.exists())
        .map(|folder| Ok((folder.clone(), clear_stage(&folder)?)))
        .collect()
}

/// The stage's name is known in advance, so a killed run or a repository's link may be there. A link is not followed.
fn clear_stage(skills: &Utf8Path) -> Result<Utf8PathBuf> {
    let stage = files::temporary_path(skills);
    match stage.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs_err::remove_dir_all(&stage)?,
        Ok(_) => fs_err::remove_file(&stage)?,
        Err(_) => {}
    }
    Ok(stage)
}

/// `made` is the folder that was created last, to spare creating it for each file.
fn write_file<'a>(
    session: &Session,
    step: &'a Step,
    stages: &BTreeMap<Utf8PathBuf, Utf8PathBuf>,
    made: &mut &'a str,
) -> Result<()> {
    let Some(blob) = &step.wanted else { return Ok(()) };
    let staged =
        stages.iter().find_map(|(skills, stage)| Some(join(stage.as_str(), below(skills.as_str(), &step.real)?)));
    let replace = if let Disk::File(file) = &step.disk { Replace::Only(&file.identity) } else { Replace::Nothing };
    let folder = files::split(&step.real).0;
    if matches!(replace, Replace::Nothing) && std::mem::replace(made, folder) != folder {
        std::fs::create_dir_all(files::split(staged.as_ref().unwrap_or(&step.real)).0)?;
    }
    let file = match staged {
        Some(staged) => files::write_staged(&staged, &blob.bytes()?, blob.executable)?,
        None => files::write_atomic(step.real.as_str().into(), &blob.bytes()?, blob.executable, replace)?,
    };
    session.cache.learn(Identity::of_open(file)?, Facts { hashes: blob.hashes, header: None });
    Ok(())
}
