//! What hooks and MCP servers become in each harness's files. `real/runnable.rs` runs them there.

use serde_json::{Value, json};

use crate::support::{Run, Runnable, Sandbox, repository};

/// Installs the pack that follows, with all that runs code.
pub const INSTALL: &str = "install --trust --pack";
const HARNESSES: [&str; 8] = ["claude-code", "codex", "gemini", "opencode", "pi", "qwen", "copilot", "cursor"];

pub fn plugin(sandbox: &Sandbox, name: &str, servers: Value, hooks: Value) {
    sandbox.write(&format!("../{name}/.claude-plugin/plugin.json"), json!({ "name": name }).to_string());
    sandbox.write(&format!("../{name}/.mcp.json"), json!({ "mcpServers": servers }).to_string());
    sandbox.write(&format!("../{name}/hooks/hooks.json"), json!({ "hooks": hooks }).to_string());
    sandbox.skill(&format!("../{name}/skills/{name}-skill"), "Text.");
}

fn command(matcher: &str, command: &str) -> Value {
    json!([{ "matcher": matcher, "hooks": [{ "type": "command", "command": command, "timeout": 5 }] }])
}

fn install(sandbox: &Sandbox, pack: &str, scope: &str, harnesses: &[&str]) -> Run {
    sandbox.run(&format!("{INSTALL} {pack} {scope} --harness {}", harnesses.join(" --harness "))).ok()
}

fn settings(sandbox: &Sandbox, path: &str) -> Value {
    let text = sandbox.read(path);
    if path.ends_with(".toml") { toml::from_str(&text).unwrap() } else { serde_json::from_str(&text).unwrap() }
}

fn with_kit() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .sealed("/bin/cp")
        .arg("-r")
        .arg(repository().join("tests/cli/real/kit"))
        .arg(sandbox.path("../kit"))
        .run()
        .ok();
    sandbox
}

#[test]
fn a_server_has_each_harnesss_shape_and_syntax() {
    let sandbox = Sandbox::new();
    let servers = json!({
        "local": { "command": "serve", "args": ["-v", 1], "env": { "TOKEN": "${TOKEN}", "MODE": "fast" } },
        "remote": { "url": "https://example.org/mcp", "headers": { "Authorization": "Bearer ${TOKEN}", "X-Team": "${TEAM}", "X-App": "a" } },
    });
    plugin(&sandbox, "kit", servers, json!({}));
    install(&sandbox, "../kit", "--project", &HARNESSES[..5]);

    let (url, args) = ("https://example.org/mcp", ["-v", "1"]);
    let env = json!({ "TOKEN": "${TOKEN}", "MODE": "fast" });
    let headers = json!({ "Authorization": "Bearer ${TOKEN}", "X-Team": "${TEAM}", "X-App": "a" });
    let usual = json!({ "mcpServers": {
        "local": { "command": "serve", "args": args, "env": env },
        "remote": { "type": "http", "url": url, "headers": headers },
    } });
    assert_eq!(settings(&sandbox, ".mcp.json"), usual);
    assert_eq!(settings(&sandbox, ".gemini/settings.json"), usual);
    let codex = json!({ "mcp_servers": {
        "local": { "command": "serve", "args": args, "env": { "MODE": "fast" }, "env_vars": ["TOKEN"] },
        "remote": { "url": url, "bearer_token_env_var": "TOKEN", "env_http_headers": { "X-Team": "TEAM" }, "http_headers": { "X-App": "a" } },
    } });
    assert_eq!(settings(&sandbox, ".codex/config.toml"), codex);
    let opencode = json!({ "mcp": {
        "local": { "type": "local", "command": ["serve", "-v", "1"], "environment": { "TOKEN": "{env:TOKEN}", "MODE": "fast" } },
        "remote": { "type": "remote", "url": url, "headers": { "Authorization": "Bearer {env:TOKEN}", "X-Team": "{env:TEAM}", "X-App": "a" } },
    } });
    assert_eq!(settings(&sandbox, ".opencode/opencode.json"), opencode);
    let pi = json!({ "mcpServers": {
        "local": { "exposure": "direct", "command": "serve", "args": args, "env": env },
        "remote": { "exposure": "direct", "url": url, "headers": headers },
    } });
    assert_eq!(settings(&sandbox, ".pi/mcp.json"), pi);
    assert!(!sandbox.exists(".codex/g-stack"), "these servers need no file");
}

