//! Writes MCP servers in a harness's shape and its syntax for variables.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use regex::bytes::{Regex, RegexBuilder};
use serde_json::{Map, Value, json};

use super::NO_PLACE;
use super::launch::{DATA_HOME, Launcher, plain_name, restore_execute_bit};
use super::server::{Connection, Program, Server, Values};
use super::shell::quote;
use super::text::{self, OPTION_VARIABLE, Piece, Text};
use crate::adapter::runnable::{Defaults, Mcp, Transport};
use crate::config::Scope;
use crate::pack::{Body, Item, Kind};
use crate::render::{Output, Placed};
use crate::slot::{Content, Part, Slot};

const NO_SH: &str = "needs `sh`, which is not on PATH; on Windows, add the `bin` folder of Git for Windows to PATH";

type Entry = Map<String, Value>;

pub fn place(launcher: &Launcher, items: &[&Item], output: &mut Output) -> Result<Vec<Placed>> {
    let scene = launcher.scene;
    let mut placed = Vec::new();
    for item in items {
        let Body::McpServer(source) = &item.body else { continue };
        let Some(mcp) = &scene.adapter.mcp else {
            output.lose(item, NO_PLACE);
            continue;
        };
        let name = plain_name(&item.name);
        let mut writer = Writer::new(launcher, mcp, &name)?;
        let entry = match Server::read(source).and_then(|server| writer.entry(&server)) {
            Ok(entry) => entry,
            Err(reason) => {
                output.lose(item, format!("it is left out, since {reason}"));
                continue;
            }
        };
        for loss in writer.losses {
            output.lose(item, loss);
        }
        let part = Part::Key(vec![mcp.key.clone(), name.clone()]);
        let file = scene.adapter.servers_file(mcp, scene.setting.scope, scene.setting.places)?;
        let mut slots = vec![(Slot::part(file, part), Content::value(entry.into()))];
        if let Some(body) = &writer.script {
            slots.push(launcher.script(&writer.script_name, body)?);
            let lacks_sh = scene.setting.places.is_some_and(|places| !places.environment.has_program("sh"));
            if lacks_sh && scene.adapter.package.is_none() {
                output.notes.push(format!("the MCP server {name} {NO_SH}"));
            }
        }
        placed.push(Placed::new(Kind::Mcp, &item.name, slots));
        if scene.setting.scope == Scope::Project {
            output.notes.extend(mcp.project_note.clone());
        }
    }
    Ok(placed)
}

/// Where a text stands in an entry.
#[derive(Clone, Copy, PartialEq)]
enum Field {
    /// In `env` or `headers`.
    Values,
    Other,
}

/// Writes one server's entry. Its errors say why the harness cannot have the server.
struct Writer<'a> {
    launcher: &'a Launcher<'a>,
    mcp: &'a Mcp,
    /// Finds text that the harness would expand or run.
    special: Option<Regex>,
    script_name: String,
    /// What starts a program that the harness could not start as the plugin means it.
    script: Option<String>,
    losses: Vec<String>,
}

impl<'a> Writer<'a> {
    fn new(launcher: &'a Launcher, mcp: &'a Mcp, name: &str) -> Result<Self> {
        let special = mcp.variables.special.as_ref().map(|pattern| RegexBuilder::new(pattern).unicode(false).build());
        let special = special.transpose().with_context(|| launcher.scene.adapter.shown("adapter.toml"))?;
        Ok(Self { launcher, mcp, special, script_name: format!("server-{name}.sh"), script: None, losses: Vec::new() })
    }

