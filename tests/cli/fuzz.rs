//! Seeded mutations of what the commands read, and the inputs that `fuzz/run` has found.
//!
//! `FUZZ_ROUNDS=500 FUZZ_SEED=7 cargo test fuzz` searches further.

use fastrand::Rng;

use crate::support::tasks::REJECT;
use crate::support::{Runnable, Sandbox, repository};

const PIECES: [&str; 36] = [
    "\n",
    "\r\n",
    "\r",
    "---\n",
    ": ",
    " #",
    "\"",
    "'",
    "`",
    "```\n",
    "[",
    "](",
    ")",
    "{{",
    "}}",
    "{% ",
    " %}",
    "{",
    "}",
    "\t",
    "  ",
    "é",
    "日本",
    "\u{feff}",
    "\u{202e}",
    "\0",
    "\\",
    "../",
    "//",
    "## ",
    "- ",
    "1. ",
    "|\n",
    "null",
    "%2",
    "99999999999999999999",
];

const SKILL: &str = "---\nname: a\ndescription: >\n  Does one thing.\nallowed-tools: Read, Bash(git:*)\n\
    disable-model-invocation: \"true\"\nargument-hint: [file]\nmetadata: {a: b}\nharnesses: [pi, codex]\n---\n\
    # Title\nSee [it](./SKILL.md#title), `scripts/run.sh` and $ARGUMENTS. !`date`\n<!-- gstack-ignore broken-link -->\n";

fn mutate(random: &mut Rng, original: &[u8]) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..random.usize(1..6) {
        let start = random.usize(..=bytes.len());
        let end = bytes.len().min(start + random.usize(..40));
        let replacement = match random.u8(..20) {
            0 => vec![random.u8(..)],
            1..4 => Vec::new(),
            4..6 => bytes[start..end].repeat(2),
            _ => [PIECES[random.usize(..PIECES.len())].as_bytes(), &bytes[start..end]].concat(),
        };
        bytes.splice(start..end, replacement);
    }
    bytes
}

/// Each round writes mutants of `seeds` over their paths, and no command may crash on them. `tN` is the round's task.
fn fuzz(sandbox: &Sandbox, seeds: &[(String, Vec<u8>)], commands: &[&str]) {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse::<u64>().unwrap());
    for round in 0..setting("FUZZ_ROUNDS", 4) {
        let random = &mut Rng::with_seed(setting("FUZZ_SEED", 0) << 32 | round);
        for (path, original) in seeds {
            sandbox.write(path, mutate(random, original));
        }
        for command in commands {
            let run = sandbox.command(&command.replace("tN", &format!("t{}", round + 1))).run();
            let is_sound = matches!(run.code, Some(0..=2)) && !run.stderr.contains("panicked");
            assert!(is_sound, "round {round}, `gstack {command}`: {}", run.stderr);
        }
    }
}

fn seed(path: &str, from: &str) -> (String, Vec<u8>) {
    (path.into(), std::fs::read(repository().join(from)).unwrap())
}

#[test]
fn skills() {
    let seeds: Vec<_> = (0..100)
        .map(|number| {
            (format!("pack/s{number}/SKILL.md"), SKILL.replace("name: a", &format!("name: s{number}")).into())
        })
        .collect();
    let build = "build --harness pi,codex --pack pack --only s1 --dry-run";
    fuzz(&Sandbox::new(), &seeds, &["check pack", "check pack --format sarif", build, "check pack --fix"]);
}

#[test]
fn router_packs() {
    let sandbox = Sandbox::new();
    sandbox.run("init pack").ok();
    let parts = ["playbooks/build.md", "playbooks/explain.md", "skills/how/SKILL.md", "roles/explorer.md"];
    let seeds = parts.map(|part| seed(&format!("pack/{part}"), &format!("content/{part}")));
    fuzz(&sandbox, &seeds, &["check pack --cost", "check pack --fix"]);
}

