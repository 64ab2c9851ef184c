//! A git pack with its patches: a second folder in the cache, so that every kind of item is loaded as from any other.

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;

use super::pins::Pins;
use super::{Effect, seal};
use crate::files::{self, Access, Digest, Expected, Writer};
use crate::limits;
use crate::pack::{Patched, Recorded};
use crate::platform::{self, Mode};

/// The text of a fetched pack's file, which a patch may be about.
pub fn read_fetched(root: &Utf8Path, path: &str) -> Result<Option<String>> {
    let file = root.join(path);
    ensure!(files::resolve(&file)? == file, "the way to {path} leads through a link of the pack");
    if file.exists() { files::read_text(&file, limits::FILE_BYTES).map(Some) } else { Ok(None) }
}

impl Pins {
    /// `fetched` is the pack's folder in the cache, and is returned where nothing changes.
    pub fn patched_folder(&self, fetched: &Utf8Path, patched: &Patched) -> Result<Utf8PathBuf> {
        if patched.files.is_empty() {
            return Ok(fetched.into());
        }
        let (above, name) = files::split(fetched.as_str());
        let changes = serde_json::to_vec(&(&patched.files, &patched.executable))?;
        let place = format!("{}-{}/{name}", files::split(above).1, Digest::of(&changes));
        self.cache.find_or_make(&place, |folder| {
            ensure!(seal::is_intact(fetched), "the cached pack in {fetched} is damaged");
            copy_folder(fetched, folder, self.cache.effect)?;
            write_changes(patched, folder)
        })
    }
}

fn write_changes(patched: &Patched, folder: &Utf8Path) -> Result<()> {
    for (path, text) in &patched.files {
        let file = folder.join(path);
        fs_err::create_dir_all(files::split(file.as_str()).0)?;
        let access =
            if patched.executable.contains(path) { Access::AtMost(Mode::EXECUTABLE) } else { Access::AsBefore };
        // The writer replaces the file, and so leaves alone the fetched one that it is a hard link to.
        Writer::new(&file, Expected::Anything).access(access).write(text.as_bytes())?;
    }
    let mut recorded = Recorded::of(folder)?;
    patched.executable.iter().for_each(|path| recorded.add_executable(path));
    recorded.save(folder)
}

/// A run that only reads works in the temporary folder, where a hard link to the cache may not reach.
fn copy_folder(from: &Utf8Path, to: &Utf8Path, effect: Effect) -> Result<()> {
    fs_err::create_dir(to)?;
    let mut subfolders = Vec::new();
    for entry in from.read_dir_utf8()? {
        let entry = entry?;
        let (kind, copy) = (entry.file_type()?, to.join(entry.file_name()));
        if kind.is_dir() {
            subfolders.push((entry.into_path(), copy));
        } else if kind.is_symlink() {
            platform::symlink(entry.path().read_link()?.as_os_str().as_encoded_bytes(), copy.as_str())?;
        } else if effect == Effect::Write {
            fs_err::hard_link(entry.path(), &copy)?;
        } else {
            fs_err::copy(entry.path(), &copy)?;
        }
    }
    subfolders.par_iter().try_for_each(|(from, to)| copy_folder(from, to, effect))
}
