//! The harnesses that take only skills, the other names of all harnesses, and the generated list.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::formats::assert_generated;
use crate::harnesses::ALL;
use crate::support::{Runnable, Sandbox};

fn listed(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.run("harnesses --json").ok().json()["harnesses"].as_array().unwrap().clone()
}

fn text<'a>(harness: &'a Value, key: &str) -> &'a str {
    harness[key].as_str().unwrap()
}

fn aliases(harness: &Value) -> impl Iterator<Item = &str> {
    harness["aliases"].as_array().unwrap().iter().map(|alias| alias.as_str().unwrap())
}

fn installed_harnesses(sandbox: &Sandbox, manifest: &str) -> Vec<String> {
    let manifest: Value = serde_json::from_str(&sandbox.read(manifest)).unwrap();
    manifest["installs"].as_array().unwrap().iter().map(|install| text(install, "harness").into()).collect()
}

#[test]
fn there_are_over_eighty_harnesses_and_no_name_means_two() {
    let harnesses = listed(&Sandbox::new());
    assert!(harnesses.len() > 80, "{}", harnesses.len());
    let mut seen = BTreeSet::new();
    for name in harnesses.iter().flat_map(|harness| aliases(harness).chain([text(harness, "name")])) {
        assert!(seen.insert(name), "{name}");
        assert_eq!(name, name.to_lowercase());
    }
}

#[test]
fn every_harness_installs_beside_all_others_and_leaves_nothing() {
    for (scope, key) in [("--project", "projectSkills"), ("--user", "userSkills")] {
        let sandbox = Sandbox::with_kit(&[
            ("commands/go.md", "Go to $ARGUMENTS with ${CLAUDE_PLUGIN_ROOT}/notes.md."),
            ("notes.md", "Notes."),
            ("skills/hidden/SKILL.md", "---\ndescription: d\ndisable-model-invocation: true\n---\n"),
        ]);
        let harnesses = listed(&sandbox);
        let names: Vec<_> = harnesses.iter().map(|harness| text(harness, "name")).collect();
        sandbox.run(&format!("install {scope} --pack g --pack ../kit --harness {}", names.join(","))).ok();
        // Codex shares the copy in `.agents`.
        for harness in harnesses.iter().filter(|harness| harness["name"] != "codex") {
            for skill in ["g", "base"] {
                assert!(sandbox.exists(&format!("{}/{skill}/SKILL.md", text(harness, key))), "{harness}");
            }
        }
        sandbox.run(&format!("status {scope}")).ok();
        sandbox.run(&format!("uninstall {scope}")).ok();
        for harness in &harnesses {
            assert!(!sandbox.exists(&format!("{}/g", text(harness, key))), "{harness}");
        }
    }
}

#[test]
fn another_name_works_wherever_a_harness_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("pack/a/SKILL.md", "---\nname: a\ndescription: d\nharnesses: [Claude, kilocode]\n---\n");
    sandbox.write("pack/pack.toml", "harnesses = [\"claude\", \"kilo-code\"]");
    sandbox.write(
        "g-stack.toml",
        "[install]\nharnesses = [\"claude\", \"claude-code\", \"KiloCode\"]\npacks = [{ source = \"pack\" }]",
    );
    assert_eq!(sandbox.run("install").ok().stderr, "");
    assert_eq!(installed_harnesses(&sandbox, ".g-stack/manifest.json"), ["claude-code", "kilo"]);
    assert!(sandbox.exists(".claude/skills/a/SKILL.md"));
    assert!(sandbox.exists(".agents/skills/a/SKILL.md"));
    assert_eq!(sandbox.run("status").ok().stderr, "");
    sandbox.run("check pack").ok().prints("no findings");
    sandbox.run("uninstall --harness claude").ok();
    assert!(!sandbox.exists(".claude"));
    sandbox.run_unchanging("install --harness windserf", 2).says("did you mean `windsurf`?");
}

#[test]
fn an_unrelated_program_is_not_taken_for_a_harness() {
    let sandbox = Sandbox::new();
    for program in ["goose", "forge", "amp", "zed", "copilot", "hermes"] {
        sandbox.script(&format!("../bin/{program}"), "#!/bin/sh\n: > ran\n");
    }
    // A folder that is left over, with no program, is no harness either.
    sandbox.write("~/.factory/settings.json", "");
    sandbox.run_unchanging("install --project", 2).says("found no harness on PATH");

    sandbox.write("~/.forge/config", "");
    sandbox.write("../config/goose/config.yaml", "");
    sandbox.write("../moved/config.yaml", "");
    let mut install = sandbox.command("install --project");
    install.env("XDG_CONFIG_HOME", sandbox.path("../config")).env("HERMES_HOME", sandbox.path("../moved")).run().ok();
    assert_eq!(installed_harnesses(&sandbox, ".g-stack/manifest.json"), ["forgecode", "goose", "hermes"]);
    assert!(!sandbox.exists("ran"));
}

