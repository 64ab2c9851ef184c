//! What people, models and other programs write outside a pack.

use serde_json::Value;

use crate::config::BackendName;
use crate::reflect::transcript::find::Finder;
use crate::reflect::transcript::{self, Extent, compact};
use crate::reflect::{claims, lessons};
use crate::spawn::backend;
use crate::tasks::diff::FileDiff;
use crate::{ADAPTERS, PLACES, board, secrets, tasks, write};

/// A model's answer, as a synthesis, as lessons and as a verdict.
pub fn prose(bytes: &[u8]) {
    let prose = String::from_utf8_lossy(bytes);
    claims::check(&prose, &[&PLACES.project.base]);
    claims::named_files(&prose, &PLACES.project.base);
    lessons::parse("a", &prose).ok();
    tasks::work::question_in(&prose);
    assert_eq!(secrets::find(&secrets::mask(prose.into())).next(), None);
}

/// The board shows a model's Markdown with harmless elements alone, and links only to the web.
pub fn markdown(bytes: &[u8]) {
    const TAGS: &str = "a blockquote br code del div em h4 h5 hr li ol p pre span strong table td th thead tr ul";
    let mut nodes = vec![serde_json::to_value(board::markdown::parse(&String::from_utf8_lossy(bytes))).unwrap()];
    while let Some(node) = nodes.pop() {
        if let Some(tag) = node["tag"].as_str() {
            assert!(TAGS.split(' ').any(|harmless| harmless == tag), "{tag}");
        }
        if let Some(address) = node["href"].as_str() {
            assert!(address.starts_with("http"), "{address}");
        }
        nodes.extend_from_slice(crate::json::items(&node["children"]));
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
    transcript::read(&finder, &session, Extent::OwnEvents, &|event| compact::line(event, 1000), &mut keep).ok();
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
    FileDiff { hunks, ..FileDiff::default() }.changed_lines().for_each(drop);
}
