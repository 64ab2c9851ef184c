//! `gstack init`

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use super::new::{require_name, write};
use super::{Answer, ui};
use crate::files::{self, shown};
use crate::ops::starters::{ItemKind, Starters};
use crate::pack::{ENTRY_FILE, SPEC_FILE};

/// Start a new pack
#[derive(clap::Args)]
#[command(after_help = "A plain collection holds separate skills and other items, and suits most uses.
A router pack is one skill that picks a playbook, a list of steps, for each task.

Examples:
  gstack init tools --plain            a plain collection with one skill
  gstack init kit --with rule,hook     the same, with a rule and a hook
  gstack init acme                     a router pack, started with /acme")]
pub struct Args {
    /// Where to start it
    #[arg(default_value = ".")]
    folder: Utf8PathBuf,
    /// The name of the router, or of the first skill [default: from the folder's]
    #[arg(long)]
    name: Option<String>,
    /// Start a plain collection, with one skill
    #[arg(long)]
    plain: bool,
    /// Start a plain collection that also has an item of each of these kinds
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    with: Vec<ItemKind>,
    /// Start a router pack [default]
    #[arg(long, conflicts_with_all = ["plain", "with"])]
    router: bool,
}

pub fn run(args: &Args) -> Result<Answer> {
    let folder = files::resolve(&files::current_dir()?.join(&args.folder))?;
    let words = folder.file_name().unwrap_or_default().to_lowercase();
    let words: Vec<_> = words.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = args.name.clone().unwrap_or_else(|| words.join("-"));
    require_name(&name).context("the pack needs a name: give one with --name")?;
    let mut starters = Starters::default();
    if args.plain || !args.with.is_empty() {
        starters.add_template(folder.join("skills").join(&name).join(ENTRY_FILE), "skill.md", &name)?;
    } else {
        starters.add_template(folder.join(SPEC_FILE), "pack.toml", &name)?;
        starters.add_template(folder.join("router.md"), "router.md", &name)?;
        starters.add_template(folder.join("playbooks/example.md"), "playbook.md", "example")?;
    }
    for kind in BTreeSet::from_iter(args.with.iter().copied()) {
        // A command may not share the skill's name, since users start both in the same way.
        let item_name = if kind == ItemKind::Command { format!("run-{name}") } else { name.clone() };
        starters.add_item(&folder, kind, &item_name)?;
    }
    write(starters)?;
    ui::note(&format!(
        "write with `gstack check {0} --watch` running, and try it with `gstack install --pack {0}`",
        shlex::try_quote(shown(&folder))?
    ));
    Ok(Answer::Yes)
}
