//! What an import did, or would do.

use schemars::JsonSchema;
use serde::Serialize;

use crate::config::Scope;
use crate::pack::Kind;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub scope: Scope,
    pub dry_run: bool,
    /// The pack's folder.
    pub pack: String,
    /// What the harnesses have, and the pack has too afterwards.
    pub items: Vec<ItemReport>,
    /// What is not imported because its copies differ.
    pub differing: Vec<Differing>,
    /// What is not imported for another reason.
    pub left_out: Vec<LeftOut>,
    pub notes: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct ItemReport {
    pub kind: Kind,
    pub name: String,
    pub action: Change,
    pub from: Vec<Origin>,
}

/// What happens to an item in the pack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Create,
    /// Its original was edited after an earlier import.
    Update,
    /// It is a hook that an edit of its original replaces.
    Remove,
    Unchanged,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Origin {
    /// Missing for the pack's own copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub harness: Option<String>,
    /// From the project's root, or absolute in user scope.
    pub path: String,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Differing {
    pub kind: Kind,
    pub name: String,
    pub copies: Vec<Origin>,
    /// From the first copy to each that differs, in the pack's form, with secrets masked.
    pub diff: String,
}

#[derive(Serialize, JsonSchema)]
pub struct LeftOut {
    pub kind: Kind,
    pub name: String,
    #[serde(flatten)]
    pub origin: Origin,
    pub reason: String,
}
