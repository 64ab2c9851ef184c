//! Claude Code.

mod provider;

use std::process::Command;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};

use super::{Access, Backend, Job, Launch, Trial, settings};
use crate::config::Site;
use crate::files;
use crate::json::{items, text};
use crate::spawn::confine::StandIn;
use crate::spawn::private;
use crate::spawn::reading::{Reading, State, text_blocks, tokens};
use crate::spawn::report::Usage;

const FOLDER_VARIABLE: &str = "CLAUDE_CONFIG_DIR";
const READ: &[&str] = &["--permission-mode", "dontAsk", "--tools", "Read,Grep,Glob"];
const WRITE: &[&str] =
    &["--permission-mode", "acceptEdits", "--tools", "Read,Grep,Glob,Edit,Write,Bash", "--allowedTools", "Bash"];

/// Where an administrator lists the only MCP servers that may run, on Linux, macOS and Windows.
const MANAGED_SERVERS: [&str; 3] = [
    "/etc/claude-code/managed-mcp.json",
    "/Library/Application Support/ClaudeCode/managed-mcp.json",
    "C:/Program Files/ClaudeCode/managed-mcp.json",
];

pub struct Claude;

impl Backend for Claude {
    fn package(&self) -> &'static str {
        "@anthropic-ai/claude-code"
    }

    fn sign_in(&self) -> &'static str {
        if std::env::var_os("CLAUDECODE").is_some() {
            "run `claude` and type /login; Claude Code keeps CLAUDE_CODE_OAUTH_TOKEN from the commands that it runs, \
            so a sign-in by that variable does not reach a subagent"
        } else {
            "run `claude` and type /login"
        }
    }

    fn family(&self) -> Option<&'static str> {
        Some("anthropic")
    }

    fn is_set_up_in(&self, folder: &Utf8Path) -> bool {
        provider::is_set_up_in(folder)
    }

    fn model_for(&self, job: &Job) -> Result<Option<String>> {
        provider::model_for(job)
    }

    fn configure(&self, launch: &mut Launch, job: &Job) -> Result<()> {
        // A default agent of the user's would replace the tools with its own.
        let mut own_settings = json!({ "disableAllHooks": true, "agent": "" });
        settings::merge(&mut own_settings, &provider::of_project(job)?);
        launch.has_chosen_provider = provider::is_chosen_in(&own_settings);
        if let Access::Read = job.workplace.access {
            own_settings["permissions"] = json!({ "deny": read_denials(job)? });
        }
        run_headless(launch, job, &own_settings)?;
        launch
            .command
            .arg("--disable-slash-commands")
            // A repository's settings can name programs to run, and headless mode never asks for trust.
            .args(["--setting-sources", "user", "--disallowedTools", "mcp__*"])
            // Only --tools takes tools away. Allow lists and permission modes yield to the user's settings.
            .args(job.by_access(READ, WRITE))
            // Without this, `@path` anywhere in a brief attaches that file, even from outside the project.
            .env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
        Ok(())
    }

    fn configure_trial(&self, launch: &mut Launch, job: &Job, trial: &Trial) -> Result<()> {
        // The user's folder is no source of settings here, so what it says of the provider is handed over.
        let mut own_settings = provider::of_user(job.workplace.user)?;
        settings::merge(&mut own_settings, &provider::of_project(job)?);
        run_headless(launch, job, &own_settings)?;
        let tools: Vec<_> = trial.tools.iter().filter_map(|tool| tool.split('(').next()).collect();
        let servers = trial.servers.iter().map(|server| format!("mcp__{server}"));
        launch
            .command
            .args(["--setting-sources", "project", "--permission-mode", "dontAsk", "--tools", &tools.join(",")])
            .arg(format!("--allowedTools={}", trial.tools.iter().cloned().chain(servers).collect::<Vec<_>>().join(",")))
            .args(trial.max_turns.map(|turns| format!("--max-turns={turns}")));
        if !trial.servers.is_empty() {
            launch.command.args(["--mcp-config", job.workplace.root.join(".mcp.json").as_str()]);
        }
        Ok(())
    }

    fn move_state(&self, stand_in: &mut StandIn, command: &mut Command, user: &Site) -> Result<()> {
        let (own, moved) = (own_folder(user)?, stand_in.folder("claude")?);
        stand_in.link(&own, &moved, |name| ["settings.json", "CLAUDE.md", "rules"].contains(&name))?;
        stand_in.copy(&state_file(user)?, &moved.join(".claude.json"))?;
        stand_in.share_sign_in(&own.join(".credentials.json"), &moved.join(".credentials.json"))?;
        command.env(FOLDER_VARIABLE, moved).env("CLAUDE_CODE_TMPDIR", stand_in.folder("claude-tmp")?);
        Ok(())
    }

    fn read(&self, event: &Value, reading: &mut Reading) {
        let message = &event["message"];
        match (text(&event["type"]), text(&event["subtype"])) {
            ("system", "api_retry") => reading.retry(format!("{} {}", event["error_status"], text(&event["error"]))),
            ("rate_limit_event", _) if event["rate_limit_info"]["status"] == "rejected" => {
                let second = event["rate_limit_info"]["resetsAt"].as_i64();
                reading.limit_lifts = second.and_then(|second| jiff::Timestamp::from_second(second).ok());
            }
            ("stream_event", _) => {
                reading.state = State::Working;
                reading.stream(text(&event["event"]["delta"]["text"]));
            }
            ("assistant", _) if message["model"] != "<synthetic>" => {
                reading.state = State::Working;
                reading.recover();
                reading.model = message["model"].as_str().map(String::from);
                let calls: Vec<_> =
                    items(&message["content"]).iter().filter(|block| block["type"] == "tool_use").collect();
                // Each block is an event of its own, and a block of thinking does not replace the answer before it.
                let said = text_blocks(&message["content"]);
                if !calls.is_empty() || !said.trim().is_empty() {
                    reading.say(&said);
                }
                for call in calls {
                    reading.call_tool(&call["name"], &call["input"]);
                }
            }
            ("result", _) => read_result(event, reading),
            _ => {}
        }
    }
}

