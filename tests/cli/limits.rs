//! Each stated limit is refused by name, with input far past it and little memory to spare.

use crate::support::fakes::codex_says;
use crate::support::{GSTACK, Run, Runnable, Sandbox};

const INSTALL: &str = "install --project --harness pi --pack pack";

/// Runs the shell words `line` with 256 MiB of memory, a few threads, and a minute of processor time.
pub fn capped(sandbox: &Sandbox, line: &str) -> Run {
    let script = format!("ulimit -d 262144 && ulimit -t 60 && exec \"$0\" {line}");
    sandbox.sealed("/bin/sh").args(["-c", &script, GSTACK]).env("RAYON_NUM_THREADS", "2").run()
}

/// A file of 8 GiB that takes no room on disk.
fn vast(sandbox: &Sandbox, path: &str) {
    sandbox.write(path, "");
    std::fs::File::options().write(true).open(sandbox.path(path)).unwrap().set_len(8 << 30).unwrap();
}

#[test]
fn a_vast_file_is_refused_wherever_one_is_read() {
    for (path, line, limit) in [
        ("pack/a/SKILL.md", INSTALL, "64 MiB"),
        ("pack/a/data.bin", INSTALL, "64 MiB"),
        (".g-stack/content/roles/a.md", "install --project --harness pi", "64 MiB"),
        ("pack/.gitignore", INSTALL, "1 MiB"),
        ("pack/pack.toml", INSTALL, "1 MiB"),
        ("pack/.claude-plugin/plugin.json", INSTALL, "1 MiB"),
        ("g-stack.toml", INSTALL, "1 MiB"),
        ("g-stack.lock", INSTALL, "1 MiB"),
        ("g-stack.local.toml", "models list", "1 MiB"),
        ("~/.config/g-stack/adapters/a/adapter.toml", "harnesses", "1 MiB"),
        ("~/.claude/settings.json", "install --harness claude-code --extra allow", "64 MiB"),
        (".g-stack/manifest.json", INSTALL, "1 GiB"),
        (".g-stack/lessons/a.md", "lessons list", "1 MiB"),
        ("in.md", "spawn --role in.md --text x", "8 MiB"),
        ("in.md", "spawn --role explorer --brief in.md", "8 MiB"),
        ("in.md", "spawn --role explorer --text x --attach - < /dev/zero", "8 MiB"),
        ("in.md", "lessons file in.md", "8 MiB"),
        ("in.md", "claims in.md", "1 MiB"),
        ("in.md", "task add One --brief in.md", "1 MiB"),
        ("in.md", "transcript in.md --harness opencode", "256 MiB"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.skill("pack/a", "");
        vast(&sandbox, path);
        capped(&sandbox, line).exits(2).says(&format!("limit of {limit}"));
    }
}

#[test]
fn a_file_just_within_its_limit_installs_and_a_vast_one_in_the_way_is_a_conflict() {
    let sandbox = Sandbox::new();
    sandbox.skill("pack/a", "");
    std::fs::File::create(sandbox.path("pack/a/data")).unwrap().set_len(64 << 20).unwrap();
    vast(&sandbox, ".pi/skills/a/data");
    capped(&sandbox, INSTALL).exits(1).prints("too large to compare");
    sandbox.remove(".pi");
    capped(&sandbox, INSTALL).ok();
    assert_eq!(sandbox.path(".pi/skills/a/data").metadata().unwrap().len(), 64 << 20);
}

#[test]
fn a_header_is_bounded() {
    let laughs: String = (0..30).map(|n| format!("a{}: &a{} [*a{n}, *a{n}]\n", n + 1, n + 1)).collect();
    for (yaml, cause) in [
        ("a: b\n".repeat(2_000_000), "limit of 64 KiB"),
        (format!("a: {}{}\n", "[".repeat(20_000), "]".repeat(20_000)), "limit of 32 levels"),
        (format!("a0: &a0 x\n{laughs}"), "aliases are not allowed"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("pack/a/SKILL.md", format!("---\n{yaml}---\n"));
        capped(&sandbox, INSTALL).exits(2).says(cause);
        capped(&sandbox, "check pack").exits(1).prints(cause);
    }
}

#[test]
fn a_page_too_large_to_parse_is_named_and_still_searched() {
    let sandbox = Sandbox::new();
    sandbox.skill("pack/a", "[x](big.md#end)");
    sandbox.write("pack/a/big.md", "*a\n".repeat(3_000_000) + "# End\n\u{202e}");
    capped(&sandbox, "check pack").exits(1).prints("limit of 4 MiB").prints("1 error, 1 warning");
}

#[test]
fn a_template_is_bounded_in_steps_and_in_output() {
    let doubling = "{% set n = namespace(s='a') %}{% for _ in range(60) %}{% set n.s = n.s ~ n.s %}{% endfor %}";
    for (template, copies, cause) in [
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", 1, "limit of 1000000 steps"),
        (doubling, 1, "limit of 1000000 steps"),
        ("{% include 'playbooks/p0.md' %}", 1, "recursion limit"),
        ("{{ 'a' * 4000000 }}", 200, "limit of 32 MiB"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.router_pack("pack");
        for number in 0..copies {
            sandbox.write(&format!("pack/playbooks/p{number}.md"), format!("---\ndescription: A.\n---\n{template}"));
        }
        capped(&sandbox, INSTALL).exits(2).says(cause);
    }
}

#[test]
fn folders_are_bounded_in_depth_and_in_what_links_make_of_them() {
    let sandbox = Sandbox::new();
    sandbox.skill("pack/a", "");
    sandbox.write(&format!("pack/a/{}x", "d/".repeat(33)), "");
    capped(&sandbox, INSTALL).exits(2).says("limit of 32 folders");
    sandbox.remove("pack/a/d");
    for number in 0..1_000 {
        sandbox.write(&format!("pack/a/files/{number}"), "");
        sandbox.link(&format!("pack/a/links/{number}"), "../files");
    }
    capped(&sandbox, INSTALL).exits(2).says("limit of 500000 files");
}

#[test]
fn a_small_repository_that_stands_for_billions_of_files_is_refused() {
    let sandbox = Sandbox::with_git();
    sandbox.write("bomb/f", "");
    sandbox.commit("bomb");
    let mut tree = sandbox.git("bomb", "rev-parse HEAD^{tree}");
    for _ in 0..10 {
        sandbox.write("listing", (0..10).map(|name| format!("040000 tree {tree}\t{name}\n")).collect::<String>());
        let listing = std::fs::File::open(sandbox.path("listing")).unwrap();
        tree = sandbox.sealed("git").args(["-C", "bomb", "mktree"]).stdin(listing).run().ok().stdout.trim().into();
    }
    sandbox.git("bomb", &format!("update-ref HEAD {}", sandbox.git("bomb", &format!("commit-tree -m x {tree}"))));
    capped(&sandbox, "install --harness pi --pack \"file://$PWD/bomb\"").exits(2).says("limit of 500000 files");
}

#[test]
fn what_a_backend_prints_is_bounded() {
    let sandbox = Sandbox::new();
    let endless = format!("big=$(head -c 100000 /dev/zero | tr '\\0' x); while :; do {}; done", codex_says("$big"));
    for (flood, cause) in [(&*endless, "limit of 4 MiB"), ("head -c 400000000 /dev/zero", "limit of 8 MiB")] {
        sandbox.fake("codex", flood);
        capped(&sandbox, "spawn --role explorer --text x").exits(1).prints(cause);
    }
    capped(&sandbox, &format!("spawn --role explorer{}", " --text x".repeat(17))).exits(2).says("limit of 16");
    capped(&sandbox, "spawn --role explorer --text x --timeout 25h").exits(2).says("up to 24h");
}

#[test]
fn an_endless_line_in_a_log_or_a_transcript_is_skipped() {
    let sandbox = Sandbox::new();
    for (path, line) in [(".g-stack/run/decisions.jsonl", "log show"), ("a.jsonl", "transcript a.jsonl --harness pi")] {
        sandbox.write(path, "");
        std::fs::File::create(sandbox.path(path)).unwrap().set_len(400 << 20).unwrap();
        capped(&sandbox, line).ok().says("skipped 1 damaged line");
    }
}

#[test]
fn what_is_typed_is_bounded() {
    let sandbox = Sandbox::with_tasks("");
    sandbox.add_task("One");
    let long = "x".repeat(70_000);
    sandbox.write("lessons.md", format!("## One\n{long}"));
    for (line, limit) in [
        (format!("log add --step a --decision b --reason {long}"), "limit of 64 KiB"),
        (format!("task answer t1 {long}"), "limit of 64 KiB"),
        (format!("task revise t1 {long}"), "limit of 64 KiB"),
        (format!("task add {long}"), "1 to 500 characters"),
        ("lessons file lessons.md".into(), "limit of 60000 characters"),
    ] {
        capped(&sandbox, &line).exits(2).says(limit);
    }
}
