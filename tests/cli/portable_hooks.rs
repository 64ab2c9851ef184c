//! A project's hooks and servers are the same for every system, and survive a teammate on Windows.
//! `real/shells.rs` runs their commands in PowerShell.

use serde_json::{Value, json};

use crate::runnable::{INSTALL, plugin};
use crate::support::{Runnable, Sandbox};

const GUARD: &str = "#!/bin/sh\necho No. >&2\nexit 2\n";

fn add_guard(sandbox: &Sandbox, command: &str) {
    let hooks = json!({ "PreToolUse": [{ "hooks": [{ "type": "command", "command": command }] }] });
    plugin(sandbox, "kit", json!({}), hooks);
}

/// The handler of the first hook in a settings file.
pub fn first_handler(settings: &str) -> Value {
    let settings: Value = serde_json::from_str(settings).unwrap();
    let entry = &settings["hooks"].as_object().unwrap().values().next().unwrap()[0];
    entry.get("hooks").map_or(entry, |handlers| &handlers[0]).clone()
}

#[test]
fn a_guard_has_a_command_for_the_shell_that_each_harness_uses_on_windows() {
    let sandbox = Sandbox::new();
    add_guard(&sandbox, "true");
    sandbox.run(&format!("{INSTALL} ../kit --project --harness codex,copilot,cursor,gemini,qwen")).ok();

    // Codex trusts a hook by the text of its `command`, so that has to stay as it was released.
    let for_sh = r#"sh -c 'node "$(until [ -d DIR/g-stack/start ] || [ -e .git ] || [ . -ef / ] || ! cd ..; do :; done; pwd)"/DIR/g-stack/start/kit/hooks.mjs PreToolUse-1 || exit 2'"#;
    let for_powershell = "$folder = $PWD.ProviderPath; \
        while ($folder -and -not (Test-Path -LiteralPath ($folder + '/DIR/g-stack/start')) \
        -and -not (Test-Path -LiteralPath ($folder + '/.git'))) { $folder = Split-Path $folder }; \
        node ($folder + '/DIR/g-stack/start/kit/hooks.mjs') PreToolUse-1; if (-not $?) { exit 2 }";
    let node = "node DIR/g-stack/start/kit/hooks.mjs PreToolUse-1";
    let cases = [
        (".codex", "hooks.json", json!({ "command": for_sh, "commandWindows": for_powershell, "timeout": 1200 })),
        (
            ".github",
            "hooks/g-stack-kit.json",
            json!({ "bash": for_sh, "powershell": for_powershell, "timeoutSec": 1200 }),
        ),
        (".cursor", "hooks.json", json!({ "command": node, "failClosed": true, "timeout": 1200 })),
        (
            ".gemini",
            "settings.json",
            json!({ "command": format!("{node}; exit $((2*!!($true-$?)))"), "timeout": 1_200_000 }),
        ),
        (".qwen", "settings.json", json!({ "command": format!("{node} || exit 2"), "timeout": 1_200_000 })),
    ];
    for (folder, file, mut wanted) in cases {
        wanted["type"] = "command".into();
        let wanted: Value = serde_json::from_str(&wanted.to_string().replace("DIR", folder)).unwrap();
        assert_eq!(first_handler(&sandbox.read(&format!("{folder}/{file}"))), wanted);
    }
}

#[test]
fn a_guard_runs_in_a_clone_with_autocrlf_and_no_execute_bits() {
    let commands = ["\"${CLAUDE_PLUGIN_ROOT}/hooks/guard\" now", "$CLAUDE_PLUGIN_ROOT/hooks/guard"];
    for command in commands {
        let sandbox = Sandbox::with_git();
        add_guard(&sandbox, command);
        sandbox.write("../kit/hooks/guard", GUARD);
        sandbox.write("../kit/hooks/run.cmd", "@echo off\r\n");
        sandbox.write("../kit/hooks/table.csv", "a\r\n");
        sandbox.write("../kit/.gitattributes", "*.csv -text\r\n");
        sandbox.write(".gitattributes", "* text eol=crlf\n");
        sandbox.run(&format!("{INSTALL} ../kit --project --harness claude-code")).ok();
        sandbox.git("", "init -q");
        sandbox.git("", "add -A --chmod=-x");
        sandbox.git("", "commit -q -m hooks");
        sandbox.git("", "-c core.autocrlf=true clone -q . ../clone");

        assert!(sandbox.read("../clone/.claude/settings.json").ends_with("\r\n"));
        assert_eq!(sandbox.files("../clone/.claude/g-stack"), sandbox.files(".claude/g-stack"));
        let handler = first_handler(&sandbox.read("../clone/.claude/settings.json"));
        let mut shell = sandbox.sealed("/bin/sh");
        shell.args(["-c", handler["command"].as_str().unwrap()]).env("PATH", "/usr/bin:/bin");
        assert_eq!(shell.current_dir(sandbox.path("../clone")).run().exits(2).stderr, "No.\n", "{command}");
    }
}

