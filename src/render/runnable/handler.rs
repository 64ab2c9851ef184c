//! Reads a hook's handler as a plugin has it.

use std::fmt;

use serde_json::{Map, Value};

use super::text::{self, PLUGIN_ROOT, PROJECT_DIR, PROVIDED, Text};
use super::{launch, shell};
use crate::pack::Hook;
use crate::{json, secrets};

/// Each type of handler, with the key that it cannot do without.
const TYPES: [(&str, &str); 5] =
    [("command", "command"), ("http", "url"), ("prompt", "prompt"), ("agent", "prompt"), ("mcp_tool", "tool")];

/// The time that a hook gets if it names none.
pub const DEFAULT_SECONDS: f64 = 600.0;

pub struct Handler<'a> {
    pub keys: &'a Map<String, Value>,
    pub kind: &'a str,
    /// Its command, URL, prompt or tool.
    action: &'a str,
    /// In seconds.
    pub timeout: Option<f64>,
}

impl<'a> Handler<'a> {
    /// The error says why no harness gets it.
    pub fn read(hook: &'a Hook) -> Result<Self, String> {
        let handler = &hook.handler;
        let keys = handler.as_object().ok_or("it is not an object")?;
        if !hook.event.starts_with(|c: char| c.is_ascii_uppercase())
            || !hook.event.chars().all(|c| c.is_ascii_alphabetic())
        {
            return Err(format!("the event `{}` is unknown", hook.event));
        }
        let kind = handler["type"].as_str().unwrap_or("command");
        let (_, key) = TYPES.iter().find(|(known, _)| *known == kind).ok_or(format!("the type `{kind}` is unknown"))?;
        let action = json::text(&handler[key]);
        if action.trim().is_empty() {
            return Err(format!("it has no `{key}`"));
        }
        let timeout = handler["timeout"].as_f64();
        if keys.contains_key("timeout") && timeout.is_none_or(|seconds| seconds <= 0.0) {
            return Err("`timeout` is not a number of seconds".into());
        }
        if keys.get("args").is_some_and(|args| !args.as_array().is_some_and(|args| args.iter().all(Value::is_string))) {
            return Err("`args` is not a list of texts".into());
        }
        if secrets::find(&handler.to_string()).next().is_some() || text::holds_a_secret(&handler["headers"]) {
            return Err("it holds a secret's value, where the plugin should name a variable".into());
        }
        Ok(Self { keys, kind, action, timeout })
    }

    pub fn get(&self, key: &str) -> &Value {
        self.keys.get(key).unwrap_or(&Value::Null)
    }

    pub fn seconds(&self) -> f64 {
        self.timeout.unwrap_or(DEFAULT_SECONDS)
    }

    /// The first word of its command.
    pub fn program(&self) -> Option<Text> {
        if self.keys.contains_key("args") {
            return Some(Text::parse(self.action));
        }
        let word = shlex::Shlex::new(self.action).next()?;
        // A shell takes a variable without its braces too.
        match word.strip_prefix('$').and_then(|rest| rest.split_once('/')) {
            Some((name, path)) if text::is_provided(name) => Some(Text::parse(&format!("${{{name}}}/{path}"))),
            _ => Some(Text::parse(&word)),
        }
    }

    /// The command and its arguments.
    fn words(&self) -> impl Iterator<Item = &str> {
        [self.action].into_iter().chain(json::items(self.get("args")).iter().map(json::text))
    }

    /// The provided variables that a command uses: the name that it uses, and the usual one.
    fn provided(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        PROVIDED.into_iter().filter(|(name, _)| {
            self.kind == "command" && self.words().any(|word| crate::text::find_word(word, name).next().is_some())
        })
    }

    pub fn needs_files(&self) -> bool {
        self.provided().any(|(_, usual)| usual == PLUGIN_ROOT)
    }

    /// Whether it uses a variable that no harness sets for a hook outside a plugin.
    pub fn needs_script(&self) -> bool {
        self.provided().any(|(name, _)| name != PROJECT_DIR)
    }

    /// The lines of a script that run a command.
    pub fn script(&self) -> String {
        let mut lines = self.program().map(|program| launch::restore_execute_bit(&program)).unwrap_or_default();
        if self.keys.contains_key("args") {
            let words: Vec<_> = self.words().map(|word| Text::parse(word).for_shell()).collect();
            return format!("{lines}exec {}", words.join(" "));
        }
        for (name, usual) in self.provided().filter(|(name, usual)| name != usual) {
            lines.push_str(&format!("export {name}=\"${usual}\"\n"));
        }
        let command = shell::quote(&shell::quote_provided_variables(self.action));
        format!("{lines}exec \"$(command -v bash || echo sh)\" -c {command}")
    }
}

/// The names in a matcher that is a plain list. Any other is a regular expression, or matches all.
pub fn listed_names(matcher: &str) -> Option<Vec<&str>> {
    let is_list = matcher.chars().all(|c| c.is_ascii_alphanumeric() || "_- ,|".contains(c));
    let names: Vec<_> = matcher.split(['|', ',']).map(str::trim).filter(|name| !name.is_empty()).collect();
    if is_list && !names.is_empty() { Some(names) } else { None }
}

impl fmt::Display for Handler<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.kind == "command" {
            f.write_str(&self.words().collect::<Vec<_>>().join(" "))
        } else {
            write!(f, "{}", Value::from(self.keys.clone()))
        }
    }
}
