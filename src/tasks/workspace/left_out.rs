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
        let named: Vec<_> = named.map(|(why, paths)| format!("{why} {}", text::list(paths))).collect();
        let notice = || format!("{}, so the change lacks that. It stays in {}", named.join(", and "), self.worktree);
        Ok((!named.is_empty()).then(notice))
    }

    /// The ignored files and folders that hold something which the user's do not, and which `setup` did not make.
    pub(super) fn ignored_work(&self) -> Result<Vec<String>> {
        let listed =
            self.in_worktree(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
        let is_setups = self.written_during_setup();
        let is_only_here = |file: &Utf8Path| {
            let read = |path: &Utf8Path| files::read_bounded(path, limits::FILE_BYTES).ok();
            let users = file.strip_prefix(&self.worktree).ok().and_then(|inside| read(&self.top.join(inside)));
            users.is_none() || users != read(file)
        };
        let holds_work =
            |path: &&str| any_file(&self.worktree.join(path), &|file| !is_setups(file) && is_only_here(file));
        Ok(listed.text()?.split_terminator('\0').filter(holds_work).map(String::from).collect())
    }

    pub(super) fn edited_submodules(&self) -> Result<Vec<String>> {
        let entries = self.in_worktree(&["ls-files", "-z", "--stage"]).text()?;
        let submodules = entries.split('\0').filter_map(|entry| Some(entry.strip_prefix(GITLINK)?.split_once('\t')?.1));
        let is_setups = self.written_during_setup();
        let is_edited = |path: &&str| {
            let folder = self.worktree.join(path);
            if !folder.join(".git").exists() {
                return any_file(&folder, &|_| true);
            }
            let status = ["-C", path, "status", "--porcelain", "-z", "--untracked-files=normal", "--ignored"];
            let is_work = |entry: &str| {
                entry
                    .strip_prefix("!! ")
                    .is_none_or(|ignored| any_file(&folder.join(ignored), &|file| !is_setups(file)))
            };
            let status = self.in_worktree(&status).text();
            !status.is_ok_and(|status| !status.split_terminator('\0').any(is_work)) || self.has_own_commits(path)
        };
        Ok(submodules.filter(is_edited).map(String::from).collect())
    }

    /// Whether a submodule has branches or a stash of its own. Those are kept outside its folder.
    pub(super) fn has_own_commits(&self, path: &str) -> bool {
        let own = ["-C", path, "rev-list", "-1", "--branches", "--glob=refs/stas[h]", "--not", "--remotes", "HEAD"];
        !self.in_worktree(&own).text().is_ok_and(|text| text.is_empty())
    }
}

/// Whether a file or link at or below `path` passes. What a tool marks as its cache does not count: it can be made again.
fn any_file(path: &Utf8Path, passes: &dyn Fn(&Utf8Path) -> bool) -> bool {
    let is_cache = || {
        matches!(path.file_name(), Some("node_modules" | "__pycache__"))
            || ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|mark| path.join(mark).exists())
    };
    // What cannot be named in UTF-8 cannot be looked at, so it may be work.
    let holds_any = |mut entries: camino::ReadDirUtf8| {
        entries.any(|entry| entry.ok().is_none_or(|entry| any_file(entry.path(), passes)))
    };
    match path.symlink_metadata() {
        Ok(about) if about.is_dir() => !is_cache() && path.read_dir_utf8().is_ok_and(holds_any),
        Ok(about) => (about.is_file() || about.is_symlink()) && passes(path),
        Err(_) => path.as_str().contains(char::REPLACEMENT_CHARACTER),
    }
}
