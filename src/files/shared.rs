//! A text file that people and other programs write too, such as a config or a harness's settings.

use std::time::Duration;

use anyhow::{Context, Result};
use camino::Utf8Path;

use super::writer::{self, Changed, Expected, Writer};
use super::{Digest, is_absent, read_as_seen, refuse_unmade_link, resolve, shown, split};
use crate::error::require_text;
use crate::limits;
use crate::platform::{self, Identity};

/// How often an edit starts again because another program saved the file.
const ATTEMPTS: u32 = 50;

/// Such a file as it was at one moment.
pub struct SharedText {
    /// `None` if it does not exist.
    pub text: Option<String>,
    expected: Expected,
}

impl SharedText {
    /// `path` has its links resolved.
    pub fn read(path: &Utf8Path) -> Result<Self> {
        let read = || {
            let file = platform::without_blocking().read(true).open(path)?;
            let identity = Identity::of_open(&file)?;
            Ok((identity, read_as_seen(&file, &identity, limits::SHARED_BYTES)?))
        };
        match read() {
            Ok((identity, bytes)) => Ok(Self {
                text: Some(require_text(shown(path), &bytes)?.into()),
                expected: Expected::Content(identity, Digest::of(&bytes)),
            }),
            Err(error) if is_absent(&error) => Ok(Self { text: None, expected: Expected::Nothing }),
            Err(error) => Err(error).with_context(|| format!("cannot read {}", shown(path))),
        }
    }

    pub fn identity(&self) -> Option<Identity> {
        if let Expected::Content(identity, _) = self.expected { Some(identity) } else { None }
    }

    /// Whether the file is being saved, or has been since it was read. What was read may then be half of it.
    fn is_outdated(&self, path: &Utf8Path) -> bool {
        platform::is_open_for_writing(path.as_str()) || Identity::of(path.as_str()).ok() != self.identity()
    }

    /// Reads the file and has `work` use it, again and again while another program saves it meanwhile.
    pub fn with_latest<T>(path: &Utf8Path, mut work: impl FnMut(&Self) -> Result<T>) -> Result<T> {
        let mut attempt = 1;
        loop {
            let file = Self::read(path)?;
            match work(&file) {
                Err(error) if attempt < ATTEMPTS && (error.is::<Changed>() || file.is_outdated(path)) => {}
                result => return result,
            }
            std::thread::sleep(Duration::from_millis(attempt.into()));
            attempt += 1;
        }
    }

    /// Replaces the file that was read, keeping its mode and owner. `None` removes it. The caller holds a lock.
    pub fn replace(&self, path: &Utf8Path, text: Option<&str>) -> Result<()> {
        if text == self.text.as_deref() {
            return Ok(());
        }
        refuse_unmade_link(path)?;
        match text {
            Some(text) => self.writer(path)?.under_lock().write(text.as_bytes()),
            None => writer::remove(path, self.expected),
        }
    }

    fn writer<'a>(&self, path: &'a Utf8Path) -> Result<Writer<'a>> {
        fs_err::create_dir_all(split(path.as_str()).0)?;
        Ok(Writer::new(path, self.expected).synced())
    }
}

/// Replaces a person's file by what `change` makes of its text, which is empty if it does not exist. A link stays a link.
pub fn edit(path: &Utf8Path, change: impl Fn(&str) -> Result<String>) -> Result<()> {
    let path = resolve(path).with_context(|| format!("cannot follow {}", shown(path)))?;
    SharedText::with_latest(&path, |file| {
        let text = change(file.text.as_deref().unwrap_or_default())?;
        file.writer(&path)?.write(text.as_bytes())
    })
}
