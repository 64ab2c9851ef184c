//! Without the right to make a link, git on Windows writes a file that holds only the link's target.

use anyhow::Result;
use camino::Utf8Path;

use super::{read_text, shown};
use crate::error::hinted;
use crate::platform;

/// The longest target of a link on Linux.
const TARGET_BYTES: u64 = 4096;

pub const HOW_TO_MAKE_LINKS: &str =
    "turn on Developer Mode, run `git config core.symlinks true`, and check the file out again";

/// The target, if `path` is such a file.
pub fn unmade_link(path: &Utf8Path) -> Option<String> {
    if platform::HAS_MODES_AND_LINKS {
        return None;
    }
    let text = read_text(path, TARGET_BYTES).ok()?;
    let is_a_path = !text.is_empty() && !text.starts_with('/') && !text.contains(['\n', '\\', ':']);
    if is_a_path && path.parent()?.join(&text).exists() { Some(text) } else { None }
}

/// Such a file does not hold what the team's does, and a write to it would break the link for all of them.
pub fn refuse_unmade_link(path: &Utf8Path) -> Result<()> {
    let Some(target) = unmade_link(path) else { return Ok(()) };
    Err(hinted(
        format!("{} stands for a link to {target}, which git could not make here", shown(path)),
        HOW_TO_MAKE_LINKS,
    ))
}
