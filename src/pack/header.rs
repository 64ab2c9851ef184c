//! The YAML header of a Markdown file: where it is, what it says, and how to mend it.

use std::collections::HashMap;
use std::ops::Range;

use gray_matter::Pod;
use serde_json::{Map, Value};

use super::yaml::{self, YamlError};
use crate::diagnostic::{Diagnostic, Source, fault};
use crate::files::HeaderFacts;
use crate::limits;
use crate::text::{self, BOM};

pub const STANDARD_KEYS: [&str; 6] = ["name", "description", "license", "compatibility", "metadata", "allowed-tools"];

pub const HIDE_KEY: &str = "disable-model-invocation";
/// The boolean keys, each with its default.
pub const SWITCHES: [(&str, bool); 2] = [(HIDE_KEY, false), ("user-invocable", true)];

/// Something that one harness accepts and another drops the skill for.
#[derive(Clone, Debug, PartialEq)]
pub enum Flaw {
    Bom,
    /// Blank lines or HTML comments above the opening fence.
    Preamble(Range<usize>),
    /// A value that is not YAML until it is quoted.
    Unquoted(Range<usize>),
}

/// One `key: value` of a header, at any depth. A list item has an empty key.
#[derive(Clone, Debug)]
pub struct Entry {
    pub indent: usize,
    pub key: Range<usize>,
    /// What follows the colon, with the lines that continue it. Empty where a nested block follows.
    pub value: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Header {
    /// The file up to its body, as written. Every range points into it. Empty where there is no header.
    pub text: String,
    pub values: HashMap<String, Pod>,
    pub flaws: Vec<Flaw>,
    opening: usize,
    yaml: Range<usize>,
}

struct Fences {
    opening: usize,
    yaml: Range<usize>,
    body: usize,
}

impl Header {
    /// Where the body of `text` starts, after any header.
    pub fn body_start(text: &str) -> usize {
        find_fences(text.as_bytes()).ok().flatten().map_or(0, |fences| fences.body)
    }

    pub fn facts(&self) -> HeaderFacts {
        let is_default =
            |key: &str| SWITCHES.iter().any(|(switch, default)| *switch == key && self.switch(key) != Some(!default));
        let mut keys: Vec<_> = self
            .values
            .keys()
            .filter(|key| !["name", "description"].contains(&key.as_str()) && !is_default(key) && !self.is_unset(key))
            .cloned()
            .collect();
        keys.sort();
        let in_metadata =
            if let Some(Pod::Hash(metadata)) = self.values.get("metadata") { metadata.get("harnesses") } else { None };
        let limit = self.values.get("harnesses").or(in_metadata);
        HeaderFacts {
            name: self.get("name").map(String::from),
            has_description: self.get("description").is_some_and(|description| !description.trim().is_empty()),
            has_flaws: !self.flaws.is_empty(),
            keys,
            has_quoted_switch: SWITCHES.iter().any(|(key, _)| self.get(key).is_some() && self.switch(key).is_some()),
            harnesses: limit.map(words).unwrap_or_default(),
        }
    }

    /// A boolean, also where it is written as text.
    pub fn switch(&self, key: &str) -> Option<bool> {
        match self.values.get(key)? {
            Pod::Boolean(value) => Some(*value),
            Pod::String(text) => text.to_lowercase().parse().ok(),
            _ => None,
        }
    }

    /// The header without its flaws, and with these top-level keys set. Each value is YAML on one line.
    pub fn with_values(&self, values: &[(&str, String)]) -> String {
        let repaired = self.repaired();
        let Ok(header) = Self::parse("", repaired.as_bytes()) else { return repaired };
        let ending = if repaired.contains("\r\n") { "\r\n" } else { "\n" };
        let edit = |(key, value): &(&str, String)| match header.entry(key) {
            Some(entry) if entry.value.is_empty() => (entry.value, format!(" {value}")),
            Some(entry) => (entry.value, value.clone()),
            None => (header.yaml.end..header.yaml.end, format!("{key}: {value}{ending}")),
        };
        text::replace_ranges(&repaired, values.iter().map(edit).collect())
    }

