use std::collections::HashMap;

use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;

rule! {
    /// Two steps of a router pack have the same id.
    ///
    /// Todo lists, the decision log and `resume` find a step by its id, so an id has to name one step in the whole pack.
    ///
    /// Bad, in `playbooks/ship.md`:
    ///
    /// ```markdown
    /// ---
    /// description: ship a change
    /// ---
    /// 1. `ship.look` {{ spawn("scout") }} to find the tests.
    /// 2. `ship.look` Run them.
    /// ```
    ///
    /// Good:
    ///
    /// ```markdown
    /// ---
    /// description: ship a change
    /// ---
    /// 1. `ship.look` {{ spawn("scout") }} to find the tests.
    /// 2. `ship.test` Run them.
    /// ```
    name: "duplicate-step-id", Error, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    if unit.router().is_none() {
        return;
    }
    let mut first_uses = HashMap::new();
    for document in &unit.documents {
        for span in document.outline.steps.iter().filter_map(|step| document.step_id(step)) {
            let id = document.slice(&span);
            let fault = document.fault(RULE.name, span, format!("the step id `{id}` is used twice"));
            if let Some(first) = first_uses.get(id) {
                found.push(fault.help(format!("it is first used at {first}; rename this one")));
            } else {
                first_uses.insert(id, format!("{}:{}", fault.source.name, fault.position().0));
            }
        }
    }
}
