//! Reads an answer's claims, and checks what can be checked without running anything.

mod blocks;
mod citations;
mod label;

use std::sync::LazyLock;

use blocks::Place;
use camino::Utf8Path;
use citations::Files;
pub use citations::named_files;
use label::Label;
use regex::bytes::Regex;
use schemars::JsonSchema;
use serde::Serialize;

use crate::diagnostic::Source;
use crate::text::regex;

/// The labels, for a message.
pub const LABELS: &str = "[measured: read], [measured: ran], [inferred] or [guess]";

#[derive(Serialize, JsonSchema)]
pub struct Claim {
    pub line: usize,
    /// `measured`, `inferred` or `guess`.
    pub label: Option<&'static str>,
    /// How it was measured: `read` or `ran`.
    pub how: Option<&'static str>,
    /// Whether it is text that needs no label, and is listed only for a wrong citation.
    pub prose: bool,
    pub text: String,
    /// What was read or run: its code spans, and the lines that it cites outside them.
    pub evidence: Vec<String>,
    pub problems: Vec<String>,
}

/// Paths are taken from the first of `folders` that has them, and may not lead out of them all.
pub fn check(answer: &str, folders: &[&Utf8Path]) -> Vec<Claim> {
    let source = Source::new("", as_markdown(answer));
    let blocks = blocks::read(&source.text);
    let has_evidence_list = blocks.iter().any(|block| block.place == Place::EvidenceList);
    let place_of_claims = if has_evidence_list { Place::EvidenceList } else { Place::List };
    let mut files = Files::new(folders);
    let mut claims = Vec::new();
    for block in blocks {
        let (label, text) = Label::split(&block.text);
        let needs_label = block.place == place_of_claims;
        let mut evidence = block.code;
        evidence.retain(|code| Label::parse(code.trim_matches(['[', ']'])).is_none());
        evidence.extend(files.cited_in_prose(&block.words, text));

        let mut problems = files.problems(&evidence, label);
        if needs_label && label.is_none() {
            problems.push(format!("it has no label: open it with {LABELS}"));
        } else if label == Some(Label::Measured(None)) && block.place == Place::EvidenceList {
            problems.push("it does not say how it was measured: write [measured: read] or [measured: ran]".into());
        }
        let prose = label.is_none() && !needs_label;
        if !prose || !problems.is_empty() {
            let (line, _) = source.line_at(block.span.start);
            let (label, how) = (label.map(Label::word), label.and_then(Label::method_word));
            claims.push(Claim { line, label, how, prose, text: text.into(), evidence, problems });
        }
    }
    claims
}

/// The answer with the lists and headings that its writer meant. No line moves.
fn as_markdown(answer: &str) -> String {
    // A pasted bullet, or a label with no bullet at all, still opens a claim.
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"(?mi)^(?:(\x20*)(?:\xe2\x80[\xa2\xa3]|\xe2\x97\xa6)\x20*|(?:\xe2\x80[\x93\x94]\x20+)?(`?\[(?:measured(?::\x20*\w+)?|inferred|guess)\]))",
        )
    });
    static EVIDENCE: LazyLock<Regex> =
        LazyLock::new(|| regex(r"(?mi)^(?:\x20{0,3}#{1,6}\x20+)?[*_`]{0,3}evidence:?[*_`]{0,3}:?[\x20\t#]*$"));
    let text = crate::text::clean(answer).replace('\u{a0}', " ");
    let with_bullets = OPENING.replace_all(text.as_bytes(), b"${1}- ${2}");
    String::from_utf8_lossy(&EVIDENCE.replace_all(&with_bullets, blocks::EVIDENCE_HEADING.as_bytes())).into()
}
