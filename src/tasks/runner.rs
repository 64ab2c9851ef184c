//! The pool: claims jobs up to the limit that all runners share, and takes over from runners that died.

use std::fs::File;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::activity::Activity;
use super::flow::Holder;
use super::model::{Job, Owner, Step, TaskId, TimelineEntry};
use super::settings::Settings;
use super::store::POLL;
use super::worker::Worker;
use super::{Queue, STORE_FILE, WORKER_VARIABLE, approval, is_locked, random_token};
use crate::{files, platform};

/// How often to look for dead runners and changed settings while the store is quiet.
const PATROL: Duration = Duration::from_millis(500);

pub trait Audience: Sync {
    fn event(&self, event: TimelineEntry);
    /// Called when a job starts. What it returns hears of the job's progress, and is dropped when the job ends.
    fn follow(&self, job: &Job) -> Box<dyn Fn(&str) + Sync + '_>;
    fn trouble(&self, error: &anyhow::Error);
}

/// What a runner with no job of its own does when it cannot look for one, as while a config is being edited.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnTrouble {
    Stop,
    KeepTrying,
}

pub struct Runner<'a> {
    queue: &'a Queue,
    name: String,
    /// Shows that this runner is alive. The system releases it when this process ends, however it ends.
    _lock: File,
    /// While one connection stays open, a job that closes its own does not wait for the disk.
    _activity: Activity,
}

impl<'a> Runner<'a> {
    pub fn new(queue: &'a Queue) -> Result<Self> {
        let name = random_token()?;
        Ok(Self { queue, _lock: queue.lock(&lock_name(&name))?, _activity: queue.activity()?, name })
    }

    /// Serves `tasks`, or all with none named, until nothing can move.
    pub fn run(
        &self,
        tasks: &[TaskId],
        on_trouble: OnTrouble,
        interrupted: &AtomicBool,
        audience: &impl Audience,
    ) -> Result<()> {
        let store = &self.queue.store;
        let mut last_event = store.last_event()?;
        // A job that ends wakes the runner at once, so that its task's next step does not wait for the next poll.
        let runner = &std::thread::current();
        std::thread::scope(|scope| {
            let mut workers = Vec::new();
            while !interrupted.load(Relaxed) {
                let (revision, looked) = (store.revision()?, Instant::now());
                let mut can_move = true;
                match self.claim(tasks) {
                    Ok(Next::Job(job, settings)) => {
                        let queue = self.queue.reopen()?;
                        workers.push(scope.spawn(move || {
                            let result = work_on(&queue, &job, &settings, interrupted, audience);
                            runner.unpark();
                            (job, result)
                        }));
                        continue;
                    }
                    Ok(Next::Later) => {}
                    Ok(Next::Nothing) => can_move = false,
                    Err(error) if on_trouble == OnTrouble::Stop && workers.is_empty() => return Err(error),
                    Err(error) => audience.trouble(&error),
                }
                self.tell_events(&mut last_event, audience)?;
                for worker in workers.extract_if(.., |worker| worker.is_finished()) {
                    let (job, result) = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                    if let Err(error) = result {
                        audience.trouble(&error);
                        self.queue.requeue(&job)?;
                    }
                }
                if can_move {
                    self.wait_for_news(revision, looked, interrupted)?;
                } else if workers.is_empty() {
                    break;
                } else {
                    // A worker whose job has ended may still run `notify`. A task that is added meanwhile must not wait.
                    std::thread::park_timeout(POLL);
                }
            }
            Ok(())
        })?;
        self.tell_events(&mut last_event, audience)
    }

    /// Tells of the events after the one numbered `last`, which becomes the newest's number.
    fn tell_events(&self, last: &mut i64, audience: &impl Audience) -> Result<()> {
        for event in self.queue.store.events_since(last)? {
            audience.event(event);
        }
        Ok(())
    }

    /// Watches the queue until it is interrupted, and claims nothing. Whenever a job could start, it calls `serve`,
    /// which has another runner work until nothing can move.
    pub fn stand_by(
        &self,
        interrupted: &AtomicBool,
        audience: &impl Audience,
        serve: impl Fn() -> Result<()>,
    ) -> Result<()> {
        let store = &self.queue.store;
        let mut last_event = store.last_event()?;
        while !interrupted.load(Relaxed) {
            let (revision, looked) = (store.revision()?, Instant::now());
            let found = self.prepare().and_then(|(settings, steps)| store.read(|| self.look(&[], &settings, &steps)));
            self.tell_events(&mut last_event, audience)?;
            match found {
                Ok(Next::Job(..)) => {
                    serve()?;
                    // The other runner has told of these.
                    last_event = store.last_event()?;
                }
                Ok(Next::Later | Next::Nothing) => {}
                Err(error) => audience.trouble(&error),
            }
            self.wait_for_news(revision, looked, interrupted)?;
        }
        Ok(())
    }

