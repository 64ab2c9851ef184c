//! Carries out a plan. The intent is recorded first, so the next run can finish one that was cut short.

mod records;
mod remove;
mod write;

use std::fs::File;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use records::{Next, installs, save, save_cache, save_records, to_json};
use remove::remove_files;
use write::{clear_litter, write_files};

use crate::error::hinted;
use crate::files::{self, shown};
use crate::install::manifest::Manifest;
use crate::install::store::PENDING_FILE;
use crate::install::{Action, Plan, Session, Step, Store};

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

/// How many small files are worth a thread.
const BATCH: usize = 16;

/// A change to a file often waits for the disk, so more threads than cores keep the cores busy.
fn in_batches<T: Sync>(items: &[T], size: usize, work: impl Fn(&[T]) -> Result<()> + Send + Sync) -> Result<()> {
    static POOL: LazyLock<Result<ThreadPool, ThreadPoolBuildError>> =
        LazyLock::new(|| ThreadPoolBuilder::new().num_threads(rayon::current_num_threads().clamp(4, 8)).build());
    if items.len() <= size { work(items) } else { POOL.as_ref()?.install(|| items.par_chunks(size).try_for_each(work)) }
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

fn back_up(store: &Store, plan: &Plan) -> Result<Option<Utf8PathBuf>> {
    let forced: Vec<_> = plan.steps.iter().filter(|step| step.is_forced() && !step.is_twin).collect();
    if forced.is_empty() {
        return Ok(None);
    }
    let folder = files::make_dated_folder(&store.state_file("backups")?)?;
    for step in forced {
        let copy = folder.join(&plan.targets[step.target].install.harness).join(&*step.path);
        fs_err::create_dir_all(files::split(copy.as_str()).0)?;
        fs_err::copy(&step.real, &copy)?;
        File::open(&copy)?.sync_all().with_context(|| format!("cannot save {}", shown(&copy)))?;
    }
    Ok(Some(folder))
}
