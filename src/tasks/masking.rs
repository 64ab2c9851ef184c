//! Masks credentials in what workers have written, before a person is shown it on the board or in a terminal.
//!
//! The store keeps the exact text, for the next worker and for `--json`. What a person typed and can send again, such
//! as a brief, is not masked, and neither are the answers that a worker offers, since a click sends them as they are.

use super::model::{Job, TimelineEntry};
use super::view::{Detail, Summary};
use crate::{secrets, text};

impl Summary {
    pub fn mask(&mut self) {
        mask_all(&mut self.question);
    }
}

impl TimelineEntry {
    pub fn mask(&mut self) {
        mask(&mut self.text);
    }
}

impl Detail {
    pub fn mask(&mut self) {
        self.summary.mask();
        mask_all(&mut self.context);
        mask_all(&mut self.report);
        self.jobs.iter_mut().for_each(Job::mask);
        self.events.iter_mut().for_each(TimelineEntry::mask);
    }
}

impl Job {
    fn mask(&mut self) {
        mask_all([&mut self.question, &mut self.answer, &mut self.message].into_iter().flatten());
        if let Some(verdict) = &mut self.verdict {
            mask(&mut verdict.summary);
            mask_all(verdict.findings.iter_mut().map(|finding| &mut finding.message));
        }
    }
}

fn mask_all<'a>(texts: impl IntoIterator<Item = &'a mut String>) {
    texts.into_iter().for_each(mask);
}

/// A report quotes code, so this masks less than a log does: variables, paths and placeholders stay readable.
fn mask(written: &mut String) {
    let masks = secrets::find_in_settings(written).into_iter().map(|span| (span, "[masked]".to_owned()));
    *written = text::replace_ranges(written, masks.collect());
}
