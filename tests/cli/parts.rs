//! Sections and entries: the parts that gstack owns of files which it shares.

#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};

use crate::support::parts::{INSTALL_PARTS, JSON, MARKDOWN, TOML};
use crate::support::{Run, Sandbox};

fn with_parts() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_parts(1);
    sandbox
}

fn replace(sandbox: &Sandbox, path: &str, from: &str, to: &str) {
    let text = sandbox.read(path);
    assert!(text.contains(from), "{path} lacks {from}:\n{text}");
    sandbox.write(path, text.replace(from, to));
}

#[test]
fn parts_are_written_in_the_files_own_layout() {
    let sandbox = with_parts();
    sandbox.write(MARKDOWN, "# Mine\n");
    sandbox.write(JSON, "{\n\t\"allow\": [\"Mine\"], // why\n\t\"servers\": {}\n}\n");
    sandbox.write(TOML, "model = 'x' # why\n");
    sandbox.run(INSTALL_PARTS).ok();
    assert_eq!(
        sandbox.read(MARKDOWN),
        "# Mine\n\n<!-- gstack:begin parts -->\nRule 1.\n\nMore.\n<!-- gstack:end parts -->\n"
    );
    let json = [
        "{",
        r#"  "allow": ["Mine", "Read(1)", "Skill"], // why"#,
        r#"  "servers": {"#,
        r#"    "ours": {"#,
        r#"      "command": "serve 1","#,
        r#"      "env": {"#,
        r#"        "A": "b""#,
        "      }",
        "    }",
        "  },",
        r#"  "hooks": {"#,
    ];
    assert_eq!(Vec::from_iter(sandbox.read(JSON).replace('\t', "  ").lines().take(json.len())), json);
    let toml = "model = 'x' # why\n\n[[hooks.Start]]\nmatcher = \"Bash\"\n\n[[hooks.Start.hooks]]\ncommand = \"guard --version 1\"\n\
        type = \"command\"\n\n[servers.ours]\ncommand = \"serve 1\"\n\n[servers.ours.env]\nA = \"b\"\n";
    assert_eq!(sandbox.read(TOML), toml);
}

#[test]
fn uninstall_gives_back_every_byte_however_a_file_is_laid_out() {
    let markdown = ["", "\n", "a", "a\n\n\n", "a\r\nb\n", "\u{feff}# A\r\n"];
    let json = [
        "",
        "{}",
        "{\n}\n",
        "{ }\r\n",
        r#"{"a":1,"allow":[],"hooks":{"Start":[{"matcher":"Other"}]}}"#,
        "\u{feff}{\r\n    \"allow\": [\r\n        \"Skill\", // mine too\r\n    ],\r\n}",
        "// top\n{\n  \"a\": 1.50 /* b */ // c\n  // d\n}\n// end\n",
        "{ \"servers\": { \"mine\": {} },\n  \"servers2\": \"\\u00e9\" }",
        "// only a comment\n",
    ];
    let toml = [
        "",
        "a = 1",
        "a.b = 1\nc = 2\na.d = 3\r\n# end\n",
        "\u{feff}[servers]\r\n\r\n[servers.mine]\r\nx = '''\r\n[servers.ours]\r\n'''\r\n",
        "servers.mine.command = 'x'\n[[hooks.Start]]\nmatcher = 'Other'\n\n\n",
        "when = 1979-05-27T07:32:00Z\nnumber = nan\n",
    ];
    for round in 0..json.len() {
        let sandbox = with_parts();
        let before =
            [(MARKDOWN, markdown[round % markdown.len()]), (JSON, json[round]), (TOML, toml[round % toml.len()])];
        for (path, text) in before {
            sandbox.write(path, text);
        }
        sandbox.run(INSTALL_PARTS).ok();
        sandbox.write_parts(2);
        sandbox.run("install --project").ok();
        sandbox.run_unchanging("install --project", 0);
        for (path, text) in
            [(MARKDOWN, "Rule 2"), (JSON, "Read(2)"), (JSON, "--version 2"), (TOML, "serve 2"), (TOML, "--version 2")]
        {
            assert_eq!(sandbox.read(path).matches(text).count(), 1, "{}", sandbox.read(path));
        }
        sandbox.run("uninstall --project").ok();
        assert_eq!(before.map(|(path, _)| sandbox.read(path)), before.map(|(_, text)| text));
    }
}

