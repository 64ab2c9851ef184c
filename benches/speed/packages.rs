//! `build --plugin` of a plugin with 500 and 5,000 items, in all six formats, beside `cp -r` of its output.

use std::process::Stdio;

use fastrand::Rng;
use serde_json::json;

use crate::corpus::{sections, sentence};
use crate::forms::both_forms;
use crate::measure::{Bench, GSTACK, race, settle, time};

pub fn run() {
    println!("| Items | First build | `cp -r` of its output | Ratio | No-op | CPU, first build | Peak memory |");
    println!("|--:|--:|--:|--:|--:|--:|--:|");
    for (items, rounds) in [(500, 2), (5_000, 1)] {
        let bench = Bench::new();
        write_plugin(&bench, items);
        let build = || {
            both_forms(rounds, |flag, copy| {
                let arguments = format!("build --plugin --pack ../plugin --out ../out-{copy} {flag}");
                settle();
                time(bench.command("project", GSTACK, &arguments).stderr(Stdio::null()))
            })
        };
        let first = build();
        let [copy] = race(rounds, |_, round| {
            settle();
            time(&mut bench.command("", "/bin/cp", &format!("-r out-0 copy-{round}")))
        });
        let no_op = build();
        let (worse, ratio) = (first.worse(), first.worse().ms / copy.ms);
        println!(
            "| {items} | {first} | {:.0} ms | {ratio:.2}x | {no_op} | {:.0} ms | {:.0} MB |",
            copy.ms, worse.cpu_ms, worse.peak_mb
        );
    }
}

/// Of every twenty items, eight are skills, five commands, four subagents, and one each a rule, a server and a hook.
fn write_plugin(bench: &Bench, items: usize) {
    let (mut servers, mut hooks) = (serde_json::Map::new(), Vec::new());
    for number in 0..items {
        let (random, name) = (&mut Rng::with_seed(number as u64), format!("item-{number:05}"));
        let mut page = |path: String, bytes| {
            let text =
                format!("---\nname: {name}\ndescription: {}\n---\n{}", sentence(random), sections(random, bytes));
            bench.write(&format!("plugin/{path}"), text);
        };
        match number % 20 {
            0..8 => page(format!("skills/{name}/SKILL.md"), 3650),
            8..13 => page(format!("commands/{name}.md"), 1350),
            13..17 => page(format!("agents/{name}.md"), 3650),
            17 => page(format!("rules/{name}.md"), 100),
            18 => {
                servers.insert(name.clone(), json!({ "command": "serve", "args": [name] }));
            }
            _ => hooks.push(
                json!({ "matcher": "Bash", "hooks": [{ "type": "command", "command": format!("echo {name}") }] }),
            ),
        }
    }
    bench.write("plugin/.claude-plugin/plugin.json", json!({ "name": "large" }).to_string());
    bench.write("plugin/.mcp.json", json!({ "mcpServers": servers }).to_string());
    bench.write("plugin/hooks/hooks.json", json!({ "hooks": { "PreToolUse": hooks } }).to_string());
}
