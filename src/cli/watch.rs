//! Runs a command again whenever its inputs are saved. It polls, which also works on network and shared drives.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::{Answer, ui};
use crate::config::{Config, Places};
use crate::ops::declared_packs;
use crate::pack::{self, PackSource};
use crate::platform::Identity;

const POLL: Duration = Duration::from_millis(100);

/// `packs` are those on the command line. It ends only on a signal.
pub fn run(packs: &[String], command: impl Fn() -> Result<Answer>) -> Result<Answer> {
    let places = Places::find()?;
    let mut last = None;
    loop {
        let started = Instant::now();
        let now: Vec<_> = inputs(packs, &places).iter().map(|path| state_of(path)).collect();
        // A large pack takes long to look through, and is then looked at less often.
        let pause = POLL.max(started.elapsed() * 4);
        if last.as_ref() != Some(&now) {
            last = Some(now);
            ui::clear_screen();
            if let Err(error) = command() {
                ui::error(&error);
            }
            ui::eprint(&format!("{}\n", ui::paint(ui::DIM, "Watching for changes. Ctrl-C stops.")));
        }
        std::thread::sleep(pause);
    }
}

/// What changes whenever a file at or below `path` is saved, added or removed.
fn state_of(path: &Utf8Path) -> BTreeMap<String, Identity> {
    if let Some(files) = pack::identities(path) {
        return files;
    }
    // It is a single file, or a folder that cannot be read as a pack.
    BTreeMap::from_iter(Identity::of(path.as_str()).map(|identity| (String::new(), identity)))
}

fn inputs(packs: &[String], places: &Places) -> Vec<Utf8PathBuf> {
    let mut sources: Vec<_> =
        packs.iter().filter_map(|text| PackSource::parse(text, &places.environment.current_folder).ok()).collect();
    let mut paths = Vec::new();
    for site in [&places.project, &places.user] {
        paths.extend([site.config.clone(), site.additions.clone()]);
        let config = Config::load(site).unwrap_or_default();
        sources.extend(declared_packs(site, &config).into_iter().flatten().map(|(source, _)| source));
    }
    paths.extend(sources.iter().filter_map(PackSource::folder).map(Into::into));
    paths
}
