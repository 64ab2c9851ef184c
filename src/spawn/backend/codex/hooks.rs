//! Lets Codex run a tested pack's hooks, and no others.
//!
//! Codex runs a hook only if its settings hold the hook's hash. Its flag to skip that check would also run hooks of the
//! user's that they never trusted, so Codex is asked for the hashes.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use camino::Utf8Path;
use serde_json::{Value, json};

use crate::json::{self, text};
use crate::limits;
use crate::spawn::process::{copy_surroundings, in_background};
use crate::text::quoted;

const TIMEOUT: Duration = Duration::from_mins(1);
const LIST_ID: u32 = 2;

/// The setting that trusts the hooks in `project`, and switches off the others. An administrator's still run.
/// `codex` has the run's program, folder and environment, and `flags` are its settings.
pub fn only_those_in(project: &Utf8Path, codex: &Command, flags: &[String]) -> Result<String> {
    let answer = ask(codex, flags).context("`codex app-server` did not list the hooks")?;
    let Some(hooks) = answer["result"]["data"][0]["hooks"].as_array() else {
        bail!("`codex app-server` refused to list the hooks: {}", text(&answer["error"]["message"]));
    };
    let mut states = Vec::new();
    for hook in hooks {
        let key = quoted(text(&hook["key"]));
        if Utf8Path::new(text(&hook["sourcePath"])).starts_with(project) {
            states.push(format!("{key}={{trusted_hash={}}}", quoted(text(&hook["currentHash"]))));
        } else {
            states.push(format!("{key}={{enabled=false}}"));
        }
    }
    Ok(format!("hooks.state={{{}}}", states.join(",")))
}

/// Asks Codex for its hooks. That starts no session, so it runs no hook and asks no model.
fn ask(codex: &Command, flags: &[String]) -> Result<Value> {
    let mut command = Command::new(codex.get_program());
    copy_surroundings(codex, &mut command);
    command.arg("app-server").args(flags).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = command.spawn()?;
    // The server ends when its input closes, even if it has yet to answer.
    let mut input = server.stdin.take().context("it has no input")?;
    let output = BufReader::new(server.stdout.take().context("it has no output")?.take(limits::OUTPUT_LINE_BYTES));
    let (sender, answer) = mpsc::channel();
    in_background(move || {
        let mut messages = output.split(b'\n').map_while(Result::ok).filter_map(|line| json::parse(&line));
        sender.send(messages.find(|message| message["id"] == LIST_ID)).ok();
        server.wait().ok();
    })?;
    let client = json!({ "name": "g-stack", "version": env!("CARGO_PKG_VERSION") });
    for request in [
        json!({ "id": 1, "method": "initialize", "params": { "clientInfo": client } }),
        json!({ "method": "initialized" }),
        json!({ "id": LIST_ID, "method": "hooks/list", "params": {} }),
    ] {
        // If it has ended already, the missing answer tells.
        writeln!(input, "{request}").ok();
    }
    answer.recv_timeout(TIMEOUT)?.context("it ended without an answer; run it yourself to see why")
}
