//! What one subagent's run comes to.

use std::io::Write;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use super::family;
use super::models::Choice;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Failed,
    Timeout,
}

/// The line that `gstack spawn` prints for each brief, and with a panel for each member.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub status: Status,
    pub role: String,
    pub backend: &'static str,
    /// The model that the backend says it used, else the one that was asked for.
    pub model: String,
    /// Who made that model, such as `openai`, or `unknown`.
    pub family: &'static str,
    pub duration_ms: u64,
    /// The answer; after a failure or a timeout, all that the model had said.
    pub output: String,
    /// Opens with the cause, where that is known: `not signed in`, `rate limit` or `unknown model`.
    pub error: Option<String>,
    pub usage: Option<Usage>,
    /// Holds the output in full.
    pub output_file: Option<String>,
    #[serde(skip)]
    pub cause: Option<Cause>,
    /// When a rate limit lifts, if the backend has said.
    #[serde(skip)]
    pub limit_lifts: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// Cached ones included.
    pub input_tokens: u64,
    pub cached_input_tokens: u64,
    /// Reasoning included.
    pub output_tokens: u64,
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    NotSignedIn,
    RateLimit,
    UnknownModel,
}

impl Cause {
    /// Tells the cause from a backend's own words, which hold the HTTP status where there is one.
    pub fn of(message: &str) -> Option<Self> {
        const SIGNS: [(Cause, &[&str]); 3] = [
            (Cause::RateLimit, &["429", "rate limit", "rate_limit", "quota", "usage limit", "resource_exhausted"]),
            (
                Cause::NotSignedIn,
                &[
                    "401",
                    "unauthorized",
                    "authentication_error",
                    "failed to authenticate",
                    "not logged in",
                    "/login",
                    "no api key",
                    "invalid api key",
                    "api key not valid",
                    "api key is missing",
                    "gemini_api_key",
                    "auth method",
                    "missing environment variable",
                    "providerautherror",
                ],
            ),
            (
                Cause::UnknownModel,
                &["404", "unknown model", "model not found", "model_not_found", "--list-models", "selected model"],
            ),
        ];
        // A full disk is no provider's quota, and waiting would not mend it.
        let message = message.to_lowercase().replace("disk quota", "");
        // `cli.js:401:12` in a stack trace is no status.
        let is_a_position = |hit: std::ops::Range<usize>| {
            message[..hit.start].ends_with(':') && message[hit.end..].starts_with([':', ')'])
        };
        let is_said = |sign: &&str| crate::text::find_word(&message, sign).any(|hit| !is_a_position(hit));
        SIGNS.iter().find(|(_, signs)| signs.iter().any(is_said)).map(|(cause, _)| *cause)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::NotSignedIn => "not signed in",
            Self::RateLimit => "rate limit",
            Self::UnknownModel => "unknown model",
        }
    }
}

/// The wait that a provider asks for, in words such as `try again in 1m30s` or `retry after 20 seconds`.
pub fn wait_asked_in(message: &str) -> Option<SignedDuration> {
    let pattern = r"(?i)(?:try again|retry|resets?) (?:in|after) ((?:[\d.]+ ?(?:ms|h|m|s)[a-z]* ?)+)";
    let found = crate::text::regex(pattern).captures(message.as_bytes())?;
    message[found.get(1)?.range()].trim().parse().ok()
}

impl Report {
    /// The report of a panel's member that could not be started.
    pub fn not_run(choice: &Choice, reason: String) -> Self {
        Self {
            status: Status::Failed,
            role: choice.role.clone(),
            backend: choice.backend.name(),
            model: choice.model.clone(),
            family: family::of(choice.backend, &choice.model),
            duration_ms: 0,
            output: String::new(),
            error: Some(reason),
            usage: None,
            output_file: None,
            cause: None,
            limit_lifts: None,
        }
    }

    /// Keeps the whole output in the temporary folder, and names that file in the report.
    pub fn save_output(&mut self) -> Result<()> {
        if self.output.is_empty() {
            return Ok(());
        }
        let prefix = format!("g-stack-{}-", crate::text::cut(&self.role, 40));
        let save = || {
            let mut file = tempfile::Builder::new().prefix(&prefix).suffix(".md").tempfile()?;
            file.write_all(self.output.as_bytes())?;
            let (_, path) = file.keep()?;
            anyhow::Ok(path)
        };
        let path = save().context("cannot save the output in the temporary folder")?;
        self.output_file = Utf8PathBuf::try_from(path).ok().map(String::from);
        Ok(())
    }

    /// The report as one line of about `budget` bytes at most. Only the output is cut to fit.
    pub fn to_line(&self, budget: usize) -> serde_json::Result<String> {
        const CUT: &str = "\n[cut: the full text is in outputFile]";
        let mut kept = self.output.len().min(budget);
        loop {
            let start = &self.output[..self.output.floor_char_boundary(kept)];
            let output = if kept < self.output.len() { [start, CUT].concat() } else { start.into() };
            let line = serde_json::to_string(&Self { output, ..self.clone() })?;
            if line.len() <= budget || kept == 0 {
                return Ok(line + "\n");
            }
            kept = (kept * budget / line.len()).saturating_sub(CUT.len());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Cause;

    #[test]
    fn a_full_disk_is_no_rate_limit() {
        assert_eq!(["Quota exceeded", "Disk quota exceeded"].map(Cause::of), [Some(Cause::RateLimit), None]);
    }

    #[test]
    fn the_wait_that_a_provider_asks_for_is_read() {
        for (message, milliseconds) in [
            ("Rate limit reached. Please try again in 1.5s. Visit", Some(1500)),
            ("Please try again in 250ms.", Some(250)),
            ("Please retry after 20 seconds", Some(20_000)),
            ("Your quota will reset after 1h2m3s.", Some(3_723_000)),
            ("try again in a while", None),
        ] {
            assert_eq!(super::wait_asked_in(message).map(|wait| wait.as_millis()), milliseconds, "{message}");
        }
    }
}
