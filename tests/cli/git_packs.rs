//! Packs from git URLs, and `g-stack.lock`.

use crate::support::{Runnable, Sandbox, skill_text};

const COPY: &str = ".pi/skills/a/SKILL.md";

fn url(sandbox: &Sandbox) -> String {
    format!("file://{}", sandbox.path("../remote").display())
}

fn declare(sandbox: &Sandbox, more: &str) {
    sandbox.write(
        "g-stack.toml",
        format!("[install]\nharnesses = [\"pi\"]\n[[install.packs]]\nsource = \"{}\"\n{more}\n", url(sandbox)),
    );
}

fn publish(sandbox: &Sandbox, body: &str) -> String {
    sandbox.skill("../remote/skills/a", body);
    sandbox.commit("../remote")
}

fn declared() -> (Sandbox, String) {
    let sandbox = Sandbox::with_git();
    sandbox.skill("../remote/other/b", "");
    let commit = publish(&sandbox, "one");
    declare(&sandbox, "path = \"skills\"");
    (sandbox, commit)
}

#[test]
fn a_pack_is_pinned_and_then_needs_neither_its_remote_nor_git() {
    let (sandbox, commit) = declared();
    let before = sandbox.files("../");
    sandbox.run("install --dry-run").ok().prints("1 to create");
    assert!(sandbox.files("../") == before);
    sandbox.run("install").ok();
    let lock = sandbox.read("g-stack.lock");
    let (url, tree) = (url(&sandbox), sandbox.git("../remote", "rev-parse HEAD:skills"));
    let pin = format!("source = \"{url}//skills\"\nurl = \"{url}\"\ncommit = \"{commit}\"\ntree = \"{tree}\"\n");
    assert_eq!(lock, format!("# Written by gstack. `gstack update` moves the pins.\nversion = 1\n\n[[packs]]\n{pin}"));
    assert_eq!(Vec::from_iter(sandbox.files(".pi/skills").into_keys()), ["a/SKILL.md"]);
    for path in ["../remote", "../bin/git", ".pi"] {
        sandbox.remove(path);
    }
    sandbox.run("install --locked").ok();
    sandbox.run_unchanging("install", 0);
    sandbox.run_unchanging("status", 0);
}

#[test]
fn a_teammate_gets_the_pinned_commit_until_update_moves_it() {
    let (sandbox, _) = declared();
    sandbox.run("install").ok();
    let newer = publish(&sandbox, "two");
    for path in ["~/.local", ".g-stack/run", ".pi"] {
        sandbox.remove(path);
    }
    sandbox.run("install --locked").ok();
    sandbox.run("status").ok();
    sandbox.run("update --dry-run").ok().prints("-one\n+two");
    assert!(sandbox.read(COPY).contains("one"));
    assert!(!sandbox.read("g-stack.lock").contains(&newer));
    sandbox.run("update").ok().prints("-one\n+two").says(&newer[..12]);
    assert!(sandbox.read(COPY).contains("two"));
    assert!(sandbox.read("g-stack.lock").contains(&newer));
}

#[test]
fn a_conflict_leaves_the_pin_where_it_was() {
    let (sandbox, commit) = declared();
    sandbox.run("install").ok();
    publish(&sandbox, "two");
    sandbox.write(COPY, "mine");
    sandbox.run("update").exits(1).prints("-mine");
    assert!(sandbox.read("g-stack.lock").contains(&commit));
}

#[test]
fn locked_and_status_fail_where_the_lock_would_change() {
    let (sandbox, commit) = declared();
    sandbox.run_unchanging("install --locked", 1).says("g-stack.lock is out of date");
    sandbox.run("install").ok();
    declare(&sandbox, &format!("path = \"skills\"\nrev = \"{}\"", &commit[..8]));
    sandbox.run_unchanging("install --locked", 1);
    sandbox.run("status").exits(1).says("g-stack.lock does not match");
    sandbox.run("install").ok();

    sandbox.write("g-stack.toml", "[install]\npacks = []");
    sandbox.run_unchanging("install --locked", 1);
    sandbox.run("install").ok();
    assert!(!sandbox.exists(COPY));
    assert!(!sandbox.exists("g-stack.lock"));
}

