use std::collections::HashMap;

use gray_matter::Pod;

use crate::check::document::Document;
use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;
use crate::pack::Header;
use crate::pack::header::SWITCHES;

rule! {
    /// A standard key or a switch holds the wrong kind of value.
    ///
    /// `name`, `description`, `license` and `compatibility` are text, `allowed-tools` is text or a list, and `metadata` maps
    /// text to text. YAML reads `1.10` as the number 1.1 and `[draft]` as a list, so such text needs quotes. A value in
    /// `metadata` is only a warning.
    ///
    /// Bad, in `skills/pdf/SKILL.md`:
    ///
    /// ```markdown
    /// ---
    /// name: pdf
    /// description: Fills in PDF forms.
    /// metadata:
    ///   version: 1.10
    /// ---
    /// Fill in the form.
    /// ```
    ///
    /// Good:
    ///
    /// ```markdown
    /// ---
    /// name: pdf
    /// description: Fills in PDF forms.
    /// metadata:
    ///   version: "1.10"
    /// ---
    /// Fill in the form.
    /// ```
    name: "wrong-type", Error, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    let Some((entry, header)) = unit.entry() else { return };
    for (key, value) in &header.values {
        let is_a_switch = SWITCHES.iter().any(|(switch, _)| switch == key);
        let (wanted, help) = match (key.as_str(), value) {
            (_, Pod::Null) => continue,
            ("metadata", Pod::Hash(metadata)) => {
                check_metadata(entry, header, metadata, found);
                continue;
            }
            ("metadata", _) => ("a map", "put `key: \"value\"` lines below it, indented"),
            _ if is_a_switch && header.switch(key).is_none() => ("a boolean", "write true or false"),
            (_, Pod::String(_)) | ("allowed-tools", Pod::Array(_)) => continue,
            ("name" | "description" | "license" | "compatibility" | "allowed-tools", _) => {
                ("text", "put the value in double quotes")
            }
            _ => continue,
        };
        let message = format!("`{key}` is {}, not {wanted}", kind(value));
        found.push(entry.fault(RULE.name, header.span(key), message).help(help));
    }
}

/// Only a number with a fraction reads back as other text.
fn check_metadata(page: &Document, header: &Header, metadata: &HashMap<String, Pod>, found: &mut Vec<Diagnostic>) {
    let numbers: Vec<_> = metadata.iter().filter(|(_, value)| matches!(value, Pod::Float(_))).collect();
    if numbers.is_empty() {
        return;
    }
    let mut spans = HashMap::new();
    for entry in header.entries().into_iter().filter(|entry| entry.indent > 0) {
        spans.entry(&header.text[entry.key]).or_insert(entry.value);
    }
    let whole = header.span("metadata");
    for (key, _) in numbers {
        let span = spans.get(key.as_str()).unwrap_or(&whole).clone();
        let message = format!("`metadata.{key}` is a number, so its digits may change");
        found.push(page.fault(RULE.name, span, message).help("put it in quotes").warning());
    }
}

fn kind(value: &Pod) -> &'static str {
    match value {
        Pod::Null | Pod::String(_) => "text",
        Pod::Integer(_) | Pod::Float(_) => "a number",
        Pod::Boolean(_) => "a boolean",
        Pod::Array(_) => "a list",
        Pod::Hash(_) => "a map",
    }
}
