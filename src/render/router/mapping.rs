//! What each verb means in one harness: the legend in a router's SKILL.md, and that harness's file in `harnesses/`.

use std::sync::Arc;

use minijinja::{Value, context};

use super::{RouterRenderer, blob};
use crate::adapter::Adapter;
use crate::diagnostic::Diagnostic;
use crate::files::Blob;

/// An adapter's further remarks on the verbs.
const NOTES_FILE: &str = "verbs.md";

impl RouterRenderer<'_> {
    pub(super) fn legend(&self, adapter: &Adapter) -> Result<Vec<Value>, Diagnostic> {
        let name = adapter.shown("adapter.toml");
        let render = |line: &Option<String>| match line {
            Some(line) if line.contains('{') => self.engine.text(&name, line, self.context(adapter)).map(Some),
            line => Ok(line.clone()),
        };
        let mut legend = Vec::new();
        for (verb, mapping) in &adapter.verbs {
            let (native, fallback) = (render(&mapping.native)?, render(&mapping.fallback)?);
            legend.push(context! { verb => verb.name(), native, fallback });
        }
        Ok(legend)
    }

    /// The path of a harness's mapping in the router's skill, and its content.
    pub(super) fn mapping_file(&self, adapter: &Adapter) -> (String, Result<Arc<Blob>, Diagnostic>) {
        (format!("harnesses/{}.md", adapter.name), self.mapping(adapter).map(blob))
    }

    fn mapping(&self, adapter: &Adapter) -> Result<String, Diagnostic> {
        let notes =
            if adapter.files.contains_key(NOTES_FILE) { Some(self.adapter_file(adapter, NOTES_FILE)?) } else { None };
        let context = context! { legend => self.legend(adapter)?, notes, ..self.context(adapter) };
        self.engine.own(&adapter.name, "mapping.md.j2", context)
    }
}
