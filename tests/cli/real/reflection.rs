//! Transcripts that the real harnesses have just written, and the reflect workflow on them.

use serde_json::{Value, json};

use super::workflows::{is_lead, skill_folder};
use super::{Reply, Request, World};
use crate::support::Runnable;

fn script(request: &Request, program: &str) -> Reply {
    if request.text().contains("name: reflector") && !is_lead(request) {
        let quote = request
            .latest()
            .lines()
            .find(|line| line.contains("user: ") && line.contains("use pnpm"))
            .map(String::from);
        return Reply::Text(format!(
            "## Use pnpm\nEvidence: {}\nProposal: say so in the notes.",
            quote.unwrap_or_default()
        ));
    }
    let run =
        |command: String| Reply::tool(if program == "claude" { "Bash" } else { "bash" }, json!({ "command": command }));
    let latest = request.latest();
    let report = latest.lines().find_map(|line| serde_json::from_str::<Value>(line).ok().filter(Value::is_object));
    match (request.turn(), report) {
        (0, _) => {
            // Claude Code writes its transcript in batches, and no real model answers as fast as this one.
            std::thread::sleep(std::time::Duration::from_secs(2));
            run("gstack transcript --budget 150000 > ../tmp/session.txt".into())
        }
        (1, _) => run(format!(
            "gstack spawn --role {}/roles/reflector.md --text 'GOAL: lessons' --attach ../tmp/session.txt",
            skill_folder(request)
        )),
        (2, Some(report)) => run(format!("gstack lessons file {}", report["outputFile"].as_str().unwrap())),
        _ => Reply::Text(latest),
    }
}

#[test]
#[ignore = "needs the real harnesses"]
fn reflect_files_a_lesson_from_the_session_that_it_runs_in() {
    for (program, flags) in [("claude", &["--allowedTools=Bash"][..]), ("pi", &[])] {
        let world = World::new(&[program], move |request| script(request, program));
        world.gstack("install").run().ok();
        world
            .program(program)
            .args(flags)
            .args(["-p", "/g reflect: I told you to use pnpm"])
            .run()
            .ok()
            .prints("filed");
        let lessons = world.files(".g-stack/lessons");
        let lesson = String::from_utf8_lossy(lessons.values().next().unwrap());
        assert!(
            lesson.contains("user: /g reflect: I told you to use pnpm"),
            "{lesson}{}",
            world.model.requests()[1].latest()
        );
    }
}

#[test]
#[ignore = "needs the real harnesses"]
fn the_latest_session_of_each_other_harness_is_found_and_read() {
    for (program, arguments) in
        [("codex", &["exec"][..]), ("opencode", &["run", "--title", "t"]), ("gemini", &["--skip-trust", "-p"])]
    {
        let world = World::new(&[program], |_| Reply::text("the answer"));
        world.program(program).args(arguments).arg("question").run().ok();
        world
            .gstack("transcript --subagents")
            .run()
            .ok()
            .says(program)
            .prints("user: question\n")
            .prints("assistant: the answer\n");
    }
}
