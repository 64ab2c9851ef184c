//! One Markdown file, as a rule sees it.

use std::ops::{Deref, Range};

use crate::files::{self};
use crate::pack::markdown::Outline;
use crate::pack::{Header, Part};
use crate::render::Page;

pub struct Document {
    pub path: String,
    /// `Router` for the file that a harness loads, also in a plain skill.
    pub part: Part,
    pub page: Page,
    pub outline: Outline,
    /// `None` where it is unreadable, or the file needs none.
    pub header: Option<Header>,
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
        Self { path: path.into(), part, outline, page, header }
    }

    pub fn slice(&self, span: &Range<usize>) -> &str {
        &self.text()[span.clone()]
    }

    /// The id that a numbered item opens with, such as `build.plan`.
    pub fn step_id(&self, step: &Range<usize>) -> Option<Range<usize>> {
        let spans = &self.outline.code_spans;
        let first =
            spans.get(spans.partition_point(|span| span.start < step.start)).filter(|span| span.end <= step.end)?;
        let opens_the_item =
            self.slice(&(step.start..first.start)).chars().all(|c| c.is_ascii_digit() || ".)` \t*".contains(c));
        let is_word =
            |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_');
        let id = self.slice(first);
        (opens_the_item && id.split('.').all(is_word) && (id.contains('.') || self.part == Part::Playbook))
            .then(|| first.clone())
    }

    pub fn folder(&self) -> &str {
        files::split(&self.path).0
    }
}

pub fn is_too_large(page: &str) -> bool {
    page.len() as u64 > crate::limits::PAGE_BYTES
}