#[test]
fn transcripts() {
    for name in ["claude.jsonl", "pi.jsonl", "codex.jsonl", "gemini.jsonl", "opencode.json"] {
        let seeds = [seed("session", &format!("tests/fixtures/transcripts/{name}"))];
        fuzz(&Sandbox::new(), &seeds, &["transcript session --budget 2000", "transcript session --json"]);
    }
}

#[test]
fn syntheses_lessons_and_config() {
    let sandbox = Sandbox::new();
    let text = "## One\n- [measured] It is so: `a.md:1-2`, `b/c.rs#L3`\n  - [guess] inner\n\n## Two\nEvidence: é\n";
    let config =
        "[roles.explorer]\nmodel = 'a/b' # why\ntimeout = '5m'\n[[install.packs]]\nsource = 'g'\nname = 'acme'\n";
    let seeds = [("a.md".into(), text.into()), ("g-stack.toml".into(), config.into())];
    let set = "models set explorer --model c --project";
    fuzz(&sandbox, &seeds, &["claims a.md", "lessons file a.md --dry-run", "install --harness pi --dry-run", set]);
}

#[test]
fn a_header_that_is_indented_or_on_one_line_keeps_its_meaning() {
    let sandbox = Sandbox::new();
    sandbox.write("pack/x/SKILL.md", "---\n  metadata:\n  name: a\n  description: A.\n  allowed-tools: Read\n---\n");
    sandbox.write("pack/y/SKILL.md", "---\n{name: b, description: B., allowed-tools: Read}\n---\n");
    sandbox.run("install --harness qwen --pack pack").ok();
    assert!(sandbox.read("~/.qwen/skills/a/SKILL.md").contains("\n  allowedTools: "));
    sandbox.run("check ../home/.qwen/skills/b --strict").ok();
}

#[test]
fn a_url_that_names_no_repository_is_refused() {
    for url in ["file:///", "https://", "ssh://.git"] {
        Sandbox::new().run_unchanging(&format!("install --harness pi --pack {url}"), 2).says("names no repository");
    }
}

#[test]
fn a_file_that_ends_in_a_carriage_return_gets_it_back() {
    let sandbox = Sandbox::with_kit(&[("rules/brief.md", "Be brief.\n")]);
    sandbox.write("AGENTS.md", "One.\rTwo.\r");
    sandbox.install_kit("codex", "").ok();
    sandbox.run("uninstall --project").ok();
    assert_eq!(sandbox.read("AGENTS.md"), "One.\rTwo.\r");
}

#[test]
fn stored_files() {
    let sandbox = Sandbox::new();
    sandbox.skill("pack/a", "");
    sandbox.run("install --project --harness claude-code --pack pack --pack g --extra allow").ok();
    let paths = [".g-stack/manifest.json", ".g-stack/run/written.json", ".g-stack/run/file-cache.bin"];
    let stored = paths.map(|path| (path.to_owned(), std::fs::read(sandbox.path(path)).unwrap()));
    let seeds = [seed("g-stack.lock", "manifests/samples/lock-v1.toml")].into_iter().chain(stored);
    for one in seeds {
        fuzz(&sandbox, std::slice::from_ref(&one), &["status --project", "uninstall --project --dry-run"]);
        sandbox.write(&one.0, one.1);
    }
}

#[test]
fn verdicts_and_spec_links() {
    let sandbox = Sandbox::with_tasks("max_rework_rounds = 0");
    sandbox.workers(
        "echo $n > made.txt; mkdir .g-stack; cp $LOG/links .g-stack/spec-links.json",
        "answer=$(cat $LOG/verdict)",
    );
    let link = r#"{"file": "made.txt", "side": "proposed", "start": 1, "end": 1, "spec": "a.md", "specStart": 1, "specEnd": 1}"#;
    let seeds = [
        ("../log/links".into(), format!(r#"{{"version": 1, "links": [{link}]}}"#).into()),
        ("../log/verdict".into(), format!(r"Text.\n```json\n{REJECT}\n```").into()),
    ];
    fuzz(&sandbox, &seeds, &["task add One", "dispatch --trust", "task show tN", "task diff tN"]);
    sandbox.run("task diff t1").ok().prints("made.txt");
}
