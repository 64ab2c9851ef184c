use crate::adapter::Quirk;
use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;
use crate::pack::header::Flaw;

rule! {
    /// A header's value is not YAML until it is quoted, most often because it holds `: `.
    ///
    /// ```yaml
    /// description: Two modes: fast and slow
    /// ```
    ///
    /// One harness loads this and another drops the skill without a word. gstack repairs its own copies, but other
    /// installers do not. `--fix` adds the quotes.
    name: "unquoted-value", Error, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    let Some((entry, header)) = unit.entry() else { return };
    for flaw in &header.flaws {
        let Flaw::Unquoted(span) = flaw else { continue };
        let message =
            format!("this value needs quotes, or the skill is dropped by {}", unit.harnesses_with(Quirk::StrictYaml));
        found.push(
            entry
                .fault(RULE.name, span.clone(), message)
                .help("put it in double quotes")
                .fix(entry.slice(span), header.quote(span.clone())),
        );
    }
}
