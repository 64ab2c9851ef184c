//! Tells from its first bytes which harness wrote a transcript that the user names by its file.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use super::find::Session;
use super::{FORMATS, Format};
use crate::error::{hinted, require_text};
use crate::files::shown;

/// How much of a file, and of each of its lines, is searched for the signs of a format.
const START_BYTES: u64 = 64 << 10;
const LINE_BYTES: usize = 400;

/// `formats` are those that the user allows. If that is one, it is also taken for a file that shows no sign.
pub fn session_in(path: Utf8PathBuf, formats: &[&'static dyn Format]) -> Result<Session> {
    let name = shown(&path);
    let (start, updated) = read_start(&path).with_context(|| format!("cannot read {name}"))?;
    if let Some(utf_16_mark @ (b"\xff\xfe" | b"\xfe\xff")) = start.first_chunk() {
        require_text(name, utf_16_mark)?;
    }
    let start = String::from_utf8_lossy(&start);
    if start.lines().any(is_qwens) {
        return Err(hinted(
            format!("{name} is a session of Qwen Code, which gstack cannot read"),
            "work from the session's own context, or read the file as it is",
        ));
    }
    let format = if let Some(format) = format_of(&start, formats) {
        format
    } else if let Some(other) = format_of(&start, &FORMATS) {
        return Err(hinted(format!("{name} is a session of {}", other.harness()), "leave out --harness"));
    } else if let [only] = formats {
        *only
    } else {
        return Err(hinted(format!("{name} is no transcript that gstack knows"), "name its harness with --harness"));
    };
    Ok(Session { format, id: path.file_stem().unwrap_or_default().into(), path: Some(path), updated })
}

/// The file's first bytes, and when it was last written.
fn read_start(path: &Utf8Path) -> Result<(Vec<u8>, jiff::Timestamp)> {
    let about = path.metadata()?;
    ensure!(about.is_file(), "it is not a regular file");
    let mut start = Vec::new();
    std::fs::File::open(path)?.take(START_BYTES).read_to_end(&mut start)?;
    Ok((start, about.modified()?.try_into()?))
}

/// A later line may quote another format, so the first line that tells decides. The whole start is tried last.
fn format_of(start: &str, formats: &[&'static dyn Format]) -> Option<&'static dyn Format> {
    let lines = crate::text::without_bom(start).lines().map(|line| &line[..line.floor_char_boundary(LINE_BYTES)]);
    lines.chain([start]).find_map(|text| formats.iter().copied().find(|format| format.recognises(text)))
}

/// Qwen Code's records have the keys of Claude Code's, but a message has `parts` in place of `content`.
fn is_qwens(line: &str) -> bool {
    let record = crate::json::parse(crate::text::without_bom(line).as_bytes()).unwrap_or_default();
    record["uuid"].is_string() && record["message"]["parts"].is_array()
}
