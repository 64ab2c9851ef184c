//! Applies the safe repairs, and changes no other byte.

use anyhow::Result;

use crate::diagnostic::Diagnostic;
use crate::{files, limits, text};

/// Returns the names of the files that changed. `diagnostics` are sorted by file.
pub fn apply(diagnostics: &[Diagnostic]) -> Result<Vec<String>> {
    let mut changed = Vec::new();
    for of_one_file in diagnostics.chunk_by(|a, b| a.source.name == b.source.name) {
        let mut source = None;
        let mut repairs = Vec::new();
        for diagnostic in of_one_file {
            if let Some(replacement) = &diagnostic.fix {
                source.get_or_insert(&diagnostic.source);
                repairs.push((diagnostic.span.clone(), replacement.clone()));
            }
        }
        let Some(source) = source else { continue };
        let path = files::current_dir()?.join(&source.name);
        let saved = files::read_optional(&path, limits::FILE_BYTES)?.unwrap_or_default();
        // A file that git has checked out with CRLF was read with LF.
        let ending = if saved == source.text.as_bytes() { "\n" } else { "\r\n" };
        let old = source.text.replace('\n', ending);
        // A file that is not UTF-8, or has been saved since, is not the text that the ranges point into.
        if saved != old.as_bytes() {
            continue;
        }
        let fixed = text::replace_ranges(&source.text, repairs).replace('\n', ending);
        files::edit(&path, |now| Ok(if now == old { fixed.clone() } else { now.into() }))?;
        changed.push(source.name.clone());
    }
    Ok(changed)
}