#[test]
fn a_file_that_gstack_created_goes_with_its_last_part() {
    let sandbox = with_parts();
    sandbox.run(INSTALL_PARTS).ok();
    sandbox.run("uninstall --project").ok();
    assert!(!sandbox.exists(".acme"));
}

#[test]
fn every_kind_of_part_follows_the_action_table() {
    for (path, written) in
        [(MARKDOWN, "Rule 1"), (JSON, "serve 1"), (JSON, "--version 1"), (TOML, "serve 1"), (TOML, "--version 1")]
    {
        let sandbox = with_parts();
        let action =
            |flags: &str, code| sandbox.run(&format!("install --project --json {flags}")).exits(code).action(path);
        sandbox.run(INSTALL_PARTS).ok();
        replace(&sandbox, path, written, &format!("{written} MINE"));
        assert_eq!(sandbox.run_unchanging("install --project --json", 0).action(path), "edited");
        sandbox.run("status --project").exits(1).prints("edited");

        sandbox.write_parts(2);
        assert_eq!(sandbox.run_unchanging("install --project --json", 1).action(path), "conflict");
        assert_eq!(action("--keep-edits", 0), "conflict");
        assert_eq!(sandbox.read(path).matches("MINE").count(), 1);
        assert_eq!(action("--force", 0), "update");
        assert_eq!(sandbox.read(path).matches("MINE").count(), 0);
        assert_eq!(sandbox.saved_files().iter().filter(|(_, text)| text.contains("MINE")).count(), 1);

        replace(&sandbox, path, &written.replace('1', "2"), &format!("{written} MINE"));
        sandbox.run("uninstall --project").ok().prints("no longer owns it");
        assert_eq!(sandbox.read(path).matches("MINE").count(), 1);
    }
}

#[test]
fn a_harness_that_saves_its_settings_anew_makes_no_edit() {
    let sandbox = with_parts();
    sandbox.run(INSTALL_PARTS).ok();
    let mut settings: Value = serde_json::from_str(&sandbox.read(JSON)).unwrap();
    settings["servers"]["ours"] = json!({ "env": { "A": "b" }, "command": "serve 1" });
    sandbox.write(JSON, settings.to_string());
    sandbox.write(MARKDOWN, sandbox.read(MARKDOWN).replace("-->\n", "-->\n\n").replace('\n', "\r\n"));
    sandbox.run_unchanging("install --project", 0);
    sandbox.run("status --project").ok();
}

#[test]
fn a_hook_of_ones_own_is_not_taken_for_an_edit_and_keeps_its_place() {
    let sandbox = with_parts();
    let own = json!({ "matcher": "Bash", "hooks": [{ "type": "command", "command": "guard --mine" }] });
    let hooks = || serde_json::from_str::<Value>(&sandbox.read(JSON)).unwrap()["hooks"]["Start"].clone();
    let only_own = json!({ "hooks": { "Start": [own] } }).to_string();
    for _ in 0..2 {
        sandbox.write(JSON, &only_own);
        sandbox.run(INSTALL_PARTS).ok();
        assert_eq!((hooks().as_array().unwrap().len(), &hooks()[0]), (2, &own));
    }
    sandbox.write(JSON, json!({ "hooks": { "Start": [hooks()[1], own] } }).to_string());
    sandbox.write_parts(2);
    sandbox.run(INSTALL_PARTS).ok();
    assert_eq!((&hooks()[0]["hooks"][0]["command"], &hooks()[1]), (&json!("guard --version 2"), &own));
}

#[test]
fn what_cannot_be_edited_is_named_without_quoting_the_file() {
    for (path, text, cause) in [
        (MARKDOWN, "hunter2\n<!-- gstack:begin parts -->\n", "line 2: the section `parts` never ends"),
        (MARKDOWN, "<!-- gstack:end parts -->\n", "ends, but never began"),
        (JSON, "{\"key\": \"hunter2\" \"a\": 1}", "line 1"),
        (JSON, "{\"servers\": \"hunter2\"}", "`servers` is not an object"),
        (TOML, "a = 1\nkey = hunter2\n", "line 2"),
        (TOML, "servers = { mine = { key = 'hunter2' } }\n", "`servers` is written inline"),
    ] {
        let sandbox = with_parts();
        sandbox.write(path, text);
        let run = sandbox.run_unchanging(INSTALL_PARTS, 2).says(path).says(cause);
        assert!(!run.stderr.contains("hunter2"), "{}", run.stderr);
    }
}

