//! Reads instruction files. Those at the top of a scope are all copies of one rule, `instructions`.

use std::sync::Arc;

use anyhow::Result;
use camino::Utf8PathBuf;

use super::scan::{Decoded, Scan, refuse_credentials, whole_file};
use crate::adapter::Adapter;
use crate::config::Scope;
use crate::install::originals::digest_of_instructions;
use crate::install::unmanaged::Spot;
use crate::originals::Role;
use crate::pack::{Definition, Header, Kind, Substance};
use crate::slot::{Anchor, Document};
use crate::text;

const NAME: &str = "instructions";

pub fn find(scan: &mut Scan, adapters: &[&Adapter]) -> Result<()> {
    let mut all = Vec::new();
    for adapter in adapters {
        all.extend(files_read(scan, adapter)?);
    }
    // A file goes by the harness that it is meant for, not by one that falls back on it.
    all.sort_by_key(|spot| (spot.path.is_symlink(), !is_its_own(spot, scan.session.store.site.scope)));
    let mut files: Vec<(Utf8PathBuf, Spot)> = Vec::new();
    for spot in all {
        let real = spot.resolve(&scan.session.store).unwrap_or_else(|_| spot.path.clone());
        if files.iter().all(|(known, _)| *known != real) {
            files.push((real, spot));
        }
    }
    let spots: Vec<_> = files.iter().map(|(_, spot)| spot).collect();
    // A file may import that of a harness which was not asked for.
    let mut importable = Vec::new();
    for adapter in scan.session.store.adapters.iter() {
        importable.extend(files_read(scan, adapter)?);
    }
    for spot in &spots {
        if let Err(error) = add(scan, spot, &spots, &importable) {
            scan.leave_out(spot, &error);
        }
    }
    Ok(())
}

fn is_its_own(spot: &Spot, scope: Scope) -> bool {
    let usual = spot.adapter.rules.as_ref().and_then(|rules| rules.instructions(scope)?.creates.as_ref());
    usual == Some(&spot.file) || spot.file.split().0 == Anchor::Harness
}

/// The first file that exists of each of the harness's lists. One that overrides its usual file is personal.
fn files_read<'a>(scan: &Scan, adapter: &'a Adapter) -> Result<Vec<Spot<'a>>> {
    let mut lists: Vec<_> = adapter.import.instructions.iter().map(|file| vec![file.clone()]).collect();
    if let Some(instructions) =
        adapter.rules.as_ref().and_then(|rules| rules.instructions(scan.session.store.site.scope))
    {
        for list in &instructions.reads {
            let usual = list.iter().position(|file| Some(file) == instructions.creates.as_ref());
            lists.push(list[usual.unwrap_or(0)..].to_vec());
        }
    }
    let mut found = Vec::new();
    for list in lists {
        let spots: Vec<_> = list
            .into_iter()
            .map(|file| Spot::new(&scan.session.store, adapter, Kind::Rule, file))
            .collect::<Result<_>>()?;
        found.extend(spots.into_iter().find(|spot| spot.path.is_file()));
    }
    Ok(found)
}

fn add(scan: &mut Scan, spot: &Spot, all: &[&Spot], importable: &[Spot]) -> Result<()> {
    let (written, blob) = scan.read(spot)?;
    let own = Document::without_sections(&written);
    let own = text::without_bom(&own);
    let mut importable = importable.iter().filter(|other| other.path != spot.path);
    if let Some((other, word)) = importable.find_map(|other| Some((other, import_of(other, spot, own)?))) {
        scan.give_up(spot);
        let other = scan.origin(other).path;
        anyhow::ensure!(
            own.trim() == word,
            "it imports {other}, so the rest of it is taken to be for {} alone",
            spot.adapter.title
        );
        return Ok(());
    }
    if own.trim().is_empty() {
        scan.give_up(spot);
        return Ok(());
    }
    refuse_credentials(own)?;
    // An instruction file has no header, and a rule's text must not be taken for one.
    let has_fence = Header::parse("", own.as_bytes()).map_or(true, |header| !header.text.is_empty());
    let text = if has_fence { format!("---\nalwaysApply: true\n---\n{own}") } else { own.into() };

    // A harness may read a file in its own folder on top of the one at the project's root.
    let is_second = scan.session.store.site.scope == Scope::Project
        && spot.file.split().0 == Anchor::Harness
        && all.iter().any(|other| other.path != spot.path && other.adapter.name == spot.adapter.name);
    let name = if is_second { format!("{NAME}-{}", spot.adapter.name) } else { NAME.into() };
    let (path, substance) = (format!("rules/{name}.md"), Substance::Page(Arc::new(blob.rewritten(text.into()))));
    let item = Definition { kind: Kind::Rule, name, path, substance };
    let place = whole_file(spot.file.clone(), digest_of_instructions(&written));
    scan.add(spot, Role::Instructions, vec![place], vec![Decoded { item, dropped: Vec::new() }]);
    Ok(())
}

/// The word with which the text of `spot` imports `other`, as in `@AGENTS.md`.
fn import_of<'t>(other: &Spot, spot: &Spot, text: &'t str) -> Option<&'t str> {
    let follows_imports = spot.adapter.rules.as_ref().is_some_and(|rules| rules.imports);
    if !follows_imports {
        return None;
    }
    let path = crate::files::between(spot.path.parent()?, &other.path)?;
    text.split_whitespace().find(|word| {
        let named = word.strip_prefix('@').map(|rest| rest.trim_start_matches("./").trim_end_matches(['.', ',']));
        named == Some(path.as_str())
    })
}
