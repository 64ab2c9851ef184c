//! A harness's command in the pack's form.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::pages::{Form, Page};
use super::scan::drop_keys;
use crate::adapter::pages::Commands;
use crate::pack::markdown::Outline;
use crate::text::{self, regex};

/// How plugins name all the arguments.
const ARGUMENTS: &str = "$ARGUMENTS";

/// `commands` is missing where gstack writes no commands for the harness.
pub fn decode(commands: Option<&Commands>, mut page: Page) -> Form {
    if commands.is_some_and(|commands| commands.file.takes("*")) {
        return Form::AsWritten;
    }
    let dropped = drop_keys(&mut page.values, |key| {
        key == "description" || commands.is_some_and(|commands| commands.file.takes(key))
    });
    if let Some(commands) = commands {
        page.body = page.body.replace(&commands.arguments, ARGUMENTS);
        page.body = with_usual_actions(&page.body, commands);
        if let Some(first) = commands.first_argument {
            page.body = counted_from_zero(&page.body, first);
        }
        // A last line with only the arguments is needless in a pack, where unnamed arguments are appended anyway.
        if let Some(rest) = page.body.trim_end().strip_suffix(ARGUMENTS).and_then(|rest| rest.strip_suffix("\n\n"))
            && commands.drops_unnamed_arguments
            && !rest.contains('$')
        {
            page.body = format!("{rest}\n");
        }
    }
    Form::Rewritten(page, dropped)
}

/// Turns `!{command}` into `` !`command` `` and `@{file}` into `@file`, where the harness acts on those.
fn with_usual_actions(body: &str, commands: &Commands) -> String {
    static ACTION: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:^|\s)(([!@]\{)([^{}`\n]+)\})"));
    let mut replacements = Vec::new();
    for groups in ACTION.captures_iter(body.as_bytes()) {
        let (Some(whole), Some(start), Some(inner)) = (groups.get(1), groups.get(2), groups.get(3)) else { continue };
        let (start, inner) = (&body[start.range()], &body[inner.range()]);
        if commands.escapes.contains_key(start) {
            replacements.push((whole.range(), if start == "!{" { format!("!`{inner}`") } else { format!("@{inner}") }));
        }
    }
    text::replace_ranges(body, replacements)
}

/// Renumbers `$1` and the like, where the harness calls the first argument `first`. A price is no argument, and neither
/// is `$1` in the code of a command that takes its arguments whole.
fn counted_from_zero(body: &str, first: usize) -> String {
    static DOLLAR: LazyLock<Regex> = LazyLock::new(|| regex(r"\$\d+(?:[.,]\d|[A-Za-z])?"));
    let outline = if body.contains(ARGUMENTS) { Some(Outline::of(body)) } else { None };
    let mut replacements = Vec::new();
    for found in DOLLAR.find_iter(body.as_bytes()) {
        let &[b'$', digit] = found.as_bytes() else { continue };
        let is_code = outline.as_ref().is_some_and(|outline| outline.is_in_code(found.start()));
        if let Some(index) = usize::from(digit - b'0').checked_sub(first)
            && !is_code
        {
            replacements.push((found.range(), format!("${index}")));
        }
    }
    text::replace_ranges(body, replacements)
}
