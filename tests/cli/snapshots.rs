//! The whole output and exit code of each command's main cases, kept in `tests/snapshots/`.

use crate::formats::assert_generated;
use crate::support::{GSTACK, Runnable, Sandbox};

/// A sandbox that writes down each command with all that it printed.
pub struct Session {
    pub sandbox: Sandbox,
    transcript: String,
}

impl Session {
    fn new() -> Self {
        let sandbox = Sandbox::with_git();
        sandbox.skill("../src/a", "A");
        sandbox.write("../src/a/notes.md", "one\n");
        sandbox.skill("../src/b", "B");
        Self::of(sandbox)
    }

    pub fn of(sandbox: Sandbox) -> Self {
        Self { sandbox, transcript: String::new() }
    }

    /// Puts `word` in the place of each match so far, where that differs from run to run.
    pub fn hide(&mut self, pattern: &str, word: &str) {
        let pattern = regex::bytes::RegexBuilder::new(pattern).unicode(false).build().unwrap();
        self.transcript =
            String::from_utf8(pattern.replace_all(self.transcript.as_bytes(), word.as_bytes()).into()).unwrap();
    }

    pub fn run(&mut self, line: &str) {
        let run = self.sandbox.command(line).run();
        let stderr: String = run.stderr.lines().map(|line| format!("! {line}").trim_end().to_owned() + "\n").collect();
        self.transcript += &format!("$ gstack {line}\n{}{stderr}[exit {}]\n\n", run.stdout, run.code.unwrap());
    }

    fn write(&mut self, path: &str, text: &str) {
        self.sandbox.write(path, text);
        self.transcript += &format!("# {path} is saved\n\n");
    }

    /// Compares it with its file, less what differs from run to run.
    #[track_caller]
    pub fn check(mut self, name: &str) {
        self.transcript =
            self.transcript.replace(GSTACK, "[gstack]").replace(self.sandbox.root.to_str().unwrap(), "[root]");
        for (pattern, word) in [
            (r"\d{8}T\d{6}Z-\w+", "[time]"),
            (r"\d{4}-\d\d-\d\d[T ][\d:.]+Z?", "[time]"),
            (r"projects/[\w-]+", "projects/[id]"),
            (r"[0-9a-f]{12} -> [0-9a-f]{12}", "[old] -> [new]"),
        ] {
            self.hide(pattern, word);
        }
        assert_generated(&format!("tests/snapshots/{name}.txt"), &self.transcript);
    }
}

const INSTALL: &str = "install --project --harness claude-code,pi --pack ../src";

#[test]
fn install_status_and_uninstall() {
    let mut session = Session::new();
    session.run("status --project");
    session.run(&format!("{INSTALL} --dry-run"));
    session.run(INSTALL);
    session.run(INSTALL);
    session.run("status --project");
    session.write("../src/a/notes.md", "two\n");
    session.run("status --project");
    session.run(&format!("{INSTALL} --dry-run"));
    session.run("status --project --verbose");
    session.run("install --project --harness pi --pack ../src --json");
    session.run(INSTALL);
    session.run(&format!("{INSTALL} --only a"));
    session.run(&format!("{INSTALL} --only b"));
    session.run("uninstall --project --harness pi --dry-run");
    session.run("uninstall --project");
    session.run("uninstall --project");
    session.check("install");
}

#[test]
fn edits_and_conflicts() {
    let mut session = Session::new();
    session.write(".pi/skills/a/SKILL.md", "My own skill.\n");
    session.write(".pi/skills/a/notes.md", "My own notes.\n");
    session.run(INSTALL);
    session.run(&format!("{INSTALL} --keep-edits"));
    session.run(&format!("{INSTALL} --force"));
    session.write(".claude/skills/a/notes.md", "mine\n");
    session.run(INSTALL);
    session.run("status --project");
    session.write("../src/a/notes.md", "two\n");
    session.run(INSTALL);
    session.write("../other/b/SKILL.md", "---\nname: b\ndescription: Another.\n---\n");
    session.run("install --project --pack ../other");
    session.run("uninstall --project");
    session.check("conflicts");
}

