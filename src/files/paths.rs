//! Paths as text, and as they are shown.
//!
//! A path in normal form has one `/` between its names, on every system. Only a root, such as `/` or `C:/`, ends in one.

use std::sync::OnceLock;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use crate::platform;
use crate::text::fold_path;

pub fn current_dir() -> Result<&'static Utf8Path> {
    static CURRENT: OnceLock<Option<Utf8PathBuf>> = OnceLock::new();
    let current = CURRENT.get_or_init(|| platform::current_folder().ok()?.try_into().ok());
    current.as_deref().context("the current folder is gone, or its path is not UTF-8: change to another")
}

/// A path as it is shown to the user: from the current folder, where it lies inside that.
pub fn shown(path: &Utf8Path) -> &str {
    let inside = current_dir().ok().and_then(|current| below(current.as_str(), path.as_str()));
    inside.map_or(path.as_str(), |rest| if rest.is_empty() { "." } else { rest })
}

/// The rest of `path` if it is `folder` or lies in it. Both are in normal form.
pub fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if rest.is_empty() || folder.is_empty() || folder.ends_with('/') { Some(rest) } else { rest.strip_prefix('/') }
}

/// Whether a path that another program recorded is `folder` or lies in it. On Windows it may have any letter case.
pub fn is_inside_as_typed(folder: &Utf8Path, path: &str) -> bool {
    let path = Utf8PathBuf::from(path);
    if platform::IS_WINDOWS {
        return Utf8Path::new(&fold_path(path.as_str())).starts_with(fold_path(folder.as_str()));
    }
    path.starts_with(folder)
}

/// The relative path that leads from `folder` to `path`. There is none from one drive to another.
pub fn between(folder: &Utf8Path, path: &Utf8Path) -> Option<Utf8PathBuf> {
    let way = pathdiff::diff_paths(path, folder).filter(|way| way.is_relative())?;
    way.try_into().ok()
}

/// Joins two paths in normal form, either of which may be empty.
pub fn join(folder: &str, rest: &str) -> String {
    let separator = if folder.is_empty() || rest.is_empty() || folder.ends_with('/') { "" } else { "/" };
    [folder, separator, rest].concat()
}

/// Splits a path in normal form into its folder, which may be empty, and its name.
pub fn split(path: &str) -> (&str, &str) {
    match path.rsplit_once('/') {
        Some(("", name)) => ("/", name),
        Some((drive, name)) if platform::is_drive(drive) => (&path[..=drive.len()], name),
        Some(parts) => parts,
        None => ("", path),
    }
}
