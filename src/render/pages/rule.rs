//! A rule in each harness: a rule file of its own, or a section of an instruction file.

use std::sync::Arc;

use anyhow::Result;

use super::imported::ImportedRules;
use super::instructions::{self, Destination, own_files};
use super::{ItemPage, Values};
use crate::adapter::pages::RuleFiles;
use crate::files::Blob;
use crate::pack::{Item, Kind, split_globs};
use crate::render::references::References;
use crate::render::{Output, Placed, Scene};
use crate::slot::{Anchor, Content, Part, Slot};
use crate::{json, text};

/// The keys that say when a rule holds, in the layouts that people publish.
const GLOB_KEYS: [&str; 3] = ["paths", "globs", "applyTo"];
const ALWAYS_KEY: &str = "alwaysApply";
/// The bytes that the comments around a section take, besides its name.
const COMMENT_BYTES: usize = 48;

const COMMENT_START: &str =
    "<!-- Follow this rule. It is a comment only so that a harness with its own copy skips it.\n\n";
const COMMENT_END: &str = "-->";

/// How a section holds its rule.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Text,
    /// For a file that is also read by a harness which has the rule's original, and skips comments.
    Comment,
    /// For a file that is also read by a harness which has the rule's original, where no comment would hide the rule from it.
    Pointer,
}

/// When a rule holds.
enum When {
    Always,
    /// While the model works on a file that matches one of these.
    Files(Vec<String>),
    /// When the model finds that its description fits.
    Relevant,
}

pub fn place_all(scene: Scene, rules: &[(&Item, &Arc<Blob>)], output: &mut Output) -> Result<()> {
    let mut writer = Writer {
        scene,
        destination: instructions::destination(scene.adapter, scene.setting)?,
        // Several harnesses may share a section, so what it names lies in no harness's folder.
        references: References::new(scene, Anchor::Scope)?,
        imported: ImportedRules::of(scene)?,
        uses_destination: false,
    };
    // A team's own instructions come first, and so are the last to lack room.
    let mut rules = rules.to_vec();
    rules.sort_by_key(|(item, _)| !writer.imported.is_an_instruction_file(&item.own_name));
    for (item, blob) in rules {
        writer.place(item, blob, output)?;
    }
    writer.finish(output)
}

/// Writes the rules of one pack.
struct Writer<'a> {
    scene: Scene<'a>,
    destination: Option<Destination>,
    references: References<'a>,
    imported: ImportedRules,
    /// Whether some rule reaches the harness only if it reads the destination.
    uses_destination: bool,
}

impl Writer<'_> {
    fn place(&mut self, item: &Item, blob: &Arc<Blob>, output: &mut Output) -> Result<()> {
        let (scene, rule) = (self.scene, &item.own_name);
        if self.imported.is_read_by(rule, &scene.adapter.name) {
            return Ok(());
        }
        let mut destination = None;
        if !self.imported.has_rule_file_in(rule, &scene.adapter.name) {
            destination = self.destination.as_mut();
        }
        if let Some(destination) = &destination {
            self.uses_destination = true;
            if self.imported.is_text_of(rule, &destination.real) {
                return Ok(());
            }
        }

        let page = ItemPage::read(scene, item, blob, &mut self.references)?;
        page.lose_other_keys(&[&["name", "description", ALWAYS_KEY], &GLOB_KEYS[..]].concat(), output);
        let when = when(&page);
        let mut slots = Vec::new();
        if let Some(destination) = destination {
            let form = form(&self.imported, rule, destination);
            slots.push(section(scene, &page, &when, form, destination, &mut self.references, output)?);
        }
        // A section only points to a rule for some files, which a rule file of the harness's own loads by itself.
        if let Some(files) = scene.adapter.rules.as_ref().and_then(|rules| own_files(rules, scene.setting.scope))
            && (slots.is_empty() || matches!(when, When::Files(_)))
        {
            slots.extend(rule_file(files, &page, &when, &mut self.references)?.slots);
        }

        if slots.is_empty() {
            let scope = scene.setting.scope.name();
            output.lose(item, format!("it is left out, since there is no place for rules in {scope} scope"));
        } else {
            let sources = slots.iter().map(|(slot, _)| (slot.clone(), item.path.clone())).collect();
            output.items.push(Placed { sources, ..Placed::new(Kind::Rule, &item.name, slots) });
        }
        Ok(())
    }

    /// Adds what makes the harness read the destination, and the files that the rules refer to.
    fn finish(self, output: &mut Output) -> Result<()> {
        if self.uses_destination
            && let Some((slot, content)) = self.destination.and_then(|destination| destination.helper)
        {
            if let Some(Part::Key(_)) = slot.part.as_deref() {
                let title = &self.scene.adapter.title;
                output.notes.push(format!("{title} reads the rules only once you trust the project in it"));
            }
            output.items.push(Placed::new(Kind::Files, "rules", vec![(slot, content)]));
        }
        self.references.finish(output)
    }
}

