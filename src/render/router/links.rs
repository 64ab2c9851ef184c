//! Rewrites the links to files that are installed under another name.

use super::RouterRenderer;
use crate::files::{self};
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
            (has_moved || destination != source).then(|| between(&installed, &destination))
        };
        let outline = Outline::of(text);
        let links = outline.links.iter().filter(|link| text[link.span.clone()] == link.target).filter_map(|link| {
            let path_end = link.span.start + link.target.find(['#', '?']).unwrap_or(link.target.len());
            Some((link.span.start..path_end, retarget(&link.relative()?.0, markdown::link_between)?))
        });
        let paths = outline.code_spans.iter().filter(|span| text[(*span).clone()].contains('/')).filter_map(|span| {
            let written = &text[span.clone()];
            let from_the_root = || Some(self.installed_path(written)).filter(|installed| installed != written);
            Some((span.clone(), retarget(written, markdown::path_between).or_else(from_the_root)?))
        });
        text::replace_ranges(text, links.chain(paths).collect())
    }
}
