//! `collect`, and the patches that it saves.

#[cfg(unix)]
use std::os::unix::fs::MetadataExt;

use serde_json::json;

use crate::adding::with_github;
use crate::merging::{BODY, token};
use crate::support::plugin::FIVE;
use crate::support::{Runnable, Sandbox, skill_text};

const REMOTE: &str = "../github/acme/tools";
const UPSTREAM: &str = "../github/acme/tools/skills/a/SKILL.md";
const COPY: &str = ".claude/skills/a/SKILL.md";
const OTHER_COPY: &str = ".pi/skills/a/SKILL.md";

/// `acme/tools` in two harnesses, with one line of one copy changed and collected. Returns the patch's path too.
fn patched() -> (Sandbox, String) {
    let sandbox = with_github();
    sandbox.write(UPSTREAM, skill_text("a", BODY));
    sandbox.commit(REMOTE);
    sandbox.run("add acme/tools --project --harness claude-code,pi").ok();
    sandbox.replace(COPY, "three", "ours");
    sandbox.run("status").exits(1).says("`gstack collect --project` moves them");
    sandbox.run_unchanging("collect --dry-run", 0).prints("-three\n+ours");
    let report = sandbox.run("collect --json").ok().json();
    (sandbox, report["collected"][0]["path"].as_str().unwrap().into())
}

fn publish(sandbox: &Sandbox, old: &str, new: &str) {
    sandbox.replace(UPSTREAM, old, new);
    sandbox.commit(REMOTE);
}

#[test]
fn a_team_keeps_a_change_to_a_git_pack_in_every_harness_through_updates() {
    let (sandbox, patch) = patched();
    let hunk = "@@ -4,6 +4,6 @@\n ---\n one\n two\n-three\n+ours\n four\n five\n";
    assert_eq!(sandbox.read(&patch), format!("--- a/skills/a/SKILL.md\n+++ b/skills/a/SKILL.md\n{hunk}"));
    assert!(patch.starts_with(".g-stack/patches/tools-"), "{patch}");
    sandbox.run("status").ok();

    publish(&sandbox, "one", "first\nsecond");
    sandbox.run("update").ok();
    let expected = skill_text("a", "first\nsecond\ntwo\nours\nfour\nfive");
    assert_eq!([sandbox.read(COPY), sandbox.read(OTHER_COPY)], [expected.clone(), expected]);

    sandbox.commit("");
    sandbox.git("", "clone -q . ../clone");
    sandbox.remove("~/.local");
    let in_clone = |line: &str| sandbox.command(line).current_dir(sandbox.path("../clone")).run();
    in_clone("status").ok();
    in_clone("install --locked").ok();
    assert_eq!(sandbox.git("../clone", "status --porcelain"), "");
}

#[test]
fn a_patch_that_no_longer_fits_is_a_conflict_and_the_pin_stays() {
    for gone in [false, true] {
        let (sandbox, patch) = patched();
        publish(&sandbox, "three", "theirs");
        if gone {
            sandbox.remove(UPSTREAM);
            sandbox.commit(REMOTE);
        }
        let before = sandbox.files("");
        sandbox.run("update").exits(1).says(&format!("conflict in {patch}: the patch no longer fits"));
        for command in ["update --json", "update --dry-run --json"] {
            let report = sandbox.run(command).exits(1).json();
            assert_eq!(report["stopped"], true);
            assert_eq!(report["patchConflicts"][0]["path"], patch);
        }
        assert!(sandbox.files("") == before);
        sandbox.run("status").ok();
        sandbox.remove(&patch);
        sandbox.run("update").ok();
        assert_eq!(sandbox.exists(COPY), !gone);
    }
}

#[test]
fn a_patch_follows_further_edits_and_is_needless_once_the_pack_has_it() {
    let (sandbox, patch) = patched();
    sandbox.replace(OTHER_COPY, "ours", "better");
    sandbox.run("collect tools/a").ok();
    assert!(sandbox.read(&patch).contains("-three\n+better\n"));
    sandbox.replace(COPY, "better", "three");
    sandbox.run("collect").ok();
    assert!(!sandbox.exists(".g-stack/patches"));

    sandbox.replace(COPY, "three", "ours");
    sandbox.run("collect").ok();
    publish(&sandbox, "three", "ours");
    sandbox.run("update").ok().says(&format!("you can delete {patch}"));
}

