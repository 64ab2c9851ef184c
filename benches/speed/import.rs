//! `import` of a project with 100 to 10,000 items for Claude Code, beside `cp -r` of the same files.

use fastrand::Rng;
use serde_json::json;

use crate::corpus::{sections, sentence};
use crate::forms::{both_forms, copies};
use crate::measure::{Bench, GSTACK, race, settle, time};

pub fn run() {
    println!("| Items | Import | Its CPU time | Its memory | `cp -r` | Ratio | Import again | Install after it |");
    println!("|--:|--:|--:|--:|--:|--:|--:|--:|");
    for (items, rounds) in [(100, 3), (1_000, 3), (10_000, 1)] {
        let bench = Bench::new();
        for copy in 0..copies(rounds) {
            write_project(&bench, &format!("project-{copy}"), items);
        }
        let gstack = |line: &str| {
            both_forms(rounds, |flag, copy| {
                settle();
                time(&mut bench.command(&format!("project-{copy}"), GSTACK, &format!("{line} {flag}")))
            })
        };
        let [copy] = race(rounds, |_, round| {
            settle();
            time(&mut bench.command("", "/bin/cp", &format!("-r project-{round}/.claude copy-{round}")))
        });
        let [first, again, install] = ["import", "import", "install"].map(gstack);
        let (worse, ratio) = (first.worse(), first.worse().ms / copy.ms);
        println!(
            "| {items} | {first} | {:.0} ms | {:.0} MB | {:.0} ms | {ratio:.1}x | {again} | {install} |",
            worse.cpu_ms, worse.peak_mb, copy.ms
        );
    }
}

/// Of each hundred items, one is an MCP server and one a hook. The rest are skills, commands, subagents and rules.
fn write_project(bench: &Bench, project: &str, items: usize) {
    let (mut servers, mut hooks) = (serde_json::Map::new(), Vec::new());
    for number in 0..items {
        let (random, name) = (&mut Rng::with_seed(number as u64), format!("item-{number:05}"));
        let path = match number % 100 {
            0 => {
                servers.insert(name.clone(), json!({ "command": "serve", "args": [name] }));
                continue;
            }
            1 => {
                hooks.push(
                    json!({ "matcher": "Bash", "hooks": [{ "type": "command", "command": format!("check {name}") }] }),
                );
                continue;
            }
            2..10 => format!("rules/{name}.md"),
            10..40 => format!("commands/{name}.md"),
            40..70 => format!("agents/team/{name}.md"),
            _ => format!("skills/{name}/SKILL.md"),
        };
        let text = format!("---\nname: {name}\ndescription: {}\n---\n{}", sentence(random), sections(random, 2000));
        bench.write(&format!("{project}/.claude/{path}"), text);
    }
    bench.write(&format!("{project}/CLAUDE.md"), "Run the tests.\n");
    bench.write(&format!("{project}/.mcp.json"), json!({ "mcpServers": servers }).to_string());
    bench.write(&format!("{project}/.claude/settings.json"), json!({ "hooks": { "PreToolUse": hooks } }).to_string());
}
