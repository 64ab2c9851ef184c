//! Renders a pack for a harness. The result depends on the pack, the adapter and the scope alone.

mod engine;
mod page;
mod plain;
mod router;
mod translate;
mod tree;
mod verbs;

use anyhow::{Context, Result};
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
    pack.harnesses.iter().try_for_each(|name| setting.adapters.get(name).map(drop).context("pack.toml: harnesses"))?;
    let each = |render: &dyn Fn(&Adapter) -> Result<Tree>| {
        let left_out = |adapter: &Adapter| Tree {
            notes: vec![format!("the pack's pack.toml leaves out {}", adapter.title)],
            ..Tree::default()
        };
        harnesses
            .iter()
            .map(|adapter| if adapter.is_among(&pack.harnesses) { render(adapter) } else { Ok(left_out(adapter)) })
            .collect()
    };
    match &pack.content {
        Content::Plain(collection) => each(&|adapter| plain::render(collection, adapter, setting.adapters)),
        Content::Router(pack) => {
            let renderer = RouterRenderer::new(pack, setting)?;
            each(&|adapter| {
                let rendered = renderer.render(adapter)?;
                Faults::refuse(rendered.faults).map(|()| rendered.tree)
            })
        }
    }
}
