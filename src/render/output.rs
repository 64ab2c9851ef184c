//! What a pack becomes in one harness: items, each in the slots that it fills.

use std::sync::Arc;

use crate::files::{Blob, Digest};
use crate::pack::Kind;
use crate::slot::{Content, Slot};

#[derive(Clone, Default)]
pub struct Output {
    pub items: Vec<Placed>,
    /// The router's name, where all the items serve one router.
    pub router: Option<String>,
    /// Whether it is empty because the harness loads another harness's copy.
    pub is_shared: bool,
    /// What was repaired.
    pub notes: Vec<String>,
    pub losses: Vec<Loss>,
    /// Whether the pack was imported, so that the harness may have all of it without any slot.
    pub is_imported: bool,
    /// A message for each original that has parted from its item in the pack, which no install mends.
    pub parted: Vec<String>,
    /// The slots of imported originals that newer items replace.
    /// Each comes with its content if the whole original is as it was imported.
    pub superseded: Vec<(Slot, Option<Content>)>,
}

/// Something of an item that the harness cannot express.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Loss {
    pub kind: Kind,
    pub name: String,
    /// A clause that is the same for every item with the same loss, such as "`color` has no effect".
    pub what: String,
}

/// The code that a plugin's hooks and MCP servers would run. Nothing that serves it is written without consent.
#[derive(Debug)]
pub struct Runs {
    pub plugin: String,
    /// A line for each hook and server, for the user to read.
    pub shown: Vec<String>,
    /// Of those items as the pack has them, and of every file that they can run. It is the same in every harness.
    pub digest: Digest,
}

/// An item in its place in a harness.
#[derive(Clone)]
pub struct Placed {
    pub kind: Kind,
    pub name: String,
    pub skill_folder: Option<SkillFolder>,
    pub slots: Vec<(Slot, Content)>,
    pub runs: Option<Arc<Runs>>,
    /// The pack's file that a slot's text comes from, where the content does not know its origin.
    pub sources: Vec<(Slot, String)>,
}

#[derive(Clone)]
pub struct SkillFolder {
    /// From the harness's folder.
    pub installed: String,
    /// From the pack's root.
    pub source: String,
}

impl Placed {
    pub fn new(kind: Kind, name: &str, slots: Vec<(Slot, Content)>) -> Self {
        Self { kind, name: name.into(), skill_folder: None, slots, runs: None, sources: Vec::new() }
    }
}

impl Output {
    pub fn slots(&self) -> impl Iterator<Item = &(Slot, Content)> {
        self.items.iter().flat_map(|item| &item.slots)
    }

    /// The whole files, each by its path from the harness's folder.
    pub fn files(&self) -> impl Iterator<Item = (&str, &Arc<Blob>)> {
        self.slots().filter_map(|(slot, content)| Some((slot.file.as_str(), content.as_blob()?)))
    }

    pub fn skill_folders(&self) -> impl Iterator<Item = &SkillFolder> {
        self.items.iter().filter_map(|item| item.skill_folder.as_ref())
    }

    /// One hash over every slot, execute bit and content.
    pub fn hash(&self) -> Digest {
        let mut slots: Vec<_> = self.slots().collect();
        slots.sort_by_key(|(slot, _)| slot);
        let mut bytes = Vec::new();
        for (slot, content) in slots {
            bytes.extend(slot.file.as_str().as_bytes());
            if let Some(part) = &slot.part {
                bytes.extend(format!("\0{part}").as_bytes());
            }
            bytes.extend(if content.is_executable() { b"\0x" } else { b"\0-" });
            bytes.extend(content.hashes().exact.as_bytes());
        }
        Digest::of(&bytes)
    }
}
