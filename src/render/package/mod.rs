//! Makes a package of what a pack renders to: a folder that a harness installs by itself, for people who have no gstack.

mod folder;
mod gather;
mod manifests;

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
pub(super) use folder::placeholder;
use minijinja::context;
use serde_json::json;

use self::gather::SharedFiles;
use self::manifests::Metadata;
use super::engine::Engine;
use super::runnable::whole_file;
use super::{Loss, Output, Placed};
use crate::adapter::package::{Package, README_FILE};
use crate::adapter::runnable::OnWindows;
use crate::adapter::{Adapter, ROUTER_NAME};
use crate::files::{RelPath, join};
use crate::pack::{About, Content as PackContent, Kind, LICENSE_FILES, Pack};
use crate::slot::{Content, Part, Slot};

/// Completes the output of a package's adapter. All its slots are then whole files.
pub fn finish(output: &mut Output, adapter: &Adapter, pack: &Pack, name: &str, about: &About) -> Result<()> {
    let Some(package) = &adapter.package else { return Ok(()) };
    let mut own_slots = Vec::new();
    if folder::resolve(output, package, name)?
        && let Some(file) = adapter.rules_file()
    {
        let text = format!("In a path, `{}` stands for the folder that holds this file.", placeholder(name));
        own_slots.push((Slot::part(file.clone(), Part::Section("folder".into())), Content::section(&text)));
    }
    own_slots.extend(licenses(pack)?);
    output.items.push(Placed::new(Kind::Files, name, own_slots));
    add_rules_hook(output, adapter, package)?;

    let metadata = Metadata::new(name, about, output.hash());
    let mut shared = SharedFiles::new(package.manifests.iter().map(|(path, json)| (path, metadata.fill(json))));
    shared.take_parts(output);
    let mut slots = shared.into_slots()?;
    slots.extend(from_templates(output, adapter, package, &metadata)?);
    output.items.push(Placed::new(Kind::Files, name, slots));
    Ok(())
}

/// A plugin's own licence, else that of the repository around it.
fn licenses(pack: &Pack) -> Result<Vec<(Slot, Content)>> {
    let mut slots = Vec::new();
    for name in LICENSE_FILES {
        let blob = match &pack.content {
            PackContent::Router(router) => router.files.get(name).map(|file| file.blob.clone()),
            PackContent::Plain(collection) => {
                let paths = [join(collection.own_folder(), name), name.into()];
                let found = [collection.files_below(&paths[0])?, collection.files_below(&paths[1])?].concat();
                found.into_iter().find(|(path, _)| paths.contains(path)).map(|(_, blob)| blob)
            }
        };
        if let Some(blob) = blob {
            slots.push((Slot::whole(RelPath::try_from(name.to_owned())?), Content::File(blob)));
        }
    }
    Ok(slots)
}

fn add_rules_hook(output: &mut Output, adapter: &Adapter, package: &Package) -> Result<()> {
    let (Some(command), Some(hooks), Some(rules)) = (&package.rules_hook, &adapter.hooks, adapter.rules_file()) else {
        return Ok(());
    };
    if output.slots().all(|(slot, _)| slot.file != *rules) {
        return Ok(());
    }
    for rule in output.items.iter().filter(|item| item.kind == Kind::Rule) {
        let what = "a hook adds it when a session starts, so a subagent may not get it".into();
        output.losses.push(Loss { kind: Kind::Rule, name: rule.name.clone(), what });
    }
    output.losses.sort();
    let mut handler = json!({ "type": "command", "command": command });
    if let (OnWindows::PowershellKey(key), Some(command)) = (&hooks.on_windows, &package.rules_hook_on_windows) {
        handler[key] = command.as_str().into();
    }
    // A resumed session has the rules already.
    let entry = json!({ "matcher": "startup|clear|compact", "hooks": [handler] });
    let part = Part::Element { list: vec!["hooks".into(), "SessionStart".into()], id: "rules".into() };
    let slot = Slot::part(RelPath::try_from(hooks.file(""))?, part);
    output.items.push(Placed::new(Kind::Files, "rules", vec![(slot, Content::value(entry))]));
    Ok(())
}

/// The README, and the files that the adapter has templates for.
fn from_templates(
    output: &Output,
    adapter: &Adapter,
    package: &Package,
    metadata: &Metadata,
) -> Result<Vec<(Slot, Content)>> {
    let install: Vec<_> = package.install.iter().map(|command| command.replace(ROUTER_NAME, metadata.name)).collect();
    let loss = |loss: &Loss| format!("The {} `{}`: {}.", loss.kind.noun(), loss.name, loss.what);
    let hooks = output.items.iter().filter(|item| item.kind == Kind::Hook).flat_map(|item| &item.slots);
    let hook_files: Vec<_> = hooks.map(|(slot, _)| slot.file.as_str().to_owned()).collect();
    let losses: Vec<_> = output.losses.iter().map(loss).collect();
    let context = context! {
        name => metadata.name,
        description => metadata.description.as_str(),
        harness => adapter.title.as_str(),
        install,
        remark => package.remark.as_deref(),
        start => output.router.as_ref().map(|router| adapter.start(router)),
        losses,
        hook_files,
    };
    let engine = Engine::new(HashMap::new(), BTreeMap::new())?;
    let readme = engine.own(&adapter.name, "package/README.md.j2", context.clone())?;
    let mut slots = vec![whole_file(README_FILE.into(), readme)?];
    for (path, template) in &package.files {
        slots.push(whole_file(path.to_string(), engine.adapter_file(adapter, template, context.clone())?)?);
    }
    Ok(slots)
}
