//! The user's own repository, which tasks only read.

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashSet;

use super::objects::split_listing;
use super::{Entry, GitPath, Kind, ObjectId, fields};
use crate::config::Environment;
use crate::error::hinted;
use crate::git::{self, Git};
use crate::{files, limits};

/// Names ignored files that a workspace should get too, in the syntax of `.gitignore`.
const INCLUDE_FILE: &str = ".worktreeinclude";

pub struct Project {
    /// The root of its working files.
    pub top: Utf8PathBuf,
    /// The folder with its objects and refs.
    pub git_folder: Utf8PathBuf,
    pub object_format: String,
    pub head: ObjectId,
}

/// The paths that make up the user's files. A submodule that is checked out counts as a plain folder.
#[derive(Default)]
pub struct Listing {
    pub tracked: Vec<GitPath>,
    pub untracked: Vec<GitPath>,
    /// The tracked files whose edits git was told to overlook, and those outside a sparse checkout.
    pub overlooked: FxHashSet<GitPath>,
    /// The submodules that are not checked out.
    pub empty_submodules: Vec<(GitPath, Option<Entry>)>,
}

impl Project {
    pub fn find(folder: &Utf8Path) -> Result<Self> {
        let asked = ["--path-format=absolute", "--show-toplevel", "--git-common-dir", "--show-object-format"];
        let found = Git::new(folder, &["rev-parse"]).args(&asked).args(&["--quiet", "--verify", "HEAD"]).output()?;
        let complaint = String::from_utf8_lossy(&found.stderr);
        match (&str::from_utf8(&found.stdout)?.lines().collect::<Vec<_>>()[..], git::root_of(folder)) {
            (&[top, git_folder, object_format, head], _) => Ok(Self {
                top: top.into(),
                git_folder: git_folder.into(),
                object_format: object_format.into(),
                head: head.to_owned().try_into()?,
            }),
            ([top, ..], _) => {
                Err(hinted(format!("{top} has no commit yet, and a workspace has to start from one"), "commit once"))
            }
            ([], Some(top)) if complaint.contains("safe.directory") => Err(hinted(
                format!("git does not trust {top}, which belongs to another user"),
                format!(
                    "if you trust it, run `git config --global --add safe.directory {}`",
                    shlex::try_quote(top.as_str())?
                ),
            )),
            ([], Some(top)) => bail!("git cannot read the repository in {top}: {}", complaint.trim()),
            ([], None) => Err(hinted(
                format!("{folder} is not a git repository, and a change needs one"),
                "run `git init` and commit once",
            )),
        }
    }

    pub fn git(&self, arguments: &[&str]) -> Git {
        Git::new(&self.top, arguments).env("GIT_OPTIONAL_LOCKS", "0")
    }

    pub fn list_files(&self) -> Result<Listing> {
        let mut listing = Listing::default();
        self.list_below(&GitPath::new(""), &mut listing)?;
        Ok(listing)
    }

    fn list_below(&self, folder: &GitPath, listing: &mut Listing) -> Result<()> {
        let root = Utf8PathBuf::try_from(folder.under(&self.top))?;
        let flags = ["ls-files", "-z", "-v", "--stage", "--others", "--exclude-standard"];
        for line in fields(&Git::new(&root, &flags).bytes()?) {
            if let Some(name) = line.strip_prefix(b"? ") {
                // Git lists a folder only if it is another repository. The other kind is a killed apply's.
                let path = folder.join(name);
                if !path.is_folder() && !files::is_temporary(path.text().rsplit('/').next().unwrap_or_default()) {
                    listing.untracked.push(path);
                }
                continue;
            }
            let (words, name) = split_listing(line)?;
            let (path, &[tag, mode, id, _]) = (folder.join(name.as_bytes()), &words[..]) else {
                bail!("git listed {name} in an unknown form");
            };
            if mode == Kind::Submodule.mode() {
                if git::git_folder(&self.top.join(&*path.text())).is_some() {
                    self.list_below(&path, listing)?;
                } else {
                    listing.empty_submodules.push((path, Entry::parse(mode, id)?));
                }
                continue;
            }
            // The tag is `S` for skip-worktree, and in lower case for assume-unchanged.
            if tag == "S" || tag.chars().all(char::is_lowercase) {
                listing.overlooked.insert(path.clone());
            }
            listing.tracked.push(path);
        }
        Ok(())
    }

    /// The user's ignore rules that are in no `.gitignore`.
    pub fn private_ignore_rules(&self, environment: &Environment) -> Result<Vec<u8>> {
        let config_home = environment.folder("XDG_CONFIG_HOME")?.unwrap_or_else(|| environment.home.join(".config"));
        let usual = format!("--default={config_home}/git/ignore");
        let global = self.top.join(self.git(&["config", "--type=path", &usual, "core.excludesFile"]).text()?);
        let mut rules = Vec::new();
        for file in [global, self.git_folder.join("info/exclude")] {
            // Git too goes on without a file that it cannot read.
            let bytes = files::read_bounded(&file, limits::FILE_BYTES).unwrap_or_default();
            rules.extend(bytes.strip_prefix(crate::text::BOM.as_bytes()).unwrap_or(&bytes));
            rules.push(b'\n');
        }
        Ok(rules)
    }
}

/// The files of the repository in `top` that git does not track and that `.worktreeinclude` names.
pub fn included_files(top: &Utf8Path) -> Result<Vec<GitPath>> {
    if !top.join(INCLUDE_FILE).is_file() {
        return Ok(Vec::new());
    }
    let listed = Git::new(top, &["ls-files", "-z", "--others", "--ignored", "--exclude-from", INCLUDE_FILE]).bytes()?;
    Ok(GitPath::list(&listed))
}
