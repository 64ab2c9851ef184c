//! `gstack check`

mod findings;
mod text;

use anyhow::Result;
use text::to_text;

use super::ui::{self, BOLD, paint};
use super::{Answer, watch};
use crate::check::rules::{Level, Rule};
use crate::check::{self, Wanted, report, rules};
use crate::config::Places;
use crate::diagnostic::Severity;
use crate::error::hinted;
use crate::install::Effect;
use crate::ops;
use crate::ops::check::{Checked, Request};
use crate::pack::Selection;

/// Find broken links, bad headers and other faults in a pack
#[derive(clap::Args)]
#[command(after_help = "Exits 1 if it finds an error.

Examples:
  gstack check                        the pack here, else g
  gstack check ../skills --strict
  gstack check --explain broken-link")]
pub struct Args {
    /// A folder, a git URL, or `g` [default: ./pack.toml, ./content/pack.toml, skills here, the packs in g-stack.toml, a pack.toml above, g]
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
    /// Also print what each harness cannot express, or leaves out
    #[arg(long)]
    losses: bool,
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

impl Args {
    fn format(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }
}

pub fn run(args: &Args) -> Result<Answer> {
    match &args.explain {
        Some(name) => explain(name),
        None if args.watch => watch::run(&[args.pack.clone().unwrap_or_else(|| ".".into())], || check_once(args)),
        None => check_once(args),
    }
}

fn check_once(args: &Args) -> Result<Answer> {
    let request = Request {
        pack: args.pack.as_deref(),
        selection: &args.selection,
        wanted: Wanted {
            graph: args.graph,
            costs: args.cost || args.format() == Format::Json,
            skill_losses: args.losses,
        },
        effect: if args.fix { Effect::Write } else { Effect::ReadOnly },
        note: ui::note,
    };
    let places = Places::find()?;
    let Checked { names, findings } = ops::check::check(&places, &request)?;
    let (current_folder, total) = (&places.environment.current_folder, findings.diagnostics.len());
    if matches!(args.format(), Format::Sarif | Format::Github) && total > report::MOST_RESULTS {
        ui::note(&format!("of {total} findings, only {} are listed, errors first", report::MOST_RESULTS));
    }
    match args.format() {
        _ if args.graph => {
            ui::eprint(&to_text(&names, &findings, args)?);
            ui::print(&check::graph::to_mermaid(&findings.graph))?;
        }
        Format::Text => ui::print(&to_text(&names, &findings, args)?)?,
        Format::Json => ui::print_json(&report::json(&names, &findings))?,
        Format::Sarif => ui::print_json(&report::sarif(&findings, current_folder))?,
        Format::Github => ui::print(&report::github(&findings, current_folder))?,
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
        format!("{}\n\n{level}\n\n{}", paint(BOLD, format!("## {}", rule.name)), rule.doc())
    };
    ui::print(&match rules::find(name) {
        Some(rule) => page(rule),
        None if name == "all" => rules::ALL.iter().map(page).collect::<Vec<_>>().join("\n"),
        None => return Err(hinted(format!("unknown rule `{name}`"), rules::unknown_hint(name))),
    })?;
    Ok(Answer::Yes)
}
