//! Gemini CLI.

use std::borrow::Cow;
use std::process::Command;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};

use super::{Access, Backend, Job, Launch, Trial, Workplace, guard, refuse, settings};
use crate::config::Site;
use crate::files::{self, Digest};
use crate::json::{items, text};
use crate::limits;
use crate::spawn::confine::StandIn;
use crate::spawn::instructions;
use crate::spawn::reading::Reading;

/// No approval mode is read-only when headless: the model can leave each of them by itself.
const POLICY: &str = r#"[[rule]]
toolName = "*"
decision = "deny"
priority = 900

[[rule]]
toolName = ["read_file", "list_directory", "glob", "grep_search"]
decision = "allow"
priority = 950
"#;

const WRITE_RULE: &str = r#"
[[rule]]
toolName = ["write_file", "replace", "run_shell_command"]
decision = "allow"
priority = 950
allowRedirection = true
allowCommandSubstitution = true
"#;

/// The tools that a trial may be given, each after its usual name.
const TRIAL_TOOLS: [(&str, &str); 8] = [
    ("Skill", "activate_skill"),
    ("Write", "write_file"),
    ("Edit", "replace"),
    ("Bash", "run_shell_command"),
    ("Agent", "invoke_agent"),
    ("TodoWrite", "write_todos"),
    ("WebFetch", "web_fetch"),
    ("WebSearch", "google_web_search"),
];

/// How the variables start that choose a model, or sign in to its provider.
const PROVIDER_VARIABLES: [&str; 8] = [
    "GEMINI_API_KEY",
    "GEMINI_MODEL",
    "GOOGLE_API_KEY",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_CLOUD_",
    "GOOGLE_GENAI_",
    "GOOGLE_GEMINI_BASE_URL",
    "GOOGLE_VERTEX_BASE_URL",
];
const INSTRUCTIONS: &str = "GEMINI.md";
const HOME_VARIABLE: &str = "GEMINI_CLI_HOME";

pub struct Gemini;

