//! The format of `pack.toml`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::files::RelPath;

pub const SPEC_FILE: &str = "pack.toml";

/// A pack's `pack.toml`. With `router` it is a router pack, without it a plain collection.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PackSpec {
    /// The name that a router pack installs under.
    pub name: Option<String>,
    /// The file that becomes the pack's one SKILL.md.
    pub router: Option<RelPath>,
    /// Globs of the files that are templates. All others are copied.
    pub templates: Vec<String>,
    /// Names or path globs of the only skills that a plain collection ships.
    pub only: Vec<String>,
    /// Names or path globs of what the pack leaves out.
    pub skip: Vec<String>,
    /// The only harnesses that the pack is for.
    pub harnesses: Vec<String>,
    /// Changes how `gstack check` treats a rule, by the rule's name.
    pub rules: BTreeMap<String, RuleSetting>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RuleSetting {
    Off,
    #[serde(alias = "warn")]
    Warning,
    Error,
}
