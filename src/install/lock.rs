//! The format of `g-stack.lock`.

use anyhow::{Result, ensure};
use camino::Utf8Path;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::parse_toml;
use crate::files::{self, shown};
use crate::pack::remote::{Remote, is_object_id};
use crate::stored::{self, Versioned};

const VERSION: u32 = 1;

/// The commit that each git pack of a scope is pinned to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    version: u32,
    /// Sorted by source.
    #[serde(default)]
    pub(super) packs: Vec<Pin>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// The pack's identity: its normalised URL, then `//` and its folder if it has one.
    pub source: String,
    url: String,
    /// The branch, tag or commit that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rev: Option<String>,
    pub commit: String,
    /// git's hash of the pack's folder.
    pub(super) tree: String,
}

impl Lock {
    pub(super) fn new(packs: Vec<Pin>) -> Self {
        Self { version: VERSION, packs }
    }

    pub(super) fn parse(path: &Utf8Path, bytes: &[u8]) -> Result<Self> {
        stored::refuse_newer(path, parse_toml::<Versioned>(shown(path), bytes)?.version, VERSION)?;
        let lock: Self = parse_toml(shown(path), bytes)?;
        for pin in &lock.packs {
            let is_valid = is_object_id(&pin.commit) && is_object_id(&pin.tree);
            ensure!(is_valid, "{}: the pin of {} is not a pair of git hashes", shown(path), pin.source);
        }
        Ok(lock)
    }

    /// A lock that pins nothing is removed.
    pub(super) fn save(&self, path: &Utf8Path) -> Result<()> {
        if self.packs.is_empty() {
            return Ok(files::remove_optional(path)?);
        }
        let text = format!("# Written by gstack. `gstack update` moves the pins.\n{}", toml::to_string(self)?);
        files::write_state(path, text.as_bytes())
    }
}

impl Pin {
    pub(super) fn new(remote: &Remote, commit: String, tree: String) -> Self {
        Self { source: remote.id(), url: remote.public_url(), rev: remote.rev.clone(), commit, tree }
    }

    /// `remote` with the URL and the revision that it was pinned with. For a pack that the config does not declare,
    /// only the lock has those.
    pub fn remote(&self, remote: &Remote) -> Result<Remote> {
        let mut pinned = remote.clone();
        if let Some(stored) = Remote::parse(&self.url)?
            && self.source.starts_with(&stored.id())
            && self.source.starts_with(&remote.url)
        {
            pinned.url = stored.url;
        }
        pinned.with(remote.rev.as_deref().or(self.rev.as_deref()), None)
    }
}
