//! `gstack import`, and what later installs do with the originals.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Run, Sandbox};

const PACK: &str = ".g-stack/pack";
const SETTINGS: &str = ".claude/settings.json";

impl Sandbox {
    /// What a team has written for Claude Code by hand. Little of it is as gstack would write it.
    pub fn write_team(&self) {
        self.write("CLAUDE.md", "# Shop\n\nTEAM_TEXT\n");
        self.write(".claude/rules/style.md", "STYLE_TEXT\n");
        self.write(".claude/rules/api/routes.md", "---\npaths:\n  - src/api/**\n---\nROUTES_TEXT\n");
        self.write(".claude/commands/ops/ship.md", "---\ndescription: Ship it\n---\nSHIP_TEXT <$ARGUMENTS>\n");
        self.write(
            ".claude/agents/core/Helper.md",
            "---\nname: helper\ndescription: Helps: HELPER_ABOUT\n---\nHELPER_TEXT\n",
        );
        self.write(".claude/skills/PDF tools/SKILL.md", "---\nname: pdf\ndescription: PDF_ABOUT\n---\nPDF_TEXT\n");
        self.script(".claude/skills/PDF tools/run.sh", "#!/bin/sh\n");
        self.script(
            ".claude/hooks/guard.sh",
            "#!/bin/sh\ngrep -q denied || exit 0\necho STOPPED_BY_THE_TEAM >&2\nexit 2\n",
        );
        let guard = json!({ "type": "command", "command": "\"$CLAUDE_PROJECT_DIR\"/.claude/hooks/guard.sh" });
        let log = json!({ "type": "command", "command": "echo ran >> \"$CLAUDE_PROJECT_DIR\"/hook.log" });
        let hooks = json!({ "PreToolUse": [{ "matcher": "Bash", "hooks": [guard, log] }] });
        self.write(SETTINGS, format!("{:#}\n", json!({ "permissions": { "deny": ["WebFetch"] }, "hooks": hooks })));
        let server = json!({ "type": "stdio", "command": "node", "args": ["tools/server.mjs"], "env": {} });
        self.write(".mcp.json", json!({ "mcpServers": { "shop": server } }).to_string());
    }

    fn team() -> Self {
        let sandbox = Self::new();
        sandbox.write_team();
        sandbox
    }

    /// The project's files, without gstack's own.
    pub fn harness_files(&self) -> BTreeMap<String, Vec<u8>> {
        let mut files = self.files("");
        files.retain(|path, _| !path.starts_with(".g-stack/") && !path.starts_with(".git/") && path != "g-stack.toml");
        files
    }

    fn claudes_files(&self) -> BTreeMap<String, Vec<u8>> {
        let mut files = self.files("");
        files.retain(|path, _| path.starts_with(".claude/") || ["CLAUDE.md", ".mcp.json"].contains(&path.as_str()));
        files
    }

    fn in_pack(&self, path: &str) -> String {
        self.read(&format!("{PACK}/{path}"))
    }

    fn json_in_pack(&self, path: &str) -> Value {
        serde_json::from_str(&self.in_pack(path)).unwrap()
    }
}

