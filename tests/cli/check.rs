//! `gstack check`: which pack it takes, and what it prints.

use crate::support::{Sandbox, role_text};

#[test]
fn g_passes_strictly_and_its_router_is_measured() {
    Sandbox::new().run_unchanging("check --strict", 0).prints("Checked g").prints("of 3072 bytes");
}

#[test]
fn the_nearest_pack_is_taken_and_named() {
    let sandbox = Sandbox::new();
    sandbox.write("g-stack.toml", "[install]\npacks = [{ source = \"vendor\" }]\n");
    sandbox.write(".gitignore", "vendor\n");
    sandbox.skill("vendor/v", "");
    sandbox.run("check").ok().prints("Checked vendor");
    sandbox.skill("deep/down/a", "");
    sandbox.run("check").ok().prints("Checked . (1 skill)");
    sandbox.router_pack("content");
    sandbox.run("check").ok().prints("Checked content");
}

#[test]
fn a_finding_shows_file_line_and_excerpt() {
    let sandbox = Sandbox::new();
    sandbox.router_pack("pack");
    sandbox.write("pack/playbooks/try.md", "---\ndescription: d\n---\n1. `try.go` {{ todo() }} é, see [x](nope.md).\n");
    let excerpt = " --> pack/playbooks/try.md:4:37\n  |\n4 | 1. `try.go` {{ todo() }} é, see [x](nope.md).\n  |                                     ^^^^^^^\n";
    sandbox.run("check pack").exits(1).prints("error[broken-link]").prints(excerpt);
}

#[test]
fn each_first_rule_finds_its_fault() {
    let playbook = |body: &str| format!("---\ndescription: d\n---\n{body}\n");
    for (rule, path, text) in [
        ("harness-name", "playbooks/try.md", playbook("1. `try.go` Use Claude Code.")),
        ("unknown-verb", "playbooks/try.md", playbook("1. `try.go` {% if false %}{{ browse() }}{% endif %}")),
        ("unknown-role", "playbooks/try.md", playbook("1. `try.go` {{ spawn(\"nobody\") }}")),
        ("duplicate-step-id", "playbooks/try.md", playbook("1. `ship.look` Again.")),
        ("invalid-role", "roles/scout.md", role_text("scout").replace("## SCOPE\n", "")),
        ("over-budget", "router.md", playbook(&"word ".repeat(700))),
    ] {
        let sandbox = Sandbox::new();
        sandbox.router_pack("pack");
        sandbox.write(&format!("pack/{path}"), text);
        let json = sandbox.run("check pack --format json").exits(1).json();
        assert!(json["diagnostics"].as_array().unwrap().iter().all(|found| found["rule"] == rule), "{json}");
    }
}
