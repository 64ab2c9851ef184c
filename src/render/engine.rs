//! The template engine, set up so that no text can vanish.

use std::collections::{BTreeMap, HashMap};
use std::error::Error as _;
use std::sync::Arc;

use anyhow::Result;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, OutputSpan, OutputSpanKind, UndefinedBehavior, Value};

use super::Setting;
use super::lines::without_tag_lines;
use super::page::{Page, Stretch};
use super::{template_faults, verbs};
use crate::adapter::{Adapter, Verb};
use crate::diagnostic::{Diagnostic, Source, fault};
use crate::{embedded, limits, text};

/// Sets gstack's own templates apart from a pack's.
const OWN: &str = "gstack:";

pub struct Engine {
    environment: Environment<'static>,
    sources: Arc<HashMap<String, Arc<Source>>>,
}

impl Engine {
    /// `sources` has a pack's templates by their paths. `roles` has the path of each of its roles by the role's name.
    pub fn new(sources: HashMap<String, Arc<Source>>, roles: BTreeMap<String, String>) -> Result<Self> {
        let sources = Arc::new(sources);
        let mut environment = Environment::new();
        // Jinja's `{#` opens a comment in shell's `${#array[@]}`.
        let mut syntax = SyntaxConfig::builder();
        syntax.comment_delimiters("<!--#", "#-->").keep_trailing_newline(true).lstrip_blocks(true);
        environment.set_syntax(syntax.build()?);
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.set_fuel(Some(limits::TEMPLATE_FUEL));
        environment.set_debug(true);
        environment.set_formatter(|out, state, value| match value.kind() {
            minijinja::value::ValueKind::None => {
                Err(Error::new(ErrorKind::InvalidOperation, "there is no value to print"))
            }
            minijinja::value::ValueKind::Bool => Ok(write!(out, "{}", value.is_true())?),
            _ => minijinja::escape_formatter(out, state, value),
        });
        environment.add_filter("quote", text::quoted);
        verbs::add_to(&mut environment, roles);
        let loadable = sources.clone();
        environment.set_loader(move |name| {
            Ok(match name.strip_prefix(OWN) {
                Some(path) => {
                    embedded::TEMPLATES.get_file(path).and_then(|file| file.contents_utf8()).map(without_tag_lines)
                }
                None => loadable.get(name).map(|source| without_tag_lines(&source.text)),
            })
        });
        Ok(Self { environment, sources })
    }

    /// Renders one of the pack's templates.
    pub fn page(&self, path: &str, source: &Arc<Source>, context: Value) -> Result<Page, Diagnostic> {
        let rendered = self.environment.get_template(path).and_then(|template| template.render_with_spans(context));
        let (output, spans) = rendered.map_err(|error| self.diagnose(&error, source))?;
        let stretch = |span: &OutputSpan| Stretch {
            output: span.output_range(),
            source: self.sources.get(span.name()).unwrap_or(source).clone(),
            from: span.source_range(),
            is_literal: span.kind() == OutputSpanKind::Raw,
        };
        let stretches: Vec<_> = spans.iter().map(stretch).collect();
        for stretch in stretches.iter().filter(|stretch| !stretch.is_literal) {
            template_faults::refuse_ci_expression(&stretch.source, stretch.from.clone())?;
        }
        Ok(Page::rendered(source.clone(), output, stretches))
    }

    /// Renders one of gstack's templates: the harness's own if it has one, else the shared one.
    pub fn own(&self, harness: &str, name: &str, context: Value) -> Result<String, Diagnostic> {
        let special = format!("{harness}/{name}");
        let path = if embedded::TEMPLATES.contains(&special) { &special } else { name };
        let rendered =
            self.environment.get_template(&format!("{OWN}{path}")).and_then(|template| template.render(context));
        rendered
            .map_err(|error| Diagnostic::of_file(fault::TEMPLATE_ERROR, format!("templates/{path}"), error.to_string()))
    }

    /// Renders a template that is given as text. `name` is the file that a fault is reported in.
    pub fn text(&self, name: &str, template: &str, context: Value) -> Result<String, Diagnostic> {
        self.environment
            .render_named_str(name, &without_tag_lines(template), context)
            .map_err(|error| self.diagnose(&error, &Source::new(name, template)))
    }

    /// Renders a template in an adapter's folder.
    pub fn adapter_file(&self, adapter: &Adapter, file: &str, context: Value) -> Result<String, Diagnostic> {
        let name = adapter.shown(file);
        let missing =
            || Diagnostic::of_file(fault::TEMPLATE_ERROR, &name, format!("the adapter's template {name} is missing"));
        self.text(&name, adapter.files.get(file).ok_or_else(missing)?, context)
    }

    /// The names that a template uses, in any branch, and that nothing defines.
    pub fn undefined_names(&self, path: &str, context: &Value) -> Vec<String> {
        let used = self
            .environment
            .get_template(path)
            .map(|template| template.undeclared_variables(false))
            .unwrap_or_default();
        let is_defined = |name: &str| {
            self.environment.globals().any(|(global, _)| global == name)
                || context.get_attr(name).is_ok_and(|value| !value.is_undefined())
        };
        used.into_iter().filter(|name| !is_defined(name)).collect()
    }

    /// `page` is the source that was being rendered, which may have included the one at fault.
    fn diagnose(&self, outer: &Error, page: &Arc<Source>) -> Diagnostic {
        let causes = std::iter::successors(Some(outer), |&error| error.source()?.downcast_ref::<Error>());
        let error = causes.last().unwrap_or(outer);
        let source = error.name().and_then(|name| self.sources.get(name)).unwrap_or(page);
        template_faults::of_error(error, source)
    }
}

/// What every template sees.
pub fn context(adapter: &Adapter, setting: Setting, pack: &str, playbooks: &[&str]) -> Value {
    let has_own = |verb: &Verb| adapter.verbs.get(verb).is_some_and(|mapping| mapping.native.is_some());
    let capabilities: BTreeMap<_, _> = Verb::ALL.iter().map(|verb| (verb.name(), has_own(verb))).collect();
    let (name, title) = adapter.in_templates(setting.scope);
    minijinja::context! {
        harness => minijinja::context! { name, title, capabilities => Serde(capabilities) },
        pack => minijinja::context! {
            name => pack,
            prefix => adapter.item_prefix(pack),
            start => adapter.start(pack),
            playbooks => Serde(playbooks),
        },
        vars => Serde(setting.vars),
    }
}
