//! The files of a plugin. Each target replaces some of them in a small plugin that is otherwise sound.

use std::process::{Command, Stdio};

use serde_json::json;

use crate::check::Wanted;
use crate::config::{Scope, Vars};
use crate::files::FileCache;
use crate::ops::TestedPack;
use crate::pack::{Header, Kind, LoadOptions, Pack, Selection};
use crate::render::{Output, Placed, Setting};
use crate::slot::{Content, Document, Edit, Slot, Syntax};
use crate::testing::Watch;
use crate::testing::evals::{Options, Suite};
use crate::{ADAPTERS, PLACES, check, cli, remove, render, write};

const SKILL: &str = "---\nname: a\ndescription: A.\n---\n";

fn write_plugin() {
    write("pack/.claude-plugin/plugin.json", br#"{"name": "kit"}"#);
    write("pack/skills/a/SKILL.md", SKILL.as_bytes());
    write("pack/shared/a.md", b"[run](../scripts/run.sh)");
    write("pack/scripts/run.sh", b"");
}

pub fn manifest(bytes: &[u8]) {
    check_and_render(&[("pack/.claude-plugin/plugin.json", bytes)]);
}

pub fn marketplace(bytes: &[u8]) {
    check_and_render(&[("pack/.claude-plugin/marketplace.json", bytes)]);
}

pub fn servers(bytes: &[u8]) {
    check_and_render(&[("pack/.mcp.json", bytes)]);
}

pub fn hooks(bytes: &[u8]) {
    check_and_render(&[("pack/hooks/hooks.json", bytes)]);
}

/// One page as a command, a subagent and both kinds of rule.
pub fn pages(bytes: &[u8]) {
    let paths = ["pack/commands/b.md", "pack/agents/c.md", "pack/rules/d.md", "pack/rules/e.mdc"];
    check_and_render(&paths.map(|path| (path, bytes)));
}

/// In project scope, a rewritten reference never holds an absolute path.
pub fn references(bytes: &[u8]) {
    let skill = [SKILL.as_bytes(), bytes].concat();
    let outputs = check_and_render(&[("pack/skills/a/SKILL.md", &skill), ("pack/shared/a.md", bytes)]);
    let project = PLACES.project.base.as_str();
    if String::from_utf8_lossy(bytes).contains(project) {
        return;
    }
    for (path, file) in outputs.iter().flat_map(Output::files) {
        assert!(!String::from_utf8_lossy(&file.bytes().unwrap()).contains(project), "{path}");
    }
}

/// Any text is one word as a server's argument, and a hook's command that a shell can parse stays one. Nothing is run.
pub fn shell(bytes: &[u8]) {
    let Ok(text) = crate::text::decode(bytes) else { return };
    let command = if shell_can_parse(bytes) { text } else { "true" };
    let hooks = json!({ "hooks": { "Stop": [{ "hooks": [{ "command": command }] }] } }).to_string();
    let servers = json!({ "db": { "command": "./scripts/run.sh", "args": [text], "env": { "A": text } } }).to_string();
    let outputs =
        check_and_render(&[("pack/hooks/hooks.json", hooks.as_bytes()), ("pack/.mcp.json", servers.as_bytes())]);
    for (path, file) in outputs.iter().flat_map(Output::files).filter(|(path, _)| path.ends_with(".sh")) {
        let script = file.bytes().unwrap();
        assert!(shell_can_parse(&script), "{path}: {}", String::from_utf8_lossy(&script));
    }
}

fn shell_can_parse(script: &[u8]) -> bool {
    let mut shell = Command::new("/bin/sh");
    shell.arg("-n").arg(write("script", script)).stderr(Stdio::null()).status().unwrap().success()
}

/// What the plugin renders to. It does render if `check` finds no error, and no harness gets a broken file.
fn check_and_render(files: &[(&str, &[u8])]) -> Vec<Output> {
    write_plugin();
    for (path, bytes) in files {
        write(path, bytes);
    }
    let root = PLACES.project.base.join("pack");
    let Ok(mut pack) = Pack::load(Some(&root), &LoadOptions::new(&FileCache::empty())) else { return Vec::new() };
    // Rendering takes most of the time, so the input's length picks one harness.
    let harnesses = ADAPTERS.among(&[]);
    let harness = harnesses[files[0].1.len() % harnesses.len()];
    pack.harnesses = vec![harness.name.clone()];
    let vars = &Vars::new();
    let setting =
        Setting { adapters: &ADAPTERS, scope: Scope::Project, vars, pack: "kit", harnesses: &[], places: None };
    let wanted = Wanted { graph: true, costs: true, skill_losses: false };
    let findings = check::check(&pack, "pack.toml", setting, wanted).unwrap();
    for found in &findings.diagnostics {
        cli::ui::diagnostic(found);
    }
    let outputs = match render::render(&pack, &[harness], setting) {
        Ok(outputs) => outputs,
        Err(error) => {
            assert!(findings.count(crate::diagnostic::Severity::Error) > 0, "check misses: {error:#}");
            return Vec::new();
        }
    };
    for item in outputs.iter().flat_map(|output| &output.items) {
        for (slot, content) in &item.slots {
            assert_readable(item, slot, content);
        }
    }
    outputs
}

fn assert_readable(item: &Placed, slot: &Slot, content: &Content) {
    let path = slot.file.as_str();
    if let (Some(part), Some(value)) = (&slot.part, content.as_value()) {
        let empty = Document::parse(Syntax::of(path, part), None).unwrap();
        let edit = Edit { part, old: None, new: Some(value), created: empty.missing_for(part) };
        empty.edited(&[edit]).unwrap_or_else(|error| panic!("{path} cannot hold {value}: {error:#}"));
    } else if let Some(file) = content.as_blob()
        && matches!(item.kind, Kind::Command | Kind::Agent | Kind::Rule)
    {
        let bytes = file.bytes().unwrap();
        let is_readable = match path.rsplit('.').next() {
            Some("toml") => toml::from_slice::<toml::Table>(&bytes).is_ok(),
            Some("md") => Header::parse(path, &bytes).is_ok(),
            _ => true,
        };
        assert!(is_readable, "{path}: {}", String::from_utf8_lossy(&bytes));
    }
}

/// The input as a file of each format of cases. No case runs, since the suite has no harness.
pub fn evals(bytes: &[u8]) {
    struct Unwatched;
    impl Watch for Unwatched {
        fn should_stop(&self) -> bool {
            true
        }

        fn progress(&self, _: &str) {}
    }

    remove("pack/evals");
    write_plugin();
    for path in ["evals.json", "a/case.yaml", "b/prompt.md", "b/graders/a.md", "c/graders/a.md"] {
        write(&format!("pack/evals/{path}"), bytes);
    }
    write("pack/evals/c/prompt.md", b"Go.");
    let selection = Selection::default();
    let tested = TestedPack::load(&PLACES, &ADAPTERS, Some("./pack"), &selection, |_| ()).unwrap();
    let options = Options {
        folder: None,
        cases: &[],
        runs: None,
        has_baseline: true,
        threshold: 1.0,
        model: None,
        timeout: None,
        jobs: 1,
        keeps_projects: false,
    };
    // A case that cannot be read is reported by itself, and hides no other.
    let report = Suite::find(&tested, &[], &options, &Unwatched).unwrap().unrun();
    assert!(report.cases.len() >= 3);
}
