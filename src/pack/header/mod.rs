//! The YAML header of a Markdown file, and what it says.

mod entries;
mod fences;
mod repair;
mod yaml;

use std::collections::HashMap;
use std::ops::Range;

pub use entries::Entry;
pub use fences::has_buried_header;
use gray_matter::Pod;
pub use repair::{Flaw, quote_loose_description};
use serde_json::{Map, Value};

use crate::diagnostic::{Diagnostic, Source, fault};
use crate::files::HeaderFacts;
use crate::limits;
use crate::text::BOM;

pub const STANDARD_KEYS: [&str; 6] = ["name", "description", "license", "compatibility", "metadata", "allowed-tools"];

/// Limits a skill to some harnesses.
pub const LIMIT_KEY: &str = "harnesses";
pub const HIDE_KEY: &str = "disable-model-invocation";
pub const HINT_KEY: &str = "argument-hint";
/// The most characters that the Agent Skills standard allows a description.
pub const DESCRIPTION_LIMIT: usize = 1024;
/// The boolean keys, each with its default.
pub const SWITCHES: [(&str, bool); 2] = [(HIDE_KEY, false), ("user-invocable", true)];

#[derive(Clone, Debug, Default)]
pub struct Header {
    /// The file up to its body, as written. Every range points into it. Empty where there is no header.
    pub text: String,
    pub values: HashMap<String, Pod>,
    pub flaws: Vec<Flaw>,
    opening: usize,
    yaml: Range<usize>,
}

impl Header {
    /// Where the body of `text` starts, after any header.
    pub fn body_start(text: &str) -> usize {
        fences::find(text.as_bytes()).ok().flatten().map_or(0, |fences| fences.body)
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
        let at_top =
            self.values.iter().filter(|(key, _)| key.eq_ignore_ascii_case(LIMIT_KEY)).max_by_key(|(key, _)| *key);
        let limit = at_top.map(|(_, names)| names).or(self.metadata(LIMIT_KEY));
        let written_as_text = SWITCHES.iter().filter_map(|(key, _)| self.switch(key).and(self.get(key)));
        HeaderFacts {
            name: self.get("name").map(String::from),
            has_description: self.get("description").is_some_and(|description| !description.trim().is_empty()),
            has_long_description: self
                .get("description")
                .is_some_and(|text| text.trim().chars().count() > DESCRIPTION_LIMIT),
            has_flaws: !self.flaws.is_empty(),
            keys,
            has_quoted_switch: written_as_text.clone().next().is_some(),
            has_loose_switch: written_as_text.clone().any(|text| text.to_lowercase().parse::<bool>().is_err()),
            harnesses: limit.map(words).unwrap_or_default(),
            is_internal: self.metadata("internal").and_then(as_switch) == Some(true),
        }
    }

    fn metadata(&self, key: &str) -> Option<&Pod> {
        if let Pod::Hash(metadata) = self.values.get("metadata")? { metadata.get(key) } else { None }
    }

    /// A boolean, also where it is written as text.
    pub fn switch(&self, key: &str) -> Option<bool> {
        as_switch(self.values.get(key)?)
    }

    /// Reads the header at the start of `bytes`. `name` is the file's, for the error.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let fault = |at: usize, message: String| {
            let excerpt = String::from_utf8_lossy(&bytes[..bytes.len().min(limits::HEADER_BYTES)]);
            Diagnostic::new(fault::UNREADABLE_HEADER, &Source::new(name, excerpt), at..at + 1, message)
        };
        let Some(fences) = fences::find(bytes).map_err(|(at, message, help)| fault(at, message).help(help))? else {
            return Ok(Self::default());
        };
        let text = Diagnostic::decode(fault::UNREADABLE_HEADER, name, &bytes[..fences.body])?;
        let mut header = Self { text: text.into(), opening: fences.opening, yaml: fences.yaml, ..Self::default() };
        let start = if text.starts_with(BOM) { BOM.len() } else { 0 };
        if start > 0 {
            header.flaws.push(Flaw::Bom);
        }
        if fences.opening > start {
            header.flaws.push(Flaw::Preamble(start..fences.opening));
        }

        let not_yaml = |at, reason: &str| fault(at, format!("the header is not valid YAML: {reason}"));
        let (at, reason, help) = match header.read_values() {
            Ok(Pod::Null) => return Ok(header),
            Ok(Pod::Hash(values)) if values.keys().all(|key| !key.starts_with('\u{a0}')) => {
                return Ok(Self { values, ..header }.with_hint_as_text());
            }
            Ok(_) => (0, "it is not a list of `key: value` lines".into(), "put a space after each colon"),
            Err(error) => {
                (error.offset, error.message, "write each key once, as `key: value`, with the value in double quotes")
            }
        };
        Err(match header.mistyped_line() {
            Some((at, reason, help)) => not_yaml(at, reason).help(help).or_lookalike(),
            None => not_yaml(header.yaml.start + at, &reason).help(help),
        })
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
}

/// A whole file of YAML that is a map, within the limits of a header.
pub fn read_yaml(text: &str) -> anyhow::Result<Map<String, Value>> {
    match yaml::parse(text) {
        Ok(Pod::Hash(values)) => Ok(map_to_json(&values)),
        Ok(Pod::Null) => Ok(Map::new()),
        Ok(_) => anyhow::bail!("it is not a list of `key: value` lines"),
        Err(error) => anyhow::bail!("line {}: {}", text[..error.offset].matches('\n').count() + 1, error.message),
    }
}

fn as_switch(value: &Pod) -> Option<bool> {
    match value {
        Pod::Boolean(value) => Some(*value),
        Pod::String(text) => match &*text.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => None,
        },
        _ => None,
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
