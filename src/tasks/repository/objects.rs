//! What git's trees are made of: ids, paths, entries and the differences between them.

use std::borrow::Cow;
use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use camino::Utf8Path;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::platform;

/// The full id of a git object, and so nothing that git could take for an option.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub struct ObjectId(String);

impl TryFrom<String> for ObjectId {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        let is_id = matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        anyhow::ensure!(is_id, "`{text}` names no commit or other git object");
        Ok(Self(text))
    }
}

impl std::ops::Deref for ObjectId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A path from the root of a repository. It need not be UTF-8. Git ends a folder's with a slash.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct GitPath(Vec<u8>);

impl GitPath {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self(bytes.into())
    }

    /// Reads paths as git prints them with `-z`.
    pub fn list(output: &[u8]) -> Vec<Self> {
        fields(output).map(Self::new).collect()
    }

    /// Writes paths as git reads them with `-z`.
    pub fn input<'a>(paths: impl IntoIterator<Item = &'a Self>) -> Vec<u8> {
        paths.into_iter().flat_map(|path| path.0.iter().copied().chain([0])).collect()
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }

    pub fn is_folder(&self) -> bool {
        self.0.ends_with(b"/")
    }

    /// The path as git lists it for a folder.
    pub fn as_folder(&self) -> Self {
        self.join(b"")
    }

    /// Its place on disk, in a checkout whose root is `root`.
    pub fn under(&self, root: &Utf8Path) -> PathBuf {
        root.as_std_path().join(platform::path_from_bytes(self.0.strip_suffix(b"/").unwrap_or(&self.0)))
    }

    /// The path of `name` in this folder. The root's path is empty.
    pub fn join(&self, name: &[u8]) -> Self {
        let separator: &[u8] = if self.0.is_empty() || self.is_folder() { b"" } else { b"/" };
        Self([&self.0, separator, name].concat())
    }

    /// The folders that it is in, outermost first.
    pub fn folders(&self) -> impl Iterator<Item = Self> {
        let inner = self.0.strip_suffix(b"/").unwrap_or(&self.0);
        memchr::memchr_iter(b'/', inner).map(|end| Self::new(&self.0[..end]))
    }

    /// The first of its folders that is a file or a link below `root`, and so stands in its way.
    pub fn non_folder_above(&self, root: &Utf8Path) -> Option<Self> {
        self.folders().find(|folder| folder.under(root).symlink_metadata().is_ok_and(|about| !about.is_dir()))
    }
}

impl fmt::Display for GitPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text().fmt(f)
    }
}

/// Paths on one line, cut to fit in a message.
pub fn named<'a>(paths: impl IntoIterator<Item = &'a GitPath>) -> String {
    crate::text::list(&Vec::from_iter(paths.into_iter().map(GitPath::text)))
}

/// The parts of what git prints with `-z`.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    File,
    Executable,
    Link,
    Submodule,
}

impl Kind {
    const ALL: [Self; 4] = [Self::File, Self::Executable, Self::Link, Self::Submodule];

    pub fn mode(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Link => "120000",
            Self::Submodule => "160000",
        }
    }

    pub fn is_file(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }
}

/// What a tree or an index holds at one path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub kind: Kind,
    pub id: ObjectId,
}

impl Entry {
    /// `None` for the mode by which git says that nothing is there.
    pub fn parse(mode: &str, id: &str) -> Result<Option<Self>> {
        match Kind::ALL.into_iter().find(|kind| kind.mode() == mode) {
            Some(kind) => Ok(Some(Self { kind, id: id.to_owned().try_into()? })),
            None => Ok(None),
        }
    }
}

/// Splits a line of `git ls-files` or `git ls-tree` into its words and its path.
pub fn split_listing(line: &[u8]) -> Result<(Vec<&str>, GitPath)> {
    let tab = memchr::memchr(b'\t', line).context("git listed an entry with no path")?;
    Ok((str::from_utf8(&line[..tab])?.split(' ').collect(), GitPath::new(&line[tab + 1..])))
}

/// Splits what `git diff-tree --raw` prints before a path into the entry before, the entry after, and the status.
pub fn split_raw(about: &str) -> Result<(Option<Entry>, Option<Entry>, &str)> {
    let words: Vec<_> = about.trim_start_matches(':').split(' ').collect();
    let [mode_before, mode_after, before, after, status] = words[..] else {
        anyhow::bail!("git listed a difference in an unknown form");
    };
    Ok((Entry::parse(mode_before, before)?, Entry::parse(mode_after, after)?, status))
}

/// One path that differs between two trees.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Difference {
    pub path: GitPath,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

impl Difference {
    /// Reads what `git diff-tree -r -z` prints.
    pub fn list(output: &[u8]) -> Result<Vec<Self>> {
        let fields: Vec<_> = fields(output).collect();
        let mut differences = Vec::new();
        for [about, path] in fields.as_chunks().0 {
            let (before, after, _) = split_raw(str::from_utf8(about)?)?;
            differences.push(Self { path: GitPath::new(*path), before, after });
        }
        Ok(differences)
    }
}
