use crate::adapter::Quirk;
use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;

rule! {
    /// A switch in the header is the text `"true"` or `"false"`, not a boolean.
    ///
    /// With `disable-model-invocation: "true"`, one harness hides the skill and another shows it. `--fix` removes the quotes.
    name: "quoted-boolean", Warning, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    let Some((entry, header)) = unit.entry() else { return };
    for (key, _) in crate::pack::header::SWITCHES {
        let Some(value) = header.get(key).filter(|value| ["true", "false"].contains(&&*value.to_lowercase())) else {
            continue;
        };
        let start = header.span(key).start;
        let span = start..header.text.floor_char_boundary(start + value.len() + 2);
        let message = format!(
            "`{key}` is text, not a boolean, so it is ignored by {}",
            unit.harnesses_with(Quirk::StrictBooleans)
        );
        let (fault, written) =
            (entry.fault(RULE.name, span.clone(), message).help("remove the quotes"), entry.slice(&span));
        found.push(if written.trim_matches(['"', '\'']) == value {
            fault.fix(written, value.to_lowercase())
        } else {
            fault
        });
    }
}
