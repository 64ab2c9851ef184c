//! What people, models and other programs write outside a pack.

use serde_json::{Value, json};

use crate::config::{BackendName, Config};
use crate::install::settings::{self, Entry, Owned};
use crate::reflect::transcript::find::Finder;
use crate::reflect::transcript::{self, compact};
use crate::reflect::{claims, lessons};
use crate::spawn::backend;
use crate::tasks::diff::FileDiff;
use crate::{ADAPTERS, PLACES, config, secrets, tasks, text, write};

/// A model's answer, as a synthesis, as lessons and as a verdict.
pub fn prose(bytes: &[u8]) {
    let prose = String::from_utf8_lossy(bytes);
    claims::check(&prose, &[&PLACES.project.base]);
    claims::named_files(&prose, &PLACES.project.base);
    lessons::parse("a", &prose).ok();
    tasks::work::question_in(&prose);
    assert_eq!(secrets::find(&secrets::mask(prose.into())).next(), None);
}

/// Taking an extra out again leaves the settings meaning what they did.
pub fn settings(bytes: &[u8]) {
    let meaning = |json: &str| {
        let value = jsonc_parser::parse_to_serde_value::<Value>(text::without_bom(json), &Default::default());
        value.ok().filter(Value::is_object)
    };
    let Some((before, meant)) = text::decode(bytes).ok().and_then(|json| Some((json, meaning(json)?))) else { return };
    let (entry, owned) = (Entry { list: vec!["a".into(), "b".into()], value: json!("c") }, &mut Owned::default());
    if let Ok(added) = settings::edit(Some(before), owned, &[entry]) {
        assert_eq!(meaning(&settings::edit(added.as_deref(), owned, &[]).unwrap().unwrap()), Some(meant));
    }
}

/// A config that loads still does once a role is set in it.
pub fn config(bytes: &[u8]) {
    let path = write("g-stack.toml", bytes);
    if Config::load(&PLACES.project).is_ok() {
        config::set_role(&path, "a", Some(BackendName::Pi), None).unwrap();
        Config::load(&PLACES.project).unwrap();
    }
}

pub fn transcript(bytes: &[u8]) {
    let finder = Finder::new(&PLACES, &ADAPTERS, None, |_| ()).unwrap();
    let Ok(session) = finder.find(Some(write("session", bytes).as_str())) else { return };
    let mut budget = compact::Budget::new(1000);
    let mut keep = |lines: Vec<_>| {
        lines.into_iter().for_each(|line| budget.push(line));
        Ok(true)
    };
    transcript::read(&finder, &session, false, &|event| compact::line(event, 1000), &mut keep).ok();
    assert!(budget.into_text().len() <= 1000);
}

pub fn backend(bytes: &[u8]) {
    let events: Vec<_> = bytes.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice::<Value>).collect();
    for backend in BackendName::ALL.into_iter().filter_map(backend::get) {
        let mut reading = Default::default();
        events.iter().filter(|event| event.is_object()).for_each(|event| backend.read(event, &mut reading));
    }
}

pub fn diff(bytes: &[u8]) {
    let hunks = String::from_utf8_lossy(bytes).into();
    FileDiff { path: String::new(), header: String::new(), hunks, quotes: Vec::new() }.changed_lines().for_each(drop);
}
