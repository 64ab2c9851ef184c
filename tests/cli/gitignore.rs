//! A project that keeps its installed files out of git.

use crate::support::Sandbox;

fn configure(sandbox: &Sandbox, source: &str, gitignore: bool) {
    let config = format!(
        "[install]\nharnesses = ['claude-code', 'codex']\ngitignore = {gitignore}\npacks = [{{ source = '{source}' }}]\n"
    );
    sandbox.write("g-stack.toml", config);
}

fn seen_by_git(sandbox: &Sandbox) -> Vec<String> {
    sandbox.git("", "init -q");
    let listed = sandbox.git("", "ls-files --others --exclude-standard");
    listed.lines().filter(|path| !path.starts_with("kit/")).map(String::from).collect()
}

#[test]
fn only_what_gstack_wrote_is_ignored_and_its_sections_come_and_go() {
    let sandbox = Sandbox::with_git();
    sandbox.write("kit/pack.toml", "");
    sandbox.skill("kit/skills/a", "");
    sandbox.write("kit/commands/do [it].md", "Do it.");
    sandbox.write("kit/rules/tabs.md", "Use tabs.");
    sandbox.skill(".claude/skills/mine", "");
    sandbox.write(".gitignore", "target\r\n");
    configure(&sandbox, "kit", true);
    sandbox.run("install").ok();
    let seen = seen_by_git(&sandbox);
    let outside_shared_files: Vec<_> =
        seen.iter().filter(|path| !["AGENTS.md", "CLAUDE.md"].contains(&path.as_str())).collect();
    assert_eq!(
        outside_shared_files,
        [".claude/skills/mine/SKILL.md", ".g-stack/manifest.json", ".gitignore", "g-stack.toml"]
    );
    assert!(seen.contains(&"AGENTS.md".into()));
    sandbox.run_unchanging("status", 0);

    sandbox.run("remove kit/a").ok();
    assert!(!sandbox.read(".gitignore").contains("skills/a/"));
    configure(&sandbox, "kit", false);
    sandbox.run("status").exits(1).prints(".gitignore");
    sandbox.run("install").ok();
    assert_eq!(sandbox.read(".gitignore"), "target\r\n");
}

#[test]
fn a_file_without_a_final_line_ending_can_be_appended_to_and_is_given_back() {
    for (before, appended, after) in [
        ("target", "", "target"),
        ("dist\r\ntarget", "", "dist\r\ntarget"),
        ("target\n  ", "", "target\n  "),
        ("target", ".env\n", "target\n\n.env\n"),
    ] {
        let sandbox = Sandbox::with_git();
        sandbox.skill("kit/a", "");
        sandbox.write(".gitignore", before);
        configure(&sandbox, "kit", true);
        sandbox.run("install").ok();
        assert!(sandbox.read(".gitignore").ends_with('\n'));
        sandbox.write(".gitignore", sandbox.read(".gitignore") + appended);
        sandbox.run_unchanging("status", 0);
        sandbox.run("uninstall").ok();
        assert_eq!(sandbox.read(".gitignore"), after);
    }
}

#[test]
fn a_packs_own_source_stays_in_git() {
    let sandbox = Sandbox::with_git();
    sandbox.skill(".claude/skills/a", "");
    configure(&sandbox, ".", true);
    sandbox.run("install").ok();
    assert_eq!(sandbox.run("install").ok().stderr, "");
    assert_eq!(
        seen_by_git(&sandbox),
        [".claude/skills/a/SKILL.md", ".g-stack/manifest.json", ".gitignore", "g-stack.toml"]
    );
}

#[test]
fn a_list_of_very_many_installed_skills_does_not_stop_a_pack_from_loading() {
    let sandbox = Sandbox::with_git();
    sandbox.skill("kit/a", "");
    sandbox.write("kit/a/private.txt", "Mine.");
    sandbox.git("", "init -q");
    let installed: String = (0..50_000).map(|number| format!("/.claude/skills/skill-{number}/\n")).collect();
    sandbox.write(".gitignore", installed + "/kit/a/private.txt\n");
    sandbox.run("add kit --project --harness pi").ok().says("private.txt is left out");
    assert_eq!(Vec::from_iter(sandbox.files(".pi/skills/a").into_keys()), ["SKILL.md"]);
}
