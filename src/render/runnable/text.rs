//! A string of a server's entry or a hook's arguments, in which `${NAME}` and `${NAME:-default}` stand for variables.

use std::fmt;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

use super::shell;
use crate::secrets;
use crate::text::regex;

pub const PLUGIN_ROOT: &str = "CLAUDE_PLUGIN_ROOT";
pub const PLUGIN_DATA: &str = "CLAUDE_PLUGIN_DATA";
pub const PROJECT_DIR: &str = "CLAUDE_PROJECT_DIR";

/// The variables that a plugin expects to be set for it, each under every name that a plugin format gives it.
pub const PROVIDED: [(&str, &str); 8] = [
    (PLUGIN_ROOT, PLUGIN_ROOT),
    ("PLUGIN_ROOT", PLUGIN_ROOT),
    ("CURSOR_PLUGIN_ROOT", PLUGIN_ROOT),
    ("extensionPath", PLUGIN_ROOT),
    (PLUGIN_DATA, PLUGIN_DATA),
    ("PLUGIN_DATA", PLUGIN_DATA),
    (PROJECT_DIR, PROJECT_DIR),
    ("workspaceFolder", PROJECT_DIR),
];

/// Starts the name of a setting that a harness would ask the user for when it installs the plugin itself.
const OPTION: &str = "user_config.";
pub const OPTION_VARIABLE: &str = "CLAUDE_PLUGIN_OPTION_";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text(pub Vec<Piece>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Literal(String),
    Variable { name: String, default: Option<Text> },
}

impl Text {
    pub fn parse(text: &str) -> Self {
        static VARIABLE: LazyLock<Regex> =
            LazyLock::new(|| regex(r"\$\{(?:env:)?((?:user_config\.)?[A-Za-z_]\w*)(?::-((?:\$\{\w+\}|[^}])*))?\}"));
        let mut pieces = Vec::new();
        let mut end = 0;
        for found in VARIABLE.captures_iter(text.as_bytes()) {
            let whole = found.get_match();
            let group = |at| found.get(at).map(|group| &text[group.range()]);
            pieces.push(Piece::Literal(text[end..whole.start()].into()));
            let name = usual_name(group(1).unwrap_or_default());
            pieces.push(Piece::Variable { name, default: group(2).map(Self::parse) });
            end = whole.end();
        }
        pieces.push(Piece::Literal(text[end..].into()));
        pieces.retain(|piece| *piece != Piece::Literal(String::new()));
        Self(pieces)
    }

    /// The names of its variables, with those in defaults.
    pub fn variables(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for piece in &self.0 {
            if let Piece::Variable { name, default } = piece {
                names.push(name.as_str());
                names.extend(default.iter().flat_map(Self::variables));
            }
        }
        names
    }

    /// The rest of a text that is a path from the plugin's folder.
    pub fn path_in_plugin(&self) -> Option<&str> {
        match self.0.as_slice() {
            [Piece::Variable { name, .. }, Piece::Literal(path)] if name == PLUGIN_ROOT => path.strip_prefix('/'),
            _ => None,
        }
    }

    /// The text as it is when no variable is set.
    pub fn without_variables(&self) -> String {
        let literal = |piece: &Piece| match piece {
            Piece::Literal(text) => text.clone(),
            Piece::Variable { default, .. } => default.as_ref().map(Self::without_variables).unwrap_or_default(),
        };
        self.0.iter().map(literal).collect()
    }

    /// One word for a POSIX shell.
    pub fn for_shell(&self) -> String {
        let word = |piece: &Piece| match piece {
            Piece::Literal(text) => shell::quote(text),
            Piece::Variable { name, default: None } => format!("\"${name}\""),
            // Quotes in a default work alike in all shells only outside double quotes.
            Piece::Variable { name, default: Some(default) } => {
                format!("\"$(value=${{{name}:-{}}}; printf %s \"$value\")\"", default.for_shell())
            }
        };
        if self.0.is_empty() { shell::quote("") } else { self.0.iter().map(word).collect() }
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for piece in &self.0 {
            match piece {
                Piece::Literal(text) => f.write_str(text)?,
                Piece::Variable { name, default: None } => write!(f, "${{{name}}}")?,
                Piece::Variable { name, default: Some(default) } => write!(f, "${{{name}:-{default}}}")?,
            }
        }
        Ok(())
    }
}

