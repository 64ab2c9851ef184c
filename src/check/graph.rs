//! A pack's links as a Mermaid flowchart.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::unit::Unit;
use crate::pack::{Part, markdown};

/// Each page with the files that it leads to.
pub type Graph = BTreeMap<String, BTreeSet<String>>;

pub fn of_unit(unit: &Unit) -> Graph {
    let name =
        |path: &str| unit.skill().and_then(|skill| markdown::follow(&skill.name, path)).unwrap_or_else(|| path.into());
    let mut graph = Graph::new();
    for document in &unit.documents {
        let mut targets = Vec::new();
        for path in unit.references(document) {
            let inside: Vec<_> = unit.files_in(&path).cloned().collect();
            if inside.is_empty() { targets.push(path) } else { targets.extend(inside) }
        }
        if document.part == Part::Router {
            targets.extend(unit.parts(Part::Playbook).map(|playbook| playbook.path.clone()));
        }
        targets.retain(|target| *target != document.path);
        graph.insert(name(&document.path), targets.iter().map(|target| name(target)).collect());
    }
    graph
}

pub fn to_mermaid(graph: &Graph) -> String {
    let nodes: BTreeSet<_> = graph.keys().chain(graph.values().flatten()).collect();
    let ids: BTreeMap<_, _> = nodes.into_iter().zip(0..).collect();
    let mut text = String::from("flowchart LR\n");
    for (name, id) in &ids {
        let escape =
            |c: char| if c.is_alphanumeric() || "/.-_ ".contains(c) { c.into() } else { format!("#{};", u32::from(c)) };
        writeln!(text, "  n{id}[\"{}\"]", name.chars().map(escape).collect::<String>()).ok();
    }
    for (from, targets) in graph {
        for to in targets {
            writeln!(text, "  n{} --> n{}", ids[from], ids[to]).ok();
        }
    }
    text
}