#[test]
fn a_patch_works_however_it_was_saved_or_says_what_is_wrong() {
    let (sandbox, patch) = patched();
    let text = sandbox.read(&patch);
    for saved in [
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        text.trim_end().into(),
        format!("Why: ours.\n\n{text}\n\n"),
    ] {
        sandbox.write(&patch, saved);
        sandbox.run("status").ok();
    }
    sandbox.write(&patch, "no diff");
    sandbox.run_unchanging("install", 2).says("is not a unified diff");
    sandbox.remove(&patch);
    sandbox.write(&format!("{patch}.txt"), &text);
    sandbox.run_unchanging("install", 2).says("is not read");
    sandbox.run("remove tools").ok();
    sandbox.run("install").ok().says("belong to none of the packs");
}

#[test]
fn a_patch_that_ends_in_blank_context_survives_an_editor_that_trims_it() {
    let (sandbox, patch) = patched();
    publish(&sandbox, "five", "\n\nfive");
    sandbox.run("update").ok();
    sandbox.replace(COPY, "ours", "better");
    sandbox.run("collect").ok();
    let text = sandbox.read(&patch);
    assert!(text.ends_with("+better\n four\n\n\n"), "{text}");
    sandbox.write(&patch, text.trim_end());
    sandbox.run("status").ok();
}

#[test]
fn a_patch_reaches_nothing_outside_its_pack() {
    let (sandbox, patch) = patched();
    sandbox.write("../private/note", "old\n");
    sandbox.link(&format!("{REMOTE}/out"), sandbox.path("../private"));
    sandbox.commit(REMOTE);
    sandbox.run("update").ok();
    sandbox.write(
        &patch.replace("skills/a/SKILL.md", "out/note"),
        "--- a/out/note\n+++ b/out/note\n@@ -1 +1 @@\n-old\n+new\n",
    );
    sandbox.run_unchanging("install", 2).says("leads through a link");
}

#[test]
fn an_edit_of_g_becomes_a_patch_in_either_scope() {
    for (scope, root, other_root) in [("--project", "", ".pi"), ("--user", "~/", "~/.pi/agent")] {
        let sandbox = Sandbox::new();
        sandbox.run(&format!("install {scope} --harness claude-code,pi")).ok();
        let playbook = format!("{root}.claude/skills/g/playbooks/fix.md");
        sandbox.write(&playbook, sandbox.read(&playbook) + "Tell the team.\n");
        let entry = format!("{root}.claude/skills/g/SKILL.md");
        let router = include_str!("../../content/router.md")
            .lines()
            .rfind(|line| line.len() > 20 && !line.contains('{'))
            .unwrap();
        sandbox.replace(&entry, router, &format!("Be brief. {router}"));
        sandbox.run(&format!("collect {scope}")).ok().prints("playbooks/fix.md.patch").prints("router.md.patch");
        assert!(sandbox.read(&format!("{other_root}/skills/g/playbooks/fix.md")).ends_with("Tell the team.\n"));
        assert!(sandbox.read(&format!("{other_root}/skills/g/SKILL.md")).contains("Be brief. "));
        sandbox.run(&format!("status {scope}")).ok();
    }
}

const COMMAND: &str = "---\ndescription: Ships.\nargument-hint: x\n---\nTest it.\nShip $ARGUMENTS today.\n";
const AGENT: &str = "---\nname: scout\ndescription: Looks around\ntools: Read\n---\nLook.\n";

