//! Sections of a text file, each between two comments that bear its name.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::Result;

use super::blocks;
use super::document::{Format, Object};
use crate::error::hinted;

const BEGIN: &str = "gstack:begin ";
const END: &str = "gstack:end ";

/// The format of sections in a file whose comments open and close in this way.
pub struct Sections {
    open: &'static str,
    close: &'static str,
}

struct Section<'a> {
    name: &'a str,
    body: &'a str,
    /// Its lines, with both comments.
    lines: Range<usize>,
}

/// A section whose end is still to come.
struct Begun<'a> {
    name: &'a str,
    line_number: usize,
    /// The line of its begin comment.
    comment: Range<usize>,
}

/// A body as it is compared: line endings, and blank lines that a formatter puts around it, are no edit.
pub fn normal_form(body: &str) -> String {
    body.replace("\r\n", "\n").trim_start_matches('\n').trim_end().into()
}

impl Sections {
    pub const MARKDOWN: Self = Self { open: "<!-- ", close: " -->" };
    pub const LINES: Self = Self { open: "# ", close: "" };

    pub fn mark(&self, text: &str, name: &str, body: &str) -> Option<String> {
        if body.is_empty() || self.find(text).ok()?.iter().any(|section| section.name == name) {
            return None;
        }
        let whole = body.replace('\n', blocks::line_ending(text));
        let lines = match text.find(&whole) {
            Some(start) => blocks::lines_of(text, start..start + whole.len()),
            // A person has removed or added lines. The section then holds what is left, and counts as edited.
            None => lines_in_common(text, body)?,
        };
        let block = self.block(name, &normal_form(&text[lines.clone()]));
        let mut marked = text.to_owned();
        blocks::replace(&mut marked, lines, &block);
        Some(marked)
    }

    fn block(&self, name: &str, body: &str) -> String {
        let Self { open, close } = self;
        format!("{open}{BEGIN}{name}{close}\n{body}\n{open}{END}{name}{close}")
    }

    /// A section always ends its last line, or `echo x >> FILE` would damage its comment. Where the text had no final line
    /// ending, the section follows it with no blank line, and `remove` knows it by that.
    fn append(text: &mut String, block: &str) {
        if text.is_empty() || text.ends_with('\n') {
            return blocks::append(text, block);
        }
        let ending = blocks::line_ending(text);
        // A bare line feed would join a final carriage return to one line ending, and `remove` would take both.
        let separator = if text.ends_with('\r') { "\r\n" } else { ending };
        text.extend([separator, &block.replace('\n', ending), ending]);
    }

    fn remove(&self, text: &mut String, lines: Range<usize>) {
        let (before, after) = (&text[..lines.start], &text[lines.end..]);
        let follows_text =
            before.lines().next_back().is_some_and(|line| !line.is_empty() && self.name_in(line, END).is_none());
        let mut next_lines = after.lines();
        let ends_the_text = match (next_lines.next(), next_lines.next()) {
            (None, _) => true,
            (Some(""), Some(line)) => self.name_in(line, BEGIN).is_some(),
            _ => false,
        };
        if follows_text && ends_the_text {
            text.replace_range(blocks::without_ending(before).len()..lines.end, "");
        } else {
            blocks::remove(text, lines);
        }
    }

    /// The name in a line that is the comment `mark`.
    fn name_in<'a>(&self, line: &'a str, mark: &str) -> Option<&'a str> {
        Some(line.trim().strip_prefix(self.open)?.strip_prefix(mark)?.strip_suffix(self.close)?.trim())
    }

    fn find<'a>(&self, text: &'a str) -> Result<Vec<Section<'a>>> {
        let mend = "give each of gstack's sections one begin comment and one end comment, or delete it whole";
        let broken = |line: usize, what: String| Err(hinted(format!("line {line}: {what}"), mend));
        let mut sections = Vec::new();
        let mut names = HashSet::new();
        let mut begun: Option<Begun> = None;
        for (line_number, (range, line)) in (1..).zip(lines_with_ranges(text)) {
            if let Some(Begun { name, comment, .. }) = &begun {
                if self.name_in(line, END) == Some(name) {
                    let body = &text[comment.end..range.start];
                    sections.push(Section { name, body, lines: comment.start..range.end });
                    begun = None;
                }
            } else if let Some(name) = self.name_in(line, BEGIN) {
                if !names.insert(name) {
                    return broken(line_number, format!("the section `{name}` begins a second time"));
                }
                begun = Some(Begun { name, line_number, comment: range });
            } else if let Some(name) = self.name_in(line, END) {
                return broken(line_number, format!("the section `{name}` ends, but never began"));
            }
        }
        match begun {
            Some(Begun { name, line_number, .. }) => broken(line_number, format!("the section `{name}` never ends")),
            None => Ok(sections),
        }
    }
}

/// From the first to the last line of `text` that `body` has too.
fn lines_in_common(text: &str, body: &str) -> Option<Range<usize>> {
    let own: HashSet<_> = body.lines().filter(|line| !line.trim().is_empty()).collect();
    let mut common = lines_with_ranges(text).filter(|(_, line)| own.contains(line.trim_end())).map(|(range, _)| range);
    let first = common.next()?;
    Some(first.start..common.last().map_or(first.end, |last| last.end))
}

/// Each line with its ending, and where it lies.
fn lines_with_ranges(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let mut end = 0;
    text.split_inclusive('\n').map(move |line| {
        end += line.len();
        (end - line.len()..end, line)
    })
}

impl Format for Sections {
    fn read(&self, text: &str) -> Result<Object> {
        let sections = self.find(text)?;
        Ok(sections.iter().map(|section| (section.name.into(), normal_form(section.body).into())).collect())
    }

    fn write(&self, text: &str, old: &Object, new: &Object) -> Result<String> {
        let mut edited = text.to_owned();
        // From the end, so that the earlier ranges stay true.
        for Section { name, lines, .. } in self.find(text)?.into_iter().rev() {
            let lines = lines.start..lines.end.min(edited.len());
            match new.get(name) {
                None => self.remove(&mut edited, lines),
                Some(body) if old.get(name) == Some(body) => {}
                Some(body) => blocks::replace(&mut edited, lines, &self.block(name, crate::json::text(body))),
            }
        }
        for (name, body) in new.iter().filter(|(name, _)| !old.contains_key(*name)) {
            Self::append(&mut edited, &self.block(name, crate::json::text(body)));
        }
        Ok(edited)
    }
}
