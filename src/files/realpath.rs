//! An absolute path with its links resolved, which names one physical file.

use std::ops::Deref;

use camino::{Utf8Path, Utf8PathBuf};

use super::{below, join, split};

/// In normal form, so two are compared by their bytes. That is many times quicker than by their components.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RealPath(Box<str>);

impl RealPath {
    /// The caller knows that `path` is absolute and has no link in it.
    pub fn already_resolved(path: impl Into<String>) -> Self {
        Self(path.into().into_boxed_str())
    }

    /// A path below this one, with no link in between.
    pub fn join(&self, rest: &str) -> Self {
        Self::already_resolved(join(&self.0, rest))
    }

    pub fn folder(&self) -> &Utf8Path {
        split(&self.0).0.into()
    }

    /// The rest of this path, if it is `folder` or lies in it.
    pub fn below(&self, folder: &Utf8Path) -> Option<&str> {
        below(folder.as_str(), &self.0)
    }

    /// Whether each name in the path has this very spelling on disk. A disk that ignores case finds it by any other too.
    pub fn is_spelt_so_on_disk(&self, other_spelling: &Self) -> bool {
        let differing = self
            .ancestors()
            .zip(other_spelling.ancestors())
            .filter(|(own, other)| own.file_name() != other.file_name());
        differing.into_iter().all(|(own, _)| {
            let (folder, name) = split(own.as_str());
            super::entries(folder.into()).any(|entry| entry.file_name() == Some(name))
        })
    }
}

impl Deref for RealPath {
    type Target = Utf8Path;

    fn deref(&self) -> &Utf8Path {
        Utf8Path::new(&*self.0)
    }
}

impl AsRef<std::path::Path> for RealPath {
    fn as_ref(&self) -> &std::path::Path {
        self.as_std_path()
    }
}

impl From<RealPath> for Utf8PathBuf {
    fn from(path: RealPath) -> Self {
        path.0.into_string().into()
    }
}

impl std::borrow::Borrow<str> for RealPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}
