//! Follows one run of a backend, and tells how it ended.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::backend::Backend;
use super::launch::Launch;
use super::process::{End, Tail, Watcher};
use super::reading::{Reading, State};
use super::{Observer, confine};
use crate::config::BackendName;
use crate::{limits, secrets};

/// How long a backend may take to exit once it has said that it is done.
const LINGERING: Duration = Duration::from_secs(3);
const STDERR_BYTES: usize = 500;

pub struct Run<'a, O> {
    name: BackendName,
    backend: &'a dyn Backend,
    observer: &'a O,
    pub reading: Reading,
    stderr: Tail,
    /// What stdout held that was no event.
    pub stray: Tail,
    has_cut_line: bool,
    /// When the backend said that it was done, unless it has carried on since.
    done_at: Option<Instant>,
    /// Whether the run is confined, and has not yet been noted as meeting a refusal.
    watches_for_refusal: bool,
}

impl<'a, O: Observer> Run<'a, O> {
    pub fn new(launch: &Launch, observer: &'a O) -> Self {
        Self {
            name: launch.name,
            backend: launch.backend,
            observer,
            reading: Reading::default(),
            stderr: Tail::default(),
            stray: Tail::default(),
            has_cut_line: false,
            done_at: None,
            watches_for_refusal: launch.confinement.is_some(),
        }
    }

    pub fn tell_progress(&mut self) {
        for event in self.reading.progress.drain(..) {
            self.observer.event(&event);
        }
    }

    /// Why the run has failed, if it has.
    pub fn failure(&self, end: End, timeout: Duration) -> Option<String> {
        let reading = &self.reading;
        if reading.bytes() > limits::ANSWER_BYTES {
            return Some(format!("the answer passed the limit of {}", limits::size(limits::ANSWER_BYTES as u64)));
        }
        let retrying = reading.retrying.as_deref().unwrap_or_default();
        match end {
            End::Exited(code) => self.failure_on_exit(code),
            // A backend that had to be ended after its last word is judged by that word.
            End::Stopped | End::TimedOut if self.done_at.is_some() => self.failure_on_exit(0),
            End::Stopped if reading.is_refused() => Some(retrying.into()),
            End::Stopped => Some("it was interrupted".into()),
            End::TimedOut => {
                let timeout = jiff::SignedDuration::try_from(timeout).unwrap_or(jiff::SignedDuration::MAX);
                Some(with_detail(format!("no answer within the timeout of {timeout:#}"), retrying))
            }
        }
    }

    fn failure_on_exit(&self, code: i32) -> Option<String> {
        let Self { name, reading, .. } = self;
        if let Some(error) = &reading.error {
            return Some(error.clone());
        }
        if code != 0 {
            return Some(with_detail(format!("{name} exited with code {code}"), &self.end_of_stderr()));
        }
        if reading.state == State::Finished && !reading.answer.trim().is_empty() {
            return None;
        }
        if self.has_cut_line {
            let limit = limits::size(limits::OUTPUT_LINE_BYTES);
            return Some(format!("{name} printed a line past the limit of {limit}"));
        }
        Some(with_detail(format!("{name} ended without an answer"), &self.end_of_stderr()))
    }

    /// As much of stderr as fits in an error. It is masked before it is cut, since no mask finds half a credential.
    fn end_of_stderr(&self) -> String {
        let stderr = secrets::mask(self.stderr.text().into());
        stderr[stderr.floor_char_boundary(stderr.len().saturating_sub(STDERR_BYTES))..].into()
    }
}

fn with_detail(what: String, detail: &str) -> String {
    if detail.is_empty() { what } else { format!("{what}: {detail}") }
}

impl<O: Observer> Watcher for Run<'_, O> {
    fn stdout(&mut self, line: &[u8]) {
        self.has_cut_line |= line.len() as u64 >= limits::OUTPUT_LINE_BYTES;
        if self.watches_for_refusal && confine::tells_of_refusal(&String::from_utf8_lossy(line)) {
            self.watches_for_refusal = false;
            self.observer.note(&format!("a write may have been refused: {}", confine::REFUSAL_HINT));
        }
        if self.reading.bytes() > limits::ANSWER_BYTES {
            return;
        }
        match crate::json::parse(line) {
            Some(Value::Array(events)) => events.iter().for_each(|event| self.backend.read(event, &mut self.reading)),
            Some(event @ Value::Object(_)) => self.backend.read(&event, &mut self.reading),
            _ => self.stray.push(line),
        }
        self.tell_progress();
        if self.reading.state == State::Working {
            self.done_at = None;
        } else {
            self.done_at.get_or_insert_with(Instant::now);
        }
    }

    fn stderr(&mut self, line: &[u8]) {
        self.stderr.push(line);
    }

    fn should_stop(&mut self) -> bool {
        self.observer.progress(self.name.name(), self.reading.tool_calls, self.reading.retrying.as_deref());
        self.observer.should_stop()
            || self.done_at.is_some_and(|done_at| done_at.elapsed() > LINGERING)
            || self.reading.is_refused()
            || self.reading.bytes() > limits::ANSWER_BYTES
    }
}
