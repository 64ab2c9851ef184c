use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;
use crate::pack::Kind;

rule! {
    /// A skill or a subagent has no `description`, or no header at all.
    ///
    /// The description is all that a model sees of a skill until it loads it, and most harnesses skip a skill without one.
    /// Say what it does and when to use it. Every page in `agents/` is loaded as a subagent, and there this is a warning.
    ///
    /// Bad, in `skills/pdf/SKILL.md`:
    ///
    /// ```markdown
    /// ---
    /// name: pdf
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
    name: "missing-description", Error, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    if let (Some(Kind::Agent), Some((page, header))) = (unit.page_kind(), unit.own_header())
        && header.is_unset("description")
    {
        let fault = page.fault(RULE.name, header.span("description"), "the subagent has no `description`");
        found.push(fault.help("say when to use it, or move the page out of `agents/`").warning());
    }
    let (Some(skill), Some((entry, header))) = (unit.skill(), unit.entry()) else { return };
    let is_another_skills_sample = skill.folder.contains("/assets/");
    if is_another_skills_sample {
        return;
    }
    if header.text.is_empty() {
        let help = "start it with a line of `---`, then `name: …` and `description: …`, then `---`";
        found.push(entry.fault(RULE.name, 0..0, "the skill has no header").help(help));
    } else if header.is_unset("description") || header.get("description").is_some_and(|text| text.trim().is_empty()) {
        let fault = entry.fault(RULE.name, header.span("description"), "the header has no `description`");
        found.push(fault.help("say what the skill does and when to use it"));
    }
}
