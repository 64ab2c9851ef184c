//! Adds and removes single entries in a harness's JSON settings, and leaves the rest as it was written.

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::syntax_error;
use crate::text::{BOM, without_bom};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    /// The keys that lead to its list.
    pub list: Vec<String>,
    pub value: Value,
}

/// What gstack has put into one settings file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Owned {
    pub entries: Vec<Entry>,
    /// The lists and objects that were not there before. No keys stands for the file itself.
    pub created: Vec<Vec<String>>,
}

/// Makes `wanted` the entries that gstack has in the file. `None` is a file that does not exist.
pub fn edit(text: Option<&str>, owned: &mut Owned, wanted: &[Entry]) -> Result<Option<String>> {
    let written = text.unwrap_or("{}\n");
    let root = CstRootNode::parse(without_bom(written), &ParseOptions::default())
        .map_err(|error| syntax_error(&error, written, error.line_display()))?;
    let top = root.object_value_or_create().context("it is not a JSON object")?;
    for entry in owned.entries.extract_if(.., |entry| !wanted.contains(entry)) {
        let list = entry.list.split_last().and_then(|(key, above)| object_at(&top, above)?.array_value(key));
        if let Some(item) = list.and_then(|list| {
            list.elements().into_iter().rfind(|item| item.to_serde_value().as_ref() == Some(&entry.value))
        }) {
            item.remove();
        }
    }
    owned.created.extend((text.is_none() && !owned.created.contains(&Vec::new())).then(Vec::new));
    wanted.iter().try_for_each(|entry| add(&top, entry, owned))?;

    owned.created.sort_by_key(|keys| std::cmp::Reverse(keys.len()));
    let is_empty = |value: Option<Value>| {
        value.is_some_and(|value| value == serde_json::json!([]) || value == serde_json::json!({}))
    };
    for (key, above) in owned.created.iter().filter_map(|keys| keys.split_last()) {
        let property = object_at(&top, above).and_then(|object| object.get(key));
        if let Some(property) =
            property.filter(|property| is_empty(property.value().and_then(|value| value.to_serde_value())))
        {
            property.remove();
        }
    }
    let is_gone =
        owned.created.contains(&Vec::new()) && root.to_string().split_whitespace().collect::<String>() == "{}";
    Ok((!is_gone).then(|| format!("{}{root}", if written.starts_with(BOM) { BOM } else { "" })))
}

/// An entry that the user has already stays theirs.
fn add(top: &CstObject, entry: &Entry, owned: &mut Owned) -> Result<()> {
    let mut object = top.clone();
    for (depth, key) in entry.list.iter().enumerate() {
        let keys = &entry.list[..=depth];
        if object.get(key).is_none() && !owned.created.iter().any(|created| created == keys) {
            owned.created.push(keys.into());
        }
        if depth + 1 < entry.list.len() {
            object =
                object.object_value_or_create(key).with_context(|| format!("`{}` is not an object", keys.join(".")))?;
            continue;
        }
        let list = object.array_value_or_create(key).with_context(|| format!("`{}` is not a list", keys.join(".")))?;
        if list.elements().iter().all(|item| item.to_serde_value().as_ref() != Some(&entry.value)) {
            list.append(to_input(&entry.value));
            owned.entries.extend((!owned.entries.contains(entry)).then(|| entry.clone()));
        }
    }
    Ok(())
}

fn object_at(top: &CstObject, keys: &[String]) -> Option<CstObject> {
    keys.iter().try_fold(top.clone(), |object, key| object.object_value(key))
}

fn to_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_input).collect()),
        Value::Object(map) => {
            CstInputValue::Object(map.iter().map(|(key, value)| (key.clone(), to_input(value))).collect())
        }
    }
}
