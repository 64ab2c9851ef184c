//! Errors that end a command with exit code 2.

use crate::diagnostic::Diagnostic;
use crate::{limits, text};

/// An error that names the next step.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Hinted {
    message: String,
    pub hint: String,
}

pub fn hinted(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    let (message, hint) = (message.into(), hint.into());
    Hinted { message, hint }.into()
}

/// The text of a file that must not be quoted, or whose errors need no position.
pub fn require_text<'a>(name: &str, bytes: &'a [u8]) -> anyhow::Result<&'a str> {
    text::decode(bytes).map_err(|_| hinted(format!("{name} is not UTF-8 text"), "save it with the encoding UTF-8"))
}

/// A syntax error on a one-based `line` of `text`, with any pasted punctuation there for its hint.
pub fn syntax_error(error: impl std::fmt::Display, text: &str, line: usize) -> anyhow::Error {
    let error = limits::naming_depth(error);
    match text.lines().nth(line.saturating_sub(1)).and_then(text::lookalike) {
        Some(what) => hinted(error, format!("that line has {what}")),
        None => anyhow::anyhow!("{error}"),
    }
}

/// Faults in files that people wrote, each shown with its excerpt.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.iter().map(Diagnostic::one_line).collect::<Vec<_>>().join("\n"))]
pub struct Faults(pub Vec<Diagnostic>);

impl Faults {
    /// Fails if there is any fault.
    pub fn refuse(faults: Vec<Diagnostic>) -> anyhow::Result<()> {
        if faults.is_empty() { Ok(()) } else { Err(Self(faults).into()) }
    }
}

impl From<Diagnostic> for anyhow::Error {
    fn from(fault: Diagnostic) -> Self {
        Faults(vec![fault]).into()
    }
}

/// The error on one line, with its next step if it has one.
pub fn with_hint(error: &anyhow::Error) -> String {
    match error.downcast_ref() {
        Some(Hinted { hint, .. }) => format!("{error:#}; {hint}"),
        None => format!("{error:#}"),
    }
}
