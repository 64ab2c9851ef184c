use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;
use crate::files;

rule! {
    /// A skill's `name` differs from its folder's, which the Agent Skills standard forbids.
    ///
    /// Some harnesses go by the header and others by the folder, so a copied skill answers to different commands. A skill
    /// at the root of a pack is exempt, since whoever clones it names that folder, and so is one in a folder named
    /// `template`, or one whose name only adds a vendor's prefix.
    ///
    /// Bad, in `skills/pdf/SKILL.md`:
    ///
    /// ```markdown
    /// ---
    /// name: pdf-forms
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
    name: "name-mismatch", Warning, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    let (Some(skill), Some((entry, header))) = (unit.skill(), unit.entry()) else { return };
    let folder = files::split(&skill.folder).1;
    if header.get("name") == Some(&skill.own_name)
        && !["", "template", &skill.own_name].contains(&folder.trim_start_matches('_'))
        && !skill.own_name.ends_with(&format!("-{folder}"))
    {
        let message = format!("the skill is named `{}`, but its folder is `{folder}`", skill.own_name);
        found.push(entry.fault(RULE.name, header.span("name"), message).help("rename one of them"));
    }
}
