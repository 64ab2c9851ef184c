//! Writes a merged change into the user's files. All that can fail for want of space or rights is done before the
//! first of their files is touched, and each file is then swapped whole.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Write;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashSet;

use crate::files::{self, Access, Changed, Digest, Expected, Staged, Writer};
use crate::platform::{self, Identity, Mode};
use crate::tasks::refused;
use crate::tasks::repository::{Difference, Entry, GitPath, Kind, Repository};

pub struct Plan<'a> {
    top: &'a Utf8Path,
    files: Vec<FileChange<'a>>,
}

struct FileChange<'a> {
    path: Utf8PathBuf,
    before: Option<&'a Entry>,
    after: Option<&'a Entry>,
    /// The path and the kind that it had before a rename.
    renamed_from: Option<(Utf8PathBuf, Kind)>,
}

/// A change that is ready to be swapped in. Dropping it leaves the user's files as they were.
pub struct StagedChange<'a> {
    plan: &'a Plan<'a>,
    writes: Vec<(&'a FileChange<'a>, Pending<'a>)>,
    deletions: Vec<(&'a Utf8Path, Expected)>,
    /// The folder with a copy of each file that is replaced or deleted, if any is.
    pub backup: Option<Utf8PathBuf>,
}

enum Pending<'a> {
    File(Staged<'a>),
    Link(Vec<u8>, Expected),
}

impl<'a> Plan<'a> {
    /// `overlooked` has the tracked files that the user's checkout may lack on purpose.
    pub fn new(
        top: &'a Utf8Path,
        changes: &'a [Difference],
        renames: &HashMap<GitPath, GitPath>,
        overlooked: &FxHashSet<GitPath>,
    ) -> Result<Self> {
        let kinds: HashMap<_, _> = changes.iter().filter_map(|it| Some((&it.path, it.before.as_ref()?.kind))).collect();
        let mut files = Vec::new();
        for Difference { path, before, after } in changes {
            if before.is_none() && overlooked.contains(path) {
                return refused(format!(
                    "nothing was changed, since your checkout lacks {path}; add it to your sparse checkout"
                ));
            }
            let mut renamed_from = None;
            if let Some(old) = renames.get(path) {
                renamed_from = Some((place_of(top, old)?, kinds[old]));
            }
            // A submodule that is not checked out is an empty folder, with nothing to write or to keep.
            let [before, after] =
                [before, after].map(|side| side.as_ref().filter(|entry| entry.kind != Kind::Submodule));
            if before.is_some() || after.is_some() {
                files.push(FileChange { path: place_of(top, path)?, before, after, renamed_from });
            }
        }
        Ok(Self { top, files })
    }

    /// Checks that each file is as it was merged, backs it up, and writes what replaces it beside it.
    pub fn stage(&'a self, repository: &Repository, backups: &Utf8Path) -> Result<StagedChange<'a>> {
        self.require_writable_folders()?;
        let mut staged = StagedChange { plan: self, writes: Vec::new(), deletions: Vec::new(), backup: None };
        let result = self.stage_files(repository, backups, &mut staged);
        if result.is_err()
            && let Some(unneeded) = &staged.backup
        {
            fs_err::remove_dir_all(unneeded).ok();
        }
        result.map(|()| staged)
    }

    fn stage_files(&'a self, repository: &Repository, backups: &Utf8Path, staged: &mut StagedChange<'a>) -> Result<()> {
        let deleted = self.files.iter().filter(|file| file.after.is_none());
        let deleted: HashSet<_> = deleted.filter_map(|file| Some(identity(&file.path)?.file_id())).collect();
        let mut blobs = repository.blobs(self.files.iter().flat_map(|file| [file.before, file.after]).flatten())?;
        for file in &self.files {
            let mut expected = Expected::Nothing;
            if file.before.is_some() {
                let (found, bytes) = read(&file.path)?;
                if bytes != blobs.read_next()? {
                    return Err(Changed).with_context(|| format!("cannot write {}", files::shown(&file.path)));
                }
                back_up(&mut staged.backup, backups, file.path.strip_prefix(self.top)?, &found, &bytes)?;
                let is_file = found.kind().is_file();
                expected = if is_file { Expected::Content(found, Digest::of(&bytes)) } else { Expected::File(found) };
            }
            let Some(after) = file.after else {
                staged.deletions.push((&file.path, expected));
                continue;
            };
            let bytes = blobs.read_next()?;
            if file.before.is_none()
                && let Some(obstacle) = self.obstacle(&file.path, &deleted)
            {
                // An interrupted apply may have written a file that git ignores.
                if obstacle == file.path && read(&obstacle).is_ok_and(|(_, found)| found == bytes) {
                    continue;
                }
                return refused(format!(
                    "{} is in the way, and git ignores it or does not track it; move it",
                    files::shown(&obstacle)
                ));
            }
            let pending = match after.kind {
                Kind::Link => Pending::Link(bytes, expected),
                kind => {
                    let temporary = staging_path(self.existing_folder(&file.path), &file.path);
                    let writer =
                        Writer::new(&file.path, expected).access(file.access(kind)).synced().staged_at(temporary);
                    Pending::File(writer.stage(|staged| staged.write_all(&bytes))?)
                }
            };
            staged.writes.push((file, pending));
        }
        Ok(())
    }

    /// The innermost folder on the way to `path` that exists, with no link on the way.
    fn existing_folder<'p>(&self, path: &'p Utf8Path) -> &'p Utf8Path {
        let mut folders: Vec<_> = path.ancestors().skip(1).take_while(|folder| folder.starts_with(self.top)).collect();
        let mut innermost = folders.pop().unwrap_or(path);
        while let Some(folder) = folders.pop()
            && identity(folder).is_some_and(|found| found.kind().is_dir())
        {
            innermost = folder;
        }
        innermost
    }

    /// What stands where the new file `path` belongs, and is not among the `deleted` files.
    fn obstacle(&self, path: &Utf8Path, deleted: &HashSet<(u64, u64)>) -> Option<Utf8PathBuf> {
        let folder = self.existing_folder(path);
        let entry = path.ancestors().find(|above| above.parent() == Some(folder))?;
        first_left(entry, deleted)
    }

    fn require_writable_folders(&self) -> Result<()> {
        let folders: BTreeSet<_> = self.files.iter().map(|file| self.existing_folder(&file.path)).collect();
        for folder in folders {
            tempfile::tempfile_in(folder).with_context(|| format!("cannot write in the folder {folder}"))?;
        }
        Ok(())
    }

    /// Removes the folders around a deleted file that are now empty, as git does.
    fn remove_empty_folders(&self, deleted: &Utf8Path) -> Result<()> {
        let current = files::current_dir()?;
        for folder in deleted.ancestors().skip(1) {
            if folder == self.top || folder == current || std::fs::remove_dir(folder).is_err() {
                break;
            }
        }
        Ok(())
    }
}

