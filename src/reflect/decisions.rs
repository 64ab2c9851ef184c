//! The decision log: one JSON line for each decision, appended by any number of processes.
//!
//! It lies in the project's kept folder. A harness's sandbox may allow no write there, so rows can also wait in the
//! project's own state folder, until a process that is free to do so moves them.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Places;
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

pub fn append(places: &Places, decision: &Decision) -> Result<()> {
    let row = serde_json::to_vec(decision)?;
    limits::require("the row", row.len(), limits::ROW_BYTES)?;
    let waiting = waiting_rows(places)?;
    let mut log = match open_kept(places) {
        Ok(mut kept) => {
            if let Some(waiting) = waiting {
                waiting.move_to(&mut kept)?;
            }
            kept
        }
        Err(_) => match waiting {
            Some(waiting) => waiting,
            None => Log::for_writing(places.project.make_state("")?.join(FILE))?,
        },
    };
    log.append(&[row])
}

/// Moves the rows that wait in the project to its kept folder.
pub fn keep(places: &Places) -> Result<()> {
    match waiting_rows(places)? {
        Some(waiting) => waiting.move_to(&mut open_kept(places)?),
        None => Ok(()),
    }
}

/// The rows in order, and how many lines were damaged. It writes nothing.
pub fn read(places: &Places) -> Result<(Vec<Decision>, usize)> {
    let waiting = Log::for_reading(places.project.state(FILE)?)?;
    let mut lines = Vec::new();
    if let Some(folder) = places.kept_folder()?
        && let Some(kept) = Log::for_reading(folder.join(FILE))?
    {
        lines = kept.lines()?;
    }
    if let Some(waiting) = waiting {
        lines.extend(waiting.lines_missing_from(&lines)?);
    }
    let rows: Vec<Decision> = lines.iter().filter_map(|line| serde_json::from_slice(line).ok()).collect();
    let damaged = lines.len() - rows.len();
    Ok((rows, damaged))
}

/// The project's own file, if rows wait in it. Whoever locks both files locks this one first.
fn waiting_rows(places: &Places) -> Result<Option<Log>> {
    let path = places.project.state(FILE)?;
    if !path.metadata().is_ok_and(|file| file.len() > 0) {
        return Ok(None);
    }
    let waiting = Log::for_writing(path)?;
    waiting.check_last_row()?;
    Ok(Some(waiting))
}

fn open_kept(places: &Places) -> Result<Log> {
    Log::for_writing(places.make_kept_folder()?.join(FILE))
}

/// One file of rows, locked for as long as it is open.
struct Log {
    file: File,
    path: Utf8PathBuf,
}

impl Log {
    fn for_writing(path: Utf8PathBuf) -> Result<Self> {
        let file =
            fs_err::OpenOptions::new().read(true).write(true).create(true).truncate(false).open(&path)?.into_file();
        file.lock().with_context(|| format!("cannot lock {}", shown(&path)))?;
        Ok(Self { file, path })
    }

    fn for_reading(path: Utf8PathBuf) -> Result<Option<Self>> {
        let file = match File::open(&path) {
            Err(error) if files::is_absent(&error) => return Ok(None),
            opened => opened.with_context(|| format!("cannot read {}", shown(&path)))?,
        };
        file.lock_shared().with_context(|| format!("cannot lock {}", shown(&path)))?;
        Ok(Some(Self { file, path }))
    }

    /// Every line that is not blank, damaged or not. One that is too long for a row is cut.
    fn lines(&self) -> Result<Vec<Vec<u8>>> {
        let mut reader = BufReader::new(&self.file);
        reader.rewind()?;
        let (mut lines, mut line) = (Vec::new(), Vec::new());
        while reader.by_ref().take(2 * limits::ROW_BYTES).read_until(b'\n', &mut line)? > 0 {
            if !line.ends_with(b"\n") {
                reader.skip_until(b'\n')?;
            }
            let row = trimmed(&line);
            refuse_newer(&self.path, row)?;
            if !row.is_empty() {
                lines.push(row.to_vec());
            }
            line.clear();
        }
        Ok(lines)
    }

    /// A move that was killed halfway leaves rows in both files. Their times tell rows apart.
    fn lines_missing_from(&self, kept: &[Vec<u8>]) -> Result<Vec<Vec<u8>>> {
        let mut lines = self.lines()?;
        if !lines.is_empty() {
            let kept: HashSet<_> = kept.iter().collect();
            lines.retain(|line| !kept.contains(line));
        }
        Ok(lines)
    }

    /// The file is emptied and not removed, because another process may be waiting for its lock.
    fn move_to(self, kept: &mut Log) -> Result<()> {
        kept.append(&self.lines_missing_from(&kept.lines()?)?)?;
        kept.file.sync_data()?;
        self.file.set_len(0).with_context(|| format!("cannot write {}", shown(&self.path)))
    }

    fn append(&mut self, rows: &[Vec<u8>]) -> Result<()> {
        let end = self.check_last_row()?;
        // It is not open for appending, since Windows cannot empty such a file.
        self.file.seek(SeekFrom::End(0))?;
        // A writer that was killed may have left half a row, which must not swallow the next.
        let mut bytes = if end.is_none_or(|last| last == b'\n') { Vec::new() } else { vec![b'\n'] };
        for row in rows {
            bytes.extend(row);
            bytes.push(b'\n');
        }
        self.file.write_all(&bytes).with_context(|| format!("cannot write {}", shown(&self.path)))
    }

    /// Fails if a newer gstack wrote the last row. Returns the file's last byte.
    fn check_last_row(&self) -> Result<Option<u8>> {
        let (mut file, mut end) = (&self.file, Vec::new());
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(2 * limits::ROW_BYTES)))?;
        file.read_to_end(&mut end)?;
        let last_row = end.trim_ascii_end().rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
        refuse_newer(&self.path, trimmed(last_row))?;
        Ok(end.last().copied())
    }
}

fn trimmed(line: &[u8]) -> &[u8] {
    line.strip_prefix(crate::text::BOM.as_bytes()).unwrap_or(line).trim_ascii()
}

fn refuse_newer(path: &Utf8Path, row: &[u8]) -> Result<()> {
    stored::refuse_newer(path, serde_json::from_slice::<Versioned>(row).map_or(VERSION, |row| row.version), VERSION)
}
