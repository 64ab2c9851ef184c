//! `outdated`: asks the repository of each pinned pack whether it has anything newer.

use anyhow::{Context as _, Result};
use schemars::JsonSchema;
use serde::Serialize;

use super::Context;
use super::known::KnownPack;
use crate::config::Scope;
use crate::install::Effect;
use crate::install::pins::Pin;
use crate::pack::remote::Remote;
use crate::pack::{Newer, PackSource, Transfer, for_each_remote};

/// What `outdated` prints with `--json`.
#[derive(Serialize, JsonSchema)]
pub struct Outdated {
    pub scope: Scope,
    /// Every pinned pack.
    pub packs: Vec<PinnedPack>,
}

#[derive(Serialize, JsonSchema)]
pub struct PinnedPack {
    pub name: String,
    pub source: String,
    /// The branch, tag or commit that was asked for.
    pub rev: Option<String>,
    pub commit: String,
    pub outdated: bool,
    #[serde(flatten)]
    pub newer: Newer,
}

/// A pinned pack, with the repository to ask about it.
struct Question<'a> {
    pack: &'a KnownPack,
    pin: &'a Pin,
    remote: Remote,
}

pub fn outdated(context: &Context) -> Result<Outdated> {
    let (known, pins) = (context.known_packs()?, context.pins(Effect::ReadOnly)?);
    let mut questions = Vec::new();
    for pack in &known.packs {
        if let (PackSource::Git(remote), Some(pin)) = (&pack.source, pins.of(&pack.id)) {
            // Only the lock has the whole URL of a pack that the config does not declare.
            let remote = if pack.declared.is_some() { remote.clone() } else { pin.remote(remote)? };
            questions.push(Question { pack, pin, remote: Remote { rev: pin.rev.clone(), ..remote } });
        }
    }
    let packs = for_each_remote(&questions, |question| &question.remote, context.report_progress, ask)?;
    Ok(Outdated { scope: context.scope, packs })
}

fn ask(Question { pack, pin, remote }: &Question, transfer: Transfer) -> Result<PinnedPack> {
    let newer = remote.newer_than(&pin.commit, transfer).with_context(|| format!("cannot ask {}", pack.id))?;
    Ok(PinnedPack {
        name: pack.name.clone(),
        source: pack.id.clone(),
        rev: pin.rev.clone(),
        commit: pin.commit.clone(),
        outdated: newer != Newer::default(),
        newer,
    })
}
