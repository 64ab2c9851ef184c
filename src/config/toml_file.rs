//! Reads a TOML file that a person wrote, with errors that point into it.

use anyhow::Result;
use camino::Utf8Path;
use serde::de::DeserializeOwned;

use crate::diagnostic::{Diagnostic, Source, fault};
use crate::files::{self, Boundary};
use crate::limits;

pub fn read_toml<T: DeserializeOwned>(path: &Utf8Path, boundary: &Boundary) -> Result<Option<T>> {
    let Some(bytes) = files::read_optional(&boundary.resolve(path)?, limits::CONFIG_BYTES)? else {
        return files::is_present_as_named(path).map(|_| None);
    };
    Ok(Some(parse_toml(files::shown(path), &bytes)?))
}

pub fn parse_toml<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<T, Diagnostic> {
    let text = Diagnostic::decode(fault::INVALID_CONFIG, name, bytes)?;
    let at = |error: &toml::de::Error, field: Option<String>| {
        let message = field.map_or_else(|| error.message().into(), |field| format!("{field}: {}", error.message()));
        Diagnostic::new(fault::INVALID_CONFIG, &Source::new(name, text), error.span().unwrap_or_default(), message)
    };
    let document = toml::Deserializer::parse(text).map_err(|error| at(&error, None).or_lookalike())?;
    serde_path_to_error::deserialize(document).map_err(|error| {
        let field = Some(error.path().to_string()).filter(|path| path != ".");
        at(error.inner(), field)
    })
}
