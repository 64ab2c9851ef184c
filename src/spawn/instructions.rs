//! The project's instruction files as text for a prompt, since a subagent's harness is told to load nothing from it.

use camino::{Utf8Path, Utf8PathBuf};

use super::backend::Backend;
use super::private;
use crate::config::Places;
use crate::{files, limits, text};

const NAMES: [&str; 4] = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md"];

/// Where the instruction files that a subagent gets are looked for.
#[derive(Clone, Copy)]
pub struct Instructions<'a> {
    pub places: &'a Places,
    /// The folder of the project that the work is in.
    pub folder: &'a Utf8Path,
}

impl Instructions<'_> {
    /// The end of a prompt: each text that `backend` does not load by itself. Empty if there is none.
    pub fn for_backend(self, backend: &dyn Backend) -> String {
        let own = backend.unloaded_instructions(&self.places.user).map(|file| of_user(&file));
        own.unwrap_or_default() + &of_project(self.folder, self.places, backend.loaded_instructions())
    }
}

/// The instructions that hold for work in `folder`, from the project's root downwards. A text that the backend has
/// already, from a file of the name `loaded`, is left out.
fn of_project(folder: &Utf8Path, places: &Places, loaded: Option<&str>) -> String {
    let root = &places.project.base;
    if places.is_home(root) {
        return String::new();
    }
    let mut folders: Vec<_> = folder.ancestors().filter(|folder| folder.starts_with(root)).collect();
    folders.reverse();

    let mut sections = String::new();
    let mut sent = Vec::new();
    if let Some(name) = loaded {
        sent.extend(folders.iter().filter_map(|folder| read(&folder.join(name))));
    }
    let mut room = limits::INSTRUCTIONS_BYTES as usize;
    for path in folders.iter().flat_map(|folder| NAMES.map(|name| folder.join(name))) {
        let Some(file) = open_file(&path, root) else { continue };
        let body = match read(&file) {
            // Projects keep one text under several names, as a link or a copy.
            Some(written) if written.is_empty() || sent.contains(&written) => continue,
            Some(written) if written.len() <= room => {
                room -= written.len();
                let body = text::fenced(&written);
                sent.push(written);
                body
            }
            _ => "This file is not included. Read it first.".into(),
        };
        let name = text::quoted(path.strip_prefix(root).unwrap_or(&path).as_str());
        sections += &format!("\n\n# Project instructions in {name}\n\n{body}");
    }
    sections
}

/// The user's own instructions, for a backend that can only leave out the project's together with them.
fn of_user(file: &Utf8Path) -> String {
    match read(file) {
        Some(written) if !written.is_empty() => format!("\n\n# The user's instructions\n\n{}", text::fenced(&written)),
        _ => String::new(),
    }
}

/// The file's text, cleaned. `None` if it is past the limit, or is not UTF-8.
fn read(file: &Utf8Path) -> Option<String> {
    Some(text::clean(&files::read_text(file, limits::INSTRUCTIONS_BYTES).ok()?).trim().into())
}

/// The file that `path` leads to, if a subagent may read it. A cloned repository can hold a link to any file.
pub fn open_file(path: &Utf8Path, root: &Utf8Path) -> Option<Utf8PathBuf> {
    let (file, root) = (path.canonicalize_utf8().ok()?, root.canonicalize_utf8().ok()?);
    let is_in_git_folder = file.strip_prefix(&root).ok()?.iter().any(|name| name == ".git");
    if is_in_git_folder || !file.is_file() || private::is_private(&file, &root) { None } else { Some(file) }
}
