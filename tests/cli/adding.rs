//! `add` and `remove`, the forms of a source, and short names.

use crate::support::Sandbox;

/// A sandbox in which github.com is the folder `../github`, and `acme/tools` there has the skills `a`, `b` and `c`.
pub fn with_github() -> Sandbox {
    let sandbox = Sandbox::with_git();
    let github = sandbox.path("../github/");
    let rewrite = format!("[url \"file://{}\"]\ninsteadOf = https://github.com/\ninsteadOf = hub:\n", github.display());
    sandbox.write("~/.gitconfig", rewrite);
    for name in ["a", "b", "c"] {
        sandbox.skill(&format!("../github/acme/tools/skills/{name}"), "");
    }
    sandbox.commit("../github/acme/tools");
    sandbox
}

fn skills(sandbox: &Sandbox) -> String {
    let files = sandbox.files(".pi/skills");
    Vec::from_iter(files.keys().filter_map(|path| path.strip_suffix("/SKILL.md"))).join(" ")
}

/// The config and the disk agree, so that neither `status` nor a bare `install` finds anything to do.
#[track_caller]
fn assert_settled(sandbox: &Sandbox) {
    sandbox.run("status --project").ok();
    let before = sandbox.files("");
    sandbox.run("install --project").ok();
    assert!(sandbox.files("") == before);
}

#[test]
fn each_form_of_a_source_leads_to_the_repository() {
    const URL: &str = "source = \"https://github.com/acme/tools\"\n";
    for (source, entry, installed) in [
        ("acme/tools", URL.to_owned(), "a b c"),
        ("acme/tools/", URL.to_owned(), "a b c"),
        ("github.com/acme/tools", URL.to_owned(), "a b c"),
        ("https://github.com/acme/tools?tab=readme-ov-file#usage", URL.to_owned(), "a b c"),
        ("acme/tools#main", format!("{URL}rev = \"main\"\n"), "a b c"),
        ("acme/tools/skills/b", format!("{URL}path = \"skills/b\"\n"), "b"),
        (
            "https://github.com/acme/tools/blob/main/skills/c/SKILL.md",
            format!("{URL}rev = \"main\"\npath = \"skills/c\"\n"),
            "c",
        ),
        ("hub:acme/tools", "source = \"hub:acme/tools\"\n".into(), "a b c"),
    ] {
        let sandbox = with_github();
        let run = sandbox.run(&format!("add {source} --project --harness pi")).ok();
        assert_eq!(run.stderr.matches("fetching").count(), 1, "{source}");
        assert_eq!(
            sandbox.read("g-stack.toml"),
            format!("[install]\nharnesses = [\"pi\"]\n\n[[install.packs]]\n{entry}")
        );
        assert_eq!(skills(&sandbox), installed, "{source}");
        assert_settled(&sandbox);
    }
}

#[test]
fn a_folder_wins_and_a_lost_one_is_not_sought_on_github() {
    let sandbox = with_github();
    sandbox.skill("acme/tools/own", "");
    sandbox.write("g-stack.toml", "[install]\nharnesses = ['pi']\npacks = [{ source = 'acme/tools' }]\n");
    sandbox.run("add acme/tools").ok();
    assert_eq!(skills(&sandbox), "own");
    sandbox.remove("acme");
    sandbox.run_unchanging("install", 2).says("the pack acme/tools is not a folder");
}

#[test]
fn a_selection_grows_and_shrinks_and_the_config_keeps_its_comments() {
    for (bom, ending) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let sandbox = with_github();
        let saved = |text: &str| format!("{bom}{}", text.replace('\n', ending));
        let (top, end) = ("# Ours.\n[install]\nharnesses = [\"pi\"] # for now\n", "\n# Values.\n[vars]\nx = 1\n");
        let with = |keys: &str| {
            saved(&format!("{top}\n[[install.packs]]\nsource = \"https://github.com/acme/tools\"\n{keys}{end}"))
        };
        sandbox.write("g-stack.toml", saved(&format!("{top}{end}")));
        for (command, keys, installed) in [
            ("add acme/tools --only a", "only = [\"a\"]\n", "a"),
            ("add tools --only b", "only = [\"a\", \"b\"]\n", "a b"),
            ("remove tools/a", "only = [\"b\"]\n", "b"),
            ("add tools", "", "a b c"),
            ("remove acme/tools/c", "skip = [\"c\"]\n", "a b"),
            ("add tools --only c", "", "a b c"),
            ("add tools --as ours --rename a=first", "name = \"ours\"\nrename = { a = \"first\" }\n", "b c first"),
            ("remove ours/first", "name = \"ours\"\nskip = [\"a\"]\n", "b c"),
        ] {
            sandbox.run(command).ok();
            assert_eq!((sandbox.read("g-stack.toml"), skills(&sandbox)), (with(keys), installed.into()), "{command}");
            assert_settled(&sandbox);
        }
        sandbox.run("remove ours/b ours/c").ok();
        assert_eq!(sandbox.read("g-stack.toml"), saved(&format!("{top}packs = []\n{end}")));
        sandbox.run("install").ok();
        assert!(!sandbox.exists(".pi"));
        assert!(!sandbox.exists("g-stack.lock"));
    }
}

