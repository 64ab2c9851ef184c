//! One harness in a scratch home, signed in to the scripted model and to nothing of the user's.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::config::{BackendName, Places};
use crate::spawn::confine;
use crate::spawn::process::{self, End, Tail, Watcher};
use crate::testing::Watch;
use crate::testing::harness::Harness;
use crate::testing::model::{Model, Reply, Request, setup};
use crate::testing::scratch::Scratch;
use crate::{files, json, platform, text};

/// The prompt of the session that shows what a harness sends of its own accord.
pub const PROMPT: &str = "This is gstack's test of what loads.";
/// The only variables of the user's that a harness gets. Version managers need the last three to find it.
const PASSED_ON: [&str; 5] = ["PATH", "LANG", "VOLTA_HOME", "ASDF_DATA_DIR", "MISE_DATA_DIR"];
/// After this many replies the model refuses, since a `Stop` hook can keep a session going for ever.
const MOST_TURNS: usize = 12;
/// How many of a session's complaints are kept.
const COMPLAINTS: usize = 1_000;

/// What the scripted model does before it says that it is done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Script {
    Nothing,
    /// Runs a command and writes a file, which sets off the hooks on those tools.
    UseTools,
}

pub struct Stage<'a> {
    harness: Harness<'a>,
    pub scratch: Scratch,
    pub model: Model,
    /// Whether npm may download, as it has to for a hook or a server that `npx` starts.
    pub needs_npm: bool,
}

/// How one run of the harness went.
pub struct Session {
    pub end: End,
    /// Claude Code's first event, which lists what it has loaded.
    pub inventory: Value,
    /// What it printed on stderr, and the errors among its events.
    pub complaints: Vec<String>,
    last_words: Tail,
}

impl<'a> Stage<'a> {
    pub fn new(harness: Harness<'a>, script: Script) -> Result<Self> {
        let scratch = Scratch::new()?;
        scratch.mark_project()?;
        // Gemini CLI would go on looking for one in the folders above.
        fs_err::write(scratch.project.join(".env"), "")?;
        fs_err::create_dir(scratch.root.join("tmp"))?;
        let calls = match script {
            Script::Nothing => Vec::new(),
            Script::UseTools => tool_calls(harness.backend, scratch.project.join("note.txt").as_str()),
        };
        let model = Model::listen(move |request| reply(request, &calls))?;
        for (path, text) in setup::files(&model.url) {
            fs_err::create_dir_all(scratch.home.join(files::split(path).0))?;
            fs_err::write(scratch.home.join(path), text)?;
        }
        Ok(Self { harness, scratch, model, needs_npm: false })
    }

    pub fn places(&self) -> Result<Places> {
        self.scratch.places(&[("CLAUDE_CONFIG_DIR", self.scratch.home.join(".claude").as_str())])
    }

    /// The first request of the session that was given [`PROMPT`]. Those without tools ask for a title or the like.
    pub fn first_request(requests: &[Request]) -> Option<&Request> {
        requests.iter().find(|request| !request.tools().is_empty() && request.text().contains(PROMPT))
    }

    /// Runs the harness to its end. Where the system can see to it, nothing writes outside the scratch folder.
    pub fn run(&self, arguments: &[String], timeout: Duration, watch: &dyn Watch) -> Result<Session> {
        let command = self.command(arguments)?;
        let session =
            Session { end: End::Stopped, inventory: Value::Null, complaints: Vec::new(), last_words: Tail::default() };
        let mut listener = Listener { session, watch, label: format!("running {}", self.harness.adapter.title) };
        let mut run = || process::run(&command, b"", timeout, &mut listener);
        let end = match confine::check() {
            Ok(()) => platform::confine::within(std::slice::from_ref(&self.scratch.root), run)?,
            Err(_) => run()?,
        };
        Ok(Session { end, ..listener.session })
    }

    fn command(&self, arguments: &[String]) -> Result<Command> {
        let (name, Scratch { root, home, project, .. }) = (self.harness.backend.name(), &self.scratch);
        let program = which::which(name).ok().with_context(|| format!("`{name}` is not on PATH"))?;
        let mut command = Command::new(std::path::absolute(program)?);
        for (variable, _) in std::env::vars_os().filter(|(name, _)| PASSED_ON.iter().all(|kept| name != kept)) {
            command.env_remove(variable);
        }
        command
            .args(headless_flags(self.harness.backend).split_whitespace())
            .args(arguments)
            .current_dir(project)
            .envs(setup::variables(&self.model.url))
            .envs([("HOME", home), ("PWD", project), ("TMPDIR", &root.join("tmp"))])
            // With a folder of its own, Claude Code does not look up the user's entry in the macOS keychain.
            .envs([("CLAUDE_CONFIG_DIR", home.join(".claude")), ("CLAUDE_CODE_TMPDIR", root.join("tmp"))])
            .envs([("GEMINI_CLI_TRUST_WORKSPACE", "true"), ("GEMINI_CLI_NO_RELAUNCH", "true")]);
        if self.needs_npm {
            command.env_remove("npm_config_offline").env("npm_config_fetch_retries", "0");
        }
        Ok(command)
    }
}

