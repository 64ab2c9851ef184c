//! Renders a router pack as one skill folder with exactly one SKILL.md.

mod entry;
mod links;
mod mapping;
mod misspelt;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use minijinja::{Value, context};

use super::engine::{self, Engine};
use super::translate::Translator;
use super::{Output, Page, Placed, Setting, plain};
use crate::adapter::Adapter;
use crate::diagnostic::{Diagnostic, fault};
use crate::files::{self, Blob, RelPath, join};
use crate::pack::{ENTRY_FILE, Part, RouterPack};
use crate::slot::{Content, Slot};
use crate::{limits, text};

/// What an inner SKILL.md becomes. Several harnesses advertise every SKILL.md, however deep.
const INNER_SKILL_FILE: &str = "GUIDE.md";

pub struct RouterRenderer<'a> {
    pack: &'a RouterPack,
    setting: Setting<'a>,
    playbooks: Vec<&'a str>,
    engine: Engine,
    /// The mappings that every copy carries, each with its path in the skill.
    mappings: Vec<(String, Result<Arc<Blob>, Diagnostic>)>,
}

/// What could be rendered, and the faults that kept the rest from it.
pub struct Rendered {
    pub output: Output,
    /// The text files by their path in the pack, before links are rewritten.
    pub pages: BTreeMap<String, Page>,
    pub faults: Vec<Diagnostic>,
}

impl<'a> RouterRenderer<'a> {
    pub fn new(pack: &'a RouterPack, setting: Setting<'a>) -> Result<Self> {
        let templates = pack.files.iter().filter(|(_, file)| file.is_template);
        let sources = templates.filter_map(|(path, file)| Some((path.clone(), file.source.clone()?))).collect();
        let roles = pack.parts(Part::Role).map(|(name, path, _)| (name.to_owned(), path.to_owned())).collect();
        let playbooks = pack.parts(Part::Playbook).map(|(name, ..)| name).collect();
        let mut renderer =
            Self { pack, setting, playbooks, engine: Engine::new(sources, roles)?, mappings: Vec::new() };
        for adapter in setting.adapters.iter().filter(|adapter| adapter.is_in_every_router()) {
            renderer.mappings.push(renderer.mapping_file(adapter));
        }
        Ok(renderer)
    }

    /// The router's items: its skill, and the glue that the harness needs to start it.
    pub fn render(&self, adapter: &Adapter) -> Result<Rendered> {
        let mut faults = Vec::new();
        let pages = self.pages(adapter, &mut faults)?;
        let files = self.skill_files(adapter, &pages, &mut faults);
        let mut files: Vec<_> = files.iter().map(|(path, blob)| (path.as_str(), blob.clone())).collect();
        let mut translator = Translator::new(adapter, self.setting.adapters);
        if let Some(header) = pages.get(&self.pack.router).and_then(|page| page.header().ok()) {
            translator.take(&self.pack.name, &header.facts(), &mut files)?;
        }

        let mut skill = plain::place_skill(adapter, &self.pack.name, "", files)?;
        for path in self.pack.files.keys() {
            let installed = format!("{}/{}/{}", adapter.paths.skills, self.pack.name, self.installed_path(path));
            skill.sources.push((Slot::whole(RelPath::try_from(installed)?), path.clone()));
        }
        let mut items = vec![skill];
        for glue in &adapter.glue {
            let slot = Slot::whole(RelPath::try_from(glue.path(&self.pack.name))?);
            if items.iter().flat_map(|item| &item.slots).any(|(taken, _)| *taken == slot) {
                faults.push(collision(slot.file.as_str()));
                continue;
            }
            match self.adapter_file(adapter, &glue.template) {
                Ok(text) => {
                    items.push(Placed::new(glue.kind, &self.pack.name, vec![(slot, Content::File(blob(text)))]))
                }
                Err(fault) => faults.push(fault),
            }
        }
        let notes = translator.notes().chain(self.misspelt_vars()).collect();
        let output = Output { items, router: Some(self.pack.name.clone()), notes, ..Output::default() };
        Ok(Rendered { output, pages, faults })
    }

