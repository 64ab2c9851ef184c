//! Reads version 1 of the extras, which was a format of its own with absolute paths, as installs.

use std::collections::BTreeMap;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;
use serde_json::Value;

use super::read::TAKE_OUT;
use super::{InFile, Install, Manifest, Record};
use crate::config::Scope;
use crate::files::{self, Digest, RelPath};
use crate::install::Store;
use crate::slot::{Content, Created, Document, KeyPath, Part, Slot, Syntax};
use crate::{limits, render, stored};

#[derive(Deserialize)]
struct Extras {
    version: u32,
    chosen: Vec<Choice>,
    settings: BTreeMap<Utf8PathBuf, Settings>,
    /// The files that gstack wrote whole, each with its text.
    files: BTreeMap<Utf8PathBuf, String>,
}

#[derive(Deserialize)]
struct Choice {
    pack: String,
    harness: String,
    root: Utf8PathBuf,
    router: String,
    extra: String,
}

#[derive(Deserialize)]
struct Settings {
    entries: Vec<Entry>,
    /// The lists and objects that were not there before. No keys stands for the file itself.
    created: Vec<KeyPath>,
}

#[derive(Deserialize)]
struct Entry {
    list: KeyPath,
    value: Value,
}

/// The scope's file of that version with what it holds, if there is one.
pub fn read(store: &Store, manifest: &Manifest) -> Result<Option<(Utf8PathBuf, Vec<Install>)>> {
    let Some((path, extras)) = find(store)? else { return Ok(None) };
    let mut owned: Vec<BTreeMap<Slot, Record>> = Vec::new();
    for choice in &extras.chosen {
        owned.push(owned_by(store, &extras, choice)?);
    }
    add_unclaimed(&extras, &mut owned)?;
    let install = |(choice, records): (&Choice, &BTreeMap<Slot, Record>)| {
        let (pack, harness, extra) = (choice.pack.clone(), choice.harness.clone(), Some(choice.extra.clone()));
        Install { pack, harness, extra, root: root_now(store, manifest, choice), ..Install::default() }
            .with_records(records.iter().map(|(slot, record)| (slot, record.clone())), None)
    };
    Ok(Some((path, extras.chosen.iter().zip(&owned).map(install).collect())))
}

fn find(store: &Store) -> Result<Option<(Utf8PathBuf, Extras)>> {
    let name = match store.site.scope {
        _ if store.is_build() => return Ok(None),
        Scope::User => "user".into(),
        Scope::Project => Digest::of(store.site.base.as_str().as_bytes()).short(),
    };
    let folder = store.places.user.state("extras")?;
    let own = folder.join(format!("{name}.json"));
    if let Some(extras) = parse(&own)? {
        return Ok(Some((own, extras)));
    }
    // A project's file is named for where the project was.
    for path in
        files::entries(&folder).filter(|path| store.site.scope == Scope::Project && !path.ends_with("user.json"))
    {
        if let Ok(Some(extras)) = parse(&path)
            && was_moved_here(store, &extras)
        {
            return Ok(Some((path, extras)));
        }
    }
    Ok(None)
}

fn parse(path: &Utf8Path) -> Result<Option<Extras>> {
    let Some(bytes) = files::read_optional(path, limits::STORED_BYTES)? else { return Ok(None) };
    stored::parse_json(path, &bytes, 1, |extras: &Extras| extras.version, TAKE_OUT).map(Some)
}

/// Whether the files that it names are gone from their old place, and this project's hold all that was written there.
fn was_moved_here(store: &Store, extras: &Extras) -> bool {
    let text_here = |old: &Utf8Path| {
        let choice = extras.chosen.iter().find(|choice| old.starts_with(&choice.root))?;
        let root = store.adapters.find(&choice.harness)?.root(store.places, Scope::Project).ok()?;
        let text = files::read_text(&root.join(old.strip_prefix(&choice.root).ok()?), limits::SHARED_BYTES).ok()?;
        (!old.exists()).then_some(text)
    };
    let holds_entries = |(old, settings): (&Utf8PathBuf, &Settings)| {
        let Ok(document) = Document::parse(Syntax::Json, text_here(old)) else { return false };
        settings.entries.iter().all(|Entry { list, value }| {
            document
                .values_at(&Part::Element { list: list.clone(), id: String::new() })
                .is_ok_and(|values| values.contains(value))
        })
    };
    let holds_text = |(old, text): (&Utf8PathBuf, &String)| text_here(old).is_some_and(|here| here.contains(text));
    extras.settings.len() + extras.files.len() > 0
        && extras.settings.iter().all(holds_entries)
        && extras.files.iter().all(holds_text)
}

