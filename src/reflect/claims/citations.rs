//! Checks the files and lines that an answer cites.

use std::collections::HashMap;
use std::sync::LazyLock;

use camino::Utf8Path;
use regex::bytes::Regex;

use super::label::Label;
use crate::text::regex;
use crate::{files, limits};

pub struct Files<'a> {
    folders: &'a [&'a Utf8Path],
    /// `None` for a path that is not there.
    line_counts: HashMap<String, Option<usize>>,
}

impl<'a> Files<'a> {
    pub fn new(folders: &'a [&'a Utf8Path]) -> Self {
        Self { folders, line_counts: HashMap::new() }
    }

    /// The citations outside code spans: `path:line` among `words`, and "`path` line 9" or "line 9 of `path`" in `text`.
    pub fn cited_in_prose(&mut self, words: &str, text: &str) -> Vec<String> {
        static SPELT_OUT: LazyLock<Regex> = LazyLock::new(|| {
            regex(
                r"(?x) (?:(?<before>[\w./-]+)`?,?\x20\(?(?:at\x20|on\x20)?)?
                \b[Ll]ines?\x20(?<lines>\d+(?:-\d+)?) (?:\x20(?:of|in)\x20`?(?<after>[\w./-]*\w))?",
            )
        });
        let mut cited = Vec::new();
        for word in words.split(|c: char| c.is_whitespace() || "|;".contains(c)) {
            let word =
                word.trim_start_matches(['(', '[', '"', '\'', '“']).trim_end_matches(|c: char| !c.is_alphanumeric());
            // Prose has `ratio:3` and `and/or:1` too, so only what is plainly a file counts.
            if let Some((path, _)) = split_citation(word)
                && (self.has_lines(path) || (files::split(path).1.contains('.') && looks_like_a_file(path)))
            {
                cited.push(word.to_owned());
            }
        }
        for found in SPELT_OUT.captures_iter(text.as_bytes()) {
            let Some(path) = found.name("after").or(found.name("before")) else { continue };
            if self.has_lines(&text[path.range()]) {
                cited.push(format!("{}:{}", &text[path.range()], String::from_utf8_lossy(&found["lines"])));
            }
        }
        cited
    }

    /// What is wrong with the evidence of one claim.
    pub fn problems(&mut self, evidence: &[String], label: Option<Label>) -> Vec<String> {
        let is_measured = matches!(label, Some(Label::Measured(_)));
        let (mut problems, mut missing, mut is_supported) = (Vec::new(), Vec::new(), false);
        for code in evidence.iter().map(|code| code.trim()) {
            let cited = split_citation(code);
            let (path, lines) = cited.unwrap_or((code, ""));
            let path = &*path.replace('\\', "/");
            match self.line_count(path) {
                Some(count) if line_numbers(lines).any(|line| line == 0 || line > count) => {
                    let length = crate::text::count(count, "line");
                    problems.push(format!("`{code}` is past the end: the file has {length}"));
                }
                Some(_) => is_supported = true,
                None if cited.is_some() && self.could_be_cited(path) => problems.push(no_file(path)),
                None if self.names_a_file(path) => missing.push(no_file(path)),
                // Code with a space is a command, which counts as evidence.
                None => is_supported |= code.contains(' '),
            }
        }
        // Beside a command or a real citation, a path that is not there may be just what the claim reports.
        if is_measured && !is_supported {
            problems.extend(missing);
        }
        if is_measured && evidence.is_empty() {
            problems.push("it is measured, but names no file or command in a code span".into());
        }
        problems
    }

    /// Whether a missing `path:line` was meant as a citation. `rspec a_spec.rb:9` is a command if `a_spec.rb` is there.
    fn could_be_cited(&mut self, path: &str) -> bool {
        let last_word = path.rsplit(' ').next().unwrap_or(path);
        // Web frameworks put these in the names of routes. Elsewhere they mark an alias, a version or shell.
        let is_in_project = last_word.split_once('/').is_some_and(|(top, _)| self.line_count(top).is_some());
        let plain = if is_in_project { last_word.replace(['(', ')', '$', '@'], "") } else { last_word.into() };
        looks_like_a_file(&plain) && self.line_count(last_word).is_none()
    }

    /// Whether a path with no line means a file. `origin/main` does not, unless the project has a folder `origin`.
    fn names_a_file(&mut self, path: &str) -> bool {
        let Some((top, _)) = path.split_once('/') else { return false };
        looks_like_a_file(path) && (files::split(path).1.contains('.') || self.line_count(top).is_some())
    }

    fn has_lines(&mut self, path: &str) -> bool {
        self.line_count(path).is_some_and(|count| count > 0)
    }

    /// `None` for a path that none of the folders has. A link that leads out of them all does not count.
    fn line_count(&mut self, path: &str) -> Option<usize> {
        if let Some(known) = self.line_counts.get(path) {
            return *known;
        }
        // On Windows a mere look at a network share signs in to its server.
        if path.replace('\\', "/").starts_with("//")
            && !self.folders.iter().any(|folder| Utf8Path::new(path).starts_with(folder))
        {
            return None;
        }
        let mut real_paths = self.folders.iter().filter_map(|folder| folder.join(path).canonicalize_utf8().ok());
        let inside = real_paths.find(|real| self.folders.iter().any(|folder| real.starts_with(folder)));
        let count = inside.map(|real| count_lines(&real));
        self.line_counts.insert(path.into(), count);
        count
    }
}

/// A folder has no lines. A file that cannot be read is taken to have any line that is cited.
fn count_lines(path: &Utf8Path) -> usize {
    match files::read_bounded(path, limits::FILE_BYTES) {
        Ok(bytes) => {
            let has_open_last_line = bytes.last().is_some_and(|last| *last != b'\n');
            memchr::memchr_iter(b'\n', &bytes).count() + usize::from(has_open_last_line)
        }
        Err(_) if path.is_file() => usize::MAX,
        Err(_) => 0,
    }
}

/// The numbers in text such as `3-9, 12`. One that is too large to read is past the end of any file.
fn line_numbers(lines: &str) -> impl Iterator<Item = usize> {
    let numbers = lines.split(|c: char| !c.is_ascii_digit()).filter(|number| !number.is_empty());
    numbers.map(|number| number.parse().unwrap_or(usize::MAX))
}

/// The path and the lines of a citation such as `src/a.rs:3-9`.
fn split_citation(text: &str) -> Option<(&str, &str)> {
    static CITATION: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"^((?:[A-Za-z]:[/\\])?[^:]+?)(?::L?|#L)(\d+(?:\x20?(?:-|\xe2\x80[\x93\x94]|,)\x20?L?\d+)*)(?::\d+)?$")
    });
    let parts = CITATION.captures(text.as_bytes())?;
    Some((&text[parts.get(1)?.range()], &text[parts.get(2)?.range()]))
}

fn no_file(path: &str) -> String {
    let is_outside = path.starts_with(['/', '~']) || path.starts_with("../");
    let hint = if is_outside { ": a file outside it cannot be checked, so name the command that read it" } else { "" };
    format!("the project has no file `{path}`{hint}")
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
    let folders = [project];
    let mut files = Files::new(&folders);
    let spans = crate::pack::markdown::Outline::of(text).code_spans;
    let paths = spans.into_iter().filter_map(|span| text[span].split(':').next()).filter(|path| !path.is_empty());
    let (existing, missing): (Vec<_>, Vec<_>) = paths.partition(|path| files.line_count(path).is_some());
    (existing.len(), missing.into_iter().filter(|path| files.names_a_file(path)).map(String::from).collect())
}