/// The entries of a list in the JSON report, each as the values of some keys.
fn listed(run: &Run, list: &str, keys: &[&str]) -> Vec<String> {
    let line = |entry: &Value| Vec::from_iter(keys.iter().map(|key| entry[key].as_str().unwrap())).join(" ");
    run.json()[list].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_team_is_imported_and_its_harness_sees_the_same_ever_after() {
    let sandbox = Sandbox::team();
    let before = sandbox.harness_files();
    sandbox.run_unchanging("import --dry-run", 0).prints("Would import 9 items");
    let run = sandbox.run("import").ok();
    assert_eq!(run.stderr, "");
    assert_eq!(
        run.stdout,
        "import    1 skill: pdf
import    1 command: ops:ship
import    1 subagent: helper
import    3 rules: api:routes, instructions, style
import    1 MCP server: shop
import    2 hooks: PreToolUse:3b7a33ea, PreToolUse:47c99fa4
Imported 9 items into .g-stack/pack. `gstack install --project --harness H` gives them to another harness.
"
    );
    assert_eq!(sandbox.read("g-stack.toml"), "[[install.packs]]\nsource = \"./.g-stack/pack\"\n");
    assert!(sandbox.is_executable(&format!("{PACK}/skills/pdf/run.sh")));
    assert_eq!(sandbox.harness_files(), before);

    sandbox.run("status").ok();
    assert_eq!(sandbox.run("list --json").ok().json()["unmanaged"], json!([]));
    let pack = sandbox.files(PACK);
    assert_eq!(sandbox.run("import").ok().stdout, "Nothing new for .g-stack/pack.\n");
    assert_eq!(sandbox.files(PACK), pack);
    for line in ["install --trust", "uninstall", "install --trust --harness claude-code", "uninstall", "import"] {
        sandbox.run(line).ok();
        assert_eq!(sandbox.harness_files(), before, "after `{line}`");
    }

    sandbox.run("install --trust --harness codex,gemini,opencode,pi").ok();
    assert_eq!(sandbox.claudes_files(), before);
    for (file, text) in
        ["AGENTS.md", "GEMINI.md"].into_iter().flat_map(|file| [(file, "TEAM_TEXT"), (file, "STYLE_TEXT")])
    {
        assert_eq!(sandbox.read(file).matches(text).count(), 1, "{text} in {file}");
    }
    sandbox.run("status").ok();
    assert_eq!(sandbox.run("import").ok().stdout, "Nothing new for .g-stack/pack.\n");
    sandbox.run("uninstall").ok();
    assert_eq!(sandbox.harness_files(), before);
}

#[test]
fn a_fresh_clone_needs_no_approval_for_what_it_has_and_gets_nothing_that_it_lacks() {
    let (team, clone) = (Sandbox::team(), Sandbox::new());
    team.run("import").ok();
    team.run("install --trust --harness codex,gemini").ok();
    for (path, bytes) in team.files("").into_iter().filter(|(path, _)| !path.starts_with(".g-stack/run/")) {
        clone.write(&path, bytes);
        if team.is_executable(&path) {
            clone.chmod(&path, 0o755);
        }
    }
    clone.run("status").ok();
    assert_eq!(clone.run("install --json").ok().json()["waiting"], json!([]));
    assert_eq!(clone.harness_files(), team.harness_files());

    clone.run("install --harness pi").ok();
    clone.remove(SETTINGS);
    clone.run("install").ok();
    assert!(!clone.exists(".pi/mcp.json"));
    assert!(!clone.exists(SETTINGS));
    for _ in 0..2 {
        clone.run("install --trust").ok();
        assert_eq!(clone.read(SETTINGS).matches("guard.sh").count(), 1);
        clone.run("status").ok();
    }
}

#[test]
fn an_edit_in_the_pack_replaces_the_original_once_and_keeps_a_backup() {
    let sandbox = Sandbox::team();
    sandbox.run("import").ok();
    for (path, old) in [
        ("skills/pdf/SKILL.md", "PDF_TEXT"),
        ("commands/ops/ship.md", "SHIP_TEXT"),
        ("agents/helper.md", "HELPER_TEXT"),
        ("rules/style.md", "STYLE_TEXT"),
        ("rules/api/routes.md", "ROUTES_TEXT"),
        (".mcp.json", "server.mjs"),
        ("hooks/hooks.json", "hook.log"),
    ] {
        sandbox.replace(&format!("{PACK}/{path}"), old, "NEW_TEXT");
    }
    // Until the new hook is approved, the old guard goes on running.
    let settings = sandbox.read(SETTINGS);
    sandbox.run("install").ok();
    assert_eq!(sandbox.read(SETTINGS), settings);

    sandbox.run("install --trust").ok();
    let all: String = sandbox.claudes_files().into_values().map(|bytes| String::from_utf8(bytes).unwrap()).collect();
    let texts = ["NEW_TEXT", "guard.sh", "PDF_TEXT", "HELPER_TEXT", "hook.log", "server.mjs"];
    assert_eq!(texts.map(|text| all.matches(text).count()), [7, 1, 0, 0, 0, 0], "{all}");
    let backups: String = sandbox.files("~/").values().map(|bytes| String::from_utf8_lossy(bytes)).collect();
    for text in ["PDF_TEXT", "HELPER_TEXT", "hook.log"] {
        assert!(backups.contains(text), "{text}");
    }
    sandbox.run("status").ok();
    sandbox.run("import").ok().prints("Nothing new");
}

#[test]
fn an_edit_of_an_original_stays_and_the_next_import_takes_it() {
    let sandbox = Sandbox::team();
    sandbox.run("import").ok();
    sandbox.run("install --trust --harness gemini").ok();
    sandbox.replace("CLAUDE.md", "TEAM_TEXT", "NEW_TEAM");
    sandbox.replace(".claude/commands/ops/ship.md", "SHIP_TEXT", "NEW_SHIP");
    sandbox.replace(".claude/agents/core/Helper.md", "HELPER_TEXT", "NEW_HELPER");
    sandbox.replace(SETTINGS, "hook.log", "new.log");
    sandbox.write(".claude/commands/more.md", "MORE\n");
    let edited = sandbox.claudes_files();
    for _ in 0..2 {
        let run = sandbox.run("install --trust").ok();
        run.says("CLAUDE.md was edited after it was imported").says("Helper.md was edited").says("hooks.PreToolUse in");
        assert_eq!(sandbox.claudes_files(), edited);
    }

    let mut actions = listed(&sandbox.run("import --json").ok(), "items", &["action", "kind"]);
    actions.retain(|action| !action.starts_with("unchanged"));
    actions.sort();
    assert_eq!(
        actions,
        ["create command", "create hook", "remove hook", "update agent", "update command", "update rule"]
    );
    assert_eq!(
        ["new.log", "hook.log", "guard.sh"].map(|text| sandbox.in_pack("hooks/hooks.json").matches(text).count()),
        [1, 0, 1]
    );
    assert!(!sandbox.run("install --trust").ok().stderr.contains("was edited"));
    assert_eq!(sandbox.claudes_files(), edited);
    assert!(sandbox.read("GEMINI.md").contains("NEW_TEAM"));
    assert!(sandbox.read(".gemini/commands/ops/ship.toml").contains("NEW_SHIP"));
    sandbox.run("status").ok();

    sandbox.replace(&format!("{PACK}/rules/instructions.md"), "NEW_TEAM", "IN_THE_PACK");
    sandbox.run("install").ok().says("the pack's copy of CLAUDE.md has changed");
    sandbox.replace("CLAUDE.md", "NEW_TEAM", "IN_THE_FILE");
    sandbox.run("import").exits(1).prints("-IN_THE_PACK\n+IN_THE_FILE");
}

#[test]
fn no_secret_reaches_the_pack_or_a_report_and_its_original_stays() {
    let sandbox = Sandbox::new();
    let token = ["ghp_", "R7qT2mZ9xK4wB8nV3cL6dF1sH5jP0aYuEoGi"].concat();
    let servers = json!({
        "local": { "command": "serve", "env": { "MODE": "fast", "SHOP_KEY": "plainsecret", "GH": token, "A_TOKEN": "${A_TOKEN}" } },
        "remote": { "type": "http", "url": "https://example.org/mcp", "headers": { "Authorization": "Bearer shortsecret" } },
        "flag": { "command": "serve", "args": ["--key", "r7q2m9x4"] },
        "db": { "command": "serve", "args": ["postgres://me:hunter22secret@db/app"] },
    });
    sandbox.write(".mcp.json", json!({ "mcpServers": servers }).to_string());
    let handlers = [format!("notify {token}"), "SMS_KEY=r7q2m9x4 notify".into(), "lint".into()]
        .map(|command| json!({ "type": "command", "command": command }));
    sandbox.write(SETTINGS, json!({ "hooks": { "Stop": [{ "hooks": handlers }] } }).to_string());
    sandbox.write(".claude/commands/leak.md", format!("Use {token}\n"));
    sandbox.skill(".claude/skills/ok", "");
    sandbox.write(".claude/skills/ok/.env", "X=envsecret\n");
    let before = sandbox.harness_files();

    let run =
        sandbox.run("import --json").ok().says("set LOCAL_SHOP_KEY").says("set REMOTE_TOKEN").says(".env is left out");
    assert_eq!(
        listed(&run, "leftOut", &["kind", "name"]),
        ["command leak", "mcp flag", "mcp db", "hook Stop", "hook Stop"]
    );
    let env = json!({ "MODE": "fast", "SHOP_KEY": "${LOCAL_SHOP_KEY}", "GH": "${LOCAL_GH}", "A_TOKEN": "${A_TOKEN}" });
    let headers = json!({ "Authorization": "Bearer ${REMOTE_TOKEN}" });
    assert_eq!(
        sandbox.json_in_pack(".mcp.json")["mcpServers"],
        json!({
            "local": { "command": "serve", "env": env },
            "remote": { "type": "http", "url": "https://example.org/mcp", "headers": headers },
        })
    );
    let install = sandbox.run("install --trust --harness claude-code,codex,gemini").ok();
    assert_eq!(sandbox.claudes_files(), before);
    let mut written = sandbox.files("");
    written.retain(|path, _| !before.contains_key(path));
    let texts = written.values().map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    let all: String = texts.chain([run.stdout, run.stderr, install.stdout, install.stderr]).collect();
    for secret in [token.as_str(), "plainsecret", "shortsecret", "hunter22secret", "envsecret", "r7q2m9x4"] {
        assert!(!all.contains(secret), "{secret}");
    }
}

#[test]
fn markdown_copies_that_an_editor_has_trimmed_still_agree() {
    for (file, code) in [("notes.md", 0), ("run.sh", 1)] {
        let sandbox = Sandbox::new();
        for (folder, instructions, text) in [(".claude", "CLAUDE.md", "A  \nB\n\n"), (".codex", "AGENTS.md", "A\nB")] {
            sandbox.skill(&format!("{folder}/skills/review"), text);
            sandbox.write(&format!("{folder}/skills/review/{file}"), text);
            sandbox.write(instructions, text);
        }
        let before = sandbox.harness_files();
        sandbox.run("import").exits(code);
        assert!(sandbox.exists(&format!("{PACK}/rules/instructions.md")));
        assert_eq!(sandbox.exists(&format!("{PACK}/skills/review")), code == 0);
        sandbox.run("install").ok();
        assert_eq!(sandbox.harness_files(), before);
        sandbox.run("status").ok();
    }
}

#[test]
fn copies_that_agree_become_one_item_and_those_that_differ_are_shown() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/commands/same.md", "---\ndescription: Same\nmodel: haiku\n---\nDo $ARGUMENTS\n");
    sandbox.write(".gemini/commands/same.toml", "description = 'Same'\nprompt = 'Do {{args}}'\n");
    sandbox.skill(".claude/skills/review", "Be kind.");
    sandbox.skill(".codex/skills/review", "Be strict.");
    sandbox.write("CLAUDE.md", "One.\n");
    sandbox.write("AGENTS.md", "Two.\n");
    let before = sandbox.harness_files();
    let run = sandbox.run("import").exits(1).says("--harness");
    run.prints("differs   skill review: .claude/skills/review, .codex/skills/review\n--- a/.claude/skills/review/SKILL.md\n+++ b/.codex/skills/review/SKILL.md\n")
        .prints("-Be kind.\n+Be strict.\n")
        .prints("differs   rule instructions: CLAUDE.md, AGENTS.md\n");
    assert_eq!(Vec::from_iter(sandbox.files(PACK).into_keys()), ["commands/same.md", "pack.toml"]);
    assert!(sandbox.in_pack("commands/same.md").contains("haiku"));
    sandbox.run("install").ok();
    assert_eq!(sandbox.harness_files(), before);

    sandbox.run("import --harness codex").ok();
    assert!(sandbox.in_pack("skills/review/SKILL.md").contains("strict"));
    sandbox.run("install").exits(1).prints("conflict");
    assert_eq!(sandbox.harness_files(), before);
}

