//! Starting, confining and stopping other programs on Windows.

use std::fs::File;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::fakes::{codex_answers, sample, wait_until};
use crate::support::{Runnable, Sandbox, repository};

const SPAWN: &str = "spawn --role explorer --text look";
const AWKWARD: &str = "two\nlines & %PATH% | \"quoted\" ^ !x! {\"json\": [\"a\\\\\"]} é";

/// The file that npm writes for a package's script or binary.
fn shim(kind: &str) -> Vec<u8> {
    std::fs::read(repository().join(format!("tests/fixtures/windows/{kind}.cmd"))).unwrap()
}

#[test]
fn a_backend_that_npm_installed_gets_its_arguments_and_its_brief_unchanged() {
    for (kind, program) in [("script", "node"), ("binary", "node_modules/tool/cli")] {
        let sandbox = Sandbox::new();
        sandbox.write("../bin/codex.cmd", shim(kind));
        sandbox.write("../bin/node_modules/tool/cli.js", "");
        let record = "printf '%s\\0' \"$@\" > $LOG/args; cat > $LOG/stdin";
        sandbox.fake(program, &format!("{record}\n{}", codex_answers("Done.")));
        // Their names go into one argument, which is longer than `cmd.exe` takes.
        for number in 0..150 {
            sandbox.write(&format!("part {number} & %PATH%/.env"), "KEY=1");
        }
        sandbox.command("spawn --role explorer --text").arg(AWKWARD).run().ok().prints("Done.");
        assert!(sandbox.logged("stdin").contains(AWKWARD), "{kind}");
        let arguments = sandbox.logged("args");
        assert!(arguments.len() > 8191, "{kind}");
        assert!(arguments.contains("/project/part 149 & %PATH%/.env\"=\"deny\""), "{arguments}");
        assert!(arguments.contains("\0windows.sandbox=\"elevated\"\0"), "{arguments}");
        let project = json!(sandbox.path("../project").display().to_string().replace('/', "\\").to_lowercase());
        assert!(arguments.contains(&format!("{project}={{trust_level=\"untrusted\"}}")), "{arguments}");
        assert_eq!(arguments.split('\0').next().unwrap().ends_with("cli.js"), kind == "script");
    }
}

#[test]
fn any_other_batch_file_is_run() {
    let sandbox = Sandbox::new();
    sandbox.fake("real", &format!("echo $WRAPPED > $LOG/env; cat > $LOG/stdin; cat '{}'", sample("claude", "ok.json")));
    sandbox.write("../bin/claude.cmd", "@echo off\r\nset WRAPPED=yes\r\n\"%~dp0real.exe\" %*\r\n");
    sandbox.command("spawn --role explorer --text").arg(AWKWARD).run().ok();
    assert_eq!(sandbox.logged("env"), "yes\n");
    assert!(sandbox.logged("stdin").contains(AWKWARD));
}

#[test]
fn a_program_in_the_project_is_not_taken_for_a_backend() {
    let sandbox = Sandbox::new();
    sandbox.write("claude.cmd", "@echo ran > ran\r\n");
    sandbox.run(SPAWN).exits(2).says("no backend is on PATH");
    assert!(!sandbox.exists("ran"));
}

#[test]
fn claude_code_is_denied_private_files_by_paths_that_it_matches() {
    let sandbox = Sandbox::new();
    sandbox.write(".env", "KEY=1");
    let keep_settings = "while [ \"$1\" != --settings ]; do shift; done; cp \"$2\" $LOG/settings";
    sandbox.fake("claude", &format!("{keep_settings}; cat '{}'", sample("claude", "ok.json")));
    sandbox.run(SPAWN).ok();
    let settings: Value = serde_json::from_str(&sandbox.logged("settings")).unwrap();
    let rule = format!("Read({})", sandbox.path(".env").display()).replace("Z:", "//z");
    assert_eq!(settings["permissions"]["deny"][0], json!(rule));
}

#[test]
fn gemini_gets_a_guard_for_powershell_and_attaches_no_file_by_its_drive() {
    let sandbox = Sandbox::new();
    let record = "cp .gemini/settings.json $LOG/settings; cat > $LOG/stdin";
    sandbox.fake("gemini", &format!("{record}; cat '{}'", sample("gemini", "ok.jsonl")));
    sandbox.run(r"spawn --role explorer --text @C:\Users\me\key").ok();
    assert!(sandbox.logged("stdin").contains(r"\@C:\Users"));
    let settings: Value = serde_json::from_str(&sandbox.logged("settings")).unwrap();
    let command = settings["hooks"]["BeforeTool"][0]["hooks"][0]["command"].as_str().unwrap();
    assert!(command.starts_with("try { node 'Z:/"), "{command}");
    assert!(command.ends_with("-ne 0) { exit 2 }"), "{command}");
}

#[test]
fn a_private_file_is_refused_under_every_spelling() {
    let sandbox = Sandbox::new();
    sandbox.replay("claude", "ok.json", 0);
    sandbox.write(".env", "KEY=1");
    sandbox.write(".g-stack/run/notes.md", "text");
    for path in [".ENV", ".env.", r".\.env", r".G-Stack\RUN\notes.md"] {
        sandbox.run(&format!("{SPAWN} --attach {path}")).exits(2).says("is private");
    }
}

#[test]
fn what_a_backend_leaves_running_ends_when_the_backend_or_gstack_does() {
    for is_killed in [false, true] {
        let sandbox = Sandbox::new();
        let wait = format!("for _ in $(seq 600); do [ -e {} ] || sleep 0.1; done", sandbox.path("../go").display());
        sandbox.fake("codex", &format!("{wait}\n{}", codex_answers("Done.")));
        sandbox.write("../lock", "");
        let is_held = || File::open(sandbox.path("../lock")).unwrap().try_lock().is_err();
        let mut spawn = sandbox.command(SPAWN);
        let mut spawn = spawn.env("ORPHAN_HOLDS", sandbox.path("../lock")).stdout(Stdio::null()).spawn().unwrap();
        wait_until("the orphan runs", is_held);
        if is_killed {
            spawn.kill().unwrap();
        } else {
            sandbox.write("../go", "");
        }
        assert_eq!(spawn.wait().unwrap().success(), !is_killed);
        wait_until("the orphan has ended", || !is_held());
        sandbox.write("../go", "");
    }
}

#[test]
fn an_exit_code_past_255_is_no_success() {
    let sandbox = Sandbox::new();
    sandbox.write("../bin/claude.cmd", "@exit 256\r\n");
    sandbox.run(SPAWN).exits(1).prints("exited with code 255");
}

#[test]
fn the_commands_that_run_writing_agents_need_wsl() {
    let sandbox = Sandbox::new();
    for line in ["task list", "dispatch", "board", "test"] {
        let name = line.split(' ').next().unwrap();
        sandbox.run_unchanging(line, 2).says(&format!("`gstack {name}` needs WSL on Windows"));
    }
}