#[test]
fn a_harness_that_is_added_changes_no_installed_router_or_manifest() {
    let sandbox = Sandbox::with_kit(&[
        (".mcp.json", r#"{"mcpServers": {"s": {"command": "${CLAUDE_PLUGIN_ROOT}/serve"}}}"#),
        ("serve", ""),
        (".acme/data", "The plugin's own."),
        (".windsurf/data", "The plugin's own."),
    ]);
    sandbox.script("../bin/claude", "#!/bin/sh\n");
    sandbox.run("install --pack g --pack ../kit --trust").ok();
    let mappings: Vec<_> = sandbox.files("~/.claude/skills/g/harnesses").into_keys().collect();
    assert_eq!(mappings, ALL.split(',').map(|name| format!("{name}.md")).collect::<Vec<_>>());
    assert!(sandbox.exists("~/.claude/g-stack/run/kit/.windsurf/data"));

    let adapter = crate::harnesses::OWN_ADAPTER.replace(".own", ".acme");
    sandbox.write("~/.config/g-stack/adapters/acme/adapter.toml", format!("in_every_router = true\n{adapter}"));
    sandbox.script("../bin/goose", "#!/bin/sh\n");
    sandbox.write("~/.config/goose/config.yaml", "");
    let installed = || {
        let mut files = sandbox.files("~/");
        files.retain(|path, _| !path.ends_with("file-cache.bin"));
        files
    };
    let before = installed();
    sandbox.run("status").ok();
    sandbox.run("install").ok();
    assert_eq!(installed(), before);
    sandbox.run("doctor").prints("Goose is on PATH, but nothing is installed for it");
}

#[test]
fn a_users_adapter_replaces_a_row_under_all_its_names() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.config/g-stack/adapters/droid/adapter.toml", crate::harnesses::OWN_ADAPTER);
    sandbox.run("install --project --harness factory").ok();
    assert!(sandbox.exists(".own/abilities/g/SKILL.md"));
    assert_eq!(listed(&sandbox).iter().filter(|harness| harness["name"] == "droid").count(), 1);
}

#[test]
fn the_list_of_harnesses_is_current() {
    let sandbox = Sandbox::new();
    let home = sandbox.path("~/");
    let mut kinds = String::new();
    let mut folders = String::new();
    for harness in listed(&sandbox) {
        let (name, title) = (text(&harness, "name"), text(&harness, "title"));
        let places = ["command", "agent", "rule", "mcp", "hook"].map(|kind| harness["takes"][kind].as_str());
        if places.iter().any(Option::is_some) {
            let cells =
                places.map(|path| path.map_or("-".into(), |path| format!("`{}`", path.replace("{scope}", "."))));
            kinds += &format!("| {title} | {} |\n", cells.join(" | "));
        }
        let user = text(&harness, "userSkills").replace(home.to_str().unwrap(), "~/");
        let aliases: Vec<_> = aliases(&harness).map(|alias| format!("`{alias}`")).collect();
        let (project, verified) = (text(&harness, "projectSkills"), harness["version"].as_str().unwrap_or("-"));
        folders += &format!("| `{name}` | {title} | `{user}` | `{project}` | {verified} | {} |\n", aliases.join(", "));
    }
    let page = format!(
        "# List of harnesses

Generated from `gstack harnesses --json`. [Harnesses](harnesses.md) explains how they are found and what they share.

## Which harness takes which kind

Every harness takes skills. These take more. A path starts at the harness's folder in a project, or with `./` at the
project's root. Where a harness lacks a kind, a command becomes a hidden skill and a subagent becomes a role. A rule, an MCP server
or a hook is then reported as a loss.

| Harness | Commands | Subagents | Rules | MCP servers | Hooks |
|---|---|---|---|---|---|
{kinds}
## Folders

A version means that the real program was run against an install. The others have not been run, and
[Harnesses](harnesses.md#how-far-they-are-checked) says where their folders come from.

| `--harness` | Harness | Your skills | A project's skills | Run with | Other names |
|---|---|---|---|---|---|
{folders}"
    );
    assert_generated("docs/harness-list.md", &page);
}

#[test]
fn the_list_shows_a_command_only_where_the_harness_is_known_to_have_it() {
    let harnesses = listed(&Sandbox::new());
    let start = |name: &str| text(harnesses.iter().find(|harness| harness["name"] == name).unwrap(), "start");
    let starts = ["claude-code", "codex", "agents", "kimi", "rovodev"].map(start);
    assert_eq!(starts, ["/g", "$g", "use the g skill", "use the g skill", "use the g skill"]);
}
