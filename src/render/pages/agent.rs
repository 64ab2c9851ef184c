//! A subagent in each harness: its own kind of subagent, or a role for `gstack spawn` where that could not hold its limits.

use std::sync::{Arc, LazyLock};

use anyhow::Result;
use regex::bytes::Regex;
use serde_json::Value;

use super::tools::{self, Tools};
use super::{ItemPage, SkillFolders, Values, markdown, name_beside_skills, slug};
use crate::adapter::pages::{Agents, Limits};
use crate::config::Scope;
use crate::pack::{ENTRY_FILE, Kind};
use crate::render::{Output, Placed, Scene, plain};
use crate::text::{self, regex};

/// The model that means the lead's own, which every harness takes by default.
const SAME_MODEL: &str = "inherit";
/// The keys that are translated for each harness, and never just copied.
const TRANSLATED: [&str; 3] = ["name", "description", "model"];

pub fn place(scene: Scene, page: &ItemPage, skills: &SkillFolders, output: &mut Output) -> Result<Placed> {
    let tools = Tools::of(page);
    match &scene.adapter.agents {
        Some(agents) if can_hold(agents, page, tools.as_ref()) => {
            as_subagent(scene, agents, page, tools.as_ref(), output)
        }
        _ => as_role(scene, page, tools.as_ref(), skills, output),
    }
}

/// Whether the harness's own kind of subagent keeps all the limits of this one.
fn can_hold(agents: &Agents, page: &ItemPage, tools: Option<&Tools>) -> bool {
    // A hook in the header may be a guard, and a subagent without it could do more.
    if page.values.contains_key("hooks") && !agents.file.takes("hooks") {
        return false;
    }
    match (&agents.limits, tools) {
        (Limits::None, Some(_)) => false,
        (Limits::ReadOnlySwitch(_), Some(tools)) => tools.only_reads(),
        _ => true,
    }
}

fn as_subagent(
    scene: Scene,
    agents: &Agents,
    page: &ItemPage,
    tools: Option<&Tools>,
    output: &mut Output,
) -> Result<Placed> {
    if agents.need_confirming && scene.setting.scope == Scope::Project {
        output.notes.push(format!("{} offers a project's subagents once you confirm them there", scene.adapter.title));
    }
    let is_as_written = matches!(agents.limits, Limits::AsWritten);
    let name = if is_as_written { page.item.name.replace(':', "-") } else { slug(&page.item.name) };
    let mut values =
        Values::from_iter([("name".into(), name.clone().into()), ("description".into(), page.description().into())]);
    let is_copied = |key: &str| agents.file.takes(key) && !TRANSLATED.contains(&key);
    values.extend(page.kept_values(is_copied, &[&TRANSLATED[..], &tools::KEYS].concat(), output));

    match page.text("model") {
        Some(model) if agents.models.iter().any(|start| model.starts_with(start)) => {
            values.insert("model".into(), model.into());
        }
        Some(model) if model != SAME_MODEL => {
            output.lose(page.item, "it runs on the harness's own model, not the one that it names");
        }
        _ => {}
    }
    if let Some(tools) = tools {
        values.extend(limits(scene, agents, page, tools, output));
    }
    let body = if agents.reads_inputs { without_inputs(&page.body) } else { page.body.clone() };
    // Some harnesses refuse a subagent with no instructions.
    let body = if body.trim().is_empty() { page.description() } else { body };
    page.place(&agents.file, &name, values, &body)
}

