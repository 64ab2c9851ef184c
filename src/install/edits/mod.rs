//! A user's edit of a slot as three texts: what gstack wrote, what is on disk, and what the pack wants now.

mod added;
mod base;
mod carry;

use std::collections::HashMap;
use std::sync::Arc;

pub use added::added_files;
pub use carry::carry;
use serde_json::Value;

use super::{Plan, Step};
use crate::files::{self, Digest};
use crate::pack::{Header, markdown};
use crate::slot::{Content, Part, hashes_of};
use crate::{json, limits, text};

/// Texts that gstack once wrote, by the hash in their records. They have LF line endings.
pub type Bases = HashMap<Digest, String>;

/// The three texts of an edit. All have LF line endings.
pub struct Versions {
    /// What gstack wrote. `None` if that cannot be found any more.
    pub base: Option<String>,
    pub edited: String,
    pub wanted: String,
    /// The hash in the record of what gstack wrote.
    pub base_hash: Digest,
    pub form: Form,
    has_crlf: bool,
}

/// How a slot's content reads as text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    File,
    Section,
    /// An entry of a JSON or TOML file, as JSON with sorted keys.
    Entry,
}

impl Form {
    pub fn of(step: &Step) -> Self {
        match step.slot.part.as_deref() {
            None => Self::File,
            Some(Part::Section(_)) => Self::Section,
            Some(_) => Self::Entry,
        }
    }

    /// `None` for a file that is not text, or is too large to compare by lines.
    pub fn text_of(self, content: &Content) -> Option<String> {
        match content {
            Content::File(blob) => Some(file_text(&blob.bytes().ok()?)?.replace("\r\n", "\n")),
            Content::Part(part) => self.text_of_value(&part.value),
        }
    }

    fn text_of_value(self, value: &Value) -> Option<String> {
        if self == Self::Section {
            return Some(format!("{}\n", json::text(value)));
        }
        let mut sorted = value.clone();
        sorted.sort_all_objects();
        Some(serde_json::to_string_pretty(&sorted).ok()? + "\n")
    }

    fn hash_of(self, text: &str) -> Option<Digest> {
        Some(match self {
            Self::File => Digest::of(text.as_bytes()),
            Self::Section => Content::section(text).hashes().lf,
            Self::Entry => hashes_of(&serde_json::from_str(text).ok()?).lf,
        })
    }
}

fn file_text(bytes: &[u8]) -> Option<&str> {
    text::decode(bytes).ok().filter(|text| text.len() as u64 <= limits::MERGE_BYTES)
}

impl Versions {
    /// For an edited slot. `None` where it is not text.
    pub fn of(plan: &Plan, step: &Step, bases: &Bases) -> Option<Self> {
        let form = Form::of(step);
        let on_disk = match &step.disk.present()?.value {
            Some(value) => form.text_of_value(value)?,
            None => file_text(&files::read_bounded(&step.real, limits::MERGE_BYTES).ok()?)?.into(),
        };
        let (edited, wanted) = (on_disk.replace("\r\n", "\n"), form.text_of(step.wanted.as_ref()?)?);
        let base_hash = plan.last_written(step)?;
        let is_base = |text: &str| form.hash_of(text) == Some(base_hash);
        let base = match bases.get(&base_hash) {
            Some(known) => Some(known.clone()),
            None if is_base(&wanted) => Some(wanted.clone()),
            None => base::rebuild(&edited, &wanted, is_base),
        };
        Some(Self { base, edited, wanted, base_hash, form, has_crlf: on_disk.contains("\r\n") })
    }

    /// The pack's version with the edit made in it. `None` where both change the same or neighbouring lines.
    pub fn merged(&self) -> Option<String> {
        diffy::merge(self.base.as_ref()?, &self.edited, &self.wanted).ok()
    }

    /// What the slot holds after a merge. Two changes that are far apart can still break a file together, as when both
    /// add one key to its header.
    pub fn merged_content(&self, step: &Step) -> Option<Content> {
        let merged = self.merged()?;
        match (self.form, step.wanted.as_ref()?) {
            (Form::File, Content::File(blob)) => {
                let path = step.slot.file.as_str();
                let were_both_readable = || is_readable(path, &self.edited) && is_readable(path, &self.wanted);
                if !is_readable(path, &merged) && were_both_readable() {
                    return None;
                }
                let merged = if self.has_crlf { merged.replace('\n', "\r\n") } else { merged };
                Some(Content::File(Arc::new(blob.rewritten(merged.into()))))
            }
            (Form::Section, _) => Some(Content::section(&merged)),
            _ => serde_json::from_str(&merged).ok().map(Content::value),
        }
    }
}

fn is_readable(path: &str, text: &str) -> bool {
    match path.rsplit('.').next() {
        Some("toml") => text.parse::<toml::Table>().is_ok(),
        Some("json") => json::parse(text.as_bytes()).is_some(),
        _ => !markdown::is_markdown(path) || Header::parse(path, text.as_bytes()).is_ok(),
    }
}