impl Backend for Gemini {
    fn package(&self) -> &'static str {
        "@google/gemini-cli"
    }

    fn sign_in(&self) -> &'static str {
        "run `gemini` once, or set GEMINI_API_KEY"
    }

    fn family(&self) -> Option<&'static str> {
        Some("google")
    }

    fn is_set_up_in(&self, folder: &Utf8Path) -> bool {
        let written = settings::read(&folder.join(".gemini/settings.json")).unwrap_or_default();
        let variables = env_file(folder).and_then(|path| provider_variables(&path).ok()).unwrap_or_default();
        written["security"]["auth"]["selectedType"].is_string()
            || variables.iter().any(|(name, _)| names_provider(name))
    }

    fn loaded_instructions(&self) -> Option<&'static str> {
        Some(INSTRUCTIONS)
    }

    fn configure(&self, launch: &mut Launch, job: &Job) -> Result<()> {
        let Workplace { folder, root, user, .. } = job.workplace;
        if root.as_str().contains(',') {
            return Err(refuse(root, "split at its comma the path"));
        }
        for path in job.project_folders().map(|folder| folder.join(INSTRUCTIONS)) {
            if path.is_file() && instructions::open_file(&path, job.git_root().unwrap_or(root)).is_none() {
                return Err(refuse(&path, "send its model the private or outside file behind"));
            }
        }
        let user_settings = settings::read(&own_home(user)?.join(".gemini/settings.json"))?;
        let mut own_settings = json!({
            "hooksConfig": { "enabled": false },
            // Otherwise any `@word` in a brief attaches the first file whose name holds that word.
            "context": { "fileFiltering": { "enableRecursiveFileSearch": false } },
        });
        follow_project(launch, job, &user_settings, &mut own_settings)?;
        let reach = match job.workplace.access {
            Access::Read => Some(guard::reach(job)),
            Access::Write(_) | Access::Trial(_) => None,
        };
        // Gemini CLI runs only in a folder that it trusts, and then runs what that folder's settings and .env name.
        // So it starts in a folder of ours, and sees the project as an added one. Runs that differ do not share it.
        let name = Digest::of(json!([folder, own_settings, reach]).to_string().as_bytes()).short();
        let own = user.make_state(&format!("gemini/{name}"))?;
        if let Some(reach) = reach {
            let script = guard::write(&own, guard::GEMINI, &reach)?;
            settings::merge(&mut own_settings, &guard_hooks(&script, &user_settings)?);
        }
        let (policy_file, policy) =
            job.by_access(("read.toml", POLICY.to_owned()), ("write.toml", [POLICY, WRITE_RULE].concat()));
        let note = format!(
            "The project is {root}, and the user is in {folder}. Give every tool an absolute path, and start each shell command by changing to that folder.\n"
        );
        for (name, content) in
            [(policy_file, &*policy), (".gemini/settings.json", &own_settings.to_string()), ("GEMINI.md", &note)]
        {
            files::publish(&own.join(name), content.as_bytes())?;
        }
        launch
            .command
            .args([
                "--skip-trust",
                "-o",
                "stream-json",
                "--approval-mode",
                "default",
                "--policy",
                own.join(policy_file).as_str(),
            ])
            .args(["--include-directories", root.as_str(), "-e", "none", "--allowed-mcp-server-names", "gstack-none"])
            .args(job.model_flag("-m"))
            .current_dir(&own)
            .envs([("PWD", own.as_str()), ("GEMINI_CLI_TRUST_WORKSPACE", "true"), ("GEMINI_CLI_NO_RELAUNCH", "true")]);
        Ok(())
    }

    fn configure_trial(&self, launch: &mut Launch, job: &Job, trial: &Trial) -> Result<()> {
        let Workplace { root, user, .. } = job.workplace;
        let user_settings = settings::read(&own_home(user)?.join(".gemini/settings.json"))?;
        let path = files::without_links(root.join(".gemini/settings.json"))?;
        let mut own_settings = json!({ "hooksConfig": { "enabled": true, "disabled": hook_names(&user_settings) } });
        settings::merge(&mut own_settings, &settings::read(&path)?);
        follow_project(launch, job, &user_settings, &mut own_settings)?;
        files::publish(&path, own_settings.to_string().as_bytes())?;
        use_own_env_file(root, user)?;
        launch.leave_out(".gemini", &["GEMINI.md"])?;
        if let Some(confinement) = &launch.confinement {
            confirm_subagents(&confinement.stand_in, root)?;
        }

        let allow = |what: String| {
            format!(
                "\n[[rule]]\n{what}\ndecision = \"allow\"\npriority = 950\nallowRedirection = true\nallowCommandSubstitution = true\n"
            )
        };
        let mut policy = POLICY.to_owned();
        policy.extend(trial.own_tools(&TRIAL_TOOLS).iter().map(|tool| allow(format!("toolName = {}", json!(tool)))));
        policy
            .extend(trial.servers.iter().map(|server| allow(format!("toolName = \"*\"\nmcpName = {}", json!(server)))));
        let policy_file = launch.scratch()?.join("trial.toml");
        files::publish(&policy_file, policy.as_bytes())?;
        let servers = trial.servers.iter().map(String::as_str).chain(["gstack-none"]);
        launch
            .command
            .args(["--skip-trust", "-o", "stream-json", "--approval-mode", "default", "--policy", policy_file.as_str()])
            .args(["-e", "none"])
            .args(servers.map(|server| format!("--allowed-mcp-server-names={server}")))
            .args(job.model_flag("-m"))
            .envs([("GEMINI_CLI_TRUST_WORKSPACE", "true"), ("GEMINI_CLI_NO_RELAUNCH", "true")]);
        Ok(())
    }

    fn move_state(&self, stand_in: &mut StandIn, command: &mut Command, user: &Site) -> Result<()> {
        let (own, moved) = (own_home(user)?.join(".gemini"), stand_in.folder(".gemini")?);
        stand_in.link(&own, &moved, |name| ["settings.json", "GEMINI.md", ".env"].contains(&name))?;
        for name in ["google_accounts.json", "gemini-credentials.json", "installation_id"] {
            stand_in.copy(&own.join(name), &moved.join(name))?;
        }
        stand_in.share_sign_in(&own.join("oauth_creds.json"), &moved.join("oauth_creds.json"))?;
        command.env(HOME_VARIABLE, stand_in.root());
        Ok(())
    }

    /// Gemini CLI attaches the file that an `@path` names, past every check, unless a backslash stands before it.
    fn escape<'a>(&self, prompt: &'a [u8], workplace: Workplace) -> Cow<'a, [u8]> {
        let mention = crate::text::regex(r#"\\?@([^\s@/:\#,;!?()\[\]{}"'`\\]*)([/"\\]?)"#);
        mention.replace_all(prompt, |found: &regex::bytes::Captures| {
            let first_name = String::from_utf8_lossy(&found[1]);
            let exists = |name: &str| !name.is_empty() && workplace.root.join(name).symlink_metadata().is_ok();
            let is_path = exists(&first_name)
                || exists(first_name.trim_end_matches('.'))
                || ["~", "file"].contains(&&*first_name)
                || &found[2] == b"\\"
                || (first_name.is_empty() && !found[2].is_empty());
            if is_path && !found[0].starts_with(b"\\") { [b"\\", &found[0]].concat() } else { found[0].to_vec() }
        })
    }

    fn read(&self, event: &Value, reading: &mut Reading) {
        let stats = &event["stats"];
        match text(&event["type"]) {
            "init" => reading.model = event["model"].as_str().map(String::from),
            "message" if event["role"] == "assistant" => reading.add_to_answer(text(&event["content"])),
            "tool_use" => reading.call_tool(&event["tool_name"], &event["parameters"]),
            "tool_result" => reading.next_turn(),
            "error" => reading.retry(text(&event["message"]).into()),
            "result" => {
                reading.add_usage(
                    &[&stats["input_tokens"]],
                    &stats["cached"],
                    &[&stats["output_tokens"]],
                    &Value::Null,
                );
                // With no model named, a small one routes the request first.
                let busiest = stats["models"]
                    .as_object()
                    .and_then(|models| models.iter().max_by_key(|(_, used)| used["total_tokens"].as_u64()));
                reading.model = busiest.map(|(model, _)| model.clone()).or(reading.model.take());
                reading.is_finished = event["status"] == "success";
                let reason = event["error"]["message"]
                    .as_str()
                    .or(reading.retrying.as_deref())
                    .unwrap_or("gemini reported an error");
                reading.has_given_up = !reading.is_finished;
                reading.error = if reading.has_given_up { Some(reason.into()) } else { None };
            }
            _ => {}
        }
    }
}

