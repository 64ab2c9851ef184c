//! libFuzzer targets for the parsers that gstack has of its own. `fuzz/run` builds and runs them.

#![no_main]

mod editors;
mod imports;
mod mutator;
mod packs;
mod plugins;
mod texts;

use std::sync::LazyLock;

use camino::Utf8PathBuf;
use g_stack::*;

type Target = fn(&[u8]);

const TARGETS: &[(&str, Target)] = &[
    ("header", packs::header),
    ("skill", packs::skill),
    ("playbook", packs::playbook),
    ("address", packs::address),
    ("source", packs::source),
    ("manifest", plugins::manifest),
    ("marketplace", plugins::marketplace),
    ("servers", plugins::servers),
    ("hooks", plugins::hooks),
    ("shell", plugins::shell),
    ("pages", plugins::pages),
    ("references", plugins::references),
    ("evals", plugins::evals),
    ("json", editors::json),
    ("toml", editors::toml),
    ("sections", editors::sections),
    ("patch", editors::patch),
    ("config", editors::config),
    ("import", imports::import),
    ("originals", imports::originals),
    ("prose", texts::prose),
    ("markdown", texts::markdown),
    ("transcript", texts::transcript),
    ("backend", texts::backend),
    ("diff", texts::diff),
];

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").expect("run this with fuzz/run");
    TARGETS.iter().find(|target| target.0 == name).expect("FUZZ_TARGET names no target").1
});

/// `fuzz/run` starts each target in an empty project, with an empty home beside it.
static PLACES: LazyLock<config::Places> = LazyLock::new(|| config::Places::find().unwrap());
static ADAPTERS: LazyLock<adapter::Adapters> = LazyLock::new(|| adapter::Adapters::load(&PLACES.user).unwrap());

fn write(path: &str, bytes: &[u8]) -> Utf8PathBuf {
    let path = files::current_dir().unwrap().join(path);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, bytes).unwrap();
    path
}

fn remove(folder: &str) {
    std::fs::remove_dir_all(folder).ok();
}

libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutator::mutate(bytes, size, max_size, seed)
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));
