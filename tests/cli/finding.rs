//! Finding the pack in a repository: marketplaces, plugins, harnesses' own folders, copies and names.

use camino::Utf8PathBuf;
use g_stack::files::FileCache;
use g_stack::pack::{Body, Content, LoadOptions, Origin, Pack};
use serde_json::{Value, json};

use crate::support::{Run, Sandbox, skill_text};

fn install(sandbox: &Sandbox, flags: &str) -> Run {
    sandbox.run(&format!("install --project --harness claude-code --pack ../src {flags}"))
}

fn skills(sandbox: &Sandbox) -> String {
    let files = sandbox.files(".claude/skills").into_keys();
    Vec::from_iter(files.filter_map(|path| Some(path.strip_suffix("/SKILL.md")?.to_owned()))).join(" ")
}

fn write(sandbox: &Sandbox, path: &str, content: impl ToString) {
    sandbox.write(&format!("../src/{path}"), content.to_string());
}

fn marketplace(sandbox: &Sandbox, plugins: Value) {
    write(sandbox, ".claude-plugin/marketplace.json", json!({"name": "market", "plugins": plugins}));
}

fn two_plugins() -> Sandbox {
    let sandbox = Sandbox::new();
    marketplace(&sandbox, json!([{"name": "one", "source": "./one"}, {"name": "two", "source": "./two"}]));
    sandbox.skill("../src/one/skills/setup", "first");
    sandbox.skill("../src/two/skills/setup", "second");
    sandbox
}

