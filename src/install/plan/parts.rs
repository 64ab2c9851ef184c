//! Finds each part in its shared file.

use anyhow::Result;
use serde_json::Value;

use super::disk::{Disk, Present};
use super::uses::Use;
use crate::config::Scope;
use crate::error::{Hinted, hinted};
use crate::files::{SharedText, shown};
use crate::install::Store;
use crate::install::ledger::{InFile, Record};
use crate::platform::Identity;
use crate::slot::{Created, Document, Part, Syntax, hashes_of};

/// How much of two texts has to be the same for one to count as an edit of the other.
const RESEMBLANCE: f64 = 0.6;

/// Fills in what is on disk for each use of a part.
pub fn look(store: &Store, uses: &mut [Use]) -> Result<()> {
    let mut parts: Vec<_> = uses.iter_mut().filter(|used| used.slot.part.is_some()).collect();
    parts.sort_by_cached_key(|used| {
        (used.real.clone(), syntax_of(used), part_of(used).keys().to_vec(), used.slot.part.clone())
    });
    for in_one_file in parts.chunk_by_mut(|a, b| a.real == b.real && syntax_of(a) == syntax_of(b)) {
        if in_one_file.iter().any(|used| used.target.is_some()) {
            refuse_personal_file(store, in_one_file)?;
            let real = in_one_file[0].real.clone();
            SharedText::with_latest(&real, |file| look_in_file(file, in_one_file)).map_err(|error| {
                let error = if error.is::<Hinted>() {
                    error
                } else {
                    hinted(format!("{error:#}"), "correct the file; nothing was written")
                };
                error.context(format!("cannot find gstack's parts in {}", shown(&real)))
            })?;
        }
    }
    Ok(())
}

/// The file as data. Text that gstack wrote before it had sections gets its comments first.
pub fn read_document<'a>(
    file: &SharedText,
    syntax: Syntax,
    records: impl Iterator<Item = (&'a Part, &'a InFile)>,
) -> Result<Document> {
    let mut text = file.text.clone();
    for (part, in_file) in records {
        if let (Part::Section(name), Some(Value::String(body)), Some(unmarked)) = (part, &in_file.value, &text) {
            text = syntax.mark_section(unmarked, name, body).or(text);
        }
    }
    Document::parse(syntax, text)
}

fn part_of<'a>(used: &'a Use) -> &'a Part {
    used.slot.part.as_deref().expect("only parts come here")
}

fn syntax_of(used: &Use) -> Syntax {
    Syntax::of(used.slot.file.as_str(), part_of(used))
}

fn in_file_records<'a>(used: &'a Use) -> impl Iterator<Item = (&'a Part, &'a InFile)> {
    used.all_records().filter_map(|record| Some((part_of(used), record.in_file.as_deref()?)))
}

/// A project's records may come from its repository, and must not get a rule taken out of a person's own settings.
fn refuse_personal_file(store: &Store, uses: &[&mut Use]) -> Result<()> {
    let has_only_recorded = uses.iter().any(|used| used.install.extra.is_none() && used.wanted.is_none());
    if store.site.scope != Scope::Project || !has_only_recorded {
        return Ok(());
    }
    let real = &uses[0].real;
    for adapter in store.adapters.iter() {
        for file in adapter.extras.iter().filter_map(|extra| extra.file(Scope::Project)) {
            let personal = store.boundary.resolve(&store.base.join(&*adapter.paths.project).join(&**file));
            if personal.is_ok_and(|personal| personal.as_str().eq_ignore_ascii_case(real.as_str())) {
                let message =
                    format!("{} names a part of {}, which is yours alone", shown(&store.manifest), shown(real));
                return Err(hinted(message, "find out who changed the manifest; nothing was written"));
            }
        }
    }
    Ok(())
}

