//! pi.

use std::process::Command;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Map, Value};

use super::{Access, Backend, Job, Launch, Trial, guard, refuse, settings};
use crate::config::Site;
use crate::error::hinted;
use crate::json::{items, text};
use crate::spawn::confine::StandIn;
use crate::spawn::reading::{Reading, State, text_blocks, tokens};
use crate::spawn::report::Usage;
use crate::{files, limits};

const FOLDER_VARIABLE: &str = "PI_CODING_AGENT_DIR";
const PROJECT_SETTINGS: &str = ".pi/settings.json";

pub struct Pi;

impl Backend for Pi {
    fn package(&self) -> &'static str {
        "@earendil-works/pi-coding-agent"
    }

    fn sign_in(&self) -> &'static str {
        "run `pi` and type /login"
    }

    fn is_set_up_in(&self, folder: &Utf8Path) -> bool {
        choice_in(&folder.join(PROJECT_SETTINGS)).is_ok_and(|choice| !choice.is_empty())
    }

    fn model_for(&self, job: &Job) -> Result<Option<String>> {
        Ok(match chosen_model(job)? {
            Some(ChosenModel::Named(model) | ChosenModel::Patterns(model)) => Some(model),
            Some(ChosenModel::Default { provider, model }) => Some(format!("{provider}/{model}")),
            None => None,
        })
    }

    fn unloaded_instructions(&self, user: &Site) -> Option<Utf8PathBuf> {
        let own = own_folder(user).ok()?;
        ["AGENTS.md", "CLAUDE.md"].map(|name| own.join(name)).into_iter().find(|path| path.is_file())
    }

    fn configure(&self, launch: &mut Launch, job: &Job) -> Result<()> {
        self.run_headless(launch, job)?;
        let own = job.workplace.folder.join(".pi");
        if own.join("commands").exists() && !own.join("prompts").exists() {
            return Err(refuse(&own.join("commands"), "rename"));
        }
        if let Access::Read = job.workplace.access {
            let script = guard::write(&launch.scratch()?, guard::PI, &guard::reach(job))?;
            launch.command.args(["--extension", script.as_str()]);
        }
        launch
            .command
            .args(["--no-approve", "--no-mcp"])
            // pi would follow an AGENTS.md that links to a private file.
            .arg("--no-context-files")
            // pi never asks for permission, so only the list of tools keeps it from writing.
            .args(["--tools", job.by_access("read,grep,find,ls", "read,grep,find,ls,edit,write,bash")]);
        Ok(())
    }

    fn configure_trial(&self, launch: &mut Launch, job: &Job, trial: &Trial) -> Result<()> {
        self.run_headless(launch, job)?;
        launch.leave_out("pi", &["mcp.json", "AGENTS.md"])?;
        launch.command.args(["--approve", "--tools", "+grep,+find,+ls"]);
        let withheld = ["Bash", "Write", "Edit"].into_iter().filter(|tool| !trial.allows(tool));
        let withheld = withheld.map(str::to_lowercase).collect::<Vec<_>>().join(",");
        if !withheld.is_empty() {
            launch.command.args(["--exclude-tools", &withheld]);
        }
        for (flag, folder) in [("--skill", ".pi/skills"), ("--prompt-template", ".pi/prompts")] {
            let folder = job.workplace.root.join(folder);
            if folder.is_dir() {
                launch.command.args([flag, folder.as_str()]);
            }
        }
        Ok(())
    }

    fn move_state(&self, stand_in: &mut StandIn, command: &mut Command, user: &Site) -> Result<()> {
        let (own, moved) = (own_folder(user)?, stand_in.folder("pi")?);
        // Extensions keep files of their own here, so no list of names would be whole.
        stand_in.link(&own, &moved, |name| !["auth.json", "sessions"].contains(&name) && !name.ends_with(".lock"))?;
        stand_in.share_sign_in(&own.join("auth.json"), &moved.join("auth.json"))?;
        command.env(FOLDER_VARIABLE, moved);
        Ok(())
    }

    fn read(&self, event: &Value, reading: &mut Reading) {
        let (message, update) = (&event["message"], &event["assistantMessageEvent"]);
        match text(&event["type"]) {
            "message_update" if update["type"] == "text_delta" => reading.stream(text(&update["delta"])),
            "turn_start" => reading.state = State::Working,
            "tool_execution_start" => reading.call_tool(&event["toolName"], &event["args"]),
            "auto_retry_start" => reading.retry(text(&event["errorMessage"]).into()),
            "message_end" if message["role"] == "assistant" => read_message(message, reading),
            _ => {}
        }
    }
}

