use std::collections::HashSet;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::check::targets::GUESSES;
use crate::check::unit::Unit;
use crate::check::vocabulary;
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::pack::Kind;
use crate::pack::header::words;
use crate::text::regex;

rule! {
    /// A command, or a skill that takes arguments, has a placeholder that nothing replaces.
    ///
    /// The model gets the placeholder, and not what the user typed. Write `$ARGUMENTS`, `$0`, or `$name` for a name in the
    /// header's `arguments`. A variable that the page sets itself is left alone.
    ///
    /// Bad, in `commands/fix.md`:
    ///
    /// ```markdown
    /// ---
    /// description: Fixes an issue.
    /// ---
    /// Fix issue $ARGUMENT.
    /// ```
    ///
    /// Good:
    ///
    /// ```markdown
    /// ---
    /// description: Fixes an issue.
    /// ---
    /// Fix issue $ARGUMENTS.
    /// ```
    name: "unknown-argument", Warning, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    static PLACEHOLDER: LazyLock<Regex> =
        LazyLock::new(|| regex(r"\$([A-Za-z_]\w+)|\$\{(ARGUMENTS)\}|\{\{\x20?((?i:args|arguments))\x20?\}\}"));
    let Some((page, header)) = unit.own_header() else { return };
    let takes_arguments = !header.is_unset("arguments") || !header.is_unset("argument-hint");
    if unit.page_kind() != Some(Kind::Command) && !(unit.skill().is_some() && takes_arguments) {
        return;
    }
    let named = header.values.get("arguments").map(words).unwrap_or_default();
    let known: Vec<_> = ["ARGUMENTS"].into_iter().chain(named.iter().map(String::as_str)).collect();
    let is_known: HashSet<_> = known.iter().copied().collect();
    let (text, mut seen) = (page.text(), HashSet::new());
    for groups in PLACEHOLDER.captures_iter(text.as_bytes()) {
        let (whole, Some(name)) = (groups.get_match().range(), groups.iter().flatten().last()) else { continue };
        let (written, name, is_in_braces) = (&text[whole.clone()], &text[name.range()], groups.get(1).is_none());
        // Code has variables and templates of its own.
        let may_be_code = page.outline.is_in_code(whole.start) && (!name.starts_with("ARGUMENT") || name.contains('_'));
        let is_replaced = !is_in_braces && is_known.contains(name);
        if whole.start < header.text.len() || may_be_code || is_replaced || !seen.insert(written) {
            continue;
        }
        // Each further name takes a search of the known ones, and one of the page.
        if seen.len() > limits::FINDINGS {
            return;
        }
        let is_short_form = name.eq_ignore_ascii_case("args");
        let meant = if is_short_form {
            Some("ARGUMENTS")
        } else {
            vocabulary::closest(name, &known[..known.len().min(GUESSES)])
        };
        if let Some(meant) = meant
            && !text.contains(&format!("{name}="))
        {
            let fault = page.fault(RULE.name, whole, format!("nothing replaces `{written}`"));
            found.push(fault.help(format!("did you mean `${meant}`?")));
        }
    }
}