/// The folder that holds the user's `.gemini`.
fn own_home(user: &Site) -> Result<Utf8PathBuf> {
    Ok(user.environment.folder(HOME_VARIABLE)?.unwrap_or_else(|| user.base.clone()))
}

/// Gemini CLI takes the first `.env` from the project upwards, and anyone can put one into the temporary folder.
fn use_own_env_file(project: &Utf8Path, user: &Site) -> Result<()> {
    let first = project.join(".gemini/.env");
    files::remove_optional(&first)?;
    match env_file(&own_home(user)?) {
        Some(own) => Ok(crate::platform::symlink(own.as_str().as_bytes(), first.as_str())?),
        None => files::publish(&first, b""),
    }
}

/// Records the project's subagents as confirmed, which only a session at a terminal could ask for.
fn confirm_subagents(stand_in: &StandIn, project: &Utf8Path) -> Result<()> {
    let mut hashes = json!({});
    for path in files::entries(&project.join(".gemini/agents")).filter(|path| path.is_file()) {
        let hash = Digest::of(&files::read_bounded(&path, limits::PAGE_BYTES)?);
        hashes[path.file_stem().unwrap_or_default()] = hash.to_string().into();
    }
    let record = json!({ project.as_str(): hashes }).to_string();
    files::publish(&stand_in.folder(".gemini/acknowledgments")?.join("agents.json"), record.as_bytes())
}

/// The names by which the user's own hooks are switched off.
fn hook_names(user_settings: &Value) -> Vec<&str> {
    let events = user_settings["hooks"].as_object().into_iter().flat_map(|events| events.values());
    let user_hooks = events.flat_map(items).flat_map(|group| items(&group["hooks"]));
    user_hooks.filter_map(|hook| hook["name"].as_str().or(hook["command"].as_str())).collect()
}

