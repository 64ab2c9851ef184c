//! Reads a synthesis as claims, and checks what can be checked without running anything.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use regex::bytes::Regex;
use schemars::JsonSchema;
use serde::Serialize;

use crate::diagnostic::Source;
use crate::text::regex;
use crate::{files, limits};

const LABELS: [&str; 3] = ["measured", "inferred", "guess"];

#[derive(Serialize, JsonSchema)]
pub struct Claim {
    pub line: usize,
    /// `measured`, `inferred` or `guess`.
    pub label: Option<&'static str>,
    pub text: String,
    /// Its code spans: what was read or run.
    pub evidence: Vec<String>,
    pub problems: Vec<String>,
}

struct Block {
    span: Range<usize>,
    text: String,
    code: Vec<String>,
    /// Whether it is a list item that no other holds. Those are claims even with no label.
    needs_label: bool,
}

/// Paths are taken from the first of `folders` that has them, and may not lead out of them all.
pub fn check(synthesis: &str, folders: &[&Utf8Path]) -> Vec<Claim> {
    // A pasted bullet, or a label with no bullet at all, still opens a claim.
    static OPENING: LazyLock<Regex> =
        LazyLock::new(|| regex(r"(?mi)^(?:(\x20*)\xe2\x80\xa2\x20*|(`?\[(?:measured|inferred|guess)\]))"));
    let text = crate::text::clean(synthesis).replace('\u{a0}', " ");
    let source = Source::new("", String::from_utf8_lossy(&OPENING.replace_all(text.as_bytes(), b"${1}- ${2}")));
    let mut files = Files { folders, line_counts: HashMap::new() };
    let claim = |block: Block| {
        let (label, text) = split_label(&block.text);
        let evidence: Vec<_> = block
            .code
            .iter()
            .filter(|code| !LABELS.contains(&&*code.trim_matches(['[', ']']).to_lowercase()))
            .cloned()
            .collect();
        let mut problems = files.problems(&evidence, label == Some("measured"));
        problems
            .extend(label.is_none().then(|| "it has no label: open it with [measured], [inferred] or [guess]".into()));
        (label.is_some() || block.needs_label).then(|| Claim {
            line: source.line_at(block.span.start).0,
            label,
            text: text.into(),
            evidence,
            problems,
        })
    };
    blocks(&source.text).into_iter().filter_map(claim).collect()
}

fn split_label(text: &str) -> (Option<&'static str>, &str) {
    let labelled = || {
        let (word, rest) = text.trim().trim_start_matches('`').strip_prefix('[')?.split_once(']')?;
        let label = LABELS.into_iter().find(|label| label.eq_ignore_ascii_case(word.trim()))?;
        Some((Some(label), rest.strip_prefix('`').unwrap_or(rest).trim_start_matches([':', ' '])))
    };
    labelled().unwrap_or((None, text.trim()))
}

/// List items and the paragraphs outside lists. An inner item with no label of its own is detail of the outer one.
fn blocks(text: &str) -> Vec<Block> {
    let (mut done, mut open) = (Vec::new(), Vec::<Block>::new());
    let (mut is_among_searches, mut is_in_code) = (false, false);
    for (event, span) in Parser::new(text).into_offset_iter() {
        let is_outside = open.is_empty();
        match (event, open.last_mut()) {
            (Event::Start(Tag::Item), _) => open.push(Block {
                span,
                text: String::new(),
                code: Vec::new(),
                needs_label: is_outside && !is_among_searches,
            }),
            (Event::Start(tag @ (Tag::Paragraph | Tag::Heading { .. })), None) => {
                let words = text[span.clone()].to_lowercase();
                is_among_searches = words.len() < 80
                    && (words.contains("found nothing")
                        || words.trim_start_matches(['#', '*', '_', ' ']).starts_with("searches"));
                open.extend((tag == Tag::Paragraph).then(|| Block {
                    span,
                    text: String::new(),
                    code: Vec::new(),
                    needs_label: false,
                }));
            }
            (Event::End(TagEnd::Item | TagEnd::Paragraph), Some(block)) if block.span == span => {
                let Some(block) = open.pop() else { continue };
                match open.last_mut().filter(|_| split_label(&block.text).0.is_none()) {
                    Some(outer) => {
                        outer.text.extend([" ", &block.text]);
                        outer.code.extend(block.code);
                    }
                    None => done.push(block),
                }
            }
            (Event::Start(Tag::CodeBlock(_)), _) => is_in_code = true,
            (Event::End(TagEnd::CodeBlock), _) => is_in_code = false,
            (Event::Text(words), Some(block)) if !is_in_code => block.text += &words,
            (Event::Code(code), Some(block)) => {
                block.text.extend(["`", &code, "`"]);
                block.code.push(code.into_string());
            }
            (Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Paragraph), Some(block)) => block.text.push(' '),
            _ => {}
        }
    }
    done.sort_by_key(|block| block.span.start);
    done
}

