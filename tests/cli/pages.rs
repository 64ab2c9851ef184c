//! Commands, subagents and rules in each harness.

use crate::support::Sandbox;
use crate::support::plugin::FIVE;

/// What a harness loses, as `name: what`.
fn losses(run: &crate::support::Run, harness: &str) -> Vec<String> {
    let json = run.json();
    let own = json["losses"].as_array().unwrap().iter().filter(|loss| loss["harness"] == harness);
    own.map(|loss| format!("{}: {}", loss["name"].as_str().unwrap(), loss["what"].as_str().unwrap())).collect()
}

fn gemini_prompt(sandbox: &Sandbox, name: &str) -> String {
    let file: toml::Table = toml::from_str(&sandbox.read(&format!(".gemini/commands/{name}.toml"))).unwrap();
    file["prompt"].as_str().unwrap().into()
}

#[test]
fn a_command_takes_each_harnesss_shape() {
    let source = "---\ndescription: Ship it\nargument-hint: [env]\nmodel: sonnet\n---\nShip $ARGUMENTS.\n";
    let sandbox = Sandbox::with_kit(&[("commands/ops/ship.md", source)]);
    let run = sandbox.install_kit(FIVE, "--json").ok();
    assert_eq!(sandbox.read(".claude/commands/ops/ship.md"), source.replace("[env]", "\"[env]\""));
    assert_eq!(
        sandbox.read(".gemini/commands/ops/ship.toml"),
        "description = \"Ship it\"\nprompt = \"\"\"\nShip {{args}}.\n\"\"\"\n"
    );
    assert_eq!(
        sandbox.read(".opencode/commands/ops:ship.md"),
        "---\ndescription: \"Ship it\"\n---\nShip $ARGUMENTS.\n"
    );
    assert_eq!(
        sandbox.read(".pi/prompts/ops:ship.md"),
        "---\nargument-hint: \"[env]\"\ndescription: \"Ship it\"\n---\nShip $ARGUMENTS.\n"
    );
    let skill = "---\nname: \"ops-ship\"\ndescription: \"Ship it\"\ndisable-model-invocation: true\n---\nShip <arguments>.\n\n\
        The arguments are what the user wrote after this skill's name.\n";
    assert_eq!(sandbox.read(".codex/skills/ops-ship/SKILL.md"), skill);
    assert!(sandbox.read(".codex/skills/ops-ship/agents/openai.yaml").contains("allow_implicit_invocation: false"));
    assert_eq!(losses(&run, "claude-code"), [""; 0]);
    assert_eq!(
        losses(&run, "opencode"),
        ["ops:ship: `argument-hint` has no effect", "ops:ship: `model` has no effect"]
    );
    sandbox.run_unchanging("status --project", 0);
    sandbox.run("uninstall --project").ok();
    assert_eq!(
        Vec::from_iter(
            sandbox.files("").into_keys().filter(|path| !path.starts_with(".g") || path.starts_with(".gemini"))
        ),
        [""; 0]
    );
}

#[test]
fn a_commands_arguments_and_shell_keep_their_meaning() {
    for (source, pi, opencode, gemini) in [
        ("Go.\n", "Go.\n\n$ARGUMENTS\n", "Go.\n", "Go.\n"),
        (
            "$0 to $ARGUMENTS[1]\n",
            "$1 to $2\n",
            "$1 to $2\n",
            "<argument 1> to <argument 2>\n\nThe arguments: {{args}}\n",
        ),
        (
            "$ARGUMENTS costs $100 `awk $1`\n",
            "$ARGUMENTS costs $ 100 `awk $1`\n",
            "$ARGUMENTS costs $ 100 `awk $1`\n",
            "{{args}} costs $100 `awk $1`\n",
        ),
        (
            "$ARGUMENTS !`git log HEAD@{1}` `todo!` `x`\n",
            "$ARGUMENTS (run `git log HEAD@{1}` first, and use its output here) `todo!` `x`\n",
            "$ARGUMENTS (run `git log HEAD@{1}` first, and use its output here) `todo! ` `x`\n",
            "{{args}} (run `git log HEAD@\\{1}` first, and use its output here) `todo!` `x`\n",
        ),
    ] {
        let sandbox = Sandbox::with_kit(&[("commands/c.md", source)]);
        sandbox.install_kit(FIVE, "").ok();
        let got =
            [sandbox.read(".pi/prompts/c.md"), sandbox.read(".opencode/commands/c.md"), gemini_prompt(&sandbox, "c")];
        assert_eq!(got, [pi, opencode, gemini]);
    }
}

