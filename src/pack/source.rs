//! Where a pack comes from, which is also its identity.

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::remote::Remote;
use crate::config::{Scope, Site};
use crate::files::{self, Digest, below, split};

pub const BUILT_IN: &str = "g";

#[derive(Clone, Debug, PartialEq)]
pub enum PackSource {
    BuiltIn,
    /// Absolute, with links resolved.
    Folder(Utf8PathBuf),
    Git(Remote),
}

impl PackSource {
    /// Reads a source as it is typed or recorded. A relative folder is taken from `base`.
    pub fn parse(text: &str, base: &Utf8Path) -> Result<Self> {
        // An unset variable in a script must not install the current folder.
        anyhow::ensure!(!text.is_empty(), "a pack's source is empty; write `.` for the current folder");
        if text == BUILT_IN {
            return Ok(Self::BuiltIn);
        }
        let is_url = text.contains("://") || text.contains('@');
        let starts_at_a_folder = || base.join(text.split('/').next().unwrap_or(text)).symlink_metadata().is_ok();
        if (is_url || !starts_at_a_folder())
            && let Some(remote) = Remote::parse(&in_full(text))?
        {
            return Ok(Self::Git(remote));
        }
        let folder = files::resolve(&base.join(text)).with_context(|| format!("cannot find the pack `{text}`"))?;
        Ok(Self::Folder(folder))
    }

    /// The name that a scope's manifest knows it by. A project's holds no absolute path.
    pub fn id(&self, site: &Site) -> String {
        let folder = match self {
            Self::BuiltIn => return BUILT_IN.into(),
            Self::Git(remote) => return remote.id(),
            Self::Folder(folder) => folder,
        };
        match below(site.base.as_str(), folder.as_str()) {
            Some("") => ".".into(),
            Some(inside) => format!("./{inside}"),
            None if site.scope == Scope::Project => {
                files::between(&site.base, folder).unwrap_or_else(|| folder.clone()).into()
            }
            None => folder.to_string(),
        }
    }

    /// How messages name it: a folder from the current one, and anything else by its id.
    pub fn shown(&self, site: &Site) -> String {
        match self {
            Self::Folder(folder) => files::shown(folder).into(),
            Self::BuiltIn | Self::Git(_) => self.id(site),
        }
    }

    /// The name of its folder or its repository.
    pub fn short_name(&self) -> String {
        match self {
            Self::BuiltIn => BUILT_IN.into(),
            Self::Folder(folder) => folder.file_name().unwrap_or("pack").into(),
            Self::Git(remote) => remote.short_name(),
        }
    }

    pub fn folder(&self) -> Option<&Utf8Path> {
        match self {
            Self::BuiltIn | Self::Git(_) => None,
            Self::Folder(folder) => Some(folder),
        }
    }
}

/// A pack's id as a person reads it. In user scope, `./` would pass for the current folder.
pub fn shown_id(id: &str, scope: Scope) -> String {
    match id.strip_prefix("./") {
        Some(in_home) if scope == Scope::User => format!("~/{in_home}"),
        _ => id.into(),
    }
}

/// Spells out `owner/repo[/path]`, which is on GitHub, and an address that lacks its `https://`. Other text stays as it is.
fn in_full(text: &str) -> String {
    let (address, rev) = text.split_at(text.find('#').unwrap_or(text.len()));
    let is_made_of = |name: &str, signs: &str| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
    };
    match address.split('/').collect::<Vec<_>>()[..] {
        [owner, repository, ref path @ ..]
            if is_made_of(owner, "-") && is_made_of(repository.trim_start_matches('.'), "-_.") =>
        {
            format!("https://github.com/{owner}/{repository}//{}{rev}", path.join("/"))
        }
        [host, _, _, ..] if host.contains('.') && is_made_of(host, "-.") => format!("https://{text}"),
        _ => text.into(),
    }
}

/// A pack's own name, and enough of a hash to tell it from another of that name.
pub fn folder_name(pack: &str) -> String {
    let name: String = split(pack).1.chars().filter(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_')).collect();
    format!("{}-{}", if name.is_empty() { "pack" } else { &name }, &Digest::of(pack.as_bytes()).short()[..4])
}
