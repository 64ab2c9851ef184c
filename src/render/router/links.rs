//! Rewrites the links to files that are installed under another name.

use super::RouterRenderer;
use crate::files;
use crate::pack::markdown::{self, Outline};
use crate::text;

impl RouterRenderer<'_> {
    /// Points links and paths in code spans at where their targets are installed.
    pub(super) fn with_installed_links(&self, path: &str, text: &str) -> String {
        let installed = self.installed_path(path);
        let has_moved = files::split(&installed).0 != files::split(path).0;
        let may_name_a_moved_file =
            text.contains(files::split(&self.pack.router).1) || text.to_ascii_uppercase().contains("SKILL.MD");
        if !markdown::is_markdown(path) || !(has_moved || may_name_a_moved_file) {
            return text.into();
        }
        let retarget = |target: &str, between: fn(&str, &str) -> String| {
            let source =
                markdown::follow(files::split(path).0, target).filter(|source| self.pack.files.contains_key(source))?;
            let destination = self.installed_path(&source);
            if has_moved || destination != source { Some(between(&installed, &destination)) } else { None }
        };
        let outline = Outline::of(text);
        let mut replacements = Vec::new();
        for link in &outline.links {
            if text[link.span.clone()] == link.target
                && let Some((target, _)) = link.relative()
                && let Some(new) = retarget(&target, markdown::link_between)
            {
                let path_end = link.span.start + link.target.find(['#', '?']).unwrap_or(link.target.len());
                replacements.push((link.span.start..path_end, new));
            }
        }
        for span in &outline.code_spans {
            let written = &text[span.clone()];
            if written.contains('/') {
                // A path in a code span may also start at the pack's root.
                let new = retarget(written, markdown::path_between).unwrap_or_else(|| self.installed_path(written));
                replacements.push((span.clone(), new));
            }
        }
        text::replace_ranges(text, replacements)
    }
}
