//! `gstack check` beside agnix.

use crate::corpus;
use crate::measure::{Bench, GSTACK, peer, race, time};

pub fn run() {
    println!("| Skills | gstack | agnix | Ratio | Memory, gstack | Memory, agnix |\n|--:|--:|--:|--:|--:|--:|");
    for (skills, rounds) in [(20, 11), (1_000, 3), (10_000, 1)] {
        let bench = Bench::new();
        corpus::write(&bench.path("project/.claude/skills"), skills);
        let [ours, theirs] = race(rounds, |tool, _| match tool {
            0 => time(&mut bench.command("project", GSTACK, "check .claude/skills")),
            _ => time(bench.command("project", peer("agnix"), "--max-files 100000 .").env("AGNIX_TELEMETRY", "0")),
        });
        let (ratio, memory) = (theirs.ms / ours.ms, format!("{:.0} MB | {:.0} MB", ours.peak_mb, theirs.peak_mb));
        println!("| {skills} | {:.1} ms | {:.0} ms | {ratio:.0}x | {memory} |", ours.ms, theirs.ms);
    }
}
