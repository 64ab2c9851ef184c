//! How promptly and how cheaply the queue serves an attached agent, and what a whole task costs.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::measure::{Bench, GSTACK, Sample, median, race, settle, time};

/// Queues `count` tasks, through the command line.
pub fn fill(bench: &Bench, count: usize) {
    for number in 0..count {
        time(&mut bench.command("project", GSTACK, &format!("task add task-{number} --action explore")));
    }
}

pub fn run() {
    let bench = Bench::new();
    bench.write("project/g-stack.toml", "[roles.default]\nbackend = 'attached'\n");
    bench.commit("project");
    let gstack = |arguments: &str| bench.command("project", GSTACK, arguments);
    let session = bench.json("project", "agent report --name bench")["sessionId"].as_str().unwrap().to_owned();
    let next = format!("agent next --session-id {session}");
    let claim = || {
        let job = &bench.json("project", &next)["job"];
        format!("{} --token {}", job["id"].as_str().unwrap(), job["token"].as_str().unwrap())
    };
    // From the start of the command that brings the news, to the end of the one that waits for it.
    let wake = |waiting: &str, news: &str| {
        let mut waiter = gstack(waiting).spawn().unwrap();
        std::thread::sleep(Duration::from_micros(fastrand::u64(60_000..100_000)));
        let started = Instant::now();
        time(&mut gstack(news));
        assert!(waiter.wait().unwrap().success());
        started.elapsed().as_secs_f64() * 1e3
    };
    let idle = time(&mut gstack(&format!("agent wait --session-id {session} --wait 5")));
    let (on_job, on_answer): (Vec<_>, Vec<_>) = (1..=11)
        .map(|task| {
            let on_job = wake(&format!("agent wait --session-id {session}"), "task add look --action explore");
            let claim = claim();
            time(&mut gstack(&format!("agent ask {claim} --message which")));
            let on_answer = wake(&format!("agent input {claim}"), &format!("task answer t{task} this"));
            time(&mut gstack(&format!("agent finish {claim} --message done")));
            (on_job, on_answer)
        })
        .unzip();
    println!("| Case | Result |\n|---|--:|");
    println!("| A waiting agent wakes for a new job | {:.0} ms |", median(on_job.into_iter()));
    println!("| A waiting agent wakes for an answer | {:.0} ms |", median(on_answer.into_iter()));
    println!("| An idle wait, share of a core | {:.2}% |", idle.cpu_ms * 100.0 / idle.ms);

    fill(&bench, 3_000);
    let [claiming, logging, finishing, failing] = {
        let mut steps = [(); 4].map(|()| Vec::new());
        for _ in 0..11 {
            let started = Instant::now();
            let claimed = claim();
            steps[0].push(started.elapsed().as_secs_f64() * 1e3);
            steps[1].push(time(&mut gstack(&format!("agent log {claimed} --message working"))).ms);
            steps[2].push(time(&mut gstack(&format!("agent finish {claimed} --message done"))).ms);
            steps[3].push(time(&mut gstack(&format!("agent fail {} --message stuck", claim()))).ms);
        }
        steps.map(|times| median(times.into_iter()))
    };
    println!(
        "| `agent next`, `log`, `finish` and `fail` with 3,000 jobs | {claiming:.1}, {logging:.1}, {finishing:.1} and {failing:.1} ms |"
    );
    let [text, json] = race(5, |form, _| time(&mut gstack(["task list", "task list --json"][form])));
    println!("| `task list` of 3,000, as text and as JSON | {:.0} and {:.0} ms |", text.ms, json.ms);
}

/// From `task add` to the end of `task apply`, with workers that answer at once, beside one `git worktree add`.
pub fn whole_task() {
    println!(
        "| Files | Each of | `git worktree add` | First task | Each later task | Ratio |\n|--:|--:|--:|--:|--:|--:|"
    );
    for (files, kb) in [(2_000, 1), (20_000, 1)] {
        let bench = Bench::new();
        for number in 0..files {
            let text = (0..kb * 50).map(|line| format!("line {line:4} of {number:6}\n")).collect::<String>();
            bench.write(&format!("project/folder-{}/file-{number}.txt", number / 50), text);
        }
        bench.write("project/g-stack.toml", "[dispatch]\nverify = ['test -f made.txt']\n");
        // Left to itself, git would pack the objects in the background, during the timing.
        bench.write("home/.gitconfig", "[gc]\nauto = 0\n[maintenance]\nauto = false\n");
        bench.commit("project");
        time(&mut bench.command("project", "git", "gc --quiet"));
        let pass = r#"{"type":"item.completed","item":{"type":"agent_message","text":"{\"verdict\":\"pass\"}"}}"#;
        let review = format!(r#"printf '%s\n' '{pass}' '{{"type":"turn.completed"}}'; exit"#);
        bench.fake_backend(&format!("case $* in *gstack-worker*) echo $$ >> made.txt;; *) {review};; esac"));

        let task = |number: usize| {
            let lines = ["task add change".into(), "dispatch --trust".into(), format!("task apply t{number}")];
            let steps = lines.map(|line: String| time(bench.command("project", GSTACK, &line).stderr(Stdio::null())));
            Sample { ms: steps.iter().map(|step| step.ms).sum(), ..steps[1] }
        };
        settle();
        let first = task(1);
        let [worktree, later] = race(3, |contestant, round| {
            settle();
            match contestant {
                0 => time(&mut bench.command("project", "git", &format!("worktree add -q --detach ../tree-{round}"))),
                _ => task(round + 2),
            }
        });
        let ratio = later.ms / worktree.ms;
        println!(
            "| {files} | {kb} KB | {:.0} ms | {:.0} ms | {:.0} ms | {ratio:.2} |",
            worktree.ms, first.ms, later.ms
        );
    }
}
