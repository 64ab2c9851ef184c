//! The parts of `adapter.toml` that are about what runs code: MCP servers and hooks.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::AdapterSpec;
use crate::config::Scope;
use crate::files::{self, RelPath};
use crate::slot::{Part, Slot};

/// In the harness's folder: a copy of each plugin whose hooks or servers need its files.
pub const RUN_FOLDER: &str = "g-stack/run";
/// In the harness's folder: for each plugin, what gstack wrote to start its hooks and servers.
pub const START_FOLDER: &str = "g-stack/start";
/// Stands for a plugin's name in the path of a file.
const PLUGIN_NAME: &str = "{plugin}";

/// Where a harness lists its MCP servers, and how it spells one.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mcp {
    /// The JSON or TOML file, from the harness's folder.
    pub file: RelPath,
    /// The file in a project, if it is another. `{scope}/` starts a path from the project's root or the home.
    pub project_file: Option<RelPath>,
    /// The user's file once a variable has moved the harness's folder, if it is another.
    pub moved_file: Option<RelPath>,
    /// The key that holds the servers by name.
    #[serde(default = "servers_key")]
    pub key: String,
    /// Whether it reads entries as plugins have them, so that keys which gstack does not know are kept.
    #[serde(default)]
    pub is_native: bool,
    /// The transports that it has, each with the keys that every such entry gets.
    pub transports: BTreeMap<Transport, Map<String, Value>>,
    /// Its own names for `args`, `env`, `headers`, and the `url` of an HTTP server. If `args` is named `command`, that
    /// list starts with the program.
    #[serde(default)]
    pub names: BTreeMap<String, String>,
    pub variables: Variables,
    /// What the user has to do before a project's server starts.
    pub project_note: Option<String>,
}

fn servers_key() -> String {
    "mcpServers".into()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    Stdio,
    Http,
    Sse,
}

