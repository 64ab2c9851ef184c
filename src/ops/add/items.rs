//! Works out which items of a source `add` takes.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Addition;
use crate::config::PackConfig;
use crate::error::hinted;
use crate::install::pins::Pins;
use crate::ops::Context;
use crate::ops::config_entry::extend;
use crate::ops::known::KnownPack;
use crate::ops::load::{load_alone, no_match};
use crate::pack::{Collection, Content, PackSource, Selection};
use crate::text;

/// With this many plugins in a source, the user is asked which to take.
const MANY_PLUGINS: usize = 3;

/// Adds what was asked for to the entry's selection, with all that it needs. Returns notes of what came along.
pub fn choose(
    context: &Context,
    pins: &mut Pins,
    source: &PackSource,
    entry: &mut PackConfig,
    addition: &Addition,
    earlier: Option<&KnownPack>,
) -> Result<Vec<String>> {
    let mut asked = addition.selection.clone();
    let ask_the_user = if earlier.is_none() && asked.is_empty() { addition.choose } else { None };
    if asked.is_empty() && ask_the_user.is_none() {
        return Ok(Vec::new());
    }
    let Content::Plain(whole) = load_alone(context, pins, source, &PackConfig::default())?.content else {
        // A router pack has no items to choose from.
        return match asked.only.iter().chain(&asked.skip).next() {
            Some(pattern) => Err(no_match(pattern)),
            None => Ok(Vec::new()),
        };
    };
    if let Some(ask_the_user) = ask_the_user
        && whole.plugins.len() >= MANY_PLUGINS
    {
        asked.only = ask_the_user(&whole)?;
    }
    if asked.is_empty() {
        return Ok(Vec::new());
    }

    let narrowed = PackConfig { only: asked.only.clone(), skip: asked.skip.clone(), ..PackConfig::default() };
    let Content::Plain(chosen) = load_alone(context, pins, source, &narrowed)?.content else { return Ok(Vec::new()) };
    if let Some(pattern) = chosen.unmatched.first() {
        return Err(no_match(pattern));
    }
    extend(&mut entry.skip, &asked.skip);
    if asked.only.is_empty() {
        return Ok(Vec::new());
    }

    // What is asked for by name is no longer skipped.
    let named: BTreeSet<_> =
        chosen.offers().iter().flat_map(|offer| [offer.own_name.into(), offer.full_name()]).collect();
    entry.skip.retain(|pattern| !asked.only.contains(pattern) && !named.contains(pattern));
    let takes_all_already = earlier.is_some() && entry.only.is_empty();
    if takes_all_already {
        return Ok(Vec::new());
    }
    extend(&mut entry.only, &asked.only);
    add_needs(entry, &whole, &chosen)
}

/// Adds the items that the chosen ones refer to, unless the entry skips them. Returns a note for each that needs some.
fn add_needs(entry: &mut PackConfig, whole: &Collection, chosen: &Collection) -> Result<Vec<String>> {
    let not_skipped = Selection { only: Vec::new(), skip: entry.skip.clone() };
    let taken = Selection { only: entry.only.clone(), skip: Vec::new() };
    let needs = whole.needs_of(chosen, |offer| not_skipped.keeps(offer).unwrap_or(false))?;
    let mut notes = Vec::new();
    for of_one_item in needs.chunk_by(|a, b| a.needed_by == b.needed_by) {
        let mut names = Vec::new();
        for need in of_one_item {
            if !taken.keeps(&need.offer)? {
                entry.only.push(whole.pattern_for(&need.offer));
                names.push(need.offer.name);
            }
        }
        if !names.is_empty() {
            notes.push(format!("also adding {}, which {} needs", text::list(&names), of_one_item[0].needed_by));
        }
    }
    Ok(notes)
}

/// A mistyped name would stay in the config, and rename nothing.
pub fn refuse_needless_rename(
    context: &Context,
    pins: &mut Pins,
    source: &PackSource,
    entry: &PackConfig,
    addition: &Addition,
) -> Result<()> {
    if addition.rename.is_empty() {
        return Ok(());
    }
    let before_renaming = PackConfig { rename: BTreeMap::new(), ..entry.clone() };
    let Content::Plain(collection) = load_alone(context, pins, source, &before_renaming)?.content else {
        return Err(hinted("a router pack has no items to rename", "give it another name with --as"));
    };
    let offers = collection.offers();
    for (old, _) in &addition.rename {
        if offers.iter().all(|offer| offer.name != old && offer.full_name() != *old) {
            let guess = text::did_you_mean(old, offers.iter().map(|offer| offer.name));
            let hint = format!("{guess}--rename takes the name that the source gives an item");
            return Err(hinted(format!("nothing that you take of this pack is named `{old}`"), hint));
        }
    }
    Ok(())
}
