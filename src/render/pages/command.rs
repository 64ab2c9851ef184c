//! A command in each harness: its own kind of command, or a skill that only the user starts.

use std::sync::{Arc, LazyLock};

use anyhow::Result;
use regex::bytes::Regex;

use super::arguments::with_arguments;
use super::{ItemPage, SkillFolders, markdown, name_beside_skills, slug};
use crate::adapter::pages::Commands;
use crate::pack::header::HIDE_KEY;
use crate::pack::{ENTRY_FILE, Header, Kind};
use crate::render::translate::Translator;
use crate::render::{Output, Placed, Scene, plain};
use crate::text::{self, regex};

/// A command's keys that keep it from using some tools.
const LIMIT_KEYS: [&str; 2] = ["disallowed-tools", "disallowedTools"];

/// `None` for a command that the harness cannot have.
pub fn place(scene: Scene, page: &ItemPage, skills: &SkillFolders, output: &mut Output) -> Result<Option<Placed>> {
    let commands = scene.adapter.commands.as_ref();
    let holds = |key: &str| commands.is_some_and(|commands| commands.file.takes(key));
    if let Some(key) = LIMIT_KEYS.iter().find(|key| page.values.contains_key(**key) && !holds(key)) {
        output.lose(page.item, format!("it is left out, since `{key}` would not limit it"));
        return Ok(None);
    }
    let placed = match commands {
        Some(commands) => as_command(scene, commands, page, skills, output)?,
        None => as_skill(scene, page, skills, output)?,
    };
    Ok(Some(placed))
}

fn as_command(
    scene: Scene,
    commands: &Commands,
    page: &ItemPage,
    skills: &SkillFolders,
    output: &mut Output,
) -> Result<Placed> {
    let name = name_beside_skills(scene, page.item, page.item.name.clone(), skills, output);
    // Only the user starts a command, wherever the harness has commands of its own.
    let mut values = page.kept_values(|key| commands.file.takes(key), &["name", HIDE_KEY], output);
    if commands.file.text_key.is_some() {
        values.insert("description".into(), text::squeeze(&page.description()).into());
    }
    if commands.runs_allowed_commands {
        return page.place(&commands.file, &name, values, &page.body);
    }
    let mut body = with_commands_as_steps(page, output);
    for (acted_on, escaped) in &commands.escapes {
        body = body.replace(acted_on, escaped);
    }
    let body = with_arguments(&body, page, Some(commands), output);
    page.place(&commands.file, &name, values, &body)
}

fn as_skill(scene: Scene, page: &ItemPage, skills: &SkillFolders, output: &mut Output) -> Result<Placed> {
    let name = name_beside_skills(scene, page.item, slug(&page.item.name), skills, output);
    let mut values = page.skill_values(&name);
    let takes = |key: &str| key == "argument-hint" && scene.adapter.header.keys.iter().any(|own| own == key);
    values.extend(page.kept_values(takes, &["name", "description", HIDE_KEY], output));
    values.insert(HIDE_KEY.into(), true.into());

    let body = with_arguments(&with_commands_as_steps(page, output), page, None, output);
    let text = markdown(&values, &body);
    let facts = Header::parse(&page.item.path, text.as_bytes())?.facts();
    let mut files = vec![(ENTRY_FILE, Arc::new(page.blob.rewritten(text.into())))];
    Translator::new(scene.adapter, scene.setting.adapters).take(&name, &facts, &mut files)?;
    Ok(Placed { kind: Kind::Command, ..plain::place_skill(scene.adapter, &name, &page.item.path, files)? })
}

/// Turns each `` !`command` ``, and each block whose fence ends in `!`, into a step for the model.
/// The harness's own permissions then cover it.
fn with_commands_as_steps(page: &ItemPage, output: &mut Output) -> String {
    static SHELL: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)(?:^|\s)(!(`[^`\n]+`))"));
    let mut steps = Vec::new();
    if page.body.contains("!`") {
        for found in SHELL.captures_iter(page.body.as_bytes()) {
            if let (Some(whole), Some(command)) = (found.get(1), found.get(2)) {
                let step = format!("(run {} first, and use its output here)", &page.body[command.range()]);
                steps.push((whole.range(), step));
            }
        }
    }
    for (at, fence) in page.body.match_indices("```!") {
        let (indent, end) = (page.body[..at].rsplit('\n').next().unwrap_or_default(), at + fence.len());
        if indent.trim().is_empty() && page.body[end..].starts_with(['\r', '\n']) {
            steps.push((at..end, format!("Run this first, and use its output here:\n\n{indent}```sh")));
        }
    }
    if !steps.is_empty() {
        output.lose(page.item, "the model is asked to run the shell commands in its text");
    }
    text::replace_ranges(&page.body, steps)
}
