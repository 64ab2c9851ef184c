//! Writes imported items into a pack's folder.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result};
use camino::Utf8Path;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::Merged;
use crate::files::{self, Access, Blob, Boundary, Expected, SharedText, Writer, join, shown};
use crate::limits;
use crate::pack::{Definition, Definitions, Kind, SPEC_FILE, Substance};
use crate::slot::{Created, Document, Edit, Part, Syntax};

const SPEC: &str = "# Made by `gstack import`. Edit the items here, then run `gstack install`.\n";

/// `folder` has its links resolved. No link in it leads a write out of it.
pub fn write(folder: &Utf8Path, merged: &Merged) -> Result<()> {
    let boundary = Boundary::Project(folder.into());
    if !folder.join(SPEC_FILE).exists() {
        files::write_state(&boundary.resolve(&folder.join(SPEC_FILE))?, SPEC.as_bytes())?;
    }
    write_files(folder, &boundary, merged)?;
    for_each_entry_file(folder, merged, |path, edits| files::edit(path, |text| edited(text, edits)))
}

/// Fails if the hooks and servers would take the pack past a limit, since no command could load it then.
pub fn check_limits(folder: &Utf8Path, merged: &Merged, in_pack: &Definitions) -> Result<()> {
    let is_an_entry = |item: &&Definition| matches!(item.kind, Kind::Mcp | Kind::Hook);
    let after_writing = in_pack.values().chain(&merged.written).filter(is_an_entry).count();
    let count = after_writing.saturating_sub(merged.removed.iter().filter(is_an_entry).count());
    limits::require_entries(count).context("cannot write the pack")?;
    for Entry { part, value, .. } in merged.written.iter().filter_map(entry_of) {
        limits::require(&format!("`{part}`"), value.to_string().len(), limits::ENTRY_BYTES)?;
        limits::require("a matcher", crate::json::text(&value["matcher"]).len(), limits::PATTERN_BYTES)?;
    }
    for_each_entry_file(folder, merged, |path, edits| {
        let text = edited(&SharedText::read(path)?.text.unwrap_or_default(), edits)?;
        limits::require("it", text.len(), limits::CONFIG_BYTES)?;
        // A harness's settings may be nested deeper than a plugin's files.
        let as_a_plugins = serde_json::from_str::<Value>(crate::text::without_bom(&text));
        as_a_plugins.map(drop).map_err(|error| anyhow::anyhow!(limits::naming_depth(error)))
    })
}

/// Writes the skills and the pages.
fn write_files(pack: &Utf8Path, boundary: &Boundary, merged: &Merged) -> Result<()> {
    let new_files: Vec<_> = merged.written.iter().flat_map(files_of).collect();
    // A file that leaves may be in the way of a new folder, and a folder in the way of a new file.
    let kept: HashSet<_> = new_files.iter().map(|(path, _)| path).collect();
    for (path, _) in merged.removed.iter().flat_map(files_of).filter(|(path, _)| !kept.contains(path)) {
        files::remove_optional(&pack.join(&path))?;
        for folder in Utf8Path::new(&path).ancestors().skip(1) {
            if folder.as_str().is_empty() || std::fs::remove_dir(pack.join(folder)).is_err() {
                break;
            }
        }
    }

    let mut by_folder = BTreeMap::<_, Vec<_>>::new();
    for (path, blob) in &new_files {
        let (folder, name) = files::split(path);
        by_folder.entry(folder).or_default().push((name, *blob));
    }
    by_folder.par_iter().try_for_each(|(folder, files)| copy_into(&pack.join(folder), files, boundary))
}

fn copy_into(folder: &Utf8Path, files: &[(&str, &Blob)], boundary: &Boundary) -> Result<()> {
    let folder = boundary.resolve(folder)?;
    fs_err::create_dir_all(&folder)?;
    for (name, blob) in files {
        let mut path = folder.join(name);
        if path.is_symlink() {
            path = boundary.resolve(&path)?;
        }
        Writer::new(&path, Expected::Anything).access(Access::AtMost(blob.mode)).write(&blob.bytes()?)?;
    }
    Ok(())
}

/// Calls `visit` with each file that lists servers or hooks, and all the edits that it needs.
fn for_each_entry_file(
    pack: &Utf8Path,
    merged: &Merged,
    visit: impl Fn(&Utf8Path, &[Edit]) -> Result<()>,
) -> Result<()> {
    let boundary = Boundary::Project(pack.into());
    let removed: Vec<_> = merged.removed.iter().filter_map(entry_of).collect();
    let written: Vec<_> = merged.written.iter().filter_map(entry_of).collect();
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    let created = Created::default();
    for Entry { file, part, value } in &removed {
        by_file.entry(file).or_default().push(Edit { part, old: Some(value), new: None, created });
    }
    for Entry { file, part, value } in &written {
        by_file.entry(file).or_default().push(Edit { part, old: None, new: Some(value), created });
    }
    for (file, edits) in by_file {
        let path = boundary.resolve(&pack.join(file))?;
        visit(&path, &edits).with_context(|| format!("cannot add to {}", shown(&path)))?;
    }
    Ok(())
}

fn edited(text: &str, edits: &[Edit]) -> Result<String> {
    let document = Document::parse(Syntax::Json, Some(text.into()))?;
    // A pack may list its servers or hooks with no key around them, and a new key would hide those.
    let key = &edits[0].part.keys()[0];
    let has_key = !document.values_at(&Part::Key(vec![key.clone()]))?.is_empty();
    anyhow::ensure!(has_key || !text.contains('"'), "put its entries under the key `{key}` first");
    Ok(document.edited(edits)?.unwrap_or_default())
}

/// An item's whole files, by their paths in the pack.
fn files_of(item: &Definition) -> Vec<(String, &Blob)> {
    match &item.substance {
        Substance::Skill(files) => files.iter().map(|(path, blob)| (join(&item.path, path), &**blob)).collect(),
        Substance::Page(page) => vec![(item.path.clone(), &**page)],
        Substance::Server(_) | Substance::Hook(_) => Vec::new(),
    }
}

/// A server or a hook, as its file in the pack lists it.
struct Entry<'a> {
    file: &'a str,
    part: Part,
    value: Value,
}

fn entry_of(item: &Definition) -> Option<Entry<'_>> {
    let (part, value) = match &item.substance {
        Substance::Skill(_) | Substance::Page(_) => return None,
        Substance::Server(entry) => (Part::Key(vec!["mcpServers".into(), item.name.clone()]), entry.clone()),
        Substance::Hook(hook) => {
            let group = match &hook.matcher {
                Some(matcher) => json!({ "matcher": matcher, "hooks": [hook.handler] }),
                None => json!({ "hooks": [hook.handler] }),
            };
            (Part::Element { list: vec!["hooks".into(), hook.event.clone()], id: item.name.clone() }, group)
        }
    };
    Some(Entry { file: &item.path, part, value })
}
