//! The tools that a subagent's header leaves it.

use gray_matter::Pod;

use super::ItemPage;
use crate::pack::header::words;

/// The keys that limit a subagent's tools.
pub const KEYS: [&str; 4] = ["tools", "disallowedTools", "disallowed-tools", "readonly"];
pub const READING: [&str; 4] = ["Read", "Grep", "Glob", "LS"];
/// Earlier names of tools, which published plugins still use.
const RENAMED: [(&str, &str); 3] = [("Task", "Agent"), ("MultiEdit", "Edit"), ("NotebookRead", "Read")];

pub struct Tools {
    /// `None` for all.
    allowed: Option<Vec<String>>,
    pub denied: Vec<String>,
}

impl Tools {
    /// `None` for a subagent with no limits.
    pub fn of(page: &ItemPage) -> Option<Self> {
        let listed = |key: &str| page.header.values.get(key).and_then(names_in);
        let mut allowed = listed("tools").filter(|tools| !tools.iter().any(|tool| tool == "*"));
        if let Some(tools) = &mut allowed {
            tools.sort();
        }
        let mut denied = listed("disallowedTools").unwrap_or_default();
        denied.extend(listed("disallowed-tools").unwrap_or_default());
        let mut tools = Self { allowed, denied };
        if page.header.switch("readonly") == Some(true) || page.text("permissionMode") == Some("plan") {
            tools.allowed = Some(READING.into_iter().filter(|tool| tools.allows(tool)).map(String::from).collect());
        }
        if tools.allowed.is_none() && tools.denied.is_empty() { None } else { Some(tools) }
    }

    /// Whether it may use a tool in every way. One that it may use only in some ways, such as `Bash(git *)`, is denied.
    pub fn allows(&self, tool: &str) -> bool {
        !self.denies(tool)
            && self.allowed.as_ref().is_none_or(|allowed| allowed.iter().any(|name| is_name_of(name, tool)))
    }

    /// Whether its header forbids a tool by name, in whole or in part.
    pub fn denies(&self, tool: &str) -> bool {
        self.denied.iter().any(|denied| is_name_of(denied.split('(').next().unwrap_or(denied), tool))
    }

    pub fn only_reads(&self) -> bool {
        self.allowed
            .as_ref()
            .is_some_and(|allowed| allowed.iter().all(|name| READING.iter().any(|tool| is_name_of(name, tool))))
    }

    /// What it may use, as it is written, beyond the `known` tools.
    pub fn beyond(&self, known: &[&str]) -> Vec<String> {
        let Some(allowed) = &self.allowed else { return vec!["the tools of MCP servers".into()] };
        let unknown = allowed.iter().filter(|name| !known.iter().any(|tool| is_name_of(name, tool)));
        unknown.map(|name| format!("`{name}`")).collect()
    }
}

/// The tools that a key of a header names. `None` for a key with no value.
fn names_in(value: &Pod) -> Option<Vec<String>> {
    match value {
        Pod::Null => None,
        // A map of switches, as some harnesses write it.
        Pod::Hash(switches) => {
            let switched_on = switches.iter().filter(|(_, switch)| **switch == Pod::Boolean(true));
            Some(switched_on.map(|(name, _)| name.clone()).collect())
        }
        _ => Some(words(value)),
    }
}

fn is_name_of(written: &str, tool: &str) -> bool {
    let current = RENAMED.iter().find(|(earlier, _)| *earlier == written).map_or(written, |(_, current)| current);
    current.eq_ignore_ascii_case(tool)
}
