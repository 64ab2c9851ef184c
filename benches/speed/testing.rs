//! gstack's own share of a `test` run: the time in which no harness is running.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::forms::FORMS;
use crate::measure::{Bench, GSTACK, time_any_answer};

const HARNESSES: [(&str, &str); 5] =
    [("claude-code", "claude"), ("codex", "codex"), ("gemini", "gemini"), ("opencode", "opencode"), ("pi", "pi")];

pub fn run() {
    let bench = Bench::new();
    let tools = PathBuf::from(std::env::var_os("REAL_TOOLS").expect("run the benchmark with benches/run"));
    std::os::unix::fs::symlink(tools.join("node"), bench.path("bin/node")).unwrap();
    for program in ["env", "bash", "mkdir", "rg"] {
        std::os::unix::fs::symlink(which::which(program).unwrap(), bench.path("bin").join(program)).unwrap();
    }
    for (_, program) in HARNESSES {
        // A harness can write only to its scratch folder and to this one.
        let real = tools.join(program);
        let script = format!(
            "#!/bin/sh\nstart=$(date +%s%N)\n'{}' \"$@\"\necho $start $(date +%s%N) >> {}\n",
            real.display(),
            log().display()
        );
        bench.write(&format!("bin/{program}"), script);
        std::fs::set_permissions(bench.path("bin").join(program), PermissionsExt::from_mode(0o755)).unwrap();
    }

    println!(
        "| Skills | Harnesses | `gstack test` | With no harness running | gstack's share |\n|--:|---|--:|--:|--:|"
    );
    for skills in [20, 200] {
        for number in 0..skills {
            let text = format!("---\nname: skill-{number}\ndescription: Does job number {number}.\n---\nSteps.\n");
            bench.write(&format!("pack/skills/skill-{number}/SKILL.md"), text);
        }
        let all = HARNESSES.map(|(name, _)| name).join(",");
        for (shown, harnesses) in [("all five", &*all), ("Claude Code", "claude-code")] {
            let [text, json] = FORMS.map(|flag| measure(&bench, &format!("--harness {harnesses} {flag}")));
            // The form in which gstack's own share is larger.
            let (whole, own) = if text.1 > json.1 { text } else { json };
            println!("| {skills} | {shown} | {:.2} s | {own:.0} ms | {:.1}% |", whole / 1e3, 100.0 * own / whole);
        }
    }
}

fn log() -> PathBuf {
    format!("/dev/shm/g-stack-bench-{}", std::process::id()).into()
}

/// The whole run, and the part of it in which no harness ran, in milliseconds.
fn measure(bench: &Bench, flags: &str) -> (f64, f64) {
    // The namespace has only loopback, so no harness waits for the network.
    let mut command = bench.command("pack", which::which("unshare").unwrap(), "--net --map-root-user sh -c");
    let ip = which::which_in("ip", Some("/usr/sbin:/sbin:/usr/bin:/bin"), "/").unwrap();
    command.arg(format!("{} link set lo up && exec {GSTACK} test {flags}", ip.display()));
    let whole = time_any_answer(&mut command).ms;

    let lines = std::fs::read_to_string(log()).unwrap();
    std::fs::remove_file(log()).unwrap();
    let span = |line: &str| line.split_once(' ').map(|(start, end)| (start.parse().unwrap(), end.parse().unwrap()));
    let mut spans: Vec<(u64, u64)> = lines.lines().filter_map(span).collect();
    spans.sort_unstable();
    let (mut busy, mut reached) = (0, 0);
    for (start, end) in spans {
        busy += end.saturating_sub(start.max(reached));
        reached = reached.max(end);
    }
    (whole, whole - busy as f64 / 1e6)
}
