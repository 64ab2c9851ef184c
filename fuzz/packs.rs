//! What a pack holds, and how it is named.

use crate::config::{Scope, Vars};
use crate::diagnostic::fault;
use crate::files::FileCache;
use crate::pack::remote::Remote;
use crate::pack::{Header, LoadOptions, Pack, PackSource};
use crate::render::Setting;
use crate::{ADAPTERS, PLACES, check, cli, files, render, write};

/// A repair leaves no flaw, and changes no value.
pub fn header(bytes: &[u8]) {
    let header = match Header::parse("a", bytes) {
        Ok(header) => header,
        Err(fault) => return drop(cli::ui::diagnostic(&fault)),
    };
    header.facts();
    let repaired = Header::parse("a", header.repaired().as_bytes()).unwrap();
    assert!(repaired.flaws.is_empty(), "{:?}", repaired.flaws);
    // gray_matter trims more kinds of space than YAML does.
    if !header.text.contains(|c: char| c.is_whitespace() && !" \n".contains(c)) {
        assert_eq!(repaired.to_json(), header.to_json());
    }
}

pub fn skill(bytes: &[u8]) {
    write("pack/a/SKILL.md", bytes);
    write("pack/a/scripts/run.sh", b"");
    lint_fix_and_render();
}

pub fn playbook(bytes: &[u8]) {
    write("pack/pack.toml", b"name = 'a'\nrouter = 'router.md'\ntemplates = ['**/*.md']\nharnesses = ['pi']");
    for path in ["router.md", "skills/how/SKILL.md", "roles/explorer.md"] {
        write(&format!("pack/{path}"), b"---\ndescription: A.\n---\n");
    }
    write("pack/playbooks/a.md", bytes);
    lint_fix_and_render();
}

/// Neither `--fix` nor a translation makes a readable header unreadable.
fn lint_fix_and_render() {
    let setting =
        Setting { adapters: &ADAPTERS, scope: Scope::User, vars: &Vars::new(), pack: "", harnesses: &[], places: None };
    let root = files::current_dir().unwrap().join("pack");
    let load = || Pack::load(Some(&root), &LoadOptions::new(&FileCache::empty())).unwrap();
    let pack = load();
    let Ok(findings) =
        check::check(&pack, "pack.toml", setting, check::Wanted { graph: true, costs: true, skill_losses: true })
    else {
        return;
    };
    findings.diagnostics.iter().for_each(|found| drop(cli::ui::diagnostic(found)));
    let harnesses = ["pi", "codex", "qwen"].map(|name| ADAPTERS.get(name).unwrap());
    for tree in render::render(&pack, &harnesses, setting).unwrap_or_default() {
        for (_, entry) in tree.files().filter(|(path, _)| path.ends_with("SKILL.md")) {
            assert!(Header::parse("a", &entry.bytes().unwrap()).unwrap().flaws.is_empty());
        }
    }
    if pack.faults.is_empty() && !check::fix::apply(&findings.diagnostics).unwrap().is_empty() {
        assert!(load().faults.iter().all(|found| found.rule != fault::UNREADABLE_HEADER));
    }
}

/// A manifest holds a git pack by its id, so the id has to lead back to the same pack.
pub fn address(bytes: &[u8]) {
    let Ok(Some(remote)) = Remote::parse(&String::from_utf8_lossy(bytes)) else { return };
    assert!(!remote.url.starts_with('-'));
    assert_eq!(Remote::parse(&remote.id()).unwrap().map(|again| again.id()), Some(remote.id()));
}

/// The same for any source as it is typed, such as `owner/repo` or a page's address. No password reaches the id.
pub fn source(bytes: &[u8]) {
    let parse = |text: &str| PackSource::parse(text, &PLACES.project.base);
    let typed = String::from_utf8_lossy(bytes);
    if let Ok(source @ PackSource::Git(_)) = parse(&typed) {
        assert_eq!(parse(&source.id(&PLACES.project)).unwrap(), source);
        assert!(!["", ".", ".."].contains(&source.short_name().as_str()));
    }
    if !typed.to_lowercase().contains("hunter2")
        && let Ok(source @ PackSource::Git(_)) = parse(&format!("https://me:hunter2@{typed}"))
    {
        assert!(!source.id(&PLACES.project).contains("hunter2"));
    }
}
