//! Lessons as a person or a model writes them: Markdown, with a heading for each.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};
use pulldown_cmark::{Event, Parser};

use crate::error::hinted;
use crate::files::Digest;
use crate::limits::{LESSON_CHARACTERS, LESSON_TITLE_CHARACTERS};
use crate::pack::markdown::Outline;
use crate::{secrets, text};

#[derive(Clone, Debug)]
pub struct Lesson {
    /// Follows from the words alone, so a lesson is known again however it is spaced.
    pub id: String,
    pub title: String,
    pub body: String,
}

/// Each `##` heading starts a lesson; in a file with none, each `#` does. Credentials are masked.
pub fn parse(name: &str, written: &str) -> Result<Vec<Lesson>> {
    let text = secrets::mask(text::clean(written).replace("#\u{a0}", "# "));
    if let Some(line) = unspaced_heading(&text) {
        bail!("{name}: `{line}` is no heading: put a space after `##`");
    }
    let headings = Outline::of(&text).headings;
    let level = if headings.iter().any(|heading| heading.level == 2) { 2 } else { 1 };
    let starts: Vec<_> = headings.iter().filter(|heading| heading.level == level).collect();
    if starts.is_empty() {
        return Err(hinted(
            format!("{name} holds no lesson"),
            "start each lesson with a `## ` heading, and give its evidence and proposal below",
        ));
    }
    let mut lessons = Vec::new();
    let mut seen = HashSet::new();
    for (at, heading) in starts.iter().enumerate() {
        let end = starts.get(at + 1).map_or(text.len(), |next| next.span.start);
        let (title, body) = (text::squeeze(&heading.text), text[heading.span.end..end].trim());
        let number = at + 1;
        ensure!(!title.is_empty() && !body.is_empty(), "{name}: lesson {number} needs both a title and text below it");
        ensure!(
            title.chars().count() <= LESSON_TITLE_CHARACTERS,
            "{name}: the title of lesson {number} is longer than the limit of {LESSON_TITLE_CHARACTERS} characters"
        );
        ensure!(
            body.chars().count() <= LESSON_CHARACTERS,
            "{name}: lesson {number} is longer than the limit of {LESSON_CHARACTERS} characters"
        );
        let words = text::squeeze(&format!("{title} {body}").to_lowercase());
        let id = Digest::of(words.as_bytes()).short();
        if seen.insert(id.clone()) {
            lessons.push(Lesson { id, title, body: body.into() });
        }
    }
    Ok(lessons)
}

/// The first line such as `##Title`. Markdown reads it as text, so its lesson would join the one above.
fn unspaced_heading(text: &str) -> Option<&str> {
    for (event, span) in Parser::new(text).into_offset_iter() {
        let opens_a_line = span.start == 0 || text[..span.start].ends_with('\n');
        let written = &text[span];
        let is_unspaced = written.strip_prefix("##").is_some_and(|rest| rest.starts_with(char::is_alphabetic));
        // The text of a code block comes with its line endings.
        if matches!(event, Event::Text(_)) && opens_a_line && is_unspaced && !written.contains('\n') {
            return Some(written);
        }
    }
    None
}
