//! Leaves a harness the originals that a pack was imported from, for as long as the pack's items are as they were then.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use camino::Utf8PathBuf;
use serde_json::Value;

use super::plan::resembles;
use super::{Install, Ledger, OnConflict, Store};
use crate::files::{self, Blob, Digest, shown};
use crate::limits;
use crate::originals::{Original, Place, Role};
use crate::pack::{Collection, Definition, Definitions, Kind};
use crate::platform::Identity;
use crate::render::{Output, Placed, SkillFolder};
use crate::slot::{Content, Document, Part, Slot, Syntax, hashes_of};

/// What one harness has of its own in place of a pack's items.
#[derive(Default)]
pub struct InPlace {
    /// The items that are not translated for it, by kind and name.
    items: HashSet<(Kind, String)>,
    /// The originals that it adopts, as they are on disk.
    adopted: Vec<Placed>,
    /// The originals whose items have changed.
    superseded: Vec<(Slot, Option<Content>)>,
    /// A message for each original that no longer says what its item does.
    parted: Vec<String>,
}

/// How an original is on disk.
enum State {
    /// With what each of its slots holds.
    AsImported(Vec<(Slot, Content)>),
    Edited,
    Gone,
}

/// Compares the originals of one install with the pack and with the disk.
pub struct Survey<'a> {
    pub store: &'a Store<'a>,
    pub ledger: &'a Ledger,
    pub install: &'a Install,
    pub on_conflict: OnConflict,
    /// What the pack holds now.
    pub definitions: &'a Definitions,
}

impl Survey<'_> {
    /// `translated` is the whole pack for this harness.
    pub fn in_place(&self, all: &[Original], translated: &Output) -> Result<InPlace> {
        let own: Vec<_> = all.iter().filter(|original| original.harness == self.install.harness).collect();
        let (adapter, mut disk) = (self.store.adapter_of(self.install)?, Disk::new(self, &own));
        let by_slot: BTreeMap<_, _> =
            translated.items.iter().flat_map(|item| item.slots.iter().map(move |slot| (&slot.0, item))).collect();
        let has_hooks = self.definitions.keys().any(|(kind, _)| *kind == Kind::Hook);

        let mut in_place = InPlace::default();
        for original in own.into_iter().filter(|original| original.role != Role::Instructions) {
            let first = original.places[0].slot();
            let is_exact = by_slot.get(&first).is_some_and(|item| is_exact_translation(item, original));
            // An edited hook has another name, so a hook counts as dropped only when all are.
            let is_in_the_pack = match original.kind {
                Kind::Hook => has_hooks,
                kind => self.definitions.contains_key(&(kind, original.items[0].name.clone())),
            };
            if is_exact || !is_in_the_pack || disk.written.contains(&first) {
                continue;
            }
            let is_unchanged = self.is_unchanged(original);
            // A cloned record can name any file, so only what gstack could have written is ever adopted or replaced.
            let may_own = |place: &Place| place.sha256.is_some() && adapter.may_own(&place.slot());
            let is_adopted = original.role == Role::Adopted && original.places.iter().all(may_own);
            let state = disk.state(original)?;
            if is_adopted && !is_unchanged {
                in_place.supersede(original, state);
                continue;
            }
            let name = self.name_of(&original.places[0]);
            match state {
                State::Gone => continue,
                State::Edited if self.on_conflict == OnConflict::Force && by_slot.contains_key(&first) => continue,
                State::Edited => in_place.parted.push(edited_since(&name)),
                State::AsImported(slots) if is_adopted => {
                    in_place.adopted.push(self.as_placed(original, slots));
                    // The other hooks of a group share its slot.
                    let others = original.items[1..].iter();
                    in_place.adopted.extend(others.map(|item| Placed::new(original.kind, &item.name, Vec::new())));
                }
                State::AsImported(_) if is_unchanged => {}
                State::AsImported(_) => in_place.parted.push(changed_in_the_pack(&name)),
            }
            in_place.items.extend(original.items.iter().map(|item| (original.kind, item.name.clone())));
        }
        for original in all.iter().filter(|original| original.role == Role::Instructions) {
            in_place.parted.extend(self.note_on_instructions(original)?);
        }
        Ok(in_place)
    }

    fn is_unchanged(&self, original: &Original) -> bool {
        original.items.iter().all(|item| {
            let now = self.definitions.get(&(original.kind, item.name.clone()));
            now.is_some_and(|definition| definition.digest() == item.sha256)
        })
    }

    /// Says so where an instruction file and its copy in the pack have parted.
    fn note_on_instructions(&self, original: &Original) -> Result<Option<String>> {
        let Some(adapter) = self.store.adapters.find(&original.harness) else { return Ok(None) };
        let path = adapter.locate(self.store.places, self.store.site.scope, &original.places[0].file)?;
        if !self.definitions.contains_key(&(Kind::Rule, original.items[0].name.clone())) {
            return Ok(None);
        }
        let real = self.store.boundary.resolve(&path)?;
        let Some(bytes) = files::read_optional(&real, limits::SHARED_BYTES)? else { return Ok(None) };
        if original.places[0].sha256 != Some(digest_of_instructions(&String::from_utf8_lossy(&bytes))) {
            return Ok(Some(edited_since(shown(&path))));
        }
        Ok(if self.is_unchanged(original) { None } else { Some(changed_in_the_pack(shown(&path))) })
    }

    fn name_of(&self, place: &Place) -> String {
        let path = self.store.path(self.install, &place.file);
        match &place.part {
            Some(part) => format!("{} in {}", part.place(), shown(&path)),
            None => shown(&path).into(),
        }
    }

    fn as_placed(&self, original: &Original, slots: Vec<(Slot, Content)>) -> Placed {
        let name = &original.items[0].name;
        let mut placed = Placed::new(original.kind, name, slots);
        if let Some(skill) = self.definitions.get(&(Kind::Skill, name.clone()))
            && original.kind == Kind::Skill
        {
            let installed = files::split(original.places[0].file.as_str()).0.into();
            placed.skill_folder = Some(SkillFolder { installed, source: skill.path.clone() });
        }
        placed
    }
}