/// How a server gets the value of an environment variable.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Variables {
    /// How an entry refers to one, with `NAME` for its name.
    pub syntax: Option<String>,
    /// Whether that works only in `env` and `headers`.
    pub only_in_values: bool,
    /// Which defaults, as in `${NAME:-default}`, it can give an unset variable.
    pub defaults: Defaults,
    /// A regular expression for text that it would expand or run instead of passing it on.
    pub special: Option<String>,
    /// Whether a server gets only the variables that its entry names.
    pub must_be_named: bool,
    /// For a harness with no `syntax`: the keys under which an entry names variables.
    pub keys: Option<VariableKeys>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Defaults {
    #[default]
    None,
    Empty,
    Any,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct VariableKeys {
    /// A list of the variables that a program inherits.
    pub env: String,
    /// A table from a header to the variable with its value.
    pub headers: String,
    /// The variable with a bearer token.
    pub bearer: String,
}

/// Where a harness takes hooks, and what has to be translated for them.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hooks {
    /// The file, from the harness's folder. `{plugin}` stands for a plugin's name.
    file: RelPath,
    pub format: HookFormat,
    /// Keys that the file needs at its top.
    #[serde(default)]
    pub top: Map<String, Value>,
    /// The events that it has under the names that plugins use. `hooks.mjs` in the adapter's folder translates for them.
    #[serde(default)]
    pub events: Vec<String>,
    /// The events that it has under names of its own.
    #[serde(default)]
    pub renamed: BTreeMap<String, String>,
    /// The events that it has just as plugins know them, so that nothing is translated.
    #[serde(default)]
    pub direct: Vec<String>,
    /// The events that it has nearly so. They are translated where `node` is on PATH, and run as they are elsewhere.
    #[serde(default)]
    pub direct_without_node: Vec<String>,
    /// The reasons for a session's start that it tells apart, if not all.
    pub sources: Option<Vec<String>>,
    /// Whether the context that a start hook adds has to wait for the first prompt.
    #[serde(default)]
    pub holds_start_context: bool,
    /// Its tools that `[tools]` lacks, each with the name that a hook knows it by.
    #[serde(default)]
    pub tools: BTreeMap<String, String>,
    /// Its tool that edits files by a patch.
    pub patch_tool: Option<String>,
    /// Its own names for a handler's `command` and `timeout`.
    #[serde(default)]
    pub names: BTreeMap<String, String>,
    /// Whether a timeout is in milliseconds, not seconds.
    #[serde(default)]
    pub counts_milliseconds: bool,
    /// The variable that holds the project's folder, where a hook may run in another.
    pub project_variable: Option<String>,
    /// What runs a handler's command on Windows.
    #[serde(default)]
    pub on_windows: OnWindows,
    /// A handler's switch that has the harness stop the tool whenever the command fails.
    pub fail_closed_key: Option<String>,
    /// What the user has to do before a hook runs.
    pub note: Option<String>,
    /// Whether it reads a project's hooks only when it starts at the project's root.
    #[serde(default)]
    pub only_from_root: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum HookFormat {
    /// As plugins have them, with every event and kind of handler.
    Native,
    /// For each event, a list of groups with a matcher and commands.
    Groups,
    /// For each event, a list of commands.
    Flat,
    /// A JavaScript module for each plugin, which the harness loads.
    Module,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OnWindows {
    /// A shell that has `sh`, such as Git Bash.
    #[default]
    Sh,
    /// PowerShell. It has to start a project's hooks at the project's root.
    Powershell,
    /// cmd. It has to start a project's hooks at the project's root.
    Cmd,
    /// PowerShell runs another command, which a handler has under this key.
    PowershellKey(String),
}

impl Mcp {
    pub fn file(&self, scope: Scope) -> &RelPath {
        match (scope, &self.project_file) {
            (Scope::Project, Some(file)) => file,
            _ => &self.file,
        }
    }

    /// The harness's own name for a key of an entry.
    pub fn name<'a>(&'a self, key: &'a str) -> &'a str {
        self.names.get(key).map_or(key, String::as_str)
    }

    fn may_own(&self, slot: &Slot) -> bool {
        let mut files = [&self.file].into_iter().chain(&self.project_file).chain(&self.moved_file);
        let is_a_server =
            matches!(slot.part.as_deref(), Some(Part::Key(keys)) if keys.len() == 2 && keys[0] == self.key);
        is_a_server && files.any(|file| **file == *slot.file.as_str())
    }
}

impl Hooks {
    pub fn file(&self, plugin: &str) -> String {
        self.file.replace(PLUGIN_NAME, plugin)
    }

    /// Every event that it has, by the name that plugins use. It names none if it has them all.
    pub fn usual_events(&self) -> impl Iterator<Item = &String> {
        self.events.iter().chain(&self.direct).chain(&self.direct_without_node).chain(self.renamed.keys())
    }

    /// The folder of its files, if each plugin has its own.
    pub fn folder(&self) -> Option<&str> {
        self.file.contains(PLUGIN_NAME).then(|| files::split(&self.file).0)
    }

    /// The harness's own name for an event, if it has the event.
    pub fn event<'a>(&'a self, event: &'a str) -> Option<&'a str> {
        let mut same_names = self.events.iter().chain(&self.direct).chain(&self.direct_without_node);
        if self.format == HookFormat::Native || same_names.any(|own| own == event) {
            return Some(event);
        }
        self.renamed.get(event).map(String::as_str)
    }

    /// The harness's own name for a key of a handler.
    pub fn name<'a>(&'a self, key: &'a str) -> &'a str {
        self.names.get(key).map_or(key, String::as_str)
    }

    fn may_own(&self, slot: &Slot) -> bool {
        let path = slot.file.as_str();
        let is_the_file = match self.file.split_once(PLUGIN_NAME) {
            Some((before, after)) => path
                .strip_prefix(before)
                .and_then(|rest| rest.strip_suffix(after))
                .is_some_and(|name| !name.contains('/')),
            None => *self.file == *path,
        };
        let is_the_part = match slot.part.as_deref() {
            None => self.format == HookFormat::Module,
            Some(Part::Element { list, .. }) => list.len() == 2 && list[0] == "hooks",
            Some(Part::Key(keys)) => keys.len() == 1 && self.top.contains_key(&keys[0]),
            Some(Part::Section(_)) => false,
        };
        is_the_file && is_the_part
    }
}

impl AdapterSpec {
    /// Whether a slot is in one of the places for hooks and MCP servers.
    pub(super) fn may_run_from(&self, slot: &Slot) -> bool {
        let is_below = |folder| files::below(folder, slot.file.as_str()).is_some();
        (slot.part.is_none() && (is_below(RUN_FOLDER) || is_below(START_FOLDER)))
            || self.mcp.as_ref().is_some_and(|mcp| mcp.may_own(slot))
            || self.hooks.as_ref().is_some_and(|hooks| hooks.may_own(slot))
    }
}
