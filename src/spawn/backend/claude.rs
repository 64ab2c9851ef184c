//! Claude Code.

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
use crate::spawn::reading::{Reading, text_blocks};

const FOLDER_VARIABLE: &str = "CLAUDE_CONFIG_DIR";
const READ: &[&str] = &["--permission-mode", "dontAsk", "--tools", "Read,Grep,Glob"];
const WRITE: &[&str] =
    &["--permission-mode", "acceptEdits", "--tools", "Read,Grep,Glob,Edit,Write,Bash", "--allowedTools", "Bash"];

/// Where an administrator lists the only MCP servers that may run, on Linux and on macOS.
const MANAGED_SERVERS: [&str; 2] =
    ["/etc/claude-code/managed-mcp.json", "/Library/Application Support/ClaudeCode/managed-mcp.json"];
const PROJECT_SETTINGS: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];
/// The settings that choose a model, or sign in to its provider.
const PROVIDER_SETTINGS: [&str; 6] =
    ["model", "modelOverrides", "apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"];
/// How the variables start that do so.
const PROVIDER_VARIABLES: [&str; 12] = [
    "ANTHROPIC_",
    "CLAUDE_CODE_USE_",
    "CLAUDE_CODE_SKIP_",
    "CLAUDE_CODE_OAUTH_",
    "CLAUDE_CODE_CLIENT_",
    "AWS_",
    "CLOUD_ML_",
    "GOOGLE_",
    "VERTEX_",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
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
        PROJECT_SETTINGS.iter().any(|name| chooses_provider(&settings::read(&folder.join(name)).unwrap_or_default()))
    }

    fn model_for(&self, job: &Job) -> Result<Option<String>> {
        let mut chosen = settings::read(&own_folder(job.workplace.user)?.join("settings.json"))?;
        settings::merge(&mut chosen, &project_provider(job)?);
        let variable = |name: &str| chosen["env"][name].as_str().map(String::from).or(std::env::var(name).ok());
        let in_settings = chosen["model"].as_str().map(String::from);
        let model = job.model.map(String::from).or(variable("ANTHROPIC_MODEL")).or(in_settings);
        // A gateway to another maker's models gives each alias a model of its own.
        let alias = model.as_deref().unwrap_or("opus").to_uppercase();
        Ok(variable(&format!("ANTHROPIC_DEFAULT_{alias}_MODEL")).or(model))
    }

    fn configure(&self, launch: &mut Launch, job: &Job) -> Result<()> {
        // A default agent of the user's would replace the tools with its own.
        let mut own_settings = json!({ "disableAllHooks": true, "agent": "" });
        settings::merge(&mut own_settings, &project_provider(job)?);
        launch.has_chosen_provider = chooses_provider(&own_settings);
        if let Access::Read = job.workplace.access {
            own_settings["permissions"] = json!({ "deny": read_denials(job) });
        }
        run_headless(launch, job, &own_settings)?;
        launch
            .command
            .arg("--disable-slash-commands")
            // A repository's settings can name programs to run, and headless mode never asks for trust.
            .args(["--setting-sources", "user", "--disallowedTools", "mcp__*"])
            // Only --tools takes tools away. Allow lists and permission modes yield to the user's settings.
            .args(job.by_access(READ, WRITE))
            // Otherwise `@path` anywhere in a brief attaches that file, even from outside the project.
            .env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
        Ok(())
    }

    fn configure_trial(&self, launch: &mut Launch, job: &Job, trial: &Trial) -> Result<()> {
        // The user's folder is no source of settings here, so what it says of the provider is handed over.
        let written = settings::read(&own_folder(job.workplace.user)?.join("settings.json"))?;
        let mut own_settings = settings::pick(&written, |key| key == "env" || PROVIDER_SETTINGS.contains(&key)).into();
        settings::merge(&mut own_settings, &project_provider(job)?);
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
                reading.carry_on();
                reading.stream(text(&event["event"]["delta"]["text"]));
            }
            ("assistant", _) if message["model"] != "<synthetic>" => {
                reading.carry_on();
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
        // Otherwise it may give one result, wait for a command, and give another.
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

/// What the project's settings say of the provider and the model.
fn project_provider(job: &Job) -> Result<Value> {
    let mut chosen = json!({});
    for folder in job.settings_folders().into_iter().rev() {
        for path in PROJECT_SETTINGS.map(|name| folder.join(name)) {
            let written = settings::read(&path)?;
            let mut variables =
                settings::pick(&written["env"], |name| PROVIDER_VARIABLES.iter().any(|start| name.starts_with(start)));
            let mut others = settings::pick(&written, |key| PROVIDER_SETTINGS.contains(&key));
            if variables.is_empty() && others.is_empty() {
                continue;
            }
            if !is_trusted(job)? {
                // A session that already runs with these settings passes them on in its environment.
                let is_inherited = |name: &str, value: &Value| std::env::var(name).is_ok_and(|own| own == *value);
                if variables.iter().any(|(name, value)| names_provider(name) && !is_inherited(name, value)) {
                    return Err(settings::untrusted(&path, "claude"));
                }
                variables.retain(|name, value| is_inherited(name, value));
                others.clear();
            }
            others.insert("env".into(), variables.into());
            settings::merge(&mut chosen, &others.into());
        }
    }
    Ok(chosen)
}

fn chooses_provider(written: &Value) -> bool {
    !settings::pick(&written["env"], names_provider).is_empty()
}

/// Whether a variable changes who gets the requests, and not only the model.
fn names_provider(variable: &str) -> bool {
    const PLATFORMS: [&str; 7] =
        ["BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "GATEWAY", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD"];
    variable.ends_with("_BASE_URL")
        || ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"].contains(&variable)
        || variable.strip_prefix("CLAUDE_CODE_USE_").is_some_and(|platform| PLATFORMS.contains(&platform))
}

fn is_trusted(job: &Job) -> Result<bool> {
    let state = settings::read(&state_file(job.workplace.user)?)?;
    let nearest = job.settings_folders().first().copied().unwrap_or(job.project);
    Ok(nearest.ancestors().any(|folder| state["projects"][folder.as_str()]["hasTrustDialogAccepted"] == true))
}

/// Rules that close the private files to all three reading tools, whatever the user's own rules allow.
fn read_denials(job: &Job) -> Vec<String> {
    let Job { workplace, .. } = job;
    let mut closed = job.private_paths(&[workplace.root.into()]);
    closed.extend(private::user_state(workplace.user).filter(|state| !workplace.root.starts_with(state)));
    closed.iter().map(|path| format!("Read(/{})", private::as_glob(path))).collect()
}

/// The subtype says `success` for API errors too, so only the flag counts.
fn read_result(result: &Value, reading: &mut Reading) {
    let usage = &result["usage"];
    let (cached, written) = (&usage["cache_read_input_tokens"], &usage["cache_creation_input_tokens"]);
    reading.usage = None;
    reading.add_usage(
        &[&usage["input_tokens"], cached, written],
        cached,
        &[&usage["output_tokens"]],
        &result["total_cost_usd"],
    );
    if reading.model.is_none() {
        reading.model = result["modelUsage"].as_object().and_then(|models| models.keys().next().cloned());
    }
    reading.has_given_up = result["is_error"] == true;
    reading.is_finished = !reading.has_given_up && result["num_turns"] != 0;
    reading.error = if reading.has_given_up { Some(error_in(result)) } else { None };
    if !reading.is_finished {
        return;
    }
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
