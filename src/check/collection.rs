//! Checks a plain collection: its skills, the files of its other items, and what each harness makes of those.

use std::collections::BTreeMap;

use anyhow::Result;
use rayon::prelude::*;

use super::cost::Cost;
use super::names::Names;
use super::unit::Unit;
use super::{Findings, Losses, Wanted, check_unit, every_turn};
use crate::adapter::Adapter;
use crate::config::Scope;
use crate::diagnostic::{Diagnostic, fault};
use crate::error::Faults;
use crate::files::shown;
use crate::pack::{Collection, Content, Item, Pack, Skill};
use crate::render::{self, Output, Setting};

pub fn check(pack: &Pack, collection: &Collection, setting: Setting, wanted: Wanted) -> Result<Findings> {
    let names = Names::of(collection);
    let mut findings = check_unit(&Unit::of_layout(collection, setting.adapters), pack, wanted);

    let harnesses = setting.adapters.among(&pack.harnesses);
    let check_skill = |skill| {
        let unit = Unit::of_skill(collection, skill, &names, setting.adapters)?;
        let costs: Vec<_> = harnesses.iter().map(|adapter| skill_cost(&unit, skill, adapter)).collect();
        Ok((check_unit(&unit, pack, wanted), costs))
    };
    let mut skill_bytes = vec![0; harnesses.len()];
    for (found, costs) in collection.skills.par_iter().map(check_skill).collect::<Result<Vec<_>>>()? {
        findings.absorb(found);
        for (total, bytes) in skill_bytes.iter_mut().zip(costs) {
            *total += bytes;
        }
    }

    let mut items_by_file: BTreeMap<&str, Vec<&Item>> = BTreeMap::new();
    for item in &collection.items {
        items_by_file.entry(&item.path).or_default().push(item);
    }
    let check_file =
        |(_, items)| Ok(check_unit(&Unit::of_items(collection, items, &names, setting.adapters)?, pack, wanted));
    for found in items_by_file.into_par_iter().map(check_file).collect::<Result<Vec<_>>>()? {
        findings.absorb(found);
    }

    let to_render = part_to_render(collection, wanted);
    let render_for = |adapter: &&Adapter| match &to_render {
        Some(part) => render(part, adapter, setting),
        None => Ok(Output::default()),
    };
    let outputs: Vec<_> = harnesses.par_iter().map(render_for).collect();
    for ((adapter, rendered), skill_bytes) in harnesses.iter().zip(outputs).zip(skill_bytes) {
        match rendered {
            Ok(output) => {
                if wanted.costs {
                    findings.costs.push(Cost::of_collection(skill_bytes, adapter, &output));
                }
                let (harness, title) = (adapter.name.clone(), adapter.title.clone());
                findings.losses.push(Losses { harness, title, losses: output.losses });
            }
            Err(error) => findings.diagnostics.extend(refusal(collection, error)),
        }
    }
    findings.skills = collection.skills.len();
    findings.items = collection.items.len();
    Ok(findings)
}

/// The bytes that a skill adds to every turn in one harness.
fn skill_cost(unit: &Unit, skill: &Skill, adapter: &Adapter) -> usize {
    match (&skill.header, unit.entry()) {
        (Some(facts), Some((_, header))) if adapter.is_among(&facts.harnesses) => {
            every_turn::skill_bytes(adapter, &skill.name, header)
        }
        _ => 0,
    }
}

/// A skill is copied as it is, so skills are rendered only for their templates, or where their losses are asked for.
fn part_to_render(collection: &Collection, wanted: Wanted) -> Option<Pack> {
    let needs_skills = wanted.skill_losses || !collection.templates.is_empty();
    if !needs_skills && collection.items.is_empty() {
        return None;
    }
    let mut part = collection.clone();
    if !needs_skills {
        part.skills.clear();
    }
    let (faults, notes, rules, harnesses) = Default::default();
    Some(Pack { content: Content::Plain(part), faults, notes, rules, harnesses })
}

/// Project scope has a place for every kind of item.
fn render(part: &Pack, adapter: &Adapter, setting: Setting) -> Result<Output> {
    let setting = Setting { scope: Scope::Project, ..setting };
    Ok(render::render(part, &[adapter], setting)?.pop().unwrap_or_default())
}

/// What would stop an install, as findings.
fn refusal(collection: &Collection, error: anyhow::Error) -> Vec<Diagnostic> {
    match error.downcast() {
        Ok(Faults(faults)) => faults,
        Err(error) => {
            let message = format!("the pack cannot be installed: {error:#}");
            vec![Diagnostic::of_file(fault::UNUSABLE_FILE, shown(&collection.root), message)]
        }
    }
}
