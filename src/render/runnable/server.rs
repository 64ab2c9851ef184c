//! Reads an MCP server's entry as a plugin has it.

use std::fmt;

use serde_json::{Map, Value, json};

use super::text::{self, PLUGIN_ROOT, Text};
use crate::adapter::runnable::Transport;
use crate::render::paths::split_drive;

/// The keys that describe a server, and do not change how it runs.
const REMARKS: [&str; 5] = ["description", "title", "note", "enabled", "disabled"];
/// The keys that keep some of a server's tools from the model.
const LIMITS: [&str; 5] = ["tools", "includeTools", "excludeTools", "enabled_tools", "disabled_tools"];

/// Variables or headers, in the entry's order.
pub type Values = Vec<(String, Text)>;

pub struct Server {
    pub connection: Connection,
    /// The keys that only some harness knows.
    pub others: Map<String, Value>,
    /// The variables whose values were secrets, and now come from the user's environment.
    pub withheld: Vec<String>,
}

pub enum Connection {
    Local(Program),
    Remote { transport: Transport, url: Text, headers: Values },
}

pub struct Program {
    /// The program, then its arguments.
    pub words: Vec<Text>,
    pub env: Values,
    pub folder: Option<Text>,
}

impl Server {
    /// The error says why no harness gets it.
    pub fn read(entry: &Value) -> Result<Self, String> {
        let mut others = entry.as_object().ok_or("it is not an object")?.clone();
        if Self::is_switched_off(entry) {
            return Err("the plugin has it switched off".into());
        }
        others.retain(|key, value| !REMARKS.contains(&key.as_str()) && !value.is_null() && *value != json!(["*"]));
        if let Some(limit) = LIMITS.iter().find(|key| others.contains_key(**key)) {
            return Err(format!("`{limit}` could not limit its tools"));
        }
        let withheld = withhold_secrets(&mut others);
        if text::holds_a_secret(&others.clone().into()) {
            return Err("it holds a secret's value, where the plugin should name a variable".into());
        }

        let kind = take_text(&mut others, "type")?;
        let connection = match (kind.as_deref(), take_text(&mut others, "command")?) {
            (None | Some("stdio" | "local"), Some(command)) => Connection::Local(Program::read(&command, &mut others)?),
            (None | Some("http" | "streamable-http" | "sse"), _) => {
                let url = take_text(&mut others, "url")?.or(take_text(&mut others, "httpUrl")?);
                Connection::Remote {
                    transport: if kind.as_deref() == Some("sse") { Transport::Sse } else { Transport::Http },
                    url: Text::parse(&url.ok_or("it has neither a `command` nor a `url`")?),
                    headers: take_values(&mut others, "headers")?,
                }
            }
            (Some("stdio" | "local"), None) => return Err("it has no `command`".into()),
            (Some(kind), _) => return Err(format!("the type `{kind}` is unknown")),
        };
        Ok(Self { connection, others, withheld })
    }

    fn is_switched_off(entry: &Value) -> bool {
        entry["disabled"] == true || entry["enabled"] == false
    }

    /// Whether its author has switched it off, limited its tools, or left its address for the user to fill in.
    pub fn is_held_back(entry: &Value) -> bool {
        Self::is_switched_off(entry) || LIMITS.iter().any(|key| !entry[key].is_null()) || entry["url"] == ""
    }

    pub fn variables(&self) -> Vec<&str> {
        match &self.connection {
            Connection::Local(program) => program.variables(),
            Connection::Remote { url, headers, .. } => {
                headers.iter().map(|(_, value)| value).chain([url]).flat_map(Text::variables).collect()
            }
        }
    }

    pub fn needs_files(&self) -> bool {
        self.variables().contains(&PLUGIN_ROOT)
    }
}

impl Program {
    fn read(command: &str, entry: &mut Map<String, Value>) -> Result<Self, String> {
        let in_plugin = |path: &str| Text::parse(&format!("${{{PLUGIN_ROOT}}}/{path}"));
        let mut words = vec![command.strip_prefix("./").map_or_else(|| Text::parse(command), in_plugin)];
        let args = entry.shift_remove("args").unwrap_or_else(|| json!([]));
        for arg in args.as_array().ok_or("`args` is not a list")? {
            words.push(scalar(arg).ok_or("`args` holds something other than text")?);
        }
        let env = take_values(entry, "env")?;
        if env.iter().any(|(name, _)| name.is_empty() || name.contains('=')) {
            return Err("`env` has a name that no variable can have".into());
        }
        let folder = take_text(entry, "cwd")?;
        let is_absolute = |path: &str| path.starts_with(['/', '\\', '$']) || split_drive(path).is_some();
        let folder = folder.map(|path| if is_absolute(&path) { Text::parse(&path) } else { in_plugin(&path) });
        Ok(Self { words, env, folder })
    }

    pub fn variables(&self) -> Vec<&str> {
        let values = self.env.iter().map(|(_, value)| value);
        self.words.iter().chain(values).chain(&self.folder).flat_map(Text::variables).collect()
    }
}

/// All that decides what runs or is sent, on one line.
impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut words = Vec::new();
        match &self.connection {
            Connection::Local(program) => {
                words.extend(program.env.iter().map(|(name, value)| format!("{name}={value}")));
                words.extend(program.words.iter().map(Text::to_string));
                words.extend(program.folder.iter().map(|folder| format!("(in {folder})")));
            }
            Connection::Remote { url, headers, .. } => {
                words.push(url.to_string());
                words.extend(headers.iter().map(|(name, value)| format!("({name}: {value})")));
            }
        }
        words.extend(self.others.iter().map(|(key, value)| format!("({key}: {value})")));
        f.write_str(&words.join(" "))
    }
}

/// Replaces each secret in `env` with the variable of its name, and returns those names.
fn withhold_secrets(entry: &mut Map<String, Value>) -> Vec<String> {
    let mut withheld = Vec::new();
    for (name, value) in entry.get_mut("env").and_then(Value::as_object_mut).into_iter().flatten() {
        if text::holds_a_secret(&json!({ name: value })) {
            *value = format!("${{{name}}}").into();
            withheld.push(name.clone());
        }
    }
    withheld
}

fn take_text(entry: &mut Map<String, Value>, key: &str) -> Result<Option<String>, String> {
    match entry.shift_remove(key) {
        None => Ok(None),
        Some(Value::String(text)) if !text.trim().is_empty() => Ok(Some(text)),
        Some(_) => Err(format!("`{key}` is empty or is not text")),
    }
}

fn take_values(entry: &mut Map<String, Value>, key: &str) -> Result<Values, String> {
    let table = entry.shift_remove(key).unwrap_or_else(|| json!({}));
    let mut values = Values::new();
    for (name, value) in table.as_object().ok_or_else(|| format!("`{key}` is not an object"))? {
        values.push((name.clone(), scalar(value).ok_or_else(|| format!("`{key}` holds something other than text"))?));
    }
    Ok(values)
}

fn scalar(value: &Value) -> Option<Text> {
    match value {
        Value::String(text) => Some(Text::parse(text)),
        Value::Number(_) | Value::Bool(_) => Some(Text::parse(&value.to_string())),
        _ => None,
    }
}
