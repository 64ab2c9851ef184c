//! The lint pass: rules over a pack and over what it renders to in every harness.

mod collection;
pub mod cost;
mod document;
pub mod every_turn;
pub mod fix;
pub mod graph;
mod names;
mod reach;
pub mod report;
pub mod rules;
mod settings;
mod silencing;
mod targets;
mod unit;
mod vocabulary;

use anyhow::Result;
use cost::Cost;
use graph::Graph;
use rayon::prelude::*;
use unit::Unit;

use crate::diagnostic::{Diagnostic, Severity, fault};
use crate::pack::{Content, Pack, RouterPack, RuleSetting};
use crate::render::{Loss, RouterRenderer, Setting};

#[derive(Default)]
pub struct Findings {
    /// Sorted by file and position.
    pub diagnostics: Vec<Diagnostic>,
    /// One for each harness.
    pub costs: Vec<Cost>,
    pub losses: Vec<Losses>,
    pub skills: usize,
    /// How many commands, subagents, rules, servers and hooks were checked.
    pub items: usize,
    /// Empty unless it was asked for.
    pub graph: Graph,
}

/// What one harness cannot express of a pack.
pub struct Losses {
    pub harness: String,
    pub title: String,
    pub losses: Vec<Loss>,
}

impl Findings {
    pub fn absorb(&mut self, other: Self) {
        self.diagnostics.extend(other.diagnostics);
        self.costs.extend(other.costs);
        self.losses.extend(other.losses);
        self.skills += other.skills;
        self.items += other.items;
        self.graph.extend(other.graph);
    }

    /// Whether there is a skill, or a file that was meant for one.
    pub fn shows_a_skill(&self) -> bool {
        self.skills > 0 || self.diagnostics.iter().any(|diagnostic| diagnostic.rule == rules::MISNAMED_ENTRY)
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == severity).count()
    }
}

/// What is worked out only for the forms that show it.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub graph: bool,
    /// Without this, only what the budget of a router needs is measured.
    pub costs: bool,
    pub skill_losses: bool,
}

/// `spec_file` is the pack's `pack.toml`, as it is shown.
pub fn check(pack: &Pack, spec_file: &str, setting: Setting, wanted: Wanted) -> Result<Findings> {
    let mut findings = match &pack.content {
        Content::Plain(collection) => collection::check(pack, collection, setting, wanted)?,
        Content::Router(router) => check_router(pack, router, setting, wanted)?,
    };
    findings.diagnostics.extend(pack.faults.iter().cloned());
    findings.diagnostics.extend(check_spec(pack, spec_file, setting));
    fn order(diagnostic: &Diagnostic) -> impl Ord {
        (&diagnostic.source.name, diagnostic.span.start, diagnostic.rule, &diagnostic.message)
    }
    findings.diagnostics.sort_by(|a, b| order(a).cmp(&order(b)));
    findings.diagnostics.dedup_by(|a, b| order(a) == order(b));
    Ok(findings)
}

fn check_spec(pack: &Pack, spec_file: &str, setting: Setting) -> Vec<Diagnostic> {
    let invalid = |message: String| Diagnostic::of_file(fault::INVALID_CONFIG, spec_file, message);
    let mut found = Vec::new();
    for (name, level) in &pack.rules {
        match rules::find(name) {
            None => found.push(invalid(format!("rules: unknown rule `{name}`")).help(rules::unknown_hint(name))),
            Some(rule) if rule.stops_an_install() && !matches!(level, RuleSetting::Error) => {
                let fault = invalid(format!("rules: `{name}` cannot be silenced, since it stops an install"));
                found.push(fault.help("remove that line; `skip` leaves a skill out").warning());
            }
            Some(_) => {}
        }
    }
    for name in pack.harnesses.iter().filter(|name| setting.adapters.find(name).is_none()) {
        found.push(invalid(format!("harnesses: unknown harness `{name}`")).help(setting.adapters.hint(name)).warning());
    }
    found
}

fn check_router(pack: &Pack, router: &RouterPack, setting: Setting, wanted: Wanted) -> Result<Findings> {
    let renderer = RouterRenderer::new(router, setting)?;
    let check_harness = |adapter| {
        let rendered = renderer.render(adapter)?;
        let unit = Unit::of_router(router, &renderer, &rendered, adapter, setting.adapters);
        let mut found = check_unit(&unit, pack, wanted);
        found.diagnostics.extend(rendered.faults.iter().cloned());
        Ok(found)
    };
    let mut findings = Findings { skills: 1, ..Findings::default() };
    let harnesses = setting.adapters.among(&pack.harnesses);
    for found in harnesses.into_par_iter().map(check_harness).collect::<Result<Vec<_>>>()? {
        findings.absorb(found);
    }
    // Every harness defines the same names, so any one of them shows which are undefined.
    if let Some(adapter) = setting.adapters.iter().next() {
        findings.diagnostics.extend(renderer.undefined_names(adapter));
    }
    Ok(findings)
}

fn check_unit(unit: &Unit, pack: &Pack, wanted: Wanted) -> Findings {
    let mut findings = Findings { diagnostics: rules::run(unit, &pack.rules), ..Findings::default() };
    if wanted.graph && unit.page_kind().is_none() {
        findings.graph = graph::of_unit(unit);
    }
    if let Some(router) = unit.router() {
        let playbooks = if wanted.costs { cost::of_playbooks(unit, router.pack) } else { Vec::new() };
        findings.costs.push(Cost { playbooks, ..router.cost.clone() });
    }
    findings
}
