//! What changes a part of a person's file, and has to leave the rest as it was.

use serde_json::{Value, json};

use crate::config::{BackendName, Config, InstallEdit, PackConfig, RoleChange};
use crate::install::edits::carry;
use crate::pack::Patches;
use crate::slot::{Document, Edit, Part, Syntax};
use crate::{PLACES, config, text, write};

pub fn json(bytes: &[u8]) {
    add_and_remove_entries(Syntax::Json, bytes);
}

pub fn toml(bytes: &[u8]) {
    add_and_remove_entries(Syntax::Toml, bytes);
}

pub fn sections(bytes: &[u8]) {
    for syntax in [Syntax::Markdown, Syntax::Lines] {
        add_and_remove(syntax, bytes, &Part::Section("a".into()), &"One.\n\nTwo.".into());
    }
}

fn add_and_remove_entries(syntax: Syntax, bytes: &[u8]) {
    let value = json!({ "c": ["d\n"], "e": { "f": 1 } });
    add_and_remove(syntax, bytes, &Part::Key(vec!["a".into(), "b".into()]), &value);
    add_and_remove(syntax, bytes, &Part::Element { list: vec!["a".into(), "c".into()], id: "a".into() }, &value);
}

/// A file that takes a part then holds it, and removing the part gives back every byte.
fn add_and_remove(syntax: Syntax, bytes: &[u8], part: &Part, value: &Value) {
    let Ok(before) = text::decode(bytes) else { return };
    let Ok(document) = Document::parse(syntax, Some(before.into())) else { return };
    let created = document.missing_for(part);
    let add = Edit { part, old: None, new: Some(value), created };
    if !document.fits(&add) {
        // The file has a value there already. Changing that may be refused, but must not crash.
        if let Ok([old]) = document.values_at(part) {
            for new in [None, Some(value)] {
                document.edited(&[Edit { part, old: Some(old), new, created }]).ok();
            }
        }
        return;
    }
    let Ok(added) = document.edited(&[add]) else { return };
    let document = Document::parse(syntax, added).unwrap();
    assert_eq!(document.values_at(part).unwrap().last(), Some(value));
    let removed = document.edited(&[Edit { part, old: Some(value), new: None, created }]).unwrap();
    assert_eq!(removed.as_deref(), Some(before), "{syntax:?}, {part}");
}

/// The input is two texts with a `|` between them. The patch between them turns the first into the second.
pub fn patch(bytes: &[u8]) {
    let Ok(Some((old, new))) = text::decode(bytes).map(|input| input.split_once('|')) else { return };
    let apply = |patch: &str| {
        write(Patches::read(&PLACES.project, "g").unwrap().file("a.md").as_str(), patch.as_bytes());
        Patches::read(&PLACES.project, "g")?.apply_to("a.md", Some(old))
    };
    // People edit patches, so any text may be one.
    apply(new).ok();
    // A patch may be saved with CRLF, so it cannot hold a line that ends in a carriage return of its own.
    let has_own_return = [old, new].iter().any(|text| text::clean(text).contains('\r'));
    if !has_own_return && let Some(patch) = Patches::between("a.md", Some(old), new) {
        assert_eq!(apply(&patch).unwrap(), Some(text::saved_like(old, &text::clean(new))));
    }
    // A copy that nobody edited changes nothing in its source.
    assert_eq!(carry(old, old, new).as_deref(), Some(new));
}

/// A config that loads still does once a role is set in it, and has just the packs that it is given.
pub fn config(bytes: &[u8]) {
    let path = write("g-stack.toml", bytes);
    let install = || Config::load(&PLACES.project).unwrap().install.unwrap_or_default();
    if Config::load(&PLACES.project).is_err() {
        return;
    }
    let change = RoleChange::One { backend: Some(BackendName::Pi), model: None };
    config::set_roles(&path, &[("a".into(), change)]).unwrap();

    let before = install();
    let pack = PackConfig { source: "./added by the test".into(), only: vec!["a".into()], ..PackConfig::default() };
    let mut with_pack = before.clone();
    with_pack.packs.get_or_insert_default().push(pack);
    InstallEdit::new(&PLACES.project, before.clone(), with_pack.clone()).unwrap().save().unwrap();
    assert_eq!(install(), with_pack);

    let mut without = with_pack.clone();
    without.packs.get_or_insert_default().pop();
    InstallEdit::new(&PLACES.project, with_pack, without.clone()).unwrap().save().unwrap();
    assert_eq!(install(), without);
}
