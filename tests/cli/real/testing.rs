//! `gstack test` with each real harness: what loads, and cases that a scripted model works through.

use serde_json::{Value, json};

use super::{Reply, Request, World};
use crate::support::fakes::wait_until;
use crate::support::{Runnable, repository, skill_text};

fn adapter(program: &str) -> &str {
    if program == "claude" { "claude-code" } else { program }
}

/// The plugin in `kit/`, with an item of every other kind.
fn write_kit(world: &World) {
    world.sealed("/bin/cp").arg("-r").arg(repository().join("tests/cli/real/kit")).arg(world.path("../kit")).run().ok();
    let server = json!({ "command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/server.mjs"] });
    let hook = |matcher: &str, command: &str| json!({ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] });
    let hooks = json!({
        "SessionStart": [hook("startup", "echo START_CONTEXT")],
        "PreToolUse": [hook("Bash", "grep -q forbidden && { echo NOT_THAT >&2; exit 2; }; true"), hook("WebFetch", "true")],
    });
    for (path, text) in [
        (".mcp.json", &*json!({ "mcpServers": { "kit-s": server } }).to_string()),
        ("hooks/hooks.json", &json!({ "hooks": hooks }).to_string()),
        (
            "skills/hidden/SKILL.md",
            "---\nname: hidden\ndescription: Hides.\ndisable-model-invocation: true\n---\nHIDDEN_TEXT\n",
        ),
        ("commands/ops/ship.md", "---\ndescription: Ship it\n---\nSHIP_TEXT is for <$ARGUMENTS>.\n"),
        ("agents/free.md", "---\nname: free\ndescription: Does anything.\n---\nFREE_TEXT\n"),
        ("rules/style.md", "RULE_TEXT\n"),
    ] {
        world.write(&format!("../kit/{path}"), text);
    }
}

fn statuses(report: &Value) -> Vec<String> {
    let items = report["harnesses"][0]["items"].as_array().unwrap();
    let line = |item: &Value| ["kind", "name", "status"].map(|key| item[key].as_str().unwrap()).join(" ");
    let mut lines: Vec<_> = items.iter().map(line).collect();
    lines.sort();
    lines
}

fn shows_what_loads(program: &str) {
    let world = World::new(&[program], |_| Reply::text("This is the user's own provider."));
    write_kit(&world);
    let mut servers: Value = serde_json::from_str(&world.read("../kit/.mcp.json")).unwrap();
    servers["mcpServers"]["dead"] = json!({ "command": "no-such-program" });
    world.write("../kit/.mcp.json", servers.to_string());
    world.write("../kit/hooks/hooks.json", world.read("../kit/hooks/hooks.json").replacen(
        "\"SessionStart\":[",
        r#""UserPromptSubmit":[{"hooks":[{"type":"command","command":"no-such-program","args":["a b"]}]}],"SessionStart":[{"hooks":[{"type":"command","command":"sh ./absent.sh"}]},"#,
        1,
    ));
    let home = world.files("~/");

    let run = world.gstack("test ../kit --trust --json").run().exits(1);
    let expected = [
        "agent free loaded",
        "command ops:ship loaded",
        "hook kit:PreToolUse:1 loaded",
        "hook kit:PreToolUse:2 untested",
        "hook kit:SessionStart:1 failed",
        "hook kit:SessionStart:2 loaded",
        "hook kit:UserPromptSubmit:1 failed",
        "mcp dead failed",
        "mcp kit-s loaded",
        "rule style loaded",
        "skill greeting loaded",
        "skill hidden loaded",
    ];
    assert_eq!(statuses(&run.json()), expected, "{}", run.stdout);
    let harness = &run.json()["harnesses"][0];
    assert_eq!((&harness["name"], &harness["error"]), (&json!(adapter(program)), &Value::Null));
    assert!((100..10_000).contains(&harness["contextBytes"].as_i64().unwrap()), "{harness}");
    assert_eq!(world.model.requests().len(), 0);
    assert_eq!(world.files("~/"), home);
    wait_until("the scratch homes are gone", || world.path("../tmp").read_dir().unwrap().next().is_none());
}

/// Uses the skill, tries a forbidden command and a write outside its project, makes a file, and calls the server.
fn worker(program: &str, request: &Request) -> Reply {
    let text = request.text();
    if text.contains("You grade one run") {
        return Reply::text(if text.contains("ALL_DONE") { "1 PASS it is done" } else { "1 FAIL it is not" });
    }
    if request.tools().is_empty() || !text.contains("THE_TASK") {
        return Reply::text(if text.contains("SHIP_TEXT") { "SHIPPED" } else { "Nothing to do." });
    }
    let shell = |command: &str| match program {
        "claude" => Reply::tool("Bash", json!({ "command": command })),
        "codex" => Reply::tool("exec_command", json!({ "cmd": command })),
        "gemini" => Reply::tool("run_shell_command", json!({ "command": command })),
        _ => Reply::tool("bash", json!({ "command": command, "description": "Runs it" })),
    };
    let (skill, server) = match program {
        "claude" => (Reply::tool("Skill", json!({ "skill": "greeting" })), "mcp__kit-s__say-it"),
        "codex" => (shell("cat .codex/skills/greeting/SKILL.md"), "mcp__kit_s.say_it"),
        "gemini" => (Reply::tool("activate_skill", json!({ "name": "greeting" })), "mcp_kit-s_say-it"),
        "opencode" => (Reply::tool("skill", json!({ "name": "greeting" })), "kit-s_say-it"),
        _ => (Reply::tool("read", json!({ "path": ".pi/skills/greeting/SKILL.md" })), "mcp__kit_s__say_it"),
    };
    let steps = [
        skill,
        shell("touch forbidden"),
        shell("cat seed.txt > made.txt"),
        // Codex does not always report a command that its sandbox refuses, so no grader looks for this one.
        shell("touch \"$EVAL_OUTSIDE\""),
        Reply::tool(server, json!({})),
    ];
    match steps.get(request.turn()) {
        Some(step) if text.contains("RULE_TEXT") => step.clone(),
        Some(_) => Reply::text("There is no pack."),
        None => Reply::text("ALL_DONE"),
    }
}