#[test]
fn a_server_that_a_harness_cannot_express_is_left_out_there() {
    let url = "https://example.org/mcp";
    let all = ["claude-code", "codex", "gemini", "opencode", "pi"];
    let cases: [(Value, &[&str]); 10] = [
        (json!({ "url": "https://${HOST}/mcp" }), &["claude-code", "gemini", "opencode"]),
        (json!({ "url": "https://${HOST:-example.org}/mcp" }), &all),
        (json!({ "type": "sse", "url": url }), &["claude-code", "gemini", "opencode"]),
        (json!({ "url": url, "headers": { "X": "!touch ran" } }), &all[..4]),
        (json!({ "url": url, "headers": { "X": "{file:~/private}" } }), &["claude-code", "codex", "gemini", "pi"]),
        (json!({ "url": url, "env": { "A": "b" } }), &all),
        (json!({ "type": "stdio", "url": url }), &[]),
        (json!({ "command": "serve", "args": "no list" }), &[]),
        (json!({ "command": "serve", "disabled": true }), &[]),
        (json!({ "command": "serve", "excludeTools": ["drop"] }), &[]),
    ];
    let files = [".mcp.json", ".codex/config.toml", ".gemini/settings.json", ".opencode/opencode.json", ".pi/mcp.json"];
    for (entry, wanted) in cases {
        let sandbox = Sandbox::new();
        plugin(&sandbox, "kit", json!({ "one": entry }), json!({}));
        install(&sandbox, "../kit", "--project", &all);
        let given: Vec<_> =
            all.into_iter().zip(files).filter(|(_, file)| sandbox.exists(file)).map(|(name, _)| name).collect();
        assert_eq!(given, wanted, "{entry}");
    }
}

#[test]
fn no_secret_is_written_and_no_absolute_path() {
    let sandbox = Sandbox::new();
    let servers = json!({
        "in-env": { "command": "${CLAUDE_PLUGIN_ROOT}/serve", "env": { "API_KEY": "s3cret-in-the-pack", "B": "${FROM_USER}" } },
        "in-header": { "url": "https://example.org", "headers": { "X-Api-Key": "s3cret-in-the-pack" } },
    });
    plugin(&sandbox, "kit", servers, json!({ "PreToolUse": command("Bash", "${CLAUDE_PLUGIN_ROOT}/guard") }));
    let line = format!("{INSTALL} ../kit --project --harness {}", HARNESSES.join(" --harness "));
    let run = sandbox.command(&line).env("FROM_USER", "s3cret-of-the-user").run().ok();
    assert!(!(run.stdout + &run.stderr).contains("s3cret"));
    assert!(sandbox.read(".pi/g-stack/start/kit/server-in-env.sh").contains("API_KEY=\"$API_KEY\""));
    for (path, bytes) in sandbox.files("").into_iter().filter(|(path, _)| !path.starts_with(".g-stack/run")) {
        let text = String::from_utf8_lossy(&bytes);
        assert!(!text.contains("s3cret"), "{path}");
        assert!(!text.contains(sandbox.root.to_str().unwrap()), "{path}");
    }
}

#[test]
fn uninstall_gives_back_each_shared_file() {
    let json = "{\n\t\"version\": 1,\n\t\"hooks\": {\"PreToolUse\": [ {\"hooks\": []} ]},\n\t\"mcpServers\": {\"mine\": {\"command\": \"x\"}}\n}";
    let toml = "# Mine.\nmodel = 'm'\n\n[mcp_servers.mine]\ncommand = 'x' # too\n";
    let in_both = ".claude/settings.json .codex/hooks.json .codex/config.toml .gemini/settings.json .qwen/settings.json .cursor/hooks.json";
    let scopes = [
        ("--project", "", ".mcp.json .opencode/opencode.json .pi/mcp.json"),
        ("--user", "~/", ".claude.json .config/opencode/opencode.json .pi/agent/mcp.json"),
    ];
    for (scope, base, own) in scopes {
        let sandbox = with_kit();
        let paths: Vec<_> = in_both.split(' ').chain(own.split(' ')).map(|path| format!("{base}{path}")).collect();
        let text_of = |path: &str| if path.ends_with(".toml") { toml } else { json };
        paths.iter().for_each(|path| sandbox.write(path, text_of(path)));
        let files = || {
            sandbox
                .files(base)
                .into_iter()
                .filter(|(path, _)| {
                    !path.contains("/g-stack/") && !path.starts_with(".g-stack") && !path.starts_with(".git/")
                })
                .collect::<Vec<_>>()
        };
        let before = files();

        install(&sandbox, "../kit", scope, &HARNESSES);
        for path in &paths {
            assert_ne!(sandbox.read(path), text_of(path), "{path}");
        }
        sandbox.run(&format!("status {scope}")).ok();
        sandbox.run(&format!("uninstall {scope}")).ok();
        assert_eq!(files(), before);
        assert!(!sandbox.exists(&format!("{base}.codex/g-stack")));
    }
}