#[test]
fn a_router_with_extras() {
    let mut session = Session::new();
    session.sandbox.router_pack("../acme");
    let install = "install --harness claude-code,codex --pack ../acme";
    session.run(install);
    session.write("~/.claude/settings.json", "{\n  \"model\": \"opus\"\n}\n");
    session.run(&format!("{install} --extra allow --extra session-hook --dry-run"));
    session.run(&format!("{install} --extra allow --extra session-hook"));
    session.run("status");
    session.run(&format!("{install} --no-extra session-hook"));
    session.run(&format!("{install} --extra alow"));
    session.run("uninstall");
    session.check("extras");
}

#[test]
fn update_and_build() {
    let mut session = Session::new();
    session.sandbox.commit("../src");
    session.sandbox.write(
        "~/.gitconfig",
        "[url \"file://ROOT/src\"]\ninsteadOf = https://example.org/src\n"
            .replace("ROOT", session.sandbox.root.to_str().unwrap()),
    );
    session.run("install --project --harness claude-code,pi --pack https://example.org/src");
    session.run("update --project");
    session.write("../src/a/notes.md", "two\n");
    session.sandbox.commit("../src");
    session.run("update --project --dry-run");
    session.run("update --project");
    session.run("build --harness pi --pack ../src --out dist --dry-run");
    session.run("build --harness pi --pack ../src --out dist");
    session.run("build --harness pi --pack ../src --out .pi");
    session.check("update-and-build");
}

#[test]
fn authoring() {
    let mut session = Session::new();
    session.run("init acme");
    session.run("new playbook ship --pack acme");
    session.run("check acme --strict");
    session.write("../src/b/SKILL.md", "---\nname: b\n---\nRead [this](gone.md).\n");
    session.run("check ../src");
    session.run("check ../src --json");
    session.run("check nowhere");
    session.check("authoring");
}

#[test]
fn the_other_commands() {
    let mut session = Session::new();
    session.sandbox.link("../bin/gstack", GSTACK);
    session.run("doctor");
    session.run("models set explorer --backend codex");
    session.run("models get explorer");
    session.run("spawn --role explorer --text Look.");
    session.run("transcript --list");
    session.run("log add --step build.plan --decision none --reason fast");
    session.run("log show");
    session.write("answer.md", "- [measured] It is in `gone.rs:1`.\n");
    session.run("claims answer.md");
    session.write("lessons.md", "## Test first\nRun the tests before a change.\n");
    session.run("lessons file lessons.md");
    session.run("lessons list");
    session.sandbox.commit("");
    session.run("task add Greet");
    session.run("task cancel t1");
    session.run("task list");
    session.check("others");
}

#[test]
fn reflection_commands() {
    let mut session = Session::new();
    session.write("src/a.rs", "one\n");
    session.write(
        "answer.md",
        "## Evidence\n- [measured: read] It is so: `src/a.rs:1`\n- [Measured] And `src/a.rs:2`\n- [inferred] Then.\n- Maybe.\n",
    );
    session.run("claims answer.md");
    session.write("lessons.md", "## Run the tests\nThey were skipped.\n");
    for line in
        ["lessons file lessons.md --dry-run", "lessons file lessons.md", "lessons file lessons.md", "lessons list"]
    {
        session.run(line);
    }
    for name in ["claude.jsonl", "codex.jsonl", "gemini.jsonl", "opencode.json", "pi.jsonl"] {
        let fixture = crate::support::repository().join("tests/fixtures/transcripts").join(name);
        session.sandbox.write(name, std::fs::read(fixture).unwrap());
        session.run(&format!("transcript {name} --budget 1200"));
    }
    session.check("reflection");
}
