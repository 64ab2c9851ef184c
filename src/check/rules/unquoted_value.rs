use crate::adapter::Quirk;
use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;
use crate::pack::header::Flaw;

rule! {
    /// A header's value is not YAML until it is quoted, most often because it holds `: `.
    ///
    /// One harness loads this and another drops the skill without a word. gstack repairs its own copies, but other
    /// installers do not. `--fix` adds the quotes. A skill's `argument-hint: [file]`, which YAML reads as a list, is a warning. In a
    /// command or a subagent only a description that runs on over unindented lines counts, which loses the whole header.
    ///
    /// Bad, in `skills/pdf/SKILL.md`:
    ///
    /// ```markdown
    /// ---
    /// name: pdf
    /// description: Two modes: fill and sign
    /// ---
    /// Fill in the form.
    /// ```
    ///
    /// Good:
    ///
    /// ```markdown
    /// ---
    /// name: pdf
    /// description: "Two modes: fill and sign"
    /// ---
    /// Fill in the form.
    /// ```
    name: "unquoted-value", Error, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    // Loading mends such a description, so only the saved page has no readable header.
    if let (Some(_), [page]) = (unit.page_item(), &unit.documents[..])
        && page.header.is_none()
        && let Some(key) = page.text().find("description:")
    {
        let message = "the description runs on over unindented lines, so harnesses drop every key of this header";
        found.push(
            page.fault(RULE.name, key..key + "description".len(), message)
                .help("write `description: |`, and indent its lines"),
        );
    }
    let Some((entry, header)) = unit.entry() else { return };
    if unit.is_a_form() {
        return;
    }
    for flaw in &header.flaws {
        let (span, fault) = match flaw {
            Flaw::BracketedHint(span) => {
                let harnesses = unit.harnesses_with(Quirk::StrictValues);
                let message = format!("this hint is a list, so the skill is dropped by {harnesses}");
                (span, entry.fault(RULE.name, span.clone(), message).warning())
            }
            Flaw::Unquoted(span) => {
                let harnesses = unit.harnesses_with(Quirk::StrictYaml);
                let message = format!("this value needs quotes, or the skill is dropped by {harnesses}");
                (span, entry.fault(RULE.name, span.clone(), message))
            }
            _ => continue,
        };
        found.push(fault.help("put it in double quotes").fix(entry.slice(span), header.quote(span.clone())));
    }
}
