//! A generated marketplace of 100 plugins, installed for five harnesses, beside `cp -r` of its output and rulesync.

use fastrand::Rng;
use serde_json::json;

use crate::corpus::{sections, sentence};
use crate::measure::{Bench, GSTACK, peer, race, settle, time};

const PLUGINS: usize = 100;
const ROUNDS: usize = 5;
const INSTALL: &str = "install --project --harness claude-code,codex,gemini,opencode,pi --pack ../market --trust";

pub fn run() {
    let bench = Bench::new();
    write_marketplace(&bench);
    time(bench.command("model", GSTACK, INSTALL).stderr(std::process::Stdio::null()));
    let install =
        |round| time(bench.command(&format!("project-{round}"), GSTACK, INSTALL).stderr(std::process::Stdio::null()));

    let [first, copy] = race(ROUNDS, |contestant, round| {
        settle();
        if contestant == 0 {
            install(round)
        } else {
            time(&mut bench.command("", "/bin/cp", &format!("-r model copy-{round}")))
        }
    });
    let [no_op, version] =
        race(
            ROUNDS,
            |contestant, round| {
                if contestant == 0 { install(round) } else { time(&mut bench.command("", GSTACK, "--version")) }
            },
        );
    let mut rulesync = bench.command(
        "rulesync",
        peer("rulesync"),
        "generate --targets claudecode,codexcli,geminicli,opencode,pi --features *",
    );
    let rulesync = time(
        rulesync
            .stderr(std::process::Stdio::null())
            .env("PATH", std::env::var_os("REAL_TOOLS").expect("benches/run sets it")),
    );

    println!("| Case | gstack | Beside | Its time | gstack's share of that |");
    println!("|---|--:|---|--:|--:|");
    for (case, ours, beside, theirs) in [
        ("First install", first, "`cp -r` of its output", copy),
        ("No-op", no_op, "`gstack --version`", version),
        ("First install", first, "rulesync, one run", rulesync),
    ] {
        println!("| {case} | {:.0} ms | {beside} | {:.1} ms | {:.3}x |", ours.ms, theirs.ms, ours.ms / theirs.ms);
    }
}

/// Each plugin has two skills, a command, two subagents and a rule. Every tenth has a hook and an MCP server too.
/// The same content goes to `rulesync/.rulesync`, in that tool's layout.
fn write_marketplace(bench: &Bench) {
    let (mut entries, mut servers, mut hooks) = (Vec::new(), serde_json::Map::new(), Vec::new());
    for number in 0..PLUGINS {
        let (random, name) = (&mut Rng::with_seed(number as u64), format!("plugin-{number:03}"));
        let mut page = |path: String, header: String, their_path: String, bytes| {
            let text = format!("---\n{header}description: {}\n---\n{}", sentence(random), sections(random, bytes));
            bench.write(&format!("market/{name}/{path}"), &text);
            bench
                .write(&format!("rulesync/.rulesync/{their_path}"), text.replacen("---\n", "---\ntargets: ['*']\n", 1));
        };
        for own in ["a", "b"].map(|letter| format!("{name}-{letter}")) {
            page(format!("skills/{own}/SKILL.md"), format!("name: {own}\n"), format!("skills/{own}/SKILL.md"), 3650);
            let agent = format!("{own}-agent");
            page(
                format!("agents/{agent}.md"),
                format!("name: {agent}\nmodel: sonnet\n"),
                format!("subagents/{agent}.md"),
                3650,
            );
        }
        page(format!("commands/{name}.md"), String::new(), format!("commands/{name}.md"), 1350);
        page(format!("rules/{name}.md"), String::new(), format!("rules/{name}.md"), 100);
        bench.write(&format!("market/{name}/.claude-plugin/plugin.json"), json!({ "name": name }).to_string());
        if number % 10 == 0 {
            let (server, command) = (json!({ "command": "serve", "args": [name] }), format!("echo {name}"));
            let hook = json!({ "matcher": "Bash", "hooks": [{ "type": "command", "command": command }] });
            bench.write(&format!("market/{name}/.mcp.json"), json!({ "mcpServers": { &name: server } }).to_string());
            bench.write(
                &format!("market/{name}/hooks/hooks.json"),
                json!({ "hooks": { "PreToolUse": [hook] } }).to_string(),
            );
            servers.insert(name.clone(), server);
            hooks.push(json!({ "matcher": "Bash", "command": command }));
        }
        entries.push(json!({ "name": name, "source": format!("./{name}") }));
    }
    let marketplace = json!({ "name": "market", "owner": { "name": "bench" }, "plugins": entries });
    bench.write("market/.claude-plugin/marketplace.json", marketplace.to_string());
    bench.write("rulesync/.rulesync/mcp.json", json!({ "mcpServers": servers }).to_string());
    bench.write("rulesync/.rulesync/hooks.json", json!({ "version": 1, "hooks": { "preToolUse": hooks } }).to_string());
}