#[test]
fn each_layout_of_instruction_files_reaches_each_harness_once() {
    // The files, and those that have their text after an install.
    type Files = &'static [(&'static str, &'static str)];
    let cases: [(Files, &[&str]); 6] = [
        (&[("CLAUDE.md", "TEXT\n")], &["CLAUDE.md", "GEMINI.md"]),
        (&[("AGENTS.md", "\u{feff}TEXT\r\n")], &["AGENTS.md", "GEMINI.md"]),
        (&[("AGENTS.md", "TEXT\n"), ("CLAUDE.md", "@AGENTS.md\n")], &["AGENTS.md", "GEMINI.md"]),
        (
            &[("AGENTS.md", "TEXT\n"), ("CLAUDE.md", "TEXT\n"), ("GEMINI.md", "@./AGENTS.md\n")],
            &["AGENTS.md", "CLAUDE.md"],
        ),
        (&[("GEMINI.md", "---\nTEXT\n")], &["AGENTS.md", "GEMINI.md"]),
        // Claude Code would fall back on a new AGENTS.md, but skips the comment that holds the rule.
        (&[(".claude/rules/a.md", "TEXT\n")], &[".claude/rules/a.md", "AGENTS.md", "GEMINI.md"]),
    ];
    for (files, wanted) in cases {
        let sandbox = Sandbox::new();
        files.iter().for_each(|(path, text)| sandbox.write(path, text));
        sandbox.run("import").ok();
        sandbox.run("install --harness claude-code,codex,gemini,opencode,pi").ok();
        let mut with_text = Vec::new();
        for (path, bytes) in sandbox.harness_files() {
            with_text.extend(String::from_utf8(bytes).unwrap().matches("TEXT").map(|_| path.clone()));
        }
        assert_eq!(with_text, wanted, "{files:?}");
        files.iter().for_each(|(path, text)| assert_eq!(sandbox.read(path), *text));
        sandbox.run("status").ok();
        sandbox.run("import").ok().prints("Nothing new");
    }
}

