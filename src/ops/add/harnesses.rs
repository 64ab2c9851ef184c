//! Writes the harnesses that `add` names into the config.
//!
//! An entry with no harnesses of its own goes to the scope's usual ones: those of `install.harnesses`, or else those that
//! have something installed.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::config::{InstallConfig, PackConfig, Scope};
use crate::ops::Context;
use crate::ops::config_entry::extend;
use crate::ops::known::{KnownPack, KnownPacks};

/// Gives the entry the harnesses that were named, and keeps every other pack to those that it has.
pub fn choose(
    context: &Context,
    known: &KnownPacks,
    earlier: Option<&KnownPack>,
    install: &mut InstallConfig,
    entry: &mut PackConfig,
    named: &[String],
) -> Result<()> {
    let named = without_aliases(context, named)?;
    if named.is_empty() {
        return Ok(());
    }
    let usual = usual_harnesses(context, known, install)?;
    if usual.is_empty() && context.scope == Scope::Project {
        // The first pack of a project decides its usual harnesses.
        extend(&mut install.harnesses, &named);
        return Ok(());
    }

    if let Some(earlier) = earlier
        && entry.harnesses.is_empty()
    {
        entry.harnesses = if earlier.declared.is_some() { usual.clone() } else { earlier.harnesses() };
    }
    extend(&mut entry.harnesses, &named);
    let new: Vec<_> = named.into_iter().filter(|name| !usual.contains(name)).collect();
    if !new.is_empty() {
        // The usual harnesses are about to grow, and the other packs must not follow.
        for other in install.packs.iter_mut().flatten().filter(|other| other.harnesses.is_empty()) {
            other.harnesses.clone_from(&usual);
        }
        if !install.harnesses.is_empty() {
            extend(&mut install.harnesses, &new);
        }
    }
    if BTreeSet::from_iter(&entry.harnesses) == BTreeSet::from_iter(&install.harnesses) {
        entry.harnesses.clear();
    }
    Ok(())
}

fn usual_harnesses(context: &Context, known: &KnownPacks, install: &InstallConfig) -> Result<Vec<String>> {
    if !install.harnesses.is_empty() {
        return without_aliases(context, &install.harnesses);
    }
    let in_use: BTreeSet<_> = known.packs.iter().flat_map(KnownPack::harnesses).collect();
    Ok(in_use.into_iter().collect())
}

fn without_aliases(context: &Context, names: &[String]) -> Result<Vec<String>> {
    names.iter().map(|name| Ok(context.adapters.get(name)?.name.clone())).collect()
}
