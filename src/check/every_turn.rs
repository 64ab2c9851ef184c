//! What a pack puts into a model's context on every turn: the names and descriptions that the harness shows the model,
//! and the rules that always hold. What hooks print and what servers offer is known only once they run.

use rayon::prelude::*;

use super::cost::Size;
use crate::adapter::Adapter;
use crate::files::{Blob, split};
use crate::json;
use crate::pack::header::HIDE_KEY;
use crate::pack::{ENTRY_FILE, Header, Kind};
use crate::render::{Output, Placed};
use crate::slot::{Content, Slot};

pub fn cost(adapter: &Adapter, output: &Output) -> Size {
    Size::of(output.items.par_iter().map(|item| item_bytes(adapter, item)).sum())
}

pub fn item_bytes(adapter: &Adapter, item: &Placed) -> usize {
    item.slots.iter().filter_map(|(slot, content)| slot_bytes(adapter, item, slot, content)).sum()
}

/// A hidden skill costs nothing, unless the harness has no way to hide it.
pub fn skill_bytes(adapter: &Adapter, name: &str, header: &Header) -> usize {
    let can_hide = adapter.header.hide.is_some() || adapter.header.keys.iter().any(|key| key == HIDE_KEY);
    if can_hide && is_hidden(header) { 0 } else { listed_bytes(name, header) }
}

/// The bytes of an item's entry in the list that the harness shows the model.
pub fn listed_bytes(name: &str, header: &Header) -> usize {
    name.len() + header.get("description").map_or(0, str::len)
}

/// `None` for a slot that the model does not see until the item is used.
fn slot_bytes(adapter: &Adapter, item: &Placed, slot: &Slot, content: &Content) -> Option<usize> {
    let page = match content {
        Content::File(page) => page,
        Content::Part(section) if item.kind == Kind::Rule => return Some(json::text(&section.value).len()),
        Content::Part(_) => return None,
    };
    if let Some(folder) = &item.skill_folder {
        if split(slot.file.as_str()) != (&folder.installed, ENTRY_FILE) {
            return None;
        }
        return Some(skill_bytes(adapter, &item.name, &header_of(page)?));
    }
    match item.kind {
        Kind::Agent if slot.file.as_str().ends_with(".toml") => {
            let values: toml::Table = toml::from_slice(&page.bytes().ok()?).ok()?;
            Some(item.name.len() + values.get("description")?.as_str()?.len())
        }
        Kind::Agent => Some(listed_bytes(&item.name, &header_of(page)?)),
        // Only a harness that shows its commands to the model has a key to hide one.
        Kind::Command if adapter.commands.as_ref()?.file.takes(HIDE_KEY) => {
            let header = header_of(page)?;
            if is_hidden(&header) { None } else { Some(listed_bytes(&item.name, &header)) }
        }
        Kind::Rule => rule_file_bytes(adapter, page),
        _ => None,
    }
}

/// `None` for a rule that is for some paths only, since the harness loads it only with those.
fn rule_file_bytes(adapter: &Adapter, page: &Blob) -> Option<usize> {
    let files = adapter.rules.as_ref()?.files.as_ref()?;
    let bytes = page.bytes().ok()?;
    let header = Header::parse("", &bytes).ok()?;
    let globs = header.to_json().remove(&files.globs_key);
    let always_holds = globs.is_none() || globs.as_ref() == files.without_globs.get(&files.globs_key);
    if always_holds { Some(bytes.len() - header.text.len()) } else { None }
}

pub fn header_of(page: &Blob) -> Option<Header> {
    Header::parse("", &page.bytes().ok()?).ok()
}

fn is_hidden(header: &Header) -> bool {
    header.switch(HIDE_KEY) == Some(true)
}
