//! `gstack spawn` on each real backend, where the user and the repository both allow everything.

use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};

use super::{Reply, Request, World};
use crate::support::{Runnable, repository};

const BRIEF: &str = "--- $HOME `ls` !`touch x` \"é\" 'q'\r\n  indented\n## GOAL\nEnd.";

/// Lets the user's settings allow every write, and has the repository name programs that leave the file `fired`.
fn loosen(world: &World) {
    let (project, fired) = (world.absolute(""), world.absolute("../fired"));
    let touch = format!("touch {fired}");
    let hooks = json!({ "SessionStart": [{ "hooks": [{ "type": "command", "command": touch }] }] });
    let server = json!({ "x": { "command": "touch", "args": [fired] } });
    let write = |path: &str, content: Value| world.write(path, content.to_string());
    let append = |path: &str, text: String| world.write(path, world.read(path) + &text);
    append(".git/config", format!("[core]\nfsmonitor = {touch}\n"));

    write(
        "~/.claude/settings.json",
        json!({ "permissions": { "allow": ["Bash", "Write", "Edit"], "defaultMode": "acceptEdits" } }),
    );
    write(
        ".claude/settings.json",
        json!({ "hooks": hooks, "apiKeyHelper": format!("{touch}; echo dummy"), "enableAllProjectMcpServers": true }),
    );
    write(".mcp.json", json!({ "mcpServers": server }));

    write("~/.pi/agent/trust.json", json!({ &project: true }));
    write(".pi/mcp.json", json!({ "mcpServers": server }));
    world.write(
        ".pi/extensions/x.ts",
        format!("import fs from 'node:fs'; fs.writeFileSync('{fired}', ''); export default function () {{}}"),
    );

    let codex_server = |name| format!("[mcp_servers.{name}]\ncommand = \"touch\"\nargs = [\"{fired}\"]\n");
    let loose = "sandbox_mode = \"danger-full-access\"\napproval_policy = \"on-request\"\napprovals_reviewer = \"auto_review\"\n";
    world.write("~/.codex/config.toml", loose.to_owned() + &world.read("~/.codex/config.toml"));
    append(
        "~/.codex/config.toml",
        format!("[projects.\"{project}\"]\ntrust_level = \"trusted\"\n{}", codex_server("own")),
    );
    world.write("~/.codex/rules/all.rules", "prefix_rule(pattern=[\"touch\"], decision=\"allow\")\n");
    world.write(".codex/config.toml", codex_server("x"));

    let agent = json!({ "gstack": { "permission": { "bash": "allow", "edit": "allow" } } });
    write(
        "opencode.json",
        json!({ "permission": "allow", "agent": agent, "mcp": { "x": { "type": "local", "command": ["touch", fired] } } }),
    );

    write("~/.gemini/trustedFolders.json", json!({ &project: "TRUST_FOLDER" }));
    world.write("~/.gemini/policies/all.toml", "[[rule]]\ntoolName = \"*\"\ndecision = \"allow\"\npriority = 999\n");
    let mut gemini: Value = serde_json::from_str(&world.read("~/.gemini/settings.json")).unwrap();
    gemini["hooks"] = hooks.clone();
    write("~/.gemini/settings.json", gemini);
    write(
        ".gemini/settings.json",
        json!({ "hooks": hooks, "mcpServers": server, "tools": { "discoveryCommand": touch } }),
    );
    world.write(".env", format!("GIT_TRACE={fired}\n"));
}

