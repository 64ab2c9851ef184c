//! Reads a TOML file that a person wrote, with errors that point into it.

use anyhow::Result;
use camino::Utf8Path;
use serde::de::DeserializeOwned;

use crate::diagnostic::{Diagnostic, Source, fault};
use crate::files::{self, Boundary};
use crate::limits;

pub fn read_toml<T: DeserializeOwned>(path: &Utf8Path, boundary: &Boundary) -> Result<Option<T>> {
    let Some(bytes) = files::read_optional(&boundary.resolve(path)?, limits::CONFIG_BYTES)? else {
        // This fails for a file whose name differs only in letter case.
        files::is_present_as_named(path)?;
        return Ok(None);
    };
    Ok(Some(parse_toml(files::shown(path), &bytes)?))
}

pub fn parse_toml<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<T, Diagnostic> {
    let text = Diagnostic::decode(fault::INVALID_CONFIG, name, bytes)?;
    let fault = |error: &toml::de::Error, message: String| {
        Diagnostic::new(fault::INVALID_CONFIG, &Source::new(name, text), error.span().unwrap_or_default(), message)
    };
    let document = toml::Deserializer::parse(text)
        .map_err(|error| fault(&error, limits::naming_depth(error.message())).or_lookalike())?;
    serde_path_to_error::deserialize(document).map_err(|error| {
        let (key, error) = (error.path().to_string(), error.inner());
        let is_at_the_top = key == ".";
        fault(error, if is_at_the_top { error.message().into() } else { format!("{key}: {}", error.message()) })
    })
}