    fn entry(&mut self, server: &Server) -> Result<Entry, String> {
        let mut entry = match &server.connection {
            Connection::Local(program) => self.local(program)?,
            Connection::Remote { transport, url, headers } => self.remote(*transport, url, headers)?,
        };
        for (key, value) in &server.others {
            if self.mcp.is_native && text::PROVIDED.iter().all(|(name, _)| !value.to_string().contains(name)) {
                entry.entry(key).or_insert_with(|| value.clone());
            } else {
                self.losses.push(format!("`{key}` has no effect"));
            }
        }
        for name in &server.withheld {
            self.losses.push(format!("the secret in `{name}` is not written, so set that variable"));
        }
        for name in server.variables().iter().filter(|name| name.starts_with(OPTION_VARIABLE)) {
            self.losses.push(format!("nothing asks for the plugin's option, so set the variable `{name}`"));
        }
        Ok(entry)
    }

    /// The keys that every entry with this transport has.
    fn new_entry(&self, transport: Transport) -> Result<Entry, String> {
        self.mcp.transports.get(&transport).cloned().ok_or_else(|| {
            format!("the harness lacks the transport `{}`", format!("{transport:?}").to_ascii_lowercase())
        })
    }

    fn local(&mut self, program: &Program) -> Result<Entry, String> {
        let mut entry = self.new_entry(Transport::Stdio)?;
        let mut start = self.direct_start(program).unwrap_or_else(|| self.scripted_start(program));
        if self.mcp.name("args") != "command" {
            entry.insert("command".into(), start.words.remove(0).into());
        }
        entry.insert(self.mcp.name("args").into(), start.words.into());
        if !start.env.is_empty() {
            entry.insert(self.mcp.name("env").into(), start.env.into());
        }
        if let Some(keys) = &self.mcp.variables.keys
            && !start.inherited.is_empty()
        {
            entry.insert(keys.env.clone(), start.inherited.into());
        }
        if let Some(package) = &self.launcher.scene.adapter.package
            && self.script.is_some()
        {
            entry.extend(package.server_keys.clone());
            self.losses.extend(package.server_loss.clone());
        }
        Ok(entry)
    }

    /// `None` if the harness cannot express all of it.
    fn direct_start(&self, program: &Program) -> Option<Start> {
        if program.folder.is_some() {
            return None;
        }
        let words = program.words.iter().map(|word| self.spell(word, Field::Other));
        let mut start = Start { words: words.collect::<Option<_>>()?, ..Start::default() };
        for (name, value) in &program.env {
            if self.mcp.variables.keys.is_some() && only_variable(&value.0) == Some(name) {
                start.inherited.push(name.clone());
            } else {
                start.env.insert(name.clone(), self.spell(value, Field::Values)?.into());
            }
        }
        Some(start)
    }

    fn scripted_start(&mut self, program: &Program) -> Start {
        let mut body = restore_execute_bit(&program.words[0]);
        if let Some(folder) = &program.folder {
            body += &format!("cd {} || exit\n", folder.for_shell());
        }
        let env = program.env.iter().map(|(name, value)| format!("{}={}", quote(name), value.for_shell()));
        let words: Vec<_> = env.chain(program.words.iter().map(Text::for_shell)).collect();
        self.script = Some(format!("{body}exec env {}", words.join(" ")));

        let command = format!("exec sh {}", self.launcher.locate_for_server(&self.script_name));
        let mut start = Start { words: vec!["sh".into(), "-c".into(), command], ..Start::default() };
        self.pass_on_variables(program, &mut start);
        start
    }

    /// Gives a script the user's variables that its program needs, where the harness would hold them back.
    fn pass_on_variables(&mut self, program: &Program, start: &mut Start) {
        let names: BTreeSet<_> = program.variables().into_iter().filter(|name| !text::is_provided(name)).collect();
        let variables = &self.mcp.variables;
        for name in names {
            match (&variables.syntax, variables.must_be_named) {
                (Some(_), false) => {}
                (Some(syntax), true) => {
                    start.env.insert(name.into(), syntax.replace("NAME", name).into());
                }
                (None, true) => start.inherited.push(name.into()),
                (None, false) => self.losses.push(format!("the harness may not pass on the variable `{name}`")),
            }
        }
        if variables.syntax.is_none() && variables.must_be_named {
            start.inherited.push(DATA_HOME.into());
        }
    }

