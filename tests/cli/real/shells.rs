//! A hook's command in each shell that its harness may give it to. PowerShell is the one for Linux, so `sh` is on PATH.

use std::process::Command;

use serde_json::{Value, json};

use super::{Reply, World};
use crate::portable_hooks::first_handler;
use crate::runnable::{INSTALL, plugin};
use crate::support::{Run, Runnable};

const REASON: &str = "Nö, 不.";

/// How a harness starts a hook's command.
#[derive(Clone, Copy, Debug)]
enum Start {
    Bash,
    /// With the command under this key, as Codex and Copilot CLI do.
    PowerShell(&'static str),
    /// With what Gemini CLI adds to the command.
    GeminisPowerShell,
    /// In the pipeline that Cursor builds, which puts a byte order mark before the input.
    CursorsPowerShell,
}

impl Start {
    fn command(self, world: &World, handler: &Value) -> Command {
        let key = if let Self::PowerShell(key) = self { key } else { "command" };
        let line = handler[key].as_str().unwrap();
        let input = world.absolute("../input.json");
        let line = match self {
            Self::Bash | Self::PowerShell(_) => line.into(),
            Self::GeminisPowerShell => format!("{line}; if ($LASTEXITCODE -ne 0) {{ exit $LASTEXITCODE }}"),
            Self::CursorsPowerShell => {
                format!("[char]0xfeff + (Get-Content -LiteralPath '{input}' -Raw) | & {{ $input | {line} }}")
            }
        };
        let mut command;
        if let Self::Bash = self {
            command = world.program("bash");
            command.arg("-c");
        } else {
            command = world.program(which::which("pwsh").expect("run these tests with .ci/real").to_str().unwrap());
            command.args(["-NoProfile", "-NonInteractive", "-Command"]).env("POWERSHELL_TELEMETRY_OPTOUT", "1");
        }
        command.arg(line).stdin(std::fs::File::open(input).unwrap());
        command
    }
}

/// Each harness with its folder in a project, its file of hooks, and a shell.
const CASES: [(&str, &str, &str, Start); 7] = [
    ("codex", ".codex", "hooks.json", Start::PowerShell("commandWindows")),
    ("copilot", ".github", "hooks/g-stack-kit.json", Start::PowerShell("powershell")),
    ("cursor", ".cursor", "hooks.json", Start::Bash),
    ("cursor", ".cursor", "hooks.json", Start::CursorsPowerShell),
    ("gemini", ".gemini", "settings.json", Start::Bash),
    ("gemini", ".gemini", "settings.json", Start::GeminisPowerShell),
    ("qwen", ".qwen", "settings.json", Start::Bash),
];

/// A world with a plugin whose one hook refuses with [`REASON`], which it finds in its input.
fn with_hook(event: &str) -> World {
    let world = World::new(&[], |_| Reply::text(""));
    let refuses = format!("grep -o '{REASON}' >&2; exit 2");
    plugin(&world, "kit", json!({}), json!({ event: [{ "hooks": [{ "type": "command", "command": refuses }] }] }));
    world.write("../input.json", json!({ "tool_name": "Bash", "tool_input": { "command": REASON } }).to_string());
    world
}

#[track_caller]
fn assert_refuses(run: Run) {
    let run = run.ok();
    let answer = run.json();
    let answer = answer.get("hookSpecificOutput").unwrap_or(&answer);
    let reason = ["permissionDecisionReason", "agent_message", "reason"].iter().find_map(|key| answer.get(key));
    assert_eq!(reason, Some(&json!(REASON)));
    assert!(run.stdout.is_ascii(), "{}", run.stdout);
}

#[test]
#[ignore = "needs node and PowerShell"]
fn a_guard_refuses_in_each_shell_and_stops_the_tool_if_it_cannot_start() {
    for (harness, folder, file, shell) in CASES {
        let world = with_hook("PreToolUse");
        world.gstack(&format!("{INSTALL} ../kit --project --harness {harness}")).run().ok();
        let handler = first_handler(&world.read(&format!("{folder}/{file}")));
        assert_refuses(shell.command(&world, &handler).run());

        for gone in [format!("{folder}/g-stack/start/kit/bridge.mjs"), "../bin/node".into()] {
            world.remove(&gone);
            let run = shell.command(&world, &handler).run();
            assert_ne!(run.stderr, "", "{harness} in {shell:?} without {gone}");
            if handler["failClosed"] == true {
                assert_eq!(run.stdout, "", "{harness} in {shell:?} without {gone}");
            } else {
                assert_eq!(run.code, Some(2), "{harness} in {shell:?} without {gone}");
            }
        }
    }
}

#[test]
#[ignore = "needs node and PowerShell"]
fn a_stop_hook_that_cannot_start_lets_the_agent_stop() {
    for (harness, folder, file, shell) in CASES.into_iter().filter(|(harness, ..)| *harness != "cursor") {
        let world = with_hook("Stop");
        world.gstack(&format!("{INSTALL} ../kit --project --harness {harness}")).run().ok();
        world.remove("../bin/node");
        let run = shell.command(&world, &first_handler(&world.read(&format!("{folder}/{file}")))).run();
        assert_eq!(run.code, Some(1), "{harness} in {shell:?}");
    }
}

#[test]
#[ignore = "needs node and PowerShell"]
fn a_users_guard_starts_from_a_home_whose_path_would_need_quotes() {
    for (harness, _, file, shell) in CASES {
        let world = with_hook("PreToolUse");
        let home = "../it's $my, 100% (höme)";
        world.write(&format!("{home}/.keep"), "");
        world.gstack(&format!("{INSTALL} ../kit --user --harness {harness}")).env("HOME", world.path(home)).run().ok();
        let handler = first_handler(&world.read(&format!("{home}/.{harness}/{file}")));
        assert_refuses(shell.command(&world, &handler).run());
    }
}

#[test]
#[ignore = "needs node and PowerShell"]
fn powershell_finds_a_projects_guard_from_a_subfolder_but_not_from_another_repository() {
    let (harness, folder, file, shell) = CASES[0];
    let world = with_hook("PreToolUse");
    world.gstack(&format!("{INSTALL} ../kit --project --harness {harness}")).run().ok();
    let handler = first_handler(&world.read(&format!("{folder}/{file}")));
    world.write("it's [a] $b/c/file", "");
    assert_refuses(shell.command(&world, &handler).current_dir(world.path("it's [a] $b/c")).run());
    world.write("other/.git/HEAD", "");
    shell.command(&world, &handler).current_dir(world.path("other")).run().exits(2);
}

#[test]
#[ignore = "needs node and PowerShell"]
fn a_built_plugins_guard_and_rules_work_in_powershell() {
    let world = with_hook("PreToolUse");
    world.write("../kit/rules/house.md", "Tschüss.\n");
    world.gstack("build --plugin --pack ../kit --harness codex,gemini --out").arg("my dist").run().ok();

    let (codex, shell) = (world.absolute("my dist/codex"), Start::PowerShell("commandWindows"));
    let hooks = world.read("my dist/codex/hooks/hooks.json");
    assert_refuses(shell.command(&world, &first_handler(&hooks)).env("CLAUDE_PLUGIN_ROOT", &codex).run());
    let rules_hook = &serde_json::from_str::<Value>(&hooks).unwrap()["hooks"]["SessionStart"][0]["hooks"][0];
    let rules = shell.command(&world, rules_hook).env("CLAUDE_PLUGIN_ROOT", &codex).run().ok().stdout;
    assert_eq!(rules, format!("Instructions from {codex}/RULES.md:\n\nTschüss.\n"));

    let hooks = world.read("my dist/gemini/hooks/hooks.json");
    let handler = first_handler(&hooks.replace("${extensionPath}", &world.absolute("my dist/gemini")));
    assert_refuses(Start::GeminisPowerShell.command(&world, &handler).run());
}
