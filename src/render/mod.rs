//! Renders a pack for a harness. The result depends on the pack, the adapter and the scope alone.

mod engine;
mod page;
mod plain;
mod router;
mod tree;
mod verbs;

use anyhow::Result;

pub use page::Page;
pub use router::{Rendered, RouterRenderer};
pub use tree::Tree;

use crate::adapter::{Adapter, Adapters};
use crate::config::{Scope, Vars};
use crate::error::Faults;
use crate::pack::{Content, Pack};

/// What a render needs beside the pack and its adapter.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub adapters: &'a Adapters,
    pub scope: Scope,
    pub vars: &'a Vars,
}

/// One tree for each of `harnesses`. Any fault in the pack is an error.
pub fn render(pack: &Pack, harnesses: &[&Adapter], setting: Setting) -> Result<Vec<Tree>> {
    Faults::refuse(pack.faults.clone())?;
    match &pack.content {
        Content::Plain(collection) => harnesses.iter().map(|adapter| plain::render(collection, adapter)).collect(),
        Content::Router(pack) => {
            let renderer = RouterRenderer::new(pack, setting)?;
            let tree = |adapter: &&Adapter| {
                let rendered = renderer.render(adapter)?;
                Faults::refuse(rendered.faults).map(|()| rendered.tree)
            };
            harnesses.iter().map(tree).collect()
        }
    }
}