    /// The pack's text files, with its templates rendered.
    fn pages(&self, adapter: &Adapter, faults: &mut Vec<Diagnostic>) -> Result<BTreeMap<String, Page>> {
        let context = self.context(adapter);
        let (mut pages, mut rendered_bytes) = (BTreeMap::new(), 0);
        for (path, file) in &self.pack.files {
            let Some(source) = &file.source else { continue };
            if !file.is_template {
                pages.insert(path.clone(), Page::literal(source.clone()));
                continue;
            }
            match self.engine.page(path, source, context! { page => path, ..context.clone() }) {
                Ok(page) => {
                    rendered_bytes += page.text().len();
                    pages.insert(path.clone(), page);
                }
                Err(fault) => faults.push(fault),
            }
            limits::require("what the pack's templates render to", rendered_bytes, limits::RENDERED_BYTES)
                .map_err(|error| Diagnostic::of_file(fault::TEMPLATE_ERROR, &file.name, error.to_string()))?;
        }
        Ok(pages)
    }

    /// The files of the router's skill, by their paths in its folder.
    fn skill_files(
        &self,
        adapter: &Adapter,
        pages: &BTreeMap<String, Page>,
        faults: &mut Vec<Diagnostic>,
    ) -> BTreeMap<String, Arc<Blob>> {
        let mut outputs = Vec::new();
        for (path, file) in &self.pack.files {
            let output = match pages.get(path) {
                Some(page) if file.part == Part::Router => self.entry_file(adapter, page, pages, faults).map(blob),
                Some(page) => {
                    let text = self.with_installed_links(path, page.text());
                    Ok(Arc::new(file.blob.rewritten(if file.is_template { text::clean(&text) } else { text }.into())))
                }
                None => Ok(file.blob.clone()),
            };
            outputs.push((self.installed_path(path), output));
        }
        // No other harness loads a package's copy.
        if adapter.package.is_none() {
            outputs.extend(self.mappings.iter().cloned());
        }
        if !adapter.is_in_every_router() && !adapter.is_a_row() {
            outputs.push(self.mapping_file(adapter));
        }

        let mut files = BTreeMap::new();
        for (path, output) in outputs {
            match output {
                Ok(_) if files.contains_key(&path) => {
                    faults.push(collision(&format!("{}/{}/{path}", adapter.paths.skills, self.pack.name)));
                }
                Ok(blob) => {
                    files.insert(path, blob);
                }
                Err(fault) => faults.push(fault),
            }
        }
        files
    }

    /// Where a file of the pack lies in the installed skill folder.
    pub fn installed_path(&self, path: &str) -> String {
        match self.pack.files.get(path).map(|file| file.part) {
            Some(Part::Router) => ENTRY_FILE.into(),
            Some(Part::Skill) => join(files::split(path).0, INNER_SKILL_FILE),
            _ => path.into(),
        }
    }

    fn context(&self, adapter: &Adapter) -> Value {
        engine::context(adapter, self.setting, &self.pack.name, &self.playbooks)
    }

    fn adapter_file(&self, adapter: &Adapter, file: &str) -> Result<String, Diagnostic> {
        self.engine.adapter_file(adapter, file, self.context(adapter))
    }
}

fn collision(path: &str) -> Diagnostic {
    let message = format!("two files of the pack would be installed as {path}");
    Diagnostic::of_file(fault::DUPLICATE_NAME, path, message).help(format!(
        "an inner {ENTRY_FILE} is installed as {INNER_SKILL_FILE}, and `harnesses/` is generated; \
         rename the pack's own file"
    ))
}

fn blob(text: String) -> Arc<Blob> {
    Arc::new(Blob::in_memory(text.into_bytes()))
}