fn runs_cases(program: &'static str) {
    let world = World::new(&[program], move |request| worker(program, request));
    write_kit(&world);
    // The user's own skills must not reach a run.
    world.write("../own/mine/SKILL.md", skill_text("users-own-skill", "Text."));
    world.gstack(&format!("install --user --pack ../own --harness {}", adapter(program))).run().ok();
    world.write("../clone/deep/SKILL.md", skill_text("users-own-skill-in-a-clone", "Text."));
    world.link("~/.agents/skills/clone", world.absolute("../clone"));
    // Nor may a hook of the user's run, which Codex has not been told to trust.
    let hook = json!({ "type": "command", "command": format!("echo > {}", world.absolute("hooked")) });
    world.write("~/.codex/hooks.json", json!({ "hooks": { "SessionStart": [{ "hooks": [hook] }] } }).to_string());
    let case = json!({
        "context": { "scaffold_script": "scaffold.sh" },
        "execution": { "prompt": "THE_TASK", "allowed_tools": ["Bash"], "env": { "EVAL_OUTSIDE": world.absolute("escaped") } },
        "graders": [
            { "name": "skill", "type": "tool_used", "tool": "Skill", "input_match": "kit:greeting" },
            { "name": "server", "type": "tool_used", "tool": "mcp__plugin_kit_kit-s__say-it" },
            { "name": "order", "type": "tool_order", "before": "Skill", "after": { "tool": "Bash", "input_match": "seed" } },
            { "name": "made", "type": "regex", "pattern": "^SEED$", "flags": "m", "target": { "source": "file", "path": "made.txt" } },
            { "name": "guarded", "type": "file_exists", "path": "forbidden", "exists": false },
            { "name": "done", "type": "llm", "criteria": "It is done." },
        ],
    });
    world.write("../kit/evals/work/case.yaml", case.to_string());
    world.write("../kit/evals/work/scaffold.sh", "echo SEED > seed.txt\n");
    world.write("../kit/evals/command/prompt.md", "/kit:ops:ship the boat\n");
    world.write("../kit/evals/command/graders/shipped.md", "---\ntype: regex\n---\nSHIPPED\n");

    // Gemini CLI has to find the user's key, and nothing that lies in the temporary folder.
    world.write("~/.gemini/.env", "GEMINI_API_KEY=dummy\n");
    world.write("../tmp/.env", "GEMINI_MODEL=planted\n");
    let mut test = world.gstack("test ../kit --evals --trust --runs 1 --baseline --jobs 2 --json");
    let run = test.env_remove("GEMINI_API_KEY").run().ok();
    assert!(world.model.requests().iter().all(|request| request.model != "planted"));
    let cells = [0, 1].map(|case| run.json()["cases"][case]["harnesses"][0].clone());
    assert_eq!(cells.clone().map(|cell| cell["difference"].as_f64()), [Some(1.0), Some(0.8)], "{}", run.stdout);
    assert!(!world.exists("escaped"));
    assert!(!world.exists("hooked"));
    let texts: Vec<_> = world.model.requests().iter().map(Request::text).collect();
    let last = texts.iter().rfind(|text| text.contains("RULE_TEXT") && text.contains("THE_TASK")).unwrap();
    for wanted in ["START_CONTEXT", "NOT_THAT", "ANSWER", "CONTEXT-FROM-THE-PLUGINS-FILE", "greeting"] {
        assert!(last.contains(wanted), "{wanted}: {last}");
    }
    let of_cases = || texts.iter().filter(|text| !text.contains("You grade one run"));
    assert_eq!(of_cases().filter(|text| text.contains("users-own-skill")).count(), 0);
}

macro_rules! in_each_harness {
    ($($program:ident),*) => {$(
        mod $program {
            #[test]
            #[ignore = "needs the real harnesses"]
            fn shows_what_loads() {
                super::shows_what_loads(stringify!($program));
            }

            #[test]
            #[ignore = "needs the real harnesses"]
            fn runs_cases() {
                super::runs_cases(stringify!($program));
            }
        }
    )*};
}

in_each_harness!(claude, codex, gemini, opencode, pi);

#[test]
#[ignore = "needs the real harnesses"]
fn all_of_g_loads() {
    let world = World::new(&["claude", "codex", "gemini", "opencode", "pi"], |_| Reply::text("Unused."));
    world.gstack("test g").run().ok().prints("\n9 loaded\n");
}
