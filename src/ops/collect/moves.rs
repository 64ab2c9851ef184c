//! Works out what the edits change in the packs' own files. It writes nothing.

use std::collections::BTreeMap;

use anyhow::Result;
use camino::Utf8PathBuf;

use super::report::{Refusal, Refused, Saved};
use super::source::{SourceFile, Sources};
use crate::install::edits::{Form, carry};
use crate::install::{Store, diff};
use crate::ops::edits::{Change, Edit};
use crate::ops::{Context, Outcome};
use crate::{secrets, text};

/// The edits of one file of a pack.
pub struct Move<'e> {
    pub source: SourceFile,
    /// The file's text with those edits.
    pub text: String,
    pub edits: Vec<&'e Edit>,
    /// Whether two of them cannot both be made.
    has_disagreement: bool,
}

/// `found` is the plan in which the edits were found. Those that cannot be moved are added to `refused`.
pub fn plan<'e>(
    context: &Context,
    found: &Outcome,
    edits: &'e [Edit],
    refused: &mut Vec<Refused>,
) -> Result<Vec<Move<'e>>> {
    let (mut sources, mut moves) = (Sources::new(context, found), BTreeMap::<Utf8PathBuf, Move>::new());
    for edit in edits {
        let (source, text) = match in_source(edit, sources.of(edit)?) {
            Ok(carried) => carried,
            Err(refusal) => {
                refused.push(Refused::new(&edit.about, refusal));
                continue;
            }
        };
        if let Some(earlier) = moves.get_mut(&source.saved_in) {
            earlier.join(edit, &text);
        } else {
            moves.insert(source.saved_in.clone(), Move { source, text, edits: vec![edit], has_disagreement: false });
        }
    }
    let mut moves: Vec<_> = moves.into_values().collect();
    for one in moves.extract_if(.., |one| one.has_disagreement) {
        refused.extend(one.refused(Refusal::Disagrees));
    }
    Ok(moves)
}

/// The source with its text after the edit, or why the edit cannot be made there.
fn in_source(edit: &Edit, source: Option<SourceFile>) -> Result<(SourceFile, String), Refusal> {
    let old = source.as_ref().map(SourceFile::clean_text).unwrap_or_default();
    let (source, new) = match (&edit.change, source) {
        (Change::NotText, _) => return Err(Refusal::NotText),
        (Change::Text(_, versions), _) if versions.form == Form::Entry => return Err(Refusal::Entry),
        (_, None) => return Err(Refusal::Generated),
        // The pack has a file of that name that it does not ship, such as a private one.
        (Change::Added { .. }, Some(source)) if source.text.is_some() => return Err(Refusal::Overlaps),
        (Change::Added { text, .. }, Some(source)) => (source, text::clean(text)),
        (Change::Text(_, versions), Some(source)) => {
            let edited = versions.merged().ok_or(Refusal::Overlaps)?;
            let carried = carry(text::without_bom(&versions.wanted), text::without_bom(&edited), &old);
            (source, carried.ok_or(Refusal::Translated)?)
        }
    };
    if source.would_lose_its_header(&new) {
        return Err(Refusal::BreaksHeader);
    }
    // A source is committed and shared, which an installed copy need not be.
    if secrets::find(&new).any(|secret| !old.contains(&new[secret])) {
        return Err(Refusal::Secret);
    }
    Ok((source, new))
}

impl<'e> Move<'e> {
    /// Takes in the edit of another harness's copy. `text` is the source with that edit alone.
    fn join(&mut self, edit: &'e Edit, text: &str) {
        self.edits.push(edit);
        match diffy::merge(&self.source.clean_text(), &self.text, text) {
            Ok(both) => self.text = both,
            Err(_) => self.has_disagreement = true,
        }
    }

    pub fn refused(&self, refusal: Refusal) -> Vec<Refused> {
        self.edits.iter().map(|edit| Refused::new(&edit.about, refusal)).collect()
    }

    pub fn saved(&self, store: &Store) -> Saved {
        let path = store.shown(self.source.saved_in.as_str());
        let old = self.source.text.as_deref().map(text::clean);
        let (old, new) = (old.as_deref().map(str::as_bytes), Some(self.text.as_bytes()));
        Saved {
            path: path.into(),
            patch: self.source.is_patch(),
            edits: self.edits.iter().map(|edit| edit.about.clone()).collect(),
            diff: diff::unified(path.trim_end_matches(".patch"), old, new),
        }
    }
}
