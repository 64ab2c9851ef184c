//! Finds a session: the current one, the project's latest, or one by id or file.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::{FORMATS, Format, lines, opencode, recognise};
use crate::adapter::Adapters;
use crate::config::Places;
use crate::error::hinted;

/// What a harness tells the commands that it runs.
#[derive(Clone, Copy)]
enum Tells {
    WhichSession,
    OnlyThatItRuns,
}

/// Each harness, with the variable that it tells them in.
const CURRENT: [(&str, &str, Tells); 5] = [
    ("pi", "PI_SESSION_FILE", Tells::WhichSession),
    ("codex", "CODEX_THREAD_ID", Tells::WhichSession),
    ("claude-code", "CLAUDE_CODE_SESSION_ID", Tells::WhichSession),
    ("opencode", "OPENCODE", Tells::OnlyThatItRuns),
    ("gemini", "GEMINI_CLI", Tells::OnlyThatItRuns),
];

#[derive(Clone)]
pub struct Session {
    pub(super) format: &'static dyn Format,
    pub id: String,
    /// `None` where the harness keeps no file.
    pub path: Option<Utf8PathBuf>,
    pub updated: jiff::Timestamp,
}

impl Session {
    pub fn harness(&self) -> &'static str {
        self.format.harness()
    }

    pub(super) fn in_file(format: &'static dyn Format, id: &str, path: &Utf8Path) -> Option<Self> {
        let about = path.metadata().ok()?;
        if !about.is_file() || path.extension() != Some("jsonl") {
            return None;
        }
        let updated = about.modified().ok()?;
        Some(Self { format, id: id.into(), path: Some(path.into()), updated: updated.try_into().ok()? })
    }

    pub(super) fn peek<T>(&self, pick: impl Fn(&Value) -> Option<T>) -> Option<T> {
        lines::peek(self.path.as_ref()?, pick)
    }
}

pub struct Finder<'a> {
    pub places: &'a Places,
    adapters: &'a Adapters,
    formats: Vec<&'static dyn Format>,
    on_trouble: fn(&str),
}

impl<'a> Finder<'a> {
    pub fn new(
        places: &'a Places,
        adapters: &'a Adapters,
        harness: Option<&str>,
        on_trouble: fn(&str),
    ) -> Result<Self> {
        let harness = harness.map(|name| adapters.find(name).map_or(name, |adapter| &adapter.name));
        let formats: Vec<_> = FORMATS
            .into_iter()
            .filter(|format| harness.is_none_or(|name| name.eq_ignore_ascii_case(format.harness())))
            .collect();
        if let Some(name) = harness
            && formats.is_empty()
        {
            return Err(hinted(
                format!("gstack cannot read the sessions of `{name}`"),
                crate::text::choices(name, "harnesses", FORMATS.map(Format::harness)),
            ));
        }
        Ok(Self { places, adapters, formats, on_trouble })
    }

    /// The project's sessions, newest first. Each is confirmed only when it is reached.
    pub fn sessions(&self) -> Result<impl Iterator<Item = Session>> {
        Ok(self.candidates(&self.formats, None)?.into_iter().filter(|session| session.format.confirm(self, session)))
    }

    /// The named session, else the one that runs this command, else the project's latest.
    pub fn find(&self, named: Option<&str>) -> Result<Session> {
        if let Some(name) = named {
            return self.named(name, &self.formats);
        }
        if let Some(current) = self.current() {
            return current;
        }
        self.sessions()?.next().ok_or_else(|| {
            hinted(
                format!("found no session for {}", self.project()),
                "name one by its id or file, or run this in the project that it was started in",
            )
        })
    }

    /// `None` if no harness runs this command. It is an error only if none of their sessions can be found.
    fn current(&self) -> Option<Result<Session>> {
        let mut running = Vec::new();
        for (harness, variable, tells) in CURRENT {
            let Some(&format) = self.formats.iter().find(|format| format.harness() == harness) else { continue };
            let Some(value) = self.places.environment.text(variable) else { continue };
            match tells {
                Tells::WhichSession => running.push(self.named(value, &[format])),
                Tells::OnlyThatItRuns => running.extend(self.latest(format).transpose()),
            }
        }
        // A harness started from another's shell inherits its variables, so the one written to last is the current one.
        running.into_iter().max_by_key(|found| found.as_ref().ok().map(|session| session.updated))
    }

    fn latest(&self, format: &'static dyn Format) -> Result<Option<Session>> {
        Ok(self.candidates(&[format], None)?.into_iter().find(|session| format.confirm(self, session)))
    }

    fn named(&self, name: &str, formats: &[&'static dyn Format]) -> Result<Session> {
        let path = self.places.environment.current_folder.join(name);
        if path.exists() || name.contains(std::path::is_separator) {
            return recognise::session_in(path, formats);
        }
        let mut found = self.candidates(formats, Some(name))?;
        found.retain(|session| session.id.starts_with(name));
        match found.iter().position(|session| session.id == name) {
            Some(at) => Ok(found.swap_remove(at)),
            None if found.len() == 1 => Ok(found.remove(0)),
            None if found.is_empty() => Err(hinted(
                format!("there is no file or session `{name}`"),
                "`gstack transcript --list` shows this project's",
            )),
            None => Err(hinted(format!("{} sessions start with `{name}`", found.len()), "give more of the id")),
        }
    }

    /// Trouble with one harness does not hide the sessions of the others.
    fn candidates(&self, formats: &[&'static dyn Format], id: Option<&str>) -> Result<Vec<Session>> {
        let mut sessions = Vec::new();
        for format in formats {
            match format.candidates(self, id) {
                Ok(found) => sessions.extend(found),
                Err(error) if formats.len() == 1 => return Err(error),
                Err(error) => (self.on_trouble)(&format!("{error:#}")),
            }
        }
        sessions.sort_by_key(|session| std::cmp::Reverse(session.updated));
        Ok(sessions)
    }

    /// The session's file, with the guard that keeps it if it is a temporary export.
    pub(super) fn file_of(&self, session: &Session) -> Result<(Utf8PathBuf, Option<tempfile::NamedTempFile>)> {
        let Some(path) = &session.path else {
            let export = opencode::export(self, &session.id)?;
            return Ok((export.path().to_owned().try_into()?, Some(export)));
        };
        Ok((path.clone(), None))
    }

    pub(super) fn project(&self) -> &Utf8Path {
        &self.places.project.base
    }

    /// For a format whose first records name their working folder as `cwd`.
    pub(super) fn was_started_here(&self, session: &Session) -> bool {
        session.peek(|record| record["cwd"].as_str().map(|folder| self.holds(folder))) == Some(true)
    }

    pub(super) fn holds(&self, folder: &str) -> bool {
        crate::files::is_inside_as_typed(self.project(), folder)
    }

    /// Whether a harness may have named this folder of sessions after the project. The sessions in it tell for sure.
    pub(super) fn is_named_after(folder: &Utf8Path, start: &str) -> bool {
        let own_start = folder.file_name().and_then(|name| name.get(..start.len()));
        // On Windows the name follows the path as it was typed, with `c:` as well as `C:`.
        own_start.is_some_and(|own| own.eq_ignore_ascii_case(start))
    }

    pub(super) fn folder_of(&self, format: &dyn Format) -> Result<Utf8PathBuf> {
        self.adapters.get(format.harness())?.root(self.places, crate::config::Scope::User)
    }
}
