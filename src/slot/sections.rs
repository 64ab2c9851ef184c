//! Sections of a text file, each between two comments that bear its name.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::Result;

use super::blocks;
use super::document::{Format, Object};
use crate::error::hinted;

const BEGIN: &str = "gstack:begin ";
const END: &str = "gstack:end ";

/// What opens and closes a comment.
pub struct Sections(&'static str, &'static str);

struct Section<'a> {
    name: &'a str,
    body: &'a str,
    /// With both comments.
    lines: Range<usize>,
}

/// A body as it is compared: line endings, and blank lines that a formatter puts around it, are no edit.
pub fn normal_form(body: &str) -> String {
    body.replace("\r\n", "\n").trim_start_matches('\n').trim_end().into()
}

impl Sections {
    pub const MARKDOWN: Self = Self("<!-- ", " -->");
    pub const LINES: Self = Self("# ", "");

    pub fn mark(&self, text: &str, name: &str, body: &str) -> Option<String> {
        if body.is_empty() || self.find(text).ok()?.iter().any(|section| section.name == name) {
            return None;
        }
        // A person may have removed or added lines. The section then holds what is left, and counts as edited.
        let (mut lines, mut end) = (None::<Range<usize>>, 0);
        for line in text.split_inclusive('\n') {
            end += line.len();
            if !line.trim().is_empty() && body.lines().any(|own| own == line.trim_end()) {
                lines = Some(lines.map_or(end - line.len(), |lines| lines.start)..end);
            }
        }
        let whole = body.replace('\n', blocks::line_ending(text));
        let lines = text.find(&whole).map(|start| blocks::lines_of(text, start..start + whole.len())).or(lines)?;
        let block = self.block(name, &normal_form(&text[lines.clone()]));
        let mut marked = text.to_owned();
        blocks::replace(&mut marked, lines, &block);
        Some(marked)
    }

    fn block(&self, name: &str, body: &str) -> String {
        let Self(open, close) = self;
        format!("{open}{BEGIN}{name}{close}\n{body}\n{open}{END}{name}{close}")
    }

    /// A section always ends its last line, or `echo x >> FILE` would damage its comment. Where the text had no final line
    /// ending, the section follows it with no blank line, and `remove` knows it by that.
    fn append(text: &mut String, block: &str) {
        if text.is_empty() || text.ends_with('\n') {
            return blocks::append(text, block);
        }
        let ending = blocks::line_ending(text);
        text.extend([ending, &block.replace('\n', ending), ending]);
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
        Some(line.trim().strip_prefix(self.0)?.strip_prefix(mark)?.strip_suffix(self.1)?.trim())
    }

    fn find<'a>(&self, text: &'a str) -> Result<Vec<Section<'a>>> {
        let mend = "give each of gstack's sections one begin comment and one end comment, or delete it whole";
        let broken = |line: usize, what: String| Err(hinted(format!("line {line}: {what}"), mend));
        let (mut sections, mut open, mut end) = (Vec::<Section>::new(), None, 0);
        let mut names = HashSet::new();
        for (number, line) in (1..).zip(text.split_inclusive('\n')) {
            let start = end;
            end += line.len();
            match (open, self.name_in(line, BEGIN), self.name_in(line, END)) {
                (None, Some(name), _) if names.contains(name) => {
                    return broken(number, format!("the section `{name}` begins a second time"));
                }
                (None, Some(name), _) => open = Some((name, number, start, end)),
                (None, _, Some(name)) => return broken(number, format!("the section `{name}` ends, but never began")),
                (Some((name, _, first, body)), _, Some(ended)) if name == ended => {
                    sections.push(Section { name, body: &text[body..start], lines: first..end });
                    names.insert(name);
                    open = None;
                }
                _ => {}
            }
        }
        match open {
            Some((name, number, ..)) => broken(number, format!("the section `{name}` never ends")),
            None => Ok(sections),
        }
    }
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
