//! What the readers of all six kinds share: reading a harness's file, and gathering the findings.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::{Map, Value};

use super::{Findings, Found, LeftOut, Origin};
use crate::config::Scope;
use crate::files::{self, Blob, Digest};
use crate::install::Session;
use crate::install::unmanaged::Spot;
use crate::originals::{Place, Role};
use crate::pack::{self, Definition};
use crate::platform::Identity;
use crate::slot::ScopePath;
use crate::{error, limits, secrets, text};

/// How many items a note names.
const NAMED: usize = 3;

pub struct Scan<'a> {
    pub session: &'a Session<'a>,
    /// For a harness's title and a key that a pack has no word for, the items that set it.
    dropped: BTreeMap<(String, String), Vec<String>>,
    findings: Findings,
}

/// An item in the pack's form, with the keys that it had to lose.
pub struct Decoded {
    pub item: Definition,
    pub dropped: Vec<String>,
}

impl<'a> Scan<'a> {
    pub fn new(session: &'a Session<'a>) -> Self {
        Self { session, dropped: BTreeMap::new(), findings: Findings::default() }
    }

    /// Joins two scans that ran side by side, as if one had run after the other.
    pub fn followed_by(mut self, later: Self) -> Self {
        for (key, names) in later.dropped {
            self.dropped.entry(key).or_default().extend(names);
        }
        self.findings.found.extend(later.findings.found);
        self.findings.left_out.extend(later.findings.left_out);
        self.findings.given_up.extend(later.findings.given_up);
        self.findings.notes.extend(later.findings.notes);
        self
    }

    /// What git ignores in a project is one person's, and the pack is the team's. A harness's folder that is ignored whole
    /// says nothing of any one file.
    pub fn leave_out_ignored(&mut self) -> Result<()> {
        let site = self.session.store.site;
        if site.scope == Scope::User {
            return Ok(());
        }
        let found = std::mem::take(&mut self.findings.found);
        let searched = found.iter().map(|found| first_two_names(&found.origin.path)).collect();
        let ignored = pack::ignored_by_git(&site.base, &searched, &self.session.cache)?;
        for found in found {
            if !ignored.is_empty() && site.base.join(&found.origin.path).ancestors().any(|path| ignored.contains(path))
            {
                let (name, reason) = (found.items[0].name.clone(), "git ignores it; `git add -f` shares it".into());
                self.findings.left_out.push(LeftOut { kind: found.kind, name, origin: found.origin, reason });
            } else {
                self.findings.found.push(found);
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Findings {
        for ((title, key), names) in self.dropped {
            let names = text::some_of(&names, NAMED);
            self.findings
                .notes
                .push(format!("a pack has no word for {title}'s `{key}`, which stays in the original of {names}"));
        }
        let mut seen = HashSet::new();
        self.findings.notes.retain(|note| seen.insert(note.clone()));
        self.findings
    }

    /// Reads a text file.
    pub fn read(&self, spot: &Spot) -> Result<(String, Arc<Blob>)> {
        let real = spot.resolve(&self.session.store)?;
        files::refuse_unmade_link(&real)?;
        let bytes = files::read_bounded(&real, limits::FILE_BYTES)?;
        let text = error::require_text("it", &bytes)?.to_owned();
        let mut blob = Blob::in_memory(bytes);
        blob.mode = Identity::of(real.as_str())?.mode_for_this_user().for_a_copy();
        Ok((text, Arc::new(blob)))
    }

    /// Adds an original. gstack adopts it only where it could have written it.
    pub fn add(&mut self, spot: &Spot, role: Role, places: Vec<Place>, decoded: Vec<Decoded>) {
        let may_own = places.iter().all(|place| place.sha256.is_some() && spot.adapter.may_own(&place.slot()));
        let role = if role == Role::Adopted && !may_own { Role::Kept } else { role };
        let mut items = Vec::new();
        for Decoded { item, dropped } in decoded {
            for key in dropped {
                self.dropped.entry((spot.adapter.title.clone(), key)).or_default().push(item.name.clone());
            }
            items.push(item);
        }
        if !items.is_empty() {
            self.findings.found.push(Found { origin: self.origin(spot), kind: spot.kind, role, places, items });
        }
    }

    pub fn leave_out(&mut self, spot: &Spot, why: &anyhow::Error) {
        let (origin, reason) = (self.origin(spot), secrets::mask(limits::naming_depth(format!("{why:#}"))));
        self.findings.left_out.push(LeftOut { kind: spot.kind, name: spot.name.clone(), origin, reason });
    }

    /// Says that an instruction file has no text for the pack, whatever it had at an earlier import.
    pub fn give_up(&mut self, spot: &Spot) {
        self.findings.given_up.push((spot.adapter.name.clone(), spot.file.clone()));
    }

    pub fn note(&mut self, note: String) {
        self.findings.notes.push(note);
    }

    pub fn origin(&self, spot: &Spot) -> Origin {
        Origin { harness: Some(spot.adapter.name.clone()), path: self.session.store.shown(spot.path.as_str()).into() }
    }
}

/// Such as `.claude/skills`, for a path in that folder.
fn first_two_names(path: &str) -> &str {
    match path.match_indices('/').nth(1) {
        Some((end, _)) => &path[..end],
        None => path,
    }
}

pub fn whole_file(file: ScopePath, sha256: Digest) -> Place {
    Place { file, part: None, sha256: Some(sha256), value: None }
}

/// Takes out the keys that `stays` refuses, and returns them.
pub fn drop_keys(values: &mut Map<String, Value>, stays: impl Fn(&str) -> bool) -> Vec<String> {
    let dropped = values.keys().filter(|key| !stays(key)).cloned().collect();
    values.retain(|key, _| stays(key));
    dropped
}

pub fn refuse_credentials(text: &str) -> Result<()> {
    ensure!(secrets::find(text).next().is_none(), "it holds a credential");
    Ok(())
}
