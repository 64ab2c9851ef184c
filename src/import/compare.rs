//! Compares the copies of one item that several harnesses have.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use regex::bytes::Regex;
use serde_json::{Value, json};

use super::pages::{Page, read_markdown};
use super::{Differing, Found, Origin};
use crate::files::{Blob, join};
use crate::install::diff;
use crate::pack::{Definition, Substance, markdown};
use crate::{json, secrets, text};

/// The copies of one item, each with where it lies.
pub type Copies<'a> = Vec<(Origin, &'a Definition)>;

/// The first copy that says all that the others do. `None` if they differ.
pub fn fullest<'a>(copies: &Copies<'a>) -> Option<&'a Definition> {
    let definitions = || copies.iter().map(|(_, definition)| *definition);
    definitions().find(|one| definitions().all(|other| covers(one, other)))
}

/// Hooks that several harnesses have for one event, each running its own version of one script, as `.claude/hooks/x.py`
/// and `.codex/hooks/x.py` are. As separate items, they would both run in every harness.
pub fn ports_of_one_hook<'a>(all: impl Iterator<Item = &'a Found>) -> Vec<Copies<'a>> {
    static SCRIPT: LazyLock<Regex> = LazyLock::new(|| text::regex(r#"(?:^|[ "/])\.[\w-]+/([\w./-]+)"#));
    let mut by_script = BTreeMap::<_, Vec<_>>::new();
    for found in all {
        for item in &found.items {
            if let Substance::Hook(hook) = &item.substance
                && let Some(groups) = SCRIPT.captures(json::text(&hook.handler["command"]).as_bytes())
            {
                by_script.entry((&hook.event, groups[1].to_vec())).or_default().push((found.origin.clone(), item));
            }
        }
    }
    by_script.into_values().filter(harnesses_disagree).collect()
}

/// Whether any harness has other hooks among these than another has. Hooks that do the same have the same name.
fn harnesses_disagree(hooks: &Copies) -> bool {
    let mut names_by_harness = BTreeMap::<_, BTreeSet<_>>::new();
    for (origin, hook) in hooks {
        names_by_harness.entry(&origin.harness).or_default().insert(&hook.name);
    }
    BTreeSet::from_iter(names_by_harness.into_values()).len() > 1
}

/// Whether `one` says all that `other` does, and nothing against it. A harness's copy lacks the keys that it has no use for.
fn covers(one: &Definition, other: &Definition) -> bool {
    if one.digest() == other.digest() {
        return true;
    }
    match (&one.substance, &other.substance) {
        (Substance::Page(one), Substance::Page(other)) => {
            let (Some(one), Some(other)) = (read_page(one), read_page(other)) else { return false };
            let has = |(key, value): (&String, &Value)| {
                one.values.get(key).is_some_and(|own| without_layout(key, own) == without_layout(key, value))
            };
            says_the_same(one.body.trim(), other.body.trim()) && other.values.iter().all(has)
        }
        (Substance::Skill(one), Substance::Skill(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| is_the_same_file(one, other))
        }
        // Their names say that they run the same on the same occasions.
        (Substance::Hook(one), Substance::Hook(other)) => {
            let mut keys = other.handler.as_object().into_iter().flatten();
            keys.all(|(key, value)| one.handler[key] == *value)
        }
        _ => false,
    }
}

/// In a script or a data file, any space may matter.
fn is_the_same_file((path, one): &(String, Arc<Blob>), (other_path, other): &(String, Arc<Blob>)) -> bool {
    if path != other_path {
        return false;
    }
    if one.hashes.lf == other.hashes.lf {
        return true;
    }
    let (Some(one), Some(other)) = (read_text(one), read_text(other)) else { return false };
    markdown::is_markdown(path) && says_the_same(&one, &other)
}

/// Whether two Markdown texts differ at most in what editors trim: spaces that end a line, and blank lines that end the text.
fn says_the_same(one: &str, other: &str) -> bool {
    one.trim_end().lines().map(str::trim_end).eq(other.trim_end().lines().map(str::trim_end))
}

fn read_text(blob: &Blob) -> Option<String> {
    Some(text::clean(str::from_utf8(&blob.bytes().ok()?).ok()?))
}

fn read_page(blob: &Blob) -> Option<Page> {
    let (_, page) = read_markdown(read_text(blob)?, "").ok()?;
    Some(page)
}

/// A header's value as a list, without its spacing. Tools may be named in any order, as a list or with commas.
fn without_layout(key: &str, value: &Value) -> Vec<String> {
    let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let texts: Vec<_> =
        values.iter().map(|value| value.as_str().map_or_else(|| value.to_string(), text::squeeze)).collect();
    if !key.to_ascii_lowercase().ends_with("tools") {
        return texts;
    }
    let mut tools: Vec<_> = texts.iter().flat_map(|text| text.split(',')).map(|tool| tool.trim().to_owned()).collect();
    tools.sort();
    tools
}

/// The report on copies that differ.
pub fn differing(copies: &Copies) -> Result<Differing> {
    let (first_origin, first) = &copies[0];
    let (old, mut shown) = (as_files(first)?, String::new());
    for (origin, other) in &copies[1..] {
        let new = as_files(other)?;
        for path in BTreeSet::from_iter(old.keys().chain(new.keys())) {
            let (old, new) = (old.get(path).map(Vec::as_slice), new.get(path).map(Vec::as_slice));
            let (old_name, new_name) = (join(&first_origin.path, path), join(&origin.path, path));
            let label = |name: &str| format!("+++ b/{}", name.trim_start_matches('/'));
            shown += &diff::unified(&old_name, old, new).replacen(&label(&old_name), &label(&new_name), 1);
        }
    }
    let origins = copies.iter().map(|(origin, _)| origin.clone()).collect();
    Ok(Differing { kind: first.kind, name: first.name.clone(), copies: origins, diff: secrets::mask(shown) })
}

/// What there is to compare, by its path in a skill. Any other item is one file with an empty path.
fn as_files(item: &Definition) -> Result<BTreeMap<String, Vec<u8>>> {
    let bytes = match &item.substance {
        Substance::Skill(files) => {
            return files.iter().map(|(path, blob)| Ok((path.clone(), blob.bytes()?.into_owned()))).collect();
        }
        Substance::Page(page) => page.bytes()?.into_owned(),
        Substance::Server(entry) => format!("{entry:#}\n").into(),
        Substance::Hook(hook) => format!("{:#}\n", json!({ "matcher": hook.matcher, "hook": hook.handler })).into(),
    };
    Ok(BTreeMap::from([(String::new(), bytes)]))
}
