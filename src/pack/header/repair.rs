//! Mends a header that some harness would drop.

use std::ops::Range;

use gray_matter::Pod;

use super::entries::top_indent;
use super::entries::{Entry, split_key};
use super::yaml::{self, YamlError};
use super::{HINT_KEY, Header, STANDARD_KEYS, fences};
use crate::text::{self};

/// Something that one harness accepts and another drops the skill for.
#[derive(Clone, Debug, PartialEq)]
pub enum Flaw {
    Bom,
    /// Blank lines or HTML comments above the opening fence.
    Preamble(Range<usize>),
    /// A value that is not YAML until it is quoted.
    Unquoted(Range<usize>),
    /// A hint such as `[file]`, which YAML reads as a list until it is quoted.
    BracketedHint(Range<usize>),
}

impl Header {
    /// Reads the values, quoting those that need it where the header does not parse as it stands.
    pub(super) fn read_values(&mut self) -> Result<Pod, YamlError> {
        yaml::read_header(&self.text[self.opening..], &self.text[self.yaml.clone()]).or_else(|error| {
            let unquoted: Vec<_> = self.entries().into_iter().filter(|entry| self.needs_quotes(entry)).collect();
            self.flaws.extend(unquoted.into_iter().map(|entry| Flaw::Unquoted(entry.value)));
            yaml::parse(&self.quoted_yaml()).map_err(|_| error)
        })
    }

    pub(super) fn with_hint_as_text(mut self) -> Self {
        if !matches!(self.values.get(HINT_KEY), Some(Pod::Array(_))) {
            return self;
        }
        let span = self.span(HINT_KEY);
        let hint = &self.text[span.clone()];
        if hint.starts_with('[') && hint.ends_with(']') && !hint.contains('\n') {
            self.values.insert(HINT_KEY.into(), Pod::String(hint.into()));
            self.flaws.push(Flaw::BracketedHint(span));
        }
        self
    }

    fn needs_quotes(&self, entry: &Entry) -> bool {
        let value = &self.text[entry.value.clone()];
        let is_balanced = |open, close| value.matches(open).count() == value.matches(close).count();
        let is_prose = match value.chars().next() {
            None | Some('|' | '>' | '&' | '!') => false,
            Some(quote @ ('"' | '\'')) => value[1..].contains(quote) && !value.ends_with(quote),
            Some('[' | '{') => !value.contains('*') && is_balanced('[', ']') && is_balanced('{', '}'),
            // Prose in bold, or a glob. The name of an alias has none of these.
            Some('*') => value[1..].contains([' ', '*', '.', '/']) || value == "*",
            Some(_) => true,
        };
        // A known key below a value is more likely indented by mistake than part of the text.
        let is_known = |key: &str| key.contains('-') || STANDARD_KEYS.contains(&key);
        let swallows_a_key = value.lines().skip(1).any(|line| split_key(line.trim_start()).is_some_and(is_known));
        let alone = format!("{} {value}", if entry.key.is_empty() { "-" } else { "key:" });
        is_prose
            && !swallows_a_key
            && yaml::parse(&alone).is_err_and(|error| !error.is_over_a_limit || value.starts_with('*'))
    }

    /// The value at `span` as one quoted string.
    pub fn quote(&self, span: Range<usize>) -> String {
        text::quoted(&self.text[span].lines().map(str::trim).collect::<Vec<_>>().join(" "))
    }

    fn quoted_yaml(&self) -> String {
        let mut quoted = Vec::new();
        for flaw in &self.flaws {
            if let Flaw::Unquoted(span) | Flaw::BracketedHint(span) = flaw {
                quoted.push((span.start - self.yaml.start..span.end - self.yaml.start, self.quote(span.clone())));
            }
        }
        text::replace_ranges(&self.text[self.yaml.clone()], quoted)
    }

    /// The header without its flaws. Comments from above the fence move below it.
    pub fn repaired(&self) -> String {
        let mut text =
            [&self.text[self.opening..self.yaml.start], &self.quoted_yaml(), &self.text[self.yaml.end..]].concat();
        let comments = text::without_bom(&self.text[..self.opening]).trim_start();
        if !comments.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text + comments
    }

    /// The header with each of these top-level keys in its right letter case, unless it has the key in that case too.
    pub fn with_letter_case_of(mut self, keys: &[&str]) -> Self {
        for key in keys {
            if self.values.contains_key(*key) {
                continue;
            }
            let Some(written) = self.values.keys().filter(|written| written.eq_ignore_ascii_case(key)).max().cloned()
            else {
                continue;
            };
            if let Some(entry) = self.entry(&written) {
                self.text.replace_range(entry.key, key);
            }
            if let Some(value) = self.values.remove(&written) {
                self.values.insert(key.to_string(), value);
            }
        }
        self
    }

    /// The header without its flaws, and with these top-level keys set. Each value is YAML on one line.
    pub fn with_values(&self, values: &[(&str, String)]) -> String {
        let repaired = self.repaired();
        if values.is_empty() {
            return repaired;
        }
        let Ok(header) = Self::parse("", repaired.as_bytes()) else { return repaired };
        let ending = if repaired.contains("\r\n") { "\r\n" } else { "\n" };
        let indent = " ".repeat(top_indent(&header.entries()));
        let edit = |(key, value): &(&str, String)| match header.entry(key) {
            Some(entry) if entry.value.is_empty() => (entry.value, format!(" {value}")),
            Some(entry) => (entry.value, value.clone()),
            None => (header.yaml.end..header.yaml.end, format!("{indent}{key}: {value}{ending}")),
        };
        let edited = text::replace_ranges(&repaired, values.iter().map(edit).collect());
        // YAML that is not written in lines, such as `{name: a}`, cannot take one more.
        if Self::parse("", edited.as_bytes()).is_ok() { edited } else { repaired }
    }
}

/// The page with a description that runs on over unindented lines, as those with `<example>` dialogues do, as one
/// quoted string. `None` where there is no such description, or where it might swallow a key that limits the item.
pub fn quote_loose_description(page: &str) -> Option<String> {
    const KEY: &str = "description:";
    const SPEAKERS: [&str; 3] = ["user", "assistant", "context"];
    let yaml = fences::find(page.as_bytes()).ok()??.yaml;
    let mut lines = page[yaml.clone()].split_inclusive('\n');
    let before: usize = lines.clone().take_while(|line| !line.starts_with(KEY)).map(str::len).sum();
    let start = yaml.start + before + KEY.len();
    let mut end = yaml.start + before + lines.find(|line| line.starts_with(KEY))?.len();
    for line in lines {
        let key = split_key(line.trim_end());
        if key.is_some_and(|key| key.starts_with(char::is_lowercase) && !SPEAKERS.contains(&key)) {
            break;
        }
        // A key counts even if its colon is mistyped.
        let possible_key = line.split_once([':', '：', '=']).map_or("", |(key, _)| key.trim()).to_lowercase();
        if !possible_key.contains(' ')
            && ["tools", "permission", "readonly"].iter().any(|word| possible_key.contains(word))
        {
            return None;
        }
        end += line.len();
    }
    let description = page[start..end].trim().trim_start_matches(['|', '>']).trim_start().replace("\r\n", "\n");
    Some(format!("{} {}\n{}", &page[..start], text::quoted(&description), &page[end..]))
}
