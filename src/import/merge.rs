//! Decides what the pack takes. Copies that say the same become one item, and copies that differ become none.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::compare::{self, Copies};
use super::history::{Fresh, History, role_of};
use super::{Change, Differing, Found, ItemReport, Origin};
use crate::files::join;
use crate::originals::{ImportedItem, Original};
use crate::pack::{Definition, Definitions, Kind};

/// An item's kind and name.
type Key = (Kind, String);

#[derive(Default)]
pub struct Merged {
    /// What to write into the pack, in the order in which it was found.
    pub written: Vec<Definition>,
    /// What leaves the pack first.
    pub removed: Vec<Definition>,
    pub items: Vec<ItemReport>,
    pub differing: Vec<Differing>,
    /// The items whose copies differ.
    held_back: BTreeSet<Key>,
    history: History,
}

/// `pack` is what the pack holds now, and `folder` is how it is shown.
pub fn merge(found: Vec<Found>, earlier: &[Original], pack: &Definitions, folder: &str) -> Result<Merged> {
    let history = History::of(found, earlier);
    let mut merged = Merged::default();
    for ports in compare::ports_of_one_hook(history.fresh.iter().map(|fresh| &fresh.found)) {
        merged.hold_back(&ports)?;
    }

    let mut outdated = outdated_items(&history.fresh, pack);
    let mut reports = BTreeMap::new();
    for (key, mut copies) in copies_by_item(&history.fresh) {
        let is_outdated = outdated.remove(&key);
        if merged.held_back.contains(&key) {
            continue;
        }
        let from: Vec<_> = copies.iter().map(|(origin, _)| origin.clone()).collect();
        let in_pack = pack.get(&key);
        if let Some(own) = in_pack
            && !is_outdated
        {
            copies.insert(0, (Origin { harness: None, path: join(folder, &own.path) }, own));
        }
        let Some(fullest) = compare::fullest(&copies) else {
            merged.hold_back(&copies)?;
            continue;
        };
        let action = match in_pack {
            None => {
                merged.written.push(fullest.clone());
                Change::Create
            }
            Some(old) if is_outdated && old.digest() != fullest.digest() => {
                merged.removed.push(old.clone());
                merged.written.push(Definition { path: old.path.clone(), ..fullest.clone() });
                Change::Update
            }
            Some(_) => Change::Unchanged,
        };
        reports.insert(key, (action, from));
    }
    // The edited originals no longer have these at all.
    for key in outdated {
        merged.removed.push(pack[&key].clone());
        reports.insert(key, (Change::Remove, Vec::new()));
    }
    for (key, origin) in history.unchanged.iter().filter(|(key, _)| pack.contains_key(key)) {
        let (_, from) = reports.entry(key.clone()).or_insert((Change::Unchanged, Vec::new()));
        from.push(origin.clone());
    }
    let items = reports.into_iter().map(|((kind, name), (action, from))| ItemReport { kind, name, action, from });
    Ok(Merged { items: items.collect(), history, ..merged })
}

/// The pack's items whose originals were edited. One that was edited in the pack too is not among them.
fn outdated_items(fresh: &[Fresh], pack: &Definitions) -> BTreeSet<Key> {
    let mut outdated = BTreeSet::new();
    for original in fresh.iter().flat_map(|fresh| &fresh.earlier) {
        for item in &original.items {
            let key = (original.kind, item.name.clone());
            if pack.get(&key).is_some_and(|now| now.digest() == item.sha256) {
                outdated.insert(key);
            }
        }
    }
    outdated
}

/// The items stay in the order in which they were found, since hooks run in that order.
fn copies_by_item(fresh: &[Fresh]) -> Vec<(Key, Copies<'_>)> {
    let (mut items, mut positions) = (Vec::new(), BTreeMap::new());
    for Fresh { found, .. } in fresh {
        for item in &found.items {
            let at = *positions.entry((item.kind, &item.name)).or_insert(items.len());
            if at == items.len() {
                items.push((key_of(item), Copies::new()));
            }
            items[at].1.push((found.origin.clone(), item));
        }
    }
    items
}

fn key_of(item: &Definition) -> Key {
    (item.kind, item.name.clone())
}

impl Merged {
    fn hold_back(&mut self, copies: &Copies) -> Result<()> {
        self.differing.push(compare::differing(copies)?);
        self.held_back.extend(copies.iter().map(|(_, item)| key_of(item)));
        Ok(())
    }

    /// The record of every original, given what the pack holds once it is written.
    pub fn originals(&self, pack: &Definitions) -> Vec<Original> {
        let mut originals = self.history.standing.clone();
        for Fresh { found, earlier } in &self.history.fresh {
            let mut items = Vec::new();
            for key in found.items.iter().map(key_of) {
                if let Some(own) = pack.get(&key)
                    && !self.held_back.contains(&key)
                {
                    items.push(ImportedItem { name: own.name.clone(), sha256: own.digest() });
                }
            }
            if items.is_empty() {
                originals.extend(earlier.clone());
                continue;
            }
            originals.push(Original {
                harness: found.harness().into(),
                kind: found.kind,
                role: role_of(found, items.len()),
                places: found.places.clone(),
                read_as: found.digest(),
                items,
            });
        }
        originals.sort_by_cached_key(|one| (one.harness.clone(), one.places[0].slot()));
        originals
    }
}