#[test]
fn a_command_gives_way_to_a_skill_of_its_name() {
    let sandbox = Sandbox::with_kit(&[("commands/base.md", "Go.\n")]);
    sandbox.install_kit("codex,gemini", "").ok().says("a skill has the same name");
    assert!(sandbox.exists(".gemini/commands/base-command.toml"));
    assert!(sandbox.exists(".codex/skills/base-command/SKILL.md"));
}

#[test]
fn a_subagent_keeps_its_limits_and_has_only_keys_that_the_harness_takes() {
    let source = "---\nname: scout\ndescription: Looks.\ntools: Read, Grep, Bash(git *), Odd\nmodel: inherit\ncolor: red\n---\nUse ${HOME} and ${A}b.\n";
    let sandbox = Sandbox::with_kit(&[("agents/scout.md", source)]);
    let run = sandbox.install_kit(FIVE, "--json").ok();
    assert_eq!(sandbox.read(".claude/agents/scout.md"), source);
    let start = "---\nname: \"scout\"\ndescription: \"Looks.\"\n";
    assert_eq!(
        sandbox.read(".gemini/agents/scout.md"),
        format!("{start}tools: [\"grep_search\",\"read_file\"]\n---\nUse $HOME and ${{A:-}}b.\n")
    );
    let permission = r#"permission: {"*":"deny","grep":"allow","read":{"*":"allow","*.env":"ask","*.env.*":"ask"}}"#;
    assert_eq!(
        sandbox.read(".opencode/agents/scout.md"),
        format!("{start}{permission}\nmode: \"subagent\"\n---\nUse ${{HOME}} and ${{A}}b.\n")
    );
    assert_eq!(
        losses(&run, "gemini"),
        ["scout: `color` has no effect", "scout: it does not get `Bash(git *)`", "scout: it does not get `Odd`"]
    );
    for root in [".codex", ".pi"] {
        assert!(!sandbox.exists(&format!("{root}/agents")));
        assert!(
            sandbox
                .read(&format!("{root}/skills/scout/SKILL.md"))
                .contains("gstack spawn --role THIS_SKILLS_FOLDER/scout.md")
        );
    }
}

#[test]
fn every_way_of_writing_a_limit_holds() {
    for (limit, has_shell) in [
        ("disallowedTools: Bash", false),
        ("readonly: true", false),
        ("tools: []", false),
        ("tools: {read: true, bash: false}", false),
        ("tools: [Bash]", true),
    ] {
        let sandbox = Sandbox::with_kit(&[("agents/a.md", &format!("---\ndescription: A.\n{limit}\n---\nGo.\n"))]);
        sandbox.install_kit("codex,gemini,opencode", "").ok();
        let (gemini, opencode) = (sandbox.read(".gemini/agents/a.md"), sandbox.read(".opencode/agents/a.md"));
        assert_eq!(
            [gemini.contains("tools: ["), opencode.contains("\"*\":\"deny\""), sandbox.exists(".codex/agents")],
            [true, true, false],
            "{limit}"
        );
        assert_eq!([gemini.contains("run_shell_command"), opencode.contains("bash")], [has_shell; 2], "{limit}");
    }
}

#[test]
fn a_subagent_with_no_limits_is_codexs_own_and_gets_a_name_and_a_description() {
    let sandbox = Sandbox::with_kit(&[("agents/helper.md", "# Helps out\nGo.\n")]);
    sandbox.install_kit("claude-code,codex", "").ok();
    assert_eq!(
        sandbox.read(".claude/agents/helper.md"),
        "---\nname: \"helper\"\ndescription: \"Helps out\"\n---\n# Helps out\nGo.\n"
    );
    let toml =
        "name = \"helper\"\ndescription = \"Helps out\"\ndeveloper_instructions = \"\"\"\n# Helps out\nGo.\n\"\"\"\n";
    assert_eq!(sandbox.read(".codex/agents/helper.toml"), toml);
}

