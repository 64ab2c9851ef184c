//! Codex CLI.

mod hooks;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::{Access, Backend, Job, Launch, Trial};
use crate::config::{Site, read_toml};
use crate::git::Git;
use crate::json::text;
use crate::spawn::confine::{Confinement, StandIn};
use crate::spawn::private;
use crate::spawn::reading::Reading;
use crate::text::quoted;
use crate::{files, limits};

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
            format!("projects={{{}}}", table(job.project_folders(), r#"{trust_level="untrusted"}"#)),
            // An MCP server's tools run outside the sandbox, and only its name can switch it off.
            format!("mcp_servers={{{}}}", table(mcp_servers(job.workplace.user)?, "{enabled=false}")),
        ];
        match &launch.confinement {
            Some(confinement) => settings.extend(writing_profile(confinement, job)),
            None => settings.extend(read_only_profile(launch, job)?),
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
        settings
            .extend(["agents.enabled", "features.multi_agent"].map(|key| format!("{key}={}", trial.allows("Agent"))));
        settings.extend(writing_profile(launch.confinement.as_ref().context("the run is not confined")?, job));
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
            // Only `turn.failed` is final.
            "error" => reading.retry(text(&event["message"]).into()),
            "turn.failed" => {
                reading.has_given_up = true;
                reading.error = Some(text(&event["error"]["message"]).into());
            }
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

/// `settings` win over those that every run has.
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

/// Lets commands do what those of any other worker can: read, use the network, and write to the confinement's folders.
fn writing_profile(confinement: &Confinement, job: &Job) -> [String; 4] {
    let mut folders = BTreeSet::from_iter(confinement.writable().iter().cloned());
    // Codex keeps a `.git` read-only unless it is named, and a task's own repository is there to commit to.
    if let Some(root) = job.git_root()
        && folders.contains(root)
        && root.join(".git").symlink_metadata().is_ok_and(|found| found.is_dir())
    {
        folders.insert(root.join(".git"));
    }
    let mut read_only = Vec::new();
    if let Access::Trial(trial) = job.workplace.access {
        let root = job.workplace.root;
        // Codex runs hooks and servers outside its sandbox, so no command may change them.
        read_only.extend([root.join(".codex")].into_iter().filter(|folder| folder.exists()));
        // Codex reads through its shell, which it therefore always has.
        if !["Bash", "Write", "Edit"].iter().any(|tool| trial.allows(tool)) {
            folders.retain(|folder| !folder.starts_with(root));
        }
    }
    let mut writable = table(folders, r#""write""#);
    if !read_only.is_empty() {
        writable += &format!(",{}", table(read_only, r#""read""#));
    }
    [
        // The profile wins. This only keeps the user's own mode from ever counting.
        r#"sandbox_mode="read-only""#.into(),
        r#"default_permissions="gstack-worker""#.into(),
        format!(r#"permissions.gstack-worker.filesystem={{":root"="read",{writable}}}"#),
        "permissions.gstack-worker.network.enabled=true".into(),
    ]
}

/// The sandbox mode `read-only` lets commands read every file and variable. A permission profile takes its place.
fn read_only_profile(launch: &Launch, job: &Job) -> Result<[String; 4]> {
    let program = Utf8PathBuf::try_from(Path::new(launch.command.get_program()).canonicalize()?)?;
    let package = program.ancestors().filter(|folder| folder.ends_with("node_modules")).last().or(program.parent());
    let mut needed = program_folders();
    needed.extend(package.map(Utf8Path::to_owned));
    // A worktree keeps its history in another folder.
    if let Some(root) = job.git_root()
        && root.join(".git").is_file()
        && let Ok(history) = Git::new(root, &["rev-parse", "--path-format=absolute", "--git-common-dir"]).text()
    {
        needed.push(history.into());
    }
    let project = job.readable_folders();
    // Codex takes a path with one of these characters for a glob.
    let as_key = |path: Utf8PathBuf| {
        if path.as_str().contains(['*', '?', '[', ']']) { private::as_glob(&path) } else { path.into() }
    };
    let closed: BTreeSet<String> = job.private_paths(&project).into_iter().map(as_key).collect();
    needed.extend(project.iter().flat_map(|folder| borrowed_objects(folder)));
    let folders: BTreeSet<_> = project.into_iter().chain(job.apart_from_home(needed)).collect();
    let mut readable = table(folders.iter().map(|folder| folder.as_str()).chain([":minimal"]), r#""read""#);
    if !closed.is_empty() {
        readable += &format!(",{}", table(closed, r#""deny""#));
    }
    let git = r#"GIT_CONFIG_GLOBAL="/dev/null",GIT_CONFIG_PARAMETERS="'core.fsmonitor=false'""#;
    Ok([
        // The profile wins. This only keeps the user's own mode from ever counting.
        r#"sandbox_mode="read-only""#.into(),
        r#"default_permissions="gstack-read-only""#.into(),
        format!("permissions.gstack-read-only.filesystem={{{readable}}}"),
        format!(r#"shell_environment_policy={{inherit="core",set={{{git}}}}}"#),
    ])
}

/// The folders on PATH, and those that Homebrew's links in them lead to.
fn program_folders() -> Vec<Utf8PathBuf> {
    let mut folders = Vec::new();
    for folder in std::env::var("PATH").unwrap_or_default().split(':').map(Utf8Path::new) {
        folders.push(folder.into());
        if let Some(prefix) = folder.parent()
            && prefix.join("Cellar").is_dir()
        {
            folders.extend(["Cellar", "opt", "lib"].map(|name| prefix.join(name)));
        }
    }
    folders
}

/// The folders of git objects that a repository shares with others.
fn borrowed_objects(root: &Utf8Path) -> Vec<Utf8PathBuf> {
    let objects = root.join(".git/objects");
    let listed = files::read_text(&objects.join("info/alternates"), limits::CONFIG_BYTES).unwrap_or_default();
    let folders = listed.lines().filter_map(|line| objects.join(line).canonicalize_utf8().ok());
    folders.filter(|folder| folder.ends_with("objects")).collect()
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
    let system = read_toml("/etc/codex/config.toml".into(), &user.boundary)?;
    let own = read_toml(&home.join("config.toml"), &user.boundary)?;
    Ok([system.unwrap_or_default(), own.unwrap_or_default()])
}

fn mcp_servers(user: &Site) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for config in configs(user)? {
        names.extend(
            config.get("mcp_servers").and_then(toml::Value::as_table).into_iter().flat_map(toml::Table::keys).cloned(),
        );
    }
    names.sort();
    names.dedup();
    Ok(names)
}
