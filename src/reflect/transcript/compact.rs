//! A transcript as text that fits a model's context.

use std::collections::VecDeque;

use super::{Event, Kind};
use crate::text::{count, printable};

/// Room for the line that stands for a gap.
const GAP_BYTES: usize = 32;

pub struct Line {
    text: String,
    is_typed: bool,
}

/// One event, cut to what its kind is worth. Later lines are indented, so no text can pass for an event.
pub fn line(event: Event, budget: usize) -> Line {
    let (label, worth) = match event.kind {
        Kind::User => ("user", 4000),
        Kind::Assistant => ("assistant", 2000),
        Kind::Compaction => ("compaction", 2000),
        Kind::ToolCall => ("tool_call", 300),
        Kind::ToolResult if event.is_error => ("tool_result (error)", 600),
        Kind::ToolResult => ("tool_result", 300),
        Kind::Context => ("context", 100),
    };
    let text = without_middle(event.text.trim(), worth.min(budget / 8));
    // The time of day, from a time such as 2027-01-04T18:00:45Z.
    let time = event.time.as_deref().and_then(|time| time.get(11..19)).unwrap_or("--:--:--");
    let agent = event.agent.map(|agent| format!("[{agent}] ")).unwrap_or_default();
    let text = format!("{time} {agent}{label}: {}", text.replace("\r\n", "\n")).replace('\n', "\n  ");
    Line { text: printable(&text).into_owned() + "\n", is_typed: event.kind == Kind::User }
}

/// The text's start and end, about `bytes` long together.
fn without_middle(text: &str, bytes: usize) -> String {
    // The mark takes about this much itself, so a shorter cut would save nothing.
    const MARK_BYTES: usize = 24;
    if text.len() <= bytes + MARK_BYTES {
        return text.into();
    }
    let head = text.floor_char_boundary(bytes * 2 / 3);
    let tail = text.ceil_char_boundary(text.len() - bytes / 3);
    format!("{} […{} bytes cut…] {}", &text[..head], tail - head, &text[tail..])
}

/// Keeps the start, the end, and as much as fits of what the user typed in between.
pub struct Budget {
    bytes: usize,
    seen: usize,
    start: Kept,
    typed: Kept,
    end: Kept,
}

#[derive(Default)]
struct Kept {
    /// Each line with its number among all the events.
    lines: VecDeque<(usize, Line)>,
    bytes: usize,
}

impl Kept {
    fn push(&mut self, numbered: (usize, Line)) {
        self.bytes += numbered.1.text.len();
        self.lines.push_back(numbered);
    }

    /// Removes the oldest line.
    fn pop(&mut self) -> Option<(usize, Line)> {
        let (number, line) = self.lines.pop_front()?;
        self.bytes -= line.text.len();
        Some((number, line))
    }

    /// Its size if a gap stands before each of its lines.
    fn bytes_with_gaps(&self) -> usize {
        self.bytes + self.lines.len() * GAP_BYTES
    }
}

impl Budget {
    pub fn new(bytes: usize) -> Self {
        Self { bytes, seen: 0, start: Kept::default(), typed: Kept::default(), end: Kept::default() }
    }

    /// The start may take a fifth of the budget, and what the user typed a third. The end gets the rest.
    pub fn push(&mut self, line: Line) {
        let is_in_the_start =
            self.start.lines.len() == self.seen && self.start.bytes + line.text.len() <= self.bytes / 5;
        if is_in_the_start {
            self.start.push((self.seen, line));
        } else {
            self.end.push((self.seen, line));
        }
        self.seen += 1;
        while self.start.bytes + self.typed.bytes_with_gaps() + self.end.bytes + GAP_BYTES > self.bytes {
            let Some((number, oldest)) = self.end.pop() else { break };
            if oldest.is_typed {
                self.typed.push((number, oldest));
            }
            while self.typed.bytes_with_gaps() > self.bytes / 3 {
                self.typed.pop();
            }
        }
    }

    pub fn into_text(self) -> String {
        let (mut text, mut next) = (String::new(), 0);
        for (number, line) in self.start.lines.into_iter().chain(self.typed.lines).chain(self.end.lines) {
            if number > next {
                text += &format!("[{} left out]\n", count(number - next, "event"));
            }
            text += &line.text;
            next = number + 1;
        }
        text
    }
}
