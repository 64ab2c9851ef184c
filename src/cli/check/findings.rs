//! Lists findings for a person. Many of one kind take a line each, not an excerpt.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::cli::ui::{self, BAD, WARN, paint};
use crate::diagnostic::{Diagnostic, Severity};
use crate::text::printable;

/// How many findings of one rule are shown with their excerpt. Each file gets at most one of them.
const EXCERPTS: usize = 3;

pub fn to_text(diagnostics: &[Diagnostic]) -> String {
    let mut groups: Vec<Vec<&Diagnostic>> = Vec::new();
    let mut positions = BTreeMap::new();
    for diagnostic in diagnostics {
        let position = *positions.entry((diagnostic.rule, diagnostic.severity)).or_insert_with(|| {
            groups.push(Vec::new());
            groups.len() - 1
        });
        groups[position].push(diagnostic);
    }
    groups.par_iter().map(|group| of_one_rule(group)).collect()
}

fn of_one_rule(group: &[&Diagnostic]) -> String {
    let mut text = String::new();
    let mut rest: Vec<&Diagnostic> = Vec::new();
    for (number, of_one_file) in group.chunk_by(|a, b| a.source.name == b.source.name).enumerate() {
        if number < EXCERPTS {
            text += &ui::diagnostic(of_one_file[0]);
            rest.extend(&of_one_file[1..]);
        } else {
            rest.extend(of_one_file);
        }
    }
    if rest.is_empty() {
        return text;
    }
    let (style, level) = if group[0].severity == Severity::Error { (BAD, "error") } else { (WARN, "warning") };
    text += &format!("{}: {} more\n", paint(style.bold(), format!("{level}[{}]", group[0].rule)), rest.len());
    let mut last_help = None;
    for diagnostic in rest {
        text += &format!("  {}", printable(&diagnostic.one_line()));
        let repeats_help = diagnostic.help.as_ref() == last_help || diagnostic.help == group[0].help;
        if !repeats_help && let Some(help) = &diagnostic.help {
            text += &format!("; {}", printable(help));
        }
        last_help = diagnostic.help.as_ref();
        text.push('\n');
    }
    text + "\n"
}
