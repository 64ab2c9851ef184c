//! Where each key and value of a header is written, which the YAML parser does not tell.

use std::ops::Range;

use super::{Header, yaml};

/// One `key: value` of a header, at any depth. A list item has an empty key.
#[derive(Clone, Debug)]
pub struct Entry {
    pub indent: usize,
    pub key: Range<usize>,
    /// What follows the colon, with the lines that continue it. Empty where a nested block follows.
    pub value: Range<usize>,
}

impl Header {
    pub fn entries(&self) -> Vec<Entry> {
        let mut entries: Vec<Entry> = Vec::new();
        let mut at = self.yaml.start;
        for line in self.text[self.yaml.clone()].split_inclusive('\n') {
            let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
            let (start, end) = (at + indent, at + indent + content.len());
            at += line.len();
            let item = content.strip_prefix("- ").map(str::trim_start);
            let rest = item.unwrap_or(content);
            match (entries.last_mut(), split_key(rest)) {
                _ if content.is_empty() => {}
                // A comment, unless it lies in a block or between quotes.
                (Some(last), _)
                    if content.starts_with('#')
                        && !self.text[last.value.clone()].starts_with(['|', '>', '"', '\'']) => {}
                (Some(last), _) if !last.value.is_empty() && indent > last.indent => last.value.end = end,
                (Some(last), None)
                    if indent > last.indent && item.is_none() && self.text[last.key.clone()] == *"description" =>
                {
                    last.value = start..end
                }
                (_, Some(key)) => {
                    let (at, value) = (end - rest.len(), rest[key.len() + 1..].trim_start());
                    entries.push(Entry {
                        indent: indent + at - start,
                        key: at..at + key.len(),
                        value: end - value.len()..end,
                    });
                }
                _ if item.is_some() => entries.push(Entry { indent, key: start..start, value: end - rest.len()..end }),
                _ => {}
            }
        }
        entries
    }

    /// The first line with a common slip, with the reason and a hint. The parser often blames the line after it.
    pub(super) fn mistyped_line(&self) -> Option<(usize, &'static str, &'static str)> {
        let mut at = self.yaml.start;
        self.text[self.yaml.clone()].split_inclusive('\n').find_map(|line| {
            at += line.len();
            let after_key = line.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-_".contains(c));
            let has_colon = after_key.len() < line.len() && after_key.starts_with([':', '：']);
            let (reason, help) = match after_key.strip_prefix(": \"") {
                Some(value)
                    if value.contains('\\') && yaml::parse(line).is_err() && value.trim_end().ends_with('"') =>
                {
                    (
                        "a backslash between double quotes starts an escape",
                        "use single quotes, or double each backslash",
                    )
                }
                _ if line.starts_with('\u{a0}') => ("the line is not indented with spaces", "type plain spaces"),
                _ if has_colon && split_key(line.trim_end_matches(['\r', '\n'])).is_none() => {
                    ("the key does not end in a colon and a space", "put a space after each colon")
                }
                _ => return None,
            };
            Some((at - line.len(), reason, help))
        })
    }

    pub fn entry(&self, key: &str) -> Option<Entry> {
        let entries = self.entries();
        let top = top_indent(&entries);
        entries.into_iter().find(|entry| entry.indent == top && self.text[entry.key.clone()] == *key)
    }

    /// Where to point for a fault in a key's value: the value, else the key, else the opening fence.
    pub fn span(&self, key: &str) -> Range<usize> {
        let of_entry = |entry: Entry| if entry.value.is_empty() { entry.key } else { entry.value };
        self.entry(key).map_or(self.opening..self.opening + self.text.len().min(3), of_entry)
    }
}

/// That of the top-level keys.
pub fn top_indent(entries: &[Entry]) -> usize {
    entries.iter().map(|entry| entry.indent).min().unwrap_or(0)
}

/// The key of a `key: value` line.
pub fn split_key(line: &str) -> Option<&str> {
    let (key, rest) = line.split_once(':')?;
    let is_key = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    (is_key && (rest.is_empty() || rest.starts_with([' ', '\t']))).then_some(key)
}