#[test]
fn every_layout_of_the_list_takes_a_pack_and_loses_no_comment() {
    for config in [
        "# keep\n",
        "# keep\n[[install.packs]]\nsource = './one'\n",
        "[install]\n# keep\npacks = []\n",
        "[install]\npacks = [\n  # keep\n  { source = './other' },\n]\n",
        "install = { packs = [] } # keep\n",
        "install.harnesses = ['pi'] # keep\n[vars]\n",
        "[install]\n\n# keep\n[[install.packs]]\nsource = './one'\n\n[[install.packs]]\nsource = './other'\n",
    ] {
        let sandbox = Sandbox::new();
        sandbox.skill("one/a", "");
        sandbox.skill("other/b", "");
        sandbox.write("g-stack.toml", config);
        for (command, is_there) in [("add one --harness pi", true), ("remove one", false)] {
            sandbox.run(&format!("{command} --project")).ok();
            sandbox.run("install").ok();
            let text = sandbox.read("g-stack.toml");
            assert_eq!((text.matches("# keep").count(), text.contains("./one")), (1, is_there), "{text}");
            assert_eq!(sandbox.exists(".pi/skills/a"), is_there, "{text}");
            assert!(!sandbox.exists(".pi/skills/g"), "{text}");
        }
    }
}

#[test]
fn what_fails_or_is_only_tried_leaves_the_config_as_it_was() {
    let sandbox = with_github();
    let config = "[install]\nharnesses = ['pi']\n";
    sandbox.write("g-stack.toml", config);
    sandbox.write(".pi/skills/a/SKILL.md", "mine");
    let before = sandbox.files("");
    sandbox.run("add acme/gone").exits(2).says("cannot fetch https://github.com/acme/gone");
    sandbox.run("add acme/tools#v9").exits(2).says("no branch, tag or commit `v9`");
    sandbox.run("add acme/tools --only z").exits(2).says("nothing matches `z`");
    sandbox
        .run("add acme/tools --only b --rename c=d")
        .exits(2)
        .says("nothing that you take of this pack is named `c`");
    sandbox.run("add acme/tools --harness nope").exits(2).says("unknown harness");
    sandbox.run("add acme/tools").exits(1).says("nothing was written");
    assert_eq!(sandbox.run("add acme/tools --only b --dry-run --json").ok().action("b/SKILL.md"), "create");
    assert!(sandbox.files("") == before);

    sandbox.run("add acme/tools --skip a").ok();
    sandbox.run_unchanging("remove tools --dry-run", 0).prints("2 to remove");
    sandbox.run_unchanging("remove tool", 2).says("did you mean `tools`?");
    sandbox.run_unchanging("remove tools/z", 2).says("tools has no item `z` installed");
}

