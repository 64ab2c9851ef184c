//! The part of render that is only for a scope's imported pack.

use anyhow::Result;

use super::{Operation, Request};
use crate::install::originals::Survey;
use crate::install::{Effect, Install, Ledger, Store};
use crate::originals::Originals;
use crate::pack::{Content, Pack};
use crate::render::{self, Output, Setting};

/// Puts the originals that a harness still has in the place of their translations in `output`.
pub fn keep_originals(
    pack: &Pack,
    install: &Install,
    store: &Store,
    ledger: &Ledger,
    request: &Request,
    setting: Setting,
    output: &mut Output,
) -> Result<()> {
    // A build writes into a folder of its own, which has no originals.
    if request.operation == Operation::Build && request.effect == Effect::Write {
        return Ok(());
    }
    let Content::Plain(collection) = &pack.content else { return Ok(()) };
    let Some(originals) = Originals::read(store.site)?.filter(|originals| originals.pack == install.pack) else {
        return Ok(());
    };
    let definitions = &collection.definitions();
    let survey = Survey { store, ledger, install, on_conflict: request.on_conflict, definitions };
    let in_place = survey.in_place(&originals.originals, output)?;
    // Hooks share their scripts, so the rest is rendered anew rather than cut out of the whole.
    if let Some(rest) = in_place.rest_of(collection) {
        let (faults, notes, rules) = Default::default();
        let rest = Pack { content: Content::Plain(rest), faults, notes, rules, harnesses: pack.harnesses.clone() };
        *output = render::render(&rest, &[store.adapter_of(install)?], setting)?.remove(0);
    }
    in_place.add_to(output, collection);
    Ok(())
}
