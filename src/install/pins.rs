//! Decides which commit of each git pack a run uses, and what `g-stack.lock` says afterwards.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use super::Effect;
use super::git_cache::{Fetched, GitCache};
pub use super::lock::{Lock, Pin};
use crate::config::{Places, Scope};
use crate::error::hinted;
use crate::files::{self, shown};
use crate::limits;
use crate::pack::remote::Remote;
use crate::pack::{NoSuchRevision, Transfer, for_each_remote};
use crate::stored::{self, OnMarkers};

const FILE: &str = "g-stack.lock";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Pinning {
    /// Pins what is not pinned yet.
    #[default]
    Add,
    /// Moves each pin that is used.
    Move,
    /// Fails where a pin is missing.
    Locked,
    /// Uses the pins that there are, whatever revision is asked for.
    AsBefore,
}

/// The error for a lock that would have to change. The answer is no, so the exit code is 1.
#[derive(Debug, thiserror::Error)]
#[error("{0} is out of date")]
pub struct LockWouldChange(String);

/// A pack that the cache lacks.
struct Missing {
    remote: Remote,
    pinned: Option<Pin>,
}

#[derive(Clone)]
pub struct Pins {
    path: Utf8PathBuf,
    /// The file as it was read.
    bytes: Option<Vec<u8>>,
    has_markers: bool,
    old: Vec<Pin>,
    /// The packs that the config declares. They keep their pins even while they are not installed.
    pub declared: BTreeSet<String>,
    pinning: Pinning,
    /// The pins that this run has used, each with the pack's folder.
    used: Vec<(Pin, Utf8PathBuf)>,
    scope: Scope,
    pub cache: GitCache,
}

impl Pins {
    pub fn read(
        places: &Places,
        scope: Scope,
        pinning: Pinning,
        effect: Effect,
        on_markers: OnMarkers,
    ) -> Result<Self> {
        let site = places.site(scope);
        let path = site.boundary.resolve(&site.config.with_file_name(FILE))?;
        let bytes = files::read_optional(&path, limits::CONFIG_BYTES)?;
        let (mut old, mut has_markers) = (Vec::new(), false);
        if let Some(bytes) = &bytes {
            match Lock::parse(&path, bytes) {
                Ok(lock) => old = lock.packs,
                Err(error) => {
                    // Where both sides of a merge conflict pin a pack, ours is found first.
                    for side in stored::merge_sides(&path, bytes, on_markers, error)? {
                        old.extend(Lock::parse(&path, side.as_bytes())?.packs);
                    }
                    has_markers = true;
                }
            }
        } else {
            // This fails for a lock whose name has other capitals.
            files::is_present_as_named(&path)?;
        }
        let cache = GitCache::new(&places.user, effect);
        Ok(Self { path, bytes, has_markers, old, declared: BTreeSet::new(), pinning, used: Vec::new(), scope, cache })
    }

    pub fn are_as_read(&self) -> Result<bool> {
        Ok(files::read_optional(&self.path, limits::CONFIG_BYTES)? == self.bytes)
    }

    /// Takes over what an earlier part of the run has fetched, and where it fetches to, so that nothing is fetched twice.
    pub fn continue_from(&mut self, earlier: &Self) {
        self.used = earlier.used.clone();
        self.forget_removed();
        self.cache = earlier.cache.clone();
    }

    /// A pack's pin: the one that this run uses, else the lock's.
    pub fn of(&self, source: &str) -> Option<&Pin> {
        self.used.iter().map(|(pin, _)| pin).chain(&self.old).find(|pin| pin.source == source)
    }

    /// The pack's files, which are fetched if the cache lacks them. `report` is told of a fetch.
    pub fn folder(&mut self, remote: &Remote, report: fn(&str)) -> Result<Utf8PathBuf> {
        self.provide(&[remote], report)?;
        let source = remote.id();
        let (_, folder) = self.used.iter().find(|(pin, _)| pin.source == source).context("the pack was not fetched")?;
        Ok(folder.clone())
    }

    /// Like [`Self::folder`], for a run that has to know at once that the cached files are whole.
    pub fn intact_folder(&mut self, remote: &Remote, report: fn(&str)) -> Result<Utf8PathBuf> {
        self.provide(&[remote], report)?;
        self.cache.remove_damaged()?;
        self.forget_removed();
        self.folder(remote, report)
    }

    /// A damaged folder is removed, and its pack then has to be fetched again.
    fn forget_removed(&mut self) {
        self.used.retain(|(_, folder)| folder.is_dir());
    }

