//! Rewrites the placeholders for a command's arguments, such as `$ARGUMENTS` and `$1`.

use std::cell::LazyCell;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::ItemPage;
use crate::adapter::pages::Commands;
use crate::pack::header::words;
use crate::pack::markdown::Outline;
use crate::render::Output;
use crate::text::{self, regex};

/// How plugins name all the arguments.
const ARGUMENTS: &str = "$ARGUMENTS";

/// The text with the harness's own placeholders. What it has none for is said in words.
/// `commands` is `None` where the command becomes a skill.
pub fn with_arguments(body: &str, page: &ItemPage, commands: Option<&Commands>, output: &mut Output) -> String {
    let first_argument = commands.and_then(|commands| commands.first_argument);
    let placeholders = placeholders(body, page);
    let names_some =
        placeholders.iter().any(|(_, placeholder)| matches!(placeholder, Placeholder::All | Placeholder::One(_)));
    let mut replacements = Vec::new();
    let (mut names_all, mut is_in_words) = (false, false);
    for (range, placeholder) in placeholders {
        let replacement = match (placeholder, commands, first_argument) {
            (Placeholder::All, Some(commands), _) => {
                names_all = true;
                commands.arguments.clone()
            }
            (Placeholder::One(index), _, Some(first)) => format!("${}", index + first),
            (Placeholder::Price, _, Some(_)) => format!("$ {}", &body[range.start + 1..range.end]),
            (Placeholder::Code, _, Some(_)) => {
                output.lose(page.item, "an argument replaces the `$1` or the like in its code");
                continue;
            }
            (Placeholder::Price | Placeholder::Code, _, None) => continue,
            (Placeholder::All, None, _) => {
                is_in_words = true;
                "<arguments>".into()
            }
            (Placeholder::One(index), _, None) => {
                is_in_words = true;
                format!("<argument {}>", index + 1)
            }
        };
        replacements.push((range, replacement));
    }
    let body = text::replace_ranges(body, replacements);
    let last_line = match commands {
        None if is_in_words => "The arguments are what the user wrote after this skill's name.".into(),
        Some(commands) if is_in_words && !names_all => format!("The arguments: {}", commands.arguments),
        Some(commands) if commands.drops_unnamed_arguments && !names_some => commands.arguments.clone(),
        _ => return body,
    };
    format!("{}\n\n{last_line}\n", body.trim_end())
}

#[derive(Clone, Copy)]
enum Placeholder {
    All,
    /// One argument, counted from 0.
    One(usize),
    /// Such as `$10` or `$2.50`. It is no placeholder, but a harness would replace it. A space after the `$` keeps it.
    Price,
    /// A `$1` in the code of a command that takes its arguments whole. It belongs to that code, and a space would break it.
    Code,
}

fn placeholders(body: &str, page: &ItemPage) -> Vec<(Range<usize>, Placeholder)> {
    static DOLLAR: LazyLock<Regex> =
        LazyLock::new(|| regex(r"\$(?:ARGUMENTS\[\d{1,2}\]|\d+(?:[.,]\d|[A-Za-z])?|[A-Za-z_]\w*)"));
    let named = page.header.values.get("arguments").map(words).unwrap_or_default();
    let takes_all = body.contains(ARGUMENTS);
    // Few commands need their Markdown parsed.
    let outline = LazyCell::new(|| Outline::of(body));
    let mut placeholders = Vec::new();
    for found in DOLLAR.find_iter(body.as_bytes()) {
        let word = &body[found.start() + 1..found.end()];
        let placeholder = if word == &ARGUMENTS[1..] {
            Placeholder::All
        } else if let Some(index) =
            word.strip_prefix("ARGUMENTS[").and_then(|rest| rest.trim_end_matches(']').parse().ok())
        {
            Placeholder::One(index)
        } else if let Some(index) = named.iter().position(|name| name == word) {
            Placeholder::One(index)
        } else if word.starts_with(|c: char| c.is_ascii_digit()) {
            let is_code = takes_all && outline.is_in_code(found.start());
            match word.parse() {
                Ok(_) if word.len() == 1 && is_code => Placeholder::Code,
                Ok(index) if word.len() == 1 => Placeholder::One(index),
                _ => Placeholder::Price,
            }
        } else {
            continue;
        };
        placeholders.push((found.range(), placeholder));
    }
    placeholders
}
