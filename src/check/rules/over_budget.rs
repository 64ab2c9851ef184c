use crate::check::cost::{self, EVERY_TURN_BUDGET, ROUTER_BUDGET};
use crate::check::document::Document;
use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;
use crate::pack::Part;

rule! {
    /// A part of a router pack is larger, once rendered, than its budget.
    ///
    /// Whatever the router and a playbook use, the task cannot. Move detail to a page that only the step which needs it
    /// links to.
    ///
    /// | Part | Bytes | Past it |
    /// |---|---|---|
    /// | Names and descriptions, loaded on every turn | 300 | error |
    /// | Router, with its playbook list and legend | 3,072 | error |
    /// | Playbook | 2,560 | warning |
    /// | Skill or role | 5,120 | warning |
    ///
    /// Bad, in `playbooks/ship.md`:
    ///
    /// ```markdown
    /// ---
    /// description: ship a change
    /// ---
    /// 1. `ship.look` {{ spawn("scout") }} to find the tests.
    /// 2. `ship.test` ⟨3000 letters⟩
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
    name: "over-budget", Error, check
}

const PLAYBOOK_BUDGET: usize = 2560;
const SKILL_OR_ROLE_BUDGET: usize = 5120;

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    let Some(router) = unit.router() else { return };
    for document in unit.parts(Part::Router) {
        let (harness, cost) = (&router.adapter.name, &router.cost);
        found.extend(excess(document, &format!("the router for {harness}"), cost.router.bytes, ROUTER_BUDGET));
        let what = format!("what {harness} loads on every turn");
        found.extend(excess(document, &what, cost.every_turn.bytes, EVERY_TURN_BUDGET));
    }
    for (part, what, budget) in [
        (Part::Playbook, "the playbook", PLAYBOOK_BUDGET),
        (Part::Skill, "the skill", SKILL_OR_ROLE_BUDGET),
        (Part::Role, "the role", SKILL_OR_ROLE_BUDGET),
    ] {
        for document in unit.parts(part) {
            found.extend(excess(document, what, cost::size(unit, &document.path), budget).map(Diagnostic::warning));
        }
    }
}

fn excess(document: &Document, what: &str, bytes: usize, budget: usize) -> Option<Diagnostic> {
    if bytes <= budget {
        return None;
    }
    let message = format!("{what} is {bytes} bytes, over its budget of {budget}");
    Some(document.fault(RULE.name, 0..3, message).help("shorten it, or move detail to a linked page"))
}