    /// Pins each pack, and fetches side by side those that the cache lacks.
    pub fn provide(&mut self, remotes: &[&Remote], report: fn(&str)) -> Result<()> {
        let mut missing: Vec<Missing> = Vec::new();
        for remote in remotes {
            if missing.iter().all(|earlier| earlier.remote != **remote) {
                missing.extend(self.use_cached(remote)?);
            }
        }
        for pack in &missing {
            report(&format!("fetching {}", pack.remote.id()));
        }
        let fetch = |pack: &Missing, transfer| {
            self.fetch(pack, transfer).with_context(|| format!("cannot fetch {}", pack.remote.id()))
        };
        let fetched = for_each_remote(&missing, |pack| &pack.remote, report, fetch)?;
        self.used.extend(fetched);
        Ok(())
    }

    /// Returns what has to be fetched, if the pack is not there yet.
    fn use_cached(&mut self, remote: &Remote) -> Result<Option<Missing>> {
        let source = remote.id();
        if self.used.iter().any(|(pin, _)| pin.source == source) {
            return Ok(None);
        }
        let old = self.old.iter().find(|pin| pin.source == source).cloned();
        let remote = match &old {
            Some(old) if !self.declared.contains(&source) => old.remote(remote)?,
            _ => remote.clone(),
        };
        let pinned = match self.pinning {
            Pinning::Add | Pinning::Locked => old.filter(|old| old.rev == remote.rev),
            Pinning::Move => None,
            Pinning::AsBefore => old,
        };
        if pinned.is_none() && self.pinning == Pinning::Locked {
            return Err(self.would_change(&format!("it does not pin {source} as asked")));
        }
        if let Some(pin) = &pinned
            && let Some(folder) = self.cache.find_tree(&remote, &pin.tree)?
        {
            self.used.push((pin.clone(), folder));
            return Ok(None);
        }
        Ok(Some(Missing { remote, pinned }))
    }

    fn fetch(&self, Missing { remote, pinned }: &Missing, transfer: Transfer) -> Result<(Pin, Utf8PathBuf)> {
        let Some(pin) = pinned else {
            let Fetched { commit, tree, folder } = self.cache.fetch_newest(remote, transfer)?;
            return Ok((Pin::new(remote, commit, tree), folder));
        };
        let (lock, update) = (shown(&self.path), format!("gstack update --{}", self.scope.name()));
        match self.cache.download(remote, &pin.commit, transfer) {
            Ok(fetched) if fetched.tree == pin.tree => Ok((pin.clone(), fetched.folder)),
            Ok(fetched) => Err(hinted(
                format!("its files at {} are not those that {lock} pins", fetched.commit),
                format!("find out who changed the lock; `{update}` pins the pack again"),
            )),
            Err(error) if error.is::<NoSuchRevision>() => Err(hinted(
                format!("it no longer has the commit {} that {lock} pins, most likely after a force push", pin.commit),
                format!("`{update}` pins its newest commit, and shows what that changes"),
            )),
            Err(error) => Err(error),
        }
    }

    /// Each pin that this run moved, before and after.
    pub fn moved(&self) -> Vec<(&Pin, &Pin)> {
        let mut moved = Vec::new();
        for (new, _) in &self.used {
            if let Some(old) = self.old.iter().find(|old| old.source == new.source)
                && old != new
            {
                moved.push((old, new));
            }
        }
        moved
    }

    /// The lock after this run, if it differs. `installed` names the packs that stay installed.
    pub fn changed(&self, installed: &BTreeSet<&str>) -> Result<Option<Lock>> {
        let is_in_use = |pin: &&Pin| installed.contains(pin.source.as_str()) || self.declared.contains(&pin.source);
        let mut packs: Vec<_> =
            self.used.iter().map(|(pin, _)| pin).chain(&self.old).filter(is_in_use).cloned().collect();
        packs.sort_by(|a, b| a.source.cmp(&b.source));
        packs.dedup_by(|a, b| a.source == b.source);
        let is_changed =
            self.has_markers || packs.len() != self.old.len() || packs.iter().any(|pin| !self.old.contains(pin));
        if is_changed && self.pinning == Pinning::Locked {
            return Err(self.would_change("it pins a pack that is no longer used"));
        }
        Ok(if is_changed { Some(Lock::new(packs)) } else { None })
    }

    pub fn save(&self, lock: &Lock) -> Result<()> {
        lock.save(&self.path)
    }

    fn would_change(&self, why: &str) -> anyhow::Error {
        hinted(why, "run `gstack install` without --locked, and commit the lock")
            .context(LockWouldChange(shown(&self.path).into()))
    }
}