/// The project or the home folder may have moved since. The manifest, whose roots are relative, then knows the harness's folder.
fn root_now(store: &Store, manifest: &Manifest, choice: &Choice) -> String {
    let root = store.root_name(&choice.root);
    let same_pack =
        manifest.installs.iter().filter(|install| install.pack == choice.pack && install.harness == choice.harness);
    let roots: Vec<_> = same_pack.map(|install| &install.root).collect();
    if roots.contains(&&root) {
        return root;
    }
    roots.into_iter().find(|relative| choice.root.ends_with(relative)).cloned().unwrap_or(root)
}

/// The slots that a choice stands for, as far as the file says that gstack wrote them.
fn owned_by(store: &Store, extras: &Extras, choice: &Choice) -> Result<BTreeMap<Slot, Record>> {
    let mut owned = BTreeMap::new();
    let Some(adapter) = store.adapters.find(&choice.harness) else { return Ok(owned) };
    let output = render::extra(&choice.extra, &choice.router, adapter, store.site.scope, &choice.root)?;
    for (slot, content) in output.slots() {
        let path = choice.root.join(slot.file.as_str());
        let record = match slot.part.as_deref() {
            Some(Part::Section(_)) => extras.files.get(&path).map(|text| unmarked_section(text)),
            Some(Part::Element { list, .. }) => extras.settings.get(&path).and_then(|settings| {
                let is_it = |entry: &&Entry| entry.list == *list && Some(&entry.value) == content.as_value();
                Some(element(settings, settings.entries.iter().find(is_it)?))
            }),
            _ => None,
        };
        owned.extend(record.map(|record| (slot.clone(), record)));
    }
    Ok(owned)
}

/// Gives an entry that no adapter asks for any more to a choice in its folder, so that it is taken out.
fn add_unclaimed(extras: &Extras, owned: &mut [BTreeMap<Slot, Record>]) -> Result<()> {
    for (path, settings) in &extras.settings {
        let inside = |choice: &Choice| path.strip_prefix(&choice.root).ok().map(Utf8Path::to_string);
        let Some((at, file)) = extras.chosen.iter().enumerate().find_map(|(at, choice)| Some((at, inside(choice)?)))
        else {
            continue;
        };
        for entry in &settings.entries {
            let record = element(settings, entry);
            if owned.iter().flat_map(BTreeMap::values).all(|known| known.sha256 != record.sha256) {
                let part = Part::Element { list: entry.list.clone(), id: entry.value.to_string() };
                owned[at].insert(Slot::part(RelPath::try_from(file.clone())?, part), record);
            }
        }
    }
    Ok(())
}

fn unmarked_section(text: &str) -> Record {
    let content = Content::section(text);
    let created = Created { file: true, from_depth: Some(0) };
    let in_file = InFile { created, value: content.as_value().cloned(), lookalikes: Vec::new() };
    Record { in_file: Some(Box::new(in_file)), ..Record::of(&content) }
}

fn element(settings: &Settings, entry: &Entry) -> Record {
    let from_depth = settings.created.iter().filter(|keys| entry.list.starts_with(keys)).map(Vec::len).min();
    let created = Created { file: from_depth == Some(0), from_depth };
    let value = entry.value.is_object().then(|| entry.value.clone());
    let in_file = InFile { created, value, lookalikes: Vec::new() };
    Record { in_file: Some(Box::new(in_file)), ..Record::of(&Content::value(entry.value.clone())) }
}
