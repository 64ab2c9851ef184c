//! A step as a unified diff from what is on disk to what is wanted.

use std::time::Duration;

use anyhow::{Context, Result};

use super::Step;
use super::disk::Disk;
use crate::{files, limits};

pub fn of_step(step: &Step, name: &str) -> Result<String> {
    let on_disk = match &step.disk {
        Disk::File(file) if file.hashes.is_none() => return Ok(format!("{name} is too large to compare\n")),
        Disk::File(_) => Some(
            files::read_bounded(step.real.as_str().into(), limits::FILE_BYTES)
                .with_context(|| format!("cannot read {name}"))?,
        ),
        Disk::Absent | Disk::Blocked(_) => None,
    };
    let wanted = step.wanted.as_ref().map(|blob| blob.bytes()).transpose()?;
    Ok(unified(name, on_disk.as_deref(), wanted.as_deref()))
}

pub fn unified(name: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> String {
    let label = |side, bytes: Option<&[u8]>| {
        bytes.map_or("/dev/null".into(), |_| format!("{side}/{}", name.trim_start_matches('/')))
    };
    let (old_label, new_label) = (label("a", old), label("b", new));
    let text = |bytes: Option<&[u8]>| {
        crate::text::decode(bytes.unwrap_or_default()).ok().map(|text| text.replace("\r\n", "\n"))
    };
    let (Some(old_text), Some(new_text)) = (text(old), text(new)) else {
        return format!("Binary files {old_label} and {new_label} differ\n");
    };
    if old == new {
        return String::new();
    }
    if old_text == new_text {
        let what = if old.is_some() && new.is_some() { "only line endings differ" } else { "empty file" };
        return format!("--- {old_label}\n+++ {new_label}\n({what})\n");
    }
    let diff = similar::TextDiff::configure().timeout(Duration::from_millis(200)).diff_lines(&old_text, &new_text);
    diff.unified_diff().header(&old_label, &new_label).to_string()
}
