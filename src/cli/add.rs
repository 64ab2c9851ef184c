//! `gstack add`

use std::collections::BTreeMap;
use std::io::{BufRead, IsTerminal};

use anyhow::{Context, Result, bail};

use super::scope::{ConflictArgs, ReportArgs, ScopeArgs, TrustArgs, effect};
use super::{Answer, plan_report, ui};
use crate::ops::add::{Addition, add};
use crate::ops::{Operation, Request};
use crate::pack::{Collection, Selection};
use crate::text::{count, printable};

/// Install a pack, and list it in the config
#[derive(clap::Args)]
#[command(after_help = "The config is g-stack.toml in a project, or your own config.toml.

Examples:
  gstack add ../skills --project                            for this project alone
  gstack add ../skills --only pdf                           one skill, and those that it needs
  gstack add https://example.org/team/tools.git#v2 --user   a tag of a repository")]
pub struct Args {
    /// A folder, `owner/repo[/path]` on GitHub, a git URL, a GitHub or GitLab page, a pack's name, or `g`. `#REV` picks a branch, tag or commit
    source: String,
    #[command(flatten)]
    selection: Selection,
    /// Give the pack this short name. A router is installed under it too
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,
    /// Install an item under another name; repeat for several
    #[arg(long, value_name = "OLD=NEW", value_parser = parse_rename)]
    rename: Vec<(String, String)>,
    /// Add it for this harness; repeat for several [default: the config's, else those on PATH]
    #[arg(long, value_name = "H", value_delimiter = ',')]
    harness: Vec<String>,
    #[command(flatten)]
    scope: ScopeArgs,
    /// List each file's action, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    conflicts: ConflictArgs,
    #[command(flatten)]
    trust: TrustArgs,
    #[command(flatten)]
    report: ReportArgs,
}

fn parse_rename(text: &str) -> Result<(String, String)> {
    let (old, new) = text.split_once('=').context("write it as OLD=NEW")?;
    Ok((old.trim().into(), new.trim().into()))
}

pub fn run(args: &Args) -> Result<Answer> {
    let can_ask = !args.report.json && std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
    let addition = Addition {
        source: args.source.clone(),
        selection: args.selection.clone(),
        name: args.name.clone(),
        rename: args.rename.clone(),
        choose: if can_ask { Some(choose_plugins) } else { None },
    };
    let request = Request {
        harnesses: args.harness.clone(),
        on_conflict: args.conflicts.chosen(),
        merging: args.conflicts.merging(),
        trust: args.trust.chosen(),
        ask: super::consent::ask,
        ..Request::new(Operation::Install, effect(args.dry_run))
    };
    let mut context = args.scope.context()?;
    let site = context.site().clone();
    plan_report::show_result(&site, &request, add(&mut context, &addition, request.clone()), &args.report)
}

/// Lists the plugins by number, and reads the user's choice.
fn choose_plugins(collection: &Collection) -> Result<Vec<String>> {
    let mut sizes = BTreeMap::new();
    for plugin in collection.offers().iter().filter_map(|offer| offer.plugin) {
        *sizes.entry(plugin).or_insert(0) += 1;
    }
    let names: Vec<_> = sizes.keys().copied().collect();
    for (number, (name, size)) in (1..).zip(&sizes) {
        ui::eprint(&format!("{number:>4}  {} ({})\n", printable(name), count(*size, "item")));
    }
    ui::eprint("Which plugins? Give their numbers or names, or `all`: ");
    let mut answer = String::new();
    std::io::stdin().lock().read_line(&mut answer)?;
    let words: Vec<_> = answer.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty()).collect();
    match words[..] {
        [] => bail!("no plugin was chosen, so nothing was added"),
        [word] if word.eq_ignore_ascii_case("all") => Ok(Vec::new()),
        _ => {
            let numbered = |word: &str| names.get(word.parse::<usize>().ok()?.checked_sub(1)?).copied();
            Ok(words.iter().map(|word| numbered(word).unwrap_or(word).into()).collect())
        }
    }
}
