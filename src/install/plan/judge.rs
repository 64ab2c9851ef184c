//! Gives each use of a slot its reason, however many installs use that slot.

use super::OnConflict;
use super::decide::{Reason, decide};
use super::uses::Use;
use crate::install::ledger::Record;
use crate::install::sources::Sources;
use crate::slot::Content;

#[derive(Clone)]
pub struct Verdict {
    pub reason: Reason,
    /// Whether gstack has only ever found the slot as it is, and never written it.
    pub is_adopted: bool,
    /// Whether an earlier use of the same slot has the same reason, and so does the work.
    pub is_repeat: bool,
}

/// One verdict for each use.
pub fn judge(uses: &[Use], sources: &Sources, on_conflict: OnConflict) -> Vec<Verdict> {
    let place = |at: &usize| (&uses[*at].real, &uses[*at].slot.part);
    let mut order: Vec<_> = (0..uses.len()).collect();
    order.sort_by_key(place);

    let mut verdicts = vec![Verdict { reason: Reason::Shared, is_adopted: false, is_repeat: false }; uses.len()];
    let (mut all, mut last) = (Vec::new(), Vec::new());
    for of_one_slot in order.chunk_by(|a, b| place(a) == place(b)) {
        all.clear();
        all.extend(of_one_slot.iter().map(|at| &uses[*at]));
        for (done, at) in of_one_slot.iter().enumerate().filter(|(_, at)| uses[**at].target.is_some()) {
            last.clear();
            last.extend(known_versions(&uses[*at], &all));
            let mut reason = reason_for(&uses[*at], &all, &last, sources);
            if on_conflict == OnConflict::Force && reason.yields_to_force() {
                reason = Reason::Forced;
            }
            let is_repeat = of_one_slot[..done].iter().any(|earlier| verdicts[*earlier].reason == reason);
            verdicts[*at] = Verdict { reason, is_adopted: last.iter().all(|record| record.adopted), is_repeat };
        }
    }
    verdicts
}

/// What any install has left in the slot. An intent counts only where it was carried out.
fn known_versions<'a>(own: &Use, all: &[&Use<'a>]) -> impl Iterator<Item = &'a Record> {
    let was_carried_out = |intent: &&Record| own.disk.present().is_some_and(|present| present.is_as(intent));
    all.iter().flat_map(move |used| {
        used.shared.into_iter().chain(used.local).chain(used.pending.iter().copied().filter(was_carried_out))
    })
}

fn reason_for(own: &Use, all: &[&Use], last: &[&Record], sources: &Sources) -> Reason {
    if own.slot.part.is_none() && sources.contains(&own.real) {
        let origin = own.content().map(|content| content.as_blob().and_then(|blob| blob.origin.as_ref()));
        return if origin.is_none_or(|origin| origin == Some(&own.real)) {
            Reason::Source
        } else {
            Reason::OtherSource
        };
    }
    // The others that will still use the slot after this run.
    let mut others =
        all.iter().filter(|other| !std::ptr::eq(**other, own) && (other.target.is_none() || other.wanted.is_some()));
    let objection = match own.content() {
        Some(wanted) => others.find_map(|other| objection(own, wanted, other)),
        None => others.next().map(|_| Reason::Shared),
    };
    objection.unwrap_or_else(|| decide(own.content(), last, &own.disk))
}

/// Why `own` cannot have what it wants, given another install's use of the same slot.
fn objection(own: &Use, wanted: &Content, other: &Use) -> Option<Reason> {
    let agrees = match other.content() {
        Some(content) => content.hashes() == wanted.hashes(),
        None => other.recorded().is_none_or(|record| record.matches(&wanted.hashes())),
    };
    if other.install.pack == own.install.pack {
        return if agrees { None } else { Some(Reason::OtherHarness(other.install.harness.clone().into())) };
    }
    // Two packs can share an equal entry. They never share a file, or their skills would blend.
    let can_share = agrees && own.slot.part.is_some();
    let was_first = own.recorded().is_some() && other.recorded().is_none() && other.target.is_some();
    if can_share || was_first { None } else { Some(Reason::OtherPack(other.install.pack.clone().into())) }
}
