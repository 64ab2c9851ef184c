//! The commands that no other section times, each at one size of its input and at ten times that size.

use std::process::Stdio;

use crate::corpus;
use crate::forms::{Forms, both_forms, copies};
use crate::measure::{Bench, GSTACK, settle, time, time_any_answer};

/// Fills a project with input of a size.
type Stage = fn(&Bench, &str, usize);

/// Each stage with its unit, its smaller size, and the commands to time on it, in order.
const CASES: &[(&str, usize, Stage, &[&str])] = &[
    ("skills changed in a git pack", 100, moved_pack, &["update --project"]),
    ("skills with a case each", 100, cases, &["test --evals --dry-run --harness codex", "new skill more"]),
    (
        "roles",
        100,
        roles,
        &[
            "models list",
            "models get explorer",
            "models set explorer --model m --project",
            "models auto --lead claude --dry-run",
            "harnesses",
            "init new-pack",
            "schema config",
            "completions bash",
            "man",
        ],
    ),
    ("decisions", 10_000, decisions, &["log show", "log add --step a --decision b --reason c"]),
    ("claims", 1_000, claims, &["claims in.md"]),
    ("lessons", 100, lessons, &["lessons file in.md", "lessons list"]),
    ("sessions", 300, sessions, &["transcript --list"]),
    ("KB attached", 700, attachment, &["spawn --role explorer --text x --attach in.md"]),
    (
        "files in a task's change",
        300,
        change,
        &["dispatch --trust", "task show t1", "task log t1", "task diff t1", "task apply t1", "task prune"],
    ),
    (
        "files in each of four stuck changes",
        30,
        stuck_changes,
        &[
            "task accept t1",
            "task retry t2",
            "task answer t3 So",
            "task revise t4 Again",
            "task cancel t3",
            "task discard t2",
        ],
    ),
    (
        "tasks",
        5,
        tasks,
        &["task add More --action preview", "task edit t1 --title Other", "task list", "dispatch --trust"],
    ),
];

/// The commands that have one form alone. They are timed twice in that.
const WITHOUT_JSON: [&str; 5] = ["init", "new", "schema", "completions", "man"];

pub fn run() {
    println!("| Command | Input | Time | Memory | Ten times the input: time | Memory |\n|---|---|--:|--:|--:|--:|");
    for &(unit, size, stage, lines) in CASES {
        let [small, large] = [size, 10 * size].map(|size| measure(stage, size, lines));
        for (line, (small, large)) in lines.iter().zip(small.into_iter().zip(large)) {
            let [small, large] = [small, large].map(|forms| format!("{forms} | {:.0} MB", forms.worse().peak_mb));
            println!("| `{}` | {size} {unit} | {small} | {large} |", name_of(line));
        }
    }
}

/// The command and its subcommand, without their arguments.
fn name_of(line: &str) -> String {
    let is_a_name = |word: &&str| word.chars().all(char::is_alphabetic) || ["--list", "--evals"].contains(word);
    line.split(' ').take_while(is_a_name).take(2).collect::<Vec<_>>().join(" ")
}

/// Runs each line once in each form.
fn measure(stage: Stage, size: usize, lines: &[&str]) -> Vec<Forms> {
    let bench = Bench::new();
    for copy in 0..copies(1) {
        stage(&bench, &format!("p{copy}"), size);
    }
    let time_line = |line: &&str| {
        let has_json = !WITHOUT_JSON.contains(&line.split(' ').next().unwrap());
        settle();
        both_forms(1, |flag, copy| {
            let line = format!("{line} {}", if has_json { flag } else { "" });
            time(bench.command(&format!("p{copy}"), GSTACK, &line).stderr(Stdio::null()))
        })
    };
    lines.iter().map(time_line).collect()
}

