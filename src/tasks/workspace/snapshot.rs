//! Turns a folder's files into a git tree, through an index of its own.

use anyhow::Result;
use camino::Utf8PathBuf;

use crate::git::Git;

/// An entry that is not there, as `git update-index --index-info` takes it. The id of any object may follow.
pub const ABSENT: &str = "000000";

/// The mode of a submodule, or of any other nested repository.
pub const GITLINK: &str = "160000";

pub struct Snapshot {
    pub tree: String,
    pub index: Utf8PathBuf,
    _folder: tempfile::TempDir,
}

impl Snapshot {
    pub fn of(git: impl Fn(&[&str]) -> Git) -> Result<Self> {
        Self::take(git, false)
    }

    /// Also with the edits of files that are marked assume-unchanged, which people keep from others.
    pub fn with_hidden_edits(git: impl Fn(&[&str]) -> Git) -> Result<Self> {
        Self::take(git, true)
    }

    fn take(git: impl Fn(&[&str]) -> Git, has_hidden_edits: bool) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let index = Utf8PathBuf::try_from(folder.path().join("index"))?;
        let real = git(&["rev-parse", "--path-format=absolute", "--git-path", "index"]).text()?;
        // A copy spares hashing every file again. It keeps its time, by which git tells the entries that it cannot trust.
        if let Ok(modified) = std::fs::metadata(&real).and_then(|about| about.modified()) {
            fs_err::copy(&real, &index)?;
            std::fs::File::options().write(true).open(&index)?.set_modified(modified)?;
        }
        let git = |arguments: &[&str]| git(arguments).env("GIT_INDEX_FILE", index.as_str());
        if has_hidden_edits {
            git(&["update-index", "-q", "--unmerged", "--really-refresh"]).output()?;
        }
        git(&["add", "--all", "--sparse"]).bytes()?;
        Ok(Self { tree: git(&["write-tree"]).text()?, index, _folder: folder })
    }
}

/// One path that differs between two trees. Each side is `MODE ID`.
pub struct Difference {
    pub path: String,
    pub before: String,
    pub after: String,
}

impl Difference {
    /// Reads what `git diff-tree -r -z` prints.
    pub fn list(raw: &str) -> Vec<Self> {
        let fields: Vec<_> = raw.split_terminator('\0').collect();
        let read = |[about, path]: &[&str; 2]| {
            let [mode_before, mode_after, before, after, _] =
                about.strip_prefix(':')?.split(' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            Some(Self {
                path: (*path).into(),
                before: format!("{mode_before} {before}"),
                after: format!("{mode_after} {after}"),
            })
        };
        fields.as_chunks().0.iter().filter_map(read).collect()
    }

    pub fn keeps_its_mode(&self) -> bool {
        self.before.split(' ').next() == self.after.split(' ').next()
    }

    pub fn is_new(&self) -> bool {
        self.before.starts_with(ABSENT)
    }

    pub fn is_deletion(&self) -> bool {
        self.after.starts_with(ABSENT)
    }
}