#[test]
#[cfg(unix)]
fn a_shared_file_keeps_its_mode_its_owner_and_its_link() {
    let sandbox = with_parts();
    sandbox.write("dotfiles/settings.json", "{}");
    sandbox.chmod("dotfiles/settings.json", 0o664);
    // Only root can give a file away. For anyone else the owner is their own, before and after.
    std::os::unix::fs::chown(sandbox.path("dotfiles/settings.json"), Some(65534), Some(65534)).ok();
    sandbox.link(JSON, "../dotfiles/settings.json");
    let access = || sandbox.path(JSON).metadata().map(|file| (file.mode(), file.uid(), file.gid())).unwrap();
    let before = access();
    sandbox.run(INSTALL_PARTS).ok();
    assert_eq!(access(), before);
    assert!(sandbox.read("dotfiles/settings.json").contains("serve 1"));
}

#[test]
fn a_manifest_cannot_have_a_rule_taken_out_of_personal_settings() {
    let sandbox = Sandbox::new();
    sandbox.run("install --project --harness claude-code").ok();
    sandbox.write(".claude/settings.local.json", r#"{"permissions": {"deny": ["x"]}}"#);
    let mut manifest: Value = serde_json::from_str(&sandbox.read(".g-stack/manifest.json")).unwrap();
    let record = json!({ "sha256": "ba2df4903a2c14e86dc3bcca58911b44ac1d2514b7227bf6eb08cfb978f55a1b" });
    let part = json!({ "element": { "list": ["permissions", "deny"], "id": "x" } });
    manifest["installs"][0]["parts"] = json!([{ "file": "settings.local.json", "part": part, "record": record }]);
    sandbox.write(".g-stack/manifest.json", manifest.to_string());
    sandbox.run_unchanging("install --project", 2).says("outside the folders of claude-code");
    sandbox.write(".g-stack/run/written.json", manifest.to_string());
    sandbox.run_unchanging("install --project", 2).says("which is yours alone");
}

/// Adds the line or entry `MINE-number` to a shared file, as another program would.
fn save_one_more(sandbox: &Sandbox, path: &str, number: usize) {
    let text = sandbox.read(path);
    let text = match path {
        JSON => text.replacen('{', &format!("{{\"MINE-{number}\": 0,"), 1),
        TOML => format!("MINE-{number} = 0\n{text}"),
        _ => format!("MINE-{number}\n{text}"),
    };
    if number.is_multiple_of(2) {
        sandbox.write(path, text);
    } else {
        sandbox.write(&format!("{path}.new"), text);
        std::fs::rename(sandbox.path(&format!("{path}.new")), sandbox.path(path)).unwrap();
    }
}

/// Runs `work` while another thread keeps saving all three files, and then looks for each of its saves.
fn while_another_program_saves(sandbox: &Sandbox, work: impl FnOnce()) {
    for (path, text) in [(MARKDOWN, ""), (JSON, "{\"a\": 0}"), (TOML, "")] {
        sandbox.write(path, text);
    }
    let is_done = AtomicBool::new(false);
    let saves = std::thread::scope(|scope| {
        let saver = scope.spawn(|| {
            let mut number = 0;
            while !is_done.load(Relaxed) {
                for path in [MARKDOWN, JSON, TOML] {
                    save_one_more(sandbox, path, number);
                }
                number += 1;
                std::thread::sleep(std::time::Duration::from_millis(fastrand::u64(0..40)));
            }
            number
        });
        let worked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        is_done.store(true, Relaxed);
        worked.unwrap();
        saver.join().unwrap()
    });
    let backups: String = sandbox.saved_files().into_iter().map(|(_, text)| text).collect();
    for path in [MARKDOWN, JSON, TOML] {
        let text = sandbox.read(path);
        for number in 0..saves {
            let mark = format!(
                "MINE-{number}{}",
                if path == JSON {
                    "\""
                } else if path == TOML {
                    " ="
                } else {
                    "\n"
                }
            );
            assert!(text.contains(&mark) || backups.contains(&mark), "{path} lost {mark}");
        }
    }
}

#[test]
fn no_save_by_another_program_is_lost() {
    let sandbox = with_parts();
    while_another_program_saves(&sandbox, || {
        for version in 1..25 {
            sandbox.write_parts(version);
            // The other program may write back an older version of a part, which then looks like an edit.
            sandbox.run(&format!("{INSTALL_PARTS} --keep-edits")).ok();
        }
    });
}

#[test]
#[cfg(unix)]
fn after_kill_9_every_shared_file_is_whole_and_the_next_run_finishes() {
    let sandbox = with_parts();
    let mut random = fastrand::Rng::with_seed(2);
    sandbox.run(INSTALL_PARTS).ok();
    let kept =
        std::fs::read_dir(sandbox.path("~/.local/state/g-stack/projects")).unwrap().next().unwrap().unwrap().path();
    let stamp = || kept.join("pending-extras.json").metadata().ok().map(|file| (file.ino(), file.size()));
    let mut interrupted = 0;
    let mut install_and_kill = |version| {
        sandbox.write_parts(version);
        let before = stamp();
        let mut child = sandbox
            .command("install --project --keep-edits")
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        while stamp() == before && child.try_wait().unwrap().is_none() {}
        std::thread::sleep(std::time::Duration::from_micros(random.u64(0..5000)));
        child.kill().unwrap();
        let run = Run::from(child.wait_with_output().unwrap());
        assert!(matches!(run.code, None | Some(0)), "{run:?}");
        interrupted += usize::from(stamp().is_some());
    };

    for version in 2..12 {
        install_and_kill(version);
    }
    sandbox.run("install --project").ok();
    sandbox.run("status --project").ok();
    assert_eq!(sandbox.read(JSON).matches("Read(").count(), 1);
    sandbox.run("uninstall --project").ok();
    assert!(!sandbox.exists(".acme"), "{:?}", sandbox.files(".acme").keys());

    sandbox.run(INSTALL_PARTS).ok();
    while_another_program_saves(&sandbox, || {
        for version in 12..24 {
            install_and_kill(version);
        }
        sandbox.run("install --project --keep-edits").ok();
    });
    assert!(interrupted > 0, "no run was cut short");
    serde_json::from_str::<Value>(&sandbox.read(JSON)).unwrap();
    toml::from_str::<toml::Table>(&sandbox.read(TOML)).unwrap();
}

#[test]
fn random_histories_of_parts_lose_no_edit_and_a_second_install_writes_nothing() {
    for seed in 0..6 {
        let (sandbox, mut random) = (with_parts(), fastrand::Rng::with_seed(seed));
        for (path, text) in [(MARKDOWN, ""), (JSON, "{\"a\": 0}"), (TOML, "")] {
            sandbox.write(path, text);
        }
        let mut marks = Vec::new();
        for step in 0..40 {
            let path = random.choice([MARKDOWN, JSON, TOML]).unwrap();
            match random.u8(0..9) {
                0 | 1 => sandbox.write_parts(random.usize(1..4)),
                2 => {
                    save_one_more(&sandbox, path, step);
                    marks.push(format!("MINE-{step}"));
                }
                3 => {
                    let word = random.choice(["Rule", "serve ", "guard"]).unwrap();
                    if sandbox.read(path).contains(word) {
                        sandbox.write(path, sandbox.read(path).replacen(word, &format!("{word}E{step}."), 1));
                        marks.push(format!("E{step}."));
                    }
                }
                4 => drop(sandbox.run("uninstall --project").ok()),
                _ => {
                    let install =
                        format!("{INSTALL_PARTS} {}", random.choice(["", "--keep-edits", "--force"]).unwrap());
                    let predicted = sandbox.run(&format!("{install} --dry-run")).code.unwrap();
                    assert_ne!(predicted, 2, "seed {seed}, step {step}");
                    sandbox.run(&install).exits(predicted);
                    sandbox.run_unchanging(&install, predicted);
                }
            }
            let backups = sandbox.saved_files().into_iter().map(|(_, text)| text);
            let everything: String =
                [MARKDOWN, JSON, TOML].map(|path| sandbox.read(path)).into_iter().chain(backups).collect();
            for mark in &marks {
                assert!(everything.contains(mark), "seed {seed}, step {step}: {mark} was lost");
            }
        }
    }
}
