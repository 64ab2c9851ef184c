use crate::check::document::is_too_large;
use crate::check::targets::{self, Found};
use crate::check::unit::{RelativeLink, Unit};
use crate::diagnostic::Diagnostic;
use crate::limits;

rule! {
    /// A relative link leads to no installed file.
    ///
    /// The model follows the link, finds nothing, and carries on without the page. In a plain collection a link may lead to a
    /// file elsewhere in the pack, which an install brings along unless it is private.
    ///
    /// Links in code are examples, and are not checked. In a plain collection a link may also start at the skill's folder or
    /// with `{baseDir}`, and placeholders such as `(url)` or `(path/to/file.md)` are left alone. A command, a
    /// subagent or a rule is read in the user's project, so there only a link that leads up, or into a folder beside the page,
    /// counts. A page of more than 4 MiB is not parsed, and gets a warning that says so.
    ///
    /// Bad, in `skills/pdf/SKILL.md`:
    ///
    /// ```markdown
    /// ---
    /// name: pdf
    /// description: Fills in PDF forms.
    /// ---
    /// See [the guide](references/form.md).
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
    name: "broken-link", ErrorInRouter, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    for document in unit.documents.iter().filter(|document| is_too_large(document.text())) {
        let limit = limits::size(limits::PAGE_BYTES);
        let message = format!("the page is larger than the limit of {limit}, so its links are not checked");
        found.push(document.fault(RULE.name, 0..0, message).help("split it: no model can read it whole").warning());
    }
    for RelativeLink { document, link, path, .. } in unit.relative_links() {
        if path.is_empty() {
            continue;
        }
        let fault = |problem: &str| {
            document.fault(RULE.name, link.span.clone(), format!("the link to `{path}` leads {problem}"))
        };
        match targets::find(unit, document, &path) {
            Found::NotInstalled => found.push(
                fault("to a file that is not installed there")
                    .help("commit the file, take it off the pack's .ignore, or link to it by URL"),
            ),
            Found::Nothing if targets::is_in_an_example(unit, document, link.span.start) => {}
            Found::Nothing if unit.router().is_some() || !targets::is_placeholder(unit, document, &path) => {
                found.push(fault("to no file").help(targets::suggest(unit, &path, found.len())));
            }
            _ => {}
        }
    }
}
