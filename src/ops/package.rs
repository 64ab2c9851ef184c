//! `build --plugin`: one pack as a package for each harness, in that harness's own format.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context as _, Result};
use camino::Utf8Path;

use super::build::{Built, write_folders};
use super::load::{LoadedPack, folder_of, load, no_match};
use super::select::select;
use super::{Context, Outcome, Request};
use crate::adapter::{Adapter, Adapters};
use crate::config::Scope;
use crate::error::hinted;
use crate::install::{Effect, Install, Ledger, Supply, Target};
use crate::pack::{About, Pack, PackSource, PackSpec, is_valid_name};
use crate::render::{self, Setting};
use crate::text;

/// One outcome for each package. `formats` are the adapters of the packages.
pub fn build_packages<'a>(
    context: &'a Context,
    formats: &'a Adapters,
    request: &Request,
    out: &Utf8Path,
) -> Result<Vec<Outcome<'a>>> {
    let mut chosen = chosen_formats(context, formats, &request.harnesses)?;
    let scope = context.open(Effect::ReadOnly)?;
    let ledger = Ledger::read(&scope.store, request.on_markers)?;
    let mut pins = context.pins_for(request)?;
    let harnesses = chosen.iter().map(|format| format.name.clone()).collect();
    let mut selected = select(context, &Request { harnesses, ..request.clone() }, &scope.store, &ledger)?;
    let source = only_source(selected.wanted.iter().map(|wanted| &wanted.source))?.clone();
    let spec = match folder_of(&source, &mut pins, context.report_progress)? {
        Some(folder) => PackSpec::read(&folder)?,
        None => PackSpec::of_built_in(),
    };
    let is_a_router = source == PackSource::BuiltIn || spec.router.is_some();
    for wanted in &mut selected.wanted {
        // What this machine has installed of the pack is no part of what is published.
        wanted.install.selection = request.selection.clone();
        wanted.install.name = if is_a_router { request.name.clone() } else { None };
    }
    let mut loaded = load(context, &scope, &ledger, &mut pins, selected)?;
    let LoadedPack { wanted, pack, .. } = loaded.packs.remove(0);
    let pack = pack?;
    if let Some(pattern) = pack.unmatched().and_then(<[String]>::first) {
        return Err(no_match(pattern));
    }
    chosen.retain(|format| {
        format.is_among(&pack.harnesses) && wanted.iter().any(|wanted| wanted.adapter.name == format.name)
    });
    anyhow::ensure!(!chosen.is_empty(), "the pack's pack.toml leaves out every harness that it would be built for");

    let (own_name, about) = pack.about(spec)?;
    let name = match (&request.name, own_name) {
        (Some(name), _) => name.clone(),
        (None, Some(name)) => render::slug(&name),
        (None, None) => render::slug(&source.short_name()),
    };
    refuse_name(&name, &chosen)?;
    let built = Built { notes: loaded.notes, ..packages(context, &pack, &chosen, &wanted[0].install, &name, &about)? };
    // A folder holds one package, so this one replaces any other.
    let request = Request { packs: Vec::new(), ..request.clone() };
    let mut store = scope.store.clone();
    store.adapters = formats;
    write_folders(context, &request, &store, &pins, built, Some(out))
}

fn packages(
    context: &Context,
    pack: &Pack,
    formats: &[&Adapter],
    install: &Install,
    name: &str,
    about: &About,
) -> Result<Built> {
    // With no places, the result cannot depend on this machine.
    let setting = Setting {
        adapters: &context.adapters,
        scope: Scope::User,
        vars: &context.config.vars,
        pack: name,
        harnesses: &[],
        places: None,
    };
    let (mut by_harness, mut pack_notes) = (BTreeMap::new(), pack.notes.clone());
    for (format, mut output) in formats.iter().zip(render::render(pack, formats, setting)?) {
        render::package::finish(&mut output, format, pack, name, about)?;
        pack_notes.append(&mut output.notes);
        let install =
            Install { harness: format.name.clone(), root: String::new(), default_root: false, ..install.clone() };
        by_harness.insert(format.name.clone(), vec![Target { install, output, supply: Supply::Pack }]);
    }
    let mut seen = HashSet::new();
    pack_notes.retain(|note| seen.insert(note.clone()));
    Ok(Built { by_harness, has_subfolders: true, notes: Vec::new(), pack_notes })
}

/// The formats that were named. With no name it is all of them, since what is on this machine's PATH says nothing of a package's users.
fn chosen_formats<'a>(context: &Context, formats: &'a Adapters, names: &[String]) -> Result<Vec<&'a Adapter>> {
    for name in names {
        if formats.iter().all(|format| !format.is_among(std::slice::from_ref(name))) {
            let title = &context.adapters.get(name)?.title;
            let hint = format!(
                "`agents` is the format that several vendors share; {}",
                text::choices("", "formats", formats.names())
            );
            return Err(hinted(format!("gstack knows no format of plugin for {title}"), hint));
        }
    }
    Ok(formats.iter().filter(|format| format.is_among(names)).collect())
}

fn only_source<'a>(mut sources: impl Iterator<Item = &'a PackSource>) -> Result<&'a PackSource> {
    let first = sources.next().context("the config has no pack for these harnesses; name one with --pack")?;
    if sources.any(|source| source != first) {
        return Err(hinted("a plugin is built from one pack", "choose it with --pack"));
    }
    Ok(first)
}

fn refuse_name(name: &str, formats: &[&Adapter]) -> Result<()> {
    let hint = "give another with --name, or with `name` in pack.toml";
    if !is_valid_name(name) {
        let rule = "a name has up to 64 lower-case letters, digits and single hyphens";
        return Err(hinted(format!("a plugin cannot be named `{name}`: {rule}"), hint));
    }
    for format in formats {
        let mut reserved = format.package.iter().flat_map(|package| &package.reserved);
        if let Some(start) = reserved.find(|start| name.starts_with(*start)) {
            return Err(hinted(format!("{} refuses a plugin whose name starts with `{start}`", format.title), hint));
        }
    }
    Ok(())
}
