//! Goes through a file of JSON lines on several threads, in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use anyhow::Result;
use camino::Utf8Path;
use rayon::prelude::*;
use serde_json::Value;

use crate::json::parse_mended;
use crate::{limits, platform};

const BATCH_BYTES: usize = 2 << 20;

/// Where a record lies in its file.
#[derive(Clone, Copy)]
pub struct Span {
    pub offset: u64,
    pub length: u32,
}

/// Gives `take` what `parse` makes of each line, in order. Returns how many lines were damaged.
pub fn scan<T: Send>(
    mut file: &File,
    parse: impl Fn(&[u8]) -> Option<T> + Sync,
    mut take: impl FnMut(Span, T),
) -> Result<usize> {
    let mut buffer = Vec::new();
    // Where the buffer starts in the file.
    let mut offset = 0;
    let mut damaged = 0;
    // Whether the buffer starts inside a line that is past the limit.
    let mut is_skipping = false;
    loop {
        let searched = buffer.len();
        let is_at_end = file.by_ref().take(BATCH_BYTES as u64).read_to_end(&mut buffer)? == 0;
        let whole_lines_end = match memchr::memrchr(b'\n', &buffer[searched..]) {
            Some(at) => searched + at + 1,
            None if is_at_end => buffer.len(),
            None if buffer.len() as u64 > limits::RECORD_BYTES => {
                if !is_skipping {
                    damaged += 1;
                    is_skipping = true;
                }
                offset += buffer.len() as u64;
                buffer.clear();
                continue;
            }
            None => continue,
        };
        let mut lines = lines_of(&buffer[..whole_lines_end]);
        if is_skipping {
            lines.remove(0);
            is_skipping = false;
        }
        lines.retain(|line| !line.is_empty());
        let records: Vec<_> = lines.par_iter().map(|line| parse_mended(line, &parse)).collect();
        for (line, record) in lines.iter().zip(records) {
            let in_buffer = line.as_ptr().addr() - buffer.as_ptr().addr();
            match record {
                Some(record) => take(Span { offset: offset + in_buffer as u64, length: line.len() as u32 }, record),
                None => damaged += 1,
            }
        }
        if is_at_end {
            return Ok(damaged);
        }
        offset += whole_lines_end as u64;
        buffer.drain(..whole_lines_end);
    }
}

/// Every line, trimmed. What follows the last line ending counts as one, even if it is empty.
fn lines_of(bytes: &[u8]) -> Vec<&[u8]> {
    let mut lines = Vec::new();
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]) {
        lines.push(trimmed(&bytes[start..end]));
        start = end + 1;
    }
    lines
}

/// A crash can leave NULs before a good record. A line of nothing else counts as damaged.
fn trimmed(line: &[u8]) -> &[u8] {
    let line = line.strip_prefix(crate::text::BOM.as_bytes()).unwrap_or(line).trim_ascii();
    &line[line.iter().position(|byte| *byte != 0).unwrap_or(0)..]
}

/// The spans in runs that each fill one batch, so that only that much is held at a time.
pub fn batches(spans: &[Span]) -> impl Iterator<Item = &[Span]> {
    let mut bytes = 0;
    spans.split_inclusive(move |span| {
        bytes += span.length as usize;
        let is_full = bytes >= BATCH_BYTES;
        if is_full {
            bytes = 0;
        }
        is_full
    })
}

/// What `map` makes of each record, in order.
pub fn map_spans<T: Send>(file: &File, spans: &[Span], map: &(impl Fn(&[u8]) -> T + Sync)) -> io::Result<Vec<T>> {
    let read = |buffer: &mut Vec<u8>, span: &Span| {
        buffer.resize(span.length as usize, 0);
        platform::read_at(file, buffer, span.offset).map(|()| map(buffer))
    };
    spans.par_iter().map_init(Vec::new, read).collect()
}

/// The first thing that `pick` finds among a file's first records.
pub fn peek<T>(path: &Utf8Path, pick: impl Fn(&Value) -> Option<T>) -> Option<T> {
    let lines =
        BufReader::new(File::open(path).ok()?.take(limits::RECORD_BYTES)).split(b'\n').take(40).map_while(Result::ok);
    lines.filter_map(|line| crate::json::parse(trimmed(&line))).find_map(|record| pick(&record))
}
