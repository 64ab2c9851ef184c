//! Follows a headless job while it runs: records its activity, and stops it once the job is taken away.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use camino::Utf8Path;

use super::Queue;
use super::activity::{Kind, Recorder};
use super::model::Job;
use crate::spawn::Observer;
use crate::spawn::process::{Tail, Watcher};
use crate::spawn::progress::Progress;

pub struct Watch<'a> {
    queue: Mutex<Queue>,
    recorder: Mutex<Recorder>,
    job: &'a Job,
    interrupted: &'a AtomicBool,
    on_progress: &'a (dyn Fn(&str) + Sync),
}

impl<'a> Watch<'a> {
    pub fn new(
        queue: &Queue,
        job: &'a Job,
        folder: &Utf8Path,
        interrupted: &'a AtomicBool,
        on_progress: &'a (dyn Fn(&str) + Sync),
    ) -> Result<Self> {
        let recorder = Recorder::new(queue, job.task, folder)?.into();
        Ok(Self { queue: queue.reopen()?.into(), recorder, job, interrupted, on_progress })
    }

    pub fn record(&self, kind: Kind, text: &str) {
        self.with_recorder(|recorder| recorder.add(kind, text));
    }

    fn with_recorder(&self, change: impl FnOnce(&mut Recorder)) {
        if let Ok(mut recorder) = self.recorder.lock() {
            change(&mut recorder);
        }
    }
}

impl Observer for Watch<'_> {
    /// This is asked many times a second, so it is also when the activity is saved.
    fn should_stop(&self) -> bool {
        self.with_recorder(Recorder::save);
        // A store that cannot be read just now does not stop the worker.
        let is_taken_away = self.queue.lock().is_ok_and(|queue| matches!(queue.is_running(self.job), Ok(false)));
        is_taken_away || self.interrupted.load(Relaxed)
    }

    fn progress(&self, backend: &str, tool_calls: usize, _retrying: Option<&str>) {
        (self.on_progress)(&format!("{backend}, {}", crate::text::count(tool_calls, "tool call")));
    }

    fn event(&self, event: &Progress) {
        self.with_recorder(|recorder| recorder.add_progress(event));
    }

    fn note(&self, message: &str) {
        if let Ok(queue) = self.queue.lock() {
            queue.store.log(self.job.task, "log", message).ok();
        }
    }
}

/// Follows a `setup` or `verify` command.
pub struct Output<'a> {
    pub tail: Tail,
    pub watch: Watch<'a>,
    pub line: &'a str,
}

impl Watcher for Output<'_> {
    fn stdout(&mut self, line: &[u8]) {
        self.tail.push(line);
        self.watch.record(Kind::Output, &String::from_utf8_lossy(line));
    }

    fn stderr(&mut self, line: &[u8]) {
        self.stdout(line);
    }

    fn should_stop(&mut self) -> bool {
        (self.watch.on_progress)(self.line);
        self.watch.should_stop()
    }
}