#[test]
fn a_script_as_windows_saves_it_is_installed_fit_to_start() {
    for saved in [GUARD.replace('\n', "\r\n"), format!("\u{feff}{GUARD}"), GUARD.into()] {
        let sandbox = Sandbox::new();
        add_guard(&sandbox, "${CLAUDE_PLUGIN_ROOT}/guard ${CLAUDE_PLUGIN_ROOT}/data.txt");
        sandbox.write("../kit/guard", &saved);
        sandbox.write("../kit/data.txt", "a\r\n");
        sandbox.run(&format!("{INSTALL} ../kit --project --harness pi")).ok();
        let installed = |name: &str| {
            let path = format!(".pi/g-stack/run/kit/{name}");
            (sandbox.read(&path), sandbox.is_executable(&path))
        };
        assert_eq!(installed("guard"), (GUARD.into(), true), "{saved:?}");
        assert_eq!(installed("data.txt"), ("a\r\n".into(), false));
        sandbox.run_unchanging("status --project", 0);
    }
}

#[test]
fn an_approval_has_the_hash_that_it_had_in_earlier_releases() {
    let sandbox = Sandbox::new();
    sandbox.write("../kit/.claude-plugin/plugin.json", r#"{"name": "kit"}"#);
    sandbox.write("../kit/hooks/hooks.json", r#"{"Stop": [{"hooks": [{"command": "${CLAUDE_PLUGIN_ROOT}/go"}]}]}"#);
    sandbox.write("../kit/go", "#!/bin/sh\r\n");
    sandbox.write("../kit/.gitattributes", "* -text\n");
    sandbox.run(&format!("{INSTALL} ../kit --project --harness gemini")).ok();
    let approvals = Vec::from_iter(sandbox.files("~/.local/state/g-stack/consent").into_keys());
    assert_eq!(approvals, ["37d093f543d752f2bd54b5aefe3643959e6a004b3ba8f0d7ae908f3383397aef"]);
}

#[test]
fn a_server_that_needs_sh_is_reported_where_there_is_none() {
    let sandbox = Sandbox::new();
    let servers = json!({ "direct": { "command": "npx" }, "scripted": { "command": "serve", "cwd": "C:/data" } });
    plugin(&sandbox, "kit", servers, json!({}));
    let install = || sandbox.run(&format!("{INSTALL} ../kit --project --harness gemini")).ok().stderr;
    assert_eq!(
        install(),
        "note: the MCP server scripted needs `sh`, which is not on PATH; \
         on Windows, add the `bin` folder of Git for Windows to PATH\n"
    );
    let script = sandbox.read(".gemini/g-stack/start/kit/server-scripted.sh");
    assert!(script.ends_with("\ncd C:/data || exit\nexec env serve\n"), "{script}");

    sandbox.link("../bin/sh", "/bin/sh");
    sandbox.remove(".gemini");
    assert_eq!(install(), "");
}

#[test]
fn a_timeout_stays_within_what_a_harnesss_timer_holds() {
    let sandbox = Sandbox::new();
    plugin(&sandbox, "kit", json!({}), json!({ "PreToolUse": [{ "hooks": [{ "command": "true", "timeout": 3e6 }] }] }));
    sandbox.run(&format!("{INSTALL} ../kit --project --harness gemini")).ok();
    assert_eq!(first_handler(&sandbox.read(".gemini/settings.json"))["timeout"], i32::MAX);
}
