//! Lessons as a person or a model writes them: Markdown, with a heading for each.

use anyhow::{Result, ensure};

use crate::error::hinted;
use crate::files::Digest;
use crate::pack::markdown::Outline;
use crate::{secrets, text};

/// GitHub's limits, so that a lesson fits any tracker.
const TITLE_CHARACTERS: usize = 256;
const BODY_CHARACTERS: usize = 60_000;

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
    for (event, span) in pulldown_cmark::Parser::new(&text).into_offset_iter() {
        let opens_a_line = span.start == 0 || text[..span.start].ends_with('\n');
        let is_unspaced =
            text[span.clone()].strip_prefix("##").is_some_and(|rest| rest.starts_with(char::is_alphabetic));
        ensure!(
            !(matches!(event, pulldown_cmark::Event::Text(_))
                && opens_a_line
                && is_unspaced
                && !text[span.clone()].contains('\n')),
            "{name}: `{}` is no heading: put a space after `##`",
            &text[span]
        );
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
    let mut lessons: Vec<Lesson> = Vec::new();
    for (at, heading) in starts.iter().enumerate() {
        let end = starts.get(at + 1).map_or(text.len(), |next| next.span.start);
        let (title, body) = (text::squeeze(&heading.text), text[heading.span.end..end].trim());
        ensure!(
            !title.is_empty() && !body.is_empty(),
            "{name}: lesson {} needs both a title and text below it",
            at + 1
        );
        ensure!(
            title.chars().count() <= TITLE_CHARACTERS,
            "{name}: the title of lesson {} is longer than the limit of {TITLE_CHARACTERS} characters",
            at + 1
        );
        ensure!(
            body.chars().count() <= BODY_CHARACTERS,
            "{name}: lesson {} is longer than the limit of {BODY_CHARACTERS} characters",
            at + 1
        );
        let words = text::squeeze(&format!("{title} {body}").to_lowercase());
        lessons.push(Lesson { id: Digest::of(words.as_bytes()).short(), title, body: body.into() });
    }
    let mut seen = std::collections::HashSet::new();
    lessons.retain(|lesson| seen.insert(lesson.id.clone()));
    Ok(lessons)
}
