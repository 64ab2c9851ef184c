//! `gstack list`

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;

use super::Answer;
use super::scope::{ScopeArgs, note_project_install};
use super::ui::{self, BOLD, DIM, paint};
use crate::config::Scope;
use crate::ops::list::{self, ListedItem, ListedPack, Listing};
use crate::pack::shown_id;
use crate::text::{self, count, printable};

/// How much of a description a line shows.
const DESCRIPTION_BYTES: usize = 80;

/// Show the installed packs, or what a source offers
#[derive(clap::Args)]
#[command(
    after_help = "It also shows how many tokens each pack adds to every turn, and the items that belong to no pack.

Examples:
  gstack list
  gstack list ../skills   what you could add from there"
)]
pub struct Args {
    /// A folder, `owner/repo` or a git URL to look into [default: show what is installed]
    source: Option<String>,
    #[command(flatten)]
    scope: ScopeArgs,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<Answer> {
    let context = args.scope.context()?;
    let listing = match &args.source {
        Some(source) => list::offered(&context, source)?,
        None => list::installed(&context)?,
    };
    for note in &listing.notes {
        ui::note(note);
    }
    if args.json {
        ui::print_json(&listing)?;
    } else if args.source.is_some() {
        ui::print(&offered(&listing.packs[0], listing.scope)?)?;
    } else {
        ui::print(&installed(&listing)?)?;
    }
    if args.source.is_none() {
        note_project_install(&context, "list");
    }
    Ok(Answer::Yes)
}

fn installed(listing: &Listing) -> Result<String> {
    let mut text = String::new();
    for pack in &listing.packs {
        text += &heading(pack, listing.scope);
        if pack.harnesses.is_empty() {
            writeln!(text, "  not installed yet: run `gstack install`")?;
            continue;
        }
        writeln!(text, "  for {}", printable(&pack.harnesses.join(", ")))?;
        text += &cost(pack);
        for of_one_kind in pack.items.chunk_by(|a, b| a.kind == b.kind) {
            let name =
                |item: &ListedItem| format!("{}{}", item.name, if item.waiting { " (waits for approval)" } else { "" });
            let names: Vec<_> = of_one_kind.iter().map(name).collect();
            writeln!(text, "  {}: {}", count(names.len(), of_one_kind[0].kind.noun()), printable(&names.join(", ")))?;
        }
    }
    if listing.packs.is_empty() {
        writeln!(text, "No pack is installed in {} scope.", listing.scope.name())?;
    }
    if !listing.unmanaged.is_empty() {
        let rows = listing.unmanaged.iter().map(|item| [item.kind.noun().into(), item.name.clone(), item.path.clone()]);
        write!(text, "\n{}", ui::table(["Unmanaged", "Name", "Where"], rows))?;
    }
    Ok(text)
}

fn offered(pack: &ListedPack, scope: Scope) -> Result<String> {
    let mut by_plugin: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for item in &pack.items {
        by_plugin.entry(&item.plugin).or_default().push(item);
    }
    let mut text = heading(pack, scope) + &cost(pack);
    for (plugin, items) in by_plugin {
        let title = plugin.as_ref().map_or_else(|| "Name".into(), |plugin| format!("Plugin {plugin}"));
        let row = |item: &ListedItem| {
            let description = text::cut(item.description.as_deref().unwrap_or_default(), DESCRIPTION_BYTES);
            [item.name.clone(), item.kind.noun().into(), description]
        };
        write!(text, "\n{}", ui::table([&title, "Kind", "Description"], items.into_iter().map(row)))?;
    }
    Ok(text)
}

fn heading(pack: &ListedPack, scope: Scope) -> String {
    let commit = pack.commit.as_ref().map(|commit| format!(" at {commit:.12}")).unwrap_or_default();
    format!("{} {}\n", paint(BOLD, &pack.name), paint(DIM, format!("from {}{commit}", shown_id(&pack.source, scope))))
}

fn cost(pack: &ListedPack) -> String {
    let costs: Vec<_> = pack.every_turn.iter().map(|(harness, size)| format!("{} in {harness}", size.tokens)).collect();
    if costs.is_empty() {
        String::new()
    } else {
        format!("  tokens on every turn: about {}\n", printable(&costs.join(", ")))
    }
}