fn form(imported: &ImportedRules, rule: &str, destination: &Destination) -> Form {
    if imported.a_comment_avoids_doubling(rule, &destination.real) {
        Form::Comment
    } else if imported.would_double(rule, &destination.real) {
        Form::Pointer
    } else {
        Form::Text
    }
}

fn when(page: &ItemPage) -> When {
    let globs = globs_of(&page.values);
    let always = page.header.switch(ALWAYS_KEY);
    if always == Some(true) || globs.iter().any(|glob| glob == "**" || glob == "**/*") {
        When::Always
    } else if !globs.is_empty() {
        When::Files(globs)
    } else if always == Some(false) {
        When::Relevant
    } else {
        When::Always
    }
}

/// The globs in a rule's header.
pub fn globs_of(values: &Values) -> Vec<String> {
    let mut globs = Vec::new();
    for value in GLOB_KEYS.iter().filter_map(|key| values.get(*key)) {
        globs.extend(json::one_or_many(value).iter().flat_map(|text| split_globs(json::text(text))));
    }
    globs
}

fn rule_file(files: &RuleFiles, page: &ItemPage, when: &When, references: &mut References) -> Result<Placed> {
    let mut values = Values::new();
    if let Some(description) = page.text("description")
        && files.file.takes("description")
    {
        values.insert("description".into(), description.into());
    }
    let mut body = page.body.clone();
    match when {
        When::Files(globs) => {
            let globs = if files.joins_globs { globs.join(",").into() } else { globs.clone().into() };
            values.insert(files.globs_key.clone(), globs);
        }
        When::Always => values.extend(files.without_globs.clone()),
        When::Relevant => {
            values.extend(files.without_globs.clone());
            body = pointer(page, when, references)? + "\n";
        }
    }
    page.place(&files.file, &page.item.name, values, &body)
}

fn section(
    scene: Scene,
    page: &ItemPage,
    when: &When,
    form: Form,
    destination: &mut Destination,
    references: &mut References,
    output: &mut Output,
) -> Result<(Slot, Content)> {
    let name = text::squeeze(&format!("{}:{}", scene.plugin(page.item).name, page.item.name)).replace("--", "-");
    let size = |text: &str| text.len() + 2 * name.len() + COMMENT_BYTES;
    let in_form = |text: &str| match form {
        Form::Text | Form::Pointer => text.to_owned(),
        Form::Comment => format!("{COMMENT_START}{}\n{COMMENT_END}", text.trim()),
    };
    let text = if !matches!(when, When::Always) {
        pointer(page, when, references)?
    } else {
        let has_room = size(&in_form(&page.body)) <= destination.room;
        let ends_the_comment = form == Form::Comment && page.body.contains(COMMENT_END);
        let instead = "so the model is told to read the rule's own file";
        if !has_room && form != Form::Pointer {
            output.lose(page.item, format!("its instruction file would be cut off, {instead}"));
        }
        if ends_the_comment || form == Form::Pointer {
            output.lose(page.item, format!("another harness would get it twice, {instead}"));
        }
        if form == Form::Pointer {
            let path = references.bring(&page.item.path)?;
            format!("Unless you were given the rule `{}`, read `{path}` now, and follow it.", page.item.name)
        } else if has_room && !ends_the_comment {
            // A rule's own text must not end its section, or begin another.
            page.body.replace("<!-- gstack:", "<!-- gstack ")
        } else {
            pointer(page, when, references)?
        }
    };
    let text = in_form(&text);
    destination.room = destination.room.saturating_sub(size(&text));
    Ok((Slot::part(destination.file.clone(), Part::Section(name)), Content::section(&text)))
}

/// One line that says when to read the rule, and where it is.
fn pointer(page: &ItemPage, when: &When, references: &mut References) -> Result<String> {
    let path = references.bring(&page.item.path)?;
    Ok(match when {
        When::Always => format!("Read `{path}` now, and follow it."),
        When::Files(globs) => {
            format!("Before you work on a file that matches `{}`, read and follow `{path}`.", globs.join("` or `"))
        }
        When::Relevant => {
            format!("Read and follow `{path}` where this applies: {}", text::squeeze(&page.description()))
        }
    })
}
