//! A package shares no file with anybody, so the entries and sections of each file are gathered, and the file is written whole.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use crate::files::RelPath;
use crate::render::Output;
use crate::render::runnable::whole_file;
use crate::slot::{Content, Part, Slot};

/// The files that are made of parts, by their paths in the package.
pub struct SharedFiles {
    json: BTreeMap<String, Value>,
    text: BTreeMap<String, Vec<String>>,
}

impl SharedFiles {
    pub fn new<'a>(manifests: impl Iterator<Item = (&'a RelPath, Value)>) -> Self {
        Self { json: manifests.map(|(path, json)| (path.to_string(), json)).collect(), text: BTreeMap::new() }
    }

    /// Takes every part out of the output's items.
    pub fn take_parts(&mut self, output: &mut Output) {
        for item in &mut output.items {
            for (slot, content) in item.slots.extract_if(.., |(slot, _)| slot.part.is_some()) {
                if let (Some(part), Some(value)) = (&slot.part, content.as_value()) {
                    self.add(slot.file.as_str(), part, value.clone());
                }
            }
        }
    }

    fn add(&mut self, file: &str, part: &Part, value: Value) {
        if let Part::Section(_) = part {
            self.text.entry(file.into()).or_default().push(crate::json::text(&value).trim().into());
            return;
        }
        let mut place = self.json.entry(file.into()).or_default();
        for key in part.keys() {
            if !place.is_object() {
                *place = json!({});
            }
            place = &mut place[key];
        }
        match (part, place) {
            (Part::Element { .. }, Value::Array(entries)) => entries.push(value),
            (Part::Element { .. }, place) => *place = json!([value]),
            (_, place) => *place = value,
        }
    }

    pub fn into_slots(self) -> Result<Vec<(Slot, Content)>> {
        let json = self.json.into_iter().map(|(path, json)| whole_file(path, format!("{json:#}\n")));
        let text = self.text.into_iter().map(|(path, sections)| whole_file(path, sections.join("\n\n") + "\n"));
        json.chain(text).collect()
    }
}