#[test]
fn a_url_on_the_command_line_takes_a_path_and_a_revision_that_is_remembered() {
    let sandbox = Sandbox::with_git();
    publish(&sandbox, "one");
    sandbox.git("../remote", "tag -a v1 -m v1");
    publish(&sandbox, "two");
    let pack = format!("{}//skills", url(&sandbox));
    sandbox.run(&format!("install --project --harness pi --pack {pack}#v1")).ok();
    for command in [format!("install --project --pack {pack}/"), "update --project".into(), "status --project".into()] {
        sandbox.run(&command).ok();
        assert!(sandbox.read(COPY).contains("one"));
    }
    sandbox.run(&format!("check {pack}")).ok();
    sandbox.run(&format!("update --project --pack {pack}#main")).ok().prints("+two");
    sandbox.run(&format!("uninstall --project --pack {pack}")).ok();
    assert!(!sandbox.exists("g-stack.lock"));
}

#[test]
fn a_fetched_pack_runs_nothing_and_keeps_its_bytes() {
    let (sandbox, _) = declared();
    sandbox.script("../remote/skills/a/run.sh", "one\ntwo\n");
    sandbox.link("../remote/skills/a/linked.md", "SKILL.md");
    sandbox.write("../remote/skills/.gitattributes", "* filter=x eol=crlf");
    sandbox.commit("../remote");
    let fire = format!("echo > {}", sandbox.path("../fired").display());
    sandbox.write(
        "~/.gitconfig",
        format!("[filter \"x\"]\nsmudge = {fire}\n[core]\nautocrlf = true\nhooksPath = ~/hooks\n"),
    );
    sandbox.script("~/hooks/reference-transaction", &format!("#!/bin/sh\n{fire}"));
    sandbox.run("install").ok();
    assert_eq!(sandbox.read(".pi/skills/a/run.sh"), "one\ntwo\n");
    assert!(sandbox.is_executable(".pi/skills/a/run.sh"));
    assert_eq!(sandbox.read(".pi/skills/a/linked.md"), skill_text("a", "one"));
    assert!(!sandbox.exists("../fired"));
}

#[test]
fn what_is_wrong_with_a_source_is_named() {
    let (sandbox, _) = declared();
    for (more, cause) in [
        ("rev = \"nope\"", "no branch, tag or commit `nope`"),
        ("rev = \"--upload-pack=x\"", "is no branch"),
        ("path = \"nope\"", "no folder `nope`"),
        ("path = \"kit@v1\"", "a revision follows a `#`, not an `@`"),
        ("path = \"../..\"", "stays inside"),
    ] {
        declare(&sandbox, more);
        sandbox.run("install").exits(2).says(cause);
    }
    declare(&sandbox, "");
    sandbox.run("install --pack ext://sh").exits(2).says("no kind of URL");
    sandbox.run("install --pack=-oProxyCommand=x@h:p").exits(2).says("no git URL");

    sandbox.run("install").ok();
    let tree = sandbox.git("../remote", "rev-parse HEAD:");
    sandbox.write("g-stack.lock", sandbox.read("g-stack.lock").replace(&tree, &"0".repeat(40)));
    sandbox.run("install").exits(2).says("are not those that g-stack.lock pins");
}

#[test]
fn a_token_in_a_url_is_never_stored_or_shown() {
    let (sandbox, _) = declared();
    sandbox.write(
        "~/.gitconfig",
        format!("[url \"{}\"]\ninsteadOf = https://me:hunter2@example.org/x.git\n", url(&sandbox)),
    );
    let run = sandbox.run("install --pack https://me:hunter2@example.org/x.git").ok().prints("https://example.org/x");
    assert!(
        ![run.stderr, run.stdout, sandbox.read("g-stack.lock"), sandbox.read(".g-stack/manifest.json")]
            .concat()
            .contains("hunter2")
    );
}

/// Puts a script before git, which sees git's arguments.
fn before_git(sandbox: &Sandbox, script: &str) {
    sandbox.remove("../bin/git");
    sandbox.fake("git", &format!("{script}\nexec {} \"$@\"", which::which("git").unwrap().display()));
}