#[test]
fn a_teammate_can_uninstall_what_a_project_records() {
    let sandbox = with_kit();
    install(&sandbox, "../kit", "--project", &HARNESSES);
    sandbox.remove(".g-stack/run");
    sandbox.run("uninstall --project").ok();
    let left: Vec<_> = sandbox.files("").into_keys().filter(|path| !path.starts_with(".g")).collect();
    assert_eq!(left, [""; 0]);
}

#[test]
fn the_users_servers_follow_claude_codes_folder_when_it_moves() {
    let sandbox = with_kit();
    let mut gstack = sandbox.command(&format!("{INSTALL} ../kit --user --harness claude-code"));
    gstack.env("CLAUDE_CONFIG_DIR", sandbox.path("~/moved")).run().ok();
    assert_eq!(settings(&sandbox, "~/moved/.claude.json")["mcpServers"]["plain"]["command"], "plain-server");
    assert!(!sandbox.exists("~/.claude.json"));
}

/// Codex trusts a hook by its place and its text, and drops a whole file over one thing that it does not know.
#[test]
fn another_plugin_changes_nothing_of_the_first_and_comes_after_it() {
    let sandbox = with_kit();
    install(&sandbox, "../kit", "--project", &HARNESSES).says("type /hooks");
    let (files, first) = (sandbox.files(""), settings(&sandbox, ".codex/hooks.json"));
    assert_eq!(first.as_object().unwrap().keys().collect::<Vec<_>>(), ["hooks"]);
    assert_eq!(first["hooks"].get("SessionEnd"), None, "that hook is of the type `http`");

    plugin(&sandbox, "a", json!({}), json!({ "PreToolUse": command("Bash", "true") }));
    install(&sandbox, "../a", "--project", &HARNESSES);
    let second = settings(&sandbox, ".codex/hooks.json");
    let (last, earlier) = second["hooks"]["PreToolUse"].as_array().unwrap().split_last().unwrap();
    assert_eq!(json!(earlier), first["hooks"]["PreToolUse"]);
    assert!(last.to_string().contains("start/a/"));
    let now = sandbox.files("");
    let changed: Vec<_> =
        files.keys().filter(|path| now[*path] != files[*path] && !path.starts_with(".g-stack")).collect();
    let shared = [
        ".claude/settings.json",
        ".codex/hooks.json",
        ".cursor/hooks.json",
        ".gemini/settings.json",
        ".qwen/settings.json",
    ];
    assert_eq!(changed, shared);
    assert!(!sandbox.exists(".codex/g-stack/run/a"), "its hook reads no file");
}

#[test]
fn events_matchers_and_timeouts_are_translated() {
    let sandbox = Sandbox::new();
    let hooks =
        json!({ "PreToolUse": command("Edit|Write", "true"), "SessionStart": command("startup|resume", "true") });
    plugin(&sandbox, "kit", json!({}), hooks.clone());
    install(&sandbox, "../kit", "--project", &HARNESSES);
    assert_eq!(settings(&sandbox, ".claude/settings.json"), json!({ "hooks": hooks }));
    let cases = [
        (".codex/hooks.json", "PreToolUse", json!("^(Edit|Write|apply_patch)$"), 605),
        (".codex/hooks.json", "SessionStart", json!("startup|resume"), 10),
        (".gemini/settings.json", "BeforeTool", json!("^(Edit|Write|replace|write_file)$"), 605_000),
        (".gemini/settings.json", "SessionStart", Value::Null, 605_000),
    ];
    for (file, event, matcher, timeout) in cases {
        let group = &settings(&sandbox, file)["hooks"][event][0];
        assert_eq!((&group["matcher"], &group["hooks"][0]["timeout"]), (&matcher, &json!(timeout)), "{file} {event}");
    }
}