fn on_start(command: &str) -> Value {
    json!({"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]})
}

/// The items that the loader hands to every harness's translation, each as its kind, its name and what it says.
fn items(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let root = Utf8PathBuf::try_from(sandbox.path(folder)).unwrap();
    // As a fetched pack, it is loaded without a look at this machine's git settings.
    let cache = FileCache::empty();
    let pack = Pack::load(Some(&root), &LoadOptions { origin: Origin::Fetched, ..LoadOptions::new(&cache) }).unwrap();
    assert_eq!(pack.faults.iter().map(|fault| &fault.message).next(), None);
    let Content::Plain(collection) = pack.content else { panic!("a router pack") };
    let mut lines = Vec::new();
    for item in &collection.items {
        let says = match &item.body {
            Body::Command(page) | Body::Agent(page) | Body::Rule(page) => {
                String::from_utf8_lossy(&page.bytes().unwrap()).replace('\n', "|")
            }
            Body::McpServer(server) => server.to_string(),
            Body::Hook(hook) => hook.handler["command"].as_str().unwrap().into(),
        };
        lines.push(format!("{} {}: {says}", item.kind().noun(), item.name));
    }
    lines
}

#[test]
fn a_manifest_replaces_commands_and_agents_and_adds_skills_hooks_and_servers() {
    let sandbox = Sandbox::new();
    let manifest = json!({
        "name": "kit",
        "skills": "./extra/",
        "commands": {"about": {"content": "About.", "argumentHint": "[x]"}},
        "agents": ["./crew/file.md", "./crew/plain.md", "./gone.md"],
        "hooks": ["./hooks/hooks.json", on_start("inline")],
        "mcpServers": {"db": {"command": "new"}},
    });
    write(&sandbox, ".claude-plugin/plugin.json", format!("\u{feff}{manifest}\r\n"));
    for skill in ["skills/a", "extra/b", "drafts/c", ".claude/skills/d"] {
        sandbox.skill(&format!("../src/{skill}"), "");
    }
    for page in ["commands/no.md", "agents/no.md", ".claude/commands/no.md", "rules/README.md", "rules/go/style.md"] {
        write(&sandbox, page, "Text.");
    }
    write(&sandbox, "crew/file.md", "---\nname: scout\n---\n");
    write(&sandbox, "crew/plain.md", "Plain.");
    write(&sandbox, "hooks/hooks.json", json!({"hooks": on_start("default")}));
    write(&sandbox, ".claude/settings.json", json!({"hooks": on_start("for contributors")}));
    write(&sandbox, ".mcp.json", json!({"db": {"command": "old"}}));
    let expected = [
        "command about: ---|argument-hint: \"[x]\"|---|About.",
        "subagent scout: ---|name: scout|---|",
        "subagent plain: Plain.",
        "rule go:style: Text.",
        r#"MCP server db: {"command":"new"}"#,
        "hook kit:SessionStart:1: default",
        "hook kit:SessionStart:2: inline",
    ];
    assert_eq!(items(&sandbox, "../src"), expected);
    install(&sandbox, "").ok().says("unless --only names them: c, d").says("kit: `./gone.md` is left out");
    assert_eq!(skills(&sandbox), "a b");
}

#[test]
fn a_marketplace_installs_what_it_lists_and_names_the_rest() {
    let sandbox = Sandbox::new();
    let plugins = json!([
        {"name": "some", "source": "./", "strict": false, "skills": ["./skills/a"]},
        {"name": "bare", "source": "./bare", "commands": "./more"},
        {"name": "far", "source": {"source": "github", "repo": "o/r"}},
        {"name": "out", "source": "../outside"},
    ]);
    marketplace(&sandbox, plugins);
    for skill in ["src/skills/a", "src/skills/b", "outside/skills/c"] {
        sandbox.skill(&format!("../{skill}"), "");
    }
    write(&sandbox, "bare/commands/go.md", "Go.");
    write(&sandbox, "bare/more/stop.md", "Stop.");
    assert_eq!(items(&sandbox, "../src"), ["command go: Go.", "command stop: Stop."]);
    install(&sandbox, "").ok().says("from other repositories are left out: far").says("the plugin `out` is left out");
    assert_eq!(skills(&sandbox), "a");
    install(&sandbox, "--only b,bare").ok();
    assert_eq!(skills(&sandbox), "b");
    sandbox.run("check ../src/bare").exits(2).says("without a plugin manifest or a pack.toml");
    write(&sandbox, "bare/pack.toml", "");
    sandbox.run("check ../src/bare").ok().prints("(0 skills, 1 other item)");
}

#[test]
fn a_prefix_never_gives_a_name_that_is_taken() {
    let sandbox = two_plugins();
    let long = "x".repeat(61);
    for (plugin, name) in [("two", "one-setup"), ("two", "one-setup-2"), ("one", "two-setup")] {
        sandbox.skill(&format!("../src/{plugin}/skills/{name}"), "");
    }
    for plugin in ["one", "two"] {
        write(&sandbox, &format!("{plugin}/commands/go.md"), plugin);
        // With a prefix, these are cut to the same name.
        for end in ["a", "b"] {
            sandbox.skill(&format!("../src/{plugin}/skills/{long}{end}"), plugin);
        }
    }
    write(&sandbox, "two/commands/one-go.md", "own");

    install(&sandbox, "").ok();
    let (cut, shorter) = (&long[..60], &long[..58]);
    let expected = format!(
        "one-setup-2 one-setup-3 one-setup one-{shorter}-2 one-{cut} two-setup-2 two-setup two-{shorter}-2 two-{cut}"
    );
    assert_eq!(skills(&sandbox), expected);
    assert_eq!(sandbox.read(".claude/skills/one-setup-3/SKILL.md"), skill_text("\"one-setup-3\"", "first"));
    let mut commands = items(&sandbox, "../src");
    commands.sort();
    assert_eq!(commands, ["command one-go-2: one", "command one-go: own", "command two-go: two"]);
}

#[test]
fn namesakes_get_their_plugins_name_and_equal_ones_become_one() {
    let sandbox = two_plugins();
    for plugin in ["one", "two"] {
        sandbox.skill(&format!("../src/{plugin}/skills/same"), "");
        write(&sandbox, &format!("{plugin}/commands/differs.md"), plugin);
        write(&sandbox, &format!("{plugin}/commands/equal.md"), "Equal.");
        write(&sandbox, &format!("{plugin}/commands/rooted.md"), "${CLAUDE_PLUGIN_ROOT}");
    }
    let expected = [
        "command one-differs: one",
        "command equal: Equal.",
        "command one-rooted: ${CLAUDE_PLUGIN_ROOT}",
        "command two-differs: two",
        "command two-rooted: ${CLAUDE_PLUGIN_ROOT}",
    ];
    assert_eq!(items(&sandbox, "../src"), expected);
    sandbox.run("check ../src --strict").ok();
    install(&sandbox, "").ok();
    assert_eq!(skills(&sandbox), "one-setup same two-setup");
    assert_eq!(sandbox.read(".claude/skills/two-setup/SKILL.md"), skill_text("\"two-setup\"", "second"));
    for (flags, installed) in
        [("--only two", "same setup"), ("--skip one:setup", "same setup"), ("--only one-setup", "setup")]
    {
        install(&sandbox, flags).ok();
        assert_eq!(skills(&sandbox), installed, "{flags}");
    }
}

#[test]
fn skills_that_fall_back_on_one_folder_name_are_told_apart_by_their_headers() {
    let sandbox = Sandbox::new();
    for topic in ["chat", "video"] {
        write(&sandbox, &format!("{topic}/web/SKILL.md"), skill_text(&format!("{topic}/web"), ""));
    }
    install(&sandbox, "").ok();
    assert_eq!(skills(&sandbox), "chat-web video-web");
}

#[test]
fn rename_settles_a_conflict_between_packs() {
    let sandbox = Sandbox::new();
    sandbox.skill("one/a", "first");
    sandbox.skill("two/a", "second");
    let declare = |rename: &str| {
        let packs = format!("[{{ source = 'one' }}, {{ source = 'two', rename = {{ {rename} }} }}]");
        sandbox.write("g-stack.toml", format!("[install]\nharnesses = ['claude-code']\npacks = {packs}"));
    };
    declare("");
    sandbox.run("install").exits(1);
    declare("a = '../b'");
    sandbox.run("install").exits(2).says("`../b` cannot be a name");
    declare("a = 'b', typo = 'c'");
    sandbox.run("install").ok().says("nothing that is installed is named `typo`");
    assert_eq!(sandbox.read(".claude/skills/b/SKILL.md"), skill_text("\"b\"", "second"));
    sandbox.run_unchanging("status", 0);
}

#[test]
fn each_harness_gets_its_own_build_of_a_skill() {
    let sandbox = Sandbox::new();
    marketplace(&sandbox, json!([{"name": "kit", "source": "./plugin"}]));
    for folder in ["plugin", ".claude", ".agents", ".cursor", ".unknown"] {
        sandbox.skill(&format!("../src/{folder}/skills/a"), folder);
    }
    for fallback in ["plugin", ".agents"] {
        for (harness, root, build) in [
            ("claude-code", ".claude", ".claude"),
            ("codex", ".codex", ".agents"),
            ("cursor", ".cursor", ".cursor"),
            ("gigacode", ".gigacode", fallback),
        ] {
            sandbox.run(&format!("install --project --harness {harness} --pack ../src")).ok().prints("(1 skill)");
            assert_eq!(sandbox.read(&format!("{root}/skills/a/SKILL.md")), skill_text("a", build), "{harness}");
            sandbox.run("uninstall --project").ok();
        }
        if fallback == "plugin" {
            sandbox.remove("../src/plugin");
            sandbox.remove("../src/.claude-plugin");
        }
    }
}

#[test]
fn a_link_to_a_skills_entry_file_is_no_build_of_it() {
    let sandbox = two_plugins();
    sandbox.skill("../src/one/skills/a", "");
    write(&sandbox, "one/skills/a/notes.md", "");
    for (link, skill) in [("a", "one/skills/a"), ("setup", "two/skills/setup"), ("gone", "gone")] {
        sandbox.link(&format!("../src/.claude/skills/{link}/SKILL.md"), format!("../../../{skill}/SKILL.md"));
    }
    assert_eq!(install(&sandbox, "").ok().stderr, "");
    assert_eq!(skills(&sandbox), "a one-setup two-setup");
    assert!(sandbox.exists(".claude/skills/a/notes.md"));
}

#[test]
fn a_second_copy_of_a_plugin_is_left_out() {
    let sandbox = Sandbox::new();
    for (folder, manifest) in [("dist/cursor", ".cursor-plugin"), ("plugin", ".claude-plugin")] {
        write(&sandbox, &format!("{folder}/{manifest}/plugin.json"), json!({"name": "kit"}));
        write(&sandbox, &format!("{folder}/commands/go.md"), folder);
        sandbox.skill(&format!("../src/{folder}/skills/a"), folder);
    }
    assert_eq!(items(&sandbox, "../src"), ["command go: plugin"]);
    install(&sandbox, "").ok().says("dist/cursor is left out: it is a second plugin named `kit`");
    assert_eq!(sandbox.read(".claude/skills/a/SKILL.md"), skill_text("a", "plugin"));
}

#[test]
fn a_description_may_run_on_over_unindented_lines_but_never_over_a_limit() {
    let sandbox = Sandbox::new();
    write(&sandbox, "pack.toml", "");
    let agent =
        |limit: &str| format!("---\ndescription: Such as:\n\n<example>\nuser: \"hi\"\n</example>\n{limit}\n---\nBody");
    write(&sandbox, "agents/a.md", agent("tools: Read"));
    let mended =
        r#"subagent a: ---|description: "Such as:\n\n<example>\nuser: \"hi\"\n</example>"|tools: Read|---|Body"#;
    assert_eq!(items(&sandbox, "../src"), [mended]);
    for limit in ["  tools: Read", "tools:Read", "Tools: Read", "tools：Read", "tools = Read"] {
        write(&sandbox, "agents/a.md", agent(limit));
        install(&sandbox, "").exits(2).says("the header is not valid YAML");
    }
}

#[test]
fn a_page_that_would_be_misread_or_missed_is_left_out_with_the_cause() {
    let agent = "---\nname: a\ntools: Read\n---\nBody\n";
    let buried = "agents/a.md is left out: its header is not at the start of the file";
    for (path, content, note) in [
        ("agents/a.md", format!("```markdown\n{agent}```\n"), buried),
        ("agents/a.md", format!("# Title\r\n\r\n{}", agent.replace('\n', "\r\n")), buried),
        ("agents/a.md.txt", agent.into(), "agents/a.md.txt is left out: remove .txt from its name"),
    ] {
        let sandbox = Sandbox::new();
        write(&sandbox, "pack.toml", "");
        write(&sandbox, "agents/plain.md", "One\n\n---\n\nTwo\n");
        write(&sandbox, "agents/notes.txt", "Notes");
        write(&sandbox, path, content);
        let run = sandbox.run("install --project --harness claude-code --pack ../src").ok();
        assert_eq!(run.stderr, format!("note: src: {note}\n"));
        assert_eq!(Vec::from_iter(sandbox.files(".claude/agents").into_keys()), ["plain.md"]);
    }
}

#[test]
fn fixtures_and_internal_skills_are_left_out_unless_named() {
    let sandbox = Sandbox::new();
    for skill in ["skills/a", "skills/test/unit", "tests/fixtures/valid", "skills/a/evals/fixtures/a"] {
        sandbox.skill(&format!("../src/{skill}"), skill);
    }
    write(&sandbox, "tests/fixtures/broken/SKILL.md", "---\nnever closed");
    write(&sandbox, "tests/fixtures/.claude-plugin/plugin.json", "{");
    write(&sandbox, "skills/secret/SKILL.md", "---\nname: secret\ndescription: S\nmetadata:\n  internal: true\n---\n");
    for (flags, installed) in [("", "a unit"), ("--only a,secret,valid", "a secret valid"), ("--only *", "a unit")] {
        install(&sandbox, flags).ok();
        assert_eq!(skills(&sandbox), installed, "{flags}");
    }
}

#[test]
fn bad_input_names_its_item_and_the_skip_that_installs_the_rest() {
    for (path, content, cause, skip) in [
        ("two/agents/x.md", "---\nnever closed", "two/agents/x.md", "two/agents/x.md"),
        ("two/rules/x.md", "----\npaths: src/**\n----\n", "the header's first line is not `---`", "two/rules/x.md"),
        (
            "two/hooks/hooks.json",
            r#"{"hooks": {"preToolUse": [{"hooks": [{"command": "guard"}]}]}}"#,
            "write `preToolUse` as `PreToolUse`",
            "two/hooks/hooks.json",
        ),
        (
            "two/hooks/hooks.json",
            r#"{"hooks": {"PreToolUse": [{"matcher": ["Bash"], "hooks": [{"command": "guard"}]}]}}"#,
            "a `matcher` of `PreToolUse` is not one text",
            "two/hooks/hooks.json",
        ),
        ("two/hooks/hooks.json", "{", "is not valid JSON", "two/hooks/hooks.json"),
        (
            "two/hooks/hooks.json",
            r#"{"hooks": {"Stop": [{"hooks": [{}]}]}}"#,
            "has no `command`",
            "two/hooks/hooks.json",
        ),
        ("two/.mcp.json", r#"{"db": {"token": "hunter2"}}"#, "the MCP server `db` needs", "two/.mcp.json"),
        ("two/.claude-plugin/plugin.json", "[]", "is not a JSON object", "two"),
        ("two/skills/x/SKILL.md", "---\nnever closed", "two/skills/x/SKILL.md", "two/skills/x"),
    ] {
        let sandbox = two_plugins();
        write(&sandbox, path, content);
        let run = install(&sandbox, "").exits(2).says(cause).says(&format!("`--skip {skip}`"));
        assert!(!run.stderr.contains("hunter2"), "{}", run.stderr);
        install(&sandbox, &format!("--skip {skip}")).ok();
    }
}

#[test]
fn a_harnesss_own_folder_counts_only_where_nothing_else_is_published() {
    let sandbox = Sandbox::new();
    write(&sandbox, ".claude/commands/git/ship.md", "Ship.");
    write(&sandbox, ".claude/hooks/go.sh", "");
    let command = r#""$CLAUDE_PROJECT_DIR"/.claude/hooks/go.sh .claude/absent"#;
    write(&sandbox, ".claude/settings.json", json!({"model": "opus", "hooks": on_start(command)}));
    let expected =
        ["command git:ship: Ship.", r#"hook NAME:SessionStart:1: "${CLAUDE_PLUGIN_ROOT}"/hooks/go.sh .claude/absent"#];
    assert_eq!(items(&sandbox, "../src"), expected.map(|line| line.replace("NAME", "src")));
    sandbox.skill("../src/skills/a", "");
    assert_eq!(items(&sandbox, "../src"), [""; 0]);
    assert_eq!(items(&sandbox, "../src/.claude"), expected.map(|line| line.replace("NAME", "claude")));
}

#[test]
fn a_projects_own_folder_is_left_as_it_is_and_does_not_pass_on_what_gstack_wrote() {
    let sandbox = Sandbox::new();
    let settings = json!({"hooks": on_start("sh .claude/go.sh")}).to_string();
    sandbox.write(".claude/settings.json", &settings);
    sandbox.write(".claude/go.sh", "");
    sandbox.write(".claude/commands/own.md", "Own.");
    sandbox.run("install --project --harness claude-code,gemini --pack .claude --trust").ok();
    assert_eq!(sandbox.read(".claude/settings.json"), settings);
    assert!(sandbox.exists(".gemini/commands/own.toml"));
    write(&sandbox, "pack.toml", "");
    write(&sandbox, "commands/other.md", "Other.");
    write(&sandbox, "hooks/hooks.json", json!({"hooks": on_start("echo other")}));
    install(&sandbox, "--pack g --trust").ok();
    assert!(sandbox.read(".claude/settings.json").contains("echo other"));
    sandbox.run_unchanging("status --project", 0);
    sandbox.run("check .claude").ok().prints("(0 skills, 2 other items)");
    sandbox.run("check").ok().prints("Checked g");
}

#[test]
fn a_hook_takes_along_only_the_scripts_of_a_harnesss_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.claude/settings.json", json!({"hooks": on_start("sh ~/.claude/bin/go.sh")}).to_string());
    for file in ["bin/go.sh", "hooks/lib.sh", ".credentials.json", "history.jsonl", "projects/a/session.jsonl"] {
        sandbox.write(&format!("~/.claude/{file}"), format!("from home: {file}"));
    }
    sandbox.write("~/.claude/plugins/cache/p/.claude-plugin/plugin.json", "{}");
    sandbox.run("install --project --harness gemini --pack ../home/.claude --trust").ok();
    let texts = sandbox.files(".gemini").into_values().map(|bytes| String::from_utf8(bytes).unwrap());
    let copied = Vec::from_iter(texts.filter(|text| text.starts_with("from home")));
    assert_eq!(copied, ["from home: bin/go.sh", "from home: hooks/lib.sh"]);
}

#[test]
fn cursors_formats_become_the_same_items() {
    let sandbox = Sandbox::new();
    write(&sandbox, ".cursor-plugin/plugin.json", json!({"name": "kit"}));
    write(&sandbox, "rules/always.mdc", "---\nglobs: *.rs\nalwaysApply: true\n---\nA");
    write(&sandbox, "rules/asked.mdc", "---\ndescription: D\nglobs:\nalwaysApply: false\n---\nB");
    write(&sandbox, "rules/scoped.mdc", "---\r\nglobs: **/*.{ts,tsx},docs/**\r\n---\r\nC");
    write(&sandbox, "mcp.json", json!({"mcpServers": {"db": {"url": "${env:DB}"}}}));
    write(&sandbox, "hooks/stop.sh", "");
    let hooks = json!({"stop": [{"command": "./hooks/stop.sh"}], "afterAgentThought": [{"command": "true"}]});
    write(&sandbox, "hooks/hooks.json", json!({"version": 1, "hooks": hooks}));
    let expected = [
        "rule always: A",
        "command asked: ---|description: \"D\"|---|B",
        r#"rule scoped: ---|paths: ["**/*.{ts,tsx}","docs/**"]|---|C"#,
        r#"MCP server db: {"url":"${DB}","type":"http"}"#,
        "hook kit:Stop:1: ${CLAUDE_PLUGIN_ROOT}/hooks/stop.sh",
    ];
    assert_eq!(items(&sandbox, "../src"), expected);
    install(&sandbox, "").ok().says("kit: hooks for `afterAgentThought` are left out");
}

#[test]
fn each_distinct_skill_of_any_marketplace_installs_exactly_once() {
    for seed in 0..12 {
        let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(seed));
        let plugins = ["p", "q", "r"];
        marketplace(&sandbox, plugins.iter().map(|name| json!({"name": name, "source": name})).collect());
        let mut bodies = std::collections::BTreeSet::new();
        for (plugin, name) in plugins.iter().flat_map(|plugin| ["a", "b", "c"].map(|name| (plugin, name))) {
            let body = format!("{name}{}", random.u8(0..3));
            sandbox.skill(&format!("../src/{plugin}/skills/{name}"), &body);
            bodies.insert(body);
        }
        install(&sandbox, "").ok();
        let last_line = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap().lines().last().unwrap().to_owned();
        let mut installed = Vec::from_iter(sandbox.files(".claude/skills").into_values().map(last_line));
        installed.sort();
        assert_eq!(installed, Vec::from_iter(bodies), "seed {seed}");
    }
}
