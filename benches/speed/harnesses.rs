//! One pack of skills for ten harnesses, beside `cp -r` and `rm -r` of all that the install writes.

use std::process::Stdio;

use crate::corpus;
use crate::forms::both_forms;
use crate::measure::{Bench, GSTACK, race, settle, time};

const HARNESSES: &str = "agents,claude-code,codex,copilot,cursor,gemini,gigacode,opencode,pi,qwen";

pub fn run() {
    println!("| Skills | First install | `cp -r` of its output | Ratio | No-op | Uninstall | `rm -r` | Peak memory |");
    println!("|--:|--:|--:|--:|--:|--:|--:|--:|");
    for (skills, rounds) in [(20, 3), (1_000, 1)] {
        at_size(skills, rounds);
    }
}

fn at_size(skills: usize, rounds: usize) {
    let bench = Bench::new();
    corpus::write(&bench.path("src"), skills);
    let gstack = |line: &str| {
        both_forms(rounds, |flag, copy| {
            settle();
            time(bench.command(&format!("project-{copy}"), GSTACK, &format!("{line} {flag}")).stderr(Stdio::null()))
        })
    };
    let on_a_copy = |program: &str, arguments: &str| {
        let [median] = race(rounds, |_, round| {
            settle();
            time(&mut bench.command("", program, &format!("{arguments} copy-{round}")))
        });
        median.ms
    };
    let install = format!("install --project --harness {HARNESSES} --pack ../src");
    let first = gstack(&install);
    let copying = on_a_copy("/bin/cp", "-r project-0");
    let no_op = gstack(&install);
    let uninstall = gstack("uninstall --project");
    let removing = on_a_copy("/bin/rm", "-r");

    let ratio = first.worse().ms / copying;
    let memory = [first, no_op, uninstall].map(|forms| forms.worse().peak_mb).into_iter().fold(0.0, f64::max);
    println!(
        "| {skills} | {first} | {copying:.0} ms | {ratio:.1}x | {no_op} | {uninstall} | {removing:.0} ms | {memory:.0} MB |"
    );
}
