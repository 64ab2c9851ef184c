use std::collections::HashSet;

use camino::Utf8Path;

use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;
use crate::files::{self, shown};
use crate::limits;
use crate::pack::{Collection, ENTRY_FILE, Header, Kind, is_about_its_folder, markdown};

rule! {
    /// A file or a folder looks like a plugin's items, but lies where they are not read.
    ///
    /// Nothing of it is installed. Examples are `command/` for `commands/`, `mcp.json` for `.mcp.json`, and a skill that
    /// has no folder of its own.
    ///
    /// Bad, in `subagents/scout.md`:
    ///
    /// ```markdown
    /// ---
    /// description: Finds where something is defined.
    /// ---
    /// Search the project.
    /// ```
    ///
    /// Good, in `agents/scout.md`:
    ///
    /// ```markdown
    /// ---
    /// description: Finds where something is defined.
    /// ---
    /// Search the project.
    /// ```
    name: "misplaced-item", Warning, check
}

/// Where people put each kind by mistake, and where it belongs. Both are from the plugin's folder.
const SLIPS: [(Kind, &str, &str); 7] = [
    (Kind::Command, "command", "commands"),
    (Kind::Agent, "agent", "agents"),
    (Kind::Agent, "subagents", "agents"),
    (Kind::Agent, "sub-agents", "agents"),
    (Kind::Rule, "rule", "rules"),
    (Kind::Mcp, "mcp.json", ".mcp.json"),
    (Kind::Hook, "hooks.json", "hooks/hooks.json"),
];

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    let Some(collection) = unit.layout() else { return };
    let mut report = |path: &Utf8Path, kind: Kind, right_place: &str| {
        let message = format!("no {} is read from here", kind.noun());
        found.push(Diagnostic::of_file(RULE.name, shown(path), message).help(format!("move it to `{right_place}`")));
    };
    let loaded_files = loaded_files(collection);
    for plugin in &collection.plugins {
        let folder = collection.root.join(&plugin.folder);
        for (kind, slip, right_place) in SLIPS {
            let path = folder.join(slip);
            let first_file = if path.is_file() {
                Some(path)
            } else {
                files::entries(&path).filter(|page| looks_like(kind, page)).min()
            };
            if let Some(file) = first_file
                && !folder.join(right_place).exists()
                && !loaded_files.contains(file.as_str())
            {
                report(&file, kind, right_place);
            }
        }
        for page in files::entries(&folder.join("skills")).filter(|page| looks_like(Kind::Skill, page)) {
            if page.file_name() != Some(ENTRY_FILE) && !loaded_files.contains(page.as_str()) {
                report(&page, Kind::Skill, &format!("skills/{}/{ENTRY_FILE}", page.file_stem().unwrap_or_default()));
            }
        }
    }
}

/// A manifest can name any place for its items.
fn loaded_files(collection: &Collection) -> HashSet<String> {
    collection.items.iter().map(|item| files::join(collection.root.as_str(), &item.path)).collect()
}

/// Any page can be a command or a rule, but a skill or a subagent has a description.
fn looks_like(kind: Kind, path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let is_a_page = markdown::is_markdown(name) && !is_about_its_folder(name) && path.is_file();
    is_a_page && (matches!(kind, Kind::Command | Kind::Rule) || has_a_description(path))
}

fn has_a_description(page: &Utf8Path) -> bool {
    let bytes = files::read_bounded(page, limits::PAGE_BYTES).unwrap_or_default();
    Header::parse(page.as_str(), &bytes).is_ok_and(|header| header.get("description").is_some())
}
