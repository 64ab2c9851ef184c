use crate::check::targets::{self, Found};
use crate::check::unit::{RelativeLink, Unit};
use crate::diagnostic::Diagnostic;
use crate::files;
use crate::pack::markdown;

rule! {
    /// A link differs from its file's name in letter case, in a backslash for a slash, or in how an accent is encoded.
    ///
    /// It works on the default disks of macOS or Windows, and breaks on Linux. `--fix` corrects the link.
    ///
    /// Bad, in `skills/pdf/SKILL.md`:
    ///
    /// ```markdown
    /// ---
    /// name: pdf
    /// description: Fills in PDF forms.
    /// ---
    /// See [the guide](references/Forms.md).
    /// ```
    ///
    /// Good:
    ///
    /// ```markdown
    /// ---
    /// name: pdf
    /// description: Fills in PDF forms.
    /// ---
    /// See [the guide](references/forms.md).
    /// ```
    name: "link-case", ErrorInRouter, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    for RelativeLink { document, link, path, .. } in unit.relative_links() {
        let Found::OtherCase(actual) = targets::find(unit, document, &path) else { continue };
        if targets::is_in_an_example(unit, document, link.span.start) {
            continue;
        }
        let written = link.target.split(['#', '?']).next().unwrap_or_default();
        let condition = if path.contains('\\') {
            "a backslash separates folders"
        } else if actual.to_lowercase().contains(&files::split(&path).1.to_lowercase()) {
            "letter case is ignored"
        } else {
            "both ways to encode an accent count as one"
        };
        let message = format!("the link to `{path}` works only where {condition}");
        let fault = document
            .fault(RULE.name, link.span.start..link.span.start + written.len(), message)
            .help(format!("the file is `{actual}`"));
        found.push(fault.fix(written, markdown::link_between(&document.path, &actual)));
    }
}
