//! Times a command in both of its forms: text, and JSON.

use std::fmt;

use crate::measure::{Sample, race};

pub const FORMS: [&str; 2] = ["", "--json"];

#[derive(Clone, Copy)]
pub struct Forms {
    text: Sample,
    json: Sample,
}

/// How many runs [`both_forms`] makes.
pub fn copies(rounds: usize) -> usize {
    FORMS.len() * rounds
}

/// `run` gets the form's flag, and a number below [`copies`] that is its alone. A command that changes its project can
/// so have a project for each run.
pub fn both_forms(rounds: usize, mut run: impl FnMut(&str, usize) -> Sample) -> Forms {
    let [text, json] = race(rounds, |form, round| run(FORMS[form], copies(round) + form));
    Forms { text, json }
}

impl Forms {
    /// The worse of the two, in each respect.
    pub fn worse(self) -> Sample {
        let Self { text, json } = self;
        Sample {
            ms: text.ms.max(json.ms),
            peak_mb: text.peak_mb.max(json.peak_mb),
            cpu_ms: text.cpu_ms.max(json.cpu_ms),
        }
    }
}

/// The time of the text form, then that of the JSON form.
impl fmt::Display for Forms {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:.0} / {:.0} ms", self.text.ms, self.json.ms)
    }
}
