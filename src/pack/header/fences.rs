//! Finds the lines of `---` around a header.

use std::ops::Range;

use crate::limits;
use crate::text::{self, BOM};

pub struct Fences {
    pub opening: usize,
    pub yaml: Range<usize>,
    pub body: usize,
}

/// Fails with an offset, a message and a hint.
pub fn find(bytes: &[u8]) -> Result<Option<Fences>, (usize, String, &'static str)> {
    // In another encoding the fence would go unseen, and the header would be taken for the body.
    let first_line = bytes.split(|byte| *byte == b'\n').next().unwrap_or_default();
    if let Err(at) = text::decode(first_line) {
        return Err((at, "the file is not UTF-8 text".into(), "save it with the encoding UTF-8"));
    }
    let mut at = if bytes.starts_with(BOM.as_bytes()) { BOM.len() } else { 0 };
    let mut lines = bytes[at..].split_inclusive(|byte| *byte == b'\n').map(|line| {
        at += line.len();
        (at - line.len()..at, line.trim_ascii_end())
    });
    let mut in_comment = false;
    let first = lines.find(|(_, line)| {
        let is_comment = in_comment || line.trim_ascii_start().starts_with(b"<!--");
        in_comment = is_comment && !line.ends_with(b"-->");
        !is_comment && !line.is_empty()
    });
    let opening = match first {
        Some((range, b"---")) => range,
        Some((range, line)) if line.starts_with(b"---\r") => {
            return Err((
                range.start,
                "the file's lines end in a bare carriage return".into(),
                "save it with LF or CRLF line endings",
            ));
        }
        Some((range, line)) if looks_like_a_fence(line) && opens_with_a_key(&bytes[range.end..]) => {
            return Err((
                range.start,
                "the header's first line is not `---`".into(),
                "type exactly three hyphens there",
            ));
        }
        _ => return Ok(None),
    };
    match lines.find(|(range, line)| *line == b"---" || range.end > limits::HEADER_BYTES) {
        Some((closing, _)) if closing.end <= limits::HEADER_BYTES => {
            Ok(Some(Fences { opening: opening.start, yaml: opening.end..closing.start, body: closing.end }))
        }
        Some(_) => {
            let limit = limits::size(limits::HEADER_BYTES as u64);
            Err((
                opening.start,
                format!("the header is not closed within the limit of {limit}"),
                "shorten it, and end it with a line of `---`",
            ))
        }
        None => {
            Err((opening.start, "the header has no closing `---`".into(), "add a line of `---` after the last key"))
        }
    }
}

/// Whether a page has its header further down, where nothing reads it: below a title, say, or inside a code fence.
pub fn has_buried_header(bytes: &[u8]) -> bool {
    let opens_a_header = |at: usize| opens_with_a_key(&bytes[at + "\n---".len()..]);
    matches!(find(bytes), Ok(None)) && memchr::memmem::find_iter(bytes, "\n---").any(opens_a_header)
}

fn looks_like_a_fence(line: &[u8]) -> bool {
    str::from_utf8(line).is_ok_and(|line| line.trim().chars().all(|c| "-–—".contains(c)))
}

fn opens_with_a_key(rest: &[u8]) -> bool {
    const KEYS: [&str; 7] = ["name:", "description:", "tools:", "allowed-tools:", "argument-hint:", "paths:", "globs:"];
    KEYS.iter().any(|key| rest.trim_ascii_start().starts_with(key.as_bytes()))
}
