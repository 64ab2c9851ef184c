//! Chooses the instruction file that takes a harness's rules.
//!
//! Harnesses read each other's files, and some read a file only while another is missing. The choice has each rule reach
//! each harness once, and never creates a file that hides one of the user's.

use std::collections::HashMap;

use anyhow::Result;
use camino::Utf8PathBuf;

use super::finder::{Choice, File, Finder, How};
use crate::adapter::Adapter;
use crate::adapter::pages::{RuleFiles, Rules};
use crate::config::Scope;
use crate::render::Setting;
use crate::slot::{Content, Part, ScopePath, Slot};

/// Where a harness's rules go, if not into its own rule files.
pub struct Destination {
    pub file: ScopePath,
    /// Where it lies, links resolved. Empty with no disk to look at.
    pub real: Utf8PathBuf,
    /// How many bytes of rules the file can take before one of its readers cuts it off.
    pub room: usize,
    /// What makes the harness read the file, where it would not surely do so by itself.
    pub helper: Option<(Slot, Content)>,
}

pub fn destination(adapter: &Adapter, setting: Setting) -> Result<Option<Destination>> {
    let Some(rules) = &adapter.rules else { return Ok(None) };
    let Some(places) = setting.places else {
        // With no disk to look at, nobody has any instructions yet.
        let usual = rules.instructions(setting.scope).and_then(|instructions| instructions.creates.clone());
        let file = if own_files(rules, setting.scope).is_some() { None } else { usual };
        let room = rules.limit.unwrap_or(usize::MAX);
        return Ok(file.map(|file| Destination { file, real: Utf8PathBuf::new(), room, helper: None }));
    };
    let finder = Finder::new(places, setting)?;
    let choices = finder.choices(|other| setting.harnesses.contains(&other.name) || other.name == adapter.name)?;

    // A file that takes another harness's rules, and that this one reads too, serves both.
    let is_chosen = |file: &File| choices.iter().any(|(_, choice)| choice.file.real == file.real);
    let is_anothers =
        |file: &File| choices.iter().any(|(other, choice)| other.name != adapter.name && choice.file.real == file.real);
    let own = choices.iter().find(|(owner, _)| owner.name == adapter.name).map(|(_, choice)| choice.clone());
    let seen = finder.files_seen(adapter, &is_chosen)?;
    let shared = seen
        .into_iter()
        .find(|(file, _)| is_anothers(file) && own.as_ref().is_none_or(|own| own.file.real != file.real));
    let Choice { file, helper } = match (shared, own) {
        (Some((file, How::AsFallback)), _) if rules.imports => {
            Choice { helper: import_of(&file, rules, setting.scope), file }
        }
        (Some((file, _)), _) => Choice { file, helper: None },
        (None, Some(own)) => own,
        (None, None) => return Ok(None),
    };

    let readers = choices.iter().filter(|(_, choice)| choice.file.real == file.real);
    let limit = readers.filter_map(|(reader, _)| reader.rules.as_ref()?.limit).min();
    let room = match limit {
        Some(limit) if setting.scope == Scope::Project => {
            limit.saturating_sub(file.users_text.as_ref().map_or(0, String::len))
        }
        _ => usize::MAX,
    };
    Ok(Some(Destination { file: file.path, real: file.real, room, helper }))
}

/// For each of these harnesses, the instruction files that it reads by itself once the pack is installed, links resolved.
pub fn files_read(adapters: &[&Adapter], setting: Setting) -> Result<HashMap<String, Vec<Utf8PathBuf>>> {
    let mut read = HashMap::new();
    let Some(places) = setting.places else { return Ok(read) };
    let finder = Finder::new(places, setting)?;
    let choices = finder.choices(|other| setting.harnesses.contains(&other.name))?;
    for adapter in adapters {
        let seen =
            finder.files_seen(adapter, &|file| choices.iter().any(|(_, choice)| choice.file.real == file.real))?;
        read.insert(adapter.name.clone(), seen.into_iter().map(|(file, _)| file.real).collect());
    }
    Ok(read)
}

/// The harness's own rule files, if it reads them in this scope.
pub fn own_files(rules: &Rules, scope: Scope) -> Option<&RuleFiles> {
    rules.files.as_ref().filter(|files| scope == Scope::Project || !files.only_in_projects)
}

/// A fallback is dropped as soon as anybody adds the harness's own file, even a personal one. An import holds.
fn import_of(file: &File, rules: &Rules, scope: Scope) -> Option<(Slot, Content)> {
    let name = file.path.split().1;
    let own_file = rules.instructions(scope)?.creates.clone()?;
    Some((Slot::part(own_file, Part::Section(format!("import {name}"))), Content::section(&format!("@{name}"))))
}
