//! The daily commands on a git pack of 1,000 and of 10,000 skills, one in a hundred of which is edited and gets a new file.

use std::fs;
use std::process::Stdio;

use crate::corpus;
use crate::forms::{Forms, both_forms, copies};
use crate::measure::{Bench, GSTACK, settle, time, time_any_answer};

pub fn run() {
    // Deleting a large tree slows the file system for a while, so both are kept to the end.
    let [(small, _first), (large, _second)] = [1_000, 10_000].map(at_size);
    println!("| Command | 1,000 skills | 10,000 skills | Growth in CPU time | Growth in memory |");
    println!("|---|--:|--:|--:|--:|");
    for ((command, small), (_, large)) in small.iter().zip(&large) {
        let (before, after) = (small.worse(), large.worse());
        let (cpu, memory) = (after.cpu_ms / before.cpu_ms, after.peak_mb / before.peak_mb);
        println!("| `{command}` | {small} | {large} | {cpu:.1}x | {memory:.1}x |");
    }
}

/// Each command changes what the next one finds, so each is run once in each form, by a user with a home of their own.
fn at_size(skills: usize) -> (Vec<(&'static str, Forms)>, Bench) {
    let bench = Bench::new();
    corpus::write(&bench.path("kit"), skills);
    // Left to itself, git would pack the objects in the background, during the timing.
    bench.write("home/.gitconfig", "[gc]\nauto = 0\n[maintenance]\nauto = false\n");
    bench.commit("kit");
    time(&mut bench.command("kit", "git", "repack -adq"));
    let as_github = format!("[url \"file://{}\"]\ninsteadOf = https://github.com/acme/\n", bench.path("").display());
    for user in 0..copies(1) {
        bench.write(&format!("home-{user}/.gitconfig"), &as_github);
        bench.write(
            &format!("project-{user}/g-stack.toml"),
            "[install]\nharnesses = ['claude-code']\ngitignore = true\n",
        );
    }
    let change = |folder: &str, old: &str, new: &str| {
        for number in (0..skills).step_by(100) {
            let path = bench.path(&format!("{folder}/skill-{number:05}/SKILL.md"));
            fs::write(&path, fs::read_to_string(&path).unwrap().replacen(old, new, 1)).unwrap();
        }
    };
    let mut samples = Vec::new();
    let mut measure = |line: &'static str| {
        let run = if line == "outdated" { time_any_answer } else { time };
        let forms = both_forms(1, |flag, user| {
            let mut command = bench.command(&format!("project-{user}"), GSTACK, &format!("{line} {flag}"));
            settle();
            run(command.env("HOME", bench.path(&format!("home-{user}"))).stderr(Stdio::null()))
        });
        samples.push((line, forms));
    };

    for command in ["list acme/kit", "add acme/kit", "list"] {
        measure(command);
    }
    for user in 0..copies(1) {
        let folder = format!("project-{user}/.claude/skills");
        change(&folder, "## Part 1\n", "## Ours\n");
        for number in (0..skills).step_by(100) {
            bench.write(&format!("{folder}/skill-{number:05}/ours.md"), "Our notes.\n");
        }
    }
    measure("diff");
    change("kit", "## Part 3\n", "## Theirs\n");
    bench.commit("kit");
    for command in ["outdated", "update --merge", "collect", "status", "remove kit/skill-00007", "remove kit"] {
        measure(command);
    }
    (samples, bench)
}
