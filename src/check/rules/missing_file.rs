use std::collections::HashSet;
use std::ops::Range;

use crate::check::document::Document;
use crate::check::targets::{self, Found};
use crate::check::unit::{Destination, Unit};
use crate::diagnostic::Diagnostic;

rule! {
    /// The text tells the model to run or read a script or reference that the skill does not ship.
    ///
    /// ```markdown
    /// Run `scripts/validate.py` first.
    /// ```
    ///
    /// Such a path may also mean a file of the user's project, or be an example. So it is reported only where it starts with
    /// `{baseDir}` or a variable for the skill's folder, or where a sentence of the entry file points at it directly.
    name: "missing-file", ErrorInRouter, check
}

const BUNDLED: [&str; 5] = ["scripts/", "references/", "reference/", "resources/", "assets/"];
const POINTERS: [&str; 12] =
    ["run", "execute", "use", "see", "read", "load", "consult", "call", "open", "follow", "using", "running"];
const HEDGES: [&str; 10] = ["→", "example", "e.g.", "such as", "if ", "your ", "project", "repo", "create", "would"];

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    // One missing file is one fault, however often it is named.
    let mut reported = HashSet::new();
    for document in unit.documents.iter().filter(|document| document.text().contains('/')) {
        let spans = document.outline.code_spans.iter().map(|span| (span, true));
        for (code, is_inline) in spans
            .filter(|(span, _)| !document.slice(span).contains("]("))
            .chain(document.outline.shell_blocks.iter().map(|block| (block, false)))
        {
            let text = document.slice(code);
            for word in
                text.split(|c: char| c.is_whitespace() || "\"'`=()".contains(c)).filter(|word| word.contains('/'))
            {
                let start = code.start + (word.as_ptr().addr() - text.as_ptr().addr());
                let path = word.trim_end_matches([',', ';', '.', ':']);
                if is_missing(unit, document, path, is_inline.then_some(code)) && reported.insert(path) {
                    let fault =
                        document.fault(RULE.name, start..start + path.len(), format!("the skill has no file `{path}`"));
                    found.push(fault.help(targets::suggest(unit, path, found.len())));
                }
            }
        }
    }
}

fn is_missing(unit: &Unit, document: &Document, path: &str, inline: Option<&Range<usize>>) -> bool {
    let rooted = targets::from_the_root(path);
    let inside = rooted.unwrap_or(path).trim_start_matches("./");
    let folder = BUNDLED.into_iter().find(|folder| inside.starts_with(folder));
    let is_a_file = crate::files::split(inside).1.contains('.');
    if !is_a_file || (rooted.is_none() && folder.is_none()) || targets::has_placeholder(inside) {
        return false;
    }
    let is_in_the_entry = unit.entry().is_some_and(|(entry, _)| entry.path == document.path) || unit.router().is_some();
    let has_folder = || matches!(unit.follow("", folder.unwrap_or_default()), Destination::Folder(_));
    let is_meant = match inline.map(|span| sentence_around(document.text(), span)) {
        Some((before, after)) if HEDGES.iter().any(|hedge| before.contains(hedge)) || after.contains("would") => false,
        _ if rooted.is_some() => is_in_the_entry || has_folder(),
        Some((before, _)) => {
            is_in_the_entry
                && (has_folder()
                    || before.split(|c: char| !c.is_alphabetic()).rev().take(6).any(|word| POINTERS.contains(&word)))
        }
        None => is_in_the_entry && has_folder(),
    };
    let is_another_skills = || {
        let text = document.text();
        let nearby =
            inline.map_or("", |span| &text[text.floor_char_boundary(span.start.saturating_sub(200))..span.start]);
        nearby.split('`').any(|name| {
            crate::pack::is_valid_name(name)
                && matches!(unit.follow("", &format!("../{name}/{inside}")), Destination::File(..))
        })
    };
    is_meant
        && !is_another_skills()
        && matches!(unit.follow("", inside), Destination::Nothing)
        && matches!(targets::find(unit, document, path), Found::Nothing | Found::OtherCase(_))
}

/// What the line says before and after a span, in lower case.
fn sentence_around(text: &str, span: &Range<usize>) -> (String, String) {
    let before = text[text.floor_char_boundary(span.start.saturating_sub(200))..span.start].rsplit('\n').next();
    let after = text[span.end..text.floor_char_boundary(span.end + 60)].lines().next();
    (before.unwrap_or_default().to_lowercase(), after.unwrap_or_default().to_lowercase())
}
