//! Live lines for running work on a terminal, and a heartbeat elsewhere.

use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::ui;
use crate::text::printable;

/// Some harnesses end a command that stays silent for a few minutes.
const HEARTBEAT: Duration = Duration::from_secs(15);

pub struct Progress(Option<MultiProgress>);

pub struct Line<'a> {
    progress: &'a Progress,
    bar: Option<ProgressBar>,
    started: Instant,
    last_beat: Mutex<Instant>,
}

impl Progress {
    pub fn new() -> Self {
        Self(if std::io::stderr().is_terminal() { Some(MultiProgress::new()) } else { None })
    }

    pub fn line(&self) -> Line<'_> {
        let style = || {
            ProgressStyle::with_template("{spinner:.cyan} {elapsed:>3} {wide_msg}")
                .unwrap_or_else(|_| ProgressStyle::default_spinner())
        };
        let bar = self.0.as_ref().map(|bars| bars.add(ProgressBar::new_spinner().with_style(style())));
        Line { progress: self, bar, started: Instant::now(), last_beat: Instant::now().into() }
    }

    /// Runs `print` with the live lines out of the way.
    pub fn suspend(&self, print: impl FnOnce()) {
        match &self.0 {
            Some(bars) => bars.suspend(print),
            None => print(),
        }
    }
}

impl Line<'_> {
    pub fn update(&self, message: &str) {
        if let Some(bar) = &self.bar {
            bar.set_message(printable(message).replace('\n', " "));
            return bar.tick();
        }
        if let Ok(mut last_beat) = self.last_beat.lock()
            && last_beat.elapsed() >= HEARTBEAT
        {
            *last_beat = Instant::now();
            ui::eprint(&format!("{}s {}\n", self.started.elapsed().as_secs(), printable(message)));
        }
    }

    pub fn note(&self, message: &str) {
        self.progress.suspend(|| ui::note(message));
    }
}

impl Drop for Line<'_> {
    fn drop(&mut self) {
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
        }
    }
}
