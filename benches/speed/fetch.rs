//! Fetching a git pack from a repository on this machine, beside `git clone --depth 1`.

use std::process::Stdio;

use crate::corpus;
use crate::forms::both_forms;
use crate::measure::{Bench, GSTACK, race, settle, time};

pub fn run() {
    println!(
        "| Skills | `git clone --depth 1` | `list`, which fetches | Ratio | `add`, which installs too | `update` with nothing new | `git fetch` with nothing new |"
    );
    println!("|--:|--:|--:|--:|--:|--:|--:|");
    // Deleting a large tree slows the file system for a while, so both are kept to the end.
    let _kept = [(20, 5), (1_000, 2)].map(|(skills, rounds)| at_size(skills, rounds));
}

fn at_size(skills: usize, rounds: usize) -> Bench {
    let bench = Bench::new();
    corpus::write(&bench.path("kit"), skills);
    bench.commit("kit");
    // A server keeps its objects packed.
    time(&mut bench.command("kit", "git", "repack -adq"));
    let url = format!("file://{}", bench.path("kit").display());

    let git = |folder: &str, line: &str| {
        settle();
        time(&mut bench.command(folder, "git", line))
    };
    // Each run has a home of its own, and so a cache of its own.
    let gstack = |user: &str, line: &str| {
        both_forms(rounds, |flag, copy| {
            bench.write(&format!("{user}-{copy}/.gitconfig"), "");
            let mut command = bench.command(&format!("project-{user}-{copy}"), GSTACK, &format!("{line} {flag}"));
            settle();
            time(command.env("HOME", bench.path(&format!("{user}-{copy}"))).stderr(Stdio::null()))
        })
    };
    let [clone] = race(rounds, |_, round| git("", &format!("clone -q --depth 1 {url} clone-{round}")));
    let list = gstack("looks", &format!("list {url}"));
    let add = gstack("adds", &format!("add {url} --project --harness claude-code"));
    let update = gstack("adds", "update");
    let [fetch] = race(rounds, |_, round| git(&format!("clone-{round}"), "fetch -q --depth 1"));

    let ratio = list.worse().ms / clone.ms;
    println!("| {skills} | {:.0} ms | {list} | {ratio:.1}x | {add} | {update} | {:.0} ms |", clone.ms, fetch.ms);
    bench
}
