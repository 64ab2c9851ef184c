use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;
use crate::pack::Part;

rule! {
    /// A role lacks a required section or header key.
    ///
    /// A subagent gets its role and its brief, and nothing else. The header needs `name`, `description`, `access` (`read`
    /// or `write`) and `report`. The body needs `## GOAL`, `## SCOPE`, `## CONTEXT`, `## ACCEPTANCE` and `## REPORT`;
    /// `## TIMEBOX` and `## FORBIDDEN` are optional.
    ///
    /// Bad, in `roles/scout.md`:
    ///
    /// ```markdown
    /// ---
    /// name: scout
    /// description: Looks around.
    /// access: all
    /// report: findings
    /// ---
    /// ## GOAL
    /// ## SCOPE
    /// ## CONTEXT
    /// ## ACCEPTANCE
    /// ## REPORT
    /// ```
    ///
    /// Good:
    ///
    /// ```markdown
    /// ---
    /// name: scout
    /// description: Looks around.
    /// access: read
    /// report: findings
    /// ---
    /// ## GOAL
    /// ## SCOPE
    /// ## CONTEXT
    /// ## ACCEPTANCE
    /// ## REPORT
    /// ```
    name: "invalid-role", Error, check
}

const KEYS: [&str; 4] = ["name", "description", "access", "report"];
const SECTIONS: [&str; 5] = ["GOAL", "SCOPE", "CONTEXT", "ACCEPTANCE", "REPORT"];

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    for role in unit.parts(Part::Role) {
        let Some(header) = &role.header else { continue };
        for key in KEYS.into_iter().filter(|key| header.get(key).is_none_or(str::is_empty)) {
            found.push(
                role.fault(RULE.name, header.span(key), format!("the role's header has no `{key}`"))
                    .help(format!("a role needs {}", KEYS.join(", "))),
            );
        }
        if let Some(access) = header.get("access")
            && !["read", "write"].iter().any(|known| access.eq_ignore_ascii_case(known))
        {
            found.push(
                role.fault(RULE.name, header.span("access"), format!("`access` is `{access}`"))
                    .help("use `read` or `write`"),
            );
        }
        let has = |section: &str| {
            role.outline.headings.iter().any(|heading| heading.text.trim().eq_ignore_ascii_case(section))
        };
        for section in SECTIONS.into_iter().filter(|section| !has(section)) {
            found.push(
                role.fault(RULE.name, header.span("name"), format!("the role has no {section} section"))
                    .help(format!("add the heading `## {section}`")),
            );
        }
    }
}
