//! `init`, `new` and `--watch`.

use std::fs::File;

use crate::support::fakes::wait_until;
use crate::support::{Runnable, Sandbox};

#[test]
fn init_starts_a_pack_that_passes_strictly_and_installs() {
    for (flags, name) in [("My_Tools", "my-tools"), ("My_Tools --plain --name 123", "123")] {
        let sandbox = Sandbox::new();
        sandbox.run(&format!("init {flags}")).ok();
        sandbox.run("check My_Tools --strict").ok();
        sandbox.run("install --harness claude-code --pack My_Tools").ok();
        assert!(sandbox.exists(&format!("~/.claude/skills/{name}/SKILL.md")));
        sandbox.run_unchanging(&format!("init {flags}"), 2).says("exists already");
    }
}

#[test]
fn new_adds_each_part_to_the_pack_here() {
    let sandbox = Sandbox::new();
    sandbox.run_unchanging("new playbook release", 2).says("not a router pack");
    sandbox.run("init").ok();
    for part in ["playbook release", "skill test", "role scout", "principle small"] {
        sandbox.command(&format!("new {part}")).current_dir(sandbox.path("playbooks")).run().ok();
        sandbox.run_unchanging(&format!("new {part}"), 2);
    }
    sandbox.run_unchanging("new role ../escape", 2).says("not a valid name");
    sandbox.run("check").ok().prints("0 errors, 3 warnings");
    let links = "4. `release.more` [a](../skills/test/SKILL.md) [b](../principles/small.md) {{ spawn(\"scout\") }}\n";
    sandbox.write("playbooks/release.md", sandbox.read("playbooks/release.md") + links);
    sandbox.run("check --strict").ok();
}

#[test]
fn init_and_new_start_each_kind_of_a_plain_collection() {
    let sandbox = Sandbox::new();
    sandbox.run("init tools --with command,agent,rule,hook,mcp").ok();
    sandbox.run("check tools --strict").ok().prints("(1 skill, 5 other items): no findings");
    for kind in ["command", "agent", "rule", "hook", "mcp"] {
        sandbox.command(&format!("new {kind} second")).current_dir(sandbox.path("tools/skills")).run().ok();
        sandbox.run_unchanging(&format!("new {kind} second --pack tools"), 2).says("exists already");
        sandbox.run_unchanging(&format!("new {kind} second --user"), 2).says("gstack init FOLDER --plain");
    }
    sandbox.run("check tools --strict").ok().prints("(1 skill, 10 other items): no findings");
    sandbox.run("install --harness claude-code --pack tools").ok();
}

#[test]
fn new_adds_a_hook_or_a_server_beside_the_others_and_changes_no_other_byte() {
    let hook = r#"{"hooks":[{"type":"command","command":"sh \"${CLAUDE_PLUGIN_ROOT}/hooks/b.sh\""}]}"#;
    let server = r#"{"type":"http","url":"https://example.org/mcp"}"#;
    let stop = r#""Stop": [{"hooks": [{"command": "true"}]}]"#;
    // `|` marks where the new entry goes.
    for (kind, path, text, added) in [
        ("hook", "hooks/hooks.json", format!("{{\"hooks\": {{{stop}|}}}}\r\n"), format!("\"SessionStart\": [{hook}]")),
        ("hook", "hooks/hooks.json", format!("\u{feff}{{{stop}|}}"), format!("\"SessionStart\": [{hook}]")),
        ("mcp", ".mcp.json", r#"{"mcpServers": {"a": {"command": "a"}|}}"#.into(), format!("\"b\": {server}")),
        ("mcp", ".mcp.json", r#"{"a": {"command": "a"}|}"#.into(), format!("\"b\": {server}")),
    ] {
        let sandbox = Sandbox::new();
        sandbox.run("init --plain").ok();
        sandbox.write(path, text.replace('|', ""));
        sandbox.run(&format!("new {kind} b")).ok();
        assert_eq!(sandbox.read(path), text.replace('|', &format!(", {added}")));
        sandbox.run("check --strict").ok().prints("(1 skill, 2 other items)");
    }
}

#[test]
fn init_writes_nothing_if_one_of_its_parts_cannot_be_added() {
    let sandbox = Sandbox::new();
    sandbox.write("kit/.mcp.json", r#"{"kit": {"command": "a"}}"#);
    sandbox.run_unchanging("init kit --with hook,mcp", 2).says("the server `kit` exists already");
}

#[test]
fn new_in_a_scope_joins_g_in_every_harness() {
    let sandbox = Sandbox::new();
    sandbox.run("new playbook release --user").ok();
    sandbox.run("new role explorer --project").ok().says("copy of g's own");
    sandbox.write(".g-stack/content/roles/explorer.md", sandbox.read(".g-stack/content/roles/explorer.md") + "Ours.");
    for scope in ["--user", "--project"] {
        sandbox.run(&format!("install {scope} --harness claude-code,gemini")).ok();
    }
    for root in [".claude", ".gemini"] {
        assert!(sandbox.read(&format!("~/{root}/skills/g/SKILL.md")).contains("playbooks/release.md"));
        assert!(sandbox.read(&format!("{root}/skills/g/roles/explorer.md")).ends_with("Ours."));
    }
}

#[test]
fn watch_runs_again_on_each_save_and_outlives_an_error() {
    for (command, after_the_fix) in
        [("check pack --watch", "no findings"), ("build --pack pack --harness pi --out pack/out --watch", "1 updated")]
    {
        let sandbox = Sandbox::new();
        sandbox.skill("pack/a", "");
        let log = File::create(sandbox.path("../log")).unwrap();
        let mut child = sandbox.command(command).stderr(log.try_clone().unwrap()).stdout(log).spawn().unwrap();
        let since = |marker: &str| sandbox.read("../log").split_once(marker).map(|(_, rest)| rest.to_owned());
        wait_until("the first run", || since("Watching").is_some());
        sandbox.write("pack/a/SKILL.md", "---\nnever closed");
        wait_until("the error", || since("no closing").is_some());
        sandbox.skill("pack/a", "mended");
        wait_until("the next run", || since("no closing").unwrap().contains(after_the_fix));
        child.kill().unwrap();
        child.wait().unwrap();
    }
}
