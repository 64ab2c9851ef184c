//! What `gstack spawn` adds to a backend that answers at once.

use crate::measure::{Bench, GSTACK, race, time};

pub fn run() {
    let bench = Bench::new();
    bench.fake_backend("");
    let [ours, alone] = race(51, |tool, _| match tool {
        0 => time(&mut bench.command("project", GSTACK, "spawn --role explorer --text look")),
        _ => time(&mut bench.command("project", bench.path("bin/codex"), "")),
    });
    println!("| Through `gstack spawn` | The backend alone | Added |\n|--:|--:|--:|");
    println!("| {:.1} ms | {:.1} ms | {:.1} ms |", ours.ms, alone.ms, ours.ms - alone.ms);
}