#[test]
fn what_a_fetch_cannot_bring_is_named_and_the_rest_installs() {
    let (sandbox, commit) = declared();
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n", "0".repeat(64));
    sandbox.write("../remote/skills/a/logo.png", pointer);
    sandbox.link("../remote/skills/a/stray", "/home/nobody/notes.md");
    sandbox.write("../remote/skills/.gitignore", "lib/\n");
    sandbox.write("../remote/skills/a/lib/x.py", "");
    sandbox.git("../remote", "add -f skills");
    sandbox.git("../remote", &format!("update-index --add --cacheinfo 160000,{commit},skills/vendored"));
    sandbox.git("../remote", "commit -qm more");
    for _ in ["from the remote", "from the cache"] {
        let run = sandbox.run("install").ok().says("a/stray is left out: it is a link that leads nowhere");
        run.says("submodules are left out: vendored.").says("files in Git LFS are left out: a/logo.png.");
    }
    assert_eq!(Vec::from_iter(sandbox.files(".pi/skills").into_keys()), ["a/SKILL.md", "a/lib/x.py"]);
}

#[test]
fn the_address_of_a_web_page_names_its_folder_and_revision() {
    for page in [
        "https://github.com/o/r/tree/main/skills/a",
        "https://github.com/o/r/blob/main/skills/a/SKILL.md?plain=1#L3",
        "https://example.org/group/o/r/-/tree/main/skills/a/?ref_type=heads",
    ] {
        let (sandbox, _) = declared();
        sandbox.remove("g-stack.toml");
        let rules = "insteadOf = https://github.com/o/r\ninsteadOf = https://example.org/group/o/r\n";
        sandbox.write("~/.gitconfig", format!("[url \"{}\"]\n{rules}", url(&sandbox)));
        sandbox.run(&format!("install --project --harness pi --pack {page}")).ok().prints("/o/r//skills/a (1 skill)");
        assert!(sandbox.read("g-stack.lock").contains("rev = \"main\""), "{page}");
        sandbox.run_unchanging("status --project", 0);
    }
}

#[test]
fn a_repository_that_uses_sha256_installs() {
    let sandbox = Sandbox::with_git();
    sandbox.write("../remote/README.md", "");
    sandbox.git("../remote", "init -q --object-format=sha256");
    let commit = publish(&sandbox, "one");
    declare(&sandbox, "");
    sandbox.run("install").ok();
    assert!(sandbox.read("g-stack.lock").contains(&commit));
    sandbox.remove("~/.local");
    sandbox.run("install --locked").ok();
}

#[test]
fn only_the_files_of_the_packs_folder_are_fetched() {
    let (sandbox, _) = declared();
    sandbox.write("../remote/media/film.bin", "a large file");
    sandbox.commit("../remote");
    sandbox.git("../remote", "config uploadpack.allowFilter true");
    // Without this object, any fetch that asks for it fails.
    let film = sandbox.git("../remote", "rev-parse HEAD:media/film.bin");
    sandbox.remove(&format!("../remote/.git/objects/{}/{}", &film[..2], &film[2..]));
    sandbox.run("install").ok();
    assert!(sandbox.read(COPY).contains("one"));
    declare(&sandbox, "");
    sandbox.run("install").exits(2).says("git fetch failed");
}

