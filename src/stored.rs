//! Opens the files that gstack stores, and refuses those that a newer version wrote.

use anyhow::Result;
use camino::Utf8Path;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::hinted;
use crate::files::shown;
use crate::limits;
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
    // A newer file may not parse as this version's, and then only its version is read.
    let found = match &parsed {
        Ok(file) => version(file),
        Err(_) => serde_json::from_slice::<Versioned>(bytes).map_or(known, |file| file.version),
    };
    refuse_newer(path, found, known)?;
    parsed.map_err(|error| hinted(format!("{} is damaged: {}", shown(path), limits::naming_depth(error)), mend))
}

pub fn refuse_newer(path: &Utf8Path, found: u32, known: u32) -> Result<()> {
    if found > known {
        let message =
            format!("{} has format version {found}, from a newer gstack; this one reads version {known}", shown(path));
        return Err(hinted(message, "upgrade gstack; the file was left as it is"));
    }
    Ok(())
}

/// What to do about a stored file in which a merge has left conflict markers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnMarkers {
    #[default]
    Refuse,
    JoinSides,
}

/// Whose lines follow a conflict marker.
#[derive(Clone, Copy)]
enum Side {
    Both,
    Ours,
    Base,
    Theirs,
}

/// Both sides of a file that failed to parse with `error`, if a merge conflict is why.
pub fn merge_sides(path: &Utf8Path, bytes: &[u8], on_markers: OnMarkers, error: anyhow::Error) -> Result<[String; 2]> {
    let text = String::from_utf8_lossy(bytes);
    let Some(line) = text.lines().position(|line| line.starts_with("<<<<<<<")) else { return Err(error) };
    if on_markers == OnMarkers::Refuse {
        return Err(hinted(
            format!("{} has the conflict markers of a merge, from line {}", shown(path), line + 1),
            "`gstack install --mend`, with the same --user or --project, joins both sides and writes it anew",
        ));
    }
    let [mut ours, mut theirs] = [String::new(), String::new()];
    let mut side = Side::Both;
    for line in text.split_inclusive('\n') {
        match (line.get(..7), side) {
            (Some("<<<<<<<"), _) => side = Side::Ours,
            (Some("|||||||"), _) => side = Side::Base,
            (Some("======="), _) => side = Side::Theirs,
            (Some(">>>>>>>"), _) => side = Side::Both,
            (_, Side::Ours) => ours += line,
            (_, Side::Theirs) => theirs += line,
            (_, Side::Both) => {
                ours += line;
                theirs += line;
            }
            (_, Side::Base) => {}
        }
    }
    Ok([ours, theirs])
}
