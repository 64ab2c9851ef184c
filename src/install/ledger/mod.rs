//! The ledger says what gstack last wrote in each slot, and who owns it. Which file records that is its own business.

mod extras_v1;
mod file_records;
mod manifest;
mod read;
mod save;

use std::collections::BTreeSet;
use std::sync::Arc;

use camino::Utf8PathBuf;
pub use manifest::{InFile, Install, Key, Manifest, Record};

#[derive(Clone, PartialEq)]
pub struct Ledger {
    /// The manifest, which a team may share.
    shared: Arc<Manifest>,
    /// What this machine wrote, which a pulled manifest does not change.
    local: Arc<Manifest>,
    /// The extras that this user chose. No repository can supply their file.
    extras: Manifest,
    /// What unfinished runs were about to write.
    pending: Manifest,
    /// The packs outside the project that this user has named on a command line.
    named_packs: BTreeSet<String>,
    /// What was read in a form that the next write replaces.
    outdated: Outdated,
}

#[derive(Clone, Default, PartialEq)]
struct Outdated {
    /// The manifest has merge conflict markers.
    manifest: bool,
    /// The file of extras is of version 1.
    extras: Option<Utf8PathBuf>,
}

/// The versions of one install that the ledger holds.
pub struct History<'a> {
    pub shared: Option<&'a Install>,
    /// `None` also where it is known to be the same as `shared`.
    pub local: Option<&'a Install>,
    pub pending: &'a [Install],
}

impl<'a> History<'a> {
    /// This machine's own memory goes first.
    pub fn last(&self) -> Option<&'a Install> {
        self.local.or(self.shared)
    }
}

impl Ledger {
    pub fn history(&self, key: Key) -> History<'_> {
        let pending = self.pending.all(key);
        if key.extra.is_some() {
            return History { shared: None, local: self.extras.find(key), pending };
        }
        let local = if Arc::ptr_eq(&self.shared, &self.local) { None } else { self.local.find(key) };
        History { shared: self.shared.find(key), local, pending }
    }

    /// Each recorded install once, sorted, with the extras.
    pub fn all(&self) -> Vec<&Install> {
        let manifests = [&*self.shared, &*self.local, &self.extras, &self.pending];
        let mut installs: Vec<_> = manifests.into_iter().flat_map(|manifest| &manifest.installs).collect();
        installs.sort_by_key(|install| install.key());
        installs.dedup_by_key(|install| install.key());
        installs
    }

    /// The same without the extras.
    pub fn installs(&self) -> Vec<&Install> {
        self.all().into_iter().filter(|install| install.extra.is_none()).collect()
    }

    /// The installs that the team's manifest holds.
    pub fn shared_installs(&self) -> &[Install] {
        &self.shared.installs
    }

    /// The extras that the user has chosen. A run that failed chose nothing.
    pub fn chosen_extras(&self) -> &[Install] {
        &self.extras.installs
    }

    /// Whether this machine wrote it, but the manifest has since been replaced by one without it.
    pub fn was_uninstalled_elsewhere(&self, key: Key) -> bool {
        !self.shared.installs.is_empty() && self.shared.find(key).is_none() && self.local.find(key).is_some()
    }

    /// Whether the manifest was read from both sides of a merge conflict.
    pub fn is_being_mended(&self) -> bool {
        self.outdated.manifest
    }

    pub fn has_harness(&self, name: &str) -> bool {
        self.installs().iter().any(|install| install.harness == name)
    }

    pub fn was_named_by_user(&self, pack: &str) -> bool {
        self.named_packs.contains(pack)
    }

    pub fn pending(&self) -> &[Install] {
        &self.pending.installs
    }

    /// How many whole files this machine has written.
    pub fn file_count(&self) -> usize {
        self.local.installs.iter().map(|install| install.files.len()).sum()
    }

    /// The ledger in which `planned` takes the place of the installs with the keys `replaced`.
    pub fn after(&self, planned: Vec<Install>, replaced: &BTreeSet<Key>, newly_named: &[String]) -> Self {
        let left_alone = |manifest: &Manifest| {
            Vec::from_iter(manifest.installs.iter().filter(|install| !replaced.contains(&install.key())).cloned())
        };
        let (extras, installs): (Vec<_>, Vec<_>) = planned.into_iter().partition(|install| install.extra.is_some());
        let exact = Arc::new(Manifest::new(installs.into_iter().chain(left_alone(&self.shared)).collect()));

        // For an install that this run left alone, this machine keeps its own memory.
        let mut own_memory = left_alone(&self.local);
        own_memory.retain(|local| exact.find(local.key()) != Some(local));
        let mut local = exact.clone();
        if !own_memory.is_empty() {
            let own = Manifest::new(own_memory);
            let agreed = exact.installs.iter().filter(|install| own.find(install.key()).is_none());
            local = Arc::new(Manifest::new(agreed.chain(&own.installs).cloned().collect()));
        }

        let shared = with_line_endings_of(&exact, &self.shared).map_or(exact, Arc::new);
        let mut named_packs: BTreeSet<_> = self.named_packs.iter().chain(newly_named).cloned().collect();
        named_packs.retain(|pack| local.installs.iter().any(|install| install.pack == *pack));
        Self {
            shared,
            local,
            extras: Manifest::new(extras.into_iter().chain(left_alone(&self.extras)).collect()),
            pending: Manifest::new(left_alone(&self.pending)),
            named_packs,
            outdated: Outdated::default(),
        }
    }
}

/// Teammates check out other line endings, so a file that differs only in those keeps its record in the manifest.
/// `None` if there is no such file.
fn with_line_endings_of(new: &Manifest, old: &Manifest) -> Option<Manifest> {
    let has_crlf = |install: &Install| install.files.iter().any(|(_, record)| record.lf_sha256.is_some());
    if !new.installs.iter().chain(&old.installs).any(has_crlf) {
        return None;
    }
    let mut steady = new.clone();
    for install in &mut steady.installs {
        let Some(old) = old.find(install.key()) else { continue };
        for (path, record) in install.files.iter_mut() {
            if let Some(old) = old.files.get(path.as_str()).filter(|old| old.matches(&record.hashes())) {
                (record.sha256, record.lf_sha256) = (old.sha256, old.lf_sha256);
            }
        }
    }
    (steady != *new).then_some(steady)
}
