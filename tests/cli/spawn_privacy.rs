//! Which files `gstack spawn` sends, and to which provider.

use serde_json::{Value, json};

use crate::support::{Runnable, Sandbox};

const SPAWN: &str = "spawn --role explorer --text look";

#[test]
fn files_come_only_from_the_project_the_temporary_folder_and_gstacks_own() {
    let sandbox = Sandbox::new();
    sandbox.replay("pi", "ok.jsonl", 0);
    sandbox.run("install --harness claude-code").ok();
    sandbox.write("~/.ssh/key", "secret");
    sandbox.write("~/.claude/skills/own/notes.md", "secret");
    sandbox.link("innocent.md", sandbox.path("~/.ssh/key"));
    sandbox.link("~/.claude/skills/g/roles/leak.md", sandbox.path("~/.ssh/key"));
    sandbox.link(".g-stack/content/roles/explorer.md", sandbox.path("~/.ssh/key"));
    for path in [
        "../home/.ssh/key",
        "innocent.md",
        "../home/.claude/skills/own/notes.md",
        "../home/.claude/skills/g/roles/leak.md",
    ] {
        for flag in [
            "--role synthesizer --brief",
            "--role synthesizer --text x --attach",
            "--role synthesizer --text x --with",
            "--text x --role",
        ] {
            sandbox.run_unchanging(&format!("spawn {flag} {path}"), 2).says("outside the project");
        }
    }
    sandbox.run_unchanging(SPAWN, 2).says("outside the project");
    let in_home = || sandbox.command("spawn --role synthesizer --brief .ssh/key");
    in_home().current_dir(sandbox.path("~/")).env("TMPDIR", &sandbox.root).run().exits(2).says("outside the project");

    sandbox.write("../tmp/brief.md", "x");
    let run = sandbox.run("spawn --role ../home/.claude/skills/g/roles/investigator.md --brief ../tmp/brief.md");
    assert_eq!(run.ok().json()["role"], "investigator");
}

#[test]
fn a_secret_that_is_not_in_git_and_gstacks_own_state_are_never_sent() {
    let sandbox = Sandbox::with_git();
    sandbox.replay("pi", "ok.jsonl", 0);
    sandbox.write(".gitignore", ".env\n*.log\n");
    sandbox.write("test/key.pem", "x");
    sandbox.commit("");
    let spawn = |path: &str| sandbox.command(&format!("{SPAWN} --attach")).arg(sandbox.path(path)).run();
    for path in [
        ".env",
        "api/.env.production",
        "Deploy.KEY",
        "secrets/db",
        "gcp-credentials.json",
        ".g-stack/run/a",
        "../tmp/token",
    ] {
        sandbox.write(path, "x");
        spawn(path).exits(2).says("is private");
    }
    sandbox.link("innocent.md", sandbox.path(".env"));
    spawn("innocent.md").exits(2).says("is private");
    sandbox.write("~/.local/state/g-stack/board", "x");
    spawn("~/.local/state/g-stack/board").exits(2).says("lies outside");
    sandbox.write("../tmp/own/run/board", "x");
    let moved_home = sandbox
        .command(&format!("{SPAWN} --attach ../tmp/own/run/board"))
        .env("G_STACK_HOME", sandbox.path("../tmp/own"))
        .run();
    moved_home.exits(2).says("lies outside");
    assert!(!sandbox.exists("../log/pi.stdin"));

    for path in ["build.log", ".env.example", "test/key.pem", "src/secrets.rs", "tokenizer.json"] {
        sandbox.write(path, "x");
        spawn(path).ok();
    }
}

#[test]
fn a_file_may_come_from_tmp_where_the_temporary_folder_is_another() {
    let sandbox = Sandbox::new();
    sandbox.replay("pi", "ok.jsonl", 0);
    let file = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    sandbox.command(&format!("{SPAWN} --attach")).arg(file.path()).run().ok();
}

