//! Finds the work in a worktree that no change can carry.

use anyhow::Result;
use camino::Utf8Path;

use super::Workspace;
use super::snapshot::GITLINK;
use crate::{files, limits, text};

impl Workspace<'_> {
    /// Names that work, and says where it stays.
    pub fn left_out_notice(&self) -> Result<Option<String>> {
        if !self.worktree.exists() {
            return Ok(None);
        }
        let found = [("git ignores", self.ignored_work()?), ("a submodule holds work, in", self.edited_submodules()?)];
        let named = found.iter().filter(|(_, paths)| !paths.is_empty());
        let named: Vec<_> = named.map(|(why, paths)| format!("{why} {}", text::cut(&paths.join(", "), 400))).collect();
        let notice = || format!("{}, so the change lacks that. It stays in {}", named.join(", and "), self.worktree);
        Ok((!named.is_empty()).then(notice))
    }

    /// The ignored files and folders that hold something which the user's do not.
    pub(super) fn ignored_work(&self) -> Result<Vec<String>> {
        let listed =
            self.in_worktree(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
        let is_only_here = |file: &Utf8Path| {
            let read = |path: &Utf8Path| files::read_bounded(path, limits::FILE_BYTES).ok();
            let users = file.strip_prefix(&self.worktree).ok().and_then(|inside| read(&self.top.join(inside)));
            users.is_none() || users != read(file)
        };
        let holds_work = |path: &&str| any_file(&self.worktree.join(path), &is_only_here);
        Ok(listed.text()?.split_terminator('\0').filter(holds_work).map(String::from).collect())
    }

    pub(super) fn edited_submodules(&self) -> Result<Vec<String>> {
        let entries = self.in_worktree(&["ls-files", "-z", "--stage"]).text()?;
        let submodules = entries.split('\0').filter_map(|entry| Some(entry.strip_prefix(GITLINK)?.split_once('\t')?.1));
        let is_edited = |path: &&str| {
            let folder = self.worktree.join(path);
            if !folder.join(".git").exists() {
                return any_file(&folder, &|_| true);
            }
            let prints_nothing = |arguments: &[&str]| {
                self.in_worktree(&[&["-C", path], arguments].concat()).text().is_ok_and(|text| text.is_empty())
            };
            !prints_nothing(&["status", "--porcelain", "--untracked-files=normal", "--ignored"])
                || !prints_nothing(&[
                    "rev-list",
                    "-1",
                    "--branches",
                    "--glob=refs/stas[h]",
                    "--not",
                    "--remotes",
                    "HEAD",
                ])
        };
        Ok(submodules.filter(is_edited).map(String::from).collect())
    }
}

/// Whether a file or link at or below `path` passes. What a tool marks as its cache does not count: it can be made again.
fn any_file(path: &Utf8Path, passes: &dyn Fn(&Utf8Path) -> bool) -> bool {
    let is_cache = || {
        matches!(path.file_name(), Some("node_modules" | "__pycache__"))
            || ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|mark| path.join(mark).exists())
    };
    match path.symlink_metadata() {
        Ok(about) if about.is_dir() => !is_cache() && files::entries(path).any(|inner| any_file(&inner, passes)),
        about => about.is_ok_and(|about| about.is_file() || about.is_symlink()) && passes(path),
    }
}