impl Pi {
    /// Adds the flags of every run. With them, pi looks for no skills or prompts by itself.
    fn run_headless(&self, launch: &mut Launch, job: &Job) -> Result<()> {
        if let Some(version) = version_before_1(&launch.command) {
            return Err(hinted(
                format!("this pi is version {version}, and gstack needs 1.0 or later"),
                format!("on Node 22.19 or later, run `npm install -g {}@latest`", self.package()),
            ));
        }
        launch.command.args(["-p", "--mode", "json", "--no-session", "--no-skills", "--no-prompt-templates"]);
        // Even the user's default model is named: left to itself, pi takes any other provider if that is not signed in.
        if let Some(chosen) = chosen_model(job)? {
            launch.has_chosen_provider = true;
            match chosen {
                ChosenModel::Named(model) => launch.command.args(["--model", &model]),
                ChosenModel::Patterns(patterns) => launch.command.args(["--models", &patterns]),
                ChosenModel::Default { provider, model } => {
                    launch.command.args(["--provider", &provider, "--model", &model])
                }
            };
        }
        Ok(())
    }
}

fn own_folder(user: &Site) -> Result<Utf8PathBuf> {
    Ok(user.environment.folder(FOLDER_VARIABLE)?.unwrap_or_else(|| user.base.join(".pi/agent")))
}

enum ChosenModel {
    /// The model that the role or a flag names.
    Named(String),
    /// The project's `enabledModels`, with commas between them.
    Patterns(String),
    /// The default in the project's settings or the user's.
    Default { provider: String, model: String },
}

fn chosen_model(job: &Job) -> Result<Option<ChosenModel>> {
    if let Some(model) = job.model {
        return Ok(Some(ChosenModel::Named(model.into())));
    }
    let own = own_folder(job.workplace.user)?;
    let mut chosen = settings::read(&own.join("settings.json"))?;
    let project = project_choice(job, &own, &chosen)?;
    let patterns: Vec<_> = items(&project["enabledModels"]).iter().map(text).collect();
    if !patterns.is_empty() && project["defaultModel"].is_null() {
        return Ok(Some(ChosenModel::Patterns(patterns.join(","))));
    }
    settings::merge(&mut chosen, &project);
    Ok(match (chosen["defaultProvider"].as_str(), chosen["defaultModel"].as_str()) {
        (Some(provider), Some(model)) => Some(ChosenModel::Default { provider: provider.into(), model: model.into() }),
        _ => None,
    })
}

/// What the nearest `.pi/settings.json` says of the model.
fn project_choice(job: &Job, own_folder: &Utf8Path, own_settings: &Value) -> Result<Value> {
    for folder in job.settings_folders() {
        let path = folder.join(PROJECT_SETTINGS);
        let choice = choice_in(&path)?;
        if choice.is_empty() {
            continue;
        }
        let decisions = settings::read(&own_folder.join("trust.json"))?;
        let decision = folder.ancestors().find_map(|folder| decisions[folder.as_str()].as_bool());
        if !decision.unwrap_or(own_settings["defaultProjectTrust"] == "always") {
            return Err(settings::untrusted(&path, "pi"));
        }
        return Ok(choice.into());
    }
    Ok(Value::Null)
}

fn choice_in(path: &Utf8Path) -> Result<Map<String, Value>> {
    let keys = ["defaultProvider", "defaultModel", "enabledModels"];
    Ok(settings::pick(&settings::read_in_project(path)?, |key| keys.contains(&key)))
}

/// pi exits 0 after a model error, so only the last message's stop reason counts.
fn read_message(message: &Value, reading: &mut Reading) {
    let usage = &message["usage"];
    reading.add_usage(Usage {
        input_tokens: tokens(usage, &["input", "cacheRead", "cacheWrite"]),
        cached_input_tokens: tokens(usage, &["cacheRead"]),
        output_tokens: tokens(usage, &["output"]),
        cost_usd: usage["cost"]["total"].as_f64(),
    });
    reading.model = message["model"].as_str().map(|model| files::join(text(&message["provider"]), model));
    reading.say(&text_blocks(&message["content"]));
    reading.state = if message["stopReason"] == "stop" { State::Finished } else { State::Working };
    reading.error = match text(&message["stopReason"]) {
        "stop" | "toolUse" => None,
        "length" => Some("the answer was cut at the model's output limit".into()),
        other => Some(message["errorMessage"].as_str().unwrap_or(other).into()),
    };
    if reading.error.is_none() {
        reading.recover();
    }
}

/// Reads the version from pi's package, since asking pi would take a second.
fn version_before_1(pi: &Command) -> Option<String> {
    let program =
        Utf8PathBuf::try_from(crate::platform::process::real_program(pi.get_program().as_ref()).ok()?).ok()?;
    let read = |folder: &Utf8Path| files::read_bounded(&folder.join("package.json"), limits::CONFIG_BYTES).ok();
    let package = program.ancestors().take(4).find_map(read)?;
    let package: Value = serde_json::from_slice(&package).ok()?;
    let version = text(&package["version"]);
    if text(&package["name"]).ends_with("pi-coding-agent") && version.starts_with("0.") {
        Some(version.into())
    } else {
        None
    }
}
