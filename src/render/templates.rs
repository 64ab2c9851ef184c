//! Renders the templates of a plain collection for one harness, before any item is translated.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use minijinja::Value;

use super::Setting;
use super::engine::{self, Engine};
use crate::adapter::Adapter;
use crate::diagnostic::{Diagnostic, Source, fault};
use crate::files::{Blob, join, shown};
use crate::pack::{Body, Collection, ENTRY_FILE, Globs, Header};
use crate::{limits, text};

pub struct Templates<'a> {
    collection: &'a Collection,
    engine: Engine,
    /// By path in the pack.
    sources: HashMap<String, Arc<Source>>,
}

impl<'a> Templates<'a> {
    /// `None` for a pack that has none.
    pub fn of(collection: &'a Collection, patterns: &[String]) -> Result<Option<Self>> {
        if patterns.is_empty() {
            return Ok(None);
        }
        let globs = Globs::new(patterns.iter().map(String::as_str))?;
        let mut sources = HashMap::new();
        for (path, blob) in collection.files_below("")? {
            if globs.of_path(&path).is_empty() {
                continue;
            }
            let name = shown(&collection.root.join(&path)).to_owned();
            sources.insert(path, Source::new(&name, Diagnostic::decode(fault::UNUSABLE_FILE, &name, &blob.bytes()?)?));
        }
        Ok(Some(Self { collection, engine: Engine::new(sources.clone(), Default::default())?, sources }))
    }

    /// The collection with every template rendered.
    pub fn render(&self, adapter: &Adapter, setting: Setting) -> Result<Collection> {
        let name = self.collection.plugins.first().map_or("", |plugin| &plugin.name);
        let mut renderer =
            Renderer { templates: self, context: engine::context(adapter, setting, name, &[]), bytes: 0 };
        let mut collection = self.collection.clone();
        for skill in &mut collection.skills {
            for (path, blob) in &mut skill.files {
                let source = join(&skill.folder, path);
                renderer.render_file(&source, blob)?;
                if path == ENTRY_FILE
                    && let Some(template) = self.sources.get(&source)
                {
                    skill.header = Some(Header::parse(&template.name, &blob.bytes()?)?.facts());
                }
            }
        }
        for item in &mut collection.items {
            match &mut item.body {
                Body::Command(blob) | Body::Agent(blob) | Body::Rule(blob) => renderer.render_file(&item.path, blob)?,
                Body::McpServer(value) => renderer.render_texts(&item.path, value)?,
                Body::Hook(hook) => renderer.render_texts(&item.path, &mut hook.handler)?,
            }
        }
        Ok(collection)
    }
}

struct Renderer<'a> {
    templates: &'a Templates<'a>,
    context: Value,
    /// How many bytes have been rendered so far.
    bytes: usize,
}

impl Renderer<'_> {
    /// A file that is no template stays as it is.
    fn render_file(&mut self, path: &str, blob: &mut Arc<Blob>) -> Result<()> {
        let Some(source) = self.templates.sources.get(path) else { return Ok(()) };
        let page = self.templates.engine.page(path, source, self.context.clone())?;
        self.bytes += page.text().len();
        limits::require("what the pack's templates render to", self.bytes, limits::RENDERED_BYTES)?;
        *blob = Arc::new(blob.rewritten(text::clean(page.text()).into()));
        Ok(())
    }

    /// In a JSON file each text is a template of its own, so no value can break the file.
    fn render_texts(&self, path: &str, value: &mut serde_json::Value) -> Result<()> {
        let Some(source) = self.templates.sources.get(path) else { return Ok(()) };
        match value {
            serde_json::Value::String(text) => {
                *text = self.templates.engine.text(&source.name, text, self.context.clone())?
            }
            serde_json::Value::Array(items) => items.iter_mut().try_for_each(|item| self.render_texts(path, item))?,
            serde_json::Value::Object(object) => {
                object.values_mut().try_for_each(|item| self.render_texts(path, item))?
            }
            _ => {}
        }
        Ok(())
    }
}
