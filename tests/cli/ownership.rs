//! What gstack owns holds when projects move, adapters change, teams merge and skills share a name.

#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

use crate::support::{GSTACK, Run, Runnable, Sandbox, skill_text};

const INSTALL: &str = "install --project --harness pi --pack ../src";
const MANIFEST: &str = ".g-stack/manifest.json";

fn names(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    sandbox.files(folder).into_keys().collect()
}

#[test]
fn installs_of_different_git_packs_at_once_keep_every_pin() {
    let sandbox = Sandbox::with_git();
    let start = |number| {
        let line = format!(
            "install --project --harness pi --pack file://{}",
            sandbox.path(&format!("../r{number}")).display()
        );
        sandbox.command(&line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    for number in 0..8 {
        sandbox.skill(&format!("../r{number}/s{number}"), "");
        sandbox.commit(&format!("../r{number}"));
    }
    for child in Vec::from_iter((0..8).map(start)) {
        Run::from(child.wait_with_output().unwrap()).ok();
    }
    assert_eq!(sandbox.read("g-stack.lock").matches("commit =").count(), 8);
    assert_eq!(names(&sandbox, ".pi").len(), 8);
}

#[test]
fn backups_outlast_git_clean_and_those_in_the_project_move_out_by_themselves() {
    let sandbox = Sandbox::with_git();
    sandbox.commit("");
    sandbox.skill("../src/a", "");
    sandbox.write(".g-stack/run/backups/earlier/pi/x.md", "older");
    sandbox.write(".pi/skills/a/SKILL.md", "mine");
    sandbox.run(&format!("{INSTALL} --force")).ok();
    sandbox.git("", "clean -xfd");
    assert_eq!(Vec::from_iter(sandbox.saved_files().into_iter().map(|(_, text)| text)), ["mine", "older"]);
}

#[test]
fn a_skill_that_was_there_before_stays_whole_and_its_originals_are_saved() {
    let sandbox = Sandbox::new();
    for folder in ["../src/a", ".pi/skills/a"] {
        sandbox.skill(folder, "one");
        sandbox.write(&format!("{folder}/notes.md"), "notes");
    }
    sandbox.skill("../src/b", "");
    sandbox.run(INSTALL).ok();
    sandbox.write("../src/a/added.md", "added");
    for body in ["two", "three"] {
        sandbox.skill("../src/a", body);
        sandbox.run(INSTALL).ok();
    }
    sandbox.run("uninstall --project").ok().prints("unchanged .pi/skills/a/ (kept: it was there before gstack)");
    assert_eq!(sandbox.files(".pi/skills/a"), sandbox.files("../src/a"));
    assert!(!sandbox.exists(".pi/skills/b"));
    assert_eq!(Vec::from_iter(sandbox.saved_files().into_iter().map(|(_, text)| text)), [skill_text("a", "one")]);
}

#[test]
fn two_skills_of_one_name_never_blend() {
    for packs in ["--pack .pi --pack vendor", "--pack vendor --pack .pi", "--pack vendor --pack other"] {
        let sandbox = Sandbox::new();
        for (folder, file) in [("vendor/dbg", "theirs.md"), ("other/dbg", "others.md")] {
            sandbox.skill(folder, folder);
            sandbox.write(&format!("{folder}/{file}"), "");
        }
        if packs.contains(".pi") {
            sandbox.skill(".pi/skills/dbg", "mine");
        }
        let (before, install) = (sandbox.files(".pi"), format!("install --project --harness pi {packs}"));
        sandbox.run_unchanging(&install, 1).prints("conflict  .pi/skills/dbg/SKILL.md (");
        sandbox.run_unchanging(&format!("{install} --force"), 1);
        sandbox.run(&format!("{install} --keep-edits")).ok();
        assert_eq!(sandbox.files(".pi"), before, "{packs}");
    }
}

#[test]
fn extras_follow_a_project_or_a_home_that_is_moved() {
    for (scope, from, settings) in
        [("--project", "project", ".claude/settings.local.json"), ("--user", "home", ".claude/settings.json")]
    {
        let sandbox = Sandbox::new();
        sandbox.run(&format!("install {scope} --harness claude-code,codex --extra allow,session-hook")).ok();
        let moved = sandbox.root.join("moved");
        std::fs::rename(sandbox.root.join(from), &moved).unwrap();
        let run = |line: &str| {
            let mut command = sandbox.command(&format!("{line} {scope}"));
            if from == "home" { command.env("HOME", &moved).run() } else { command.current_dir(&moved).run() }
        };
        run("status").exits(1).prints("permissions.allow");
        run("install").ok();
        let text = sandbox.read(&format!("../moved/{settings}"));
        assert_eq!([text.matches("Read(").count(), text.matches("/moved/.claude/skills/g/").count()], [1, 1]);
        run("uninstall").ok();
        assert_eq!([names(&sandbox, "../moved/.claude"), names(&sandbox, "../moved/.codex")], [[""; 0]; 2]);
    }
}

#[test]
fn a_copy_of_a_project_does_not_take_the_originals_extras() {
    let sandbox = Sandbox::new();
    sandbox.run("install --project --harness claude-code --extra allow").ok();
    sandbox.sealed("/bin/cp").args(["-a", ".", "../copy"]).run().ok();
    sandbox.command("uninstall --project").current_dir(sandbox.path("../copy")).run().ok();
    sandbox.run("uninstall --project").ok();
    assert!(!sandbox.exists(".claude"));
}

#[test]
fn files_move_when_an_adapter_changes_its_paths() {
    let adapter = |root: &str, skills: &str, glue: &str| {
        format!(
            "title = 'Acme'\nstart = '/{{name}}'\npaths = {{ user = '{root}', project = '{root}', skills = '{skills}' }}\n\
             glue = [{{ template = 'glue.md', path = '{glue}/{{name}}.md' }}]"
        )
    };
    for (scope, base, is_fresh_clone) in [("--project", "", false), ("--project", "", true), ("--user", "~/", false)] {
        let sandbox = Sandbox::new();
        sandbox.write("~/.config/g-stack/adapters/acme/glue.md", "Start.\n");
        for (root, skills, glue) in
            [(".acme", "skill", "command"), (".acme", "skills", "commands"), (".new", "skills", "commands")]
        {
            sandbox.write("~/.config/g-stack/adapters/acme/adapter.toml", adapter(root, skills, glue));
            sandbox.run(&format!("install {scope} --harness acme")).ok();
            sandbox.run(&format!("status {scope}")).ok();
            let mut tops: Vec<_> = [".acme", ".new"]
                .iter()
                .flat_map(|top| {
                    names(&sandbox, &format!("{base}{top}"))
                        .into_iter()
                        .map(move |path| format!("{top}/{}", path.split('/').next().unwrap()))
                })
                .collect();
            tops.dedup();
            assert_eq!(tops, [format!("{root}/{glue}"), format!("{root}/{skills}")]);
            if is_fresh_clone {
                sandbox.remove(".g-stack/run");
            }
        }
    }
}

#[test]
#[ignore = "mounts a file system that ignores case, so it needs FUSE, a loop device and root"]
fn a_name_that_changes_only_its_letter_case_is_renamed_on_a_disk_that_ignores_case() {
    let sandbox = Sandbox::new();
    sandbox.skill("../src/a", "");
    sandbox.write("../src/a/Guide.md", "guide");
    sandbox.write("../src/a/Refs/x.md", "x");
    let script = format!(
        r#"set -e; truncate -s 16M ../disk; mkfs.exfat ../disk >/dev/null; mkdir ../mount
        device=$(losetup --find --show ../disk); trap 'cd /; umount "$mount"; losetup -d "$device"' EXIT
        cd ../mount; mount=$PWD; mount.exfat-fuse "$device" . >/dev/null 2>&1; cd "$mount"
        "$0" {INSTALL} >/dev/null; mv ../src/a/Guide.md ../src/a/guide.md; mv ../src/a/Refs ../src/a/refs
        "$0" {INSTALL} >/dev/null; "$0" status --project >/dev/null; find .pi -type f | sort
        "$0" uninstall --project >/dev/null; test ! -e .pi"#
    );
    let run =
        sandbox.sealed("/bin/sh").env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin").args(["-c", &script, GSTACK]).run().ok();
    assert_eq!(run.stdout, ".pi/skills/a/SKILL.md\n.pi/skills/a/guide.md\n.pi/skills/a/refs/x.md\n");
}

#[test]
fn the_root_folder_and_an_empty_git_folder_are_no_obstacle() {
    let sandbox = Sandbox::new();
    sandbox.command("install --harness pi").current_dir("/").run().ok();
    sandbox.command("status").current_dir("/").run().ok();

    std::fs::create_dir_all(sandbox.path("../tmp/.git")).unwrap();
    sandbox.write("../tmp/work/a.txt", "");
    sandbox.command("install --project --harness pi").current_dir(sandbox.path("../tmp/work")).run().ok();
    assert!(sandbox.exists("../tmp/work/.pi/skills/g/SKILL.md"));
}

#[test]
fn a_bare_install_restores_all_that_the_manifest_records() {
    let sandbox = Sandbox::with_git();
    sandbox.skill("../remote/a", "");
    sandbox.commit("../remote");
    sandbox.skill("../src/b", "");
    sandbox.skill("team/c", "");
    sandbox.run(&format!("{INSTALL} --pack team --pack file://{}", sandbox.path("../remote").display())).ok();
    let installed = sandbox.files(".pi");
    for ignored in [".pi", ".g-stack/run", "~/.local"] {
        sandbox.remove(ignored);
    }
    sandbox.run("install --project --locked").ok();
    sandbox.run("status --project").ok();
    assert_eq!(sandbox.files(".pi"), installed);

    sandbox.remove("../src");
    sandbox.remove(".pi");
    sandbox.run("install --project").exits(1).says("../src could not be restored");
    assert!(sandbox.exists(".pi/skills/a/SKILL.md"));
}

#[test]
fn a_manifest_alone_cannot_have_a_folder_outside_the_project_copied() {
    let sandbox = Sandbox::new();
    sandbox.skill("../src/a", "");
    sandbox.run(INSTALL).ok();
    sandbox.skill("../src/a", "named by the user");
    sandbox.run("install --project").ok();
    assert!(sandbox.read(".pi/skills/a/SKILL.md").contains("named by the user"));

    sandbox.remove("~/.local");
    sandbox.skill("../src/private", "hunter2");
    let run = sandbox.run("install --project").exits(1).says("only the manifest names it").says("--pack");
    assert!(!sandbox.exists(".pi/skills/private"));
    assert!(!(run.stdout + &sandbox.read(MANIFEST)).contains("private"));
    sandbox.run(INSTALL).ok();
    sandbox.run("status --project").ok();
}

#[test]
fn a_bare_uninstall_does_not_guess_between_two_installs() {
    let sandbox = Sandbox::new();
    sandbox.run("install --harness pi").ok();
    sandbox.run("install --project --harness pi").ok();
    for flags in ["", "--harness pi", "--pack g"] {
        sandbox.run_unchanging(&format!("uninstall {flags}"), 2).says("add --project for the project's, or --user");
    }
    sandbox.run("uninstall --project").ok();
    sandbox.run("uninstall").ok();
    assert_eq!(names(&sandbox, "~/.pi"), [""; 0]);
}

#[test]
fn a_merge_conflict_in_the_manifest_and_the_lock_is_named_and_mended() {
    let sandbox = Sandbox::with_git();
    sandbox.commit("");
    for name in ["one", "two"] {
        sandbox.skill(&format!("../{name}/{name}"), "");
        sandbox.commit(&format!("../{name}"));
        sandbox.git("", &format!("checkout -q -b {name} main"));
        sandbox.git("", "clean -xfdq");
        sandbox
            .run(&format!(
                "install --project --harness pi --pack file://{}",
                sandbox.path(&format!("../{name}")).display()
            ))
            .ok();
        sandbox.commit("");
    }
    sandbox
        .sealed("git")
        .args(["-c", "user.name=test", "-c", "user.email=test@example.org", "merge", "one"])
        .run()
        .exits(1);
    for command in ["install", "status", "update", "uninstall"] {
        sandbox
            .run_unchanging(&format!("{command} --project"), 2)
            .says("has the conflict markers of a merge")
            .says("gstack install --mend");
    }
    sandbox.run("install --project --mend").ok();
    sandbox.run("status --project").ok();
    assert_eq!(sandbox.read("g-stack.lock").matches("commit =").count(), 2);
    sandbox.run("uninstall --project").ok();
    assert!(!sandbox.exists(".pi"));
}

#[test]
fn a_pin_that_a_force_push_removed_points_to_update() {
    let sandbox = Sandbox::with_git();
    sandbox.skill("../remote/a", "one");
    sandbox.commit("../remote");
    sandbox.run(&format!("install --project --harness pi --pack file://{}", sandbox.path("../remote").display())).ok();
    sandbox.remove("../remote/.git");
    sandbox.skill("../remote/a", "two");
    sandbox.commit("../remote");
    sandbox.remove("~/.local");
    sandbox.run("install --project").exits(2).says("force push").says("`gstack update --project`");
    sandbox.run("update --project").ok().prints("+two");
}

#[test]
#[cfg(unix)]
fn no_copy_is_more_readable_than_its_source() {
    let sandbox = Sandbox::new();
    sandbox.skill("../src/a", "");
    let files =
        [("own.md", 0o600), ("run.sh", 0o700), ("read-only.md", 0o444), ("closed/a.md", 0o644), ("later.md", 0o644)];
    for (name, mode) in files {
        sandbox.write(&format!("../src/a/{name}"), "");
        sandbox.chmod(&format!("../src/a/{name}"), mode);
    }
    sandbox.chmod("../src/a/closed", 0o700);
    let install =
        || sandbox.sealed("/bin/sh").args(["-c", &format!("umask 022; exec \"$0\" {INSTALL}"), GSTACK]).run().ok();
    install();
    sandbox.chmod("../src/a/later.md", 0o640);
    install();
    sandbox.skill("../closed/b", "");
    sandbox.chmod("../closed", 0o700);
    sandbox.run("install --project --pack ../closed").ok();
    assert_eq!(sandbox.path(".pi/skills/b/SKILL.md").metadata().unwrap().mode() & 0o077, 0);
    let mode = |(name, _)| sandbox.path(&format!(".pi/skills/a/{name}")).metadata().unwrap().mode() & 0o777;
    assert_eq!(files.map(mode), [0o600, 0o700, 0o644, 0o600, 0o640]);
}

#[test]
fn force_moves_a_skill_of_the_same_name_to_the_backups_whole() {
    let sandbox = Sandbox::new();
    sandbox.skill("../src/a", "");
    sandbox.write(".pi/skills/a/SKILL.md", "mine");
    sandbox.write(".pi/skills/a/scripts/mine.sh", "my script");
    sandbox.run(&format!("{INSTALL} --force")).ok();
    assert_eq!(sandbox.files(".pi/skills"), sandbox.files("../src"));
    assert_eq!(Vec::from_iter(sandbox.saved_files().into_iter().map(|(_, text)| text)), ["mine", "my script"]);
}

#[test]
fn mend_writes_an_installed_file_with_conflict_markers_anew() {
    let sandbox = Sandbox::new();
    sandbox.skill("../src/a", "");
    sandbox.run(INSTALL).ok();
    for path in [MANIFEST, ".pi/skills/a/SKILL.md"] {
        sandbox.write(path, format!("<<<<<<< HEAD\n{0}=======\n{0}>>>>>>> other\n", sandbox.read(path)));
    }
    sandbox.run("install --project --mend").ok();
    assert_eq!(sandbox.files(".pi/skills"), sandbox.files("../src"));
}

#[test]
fn a_recorded_pack_that_no_longer_loads_is_not_up_to_date() {
    let sandbox = Sandbox::new();
    sandbox.skill("pack/a", "");
    sandbox.run("install --project --harness pi --pack pack").ok();
    sandbox.write("pack/a/SKILL.md", "---\nname: [\n---\n");
    for command in ["status", "install --locked"] {
        sandbox.run(&format!("{command} --project")).exits(1).says("cannot be loaded").says("--pack");
    }
}

#[test]
fn extras_are_still_found_after_a_project_becomes_a_repository() {
    let sandbox = Sandbox::with_git();
    sandbox.remove(".git");
    sandbox.run("install --project --harness claude-code --extra allow").ok();
    sandbox.commit("");
    sandbox.run("install --project").ok();
    sandbox.git("", "clean -xfdq");
    sandbox.run("uninstall --project").ok();
    assert!(!sandbox.exists(".claude"));
}
