//! Timeouts, signals, and backends that misbehave.

use std::process::Stdio;

use crate::support::fakes::{codex_answers, codex_says, is_running, signal, wait_until};
use crate::support::{Run, Sandbox};

const SPAWN: &str = "spawn --role explorer --text look";

/// Starts three processes that ignore TERM: a child, one in its own session, and an orphan with an empty environment.
const STUBBORN: &str = r#"trap '' TERM INT HUP
sleep 300 & echo $! >> $LOG/pids
perl -MPOSIX -e 'setsid; sleep 300' & echo $! >> $LOG/pids
(env -i /usr/bin/perl -MPOSIX -e 'setsid; sleep 300' & echo $! >> $LOG/pids)
echo $$ >> $LOG/pids"#;

fn with_stubborn_backend() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.fake("codex", &format!("{STUBBORN}\n{}\ntouch $LOG/ready; sleep 300", codex_says("so far")));
    sandbox
}

fn survivors(sandbox: &Sandbox) -> usize {
    let pids = sandbox.logged("pids");
    assert_eq!(pids.lines().count(), 4);
    pids.lines().filter(|pid| is_running(pid)).count()
}

#[test]
fn a_timeout_ends_everything_and_keeps_the_partial_output() {
    let sandbox = with_stubborn_backend();
    let report = sandbox.run(&format!("{SPAWN} --timeout 2")).exits(1).json();
    assert_eq!(
        [&report["status"], &report["output"], &report["error"]],
        ["timeout", "so far", "no answer within the timeout of 2s"]
    );
    assert_eq!(survivors(&sandbox), 0);
}

#[test]
fn a_signal_ends_everything_and_keeps_the_partial_output() {
    for number in [libc::SIGINT, libc::SIGTERM, libc::SIGKILL] {
        let sandbox = with_stubborn_backend();
        let child = sandbox.command(SPAWN).stdout(Stdio::piped()).spawn().unwrap();
        wait_until("the backend is ready", || sandbox.exists("../log/ready"));
        signal(&child, number);
        let run = Run::from(child.wait_with_output().unwrap());
        if number == libc::SIGKILL {
            wait_until("the supervisor has ended them", || survivors(&sandbox) == 0);
        } else {
            let report = run.exits(1).json();
            assert_eq!(
                [&report["status"], &report["output"], &report["error"]],
                ["failed", "so far", "it was interrupted"]
            );
            assert_eq!(survivors(&sandbox), 0);
        }
    }
}

#[test]
fn what_a_finished_backend_leaves_behind_is_ended_too() {
    let sandbox = Sandbox::new();
    sandbox.fake("codex", &format!("{STUBBORN}\n{}", codex_answers("done")));
    assert_eq!(sandbox.run(SPAWN).ok().json()["output"], "done");
    assert_eq!(survivors(&sandbox), 0);
}

#[test]
fn a_refused_login_does_not_wait_for_the_backends_retries() {
    for (backend, event) in [
        ("claude", r#"{"type":"system","subtype":"api_retry","error_status":401,"error":"authentication_failed"}"#),
        ("codex", r#"{"type":"error","message":"Reconnecting... 1/5 (unexpected status 401 Unauthorized)"}"#),
    ] {
        let sandbox = Sandbox::new();
        sandbox.fake(backend, &format!("echo '{event}'; echo '{event}'; sleep 300"));
        let report = sandbox.run(&format!("{SPAWN} --timeout 60")).exits(1).json();
        assert!(
            report["status"] == "failed" && report["error"].as_str().unwrap().starts_with("not signed in"),
            "{report}"
        );
    }
}

#[test]
fn a_flood_of_output_stays_bounded() {
    let sandbox = Sandbox::new();
    for flood in ["cat /dev/zero", "yes", "yes >&2", "yes '{\"type\":\"turn.started\"}'"] {
        sandbox.fake("codex", flood);
        let run = sandbox.run(&format!("{SPAWN} --timeout 0.3")).exits(1);
        assert!(run.json()["status"] == "timeout" && run.stdout.len() < 10_000, "{flood}");
    }
}

#[test]
fn a_backend_that_cannot_start_is_a_failure_with_its_reason() {
    let sandbox = Sandbox::new();
    sandbox.script("../bin/pi", "#!/no/such/interpreter\n");
    sandbox.run(SPAWN).exits(1).prints("cannot start it");
}
