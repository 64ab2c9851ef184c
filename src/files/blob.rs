//! A file's content, known by its hash and read only when it is needed.

use std::borrow::Cow;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use super::{Digest, Hashes, read_as_seen, shown};
use crate::error::hinted;
use crate::limits;
use crate::platform::{self, Identity};

#[derive(Debug)]
pub struct Blob {
    pub hashes: Hashes,
    pub executable: bool,
    /// The source file, links resolved. Generated and embedded files have none.
    pub origin: Option<Utf8PathBuf>,
    content: Content,
}

#[derive(Debug)]
pub enum Content {
    InMemory(Cow<'static, [u8]>),
    /// To be read again. While the file keeps this identity, its hash need not be checked.
    AtOrigin(Option<Identity>),
}

impl Blob {
    pub fn in_memory(bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        let bytes = bytes.into();
        Self { hashes: Hashes::of(&bytes), executable: false, origin: None, content: Content::InMemory(bytes) }
    }

    pub fn on_disk(origin: Utf8PathBuf, hashes: Hashes, executable: bool, content: Content) -> Self {
        Self { hashes, executable, origin: Some(origin), content }
    }

    /// The same file with other content.
    pub fn rewritten(&self, bytes: Vec<u8>) -> Self {
        Self { executable: self.executable, origin: self.origin.clone(), ..Self::in_memory(bytes) }
    }

    pub fn bytes(&self) -> Result<Cow<'_, [u8]>> {
        let trusted = match &self.content {
            Content::InMemory(bytes) => return Ok(Cow::Borrowed(bytes)),
            Content::AtOrigin(trusted) => *trusted,
        };
        let origin = self.origin.as_deref().context("a file has neither content nor a source")?;
        let read = || {
            let file = platform::without_blocking().read(true).open(origin)?;
            let seen = trusted.map_or_else(|| Identity::of_open(&file), Ok)?;
            std::io::Result::Ok((read_as_seen(&file, &seen, limits::FILE_BYTES)?, Identity::of_open(&file)?))
        };
        let (bytes, identity) = read().with_context(|| format!("cannot read {}", shown(origin)))?;
        if trusted != Some(identity) && Digest::of(&bytes) != self.hashes.exact {
            return Err(hinted(format!("{} changed while gstack was running", shown(origin)), "run the command again"));
        }
        Ok(bytes.into())
    }
}
