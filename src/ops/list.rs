//! `list`: what a scope has installed, or what a source offers.

use std::collections::BTreeMap;

use anyhow::Result;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::known::{KnownPack, comparable_name};
use super::load::load_alone;
use super::request::OnUnloadable;
use super::{Context, Operation, Outcome, Request, Subject, sync};
use crate::adapter::Adapter;
use crate::check::cost::Size;
use crate::check::every_turn;
use crate::config::{PackConfig, Scope};
use crate::install::git_cache::GitCache;
use crate::install::unmanaged::{self, Unmanaged};
use crate::install::{Effect, Reason};
use crate::pack::{Content, Kind, Offer, Pack, PackSource};
use crate::render::{self, Setting};

/// What `list` prints with `--json`.
#[derive(Serialize, JsonSchema)]
pub struct Listing {
    pub scope: Scope,
    pub packs: Vec<ListedPack>,
    /// What lies in a harness's folders and belongs to no pack. It is empty for a source.
    pub unmanaged: Vec<Unmanaged>,
    pub notes: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListedPack {
    /// What commands take for it.
    pub name: String,
    pub source: String,
    /// For a git pack.
    pub commit: Option<String>,
    /// Those that it is installed for.
    pub harnesses: Vec<String>,
    pub items: Vec<ListedItem>,
    /// What it puts into the model's context on every turn, by harness.
    pub every_turn: BTreeMap<String, Size>,
}

#[derive(Serialize, JsonSchema)]
pub struct ListedItem {
    pub kind: Kind,
    pub name: String,
    /// For an item of a source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plugin: Option<String>,
    /// For an item of a source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Whether it runs code, and waits for the user's approval.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub waiting: bool,
}

impl ListedItem {
    fn new(kind: Kind, name: &str) -> Self {
        Self { kind, name: name.into(), plugin: None, description: None, waiting: false }
    }

    fn offered(offer: &Offer) -> Self {
        let plugin = offer.plugin.map(String::from);
        Self { plugin, description: offer.description(), ..Self::new(offer.kind, offer.name) }
    }
}

pub fn installed(context: &Context) -> Result<Listing> {
    let known = context.known_packs()?;
    let subject = Subject::packs(known.packs.iter().map(|pack| pack.id.clone()));
    let status = Request::new(Operation::Status, Effect::ReadOnly);
    let outcome = sync(context, &Request { subject, on_unloadable: OnUnloadable::UseRecords, ..status })?;
    Ok(Listing {
        scope: context.scope,
        packs: known.packs.iter().map(|pack| installed_pack(&outcome, pack)).collect::<Result<_>>()?,
        unmanaged: unmanaged::find(&outcome.store, &outcome.plan.ledger)?,
        notes: outcome.notes,
    })
}

fn installed_pack(Outcome { plan, store, .. }: &Outcome, pack: &KnownPack) -> Result<ListedPack> {
    let (mut items, mut every_turn) = (BTreeMap::new(), BTreeMap::new());
    for (at, target) in plan.targets.iter().enumerate() {
        if target.install.pack != pack.id || target.install.extra.is_some() || target.output.items.is_empty() {
            continue;
        }
        // A router's other items only serve it, and of a pack that cannot be loaded only the skills are known.
        let has_only_skills = target.output.router.is_some() || !target.supply.has_content();
        let is_listed = |kind| kind == Kind::Skill || !(has_only_skills || kind == Kind::Files);
        for item in target.output.items.iter().filter(|item| is_listed(item.kind)) {
            items
                .entry((item.kind, comparable_name(&item.name)))
                .or_insert_with(|| ListedItem::new(item.kind, &item.name));
        }
        for step in plan.steps_of(at).iter().filter(|step| step.reason == Reason::Waiting) {
            if let Some(item) = step.item.map(|item| &target.output.items[item])
                && let Some(listed) = items.get_mut(&(item.kind, comparable_name(&item.name)))
            {
                listed.waiting = true;
            }
        }
        if target.supply.has_content() {
            let cost = every_turn::cost(store.adapter_of(&target.install)?, &target.output);
            every_turn.insert(target.install.harness.clone(), cost);
        }
    }
    Ok(ListedPack {
        name: pack.name.clone(),
        source: pack.id.clone(),
        commit: plan.pins.of(&pack.id).map(|pin| pin.commit.clone()),
        harnesses: pack.harnesses(),
        items: items.into_values().collect(),
        every_turn,
    })
}

/// All that a source holds, whatever the config takes of it. A fault in one item is only a note.
pub fn offered(context: &Context, text: &str) -> Result<Listing> {
    let known = context.known_packs()?;
    let source = known.source(text)?;
    let id = source.id(context.site());
    // What is fetched stays in the cache, since `add` most often follows.
    let is_kept = matches!(source, PackSource::Git(_)) && GitCache::is_writable(&context.places.user);
    let mut pins = context.pins(if is_kept { Effect::Write } else { Effect::ReadOnly })?;
    let mut pack = load_alone(context, &mut pins, &source, &PackConfig::default())?;
    let mut notes = std::mem::take(&mut pack.notes);
    notes.extend(pack.faults.drain(..).map(|fault| fault.one_line()));

    let items = match &pack.content {
        Content::Plain(collection) => collection.offers().par_iter().map(ListedItem::offered).collect(),
        Content::Router(router) => vec![ListedItem::new(Kind::Skill, &router.name)],
    };
    let every_turn = match costs(context, &pack, &id, &harnesses_to_cost(context)?) {
        Ok(costs) => costs,
        Err(error) => {
            notes.push(format!("its cost is not known: {error:#}"));
            BTreeMap::new()
        }
    };
    let earlier = known.with_source(&source);
    let pack = ListedPack {
        name: earlier.map_or_else(|| source.short_name(), |pack| pack.name.clone()),
        commit: pins.of(&id).map(|pin| pin.commit.clone()),
        harnesses: earlier.map(KnownPack::harnesses).unwrap_or_default(),
        source: id,
        items,
        every_turn,
    };
    Ok(Listing { scope: context.scope, packs: vec![pack], unmanaged: Vec::new(), notes })
}

/// The config's harnesses or, where it names none, the one that takes plugins as they are written.
fn harnesses_to_cost(context: &Context) -> Result<Vec<&Adapter>> {
    let names = context.config.harnesses();
    if names.is_empty() {
        let is_native = |adapter: &&Adapter| adapter.mcp.as_ref().is_some_and(|mcp| mcp.is_native);
        return Ok(Vec::from_iter(context.adapters.iter().find(is_native)));
    }
    names.iter().map(|name| context.adapters.get(name)).collect()
}

/// What the pack would put into the model's context on every turn, by harness.
fn costs(context: &Context, pack: &Pack, id: &str, adapters: &[&Adapter]) -> Result<BTreeMap<String, Size>> {
    let names: Vec<_> = adapters.iter().map(|adapter| adapter.name.clone()).collect();
    let setting = Setting {
        adapters: &context.adapters,
        scope: context.scope,
        vars: &context.config.vars,
        pack: id,
        harnesses: &names,
        places: None,
    };
    let mut costs = BTreeMap::new();
    for (adapter, output) in adapters.iter().zip(render::render(pack, adapters, setting)?) {
        costs.insert(adapter.name.clone(), every_turn::cost(adapter, &output));
    }
    Ok(costs)
}