#[test]
fn linked_skills_of_the_user_are_imported_once_and_stay_links() {
    let sandbox = Sandbox::new();
    sandbox.skill("~/.agents/skills/shared", "");
    sandbox.skill("../checkout/mine", "");
    sandbox.link("~/.claude/skills/shared", "../../.agents/skills/shared");
    sandbox.link("~/.claude/skills/mine", sandbox.path("../checkout/mine"));
    sandbox.skill("../checkout/all/deep", "");
    sandbox.link("~/.agents/skills/topic", sandbox.path("../checkout/all"));
    sandbox.link("~/.claude/skills/dead", "nowhere");
    sandbox.write("~/.claude.json", r#"{"oauthAccount": "PRIVATE", "mcpServers": {"s": {"command": "serve"}}}"#);
    let run = sandbox.run("import --json").ok();
    assert_eq!(listed(&run, "items", &["kind", "name"]), ["skill deep", "skill mine", "skill shared", "mcp s"]);
    assert_eq!(listed(&run, "leftOut", &["reason"]), ["it is a link that leads nowhere"]);
    assert!(!sandbox.path("~/.config/g-stack/pack/skills/mine").is_symlink());
    assert!(!sandbox.read("~/.config/g-stack/pack/.mcp.json").contains("PRIVATE"));
    for line in ["install --trust --harness agents,claude-code,codex", "status", "uninstall"] {
        sandbox.run(line).ok();
        assert!(sandbox.path("~/.claude/skills/mine").is_symlink());
        assert!(sandbox.exists("~/.claude/skills/shared/SKILL.md"));
        assert!(sandbox.exists("../checkout/mine/SKILL.md"));
        for copy in ["~/.codex/skills/shared", "~/.codex/skills/deep", "~/.agents/skills/deep"] {
            assert!(!sandbox.exists(copy), "{copy}");
        }
    }
}

#[test]
fn what_cannot_be_imported_is_named_and_other_packs_are_not_taken() {
    let sandbox = Sandbox::with_kit(&[
        ("commands/c.md", "C\n"),
        ("rules/r.md", "R\n"),
        (".mcp.json", r#"{"k": {"command": "k"}}"#),
    ]);
    sandbox.install_kit("claude-code,codex", "--trust").ok();
    assert_eq!(sandbox.run_unchanging("import --project", 0).stdout, "Nothing to import in project scope.\n");

    sandbox.skill("../private/diary", "");
    sandbox.link(".claude/skills/diary", sandbox.path("../private/diary"));
    sandbox.link(".claude/commands/loop", ".");
    sandbox.write(".claude/commands/broken.md", "---\n[\n---\n");
    sandbox.write(".claude/agents/notes.md", "No header.\n");
    sandbox.write(".gemini/settings.json", "{ oops");
    sandbox.write(".opencode/agent/main.md", "---\nmode: primary\n---\nLead.\n");
    sandbox.write(".opencode/agent/limited.md", "---\npermission:\n  shop_*: deny\n---\nLead.\n");
    sandbox.write(".cursor/hooks.json", r#"{"version": 1, "hooks": {"afterFileEdit": [{"command": "fmt"}]}}"#);
    let run = sandbox.run_unchanging("import --project --json", 0);
    let names = ["diary", "broken", "notes", "afterFileEdit", "settings.json", "limited", "main"];
    assert_eq!(listed(&run, "leftOut", &["name"]), names);
    assert_eq!(run.json()["leftOut"][0]["reason"], "it is a link that leads out of the project");
}

#[test]
fn a_subagent_keeps_its_limits_and_a_command_its_meaning() {
    let cases = [
        (
            ".opencode/agent/a.md",
            "---\ntools:\n  write: false\n  bash: false\n---\nA",
            "agents/a.md",
            "disallowedTools: [\"Bash\",\"Edit\",\"Write\"]",
        ),
        (
            ".opencode/agents/a.md",
            "---\npermission:\n  bash:\n    rm *: deny\n---\nA",
            "agents/a.md",
            "disallowedTools: [\"Bash\"]",
        ),
        (".opencode/agents/a.md", "---\npermission: deny\n---\nA", "agents/a.md", "tools: []"),
        (
            ".codex/agents/a.toml",
            "sandbox_mode = 'read-only'\ndeveloper_instructions = 'A'",
            "agents/a.md",
            "readonly: true",
        ),
        (
            ".gemini/agents/a.md",
            "---\ntools: [read_file, save_memory]\n---\nA",
            "agents/a.md",
            "tools: [\"Read\",\"save_memory\"]",
        ),
        (
            ".gemini/commands/git/c.toml",
            "prompt = 'See !{git log {{args}}} and @{a.md}'",
            "commands/git/c.md",
            "See !`git log $ARGUMENTS` and @a.md",
        ),
        ("opencode.json", r#"{"command": {"git/c": {"template": "Move $1."}}}"#, "commands/git/c.md", "Move $0."),
        (
            "opencode.json",
            r#"{"agent": {"a": {"prompt": "A", "permission": {"bash": "deny"}}}}"#,
            "agents/a.md",
            "disallowedTools: [\"Bash\"]",
        ),
        (".pi/prompts/c.md", "Move $1 to $2 for $10.", "commands/c.md", "Move $0 to $1 for $10."),
        (".cursor/commands/c.md", "Plain.", "commands/c.md", "Plain."),
        (
            ".cursor/rules/r.mdc",
            "---\nglobs: *.ts,*.tsx\nalwaysApply: false\n---\nR",
            "rules/r.md",
            "paths: [\"*.ts\",\"*.tsx\"]",
        ),
        (".github/copilot-instructions.md", "Mine.", "rules/instructions.md", "Mine."),
        (
            "opencode.jsonc",
            "// Mine.\n{\"mcp\": {\"s\": {\"type\": \"local\", \"command\": [\"./s\", \"{env:V}\"]}}}",
            ".mcp.json",
            "${CLAUDE_PROJECT_DIR}/s",
        ),
    ];
    for (path, text, in_pack, wanted) in cases {
        let sandbox = Sandbox::new();
        sandbox.write(path, text);
        let before = sandbox.harness_files();
        let from = sandbox.run("import --json").ok().json()["items"][0]["from"][0]["harness"].clone();
        assert!(sandbox.in_pack(in_pack).contains(wanted), "{path}: {}", sandbox.in_pack(in_pack));
        sandbox.run(&format!("install --trust --harness {}", from.as_str().unwrap())).ok();
        assert_eq!(sandbox.harness_files(), before, "{path}");
    }
}

#[test]
fn the_pack_goes_only_where_it_harms_nothing() {
    let sandbox = Sandbox::team();
    sandbox.write("g-stack.toml", "# Ours.\n[vars]\na = 1\n");
    sandbox.write("src/main.c", "");
    for (into, cause) in [
        ("src", "is not empty"),
        (".", "overlaps"),
        (".claude/skills/x", "overlaps"),
        ("../out", "outside the project"),
    ] {
        sandbox.run_unchanging(&format!("import --project --into {into}"), 2).says(cause);
    }
    sandbox.run("import --into team/pack").ok();
    assert!(sandbox.read("g-stack.toml").starts_with("# Ours.\n[vars]\na = 1\n"));
    sandbox.run("import").ok().prints("Nothing new for team/pack");
    sandbox.run_unchanging("import --into other", 2).says("imported before");

    let pack = sandbox.files("team/pack");
    sandbox.remove("team/pack");
    sandbox.run("import --into team/pack").ok().prints("Imported 9 items");
    assert_eq!(sandbox.files("team/pack"), pack);
}

#[test]
fn a_hook_that_was_ported_by_hand_is_not_given_to_both_harnesses() {
    let sandbox = Sandbox::new();
    let hooks = |commands: [&str; 2]| {
        let groups = commands.map(|command| json!({ "hooks": [{ "type": "command", "command": command }] }));
        json!({ "hooks": { "Stop": groups } }).to_string()
    };
    sandbox.write(SETTINGS, hooks(["sh $CLAUDE_PROJECT_DIR/.claude/hooks/done.sh", "sh .tools/same.sh"]));
    sandbox.write(".codex/hooks.json", hooks(["sh .codex/hooks/done.sh --codex", "sh .tools/same.sh"]));
    let before = sandbox.harness_files();
    let run = sandbox.run("import --json").exits(1);
    assert_eq!(listed(&run, "differing", &["kind"]), ["hook"]);
    assert_eq!(["same.sh", "done.sh"].map(|name| sandbox.in_pack("hooks/hooks.json").matches(name).count()), [1, 0]);
    sandbox.run("install --trust").ok();
    assert_eq!(sandbox.harness_files(), before);
}

#[test]
fn what_git_ignores_stays_out_of_a_teams_pack() {
    let sandbox = Sandbox::team();
    sandbox.write(".gitignore", ".mcp.json\nops/\n.claude/skills/\n*.local.md\n");
    sandbox.write(".claude/rules/mine.local.md", "Mine.\n");
    let run = sandbox.run("import --json").ok();
    assert_eq!(listed(&run, "leftOut", &["name"]), ["pdf", "ops:ship", "mine.local", "shop"]);
    assert_eq!(run.json()["items"].as_array().unwrap().len(), 6);
}

#[test]
fn another_packs_rules_join_the_imported_ones_and_hide_nothing_once_those_are_gone() {
    let sandbox = Sandbox::team();
    sandbox.write_kit(&[("rules/r.md", "KIT_TEXT\n")]);
    sandbox.run("import").ok();
    sandbox.install_kit("codex", "--pack .g-stack/pack --trust").ok();
    assert_eq!(["KIT_TEXT", "TEAM_TEXT"].map(|text| sandbox.read("AGENTS.md").matches(text).count()), [1, 1]);
    sandbox.run("remove pack").ok();
    sandbox.run("install").ok();
    assert!(!sandbox.exists("AGENTS.md"));
    assert_eq!(["KIT_TEXT", "TEAM_TEXT"].map(|text| sandbox.read("CLAUDE.md").matches(text).count()), [1, 1]);
}

#[test]
fn a_cloned_record_gets_no_other_file_adopted_or_removed() {
    let sandbox = Sandbox::team();
    sandbox.run("import").ok();
    sandbox.write(".env", sandbox.read(".claude/agents/core/Helper.md"));
    sandbox.replace(".g-stack/originals.json", "agents/core/Helper.md", "{scope}/.env");
    sandbox.run("install").ok();
    assert!(!sandbox.read(".g-stack/manifest.json").contains(".env"));
    sandbox.replace(&format!("{PACK}/agents/helper.md"), "HELPER_TEXT", "NEW");
    sandbox.run("install").ok();
    assert!(sandbox.exists(".env"));

    sandbox.write(".g-stack/originals.json", r#"{"version": 2}"#);
    sandbox.run_unchanging("install", 2).says("newer gstack");
}

#[test]
fn the_instruction_file_is_the_last_to_lack_room() {
    let sandbox = Sandbox::new();
    sandbox.write("CLAUDE.md", "TEAM_TEXT ".repeat(2000));
    sandbox.write(".claude/rules/a.md", "RULE_TEXT ".repeat(2000));
    sandbox.run("import").ok();
    sandbox.run("install --harness codex").ok();
    assert_eq!(["TEAM_TEXT", "RULE_TEXT"].map(|text| sandbox.read("AGENTS.md").contains(text)), [true, false]);
}

#[test]
fn an_uninstall_changes_nothing_about_which_originals_an_edit_in_the_pack_replaces() {
    let outcomes = [&["install --trust"][..], &["uninstall"]].map(|lines| {
        let sandbox = Sandbox::team();
        sandbox.run("import").ok();
        sandbox.run(lines[0]).ok();
        for (path, old) in [
            ("skills/pdf/SKILL.md", "PDF_TEXT"),
            ("commands/ops/ship.md", "SHIP_TEXT"),
            ("agents/helper.md", "HELPER_TEXT"),
            (".mcp.json", "server.mjs"),
            ("hooks/hooks.json", "hook.log"),
        ] {
            sandbox.replace(&format!("{PACK}/{path}"), old, "NEW_TEXT");
        }
        let settings = sandbox.read(SETTINGS);
        sandbox.run("install --harness claude-code").ok();
        assert_eq!(sandbox.read(SETTINGS), settings, "the old hooks run until the new ones are approved");
        sandbox.run("install --trust --harness claude-code").ok();
        sandbox.run("status").ok();
        assert_eq!(["hook.log", "guard.sh"].map(|text| sandbox.read(SETTINGS).matches(text).count()), [0, 1]);
        sandbox.claudes_files()
    });
    assert_eq!(outcomes[0], outcomes[1]);
}

#[test]
fn a_rule_is_a_comment_in_a_file_that_its_own_harness_imports() {
    let sandbox = Sandbox::new();
    sandbox.write("AGENTS.md", "Ours.\n");
    sandbox.write("CLAUDE.md", "@AGENTS.md\n");
    sandbox.write(".claude/rules/plain.md", "PLAIN_TEXT\n");
    sandbox.write(".claude/rules/arrow.md", "a --> ARROW_TEXT\n");
    sandbox.write(".claude/rules/some.md", "---\npaths: [src/**]\n---\nSOME_TEXT\n");
    sandbox.run("import").ok();
    sandbox.run("install --harness codex,opencode").ok();
    let text = sandbox.read("AGENTS.md");
    for wanted in ["PLAIN_TEXT", "rules/arrow.md", "rules/some.md"] {
        assert!(text.contains(wanted), "{wanted} in {text}");
    }
    let outside_comments: String = text.split("-->").filter_map(|piece| piece.split("<!--").next()).collect();
    assert_eq!(outside_comments.trim(), "Ours.");
    sandbox.run("status").ok();
    sandbox.run("uninstall").ok();
    assert_eq!(sandbox.read("AGENTS.md"), "Ours.\n");
}

#[test]
fn entries_that_are_no_whole_items_and_instructions_in_subfolders_are_named() {
    let sandbox = Sandbox::new();
    let agents = json!({ "build": { "model": "a/b" }, "far": { "prompt": "{file:./far.txt}" } });
    sandbox.write("opencode.json", json!({ "agent": agents }).to_string());
    for path in ["CLAUDE.md", "web/CLAUDE.md", "api/v1/AGENTS.md", "other/AGENTS.md", "other/.git/HEAD"] {
        sandbox.write(path, "Text.\n");
    }
    let run = sandbox.run("import --json").ok().says("api/v1/AGENTS.md").says("web/CLAUDE.md");
    assert!(!run.stderr.contains("other/"), "{}", run.stderr);
    assert_eq!(
        listed(&run, "leftOut", &["name", "reason"]),
        ["build it has no `prompt`", "far opencode fills it in from a file or a variable"]
    );
}

#[test]
#[cfg(unix)]
fn a_file_that_cannot_be_read_is_named_once_with_its_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("opencode.json", [0xff]);
    sandbox.link(".claude/commands/loop.md", "loop.md");
    let run = sandbox.run_unchanging("import", 0);
    assert_eq!(
        run.stdout,
        "left out  command loop (.claude/commands/loop.md): it cannot be reached: \
         Too many levels of symbolic links (os error 40)\n\
         left out  MCP server opencode.json (opencode.json): opencode.json is not UTF-8 text\n\
         Nothing to import in project scope.\n"
            .replace("40", &libc::ELOOP.to_string())
    );
}

#[test]
fn imports_that_start_together_write_each_item_once() {
    let sandbox = Sandbox::new();
    let hook = json!({ "hooks": { "Stop": [{ "hooks": [{ "type": "command", "command": "echo done" }] }] } });
    sandbox.write(".claude/settings.json", hook.to_string());
    sandbox.skill(".claude/skills/a", "");
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| sandbox.run("import --project").ok());
        }
    });
    assert_eq!(sandbox.json_in_pack("hooks/hooks.json"), hook);
    assert_eq!(sandbox.run("import --project").ok().stdout, "Nothing new for .g-stack/pack.\n");
}