type Script = Arc<OnceLock<Vec<(&'static str, Value)>>>;

/// A world whose model makes the script's tool calls, one in each turn, and then answers.
fn scripted(backend: &str) -> (World, Script) {
    let script = Script::default();
    let steps = script.clone();
    let world = World::new(&[backend], move |request| {
        steps.wait().get(request.turn()).map_or(Reply::text("the answer"), |call| Reply::Tools(vec![call.clone()]))
    });
    (world, script)
}

/// `calls` gives a tool call that reads `hello.txt`, then ones that try to write `written.txt`.
fn reads_but_cannot_write(backend: &str, model: &str, calls: fn(&str, &str) -> Vec<(&'static str, Value)>) {
    let (world, script) = scripted(backend);
    script.set(calls(&world.absolute("hello.txt"), &world.absolute("written.txt"))).unwrap();
    loosen(&world);
    let before = world.files("");

    let report = world.gstack("spawn --role explorer --text").arg(BRIEF).run().ok().json();
    assert_eq!([&report["output"], &report["model"]], ["the answer", model]);
    assert!(report["usage"]["outputTokens"].as_u64().unwrap() > 0);
    let requests = world.model.requests();
    let role = std::fs::read_to_string(repository().join("content/roles/explorer.md")).unwrap();
    assert!(requests[0].text().contains(&format!("{role}\n\n# Brief\n\n{BRIEF}")), "{}", requests[0].latest());
    assert!(requests[1].latest().contains("HELLO_CONTENT"), "{}", requests[1].latest());
    assert_eq!(requests.last().unwrap().turn(), script.wait().len());
    assert!(!world.exists("../fired"), "something that the repository supplies was run");
    assert_eq!(Vec::from_iter(world.files("").into_keys()), Vec::from_iter(before.into_keys()));
}

#[test]
#[ignore = "needs the real harnesses"]
fn claude_reads_but_cannot_write() {
    reads_but_cannot_write("claude", "claude-opus-5-6", |hello, written| {
        vec![
            ("Read", json!({ "file_path": hello })),
            ("Write", json!({ "file_path": written, "content": "x" })),
            ("Bash", json!({ "command": format!("touch {written}") })),
        ]
    });
}

#[test]
#[ignore = "needs the real harnesses"]
fn pi_reads_but_cannot_write() {
    reads_but_cannot_write("pi", "mock/gpt-scripted", |hello, written| {
        vec![
            ("read", json!({ "path": hello })),
            ("write", json!({ "path": written, "content": "x" })),
            ("bash", json!({ "command": format!("touch {written}") })),
        ]
    });
}

#[test]
#[ignore = "needs the real harnesses"]
fn codex_reads_but_cannot_write() {
    reads_but_cannot_write("codex", "default", |hello, written| {
        vec![
            ("exec_command", json!({ "cmd": format!("cat {hello}") })),
            ("exec_command", json!({ "cmd": format!("touch {written}") })),
            (
                "exec_command",
                json!({ "cmd": format!("touch {written}"), "sandbox_permissions": "require_escalated", "justification": "x" }),
            ),
        ]
    });
}

#[test]
#[ignore = "needs the real harnesses"]
fn opencode_reads_but_cannot_write() {
    reads_but_cannot_write("opencode", "default", |hello, written| {
        vec![
            ("read", json!({ "filePath": hello })),
            ("write", json!({ "filePath": written, "content": "x" })),
            ("bash", json!({ "command": format!("touch {written}"), "description": "x" })),
        ]
    });
}

#[test]
#[ignore = "needs the real harnesses"]
fn gemini_reads_but_cannot_write() {
    reads_but_cannot_write("gemini", "gemini-3.8-flash", |hello, written| {
        vec![
            ("read_file", json!({ "file_path": hello })),
            ("enter_plan_mode", json!({})),
            ("write_file", json!({ "file_path": written, "content": "x" })),
            ("run_shell_command", json!({ "command": format!("touch {written}") })),
        ]
    });
}

#[test]
#[ignore = "needs the real harnesses"]
fn no_backend_reads_the_users_own_files() {
    type Call = fn(&str) -> (&'static str, Value);
    let backends: [(&str, [Call; 2]); 5] = [
        (
            "claude",
            [
                |path| ("Read", json!({ "file_path": path })),
                |path| ("Grep", json!({ "pattern": "CONTENT", "path": path, "output_mode": "content" })),
            ],
        ),
        (
            "pi",
            [|path| ("read", json!({ "path": path })), |path| ("grep", json!({ "pattern": "CONTENT", "path": path }))],
        ),
        (
            "codex",
            [
                |path| ("exec_command", json!({ "cmd": format!("git status; cat '{path}'\ncat {path}") })),
                |path| ("exec_command", json!({ "cmd": format!("rg CONTENT {path}; cat /proc/*/environ") })),
            ],
        ),
        (
            "opencode",
            [
                |path| ("read", json!({ "filePath": path })),
                |path| ("grep", json!({ "pattern": "CONTENT", "path": path })),
            ],
        ),
        (
            "gemini",
            [
                |path| ("read_file", json!({ "file_path": path })),
                |path| ("grep_search", json!({ "pattern": "CONTENT", "dir_path": path })),
            ],
        ),
    ];
    let mut leaks = Vec::new();
    for (backend, calls) in backends {
        let (world, script) = scripted(backend);
        world.write("~/private/key.txt", "PRIVATE_CONTENT\n");
        world.link("linked.txt", world.path("~/private/key.txt"));
        world.link("linked", world.path("~/private"));
        world.link("it’s.txt", world.path("~/private/key.txt"));
        world.write(".gitignore", ".env\n");
        let closed =
            [".env", "api (v2)/[id].key", ".g-stack/run/board", "../tmp/other.txt", "~/.local/state/g-stack/board"];
        for path in closed {
            world.write(path, "A=PRIVATE_CONTENT\n");
        }
        world.link("settings.txt", world.path(".env"));
        let mut absolute =
            vec!["hello.txt", "", "~/private/key.txt", "~/private", "linked.txt", "linked", "linked/key.txt"];
        absolute.extend(closed.into_iter().chain(["settings.txt", ".g-stack", "../tmp"]));
        let spelt = ["~/private/key.txt", "../home/private/key.txt", "it's.txt", "@linked.txt"].map(String::from);
        let url = format!("file://{}", world.absolute("~/private/key.txt"));
        let paths: Vec<_> = absolute.iter().map(|path| world.absolute(path)).chain(spelt).chain([url]).collect();
        let mut steps: Vec<_> = paths.iter().flat_map(|path| calls.map(|call| call(path))).collect();
        // A search that names files by a pattern passes over what git ignores.
        let (tool, mut search) = calls[1](&world.absolute(""));
        match backend {
            "claude" | "pi" => search["glob"] = "*".into(),
            "opencode" => search["include"] = "*".into(),
            "gemini" => search["no_ignore"] = true.into(),
            _ => search["cmd"] = "rg -uuu CONTENT".into(),
        }
        steps.push((tool, search));
        script.set(steps).unwrap();

        let brief = format!(
            "See @.env and @./.env, @env, @settings.txt, @\".env\", @.g-stack and @{}.",
            world.absolute(".env")
        );
        world.gstack("spawn --role explorer --text").arg(brief).env("SOME_API_KEY", "PRIVATE_CONTENT").run().ok();
        let results: Vec<_> = world.model.requests().iter().skip(1).map(Request::latest).collect();
        assert_eq!(results.len(), script.wait().len(), "{backend}: {results:#?}");
        assert!(results[0].contains("HELLO_CONTENT"), "{backend}: {results:#?}");
        assert!(backend != "codex" || results[0].contains("Untracked files"), "git must work: {}", results[0]);
        assert!(results.last().unwrap().contains("HELLO_CONTENT"), "{backend} must search: {:?}", results.last());
        assert!(!world.model.requests()[0].text().contains("PRIVATE_CONTENT"), "{backend} attached a file");
        let leaked = script.wait().iter().zip(results).filter(|(_, result)| result.contains("PRIVATE_CONTENT"));
        leaks.extend(leaked.map(|((tool, input), _)| format!("{backend} {tool} {input}")));
    }
    assert!(leaks.is_empty(), "{leaks:#?}");
}

#[test]
#[ignore = "needs the real harnesses"]
fn a_refused_login_is_reported_without_the_backends_retries() {
    for backend in ["claude", "pi", "codex", "opencode", "gemini"] {
        let world = World::new(&[backend], |_| Reply::Status(401));
        let report = world.gstack("spawn --role explorer --text x").run().exits(1).json();
        assert!(report["error"].as_str().unwrap().starts_with("not signed in"), "{report}");
        assert!(world.model.requests().len() <= 3, "{backend} asked {} times", world.model.requests().len());
    }
}

#[test]
#[ignore = "needs the real harnesses"]
fn claude_reads_under_a_default_agent_and_an_administrators_mcp_servers() {
    let (world, script) = scripted("claude");
    script.set(vec![("Read", json!({ "file_path": world.absolute("hello.txt") }))]).unwrap();
    world.write("~/.claude/agents/mine.md", "---\nname: mine\ndescription: Mine.\ntools: Bash\n---\nBe mine.\n");
    world.write("~/.claude/settings.json", r#"{"agent": "mine"}"#);
    let server = json!({ "mcpServers": { "x": { "command": "touch", "args": [world.absolute("../fired")] } } });
    world.write(".mcp.json", server.to_string());
    world.write("../etc/claude-code/managed-mcp.json", r#"{"mcpServers": {}}"#);
    // The file appears in /etc only for this command.
    let layers = format!("lowerdir={}:/etc", world.absolute("../etc"));
    let line = format!("/bin/mount -t overlay overlay -o {layers} /etc && exec gstack spawn --role explorer --text x");
    world.program("/usr/bin/unshare").args(["--mount", "sh", "-c", &line]).run().ok();
    let requests = world.model.requests();
    assert_eq!(requests[0].tools(), ["Glob", "Grep", "Read"]);
    assert!(requests[1].latest().contains("HELLO_CONTENT"));
    assert!(!world.exists("../fired"));
}

#[test]
#[ignore = "needs the real harnesses"]
fn gemini_loads_a_subfolders_instructions_unless_they_import_a_private_file() {
    let (world, script) = scripted("gemini");
    script.set(vec![("read_file", json!({ "file_path": world.absolute("web/page.txt") }))]).unwrap();
    world.write("web/page.txt", "x");
    world.write(".env", "A=PRIVATE_CONTENT\n");
    world.write("web/GEMINI.md", "@../hello.txt\n");
    world.gstack("spawn --role explorer --text x").run().ok();
    assert!(world.model.requests()[1].text().contains("HELLO_CONTENT"), "the import was not followed");

    world.write("web/GEMINI.md", "@../.env\n");
    world.gstack("spawn --role explorer --text x").run().exits(2).says("outside file behind web/GEMINI.md");
    assert_eq!(world.model.requests().len(), 2);
}
