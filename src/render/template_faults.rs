//! Says what is wrong with a template, at its place in the source.

use std::error::Error as _;
use std::ops::Range;
use std::sync::Arc;

use minijinja::{Error, ErrorKind};

use super::verbs::UnknownRole;
use crate::adapter::Verb;
use crate::diagnostic::{Diagnostic, Source, fault};
use crate::{limits, text};

const RAW_HINT: &str = "to keep such text as it is, put it between `{% raw %}` and `{% endraw %}`";

pub fn of_error(error: &Error, source: &Arc<Source>) -> Diagnostic {
    let span = span_of(error, source);
    if let Some(unknown) = error.source().and_then(|cause| cause.downcast_ref::<UnknownRole>()) {
        return Diagnostic::new(fault::UNKNOWN_ROLE, source, span, unknown.to_string()).help(&unknown.hint);
    }
    let message = match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => format!("the template runs past the limit of {} steps", limits::TEMPLATE_FUEL),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    };
    let plain = Diagnostic::new(fault::TEMPLATE_ERROR, source, span.clone(), message);
    if in_ci_expression(source, span.start) {
        return plain.help(RAW_HINT);
    }
    match error.kind() {
        ErrorKind::UnknownFunction => {
            let call = source.text.get(span.clone()).unwrap_or_default();
            unknown_verb(source, span, call.split('(').next().unwrap_or(call).trim())
        }
        ErrorKind::UndefinedError => {
            plain.help(format!("templates see `harness`, `pack` and the config's `vars`; {RAW_HINT}"))
        }
        ErrorKind::SyntaxError => plain.help(RAW_HINT).or_lookalike(),
        _ => plain,
    }
}

pub fn unknown_verb(source: &Arc<Source>, span: Range<usize>, name: &str) -> Diagnostic {
    let known = text::choices(name, "verbs", Verb::ALL.map(Verb::name));
    Diagnostic::new(fault::UNKNOWN_VERB, source, span, format!("unknown verb `{name}`")).help(known)
}

/// Fails if the expression at `span`, which the engine has evaluated, is one of a CI system's.
pub fn refuse_ci_expression(source: &Arc<Source>, span: Range<usize>) -> Result<(), Diagnostic> {
    if !in_ci_expression(source, span.start) {
        return Ok(());
    }
    let message = "`${{ … }}` would be evaluated as a template, and its text lost";
    Err(Diagnostic::new(fault::TEMPLATE_ERROR, source, span, message).help(RAW_HINT))
}

/// The start of its line, for an error that knows no more than that.
fn span_of(error: &Error, source: &Source) -> Range<usize> {
    if let Some(range) = error.range() {
        return range;
    }
    let lines_before = error.line().unwrap_or(1).saturating_sub(1);
    let start = source.text.split_inclusive('\n').take(lines_before).map(str::len).sum();
    start..start
}

/// Whether the tag that holds `offset` opens with `${{`.
fn in_ci_expression(source: &Source, offset: usize) -> bool {
    let before = source.text.get(..offset).unwrap_or_default();
    before.rfind("{{").is_some_and(|open| before[..open].ends_with('$') && !before[open..].contains("}}"))
}
