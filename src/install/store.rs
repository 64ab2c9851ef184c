//! Where a manifest and its local state lie, and the lock that guards them.

use std::fs::File;
use std::sync::Arc;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::manifest::{self, Install, Manifest};
use crate::adapter::{Adapter, Adapters};
use crate::config::{Scope, Site};
use crate::error::hinted;
use crate::files::{self, Boundary, FileCache, below, shown};
use crate::pack::BUILD_MARKER;
use crate::{limits, stored};

/// A scope, or the output folder of a build.
pub struct Store<'a> {
    pub site: &'a Site,
    pub adapters: &'a Adapters,
    /// What an install's root is relative to.
    pub base: Utf8PathBuf,
    pub boundary: Boundary,
    pub is_build: bool,
    pub manifest: Utf8PathBuf,
    state: Utf8PathBuf,
}

/// Everything that says what gstack wrote.
pub struct Records {
    /// The manifest, which a team may share.
    pub shared: Arc<Manifest>,
    /// What this machine wrote, which a pulled manifest does not change.
    pub local: Arc<Manifest>,
    /// What unfinished runs were about to write. An install can be in it more than once.
    pub pending: Manifest,
}

impl Records {
    /// Whether this machine wrote it, but the manifest has since been replaced by one without it.
    pub fn was_uninstalled_elsewhere(&self, install: &Install) -> bool {
        !self.shared.installs.is_empty() && self.shared.find(install).is_none() && self.local.find(install).is_some()
    }

    pub fn has_harness(&self, name: &str) -> bool {
        self.installs().iter().any(|install| install.harness == name)
    }

    /// Each recorded install once.
    pub fn installs(&self) -> Vec<&Install> {
        let mut installs: Vec<_> =
            self.shared.installs.iter().chain(&self.local.installs).chain(&self.pending.installs).collect();
        installs.sort_by_key(|install| install.key());
        installs.dedup_by_key(|install| install.key());
        installs
    }
}

pub const LOCAL_FILE: &str = "written.json";
pub const PENDING_FILE: &str = "pending.json";
pub const CACHE_FILE: &str = "file-cache.bin";
const LOCK_FILE: &str = "install.lock";

impl<'a> Store<'a> {
    pub fn of_scope(site: &'a Site, adapters: &'a Adapters) -> Result<Self> {
        let (base, boundary) = (site.base.clone(), site.boundary.clone());
        Ok(Self {
            site,
            adapters,
            manifest: boundary.resolve(&site.manifest)?,
            base,
            boundary,
            is_build: false,
            state: site.state("")?,
        })
    }

    /// `out` has its links resolved.
    pub fn of_build(site: &'a Site, adapters: &'a Adapters, out: Utf8PathBuf) -> Result<Self> {
        let own = |name| files::without_links(out.join(BUILD_MARKER).join(name));
        let (manifest, state) = (own("manifest.json")?, own("run")?);
        Ok(Self {
            site,
            adapters,
            manifest,
            boundary: Boundary::Project(out.clone()),
            base: out,
            is_build: true,
            state,
        })
    }

    pub fn state_file(&self, name: &str) -> Result<Utf8PathBuf> {
        let path = self.state.join(name);
        if path.is_symlink() && matches!(self.boundary, Boundary::Project(_)) {
            files::without_links(path)
        } else {
            Ok(path)
        }
    }

    /// How a manifest names the harness's folder `root`.
    pub fn root_name(&self, root: &Utf8Path) -> String {
        below(self.base.as_str(), root.as_str()).unwrap_or(root.as_str()).into()
    }

    /// An install's root as an absolute path, links not resolved.
    pub fn root(&self, install: &Install) -> String {
        if install.root.starts_with('/') {
            install.root.clone()
        } else {
            files::join(self.base.as_str(), &install.root)
        }
    }

