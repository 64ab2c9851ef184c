//! `gstack check` beside agnix.

use crate::corpus;
use crate::forms::both_forms;
use crate::measure::{Bench, GSTACK, peer, race, time};

/// With more skills than this, agnix takes minutes.
const MOST_FOR_AGNIX: usize = 1_000;

pub fn run() {
    println!("| Skills | gstack | Memory, gstack | agnix | Memory, agnix | Ratio |\n|--:|--:|--:|--:|--:|--:|");
    for (skills, rounds) in [(20, 11), (1_000, 1), (10_000, 1)] {
        let bench = Bench::new();
        corpus::write(&bench.path("project/.claude/skills"), skills);
        let ours = both_forms(rounds.max(3), |flag, _| {
            time(&mut bench.command("project", GSTACK, &format!("check .claude/skills {flag}")))
        });
        print!("| {skills} | {ours} | {:.0} MB ", ours.worse().peak_mb);
        if skills > MOST_FOR_AGNIX {
            println!("| | | |");
            continue;
        }
        let [theirs] = race(rounds, |_, _| {
            time(bench.command("project", peer("agnix"), "--max-files 100000 .").env("AGNIX_TELEMETRY", "0"))
        });
        println!("| {:.0} ms | {:.0} MB | {:.0}x |", theirs.ms, theirs.peak_mb, theirs.ms / ours.worse().ms);
    }
}