/// The keys that hold a subagent to its tools. A tool that the harness does not know is left out, never let through.
fn limits(scene: Scene, agents: &Agents, page: &ItemPage, tools: &Tools, output: &mut Output) -> Values {
    let only_plans = page.text("permissionMode") == Some("plan") && !agents.file.takes("permissionMode");
    let (key, value, known): (&str, Value, Vec<&str>) = match &agents.limits {
        Limits::AsWritten if only_plans || page.header.switch("readonly") == Some(true) => {
            let reading: Vec<_> = tools::READING.into_iter().filter(|tool| tools.allows(tool)).collect();
            ("tools", reading.join(", ").into(), reading)
        }
        // A command's spelling of the key does not hold a subagent there.
        Limits::AsWritten if page.values.contains_key("disallowed-tools") => {
            return Values::from_iter([("disallowedTools".into(), tools.denied.join(", ").into())]);
        }
        Limits::AsWritten | Limits::None => return Values::new(),
        Limits::ReadOnlySwitch(switch) => (switch, true.into(), tools::READING.into()),
        Limits::ToolList => {
            // No harness lets a subagent start another.
            let known: Vec<_> = scene.adapter.tools.iter().filter(|(tool, _)| *tool != "Agent").collect();
            let own_names = known.iter().filter(|(tool, _)| tools.allows(tool)).map(|(_, own)| own.as_str());
            ("tools", own_names.collect(), known.iter().map(|(tool, _)| tool.as_str()).collect())
        }
        Limits::Permissions(grants) => {
            let mut permissions = Values::from_iter([("*".into(), "deny".into())]);
            for (tool, grant) in grants.iter().filter(|(tool, _)| tools.allows(tool)) {
                match grants.iter().find(|(other, others_grant)| *others_grant == grant && tools.denies(other)) {
                    Some((denied, _)) => {
                        output.lose(page.item, format!("it does not get `{tool}`, which would give it `{denied}` too"))
                    }
                    None => permissions.extend(grant.clone()),
                }
            }
            ("permission", permissions.into(), grants.keys().map(String::as_str).collect())
        }
    };
    for tool in tools.beyond(&known) {
        output.lose(page.item, format!("it does not get {tool}"));
    }
    Values::from_iter([(key.into(), value)])
}

/// Some harnesses take `${WORD}` for an input of the subagent. This writes it in another way that means the same to a shell.
fn without_inputs(body: &str) -> String {
    static INPUT: LazyLock<Regex> = LazyLock::new(|| regex(r"\$\{\w+\}"));
    let plain = |found: regex::bytes::Match| {
        let word = &body[found.start() + 2..found.end() - 1];
        let joins_the_next = body[found.end()..].starts_with(|c: char| c.is_alphanumeric() || c == '_');
        (found.range(), if joins_the_next { format!("${{{word}:-}}") } else { format!("${word}") })
    };
    text::replace_ranges(body, INPUT.find_iter(body.as_bytes()).map(plain).collect())
}

/// A skill that tells the lead how to start the role beside it. `gstack spawn` holds every role to reading.
fn as_role(
    scene: Scene,
    page: &ItemPage,
    tools: Option<&Tools>,
    skills: &SkillFolders,
    output: &mut Output,
) -> Result<Placed> {
    let name = name_beside_skills(scene, page.item, slug(&page.item.name), skills, output);
    page.lose_other_keys(&[&TRANSLATED[..], &tools::KEYS].concat(), output);
    if page.text("model").is_some_and(|model| model != SAME_MODEL) {
        output.lose(page.item, "it runs on the model of its role, not the one that it names");
    }
    let values = page.skill_values(&name);
    let role_file = format!("{name}.md");
    let entry = how_to_start(scene, page, tools, &name, output);
    let file = |body: &str| Arc::new(page.blob.rewritten(markdown(&values, body).into()));
    let files = vec![(ENTRY_FILE, file(&entry)), (role_file.as_str(), file(&page.body))];
    Ok(Placed { kind: Kind::Agent, ..plain::place_skill(scene.adapter, &name, &page.item.path, files)? })
}

/// The text of a role's skill. A package's users may have no gstack, and then only a role with no limits can run.
fn how_to_start(scene: Scene, page: &ItemPage, tools: Option<&Tools>, name: &str, output: &mut Output) -> String {
    let is_package = scene.adapter.package.is_some();
    if is_package && tools.is_none() && !page.values.contains_key("hooks") {
        output.lose(page.item, "it is a skill, which the main agent hands to a subagent or follows itself");
        return format!(
            "`{name}.md` in this skill's folder describes a subagent. If you can start one, give it that file and a brief. \
             Otherwise read the file, and follow it yourself for this work.\n"
        );
    }
    if !tools.is_some_and(Tools::only_reads) {
        output.lose(page.item, "it runs through `gstack spawn`, which lets it only read");
    }
    let mut text = format!(
        "Hand this work to the `{name}` subagent. In the shell, outside any sandbox, run:\n\n\
         `gstack spawn --role THIS_SKILLS_FOLDER/{name}.md --text 'BRIEF'`\n\n\
         It sees only the brief and the project, and it only reads. Make any change that its report proposes yourself.\n"
    );
    if is_package {
        output.lose(page.item, "it needs gstack, since nothing else here holds it to its limits");
        text += "\nIf `gstack` is not installed, do not play the role yourself. Tell the user that it needs gstack.\n";
    }
    text
}
