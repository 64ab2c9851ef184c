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
    T::deserialize(document).map_err(|error| fault(&error, with_its_key(error.clone())))
}

/// An error's message, after the key that it is about.
pub fn with_its_key(mut error: toml::de::Error) -> String {
    // The library names the key only in its full text, and only where that has no excerpt.
    error.set_input(None);
    match error.to_string().strip_prefix(error.message()).and_then(|rest| rest.trim().strip_prefix("in ")) {
        Some(key) => format!("{}: {}", key.trim_matches('`'), error.message()),
        None => error.message().into(),
    }
}
