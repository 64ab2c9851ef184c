//! Translates the items that are one Markdown page: commands, subagents and rules.

mod agent;
mod arguments;
mod command;
mod finder;
mod imported;
mod instructions;
mod rule;
mod tools;

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
pub use rule::globs_of;
use serde_json::{Map, Value};

use super::references::{Place, References};
use super::{Output, Placed, Runs, Scene};
use crate::adapter::pages::PageFile;
use crate::files::{Blob, Digest, RelPath, join, shown};
use crate::pack::{Body, Header, Item, Kind};
use crate::slot::{Content, Slot};
use crate::{error, text};

/// The longest description that gstack makes up for an item that has none.
const DESCRIPTION_BYTES: usize = 200;
/// Where a description is cut when its item becomes a skill, since harnesses limit a skill's.
const SKILL_DESCRIPTION_BYTES: usize = 1000;
/// Harnesses ignore these keys in another letter case, which would let a subagent do more than its author meant.
const LIMITING_KEYS: [&str; 5] = ["tools", "disallowedTools", "disallowed-tools", "readonly", "permissionMode"];

pub fn place(scene: Scene, references: &mut References, output: &mut Output) -> Result<()> {
    // Most packs have only skills, and may have thousands of them.
    if scene.collection.items.is_empty() {
        return Ok(());
    }
    let mut rules = Vec::new();
    let mut skills: SkillFolders = output.skill_folders().map(|folder| folder.installed.clone()).collect();
    for item in &scene.collection.items {
        let placed = match &item.body {
            Body::Command(blob) => {
                command::place(scene, &ItemPage::read(scene, item, blob, references)?, &skills, output)?
            }
            Body::Agent(blob) => {
                Some(agent::place(scene, &ItemPage::read(scene, item, blob, references)?, &skills, output)?)
            }
            Body::Rule(blob) => {
                rules.push((item, blob));
                None
            }
            Body::McpServer(_) | Body::Hook(_) => None,
        };
        if let Some(placed) = placed {
            skills.extend(placed.skill_folder.as_ref().map(|folder| folder.installed.clone()));
            output.items.push(placed);
        }
    }
    if !rules.is_empty() {
        rule::place_all(scene, &rules, output)?;
    }
    Ok(())
}

type Values = Map<String, Value>;
/// The folders of the skills that are placed so far.
type SkillFolders = HashSet<String>;

/// An item's file, with its references pointing at where things are installed.
struct ItemPage<'a> {
    item: &'a Item,
    blob: &'a Arc<Blob>,
    header: Header,
    values: Values,
    body: String,
}

impl<'a> ItemPage<'a> {
    fn read(scene: Scene, item: &'a Item, blob: &'a Arc<Blob>, references: &mut References) -> Result<Self> {
        let path = scene.collection.root.join(&item.path);
        let place = Place { source: &item.path, plugin: Some(item.plugin), skill: None, installed_in: None };
        let rewritten = references.rewritten(blob, &place)?;
        let bytes = rewritten.bytes()?;
        let text = error::require_text(shown(&path), &bytes)?;
        let header = Header::parse(shown(&path), &bytes)?.with_letter_case_of(&LIMITING_KEYS);
        let mut values = header.to_json();
        values.retain(|_, value| !value.is_null());
        // People write `[file]` for a hint, which YAML reads as a list.
        if let Some(hint) = values.get_mut("argument-hint").filter(|hint| !hint.is_string()) {
            *hint = header.text[header.span("argument-hint")].into();
        }
        Ok(Self { item, blob, body: text::without_bom(&text[header.text.len()..]).into(), values, header })
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.values.get(key)?.as_str().filter(|text| !text.trim().is_empty())
    }

    /// The description in its header, or else the first line of its text.
    fn description(&self) -> String {
        if let Some(description) = self.text("description") {
            return description.into();
        }
        let first_line =
            self.body.lines().map(|line| line.trim_start_matches('#').trim()).find(|line| !line.is_empty());
        text::cut(first_line.unwrap_or(&self.item.name), DESCRIPTION_BYTES)
    }