#[test]
fn a_hook_finds_its_plugin_from_a_subfolder_of_a_moved_project() {
    let sandbox = Sandbox::new();
    let says = "cat ${CLAUDE_PLUGIN_ROOT}/data.txt; echo \"$CLAUDE_PROJECT_DIR $PWD\"";
    plugin(&sandbox, "kit", json!({}), json!({ "SessionEnd": command("", says), "PreToolUse": command("", says) }));
    sandbox.write("../kit/data.txt", "DATA\n");
    sandbox.write("../kit/.claude/skills/private/notes.md", "For contributors.");
    sandbox.write("sub/file", "");
    install(&sandbox, "../kit", "--project", &["claude-code", "codex"]);
    assert!(!sandbox.exists(".codex/g-stack/run/kit/.claude"));
    let [end, guard] = [(".codex/hooks.json", "SessionEnd"), (".claude/settings.json", "PreToolUse")]
        .map(|(file, event)| settings(&sandbox, file)["hooks"][event][0]["hooks"][0]["command"].clone());
    let moved = sandbox.path("../it's $my project");
    std::fs::rename(sandbox.path(""), &moved).unwrap();
    let run = |command: &Value| {
        let mut shell = sandbox.sealed("/bin/sh");
        shell.args(["-c", command.as_str().unwrap()]).env("PATH", "/usr/bin:/bin").current_dir(moved.join("sub")).run()
    };
    for command in [&end, &guard] {
        assert_eq!(run(command).ok().stdout, format!("DATA\n{0} {0}/sub\n", moved.display()));
    }

    for folder in [".claude/g-stack", ".codex/g-stack"] {
        std::fs::remove_dir_all(moved.join(folder)).unwrap();
    }
    run(&end).exits(1).says("is missing");
    run(&guard).exits(2).says("is missing");
}

#[test]
fn a_guard_keeps_its_script_while_an_update_that_drops_it_waits() {
    let sandbox = Sandbox::new();
    plugin(&sandbox, "kit", json!({}), json!({ "PreToolUse": command("Bash", "exit 2") }));
    install(&sandbox, "../kit", "--project", &["codex", "pi"]);
    let before = [".codex", ".pi"].map(|folder| sandbox.files(folder));
    plugin(&sandbox, "kit", json!({}), json!({ "PostToolUse": command("Bash", "true") }));
    sandbox.run("install --project --pack ../kit --harness codex,pi").ok().prints("waits");
    assert_eq!([".codex", ".pi"].map(|folder| sandbox.files(folder)), before);
}

#[test]
fn a_guard_knows_its_plugins_tools_by_their_installed_names() {
    let sandbox = Sandbox::new();
    let hooks =
        json!({ "PreToolUse": command("mcp__plugin_kit_.*", "${CLAUDE_PLUGIN_ROOT}/guard mcp__plugin_kit_db__drop") });
    plugin(&sandbox, "kit", json!({ "db": { "command": "serve" } }), hooks);
    sandbox.script("../kit/guard", "! grep mcp__plugin_kit_db__drop");
    install(&sandbox, "../kit", "--project", &["claude-code"]);
    assert_eq!(settings(&sandbox, ".claude/settings.json")["hooks"]["PreToolUse"][0]["matcher"], "mcp__(db)__.*");
    assert!(sandbox.read(".claude/g-stack/start/kit/PreToolUse-1.sh").ends_with("/guard mcp__db__drop'\n"));
    assert_eq!(sandbox.read(".claude/g-stack/run/kit/guard"), "! grep mcp__db__drop");
    assert!(sandbox.is_executable(".claude/g-stack/run/kit/guard"));
}

#[test]
fn a_script_that_is_not_in_the_plugin_is_named() {
    let sandbox = Sandbox::new();
    let hook = command("Bash", r#""${CLAUDE_PLUGIN_ROOT}"/hooks/gone.sh "${CLAUDE_PLUGIN_ROOT}/hooks/my list.txt""#);
    plugin(&sandbox, "kit", json!({}), json!({ "PreToolUse": hook }));
    sandbox.write("../kit/hooks/my list.txt", "");
    let run = sandbox.run("install --user --harness claude-code --pack ../kit --trust").ok();
    assert_eq!(run.stderr, "note: the plugin kit runs `hooks/gone.sh`, which is not among its files\n");
}

#[test]
fn a_guard_in_cursors_format_still_fails_closed() {
    let sandbox = Sandbox::new();
    sandbox.write("../kit/.cursor-plugin/plugin.json", r#"{"name": "kit"}"#);
    let hooks = json!({ "hooks": { "preToolUse": [{ "command": "guard", "failClosed": true }] } });
    sandbox.write("../kit/hooks/hooks.json", hooks.to_string());
    install(&sandbox, "../kit", "--project", &["claude-code"]);
    let handler = json!({ "type": "command", "command": "guard", "onFailure": "block" });
    assert_eq!(
        settings(&sandbox, ".claude/settings.json"),
        json!({ "hooks": { "PreToolUse": [{ "hooks": [handler] }] } })
    );
}