impl FileChange<'_> {
    /// A file keeps its permissions, under a new name too. Git knows only whether it is executable.
    fn access(&self, kind: Kind) -> Access {
        let open = if kind == Kind::Executable { Mode::EXECUTABLE } else { Mode::ORDINARY };
        if let Some((old_path, old_kind)) = &self.renamed_from
            && let Some(old) = identity(old_path)
        {
            return if *old_kind == kind {
                Access::Exactly(old.mode())
            } else {
                Access::AtMost(open.within(old.mode()))
            };
        }
        if self.before.is_some_and(|before| before.kind == kind) { Access::AsBefore } else { Access::AtMost(open) }
    }
}

impl StagedChange<'_> {
    pub fn commit(self) -> Result<()> {
        // Deletions come last, so that a renamed file always has one of its names. Those in a new file's way cannot wait.
        let fold = |path: &Utf8Path| crate::text::fold_path(path.as_str());
        let written: HashSet<_> = self.writes.iter().map(|(file, _)| fold(&file.path)).collect();
        let needed: HashSet<_> = self.writes.iter().flat_map(|(file, _)| file.path.ancestors()).map(fold).collect();
        let is_in_the_way = |path: &Utf8Path| {
            needed.contains(&fold(path)) || path.ancestors().any(|above| written.contains(&fold(above)))
        };
        let (early, late): (Vec<_>, Vec<_>) = self.deletions.into_iter().partition(|(path, _)| is_in_the_way(path));
        let moved_folders = moved_folders(self.writes.iter().map(|(file, _)| *file));

        for (path, expected) in early {
            files::remove(path, expected)?;
        }
        for (file, pending) in self.writes {
            if identity(&file.path).is_some_and(|found| found.kind().is_dir()) {
                remove_folders_only(&file.path)?;
            }
            fs_err::create_dir_all(file.path.parent().unwrap_or(self.plan.top))?;
            match pending {
                Pending::File(staged) => staged.commit()?,
                Pending::Link(target, expected) => Staged::link(&file.path, &target, expected)?.commit()?,
            }
        }
        for (path, expected) in late {
            files::remove(path, expected)?;
            self.plan.remove_empty_folders(path)?;
        }
        for (new, old_path, old) in moved_folders {
            // A private folder that has moved as a whole stays private. Some file systems have no permissions to set.
            if identity(new).is_some() && identity(old_path).is_none() {
                platform::narrow_access(new.as_str(), &old).ok();
            }
        }
        Ok(())
    }
}

