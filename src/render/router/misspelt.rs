//! Finds the misspelt names that rendering a router's templates would not show.

use std::collections::BTreeSet;

use minijinja::context;

use super::RouterRenderer;
use crate::adapter::Adapter;
use crate::diagnostic::Diagnostic;
use crate::render::template_faults::unknown_verb;
use crate::text;

impl RouterRenderer<'_> {
    /// The calls of unknown verbs, also in branches that no harness takes.
    pub fn undefined_names(&self, adapter: &Adapter) -> Vec<Diagnostic> {
        const OPENING: &str = "{{ ";
        let context = context! { page => "", ..self.context(adapter) };
        let mut faults = Vec::new();
        for (path, file) in &self.pack.files {
            let Some(source) = &file.source else { continue };
            for name in self.engine.undefined_names(path, &context) {
                if let Some(tag) = source.text.find(&format!("{OPENING}{name}(")) {
                    let start = tag + OPENING.len();
                    faults.push(unknown_verb(source, start..start + name.len(), &name));
                }
            }
        }
        faults
    }

    /// A template may guard a value with `is defined`, so one that is set under almost its name would go unnoticed.
    pub(super) fn misspelt_vars(&self) -> Vec<String> {
        let vars = self.setting.vars;
        let mut notes = Vec::new();
        if vars.is_empty() {
            return notes;
        }
        let used = self.used_vars();
        for name in vars.keys().filter(|name| !used.contains(name.as_str())) {
            let unset = used.iter().copied().filter(|used| !vars.contains_key(*used));
            if let Some(meant) = text::closest(name, unset) {
                notes.push(format!("vars: {} does not use `{name}`; did you mean `{meant}`?", self.pack.name));
            }
        }
        notes
    }

    /// The names that follow `vars.` in the templates.
    fn used_vars(&self) -> BTreeSet<&str> {
        let mut names = BTreeSet::new();
        for file in self.pack.files.values().filter(|file| file.is_template) {
            let Some(source) = &file.source else { continue };
            for rest in source.text.split("vars.").skip(1) {
                names.extend(rest.split(|c: char| !c.is_alphanumeric() && c != '_').next());
            }
        }
        names
    }
}
