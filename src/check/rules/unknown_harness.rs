use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;
use crate::pack::header::LIMIT_KEY;

rule! {
    /// A skill's `harnesses` names one that gstack does not know.
    ///
    /// The skill is installed only for the harnesses in that list, so a misspelt one gets nothing. `gstack harnesses` lists
    /// the names.
    ///
    /// Bad, in `skills/pdf/SKILL.md`:
    ///
    /// ```markdown
    /// ---
    /// name: pdf
    /// description: Fills in PDF forms.
    /// harnesses: [cusor, pi]
    /// ---
    /// Fill in the form.
    /// ```
    ///
    /// Good:
    ///
    /// ```markdown
    /// ---
    /// name: pdf
    /// description: Fills in PDF forms.
    /// harnesses: [cursor, pi]
    /// ---
    /// Fill in the form.
    /// ```
    name: "unknown-harness", Warning, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    let (Some(skill), Some((entry, header))) = (unit.skill(), unit.entry()) else { return };
    let Some(facts) = &skill.header else { return };
    let span = header.span(LIMIT_KEY);
    for name in facts.harnesses.iter().filter(|name| unit.adapters.find(name).is_none()) {
        let fault = entry.fault(RULE.name, span.clone(), format!("unknown harness `{name}`"));
        found.push(fault.help(unit.adapters.hint(name)));
    }
}
