//! opencode.

mod provider;

use std::hash::{BuildHasher, RandomState};
use std::process::Command;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};

use super::{Access, Backend, Job, Launch, Trial, guard, refuse, settings};
use crate::config::Site;
use crate::json::{items, text};
use crate::spawn::confine::StandIn;
use crate::spawn::reading::{Reading, State, tokens};
use crate::spawn::report::Usage;

const CONFIG_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";
/// The title of a subagent's session. Without one, opencode asks the model for it.
const TITLE: &str = "gstack";

/// With any plugin opencode first waits for npm, which offline would try again for a minute.
const NO_NPM_RETRIES: (&str, &str) = ("npm_config_fetch_retries", "0");
/// The permissions that a trial may be given, each after its tool's usual name.
const TRIAL_TOOLS: [(&str, &str); 8] = [
    ("Skill", "skill"),
    ("Write", "edit"),
    ("Edit", "edit"),
    ("Bash", "bash"),
    ("Agent", "task"),
    ("TodoWrite", "todowrite"),
    ("WebFetch", "webfetch"),
    ("WebSearch", "websearch"),
];

/// A variable that names a base folder, and where that lies in the home folder by default.
type Base = (&'static str, &'static str);
const CONFIG: Base = ("XDG_CONFIG_HOME", ".config");
const DATA: Base = ("XDG_DATA_HOME", ".local/share");
const STATE: Base = ("XDG_STATE_HOME", ".local/state");

pub struct Opencode;

impl Backend for Opencode {
    fn package(&self) -> &'static str {
        "opencode-ai"
    }

    fn sign_in(&self) -> &'static str {
        "run `opencode auth login`"
    }

    fn is_set_up_in(&self, folder: &Utf8Path) -> bool {
        config_files(folder)
            .iter()
            .any(|path| settings::read_in_project(path).is_ok_and(|config| provider::is_chosen_in(&config)))
    }

    fn model_for(&self, job: &Job) -> Result<Option<String>> {
        Ok(provider::find(job, &own_inline_config()?)?.model)
    }

    fn configure(&self, launch: &mut Launch, job: &Job) -> Result<()> {
        if let Some(plugin) = job.project_folders().find_map(plugin_in) {
            return Err(refuse(&plugin, "run the plugins from"));
        }
        let write = job.by_access("deny", "allow");
        run_headless(launch, job, &json!({ "edit": write, "bash": write }))?;
        launch.command.env("OPENCODE_DISABLE_PROJECT_CONFIG", "1");
        // The guard of a read-only subagent is a plugin.
        if let Access::Read = job.workplace.access {
            launch.command.envs([NO_NPM_RETRIES]);
        }
        Ok(())
    }

    fn configure_trial(&self, launch: &mut Launch, job: &Job, trial: &Trial) -> Result<()> {
        let servers = trial.servers.iter().map(|server| format!("{server}_*"));
        let tools = trial.own_tools(&TRIAL_TOOLS).into_iter().map(String::from).chain(servers);
        run_headless(launch, job, &tools.map(|tool| (tool, "allow")).collect())?;
        let content = ["skills", "skill", "commands", "command", "AGENTS.md"];
        launch.leave_out(&format!("{}/opencode", CONFIG.0), &content)?;
        launch
            .command
            .args(trial.command.as_ref().map(|name| format!("--command={name}")))
            .envs([("OPENCODE_DISABLE_EXTERNAL_SKILLS", "1"), ("OPENCODE_DISABLE_CLAUDE_CODE_SKILLS", "1")]);
        if trial.has_hooks {
            launch.command.envs([NO_NPM_RETRIES]);
        }
        Ok(())
    }

    fn move_state(&self, stand_in: &mut StandIn, command: &mut Command, user: &Site) -> Result<()> {
        for (variable, default) in [DATA, STATE, CONFIG] {
            let (own, moved) = (base_folder((variable, default), user)?, stand_in.folder(variable)?);
            // The worker's commands inherit the variable, and have to find other programs' files through it.
            stand_in.link(&own, &moved, |name| name != "opencode")?;
            command.env(variable, moved);
        }
        let own = |base: Base| anyhow::Ok(base_folder(base, user)?.join("opencode"));
        let moved = |(variable, _): Base| stand_in.folder(&format!("{variable}/opencode"));
        stand_in.link(&own(CONFIG)?, &moved(CONFIG)?, |_| true)?;
        stand_in.copy(&own(STATE)?.join("model.json"), &moved(STATE)?.join("model.json"))?;
        let sign_in = moved(DATA)?.join("auth.json");
        stand_in.share_sign_in(&own(DATA)?.join("auth.json"), &sign_in)
    }

    fn read(&self, event: &Value, reading: &mut Reading) {
        let (part, error) = (&event["part"], &event["error"]);
        match text(&event["type"]) {
            "step_start" => {
                reading.state = State::Working;
                reading.next_turn();
            }
            "text" => {
                reading.add_to_answer(text(&part["text"]));
                reading.end_text();
            }
            "tool_use" => reading.call_tool(&part["tool"], &part["state"]["input"]),
            "step_finish" => {
                reading.state = if part["reason"] == "stop" { State::Finished } else { State::Working };
                let (counts, cache) = (&part["tokens"], &part["tokens"]["cache"]);
                reading.add_usage(Usage {
                    input_tokens: tokens(counts, &["input"]).saturating_add(tokens(cache, &["read", "write"])),
                    cached_input_tokens: tokens(cache, &["read"]),
                    output_tokens: tokens(counts, &["output", "reasoning"]),
                    cost_usd: part["cost"].as_f64(),
                });
            }
            // The event also holds the response's headers, which stay out of the report.
            "error" => {
                let detail = match (error["data"]["statusCode"].as_u64(), text(&error["name"])) {
                    (Some(status), _) => format!("HTTP {status}"),
                    (None, "UnknownError") => {
                        "opencode says this of an unknown model or provider, and when none is set up".into()
                    }
                    (None, name) => name.into(),
                };
                reading.error = Some(format!("{} ({detail})", text(&error["data"]["message"])));
            }
            _ => {}
        }
    }
}

