//! Finds the work in a worktree that its change does not carry.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::Workspace;
use super::snapshot::GITLINK;
use crate::tasks::model::Task;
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
        let stays =
            format!("It stays in {} until you discard the task, or `prune` moves it to the backups", self.worktree);
        Ok((!named.is_empty()).then(|| format!("{}, so the change lacks that. {stays}", named.join(", and "))))
    }

    /// Moves what no commit holds to the backups, and returns where.
    pub fn back_up_unfrozen(&self, task: &Task) -> Result<Option<Utf8PathBuf>> {
        if !self.worktree.exists() {
            return Ok(None);
        }
        let unfrozen = || {
            let edits = self.edits(task)?.into_iter().filter(|edit| !edit.is_deletion()).map(|edit| edit.path);
            anyhow::Ok([edits.collect(), self.ignored_work()?, self.edited_submodules()?].concat())
        };
        // Where git cannot tell, any file may be work.
        let everything = |_| files::entries(&self.worktree).filter_map(|path| Some(path.file_name()?.into())).collect();
        let mut paths = unfrozen().unwrap_or_else(everything);
        paths.retain(|path| path != ".git");
        if paths.is_empty() {
            return Ok(None);
        }
        let backups = files::make_dated_folder(&self.queue.places.user.make_state("backups")?)?;
        // A folder sorts before its files, and takes them along.
        paths.sort();
        for path in paths.iter().map(|path| path.trim_end_matches('/')) {
            let (from, to) = (self.worktree.join(path), backups.join(path));
            if from.symlink_metadata().is_ok() {
                fs_err::create_dir_all(files::split(to.as_str()).0)?;
                fs_err::rename(from, to)?;
            }
        }
        Ok(Some(backups))
    }

    /// The ignored files and folders that hold something which the user's do not.
    fn ignored_work(&self) -> Result<Vec<String>> {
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

    fn edited_submodules(&self) -> Result<Vec<String>> {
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
