//! Adds and removes blocks of whole lines, so that removing what was added gives back every byte.

use std::ops::Range;

/// The ending of the text's first line.
pub fn line_ending(text: &str) -> &'static str {
    match text.split_once('\n') {
        Some((line, _)) if line.ends_with('\r') => "\r\n",
        _ => "\n",
    }
}

/// Adds a block at the end, after a blank line. Text that had no final line ending still has none.
pub fn append(text: &mut String, block: &str) {
    let ending = line_ending(text);
    let block = block.trim_end().replace('\n', ending);
    if text.is_empty() {
        text.extend([&block, ending]);
    } else if text.ends_with('\n') {
        text.extend([ending, &block, ending]);
    } else {
        text.extend([ending, ending, &block]);
    }
}

/// Adds a block at the start, before a blank line.
pub fn prepend(text: &mut String, block: &str) {
    let ending = line_ending(text);
    let blank_line = if text.is_empty() { "" } else { ending };
    text.insert_str(0, &[&block.trim_end().replace('\n', ending), ending, blank_line].concat());
}

pub fn replace(text: &mut String, lines: Range<usize>, block: &str) {
    let ending = line_ending(text);
    let last_ending = if text[lines.clone()].ends_with('\n') { ending } else { "" };
    text.replace_range(lines, &(block.trim_end().replace('\n', ending) + last_ending));
}

/// Removes whole lines, with the blank line that set them apart.
pub fn remove(text: &mut String, mut lines: Range<usize>) {
    let (before, after) = (&text[..lines.start], &text[lines.end..]);
    let blank_after = after.strip_prefix("\r\n").or(after.strip_prefix('\n')).map(|rest| after.len() - rest.len());
    if !text[lines.clone()].ends_with('\n') {
        lines.start = without_ending(without_ending(before)).len();
    } else if before.is_empty() {
        lines.end += blank_after.unwrap_or(0);
    } else if without_ending(before).ends_with('\n') && (after.is_empty() || blank_after.is_some()) {
        lines.start = without_ending(before).len();
    }
    text.replace_range(lines, "");
}

/// The whole lines that a range touches.
pub fn lines_of(text: &str, range: Range<usize>) -> Range<usize> {
    let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
    start..text[range.end..].find('\n').map_or(text.len(), |at| range.end + at + 1)
}

pub fn without_ending(text: &str) -> &str {
    text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text)
}