#[test]
fn a_rule_goes_where_each_harness_reads_it_once_and_hides_nothing() {
    const FILES: [&str; 6] =
        ["AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/rules/style.md", "AGENTS.override.md", "TEAM.md"];
    let names_team = r#"{"context": {"fileName": ["TEAM.md"]}}"#;
    for (harnesses, own, with_the_rule) in [
        ("claude-code", &[][..], ".claude/rules/style.md"),
        (FIVE, &[], "AGENTS.md GEMINI.md"),
        (FIVE, &[("CLAUDE.md", "Mine.\n")], "CLAUDE.md GEMINI.md"),
        (FIVE, &[("CLAUDE.md", "Mine.\n"), ("AGENTS.md", "Mine.\r\n")], "AGENTS.md GEMINI.md .claude/rules/style.md"),
        (
            FIVE,
            &[("CLAUDE.md", "@AGENTS.md\n"), ("GEMINI.md", "See @./AGENTS.md"), ("AGENTS.md", "Mine.")],
            "AGENTS.md",
        ),
        (
            "codex,opencode",
            &[("AGENTS.override.md", "Mine.\n"), ("AGENTS.md", "Mine.\n")],
            "AGENTS.md AGENTS.override.md",
        ),
        ("gemini", &[(".gemini/settings.json", names_team)], "TEAM.md"),
    ] {
        let sandbox = Sandbox::with_kit(&[("rules/style.md", "THE RULE\n")]);
        for (path, text) in own {
            sandbox.write(path, text);
        }
        sandbox.install_kit(harnesses, "").ok();
        let holders = FILES.into_iter().filter(|path| sandbox.exists(path) && sandbox.read(path).contains("THE RULE"));
        assert_eq!(Vec::from_iter(holders).join(" "), with_the_rule, "{own:?}");
        sandbox.run_unchanging("status --project", 0);
        sandbox.run("uninstall --project").ok();
        let left = sandbox
            .files("")
            .into_iter()
            .filter(|(path, _)| !path.starts_with(".git/") && !path.starts_with(".g-stack/run"));
        assert_eq!(
            left.collect::<std::collections::BTreeMap<_, _>>(),
            own.iter().map(|(path, text)| (path.to_string(), text.as_bytes().to_vec())).collect()
        );
    }
}

#[test]
fn a_rule_for_some_files_or_past_the_limit_is_a_line_that_points_to_it() {
    let long = "x".repeat(40_000);
    let sandbox = Sandbox::with_kit(&[
        ("rules/long.md", &long),
        ("rules/rust.md", "---\nglobs: src/*.{rs,toml}, build.rs\n---\nNo unsafe.\n"),
    ]);
    sandbox.install_kit("claude-code,codex", "").ok().says("its instruction file would be cut off");
    assert_eq!(
        sandbox.read(".claude/rules/rust.md"),
        "---\npaths: [\"src/*.{rs,toml}\",\"build.rs\"]\n---\nNo unsafe.\n"
    );
    let agents = sandbox.read("AGENTS.md");
    assert!(
        agents.contains("Before you work on a file that matches `src/*.{rs,toml}` or `build.rs`, read and follow"),
        "{agents}"
    );
    let named: Vec<_> =
        agents.split('`').filter(|word| word.starts_with(".g-stack/")).map(|path| sandbox.read(path).len()).collect();
    assert_eq!(named, [40_000, 52]);
}

#[test]
fn templates_work_in_every_kind_and_can_include() {
    let sandbox = Sandbox::with_kit(&[
        ("pack.toml", "templates = ['skills/t/*', 'commands/*', 'agents/*', 'rules/*', 'parts/*']"),
        ("parts/common.md", "{{ harness.name }} runs {{ vars.test }}\n"),
        ("skills/t/SKILL.md", "---\nname: t\ndescription: T.\n---\n{% include 'parts/common.md' %}\n"),
        ("commands/t.md", "{% include 'parts/common.md' %}\n"),
        ("agents/u.md", "{% include 'parts/common.md' %}\n"),
        ("rules/t.md", "{% include 'parts/common.md' %}\n"),
    ]);
    sandbox.write("g-stack.toml", "[vars]\ntest = 'make'");
    sandbox.install_kit("claude-code", "").ok();
    for path in ["skills/t/SKILL.md", "commands/t-command.md", "agents/u.md", "rules/t.md"] {
        assert!(sandbox.read(&format!(".claude/{path}")).ends_with("claude-code runs make\n"), "{path}");
    }
}

