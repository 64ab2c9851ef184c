//! Files as hurried people and other editors save them: the same result, or a message that names the cause.

use crate::support::{Runnable, Sandbox};

#[test]
fn no_claim_escapes_its_check_by_how_it_is_typed() {
    let sandbox = Sandbox::new();
    sandbox.write("src/a.rs", "one\n");
    for bad in [
        "- [measured] x `my docs/gone.md:9`",
        r"- [measured] x `src\gone.rs`",
        "• [measured] x `gone.rs:9`\n",
        "-\u{a0}[measured] x `gone.rs:9`\n",
        "[guess] a\n[measured] x",
        "## How it searches\n- x",
        "- [guess] a\n  - [x] see `src/gone.rs:4`",
    ] {
        sandbox.write("answer.md", format!("{bad}\n- [guess] b\n"));
        sandbox.run("claims answer.md").exits(1).prints("1 problem");
    }
    sandbox.write("answer.md", "- [measured] x `src\\a.rs:1`\n- [measured] y `rspec src/a.rs:1`");
    sandbox.run("claims answer.md").ok().prints("2 claims");
    sandbox.write("answer.md", "- [guess] a\n".repeat(100_000));
    sandbox.run("claims answer.md").exits(2).says("limit of 1 MiB");
}

#[test]
fn a_mistyped_heading_does_not_merge_two_lessons() {
    let sandbox = Sandbox::new();
    sandbox.write("lessons.md", "## One\nText.\n\n##Two\nText.\n");
    sandbox.run_unchanging("lessons file lessons.md", 2).says("put a space after");
    sandbox.write("lessons.md", "## One\n```\n##code\n```\n\n##\u{a0}Two\nText.\n");
    sandbox.run("lessons file lessons.md").ok();
    assert_eq!(sandbox.files(".g-stack/lessons").len(), 2);
}

#[test]
fn a_file_that_cannot_count_is_named_with_the_reason() {
    let utf16: Vec<u8> = "\u{feff}wip/".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (path, content, reason) in [
        ("acme/.gitignore", &*utf16, "UTF-8"),
        ("G-Stack.toml", b"", "rename it to g-stack.toml"),
        ("g-stack.toml", "[vars]\na = “b”".as_bytes(), "curly quotes"),
        ("acme/playbooks/a.md", "---\ndescription: A.\n---\n{{\u{a0}todo() }}".as_bytes(), "no-break space"),
        ("acme/router.md", &vec![0; 65 << 20], "limit of 64 MiB"),
        ("~/.config/g-stack/adapters/own/Adapter.toml", b"", "rename it to adapter.toml"),
        ("~/.config/g-stack/adapters/own/adapter.toml", &utf16, "UTF-8"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.run("init acme").ok();
        sandbox.write(path, content);
        sandbox.run("install --project --harness pi --pack acme --dry-run").exits(2).says(reason);
    }
}

#[test]
fn a_file_managers_leavings_do_not_break_an_adapter() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.config/g-stack/adapters/own/adapter.toml", include_str!("../../adapters/qwen/adapter.toml"));
    sandbox.write("~/.config/g-stack/adapters/own/Thumbs.db", b"\xd0\xcf\x11");
    sandbox.run("harnesses").ok().prints("own");
}

#[test]
fn init_asks_for_a_name_that_it_cannot_take_from_the_folder() {
    let sandbox = Sandbox::new();
    sandbox.command("init").arg("café pack").run().exits(2).says("--name");
    sandbox.command("init --name cafe").arg("café pack").run().ok().says("--pack 'café pack'");
    sandbox.command("install --harness pi --pack").arg("café pack").run().ok();
}

#[test]
fn a_flood_of_one_finding_is_counted() {
    let sandbox = Sandbox::new();
    sandbox.skill("pack/a", &"- [b](gone.md)\n".repeat(1_200));
    sandbox.run("check pack --strict").exits(1).prints("and 200 more of this rule");
}

#[test]
fn a_comment_an_empty_key_and_a_credential_in_a_header_keep_their_meaning() {
    let (sandbox, token) = (Sandbox::new(), format!("ghp_{}", "Zq8vT3mK9xLp".repeat(3)));
    let write = |rest: &str| sandbox.write("pack/a/SKILL.md", format!("---\nname: a\n{rest}\n---\n"));
    write("description: Deploys\n  #old: text");
    sandbox.run_unchanging("check pack --fix --strict", 0);
    write(&format!("description: Use {token} in #ops"));
    assert!(!sandbox.run("check pack --json").prints("cut-value").stdout.contains(&token[..20]));
    write("description: A\nallowed-tools: Read\nallowedTools:");
    sandbox.run("install --project --harness qwen --pack pack").ok();
    assert!(sandbox.read(".qwen/skills/a/SKILL.md").contains("allowedTools: ["));
}
