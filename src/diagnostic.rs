//! A fault in a file that a person wrote, with its position.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::Serialize;

use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// A file's name as it is shown, and its text.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into(), line_starts: OnceLock::new() })
    }

    /// The one-based line that holds `offset`, and where that line lies, without its ending.
    pub fn line_at(&self, offset: usize) -> (usize, Range<usize>) {
        let starts = self.line_starts.get_or_init(|| {
            let after_newlines = memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|at| at + 1);
            std::iter::once(0).chain(after_newlines).collect()
        });
        let line = starts.partition_point(|start| *start <= offset);
        let (start, end) = (starts[line - 1], starts.get(line).copied().unwrap_or(self.text.len()));
        (line, start..start + self.text[start..end].trim_end_matches(['\r', '\n']).len())
    }
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub rule: &'static str,
    pub severity: Severity,
    pub source: Arc<Source>,
    pub span: Range<usize>,
    pub message: String,
    pub help: Option<String>,
    /// What to put in place of the span, where that is sure to be right.
    pub fix: Option<String>,
}

impl Diagnostic {
    pub fn new(rule: &'static str, source: &Arc<Source>, span: Range<usize>, message: impl Into<String>) -> Self {
        let start = source.text.floor_char_boundary(span.start);
        let span = start..source.text.ceil_char_boundary(span.end.max(start));
        let (source, message) = (source.clone(), message.into());
        Self { rule, severity: Severity::Error, source, span, message, help: None, fix: None }
    }

    /// A fault of the file as a whole, shown without an excerpt.
    pub fn of_file(rule: &'static str, name: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(rule, &Source::new(name, ""), 0..0, message)
    }

    /// The text of a file, or the fault of its first byte that is not UTF-8 text.
    pub fn decode<'a>(rule: &'static str, name: &str, bytes: &'a [u8]) -> Result<&'a str, Self> {
        text::decode(bytes).map_err(|at| {
            let source = Source::new(name, String::from_utf8_lossy(bytes));
            Self::new(rule, &source, at..at + 1, "the file is not UTF-8 text").help("save it with the encoding UTF-8")
        })
    }

    /// Names pasted punctuation on the line of a syntax error.
    pub fn or_lookalike(self) -> Self {
        match text::lookalike(&self.source.text[self.source.line_at(self.span.start).1]) {
            Some(what) => self.help(format!("this line has {what}")),
            None => self,
        }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Offers a repair, provided that the source says `written` there and no template made that text.
    pub fn fix(self, written: &str, replacement: impl Into<String>) -> Self {
        let is_literal =
            self.source.text[self.span.clone()] == *written && !written.contains("{{") && !written.contains("{%");
        if is_literal { Self { fix: Some(replacement.into()), ..self } } else { self }
    }

    pub fn warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    /// One-based line and column, the column in characters.
    pub fn position(&self) -> (usize, usize) {
        let (line, range) = self.source.line_at(self.span.start);
        let before = &self.source.text[range.start..self.span.start];
        (line, text::without_bom(before).chars().count() + 1)
    }

    pub fn one_line(&self) -> String {
        let (line, column) = self.position();
        format!("{}:{line}:{column}: {}", self.source.name, self.message)
    }
}

/// The rules whose findings stop a build. `check` documents and reports them like the others.
pub mod fault {
    pub const DUPLICATE_NAME: &str = "duplicate-name";
    pub const INVALID_CONFIG: &str = "invalid-config";
    pub const TEMPLATE_ERROR: &str = "template-error";
    pub const UNKNOWN_ROLE: &str = "unknown-role";
    pub const UNKNOWN_VERB: &str = "unknown-verb";
    pub const UNREADABLE_HEADER: &str = "unreadable-header";
    pub const UNUSABLE_FILE: &str = "unusable-file";
}