#[test]
fn a_page_that_is_not_toml_is_left_out_with_its_line() {
    let sandbox = Sandbox::new();
    sandbox.write(".gemini/commands/good.toml", "prompt = 'Go'\n");
    sandbox.write(".gemini/commands/bad.toml", "\u{feff}description = 'Bad'\r\nprompt = Go\r\n");
    sandbox.run("import --project").prints("it is not valid TOML in line 2: ");
    assert_eq!(Vec::from_iter(sandbox.files(PACK).into_keys()), ["commands/good.md", "pack.toml"]);
}

#[test]
fn an_imported_page_stays_at_an_uninstall_after_it_was_updated() {
    let sandbox = Sandbox::team();
    sandbox.run("import").ok();
    sandbox.replace(&format!("{PACK}/commands/ops/ship.md"), "SHIP_TEXT", "NEW_TEXT");
    sandbox.run("install --trust --harness claude-code,gemini").ok();
    sandbox.run("uninstall").ok().prints("unchanged .claude/commands/ops/ship.md (kept: it was there before gstack)");
    assert_eq!(sandbox.read(".claude/commands/ops/ship.md"), sandbox.in_pack("commands/ops/ship.md"));
    assert_eq!(Vec::from_iter(sandbox.files(".gemini/commands").into_keys()), [""; 0]);
    sandbox.run("install --trust --harness claude-code").ok();
    sandbox.run("status").ok();
}

