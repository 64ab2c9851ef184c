//! Where a pack comes from, which is also its identity.

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use crate::config::{Scope, Site};
use crate::error::hinted;
use crate::files::{self, below, shown};

pub const BUILT_IN: &str = "g";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PackSource {
    BuiltIn,
    /// Absolute, with links resolved.
    Folder(Utf8PathBuf),
}

impl PackSource {
    /// Reads a source as it is typed or recorded. A relative folder is taken from `base`.
    pub fn parse(text: &str, base: &Utf8Path) -> Result<Self> {
        if text == BUILT_IN {
            return Ok(Self::BuiltIn);
        }
        let folder = files::resolve(&base.join(text)).with_context(|| format!("cannot find the pack `{text}`"))?;
        Ok(Self::Folder(folder))
    }

    /// The name that a scope's manifest knows it by. A project's holds no absolute path.
    pub fn id(&self, site: &Site) -> String {
        let Self::Folder(folder) = self else { return BUILT_IN.into() };
        match below(site.base.as_str(), folder.as_str()) {
            Some("") => ".".into(),
            Some(inside) => format!("./{inside}"),
            None if site.scope == Scope::Project => {
                pathdiff::diff_utf8_paths(folder, &site.base).unwrap_or_else(|| folder.clone()).into()
            }
            None => folder.to_string(),
        }
    }

    pub fn folder(&self) -> Option<&Utf8Path> {
        match self {
            Self::BuiltIn => None,
            Self::Folder(folder) => Some(folder),
        }
    }

    pub(super) fn require_folder(&self) -> Result<()> {
        match self.folder().filter(|folder| !folder.is_dir()) {
            Some(missing) => Err(hinted(
                format!("the pack {} is not a folder", shown(missing)),
                "a pack is a folder that holds skills, or `g`",
            )),
            None => Ok(()),
        }
    }
}
