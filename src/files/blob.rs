//! A file's content, known by its hash and read only when it is needed.

use std::borrow::Cow;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use super::{Digest, Hashes, read_bounded, shown};
use crate::error::hinted;
use crate::limits;

#[derive(Debug)]
pub struct Blob {
    pub hashes: Hashes,
    pub executable: bool,
    /// The source file, links resolved. Generated and embedded files have none.
    pub origin: Option<Utf8PathBuf>,
    bytes: Option<Cow<'static, [u8]>>,
}

impl Blob {
    pub fn in_memory(bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        let bytes = bytes.into();
        Self { hashes: Hashes::of(&bytes), executable: false, origin: None, bytes: Some(bytes) }
    }

    pub fn on_disk(origin: Utf8PathBuf, hashes: Hashes, executable: bool, bytes: Option<Vec<u8>>) -> Self {
        Self { hashes, executable, origin: Some(origin), bytes: bytes.map(Cow::Owned) }
    }

    /// The same file with other content.
    pub fn rewritten(&self, bytes: Vec<u8>) -> Self {
        Self { executable: self.executable, origin: self.origin.clone(), ..Self::in_memory(bytes) }
    }

    pub fn bytes(&self) -> Result<Cow<'_, [u8]>> {
        let (None, Some(origin)) = (&self.bytes, &self.origin) else {
            return Ok(self.bytes.as_deref().unwrap_or_default().into());
        };
        let bytes =
            read_bounded(origin, limits::FILE_BYTES).with_context(|| format!("cannot read {}", shown(origin)))?;
        if Digest::of(&bytes) != self.hashes.exact {
            return Err(hinted(format!("{} changed while gstack was running", shown(origin)), "run the command again"));
        }
        Ok(bytes.into())
    }
}