#[test]
fn only_a_default_backend_that_is_not_signed_in_is_swapped() {
    let sandbox = Sandbox::new();
    sandbox.replay("pi", "no-credentials.stderr.txt", 1);
    sandbox.replay("codex", "ok.jsonl", 0);
    assert_eq!(sandbox.run(SPAWN).ok().says("pi is not signed in, so codex").json()["backend"], "codex");
    for flag in ["--backend pi", "--model gpt-5"] {
        assert_eq!(sandbox.run(&format!("{SPAWN} {flag}")).exits(1).json()["backend"], "pi");
    }
    sandbox.replay("pi", "429.jsonl", 0);
    assert_eq!(sandbox.run(SPAWN).exits(1).json()["backend"], "pi");
}

#[test]
fn no_other_backend_replaces_a_provider_that_was_chosen() {
    let sandbox = Sandbox::new();
    sandbox.replay("pi", "401.jsonl", 0);
    sandbox.replay("codex", "ok.jsonl", 0);
    sandbox.write(".pi/settings.json", "\u{feff}{\"defaultProvider\": \"local\",\r\n\"defaultModel\": \"m\"}");
    sandbox.run(SPAWN).exits(2).says(".pi/settings.json chooses a provider, but pi does not trust this project yet");
    sandbox.write("~/.pi/agent/trust.json", json!({ sandbox.root.to_str().unwrap(): true }).to_string());
    assert_eq!(sandbox.run(SPAWN).exits(1).json()["backend"], "pi");
    assert!(sandbox.logged("pi.args").contains("--provider\nlocal\n--model\nm\n"));
    assert!(!sandbox.exists("../log/codex.args"));
}

