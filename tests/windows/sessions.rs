//! The reflection commands, with paths as harnesses and models write them on Windows.

use serde_json::{Value, json};

use crate::support::Sandbox;

#[test]
fn each_harnesss_sessions_are_found_however_it_spells_the_project() {
    let sandbox = Sandbox::new();
    let project = sandbox.path("../project").display().to_string().replace('/', "\\");
    let typed = project.replace("Z:", "z:");
    let save = |path: String, record: Value| sandbox.write(&path, format!("{record}\n"));

    let for_claude = typed.replace(|sign: char| !sign.is_ascii_alphanumeric(), "-");
    let message = json!({ "type": "user", "uuid": "1", "cwd": typed, "message": { "content": "Hello" } });
    save(format!("~/.claude/projects/{for_claude}/of-claude.jsonl"), message);
    let for_pi = project.replace(['\\', ':'], "-");
    save(format!("~/.pi/agent/sessions/--{for_pi}--/1_of-pi.jsonl"), json!({ "type": "session", "cwd": project }));
    for (id, folder) in [("aaaaaaaa", format!(r"\\?\{project}\src")), ("bbbbbbbb", format!("{project}-other"))] {
        let path =
            format!("~/.codex/sessions/2027/01/02/rollout-2027-01-02T03-04-05-{id}-0000-0000-0000-000000000000.jsonl");
        save(path, json!({ "type": "session_meta", "payload": { "cwd": folder } }));
    }
    save("~/.gemini/projects.json".into(), json!({ "projects": { project.to_lowercase(): "project" } }));
    let start = json!({ "sessionId": "of-gemini", "projectHash": "0", "kind": "main" });
    save("~/.gemini/tmp/project/chats/session-2027-01-02T03-04-of-gemini.jsonl".into(), start);
    save("../listed.json".into(), json!([{ "id": "ses_1", "updated": 1, "directory": project }]));
    sandbox.fake("opencode", &format!("cat {}", sandbox.path("../listed.json").display()));

    let listed =
        sandbox.run("transcript --list").ok().prints("of-claude").prints("of-pi").prints("aaaaaaaa").prints("gemini");
    let listed = listed.prints("ses_1");
    assert!(!listed.stdout.contains("bbbbbbbb"), "{}", listed.stdout);
}

#[test]
fn a_citation_may_have_a_drive_and_backslashes() {
    let sandbox = Sandbox::new();
    sandbox.write("src/a.rs", "one\r\ntwo\r\n");
    let absolute = sandbox.path("src/a.rs").display().to_string().replace('/', "\\");
    for path in [r"src\a.rs", &absolute] {
        sandbox.write("report.md", format!("- [measured] It has two lines: `{path}:2`.\r\n"));
        sandbox.run("claims report.md").ok();
        sandbox.write("report.md", format!("- [measured] It has three lines: `{path}:3`.\r\n"));
        sandbox.run("claims report.md").exits(1).prints("past the end");
    }
}
