//! Which packs a scope declares, and where their files are.

use std::collections::HashSet;

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

use super::pins::Pins;
use super::{Records, Store, sources};
use crate::config::{Config, PackConfig, Scope, Site};
use crate::error::hinted;
use crate::files::shown;
use crate::pack::{PackSource, Selection};

/// The packs that a scope's config lists. A project's must lie in the project.
pub fn declared_packs<'a>(site: &Site, config: &'a Config) -> Result<Vec<(PackSource, &'a PackConfig)>> {
    let mut declared: Vec<(PackSource, _)> = Vec::new();
    for pack in config.packs().unwrap_or_default() {
        let (base, text) = match pack.source.strip_prefix("~/") {
            Some(rest) if site.scope == Scope::User => (site.base.as_path(), rest),
            _ => (site.config.parent().unwrap_or(&site.base), pack.source.as_str()),
        };
        let source = match (PackSource::parse(text, base), &pack.rev, &pack.path) {
            (Ok(PackSource::Git(remote)), rev, path) => {
                remote.with(rev.as_deref(), path.as_deref()).map(PackSource::Git)
            }
            (Ok(_), Some(_), _) => Err(hinted(
                "`rev` is for git URLs alone",
                "for a repository on this machine, write file:// before its absolute path",
            )),
            (Ok(PackSource::Folder(folder)), _, Some(path)) => PackSource::parse(&format!("./{path}"), &folder),
            (parsed, ..) => parsed,
        };
        let source = source.with_context(|| format!("{}: install.packs", shown(&site.config)))?;
        if source.folder().is_some_and(|folder| site.boundary.resolve(folder).is_err()) {
            let message = format!("{}: install.packs: `{}` lies outside the project", shown(&site.config), pack.source);
            return Err(hinted(message, "move the pack into the project, or drop it there and install it with --pack"));
        }
        if declared.iter().any(|(earlier, _)| *earlier == source) {
            bail!("{}: install.packs lists `{}` twice", shown(&site.config), pack.source);
        }
        declared.push((source, pack));
    }
    Ok(declared)
}

/// The skill folders in a pack that gstack wrote: for this scope, or for the project that the pack itself is.
pub fn copies(pack: &Utf8Path, store: &Store, records: &Records) -> HashSet<String> {
    let mut copies = sources::copies_in(pack.as_str(), store, records);
    let own_site = Site::project(pack);
    if own_site.manifest != store.site.manifest && own_site.manifest.exists() {
        let own = Store::of_scope(&own_site, store.adapters)
            .and_then(|store| Ok(sources::copies_in(pack.as_str(), &store, &store.read_records()?)));
        copies.extend(own.unwrap_or_default());
    }
    copies
}

pub fn selection_of(declared: Option<&PackConfig>) -> Selection {
    declared.map(|pack| Selection { only: pack.only.clone(), skip: pack.skip.clone() }).unwrap_or_default()
}

pub fn no_match(pattern: &str) -> anyhow::Error {
    hinted(
        format!("no skill matches `{pattern}`"),
        "--only and --skip take the names or folders of a plain collection's skills",
    )
}

/// Where a pack's files are, after fetching them if need be. The built-in pack has none.
pub fn folder_of(source: &PackSource, pins: &Pins, is_declared: bool) -> Result<Option<Utf8PathBuf>> {
    match source {
        PackSource::Git(remote) => pins.folder(remote, is_declared).map(Some),
        local => Ok(local.folder().map(Into::into)),
    }
}
