//! Writes the files of a fetched tree as they were committed. A checkout would apply filters and line-ending rules.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Write};

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;

use super::Recorded;
use super::fetch::Repository;
use crate::files::{self, RelPath};
use crate::limits;
use crate::platform::{self, Mode};

/// What a fetched pack lacks lies in it as a dead link with one of these targets, so that every load can name it.
pub const SUBMODULE_MARK: &str = "gstack: a submodule";
pub const LFS_MARK: &str = "gstack: a file in Git LFS";
const LFS_POINTER_START: &[u8] = b"version https://git-lfs.github.com/spec/v1\n";
const LFS_POINTER_BYTES: u64 = 1024;
/// How many files are worth another git process.
const FILES_PER_PROCESS: usize = 200;

struct Entry {
    kind: EntryKind,
    /// git's hash of its content.
    id: String,
    /// From the pack's root.
    inside: RelPath,
    path: Utf8PathBuf,
}

/// An entry that becomes a link, and its target.
type Link<'a> = (&'a Entry, Vec<u8>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum EntryKind {
    File,
    Executable,
    Link,
    Submodule,
}

pub fn extract(repository: &Repository, tree: &str, folder: &Utf8Path) -> Result<()> {
    let mut recorded = Recorded::default();
    let entries = list_entries(repository, tree, folder, &mut recorded)?;
    fs_err::create_dir_all(folder)?;
    let folders: BTreeSet<_> = entries.iter().map(|entry| files::split(entry.path.as_str()).0).collect();
    folders.into_par_iter().try_for_each(fs_err::create_dir_all)?;

    let (submodules, blobs): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.kind == EntryKind::Submodule);
    let share = blobs.len().div_ceil(rayon::current_num_threads()).max(FILES_PER_PROCESS);
    let links: Vec<_> = blobs.par_chunks(share).map(|blobs| write_blobs(repository, blobs)).collect::<Result<_>>()?;

    // The links come last, so nothing is written through one.
    let submodules = submodules.into_iter().map(|entry| (entry, SUBMODULE_MARK.into()));
    for (entry, target) in links.into_iter().flatten().chain(submodules) {
        recorded.make_link(folder, &entry.inside, &target).with_context(|| format!("cannot write {}", entry.path))?;
    }
    for entry in entries.iter().filter(|entry| entry.kind == EntryKind::Executable) {
        recorded.add_executable(&entry.inside);
    }
    recorded.save(folder)
}

/// All but the folders. A few objects can stand for billions of paths, so the paths are counted as they come.
fn list_entries(repository: &Repository, tree: &str, folder: &Utf8Path, recorded: &mut Recorded) -> Result<Vec<Entry>> {
    let mut child = repository.git(&["ls-tree", "-r", "-t", "-z", tree]).start()?;
    let listing = BufReader::new(child.stdout.take().context("git gave no output")?);
    let mut entries = Vec::new();
    for (number, line) in listing.split(0).enumerate() {
        ensure!(number < limits::PACK_FILES, "it holds more than the limit of {} files", limits::PACK_FILES);
        if let Some((about, path)) = String::from_utf8_lossy(&line?).split_once('\t')
            && let [mode, "blob" | "commit", id] = about.split(' ').collect::<Vec<_>>()[..]
            && recorded.admit(path)?
        {
            let kind = match mode {
                "100755" => EntryKind::Executable,
                "120000" => EntryKind::Link,
                "160000" => EntryKind::Submodule,
                _ => EntryKind::File,
            };
            let inside = RelPath::try_from(path.to_owned())?;
            entries.push(Entry { kind, id: id.into(), path: folder.join(&*inside), inside });
        }
    }
    ensure!(child.wait()?.success(), "git could not list the pack's files");
    Ok(entries)
}

/// Returns the links among them, which are still to be made.
fn write_blobs<'a>(repository: &Repository, entries: &[&'a Entry]) -> Result<Vec<Link<'a>>> {
    let ids: String = entries.iter().flat_map(|entry| [entry.id.as_str(), "\n"]).collect();
    let mut child = repository.git(&["cat-file", "--batch", "--buffer"]).input(ids).start()?;
    let mut output = BufReader::with_capacity(64 << 10, child.stdout.take().context("git gave no output")?);
    let mut links = Vec::new();
    for entry in entries {
        // git prints a line that ends with the blob's size, then the blob, then a line break.
        let mut about = String::new();
        output.read_line(&mut about)?;
        let size = about.trim().rsplit(' ').next().and_then(|size| size.parse::<u64>().ok());
        let size = size.with_context(|| format!("git could not read {}", entry.path))?;
        // A file past the limit is cut just past it: that stops an install only if the file belongs to a skill.
        let kept = size.min(limits::FILE_BYTES + 1);
        let target =
            write_blob(output.by_ref().take(kept), entry).with_context(|| format!("cannot write {}", entry.path))?;
        links.extend(target.map(|target| (*entry, target)));
        io::copy(&mut output.by_ref().take(size - kept + 1), &mut io::sink())?;
    }
    ensure!(child.wait()?.success(), "git could not read the pack's files");
    Ok(links)
}

/// For what becomes a link, it writes nothing and returns the target.
fn write_blob(mut blob: impl Read, entry: &Entry) -> io::Result<Option<Vec<u8>>> {
    // Most files fit in here whole, and so take one write.
    const START_BYTES: u64 = 64 << 10;
    let (mut start, path) = (Vec::new(), entry.path.as_str());
    blob.by_ref().take(START_BYTES).read_to_end(&mut start)?;
    if entry.kind == EntryKind::Link {
        blob.read_to_end(&mut start)?;
        return Ok(Some(start));
    }
    if start.starts_with(LFS_POINTER_START) && (start.len() as u64) < LFS_POINTER_BYTES {
        return Ok(Some(LFS_MARK.into()));
    }
    let mode = if entry.kind == EntryKind::Executable { Mode::EXECUTABLE } else { Mode::ORDINARY };
    let mut file = platform::create_new(path, mode)?;
    file.write_all(&start)?;
    io::copy(&mut blob, &mut file)?;
    Ok(None)
}