fn edited_since(name: &str) -> String {
    format!("{name} was edited after it was imported; `gstack import` takes the edit into the pack")
}

fn changed_in_the_pack(name: &str) -> String {
    format!("the pack's copy of {name} has changed, and gstack never writes the original: change it too, or delete it")
}

/// The hash of an instruction file's own text, whatever sections gstack adds to it.
pub fn digest_of_instructions(text: &str) -> Digest {
    Digest::of(crate::text::clean(&Document::without_sections(text)).trim().as_bytes())
}

/// Whether the translation gives back the original, which then needs no special care.
fn is_exact_translation(item: &Placed, original: &Original) -> bool {
    let wanted: BTreeMap<_, _> = item.slots.iter().map(|(slot, content)| (slot, content.hashes().lf)).collect();
    let is_wanted = |place: &Place| wanted.get(&place.slot()).is_some_and(|hash| place.sha256 == Some(*hash));
    wanted.len() == original.places.len() && original.places.iter().all(is_wanted)
}

impl InPlace {
    /// Lets the pack's changed item take the original's place.
    fn supersede(&mut self, original: &Original, state: State) {
        match state {
            State::AsImported(slots) => {
                self.superseded.extend(slots.into_iter().map(|(slot, content)| (slot, Some(content))));
            }
            State::Edited | State::Gone => {
                self.superseded.extend(original.places.iter().map(|place| (place.slot(), None)));
            }
        }
    }

    /// The collection without what the harness has already. `None` if that is all of it. The skills stay, since pages
    /// refer to them, and [`InPlace::add_to`] takes them out.
    pub fn rest_of(&self, collection: &Collection) -> Option<Collection> {
        if self.items.iter().all(|(kind, _)| *kind == Kind::Skill) {
            return None;
        }
        let mut rest = collection.clone();
        rest.items.retain(|item| !self.items.contains(&(item.kind(), Definition::of_item(item).name)));
        Some(rest)
    }

