//! Small helpers for text that people write and read.

use std::borrow::Cow;

use regex::bytes::{Regex, RegexBuilder};
use unicode_normalization::UnicodeNormalization;

pub const BOM: &str = "\u{feff}";

/// The bytes as text: UTF-8 with no NUL, which is how git tells text from binary. Fails with the offset of the fault.
pub fn decode(bytes: &[u8]) -> Result<&str, usize> {
    let text = str::from_utf8(bytes).map_err(|error| error.valid_up_to())?;
    memchr::memchr(0, bytes).map_or(Ok(text), Err)
}

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix(BOM).unwrap_or(text)
}

/// The text on one line, with single spaces between its words.
pub fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The same for two spellings of a path that Windows or macOS takes for one file.
pub fn fold_path(path: &str) -> String {
    let folded = if path.is_ascii() { path.to_ascii_lowercase() } else { path.to_lowercase().nfc().collect() };
    folded.replace('\\', "/")
}

/// Names pasted punctuation in `text`, since it looks like the right character.
pub fn lookalike(text: &str) -> Option<&'static str> {
    text.chars().find_map(|c| match c {
        '\u{a0}' => Some("a no-break space: type a plain one"),
        '“' | '”' | '‘' | '’' => Some("curly quotes: type straight ones"),
        '：' => Some("a full-width colon: type a plain one"),
        _ => None,
    })
}

/// The text as a clean editor would have saved it: no BOM, LF line endings.
pub fn clean(text: &str) -> String {
    without_bom(text).replace("\r\n", "\n")
}

/// Clean text with the byte order mark and the line endings of `model`.
pub fn saved_like(model: &str, clean: &str) -> String {
    let bom = if model.starts_with(BOM) { BOM } else { "" };
    if model.contains("\r\n") { [bom, &clean.replace('\n', "\r\n")].concat() } else { [bom, clean].concat() }
}

/// The text with control characters escaped, so that a file's name or content cannot drive the terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let escape = |c: char| if is_unsafe(c) { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(escape).collect::<String>().into()
}

/// The candidate that `word` is most likely a misspelling of.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase().replace('_', "-");
    let allowed = (word.len() / 4).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= allowed)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.replace('_', "-")), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, candidate)| candidate)
}

/// The start of a hint for an unknown name, with a space after it. It is empty if no candidate is close.
pub fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    closest(word, candidates).map(|name| format!("did you mean `{name}`? ")).unwrap_or_default()
}

/// A hint for an unknown name: the likely one, then all that are known.
pub fn choices<'a>(word: &str, what: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    let guess = did_you_mean(word, known.iter().copied());
    let list = if known.is_empty() { "none".into() } else { known.join(", ") };
    format!("{guess}known {what}: {list}")
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The text as a double-quoted string, which JSON, YAML and JavaScript all read back the same.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Applies replacements in any order. One that overlaps an earlier one is left out.
pub fn replace_ranges(text: &str, mut replacements: Vec<(std::ops::Range<usize>, String)>) -> String {
    replacements.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut result, mut at) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in replacements {
        if range.start >= at {
            result.extend([&text[at..range.start], &replacement]);
            at = range.end;
        }
    }
    result + &text[at..]
}

/// Where `word` stands in `text` on its own, not as part of a longer word.
pub fn find_word<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = std::ops::Range<usize>> + 'a {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let hits = memchr::memmem::find_iter(text.as_bytes(), word).map(|at| at..at + word.len());
    hits.filter(move |hit| {
        let joins_before = word.starts_with(is_letter) && text[..hit.start].ends_with(is_letter);
        let joins_after = word.ends_with(is_letter) && text[hit.end..].starts_with(is_letter);
        !word.is_empty() && !joins_before && !joins_after
    })
}

/// What the line has before `offset`, as far as `bytes` back. The bound keeps the work for a very long line linear.
pub fn line_before(text: &str, offset: usize, bytes: usize) -> &str {
    let before = &text[text.floor_char_boundary(offset.saturating_sub(bytes))..offset];
    before.rsplit('\n').next().unwrap_or_default()
}

/// What the line has from `offset` on, as far as `bytes` ahead.
pub fn line_after(text: &str, offset: usize, bytes: usize) -> &str {
    text[offset..text.floor_char_boundary(offset + bytes)].lines().next().unwrap_or_default()
}

/// The start of `text`, marked where the rest was cut to fit `bytes`.
pub fn cut(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}

/// The text as a Markdown code block, in a fence that it cannot close.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{text}\n{fence}\n")
}

/// Compiles a pattern that is written in the source. It matches bytes, so its classes are those of ASCII.
pub fn regex(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("the pattern is a constant")
}

/// Paths on one line, cut to fit in a message.
pub fn list<S: std::borrow::Borrow<str>>(paths: &[S]) -> String {
    cut(&paths.join(", "), 400)
}

/// Such as `a, b and c`.
pub fn all_of(names: &[&str]) -> String {
    match names {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => names.concat(),
    }
}

/// The first few names, and how many more there are.
pub fn some_of<S: std::borrow::Borrow<str>>(names: &[S], most: usize) -> String {
    if names.len() <= most {
        names.join(", ")
    } else {
        format!("{} and {} more", names[..most].join(", "), names.len() - most)
    }
}