    pub fn adapter_of(&self, install: &Install) -> Result<&'a Adapter> {
        self.adapters.find(&install.harness).ok_or_else(|| {
            hinted(
                format!("{} is installed for the unknown harness `{}`", install.pack, install.harness),
                "put its adapter back in your g-stack folder's `adapters`, at least until you have uninstalled it",
            )
        })
    }

    /// An install's folder of skills, links resolved.
    pub fn skills_folder(&self, install: &Install) -> Result<Utf8PathBuf> {
        let skills = &self.adapters.get(&install.harness)?.paths.skills;
        self.boundary.resolve(files::join(&self.root(install), skills).as_str().into())
    }

    pub fn read_records(&self) -> Result<Records> {
        let read = |path: &Utf8Path| files::read_optional(path, limits::STORED_BYTES);
        let (local_path, pending_path) = (self.state_file(LOCAL_FILE)?, self.state_file(PENDING_FILE)?);
        let (shared_bytes, local_bytes) = (read(&self.manifest)?, read(&local_path)?);
        let restore =
            "restore it from version control, or move it aside and install again; no installed file was touched";
        let delete = "delete it and install again; it is only this machine's memory of what was written";
        let shared = Arc::new(self.parse(&self.manifest, shared_bytes.as_deref(), restore)?);
        let local = if local_bytes == shared_bytes {
            shared.clone()
        } else {
            Arc::new(self.parse(&local_path, local_bytes.as_deref(), delete)?)
        };
        Ok(Records { shared, local, pending: self.parse(&pending_path, read(&pending_path)?.as_deref(), delete)? })
    }

    fn parse(&self, path: &Utf8Path, bytes: Option<&[u8]>, mend: &str) -> Result<Manifest> {
        let Some(bytes) = bytes else { return Ok(Manifest::new(Vec::new())) };
        let manifest: Manifest =
            stored::parse_json(path, bytes, manifest::VERSION, |manifest: &Manifest| manifest.version, mend)?;
        for install in &manifest.installs {
            if let Some(stray) = self.stray_path(install) {
                return Err(hinted(
                    format!("{} names `{stray}`, which is outside the folders of {}", shown(path), install.harness),
                    mend,
                ));
            }
        }
        Ok(manifest)
    }

    /// An install for an unknown harness is never planned, so nothing is known or needed of its folders.
    fn stray_path<'i>(&self, install: &'i Install) -> Option<&'i str> {
        let adapter = self.adapters.find(&install.harness)?;
        let is_root = match self.site.scope {
            _ if self.is_build => install.root.is_empty(),
            Scope::Project => install.root == *adapter.paths.project,
            Scope::User => true,
        };
        if is_root {
            install.files.keys().map(|path| &**path).find(|path| !adapter.may_own(path))
        } else {
            Some(&install.root)
        }
    }
}

/// One run against a store. It holds the lock from the moment that there is a lock file.
pub struct Session<'a> {
    pub store: Store<'a>,
    pub cache: FileCache,
    lock: Option<File>,
}

impl<'a> Session<'a> {
    /// Waits for any other run that writes. It creates nothing.
    pub fn open(store: Store<'a>, writes: bool) -> Result<Self> {
        let path = store.state_file(LOCK_FILE)?;
        // Network file systems lock only a file that is open for writing; a read-only disk allows only reading.
        let open = |write| crate::platform::without_blocking().read(true).write(write).open(&path);
        let lock = open(writes).or_else(|_| open(false)).ok();
        if let Some(lock) = &lock {
            if writes { lock.lock() } else { lock.lock_shared() }
                .with_context(|| format!("cannot lock {}", shown(&path)))?;
        }
        Ok(Self { cache: FileCache::load(store.state_file(CACHE_FILE)?), store, lock })
    }

    /// Whether another run may have written since this one looked, because there was no lock to take then.
    pub fn may_have_raced(&self) -> bool {
        self.lock.is_none() && self.store.state.join(LOCK_FILE).exists()
    }

    /// Makes sure that the lock is held. Returns whether what was read before still stands.
    pub fn hold_lock(&mut self, read: &Records) -> Result<bool> {
        if self.lock.is_some() {
            return Ok(true);
        }
        let path = self.store.state_file(LOCK_FILE)?;
        files::make_private_folder(&self.store.state)?;
        let lock = File::options().append(true).create(true).open(&path).and_then(|lock| lock.lock().map(|()| lock));
        self.lock = Some(lock.with_context(|| format!("cannot lock {}", shown(&path)))?);
        let now = self.store.read_records()?;
        Ok(now.shared == read.shared && now.local == read.local && now.pending == read.pending)
    }

    pub fn has_lock(&self) -> bool {
        self.lock.is_some()
    }
}