    /// Puts the originals into `output`, in the place of the skills that they stand for.
    pub fn add_to(self, output: &mut Output, collection: &Collection) {
        let own_skills =
            collection.skills.iter().filter(|skill| self.items.contains(&(Kind::Skill, skill.own_name.clone())));
        let names: HashSet<_> = own_skills.map(|skill| &skill.name).collect();
        output.items.retain(|item| item.kind != Kind::Skill || !names.contains(&item.name));
        output.losses.retain(|loss| loss.kind != Kind::Skill || !names.contains(&loss.name));
        // An original knows a hook by what it does, and every report knows it by its place in the pack.
        let hooks = collection.items.iter().filter(|item| item.kind() == Kind::Hook);
        let hook_names: HashMap<_, _> = hooks.map(|item| (Definition::of_item(item).name, &item.name)).collect();
        for mut placed in self.adopted {
            if let Some(name) = hook_names.get(&placed.name) {
                placed.name.clone_from(name);
            }
            output.items.push(placed);
        }
        output.is_imported = true;
        output.superseded = self.superseded;
        output.parted = self.parted;
    }
}

/// Looks at the originals of one install. Each shared file is read once.
struct Disk<'a> {
    survey: &'a Survey<'a>,
    /// The slots that gstack has written itself, where no original is left.
    written: BTreeSet<Slot>,
    /// The hashes of the entries that gstack has written.
    written_entries: HashSet<Digest>,
    /// The hashes of the entries that were imported.
    imported_entries: HashSet<Digest>,
    documents: HashMap<Utf8PathBuf, Document>,
}

impl<'a> Disk<'a> {
    fn new(survey: &'a Survey, originals: &[&Original]) -> Self {
        let history = survey.ledger.history(survey.install.key());
        let records = history.shared.into_iter().chain(history.local).flat_map(Install::records);
        let written: Vec<_> = records.filter(|(_, record)| !record.adopted).collect();
        let entries = written.iter().filter(|(slot, _)| slot.part.is_some());
        Self {
            survey,
            written_entries: entries.map(|(_, record)| record.sha256).collect(),
            written: written.into_iter().map(|(slot, _)| slot).collect(),
            imported_entries: originals.iter().filter_map(|original| original.places[0].sha256).collect(),
            documents: HashMap::new(),
        }
    }

    fn state(&mut self, original: &Original) -> Result<State> {
        let mut slots = Vec::new();
        for place in &original.places {
            let Survey { store, install, .. } = self.survey;
            let real = store.boundary.resolve(&store.path(install, &place.file))?;
            let content = match &place.part {
                None => whole_file(&real)?,
                Some(part) => self.part(real, place, part)?.map(Content::value),
            };
            match content {
                None if slots.is_empty() => return Ok(State::Gone),
                Some(content) if place.sha256.is_none_or(|hash| hash == content.hashes().lf) => {
                    slots.push((place.slot(), content));
                }
                _ => return Ok(State::Edited),
            }
        }
        Ok(State::AsImported(slots))
    }

    /// The value in a part. In a list, that is the imported entry, or else an edit of it.
    fn part(&mut self, real: Utf8PathBuf, place: &Place, part: &Part) -> Result<Option<Value>> {
        if !self.documents.contains_key(&real) {
            let bytes = files::read_optional(&real, limits::SHARED_BYTES)?;
            let text = bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
            let document = Document::parse(Syntax::of(real.as_str(), part), text);
            let document = document.map_err(|error| error.context(format!("cannot read {}", shown(&real))))?;
            self.documents.insert(real.clone(), document);
        }
        let values = self.documents[&real].values_at(part).unwrap_or_default();
        let Part::Element { .. } = part else { return Ok(values.first().cloned()) };
        let is_gstacks = |entry: &Value| self.written_entries.contains(&hashes_of(entry).lf);
        let Some(imported) = &place.value else { return Ok(values.iter().find(|entry| !is_gstacks(entry)).cloned()) };
        let is_an_edit = |entry: &&Value| {
            !self.imported_entries.contains(&hashes_of(entry).lf) && !is_gstacks(entry) && resembles(imported, entry)
        };
        let as_imported = values.iter().find(|entry| *entry == imported && !is_gstacks(entry));
        Ok(as_imported.or_else(|| values.iter().find(is_an_edit)).cloned())
    }
}

fn whole_file(real: &Utf8PathBuf) -> Result<Option<Content>> {
    let Some(bytes) = files::read_optional(real, limits::FILE_BYTES)? else { return Ok(None) };
    let mut blob = Blob::in_memory(bytes);
    blob.mode = Identity::of(real.as_str())?.mode().for_a_copy();
    Ok(Some(Content::File(Arc::new(blob))))
}
