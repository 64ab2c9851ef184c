//! The format in which gstack records what it last wrote, for which pack and harness.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::file_records::FileRecords;
use crate::files::{Digest, Hashes};
use crate::pack::{PackSource, Selection};
use crate::platform::Mode;
use crate::slot::{Content, Created, Part, ScopePath, Slot};

pub const VERSION: u32 = 2;

/// The slots that gstack owns in one scope or one build folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// The oldest version that can hold it, so that a teammate's older gstack reads it for as long as it can.
    pub version: u32,
    /// Sorted by pack, harness, root and extra.
    pub installs: Vec<Install>,
}

impl Manifest {
    pub fn new(mut installs: Vec<Install>) -> Self {
        installs.sort_by(|a, b| a.key().cmp(&b.key()));
        Self { version: version_for(&installs), installs }
    }

    /// Every entry for an install. Only a list of unfinished runs has more than one.
    pub fn all(&self, key: Key) -> &[Install] {
        let start = self.installs.partition_point(|install| install.key() < key);
        let count = self.installs[start..].iter().take_while(|install| install.key() == key).count();
        &self.installs[start..start + count]
    }

    pub fn find(&self, key: Key) -> Option<&Install> {
        self.all(key).first()
    }
}

/// The oldest version of the format that can hold these installs.
pub fn version_for<'a>(installs: impl IntoIterator<Item = &'a Install>) -> u32 {
    if installs.into_iter().all(Install::fits_version_1) { 1 } else { VERSION }
}

/// What tells one install from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key<'a> {
    pub pack: &'a str,
    pub harness: &'a str,
    pub root: &'a str,
    pub extra: Option<&'a str>,
}

impl Key<'_> {
    /// For an extra, the install of its router.
    pub fn without_extra(self) -> Self {
        Self { extra: None, ..self }
    }
}

/// One pack in one harness's folder, or one extra of that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Install {
    /// The pack's source: `g`, a git URL, or a folder, from the project's root or the user's home.
    pub pack: String,
    pub harness: String,
    /// The harness's folder, from the project's root or the user's home.
    pub root: String,
    /// In user scope, whether the root is the adapter's own, which no variable has moved. It then follows the adapter.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub default_root: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra: Option<String>,
    /// The gstack that wrote the built-in pack.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub gstack_version: Option<semver::Version>,
    /// Whether the config declared the pack, so that dropping it there removes it.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub declared: bool,
    /// The `--name` that it was installed with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The `--only` and `--skip` that it was installed with.
    #[serde(default, skip_serializing_if = "Selection::is_empty")]
    pub selection: Selection,
    /// Each installed skill folder, with the folder in the pack that it came from.
    pub skills: BTreeMap<String, String>,
    /// The skill folders that were there before gstack, and so stay when it leaves.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub adopted_skills: BTreeSet<String>,
    /// The whole files, by path from the root.
    #[schemars(with = "BTreeMap<ScopePath, Record>")]
    pub files: FileRecords,
    /// The parts of shared files, sorted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<OwnedPart>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OwnedPart {
    pub file: ScopePath,
    pub part: Arc<Part>,
    pub record: Record,
}

impl Install {
    pub fn key(&self) -> Key<'_> {
        Key { pack: &self.pack, harness: &self.harness, root: &self.root, extra: self.extra.as_deref() }
    }

    /// The pack's folder, if it comes from one. `base` is the scope's.
    pub fn pack_folder(&self, base: &Utf8Path) -> Option<Utf8PathBuf> {
        PackSource::parse(&self.pack, base).ok()?.folder().map(Into::into)
    }

    pub fn records(&self) -> impl Iterator<Item = (Slot, &Record)> {
        let files = self.files.iter().map(|(file, record)| (Slot::whole(file.clone()), record));
        let parts = self
            .parts
            .iter()
            .map(|owned| (Slot { file: owned.file.clone(), part: Some(owned.part.clone()) }, &owned.record));
        files.chain(parts)
    }

    /// The same install, holding these slots, which come sorted. If its whole files are those of `before`, the two share
    /// their memory.
    pub fn with_records<'a>(
        mut self,
        records: impl Iterator<Item = (&'a Slot, Record)> + Clone,
        before: Option<&Self>,
    ) -> Self {
        let mut file_count = 0;
        for (slot, record) in records.clone() {
            match &slot.part {
                Some(part) => self.parts.push(OwnedPart { file: slot.file.clone(), part: part.clone(), record }),
                None => file_count += 1,
            }
        }
        let files = records.filter(|(slot, _)| slot.part.is_none()).map(|(slot, record)| (&slot.file, record));
        self.files = match before {
            Some(before) if files.clone().eq(before.files.iter().map(|(file, record)| (file, record.clone()))) => {
                before.files.clone()
            }
            _ => {
                // A list that grows as it is filled leaves as much memory behind as it takes.
                let mut entries = Vec::with_capacity(file_count);
                entries.extend(files.map(|(file, record)| (file.clone(), record)));
                FileRecords::new(entries)
            }
        };
        self
    }

    /// The folder of the skill that a slot lies in.
    pub fn skill_of(&self, slot: &Slot) -> Option<&str> {
        let mut above = Utf8Path::new(slot.file.as_str()).ancestors();
        above.find_map(|folder| Some(self.skills.get_key_value(folder.as_str())?.0.as_str()))
    }

    pub fn owns_nothing(&self) -> bool {
        self.files.is_empty() && self.parts.is_empty()
    }

    /// The same install, holding nothing.
    pub fn emptied(&self) -> Self {
        Self {
            pack: self.pack.clone(),
            harness: self.harness.clone(),
            root: self.root.clone(),
            default_root: self.default_root,
            extra: self.extra.clone(),
            gstack_version: self.gstack_version.clone(),
            declared: self.declared,
            name: self.name.clone(),
            selection: self.selection.clone(),
            ..Self::default()
        }
    }

    fn fits_version_1(&self) -> bool {
        !self.default_root && self.extra.is_none() && self.adopted_skills.is_empty() && self.parts.is_empty()
    }
}

/// What gstack last left in a slot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Record {
    pub sha256: Digest,
    /// The hash with CRLF read as LF, where that differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lf_sha256: Option<Digest>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub executable: bool,
    /// It was there already. It is kept up to date, but not removed until gstack has written it.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub adopted: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_file: Option<Box<InFile>>,
}

/// What it takes to find a part in its file again, and to take it out without a trace.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct InFile {
    #[serde(skip_serializing_if = "Created::is_nothing")]
    pub created: Created,
    /// A list's entry, by which an edited one is recognised. For a section, text that has no comments around it yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    /// The hashes of other people's entries that resemble it, and so are no edit of it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lookalikes: Vec<Digest>,
}

impl Record {
    pub fn of(content: &Content) -> Self {
        let Hashes { exact, lf } = content.hashes();
        let lf_sha256 = (lf != exact).then_some(lf);
        Self { sha256: exact, lf_sha256, executable: content.is_executable(), adopted: false, in_file: None }
    }

    /// Whether this is the recorded content, line endings aside.
    pub fn matches(&self, hashes: &Hashes) -> bool {
        self.hashes().lf == hashes.lf
    }

    pub fn mode(&self) -> Mode {
        if self.executable { Mode::EXECUTABLE } else { Mode::ORDINARY }
    }

    pub fn hashes(&self) -> Hashes {
        Hashes { exact: self.sha256, lf: self.lf_sha256.unwrap_or(self.sha256) }
    }
}
