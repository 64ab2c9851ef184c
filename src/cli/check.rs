//! `gstack check`

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use camino::Utf8Path;
use rayon::prelude::*;

use super::ui::{self, BAD, BOLD, GOOD, WARN, paint};
use super::{Answer, watch};
use crate::adapter::Adapters;
use crate::check::cost::{Cost, ROUTER_BUDGET, Size};
use crate::check::rules::{Level, Rule};
use crate::check::{self, Findings, report, rules};
use crate::config::{Config, PackConfig, Places, Scope};
use crate::diagnostic::Severity;
use crate::error::{Faults, hinted};
use crate::files::{self, FileCache, shown};
use crate::install::pins::{Pinning, Pins};
use crate::install::{Store, packs};
use crate::pack::{self, LoadOptions, Pack, PackSource, Selection};
use crate::render::Setting;
use crate::text::count;

/// Lint a pack, as it would be installed in every harness
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gstack check                        the pack here, else g
  gstack check ../skills --strict
  gstack check --explain broken-link")]
pub struct Args {
    /// A folder, a git URL, or `g` [default: ./pack.toml, ./content/pack.toml, skills here, the packs in g-stack.toml, g]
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
    /// Make the repairs that are sure to be right
    #[arg(long)]
    fix: bool,
    /// Check again whenever a file is saved
    #[arg(long)]
    watch: bool,
    /// Also print what the pack costs a model's context, in each harness
    #[arg(long)]
    cost: bool,
    /// Print the pack's links as a Mermaid flowchart; findings go to stderr
    #[arg(long, conflicts_with_all = ["format", "json"])]
    graph: bool,
    /// Print what a rule checks, and why; `all` prints every rule
    #[arg(long, value_name = "RULE", exclusive = true)]
    explain: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    Github,
}

/// One repair can uncover another, such as a quoted boolean behind a misspelt key.
const FIX_ROUNDS: usize = 5;

pub fn run(args: &Args) -> Result<Answer> {
    match &args.explain {
        Some(name) => explain(name),
        None if args.watch => watch::run(&[args.pack.clone().unwrap_or_else(|| ".".into())], || check_once(args)),
        None => check_once(args),
    }
}

fn check_once(args: &Args) -> Result<Answer> {
    let checker = Checker::new(args)?;
    let (mut names, mut findings) = checker.check_all()?;
    for _ in (0..FIX_ROUNDS).take_while(|_| args.fix) {
        let changed = check::fix::apply(&findings.diagnostics)?;
        if changed.is_empty() {
            break;
        }
        changed.iter().for_each(|file| ui::note(&format!("fixed {file}")));
        (names, findings) = checker.check_all()?;
    }
    match if args.json { Format::Json } else { args.format } {
        _ if args.graph => {
            ui::eprint(&to_text(&names, &findings, args.cost)?);
            ui::print(&check::graph::to_mermaid(&findings.graph))?;
        }
        Format::Text => ui::print(&to_text(&names, &findings, args.cost)?)?,
        Format::Json => ui::print_json(&report::json(&names, &findings))?,
        Format::Sarif => ui::print_json(&report::sarif(&findings))?,
        Format::Github => ui::print(&report::github(&findings))?,
    }
    Ok(Answer::yes_if(findings.count(Severity::Error) == 0 && (!args.strict || findings.diagnostics.is_empty())))
}

