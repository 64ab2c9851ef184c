//! Tables of a TOML file.
//!
//! toml_edit finds them, but does not write them: it would change line endings and reorder dotted keys elsewhere.

use std::ops::Range;

use anyhow::{Result, bail};
use serde_json::Value;
use toml_edit::{Item, Table};

use super::blocks;
use super::document::{Format, Object};
use crate::error::syntax_error;

pub struct Toml;

impl Format for Toml {
    fn read(&self, text: &str) -> Result<Object> {
        // The parser's own message quotes the line, which may hold a secret.
        let table: toml::Table = toml::from_str(text).map_err(|error: toml::de::Error| {
            let line =
                text[..text.floor_char_boundary(error.span().unwrap_or_default().start)].matches('\n').count() + 1;
            syntax_error(format!("line {line}: {}", error.message()), text, line)
        })?;
        Ok(serde_json::from_value(serde_json::to_value(table)?)?)
    }

    fn write(&self, text: &str, old: &Object, new: &Object) -> Result<String> {
        let mut changes = Changes { text, cuts: Vec::new(), prepended: Vec::new(), appended: Vec::new() };
        changes.compare(toml_edit::Document::parse(text)?.as_table(), &[], old, new)?;
        let mut edited = text.to_owned();
        // From the end, so that the earlier ranges stay true.
        changes.cuts.sort_by_key(|(lines, _)| std::cmp::Reverse(lines.start));
        for (lines, block) in changes.cuts {
            let lines = lines.start..lines.end.min(edited.len());
            match block {
                Some(block) => blocks::replace(&mut edited, lines, &block),
                None => blocks::remove(&mut edited, lines),
            }
        }
        for line in changes.prepended {
            blocks::prepend(&mut edited, &line);
        }
        for block in changes.appended {
            blocks::append(&mut edited, &block);
        }
        Ok(edited)
    }
}

/// The changes to whole lines that make a text read as a new value.
struct Changes<'a> {
    text: &'a str,
    /// Lines that go, each with the block that takes their place.
    cuts: Vec<(Range<usize>, Option<String>)>,
    /// Keys at the top of the file, where no header stands above them.
    prepended: Vec<String>,
    appended: Vec<String>,
}

impl Changes<'_> {
    fn compare(&mut self, table: &Table, keys: &[&str], old: &Object, new: &Object) -> Result<()> {
        for (key, item) in table.iter().filter(|(key, _)| old.get(*key) != new.get(*key)) {
            let keys = [keys, &[key]].concat();
            match (item, &old[key], new.get(key)) {
                (Item::Table(inner), Value::Object(old), Some(Value::Object(new)))
                    if differ_only_in_tables(old, new) =>
                {
                    self.compare(inner, &keys, old, new)?;
                }
                (Item::ArrayOfTables(tables), Value::Array(old), Some(Value::Array(new))) => {
                    let (fates, added) = super::json::align(old, new);
                    for ((table, old), new) in tables.iter().zip(old).zip(fates) {
                        if new != Some(old) {
                            let block = new.map(|new| block(&keys, Value::Array(vec![new.clone()]))).transpose()?;
                            self.cut(lines_of_table(self.text, table), block);
                        }
                    }
                    if !added.is_empty() {
                        self.appended.push(block(&keys, added.into())?);
                    }
                }
                (Item::Table(inner), _, Some(new)) if !inner.is_dotted() => {
                    self.cut(lines_of_table(self.text, inner), Some(block(&keys, new.clone())?));
                }
                (_, _, None) => self.cut(lines_of_item(self.text, table, key), None),
                _ => bail!("`{0}` is written inline; give it a header such as [{0}]", keys.join(".")),
            }
        }
        for (key, value) in new.iter().filter(|(key, _)| !old.contains_key(*key)) {
            if keys.is_empty() && !is_table(value) {
                self.prepended.push(toml::to_string(&Object::from_iter([(key.clone(), value.clone())]))?);
            } else {
                self.appended.push(block(&[keys, &[key]].concat(), value.clone())?);
            }
        }
        Ok(())
    }

    /// Removes `lines`, and puts `block` where the first of them was. Comments between them are a person's, and stay.
    fn cut(&mut self, mut lines: Vec<Range<usize>>, mut block: Option<String>) {
        lines.sort_by_key(|lines| lines.start);
        let runs = lines.chunk_by(|a, b| self.text[a.end..b.start].trim().is_empty());
        let runs: Vec<_> = runs.map(|run| run[0].start..run[run.len() - 1].end).collect();
        self.cuts.extend(runs.into_iter().map(|run| (run, block.take())));
    }
}

fn is_table(value: &Value) -> bool {
    value.is_object() || value.as_array().is_some_and(|list| !list.is_empty() && list.iter().all(Value::is_object))
}

fn differ_only_in_tables(old: &Object, new: &Object) -> bool {
    let is_kept = |from: &Object, to: &Object| {
        from.iter()
            .all(|(key, value)| to.get(key) == Some(value) || is_table(value) || *value == Value::Array(Vec::new()))
    };
    is_kept(old, new) && is_kept(new, old)
}

/// A value with the headers that lead to it.
fn block(keys: &[&str], value: Value) -> Result<String> {
    if !is_table(&value) {
        bail!("`{}` is no table, and in TOML gstack owns only tables", keys.join("."));
    }
    let nested = keys.iter().rev().fold(value, |value, key| Object::from_iter([((*key).into(), value)]).into());
    Ok(toml::to_string(&nested)?)
}

fn lines_of_table(text: &str, table: &Table) -> Vec<Range<usize>> {
    let mut lines: Vec<_> = table.iter().flat_map(|(key, _)| lines_of_item(text, table, key)).collect();
    if !table.is_implicit()
        && !table.is_dotted()
        && let Some(span) = table.span()
    {
        lines.push(blocks::lines_of(text, span.start..span.start));
    }
    lines
}

fn lines_of_item(text: &str, table: &Table, key: &str) -> Vec<Range<usize>> {
    match table.get_key_value(key) {
        Some((_, Item::Table(inner))) => lines_of_table(text, inner),
        Some((_, Item::ArrayOfTables(tables))) => tables.iter().flat_map(|table| lines_of_table(text, table)).collect(),
        Some((key, Item::Value(value))) => match (key.span(), value.span()) {
            (Some(key), Some(value)) => vec![blocks::lines_of(text, key.start..value.end)],
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}