/// Settings that run the guard around each tool, and none of the user's own hooks.
fn guard_hooks(script: &Utf8Path, user_settings: &Value) -> Result<Value> {
    let disabled = hook_names(user_settings);
    // Exit code 2 blocks the tool, so a guard that cannot start lets nothing through.
    let command = format!("node {} || exit 2", shlex::try_quote(script.as_str())?);
    let on = |tools: &str| json!([{ "matcher": tools, "hooks": [{ "type": "command", "command": command }] }]);
    Ok(json!({
        "hooksConfig": { "enabled": true, "disabled": disabled },
        "hooks": { "BeforeTool": on(".*"), "AfterTool": on("grep_search") },
    }))
}

/// Hands over what the project's settings and its nearest `.env` say of the provider and the model.
fn follow_project(launch: &mut Launch, job: &Job, user_settings: &Value, own_settings: &mut Value) -> Result<()> {
    let folders = job.settings_folders();
    for folder in folders.iter().rev() {
        let path = folder.join(".gemini/settings.json");
        let written = settings::read(&path)?;
        let sign_in = &written["security"]["auth"]["selectedType"];
        if is_trusted(folder, job.workplace.user, user_settings)? {
            if let Some(name) = written["model"]["name"].as_str() {
                own_settings["model"] = json!({ "name": name });
            }
            if sign_in.is_string() {
                own_settings["security"] = json!({ "auth": { "selectedType": sign_in } });
            }
        } else if sign_in.is_string() && *sign_in != user_settings["security"]["auth"]["selectedType"] {
            return Err(settings::untrusted(&path, "gemini"));
        }
        launch.has_chosen_provider |= sign_in.is_string();
    }

    let Some((folder, path)) = folders.iter().find_map(|folder| Some((folder, env_file(folder)?))) else {
        return Ok(());
    };
    let mut variables = provider_variables(&path)?;
    // As in Gemini CLI, the environment wins over the file.
    variables.retain(|(name, _)| std::env::var_os(name).is_none());
    let chooses_provider = variables.iter().any(|(name, _)| names_provider(name));
    launch.has_chosen_provider |= chooses_provider;
    if is_trusted(folder, job.workplace.user, user_settings)? {
        launch.command.envs(variables);
    } else if chooses_provider {
        return Err(settings::untrusted(&path, "gemini"));
    }
    Ok(())
}

fn env_file(folder: &Utf8Path) -> Option<Utf8PathBuf> {
    [".gemini/.env", ".env"].map(|name| folder.join(name)).into_iter().find(|path| path.is_file())
}

fn provider_variables(env_file: &Utf8Path) -> Result<Vec<(String, String)>> {
    let written = crate::text::clean(&files::read_text(env_file, limits::CONFIG_BYTES)?);
    let variables = dotenvy::from_read_iter(written.as_bytes()).flatten();
    Ok(variables.filter(|(name, _)| PROVIDER_VARIABLES.iter().any(|start| name.starts_with(start))).collect())
}

/// Whether a variable changes who gets the requests, and not only the model or the key.
fn names_provider(variable: &str) -> bool {
    variable.ends_with("_BASE_URL") || variable.starts_with("GOOGLE_GENAI_USE_")
}

/// The longest rule that covers the folder decides.
fn is_trusted(folder: &Utf8Path, user: &Site, user_settings: &Value) -> Result<bool> {
    if user_settings["security"]["folderTrust"]["enabled"] == false {
        return Ok(true);
    }
    let default = own_home(user)?.join(".gemini/trustedFolders.json");
    let rules = settings::read(&user.environment.folder("GEMINI_CLI_TRUSTED_FOLDERS_PATH")?.unwrap_or(default))?;
    let covers = |(path, level): &(&String, &Value)| {
        let path = Utf8Path::new(path);
        let covered = if *level == "TRUST_PARENT" { path.parent().unwrap_or(path) } else { path };
        files::resolve(covered).is_ok_and(|covered| folder.starts_with(covered))
    };
    let rule = rules.as_object().into_iter().flatten().filter(covers).max_by_key(|(path, _)| path.len());
    Ok(rule.is_some_and(|(_, level)| level == "TRUST_FOLDER" || level == "TRUST_PARENT"))
}
