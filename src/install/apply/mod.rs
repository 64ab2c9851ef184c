//! Carries out a plan. The intent is recorded first, so the next run can finish one that was cut short.

mod backups;
mod remove;
mod write;

use std::sync::LazyLock;

use anyhow::Result;
use camino::Utf8PathBuf;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use super::store::CACHE_FILE;
use super::{Action, Ledger, Plan, Session};
use crate::error::hinted;
use crate::files::{self, Changed, Saving, shown};
use crate::stored::OnMarkers;
use crate::threads::Threads;

/// What a run leaves behind besides its slots.
#[derive(Default)]
pub struct Applied {
    /// Where the replaced files that gstack had not written were saved.
    pub backups: Option<Utf8PathBuf>,
}

/// Applies a plan that is not stopped. It fails with [`Changed`] where the plan has to be made again, because another
/// run or another program got to one of its files first.
pub fn apply(session: &mut Session, plan: &Plan, applied: &mut Applied) -> Result<()> {
    let has_work = plan.steps.iter().any(|step| step.is_write() || step.action() == Action::Remove)
        || plan.lock.is_some()
        || plan.ledger_after() != plan.ledger;
    if !session.has_lock() && (has_work || session.may_have_raced()) {
        session.take_first_lock()?;
        if Ledger::read(&session.store, OnMarkers::JoinSides)? != plan.ledger || !plan.pins.are_as_read()? {
            return Err(Changed.into());
        }
    }
    if !session.has_lock() {
        return Ok(());
    }
    if session.store.kept_folder()?.is_some() {
        // The project may have moved, or have become a repository, since it last noted its kept folder.
        session.store.make_kept_folder().ok();
    }
    backups::move_out_of_the_project(&session.store);
    if !has_work {
        save_cache(session, &plan.ledger, Saving::Alone);
        return Ok(());
    }

    backups::save_replaced(&session.store, plan, applied)?;
    write::clear_litter(&session.store, &plan.ledger, applied)?;
    plan.ledger.save_intent(&session.store, plan.intent())?;
    carry_out(session, plan).map_err(|error| with_next_step(error, applied))
}

fn carry_out(session: &Session, plan: &Plan) -> Result<()> {
    let store = &session.store;
    let writes = plan.steps.iter().filter(|step| step.is_write()).count();
    let writing = Threads::for_files(writes);
    writing.reclaim_memory();
    session.cache.reserve(writes);
    remove::remove_files(store, plan)?;
    write::write_files(session, plan)?;
    for edits in plan.file_edits(store) {
        edits.write()?;
    }
    remove::remove_emptied_folders(store, plan)?;
    if let Some(lock) = &plan.lock {
        plan.pins.save(lock)?;
    }
    writing.reclaim_memory();
    let ledger_after = plan.ledger_after();
    let (saved, ()) = Threads::for_files(plan.steps.len()).join(
        || ledger_after.save(store, &plan.ledger),
        || save_cache(session, &ledger_after, Saving::WithOtherWrites),
    );
    saved
}

fn with_next_step(error: anyhow::Error, applied: &Applied) -> anyhow::Error {
    if error.is::<Changed>() {
        return error;
    }
    let mut hint = String::from("no file is half written; mend the cause and run the command again to finish");
    if let Some(folder) = &applied.backups {
        hint += &format!("; your versions are saved in {}", shown(folder));
    }
    hinted(format!("{error:#}"), hint)
}

/// The cache only spares work, so a failure to save it fails nothing.
fn save_cache(session: &Session, ledger: &Ledger, saving: Saving) {
    let Ok(path) = session.store.state_file(CACHE_FILE) else { return };
    if ledger.file_count() == 0 {
        files::remove_optional(&path).ok();
    } else if session.cache.is_worth_saving(saving) {
        session.cache.save(&path, 2 * ledger.file_count()).ok();
    }
}

/// How many small files are worth a thread.
const BATCH: usize = 16;

/// A change to a file often waits for the disk, so more threads than cores keep the cores busy.
fn in_batches<T: Sync>(items: &[T], size: usize, work: impl Fn(&[T]) -> Result<()> + Send + Sync) -> Result<()> {
    static POOL: LazyLock<Result<ThreadPool, ThreadPoolBuildError>> = LazyLock::new(|| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        ThreadPoolBuilder::new().num_threads(cores.clamp(4, 8)).build()
    });
    if items.len() <= size { work(items) } else { POOL.as_ref()?.install(|| items.par_chunks(size).try_for_each(work)) }
}
