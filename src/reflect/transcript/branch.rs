//! Finds the live branch of a transcript whose records link to their parents.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::lines::Span;
use super::{Index, Skipped};

/// Stands for an id. Sixty-four bits keep a million records apart, in a quarter of the memory.
pub type Key = u64;

pub fn key(id: &str) -> Key {
    FxBuildHasher.hash_one(id)
}

/// The record that another follows.
pub enum Parent {
    None,
    /// The record with this id. Where that one is lost, the previous record stands in.
    Record(Key),
    Previous,
}

pub struct Link {
    pub id: Key,
    pub parent: Parent,
    /// Records of one reply live or die together.
    pub reply: Option<Key>,
    /// A tool's result lives with its call, even where parallel calls have forked the tree.
    pub is_result: bool,
    /// Whether it has anything to print. Other records only hold the branch together.
    pub is_shown: bool,
}

struct Node {
    span: Span,
    parent: Option<u32>,
    reply: Option<Key>,
    is_result: bool,
    is_shown: bool,
    is_live: bool,
}

#[derive(Default)]
pub struct Tree {
    nodes: Vec<Node>,
    by_id: FxHashMap<Key, u32>,
}

impl Tree {
    /// A record whose id was seen before is a repeat, and is passed over.
    pub fn add(&mut self, span: Span, link: Link) {
        let at = self.nodes.len() as u32;
        let parent = match link.parent {
            Parent::None => None,
            Parent::Record(id) => self.by_id.get(&id).copied().or(at.checked_sub(1)),
            Parent::Previous => at.checked_sub(1),
        };
        if *self.by_id.entry(link.id).or_insert(at) == at {
            self.nodes.push(Node {
                span,
                parent,
                reply: link.reply,
                is_result: link.is_result,
                is_shown: link.is_shown,
                is_live: false,
            });
        }
    }

    /// The live branch is the one that leads to the last record.
    pub fn into_index(self, damaged: usize) -> Index {
        let Self { mut nodes, by_id } = self;
        drop(by_id);
        let (mut replies, mut next) = (FxHashSet::default(), nodes.len().checked_sub(1));
        while let Some(node) = next.map(|at| &mut nodes[at]) {
            node.is_live = true;
            replies.extend(node.reply);
            next = node.parent.map(|at| at as usize);
        }
        for at in 0..nodes.len() {
            let answers_a_live_call =
                nodes[at].is_result && nodes[at].parent.is_some_and(|parent| nodes[parent as usize].is_live);
            let is_of_a_live_reply = nodes[at].reply.is_some_and(|reply| replies.contains(&reply));
            nodes[at].is_live |= answers_a_live_call || is_of_a_live_reply;
        }
        nodes.retain(|node| node.is_shown);
        let abandoned = nodes.iter().filter(|node| !node.is_live).count();
        Index {
            live: nodes.into_iter().filter(|node| node.is_live).map(|node| node.span).collect(),
            skipped: Skipped { damaged, abandoned },
        }
    }
}
