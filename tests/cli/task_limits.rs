//! What the queue does with a change, a report or a helper's output that is very large, or is not what it should be.

use serde_json::json;

use crate::support::tasks::{PASS, block};
use crate::support::{Runnable, Sandbox};

#[test]
fn a_diff_past_the_limit_is_refused_and_the_change_is_still_reviewed_and_applied() {
    let sandbox = Sandbox::with_tasks("verify = ['true']");
    sandbox.finish_task("yes $(printf %01000d 1) | head -n 68000 > large.txt");
    let brief = sandbox.logged("reviewer.1");
    assert_eq!(brief.split_once("Changed files: ").unwrap().1.lines().next(), Some("large.txt"));
    assert!(brief.len() < 420_000, "{}", brief.len());
    assert_eq!(
        sandbox.run("task diff t1").exits(2).stderr,
        "error: the diff is larger than the limit of 64 MiB\n\
         help: read the files in the workspace that `gstack task show` names; `gstack task apply` still works\n"
    );
    assert_eq!(sandbox.run("task apply t1").ok().stdout, "large.txt\nt1 is applied\n");
}

#[test]
fn a_long_report_is_kept_whole_and_a_long_question_is_cut() {
    let sandbox = Sandbox::with_tasks("");
    let long = "x".repeat(100_000);
    let ask = block(&format!(r#"{{\"question\": \"{long}\"}}"#));
    sandbox.workers(":", &format!("if [ $n = 1 ]; then {ask}; else answer={long}END; fi"));
    sandbox.add_task("One --action explore");
    sandbox.dispatch().exits(1);
    assert_eq!(sandbox.task("t1")["question"], format!("{}…", &long[..64 << 10]));
    sandbox.run("task answer t1 yes").ok();
    sandbox.dispatch().ok();
    assert_eq!(sandbox.task("t1")["report"], format!("{long}END"));
}

#[test]
fn an_openspec_that_floods_or_gives_no_answer_stops_its_task() {
    for (openspec, why) in [
        ("yes $(printf %01000d 1)", "openspec instructions failed: what it printed is larger than the limit of 8 MiB"),
        ("echo Welcome", "openspec instructions printed no JSON; see whether it runs here"),
        ("echo 'no API_TOKEN=f81d4fae7dec11d0' >&2; exit 1", "openspec instructions failed: no API_TOKEN=[masked]"),
    ] {
        let sandbox = Sandbox::with_tasks("");
        sandbox.workers("echo > made.txt", &block(PASS));
        sandbox.write("openspec/changes/c/tasks.md", "- [ ] 1.1 Do it\n");
        sandbox.skill(".claude/skills/openspec-apply-change", "");
        sandbox.fake("openspec", openspec);
        sandbox.add_task("One --change c");
        sandbox.dispatch().exits(1);
        assert_eq!([&sandbox.task("t1")["question"], &json!(sandbox.jobs("t1"))], [why, "code:failed"]);
    }
}

#[test]
fn an_agents_name_is_counted_in_characters() {
    let sandbox = Sandbox::with_tasks("");
    let attach = |length| sandbox.command("agent report --name").arg("語".repeat(length)).run();
    attach(100).ok();
    assert_eq!(attach(101).exits(2).stderr, "error: a name or a session id has 1 to 100 characters\n");
}
