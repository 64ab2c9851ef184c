use crate::adapter::Quirk;
use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;
use crate::text::line_before;

rule! {
    /// An entry file holds `$` and a digit, which a harness replaces with a word of the user's task, even in code.
    ///
    /// The model then sees `echo fix` where the skill says `echo $1`. Write `${1}`, or move the text to a linked file, which
    /// is read as it is. A skill that declares `argument-hint` or `arguments`, or uses `$ARGUMENTS`, is taken to mean it.
    /// Amounts such as `$1.50` and single-quoted awk programs are left alone.
    ///
    /// Bad, in `skills/pdf/SKILL.md`:
    ///
    /// ```markdown
    /// ---
    /// name: pdf
    /// description: Fills in PDF forms.
    /// ---
    /// Start the script with `file="$1"`.
    /// ```
    ///
    /// Good:
    ///
    /// ```markdown
    /// ---
    /// name: pdf
    /// description: Fills in PDF forms.
    /// ---
    /// Start the script with `file="${1}"`.
    /// ```
    name: "substituted-text", Warning, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    let Some((entry, header)) = unit.entry() else { return };
    if !header.is_unset("argument-hint") || !header.is_unset("arguments") {
        return;
    }
    let text = entry.text();
    let mut reported = Vec::new();
    for at in memchr::memchr_iter(b'$', text.as_bytes()).filter(|at| *at >= header.text.len()) {
        if !is_a_position(&text.as_bytes()[at + 1..]) || is_excused(line_before(text, at, 300)) {
            continue;
        }
        let written = &text[at..at + 2];
        if reported.contains(&written) {
            continue;
        }
        if text.contains("$ARGUMENTS") {
            return;
        }
        reported.push(written);
        let harnesses = unit.harnesses_with(Quirk::SubstitutesArguments);
        let message = format!("`{written}` is replaced with a word of the task by {harnesses}");
        let help = "move it to a linked file, put a backslash before it, or in shell write `${1}`";
        found.push(entry.fault(RULE.name, at..at + 2, message).help(help));
    }
}

/// Whether what follows a `$` is one digit on its own, and not an amount or a name.
fn is_a_position(after: &[u8]) -> bool {
    match after {
        [b'0'..=b'9', b'.' | b',', b'0'..=b'9', ..] => false,
        [b'0'..=b'9', rest @ ..] => rest.first().is_none_or(|next| !next.is_ascii_alphanumeric() && *next != b'_'),
        _ => false,
    }
}

/// Whether the line before a `$` escapes it, or puts it where no author could write it otherwise: in an awk program, or
/// in a spreadsheet's cell such as `$B$6`.
fn is_excused(before: &str) -> bool {
    let is_in_awk = before.rsplit_once("awk").is_some_and(|(_, program)| program.matches('\'').count() % 2 == 1);
    is_in_awk || before.ends_with(|c: char| c == '\\' || c.is_ascii_uppercase())
}