struct Files<'a> {
    folders: &'a [&'a Utf8Path],
    /// `None` for a path that is not there.
    line_counts: HashMap<String, Option<usize>>,
}

impl Files<'_> {
    fn problems(&mut self, evidence: &[String], is_measured: bool) -> Vec<String> {
        static CITATION: LazyLock<Regex> =
            LazyLock::new(|| regex(r"^([^:#]+)(?::|#L)(\d+(?:(?:-L?|\xe2\x80\x93|,\x20?)\d+)*)(?::\d+)?$"));
        let (mut problems, mut missing, mut is_supported) = (Vec::new(), Vec::new(), false);
        for code in evidence.iter().map(|code| code.trim()) {
            let cited = CITATION
                .captures(code.as_bytes())
                .and_then(|parts| Some((&code[parts.get(1)?.range()], &code[parts.get(2)?.range()])));
            let (path, lines) = cited.unwrap_or((code, ""));
            let path = &*path.replace('\\', "/");
            let numbers = || {
                lines
                    .split(|c: char| !c.is_ascii_digit())
                    .filter(|number| !number.is_empty())
                    .map(|number| number.parse().unwrap_or(usize::MAX))
            };
            match self.line_count(path) {
                Some(count) if numbers().any(|line| line == 0 || line > count) => problems
                    .push(format!("`{code}` is past the end: the file has {}", crate::text::count(count, "line"))),
                Some(_) => is_supported = true,
                None if cited.is_some() && self.could_be_cited(path) => {
                    problems.push(format!("the project has no file `{path}`"))
                }
                None if path.contains('/') && looks_like_a_file(path) => {
                    missing.push(format!("the project has no file `{path}`"))
                }
                None => is_supported |= code.contains(' '),
            }
        }
        // Beside a command or a real citation, a path that is not there may be just what the claim reports.
        problems.extend(missing.into_iter().filter(|_| is_measured && !is_supported));
        problems.extend(
            (is_measured && evidence.is_empty())
                .then(|| "it is measured, but names no file or command in a code span".into()),
        );
        problems
    }

    /// With a space it is a command, such as `rspec a_spec.rb:9`, only if its last word is a file that is there.
    fn could_be_cited(&mut self, path: &str) -> bool {
        let last_word = path.rsplit(' ').next().unwrap_or(path);
        looks_like_a_file(last_word) && self.line_count(last_word).is_none()
    }

    fn line_count(&mut self, path: &str) -> Option<usize> {
        let find = |folder: &&Utf8Path| {
            folder
                .join(path)
                .canonicalize_utf8()
                .ok()
                .filter(|real| self.folders.iter().any(|folder| real.starts_with(folder)))
        };
        let count = |real: Utf8PathBuf| match files::read_bounded(&real, limits::FILE_BYTES) {
            Ok(bytes) => {
                memchr::memchr_iter(b'\n', &bytes).count()
                    + usize::from(bytes.last().is_some_and(|last| *last != b'\n'))
            }
            Err(_) if real.is_file() => usize::MAX,
            Err(_) => 0,
        };
        let known =
            self.line_counts.get(path).copied().unwrap_or_else(|| self.folders.iter().find_map(find).map(count));
        *self.line_counts.entry(path.into()).or_insert(known)
    }
}

/// Tells `src/a.rs` from `example.com:443`, `12:30`, a glob and a command.
fn looks_like_a_file(path: &str) -> bool {
    let extension = files::split(path).1.rsplit_once('.').map(|(_, extension)| extension);
    let is_named = extension.is_some_and(|extension| {
        extension.starts_with(|c: char| c.is_ascii_alphabetic())
            && !["com", "org", "net", "io", "dev"].contains(&extension)
    });
    let is_route = path.starts_with(['/', '~']) && !is_named;
    (is_named || (path.contains('/') && extension.is_none() && !is_route))
        && !path.contains([' ', '*', '(', '<', '{', '$', ':', '@'])
}

/// How many code spans of `text` name a file of the project, and those that name one which is not there.
pub fn named_files(text: &str, project: &Utf8Path) -> (usize, Vec<String>) {
    let mut files = Files { folders: &[project], line_counts: HashMap::new() };
    let spans = crate::pack::markdown::Outline::of(text).code_spans;
    let paths = spans.into_iter().filter_map(|span| text[span].split(':').next()).filter(|path| !path.is_empty());
    let (existing, missing): (Vec<_>, Vec<_>) = paths.partition(|path| files.line_count(path).is_some());
    (
        existing.len(),
        missing.into_iter().filter(|path| path.contains('/') && looks_like_a_file(path)).map(String::from).collect(),
    )
}