fn run_headless(launch: &mut Launch, job: &Job, own_settings: &Value) -> Result<()> {
    // The settings may hold a key, which any user could see in an argument.
    let settings_file = launch.scratch()?.join("settings.json");
    files::publish(&settings_file, own_settings.to_string().as_bytes())?;
    // Claude Code refuses this flag where an administrator lists the servers, and then loads no others anyway.
    if !MANAGED_SERVERS.iter().any(|path| Utf8Path::new(path).exists()) {
        launch.command.arg("--strict-mcp-config");
    }
    launch
        .command
        .args(["-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"])
        .args(["--no-session-persistence", "--settings", settings_file.as_str()])
        .args(job.model_flag("--model"))
        // With background tasks, Claude Code may give one result, wait for a command, and give another.
        .env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
    Ok(())
}

fn own_folder(user: &Site) -> Result<Utf8PathBuf> {
    Ok(user.environment.folder(FOLDER_VARIABLE)?.unwrap_or_else(|| user.base.join(".claude")))
}

/// The file that records the account, and the projects that the user trusts.
fn state_file(user: &Site) -> Result<Utf8PathBuf> {
    Ok(user.environment.folder(FOLDER_VARIABLE)?.unwrap_or_else(|| user.base.clone()).join(".claude.json"))
}

/// Rules that close the private files to all three reading tools, whatever the user's own rules allow.
fn read_denials(job: &Job) -> Result<Vec<String>> {
    let Job { workplace, .. } = job;
    // Its rules are documented only for a path that starts at a drive.
    if workplace.root.as_str().starts_with("//") {
        return Err(super::refuse(workplace.root, "read the private files on the network share"));
    }
    let mut closed = job.private_paths(&[workplace.root.into()]);
    closed.extend(private::user_state(workplace.user).filter(|state| !workplace.root.starts_with(state)));
    Ok(closed.iter().map(|path| format!("Read(/{})", from_the_root(&private::as_glob(path)))).collect())
}

/// A path as Claude Code matches it against a rule: `C:/Users` is `/c/Users`.
fn from_the_root(path: &str) -> String {
    match path.split_once(":/") {
        Some((drive, rest)) if drive.len() == 1 && drive != "/" => format!("/{}/{rest}", drive.to_lowercase()),
        _ => path.into(),
    }
}

fn read_result(result: &Value, reading: &mut Reading) {
    let usage = &result["usage"];
    // Each result has the usage of the whole run.
    reading.usage = None;
    reading.add_usage(Usage {
        input_tokens: tokens(usage, &["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"]),
        cached_input_tokens: tokens(usage, &["cache_read_input_tokens"]),
        output_tokens: tokens(usage, &["output_tokens"]),
        cost_usd: result["total_cost_usd"].as_f64(),
    });
    if reading.model.is_none() {
        reading.model = result["modelUsage"].as_object().and_then(|models| models.keys().next().cloned());
    }
    // The subtype says `success` for API errors too, so only this flag counts.
    if result["is_error"] == true {
        return reading.give_up(error_in(result));
    }
    reading.error = None;
    if result["num_turns"] == 0 {
        reading.state = State::Working;
        return;
    }
    reading.state = State::Finished;
    // The result is sometimes empty although the answer was streamed.
    let streamed = std::mem::take(&mut reading.streaming);
    if let Some(answer) = [text(&result["result"]), &streamed].into_iter().find(|answer| !answer.trim().is_empty()) {
        reading.answer = answer.into();
    }
}

fn error_in(result: &Value) -> String {
    let reasons: Vec<_> =
        std::iter::once(&result["result"]).chain(items(&result["errors"])).filter_map(Value::as_str).collect();
    let mut error = reasons.join("; ");
    if error.is_empty() {
        error = format!("claude reported an error ({})", text(&result["subtype"]));
    }
    if let Some(status) = result["api_error_status"].as_u64() {
        error += &format!(" (HTTP {status})");
    }
    error
}
