//! What can keep one harness from starting an installed router.

use std::collections::BTreeSet;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::{Finding, read, sign_in, trust};
use crate::adapter::{Adapter, Quirk};
use crate::config::{Places, Scope};
use crate::files::{self, shown};
use crate::install::{Install, clash};
use crate::pack::{BUILT_IN, ENTRY_FILE};
use crate::text;

/// `installs` are those of every harness.
pub fn examine(adapter: &Adapter, places: &Places, installs: &[(Scope, Install)]) -> Result<Vec<Finding>> {
    let own: Vec<_> = installs.iter().filter(|(_, install)| install.harness == adapter.name).collect();
    let is_on_path = adapter.is_on_path(places);
    let mut findings = Vec::new();
    match (is_on_path, own.first()) {
        (false, None) => return Ok(findings),
        (false, Some((scope, _))) => findings.extend(not_on_path(adapter, *scope, installs)),
        (true, None) => findings.push(nothing_installed(adapter)),
        (true, Some(_)) => findings.push(readiness(adapter, places)),
    }
    findings.extend(copies(adapter, places, installs)?);
    if is_on_path && own.iter().any(|(scope, _)| *scope == Scope::Project) {
        findings.extend(missing_trust(adapter, places)?);
    }
    if is_on_path && let Some((scope, _)) = own.iter().find(|one| is_router(one, places)) {
        findings.extend(closed_sandbox(adapter, *scope, places)?);
    }
    Ok(findings)
}

/// `None` for a harness that has no program, such as an editor.
fn not_on_path(adapter: &Adapter, scope: Scope, installs: &[(Scope, Install)]) -> Option<Finding> {
    let message = format!("{} has an install, but `{}` is not on PATH", adapter.title, adapter.programs.first()?);
    let fix = format!("install it, or run `gstack uninstall --{} --harness {}`", scope.name(), adapter.name);
    let finding = Finding::problem("harness", message, fix);
    // A team's project covers harnesses that this member does not use.
    let uses_another = scope == Scope::Project && installs.iter().any(|(_, other)| other.harness != adapter.name);
    Some(if uses_another { finding.note() } else { finding })
}

fn nothing_installed(adapter: &Adapter) -> Finding {
    let message = format!("{} is on PATH, but nothing is installed for it", adapter.title);
    Finding::problem("harness", message, format!("run `gstack install --harness {}`", adapter.name)).note()
}

fn readiness(adapter: &Adapter, places: &Places) -> Finding {
    if let Some(signs) = &adapter.doctor.sign_in
        && !sign_in::is_shown(adapter, signs, places)
    {
        return Finding::problem("sign-in", format!("{} is not signed in", adapter.title), &signs.fix);
    }
    Finding::ok("harness", format!("{} is on PATH", adapter.title))
}

fn missing_trust(adapter: &Adapter, places: &Places) -> Result<Option<Finding>> {
    let Some(trust) = &adapter.doctor.trust else { return Ok(None) };
    if trust::is_given(trust, &adapter.root(places, Scope::User)?, places) {
        return Ok(None);
    }
    let message = format!("{} does not trust this project, so it skips the project's skills", adapter.title);
    Ok(Some(Finding::problem("trust", message, &trust.fix)))
}

/// The finding for a harness whose sandbox has no rule that lets `gstack` out. `scope` is that of the router's install.
fn closed_sandbox(adapter: &Adapter, scope: Scope, places: &Places) -> Result<Option<Finding>> {
    let Some(rules) = &adapter.doctor.sandbox_rules else { return Ok(None) };
    for rules_scope in [Scope::User, Scope::Project] {
        let mut files = files::entries(&adapter.root(places, rules_scope)?.join(&**rules));
        if files.any(|file| read(&file).is_some_and(|text| text.contains("\"gstack\""))) {
            return Ok(None);
        }
    }
    let message = format!("the sandbox of {} has no network, so `gstack spawn` fails in it", adapter.title);
    let install = format!("gstack install --{} --harness {} --extra allow", scope.name(), adapter.name);
    Ok(Some(Finding::problem("sandbox", message, format!("run `{install}`, or approve each call"))))
}

/// Whether an install is a router, which calls `gstack` as it runs.
pub fn is_router((scope, install): &(Scope, Install), places: &Places) -> bool {
    let root = places.site(*scope).base.join(&install.root);
    let is_one_compiled_skill = install.skills.len() == 1
        && install.skills.keys().all(|folder| is_compiled(&root.join(folder).join(ENTRY_FILE)));
    install.pack == BUILT_IN || is_one_compiled_skill
}

/// Whether a skill is a compiled router, which has a page for each harness beside its entry file.
fn is_compiled(entry_file: &Utf8Path) -> bool {
    entry_file.with_file_name("harnesses").is_dir()
}

/// Routers that the harness finds more than once.
fn copies(adapter: &Adapter, places: &Places, installs: &[(Scope, Install)]) -> Result<Vec<Finding>> {
    let folders = clash::visible_folders(adapter, places)?;
    let names: BTreeSet<_> = installs
        .iter()
        .filter(|one| is_router(one, places))
        .flat_map(|(_, install)| install.skills.keys())
        .map(|folder| files::split(folder).1)
        .collect();
    let mut findings = Vec::new();
    for name in names {
        let mut copies: Vec<(_, Utf8PathBuf)> = folders
            .iter()
            .map(|(scope, folder)| (*scope, folder.join(name).join(ENTRY_FILE)))
            .filter(|(_, path)| path.exists())
            .collect();
        // Links to one file are one copy.
        let mut seen = BTreeSet::new();
        copies.retain(|(_, path)| seen.insert(path.canonicalize_utf8().ok()));
        if copies.len() > 1 {
            findings.extend(duplicate(adapter, name, &copies));
        }
    }
    Ok(findings)
}

/// What comes of a harness finding several entry files for the router `name`. `None` if it makes no difference.
fn duplicate(adapter: &Adapter, name: &str, copies: &[(Scope, Utf8PathBuf)]) -> Option<Finding> {
    if adapter.quirks.contains(&Quirk::DuplicatesDisable) {
        let clash = clash::describe(adapter, name, copies);
        return Some(Finding::problem("duplicate", clash.message, clash.way_out));
    }
    let paths: Vec<_> = copies.iter().map(|(_, path)| path).collect();
    if paths.iter().all(|path| read(path) == read(paths[0])) {
        return None;
    }
    if paths.iter().any(|path| is_compiled(path))
        && let Some(foreign) = paths.iter().find(|path| !is_compiled(path))
    {
        let message = format!("{} may load {} in place of the router `{name}`", adapter.title, shown(foreign));
        return Some(Finding::problem("duplicate", message, "rename or remove that skill"));
    }
    let versions = text::count(paths.len(), "version");
    let paths = paths.iter().map(|path| shown(path)).collect::<Vec<_>>().join(", ");
    let message = format!("{} sees {versions} of `{name}`, and one shadows the rest: {paths}", adapter.title);
    let fix = "each works in any harness, so keep them all up to date, or uninstall one";
    Some(Finding::problem("duplicate", message, fix).note())
}
