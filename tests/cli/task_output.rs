//! All that the task commands print, in the course of a task and where they refuse.

use crate::snapshots::Session;
use crate::support::Sandbox;
use crate::support::tasks::{REJECT, block};

fn check(mut session: Session, name: &str) {
    session.hide(r"\b\d\d:\d\d:\d\d ", "[clock] ");
    session.hide(r"\b[0-9a-f]{40}\b", "[commit]");
    session.hide(r" of [0-9a-f]{8}:", " of [commit]:");
    session.hide(r"workspaces/t(\d)-[0-9a-f]{6}", "workspaces/t$1-[nonce]");
    session.check(name);
}

#[test]
fn a_task_from_its_question_to_its_apply() {
    let mut session = Session::of(Sandbox::with_tasks("max_rework_rounds = 0\nverify = ['test -f made.txt']"));
    let ask = block(r#"{\"question\": \"Which colour?\"}"#);
    session.sandbox.workers(&format!("echo teal > made.txt; [ $n = 1 ] && {ask}"), &block(REJECT));
    for line in ["task list", "task add Paint", "task add Dry --after t1", "task list", "task diff t1"] {
        session.run(line);
    }
    session.sandbox.dispatch().exits(1);
    for line in ["task list", "task show t1", "task retry t1", "task answer t1 Teal"] {
        session.run(line);
    }
    session.sandbox.dispatch().exits(1);
    for line in ["task show t1", "task apply t1", "task accept t1"] {
        session.run(line);
    }
    session.sandbox.run("dispatch t1").ok();
    for line in ["task list", "task log t1", "task diff t1", "task apply t1 --commit 0000000", "task apply t1"] {
        session.run(line);
    }
    for line in ["task cancel t1", "task prune t2", "task discard t2", "task add Hang --after t2", "task prune"] {
        session.run(line);
    }
    check(session, "tasks");
}

#[test]
fn a_credential_is_masked_in_what_workers_say_and_named_in_a_diff() {
    let key = format!("ghp_{}", "a1B2c3D4e".repeat(4));
    let sandbox = Sandbox::with_tasks("max_rework_rounds = 0");
    let report = format!("answer='It uses {key}, DB_PASSWORD=hunter2xyz and token = read_token().'");
    let verdict =
        REJECT.replace("FINDING-1", &format!("{key} is in the code")).replace(r#"\"no\""#, &format!(r#"\"no {key}\""#));
    sandbox.workers(
        &format!("echo {key} > made.txt; echo ghp_{} > example.txt; {report}", "x".repeat(36)),
        &block(&verdict),
    );
    sandbox.add_task("One");
    let dispatched = sandbox.dispatch().exits(1);
    assert_eq!([dispatched.stdout.contains(&key), dispatched.stderr.contains(&key)], [false; 2]);
    assert_eq!(
        sandbox.task("t1")["report"],
        format!("It uses {key}, DB_PASSWORD=hunter2xyz and token = read_token().")
    );

    let mut session = Session::of(sandbox);
    for line in ["task list", "task show t1", "task diff t1"] {
        session.run(line);
    }
    session.hide(&key, "[the key]");
    check(session, "task-credentials");
}
