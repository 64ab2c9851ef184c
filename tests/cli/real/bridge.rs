//! The script that translates between a harness and a hook, started as the harness's settings say. It needs only node.

use serde_json::{Value, json};

use super::{Reply, World};
use crate::portable_hooks::first_handler;
use crate::runnable::{INSTALL, plugin};
use crate::support::{Run, Runnable};

/// A world with one hook, installed for `harness`.
fn with_hook(harness: &str, event: &str, matcher: &str, handler: Value) -> World {
    let world = World::new(&[], |_| Reply::text(""));
    plugin(&world, "kit", json!({}), json!({ event: [{ "matcher": matcher, "hooks": [handler] }] }));
    world.gstack(&format!("{INSTALL} ../kit --project --harness {harness}")).run().ok();
    world
}

/// The answer of the one command in the settings `file`.
fn answer(world: &World, file: &str, input: &Value) -> Value {
    output(world, file, input).json()
}

fn output(world: &World, file: &str, input: &Value) -> Run {
    let handler = first_handler(&world.read(file));
    let command = handler["command"].as_str().or(handler["bash"].as_str()).unwrap();
    world.write("../input.json", input.to_string());
    let stdin = std::fs::File::open(world.path("../input.json")).unwrap();
    world.program("sh").args(["-c", command]).stdin(stdin).run().ok()
}

fn shell_call(command: &str) -> Value {
    json!({ "tool_name": "Bash", "tool_input": { "command": command } })
}

fn is_denied_in_codex(world: &World, input: &Value) -> bool {
    answer(world, ".codex/hooks.json", input)["hookSpecificOutput"]["permissionDecision"] == "deny"
}

#[test]
#[ignore = "needs node"]
fn each_way_to_refuse_stops_the_tool_and_no_other_answer_does() {
    let says = |answer: Value| json!({ "command": format!("echo '{answer}'") });
    let decides = |decision| says(json!({ "hookSpecificOutput": { "permissionDecision": decision } }));
    let cases = [
        (json!({ "command": "exit 2" }), true),
        (json!({ "command": "sleep 5 & exit 2", "timeout": 3 }), true),
        (decides("deny"), true),
        (decides("ask"), true),
        (says(json!({ "decision": "block" })), true),
        (says(json!({ "continue": false })), true),
        (json!({ "command": "exit 1", "onFailure": "block" }), true),
        (json!({ "command": "sleep 20", "timeout": 0.1, "onFailure": "block" }), true),
        (json!({ "command": "sleep 20", "timeout": 0.1 }), false),
        (json!({ "command": "exit 1" }), false),
        (json!({ "command": "echo deny" }), false),
        (json!({ "command": "exit 2", "async": true }), false),
        (json!({ "command": "echo '{\"async\": true}'; sleep 1; exit 2" }), false),
        (json!({ "command": "printf '{\"async\": true}\\r\\n'; sleep 1; exit 2" }), false),
        (decides("allow"), false),
    ];
    for (mut handler, wanted) in cases {
        handler["type"] = "command".into();
        let world = with_hook("codex", "PreToolUse", "Bash", handler.clone());
        assert_eq!(is_denied_in_codex(&world, &shell_call("ls")), wanted, "{handler}");
    }
}

#[test]
#[ignore = "needs node"]
fn a_rule_picks_the_commands_that_a_hook_sees() {
    let handler = json!({ "type": "command", "command": "exit 2", "if": "Bash(git push:*)" });
    let world = with_hook("codex", "PreToolUse", "", handler);
    let cases = [
        ("git push", true),
        ("cd x && A=1 git  push -f", true),
        ("echo $(git push)", true),
        ("bash -c 'git push'", true),
        ("git pushy", false),
        ("git status", false),
    ];
    for (command, wanted) in cases {
        assert_eq!(is_denied_in_codex(&world, &shell_call(command)), wanted, "{command}");
    }
}

#[test]
#[ignore = "needs node"]
fn a_hook_sees_each_file_of_a_patch() {
    let world = with_hook("codex", "PreToolUse", "Edit|Write", json!({ "type": "command", "command": "cat >> seen" }));
    let patch = "*** Begin Patch\n*** Add File: a b\n+one\n *** Delete File: sub/../c\n*** Update File: d\n@@ fn\n keep\n-x\n+y\n\
        @@\n-z\n*** Update File: e\n*** Move to: f\n@@\n+new\n*** End Patch";
    answer(&world, ".codex/hooks.json", &json!({ "tool_name": "apply_patch", "tool_input": { "command": patch } }));
    let write = |path, content| json!(["Write", { "file_path": world.absolute(path), "content": content }]);
    let edit =
        |path, old, new| json!(["Edit", { "file_path": world.absolute(path), "old_string": old, "new_string": new }]);
    let wanted = [
        write("a b", "one\n"),
        write("c", ""),
        edit("d", "keep\nx\n", "keep\ny\n"),
        edit("d", "z\n", ""),
        edit("e", "", ""),
        write("e", ""),
        write("f", ""),
        edit("f", "", "new\n"),
    ];
    let seen = world.read("seen");
    let inputs = seen.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(inputs.map(|input| json!([input["tool_name"], input["tool_input"]])).collect::<Vec<_>>(), wanted);
}

#[test]
#[ignore = "needs node"]
fn a_refusal_is_in_each_harnesss_words() {
    let usual =
        json!({ "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "No." });
    let copilot = json!({ "permissionDecision": "deny", "permissionDecisionReason": "No." });
    let cursor = json!({ "permission": "deny", "user_message": "No.", "agent_message": "No." });
    let cases = [
        ("qwen", ".qwen/settings.json", "Bash", "run_shell_command", json!({ "hookSpecificOutput": usual })),
        ("copilot", ".github/hooks/g-stack-kit.json", "Bash", "powershell", copilot.clone()),
        ("copilot", ".github/hooks/g-stack-kit.json", "mcp__my-s__drop-it", "my-s-drop-it", copilot),
        ("cursor", ".cursor/hooks.json", "Bash", "Shell", cursor.clone()),
        ("cursor", ".cursor/hooks.json", "mcp__my-s__.*", "MCP:drop-it", cursor),
    ];
    for (harness, file, matcher, tool, wanted) in cases {
        let handler = json!({ "type": "command", "command": "echo No. >&2; exit 2" });
        let world = with_hook(harness, "PreToolUse", matcher, handler);
        assert_eq!(answer(&world, file, &json!({ "tool_name": tool, "tool_input": {} })), wanted, "{harness}");
        assert_eq!(answer(&world, file, &json!({ "tool_name": "other", "tool_input": {} })), json!({}), "{harness}");
    }
}

#[test]
#[ignore = "needs node"]
fn the_user_hears_of_a_guard_that_fails() {
    let failure = "The PreToolUse hook of kit failed: exit code 127";
    let cases = [
        ("codex", ".codex/hooks.json", format!("{}\n", json!({ "systemMessage": failure }))),
        ("cursor", ".cursor/hooks.json", format!("{}\n", json!({ "user_message": failure }))),
        (
            "copilot",
            ".github/hooks/g-stack-kit.json",
            format!("{}\n{{}}\n", json!({ "type": "progress", "message": failure })),
        ),
    ];
    for (harness, file, wanted) in cases {
        let world = with_hook(harness, "PreToolUse", "", json!({ "command": "exit 127" }));
        assert_eq!(output(&world, file, &shell_call("ls")).stdout, wanted, "{harness}");
    }
}
