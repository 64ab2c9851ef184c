//! Paths, names, line endings and access on Windows.

use std::fs::{self, FileTimes, OpenOptions};
use std::os::windows::fs::OpenOptionsExt;
use std::process::Stdio;

use crate::adding::with_github;
use crate::support::fakes::wait_until;
use crate::support::parts::{INSTALL_PARTS, JSON, MARKDOWN};
use crate::support::{Runnable, Sandbox, skill_text};
use crate::team::{add_entry, checkout, commit_with};

const INSTALL: &str = "install --project --harness pi --pack ./packs/ours";
const SOURCE: &str = "packs/ours/a/SKILL.md";
const COPY: &str = ".pi/skills/a/SKILL.md";

fn with_pack() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.skill("packs/ours/a", "one");
    sandbox
}

#[test]
fn every_spelling_of_a_folder_names_one_pack_and_one_project() {
    let sandbox = with_pack();
    let project = sandbox.path("").display().to_string().replace('/', "\\");
    sandbox.run(r"add .\packs\ours\ --project --harness pi").ok().prints("./packs/ours");
    assert!(sandbox.read("g-stack.toml").contains(r#"source = "./packs/ours""#), "{}", sandbox.read("g-stack.toml"));
    let before = sandbox.files("");
    for start in [project.clone(), project.replace("Z:", "z:"), project.to_uppercase(), format!(r"\\?\{project}")] {
        let mut install = sandbox.command(&format!(r"install --project --harness pi --pack {start}packs\ours"));
        install.current_dir(start.trim_start_matches(r"\\?\")).run().ok();
        assert!(sandbox.files("") == before, "{start}");
    }
}

#[test]
fn the_users_folders_follow_the_profile_and_variables_in_any_letter_case() {
    let sandbox = with_pack();
    sandbox.script("../bin/pi", "");
    let mut install = sandbox.command("install --user --pack ./packs/ours");
    install.env("HOME", sandbox.path("../elsewhere")).env_remove("PATH").env("Path", sandbox.path("../bin"));
    install.env("pi_coding_agent_dir", r"~\moved\pi").run().ok();
    assert!(sandbox.exists("~/moved/pi/skills/a/SKILL.md"));
    assert!(sandbox.read("~/.config/g-stack/manifest.json").contains(r#""root": "moved/pi""#));
    assert!(!sandbox.exists("../elsewhere"));

    let mut install = sandbox.command("install --user --harness devin --pack ./packs/ours");
    install.env("APPDATA", sandbox.path("~/AppData/Roaming")).run().ok();
    assert!(sandbox.exists("~/AppData/Roaming/devin/skills/a/SKILL.md"));
}

#[test]
fn a_path_may_be_longer_than_260_characters() {
    let sandbox = with_pack();
    sandbox.run(INSTALL).ok();
    let deep = format!("a/{}/notes.md", vec!["folder".repeat(10); 5].join("/"));
    for text in ["new", "changed"] {
        sandbox.write(&format!("packs/ours/{deep}"), text);
        sandbox.run(INSTALL).ok();
        assert_eq!(sandbox.read(&format!(".pi/skills/{deep}")), text);
    }
}

#[test]
fn an_edit_that_keeps_the_size_and_the_times_is_seen() {
    let sandbox = with_pack();
    let long_ago = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000);
    let save = |path: &str, body: &str| {
        sandbox.write(path, skill_text("a", body));
        let file = OpenOptions::new().write(true).open(sandbox.path(path)).unwrap();
        file.set_times(FileTimes::new().set_modified(long_ago)).unwrap();
    };
    for body in ["one", "two"] {
        save(SOURCE, body);
        sandbox.run(INSTALL).ok();
        assert_eq!(sandbox.read(COPY), skill_text("a", body));
    }
    save(COPY, "two");
    sandbox.run(INSTALL).ok();
    save(COPY, "six");
    sandbox.run("diff --project").prints("six");
}

#[test]
fn a_name_that_windows_cannot_hold_stops_only_its_own_skill() {
    for (path, reason) in [
        ("skills/b/aux.md", "the name of a device"),
        ("skills/b/what?/x.md", "none of < >"),
        ("skills/b/notes.", "does not end in a dot"),
        ("skills/b/skill.md", "differs from `skills/b/SKILL.md` only in letter case"),
    ] {
        let sandbox = with_github();
        add_entry(&sandbox, "../github/acme/tools", "100644", path, "text");
        add_entry(&sandbox, "../github/acme/tools", "100644", "docs/con.md", "text");
        sandbox.git("../github/acme/tools", "commit -qm more");
        sandbox.run("install --project --harness pi --pack acme/tools").exits(2).says(reason);
        assert!(!sandbox.exists(".pi"), "{path}");
        sandbox.run("install --project --harness pi --pack acme/tools --skip b").ok();
        assert!(sandbox.exists(COPY), "{path}");
    }
}

#[test]
fn a_skill_folder_that_windows_cannot_hold_is_named() {
    let sandbox = with_github();
    add_entry(&sandbox, "../github/acme/tools", "100644", "skills/con/SKILL.md", &skill_text("con", ""));
    sandbox.git("../github/acme/tools", "commit -qm more");
    sandbox.run("install --project --harness pi --pack acme/tools").exits(2).says("Windows cannot hold `skills/con`");
}

#[test]
fn a_command_with_a_colon_installs_for_pi_once_it_is_renamed() {
    let sandbox = Sandbox::new();
    sandbox.write("kit/pack.toml", "");
    sandbox.write("kit/commands/git/go.md", "---\ndescription: Goes.\n---\nGo.\n");
    let config = "[install]\nharnesses = ['pi']\n[[install.packs]]\nsource = './kit'\n";
    sandbox.write("g-stack.toml", config);
    sandbox.run("install").exits(2).says("Windows cannot hold `prompts/git:go.md`").says("--rename git:go=NEW");
    sandbox.write("g-stack.toml", format!("{config}rename = {{ 'git:go' = 'git-go' }}\n"));
    sandbox.run("install").ok();
    assert!(sandbox.exists(".pi/prompts/git-go.md"));
}

#[test]
fn a_recorded_link_cannot_leave_its_pack() {
    let sandbox = with_github();
    sandbox.write("~/private.md", "PRIVATE");
    let tools = "../github/acme/tools";
    let absolute = sandbox.path("~/private.md").display().to_string();
    let links = [("skills/a/loop.md", "loop.md"), ("skills/a/drive.md", &absolute), ("skills/b/up", "../../../..")];
    commit_with(&sandbox, tools, &[], &links);
    sandbox.run("install --project --harness pi --pack acme/tools").exits(2).says("a link that leaves the pack");
    sandbox.run("install --project --harness pi --pack acme/tools --skip b").ok();
    assert_eq!(Vec::from_iter(sandbox.files(".pi/skills/a").into_keys()), ["SKILL.md"]);
}

#[test]
fn a_manifest_cannot_name_a_file_outside_its_folder() {
    let sandbox = with_pack();
    sandbox.run(INSTALL).ok();
    let manifest = sandbox.read(".g-stack/manifest.json");
    sandbox.write("../outside.md", sandbox.read(COPY));
    for path in [r"..\\..\\outside.md".to_owned(), sandbox.path("../outside.md").display().to_string()] {
        sandbox.write(".g-stack/manifest.json", manifest.replace("skills/a/SKILL.md", &path));
        sandbox.run("uninstall --project --harness pi --pack ./packs/ours").exits(2).says("Windows cannot hold");
        assert!(sandbox.exists("../outside.md"));
    }
}

#[test]
fn a_file_that_stands_for_a_link_gets_no_section() {
    let sandbox = Sandbox::new();
    sandbox.write_parts(1);
    sandbox.write("AGENTS.md", "Text.\n");
    sandbox.write(MARKDOWN, "../AGENTS.md");
    sandbox.run(INSTALL_PARTS).exits(2).says("stands for a link to ../AGENTS.md");
    assert_eq!(sandbox.read(MARKDOWN), "../AGENTS.md");
}

#[test]
fn a_converted_source_keeps_its_line_endings_when_it_is_fixed_or_collected_into() {
    let sandbox = checkout();
    let source = "packs/ours/skills/local/SKILL.md";
    let original = sandbox.read(source);
    sandbox.write(source, original.replace("(notes.md)", "(NOTES.md)"));
    sandbox.run("check packs/ours --fix");
    assert_eq!(sandbox.read(source), original);

    sandbox.run("install").ok();
    let copy = ".claude/skills/local/SKILL.md";
    sandbox.write(copy, sandbox.read(copy) + "More.\n");
    sandbox.run("collect").ok();
    assert_eq!(sandbox.read(source), original + "More.\r\n");
}

#[test]
fn a_file_that_a_scanner_holds_for_a_moment_is_replaced() {
    const ONLY_READING_AND_WRITING: u32 = 3;
    let sandbox = with_pack();
    sandbox.run(INSTALL).ok();
    sandbox.skill("packs/ours/a", "two");
    let held = OpenOptions::new().read(true).share_mode(ONLY_READING_AND_WRITING).open(sandbox.path(COPY)).unwrap();
    let mut install = sandbox.command(INSTALL).stdout(Stdio::null()).spawn().unwrap();
    wait_until("the new file is ready", || fs::read_dir(sandbox.path(".pi/skills/a")).unwrap().count() > 1);
    drop(held);
    assert!(install.wait().unwrap().success());
    assert_eq!(sandbox.read(COPY), skill_text("a", "two"));
}

#[test]
fn settings_that_another_program_is_writing_are_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write_parts(1);
    sandbox.write(JSON, "{}");
    let _writer = OpenOptions::new().write(true).open(sandbox.path(JSON)).unwrap();
    sandbox.run(INSTALL_PARTS).exits(2).says("changed while gstack was running");
    assert_eq!(sandbox.read(JSON), "{}");
}

/// Wine shows an access list as a mode of Linux, whose last digit is for other users.
#[test]
fn the_state_of_a_project_is_closed_to_other_users_and_a_replaced_file_stays_closed() {
    let sandbox = Sandbox::new();
    sandbox.write_parts(1);
    sandbox.write(JSON, "{}");
    sandbox.fake("linux", r#""$@""#);
    let linux = |line: &str| sandbox.sealed("linux").args(line.split(' ')).run().ok().stdout;
    linux(&format!("chmod 600 {JSON}"));
    sandbox.run(INSTALL_PARTS).ok();
    assert!(sandbox.read(JSON).contains("serve 1"));
    let modes = linux(&format!("stat -c %a .g-stack/run {JSON}"));
    assert!(modes.lines().all(|mode| mode.ends_with('0')), "{modes}");
}

#[test]
fn nothing_goes_by_a_file_that_stands_for_a_link() {
    let sandbox = Sandbox::with_kit(&[("rules/style.md", "Be brief.\n")]);
    sandbox.write("AGENTS.md", "Text.\n");
    sandbox.write("CLAUDE.md", "AGENTS.md");
    let cause = "CLAUDE.md stands for a link to AGENTS.md, which git could not make here";
    sandbox.install_kit("claude-code,codex", "").exits(2).says(cause);
    sandbox.run("import").ok().prints(cause);
    assert_eq!(sandbox.read(".g-stack/pack/rules/instructions.md"), "Text.\n");

    let sandbox = Sandbox::with_kit(&[]);
    sandbox.write(".codex/skills/.keep", "");
    sandbox.write(".claude/skills", "../.codex/skills");
    let run = sandbox.install_kit("claude-code", "").exits(1);
    run.prints(".claude/skills stands for a link to ../.codex/skills").says("turn on Developer Mode");
}

#[test]
fn adding_a_new_file_to_git_changes_nothing_that_is_installed() {
    let sandbox = checkout();
    let text = skill_text("new", "One.\nTwo.");
    sandbox.write("packs/ours/skills/new/SKILL.md", text.replace('\n', "\r\n"));
    sandbox.write("packs/ours/skills/new/run.bat", "@echo off\r\n");
    sandbox.run("install").ok();
    assert_eq!(sandbox.read(".claude/skills/new/SKILL.md"), text);
    assert_eq!(sandbox.read(".claude/skills/new/run.bat"), "@echo off\r\n");
    sandbox.git("", "add packs");
    sandbox.run("status").ok();
}
