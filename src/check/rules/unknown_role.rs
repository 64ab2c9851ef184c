use crate::check::unit::Unit;
use crate::diagnostic::{Diagnostic, fault};
use crate::pack::{Part, is_valid_name};
use crate::text;

rule! {
    /// `{{ spawn("…") }}`, or a `gstack spawn --role` command, names a role that the pack does not have.
    ///
    /// A role is a file in `roles/`, and its name is that file's. `gstack new role NAME` adds one.
    ///
    /// Bad, in `playbooks/ship.md`:
    ///
    /// ```markdown
    /// ---
    /// description: ship a change
    /// ---
    /// 1. `ship.look` {{ spawn("scout") }} to find the tests.
    /// 2. `ship.more` {{ spawn("scuot") }} again.
    /// ```
    ///
    /// Good:
    ///
    /// ```markdown
    /// ---
    /// description: ship a change
    /// ---
    /// 1. `ship.look` {{ spawn("scout") }} to find the tests.
    /// 2. `ship.more` {{ spawn("scout") }} again.
    /// ```
    name: fault::UNKNOWN_ROLE, Error, check
}

/// This finds the roles in commands. Those in templates are found as they are rendered.
fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    let Some(router) = unit.router() else { return };
    let roles: Vec<_> = router.pack.parts(Part::Role).map(|(name, ..)| name).collect();
    for document in &unit.documents {
        for span in &document.outline.code_spans {
            let named =
                document.slice(span).strip_prefix("gstack spawn --role ").and_then(|rest| rest.split(' ').next());
            if let Some(role) = named.filter(|role| is_valid_name(role) && !roles.contains(role)) {
                let fault = document.fault(RULE.name, span.clone(), format!("unknown role `{role}`"));
                found.push(fault.help(text::choices(role, "roles", roles.iter().copied())));
            }
        }
    }
}
