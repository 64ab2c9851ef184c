//! Harnesses load each other's folders, and some start neither of two skills with one name.

use std::collections::BTreeSet;

use anyhow::Result;
use camino::Utf8PathBuf;

use super::{Action, Plan, Records, Store, Target};
use crate::adapter::{Adapter, Quirk};
use crate::config::{Places, Scope};
use crate::files::{self, shown};
use crate::pack::ENTRY_FILE;

pub struct Clash {
    pub message: String,
    pub way_out: String,
    /// Whether the plan would make it, rather than find it.
    pub is_new: bool,
}

/// Where such a harness reads another's copy of a pack anyway, it gets only the skills that the copy lacks.
pub fn share_copies(store: &Store, records: &Records, targets: &mut [Target]) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for at in 0..targets.len() {
        let (adapter, install) = (store.adapters.get(&targets[at].install.harness)?, &targets[at].install);
        if !adapter.quirks.contains(&Quirk::DuplicatesDisable) || targets[at].tree.files.is_empty() {
            continue;
        }
        let scanned: Vec<_> =
            adapter.skill_folders(store.site)?[1..].iter().filter_map(|folder| files::resolve(folder).ok()).collect();
        let planned = targets.iter().map(|target| (&target.install, &target.tree.skills));
        let is_left_alone = |other: &&super::Install| other.is_left_alone(targets);
        let recorded = records.installs().into_iter().filter(is_left_alone).map(|other| (other, &other.skills));
        let copy = planned.chain(recorded).find_map(|(other, skills)| {
            let is_same_pack =
                other.pack == install.pack && other.harness != install.harness && other.name == install.name;
            let folder = store.skills_folder(other).ok().filter(|folder| scanned.contains(folder))?;
            let names: BTreeSet<_> = skills.keys().map(|skill| files::split(skill).1.to_owned()).collect();
            (is_same_pack && !names.is_empty()).then_some((folder, names))
        });
        let Some((folder, names)) = copy else { continue };
        notes.push(format!(
            "{} loads {} from {}; a second copy would disable it",
            adapter.title,
            install.pack,
            shown(&folder)
        ));
        let is_own = |path: &str| {
            files::below(&adapter.paths.skills, path)
                .and_then(|rest| rest.split('/').next())
                .is_some_and(|name| !names.contains(name))
        };
        let tree = &mut targets[at].tree;
        tree.skills.retain(|skill, _| is_own(skill));
        tree.files.retain(|path, _| is_own(path));
        tree.is_shared = tree.files.is_empty();
        if tree.is_shared {
            tree.notes.clear();
        }
    }
    Ok(notes)
}

/// The clashes that there are once the plan is applied, among the skills that it is about.
pub fn find(places: &Places, store: &Store, plan: &Plan) -> Result<Vec<Clash>> {
    let mut clashes = Vec::new();
    for adapter in store.adapters.iter().filter(|adapter| adapter.quirks.contains(&Quirk::DuplicatesDisable)) {
        let folders = visible_folders(adapter, places)?;
        let is_visible = |target: &&Target| {
            target.tree.is_shared
                || store
                    .skills_folder(&target.install)
                    .is_ok_and(|folder| folders.iter().any(|(_, seen)| *seen == folder))
        };
        let trees: Vec<_> = plan.targets.iter().filter(is_visible).map(|target| &target.tree).collect();
        let is_installed = |site| {
            Store::of_scope(site, store.adapters)
                .and_then(|store| store.read_records())
                .is_ok_and(|records| records.has_harness(&adapter.name))
        };
        let is_selected = plan.targets.iter().any(|target| target.install.harness == adapter.name);
        if trees.is_empty()
            || !(is_selected || adapter.is_on_path() || is_installed(&places.user) || is_installed(&places.project))
        {
            continue;
        }
        let entries = |action| {
            plan.steps
                .iter()
                .filter(move |step| step.action == action && step.real.ends_with(ENTRY_FILE))
                .map(|step| step.real.as_str())
        };
        let (created, removed): (BTreeSet<_>, BTreeSet<_>) =
            (entries(Action::Create).collect(), entries(Action::Remove).collect());
        let names = trees
            .iter()
            .flat_map(|tree| tree.skills.keys().map(|folder| files::split(folder).1).chain(tree.router.as_deref()));
        for name in names.collect::<BTreeSet<_>>() {
            let entry = |(scope, folder): &(Scope, Utf8PathBuf)| (*scope, folder.join(name).join(ENTRY_FILE));
            let will_exist = |(_, path): &(_, Utf8PathBuf)| {
                created.contains(path.as_str()) || (path.exists() && !removed.contains(path.as_str()))
            };
            let mut copies: Vec<_> = folders.iter().map(entry).filter(will_exist).collect();
            let mut seen = BTreeSet::new();
            copies.retain(|(_, path)| seen.insert(files::resolve(path).ok()));
            if copies.len() > 1 {
                clashes.push(describe(
                    adapter,
                    name,
                    &copies,
                    copies.iter().any(|(_, path)| created.contains(path.as_str())),
                ));
            }
        }
    }
    Ok(clashes)
}

/// Every folder that a harness loads skills from here, links resolved, each once.
pub fn visible_folders(adapter: &Adapter, places: &Places) -> Result<Vec<(Scope, Utf8PathBuf)>> {
    let mut folders: Vec<(Scope, Utf8PathBuf)> = Vec::new();
    for site in [&places.user, &places.project] {
        for folder in adapter.skill_folders(site)?.iter().filter_map(|folder| files::resolve(folder).ok()) {
            if folders.iter().all(|(_, seen)| *seen != folder) {
                folders.push((site.scope, folder));
            }
        }
    }
    Ok(folders)
}

pub fn describe(adapter: &Adapter, name: &str, copies: &[(Scope, Utf8PathBuf)], is_new: bool) -> Clash {
    let paths: Vec<_> = copies.iter().map(|(_, path)| shown(path)).collect();
    let message = format!("{} starts neither of two skills named `{name}`: {}", adapter.title, paths.join(" and "));
    let way_out = if copies.iter().all(|(scope, _)| *scope == copies[0].0) {
        format!(
            "name both harnesses in one install, and {} will share the other's copy; or remove one of the two",
            adapter.name
        )
    } else {
        "install the project's router under another name (`--name`, or `name` in g-stack.toml), --skip the skill, \
         or remove your own copy: `gstack status --user` shows the harness to uninstall it from"
            .into()
    };
    Clash { message, way_out, is_new }
}
