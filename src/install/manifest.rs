//! The ownership manifest: what gstack last wrote, for which pack and harness.

use std::collections::BTreeMap;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::files::{Blob, Content, Digest, Hashes, RelPath};
use crate::pack::{PackSource, Selection};
use crate::render::Tree;

pub const VERSION: u32 = 1;

/// The files that gstack owns in one scope or one build folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub version: u32,
    /// Sorted by pack, harness and root.
    pub installs: Vec<Install>,
}

impl Manifest {
    pub fn new(mut installs: Vec<Install>) -> Self {
        installs.sort_by(|a, b| a.key().cmp(&b.key()));
        Self { version: VERSION, installs }
    }

    /// This manifest with the records of `old` for the files that differ only in their line endings. `None` if none do.
    pub fn with_line_endings_of(&self, old: &Self) -> Option<Self> {
        let has_crlf = |install: &Install| install.files.values().any(|record| record.lf_sha256.is_some());
        let mut steady = self.installs.iter().chain(&old.installs).any(has_crlf).then(|| self.clone())?;
        for install in &mut steady.installs {
            let Some(old) = old.find(install) else { continue };
            for (path, record) in &mut install.files {
                if let Some(old) = old.files.get(path).filter(|old| old.matches(&record.hashes())) {
                    (record.sha256, record.lf_sha256) = (old.sha256, old.lf_sha256);
                }
            }
        }
        (steady != *self).then_some(steady)
    }

    pub fn find(&self, like: &Install) -> Option<&Install> {
        self.installs.iter().find(|install| install.key() == like.key())
    }
}

/// One pack in one harness's folder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Install {
    /// The pack's source: `g`, a git URL, or a folder, from the project's root or the user's home.
    pub pack: String,
    pub harness: String,
    /// The harness's folder, from the project's root or the user's home.
    pub root: String,
    /// The gstack that wrote the built-in pack.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub gstack_version: Option<semver::Version>,
    /// Whether the config declared the pack, so that dropping it there removes it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub declared: bool,
    /// The `--name` that it was installed with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The `--only` and `--skip` that it was installed with.
    #[serde(default, skip_serializing_if = "Selection::is_empty")]
    pub selection: Selection,
    /// Each installed skill folder, with the folder in the pack that it came from.
    pub skills: BTreeMap<String, String>,
    /// By path from the root.
    pub files: BTreeMap<RelPath, FileRecord>,
}

impl Install {
    pub fn key(&self) -> (&str, &str, &str) {
        (&self.pack, &self.harness, &self.root)
    }

    /// The pack's folder, if it comes from one. `base` is the scope's.
    pub fn pack_folder(&self, base: &Utf8Path) -> Option<Utf8PathBuf> {
        PackSource::parse(&self.pack, base).ok()?.folder().map(Into::into)
    }

    pub fn is_left_alone(&self, targets: &[super::Target]) -> bool {
        targets.iter().all(|target| target.install.key() != self.key())
    }

    /// The tree as it was recorded: hashes without content, to compare and never to write.
    pub fn recorded_tree(&self) -> Tree {
        let blob = |record: &FileRecord| {
            Arc::new(Blob::on_disk(
                self.pack.clone().into(),
                record.hashes(),
                record.executable,
                Content::AtOrigin(None),
            ))
        };
        let files = self.files.iter().map(|(path, record)| (path.clone(), blob(record))).collect();
        Tree { files, skills: self.skills.clone(), ..Tree::default() }
    }

    /// The same install, holding nothing.
    pub fn emptied(&self) -> Self {
        Self {
            pack: self.pack.clone(),
            harness: self.harness.clone(),
            root: self.root.clone(),
            gstack_version: self.gstack_version.clone(),
            declared: self.declared,
            name: self.name.clone(),
            selection: self.selection.clone(),
            ..Self::default()
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct FileRecord {
    pub sha256: Digest,
    /// The hash with CRLF read as LF, where that differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lf_sha256: Option<Digest>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
    /// The file was there already. It is kept up to date, but not removed until gstack has written it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub adopted: bool,
}

impl FileRecord {
    pub fn of(blob: &Blob, adopted: bool) -> Self {
        let Hashes { exact, lf } = blob.hashes;
        Self { sha256: exact, lf_sha256: (lf != exact).then_some(lf), executable: blob.executable, adopted }
    }

    /// Whether this is the recorded content, line endings aside.
    pub fn matches(&self, hashes: &Hashes) -> bool {
        self.hashes().lf == hashes.lf
    }

    fn hashes(&self) -> Hashes {
        Hashes { exact: self.sha256, lf: self.lf_sha256.unwrap_or(self.sha256) }
    }
}
