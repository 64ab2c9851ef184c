//! `gstack check` on plugins: commands, subagents, rules, servers and hooks, and repositories as people lay them out.

use serde_json::{Value, json};

use crate::support::{Sandbox, skill_text};

fn plugin() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("pack/.claude-plugin/plugin.json", r#"{"name": "kit"}"#);
    sandbox.skill("pack/skills/report", "");
    sandbox.write("pack/agents/scout.md", "---\nname: scout\ndescription: Looks.\n---\nLook.\n");
    sandbox.write("pack/hooks/guard.sh", "");
    sandbox
}

/// `severity rule:line help` for each finding.
fn findings(sandbox: &Sandbox) -> Vec<String> {
    let json = sandbox.run("check pack --json").json();
    let line = |found: &Value| {
        let [severity, rule, help] = ["severity", "rule", "help"].map(|key| found[key].as_str().unwrap_or_default());
        format!("{severity} {rule}:{} {help}", found["line"])
    };
    json["diagnostics"].as_array().unwrap().iter().map(line).collect()
}

/// Each case is a file's text, and the start of its one finding, or nothing.
#[track_caller]
fn assert_cases(path: &str, cases: &[(impl AsRef<str>, &str)]) {
    let mut failures = Vec::new();
    for (text, wanted) in cases {
        for ending in ["\n", "\r\n"] {
            let sandbox = plugin();
            sandbox.write(&format!("pack/{path}"), text.as_ref().replace('\n', ending));
            let found = findings(&sandbox);
            if found.len() != usize::from(!wanted.is_empty()) || !found.iter().all(|one| one.starts_with(wanted)) {
                failures.push(format!("{}\ngave {found:?}", text.as_ref()));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn subagents() {
    let with = |line: &str| format!("---\nname: a\ndescription: d\n{line}\n---\nWork.\n");
    assert_cases(
        "agents/a.md",
        &[
            (with("tools: Read, Bash(git log *), MultiEdit, mcp__db__query, Task(a, b)"), ""),
            (with("tools: [Read, Gerp, docker]"), "warning unknown-tool:4 did you mean `Grep`?"),
            (with("tools: read_file"), "warning unknown-tool:4 did you mean `Read`?"),
            (with("disallowedTools: write"), "warning unknown-tool:4 did you mean `Write`?"),
            (with("allowed-tools: Read"), "warning misspelt-key:4 did you mean `tools`?"),
            (with("tool: Read"), "warning misspelt-key:4 did you mean `tools`?"),
            (with("tols: Read"), "warning misspelt-key:4 did you mean `tools`?"),
            (with("max_turns: 3"), "warning misspelt-key:4 did you mean `maxTurns`?"),
            (with("model: Sonnet 4"), "warning unknown-model:4 did you mean `sonnet`?"),
            (with("model: opus-4"), "warning unknown-model:4 did you mean `opus`?"),
            (with("model: opus[1m]\ncolor: red\nversion: 2"), ""),
            (with("model: claude-haiku-4-5"), ""),
            (with("skills: [reprot]"), "warning unknown-item:4 did you mean `report`?"),
            (with("skills: [missing]"), "warning unknown-item:4 add it, or write another plugin's skill as"),
            (with("skills: [kit:missing]"), "warning unknown-item:4 add it"),
            (with("skills: report, kit:report, other:missing"), ""),
            (with("hooks:\n  PreToolUs: []"), "error unknown-event:4 did you mean `PreToolUse`?"),
            ("---\nname: a\ndescription: Two: three\n---\n".into(), ""),
            (
                "---\nname: a\ndescription: As in:\n<example>\nuser: hi\n</example>\n---\n".into(),
                "error unquoted-value:3",
            ),
            ("Notes.".into(), "warning missing-description:1"),
        ],
    );
    assert_cases("agents/a.agent.md", &[(with("tools: [search]\nmodel: GPT 5"), "")]);
}

#[test]
fn commands() {
    assert_cases(
        "commands/a.md",
        &[
            ("Fix $ARGUMENTS, $1 and $HOME.\n```sh\necho $ARGS {{args}}\n```", ""),
            ("---\nargument-hint: [a] [b]\n---\n!`git status`", ""),
            ("Fix {{args}}.", "warning unknown-argument:1 did you mean `$ARGUMENTS`?"),
            ("---\narguments: [branch]\n---\n$branch, $brnach", "warning unknown-argument:4 did you mean `$branch`?"),
            ("Run /kit:reprot, then /kit:reprot.", "warning unknown-item:1 did you mean `kit:report`?"),
            ("subagent_type: \"kit:gone\"", "warning unknown-item:1 add it"),
            ("/kit:a /kit:report /other:x /kit:* the `kit:scout` agent, the label `kit:done`", ""),
            ("Run `/kit:lint` (if it exists).", ""),
            ("Run /kit:report.md or /kit:gone.b", "warning unknown-item:1"),
            ("[x](../skills/gone/SKILL.md)", "warning broken-link:1"),
            ("[x](../skills/report/SKILL.md) [y](docs/plan.md) [z](./README.md)", ""),
            ("Run ${CLAUDE_PLUGIN_ROOT}/hooks/gaurd.sh.", "warning missing-file:1 did you mean `hooks/guard.sh`?"),
            ("Run \"${CLAUDE_PLUGIN_ROOT}\"/hooks/guard.sh or ${CLAUDE_PLUGIN_ROOT}/hooks/<name>.sh", ""),
        ],
    );
    assert_cases("rules/a.md", &[("[x](../gone.md)", "warning broken-link:1"), ("---\nglobs: *.rs\n---\nx", "")]);
}

#[test]
fn hooks() {
    let hook = |event: &str, matcher: &str, command: &str| {
        format!("{:#}", json!({ "hooks": { event: [{ "matcher": matcher, "hooks": [{ "command": command }] }] } }))
    };
    let matching = |matcher| hook("PreToolUse", matcher, "true");
    let running = |command| hook("Stop", "", command);
    assert_cases(
        "hooks/hooks.json",
        &[
            (hook("PreToolsUse", "", "true"), "error unknown-event:3 did you mean `PreToolUse`?"),
            (hook("SessionStart", "startup|resume", "true"), ""),
            (matching("Edit|Wrte"), "warning unknown-tool:5 did you mean `Write`?"),
            (matching("bash"), "warning unknown-tool:5 did you mean `Bash`?"),
            (matching("Bash(git commit:*)"), "warning unknown-tool:5 write `Bash`"),
            (matching("Edit|apply_patch"), ""),
            (matching("Task(Create|Update)|mcp__.*"), ""),
            (
                running("sh ${CLAUDE_PLUGIN_ROOT}/hooks/guard.py"),
                "error missing-script:8 did you mean `hooks/guard.sh`?",
            ),
            (running("node \"${CLAUDE_PLUGIN_ROOT}/dist/a.js\""), "warning missing-script:8"),
            (running("./hooks/guard.sh"), "warning missing-script:8 start the path"),
            (running("sh \"./hooks/guard.sh\""), "warning missing-script:8 start the path"),
            (running("\"$CLAUDE_PLUGIN_ROOT\"/hooks/guard.sh > ${CLAUDE_PLUGIN_ROOT}/log.txt"), ""),
            (running("[ -f ${CLAUDE_PLUGIN_ROOT}/x.sh ] && ${CLAUDE_PLUGIN_ROOT}/x.sh; ./scripts/own.sh"), ""),
        ],
    );
}

#[test]
fn servers() {
    let server = |entry: Value| format!("{:#}", json!({ "mcpServers": { "db": entry } }));
    assert_cases(
        ".mcp.json",
        &[
            (server(json!({ "command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/a b.js"] })), "error missing-script:6"),
            (server(json!({ "type": "carrier", "url": "https://example.org" })), "warning unusable-entry:3"),
            (
                server(json!({ "command": "sh", "args": ["./hooks/guard.sh"] })),
                "warning missing-script:6 start the path",
            ),
            (server(json!({ "command": "sh", "args": ["./hooks/guard.sh"], "cwd": "." })), ""),
            (server(json!({ "command": "./hooks/guard.sh" })), ""),
            (server(json!({ "command": "db", "disabled": true })), ""),
            (server(json!({ "command": "db", "enabled_tools": ["query"] })), ""),
            (server(json!({ "command": "db", "env": { "API_KEY": "your-key-1", "TOKEN": "${A_TOKEN_1}" } })), ""),
        ],
    );
}

#[test]
fn what_is_filled_in_later_is_not_missing() {
    let sandbox = plugin();
    sandbox.write("pack/.mcp.json", r#"{"db": {"command": "${CLAUDE_PLUGIN_ROOT}/bin/db"}}"#);
    sandbox.write("pack/bin/.gitkeep", "");
    sandbox.write("pack/skills/report/form.md", "# Design: [Title]\n[a](listing.md)");
    sandbox.write("pack/skills/report/notes.md", "[a](TICKET-ID.md)");
    assert_eq!(findings(&sandbox), [""; 0]);
}

#[test]
fn a_literal_secret_in_settings_is_found_and_never_shown() {
    let sandbox = plugin();
    let entry = json!({ "command": "${CLAUDE_PLUGIN_ROOT}/gone", "env": { "DB_PASSWORD": "k3y0fth3team" } });
    sandbox.write("pack/.mcp.json", json!({ "db": entry }).to_string());
    for format in ["text", "json", "sarif", "github"] {
        let run = sandbox.run(&format!("check pack --losses --format {format}")).exits(1).prints("pasted-credential");
        assert!(!run.stdout.contains("k3y0"), "{}", run.stdout);
    }
}

#[test]
fn what_a_manifest_lists_has_to_be_there() {
    assert_cases(".claude-plugin/plugin.json", &[(r#"{"agents": ["./agents/gone.md"]}"#, "warning unknown-item:1")]);
    let marketplace = r#"{"plugins": [{"name": "kit", "source": "./"}, {"name": "b", "source": "./gone"}]}"#;
    assert_cases(".claude-plugin/marketplace.json", &[(marketplace, "warning unknown-item:1")]);
}

#[test]
fn what_only_leaves_out_is_not_unknown() {
    let sandbox = plugin();
    sandbox.write("pack/commands/a.md", "Run /kit:report.");
    sandbox.write("pack/agents/a.md", "---\nname: a\ndescription: d\nskills: [report]\n---\n");
    sandbox.run("check pack --only a --strict").ok();
}

#[test]
fn losses_take_one_line_until_they_are_asked_for_and_are_no_findings() {
    let sandbox = plugin();
    sandbox.write("pack/pack.toml", "harnesses = ['claude-code', 'pi']");
    sandbox.write("pack/hooks/hooks.json", r#"{"hooks": {"Notification": [{"hooks": [{"command": "true"}]}]}}"#);
    let verdict = "Checked pack (1 skill, 2 other items): no findings\n";
    let summary = sandbox.run("check pack --strict").ok().stdout;
    assert_eq!(summary, format!("Items that lose something: 2 in pi; --losses says what\n{verdict}"));
    let lines = "Lost in pi, the hook kit:Notification:1: it is left out, since the harness lacks the event `Notification`\n\
        Lost in pi, the subagent scout: it runs through `gstack spawn`, which lets it only read\n";
    assert_eq!(sandbox.run("check pack --losses").ok().stdout, format!("{lines}{verdict}"));
    let loss = &sandbox.run("check pack --json").json()["losses"][0];
    assert_eq!([&loss["harness"], &loss["kind"], &loss["name"]], ["pi", "agent", "scout"]);
}

#[test]
fn the_cost_counts_every_kind_as_each_harness_gets_it() {
    let sandbox = plugin();
    sandbox.write("pack/commands/go.md", "---\ndescription: Goes.\n---\nGo.");
    sandbox.write("pack/commands/hidden.md", "---\ndescription: d\ndisable-model-invocation: true\n---\nGo.");
    sandbox.write("pack/rules/always.md", "Be brief.\n");
    sandbox.write("pack/rules/rust.md", format!("---\npaths: ['*.rs']\n---\n{}", "Long. ".repeat(500)));
    sandbox.write("pack/.mcp.json", r#"{"db": {"type": "sse", "url": "https://example.org"}}"#);
    let json = sandbox.run("check pack --json").ok().json();
    let of = |harness: &str| json["cost"].as_array().unwrap().iter().find(|cost| cost["harness"] == harness).unwrap();
    let bytes = |harness| {
        ["skills", "commands", "agents", "rules"].map(|kind| of(harness)["kinds"][kind]["bytes"].as_u64().unwrap())
    };
    let wanted = ["reportDoes one thing.", "goGoes.", "scoutLooks.", "Be brief.\n"].map(|text| text.len() as u64);
    assert_eq!(bytes("claude-code"), wanted);
    assert_eq!(of("claude-code")["everyTurn"]["bytes"], wanted.iter().sum::<u64>());
    assert_eq!(bytes("codex")[1], 0);
    assert!((40..200).contains(&bytes("codex")[3]), "a rule for some files is one line there");
    assert_eq!([&of("claude-code")["kinds"]["servers"], &of("codex")["kinds"]["servers"]], [1, 0]);
    sandbox.run("check pack --cost").ok().prints("SUBAGENTS");
}

#[test]
fn the_cost_is_what_list_reports_and_leaves_out_skills_that_the_model_is_not_shown() {
    let sandbox = plugin();
    sandbox.write("pack/pack.toml", "harnesses = ['claude-code', 'pi']");
    sandbox.write("pack/commands/go.md", "---\ndescription: Goes.\n---\nGo.");
    for (name, line) in [("hidden", "disable-model-invocation: true"), ("own", "harnesses: [pi]")] {
        sandbox.write(
            &format!("pack/skills/{name}/SKILL.md"),
            format!("---\nname: {name}\ndescription: D.\n{line}\n---\n"),
        );
    }
    let costs = sandbox.run("check pack --json").ok().json()["cost"].take();
    let report = "reportDoes one thing.".len();
    assert_eq!(
        [&costs[0]["kinds"]["skills"]["bytes"], &costs[1]["kinds"]["skills"]["bytes"]],
        [report, report + "ownD.".len()]
    );
    sandbox.run("install --project --harness claude-code,pi --pack pack").ok();
    let listed = sandbox.run("list --project --json").ok().json()["packs"][0]["everyTurn"].take();
    assert_eq!(listed, json!({ "claude-code": costs[0]["everyTurn"], "pi": costs[1]["everyTurn"] }));
}

#[test]
fn a_plain_packs_cost_has_no_column_for_a_router() {
    let sandbox = Sandbox::new();
    sandbox.write("pack/pack.toml", "harnesses = ['pi']");
    sandbox.skill("pack/a", "");
    let table = "HARNESS  EVERY TURN\npi       16 B, ~4 tokens\n\nChecked pack (1 skill): no findings\n";
    assert_eq!(sandbox.run("check pack --cost").ok().stdout, table);
}

#[test]
fn a_template_that_would_stop_an_install_is_a_finding() {
    let sandbox = plugin();
    sandbox.write("pack/pack.toml", "templates = ['commands/*.md']");
    sandbox.write("pack/commands/a.md", "{{ nothing }}");
    sandbox.run("check pack").exits(1).prints("template-error").prints("1 error");
}

#[test]
fn builds_namesakes_in_two_plugins_fixtures_and_a_dead_link_are_no_findings() {
    let sandbox = Sandbox::new();
    for harness in [".claude", ".agents", ".cursor"] {
        sandbox.skill(&format!("pack/{harness}/skills/a"), harness);
    }
    for name in ["one", "two"] {
        sandbox.write(&format!("pack/{name}/.claude-plugin/plugin.json"), json!({ "name": name }).to_string());
        sandbox.skill(&format!("pack/{name}/skills/setup"), name);
    }
    sandbox.write("pack/tests/fixtures/a/SKILL.md", "no header");
    sandbox.link("pack/skills/dead/SKILL.md", "../../gone.md");
    assert_eq!(findings(&sandbox), [""; 0]);
}

#[test]
fn a_hidden_character_or_a_key_is_an_error_only_where_it_can_do_harm() {
    let mut random = fastrand::Rng::with_seed(5);
    let key = format!("ghp_{}", String::from_iter((0..36).map(|_| random.alphanumeric())));
    let (key, stray, tags) = (key.as_str(), "a\u{200b}b", "a\u{e0041}\u{e0042}");
    assert_cases("skills/report/run.js", &[(stray, ""), (tags, "error hidden-unicode"), (key, "error pasted")]);
    assert_cases("skills/report/a.md", &[(format!("{key}..."), "")]);
    for path in ["vendor/lib.js", "tests/a.py", "scripts/lib.min.js", "scripts/test_a.py"] {
        assert_cases(
            &format!("skills/report/{path}"),
            &[(stray, ""), (tags, "warning hidden"), (key, "warning pasted")],
        );
    }
    assert_cases("skills/report/a.md", &[(stray, "warning hidden"), ("Title \u{200b}\n", ""), (tags, "error hidden")]);
}

#[test]
fn a_header_that_copilot_would_drop_is_found_and_repaired_in_the_copy_or_reported() {
    let sandbox = Sandbox::new();
    let header = |hint: &str, switch: &str| {
        format!("---\nname: a\ndescription: d\nargument-hint: {hint}\ndisable-model-invocation: {switch}\n---\n")
    };
    sandbox.write("pack/a/SKILL.md", header("[file]", "'true'"));
    sandbox.write("pack/b/SKILL.md", format!("---\nname: b\ndescription: {}\n---\n", "d".repeat(1025)));
    let found: Vec<_> = findings(&sandbox).iter().map(|one| one.split(':').next().unwrap().to_owned()).collect();
    assert_eq!(found, ["warning unquoted-value", "warning quoted-boolean", "error long-value"]);
    sandbox.run("install --harness copilot --pack pack").ok().says("in Copilot CLI, the skill b: it does not load");
    assert_eq!(sandbox.read("~/.copilot/skills/a/SKILL.md"), header("\"[file]\"", "true"));
    sandbox.run("check pack --fix");
    assert_eq!(sandbox.read("pack/a/SKILL.md"), header("\"[file]\"", "true"));
}

#[test]
fn a_misnamed_entry_file_never_passes() {
    let sandbox = Sandbox::new();
    sandbox.write("docs/skill.md", "# How to write one");
    sandbox.run("check --strict").ok().prints("Checked g");
    sandbox.write("a/skill.md", skill_text("a", ""));
    sandbox.run("check --strict").exits(2).says("a/skill.md is left out");
    sandbox.skill("b", "");
    sandbox.run("check --strict").exits(1).prints("misnamed-entry").prints("1 error");
}

#[test]
fn a_fault_that_stops_an_install_cannot_be_silenced() {
    assert_cases(
        "pack.toml",
        &[("[rules]\nduplicate-name = 'off'", "warning invalid-config"), ("[rules]\nunknown-tool = 'off'", "")],
    );
}

#[test]
fn items_that_lie_where_none_are_read() {
    let page = "---\ndescription: Ships it.\n---\nShip it.\n";
    for (path, text, wanted) in [
        ("command/ship.md", page, Some("commands")),
        ("mcp.json", "{}", Some(".mcp.json")),
        ("hooks.json", "{}", Some("hooks/hooks.json")),
        ("skills/ship.md", page, Some("skills/ship/SKILL.md")),
        ("skills/README.md", page, None),
        ("skills/notes.md", "Notes.\n", None),
        ("command/main.go", "", None),
        // The plugin has an `agents` folder too, so this one is for something else.
        ("agent/ship.md", page, None),
    ] {
        let sandbox = plugin();
        sandbox.write(&format!("pack/{path}"), text);
        let wanted = wanted.map(|place| format!("warning misplaced-item:1 move it to `{place}`"));
        assert_eq!(findings(&sandbox), Vec::from_iter(wanted), "{path}");
    }
    let sandbox = plugin();
    sandbox.write("pack/.claude-plugin/plugin.json", r#"{"name": "kit", "commands": "./command"}"#);
    sandbox.write("pack/command/ship.md", page);
    assert_eq!(findings(&sandbox), [""; 0]);
}
