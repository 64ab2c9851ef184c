use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;
use crate::pack::is_valid_name;

rule! {
    /// A skill's `name` is missing, or is not one that the Agent Skills standard allows.
    ///
    /// A name has 1 to 64 lower-case letters, digits and hyphens, with no hyphen first, last or doubled. It is what users
    /// type to start the skill.
    ///
    /// Bad, in `skills/pdf/SKILL.md`:
    ///
    /// ```markdown
    /// ---
    /// name: PDF Tools
    /// description: Fills in PDF forms.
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
    /// ---
    /// Fill in the form.
    /// ```
    name: "invalid-name", Error, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    let (Some(skill), Some((entry, header))) = (unit.skill(), unit.entry()) else { return };
    let message = match header.get("name") {
        Some(name) if !is_valid_name(name) && !unit.is_a_form() => {
            format!("`{}` is not a valid skill name", crate::secrets::excerpt(name, 80))
        }
        None if header.is_unset("name") && !header.text.is_empty() => "the header has no `name`".into(),
        _ => return,
    };
    let example = if is_valid_name(&skill.name) { &skill.name } else { "my-skill" };
    let help = format!("use up to 64 lower-case letters, digits and single hyphens, as in `name: {example}`");
    found.push(entry.fault(RULE.name, header.span("name"), message).help(help));
}
