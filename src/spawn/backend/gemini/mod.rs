//! Gemini CLI.

mod instructions;
mod provider;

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
use crate::spawn::reading::{Reading, State, tokens};
use crate::spawn::report::Usage;
use crate::text::quoted;

const READING_TOOLS: [&str; 4] = ["read_file", "list_directory", "glob", "grep_search"];
const WRITING_TOOLS: [&str; 3] = ["write_file", "replace", "run_shell_command"];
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

const INSTRUCTIONS: &str = "GEMINI.md";
const SETTINGS: &str = ".gemini/settings.json";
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
        provider::is_set_up_in(folder)
    }

    fn loaded_instructions(&self) -> Option<&'static str> {
        Some(INSTRUCTIONS)
    }

    fn configure(&self, launch: &mut Launch, job: &Job) -> Result<()> {
        let Workplace { folder, root, user, .. } = job.workplace;
        if root.as_str().contains(',') {
            return Err(refuse(root, "split at its comma the path"));
        }
        let user_settings = user_settings(user)?;
        instructions::refuse_leaks(job, &user_settings)?;
        let mut own_settings = json!({
            "hooksConfig": { "enabled": false },
            // With this search, any `@word` in a brief attaches the first file whose name holds that word.
            "context": { "fileFiltering": { "enableRecursiveFileSearch": false } },
        });
        provider::follow_project(launch, job, &user_settings, &mut own_settings)?;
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
        let (policy_file, tools) = job.by_access(("read.toml", &[][..]), ("write.toml", &WRITING_TOOLS[..]));
        let note = format!(
            "The project is {root}, and the user is in {folder}. Give every tool an absolute path, and start each shell command by changing to that folder.\n"
        );
        files::publish(&own.join(policy_file), policy(tools, &[]).as_bytes())?;
        files::publish(&own.join(SETTINGS), own_settings.to_string().as_bytes())?;
        files::publish(&own.join(INSTRUCTIONS), note.as_bytes())?;
        run_headless(launch, job, &own.join(policy_file), &[]);
        launch.command.args(["--include-directories", root.as_str()]).current_dir(&own).env("PWD", &own);
        Ok(())
    }

    fn configure_trial(&self, launch: &mut Launch, job: &Job, trial: &Trial) -> Result<()> {
        let Workplace { root, user, .. } = job.workplace;
        let user_settings = user_settings(user)?;
        let path = files::without_links(root.join(SETTINGS))?;
        let mut own_settings = json!({ "hooksConfig": { "enabled": true, "disabled": hook_names(&user_settings) } });
        settings::merge(&mut own_settings, &settings::read(&path)?);
        provider::follow_project(launch, job, &user_settings, &mut own_settings)?;
        files::publish(&path, own_settings.to_string().as_bytes())?;
        use_own_env_file(root, user)?;
        launch.leave_out(".gemini", &[INSTRUCTIONS])?;
        if let Some(confinement) = &launch.confinement {
            confirm_subagents(&confinement.stand_in, root)?;
        }
        let policy_file = launch.scratch()?.join("trial.toml");
        files::publish(&policy_file, policy(&trial.own_tools(&TRIAL_TOOLS), &trial.servers).as_bytes())?;
        run_headless(launch, job, &policy_file, &trial.servers);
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
        let mention = crate::text::regex(r#"\\?@([^\s@/:\#,;!?()\[\]{}"'`\\]*)([/"\\:]?)"#);
        mention.replace_all(prompt, |found: &regex::bytes::Captures| {
            let first_name = String::from_utf8_lossy(&found[1]);
            let exists = |name: &str| !name.is_empty() && workplace.root.join(name).symlink_metadata().is_ok();
            let is_path = exists(&first_name)
                || exists(first_name.trim_end_matches('.'))
                || ["~", "file"].contains(&&*first_name)
                || &found[2] == b"\\"
                || (crate::platform::IS_WINDOWS && first_name.len() == 1 && &found[2] == b":")
                || (first_name.is_empty() && matches!(&found[2], b"/" | b"\""));
            if is_path && !found[0].starts_with(b"\\") { [b"\\", &found[0]].concat() } else { found[0].to_vec() }
        })
    }

    fn read(&self, event: &Value, reading: &mut Reading) {
        match text(&event["type"]) {
            "init" => reading.model = event["model"].as_str().map(String::from),
            "message" if event["role"] == "assistant" => reading.add_to_answer(text(&event["content"])),
            "tool_use" => reading.call_tool(&event["tool_name"], &event["parameters"]),
            "tool_result" => reading.next_turn(),
            "error" => reading.retry(text(&event["message"]).into()),
            "result" => read_result(event, reading),
            _ => {}
        }
    }
}