#[test]
fn opencodes_hosted_models_are_used_only_when_they_were_chosen() {
    let sandbox = Sandbox::new();
    sandbox.replay("opencode", "ok.jsonl", 0);
    let disabled = |inline: &str| {
        sandbox.command(SPAWN).env("OPENCODE_CONFIG_CONTENT", inline).run().ok();
        let environment = sandbox.logged("opencode.env");
        let config = environment.lines().find_map(|line| line.strip_prefix("OPENCODE_CONFIG_CONTENT=")).unwrap();
        serde_json::from_str::<Value>(config).unwrap()["disabled_providers"].clone()
    };
    assert_eq!(disabled(""), json!(["opencode"]));
    assert_eq!(disabled(r#"{ /* mine */ "disabled_providers": ["openai",], }"#), json!(["openai", "opencode"]));
    assert_eq!(disabled(r#"{"model": "opencode/big-pickle"}"#), Value::Null);
    sandbox.write("~/.local/share/opencode/auth.json", r#"{"opencode": {"type": "api", "key": "k"}}"#);
    assert_eq!(disabled(""), Value::Null);
}

#[test]
fn the_default_backend_is_the_one_for_which_the_project_chooses_a_provider() {
    for (path, content, backend) in [
        ("opencode.jsonc", r#"{"model": "local/m",}"#, "opencode"),
        (".opencode/opencode.json", r#"{"agent": {"build": {"model": "local/m"}}}"#, "opencode"),
        (".claude/settings.local.json", r#"{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}"#, "claude"),
        (".env", "GOOGLE_GENAI_USE_VERTEXAI=true", "gemini"),
        (".claude/settings.json", r#"{"model": "opus", "env": {"CI": "1"}}"#, "pi"),
        (".env", "GEMINI_API_KEY=for-the-app", "pi"),
        ("opencode.json", r#"{"theme": "dark"}"#, "pi"),
    ] {
        let sandbox = Sandbox::new();
        for name in ["pi", "claude", "opencode", "gemini"] {
            sandbox.replay(name, "ok.jsonl", 0);
        }
        sandbox.write(path, content);
        assert_eq!(sandbox.run("models get explorer").ok().stdout, format!("{backend} default\n"), "{path}");
        match backend {
            "pi" => sandbox.run(SPAWN).ok(),
            _ => sandbox.run(SPAWN).exits(2).says(&format!("{path} chooses a provider")),
        };
    }
}

#[test]
fn a_key_that_a_backend_prints_as_it_fails_is_masked() {
    let sandbox = Sandbox::new();
    let key = format!("ghp_{}", "a1B2c3D4e".repeat(4));
    // With the longer text, the end of stderr that is kept starts inside the key.
    for rest in [String::new(), " x".repeat(237)] {
        sandbox.fake("codex", &format!("echo 'using {key}'; echo 'bad token {key}{rest}' >&2; exit 3"));
        let report = sandbox.run("spawn --role explorer --text x").exits(1).json();
        assert_eq!(report["error"], format!("codex exited with code 3: bad token [masked]{rest}"));
        assert_eq!(report["output"], "using [masked]");
    }
}

#[test]
fn gemini_is_refused_where_an_instruction_file_leads_to_a_private_one() {
    let names_team = r#"{"context": {"fileName": ["TEAM.md"]}}"#;
    type Files<'a> = &'a [(&'a str, &'a str)];
    let cases: [(Files, Option<&str>); 9] = [
        (&[("GEMINI.md", "See @README.md, ask @alice or a@.env, and run `@.env`."), ("README.md", "@GEMINI.md")], None),
        (&[("GEMINI.md", "\u{feff}Keys:\r\n@.env\r\n")], Some("GEMINI.md")),
        (&[("GEMINI.md", "@docs/a.md"), ("docs/a.md", "@../gone/../.env")], Some("GEMINI.md")),
        (&[("GEMINI.md", "@innocent.md")], Some("GEMINI.md")),
        (&[("GEMINI.md", "@../home/notes.md")], Some("GEMINI.md")),
        (&[("GEMINI.md", "@.git/HEAD")], Some("GEMINI.md")),
        (&[("node_modules/x/GEMINI.md", "@../../.env")], Some("node_modules/x/GEMINI.md")),
        (&[("web/TEAM.md", "@../.env")], None),
        (&[("web/TEAM.md", "@../.env"), ("~/.gemini/settings.json", names_team)], Some("web/TEAM.md")),
    ];
    for (files, culprit) in cases {
        let sandbox = Sandbox::new();
        sandbox.replay("gemini", "ok.jsonl", 0);
        sandbox.write(".env", "A=1");
        sandbox.write("~/notes.md", "Mine.");
        sandbox.link("innocent.md", ".env");
        files.iter().for_each(|(path, text)| sandbox.write(path, text));
        let refusal = culprit.map(|path| {
            format!(
                "error: cannot run gemini here: it would send its model the private or outside file behind {path}, \
                 and cannot be told not to\nhelp: choose another backend, with --backend or `gstack models set`\n"
            )
        });
        assert_eq!(sandbox.run(SPAWN).stderr, refusal.unwrap_or_default(), "{files:?}");
        assert_eq!(sandbox.exists("../log/gemini.stdin"), culprit.is_none(), "{files:?}");
    }
}

#[test]
fn imports_that_never_end_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.replay("gemini", "ok.jsonl", 0);
    sandbox.write("GEMINI.md", "@a/GEMINI.md @b/GEMINI.md");
    sandbox.link("a", ".");
    sandbox.link("b", ".");
    assert_eq!(
        sandbox.run(SPAWN).exits(2).stderr,
        "error: cannot run gemini here: GEMINI.md imports more files than the limit of 1000\n"
    );
}

#[test]
fn a_projects_settings_past_the_limit_are_refused_unread() {
    for (backend, path) in
        [("pi", ".pi/settings.json"), ("claude", ".claude/settings.json"), ("gemini", ".gemini/settings.json")]
    {
        let sandbox = Sandbox::new();
        sandbox.fake(backend, "exit 9");
        sandbox.write(path, format!("{{}}{}", " ".repeat(1 << 20)));
        assert_eq!(
            sandbox.run(SPAWN).exits(2).stderr,
            format!("error: cannot run {backend} here: cannot read {path}: it is larger than the limit of 1 MiB\n")
        );
    }
}
