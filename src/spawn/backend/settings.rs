//! Reads a harness's own settings, to find the provider that it would use in this project.
//!
//! A subagent runs with the repository's settings switched off, because they can name programs. So the part that
//! chooses a provider has to be handed over, or the brief would go to one that the user never chose for this code.

use anyhow::{Context, Result};
use camino::Utf8Path;
use serde_json::{Map, Value};

use crate::config::Site;
use crate::error::hinted;
use crate::files::{self, shown};
use crate::{limits, text};

/// The folders in which a harness that starts in `folder` could find the project's settings, the nearest first.
pub fn folders<'a>(project: &'a Utf8Path, folder: &'a Utf8Path, user: &Site) -> Vec<&'a Utf8Path> {
    let start = if folder.starts_with(project) { folder } else { project };
    let top = crate::git::root_of(project).unwrap_or(project);
    start.ancestors().filter(|folder| folder.starts_with(top) && !user.base.starts_with(folder)).collect()
}

/// Reads one of the user's own JSON files, which may have comments. A missing or empty file gives null.
pub fn read(path: &Utf8Path) -> Result<Value> {
    // A harness's record of its sessions can grow to many megabytes.
    read_within(path, limits::FILE_BYTES)
}

/// Like [`read`], for a file that came with a repository. Parsing can take a hundred times its size in memory.
pub fn read_in_project(path: &Utf8Path) -> Result<Value> {
    read_within(path, limits::CONFIG_BYTES)
}

fn read_within(path: &Utf8Path, limit: u64) -> Result<Value> {
    let bytes = files::read_optional(path, limit)?.unwrap_or_default();
    parse(crate::error::require_text(shown(path), &bytes)?).with_context(|| format!("cannot read {}", shown(path)))
}

pub fn parse(json: &str) -> Result<Value> {
    Ok(jsonc_parser::parse_to_serde_value(&text::clean(json), &Default::default())?)
}

/// Lays `upper` over `lower` as the harnesses do: objects merge, and any other value replaces.
pub fn merge(lower: &mut Value, upper: &Value) {
    match (lower, upper) {
        (_, Value::Null) => {}
        (Value::Object(lower), Value::Object(upper)) => {
            for (key, value) in upper {
                merge(lower.entry(key).or_insert(Value::Null), value);
            }
        }
        (lower, upper) => *lower = upper.clone(),
    }
}

/// The entries of an object whose keys are wanted.
pub fn pick(object: &Value, is_wanted: impl Fn(&str) -> bool) -> Map<String, Value> {
    let mut picked = object.as_object().cloned().unwrap_or_default();
    picked.retain(|key, _| is_wanted(key));
    picked
}

/// The error for a project that chooses a provider, in a harness that does not trust the project.
pub fn untrusted(path: &Utf8Path, program: &str) -> anyhow::Error {
    hinted(
        format!("{} chooses a provider, but {program} does not trust this project yet", shown(path)),
        format!("start a session of `{program}` here and trust the project, or choose another backend with --backend"),
    )
}
