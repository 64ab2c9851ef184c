//! Where a ledger and its slots lie, and the lock that guards them.

use std::fs::File;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::Install;
use crate::adapter::{Adapter, Adapters};
use crate::config::{Places, Scope, Site};
use crate::error::hinted;
use crate::files::{self, Boundary, FileCache, below, shown};
use crate::pack::BUILD_MARKER;
use crate::platform;
use crate::slot::{Anchor, ScopePath};

pub const CACHE_FILE: &str = "file-cache.bin";
const LOCK_FILE: &str = "install.lock";

/// A scope, or the output folder of a build.
#[derive(Clone)]
pub struct Store<'a> {
    pub places: &'a Places,
    pub site: &'a Site,
    pub adapters: &'a Adapters,
    /// What an install's root is relative to.
    pub base: Utf8PathBuf,
    pub boundary: Boundary,
    pub manifest: Utf8PathBuf,
    state: Utf8PathBuf,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Scope,
    Build,
}

impl<'a> Store<'a> {
    pub fn of_scope(places: &'a Places, scope: Scope, adapters: &'a Adapters) -> Result<Self> {
        let site = places.site(scope);
        let (base, boundary, manifest) =
            (site.base.clone(), site.boundary.clone(), site.boundary.resolve(&site.manifest)?);
        Ok(Self { places, site, adapters, base, boundary, manifest, state: site.state("")?, kind: Kind::Scope })
    }

    /// A folder that this scope is built into. `out` has its links resolved.
    pub fn of_build(&self, out: Utf8PathBuf) -> Result<Self> {
        let own = |name| files::without_links(out.join(BUILD_MARKER).join(name));
        let (manifest, state) = (own("manifest.json")?, own("run")?);
        Ok(Self { manifest, state, boundary: Boundary::Project(out.clone()), base: out, kind: Kind::Build, ..*self })
    }

    pub fn is_build(&self) -> bool {
        self.kind == Kind::Build
    }

    pub fn state_file(&self, name: &str) -> Result<Utf8PathBuf> {
        let path = self.state.join(name);
        if path.is_symlink() && matches!(self.boundary, Boundary::Project(_)) {
            files::without_links(path)
        } else {
            Ok(path)
        }
    }

    /// Where the backups and the choices of this user lie, if there are any. For a project that is outside it.
    pub fn kept_folder(&self) -> Result<Option<Utf8PathBuf>> {
        match (self.kind, self.site.scope) {
            (Kind::Build, _) => Ok(None),
            (Kind::Scope, Scope::User) => Ok(Some(self.state.clone())),
            (Kind::Scope, Scope::Project) => self.places.kept_folder(),
        }
    }

    pub fn make_kept_folder(&self) -> Result<Utf8PathBuf> {
        match (self.kind, self.site.scope) {
            (Kind::Scope, Scope::Project) => self.places.make_kept_folder(),
            _ => Ok(self.state.clone()),
        }
    }

    /// How a manifest names the harness's folder `root`.
    pub fn root_name(&self, root: &Utf8Path) -> String {
        below(self.base.as_str(), root.as_str()).unwrap_or(root.as_str()).into()
    }

    /// An absolute path as reports show it: from the project's root in project scope.
    pub fn shown<'p>(&self, path: &'p str) -> &'p str {
        match self.site.scope {
            Scope::Project => below(self.base.as_str(), path).unwrap_or(path),
            Scope::User => path,
        }
    }

    /// An install's root as an absolute path, links not resolved.
    pub fn root(&self, install: &Install) -> Utf8PathBuf {
        if install.root.is_empty() { self.base.clone() } else { self.base.join(&install.root) }
    }

    /// The absolute folder that an install's paths with this anchor start at, links not resolved.
    pub fn anchor(&self, install: &Install, anchor: Anchor) -> Utf8PathBuf {
        match anchor {
            Anchor::Harness => self.root(install),
            Anchor::Scope => self.base.clone(),
        }
    }

    /// One of an install's files as an absolute path, links not resolved.
    pub fn path(&self, install: &Install, file: &ScopePath) -> Utf8PathBuf {
        let (anchor, rest) = file.split();
        self.anchor(install, anchor).join(rest)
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
        self.boundary.resolve(&self.root(install).join(&*self.adapters.get(&install.harness)?.paths.skills))
    }
}

/// Whether a run may write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Write,
    ReadOnly,
}

/// One run against a store. It holds the lock from the moment that there is a lock file.
pub struct Session<'a> {
    pub store: Store<'a>,
    pub cache: FileCache,
    lock: Option<File>,
}

impl<'a> Session<'a> {
    /// Waits for any other run that writes. It creates nothing.
    pub fn open(store: Store<'a>, effect: Effect) -> Result<Self> {
        let path = store.state_file(LOCK_FILE)?;
        // Network file systems lock only a file that is open for writing; a read-only disk allows only reading.
        let to_write = platform::without_blocking().read(true).write(effect == Effect::Write).open(&path);
        let lock = to_write.or_else(|_| platform::without_blocking().read(true).open(&path)).ok();
        if let Some(lock) = &lock {
            let locked = if effect == Effect::Write { lock.lock() } else { lock.lock_shared() };
            locked.with_context(|| format!("cannot lock {}", shown(&path)))?;
        }
        Ok(Self { cache: FileCache::load(&store.state_file(CACHE_FILE)?), store, lock })
    }

    pub fn has_lock(&self) -> bool {
        self.lock.is_some()
    }

    /// Whether another run has begun to write since this one found no lock to take.
    pub fn may_have_raced(&self) -> bool {
        !self.has_lock() && self.store.state.join(LOCK_FILE).exists()
    }

    /// Creates the lock file, and waits for the lock.
    pub fn take_first_lock(&mut self) -> Result<()> {
        let path = self.store.state_file(LOCK_FILE)?;
        files::make_private_folder(&self.store.state)?;
        let lock = fs_err::OpenOptions::new().read(true).append(true).create(true).open(&path)?.into_file();
        lock.lock().with_context(|| format!("cannot lock {}", shown(&path)))?;
        self.lock = Some(lock);
        Ok(())
    }
}
