//! The comments that silence a rule on one line.

use std::collections::HashMap;
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Source};

/// Written in a comment with the names of rules, it silences them on its line or, alone on a line, on the next.
pub const SILENCER: &str = "gstack-ignore";

/// Removes the findings of `rule` that a comment silences.
pub fn remove_silenced(rule: &str, found: &mut Vec<Diagnostic>) {
    // A long line may hold many findings, so each line is searched once.
    let mut silenced_lines = HashMap::new();
    found.retain(|Diagnostic { source, span, .. }| {
        let (number, _) = source.line_at(span.start);
        !*silenced_lines.entry((Arc::as_ptr(source), number)).or_insert_with(|| is_silenced(rule, source, span.start))
    });
}

fn is_silenced(rule: &str, source: &Source, offset: usize) -> bool {
    let (_, line) = source.line_at(offset);
    if names_the_rule(&source.text[line.clone()], rule) {
        return true;
    }
    let Some(end_of_line_above) = line.start.checked_sub(1) else { return false };
    let above = &source.text[source.line_at(end_of_line_above).1];
    let is_only_a_comment =
        above.split_once(SILENCER).is_some_and(|(before, _)| !before.contains(char::is_alphanumeric));
    is_only_a_comment && names_the_rule(above, rule)
}

fn names_the_rule(line: &str, rule: &str) -> bool {
    let Some((_, names)) = line.split_once(SILENCER) else { return false };
    // The `-->` that closes a comment may touch the last name.
    let mut names = names.split(|c: char| !c.is_alphanumeric() && c != '-').map(|name| name.trim_end_matches('-'));
    names.any(|name| name.eq_ignore_ascii_case(rule))
}
