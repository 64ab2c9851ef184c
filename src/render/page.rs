//! A text file of a router pack after templating, with the way back to its source.

use std::ops::Range;
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Source};

/// A stretch of output and the source that gave it.
#[derive(Clone, Debug)]
pub struct Stretch {
    pub output: Range<usize>,
    pub source: Arc<Source>,
    pub from: Range<usize>,
    /// Whether the output is the source itself, byte for byte.
    pub is_literal: bool,
}

#[derive(Clone, Debug)]
pub struct Page {
    pub source: Arc<Source>,
    rendered: Option<(String, Vec<Stretch>)>,
}

impl Page {
    pub fn literal(source: Arc<Source>) -> Self {
        Self { source, rendered: None }
    }

    pub fn rendered(source: Arc<Source>, text: String, stretches: Vec<Stretch>) -> Self {
        Self { source, rendered: Some((text, stretches)) }
    }

    pub fn text(&self) -> &str {
        self.rendered.as_ref().map_or(&self.source.text, |(text, _)| text)
    }

    /// The names of the other templates that some of its text comes from.
    pub fn included(&self) -> impl Iterator<Item = &str> {
        let sources = self.rendered.iter().flat_map(|(_, stretches)| stretches).map(|stretch| &stretch.source);
        sources.filter(|source| !Arc::ptr_eq(source, &self.source)).map(|source| source.name.as_str())
    }

    /// A diagnostic at the source of `span`, a range of [`Page::text`].
    pub fn fault(&self, rule: &'static str, span: Range<usize>, message: impl Into<String>) -> Diagnostic {
        let Some((_, stretches)) = &self.rendered else { return Diagnostic::new(rule, &self.source, span, message) };
        match stretches.get(stretches.partition_point(|stretch| stretch.output.end <= span.start)) {
            Some(stretch) if stretch.is_literal => {
                let start = stretch.from.start + span.start.saturating_sub(stretch.output.start);
                Diagnostic::new(rule, &stretch.source, start..stretch.from.end.min(start + span.len()), message)
            }
            Some(stretch) => Diagnostic::new(rule, &stretch.source, stretch.from.clone(), message),
            None => Diagnostic::new(rule, &self.source, 0..0, message),
        }
    }

    /// Reads the page's header. A fault points into the source.
    pub fn header(&self) -> Result<crate::pack::Header, Diagnostic> {
        crate::pack::Header::parse(&self.source.name, self.text().as_bytes())
            .map_err(|fault| Diagnostic { help: fault.help, ..self.fault(fault.rule, fault.span, fault.message) })
    }
}
