//! What `gstack import` reads from the harnesses, and the record that it keeps of their originals.

use std::sync::Once;

use crate::config::Scope;
use crate::install::Effect;
use crate::ops::import::Import;
use crate::ops::{self, Context, Operation, Request};
use crate::{PLACES, remove, write};

const SETTINGS: [&str; 6] = [
    ".mcp.json",
    ".claude/settings.json",
    ".gemini/settings.json",
    "opencode.json",
    ".cursor/hooks.json",
    ".codex/hooks.json",
];
const PAGES: [&str; 7] = [
    ".claude/agents/a.md",
    ".claude/commands/a.md",
    ".opencode/agents/a.md",
    ".opencode/commands/a.md",
    ".gemini/agents/a.md",
    ".cursor/rules/a.mdc",
    "AGENTS.md",
];
const TOML_FILES: [&str; 3] = [".codex/config.toml", ".codex/agents/a.toml", ".gemini/commands/a.toml"];

fn context() -> Context {
    Context::load(PLACES.clone(), Some(Scope::Project), |_| ()).unwrap()
}

fn run_import(effect: Effect) -> anyhow::Result<()> {
    ops::import::import(&context(), &Import { effect, into: None, harnesses: Vec::new() }).map(drop)
}

/// What a dry run accepts can be imported, and the original stays as it is.
pub fn import(bytes: &[u8]) {
    for name in SETTINGS.iter().chain(&PAGES).chain(&TOML_FILES).chain(&["g-stack.toml"]) {
        std::fs::remove_file(name).ok();
    }
    remove(".g-stack");
    // The input's first byte tells its syntax, and its length picks one of the files in that syntax.
    let paths: &[&str] = match bytes.first() {
        Some(b'{') => &SETTINGS,
        Some(b'-') => &PAGES,
        _ => &TOML_FILES,
    };
    let original = write(paths[bytes.len() % paths.len()], bytes);
    if run_import(Effect::ReadOnly).is_ok() {
        run_import(Effect::Write).unwrap_or_else(|error| panic!("{original}: {error:#}"));
    }
    assert_eq!(std::fs::read(original).unwrap(), bytes);
}

/// A repository can commit this record, so no record may lead an install out of the project.
pub fn originals(bytes: &[u8]) {
    static IMPORTED: Once = Once::new();
    IMPORTED.call_once(|| {
        write(".claude/commands/a.md", b"Go.\n");
        write(".claude/settings.json", br#"{"hooks": {"Stop": [{"hooks": [{"command": "true"}]}]}}"#);
        write(".mcp.json", br#"{"mcpServers": {"db": {"command": "db"}}}"#);
        write("AGENTS.md", b"Be brief.\n");
        run_import(Effect::Write).unwrap();
    });
    write(".g-stack/originals.json", bytes);
    let context = context();
    let harnesses = vec!["claude-code".into(), "codex".into()];
    if let Ok(outcome) =
        ops::sync(&context, &Request { harnesses, ..Request::new(Operation::Install, Effect::ReadOnly) })
    {
        for step in &outcome.plan.steps {
            assert!(step.real.starts_with(&PLACES.project.base), "{}", step.real.as_str());
        }
    }
    run_import(Effect::ReadOnly).ok();
}
