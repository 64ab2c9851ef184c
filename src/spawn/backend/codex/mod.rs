//! Codex CLI.

mod hooks;
mod sandbox;

use std::collections::BTreeSet;
use std::process::Command;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use serde_json::Value;

use super::{Backend, Job, Launch, Trial};
use crate::config::{Site, read_toml};
use crate::json::text;
use crate::platform;
use crate::spawn::confine::StandIn;
use crate::spawn::reading::{Reading, State, tokens};
use crate::spawn::report::Usage;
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
/// How far below a folder of skills Codex finds an entry file.
const SKILL_DEPTH: usize = 7;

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

    fn model_for(&self, job: &Job) -> Result<Option<String>> {
        let configs = configs(job.workplace.user)?;
        let chosen = configs.iter().rev().find_map(|config| config.get("model")?.as_str());
        Ok(job.model.or(chosen).map(String::from))
    }

    fn configure(&self, launch: &mut Launch, job: &Job) -> Result<()> {
        let mut settings = vec![
            // A trusted project's config can name programs to run.
            format!("projects={{{}}}", table(trust_keys(job), r#"{trust_level="untrusted"}"#)),
            // An MCP server's tools run outside the sandbox, and only its name can switch it off.
            format!("mcp_servers={{{}}}", table(mcp_servers(job.workplace.user)?, "{enabled=false}")),
        ];
        match &launch.confinement {
            Some(confinement) => settings.extend(sandbox::writing_profile(confinement, job)),
            None => settings.extend(sandbox::read_only_profile(launch, job)?),
        }
        if platform::IS_WINDOWS {
            // Its other sandbox there cannot keep a command from reading, and by default it has none.
            settings.push(r#"windows.sandbox="elevated""#.into());
        }
        run_headless(launch, job, &settings);
        Ok(())
    }

    fn configure_trial(&self, launch: &mut Launch, job: &Job, trial: &Trial) -> Result<()> {
        let Job { workplace, .. } = job;
        let mut users_servers = mcp_servers(workplace.user)?;
        users_servers.retain(|name| !trial.servers.contains(name));
        let approved = table(&trial.servers, r#"{default_tools_approval_mode="approve"}"#);
        let mut servers = vec![table(users_servers, "{enabled=false}"), approved];
        servers.retain(|entries| !entries.is_empty());
        let skills = users_skills(workplace.user)?.into_iter();
        let skills: Vec<_> = skills.map(|path| format!("{{path={},enabled=false}}", quoted(path.as_str()))).collect();
        let mut settings = vec![
            format!("projects={{{}}}", table([workplace.root.as_str()], r#"{trust_level="trusted"}"#)),
            format!("mcp_servers={{{}}}", servers.join(",")),
            format!("skills.config=[{}]", skills.join(",")),
            format!("features.hooks={}", trial.has_hooks),
        ];
        for key in ["agents.enabled", "features.multi_agent"] {
            settings.push(format!("{key}={}", trial.allows("Agent")));
        }
        settings.extend(sandbox::writing_profile(launch.confinement.as_ref().context("the run is not confined")?, job));
        if trial.has_hooks {
            let only_the_packs = hooks::only_those_in(workplace.root, &launch.command, &config_flags(&settings))?;
            settings.push(only_the_packs);
        }
        run_headless(launch, job, &settings);
        Ok(())
    }

    /// Codex itself runs outside its sandbox, so its state can stay where its commands cannot write.
    fn move_state(&self, _: &mut StandIn, _: &mut Command, _: &Site) -> Result<()> {
        Ok(())
    }

    fn has_sandbox(&self) -> bool {
        true
    }

    fn read(&self, event: &Value, reading: &mut Reading) {
        let (item, usage) = (&event["item"], &event["usage"]);
        match text(&event["type"]) {
            // A patch is counted when it has been applied, which every version reports.
            "item.started" if item["type"] != "file_change" => reading.call_tool(&item["type"], item),
            "item.completed" if item["type"] == "file_change" => reading.call_tool(&item["type"], item),
            "item.completed" if item["type"] == "agent_message" => {
                reading.recover();
                reading.say(text(&item["text"]));
            }
            // Codex tries again after an `error`. Only `turn.failed` is final.
            "error" => reading.retry(text(&event["message"]).into()),
            "turn.failed" => reading.give_up(text(&event["error"]["message"]).into()),
            "turn.completed" => {
                reading.state = State::Finished;
                reading.add_usage(Usage {
                    input_tokens: tokens(usage, &["input_tokens"]),
                    cached_input_tokens: tokens(usage, &["cached_input_tokens"]),
                    output_tokens: tokens(usage, &["output_tokens"]),
                    cost_usd: None,
                });
            }
            _ => {}
        }
    }
}

/// Each key under which Codex may look up whether it trusts one of the project's folders.
fn trust_keys(job: &Job) -> BTreeSet<String> {
    let folders = job.project_folders().map(ToString::to_string);
    if !platform::IS_WINDOWS {
        return folders.collect();
    }
    let native = folders.map(|folder| folder.replace('/', "\\"));
    native.flat_map(|folder| [folder.to_ascii_lowercase(), folder]).collect()
}

/// The flags for the settings that every run has, then for `settings`, which win.
fn config_flags(settings: &[String]) -> Vec<String> {
    let features = FEATURES_OFF.map(|feature| format!("features.{feature}=false"));
    let settings = SETTINGS.into_iter().chain(features.iter().chain(settings).map(String::as_str));
    settings.flat_map(|setting| ["-c", setting]).map(String::from).collect()
}

fn run_headless(launch: &mut Launch, job: &Job, settings: &[String]) {
    launch
        .command
        .args(["exec", "--json", "--skip-git-repo-check", "--ephemeral"])
        // A command that matches one of the user's allow rules would run outside the sandbox.
        .arg("--ignore-rules")
        .args(config_flags(settings))
        .args(job.model_flag("-m"))
        .arg("-");
}

/// The inside of a TOML table in which each key has the same value.
fn table(keys: impl IntoIterator<Item = impl AsRef<str>>, value: &str) -> String {
    keys.into_iter().map(|key| format!("{}={value}", quoted(key.as_ref()))).collect::<Vec<_>>().join(",")
}

fn own_folder(user: &Site) -> Result<Utf8PathBuf> {
    Ok(user.environment.folder("CODEX_HOME")?.unwrap_or_else(|| user.base.join(".codex")))
}

/// The entry file of each skill that the user has installed. Codex also finds those in a linked clone of a collection.
fn users_skills(user: &Site) -> Result<Vec<Utf8PathBuf>> {
    let walk = ignore::WalkBuilder::new(own_folder(user)?.join("skills"))
        .add(user.base.join(".agents/skills"))
        .standard_filters(false)
        .hidden(true)
        .follow_links(true)
        .max_depth(Some(SKILL_DEPTH))
        .build();
    let entry_files = walk.flatten().filter(|entry| entry.file_name() == crate::pack::ENTRY_FILE);
    Ok(entry_files.filter_map(|entry| entry.into_path().try_into().ok()).collect())
}

/// The system's config, then the user's.
fn configs(user: &Site) -> Result<[toml::Table; 2]> {
    let home = own_folder(user)?;
    let system_folder = if platform::IS_WINDOWS {
        user.environment.folder("ProgramData")?.unwrap_or_else(|| "C:/ProgramData".into()).join("OpenAI/Codex")
    } else {
        "/etc/codex".into()
    };
    let system = read_toml(&system_folder.join("config.toml"), &user.boundary)?;
    let own = read_toml(&home.join("config.toml"), &user.boundary)?;
    Ok([system.unwrap_or_default(), own.unwrap_or_default()])
}

fn mcp_servers(user: &Site) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for config in configs(user)? {
        if let Some(toml::Value::Table(servers)) = config.get("mcp_servers") {
            names.extend(servers.keys().cloned());
        }
    }
    names.sort();
    names.dedup();
    Ok(names)
}
