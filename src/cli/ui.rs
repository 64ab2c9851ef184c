//! Terminal output: results on stdout, the rest on stderr, colour only on a terminal.

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::diagnostic::{Diagnostic, Severity};
use crate::error::{Faults, Hinted};
use crate::text::printable;

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const INFO: Style = AnsiColor::Cyan.on_default();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

/// How much of a long line is shown on each side of a fault.
const EXCERPT_BYTES: usize = 400;
/// The most that a table's column is padded to. A wider cell shifts only its own row.
const COLUMN_WIDTH: usize = 48;

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", printable(&text.to_string()))
}

/// Prints text that may hold styles.
pub fn print(text: &str) -> Result<()> {
    if anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never {
        return print_bytes(text.as_bytes());
    }
    print_with(|stdout| write!(stdout, "{}", anstream::adapter::strip_str(text)))
}

pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    stream(bytes).map(drop)
}

/// Prints a part of the output, and returns whether anyone still reads it.
pub fn stream(bytes: &[u8]) -> Result<bool> {
    let mut stdout = io::stdout().lock();
    is_still_read(stdout.write_all(bytes).and_then(|()| stdout.flush()))
}

/// Whether stdout is still read after a write. A reader that has had enough, such as `head`, is no error.
pub fn is_still_read(written: io::Result<()>) -> Result<bool> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        result => result.map(|()| true).context("cannot write to stdout"),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print_with(|stdout| {
        serde_json::to_writer_pretty(&mut *stdout, value)?;
        writeln!(stdout)
    })
}

/// Prints what comes in many small pieces, without holding it whole.
fn print_with(write: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>) -> Result<()> {
    let mut stdout = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    is_still_read(write(&mut stdout).and_then(|()| stdout.flush())).map(drop)
}

pub fn eprint(text: &str) {
    anstream::stderr().write_all(text.as_bytes()).ok();
}

pub fn clear_screen() {
    if io::IsTerminal::is_terminal(&io::stdout()) {
        print_bytes(b"\x1b[H\x1b[2J").ok();
    }
}

pub fn note(message: &str) {
    eprint(&format!("{} {}\n", paint(INFO.bold(), "note:"), printable(message)));
}

pub fn error(error: &anyhow::Error) {
    if let Some(Faults(faults)) = error.downcast_ref() {
        return eprint(&faults.iter().map(diagnostic).collect::<String>());
    }
    eprint(&format!("{} {}\n", paint(BAD.bold(), "error:"), printable(&format!("{error:#}"))));
    if let Some(Hinted { hint, .. }) = error.downcast_ref() {
        eprint(&format!("{} {}\n", paint(INFO.bold(), "help:"), printable(hint)));
    }
}

/// A diagnostic with its excerpt, as rustc shows one.
pub fn diagnostic(diagnostic: &Diagnostic) -> String {
    let Diagnostic { source, span, .. } = diagnostic;
    let level = if diagnostic.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let mut group = Group::with_title(level.primary_title(printable(&diagnostic.message)).id(diagnostic.rule));
    let (line, whole) = source.line_at(span.start);
    let name = printable(&source.name);
    group = if source.text.is_empty() {
        group.element(Origin::path(name))
    } else if whole.len() > 2 * EXCERPT_BYTES && span.start > whole.start + EXCERPT_BYTES {
        group.element(Origin::path(name).line(line).char_column(diagnostic.position().1))
    } else {
        let end = source.text.floor_char_boundary(whole.end.min(span.start + EXCERPT_BYTES));
        let marked = span.start.min(end) - whole.start..span.end.min(end) - whole.start;
        let snippet =
            Snippet::source(without_secrets(&source.name, &source.text[whole.start..whole.end], end - whole.start))
                .line_start(line)
                .path(name);
        group.element(snippet.annotation(AnnotationKind::Primary.span(marked)))
    };
    let help = diagnostic.help.iter().map(|help| Level::HELP.message(printable(help)));
    Renderer::styled().render(&[group.elements(help)]) + "\n\n"
}

/// The first `length` bytes of a line, with credentials starred out in place.
fn without_secrets(file: &str, line: &str, length: usize) -> String {
    let mut secrets: Vec<_> = crate::secrets::find(line).map(|span| span.start + 4..span.end).collect();
    if file.ends_with(".json") {
        secrets.extend(crate::secrets::suspects(line));
    }
    let stars = secrets.into_iter().map(|span| (span.clone(), "*".repeat(span.len())));
    crate::text::replace_ranges(line, stars.collect())[..length].into()
}

pub fn diff(diff: &str) -> String {
    let line = |line: &str| match line.as_bytes() {
        [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => paint(BOLD, line),
        [b'+', ..] => paint(GOOD, line),
        [b'-', ..] => paint(BAD, line),
        [b'@', ..] => paint(INFO, line),
        _ => printable(line).into_owned(),
    };
    diff.lines().map(|text| line(text) + "\n").collect()
}

/// Columns as wide as their content, under a bold heading.
pub fn table<const N: usize>(heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    columns(std::iter::once(heading.map(String::from)).chain(rows).map(Vec::from).collect())
}

/// Like [`table`], for rows of any one length, of which the first is the heading.
pub fn columns(mut rows: Vec<Vec<String>>) -> String {
    let mut widths = vec![0; rows.first().map_or(0, Vec::len)];
    for row in &mut rows {
        for (cell, width) in row.iter_mut().zip(&mut widths) {
            *cell = printable(cell).replace(['\n', '\t'], " ");
            *width = cell.width().clamp(*width, COLUMN_WIDTH);
        }
    }
    let mut text = String::new();
    for (number, row) in rows.iter().enumerate() {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(&widths) {
            line += &format!("{cell}{}  ", " ".repeat(width.saturating_sub(cell.width())));
        }
        if number == 0 {
            text += &paint(BOLD, line.trim_end());
        } else {
            text += line.trim_end();
        }
        text.push('\n');
    }
    text
}
