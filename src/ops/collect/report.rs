//! What `collect` did, or would do.

use schemars::JsonSchema;
use serde::Serialize;

use crate::config::Scope;
use crate::ops::edits::EditedFile;

/// What `collect` prints with `--json`.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Collected {
    pub scope: Scope,
    pub dry_run: bool,
    pub collected: Vec<Saved>,
    /// The edits that stay where they are.
    pub refused: Vec<Refused>,
    pub notes: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Saved {
    /// The pack's own file, or the patch, that holds the edits now.
    pub path: String,
    pub patch: bool,
    pub edits: Vec<EditedFile>,
    /// The change to the pack's file.
    pub diff: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Refused {
    #[serde(flatten)]
    pub file: EditedFile,
    pub reason: &'static str,
}

/// Why an edit stays where it is.
#[derive(Clone, Copy)]
pub enum Refusal {
    NotText,
    Entry,
    Generated,
    Overlaps,
    Translated,
    Disagrees,
    Secret,
    BreaksHeader,
}

impl Refused {
    pub(super) fn new(file: &EditedFile, refusal: Refusal) -> Self {
        let reason = match refusal {
            Refusal::NotText => "it is not text, or is too large to compare",
            Refusal::Entry => "it is an entry of a settings file, which each harness spells in its own way",
            Refusal::Generated => "gstack generates it, so it has no source",
            Refusal::Overlaps => "the pack has changed the same lines",
            Refusal::Translated => {
                "the edit is in text that was translated for this harness, and cannot be mapped back"
            }
            Refusal::Disagrees => "another harness's copy has a different edit of the same lines",
            Refusal::Secret => "the edit holds what looks like a credential",
            Refusal::BreaksHeader => "the edit leaves a header that cannot be read",
        };
        Self { file: file.clone(), reason }
    }
}
