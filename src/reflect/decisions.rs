//! The decision log: one JSON line for each decision, appended by any number of processes.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};

use anyhow::{Context, Result};
use camino::Utf8Path;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Site;
use crate::files::{self, shown};
use crate::limits;
use crate::stored::{self, Versioned};

const FILE: &str = "decisions.jsonl";
const VERSION: u32 = 1;

/// A row of `decisions.jsonl`. A row with no `version` is of version 1.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    pub time: String,
    pub step: String,
    pub decision: String,
    pub reason: String,
    pub evidence: Option<String>,
    pub result: Option<String>,
}

pub fn append(project: &Site, decision: &Decision) -> Result<()> {
    let row = serde_json::to_string(decision)?;
    limits::require("the row", row.len(), limits::ROW_BYTES)?;
    project.make_state("")?;
    let path = project.state(FILE)?;
    let open = || {
        let mut file = File::options().read(true).append(true).create(true).open(&path)?;
        file.lock()?;
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(2 * limits::ROW_BYTES)))?;
        let mut end = Vec::new();
        file.read_to_end(&mut end).map(|_| (file, end))
    };
    let (mut file, end) = open().with_context(|| format!("cannot open {}", shown(&path)))?;
    end.trim_ascii_end().rsplit(|byte| *byte == b'\n').take(1).try_for_each(|last| parse(&path, last).map(drop))?;
    // A writer that was killed may have left half a row, which must not swallow this one.
    let separator = if end.last().is_none_or(|last| *last == b'\n') { "" } else { "\n" };
    file.write_all([separator, &row, "\n"].concat().as_bytes())
        .with_context(|| format!("cannot write {}", shown(&path)))
}

/// `None` for a damaged line.
fn parse(path: &Utf8Path, line: &[u8]) -> Result<Option<Decision>> {
    let line = line.strip_prefix(crate::text::BOM.as_bytes()).unwrap_or(line);
    stored::refuse_newer(path, serde_json::from_slice::<Versioned>(line).map_or(VERSION, |row| row.version), VERSION)?;
    Ok(serde_json::from_slice(line).ok())
}

/// The rows in order, and how many lines were damaged.
pub fn read(project: &Site) -> Result<(Vec<Decision>, usize)> {
    let path = project.state(FILE)?;
    let file = match File::open(&path) {
        Err(error) if files::is_absent(&error) => return Ok((Vec::new(), 0)),
        opened => opened
            .and_then(|file| file.lock_shared().map(|()| file))
            .with_context(|| format!("cannot read {}", shown(&path)))?,
    };
    let (mut rows, mut damaged) = (Vec::new(), 0);
    let (mut reader, mut line) = (BufReader::new(file), Vec::new());
    while reader.by_ref().take(2 * limits::ROW_BYTES).read_until(b'\n', &mut line)? > 0 {
        if !line.ends_with(b"\n") {
            reader.skip_until(b'\n')?;
        }
        match parse(&path, &line)? {
            Some(row) => rows.push(row),
            None => damaged += usize::from(!line.trim_ascii().is_empty()),
        }
        line.clear();
    }
    Ok((rows, damaged))
}
