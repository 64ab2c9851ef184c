//! `originals.json`: what the harnesses of a scope had when `gstack import` made a pack of it.
//!
//! A translation seldom gives back the bytes that a person wrote. With this record, an install leaves a harness its
//! original for as long as the pack's item is as it was imported. It lies beside the manifest, where no pack can supply
//! it, and it outlasts an uninstall.

use anyhow::Result;
use camino::Utf8PathBuf;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::Site;
use crate::files::{self, Digest};
use crate::pack::Kind;
use crate::slot::{Part, ScopePath, Slot};
use crate::{limits, stored};

const VERSION: u32 = 1;

/// The files and entries that a scope's imported pack was made of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Originals {
    pub version: u32,
    /// The pack's folder, as the manifest names it.
    pub pack: String,
    pub originals: Vec<Original>,
}

/// A skill's folder, a file, a server's entry or a group of hooks in one harness.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Original {
    pub harness: String,
    pub kind: Kind,
    pub role: Role,
    /// Where it lies. For a skill, the entry file comes first.
    pub places: Vec<Place>,
    /// The hash of what it said, in the pack's form.
    pub read_as: Digest,
    /// What stands for it in the pack. Only a group of hooks has several.
    pub items: Vec<ImportedItem>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// gstack replaces it once the pack's item changes.
    Adopted,
    /// gstack never writes it: it holds a secret, or lies where gstack does not write.
    Kept,
    /// An instruction file, which gstack never writes either, and which several harnesses may read.
    Instructions,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Place {
    pub file: ScopePath,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<Part>,
    /// The hash of what it held, with CRLF read as LF. An entry that may hold a secret has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<Digest>,
    /// A list's entry, by which an edited one is recognised.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ImportedItem {
    pub name: String,
    /// The hash of the item in the pack, as it was imported.
    pub sha256: Digest,
}

impl Place {
    pub fn slot(&self) -> Slot {
        Slot { file: self.file.clone(), part: self.part.clone().map(Into::into) }
    }
}

impl Originals {
    pub fn new(pack: String, originals: Vec<Original>) -> Self {
        Self { version: VERSION, pack, originals }
    }

    fn path(site: &Site) -> Result<Utf8PathBuf> {
        site.boundary.resolve(&site.manifest.with_file_name("originals.json"))
    }

    /// `None` where nothing was imported.
    pub fn read(site: &Site) -> Result<Option<Self>> {
        let path = Self::path(site)?;
        let Some(bytes) = files::read_optional(&path, limits::STORED_BYTES)? else { return Ok(None) };
        let mend = "restore it from version control, or delete it and run `gstack import` again";
        let mut read: Self = stored::parse_json(&path, &bytes, VERSION, |read: &Self| read.version, mend)?;
        read.originals.retain(|original| !original.places.is_empty() && !original.items.is_empty());
        Ok(Some(read))
    }

    /// The caller holds a lock.
    pub fn save(&self, site: &Site) -> Result<()> {
        files::write_state(&Self::path(site)?, (serde_json::to_string_pretty(self)? + "\n").as_bytes())
    }
}
