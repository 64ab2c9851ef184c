//! Renders a pack for a harness. The result depends on the pack, the adapter and the scope alone.

mod engine;
mod extras;
mod lines;
mod output;
pub mod package;
mod page;
mod pages;
mod paths;
mod plain;
mod references;
mod router;
mod runnable;
mod scene;
mod template_faults;
mod templates;
mod translate;
mod verbs;

use anyhow::{Context, Result};
pub use extras::extra;
pub use output::{Loss, Output, Placed, Runs, SkillFolder};
pub use page::Page;
pub use pages::{globs_of, markdown, slug};
pub use references::full_names;
pub use router::{Rendered, RouterRenderer};
pub use runnable::{holds_a_secret, plain_name, why_no_harness_runs, why_no_harness_starts, why_unusable};
use scene::Scene;
use templates::Templates;

use crate::adapter::{Adapter, Adapters};
use crate::config::{Places, Scope, Vars};
use crate::error::Faults;
use crate::pack::{Content, Pack};
use crate::threads::Threads;

/// What a render needs beside the pack and its adapter.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub adapters: &'a Adapters,
    pub scope: Scope,
    pub vars: &'a Vars,
    /// The pack's source, as a manifest names it. For a package, its name.
    pub pack: &'a str,
    /// Every harness that has the pack in this scope. They may share an instruction file.
    pub harnesses: &'a [String],
    /// Where the user's folders are. Without it, paths in user scope start with `~`.
    pub places: Option<&'a Places>,
}

/// One output for each of `harnesses`. Any fault in the pack is an error.
pub fn render(pack: &Pack, harnesses: &[&Adapter], setting: Setting) -> Result<Vec<Output>> {
    Faults::refuse(pack.faults.clone())?;
    for name in &pack.harnesses {
        setting.adapters.get(name).context("pack.toml: harnesses")?;
    }
    match &pack.content {
        Content::Plain(collection) => {
            let templates = Templates::of(collection, &collection.templates)?;
            for_each(pack, harnesses, |adapter| match &templates {
                Some(templates) => {
                    plain::render(Scene { collection: &templates.render(adapter, setting)?, adapter, setting })
                }
                None => plain::render(Scene { collection, adapter, setting }),
            })
        }
        Content::Router(router) => {
            let renderer = RouterRenderer::new(router, setting)?;
            for_each(pack, harnesses, |adapter| {
                let rendered = renderer.render(adapter)?;
                Faults::refuse(rendered.faults)?;
                Ok(rendered.output)
            })
        }
    }
}

fn for_each(
    pack: &Pack,
    harnesses: &[&Adapter],
    render: impl Fn(&Adapter) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    let for_one = |adapter: &&Adapter| {
        if adapter.is_among(&pack.harnesses) {
            render(adapter)
        } else {
            Ok(Output {
                notes: vec![format!("the pack's pack.toml leaves out {}", adapter.title)],
                ..Output::default()
            })
        }
    };
    // Gathered in order first, so that the error is always that of the first harness.
    Threads::for_jobs(harnesses.len()).map(harnesses, for_one).into_iter().collect()
}