    /// Waits until the store has moved on from `revision`, or the next patrol is due.
    fn wait_for_news(&self, revision: i64, looked: Instant, interrupted: &AtomicBool) -> Result<()> {
        while self.queue.store.revision()? == revision && looked.elapsed() < PATROL && !interrupted.load(Relaxed) {
            std::thread::park_timeout(POLL);
        }
        Ok(())
    }

    /// Queues the jobs that are due again. Returns the settings, and the steps that may be claimed under them.
    fn prepare(&self) -> Result<(Settings, Vec<Step>)> {
        let queue = self.queue;
        // SQLite would go on with a file that has been deleted, and no other process would see what it writes.
        ensure!(queue.path(STORE_FILE)?.exists(), "the task store was deleted while it was in use");
        self.take_over()?;
        queue.end_pauses()?;
        let settings = queue.settings()?;
        let steps = if approval::is_given(queue, &settings)? { queue.lanes(&settings)?.headless } else { Vec::new() };
        Ok((settings, steps))
    }

    /// What could be claimed now. The caller holds a transaction.
    fn look(&self, tasks: &[TaskId], settings: &Settings, steps: &[Step]) -> Result<Next> {
        let (queue, store) = (self.queue, &self.queue.store);
        let running = store.running_jobs()?;
        if let Some(job) = store.oldest_queued(steps, tasks)? {
            let pooled = running.iter().filter(|job| matches!(job.owner, Some(Owner::Runner(_)))).count();
            if pooled >= settings.max_parallel {
                return Ok(Next::Later);
            }
            return Ok(Next::Job(Box::new(job), Box::new(settings.clone())));
        }
        let is_served = |task: TaskId| tasks.is_empty() || tasks.contains(&task);
        let is_at_work = |job: &Job| is_served(job.task) && queue.holder_of(Some(job)) != Holder::SilentAgent;
        if running.iter().any(is_at_work) || store.paused_tasks()?.iter().any(|task| is_served(task.id)) {
            return Ok(Next::Later);
        }
        Ok(Next::Nothing)
    }

    fn claim(&self, tasks: &[TaskId]) -> Result<Next> {
        let (queue, store) = (self.queue, &self.queue.store);
        let (settings, steps) = self.prepare()?;
        // Most looks find nothing, and need not hold up any writer.
        let next = store.read(|| self.look(tasks, &settings, &steps))?;
        if !matches!(next, Next::Job(..)) {
            return Ok(next);
        }
        store.write(|| match self.look(tasks, &settings, &steps)? {
            Next::Job(job, settings) => {
                let claimed = queue.claim(*job, Owner::Runner(self.name.clone()), "headless")?;
                Ok(Next::Job(Box::new(claimed), settings))
            }
            other => Ok(other),
        })
    }

    /// Ends the workers of dead runners, and queues their jobs again.
    fn take_over(&self) -> Result<()> {
        for job in self.queue.store.running_jobs()? {
            let Some(Owner::Runner(name)) = &job.owner else { continue };
            let lock = self.queue.lock_file(&lock_name(name))?;
            if *name == self.name || is_locked(&lock) {
                continue;
            }
            let _one_at_a_time = self.queue.lock("take-over")?;
            // Another runner may have taken it over during the wait for that lock.
            if self.queue.store.find_job(job.id)?.is_some_and(|stored| stored.token == job.token) {
                platform::process::end_marked(WORKER_VARIABLE, &self.queue.mark(&job));
                self.queue.requeue(&job)?;
            }
            files::remove_optional(&lock)?;
        }
        Ok(())
    }
}

fn work_on(
    queue: &Queue,
    job: &Job,
    settings: &Settings,
    interrupted: &AtomicBool,
    audience: &impl Audience,
) -> Result<()> {
    let on_progress = audience.follow(job);
    Worker { queue, job: job.clone(), settings, interrupted, on_progress: &*on_progress }.run()
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        if let Ok(path) = self.queue.lock_file(&lock_name(&self.name)) {
            files::remove_optional(&path).ok();
        }
    }
}

/// What a runner can do next.
enum Next {
    Job(Box<Job>, Box<Settings>),
    /// Something is running or paused, or the pool is full.
    Later,
    Nothing,
}

/// A runner's name comes from the store, so it is hashed into one that cannot leave the folder.
fn lock_name(runner: &str) -> String {
    format!("runner-{}", files::Digest::of(runner.as_bytes()).short())
}