#[test]
fn status_fails_until_an_original_and_its_item_agree_again() {
    let sandbox = Sandbox::team();
    sandbox.run("import").ok();
    sandbox.run("install --trust --harness gemini").ok();
    let verdict = "The project install is out of date or edited, in 1 file.\n";

    sandbox.replace("CLAUDE.md", "TEAM_TEXT", "SECOND_TEXT");
    let run = sandbox.run("status").exits(1);
    let note = "note: CLAUDE.md was edited after it was imported; `gstack import` takes the edit into the pack\n";
    assert_eq!([run.stderr, run.stdout], [note, verdict]);
    for line in ["import", "install", "status"] {
        sandbox.run(line).ok();
    }

    sandbox.replace(&format!("{PACK}/rules/instructions.md"), "SECOND_TEXT", "THIRD_TEXT");
    sandbox.run("install").ok();
    assert_eq!(sandbox.run("status").exits(1).says("the pack's copy of CLAUDE.md has changed").stdout, verdict);
    sandbox.replace("CLAUDE.md", "SECOND_TEXT", "THIRD_TEXT");
    for line in ["import", "status"] {
        sandbox.run(line).ok();
    }
}

#[test]
fn an_imported_hook_is_listed_once() {
    let sandbox = Sandbox::team();
    sandbox.run("import").ok();
    sandbox.run("install --trust --harness gemini").ok();
    sandbox.run("list").ok().prints("  2 hooks: pack:PreToolUse:1, pack:PreToolUse:2\n");
}

