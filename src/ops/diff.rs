//! `diff`: the user's edits of the installed files.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::Context;
use super::edits::{self, Change, Edit, EditedFile, Edits};
use crate::config::Scope;
use crate::install::diff::unified;
use crate::install::edits::{Form, Versions};
use crate::secrets;

/// What `diff` prints with `--json`.
#[derive(Serialize, JsonSchema)]
pub struct Diffs {
    pub scope: Scope,
    pub edits: Vec<Diff>,
    pub notes: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Diff {
    #[serde(flatten)]
    pub file: EditedFile,
    /// From what gstack wrote to what is there now.
    pub diff: String,
}

pub fn diff(context: &Context, name: Option<&str>) -> Result<Diffs> {
    let Edits { outcome, edits } = edits::find(context, name)?;
    let (mut diffs, mut notes) = (Vec::new(), outcome.notes);
    for Edit { change, about, .. } in edits {
        let path = &about.path;
        let diff = match change {
            Change::Text(_, Versions { base, edited, wanted, form, .. }) => {
                if base.is_none() {
                    notes.push(format!("the pack has changed {path} too, and it is compared with that new version"));
                }
                let diff = unified(path, Some(base.unwrap_or(wanted).as_bytes()), Some(edited.as_bytes()));
                // An entry of a settings file is where people put their keys.
                if form == Form::Entry { secrets::mask(diff) } else { diff }
            }
            Change::Added { text, .. } => unified(path, None, Some(text.as_bytes())),
            Change::NotText => format!("{path} differs, and is too large to compare or not text\n"),
        };
        diffs.push(Diff { file: about, diff });
    }
    Ok(Diffs { scope: context.scope, edits: diffs, notes })
}