impl Drop for Stage<'_> {
    fn drop(&mut self) {
        // If no process can start, the folder goes as it is dropped.
        self.scratch.remove_in_background().ok();
    }
}

/// Nothing asks for permission: the model is gstack's own script, and only approved hooks and servers are installed.
fn headless_flags(backend: BackendName) -> &'static str {
    match backend {
        BackendName::Claude => "--allowedTools Bash,Write --output-format stream-json --verbose -p",
        // For a model that it knows, Codex holds subagents and servers back until the model searches for them.
        BackendName::Codex => "exec --json --dangerously-bypass-hook-trust -s danger-full-access -m scripted",
        BackendName::Gemini => "--yolo -p",
        BackendName::Opencode => "run --title test",
        _ => "--approve -p",
    }
}

fn tool_calls(backend: BackendName, file: &str) -> Vec<Reply> {
    let (shell, write) = (json!({ "command": "true" }), json!({ "file_path": file, "content": "Text.\n" }));
    match backend {
        BackendName::Claude => vec![Reply::tool("Bash", shell), Reply::tool("Write", write)],
        BackendName::Codex => vec![Reply::tool("exec_command", json!({ "cmd": "true" }))],
        BackendName::Gemini => vec![Reply::tool("run_shell_command", shell), Reply::tool("write_file", write)],
        BackendName::Opencode => vec![
            Reply::tool("bash", json!({ "command": "true", "description": "Does nothing" })),
            Reply::tool("write", json!({ "filePath": file, "content": "Text.\n" })),
        ],
        _ => vec![Reply::tool("bash", shell), Reply::tool("write", json!({ "path": file, "content": "Text.\n" }))],
    }
}

fn reply(request: &Request, calls: &[Reply]) -> Reply {
    match calls.get(request.turn()) {
        Some(call) if !request.tools().is_empty() && request.text().contains(PROMPT) => call.clone(),
        _ if request.turn() > MOST_TURNS => Reply::Status(400),
        _ => Reply::text("Done."),
    }
}

impl Session {
    /// How it ended, with the last that it printed.
    pub fn ending(&self, timeout: Duration) -> String {
        let end = match self.end {
            End::Exited(code) => format!("it exited with code {code}"),
            End::TimedOut => format!("it was still running after {} s", timeout.as_secs_f64()),
            End::Stopped => "it was interrupted".into(),
        };
        let words = text::squeeze(self.last_words.text());
        let words = &words[words.floor_char_boundary(words.len().saturating_sub(500))..];
        if words.is_empty() { end } else { format!("{end}: {words}") }
    }

    /// The first complaint that names something.
    pub fn complaint_about(&self, name: &str) -> Option<String> {
        let line = self.complaints.iter().find(|line| text::find_word(line, name).next().is_some())?;
        Some(text::cut(line.trim(), 400))
    }
}

struct Listener<'a> {
    session: Session,
    watch: &'a dyn Watch,
    label: String,
}

impl Watcher for Listener<'_> {
    fn stdout(&mut self, line: &[u8]) {
        let Some(event @ Value::Object(_)) = json::parse(line) else { return self.session.last_words.push(line) };
        if event["subtype"] == "init" {
            self.session.inventory = event;
        } else if event["type"] == "result" {
            self.session.last_words.push(json::text(&event["result"]).as_bytes());
        } else if let Some(error) = event["item"]["message"].as_str().or(event["error"]["message"].as_str()) {
            self.stderr(error.as_bytes());
        }
    }

    fn stderr(&mut self, line: &[u8]) {
        self.session.last_words.push(line);
        if self.session.complaints.len() < COMPLAINTS {
            let line = text::cut(&String::from_utf8_lossy(line), 2_000);
            self.session.complaints.push(anstream::adapter::strip_str(&line).to_string());
        }
    }

    fn should_stop(&mut self) -> bool {
        self.watch.progress(&self.label);
        self.watch.should_stop()
    }
}
