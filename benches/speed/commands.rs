//! The commands that take no pack, each at one size of its input and at ten times that size.

use std::process::Stdio;

use crate::corpus;
use crate::measure::{Bench, COPIES, GSTACK, Sample, settle, slower_form, time, time_any_answer};

/// Fills a project with input of a size.
type Stage = fn(&Bench, &str, usize);

/// Each stage with its unit, its smaller size, and the commands to time on it, in order.
const CASES: [(&str, usize, Stage, &[&str]); 9] = [
    ("skills changed in a git pack", 100, moved_pack, &["update --project"]),
    ("roles", 100, roles, &["models list", "models set explorer --model m --project", "harnesses"]),
    ("decisions", 10_000, decisions, &["log show", "log add --step a --decision b --reason c"]),
    ("claims", 1_000, claims, &["claims in.md"]),
    ("lessons", 100, lessons, &["lessons file in.md", "lessons list"]),
    ("sessions", 300, sessions, &["transcript --list"]),
    ("KB attached", 700, attachment, &["spawn --role explorer --text x --attach in.md"]),
    ("files in a task's change", 300, change, &["dispatch --trust", "task show t1", "task diff t1", "task apply t1"]),
    ("tasks", 5, tasks, &["dispatch --trust"]),
];

pub fn run() {
    println!("| Command | Input | Time | Memory | Ten times the input: time | Memory |\n|---|---|--:|--:|--:|--:|");
    for (unit, size, stage, lines) in CASES {
        let [small, large] = [size, 10 * size].map(|size| measure(stage, size, lines));
        for (line, (small, large)) in lines.iter().zip(small.iter().zip(large)) {
            let words = line.split(' ').take_while(|word| word.chars().all(char::is_alphabetic) || *word == "--list");
            let name = words.take(2).collect::<Vec<_>>().join(" ");
            let [small, large] = [*small, large].map(|run| format!("{:.0} ms | {:.0} MB", run.ms, run.peak_mb));
            println!("| `{name}` | {size} {unit} | {small} | {large} |");
        }
    }
}

fn measure(stage: Stage, size: usize, lines: &[&str]) -> Vec<Sample> {
    let bench = Bench::new();
    (0..COPIES).for_each(|copy| stage(&bench, &format!("p{copy}"), size));
    let time_line = |line| {
        settle();
        slower_form(|flag, copy| {
            time(bench.command(&format!("p{copy}"), GSTACK, &format!("{line} {flag}")).stderr(Stdio::null()))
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

fn roles(bench: &Bench, project: &str, roles: usize) {
    bench.write(&format!("{project}/g-stack.toml"), repeat(roles, |n| format!("[roles.r{n}]\nmodel = 'gpt-{n}'\n")));
}

fn decisions(bench: &Bench, project: &str, rows: usize) {
    let row =
        |n| format!(r#"{{"time":"2027-01-01T00:00:00Z","step":"build.plan","decision":"d{n}","reason":"why"}}"#) + "\n";
    bench.write(&format!("{project}/.g-stack/run/decisions.jsonl"), repeat(rows, row));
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
    for number in 0..sessions / COPIES {
        let name = format!("rollout-2027-01-01T00-00-00-{project}-{number}.jsonl");
        bench.write(&format!("home/.codex/sessions/2027/01/01/{name}"), &record);
    }
}

fn attachment(bench: &Bench, project: &str, kilobytes: usize) {
    bench.fake_backend("");
    bench.write(&format!("{project}/in.md"), "A line of a log.\n".repeat(kilobytes * 60));
}

/// Queues changes that each write `files` files.
fn queue(bench: &Bench, project: &str, tasks: usize, files: usize) {
    bench.fake_backend(&format!("for n in $(seq {files}); do echo $n > file-$n; done"));
    bench.write(&format!("{project}/README.md"), "");
    bench.commit(project);
    (0..tasks).for_each(|_| drop(bench.json(project, "task add Change --action preview --json")));
}

fn change(bench: &Bench, project: &str, files: usize) {
    queue(bench, project, 1, files);
}

fn tasks(bench: &Bench, project: &str, tasks: usize) {
    queue(bench, project, tasks, 1);
}
