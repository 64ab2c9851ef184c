//! The tutorial and the guides, followed from top to bottom as a reader would.
//!
//! A `console` block is run, and has to show what its commands print. A `sh` block holds a harness's own commands, and is
//! passed over. Any other block is a file, which the last code span before it names.

use std::process::Command;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use regex::Regex;

use crate::formats::assert_generated;
use crate::manual::read_page;
use crate::support::tasks::{PASS, block};
use crate::support::{GSTACK, Runnable, Sandbox};

/// What differs from one run or one machine to the next.
const VARYING: &str =
    "[0-9]{2}:[0-9]{2}:[0-9]{2}|[0-9a-f]{40,}|projects/project-.*|Bytes added.*|Workers get a shell.*";

/// Follows `page` in `sandbox`. `shell` gives the shell for a `console` block, or none where the block cannot run.
pub fn follow(page: &str, sandbox: &Sandbox, shell: impl Fn(&str) -> Option<Command>) {
    let text = read_page(page);
    let varying = Regex::new(VARYING).unwrap();
    let mut corrected = text.clone();
    let mut last_span = String::new();
    let mut events = Parser::new(&text);
    while let Some(event) = events.next() {
        let language = match event {
            Event::Code(span) => {
                last_span = span.to_string();
                continue;
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => language,
            _ => continue,
        };
        let Some(Event::Text(code)) = events.next() else { panic!("{page} has an empty block") };
        match &*language {
            "console" if shell(&code).is_some() => {
                let printed = replay(&code, || shell(&code).unwrap());
                let printed = as_at_home(sandbox, &printed);
                if varying.replace_all(&printed, "") != varying.replace_all(&code, "") {
                    eprintln!("{page} shows:\n{code}\nThe commands print:\n{printed}");
                    corrected =
                        corrected.replacen(&format!("```console\n{code}```"), &format!("```console\n{printed}```"), 1);
                }
            }
            "console" | "sh" => {}
            _ => sandbox.write(&last_span, &*code),
        }
    }
    if corrected != text {
        assert_generated(page, &corrected);
    }
}

/// Runs a session's commands, and returns it as a terminal shows it. A command may fail only if `echo $?` follows it.
fn replay(session: &str, shell: impl Fn() -> Command) -> String {
    let lines: Vec<_> = session.lines().filter_map(|line| line.strip_prefix("$ ")).collect();
    let mut printed = String::new();
    let mut last_code = 0;
    for (index, line) in lines.iter().enumerate() {
        let run = shell().args(["-c", &format!("exec 2>&1; (exit {last_code}); {line}")]).run();
        last_code = run.code.unwrap();
        let shows_failure = lines.get(index + 1) == Some(&"echo $?");
        assert_eq!(last_code != 0, shows_failure, "{line}\n{}", run.stdout);
        printed += &format!("$ {line}\n{}", run.stdout);
    }
    printed
}

/// Gives the sandbox's home and project the paths that they have in the manual.
fn as_at_home(sandbox: &Sandbox, text: &str) -> String {
    let root = sandbox.root.to_str().unwrap();
    text.replace(&format!("{root}/home"), "/home/you").replace(root, "/home/you")
}

/// An empty repository, with git set up and the programs that the guides call.
fn new_reader() -> Sandbox {
    let sandbox = Sandbox::with_git();
    sandbox.link("../bin/gstack", GSTACK);
    for program in ["cat", "grep", "ls", "sh"] {
        sandbox.link(&format!("../bin/{program}"), which::which(program).unwrap());
    }
    sandbox.write("~/.gitconfig", "[user]\nname = test\nemail = test@example.org\n");
    sandbox.git("", "init -q");
    sandbox
}

/// Leaves out the blocks that start a real harness, which `real/guides.rs` runs.
fn follow_without_harnesses(page: &str, sandbox: &Sandbox) {
    follow(page, sandbox, |session| {
        let starts_a_harness = session.contains("$ gstack test") && !session.contains("--dry-run");
        if starts_a_harness { None } else { Some(sandbox.sealed("/bin/sh")) }
    });
}

#[test]
fn the_tutorial_shows_real_output() {
    follow_without_harnesses("docs/tutorial.md", &new_reader());
}

#[test]
fn moving_a_team_in_shows_real_output() {
    let sandbox = new_reader();
    follow_without_harnesses("docs/guides/move-a-team-in.md", &sandbox);
    assert!(sandbox.read("GEMINI.md").contains("npm test"));
    assert!(sandbox.read(".codex/config.toml").contains("CLAUDE.md"));
}

#[test]
fn writing_a_pack_shows_real_output() {
    follow_without_harnesses("docs/guides/write-a-pack.md", &new_reader());
}

#[test]
fn publishing_a_pack_shows_real_output() {
    follow_without_harnesses("docs/guides/publish-a-pack.md", &new_reader());
}

#[test]
fn running_tasks_shows_real_output() {
    let sandbox = new_reader();
    sandbox.workers(r#"echo 'echo "Hello, ${1:-world}"' > greet.sh"#, &block(PASS));
    follow_without_harnesses("docs/guides/run-tasks.md", &sandbox);
}
