//! `g-stack.lock`, which pins each git pack, and the cache that makes a pinned pack need no network.

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::{Site, read_toml};
use crate::error::hinted;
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
    packs: Vec<Pin>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// The pack's identity: its normalised URL, then `//` and its folder if it has one.
    pub source: String,
    url: String,
    /// The branch, tag or commit that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    rev: Option<String>,
    pub commit: String,
    /// git's hash of the pack's folder.
    tree: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pinning {
    /// Pins what is not pinned yet.
    Add,
    /// Moves each pin that is used.
    Move,
    /// Fails where a pin is missing.
    Locked,
}

/// The error for a lock that would have to change. The answer is no, so the exit code is 1.
#[derive(Debug, thiserror::Error)]
#[error("{0} is out of date")]
pub struct LockWouldChange(String);

pub struct Pins<'a> {
    path: Utf8PathBuf,
    user: &'a Site,
    pinning: Pinning,
    /// Whether the cache may be written. If not, fetches go to a temporary folder.
    writes: bool,
    old: Vec<Pin>,
    /// The pins that this run has used, each with the pack's folder.
    used: RefCell<Vec<(Pin, Utf8PathBuf)>>,
    scratch: OnceCell<tempfile::TempDir>,
    on_fetch: fn(&str),
}

impl<'a> Pins<'a> {
    pub fn load(site: &Site, user: &'a Site, pinning: Pinning, writes: bool, on_fetch: fn(&str)) -> Result<Self> {
        let path = site.boundary.resolve(&site.config.with_file_name("g-stack.lock"))?;
        let version = read_toml::<Versioned>(&path, &site.boundary)?.map_or(VERSION, |file| file.version);
        stored::refuse_newer(&path, version, VERSION)?;
        let old = read_toml::<Lock>(&path, &site.boundary)?.map(|lock| lock.packs).unwrap_or_default();
        for pin in &old {
            ensure!(
                is_object_id(&pin.commit) && is_object_id(&pin.tree),
                "{}: the pin of {} is not a pair of git hashes",
                shown(&path),
                pin.source
            );
        }
        Ok(Self { path, user, pinning, writes, old, used: RefCell::default(), scratch: OnceCell::new(), on_fetch })
    }

    /// The pack's files. A pack that the config does not declare keeps the revision that it was pinned with.
    pub fn folder(&self, remote: &Remote, is_declared: bool) -> Result<Utf8PathBuf> {
        let source = remote.id();
        if let Some((_, folder)) = self.used.borrow().iter().find(|(pin, _)| pin.source == source) {
            return Ok(folder.clone());
        }
        let old = self.old.iter().find(|pin| pin.source == source);
        let mut remote = remote.clone();
        if let Some(old) = old.filter(|_| !is_declared) {
            let rev = remote.rev.clone().or_else(|| old.rev.clone());
            let stored = Remote::parse(&old.url)?
                .filter(|stored| source.starts_with(&stored.id()) && source.starts_with(&remote.url));
            remote.url = stored.map_or(remote.url, |stored| stored.url);
            remote = remote.with(rev.as_deref(), None)?;
        }
        let kept = old.filter(|old| old.rev == remote.rev && self.pinning != Pinning::Move);
        if kept.is_none() && self.pinning == Pinning::Locked {
            return Err(self.would_change(&format!("it does not pin {source} as asked")));
        }
        let cached = |pin: &Pin| {
            Some(remote.folder_in(&self.user.state("git").ok()?, &pin.tree)).filter(|folder| folder.is_dir())
        };
        let (pin, folder) = match kept.and_then(|pin| Some((pin.clone(), cached(pin)?))) {
            Some(cached) => cached,
            None => self.fetch(&remote, kept).with_context(|| format!("cannot fetch {source}"))?,
        };
        let folder = folder.canonicalize_utf8()?;
        self.used.borrow_mut().push((pin, folder.clone()));
        Ok(folder)
    }

    fn fetch(&self, remote: &Remote, pinned: Option<&Pin>) -> Result<(Pin, Utf8PathBuf)> {
        (self.on_fetch)(&format!("fetching {}", remote.id()));
        let cache = match self.scratch.get() {
            _ if self.writes => self.user.make_state("git")?,
            Some(scratch) => <&Utf8Path>::try_from(scratch.path())?.into(),
            None => {
                tempfile::tempdir().map(|scratch| self.scratch.get_or_init(|| scratch).path().to_owned())?.try_into()?
            }
        };
        let fetched =
            remote.fetch(pinned.map(|pin| &*pin.commit).or(remote.rev.as_deref()).unwrap_or("HEAD"), &cache)?;
        if pinned.is_some_and(|pin| pin.tree != fetched.tree) {
            let message = format!("its files at {} are not those that {} pins", fetched.commit, shown(&self.path));
            return Err(hinted(message, "find out who changed the lock; `gstack update` pins the pack again"));
        }
        let folder = remote.folder_in(&cache, &fetched.tree);
        let pin = Pin {
            source: remote.id(),
            url: remote.public_url(),
            rev: remote.rev.clone(),
            commit: fetched.commit,
            tree: fetched.tree,
        };
        Ok((pinned.cloned().unwrap_or(pin), folder))
    }

    /// Each pin that this run moved, before and after.
    pub fn moved(&self) -> Vec<(Pin, Pin)> {
        let with_old = |(new, _): &(Pin, _)| {
            Some((self.old.iter().find(|old| old.source == new.source && *old != new)?.clone(), new.clone()))
        };
        self.used.borrow().iter().filter_map(with_old).collect()
    }

    /// The lock after this run, if it differs. `in_use` names the packs that are declared or stay installed.
    pub fn changed(&self, in_use: &HashSet<String>) -> Result<Option<Lock>> {
        let used = self.used.borrow();
        let mut packs: Vec<_> = used
            .iter()
            .map(|(pin, _)| pin)
            .chain(&self.old)
            .filter(|pin| in_use.contains(&pin.source))
            .cloned()
            .collect();
        packs.sort_by(|a, b| a.source.cmp(&b.source));
        packs.dedup_by(|a, b| a.source == b.source);
        let is_changed = packs.len() != self.old.len() || packs.iter().any(|pin| !self.old.contains(pin));
        if is_changed && self.pinning == Pinning::Locked {
            return Err(self.would_change("it pins a pack that is no longer used"));
        }
        Ok(is_changed.then_some(Lock { version: VERSION, packs }))
    }

    pub fn save(&self, lock: &Lock) -> Result<()> {
        if lock.packs.is_empty() {
            return Ok(files::remove_optional(&self.path)?);
        }
        files::write_state(
            &self.path,
            format!("# Written by gstack. `gstack update` moves the pins.\n{}", toml::to_string(lock)?).as_bytes(),
        )
    }

    fn would_change(&self, why: &str) -> anyhow::Error {
        hinted(why, "run `gstack install` without --locked, and commit the lock")
            .context(LockWouldChange(shown(&self.path).into()))
    }
}
