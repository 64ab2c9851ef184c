//! Each kind of file, nested deeply or repeating itself: it is read within the limits of `docs/limits.md`, or refused by name.

use g_stack::limits;
use serde_json::{Map, Value, json};

use crate::limits::capped;
use crate::support::{Sandbox, skill_text};

const INSTALL: &str = "install --project --harness claude-code,codex --pack ../kit --trust --dry-run";
const CHECK: &str = "check ../kit";
const EVALS: &str = "test ../kit --evals --dry-run --harness claude-code";

/// A plugin with a hook, a server and a rule, so that an install reads every kind of shared file.
fn with_file(path: &str, text: &str) -> Sandbox {
    let sandbox = Sandbox::with_kit(&[
        ("pack.toml", "harnesses = ['claude-code', 'codex']"),
        (".mcp.json", r#"{"db": {"command": "db"}}"#),
        ("hooks/hooks.json", &hooks("", 1).to_string()),
        ("rules/brief.md", "Be brief.\n"),
    ]);
    sandbox.write(path, text);
    sandbox
}

fn hooks(matcher: &str, count: usize) -> Value {
    let handlers: Vec<_> = (0..count).map(|number| json!({ "command": format!("true {number}") })).collect();
    json!({ "hooks": { "PreToolUse": [{ "matcher": matcher, "hooks": handlers }] } })
}

fn servers(count: usize) -> Value {
    let servers: Map<_, _> = (0..count).map(|number| (format!("s{number}"), json!({ "command": "a" }))).collect();
    json!({ "mcpServers": servers })
}

fn repeated(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

#[track_caller]
fn assert_refused(path: &str, text: &str, line: &str, cause: &str) {
    let run = capped(&with_file(path, text), line);
    let printed = run.stdout + &run.stderr;
    assert!(matches!(run.code, Some(1 | 2)), "{path}: {:?} {printed:.500}", run.code);
    assert!(printed.contains(cause), "{path}: {printed:.500}");
}

#[test]
fn nesting_is_read_up_to_its_limit_and_refused_past_it() {
    let lists = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    let json = |depth: usize| format!(r#"{{"name": "kit", "evals": [], "a": {}}}"#, lists(depth - 1));
    let toml = |depth: usize| format!("a = {}", lists(depth));
    let config = |depth: usize| format!("[vars]\n{}", toml(depth));
    type Nested<'a> = &'a dyn Fn(usize) -> String;
    let files: [(&str, Nested, &str, usize); _] = [
        ("../kit/.claude-plugin/plugin.json", &json, INSTALL, limits::JSON_DEPTH),
        ("../kit/.claude-plugin/marketplace.json", &json, INSTALL, limits::JSON_DEPTH),
        (".claude/settings.json", &json, INSTALL, limits::JSON_WITH_COMMENTS_DEPTH),
        (".claude/settings.json", &json, "import --project --dry-run", limits::JSON_WITH_COMMENTS_DEPTH),
        ("../kit/evals/evals.json", &json, EVALS, limits::JSON_WITH_COMMENTS_DEPTH),
        (".codex/config.toml", &toml, INSTALL, limits::TOML_DEPTH),
        ("g-stack.toml", &config, INSTALL, limits::TOML_DEPTH),
    ];
    for (path, nested, line, limit) in files {
        for depth in [limit, limit + 1, 100_000] {
            let run = capped(&with_file(path, &nested(depth)), line);
            let printed = run.stdout + &run.stderr;
            assert!(matches!(run.code, Some(0..=2)), "{path}, {depth}: {printed:.500}");
            let is_refused = printed.contains(&format!("nested deeper than the limit of {limit} levels"));
            assert_eq!(is_refused, depth > limit, "{path}, {depth}: {printed:.500}");
        }
    }
    let originals = format!(r#"{{"version": 1, "originals": [{{"places": [{{"value": {}"#, lists(100_000));
    assert_refused(".g-stack/originals.json", &originals, INSTALL, "limit of 127 levels");
}

#[test]
fn a_plugins_entries_are_bounded() {
    let (too_many, long) = ("limit of 1000 hooks and MCP servers", "a".repeat(70_000));
    let sharers = vec![json!({ "name": "a", "source": "./" }); limits::PLUGINS_IN_A_FOLDER + 1];
    for (path, document, cause) in [
        (".mcp.json", servers(30_000), too_many),
        (".mcp.json", servers(limits::PLUGIN_ENTRIES), too_many),
        (".mcp.json", json!({ "db": { "command": long } }), "`db` is larger than the limit of 64 KiB"),
        ("hooks/hooks.json", hooks(&"a".repeat(16_000), 30_000), too_many),
        ("hooks/hooks.json", hooks(&long, 1), "a matcher is larger than the limit of 16 KiB"),
        ("hooks/hooks.json", json!({ "Stop": [{ "hooks": [{ "command": long }] }] }), "limit of 64 KiB"),
        (".claude-plugin/marketplace.json", json!({ "plugins": sharers }), "limit of 1000 plugins in one folder"),
    ] {
        for line in [INSTALL, CHECK] {
            assert_refused(&format!("../kit/{path}"), &document.to_string(), line, cause);
        }
    }
    capped(&with_file("../kit/.mcp.json", &servers(limits::PLUGIN_ENTRIES - 1).to_string()), INSTALL).ok();
}

#[test]
fn import_writes_no_pack_that_is_past_a_limit() {
    let server = |entry: Value| json!({ "mcpServers": { "db": entry } }).to_string();
    let mut large = servers(20);
    for entry in large["mcpServers"].as_object_mut().unwrap().values_mut() {
        entry["args"] = json!(["a".repeat(60_000)]);
    }
    let deep = |lists: usize| {
        server(json!({ "command": "db", "a": null })).replace("null", &("[".repeat(lists) + &"]".repeat(lists)))
    };
    for (path, text, cause) in [
        (".mcp.json", servers(limits::PLUGIN_ENTRIES + 1).to_string(), "limit of 1000 hooks and MCP servers"),
        (".mcp.json", server(json!({ "command": "a".repeat(70_000) })), "limit of 64 KiB"),
        (".mcp.json", large.to_string(), "limit of 1 MiB"),
        (".mcp.json", deep(limits::JSON_DEPTH - 1), "limit of 127 levels"),
        (".claude/settings.json", hooks(&"a".repeat(20_000), 1).to_string(), "limit of 16 KiB"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(path, text);
        sandbox.run("import --project").exits(2).says(cause);
        assert!(!sandbox.exists(".g-stack/pack"), "{cause}");
    }
    let sandbox = Sandbox::new();
    sandbox.write(".mcp.json", deep(200));
    sandbox.run("import --project").ok().prints("db (.mcp.json): it is nested deeper than the limit of 127 levels");
}

#[test]
fn patterns_are_bounded() {
    let case = |grader: Value| json!({ "prompt": "Go.", "graders": [grader] }).to_string();
    let long = "?*".repeat(200_000);
    assert_refused("../kit/pack.toml", &format!("skip = ['{long}']"), INSTALL, "limit of 16 KiB");
    let many = repeated(30, |number| format!("'{number}{}',", &long[..16_000]));
    let run = with_file("../kit/pack.toml", &format!("skip = [{many}]")).run(INSTALL);
    run.exits(2).says("limit of 10 MiB");
    for grader in [json!({ "type": "file_exists", "path": long }), json!({ "type": "regex", "pattern": long })] {
        assert_refused("../kit/evals/a/case.yaml", &case(grader), EVALS, "limit of 16 KiB");
    }
    for grader in [
        json!({ "type": "file_exists", "path": long[..16_000] }),
        json!({ "type": "regex", "pattern": "a|".repeat(8_000) }),
    ] {
        capped(&with_file("../kit/evals/a/case.yaml", &case(grader)), EVALS).ok();
    }
}

/// If the work for each repeat grew with their number, these would use up the memory or the minute that they get.
#[test]
fn what_repeats_itself_is_read() {
    let tools = json!({ "prompt": "Go.", "allowed_tools": Vec::from_iter((0..90_000).map(|number| format!("T{number}"))), "graders": [{ "type": "regex", "pattern": "a" }] });
    for (path, text, line) in [
        ("CLAUDE.md", "@CLAUDE.md ".repeat(10_000), INSTALL),
        (
            "AGENTS.md",
            repeated(100_000, |number| format!("<!-- gstack:begin {number} -->\n<!-- gstack:end {number} -->\n")),
            INSTALL,
        ),
        ("../kit/.claude-plugin/plugin.json", json!({ "rules": vec!["rules"; 50_000] }).to_string(), INSTALL),
        ("../kit/skills/base/SKILL.md", skill_text("base", &"a\u{200b}".repeat(100_000)), CHECK),
        ("../kit/evals/a/case.yaml", tools.to_string(), EVALS),
    ] {
        capped(&with_file(path, &text), line).ok();
    }
}
