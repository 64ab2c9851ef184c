use crate::adapter::Quirk;
use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;

rule! {
    /// An entry file has `!` just before a backtick, which some harnesses run as a shell command when they load the skill.
    ///
    /// It happens by accident when a code span ends in `!` and another follows on the line, or when the skill shows the
    /// syntax in a code span or a block of Markdown. Where it stands alone anywhere else, it is taken to be meant.
    ///
    /// Bad, in `skills/pdf/SKILL.md`:
    ///
    /// ```markdown
    /// ---
    /// name: pdf
    /// description: Fills in PDF forms.
    /// ---
    /// Replace each `todo!` and `panic!` call.
    /// ```
    ///
    /// Good:
    ///
    /// ```markdown
    /// ---
    /// name: pdf
    /// description: Fills in PDF forms.
    /// ---
    /// Replace each `todo!()` and `panic!()` call.
    /// ```
    name: "executed-text", Warning, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    let Some((entry, header)) = unit.entry() else { return };
    let text = entry.text();
    let allows_bash = !header.is_unset("allowed-tools") && header.text.contains("Bash");
    for at in memchr::memmem::find_iter(text.as_bytes(), "!`").filter(|at| *at >= header.text.len()) {
        let Some(command) = up_to_a_backtick(&text[at + 2..]) else { continue };
        let stands_alone = text[..at].ends_with(char::is_whitespace);
        let is_meant =
            !entry.outline.is_in_span(at) && (allows_bash || (stands_alone && !entry.is_in_shown_markdown(at)));
        let harnesses =
            unit.harnesses_with(if stands_alone { Quirk::RunsCommands } else { Quirk::RunsCommandsAnywhere });
        if is_meant || harnesses.is_empty() {
            continue;
        }
        let shown = crate::secrets::excerpt(command.trim(), 40);
        let message = format!("`{shown}` is run as a shell command by {harnesses}");
        let fault = entry.fault(RULE.name, at..at + "!``".len() + command.len(), message);
        found.push(fault.help("reword it so that no backtick follows the `!`, or move it to a linked file"));
    }
}

/// The text before the first backtick, if there is some and it ends on its line.
fn up_to_a_backtick(text: &str) -> Option<&str> {
    let (before, rest) = text.split_at(text.find(['`', '\n'])?);
    if !before.is_empty() && rest.starts_with('`') { Some(before) } else { None }
}
