//! `gstack new`

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::scope::ScopeArgs;
use super::{Answer, ui};
use crate::config::{Places, Scope, read_toml};
use crate::embedded;
use crate::error::hinted;
use crate::files::{self, Boundary, shown};
use crate::ops::starters::{ItemKind, Starters, Written};
use crate::pack::{self, ENTRY_FILE, PackSpec, SPEC_FILE};

/// Add a skill, a command or another item to a pack
#[derive(clap::Args)]
#[command(
    after_help = "Playbooks, roles and principles are parts of a router pack. With --user or --project, the new part
joins the built-in pack g.

Examples:
  gstack new hook greet                   in the plain collection here
  gstack new playbook release             in the router pack here
  gstack new playbook release --project   joins g in this project
  gstack new role explorer --user         starts from g's own, and replaces it"
)]
pub struct Args {
    /// What to add; `agent` is a subagent, and `mcp` an MCP server
    kind: Kind,
    /// Its name, such as `release-notes`
    name: String,
    /// The pack's folder [default: the pack here]
    #[arg(long, value_name = "DIR", conflicts_with_all = ["user", "project"])]
    pack: Option<Utf8PathBuf>,
    #[command(flatten)]
    scope: ScopeArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Kind {
    Skill,
    Command,
    #[value(alias = "subagent")]
    Agent,
    Rule,
    Hook,
    Mcp,
    Playbook,
    Role,
    Principle,
}

pub fn run(args: &Args) -> Result<Answer> {
    let name = &args.name;
    require_name(name)?;
    let (path, template) = match args.kind {
        Kind::Playbook => (format!("playbooks/{name}.md"), "playbook.md"),
        Kind::Skill => (format!("skills/{name}/{ENTRY_FILE}"), "skill.md"),
        Kind::Role => (format!("roles/{name}.md"), "role.md"),
        Kind::Principle => (format!("principles/{name}.md"), "principle.md"),
        Kind::Command => return add_item(args, ItemKind::Command),
        Kind::Agent => return add_item(args, ItemKind::Agent),
        Kind::Rule => return add_item(args, ItemKind::Rule),
        Kind::Hook => return add_item(args, ItemKind::Hook),
        Kind::Mcp => return add_item(args, ItemKind::Mcp),
    };
    if let Some(scope) = args.scope.chosen() {
        return add_to_g(args, scope, &path, template);
    }

    let (folder, spec) = pack_meant(args)?;
    if spec.router.is_none() && args.kind != Kind::Skill {
        return Err(hinted(
            format!("{} is not a router pack", shown(&folder)),
            "start one with `gstack init`, or add to g with --user or --project",
        ));
    }
    let mut starters = Starters::default();
    starters.add_template(folder.join(&path), template, name)?;
    write(starters)?;
    if spec.router.is_some() {
        say_how_to_reach(args.kind, name, &path);
    }
    Ok(Answer::Yes)
}

/// Starts a file among the scope's additions to `g`. One that replaces a file of `g` starts as a copy of that.
fn add_to_g(args: &Args, scope: Scope, path: &str, template: &str) -> Result<Answer> {
    let places = Places::find()?;
    let site = places.site(scope);
    let file = site.boundary.resolve(&site.additions.join(path))?;
    let mut starters = Starters::default();
    if let Some(own) = embedded::CONTENT.get_file(path).and_then(|file| file.contents_utf8()) {
        starters.add_file(file, own.into())?;
        write(starters)?;
        ui::note("this is a copy of g's own, which it replaces");
    } else {
        starters.add_template(file, template, &args.name)?;
        write(starters)?;
        say_how_to_reach(args.kind, &args.name, path);
    }
    ui::note(&format!("`gstack install --{}` puts it to use", scope.name()));
    Ok(Answer::Yes)
}

/// The folder of `--pack`, else of the nearest pack around the current folder, else that folder itself.
fn pack_meant(args: &Args) -> Result<(Utf8PathBuf, PackSpec)> {
    let current = files::current_dir()?;
    let as_pack =
        |folder: &Utf8Path| if pack::has_manifest(folder) { Some(folder.into()) } else { pack::spec_folder(folder) };
    let folder = match &args.pack {
        Some(pack) => current.join(pack),
        None => current.ancestors().find_map(as_pack).unwrap_or_else(|| current.into()),
    };
    let spec = read_toml(&folder.join(SPEC_FILE), &Boundary::None)?.unwrap_or_default();
    Ok((folder, spec))
}

fn add_item(args: &Args, kind: ItemKind) -> Result<Answer> {
    let (folder, spec) = pack_meant(args)?;
    if args.scope.chosen().is_some() || spec.router.is_some() {
        return Err(hinted(
            "a router pack holds only playbooks, skills, roles and principles",
            "start a plain collection with `gstack init FOLDER --plain`, and name it with --pack",
        ));
    }
    let mut starters = Starters::default();
    starters.add_item(&folder, kind, &args.name)?;
    write(starters)?;
    Ok(Answer::Yes)
}

fn say_how_to_reach(kind: Kind, name: &str, path: &str) {
    match kind {
        Kind::Playbook => ui::note("the router lists it by its description"),
        Kind::Role => ui::note(&format!("use it in a playbook's step with {{{{ spawn(\"{name}\") }}}}")),
        _ => ui::note(&format!("link to it from a playbook's step with [{name}](../{path})")),
    }
}

pub fn require_name(name: &str) -> Result<()> {
    if !pack::is_valid_name(name) {
        return Err(hinted(
            format!("`{name}` is not a valid name"),
            "choose one of up to 64 lower-case letters, digits and single hyphens",
        ));
    }
    Ok(())
}

/// Writes the files, and prints a line for each.
pub fn write(starters: Starters) -> Result<()> {
    for written in starters.write()? {
        let (verb, path) = match &written {
            Written::Created(path) => ("created", path),
            Written::Updated(path) => ("updated", path),
        };
        ui::print(&format!("{} {}\n", ui::paint(ui::GOOD, verb), crate::text::printable(shown(path))))?;
    }
    Ok(())
}
