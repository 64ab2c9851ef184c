//! `gstack check`

use std::fmt::Write;

use anyhow::Result;
use camino::Utf8Path;

use super::Answer;
use super::ui::{self, BAD, BOLD, GOOD, WARN, paint};
use crate::adapter::Adapters;
use crate::check::cost::ROUTER_BUDGET;
use crate::check::{self, Findings, report, rules};
use crate::config::{Config, PackConfig, Places, Scope};
use crate::diagnostic::Severity;
use crate::error::{Faults, hinted};
use crate::files::{self, FileCache, shown};
use crate::install::{Store, request};
use crate::pack::{self, BUILT_IN, LoadOptions, Pack, PackSource, SPEC_FILE, Selection};
use crate::render::Setting;
use crate::text::{self, count};

/// Lint a pack, as it would be installed in every harness
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gstack check                        the pack here, else g
  gstack check ../skills --strict
  gstack check --explain broken-link")]
pub struct Args {
    /// A folder, or `g` [default: ./pack.toml, ./content/pack.toml, skills here, the packs in g-stack.toml, g]
    pack: Option<String>,
    #[command(flatten)]
    selection: Selection,
    /// How to print the findings
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Exit 1 on warnings too
    #[arg(long)]
    strict: bool,
    /// Print what a rule checks, and why
    #[arg(long, value_name = "RULE", exclusive = true)]
    explain: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn run(args: &Args) -> Result<Answer> {
    if let Some(name) = &args.explain {
        return explain(name);
    }
    let (names, findings) = Checker::new(args)?.check_all()?;
    match if args.json { Format::Json } else { args.format } {
        Format::Text => ui::print(&to_text(&names, &findings)?)?,
        Format::Json => ui::print_json(&report::json(&names, &findings))?,
    }
    Ok(Answer::yes_if(findings.count(Severity::Error) == 0 && (!args.strict || findings.diagnostics.is_empty())))
}

fn explain(name: &str) -> Result<Answer> {
    let unknown = || {
        hinted(format!("unknown rule `{name}`"), text::choices(name, "rules", rules::ALL.iter().map(|rule| rule.name)))
    };
    let rule = rules::ALL.iter().find(|rule| rule.name.eq_ignore_ascii_case(name)).ok_or_else(unknown)?;
    ui::print(&format!("{}\n\n{}", paint(BOLD, format!("## {}", rule.name)), rule.doc()))?;
    Ok(Answer::Yes)
}

struct Checker<'a> {
    args: &'a Args,
    places: Places,
    config: Config,
    adapters: Adapters,
}

impl<'a> Checker<'a> {
    fn new(args: &'a Args) -> Result<Self> {
        let places = Places::find()?;
        Ok(Self { args, config: Config::load(&places.project)?, adapters: Adapters::load()?, places })
    }

    fn check_all(&self) -> Result<(Vec<String>, Findings)> {
        let current = files::current_dir()?;
        let chosen = match &self.args.pack {
            Some(text) => Some(PackSource::parse(text, current)?),
            None => [current.into(), current.join("content")]
                .into_iter()
                .find(|folder| folder.join(SPEC_FILE).is_file())
                .map(PackSource::Folder),
        };
        if let Some(source) = chosen {
            return self.check_each(&[(source, None)]);
        }
        match self.check_each(&[(PackSource::Folder(current.into()), None)]) {
            Err(error) if error.is::<pack::NoSkill>() => {}
            result => return result,
        }
        let declared = request::declared_packs(&self.places.project, &self.config)?;
        let declared: Vec<_> = declared.into_iter().map(|(source, config)| (source, Some(config))).collect();
        self.check_each(if declared.is_empty() { &[(PackSource::BuiltIn, None)] } else { &declared })
    }

    fn check_each(&self, packs: &[(PackSource, Option<&PackConfig>)]) -> Result<(Vec<String>, Findings)> {
        let mut all = Findings::default();
        for (source, config) in packs {
            let findings = match self.check(source, *config).map_err(anyhow::Error::downcast) {
                Ok(findings) => findings,
                Err(Ok(Faults(diagnostics))) => Findings { diagnostics, ..Findings::default() },
                Err(Err(error)) => return Err(error),
            };
            all.diagnostics.extend(findings.diagnostics);
            all.costs.extend(findings.costs);
            all.skills += findings.skills;
        }
        Ok((packs.iter().map(|(source, _)| source.folder().map_or(BUILT_IN, shown).into()).collect(), all))
    }

    fn check(&self, source: &PackSource, declared: Option<&PackConfig>) -> Result<Findings> {
        let project = &self.places.project;
        // `g` is checked with the additions that the nearest scope would install it with.
        let site =
            if project.additions.is_dir() || self.config.install.is_some() { project } else { &self.places.user };
        let user_config = (site.scope == Scope::User).then(|| Config::load(site)).transpose()?;
        let mut vars = user_config.map(|config| config.vars).unwrap_or_default();
        vars.extend(self.config.vars.clone());
        let copies = source.folder().map(|root| self.copies(root)).unwrap_or_default();
        let options = LoadOptions {
            cache: &FileCache::empty(),
            selections: &[&declared.map(PackConfig::selection).unwrap_or_default(), &self.args.selection],
            name: declared.and_then(|config| config.name.as_deref()),
            additions: Some(&site.boundary.resolve(&site.additions)?),
            is_copy: &|folder| copies.contains(folder),
        };
        let pack = Pack::load(source, &options)?;
        if let Some(pattern) = pack.unmatched().first() {
            return Err(request::no_match(pattern));
        }
        // The user-scope router is the longer of the two.
        check::check(&pack, Setting { adapters: &self.adapters, scope: Scope::User, vars: &vars })
    }

    /// A damaged manifest is install's business; here it only means that no copy is known.
    fn copies(&self, root: &Utf8Path) -> std::collections::HashSet<String> {
        let of_scope = |site| {
            Store::of_scope(site, &self.adapters)
                .and_then(|store| Ok(request::copies(root, &store, &store.read_records()?)))
        };
        [&self.places.project, &self.places.user]
            .into_iter()
            .flat_map(|site| of_scope(site).unwrap_or_default())
            .collect()
    }
}

fn to_text(names: &[String], findings: &Findings) -> Result<String> {
    let mut text: String = findings.diagnostics.iter().map(ui::diagnostic).collect();
    for cost in &findings.costs {
        writeln!(text, "router for {}: {} of {ROUTER_BUDGET} bytes", cost.harness, cost.router.bytes)?;
    }
    let verdict = match (findings.count(Severity::Error), findings.count(Severity::Warning)) {
        (0, 0) => paint(GOOD, "no findings"),
        (errors, warnings) => paint(
            if errors > 0 { BAD } else { WARN },
            format!("{}, {}", count(errors, "error"), count(warnings, "warning")),
        ),
    };
    writeln!(text, "Checked {} ({}): {verdict}", paint(BOLD, names.join(", ")), count(findings.skills, "skill"))?;
    Ok(text)
}
