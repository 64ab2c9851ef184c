//! The help, the generated references, and the examples in the docs.

use std::collections::BTreeSet;
use std::process::Stdio;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::formats::assert_generated;
use crate::support::fakes::{signal, wait_until};
use crate::support::{GSTACK, Run, Runnable, Sandbox, repository};

/// The commands that a help lists, under each of its headings.
fn groups(help: &str) -> Vec<(&str, Vec<&str>)> {
    let mut groups = Vec::new();
    for (title, rows) in help.split("\n\n").filter_map(|section| section.split_once(":\n")) {
        if ["Arguments", "Options", "Example", "Examples"].contains(&title) {
            continue;
        }
        let first_lines = rows.lines().filter(|line| !line.starts_with("   "));
        let names = first_lines.filter_map(|line| line.split_whitespace().next());
        groups.push((title, names.filter(|name| *name != "help").collect()));
    }
    groups
}

/// Each command's words and its help, parents first.
fn helps(sandbox: &Sandbox, command: &str) -> Vec<(String, String)> {
    let help = sandbox.run(&format!("{command} -h")).ok().stdout;
    let mut all = vec![(command.to_owned(), help.clone())];
    for name in groups(&help).into_iter().flat_map(|(_, names)| names) {
        all.extend(helps(sandbox, &format!("{command} {name}")));
    }
    all
}

/// The README and the pages of the manual, by their paths in the repository.
fn pages() -> Vec<String> {
    let mut pages = vec!["README.md".to_owned()];
    for entry in walkdir::WalkDir::new(repository().join("docs")).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|kind| kind == "md") {
            pages.push(path.strip_prefix(repository()).unwrap().to_str().unwrap().replace('\\', "/"));
        }
    }
    pages
}

pub fn read_page(page: &str) -> String {
    std::fs::read_to_string(repository().join(page)).unwrap()
}

/// The code blocks of one language, each with its page. The guides and the lint rules have tests of their own.
fn blocks(language: &str) -> Vec<(String, String)> {
    let mut blocks = Vec::new();
    for page in pages().into_iter().filter(|page| !page.starts_with("docs/guides/") && page != "docs/rules.md") {
        let text = read_page(&page);
        for pair in Parser::new(&text).collect::<Vec<_>>().windows(2) {
            if let [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(kind))), Event::Text(code)] = pair
                && **kind == *language
            {
                blocks.push((page.clone(), code.to_string()));
            }
        }
    }
    assert!(!blocks.is_empty());
    blocks
}

