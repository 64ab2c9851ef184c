//! Keeps a repository's links from leading gstack out of the project.

use std::io;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::{below, is_absent, shown};
use crate::error::hinted;
use crate::platform;

/// The folder that every path of a scope must stay in, links resolved.
#[derive(Clone, Debug)]
pub enum Boundary {
    /// The user's own folders may lead anywhere.
    None,
    Project(Utf8PathBuf),
}

impl Boundary {
    /// Resolves a path that need not exist, and refuses it if it is out of bounds.
    pub fn resolve(&self, path: &Utf8Path) -> Result<Utf8PathBuf> {
        let real = resolve(path).with_context(|| format!("cannot follow {}", shown(path)))?;
        let Self::Project(root) = self else { return Ok(real) };
        // What lands in `.git` can run as a hook.
        let in_git = |rest: &str| rest.split('/').any(|part| part.eq_ignore_ascii_case(".git"));
        let place = match below(root.as_str(), real.as_str()) {
            Some(rest) if !in_git(rest) => return Ok(real),
            Some(_) => "into git's own folder",
            None => "outside the project",
        };
        Err(hinted(
            format!("{} leads {place}, to {real}", shown(path)),
            "in project scope gstack reads and writes only the project's files; replace the link, or use --user",
        ))
    }
}

/// Refuses a path that has a link anywhere in it.
pub fn without_links(path: Utf8PathBuf) -> Result<Utf8PathBuf> {
    let real = resolve(&path).with_context(|| format!("cannot follow {}", shown(&path)))?;
    if real != path {
        return Err(hinted(
            format!("{} leads through a link, to {real}", shown(&path)),
            "gstack keeps its own files there; remove the link",
        ));
    }
    Ok(path)
}

/// The absolute `path` with every link resolved, as far as it exists. A link to nothing leads to where it points.
pub fn resolve(path: &Utf8Path) -> io::Result<Utf8PathBuf> {
    if is_normal(path.as_str()) && platform::is_free_of_links(path.as_str()) {
        return Ok(path.into());
    }
    match (path.canonicalize_utf8(), path.parent(), path.file_name()) {
        (Err(error), Some(parent), Some(name)) if is_absent(&error) => match path.read_link_utf8() {
            Ok(target) => resolve(&parent.join(target)),
            Err(_) => Ok(resolve(parent)?.join(name)),
        },
        (result, ..) => result,
    }
}

/// Whether a path starts at `/`, and has nothing but names in it.
fn is_normal(path: &str) -> bool {
    path.strip_prefix('/').is_some_and(|names| names.split('/').all(|name| !matches!(name, "" | "." | "..")))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_resolved_as_far_as_it_exists() {
        let scratch = tempfile::tempdir().unwrap();
        let root = <&Utf8Path>::try_from(scratch.path()).unwrap().canonicalize_utf8().unwrap();
        std::fs::create_dir(root.join("real")).unwrap();
        for (link, target) in [("link", "real"), ("dead", "absent")] {
            platform::symlink(target.as_bytes(), root.join(link).as_str()).unwrap();
        }
        for (path, real) in [
            ("real", "real"),
            ("real/", "real"),
            ("real/./new/file", "real/new/file"),
            ("real/../link", "real"),
            ("link", "real"),
            ("link/new/file", "real/new/file"),
            ("dead", "absent"),
            ("dead/file", "absent/file"),
        ] {
            assert_eq!(resolve(&root.join(path)).unwrap().as_str(), root.join(real).as_str(), "{path}");
        }
    }
}