#[test]
fn a_skills_file_may_become_a_folder_and_a_file_again() {
    let sandbox = Sandbox::new();
    sandbox.skill(".claude/skills/a", "");
    for path in ["notes", "notes/deep/one.md", "notes"] {
        sandbox.write(&format!(".claude/skills/a/{path}"), "Notes.\n");
        sandbox.run("import").ok();
        assert_eq!(Vec::from_iter(sandbox.files(&format!("{PACK}/skills/a")).into_keys()), ["SKILL.md", path]);
        sandbox.remove(".claude/skills/a/notes");
    }
}

#[test]
fn instructions_can_move_to_another_file() {
    for (left_behind, flags) in [("@AGENTS.md\n", ""), ("", ""), ("@AGENTS.md\n", "--harness claude-code")] {
        let sandbox = Sandbox::new();
        sandbox.write("CLAUDE.md", "Ours.\n");
        sandbox.run("import").ok();
        sandbox.run("install --harness claude-code,gemini").ok();
        sandbox.write("AGENTS.md", "Ours.\n");
        sandbox.write("CLAUDE.md", left_behind);
        sandbox.run(&format!("import {flags}")).ok();
        assert_eq!(sandbox.in_pack("rules/instructions.md"), "Ours.\n");
        sandbox.run("install").ok();
        sandbox.run("status").ok();
    }
}
