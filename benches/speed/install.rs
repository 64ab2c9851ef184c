//! `gstack install` beside kasetto and `cp -r`.

use std::fs;

use crate::corpus;
use crate::measure::{Bench, GSTACK, Sample, peer, race, settle, time};

const KASETTO_CONFIG: &str = "agent: claude-code\nskills:\n  - source: ../src\n    skills: \"*\"\n";
const CHANGED: &str = "skill-00007/references/examples.md";

pub fn run() {
    println!("| Skills | Case | gstack | kasetto | Ratio | `cp -r` | Memory, gstack | Memory, kasetto |");
    println!("|--:|---|--:|--:|--:|--:|--:|--:|");
    // Deleting a large tree slows the file system for a while, so all are kept to the end.
    let _kept = [(20, 21), (1_000, 15), (10_000, 3)].map(|(skills, rounds)| at_size(skills, rounds));
}

fn at_size(skills: usize, rounds: usize) -> Bench {
    let bench = Bench::new();
    corpus::write(&bench.path("src"), skills);
    let install = |tool: usize, round: usize, flags: &str| {
        let project = format!("project-{tool}-{round}");
        let mut command = match tool {
            0 => bench.command(
                &project,
                GSTACK,
                &format!("install --project --harness claude-code --pack ../src {flags}"),
            ),
            1 => bench.command(&project, peer("kasetto"), &format!("sync --project --update-local {flags}")),
            _ => bench.command(&project, "/bin/cp", "-r ../src skills"),
        };
        let config = bench.path(&project).join("kasetto.yaml");
        if !config.exists() {
            fs::write(config, KASETTO_CONFIG).unwrap();
            settle();
        }
        time(command.env("KASETTO_NO_UPDATE_CHECK", "1"))
    };
    let row = |case: &str, [ours, theirs]: [Sample; 2], copy: Option<Sample>| {
        let copy = copy.map(|copy| format!("{:.1} ms", copy.ms)).unwrap_or_default();
        let (ratio, memory) = (theirs.ms / ours.ms, format!("{:.0} MB | {:.0} MB", ours.peak_mb, theirs.peak_mb));
        println!("| {skills} | {case} | {:.1} ms | {:.1} ms | {ratio:.1}x | {copy} | {memory} |", ours.ms, theirs.ms);
    };

    let [ours, theirs, copy] = race(rounds, |tool, round| install(tool, round, ""));
    row("first install", [ours, theirs], Some(copy));
    // Each round has its own project, so these are the first runs after an install, with nothing warmed for them.
    row("dry run", race(rounds, |tool, round| install(tool, round, "--dry-run")), None);
    row("no-op", race(rounds, |tool, round| install(tool, round, "")), None);
    let change = |tool, round| {
        let text = format!("changed for {tool} in round {round}\n");
        fs::write(bench.path("src").join(CHANGED), &text).unwrap();
        let sample = install(tool, round, "");
        let installed = bench.path(&format!("project-{tool}-{round}/.claude/skills/{CHANGED}"));
        assert_eq!(fs::read_to_string(installed).unwrap(), text);
        sample
    };
    row("one file changed", race(rounds, change), None);
    bench
}
