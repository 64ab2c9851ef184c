//! Changes an input. Most changes to the bytes of JSON only make it invalid, so half the time one value is changed instead.

use fastrand::Rng;
use libfuzzer_sys::fuzzer_mutate;
use serde_json::{Value, json};

/// The input is the first `size` of `bytes`. Returns its new size.
pub fn mutate(bytes: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let random = &mut Rng::with_seed(seed.into());
    if random.bool()
        && let Ok(mut document) = serde_json::from_slice(&bytes[..size])
    {
        change(&mut document, random);
        let text = document.to_string();
        if text.len() <= max_size {
            bytes[..text.len()].copy_from_slice(text.as_bytes());
            return text.len();
        }
    }
    fuzzer_mutate(bytes, size, max_size)
}

fn change(value: &mut Value, random: &mut Rng) {
    let changes_its_type = random.u8(..8) == 0;
    match value {
        Value::String(text) if !changes_its_type => *text = changed_text(text),
        Value::Array(entries) if !changes_its_type && !entries.is_empty() => {
            let at = random.usize(..entries.len());
            match random.u8(..8) {
                0 => entries.push(entries[at].clone()),
                _ => change(&mut entries[at], random),
            }
        }
        Value::Object(entries) if !changes_its_type && !entries.is_empty() => {
            let key = entries.keys().nth(random.usize(..entries.len())).unwrap().clone();
            match random.u8(..8) {
                0 => drop(entries.shift_remove(&key)),
                1 => drop(entries.insert(changed_text(&key), entries[&key].clone())),
                _ => change(&mut entries[&key], random),
            }
        }
        _ => {
            let others = json!([null, true, 0, -1, 0.5, u64::MAX, "", [], {}, [value], { "a": value }]);
            *value = random.choice(others.as_array().unwrap()).unwrap().clone();
        }
    }
}

fn changed_text(text: &str) -> String {
    let room = text.len() + 40;
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(room, 0);
    let size = fuzzer_mutate(&mut bytes, text.len(), room);
    String::from_utf8_lossy(&bytes[..size]).into()
}