fn repeat(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

fn moved_pack(bench: &Bench, project: &str, skills: usize) {
    let source = format!("{project}-source");
    corpus::write(&bench.path(&source), skills);
    bench.commit(&source);
    let install = format!("install --project --harness pi --pack file://{}", bench.path(&source).display());
    time_any_answer(&mut bench.command(project, GSTACK, &install));
    (0..skills).for_each(|number| bench.write(&format!("{source}/skill-{number:05}/references/examples.md"), project));
    bench.commit(&source);
}

fn cases(bench: &Bench, project: &str, skills: usize) {
    bench.fake_backend("");
    bench.write(&format!("{project}/pack.toml"), "");
    corpus::write(&bench.path(&format!("{project}/skills")), skills);
    let case = r#"{"evals": [{"id": 1, "prompt": "Review it.", "expectations": ["It reviews."]}]}"#;
    for number in 0..skills {
        bench.write(&format!("{project}/skills/skill-{number:05}/evals/evals.json"), case);
    }
}

fn roles(bench: &Bench, project: &str, roles: usize) {
    bench.fake_backend("");
    bench.write(&format!("{project}/g-stack.toml"), repeat(roles, |n| format!("[roles.r{n}]\nmodel = 'gpt-{n}'\n")));
}

fn decisions(bench: &Bench, project: &str, rows: usize) {
    let row =
        |n| format!(r#"{{"time":"2027-01-01T00:00:00Z","step":"build.plan","decision":"d{n}","reason":"why"}}"#) + "\n";
    bench.write(&format!("{project}/.g-stack/run/decisions.jsonl"), repeat(rows, row));
    // The first command that writes moves the log to the kept folder, which is not what is timed.
    time(bench.command(project, GSTACK, "log add --step a --decision b --reason c").stderr(Stdio::null()));
}

fn claims(bench: &Bench, project: &str, claims: usize) {
    (0..claims / 10).for_each(|number| bench.write(&format!("{project}/src/{number}.rs"), "line\n".repeat(200)));
    bench
        .write(&format!("{project}/in.md"), repeat(claims, |n| format!("- [measured] It is: `src/{}.rs:9`\n", n / 10)));
}

fn lessons(bench: &Bench, project: &str, lessons: usize) {
    bench.write(&format!("{project}/in.md"), repeat(lessons, |n| format!("## Lesson {n}\nEvidence: it failed.\n\n")));
}

fn sessions(bench: &Bench, project: &str, sessions: usize) {
    let record = serde_json::json!({ "type": "session_meta", "payload": { "cwd": bench.path(project) } }).to_string();
    for number in 0..sessions / copies(1) {
        let name = format!("rollout-2027-01-01T00-00-00-{project}-{number}.jsonl");
        bench.write(&format!("home/.codex/sessions/2027/01/01/{name}"), &record);
    }
}

fn attachment(bench: &Bench, project: &str, kilobytes: usize) {
    bench.fake_backend("");
    bench.write(&format!("{project}/in.md"), "A line of a log.\n".repeat(kilobytes * 60));
}

/// Queues changes that each write `files` files.
fn queue(bench: &Bench, project: &str, action: &str, tasks: usize, files: usize) {
    bench.fake_backend(&format!("for n in $(seq {files}); do echo $n > file-$n; done"));
    bench.write(&format!("{project}/README.md"), "");
    bench.commit(project);
    for _ in 0..tasks {
        time(bench.command(project, GSTACK, &format!("task add Change --action {action}")).stderr(Stdio::null()));
    }
}

fn change(bench: &Bench, project: &str, files: usize) {
    queue(bench, project, "preview", 1, files);
}

/// The reviewer of a build is the same script as its coder, and gives no verdict.
fn stuck_changes(bench: &Bench, project: &str, files: usize) {
    queue(bench, project, "build", 4, files);
    time_any_answer(&mut bench.command(project, GSTACK, "dispatch --trust"));
}

fn tasks(bench: &Bench, project: &str, tasks: usize) {
    queue(bench, project, "preview", tasks, 1);
}
