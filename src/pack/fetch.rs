//! Fetches a git pack without running anything of it.

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

use super::extract::extract;
use super::remote::{Remote, SCHEMES, is_object_id};
use super::transfer::{Refused, Transfer};
use crate::git::Git;

#[derive(Debug, thiserror::Error)]
#[error("it has no branch, tag or commit `{0}`")]
pub struct NoSuchRevision(pub(super) String);

/// One commit of a pack, whose files are not written yet.
pub struct Download<'a> {
    repository: Repository<'a>,
    pub commit: String,
    /// git's hash of the pack's folder.
    pub tree: String,
}

impl Remote {
    /// Fetches `rev` into a new repository inside the folder `scratch`.
    pub fn download(&self, rev: &str, scratch: &Utf8Path, transfer: Transfer) -> Result<Download<'_>> {
        let is_sha256 = is_object_id(rev) && rev.len() == 64;
        let mut repository = Repository::create(self, scratch, if is_sha256 { "sha256" } else { "sha1" }, transfer)?;
        let name = match repository.fetch_revision(rev) {
            // Only the server's answer tells which hash it uses.
            Err(error) if !is_sha256 && Refused::says(&error, &["mismatched algorithms", "object format"]) => {
                repository = Repository::create(self, scratch, "sha256", transfer)?;
                repository.fetch_revision(rev)?
            }
            result => result?,
        };
        let commit = repository.object_id(&format!("{name}^{{commit}}")).ok_or_else(|| NoSuchRevision(rev.into()))?;
        let path = self.path.as_deref().unwrap_or_default();
        let Some(tree) = repository.tree_at(&commit, path) else {
            let way_out = if path.contains('@') { "; a revision follows a `#`, not an `@`" } else { "" };
            bail!("it has no folder `{path}` at {commit}{way_out}");
        };
        Ok(Download { repository, commit, tree })
    }
}

impl Download<'_> {
    /// Creates `folder` with the pack's files.
    pub fn write_files(&self, folder: &Utf8Path) -> Result<()> {
        self.repository.fetch_files(&self.tree)?;
        extract(&self.repository, &self.tree, folder)
    }
}

/// A bare repository that lasts for one fetch.
pub(super) struct Repository<'a> {
    remote: &'a Remote,
    folder: Utf8PathBuf,
    transfer: Transfer,
}

impl<'a> Repository<'a> {
    fn create(remote: &'a Remote, scratch: &Utf8Path, hash: &str, transfer: Transfer) -> Result<Self> {
        let repository = Self { remote, folder: scratch.join(hash), transfer };
        fs_err::create_dir(&repository.folder)?;
        repository.git(&["init", "--quiet", "--bare", "--template=", &format!("--object-format={hash}")]).bytes()?;
        Ok(repository)
    }

    pub fn git(&self, arguments: &[&str]) -> Git {
        let git = Git::new(&self.folder, arguments).env("GIT_DIR", ".");
        git.env("GIT_ALLOW_PROTOCOL", &SCHEMES.join(":")).env("GIT_NO_LAZY_FETCH", "1")
    }

    /// `None` if the repository has no object of that name.
    fn object_id(&self, name: &str) -> Option<String> {
        self.git(&["rev-parse", "--quiet", "--verify", name]).text().ok()
    }

    /// `None` if the commit has no folder at `path`.
    fn tree_at(&self, commit: &str, path: &str) -> Option<String> {
        let object = self.object_id(&format!("{commit}:{path}"))?;
        self.object_id(&format!("{object}^{{tree}}"))
    }

    /// For a pack in a folder of the repository, this leaves out the content of every file that is not asked for by its id.
    fn fetch(&self, options: &[&str], wanted: String) -> Result<()> {
        let url = format!("remote.pack.url={}", self.remote.url);
        let mut git = self.git(&["-c", &url, "-c", "fetch.unpackLimit=1", "-c", "fetch.negotiationAlgorithm=noop"]);
        git = git.args(&["fetch", "--progress", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--stdin"]);
        if self.remote.path.is_some() {
            git = git.args(&["--filter=blob:none"]);
        }
        self.transfer.run(git.args(options).args(&["pack"]).input(wanted), self.remote).map(drop)
    }

    /// Returns the name that the revision has here.
    fn fetch_revision<'r>(&self, rev: &'r str) -> Result<&'r str> {
        const NOT_BY_THAT_NAME: [&str; 4] = ["find remote ref", "not our ref", "unadvertised object", "not valid"];
        let Err(error) = self.fetch(&["--depth=1"], format!("{rev}\n")) else { return Ok("FETCH_HEAD") };
        let is_unknown = Refused::says(&error, &NOT_BY_THAT_NAME);
        // A server need not hand out a commit by its hash, and never does by a short one.
        let may_be_a_commit = is_unknown && rev.bytes().all(|byte| byte.is_ascii_hexdigit());
        // A server of plain files cannot leave out the history.
        let has_only_whole_history = Refused::says(&error, &["support shallow"]);
        if may_be_a_commit || has_only_whole_history {
            let (wanted, name) = match rev {
                "HEAD" => ("HEAD\n", "FETCH_HEAD"),
                _ => ("+refs/heads/*:refs/heads/*\n+refs/tags/*:refs/tags/*\n", rev),
            };
            self.fetch(&[], wanted.into())?;
            return Ok(name);
        }
        Err(if is_unknown { NoSuchRevision(rev.into()).into() } else { error })
    }

    /// Fetches the files of a tree that are still missing.
    fn fetch_files(&self, tree: &str) -> Result<()> {
        if self.remote.path.is_none() {
            return Ok(());
        }
        let listed = self.git(&["rev-list", "--quiet", "--objects", "--missing=print", tree]).text()?;
        let missing: String =
            listed.lines().filter_map(|line| line.strip_prefix('?')).flat_map(|id| [id, "\n"]).collect();
        if missing.is_empty() { Ok(()) } else { self.fetch(&[], missing) }
    }
}