    /// The header that it starts with when it becomes the skill `name`.
    fn skill_values(&self, name: &str) -> Values {
        let description = text::cut(&text::squeeze(&self.description()), SKILL_DESCRIPTION_BYTES);
        Values::from_iter([("name".into(), name.into()), ("description".into(), description.into())])
    }

    /// Reports each key of its header as a loss, unless it is among the `handled`.
    fn lose_other_keys(&self, handled: &[&str], output: &mut Output) {
        self.kept_values(|_| false, handled, output);
    }

    /// The values that `takes` accepts. Each other key is a loss, unless it is among the `handled`.
    fn kept_values(&self, takes: impl Fn(&str) -> bool, handled: &[&str], output: &mut Output) -> Values {
        let mut kept = Values::new();
        for (key, value) in &self.values {
            if takes(key) {
                kept.insert(key.clone(), value.clone());
            } else if !handled.contains(&key.as_str()) {
                output.lose(self.item, format!("`{key}` has no effect"));
            }
        }
        kept
    }

    /// The item as a file of the harness's own, with these values and this text.
    fn place(&self, file: &PageFile, name: &str, mut values: Values, body: &str) -> Result<Placed> {
        values.extend(file.always.clone());
        let runs = runs_of_header(self.item.kind(), name, &values, self.blob.hashes.lf);
        let text = match &file.text_key {
            Some(key) => {
                values.insert(key.clone(), text::clean(body).into());
                let is_json = file.path(name).ends_with(".json");
                if is_json { format!("{:#}\n", Value::Object(values)) } else { toml::to_string(&values)? }
            }
            None if values == self.values => self.header.repaired() + body,
            None => markdown(&values, body),
        };
        let path = RelPath::try_from(file.path(name)).map_err(|invalid| {
            let message =
                format!("the {} `{}` cannot be installed: {invalid}", self.item.kind().noun(), self.item.name);
            error::hinted(
                message,
                format!("give it another name with `gstack add PACK --rename {}=NEW`", self.item.name),
            )
        })?;
        let slot = Slot::whole(path);
        let content = Content::File(Arc::new(self.blob.rewritten(text.into())));
        Ok(Placed { runs, ..Placed::new(self.item.kind(), name, vec![(slot, content)]) })
    }
}

/// A page with a header that every YAML parser reads the same way.
pub fn markdown(values: &Values, body: &str) -> String {
    if values.is_empty() {
        return body.into();
    }
    let mut text = String::from("---\n");
    for (key, value) in values {
        text += &header_line(key, value);
        text += "\n";
    }
    text + "---\n" + body
}

/// A key with its value as JSON, which is YAML too.
pub fn header_line(key: &str, value: &Value) -> String {
    let is_plain = key.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    if is_plain { format!("{key}: {value}") } else { format!("{}: {value}", text::quoted(key)) }
}

/// What a header would run or allow unasked, which needs consent as a hook does.
pub fn runs_of_header(kind: Kind, name: &str, values: &Values, digest: Digest) -> Option<Arc<Runs>> {
    let mut shown = Vec::new();
    for (key, value) in values {
        let skips_prompts = key == "permissionMode" && !["default", "plan"].contains(&crate::json::text(value));
        if key == "hooks" || key == "mcpServers" || skips_prompts {
            shown.push(format!("{key}: {value}"));
        }
    }
    if shown.is_empty() {
        return None;
    }
    Some(Arc::new(Runs { plugin: format!("the {} {name}", kind.noun()), shown, digest }))
}

/// The name as a skill or a subagent may have it: lower-case letters, digits and single hyphens.
pub fn slug(name: &str) -> String {
    let name = name.to_lowercase();
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { Digest::of(name.as_bytes()).short() } else { words.join("-") }
}

/// An item that becomes a skill, or that the harness would confuse with one, cannot have a skill's name.
fn name_beside_skills(scene: Scene, item: &Item, name: String, skills: &SkillFolders, output: &mut Output) -> String {
    let folder = join(&scene.adapter.paths.skills, &name);
    if !skills.contains(&folder) {
        return name;
    }
    let noun = item.kind().noun();
    output.lose(item, format!("a skill has the same name, so `-{noun}` is added to its own"));
    format!("{name}-{noun}")
}