/// A project with everything that the examples name.
fn stage() -> Sandbox {
    let sandbox = Sandbox::with_tasks("");
    sandbox.link("../bin/gstack", GSTACK);
    sandbox.replay("claude", "ok.stream.jsonl", 0);
    sandbox.replay("pi", "ok.jsonl", 0);
    let workers = ["coder", "reviewer", "verifier"].map(|role| format!("[roles.{role}]\nbackend = 'codex'\n"));
    sandbox.write("g-stack.local.toml", workers.concat());
    sandbox.skill("../remote/tools.git/skills/remote", "");
    sandbox.commit("../remote/tools.git");
    sandbox.git("../remote/tools.git", "tag v2");
    let remote = sandbox.path("../remote/");
    sandbox
        .write("~/.gitconfig", format!("[url \"file://{}\"]\ninsteadOf = https://example.org/team/", remote.display()));
    let start = serde_json::json!({ "type": "session_meta", "payload": { "cwd": sandbox.path("") } });
    sandbox.write("~/.codex/sessions/2027/01/01/rollout-2027-01-01T00-00-00-7f3a.jsonl", start.to_string());
    for skill in ["../skills/pdf", "../skills/wip/draft", "team/skills/review", "team/skills/review-old"] {
        sandbox.skill(skill, "");
    }
    for file in ["brief.md", "history.md", "git.log", "answer.md", "lessons.md"] {
        sandbox.write(file, "## A lesson\nEvidence: none\nProposal: none\n");
    }
    sandbox.write("evals/triggers.json", r#"[{"query": "Review this", "should_trigger": true}]"#);
    sandbox.git("", "remote add origin https://github.com/example/project");
    sandbox
}

#[test]
fn every_command_has_an_example_and_is_in_the_reference() {
    let sandbox = Sandbox::new();
    let block = |help: &str| {
        let lines: Vec<_> = help.lines().map(str::trim_end).collect();
        format!("\n```text\n{}\n```\n", lines.join("\n"))
    };
    let overview = sandbox.run("--help").ok().stdout;
    let mut reference =
        String::from("# Commands\n\nThis page is what `gstack --help` and each command's `--help` print.\n");
    reference += &block(&overview);
    for (title, names) in groups(&overview) {
        reference += &format!("\n## {title}\n");
        for (command, help) in names.iter().flat_map(|name| helps(&sandbox, name)) {
            assert!(help.contains("\nExample"), "{help}");
            assert!(help.contains(&format!("\n  gstack {command}")), "{help}");
            reference += &format!("\n### gstack {command}\n{}", block(&help));
        }
    }
    assert_generated("docs/commands.md", &reference);
}

/// `man --out` writes a page for each command that exists, whether or not a group has it.
#[test]
fn the_groups_have_every_command_once() {
    let sandbox = Sandbox::new();
    sandbox.run("man --out man1").ok();
    let page_of = |(command, _): (String, String)| format!("gstack{}.1", command.replace(' ', "-"));
    let mut grouped: Vec<_> = helps(&sandbox, "").into_iter().map(page_of).collect();
    grouped.sort();
    assert_eq!(grouped, Vec::from_iter(sandbox.files("man1").into_keys()));
}

#[test]
fn every_overview_has_the_same_groups() {
    let sandbox = Sandbox::new();
    let overview = sandbox.run("--help").ok().stdout;
    assert_eq!(sandbox.run("help").ok().stdout, overview);
    assert_eq!(sandbox.run("").exits(2).stderr, overview);

    let man = sandbox.run("man").ok().stdout;
    sandbox.run("man --out man1").ok();
    assert_eq!(sandbox.read("man1/gstack.1"), man);
    for (title, names) in groups(&overview) {
        let section = man.split(".SH ").find(|section| section.starts_with(&format!("\"{title}\""))).expect(title);
        let listed = section.lines().filter_map(|line| line.strip_prefix("gstack\\-")?.strip_suffix("(1)"));
        assert_eq!(Vec::from_iter(listed), names);
    }
}

/// Runs a line of shell. One that never ends is interrupted once it has started, and then counts as done.
fn run_example(sandbox: &Sandbox, line: &str) -> Run {
    let Some((_, sign)) =
        [("--watch", "Watching"), ("gstack board", "#token=")].into_iter().find(|(word, _)| line.contains(word))
    else {
        return sandbox.sealed("/bin/sh").args(["-c", line]).run();
    };
    sandbox.write("../output", "");
    let mut child =
        sandbox.sealed("/bin/sh").args(["-c", &format!("exec > ../output 2>&1; exec {line}")]).spawn().unwrap();
    wait_until(line, || sandbox.read("../output").contains(sign) || child.try_wait().unwrap().is_some());
    let has_started = sandbox.read("../output").contains(sign);
    has_started.then(|| signal(&child, libc::SIGINT));
    child.wait().unwrap();
    Run { code: Some(if has_started { 0 } else { 2 }), stdout: String::new(), stderr: sandbox.read("../output") }
}

#[test]
fn the_commands_in_the_docs_run() {
    let mut failures = Vec::new();
    for (page, block) in blocks("sh") {
        let sandbox = stage();
        for line in block.lines().filter(|line| line.starts_with("gstack ")) {
            let run = run_example(&sandbox, line);
            if run.code != Some(0) {
                failures.push(format!("{page}: {line}\n{}{}", run.stdout, run.stderr));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Why an example may be refused on the stage: it names an id, a file or a state that only a user's project has.
const NOT_ON_THE_STAGE: &[&str] = &[
    "there is no job j1",
    "there is no task t",
    "no agent is attached as `S`",
    "cannot read OUTPUT_FILE",
    "that is not approved",
    ". is not a router pack",
    "it is not clear which to remove",
    "is no pack in",
    "https://example.org/team/skills is no git pack of this scope",
];

#[test]
fn the_examples_in_the_help_run() {
    let sandbox = stage();
    let helps = helps(&sandbox, "");
    let examples = helps.iter().flat_map(|(_, help)| help.lines()).filter_map(|line| line.strip_prefix("  gstack "));
    for example in examples.filter_map(|line| line.split("  ").next()).collect::<BTreeSet<_>>() {
        // A fixed port may be taken.
        let run = run_example(&sandbox, &format!("gstack {}", example.replace("8123", "0")));
        let is_excused = NOT_ON_THE_STAGE.iter().any(|cause| run.stderr.contains(cause));
        assert!(matches!(run.code, Some(0 | 1)) || is_excused, "{example}: {}", run.stderr);
    }
}

#[test]
fn the_readme_shows_real_output() {
    let sandbox = Sandbox::new();
    let printed = sandbox.run("install --harness claude-code").ok().stdout;
    let printed = printed.replace(sandbox.path("~/").to_str().unwrap(), "/home/you/");
    assert!(blocks("text").contains(&("README.md".into(), printed.clone())), "{printed}");
}

#[test]
fn no_color_wins() {
    let sandbox = Sandbox::new();
    sandbox.skill("pack/a", "[x](gone.md)");
    for line in ["--help", "harnesses", "check pack", "install --harness pi --dry-run", "status", "doctor"] {
        for (no_color, is_coloured) in [("", true), ("1", false)] {
            let run = sandbox.command(line).env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color).run();
            assert_eq!((run.stdout + &run.stderr).contains('\u{1b}'), is_coloured, "{line}");
        }
    }
}

#[test]
fn the_settings_in_the_docs_load() {
    for (page, block) in blocks("toml") {
        let sandbox = stage();
        let (file, command) = match block.lines().next().unwrap() {
            first if first.contains("adapter.toml") => ("~/.config/g-stack/adapters/own/adapter.toml", "harnesses"),
            first if first.contains("pack.toml") => ("acme/pack.toml", "check acme"),
            first if first.contains("local.toml") => ("g-stack.local.toml", "models list"),
            _ => ("g-stack.toml", "models list"),
        };
        sandbox.run(if block.contains("router") { "init acme" } else { "init acme --plain" }).ok();
        sandbox.skill("acme/skills/wip", "");
        sandbox.write(file, &block);
        let run = sandbox.run(command);
        assert!(!format!("{}{}", run.stdout, run.stderr).contains(".toml:"), "{page}: {}{}", run.stdout, run.stderr);
    }
}

#[test]
fn completions_and_man_pages_cover_the_commands() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        sandbox.run(&format!("completions {shell}")).ok().prints("keep-edits");
    }
    sandbox.run("man").ok().prints(".TH gstack 1");
    sandbox.run("man --out man1").ok();
    let page = sandbox.read("man1/gstack-task-apply.1");
    assert!(page.contains("commit"));
    assert!(page.contains(concat!("\"gstack ", env!("CARGO_PKG_VERSION"))));
}

#[test]
fn a_closed_pipe_is_no_error_and_a_full_disk_is_one() {
    let sandbox = Sandbox::new();
    for line in [
        "--help",
        "--version",
        "harnesses",
        "harnesses --json",
        "completions bash",
        "man",
        "schema config",
        "check --explain all",
        "task list",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = sandbox.command(line).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
        assert!(output.stderr.is_empty(), "{line}: {output:?}");
        if cfg!(target_os = "linux") {
            let full = std::fs::File::create("/dev/full").unwrap();
            sandbox.command(line).stdout(full).run().exits(2).says("cannot write to stdout");
        }
    }
}

#[test]
fn the_readme_and_the_tutorial_show_the_same_command() {
    let (_, command) = blocks("markdown").into_iter().find(|(page, _)| page == "README.md").unwrap();
    assert!(read_page("docs/tutorial.md").contains(&command));
}

/// The anchors that a code host gives to a page's headings.
fn anchors(text: &str) -> BTreeSet<String> {
    let mut anchors = BTreeSet::new();
    for (event, range) in Parser::new(text).into_offset_iter() {
        if let Event::Start(Tag::Heading { .. }) = event {
            let title = text[range].trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
            anchors.insert(title.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', ""));
        }
    }
    anchors
}

#[test]
fn the_links_in_the_docs_lead_somewhere() {
    let mut broken = Vec::new();
    for page in pages().into_iter().chain(["ARCHITECTURE.md".into(), "CHANGELOG.md".into()]) {
        let file = repository().join(&page);
        for event in Parser::new(&read_page(&page)) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event else { continue };
            if dest_url.contains("://") {
                continue;
            }
            let (path, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if path.is_empty() { file.clone() } else { file.parent().unwrap().join(path) };
            let has_anchor = || anchors(&std::fs::read_to_string(&target).unwrap()).contains(anchor);
            if !target.exists() || !(anchor.is_empty() || has_anchor()) {
                broken.push(format!("{page}: {dest_url}"));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_leads_to_every_page() {
    let readme = read_page("README.md");
    let mut unlisted = pages();
    unlisted.retain(|page| page != "README.md" && !readme.contains(&format!("]({page})")));
    assert!(unlisted.is_empty(), "{unlisted:?}");
}
