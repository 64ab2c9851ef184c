//! One Markdown file, as a rule sees it.

use std::cell::OnceCell;
use std::ops::{Deref, Range};

use crate::files;
use crate::pack::markdown::Outline;
use crate::pack::{ENTRY_FILE, Header, Part};
use crate::render::Page;

pub struct Document {
    pub path: String,
    /// `Router` for the file that a harness loads, also in a plain skill.
    pub part: Part,
    pub page: Page,
    pub outline: Outline,
    /// `None` where it is unreadable, or the file needs none.
    pub header: Option<Header>,
    shown_markdown: OnceCell<Vec<Range<usize>>>,
    is_about_writing_packs: OnceCell<bool>,
}

impl Deref for Document {
    type Target = Page;

    fn deref(&self) -> &Page {
        &self.page
    }
}

impl Document {
    pub fn new(path: &str, part: Part, page: Page, header: Option<Header>) -> Self {
        let outline = if is_too_large(page.text()) { Outline::default() } else { Outline::of(page.text()) };
        Self {
            path: path.into(),
            part,
            outline,
            page,
            header,
            shown_markdown: OnceCell::new(),
            is_about_writing_packs: OnceCell::new(),
        }
    }

    pub fn slice(&self, span: &Range<usize>) -> &str {
        &self.text()[span.clone()]
    }

    /// The id that a numbered item opens with, such as `build.plan`.
    pub fn step_id(&self, step: &Range<usize>) -> Option<Range<usize>> {
        let spans = &self.outline.code_spans;
        let first = spans.get(spans.partition_point(|span| span.start < step.start))?;
        if first.end > step.end {
            return None;
        }
        let opens_the_item =
            self.slice(&(step.start..first.start)).chars().all(|c| c.is_ascii_digit() || ".)` \t*".contains(c));
        let is_word =
            |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_');
        let id = self.slice(first);
        // Outside a playbook, an item may well open with any other word of code.
        let is_an_id = id.split('.').all(is_word) && (id.contains('.') || self.part == Part::Playbook);
        if opens_the_item && is_an_id { Some(first.clone()) } else { None }
    }

    /// Whether `at` lies in a block of Markdown that the page shows, as its author meant it. To a parser, such a block ends
    /// early where it holds a block of its own.
    pub fn is_in_shown_markdown(&self, at: usize) -> bool {
        let blocks = self.shown_markdown.get_or_init(|| shown_markdown(self.text()));
        blocks.get(blocks.partition_point(|block| block.end <= at)).is_some_and(|block| block.contains(&at))
    }

    /// Whether it names one of the files that a pack is made of three times or more, other than in links.
    pub fn is_about_writing_packs(&self) -> bool {
        let keeps_naming = |file: &str| {
            let after_each_mention = self.text().split(file).skip(1);
            after_each_mention.filter(|after| !after.starts_with([')', ']', '#'])).count() >= 3
        };
        *self
            .is_about_writing_packs
            .get_or_init(|| [ENTRY_FILE, "hooks.json", "plugin.json"].into_iter().any(keeps_naming))
    }

    pub fn folder(&self) -> &str {
        files::split(&self.path).0
    }
}

pub fn is_too_large(page: &str) -> bool {
    page.len() as u64 > crate::limits::PAGE_BYTES
}

/// The code blocks that show Markdown. Inside one, a fence opens a further block if it names a language or follows a
/// colon. Any other fence closes the innermost block.
fn shown_markdown(text: &str) -> Vec<Range<usize>> {
    let (mut blocks, mut start, mut depth, mut at) = (Vec::new(), 0, 0, 0);
    for line in text.split_inclusive('\n') {
        let before = &text[..at];
        at += line.len();
        let Some(language) = line.trim().strip_prefix("```").map(|rest| rest.trim_start_matches('`')) else { continue };
        match (depth, language) {
            (0, "markdown" | "md") => (start, depth) = (at, 1),
            (0, _) => {}
            (1, "") if before.trim_end().trim_end_matches('*').ends_with(':') => depth += 1,
            (1, "") => {
                blocks.push(start..at);
                depth = 0;
            }
            (_, "") => depth -= 1,
            _ => depth += 1,
        }
    }
    blocks
}
