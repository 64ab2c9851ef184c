//! The router's SKILL.md: its header, its text, the list of playbooks and the legend.

use std::collections::BTreeMap;

use anyhow::Result;
use minijinja::context;
use serde_json::{Map, Value, json};

use super::RouterRenderer;
use crate::adapter::Adapter;
use crate::diagnostic::{Diagnostic, fault};
use crate::pack::markdown;
use crate::pack::{ENTRY_FILE, Header, Part};
use crate::render::Page;
use crate::render::pages::header_line;
use crate::render::translate::Translator;
use crate::text;

impl RouterRenderer<'_> {
    pub(super) fn entry_file(
        &self,
        adapter: &Adapter,
        page: &Page,
        pages: &BTreeMap<String, Page>,
        faults: &mut Vec<Diagnostic>,
    ) -> Result<String, Diagnostic> {
        let mut playbooks = Vec::new();
        for (name, path, _) in self.pack.parts(Part::Playbook) {
            match pages.get(path).map(description) {
                Some(Ok(description)) => {
                    playbooks.push(context! { name, path => markdown::path_between(ENTRY_FILE, path), description })
                }
                Some(Err(fault)) => faults.push(fault),
                None => {}
            }
        }
        let header = page.header()?;
        let values = self.header_values(adapter, page, &header)?;
        let body = self.with_installed_links(&self.pack.router, &page.text()[header.text.len()..]);
        let context = context! {
            header => values.iter().map(|(key, value)| header_line(key, value)).collect::<Vec<_>>(),
            body => text::clean(&body).trim(),
            playbooks,
            legend => self.legend(adapter)?,
            is_package => adapter.package.is_some(),
            scope => self.setting.scope.name(),
            project_copy => format!("{}/{}/{}/{ENTRY_FILE}", adapter.paths.project, adapter.paths.skills, self.pack.name),
            ..self.context(adapter)
        };
        self.engine.own(&adapter.name, "router.md.j2", context)
    }

    /// The router's own header, with what the harness adds to it.
    fn header_values(&self, adapter: &Adapter, page: &Page, header: &Header) -> Result<Map<String, Value>, Diagnostic> {
        let mut values =
            Map::from_iter([("name".into(), json!(self.pack.name)), ("description".into(), json!(description(page)?))]);
        for (key, value) in header.to_json() {
            values.entry(key).or_insert(value);
        }
        for (key, value) in Translator::new(adapter, self.setting.adapters).values(header) {
            values.insert(key.into(), serde_json::from_str(&value).unwrap_or_default());
        }
        for (key, added) in &adapter.router_header {
            let value = values.entry(key).or_insert(json!(null));
            match value {
                Value::Array(items) => items.push(json!(added)),
                Value::String(own) => *value = json!(format!("{own} {added}")),
                _ => *value = json!(added),
            }
        }
        Ok(values)
    }
}

fn description(page: &Page) -> Result<String, Diagnostic> {
    let header = page.header()?;
    let words = text::squeeze(header.get("description").unwrap_or_default());
    if words.is_empty() {
        let fault =
            page.fault(fault::UNREADABLE_HEADER, header.span("description"), "the header has no `description` text");
        return Err(fault.help("start the file with `---`, a line `description: when to use it`, and `---`"));
    }
    Ok(words)
}