/// Each folder that a renamed file needs and that does not exist yet, with the one that held the file until now.
fn moved_folders<'a>(files: impl Iterator<Item = &'a FileChange<'a>>) -> Vec<(&'a Utf8Path, &'a Utf8Path, Identity)> {
    let mut moved = Vec::new();
    for file in files {
        let Some((old_path, _)) = &file.renamed_from else { continue };
        for (new, old) in file.path.ancestors().zip(old_path.ancestors()).skip(1) {
            if let (None, Some(found)) = (identity(new), identity(old)) {
                moved.push((new, old, found));
            }
        }
    }
    moved
}

/// Clears the temporary files that a killed apply of these changes left. One may hold a file of the user's that had
/// just been swapped out, so each goes to the backups.
pub fn clear_leftovers<'a>(
    top: &Utf8Path,
    changes: impl Iterator<Item = &'a Difference>,
    backups: &Utf8Path,
) -> Result<()> {
    let mut backup = None;
    for change in changes {
        let path = place_of(top, &change.path)?;
        for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(top)) {
            let leftover = staging_path(folder, &path);
            if identity(&leftover).is_some() {
                let (found, bytes) = read(&leftover)?;
                back_up(&mut backup, backups, leftover.strip_prefix(top)?, &found, &bytes)?;
                fs_err::remove_file(leftover)?;
            }
        }
    }
    Ok(())
}

/// Where `path` is staged in one of the folders above it. In its own folder, that is where the writer would stage it.
fn staging_path(folder: &Utf8Path, path: &Utf8Path) -> Utf8PathBuf {
    let rest = path.strip_prefix(folder).unwrap_or(path);
    files::temporary_path(&folder.join(rest.as_str().replace('/', "\0")))
}

fn place_of(top: &Utf8Path, path: &GitPath) -> Result<Utf8PathBuf> {
    let Ok(text) = str::from_utf8(path.as_bytes()) else {
        return refused(format!("nothing was changed, since the name of {path} is not UTF-8; `--branch` can take it"));
    };
    let is_plain = |part: &str| !["", ".", "..", ".git"].iter().any(|special| part.eq_ignore_ascii_case(special));
    ensure!(text.split('/').all(is_plain), "the change names {path}, which is no file of the project");
    Ok(top.join(text))
}

fn identity(path: &Utf8Path) -> Option<Identity> {
    Identity::of_entry(path.as_str()).ok()
}

/// The bytes of a file, or the target of a link, with what it was before it was read.
fn read(path: &Utf8Path) -> Result<(Identity, Vec<u8>)> {
    let look = || {
        let found = Identity::of_entry(path.as_str())?;
        if found.kind().is_symlink() {
            return Ok((found, path.read_link()?.into_os_string().into_encoded_bytes()));
        }
        std::io::Result::Ok((found, files::read_bounded(path, crate::limits::STORED_BYTES)?))
    };
    look().with_context(|| format!("cannot read {}", files::shown(path)))
}

/// Keeps a copy at `name` in `folder`, which is created in `backups` for the first one.
fn back_up(
    folder: &mut Option<Utf8PathBuf>,
    backups: &Utf8Path,
    name: &Utf8Path,
    found: &Identity,
    bytes: &[u8],
) -> Result<()> {
    let folder = match folder {
        Some(folder) => folder,
        None => folder.insert(files::make_dated_folder(backups)?),
    };
    let copy = folder.join(name);
    fs_err::create_dir_all(copy.parent().unwrap_or(folder))?;
    if found.kind().is_symlink() {
        return Ok(platform::symlink(bytes, copy.as_str())?);
    }
    Writer::new(&copy, Expected::Nothing).access(Access::AtMost(found.mode().for_a_copy())).write(bytes)
}

/// A file that is left at or below `path` once the `deleted` files are gone, or a folder that cannot be read.
fn first_left(path: &Utf8Path, deleted: &HashSet<(u64, u64)>) -> Option<Utf8PathBuf> {
    let found = identity(path)?;
    if !found.kind().is_dir() {
        return if deleted.contains(&found.file_id()) { None } else { Some(path.into()) };
    }
    match path.read_dir_utf8().and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(entries) => entries.iter().find_map(|entry| first_left(entry.path(), deleted)),
        Err(_) => Some(path.into()),
    }
}

/// Removes a folder with the folders in it. It fails if there is any file.
fn remove_folders_only(folder: &Utf8Path) -> Result<()> {
    for entry in files::entries(folder) {
        if identity(&entry).is_some_and(|found| found.kind().is_dir()) {
            remove_folders_only(&entry)?;
        }
    }
    Ok(fs_err::remove_dir(folder)?)
}