fn look_in_file(file: &SharedText, uses: &mut [&mut Use]) -> Result<()> {
    let document = read_document(file, syntax_of(uses[0]), uses.iter().flat_map(|used| in_file_records(used)))?;
    let mut created_before: Vec<(Part, Created)> = Vec::new();
    for (part, in_file) in uses.iter().flat_map(|used| in_file_records(used)) {
        let is_known = |(known, created): &(Part, Created)| known.keys() == part.keys() && *created == in_file.created;
        if !in_file.created.is_nothing() && !created_before.last().is_some_and(is_known) {
            created_before.push((part.clone(), in_file.created));
        }
    }

    for at_one_place in uses.chunk_by_mut(|a, b| part_of(a).keys() == part_of(b).keys()) {
        let part = part_of(at_one_place[0]).clone();
        // Where nothing is wanted, a place that has become something else holds nothing of gstack's.
        let is_wanted = at_one_place.iter().any(|used| used.wanted.is_some());
        let values = if is_wanted { document.values_at(&part)? } else { document.values_at(&part).unwrap_or_default() };
        let mut created = document.missing_for(&part);
        for (other, for_other) in &created_before {
            created.share(&part, other, *for_other);
        }
        let mut slots: Vec<_> = at_one_place.chunk_by_mut(|a, b| a.slot.part == b.slot.part).collect();
        let found = match part {
            Part::Element { .. } => match_entries(&slots, values),
            Part::Section(_) | Part::Key(_) => vec![(!values.is_empty()).then_some(0); slots.len()],
        };
        let others: Vec<_> = (0..values.len()).filter(|at| !found.contains(&Some(*at))).map(|at| &values[at]).collect();
        for (slot, found) in slots.iter_mut().zip(found) {
            for used in slot.iter_mut() {
                used.disk = on_disk(found.map(|at| &values[at]), file.identity());
                used.in_file = Some(Box::new(in_file(used, created, &others)));
            }
        }
    }
    Ok(())
}

fn on_disk(value: Option<&Value>, identity: Option<Identity>) -> Disk {
    let Some(identity) = identity else { return Disk::Absent };
    let Some(value) = value else { return Disk::NotInFile };
    Disk::Present(Box::new(Present {
        identity,
        hashes: Some(hashes_of(value)),
        is_linked: false,
        value: Some(Box::new(value.clone())),
    }))
}

/// `others` are the entries of the same list that belong to no slot.
fn in_file(used: &Use, created: Created, others: &[&Value]) -> InFile {
    let wanted = used.content().and_then(|content| content.as_value());
    match part_of(used) {
        Part::Element { .. } => {
            let value = wanted.filter(|value| value.is_object());
            let lookalikes = others.iter().filter(|other| value.is_some_and(|value| resembles(value, other)));
            InFile { created, value: value.cloned(), lookalikes: lookalikes.map(|other| hashes_of(other).lf).collect() }
        }
        Part::Section(_) | Part::Key(_) => {
            let unmarked = in_file_records(used).find_map(|(_, in_file)| in_file.value.clone());
            InFile { created, value: unmarked, lookalikes: Vec::new() }
        }
    }
}

/// For each slot, which entry of the list is its own: the one that gstack left there, else the one that is wanted, else
/// a new one that resembles what gstack left.
fn match_entries(slots: &[&mut [&mut Use]], entries: &[Value]) -> Vec<Option<usize>> {
    let hashes: Vec<_> = entries.iter().map(hashes_of).collect();
    let is_as_left = |used: &Use, at: usize| used.all_records().any(|record| record.matches(&hashes[at]));
    let is_as_wanted = |used: &Use, at: usize| used.content().is_some_and(|content| content.hashes() == hashes[at]);
    let is_edit_of = |record: &Record, at: usize| {
        record.in_file.as_ref().is_some_and(|in_file| {
            !in_file.lookalikes.contains(&hashes[at].lf)
                && in_file.value.as_ref().is_some_and(|left| resembles(left, &entries[at]))
        })
    };
    let is_edited = |used: &Use, at: usize| used.recorded().is_some_and(|record| is_edit_of(record, at));

    let (mut found, mut is_taken) = (vec![None; slots.len()], vec![false; entries.len()]);
    for test in [&is_as_left as &dyn Fn(&Use, usize) -> bool, &is_as_wanted, &is_edited] {
        for (slot, found) in slots.iter().zip(&mut found).filter(|(_, found)| found.is_none()) {
            *found = (0..entries.len()).rfind(|at| !is_taken[*at] && slot.iter().any(|used| test(used, *at)));
            if let Some(at) = *found {
                is_taken[at] = true;
            }
        }
    }
    found
}

/// Whether two entries have mostly the same text under one key, such as a hook's matcher or its command.
pub fn resembles(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::String(one), Value::String(other)) => strsim::sorensen_dice(one, other) >= RESEMBLANCE,
        (Value::Array(one), Value::Array(other)) => {
            one.iter().any(|one| other.iter().any(|other| resembles(one, other)))
        }
        // All entries of one kind have the same `type`.
        (Value::Object(one), Value::Object(other)) => {
            one.iter().any(|(key, one)| key != "type" && other.get(key).is_some_and(|other| resembles(one, other)))
        }
        _ => false,
    }
}
