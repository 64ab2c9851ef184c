//! A scope's own changes to a pack that it cannot edit: a unified diff for each changed file of a git pack or of `g`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use diffy::{DiffOptions, Patch};

use super::{folder_name, hunks};
use crate::config::Site;
use crate::error::hinted;
use crate::files::{self, below, shown};
use crate::{limits, text};

const EXTENSION: &str = ".patch";
const CONTEXT_LINES: usize = 3;
/// What a patch calls a file that the pack does not have.
const NO_FILE: &str = "/dev/null";
/// git's line above a patch that adds an executable file.
const ADDS_EXECUTABLE: &str = "new file mode 100755";

/// The error for patches whose lines the pack has changed too. It is a conflict, so the exit code is 1.
#[derive(Debug, thiserror::Error)]
#[error("conflict in {}", text::list(&Vec::from_iter(.misfits.iter().map(|misfit| shown(&misfit.file)))))]
pub struct PatchConflict {
    pub pack: String,
    pub misfits: Vec<Misfit>,
}

/// A patch that no longer fits.
#[derive(Debug)]
pub struct Misfit {
    pub file: Utf8PathBuf,
    pub cause: String,
}

#[derive(Default)]
pub struct Patches {
    pack: String,
    folder: Utf8PathBuf,
    /// Each patch's text, by the path of its file in the pack.
    by_path: BTreeMap<String, String>,
}

/// A pack's files after their patches.
#[derive(Default)]
pub struct Patched {
    /// Those that change, by their path in the pack.
    pub files: BTreeMap<String, String>,
    /// The added ones among them that can be run.
    pub executable: BTreeSet<String>,
    pub notes: Vec<String>,
}

impl Patches {
    /// The folder that holds a folder for each patched pack.
    pub fn home(site: &Site) -> Utf8PathBuf {
        site.additions.with_file_name("patches")
    }

    /// `pack` is the pack's id.
    pub fn read(site: &Site, pack: &str) -> Result<Self> {
        let folder = Self::home(site).join(folder_name(pack));
        let mut patches = Self { pack: pack.into(), folder, by_path: BTreeMap::new() };
        if patches.folder.exists() {
            patches.folder = site.boundary.resolve(&patches.folder)?;
            patches.read_below(&patches.folder.clone())?;
        }
        Ok(patches)
    }

    fn read_below(&mut self, folder: &Utf8Path) -> Result<()> {
        for file in files::entries(folder) {
            ensure!(!file.is_symlink(), "{} is a link, and a patch has to be a file", shown(&file));
            let inside = below(self.folder.as_str(), file.as_str()).unwrap_or_default();
            let is_litter = inside.ends_with('~') || files::split(inside).1.starts_with('.');
            if file.is_dir() {
                self.read_below(&file)?;
            } else if let Some(path) = inside.strip_suffix(EXTENSION) {
                let written = text::clean(&files::read_text(&file, limits::FILE_BYTES)?);
                // Editors trim the end of a file, and with it the blank lines that may end a patch's context.
                self.by_path.insert(path.into(), written + &"\n".repeat(CONTEXT_LINES + 1));
            } else if !is_litter {
                bail!("{} is not read: a patch is named like its file, with {EXTENSION} added", shown(&file));
            }
        }
        Ok(())
    }

    /// Where the patch of one of the pack's files lies, or would lie.
    pub fn file(&self, path: &str) -> Utf8PathBuf {
        self.folder.join(format!("{path}{EXTENSION}"))
    }

    /// Applies each patch to the text that `read` gives for its path.
    pub fn apply(&self, read: impl Fn(&str) -> Result<Option<String>>) -> Result<Patched> {
        let (mut patched, mut misfits) = (Patched::default(), Vec::new());
        for (path, written) in &self.by_path {
            let file = self.file(path);
            let old = read(path).with_context(|| format!("cannot apply {}", shown(&file)))?;
            match self.fit(path, written, old.as_deref())? {
                Err(misfit) => misfits.push(misfit),
                Ok(new) if Some(&new) == old.as_ref() => {
                    patched.notes.push(format!("the pack has this change by now, so you can delete {}", shown(&file)));
                }
                Ok(new) => {
                    patched.files.insert(path.clone(), new);
                    if self.adds_executable(path) {
                        patched.executable.insert(path.clone());
                    }
                }
            }
        }
        if misfits.is_empty() { Ok(patched) } else { Err(self.conflict(misfits)) }
    }

    /// One file's text after its patch, if it has one. `None` is a file that does not exist.
    pub fn apply_to(&self, path: &str, old: Option<&str>) -> Result<Option<String>> {
        let Some(written) = self.by_path.get(path) else { return Ok(old.map(String::from)) };
        self.fit(path, written, old)?.map(Some).map_err(|misfit| self.conflict(vec![misfit]))
    }

    pub fn adds_executable(&self, path: &str) -> bool {
        let lines = self.by_path.get(path).into_iter().flat_map(|written| written.lines());
        lines.take_while(|line| !line.starts_with("@@")).any(|line| line.trim_end() == ADDS_EXECUTABLE)
    }

    /// The outer error is for a patch that cannot be read at all.
    fn fit(&self, path: &str, written: &str, old: Option<&str>) -> Result<Result<String, Misfit>> {
        let file = self.file(path);
        let patch = Patch::from_str(written).with_context(|| format!("{} is not a unified diff", shown(&file)))?;
        ensure!(
            !patch.hunks().is_empty(),
            "{} is not a unified diff: it has no line that starts with @@",
            shown(&file)
        );
        let new = if patch.original() == Some(NO_FILE) {
            // The pack may have added the same file by now.
            diffy::apply("", &patch).ok().filter(|new| old.is_none_or(|old| old == new))
        } else if let Some(old) = old {
            hunks::apply(&text::clean(old), &patch).map(|new| text::saved_like(old, &new))
        } else {
            None
        };
        let cause = if old.is_some() { "the pack has changed the same lines of" } else { "the pack no longer has" };
        Ok(new.ok_or_else(|| Misfit { file, cause: format!("{cause} {path}") }))
    }

    fn conflict(&self, misfits: Vec<Misfit>) -> anyhow::Error {
        let what = if misfits.len() == 1 { "the patch no longer fits" } else { "the patches no longer fit" };
        let causes: Vec<_> = misfits.iter().map(|misfit| misfit.cause.as_str()).collect();
        let hint = "correct the patch; or delete it, run the command again, and redo your edit for `gstack collect`";
        hinted(format!("{what}, since {}; nothing was written", causes.join(", and ")), hint)
            .context(PatchConflict { pack: self.pack.clone(), misfits })
    }

    /// The patch that adds a file which can be run.
    pub fn for_new_executable(path: &str, new: &str) -> Option<String> {
        Some(format!("{ADDS_EXECUTABLE}\n{}", Self::between(path, None, new)?))
    }

    /// The patch that turns the pack's own text into `new`. `None` if they are the same.
    pub fn between(path: &str, old: Option<&str>, new: &str) -> Option<String> {
        let (old_text, new_text) = (text::clean(old.unwrap_or_default()), text::clean(new));
        if old_text == new_text {
            return None;
        }
        let mut options = DiffOptions::new();
        options.set_context_len(CONTEXT_LINES);
        options.set_original_filename(if old.is_some() { format!("a/{path}") } else { NO_FILE.into() });
        options.set_modified_filename(format!("b/{path}"));
        Some(options.create_patch(&old_text, &new_text).to_string())
    }
}
