use crate::check::silencing::SILENCER;
use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;

rule! {
    /// An unquoted description holds ` #`, which starts a YAML comment.
    ///
    /// Every harness then shows the model only what comes before it. `--fix` adds quotes, unless a space follows the `#`, as in a
    /// comment that was meant.
    ///
    /// Bad, in `skills/pdf/SKILL.md`:
    ///
    /// ```markdown
    /// ---
    /// name: pdf
    /// description: Posts forms to #general
    /// ---
    /// Fill in the form.
    /// ```
    ///
    /// Good:
    ///
    /// ```markdown
    /// ---
    /// name: pdf
    /// description: "Posts forms to #general"
    /// ---
    /// Fill in the form.
    /// ```
    name: "cut-value", Warning, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    for document in &unit.documents {
        let Some(header) = &document.header else { continue };
        if !header.text.contains(" #") {
            continue;
        }
        let Some(entry) = header.entry("description") else { continue };
        let (written, read) = (document.slice(&entry.value), header.get("description").unwrap_or_default());
        let Some((_, lost)) = written.split_once(" #") else { continue };
        if written.starts_with(['"', '\'', '|', '>']) || read.contains(" #") || lost.contains(SILENCER) {
            continue;
        }
        let message = format!("` #` starts a comment, so harnesses read only `{}`", crate::secrets::excerpt(read, 60));
        let fault = document.fault(RULE.name, entry.value.clone(), message).help("put the value in double quotes");
        let may_be_a_comment = lost.starts_with(' ');
        found.push(if may_be_a_comment { fault } else { fault.fix(written, header.quote(entry.value)) });
    }
}
