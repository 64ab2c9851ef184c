//! Sees whether a hook runs. Most add nothing to a request, so each is made to leave a record of its own.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};

use super::report::{Finding, Status};
use crate::config::BackendName;
use crate::pack::{Body, Collection, Hook};
use crate::{files, json, limits, text};

/// What a shell exits with if it cannot run, or cannot find, a program.
const CANNOT_START: [&str; 2] = ["126", "127"];
/// What dash, Python and Node say of a script that is not there. Their exit codes are those of a hook that ran.
const NO_SUCH_SCRIPT: [&str; 3] = ["cannot open", "can't open file", "Cannot find module"];

/// The folder in which each hook records its exit code and its stderr, under its index among the pack's items.
pub struct Records(Utf8PathBuf);

impl Records {
    pub fn new(scratch: &Utf8Path) -> Result<Self> {
        fs_err::create_dir(scratch.join("hooks"))?;
        Ok(Self(scratch.join("hooks")))
    }

    /// The collection with hooks that do what they did, and record it.
    pub fn watch(&self, collection: &Collection) -> Result<Collection> {
        let mut collection = collection.clone();
        for (index, item) in collection.items.iter_mut().enumerate() {
            let Body::Hook(Hook { handler, .. }) = &mut item.body else { continue };
            let Some(command) = command_of(handler).map(String::from) else { continue };
            let record = shlex::try_quote(self.0.join(index.to_string()).as_str())?.into_owned();
            let recorded = |command: &str| {
                format!(
                    ": >{record}; (\n{command}\n) 2>{record}.err; set -- $?; cat {record}.err >&2; echo $1 >{record}; exit $1"
                )
            };
            if let Some(arguments) = handler.get_mut("args").and_then(Value::as_array_mut) {
                arguments.splice(..0, [json!("-c"), json!(recorded("\"$@\"")), json!("sh"), json!(command)]);
                handler["command"] = "sh".into();
            } else {
                handler["command"] = recorded(&command).into();
            }
        }
        Ok(collection)
    }

    pub fn finding(&self, index: usize, hook: &Hook, backend: BackendName) -> Finding {
        let read = |name: String| files::read_bounded(&self.0.join(name), limits::CONFIG_BYTES);
        let Ok(code) = read(index.to_string()) else {
            return match command_of(&hook.handler) {
                None => Finding::new(Status::Untested, "the test follows only hooks that run a command"),
                Some(_) if is_set_off(hook, backend) => {
                    Finding::new(Status::Failed, format!("the harness did not run it on {}", hook.event))
                }
                Some(_) => Finding::new(Status::Untested, "nothing in the test sets it off"),
            };
        };
        let code = String::from_utf8_lossy(&code);
        // A hook that runs in the background may not have ended.
        if ["", "0"].contains(&code.trim()) {
            return Finding::LOADED;
        }
        let stderr = read(format!("{index}.err")).unwrap_or_default();
        // The shell's place in gstack's script, and the scratch folder that the plugin lies in, mean nothing to an author.
        let stderr = text::regex(r"\S+: (?:line )?\d+: |/\S*/g-stack/run/[^/]+/").replace_all(&stderr, b"");
        let stderr = text::cut(&text::squeeze(&String::from_utf8_lossy(&stderr)), 400);
        let detail = if stderr.is_empty() { stderr } else { format!(": {stderr}") };
        if CANNOT_START.contains(&code.trim()) || NO_SUCH_SCRIPT.iter().any(|words| detail.contains(words)) {
            Finding::new(Status::Failed, format!("its command cannot start{detail}"))
        } else {
            Finding::new(Status::Loaded, format!("it ran, and exited with code {}{detail}", code.trim()))
        }
    }
}

fn command_of(handler: &Value) -> Option<&str> {
    let is_for_sh = ["", "command"].contains(&json::text(&handler["type"])) && handler["shell"] != "powershell";
    handler["command"].as_str().filter(|command| is_for_sh && !command.trim().is_empty())
}

/// Whether the test's session is sure to meet the hook's event and matcher.
fn is_set_off(hook: &Hook, backend: BackendName) -> bool {
    let matches = |name: &str| match hook.matcher.as_deref() {
        None | Some("" | "*") => true,
        Some(matcher) => matcher.split('|').any(|part| part.trim() == name),
    };
    match hook.event.as_str() {
        _ if hook.handler.get("if").is_some() || hook.handler["async"] == true => false,
        "SessionStart" => matches("startup"),
        "UserPromptSubmit" => true,
        "PreToolUse" => matches("Bash") || (matches("Write") && backend != BackendName::Codex),
        _ => false,
    }
}
