//! Codex CLI.

use anyhow::Result;
use serde_json::Value;

use super::{Backend, Job, Launch};
use crate::config::{Site, env_path, read_toml};
use crate::spawn::reading::{Reading, text};
use crate::text::quoted;

/// With the user's own approval settings, a reviewing model could let a command out of the sandbox.
const SETTINGS: [&str; 4] =
    [r#"approval_policy="never""#, r#"approvals_reviewer="user""#, "notify=[]", "agents.enabled=false"];
const FEATURES_OFF: [&str; 10] = [
    "hooks",
    "plugins",
    "apps",
    "multi_agent",
    "multi_agent_v2",
    "skill_mcp_dependency_install",
    "computer_use",
    "browser_use",
    "image_generation",
    "memories",
];

pub struct Codex;

impl Backend for Codex {
    fn package(&self) -> &'static str {
        "@openai/codex"
    }

    fn sign_in(&self) -> &'static str {
        "run `codex login`"
    }

    fn family(&self) -> Option<&'static str> {
        Some("openai")
    }

    fn configure(&self, launch: &mut Launch, job: &Job) -> Result<()> {
        let table = |keys: Vec<String>, value| {
            keys.iter().map(|key| format!("{}={value}", quoted(key))).collect::<Vec<_>>().join(",")
        };
        let folders = job.project_folders().map(ToString::to_string).collect();
        let settings = [
            // A trusted project's config can name programs to run.
            format!("projects={{{}}}", table(folders, r#"{trust_level="untrusted"}"#)),
            // An MCP server's tools run outside the sandbox, and only its name can switch it off.
            format!("mcp_servers={{{}}}", table(mcp_servers(job.workplace.user)?, "{enabled=false}")),
        ];
        let features = FEATURES_OFF.map(|feature| format!("features.{feature}=false"));
        let settings = settings.iter().chain(&features).map(String::as_str).chain(SETTINGS);
        launch
            .command
            .args(["exec", "--json", "--skip-git-repo-check", "--ephemeral"])
            // A command that matches one of the user's allow rules would run outside the sandbox.
            .args(["-s", job.by_access("read-only", "workspace-write"), "--ignore-rules"])
            .args(settings.flat_map(|setting| ["-c", setting]))
            .args(job.model_flag("-m"))
            .arg("-");
        Ok(())
    }

    fn read(&self, event: &Value, reading: &mut Reading) {
        let (item, usage) = (&event["item"], &event["usage"]);
        match text(&event["type"]) {
            "item.started" => reading.tool_calls += 1,
            "item.completed" if item["type"] == "agent_message" => {
                reading.recover();
                reading.say(text(&item["text"]));
            }
            // Only `turn.failed` is final.
            "error" => reading.retry(text(&event["message"]).into()),
            "turn.failed" => reading.error = Some(text(&event["error"]["message"]).into()),
            "turn.completed" => {
                reading.is_finished = true;
                reading.add_usage(
                    &[&usage["input_tokens"]],
                    &usage["cached_input_tokens"],
                    &[&usage["output_tokens"]],
                    &Value::Null,
                );
            }
            _ => {}
        }
    }
}

fn mcp_servers(user: &Site) -> Result<Vec<String>> {
    let home = env_path("CODEX_HOME", &user.base)?.unwrap_or_else(|| user.base.join(".codex"));
    let mut names = Vec::new();
    for path in ["/etc/codex/config.toml".into(), home.join("config.toml")] {
        let config: toml::Table = read_toml(&path, &user.boundary)?.unwrap_or_default();
        names.extend(
            config.get("mcp_servers").and_then(toml::Value::as_table).into_iter().flat_map(toml::Table::keys).cloned(),
        );
    }
    names.sort();
    names.dedup();
    Ok(names)
}
