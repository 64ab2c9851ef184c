//! The parts of `adapter.toml` that are about the harness's own settings.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::files::RelPath;

/// Either a file of gstack's own, with `content`, or `entries` in a list in a JSON file.
/// `{name}` stands for the router's name, and `{folder}` for its absolute folder.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Extra {
    pub name: String,
    /// The file in the user's folder of the harness.
    pub user: RelPath,
    /// The file in a project's folder of the harness, if one has any effect there.
    pub project: Option<RelPath>,
    pub content: Option<String>,
    /// The keys that lead to the list.
    #[serde(default)]
    pub list: Vec<String>,
    #[serde(default)]
    pub entries: Vec<Value>,
}

/// What `gstack doctor` looks at. Files lie in the user's folder of the harness, or start with `~/`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Doctor {
    pub sign_in: Option<SignIn>,
    pub trust: Option<Trust>,
    /// The folder of rules that let a command out of a sandbox which has no network.
    pub sandbox_rules: Option<RelPath>,
}

/// Any one of these shows that the user is signed in.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SignIn {
    /// Environment variables. A leading `*` stands for any start.
    pub variables: Vec<String>,
    /// Each file with a text that it must hold.
    pub files: BTreeMap<String, String>,
    /// Arguments with which the harness's program exits 0.
    pub command: Vec<String>,
    pub fix: String,
}

/// For a harness that loads a project's skills only once the project is trusted.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Trust {
    /// A JSON object with folders for keys.
    pub file: RelPath,
    /// The values that mean trust.
    pub values: Vec<Value>,
    pub fix: String,
}