    fn remote(&mut self, transport: Transport, url: &Text, headers: &Values) -> Result<Entry, String> {
        let mut entry = self.new_entry(transport)?;
        let url_key = if transport == Transport::Http { self.mcp.name("url") } else { "url" };
        entry.insert(url_key.into(), self.spell_or_default(url, Field::Other, "`url`")?.into());
        for (name, value) in headers {
            if let Some(keys) = &self.mcp.variables.keys {
                if let Some(variable) = only_variable(&value.0) {
                    entry.entry(&keys.headers).or_insert_with(|| json!({}))[name] = variable.as_str().into();
                    continue;
                }
                if let Some(variable) = bearer_variable(name, value) {
                    entry.insert(keys.bearer.clone(), variable.as_str().into());
                    continue;
                }
            }
            let value = self.spell_or_default(value, Field::Values, &format!("the header `{name}`"))?;
            if !value.is_empty() {
                entry.entry(self.mcp.name("headers")).or_insert_with(|| json!({}))[name] = value.into();
            }
        }
        Ok(entry)
    }

    /// The text in the harness's syntax, if that can express it.
    fn spell(&self, text: &Text, field: Field) -> Option<String> {
        let variables = &self.mcp.variables;
        let mut spelled = String::new();
        for piece in &text.0 {
            match piece {
                Piece::Literal(literal) if self.is_special(literal) => return None,
                Piece::Literal(literal) => spelled.push_str(literal),
                Piece::Variable { name, .. } if text::is_provided(name) => return None,
                Piece::Variable { .. } if variables.only_in_values && field != Field::Values => return None,
                Piece::Variable { name, default } => {
                    let inner = match (default, variables.defaults) {
                        (None, _) => name.clone(),
                        (Some(default), Defaults::Empty) if default.0.is_empty() => name.clone(),
                        (Some(default), Defaults::Any) if default.variables().is_empty() => {
                            format!("{name}:-{}", self.spell(default, field)?)
                        }
                        _ => return None,
                    };
                    spelled.push_str(&variables.syntax.as_ref()?.replace("NAME", &inner));
                }
            }
        }
        Some(spelled)
    }

    fn is_special(&self, literal: &str) -> bool {
        self.special.as_ref().is_some_and(|special| special.is_match(literal.as_bytes()))
    }

    /// No script can stand between a harness and a remote server, so a default is the last resort there.
    fn spell_or_default(&mut self, text: &Text, field: Field, what: &str) -> Result<String, String> {
        if let Some(spelled) = self.spell(text, field) {
            return Ok(spelled);
        }
        let mut with_defaults = Vec::new();
        for piece in &text.0 {
            match piece {
                Piece::Variable { name, default: Some(default) } => {
                    self.losses.push(format!("the variable `{name}` has no effect, and its default is used"));
                    with_defaults.extend(default.0.iter().cloned());
                }
                other => with_defaults.push(other.clone()),
            }
        }
        // Two pieces of text could join into something that the harness expands.
        let with_defaults = Text::parse(&Text(with_defaults).to_string());
        self.spell(&with_defaults, field).ok_or_else(|| format!("the harness cannot express {what}"))
    }
}

/// How an entry starts a program.
#[derive(Default)]
struct Start {
    words: Vec<String>,
    env: Entry,
    /// The variables to pass on by name.
    inherited: Vec<String>,
}

/// The name of the user's variable that is the whole text.
fn only_variable(pieces: &[Piece]) -> Option<&String> {
    let [Piece::Variable { name, default }] = pieces else { return None };
    let has_default = default.as_ref().is_some_and(|default| !default.0.is_empty());
    if has_default || text::is_provided(name) { None } else { Some(name) }
}

fn bearer_variable<'a>(header: &str, value: &'a Text) -> Option<&'a String> {
    match value.0.split_first()? {
        (Piece::Literal(scheme), rest) if scheme == "Bearer " && header.eq_ignore_ascii_case("authorization") => {
            only_variable(rest)
        }
        _ => None,
    }
}