fn read_result(result: &Value, reading: &mut Reading) {
    let stats = &result["stats"];
    reading.add_usage(Usage {
        input_tokens: tokens(stats, &["input_tokens"]),
        cached_input_tokens: tokens(stats, &["cached"]),
        output_tokens: tokens(stats, &["output_tokens"]),
        cost_usd: None,
    });
    // With no model named, a small one routes the request first. The one that used the most tokens has answered.
    let models = stats["models"].as_object().into_iter().flatten();
    if let Some((busiest, _)) = models.max_by_key(|(_, used)| used["total_tokens"].as_u64()) {
        reading.model = Some(busiest.clone());
    }
    if result["status"] == "success" {
        reading.state = State::Finished;
        reading.error = None;
    } else {
        let reason = result["error"]["message"].as_str().or(reading.retrying.as_deref());
        reading.give_up(reason.unwrap_or("gemini reported an error").into());
    }
}

/// Adds the flags of every run: no extensions, and no MCP servers but `servers`.
fn run_headless(launch: &mut Launch, job: &Job, policy_file: &Utf8Path, servers: &[String]) {
    // An empty list would allow every server, so it always has a name that none has.
    let servers = servers.iter().map(String::as_str).chain(["gstack-none"]);
    launch
        .command
        .args(["--skip-trust", "-o", "stream-json", "--approval-mode", "default", "--policy", policy_file.as_str()])
        .args(["-e", "none"])
        .args(servers.map(|server| format!("--allowed-mcp-server-names={server}")))
        .args(job.model_flag("-m"))
        .envs([("GEMINI_CLI_TRUST_WORKSPACE", "true"), ("GEMINI_CLI_NO_RELAUNCH", "true")]);
}

/// A policy that denies all but the reading tools, these `tools`, and those of these MCP `servers`.
fn policy(tools: &[&str], servers: &[String]) -> String {
    const ALLOW: &str =
        "decision = \"allow\"\npriority = 950\nallowRedirection = true\nallowCommandSubstitution = true\n";
    // No approval mode would do: when headless, the model can leave each of them by itself.
    let mut policy = "[[rule]]\ntoolName = \"*\"\ndecision = \"deny\"\npriority = 900\n".to_owned();
    for tool in READING_TOOLS.iter().chain(tools) {
        policy += &format!("\n[[rule]]\ntoolName = {}\n{ALLOW}", quoted(tool));
    }
    for server in servers {
        policy += &format!("\n[[rule]]\ntoolName = \"*\"\nmcpName = {}\n{ALLOW}", quoted(server));
    }
    policy
}

/// The folder that holds the user's `.gemini`.
fn own_home(user: &Site) -> Result<Utf8PathBuf> {
    Ok(user.environment.folder(HOME_VARIABLE)?.unwrap_or_else(|| user.base.clone()))
}

fn user_settings(user: &Site) -> Result<Value> {
    settings::read(&own_home(user)?.join(SETTINGS))
}

/// Gemini CLI takes the first `.env` from the project upwards, and anyone can put one into the temporary folder.
fn use_own_env_file(project: &Utf8Path, user: &Site) -> Result<()> {
    let first = project.join(".gemini/.env");
    files::remove_optional(&first)?;
    match provider::env_file(&own_home(user)?) {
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
    let command = if crate::platform::IS_WINDOWS {
        // There it runs in PowerShell, which ends a quoted text at a curly quote too, unless that is doubled.
        let quotes = ["'", "\u{2018}", "\u{2019}", "\u{201a}", "\u{201b}"];
        let script = quotes.iter().fold(script.to_string(), |text, quote| text.replace(quote, &quote.repeat(2)));
        format!("try {{ node '{script}' }} catch {{ exit 2 }}; if ($LASTEXITCODE -ne 0) {{ exit 2 }}")
    } else {
        format!("node {} || exit 2", shlex::try_quote(script.as_str())?)
    };
    let on = |tools: &str| json!([{ "matcher": tools, "hooks": [{ "type": "command", "command": command }] }]);
    Ok(json!({
        "hooksConfig": { "enabled": true, "disabled": disabled },
        "hooks": { "BeforeTool": on(".*"), "AfterTool": on("grep_search") },
    }))
}
