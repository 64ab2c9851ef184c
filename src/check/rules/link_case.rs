use crate::check::targets::{self, Found};
use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;
use crate::pack::markdown;

rule! {
    /// A link differs from its file's name in letter case.
    ///
    /// It works on the default disks of macOS and Windows, and breaks on Linux. `--fix` corrects the link.
    name: "link-case", ErrorInRouter, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    for (document, link, path, _) in unit.relative_links() {
        let Found::OtherCase(actual) = targets::find(unit, document, &path) else { continue };
        let written = link.target.split(['#', '?']).next().unwrap_or_default();
        let message = format!("the link to `{path}` works only where letter case is ignored");
        let fault = document
            .fault(RULE.name, link.span.start..link.span.start + written.len(), message)
            .help(format!("the file is `{actual}`"));
        found.push(fault.fix(written, markdown::path_between(&document.path, &actual)));
    }
}
