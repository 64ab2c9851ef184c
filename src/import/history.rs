//! Tells which originals an earlier import has seen as they are, and which are new or edited.

use std::collections::BTreeMap;

use super::{Found, Origin};
use crate::install::resembles;
use crate::originals::{Original, Role};
use crate::pack::Kind;

#[derive(Default)]
pub struct History {
    /// The earlier records that stay: those of unchanged originals, and of those that were not found this time.
    pub standing: Vec<Original>,
    /// The items of the unchanged originals, by kind and name.
    pub unchanged: Vec<((Kind, String), Origin)>,
    pub fresh: Vec<Fresh>,
}

/// An original that is new or edited.
pub struct Fresh {
    pub found: Found,
    /// Its record from before the edit.
    pub earlier: Option<Original>,
}

impl History {
    pub fn of(all: Vec<Found>, earlier: &[Original]) -> Self {
        let mut earlier: BTreeMap<_, _> =
            earlier.iter().map(|one| ((one.harness.clone(), one.places[0].slot()), one.clone())).collect();
        let mut history = Self::default();
        for found in all {
            match earlier.remove(&(found.harness().into(), found.places[0].slot())) {
                Some(known) if known.read_as == found.digest() => history.add_unchanged(found, known),
                earlier => history.fresh.push(Fresh { found, earlier }),
            }
        }
        for gone in earlier.into_values() {
            // A hook's entry has no name, so an edited one is known by its likeness to one that has gone.
            let is_its_edit = |fresh: &&mut Fresh| fresh.earlier.is_none() && is_edit_of(&fresh.found, &gone);
            let edit = if gone.kind == Kind::Hook { history.fresh.iter_mut().find(is_its_edit) } else { None };
            match edit {
                Some(edit) => edit.earlier = Some(gone),
                None => history.standing.push(gone),
            }
        }
        history
    }

    fn add_unchanged(&mut self, found: Found, known: Original) {
        for item in &known.items {
            self.unchanged.push(((known.kind, item.name.clone()), found.origin.clone()));
        }
        let role = role_of(&found, known.items.len());
        self.standing.push(Original { places: found.places, role, ..known });
    }
}

/// gstack may replace an original only if the pack has all of its items.
pub fn role_of(found: &Found, items_in_the_pack: usize) -> Role {
    if items_in_the_pack < found.items.len() { Role::Kept } else { found.role }
}

/// Whether two entries lie in the same list of the same harness, and are alike.
fn is_edit_of(found: &Found, gone: &Original) -> bool {
    let (old, new) = (&gone.places[0], &found.places[0]);
    let (Some(old_value), Some(new_value)) = (&old.value, &new.value) else { return false };
    found.harness() == gone.harness
        && new.file == old.file
        && new.part.as_ref().map(|part| part.keys()) == old.part.as_ref().map(|part| part.keys())
        && resembles(old_value, new_value)
}
