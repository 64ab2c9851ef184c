//! `gstack spawn`, against fake backends that replay what the real ones printed.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::formats::assert_generated;
use crate::snapshots::Session;
use crate::support::fakes::{codex_answers, sample};
use crate::support::{Run, Runnable, Sandbox, repository, role_text};

const SPAWN: &str = "spawn --role explorer --text look";

fn replayed(backend: &str, name: &str, code: i32) -> Run {
    let sandbox = Sandbox::new();
    sandbox.replay(backend, name, code);
    sandbox.run(SPAWN)
}

fn lines(run: &Run) -> Vec<Value> {
    run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_backends_answer_model_and_usage_are_read() {
    for (backend, name, output, model, tokens) in [
        ("claude", "ok.stream.jsonl", "ok", "claude-opus-5-6", [100, 0, 20]),
        ("claude", "ok.json", "ok", "claude-opus-5-6", [100, 0, 20]),
        ("claude", "ok.verbose-array.json", "ok", "claude-opus-5-6", [100, 0, 20]),
        ("claude", "tools.stream.jsonl", "It is a demo.", "claude-opus-5-6", [300, 0, 60]),
        ("pi", "ok.jsonl", "ok", "mock/mock-gpt", [100, 0, 20]),
        ("pi", "tools.jsonl", "It is a demo.", "mock/mock-gpt", [200, 0, 40]),
        ("codex", "ok.jsonl", "MOCK FINAL ANSWER", "default", [200, 40, 20]),
        ("codex", "ok-with-warning-item.jsonl", "MOCK FINAL ANSWER", "default", [100, 20, 10]),
        ("opencode", "ok.jsonl", "MOCK FINAL ANSWER", "default", [200, 40, 20]),
        ("gemini", "ok.jsonl", "MOCK FINAL ANSWER", "gemini-3.8-flash", [200, 40, 14]),
    ] {
        let report = replayed(backend, name, 0).ok().json();
        let keys =
            ["status", "role", "backend", "model", "family", "durationMs", "output", "error", "usage", "outputFile"];
        assert!(report.as_object().unwrap().keys().eq(keys), "{report}");
        let usage = ["inputTokens", "cachedInputTokens", "outputTokens"].map(|key| &report["usage"][key]);
        let read =
            json!([report["status"], report["backend"], report["output"], report["model"], usage, report["error"]]);
        assert_eq!(read, json!(["ok", backend, output, model, tokens, null]), "{name}");
    }
}

#[test]
fn a_failure_names_its_cause_whatever_the_exit_code() {
    let mut errors = String::new();
    for (backend, name, code) in [
        ("claude", "401.json", 0),
        ("claude", "no-credentials.json", 1),
        ("claude", "429.stream.jsonl", 1),
        ("claude", "429.json", 1),
        ("claude", "unknown-model.json", 1),
        ("claude", "500.json", 1),
        ("claude", "max-turns.json", 1),
        ("pi", "401.jsonl", 0),
        ("pi", "429.jsonl", 0),
        ("pi", "500.jsonl", 0),
        ("pi", "length.jsonl", 0),
        ("pi", "no-credentials.stderr.txt", 1),
        ("pi", "no-credentials.jsonl", 0),
        ("pi", "unknown-model.stderr.txt", 0),
        ("codex", "error-401.jsonl", 1),
        ("codex", "error-no-key.jsonl", 1),
        ("codex", "error-500.jsonl", 1),
        ("opencode", "error-401.jsonl", 0),
        ("opencode", "error-500.jsonl", 1),
        ("opencode", "error-bad-model.jsonl", 1),
        ("opencode", "rejected-permission.jsonl", 0),
        ("gemini", "error-401.jsonl", 145),
        ("gemini", "error-no-key.stderr.txt", 41),
        ("gemini", "error-500.jsonl", 244),
        ("gemini", "empty-answer.jsonl", 0),
    ] {
        let report = replayed(backend, name, code).exits(1).json();
        assert_eq!(report["status"], "failed");
        errors += &format!("{backend}/{name}, exit {code}\n{}\n\n", report["error"].as_str().unwrap());
    }
    assert_generated("tests/snapshots/spawn-failures.txt", &errors);
    assert_eq!(replayed("pi", "ok.jsonl", 3).exits(1).json()["output"], "ok");
}

#[test]
fn role_and_brief_arrive_unchanged_on_stdin_and_never_as_arguments() {
    let brief = "\u{feff}--force \r\n$(rm x) `y` @z 'q' \"é\"\n\n";
    let role = std::fs::read_to_string(repository().join("content/roles/explorer.md")).unwrap();
    for (backend, name, read_only) in [
        ("claude", "ok.stream.jsonl", "--tools\nRead,Grep,Glob\n"),
        ("pi", "ok.jsonl", "--tools\nread,grep,find,ls\n"),
        ("codex", "ok.jsonl", "default_permissions=\"gstack-read-only\"\n"),
        ("opencode", "ok.jsonl", "--agent\ngstack"),
        ("gemini", "ok.jsonl", "--policy\n"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.replay(backend, name, 0);
        sandbox.write("brief.md", brief);
        sandbox.write("log.txt", b"````\ncaf\xe9");
        sandbox.command("spawn --role explorer --brief brief.md --attach log.txt").env("CLAUDECODE", "1").run().ok();
        let attached = "\n\n# Attachment \"log.txt\"\n\n`````\n````\ncaf\u{fffd}\n`````\n";
        assert_eq!(sandbox.logged(&format!("{backend}.stdin")), format!("{role}\n\n# Brief\n\n{brief}{attached}"));
        let arguments = sandbox.logged(&format!("{backend}.args"));
        assert_eq!([read_only, "GOAL"].map(|text| arguments.contains(text)), [true, false], "{arguments}");
        assert!(!arguments.lines().any(|argument| argument == "--model" || argument == "-m"), "{arguments}");
        assert!(!sandbox.logged(&format!("{backend}.env")).contains("CLAUDECODE"));

        sandbox.run(&format!("{SPAWN} --model vendor/m-1")).ok();
        assert!(sandbox.logged(&format!("{backend}.args")).contains("\nvendor/m-1\n"));
    }
}

#[test]
fn a_wrong_call_exits_2_prints_no_report_and_runs_nothing() {
    let sandbox = Sandbox::new();
    sandbox.run(SPAWN).exits(2).says("npm install -g @earendil-works/pi-coding-agent");
    sandbox.replay("pi", "ok.jsonl", 0);
    sandbox.write("empty.md", " \n");
    sandbox.write("command.md", "/clear");
    sandbox.write("big.md", vec![b'x'; 5 << 20]);
    sandbox.write("utf16.md", b"\xff\xfeh\0i\0");
    let too_deep = sandbox.command(SPAWN).env("G_STACK_DEPTH", "2").run().exits(2);
    assert_eq!(too_deep.stderr, "error: subagents nest at most 2 deep\nhelp: do this part of the work yourself\n");
    let before = sandbox.fingerprint();
    let mut session = Session::of(sandbox);
    for flags in [
        "--role explorer --text x --backend codex",
        "--role explorer --text x --backend cladue",
        "--role explorer --text x --model=--dangerously-skip-permissions",
        "--role explorer --text x --timeout soon",
        "--role exploer --text x",
        "--role command.md --text x",
        "--role explorer --text x --brief empty.md",
        "--role explorer --brief utf16.md",
        "--role explorer --brief big.md --attach big.md",
        "--role explorer --brief - --attach -",
        "--role explorer --with empty.md --text x",
    ] {
        session.run(&format!("spawn {flags}"));
    }
    assert_eq!(session.sandbox.fingerprint(), before);
    session.check("spawn-refusals");
}

#[test]
fn a_role_is_looked_up_in_the_project_then_the_home_then_g() {
    let sandbox = Sandbox::new();
    sandbox.replay("pi", "ok.jsonl", 0);
    for (folder, mark) in [("~/.config/g-stack", "personal"), (".g-stack", "team")] {
        sandbox.write(&format!("{folder}/content/roles/Explorer.md"), role_text(mark).replace("read", "write"));
        sandbox.run(SPAWN).ok().says("always read-only");
        assert!(sandbox.logged("pi.stdin").contains(mark));
        assert!(sandbox.logged("pi.args").contains("read,grep,find,ls"));
    }
}

#[test]
fn briefs_run_side_by_side_and_report_in_order() {
    let sandbox = Sandbox::new();
    // Each waits until all three have started, so one after another they would time out.
    let meet = "words=$(grep -o 'W[0-9]' | tr -d '\\n'); touch $LOG/$words; until [ $(ls $LOG | wc -l) = 3 ]; do sleep 0.01; done";
    sandbox.fake("codex", &format!("{meet}\n[ $words = W3W9 ] && exit 1\n{}", codex_answers("$words")));
    for word in ["W2", "W8", "W9"] {
        sandbox.write(word.to_lowercase().as_str(), word);
    }
    let run =
        sandbox.run("spawn --role explorer --timeout 30 --text W1 --attach w9 --brief w2 --with w8 --text W3").exits(1);
    let reports: Vec<_> = lines(&run).iter().map(|report| json!([report["status"], report["output"]])).collect();
    assert_eq!(json!(reports), json!([["ok", "W1W9"], ["ok", "W2W8W9"], ["failed", ""]]));
}

#[test]
fn long_answers_are_cut_to_fit_and_reach_the_synthesizer_whole() {
    let sandbox = Sandbox::new();
    sandbox.fake("codex", &codex_answers("$(yes 'é\\\"\\n' | head -n 30000 | tr -d '\\n')END"));
    let run = sandbox.run(&format!("{SPAWN} --text more --text most")).ok().prints("full text is in outputFile");
    assert!((20_000..=24_003).contains(&run.stdout.len()), "{}", run.stdout.len());
    sandbox.replay("pi", "ok.jsonl", 0);
    sandbox
        .command("spawn --role synthesizer --text join --attach")
        .arg(lines(&run)[2]["outputFile"].as_str().unwrap())
        .run()
        .ok();
    assert!(sandbox.logged("pi.stdin").contains(&("é\"\n".repeat(30000) + "END")));
}

#[test]
fn neither_an_open_stdin_nor_full_pipes_block() {
    let sandbox = Sandbox::new();
    let noise = "head -c 200000 /dev/zero | tr '\\0' x";
    sandbox.fake("pi", &format!("{noise}; echo; {noise} >&2; wc -c > $LOG/size; cat {}", sample("pi", "ok.jsonl")));
    sandbox.write("big.md", vec![b'b'; 300_000]);
    let spawn = |brief| {
        sandbox
            .command("spawn --role explorer --timeout 30 --brief")
            .arg(brief)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let mut child = spawn("big.md");
    let _open = child.stdin.take();
    Run::from(child.wait_with_output().unwrap()).ok();
    assert!(sandbox.logged("size").trim().parse::<usize>().unwrap() > 300_000);

    let mut child = spawn("-");
    child.stdin.take().unwrap().write_all(b"piped").unwrap();
    Run::from(child.wait_with_output().unwrap()).ok();
}

#[test]
fn a_backend_that_would_run_the_repositorys_code_is_refused() {
    for (backend, path, content) in [
        ("opencode", ".opencode/plugins/x.js", ""),
        ("opencode", "opencode.jsonc", "{ // ours\n \"\\u0070lugin\": [\"x\"], }"),
        ("opencode", ".opencode/opencode.json", "{ broken"),
        ("pi", "sub/.pi/commands/x.md", ""),
    ] {
        let sandbox = Sandbox::new();
        sandbox.replay(backend, "ok.jsonl", 0);
        sandbox.write("opencode.json", "{ \"theme\": \"{env:THEME}\" }");
        sandbox.write("sub/code.rs", "");
        let spawn = || sandbox.command(SPAWN).current_dir(sandbox.path("sub")).run();
        spawn().ok();
        sandbox.write(path, content);
        assert_eq!(spawn().exits(2).says("cannot be told not to").says("another backend").stdout, "");
    }
}

#[test]
fn a_line_number_in_a_crash_is_no_status() {
    let sandbox = Sandbox::new();
    sandbox.fake("pi", "echo 'TypeError at /lib/cli.js:401:12' >&2; exit 1");
    let report = sandbox.run("spawn --role explorer --text a").exits(1).json();
    assert_eq!(report["error"], "pi exited with code 1: TypeError at /lib/cli.js:401:12");
}

#[test]
#[cfg(target_os = "linux")]
fn a_running_gstack_outlives_its_upgrade() {
    let sandbox = Sandbox::new();
    sandbox.fake("codex", &crate::support::fakes::codex_answers("Done."));
    // The brief is larger than a pipe holds, so gstack is running when its file goes.
    let script = r#"cp "$0" own; mkfifo pipe; ./own spawn --role explorer --backend codex --brief - < pipe &
        exec 3> pipe; head -c 100000 /dev/zero | tr '\0' a >&3; rm own; exec 3>&-; wait $!"#;
    let path = format!("{}:/usr/bin:/bin", sandbox.path("../bin").display());
    sandbox.sealed("/bin/sh").args(["-c", script, crate::support::GSTACK]).env("PATH", path).run().ok().prints("Done.");
}

#[test]
fn the_guard_needs_no_writable_home() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.local", "in the way");
    sandbox.replay("pi", "ok.jsonl", 0);
    sandbox.run(SPAWN).ok();
    assert!(sandbox.logged("pi.args").contains(&format!("--extension\n{}", sandbox.path("../tmp").display())));
}

#[test]
fn a_pi_before_version_1_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.replay("pi", "ok.jsonl", 0);
    let package = |version| json!({ "name": "@earendil-works/pi-coding-agent", "version": version }).to_string();
    sandbox.write("../package.json", package("0.74.2"));
    sandbox
        .run_unchanging(SPAWN, 2)
        .says("this pi is version 0.74.2, and gstack needs 1.0 or later")
        .says("Node 22.19");
    sandbox.write("../package.json", package("1.0.0"));
    sandbox.run(SPAWN).ok();
}

#[test]
fn an_answer_that_was_streamed_is_kept_when_the_result_is_empty() {
    let block = |block| json!({ "type": "assistant", "message": { "model": "m", "content": [block] } }).to_string();
    let said = block(json!({ "type": "text", "text": "the answer HALF" })).replace("HALF", r"\ud83d");
    let streamed =
        json!({ "type": "stream_event", "event": { "delta": { "text": "the answer \u{fffd}" } } }).to_string();
    let thought = block(json!({ "type": "thinking", "thinking": "hm" }));
    let result = json!({ "type": "result", "is_error": false, "num_turns": 1, "result": "" });
    for events in [said.clone(), streamed, format!("{said}\n{thought}")] {
        let sandbox = Sandbox::new();
        sandbox.write("../events", format!("{events}\n{result}\n"));
        sandbox.fake("claude", "cat ../events");
        assert_eq!(sandbox.run(SPAWN).ok().json()["output"], "the answer \u{fffd}");
    }
}

#[test]
fn inside_claude_code_a_missing_sign_in_names_the_token_that_it_withholds() {
    let sandbox = Sandbox::new();
    sandbox.replay("claude", "no-credentials.json", 1);
    sandbox
        .command(SPAWN)
        .env("CLAUDECODE", "1")
        .run()
        .exits(1)
        .prints("keeps CLAUDE_CODE_OAUTH_TOKEN from the commands");
}

#[test]
fn codex_can_follow_homebrews_links() {
    let sandbox = Sandbox::new();
    sandbox.replay("codex", "ok.jsonl", 0);
    sandbox.write("../Cellar/ripgrep/bin/rg", "");
    sandbox.run(SPAWN).ok();
    assert!(sandbox.logged("codex.args").contains(&format!("{:?}=\"read\"", sandbox.path("../Cellar"))));
}
