//! The lint pass: rules over a pack and over what it renders to in every harness.

pub mod cost;
pub mod report;
pub mod rules;
mod unit;

use anyhow::Result;
use rayon::prelude::*;

use crate::diagnostic::{Diagnostic, Severity};
use crate::pack::{Content, Pack};
use crate::render::{RouterRenderer, Setting};
use cost::Cost;
use unit::Unit;

#[derive(Default)]
pub struct Findings {
    /// Sorted by file and position.
    pub diagnostics: Vec<Diagnostic>,
    /// For each harness.
    pub costs: Vec<Cost>,
    pub skills: usize,
}

impl Findings {
    pub fn count(&self, severity: Severity) -> usize {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == severity).count()
    }
}

pub fn check(pack: &Pack, setting: Setting) -> Result<Findings> {
    let mut findings = Findings { diagnostics: pack.faults.clone(), ..Findings::default() };
    match &pack.content {
        Content::Plain(collection) => {
            let check_skill = |skill| Ok(rules::run(&Unit::of_skill(collection, skill, setting.adapters)?));
            findings.diagnostics.extend(
                collection.skills.par_iter().map(check_skill).collect::<Result<Vec<_>>>()?.into_iter().flatten(),
            );
            findings.skills = collection.skills.len();
        }
        Content::Router(router) => {
            let renderer = RouterRenderer::new(router, setting)?;
            let check_harness = |adapter| {
                let rendered = renderer.render(adapter)?;
                let unit = Unit::of_router(router, &renderer, &rendered, adapter, setting.adapters);
                Ok(([rules::run(&unit), rendered.faults.clone()].concat(), unit.into_cost()))
            };
            for (diagnostics, cost) in setting.adapters.par_iter().map(check_harness).collect::<Result<Vec<_>>>()? {
                findings.diagnostics.extend(diagnostics);
                findings.costs.extend(cost);
            }
            findings
                .diagnostics
                .extend(setting.adapters.iter().take(1).flat_map(|adapter| renderer.undefined_names(adapter)));
            findings.skills = 1;
        }
    }
    fn order(diagnostic: &Diagnostic) -> impl Ord {
        (&diagnostic.source.name, diagnostic.span.start, diagnostic.rule, &diagnostic.message)
    }
    findings.diagnostics.sort_by(|a, b| order(a).cmp(&order(b)));
    findings.diagnostics.dedup_by(|a, b| order(a) == order(b));
    Ok(findings)
}
