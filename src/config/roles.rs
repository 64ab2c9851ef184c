//! The `[roles]` tables: which backend and model run each role.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::text;

/// The model that passes no model flag.
pub const DEFAULT_MODEL: &str = "default";
/// The table that covers every role.
pub const EVERY_ROLE: &str = "default";

pub type Roles = BTreeMap<String, RoleConfig>;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RoleConfig {
    pub backend: Option<BackendName>,
    /// As the backend names it. `default` leaves the choice to the backend.
    pub model: Option<Model>,
    /// Seconds, or a time such as `5m`.
    pub timeout: Option<Timeout>,
    /// `false` keeps the role off the harness's own subagent tool.
    pub native: Option<bool>,
    /// Runs each brief on every member, in place of `backend` and `model`.
    pub panel: Option<Vec<Member>>,
}

/// One voice of a panel.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Member {
    pub backend: BackendName,
    /// As the backend names it. Without it, the backend chooses.
    pub model: Option<Model>,
}

impl FromStr for Member {
    type Err = String;

    /// Reads `BACKEND` or `BACKEND:MODEL`.
    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match text.split_once(':') {
            Some((backend, model)) => Self { backend: backend.parse()?, model: Some(model.parse()?) },
            None => Self { backend: text.parse()?, model: None },
        })
    }
}

/// A personal, uncommitted `g-stack.local.toml`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LocalConfig {
    pub roles: Roles,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub enum BackendName {
    Pi,
    Claude,
    Codex,
    Opencode,
    Gemini,
    /// Leaves a role's tasks to the agent that `/g attach` attached.
    Attached,
}

impl BackendName {
    /// The programs, in the order that the default is looked for.
    pub const ALL: [Self; 5] = [Self::Pi, Self::Claude, Self::Codex, Self::Opencode, Self::Gemini];

    /// Also the name of its program.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pi => "pi",
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Opencode => "opencode",
            Self::Gemini => "gemini",
            Self::Attached => "attached",
        }
    }
}

impl FromStr for BackendName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL
            .into_iter()
            .chain([Self::Attached])
            .find(|backend| backend.name().eq_ignore_ascii_case(name.trim()));
        known.ok_or_else(|| {
            format!("unknown backend `{name}`; {}", text::choices(name, "backends", Self::ALL.map(Self::name)))
        })
    }
}

impl TryFrom<String> for BackendName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl fmt::Display for BackendName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A model's name, which no backend can take for a flag or a file.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Model(pub String);

impl FromStr for Model {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let name = name.trim();
        if !name.starts_with(char::is_alphanumeric)
            || name.len() > 200
            || name.contains(|c: char| c.is_whitespace() || c.is_control())
        {
            return Err(format!(
                "`{name}` is no model name: it must start with a letter or a digit, and hold no spaces"
            ));
        }
        Ok(Self(if name.eq_ignore_ascii_case(DEFAULT_MODEL) { DEFAULT_MODEL } else { name }.into()))
    }
}

impl TryFrom<String> for Model {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "WrittenTimeout")]
pub struct Timeout(pub Duration);

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "seconds, or a time such as \"5m\"")]
enum WrittenTimeout {
    Seconds(f64),
    Text(String),
}

impl FromStr for Timeout {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let duration = match text.trim().parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => {
                text.trim().to_lowercase().parse::<jiff::SignedDuration>().ok().and_then(|time| time.try_into().ok())
            }
        };
        match duration {
            Some(duration) if !duration.is_zero() && duration <= Duration::from_hours(24) => Ok(Self(duration)),
            _ => Err(format!("`{text}` is no timeout: write seconds, or a time such as 5m, up to 24h")),
        }
    }
}

impl TryFrom<WrittenTimeout> for Timeout {
    type Error = String;

    fn try_from(written: WrittenTimeout) -> Result<Self, String> {
        match written {
            WrittenTimeout::Seconds(seconds) => seconds.to_string().parse(),
            WrittenTimeout::Text(text) => text.parse(),
        }
    }
}