fn explain(name: &str) -> Result<Answer> {
    let page = |rule: &Rule| {
        let level = match rule.level {
            Level::Error => "An error.",
            Level::Warning => "A warning.",
            Level::ErrorInRouter => "An error in a router pack, a warning in a plain collection.",
        };
        format!("{}\n\n{}\n{level}\n", paint(BOLD, format!("## {}", rule.name)), rule.doc())
    };
    ui::print(&match rules::find(name) {
        Some(rule) => page(rule),
        None if name == "all" => rules::ALL.iter().map(page).collect::<Vec<_>>().join("\n"),
        None => return Err(hinted(format!("unknown rule `{name}`"), rules::unknown_hint(name))),
    })?;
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
        Ok(Self { args, config: Config::load(&places.project)?, adapters: Adapters::load(&places.user)?, places })
    }

    fn check_all(&self) -> Result<(Vec<String>, Findings)> {
        let current = files::current_dir()?;
        let chosen = match &self.args.pack {
            Some(text) => Some(PackSource::parse(text, current)?),
            None => pack::spec_folder(current).map(PackSource::Folder),
        };
        if let Some(source) = chosen {
            return self.check_each(&[(source, None)]);
        }
        match self.check_each(&[(PackSource::Folder(current.into()), None)]) {
            Err(error) if error.is::<pack::NoSkill>() => {}
            result => return result,
        }
        let declared = packs::declared_packs(&self.places.project, &self.config)?;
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
            all.absorb(findings);
        }
        Ok((
            packs
                .iter()
                .map(|(source, _)| {
                    source.folder().map_or_else(|| source.id(&self.places.project), |folder| shown(folder).into())
                })
                .collect(),
            all,
        ))
    }

    fn check(&self, source: &PackSource, declared: Option<&PackConfig>) -> Result<Findings> {
        let project = &self.places.project;
        // `g` is checked with the additions that the nearest scope would install it with.
        let site =
            if project.additions.is_dir() || self.config.install.is_some() { project } else { &self.places.user };
        let user_config = (site.scope == Scope::User).then(|| Config::load(site)).transpose()?;
        let mut vars = user_config.map(|config| config.vars).unwrap_or_default();
        vars.extend(self.config.vars.clone());
        let pins = Pins::load(project, &self.places.user, Pinning::Add, false, ui::note)?;
        let folder = packs::folder_of(source, &pins, declared.is_some())?;
        let copies = folder.as_deref().map(|root| self.copies(root)).unwrap_or_default();
        let options = LoadOptions {
            cache: &FileCache::empty(),
            selections: &[&packs::selection_of(declared), &self.args.selection],
            name: declared.and_then(|config| config.name.as_deref()),
            additions: Some(&site.boundary.resolve(&site.additions)?),
            is_copy: &|folder| copies.contains(folder),
        };
        let pack = Pack::load(folder.as_deref(), &options)?;
        pack.notes.iter().filter(|note| note.contains(pack::ENTRY_FILE)).for_each(|note| ui::note(note));
        if let Some(pattern) = pack.unmatched().first() {
            return Err(packs::no_match(pattern));
        }
        // The user-scope router is the longer of the two.
        let mut findings = check::check(
            &pack,
            Setting { adapters: &self.adapters, scope: Scope::User, vars: &vars },
            self.args.graph,
        )?;
        // A fetched pack's files are the cache's, and must stay as they were pinned.
        findings
            .diagnostics
            .iter_mut()
            .filter(|_| matches!(source, PackSource::Git(_)))
            .for_each(|diagnostic| diagnostic.fix = None);
        Ok(findings)
    }

    /// A damaged manifest is install's business; here it only means that no copy is known.
    fn copies(&self, root: &Utf8Path) -> std::collections::HashSet<String> {
        let of_scope = |site| {
            Store::of_scope(site, &self.adapters)
                .and_then(|store| Ok(packs::copies(root, &store, &store.read_records()?)))
        };
        [&self.places.project, &self.places.user]
            .into_iter()
            .flat_map(|site| of_scope(site).unwrap_or_default())
            .collect()
    }
}

fn cost_tables(costs: &[Cost]) -> String {
    let cell =
        |size: Size| if size.bytes == 0 { String::new() } else { format!("{} B, ~{} tokens", size.bytes, size.tokens) };
    let loaded = costs.iter().map(|cost| [cost.harness.clone(), cell(cost.every_turn), cell(cost.router)]);
    let mut playbooks: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (harness, playbook) in
        costs.iter().flat_map(|cost| cost.playbooks.iter().map(|playbook| (cost.harness.as_str(), playbook)))
    {
        let row = (playbook.name.clone(), cell(playbook.size), playbook.files.len());
        playbooks.entry(row).or_default().push(harness);
    }
    let row = |((name, size, files), harnesses): (_, Vec<_>)| {
        [
            name,
            size,
            format!("{files}"),
            if harnesses.len() == costs.len() { "all".into() } else { harnesses.join(", ") },
        ]
    };
    let has_playbooks = !playbooks.is_empty();
    let playbooks =
        ui::table(["PLAYBOOK", "WITH ALL IT LINKS TO", "FILES", "HARNESSES"], playbooks.into_iter().map(row)) + "\n";
    ui::table(["HARNESS", "EVERY TURN", "ON STARTING THE ROUTER"], loaded)
        + "\n"
        + if has_playbooks { &playbooks } else { "" }
}

fn to_text(names: &[String], findings: &Findings, shows_cost: bool) -> Result<String> {
    let mut text: String = findings.diagnostics.par_iter().map(ui::diagnostic).collect();
    if shows_cost {
        text += &cost_tables(&findings.costs);
    }
    if let Some(largest) =
        findings.costs.iter().filter(|cost| cost.router.bytes > 0).max_by_key(|cost| cost.router.bytes)
    {
        writeln!(text, "Largest router: {} of {ROUTER_BUDGET} bytes, for {}", largest.router.bytes, largest.harness)?;
    }
    match findings.diagnostics.iter().filter(|diagnostic| diagnostic.fix.is_some()).count() {
        0 => {}
        fixable => writeln!(text, "--fix can repair {}", count(fixable, "finding"))?,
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
