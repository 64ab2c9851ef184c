use std::collections::HashSet;

use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;
use crate::pack::{Part, markdown};

rule! {
    /// No chain of links leads from the router to a page.
    ///
    /// A model finds a router pack's pages only by following links, so this one is never read. Link to it from the step
    /// that needs it, spawn it if it is a role, or remove it. Playbooks are always reachable: the router lists them.
    ///
    /// Bad, in `playbooks/ship.md`:
    ///
    /// ```markdown
    /// ---
    /// description: ship a change
    /// ---
    /// 1. `ship.look` Find the tests.
    /// ```
    ///
    /// Good:
    ///
    /// ```markdown
    /// ---
    /// description: ship a change
    /// ---
    /// 1. `ship.look` {{ spawn("scout") }} to find the tests.
    /// ```
    name: "unreachable-file", Warning, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    let Some(router) = unit.router() else { return };
    // A page that could not be rendered may hold the missing link.
    if !router.is_whole {
        return;
    }
    let starts = router.pack.parts(Part::Playbook).map(|(_, path, _)| path).chain([router.pack.router.as_str()]);
    let links = unit.links(router.pack);
    let reached = links.reached(starts.filter_map(|path| links.position(path)));
    let reached: HashSet<_> = reached.map(|file| &links.files[file]).collect();
    let included: HashSet<_> = unit.documents.iter().flat_map(|document| document.included()).collect();
    let conditional: Vec<_> = unit.documents.iter().filter(|other| other.source.text.contains("{% if")).collect();
    for document in unit.documents.iter().filter(|document| !reached.contains(&document.path)) {
        let is_included = included.contains(document.source.name.as_str());
        let is_linked_for_another_harness = || {
            let name = crate::files::split(&document.path).1.trim_end_matches(".md");
            let mut others = conditional.iter().filter(|other| other.path != document.path);
            others.any(|other| other.source.text.matches(name).count() > other.text().matches(name).count())
        };
        let is_paperwork = ["LICEN", "CHANGELOG", "CONTRIBUTING", "NOTICE"]
            .iter()
            .any(|name| document.path.to_uppercase().starts_with(name));
        if markdown::is_markdown(&document.path) && !is_included && !is_paperwork && !is_linked_for_another_harness() {
            let help = if document.part == Part::Role {
                "spawn it from a step, or remove it"
            } else {
                "link to it from the step that needs it, or remove it"
            };
            found.push(document.fault(RULE.name, 0..0, "nothing leads here from the router").help(help));
        }
    }
}