fn with_translated_items() -> Sandbox {
    let sandbox = Sandbox::with_kit(&[
        ("commands/ship.md", COMMAND),
        ("agents/scout.md", AGENT),
        ("rules/style.md", "---\r\ndescription: Style.\r\n---\r\nUse tabs.\r\n"),
        ("skills/base/notes.md", BODY),
        (".mcp.json", r#"{"mcpServers": {"docs": {"command": "serve"}}}"#),
    ]);
    sandbox.install_kit(FIVE, "--trust").ok();
    sandbox
}

#[test]
fn an_edit_of_a_translated_copy_is_mapped_back_into_a_local_pack() {
    for (copy, source, old, new) in [
        (".gemini/commands/ship.toml", "commands/ship.md", "Test it.", "Test it twice."),
        (".gemini/commands/ship.toml", "commands/ship.md", "today", "soon"),
        (".codex/skills/ship/SKILL.md", "commands/ship.md", "Test it.\n", "Lint.\nTest it.\n"),
        (".opencode/agents/scout.md", "agents/scout.md", "Looks around", "Looks about"),
        (".pi/skills/scout/scout.md", "agents/scout.md", "Look.", "Look twice."),
        ("AGENTS.md", "rules/style.md", "tabs", "spaces"),
    ] {
        let sandbox = with_translated_items();
        let source = format!("../kit/{source}");
        let before = sandbox.read(&source);
        sandbox.replace(copy, old, new);
        sandbox.run("collect --project").ok();
        assert_eq!(sandbox.read(&source), before.replace(old, new), "{copy}");
        sandbox.run("status --project").ok();
    }
}

#[test]
fn an_edit_that_cannot_be_collected_stays_and_the_source_is_as_it_was() {
    let token = token();
    for (copy, old, new, why) in [
        (".opencode/agents/scout.md", "deny", "ask", "cannot be mapped back"),
        (".gemini/commands/ship.toml", "Test it.", "Test $ARGUMENTS.", "cannot be mapped back"),
        (".mcp.json", "serve\"", "other\"", "an entry of a settings file"),
        (".pi/skills/base/notes.md", "two", "\0", "not text"),
        (".pi/skills/base/notes.md", "two", &token, "looks like a credential"),
    ] {
        let sandbox = with_translated_items();
        sandbox.replace(copy, old, new);
        let (kit, edited) = (sandbox.files("../kit"), sandbox.read(copy));
        sandbox.run("collect --project").exits(1).prints(why);
        assert!(sandbox.files("../kit") == kit, "{copy}");
        assert_eq!(sandbox.read(copy), edited);
    }
}

#[test]
fn edits_of_several_copies_and_the_packs_own_change_come_together_unless_they_disagree() {
    let sandbox = with_translated_items();
    let notes = |harness: &str| format!(".{harness}/skills/base/notes.md");
    sandbox.replace(&notes("pi"), "one", "pi");
    sandbox.replace(&notes("codex"), "one", "codex");
    sandbox.run_unchanging("collect --project", 1).prints("a different edit of the same lines");

    sandbox.replace(&notes("codex"), "codex\ntwo\nthree", "one\ntwo\ncodex");
    sandbox.replace("../kit/skills/base/notes.md", "five", "pack");
    sandbox.run("collect --project").ok();
    for file in ["../kit/skills/base/notes.md".into(), notes("pi"), notes("codex"), notes("claude")] {
        assert_eq!(sandbox.read(&file), "pi\ntwo\ncodex\nfour\npack");
    }
    sandbox.run("status --project").ok();
}

#[test]
fn an_edit_that_breaks_a_header_stays_and_the_others_are_collected() {
    let sandbox = with_translated_items();
    let entry = sandbox.read("../kit/skills/base/SKILL.md");
    sandbox.replace(".pi/skills/base/SKILL.md", "name: base", "name: [");
    sandbox.replace(".pi/skills/base/notes.md", "one", "mine");
    sandbox.run("collect --project").exits(1).prints("a header that cannot be read");
    assert_eq!(sandbox.read("../kit/skills/base/SKILL.md"), entry);
    assert_eq!(sandbox.read("../kit/skills/base/notes.md"), BODY.replace("one", "mine"));
}

#[test]
fn an_edit_that_breaks_the_pack_is_not_kept_in_it() {
    let sandbox = Sandbox::new();
    sandbox.run("install --project --harness pi").ok();
    let playbook = ".pi/skills/g/playbooks/fix.md";
    sandbox.write(playbook, sandbox.read(playbook) + "{% if\n");
    sandbox.run("collect --project").exits(2).says("does not load with your edits");
    assert!(!sandbox.exists(".g-stack/patches"));
}

#[test]
fn every_patch_that_no_longer_fits_is_named_and_list_still_works() {
    let (sandbox, patch) = patched();
    let other = patch.replace("skills/a/", "skills/gone/");
    sandbox.write(&other, sandbox.read(&patch));
    sandbox.replace(&patch, "-three", "-never");
    let report = sandbox.run_unchanging("status --json", 1).says("the patches no longer fit").json();
    let conflict =
        |path: &str, reason: &str| json!({ "path": path, "pack": "https://github.com/acme/tools", "reason": reason });
    let conflicts = [
        conflict(&patch, "the pack has changed the same lines of skills/a/SKILL.md"),
        conflict(&other, "the pack no longer has skills/gone/SKILL.md"),
    ];
    assert_eq!(report["patchConflicts"], json!(conflicts));
    sandbox.run_unchanging("list", 0).says("the patches no longer fit").prints("3 skills: a, b, c");
}

#[test]
fn patches_are_committed_whatever_the_project_ignores() {
    let (sandbox, patch) = patched();
    sandbox.write(".gitignore", "*.patch\nskills/\n");
    sandbox.commit("");
    assert_eq!(sandbox.git("", "ls-files .g-stack/patches"), format!(".g-stack/patches/.gitignore\n{patch}"));
}

#[test]
fn an_added_script_can_be_run_in_every_harness() {
    for source in ["acme/tools", REMOTE] {
        let sandbox = with_github();
        sandbox.run(&format!("add {source} --project --harness claude-code,pi")).ok();
        sandbox.script(".claude/skills/a/bin/run", "echo one");
        sandbox.write(".claude/skills/a/plain.md", "new file mode 100755\n");
        sandbox.run("collect --project").ok();
        assert!(sandbox.is_executable(".pi/skills/a/bin/run"), "{source}");
        assert!(!sandbox.is_executable(".pi/skills/a/plain.md"), "{source}");

        sandbox.replace(".pi/skills/a/bin/run", "one", "two");
        sandbox.run("collect --project").ok();
        sandbox.remove(".claude");
        sandbox.run("install --project").ok();
        assert!(sandbox.is_executable(".claude/skills/a/bin/run"), "{source}");
        assert!(sandbox.read(".claude/skills/a/bin/run").contains("echo two"));
    }
}

#[test]
#[cfg(unix)]
fn an_added_file_is_no_more_readable_in_the_pack() {
    let sandbox = with_translated_items();
    sandbox.write(".pi/skills/base/own.md", "Mine.\n");
    sandbox.chmod(".pi/skills/base/own.md", 0o600);
    sandbox.run("collect --project").ok();
    for file in ["../kit/skills/base/own.md", ".claude/skills/base/own.md"] {
        assert_eq!(sandbox.path(file).metadata().unwrap().mode() & 0o777, 0o600, "{file}");
    }
}

#[test]
fn a_file_that_was_added_to_a_skill_is_collected_unless_it_is_private() {
    let (sandbox, _) = patched();
    sandbox.write(".gitignore", "*.log\n");
    for path in ["notes/team.md", ".env", "server.pem", "run.log"] {
        sandbox.write(&format!(".claude/skills/a/{path}"), "text\n");
    }
    sandbox.run("diff").ok().prints("--- /dev/null\n+++ b/.claude/skills/a/notes/team.md");
    sandbox.run("collect").ok();
    assert_eq!(Vec::from_iter(sandbox.files(".pi/skills/a").into_keys()), ["SKILL.md", "notes/team.md"]);
    sandbox.run("status").ok();
    sandbox.run("remove tools").ok();
    assert!(!sandbox.exists(".claude/skills/a/notes"));
}

#[test]
fn a_folder_that_only_a_cloned_manifest_names_is_not_written() {
    let sandbox = with_translated_items();
    sandbox.remove("~/.local");
    sandbox.replace(".pi/skills/base/notes.md", "one", "mine");
    sandbox.run_unchanging("collect --project", 0).says("only the manifest names it");
}