fn usual_name(name: &str) -> String {
    if let Some(option) = name.strip_prefix(OPTION) {
        return format!("{OPTION_VARIABLE}{}", option.to_ascii_uppercase());
    }
    PROVIDED.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, usual)| usual).into()
}

pub fn is_provided(name: &str) -> bool {
    PROVIDED.iter().any(|(alias, _)| *alias == name)
}

/// Whether a secret's value stands anywhere in some settings, where a variable should.
pub fn holds_a_secret(settings: &Value) -> bool {
    let is_secret = |text: String| secrets::mask(text.clone()) != text;
    let literal = |value: &Value| Text::parse(crate::json::text(value)).without_variables();
    match settings {
        Value::String(_) => is_secret(literal(settings)),
        // A flag's value is the next argument. One that names a variable is no secret, and must not join its neighbours.
        Value::Array(items) => {
            let pair = |pair: &[Value]| format!("{} {}", literal(&pair[0]), literal(&pair[1]));
            items.iter().any(holds_a_secret) || items.windows(2).map(pair).any(is_secret)
        }
        Value::Object(object) => object.iter().any(|(key, value)| {
            holds_a_secret(value)
                || (!is_a_path(&literal(value)) && is_secret(format!("{key}: \"{}\"", literal(value))))
        }),
        _ => false,
    }
}

fn is_a_path(text: &str) -> bool {
    ["/", "./", "~/"].iter().any(|start| text.starts_with(start)) && text.contains('.')
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_text_reaches_a_program_as_one_argument() {
        let cases = [
            ("", ""),
            ("it's $HOME `x` \"y\" \\ *", "it's $HOME `x` \"y\" \\ *"),
            ("${SET}/x", "a  'b' */x"),
            ("${env:SET}", "a  'b' *"),
            ("${UNSET}", ""),
            ("${UNSET:-it's (d)}!", "it's (d)!"),
            ("${UNSET:-${SET}/é}", "a  'b' */é"),
            ("${SET:-d}", "a  'b' *"),
            ("${not a name}", "${not a name}"),
        ];
        for (text, wanted) in cases {
            let script = format!("printf '[%s]' {}", Text::parse(text).for_shell());
            let mut shell = std::process::Command::new("/bin/sh");
            let output = shell.args(["-c", &script]).env_clear().env("SET", "a  'b' *").output().unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout), format!("[{wanted}]"), "{script}");
        }
    }

    #[test]
    fn a_value_is_a_secret_and_a_variable_is_none() {
        let cases = [
            (json!({ "API_KEY": "k3y-0f-the-team" }), true),
            (json!({ "API_KEY": "${API_KEY:-k3y-0f-the-team}" }), true),
            (json!({ "Authorization": "Bearer 9f8e7d6c5b4a39281706" }), true),
            (json!(["--token", "k3y0fth3team"]), true),
            (json!("postgres://me:hunter22@db/app"), true),
            (json!({ "API_KEY": "${API_KEY}" }), false),
            (json!({ "Authorization": "Bearer ${A_LONG_NAME_FOR_A_TOKEN}" }), false),
            (json!(["-e", "TFE_TOKEN=${TFE_TOKEN}", "hashicorp/server:0.4.0"]), false),
            (json!({ "GOOGLE_TOKEN": "./token.json", "MODE": "production" }), false),
            (json!("postgres://me:${PASSWORD}@db/app"), false),
        ];
        for (settings, wanted) in cases {
            assert_eq!(holds_a_secret(&settings), wanted, "{settings}");
        }
    }
}
