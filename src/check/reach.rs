//! Which files the links of a router pack lead to.

use std::collections::HashMap;
use std::sync::Arc;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::Dfs;
use serde::{Serialize, Serializer};

use super::unit::Unit;

pub struct Links {
    /// Sorted. These are the graph's first nodes, and linked folders follow.
    pub files: Vec<String>,
    graph: DiGraph<(), ()>,
}

impl Links {
    /// Links back to `router` are left out, since a model has read it already.
    pub fn of(unit: &Unit, router: &str) -> Self {
        let files: Vec<_> = unit.files.keys().cloned().collect();
        let mut graph = DiGraph::new();
        let mut nodes: HashMap<_, _> = files.iter().map(|path| (path.clone(), graph.add_node(()))).collect();
        for document in &unit.documents {
            for target in unit.references(document).into_iter().filter(|target| target != router) {
                if !nodes.contains_key(&target) {
                    let folder = graph.add_node(());
                    let inside = unit.files_in(&target).filter(|path| *path != router);
                    graph.extend_with_edges(inside.map(|path| (folder, nodes[path])));
                    nodes.insert(target.clone(), folder);
                }
                graph.add_edge(nodes[&document.path], nodes[&target], ());
            }
        }
        Self { files, graph }
    }

    pub fn position(&self, path: &str) -> Option<usize> {
        self.files.binary_search_by(|file| file.as_str().cmp(path)).ok()
    }

    /// The positions of the files that links lead to from `starts`, these included, in order.
    pub fn reached(&self, starts: impl IntoIterator<Item = usize>) -> impl Iterator<Item = usize> {
        let mut walk = Dfs::empty(&self.graph);
        walk.stack.extend(starts.into_iter().map(NodeIndex::new));
        while walk.next(&self.graph).is_some() {}
        walk.discovered.into_ones().take_while(|node| *node < self.files.len())
    }

    /// For each file, the number of its circle: the files that all lead to one another, and so reach the same files.
    pub fn circles(&self) -> Vec<usize> {
        let mut circles = vec![0; self.graph.node_count()];
        for (number, nodes) in kosaraju_scc(&self.graph).into_iter().enumerate() {
            for node in nodes {
                circles[node.index()] = number;
            }
        }
        circles
    }
}

/// The files that a playbook leads to. They are listed only as they are printed, since each playbook may lead to all.
#[derive(Clone)]
pub struct Reached {
    pub links: Arc<Links>,
    pub start: usize,
    pub count: usize,
}

impl Serialize for Reached {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.links.reached([self.start]).map(|file| &self.links.files[file]))
    }
}
