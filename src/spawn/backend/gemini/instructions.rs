//! Checks the project's instruction files before Gemini CLI runs, since no setting keeps it from loading them.
//!
//! It loads those from the project's root up to the repository's at once, and those of a subfolder when a tool looks
//! there. It follows links, and replaces each `@path` in them by that file's text. No tool's guard sees any of this.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::INSTRUCTIONS;
use crate::files::{self, shown};
use crate::json::items;
use crate::limits;
use crate::spawn::backend::{Job, refuse};
use crate::spawn::instructions::open_file;

/// Fails if one of the files, by a link or an import, would send the model a file that a subagent may not read.
pub fn refuse_leaks(job: &Job, user_settings: &Value) -> Result<()> {
    let readable = job.readable_folders();
    // Gemini CLI loads files by the names that the user has set, and by its own name too.
    let set = &user_settings["context"]["fileName"];
    let mut names = vec![INSTRUCTIONS];
    names.extend(items(set).iter().chain([set]).filter_map(Value::as_str).map(str::trim));
    for folder in folders(job) {
        for name in &names {
            let path = folder.join(name);
            if path.is_file() && leaks(&path, &readable)? {
                return Err(refuse(&path, "send its model the private or outside file behind"));
            }
        }
    }
    Ok(())
}

/// Each folder in which Gemini CLI may look for them. What lies in the home folder itself is the user's own.
fn folders(job: &Job) -> Vec<Utf8PathBuf> {
    let root = job.workplace.root;
    let top = root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(root);
    let above = root.ancestors().skip(1).take_while(|folder| folder.starts_with(top));
    let mut folders = job.apart_from_home(above);
    let walk = ignore::WalkBuilder::new(root)
        .standard_filters(false)
        .filter_entry(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()) && entry.file_name() != ".git")
        .build();
    folders.extend(walk.flatten().filter_map(|entry| Utf8PathBuf::from_path_buf(entry.into_path()).ok()));
    folders
}

/// Whether `first`, or a file that it imports at any depth, is private or lies outside the `readable` folders.
fn leaks(first: &Utf8Path, readable: &[Utf8PathBuf]) -> Result<bool> {
    let mut seen = HashSet::from([first.to_owned()]);
    let mut unread = vec![first.to_owned()];
    while let Some(path) = unread.pop() {
        if !readable.iter().any(|folder| open_file(&path, folder).is_some()) {
            return Ok(true);
        }
        let bytes = files::read_bounded(&path, limits::PAGE_BYTES);
        let bytes = bytes.with_context(|| format!("cannot read {}", shown(&path)))?;
        // Gemini CLI passes over an `@path` in a code block. Taking it for an import errs on the safe side.
        for word in String::from_utf8_lossy(&bytes).split([' ', '\t', '\r', '\n']) {
            let Some(import) = word.strip_prefix('@') else { continue };
            let imported = beside(&path, import);
            if imported.is_file() && seen.insert(imported.clone()) {
                unread.push(imported);
            }
            ensure!(
                seen.len() <= limits::IMPORTS,
                "{} imports more files than the limit of {}",
                shown(first),
                limits::IMPORTS
            );
        }
    }
    Ok(false)
}

/// The path that an import in `file` names. As in Gemini CLI, `..` drops a name before any link is followed.
fn beside(file: &Utf8Path, import: &str) -> Utf8PathBuf {
    let mut path = Utf8PathBuf::new();
    for part in file.parent().unwrap_or(file).join(import).components() {
        if part.as_str() == ".." {
            path.pop();
        } else {
            path.push(part);
        }
    }
    path
}