#[test]
fn a_fetch_that_fails_is_not_repeated_and_one_that_stalls_is_ended() {
    let (sandbox, _) = declared();
    sandbox.remove("../remote");
    before_git(&sandbox, r#"case "$*" in *" fetch "*) echo >> $LOG/fetches;; esac"#);
    sandbox.run("install").exits(2).says("does not appear to be a git repository");
    assert_eq!(sandbox.logged("fetches").lines().count(), 1);

    before_git(&sandbox, r#"case "$*" in *" fetch "*) exec /bin/sleep 60;; esac"#);
    let run = sandbox.command("install").env("G_STACK_FETCH_TIMEOUT", "1").run();
    run.exits(2).says("nothing has arrived for 1 s");
}

#[test]
fn a_slow_fetch_shows_its_progress() {
    let (sandbox, _) = declared();
    before_git(&sandbox, r#"case "$*" in *" fetch "*) /bin/sleep 2.1; printf 'Receiving objects: 50%%\r' >&2;; esac"#);
    sandbox.run("install").ok().says("//skills: Receiving objects: 50%");
}

#[test]
fn several_packs_are_fetched_side_by_side() {
    let (sandbox, _) = declared();
    declare(&sandbox, &format!("path = \"skills\"\n[[install.packs]]\nsource = \"{}//other\"", url(&sandbox)));
    // Each fetch waits until the other has begun.
    let wait =
        r#": > $LOG/began.$$; until [ $(/bin/ls $LOG/began.* | /usr/bin/wc -l) -ge 2 ]; do /bin/sleep 0.05; done"#;
    before_git(&sandbox, &format!(r#"case "$*" in *" fetch "*) {wait};; esac"#));
    sandbox.command("install").env("G_STACK_FETCH_TIMEOUT", "20").run().ok();
    assert_eq!(Vec::from_iter(sandbox.files(".pi/skills").into_keys()), ["a/SKILL.md", "b/SKILL.md"]);
}

/// How many times `line` downloads from a repository.
fn downloads(sandbox: &Sandbox, line: &str) -> usize {
    before_git(sandbox, r#"case "$*" in *" fetch "*) echo >> $LOG/fetches;; esac"#);
    sandbox.write("../log/fetches", "");
    sandbox.run(line).ok();
    sandbox.logged("fetches").lines().count()
}

#[test]
fn no_commit_is_downloaded_twice() {
    for rev in ["", "#main", "#v1"] {
        let sandbox = Sandbox::with_git();
        publish(&sandbox, "one");
        sandbox.git("../remote", "tag -a v1 -m v1");
        let source = url(&sandbox) + rev;
        assert_eq!(downloads(&sandbox, &format!("list {source}")), 1, "{rev}");
        assert_eq!(downloads(&sandbox, &format!("add {source} --project --harness pi")), 0, "{rev}");
        assert_eq!(downloads(&sandbox, &format!("add {source} --user --harness pi")), 0, "{rev}");
        assert_eq!(downloads(&sandbox, "update"), 0, "{rev}");

        publish(&sandbox, "two");
        sandbox.git("../remote", "tag -f -a v1 -m v1");
        assert_eq!(downloads(&sandbox, "update"), 1, "{rev}");
        assert_eq!(downloads(&sandbox, "update --user"), 0, "{rev}");
        for copy in [COPY, "~/.pi/agent/skills/a/SKILL.md"] {
            assert_eq!(sandbox.read(copy), skill_text("a", "two"), "{rev}");
        }
    }
}

#[test]
fn update_mends_a_lock_that_pairs_the_newest_commit_with_older_files() {
    let (sandbox, _) = declared();
    sandbox.run("install").ok();
    publish(&sandbox, "two");
    sandbox.run("update").ok();
    let lock = sandbox.read("g-stack.lock");
    let [old, new] = ["HEAD~", "HEAD"].map(|rev| sandbox.git("../remote", &format!("rev-parse {rev}:skills")));
    sandbox.write("g-stack.lock", lock.replace(&new, &old));
    sandbox.run("update").ok();
    assert_eq!(sandbox.read("g-stack.lock"), lock);
}

#[test]
fn a_dry_run_fetches_into_a_private_folder_and_removes_it() {
    let (sandbox, _) = declared();
    sandbox.write("../kept/note", "");
    sandbox.link("../remote/skills/out", sandbox.path("../kept"));
    sandbox.commit("../remote");
    before_git(
        &sandbox,
        r#"case "$*" in *" fetch "*) ls -ld $TMPDIR/* $TMPDIR/.tmp* 2>/dev/null | cut -c1-10 > $LOG/mode;; esac"#,
    );
    sandbox.run("install --dry-run").ok();
    assert_eq!(sandbox.logged("mode"), "drwx------\n");
    assert_eq!(sandbox.path("../tmp").read_dir().unwrap().count(), 0);
    assert!(sandbox.exists("../kept/note"));
}

#[test]
fn every_file_of_a_large_pack_is_fetched_whole() {
    let (sandbox, _) = declared();
    for number in 0..500 {
        sandbox.write(&format!("../remote/skills/a/{}/{number}.txt", number % 7), "x".repeat(number * number / 3));
    }
    sandbox.commit("../remote");
    sandbox.run("install").ok();
    assert!(sandbox.files(".pi/skills") == sandbox.files("../remote/skills"));
}

#[test]
fn a_cached_pack_that_has_lost_files_is_fetched_again() {
    type Damage = fn(&Sandbox, &str);
    let damages: [Damage; 3] = [
        |sandbox, tree| sandbox.write(&format!("{tree}/skills/a/notes.md"), ""),
        |sandbox, tree| sandbox.remove(&format!("{tree}/skills/a/SKILL.md")),
        // A cleaner takes every file, and leaves the folders.
        |sandbox, tree| sandbox.files(tree).keys().for_each(|file| sandbox.remove(&format!("{tree}/{file}"))),
    ];
    for line in ["install --locked", "update", "install --harness gemini", "list skills"] {
        for damage in damages {
            let (sandbox, _) = declared();
            sandbox.write("../remote/skills/a/notes.md", "Notes.\n");
            sandbox.commit("../remote");
            sandbox.run("install").ok();
            let (installed, tree) = (sandbox.files(".pi"), sandbox.git("../remote", "rev-parse HEAD:skills"));
            damage(&sandbox, &format!("~/.local/state/g-stack/git/{tree}"));
            sandbox.run("status").exits(2).says("is damaged");
            sandbox.run(line).ok();
            assert_eq!(sandbox.files(".pi"), installed, "{line}");
            sandbox.run("status").ok();
        }
    }
}

#[test]
fn a_source_is_listed_where_nothing_can_be_cached() {
    let (sandbox, _) = declared();
    sandbox.write("~/.local", "");
    sandbox.run(&format!("list {}//skills", url(&sandbox))).ok().prints("a     skill  Does one thing.");
}

#[test]
fn a_branch_moves_even_if_it_is_named_after_its_commit() {
    let (sandbox, commit) = declared();
    sandbox.git("../remote", &format!("branch -m {}", &commit[..8]));
    declare(&sandbox, &format!("path = \"skills\"\nrev = \"{}\"", &commit[..8]));
    sandbox.run("install").ok();
    publish(&sandbox, "two");
    sandbox.run("update").ok();
    assert_eq!(sandbox.read(COPY), skill_text("a", "two"));
}

#[cfg(unix)]
#[test]
fn a_fetch_clears_what_a_killed_one_left_long_ago() {
    let (sandbox, _) = declared();
    let [old, new] = ["old", "new"].map(|name| format!("~/.local/state/g-stack/git/fetch-{name}"));
    for folder in [&old, &new] {
        sandbox.write(&format!("{folder}/HEAD"), "");
    }
    std::fs::File::open(sandbox.path(&old)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    sandbox.run("install").ok();
    assert_eq!([old, new].map(|folder| sandbox.path(&folder).exists()), [false, true]);
}

#[test]
fn a_cached_pack_gets_a_seal_that_minds_no_extra_file() {
    let (sandbox, _) = declared();
    sandbox.write("../remote/skills/a/notes.md", "Notes.\n");
    sandbox.commit("../remote");
    sandbox.run("install").ok();
    let installed = sandbox.files(".pi");
    let cached = format!("~/.local/state/g-stack/git/{}/skills", sandbox.git("../remote", "rev-parse HEAD:skills"));
    sandbox.remove(&format!("{cached}.seal"));
    sandbox.run("install").ok();

    sandbox.write(&format!("{cached}/.DS_Store"), "");
    sandbox.remove(COPY);
    assert_eq!(sandbox.run("install").ok().stderr, "");
    sandbox.remove(&format!("{cached}/a/notes.md"));
    sandbox.run("install").ok().says("fetching");
    assert_eq!(sandbox.files(".pi"), installed);
}

#[test]
fn no_patched_copy_is_made_of_a_damaged_pack() {
    let (sandbox, _) = declared();
    sandbox.skill("../remote/skills/b", "");
    sandbox.commit("../remote");
    declare(&sandbox, "path = \"skills\"\nonly = [\"a\"]");
    sandbox.run("install").ok();
    sandbox.write(COPY, sandbox.read(COPY) + "Mine.\n");
    sandbox.run("collect").ok();
    let cache = "~/.local/state/g-stack/git";
    for file in sandbox.files(cache).keys().filter(|file| file.ends_with("/b/SKILL.md")) {
        sandbox.remove(&format!("{cache}/{file}"));
    }
    sandbox.run("install").ok();
    declare(&sandbox, "path = \"skills\"");
    sandbox.run("install").ok();
    assert_eq!(Vec::from_iter(sandbox.files(".pi/skills").into_keys()), ["a/SKILL.md", "b/SKILL.md"]);
}
