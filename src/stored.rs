//! Opens the files that gstack stores, and refuses those that a newer version wrote.

use anyhow::Result;
use camino::Utf8Path;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::hinted;
use crate::files::shown;
use crate::text::BOM;

#[derive(Deserialize)]
pub struct Versioned {
    pub version: u32,
}

/// Parses a JSON file of the format version `known`. `mend` says what to do about a damaged one.
pub fn parse_json<T: DeserializeOwned>(
    path: &Utf8Path,
    bytes: &[u8],
    known: u32,
    version: fn(&T) -> u32,
    mend: &str,
) -> Result<T> {
    let bytes = bytes.strip_prefix(BOM.as_bytes()).unwrap_or(bytes);
    let parsed = serde_json::from_slice::<T>(bytes);
    let found =
        parsed.as_ref().map(version).or_else(|_| serde_json::from_slice::<Versioned>(bytes).map(|file| file.version));
    refuse_newer(path, found.unwrap_or(known), known)?;
    parsed.map_err(|error| hinted(format!("{} is damaged: {error}", shown(path)), mend))
}

pub fn refuse_newer(path: &Utf8Path, found: u32, known: u32) -> Result<()> {
    if found > known {
        let message =
            format!("{} has format version {found}, from a newer gstack; this one reads version {known}", shown(path));
        return Err(hinted(message, "upgrade gstack; the file was left as it is"));
    }
    Ok(())
}