#[test]
fn a_skill_brings_the_siblings_that_it_needs() {
    let sandbox = Sandbox::new();
    sandbox.write("kit/.claude-plugin/plugin.json", r#"{"name": "kit"}"#);
    sandbox.skill("kit/skills/plan", "Then use kit:build, but never kit:nothing.");
    sandbox.skill("kit/skills/build", "See [this](../verify/SKILL.md), and kit:plan.");
    sandbox.skill("kit/skills/verify", "");
    sandbox.skill("kit/skills/other", "");
    let run = sandbox.run("add kit --only plan --project --harness pi").ok();
    assert_eq!(run.stderr, "note: also adding build, which plan needs\nnote: also adding verify, which build needs\n");
    assert_eq!(skills(&sandbox), "build plan verify");
    assert_settled(&sandbox);
    assert_eq!(sandbox.run("remove kit/build kit/verify").ok().stderr, "note: plan stays, and needs build\n");
}

#[test]
#[cfg(unix)]
fn at_a_terminal_a_source_with_many_plugins_asks_which() {
    use std::fs::File;
    use std::io::Write;
    use std::os::fd::FromRawFd;
    use std::ptr::null_mut;

    for (answer, code, installed) in
        [("1, three\n", 0, "in-one in-three"), ("all\n", 0, "in-one in-three in-two"), ("\n", 2, "")]
    {
        let sandbox = Sandbox::new();
        for name in ["one", "two", "three"] {
            sandbox.write(&format!("market/{name}/.claude-plugin/plugin.json"), format!(r#"{{"name": "{name}"}}"#));
            sandbox.skill(&format!("market/{name}/skills/in-{name}"), "");
        }
        let (mut keyboard, mut terminal) = (0, 0);
        // SAFETY: the pointers outlive the call, and each new descriptor gets one owner.
        let (mut keyboard, terminal) = unsafe {
            assert_eq!(libc::openpty(&raw mut keyboard, &raw mut terminal, null_mut(), null_mut(), null_mut()), 0);
            (File::from_raw_fd(keyboard), File::from_raw_fd(terminal))
        };
        keyboard.write_all(answer.as_bytes()).unwrap();
        let mut add = sandbox.command("add market --project --harness pi");
        let output = add.stdin(terminal.try_clone().unwrap()).stderr(terminal).output().unwrap();
        assert_eq!((output.status.code(), skills(&sandbox)), (Some(code), installed.into()), "{answer}");
    }
}

#[test]
fn a_pack_for_another_harness_moves_no_other_pack_there() {
    for scope in ["--project", "--user"] {
        let sandbox = Sandbox::new();
        sandbox.skill("one/a", "");
        sandbox.skill("two/b", "");
        sandbox.run(&format!("add one --harness pi {scope}")).ok();
        sandbox.run(&format!("add two --harness claude-code {scope}")).ok();
        sandbox.run(&format!("status {scope}")).ok();
        sandbox.run(&format!("add one --harness gemini {scope}")).ok();
        sandbox.run(&format!("install {scope}")).ok();
        let packs = &sandbox.run(&format!("list --json {scope}")).ok().json()["packs"];
        assert_eq!(packs[0]["harnesses"], serde_json::json!(["gemini", "pi"]));
        assert_eq!(packs[1]["harnesses"], serde_json::json!(["claude-code"]));
    }
}

#[test]
fn a_pack_that_the_config_does_not_list_can_grow_and_shrink_too() {
    let sandbox = Sandbox::new();
    for name in ["a", "b", "c"] {
        sandbox.skill(&format!("../outside/{name}"), "");
    }
    sandbox.run("install --project --harness pi --pack ../outside --only a").ok();
    sandbox.run("add outside --project --only b").ok().says("only the manifest records it");
    assert_eq!(skills(&sandbox), "a b");
    sandbox.run("remove outside/a").exits(2).says("not clear which to remove");
    sandbox.run("remove outside/a --project").ok();
    assert_eq!(skills(&sandbox), "b");
    assert!(!sandbox.exists("g-stack.toml"));
}

#[test]
fn a_short_name_works_wherever_a_pack_is_named_unless_two_have_it() {
    let sandbox = with_github();
    sandbox.run("add acme/tools --project --harness pi").ok();
    for command in ["install --pack tools", "update --pack tools", "build --pack tools", "check tools", "list tools"] {
        sandbox.run(command).ok().prints("tools");
    }
    sandbox.skill("vendor/tools/d", "");
    sandbox.run("add vendor/tools").ok();
    sandbox.run_unchanging("remove tools", 2).says("`tools` could be https://github.com/acme/tools or ./vendor/tools");
    sandbox.run("add vendor/tools --as own").ok();
    sandbox.run("uninstall --pack tools").ok();
    assert_eq!(skills(&sandbox), "d");
    sandbox.run("remove tools").ok().says("tools is not installed, so only g-stack.toml changes");
    assert!(!sandbox.read("g-stack.toml").contains("acme"));
}

#[test]
fn a_router_is_installed_under_its_short_name() {
    let sandbox = Sandbox::new();
    sandbox.run("add g --as acme --project --harness pi").ok();
    assert_eq!(skills(&sandbox), "acme");
    sandbox.run("remove acme").ok();
    assert!(!sandbox.exists(".pi"));
}

#[test]
fn any_run_of_adds_and_removes_leaves_just_what_was_asked_for() {
    for seed in 0..4 {
        let (sandbox, random) = (Sandbox::new(), &mut fastrand::Rng::with_seed(seed));
        let names = ["a", "b", "c", "d"];
        for name in names {
            sandbox.skill(&format!("kit/{name}"), "");
        }
        sandbox.write("g-stack.toml", "[install]\nharnesses = ['pi']\n");
        let mut expected = std::collections::BTreeSet::new();
        for _ in 0..12 {
            let name = names[random.usize(..names.len())];
            let command = if random.u8(..5) == 0 {
                expected.extend(names);
                "add kit".into()
            } else if expected.remove(name) {
                format!("remove kit/{name}")
            } else {
                expected.insert(name);
                format!("add kit --only {name}")
            };
            sandbox.run(&command).ok();
            sandbox.run("install").ok();
            assert_eq!(skills(&sandbox), Vec::from_iter(expected.iter().copied()).join(" "), "seed {seed}: {command}");
        }
    }
}