#[test]
fn another_routers_legend_names_nothing_of_g() {
    let sandbox = Sandbox::new();
    sandbox.router_pack("acme");
    sandbox.run("install --project --harness claude-code --pack acme").ok();
    for (path, bytes) in sandbox.files(".claude/skills") {
        let text = String::from_utf8(bytes).unwrap();
        assert_eq!(
            Vec::from_iter(["explorer", "synthesizer", "resume"].into_iter().filter(|word| text.contains(word))),
            [""; 0],
            "{path}"
        );
    }
}

#[test]
fn a_permission_that_would_give_a_forbidden_tool_too_is_not_granted() {
    let sandbox = Sandbox::with_kit(&[("agents/a.md", "---\ndescription: A.\ndisallowedTools: Write\n---\nText.\n")]);
    sandbox.install_kit("opencode", "").ok().says("it does not get `Edit`, which would give it `Write` too");
    assert!(!sandbox.read(".opencode/agents/a.md").contains("edit"));
}

#[test]
fn a_block_of_shell_commands_becomes_a_step() {
    let sandbox = Sandbox::with_kit(&[("commands/a.md", "Start $ARGUMENTS.\n\n```!\ndate\n```\n")]);
    sandbox.install_kit("pi", "").ok().says("the model is asked to run the shell commands");
    let expected = "Start $ARGUMENTS.\n\nRun this first, and use its output here:\n\n```sh\ndate\n```\n";
    assert_eq!(sandbox.read(".pi/prompts/a.md"), expected);
}

#[test]
fn a_limit_counts_in_any_letter_case() {
    let installed = |path: &str, text: String| {
        let sandbox = Sandbox::with_kit(&[(path, &text)]);
        sandbox.install_kit(FIVE, "--trust").ok();
        let mut files = sandbox.files("");
        files.retain(|name, _| {
            !name.starts_with(".g-stack/") && !name.starts_with(".git/") && !name.contains("/g-stack/")
        });
        Vec::from_iter(files.into_iter().map(|(name, bytes)| (name, String::from_utf8(bytes).unwrap())))
    };
    let agent = |line: &str| installed("agents/a.md", format!("---\nname: a\ndescription: A\n{line}\n---\nBody\n"));
    for (typed, right) in [
        ("Tools: Read", "tools: Read"),
        ("TOOLS:\n  - Read", "tools:\n  - Read"),
        ("DisallowedTools: Bash", "disallowedTools: Bash"),
        ("readOnly: true", "readonly: true"),
        ("permissionmode: plan", "permissionMode: plan"),
    ] {
        assert_eq!(agent(typed), agent(right), "{typed}");
    }
    let hook = |key: &str| {
        let group = format!(r#"{{"{key}": "Bash", "hooks": [{{"command": "guard"}}]}}"#);
        installed("hooks/hooks.json", format!(r#"{{"hooks": {{"PreToolUse": [{group}]}}}}"#))
    };
    assert_eq!(hook("Matcher"), hook("matcher"));
}

#[test]
fn a_subagent_may_spell_its_denied_tools_as_a_command_does() {
    let source = "---\nname: a\ndescription: A\ndisallowedTools: Write\ndisallowed-tools: Bash\n---\nBody\n";
    let sandbox = Sandbox::with_kit(&[("agents/a.md", source)]);
    sandbox.install_kit("claude-code", "").ok();
    let wanted = "---\nname: \"a\"\ndescription: \"A\"\ndisallowed-tools: \"Bash\"\ndisallowedTools: \"Write, Bash\"\n---\nBody\n";
    assert_eq!(sandbox.read(".claude/agents/a.md"), wanted);
}
