//! `[dispatch]`, as the config files of a project, of the folders around it and of the user add up.

use std::num::NonZeroUsize;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::Queue;
use crate::config::{Config, Scope, Site};
use crate::error::hinted;

#[derive(Clone)]
pub struct Settings {
    pub max_parallel: usize,
    pub max_rework_rounds: u32,
    pub setup: Commands,
    pub verify: Commands,
    /// Absolute paths.
    pub writable: Vec<Utf8PathBuf>,
}

#[derive(Clone, Default)]
pub struct Commands {
    pub lines: Vec<String>,
    /// Where they run, from the root of the repository.
    pub folder: Utf8PathBuf,
}

impl Default for Settings {
    fn default() -> Self {
        let (setup, verify, writable) = Default::default();
        Self { max_parallel: 10, max_rework_rounds: 5, setup, verify, writable }
    }
}

impl Queue {
    /// Each key comes from the nearest file that sets it. They are the user's own files, never a workspace's.
    pub fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        self.add_settings(&mut settings, &self.places.user, &self.prefix)?;
        let folders: Vec<_> = self.prefix.ancestors().zip(self.places.project.base.ancestors()).collect();
        for (from_root, folder) in folders.into_iter().rev() {
            self.add_settings(&mut settings, &self.places.user.project_at(folder), from_root)?;
        }
        Ok(settings)
    }

    pub(super) fn notify_command(&self) -> Option<String> {
        Config::load(&self.places.user).ok()?.dispatch?.notify
    }

    fn add_settings(&self, settings: &mut Settings, site: &Site, commands_folder: &Utf8Path) -> Result<()> {
        let Some(config) = Config::load(site)?.dispatch else { return Ok(()) };
        // The command runs unconfined and with no approval, so a repository must not name it.
        if config.notify.is_some() && site.scope == Scope::Project {
            return Err(hinted(
                format!("{}/g-stack.toml sets `notify`, which only you can", site.base),
                "move it to [dispatch] in your own config.toml",
            ));
        }
        settings.max_parallel = config.max_parallel.map_or(settings.max_parallel, NonZeroUsize::get);
        settings.max_rework_rounds = config.max_rework_rounds.unwrap_or(settings.max_rework_rounds);
        if let Some(lines) = config.setup {
            settings.setup = Commands { lines, folder: commands_folder.into() };
        }
        if let Some(lines) = config.verify {
            settings.verify = Commands { lines, folder: commands_folder.into() };
        }
        for folder in config.writable.iter().map(Utf8Path::new) {
            let absolute = match folder.strip_prefix("~") {
                Ok(rest) => self.places.user.base.join(rest),
                Err(_) => site.base.join(folder),
            };
            // The approval shows where a link leads, and lapses if that changes.
            settings.writable.push(crate::files::resolve(&absolute)?);
        }
        Ok(())
    }
}
