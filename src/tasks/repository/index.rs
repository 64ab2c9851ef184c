//! Turns a folder's files into a tree and back, through a git index that is gstack's own.

use std::fs::File;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashMap;

use super::objects::split_listing;
use super::{Entry, GitPath, Kind, ObjectId, Repository, Scratch, fields};
use crate::git::Git;

/// A private copy of an index. A git that outlives a killed gstack can neither lock nor change the stored one.
pub struct Index<'a> {
    repository: &'a Repository,
    /// The folder whose files it describes.
    root: Utf8PathBuf,
    file: Utf8PathBuf,
    scratch: Scratch,
}

/// How a file on disk compares with its entry.
#[derive(PartialEq, Eq)]
pub enum FileIs {
    Same,
    ChangedOrGone,
}

impl<'a> Index<'a> {
    pub fn empty(repository: &'a Repository, root: &Utf8Path) -> Result<Self> {
        let scratch = repository.scratch()?;
        Ok(Self { repository, root: root.into(), file: scratch.path.join("index"), scratch })
    }

    /// A copy of the index in `stored`, or an empty one if there is none.
    pub fn load(repository: &'a Repository, root: &Utf8Path, stored: &Utf8Path) -> Result<Self> {
        let index = Self::empty(repository, root)?;
        if stored.exists() {
            copy_with_time(stored, &index.file)?;
        }
        Ok(index)
    }

    /// An index that holds a tree and describes no folder.
    pub fn of_tree(repository: &'a Repository, tree: &ObjectId) -> Result<Self> {
        let index = Self::empty(repository, &repository.folder)?;
        index.read_tree(tree)?;
        Ok(index)
    }

    pub fn store(&self, stored: &Utf8Path) -> Result<()> {
        let copy = self.scratch.path.join("copy");
        copy_with_time(&self.file, &copy)?;
        Ok(fs_err::rename(copy, stored)?)
    }

    fn git(&self, arguments: &[&str]) -> Git {
        let git = self.repository.git_in(&self.root, arguments);
        git.env("GIT_WORK_TREE", self.root.as_str()).env("GIT_INDEX_FILE", self.file.as_str())
    }

    /// What `git ls-files` lists with these flags.
    pub fn list(&self, flags: &[&str]) -> Result<Vec<GitPath>> {
        Ok(GitPath::list(&self.git(&["ls-files", "-z"]).args(flags).bytes()?))
    }

    pub fn compare_with_disk(&self) -> Result<FxHashMap<GitPath, FileIs>> {
        let mut files = FxHashMap::default();
        // Git lists each entry with the tag `H`, and one that has changed a second time with `C`.
        for line in fields(&self.git(&["ls-files", "-z", "-t", "--cached", "--modified"]).bytes()?) {
            let (tag, path) = line.split_at("H ".len());
            files.insert(GitPath::new(path), if tag == b"H " { FileIs::Same } else { FileIs::ChangedOrGone });
        }
        Ok(files)
    }

    pub fn submodules(&self) -> Result<Vec<GitPath>> {
        let mut paths = Vec::new();
        for line in fields(&self.git(&["ls-files", "-z", "--stage"]).bytes()?) {
            if line.starts_with(Kind::Submodule.mode().as_bytes()) {
                paths.push(split_listing(line)?.1);
            }
        }
        Ok(paths)
    }

    /// Takes in each of `paths` as it is on disk. One that is no file or link there leaves the index.
    pub fn update(&self, paths: Vec<GitPath>) -> Result<()> {
        let is_on_disk = |path: &GitPath| {
            let is_there = path.under(&self.root).symlink_metadata().is_ok_and(|it| it.is_file() || it.is_symlink());
            is_there && path.non_folder_above(&self.root).is_none()
        };
        let (present, absent): (Vec<_>, Vec<_>) = paths.into_iter().partition(is_on_disk);
        self.remove(&absent)?;
        if !present.is_empty() {
            let add = self.git(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]);
            add.input(GitPath::input(&present)).bytes()?;
        }
        Ok(())
    }

    pub fn remove(&self, paths: &[GitPath]) -> Result<()> {
        if !paths.is_empty() {
            self.git(&["update-index", "--force-remove", "-z", "--stdin"]).input(GitPath::input(paths)).bytes()?;
        }
        Ok(())
    }

    /// Puts entries in, or takes them out, whatever is on disk.
    pub fn set(&self, entries: &[(GitPath, Option<Entry>)]) -> Result<()> {
        let (mut absent, mut lines) = (Vec::new(), Vec::new());
        for (path, entry) in entries {
            match entry {
                Some(Entry { kind, id }) => {
                    lines.extend([format!("{} {id}\t", kind.mode()).as_bytes(), path.as_bytes(), b"\0"].concat());
                }
                None => absent.push(path.clone()),
            }
        }
        self.remove(&absent)?;
        if !lines.is_empty() {
            self.git(&["update-index", "-z", "--index-info"]).input(lines).bytes()?;
        }
        Ok(())
    }

    /// A partial clone lacks some of the objects that its trees name.
    pub fn write_tree(&self) -> Result<ObjectId> {
        self.git(&["write-tree", "--missing-ok"]).text()?.try_into()
    }

    /// Makes the index hold `tree`, and touches no file.
    pub fn read_tree(&self, tree: &ObjectId) -> Result<()> {
        self.git(&["read-tree", "--reset", tree]).bytes().map(drop)
    }

    /// Notes which files on disk are as the index has them, so that later looks need not read them.
    pub fn refresh(&self) -> Result<()> {
        self.git(&["update-index", "-q", "--ignore-submodules", "--refresh"]).output().map(drop)
    }

    /// Makes the index and the folder hold `tree`, overwriting whatever differs.
    pub fn force_checkout(&self, tree: &ObjectId) -> Result<()> {
        self.git(&["read-tree", "--reset", "-u", tree]).bytes().map(drop)
    }

    /// Writes the files of these entries. It fails rather than overwrite one.
    pub fn write_files(&self, paths: &[GitPath]) -> Result<()> {
        self.git(&["checkout-index", "--index", "-z", "--stdin"]).input(GitPath::input(paths)).bytes().map(drop)
    }
}

/// Git tells by an index's time which of its entries are too new to trust.
fn copy_with_time(from: &Utf8Path, to: &Utf8Path) -> Result<()> {
    let mut source = fs_err::File::open(from)?;
    let mut copy = File::create(to)?;
    std::io::copy(source.file_mut(), &mut copy)?;
    Ok(copy.set_modified(source.metadata()?.modified()?)?)
}
