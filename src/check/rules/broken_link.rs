use crate::check::targets::{self, Found};
use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;

rule! {
    /// A relative link leads to no installed file.
    ///
    /// The model follows the link, finds nothing, and carries on without the page. A link to a file elsewhere in the
    /// repository breaks too, because only the skill's own folder is installed.
    ///
    /// Links in code are examples, and are not checked. In a plain collection a link may also start at the skill's folder or
    /// with `{baseDir}`, and placeholders such as `(url)` or `(path/to/file.md)` are left alone.
    name: "broken-link", ErrorInRouter, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    for (document, link, path, _) in unit.relative_links().filter(|(_, _, path, _)| !path.is_empty()) {
        let fault = |problem: &str| {
            document.fault(RULE.name, link.span.clone(), format!("the link to `{path}` leads {problem}"))
        };
        match targets::find(unit, document, &path) {
            Found::NotInstalled => found.push(
                fault("to a file that is not installed there")
                    .help("move the file into this skill's folder, or link to it by URL"),
            ),
            Found::Nothing if unit.router().is_some() || !targets::is_placeholder(unit, document, &path) => {
                found.push(fault("to no file").help(targets::suggest(unit, &path)));
            }
            _ => {}
        }
    }
}
