//! A step as a diff from what is on disk to what is wanted.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

use super::Step;
use crate::slot::{Content, Part};
use crate::{files, json, limits, secrets, text};

/// `name` is the file as it is shown.
pub fn of_step(step: &Step, name: &str) -> Result<String> {
    let present = step.disk.present();
    if let Some(part) = &step.slot.part {
        let (old, new) =
            (present.and_then(|present| present.value.as_deref()), step.wanted.as_ref().and_then(Content::as_value));
        return Ok(of_part(name, part, old, new));
    }
    let on_disk = match present {
        Some(present) if present.hashes.is_none() => return Ok(format!("{name} is too large to compare\n")),
        Some(_) => {
            Some(files::read_bounded(&step.real, limits::FILE_BYTES).with_context(|| format!("cannot read {name}"))?)
        }
        None => None,
    };
    let wanted = match &step.wanted {
        Some(Content::File(blob)) => Some(blob.bytes()?),
        _ => None,
    };
    Ok(unified(name, on_disk.as_deref(), wanted.as_deref()))
}

/// Only the part is shown, since the rest of a settings file may hold secrets. So may an entry that a person has edited.
fn of_part(name: &str, part: &Part, old: Option<&Value>, new: Option<&Value>) -> String {
    if let Part::Section(_) = part {
        let [old, new] = [old, new].map(|body| body.map(|body| format!("{}\n", json::text(body))).unwrap_or_default());
        return unified(name, Some(old.as_bytes()), Some(new.as_bytes()));
    }
    let keys = part.keys().join(".");
    let line = |sign, value: Option<&Value>| {
        value.map(|value| format!("{sign}{keys}: {}\n", secrets::mask(value.to_string())))
    };
    line('-', old).into_iter().chain(line('+', new)).collect()
}

pub fn unified(name: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> String {
    if old == new {
        return String::new();
    }
    let label = |side, bytes: Option<&[u8]>| match bytes {
        Some(_) => format!("{side}/{}", name.trim_start_matches('/')),
        None => "/dev/null".into(),
    };
    let (old_label, new_label) = (label("a", old), label("b", new));
    let [Ok(old_text), Ok(new_text)] = [old, new].map(|bytes| text::decode(bytes.unwrap_or_default())) else {
        return format!("Binary files {old_label} and {new_label} differ\n");
    };
    let (old_text, new_text) = (old_text.replace("\r\n", "\n"), new_text.replace("\r\n", "\n"));
    if old_text == new_text {
        let what = if old.is_some() && new.is_some() { "only line endings differ" } else { "empty file" };
        return format!("--- {old_label}\n+++ {new_label}\n({what})\n");
    }
    let diff = similar::TextDiff::configure().timeout(Duration::from_millis(200)).diff_lines(&old_text, &new_text);
    diff.unified_diff().header(&old_label, &new_label).to_string()
}
