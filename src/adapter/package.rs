//! A harness's own format for plugins. It is an adapter whose root is the package's folder: `package.toml` lays its keys over
//! those of `adapter.toml`, and adds the table `[package]`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use toml::Table;

use super::{Adapter, AdapterSpec, Adapters, Form, ROUTER_NAME, SPEC_FILE};
use crate::config::{Scope, parse_toml, with_its_key};
use crate::files::{self, RelPath};
use crate::pack::{Kind, LICENSE_FILES};
use crate::slot::ScopePath;

const PACKAGE_FILE: &str = "package.toml";
pub const README_FILE: &str = "README.md";
/// In a package: the files that rules refer to.
pub const RULE_FILES_FOLDER: &str = "g-stack/rules";

/// What makes a folder a plugin that the harness installs by itself. `{name}` stands for the package's name.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Package {
    /// The keys of `adapter.toml` that do not hold in a package.
    #[serde(default)]
    pub drops: Vec<String>,
    /// The commands that install it from `FOLDER`.
    pub install: Vec<String>,
    /// What else its users have to know.
    pub remark: Option<String>,
    /// What a package's name must not start with.
    #[serde(default)]
    pub reserved: Vec<String>,
    /// What the harness puts before the name of each skill, command and subagent.
    #[serde(default)]
    item_prefix: String,
    /// What it puts before a server's name, in the names of the server's tools.
    #[serde(default)]
    server_prefix: String,
    /// The variable that it replaces by the package's folder, and the kinds of item in which it does.
    pub page_variable: Option<PageVariable>,
    /// A shell word for the package's folder in a hook's command.
    #[serde(default)]
    pub folder_in_hooks: String,
    /// The text for that folder between double quotes, in a hook's command that PowerShell runs.
    #[serde(default)]
    pub folder_on_windows: String,
    /// A shell word for that folder in a server's command.
    #[serde(default)]
    pub folder_in_servers: String,
    /// The keys that a server's entry needs for that word to work.
    #[serde(default)]
    pub server_keys: Map<String, Value>,
    /// What a server that uses that word loses.
    pub server_loss: Option<String>,
    /// For a harness that loads no instructions from a package: the command of a hook that prints them when a session starts.
    pub rules_hook: Option<String>,
    /// That command for PowerShell, where a handler has a key for one.
    pub rules_hook_on_windows: Option<String>,
    /// JSON files by their paths. A text in them may be `{name}`, `{version}`, `{description}`, `{author}`, `{license}` or
    /// `{homepage}`. A key is left out where the pack gives no such value.
    #[serde(default)]
    pub manifests: BTreeMap<RelPath, Value>,
    /// Other files by their paths, each with its template in the adapter's folder.
    #[serde(default)]
    pub files: BTreeMap<RelPath, String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PageVariable {
    pub text: String,
    pub kinds: Vec<Kind>,
}

impl AdapterSpec {
    /// What comes before the name of an item of the package `name`. Empty outside a package.
    pub fn item_prefix(&self, name: &str) -> String {
        self.package.as_ref().map(|package| package.item_prefix.replace(ROUTER_NAME, name)).unwrap_or_default()
    }

    /// The same for a server's name.
    pub fn server_prefix(&self, name: &str) -> String {
        self.package.as_ref().map(|package| package.server_prefix.replace(ROUTER_NAME, name)).unwrap_or_default()
    }

    /// The file that holds a package's rules.
    pub fn rules_file(&self) -> Option<&ScopePath> {
        self.rules.as_ref()?.instructions(Scope::User)?.creates.as_ref()
    }

    /// Whether this is a package, and gstack writes such a file in it besides the items' own.
    pub(super) fn has_in_package(&self, path: &str) -> bool {
        let Some(package) = &self.package else { return false };
        package.manifests.contains_key(path)
            || package.files.contains_key(path)
            || path == README_FILE
            || LICENSE_FILES.contains(&path)
            || files::below(RULE_FILES_FOLDER, path).is_some()
            || self.rules_file().is_some_and(|file| file.as_str() == path)
            || self.mcp.as_ref().is_some_and(|mcp| *mcp.file == *path)
            || self.hooks.as_ref().is_some_and(|hooks| hooks.file("") == path)
    }
}

impl Adapters {
    /// An adapter for each format of package, under the name of its harness.
    pub fn packages(&self) -> Result<Self> {
        let with_a_format = self.iter().filter(|adapter| adapter.files.contains_key(PACKAGE_FILE));
        Ok(Self(with_a_format.map(package_of).collect::<Result<_>>()?))
    }
}

fn package_of(adapter: &Adapter) -> Result<Adapter> {
    let table = |file: &str| parse_toml::<Table>(&adapter.shown(file), adapter.files[file].as_bytes());
    let (mut keys, changes) = (table(SPEC_FILE)?, table(PACKAGE_FILE)?);
    let shown = || adapter.shown(PACKAGE_FILE);
    let package = changes.get("package").and_then(toml::Value::as_table);
    let package = package.with_context(|| format!("{} has no table [package]", shown()))?;
    for dropped in read_table::<Package>(package).with_context(shown)?.drops {
        keys.remove(&dropped);
    }
    lay_over(&mut keys, changes);
    let spec = read_table(&keys).with_context(shown)?;
    let (name, files, folder) = (adapter.name.clone(), adapter.files.clone(), adapter.folder.clone());
    Ok(Adapter { name, spec, files, folder, form: Form::Full })
}

/// By way of its text. Reading the table itself would compile a second reader for each of an adapter's types.
fn read_table<T: DeserializeOwned>(table: &Table) -> Result<T> {
    toml::from_str(&table.to_string()).map_err(|error| anyhow!(with_its_key(error)))
}

/// A table is joined with the one below it. Any other value replaces what is there.
fn lay_over(below: &mut Table, above: Table) {
    for (key, value) in above {
        match (below.get_mut(&key), value) {
            (Some(toml::Value::Table(below)), toml::Value::Table(above)) => lay_over(below, above),
            (_, value) => drop(below.insert(key, value)),
        }
    }
}