/// Runs an agent that can read, and has these permissions besides.
fn run_headless(launch: &mut Launch, job: &Job, permissions: &Value) -> Result<()> {
    // Config is merged by an agent's name, so a name that can be guessed could be given more tools.
    let agent = format!("gstack-{:016x}", RandomState::new().hash_one(()));
    // Later keys win, so the wildcard comes first.
    let mut permission = json!({ "*": "deny", "read": "allow", "grep": "allow", "glob": "allow" });
    settings::merge(&mut permission, permissions);
    let provider::Provider { mut config, is_chosen, .. } = provider::find(job, &own_inline_config()?)?;
    launch.has_chosen_provider = is_chosen;
    let ours = json!({
        "agent": { &agent: { "mode": "primary", "permission": permission } },
        // These would start helper programs, or publish the session.
        "lsp": false, "formatter": false, "snapshot": false, "share": "disabled",
    });
    settings::merge(&mut config, &ours);
    if let Access::Read = job.workplace.access {
        let script = guard::write(&launch.scratch()?, guard::OPENCODE, &guard::reach(job))?;
        config["plugin"] = [items(&config["plugin"]), &[script.as_str().into()]].concat().into();
    }
    launch
        .command
        .args(["run", "--format", "json", "--title", TITLE, "--agent", &agent])
        .args(["--dir", job.workplace.folder.as_str()])
        .args(job.model_flag("-m"))
        .env(CONFIG_VARIABLE, config.to_string());
    Ok(())
}

fn base_folder((variable, default): Base, user: &Site) -> Result<Utf8PathBuf> {
    Ok(user.environment.folder(variable)?.unwrap_or_else(|| user.base.join(default)))
}

fn own_inline_config() -> Result<Value> {
    let written = std::env::var(CONFIG_VARIABLE).unwrap_or_default();
    let config = settings::parse(&written).with_context(|| format!("cannot read {CONFIG_VARIABLE}"))?;
    anyhow::ensure!(config.is_object() || config.is_null(), "{CONFIG_VARIABLE} is not a JSON object");
    Ok(config)
}

/// The config files that a project's folder may hold, the weakest first.
fn config_files(folder: &Utf8Path) -> [Utf8PathBuf; 4] {
    ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"]
        .map(|name| folder.join(name))
}

/// A folder of plugins in `folder`, or a config that may name one. opencode loads them even with project config off.
pub fn plugin_in(folder: &Utf8Path) -> Option<Utf8PathBuf> {
    let has_files = |path: &Utf8PathBuf| path.read_dir().is_ok_and(|mut entries| entries.next().is_some());
    let may_name_plugins = |path: &Utf8PathBuf| match settings::read_in_project(path) {
        Ok(Value::Null) => false,
        // opencode fills in `{env:…}` before it parses, even in a key.
        Ok(Value::Object(config)) => config.keys().any(|key| key.starts_with("plugin") || key.contains('{')),
        _ => true,
    };
    let plugins = [".opencode/plugin", ".opencode/plugins"].map(|name| folder.join(name));
    plugins.into_iter().find(has_files).or_else(|| config_files(folder).into_iter().find(may_name_plugins))
}
