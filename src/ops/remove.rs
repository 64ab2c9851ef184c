//! `remove`: takes packs, or single items of them, out of the config and out of the harnesses.

use std::collections::BTreeMap;

use anyhow::Result;

use super::config_entry::{entry_of, put};
use super::known::{KnownPack, comparable_name};
use super::load::{load_alone, selection_of};
use super::{Context, Operation, Outcome, Request, Subject, sync};
use crate::config::{InstallEdit, PackConfig};
use crate::error::hinted;
use crate::files::shown;
use crate::install::Effect;
use crate::install::pins::Pins;
use crate::pack::{BUILT_IN, Collection, Content, Need, Offer, Selection};
use crate::text;

/// `request` gets its operation and its subject here. The config is saved last, as for `add`.
pub fn remove<'a>(context: &'a mut Context, names: &[String], request: &mut Request) -> Result<Outcome<'a>> {
    context.refuse_unclear_removal()?;
    let known = context.known_packs()?;
    let mut asked = Vec::new();
    for name in names {
        asked.push(known.find_with_item(name)?.ok_or_else(|| known.unknown(name, context.scope))?);
    }

    let mut pins = context.pins(request.effect)?;
    let old = context.config.install.clone().unwrap_or_default();
    let mut new = old.clone();
    let (mut kept, mut removed, mut notes) = (BTreeMap::new(), Vec::new(), Vec::new());
    for pack in &known.packs {
        let items: Vec<_> = asked.iter().filter(|(named, _)| named.id == pack.id).map(|(_, item)| *item).collect();
        if items.is_empty() {
            continue;
        }
        let is_named_whole = items.contains(&None);
        let items: Vec<_> = items.into_iter().flatten().collect();
        let rest = if is_named_whole { None } else { rest_of(context, &mut pins, pack, &items, &mut notes)? };
        match rest {
            // The config holds the selection of a declared pack, and the manifest that of any other.
            Some(entry) if pack.declared.is_some() => {
                kept.insert(pack.id.clone(), Some(Selection::default()));
                put(&mut new, entry);
            }
            Some(entry) => {
                kept.insert(pack.id.clone(), Some(selection_of(Some(&entry))));
            }
            None => {
                removed.push(pack.id.clone());
                // An `[install]` with no list of packs stands for `g`.
                if new.packs.is_some() || (pack.id == BUILT_IN && context.config.install.is_some()) {
                    new.packs.get_or_insert_default().retain(|entry| Some(entry) != pack.declared.as_ref());
                }
            }
        }
        if pack.installs.is_empty() {
            notes.push(format!("{} is not installed, so only {} changes", pack.name, shown(&context.site().config)));
        }
    }

    if new != old {
        context.config.install = Some(new.clone());
    }
    let edit = InstallEdit::new(context.site(), old, new)?;
    request.operation = if kept.is_empty() { Operation::Uninstall } else { Operation::Install };
    request.subject = Subject::Recorded { kept, removed };
    request.fetched = Some(pins);
    let mut outcome = sync(context, request)?;
    outcome.notes.extend(notes);
    if request.effect == Effect::Write && !outcome.plan.is_stopped() {
        edit.save()?;
    }
    Ok(outcome)
}

/// The pack's entry without these items. `None` if they are all that it has.
fn rest_of(
    context: &Context,
    pins: &mut Pins,
    pack: &KnownPack,
    items: &[&str],
    notes: &mut Vec<String>,
) -> Result<Option<PackConfig>> {
    let mut entry = entry_of(context.site(), pack);
    let Content::Plain(before) = load_alone(context, pins, &pack.source, &entry)?.content else {
        let hint = format!("`gstack remove {}` removes it whole", pack.name);
        return Err(hinted(format!("{} is a router pack, which is one skill", pack.name), hint));
    };
    let offers = before.offers();
    let leaving = named_offers(pack, &offers, items)?;
    if leaving.len() == offers.len() {
        return Ok(None);
    }
    for offer in leaving {
        leave_out(&mut entry, &before, offer)?;
    }
    if let Content::Plain(after) = load_alone(context, pins, &pack.source, &entry)?.content {
        notes.extend(still_needed(&before, &after)?);
    }
    Ok(Some(entry))
}

/// A note for each item that goes although one that stays needs it.
fn still_needed(before: &Collection, after: &Collection) -> Result<Vec<String>> {
    let (mut notes, staying) = (Vec::new(), after.offers());
    for Need { offer, needed_by } in before.needs_of(after, |_| true)? {
        if staying.iter().any(|stays| stays.name == needed_by) {
            notes.push(format!("{needed_by} stays, and needs {}", offer.name));
        }
    }
    Ok(notes)
}

/// Fails for a name that no offer has.
fn named_offers<'o>(pack: &KnownPack, offers: &'o [Offer<'o>], names: &[&str]) -> Result<Vec<&'o Offer<'o>>> {
    let is_named =
        |offer: &Offer, name: &str| comparable_name(offer.name) == comparable_name(name) || offer.full_name() == name;
    if let Some(name) = names.iter().find(|name| offers.iter().all(|offer| !is_named(offer, name))) {
        let guess = text::did_you_mean(name, offers.iter().map(|offer| offer.name));
        let hint = format!("{guess}`gstack list` shows its items");
        return Err(hinted(format!("{} has no item `{name}` installed", pack.name), hint));
    }
    Ok(offers.iter().filter(|offer| names.iter().any(|name| is_named(offer, name))).collect())
}

/// Takes the item out of the entry's `only`, and puts it into `skip` if the entry would still take it.
fn leave_out(entry: &mut PackConfig, collection: &Collection, offer: &Offer) -> Result<()> {
    let pattern = collection.pattern_for(offer);
    entry.only.retain(|taken| *taken != pattern && *taken != offer.full_name());
    entry.rename.retain(|_, new| new != offer.name);
    // Skipped under its plugin's name, the item would still come from each other plugin that has a copy of it.
    let mut copies = Vec::new();
    if pattern != offer.own_name {
        for alias in collection.aliases.iter().filter(|alias| alias.kind == offer.kind && alias.name == offer.name) {
            copies.push(format!("{}:{}", collection.plugins[alias.plugin].name, alias.own_name));
        }
    }
    if !copies.is_empty() || selection_of(Some(entry)).keeps(offer)? {
        entry.skip.push(pattern);
        entry.skip.extend(copies);
    }
    Ok(())
}
