//! The packs that a scope declares or has installed, and the names that they go by.

use std::collections::BTreeSet;

use anyhow::Result;
use camino::Utf8PathBuf;

use super::Context;
use super::load::declared_packs;
use crate::config::{PackConfig, Places, Scope, Site};
use crate::error::hinted;
use crate::install::{Install, Ledger};
use crate::pack::remote::{Remote, split_rev};
use crate::pack::{BUILT_IN, PackSource};
use crate::text;

pub struct KnownPack {
    pub source: PackSource,
    /// As the manifest names it.
    pub id: String,
    /// The config's `name`, else that of its folder or repository.
    short_name: String,
    /// Its short name, or its source where another pack has that name too.
    pub name: String,
    pub declared: Option<PackConfig>,
    /// Without their records.
    pub installs: Vec<Install>,
}

pub struct KnownPacks {
    /// Those of the config in its order, then the rest.
    pub packs: Vec<KnownPack>,
    current_folder: Utf8PathBuf,
}

impl KnownPack {
    fn new(site: &Site, source: PackSource, declared: Option<&PackConfig>, all_installs: &[&Install]) -> Self {
        let id = source.id(site);
        let installs: Vec<_> =
            all_installs.iter().filter(|install| install.pack == id).map(|install| install.emptied()).collect();
        let installed_name = installs.first().and_then(|install| install.name.clone());
        let declared_name = declared.and_then(|entry| entry.name.clone());
        let short_name = installed_name.or(declared_name).unwrap_or_else(|| source.short_name());
        Self { source, id, name: short_name.clone(), short_name, declared: declared.cloned(), installs }
    }

    /// The harnesses that it is installed for, sorted.
    pub fn harnesses(&self) -> Vec<String> {
        let names: BTreeSet<_> = self.installs.iter().map(|install| install.harness.clone()).collect();
        names.into_iter().collect()
    }

    fn repository_name(&self) -> Option<String> {
        let PackSource::Git(remote) = &self.source else { return None };
        Some(Remote { path: None, ..remote.clone() }.short_name())
    }
}

/// A pack's id in the shortest form that commands take.
fn as_typed(id: &str) -> String {
    match id.strip_prefix("https://github.com/") {
        Some(rest) => rest.replace("//", "/"),
        None => id.into(),
    }
}

impl KnownPacks {
    pub fn of(context: &Context, ledger: &Ledger) -> Result<Self> {
        let (site, installs) = (context.site(), ledger.installs());
        let mut sources: Vec<_> =
            declared_packs(site, &context.config)?.into_iter().map(|(source, entry)| (source, Some(entry))).collect();
        let mut ids: BTreeSet<_> = sources.iter().map(|(source, _)| source.id(site)).collect();
        for install in &installs {
            if ids.insert(install.pack.clone()) {
                sources.push((PackSource::parse(&install.pack, &site.base)?, None));
            }
        }
        let mut packs: Vec<_> =
            sources.into_iter().map(|(source, declared)| KnownPack::new(site, source, declared, &installs)).collect();
        for at in 0..packs.len() {
            let has_a_namesake = packs.iter().filter(|other| other.short_name == packs[at].short_name).count() > 1;
            if has_a_namesake {
                packs[at].name = as_typed(&packs[at].id);
            }
        }
        Ok(Self { packs, current_folder: context.places.environment.current_folder.clone() })
    }

    pub fn with_source(&self, source: &PackSource) -> Option<&KnownPack> {
        self.packs.iter().find(|pack| pack.source == *source)
    }

    /// The pack that has this source, else this name, else a repository of this name.
    pub fn find(&self, text: &str) -> Result<Option<&KnownPack>> {
        let source = PackSource::parse(text, &self.current_folder).ok();
        let mut found = self.matching(|pack| Some(&pack.source) == source.as_ref() || pack.id == text);
        if found.is_empty() {
            found = self.matching(|pack| pack.short_name.eq_ignore_ascii_case(text) || pack.name == text);
        }
        if found.is_empty() {
            found = self.matching(|pack| pack.repository_name().as_deref() == Some(text));
        }
        if found.len() > 1 {
            let ids: Vec<_> = found.iter().map(|pack| pack.id.as_str()).collect();
            return Err(hinted(
                format!("`{text}` could be {}", ids.join(" or ")),
                "write the source, or name one of them with `gstack add SOURCE --as NAME`",
            ));
        }
        Ok(found.pop())
    }

    fn matching(&self, is_meant: impl Fn(&KnownPack) -> bool) -> Vec<&KnownPack> {
        self.packs.iter().filter(|pack| is_meant(pack)).collect()
    }

    /// Reads `PACK` or `PACK/ITEM`. `None` where it starts with no known pack.
    pub fn find_with_item<'t>(&self, text: &'t str) -> Result<Option<(&KnownPack, Option<&'t str>)>> {
        if let Some(pack) = self.find(text)? {
            return Ok(Some((pack, None)));
        }
        let Some((pack, item)) = text.rsplit_once('/') else { return Ok(None) };
        Ok(self.find(pack)?.map(|pack| (pack, Some(item).filter(|item| !item.is_empty()))))
    }

    /// Reads a source as it is typed, where a known pack's name, with any `#REV`, stands for its source.
    pub fn known_source(&self, text: &str) -> Result<PackSource> {
        let (name, rev) = split_rev(text);
        let typed = PackSource::parse(text, &self.current_folder)?;
        if typed.folder().is_none() {
            return Ok(typed);
        }
        Ok(match (self.find(name)?.map(|pack| &pack.source), rev) {
            (Some(PackSource::Git(remote)), rev) => {
                PackSource::Git(Remote { rev: None, ..remote.clone() }.with(rev, None)?)
            }
            (Some(source), None) => source.clone(),
            _ => typed,
        })
    }

    /// Like [`Self::known_source`], except that a folder of that name wins.
    pub fn source(&self, text: &str) -> Result<PackSource> {
        if self.current_folder.join(text).is_dir() {
            PackSource::parse(text, &self.current_folder)
        } else {
            self.known_source(text)
        }
    }

    /// The error for a name that is no known pack.
    pub fn unknown(&self, text: &str, scope: Scope) -> anyhow::Error {
        let scope = scope.name();
        let choices = text::choices(text, "packs", self.packs.iter().map(|pack| pack.name.as_str()));
        hinted(format!("`{text}` is no pack in {scope} scope"), format!("write an item as PACK/ITEM; {choices}"))
    }
}

/// For a command that has no scope of its own: a source, or the short name of a pack of the default scope.
pub fn source_in_default_scope(places: &Places, text: &str) -> Result<PackSource> {
    let current_folder = &places.environment.current_folder;
    if text == BUILT_IN || text.contains('/') || current_folder.join(text).exists() {
        return PackSource::parse(text, current_folder);
    }
    Context::load(places.clone(), None, |_| {})?.known_packs()?.source(text)
}

/// An item's name in the form that is the same in every harness. Where a harness cannot hold a character of a name, it has a hyphen.
pub fn comparable_name(name: &str) -> String {
    name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-")
}