    /// Reads the header at the start of `bytes`. `name` is the file's, for the error.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let fault = |at: usize, message: String| {
            let excerpt = String::from_utf8_lossy(&bytes[..bytes.len().min(limits::HEADER_BYTES)]);
            Diagnostic::new(fault::UNREADABLE_HEADER, &Source::new(name, excerpt), at..at + 1, message)
        };
        let Some(fences) = find_fences(bytes).map_err(|(at, message, help)| fault(at, message).help(help))? else {
            return Ok(Self::default());
        };
        let text = Diagnostic::decode(fault::UNREADABLE_HEADER, name, &bytes[..fences.body])?;
        let mut header = Self { text: text.into(), opening: fences.opening, yaml: fences.yaml, ..Self::default() };
        let start = if text.starts_with(BOM) { BOM.len() } else { 0 };
        header.flaws.extend((start > 0).then_some(Flaw::Bom));
        header.flaws.extend((fences.opening > start).then_some(Flaw::Preamble(start..fences.opening)));

        let not_yaml = |at, reason: &str| fault(at, format!("the header is not valid YAML: {reason}"));
        match header.read_values() {
            Ok(Pod::Hash(values)) => header.values = values,
            Ok(Pod::Null) => {}
            Ok(_) => {
                return Err(not_yaml(header.yaml.start, "it is not a list of `key: value` lines")
                    .help("put a space after each colon"));
            }
            Err(error) => {
                return Err(not_yaml(header.yaml.start + error.offset, &error.message)
                    .help("write each key once, as `key: value`, with the value in double quotes"));
            }
        }
        Ok(header)
    }

    /// Reads the values, quoting those that need it where the header does not parse as it stands.
    fn read_values(&mut self) -> Result<Pod, YamlError> {
        yaml::read_header(&self.text[self.opening..], &self.text[self.yaml.clone()]).or_else(|error| {
            let unquoted: Vec<_> = self.entries().into_iter().filter(|entry| self.needs_quotes(entry)).collect();
            self.flaws.extend(unquoted.into_iter().map(|entry| Flaw::Unquoted(entry.value)));
            yaml::parse(&self.quoted_yaml()).map_err(|_| error)
        })
    }

    fn needs_quotes(&self, entry: &Entry) -> bool {
        let value = &self.text[entry.value.clone()];
        let is_balanced = |open, close| value.matches(open).count() == value.matches(close).count();
        let is_prose = match value.chars().next() {
            None | Some('|' | '>' | '&' | '!') => false,
            Some(quote @ ('"' | '\'')) => value[1..].contains(quote) && !value.ends_with(quote),
            Some('[' | '{') => !value.contains('*') && is_balanced('[', ']') && is_balanced('{', '}'),
            Some('*') => value.contains(' '),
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

    pub fn get(&self, key: &str) -> Option<&str> {
        match self.values.get(key)? {
            Pod::String(value) => Some(value),
            _ => None,
        }
    }

    pub fn is_unset(&self, key: &str) -> bool {
        matches!(self.values.get(key), None | Some(Pod::Null))
    }

    /// Every value as JSON, with the keys of each map sorted.
    pub fn to_json(&self) -> Map<String, Value> {
        map_to_json(&self.values)
    }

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

    pub fn entry(&self, key: &str) -> Option<Entry> {
        self.entries().into_iter().find(|entry| entry.indent == 0 && self.text[entry.key.clone()] == *key)
    }

    /// Where to point for a fault in a key's value: the value, else the key, else the opening fence.
    pub fn span(&self, key: &str) -> Range<usize> {
        let of_entry = |entry: Entry| if entry.value.is_empty() { entry.key } else { entry.value };
        self.entry(key).map_or(self.opening..self.opening + self.text.len().min(3), of_entry)
    }

    /// The value at `span` as one quoted string.
    pub fn quote(&self, span: Range<usize>) -> String {
        text::quoted(&self.text[span].lines().map(str::trim).collect::<Vec<_>>().join(" "))
    }

    fn quoted_yaml(&self) -> String {
        let (mut yaml, mut at) = (String::new(), self.yaml.start);
        for flaw in &self.flaws {
            if let Flaw::Unquoted(span) = flaw {
                yaml.extend([&self.text[at..span.start], &self.quote(span.clone())]);
                at = span.end;
            }
        }
        yaml + &self.text[at..self.yaml.end]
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
}

/// The items of a list, or of text split at the spaces and commas that lie outside parentheses.
pub fn words(value: &Pod) -> Vec<String> {
    let mut depth = 0_u32;
    let is_separator = |c: char| {
        depth = match c {
            '(' => depth + 1,
            ')' => depth.saturating_sub(1),
            _ => depth,
        };
        depth == 0 && (c == ',' || c.is_whitespace())
    };
    match value {
        Pod::Array(items) => items.iter().flat_map(words).collect(),
        Pod::String(text) => text.split(is_separator).filter(|word| !word.is_empty()).map(String::from).collect(),
        _ => Vec::new(),
    }
}

fn map_to_json(map: &HashMap<String, Pod>) -> Map<String, Value> {
    let mut json: Map<_, _> = map.iter().map(|(key, value)| (key.clone(), to_json(value))).collect();
    json.sort_keys();
    json
}

fn to_json(value: &Pod) -> Value {
    match value {
        Pod::Hash(map) => map_to_json(map).into(),
        Pod::Array(items) => items.iter().map(to_json).collect(),
        scalar => scalar.deserialize().unwrap_or_default(),
    }
}

/// The key of a `key: value` line.
fn split_key(line: &str) -> Option<&str> {
    let (key, rest) = line.split_once(':')?;
    let is_key = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    (is_key && (rest.is_empty() || rest.starts_with([' ', '\t']))).then_some(key)
}

/// Fails with an offset, a message and a hint.
fn find_fences(bytes: &[u8]) -> Result<Option<Fences>, (usize, String, &'static str)> {
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") || bytes.iter().take(4).any(|byte| *byte == 0) {
        return Err((0, "the file is not UTF-8 text; it looks like UTF-16".into(), "save it with the encoding UTF-8"));
    }
    let mut at = if bytes.starts_with(BOM.as_bytes()) { BOM.len() } else { 0 };
    let mut lines = bytes[at..].split_inclusive(|byte| *byte == b'\n').map(|line| {
        at += line.len();
        (at - line.len()..at, line.trim_ascii_end())
    });
    let mut in_comment = false;
    let first = lines.find(|(_, line)| {
        let is_comment = in_comment || line.trim_ascii_start().starts_with(b"<!--");
        in_comment = is_comment && !line.ends_with(b"-->");
        !is_comment && !line.is_empty()
    });
    let opening = match first {
        Some((range, b"---")) => range,
        Some((range, line)) if line.starts_with(b"---\r") => {
            return Err((
                range.start,
                "the file's lines end in a bare carriage return".into(),
                "save it with LF or CRLF line endings",
            ));
        }
        _ => return Ok(None),
    };
    match lines.find(|(range, line)| *line == b"---" || range.end > limits::HEADER_BYTES) {
        Some((closing, _)) if closing.end <= limits::HEADER_BYTES => {
            Ok(Some(Fences { opening: opening.start, yaml: opening.end..closing.start, body: closing.end }))
        }
        Some(_) => {
            let limit = limits::size(limits::HEADER_BYTES as u64);
            Err((
                opening.start,
                format!("the header is not closed within the limit of {limit}"),
                "shorten it, and end it with a line of `---`",
            ))
        }
        None => {
            Err((opening.start, "the header has no closing `---`".into(), "add a line of `---` after the last key"))
        }
    }
}
