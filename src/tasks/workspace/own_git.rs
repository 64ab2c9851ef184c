//! The `.git` of a workspace: the project's history, with refs, a stash, config and hooks of its own, and no remote.

use std::fs::Metadata;

use anyhow::Result;
use camino::Utf8Path;

use super::saved::Saver;
use super::setup_output::all_below;
use super::{Moment, SetupResult, Workspace};
use crate::files;
use crate::tasks::repository::{self, EXCLUDES, GitPath, Index, NO_CONVERSIONS, PROJECT_REFS};

/// A workspace's git settings, which override the user's own. Its history holds untracked files, so every push goes to
/// an address that does not exist.
const SETTINGS: &str = "\
[core]
\tbare = false
\tlogAllRefUpdates = true
\thooksPath = .git/hooks
\tfsmonitor = false
[user]
\tname = g-stack
\temail = g-stack@localhost
[commit]
\tgpgSign = false
[gc]
\tauto = 0
[maintenance]
\tauto = false
[url \"a-task-does-not-push://\"]
\tpushInsteadOf = \"\"
";

impl Workspace<'_> {
    /// Gives the checkout in `root` a `.git` whose HEAD is the task's newest commit.
    pub(super) fn make_own_git(&self, root: &Utf8Path, index: &Index) -> Result<()> {
        let scratch = self.repository.scratch()?;
        let git = scratch.path.join(".git");
        for folder in ["hooks", "objects/info", "refs/heads", "refs/tags"] {
            fs_err::create_dir_all(git.join(folder))?;
        }
        // The shared repository's config has the kind of ids, and what git found out about this disk.
        fs_err::write(git.join("config"), [&self.repository.read_file("config")?, SETTINGS.as_bytes()].concat())?;
        fs_err::write(git.join("objects/info/alternates"), format!("../../../../{}/objects\n", repository::FOLDER))?;
        files::publish(&git.join("info/attributes"), NO_CONVERSIONS.as_bytes())?;
        for (name, shared) in [(EXCLUDES, EXCLUDES), ("packed-refs", PROJECT_REFS), ("shallow", "shallow")] {
            let bytes = self.repository.read_file(shared)?;
            if !bytes.is_empty() {
                fs_err::write(git.join(name), bytes)?;
            }
        }
        self.point_at_commit(&git, index)?;
        Ok(fs_err::rename(git, root.join(".git"))?)
    }

    /// Has the workspace's git show the frozen change as committed, for checks such as `git diff --exit-code`.
    pub fn show_as_committed(&self) -> Result<()> {
        let index = Index::load(self.repository, &self.root, &self.index_file)?;
        if self.record()?.setup_result().is_some() {
            index.read_tree(self.task.newest_commit()?)?;
        }
        let git = self.root.join(".git");
        // A link in its place could lead to the user's repository.
        if git.symlink_metadata().is_ok_and(|about| about.is_dir()) {
            return self.point_at_commit(&git, &index);
        }
        let mut saver = Saver::new(self.queue, &self.root, self.task.id);
        saver.save(&GitPath::new(".git"))?;
        self.announce(saver.finish())?;
        self.make_own_git(&self.root, &index)
    }

    fn point_at_commit(&self, git: &Utf8Path, index: &Index) -> Result<()> {
        index.store(&git.join("index"))?;
        files::publish(&git.join("HEAD"), format!("{}\n", self.task.newest_commit()?).as_bytes())
    }
}

/// Whether nobody but `setup` has written in a `.git` since then, apart from the two files that gstack itself rewrites.
pub fn is_unused(git: &Utf8Path, since: Moment, setup: Option<&SetupResult>) -> bool {
    let is_nobodys = |about: &Metadata| !since.has_changed(about) || setup.is_some_and(|setup| setup.wrote(about));
    let is_gstacks = |entry: &Utf8Path| matches!(entry.file_name(), Some("HEAD" | "index"));
    git.symlink_metadata().is_ok_and(|about| about.is_dir())
        && files::entries(git).all(|entry| is_gstacks(&entry) || all_below(entry.as_std_path(), &is_nobodys))
}
