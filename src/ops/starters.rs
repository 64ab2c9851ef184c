//! What `init` and `new` write: the first version of a pack or of one of its parts, from the templates in `templates/new`.

use std::io::Write;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};

use crate::embedded;
use crate::error::hinted;
use crate::files::{self, SharedText, shown};
use crate::pack::{self, SPEC_FILE};
use crate::slot::{Created, Document, Edit, Part, Syntax};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum ItemKind {
    Command,
    Agent,
    Rule,
    Hook,
    Mcp,
}

/// What became of a file.
pub enum Written {
    Created(Utf8PathBuf),
    Updated(Utf8PathBuf),
}

/// Gathers what is to be written, so that nothing is written if any of it exists already.
#[derive(Default)]
pub struct Starters {
    files: Vec<(Utf8PathBuf, String)>,
    entries: Vec<Entry>,
}

/// A hook or a server, in a JSON file that may hold others.
struct Entry {
    file: Utf8PathBuf,
    part: Part,
    value: Value,
}

impl Starters {
    pub fn add_file(&mut self, path: Utf8PathBuf, text: String) -> Result<()> {
        if path.symlink_metadata().is_ok() {
            return Err(exists_already(shown(&path)));
        }
        self.files.push((path, text));
        Ok(())
    }

    /// Adds a file from its template, with `name` filled in.
    pub fn add_template(&mut self, path: Utf8PathBuf, template: &str, name: &str) -> Result<()> {
        let template = embedded::TEMPLATES.get_file(format!("new/{template}")).and_then(|file| file.contents_utf8());
        self.add_file(path, template.context("a template is missing")?.replace("NAME", name))
    }

    /// Adds an item to the plain collection in the folder `pack`.
    pub fn add_item(&mut self, pack: &Utf8Path, kind: ItemKind, name: &str) -> Result<()> {
        match kind {
            ItemKind::Command => self.add_template(pack.join(format!("commands/{name}.md")), "command.md", name)?,
            ItemKind::Agent => self.add_template(pack.join(format!("agents/{name}.md")), "agent.md", name)?,
            ItemKind::Rule => self.add_template(pack.join(format!("rules/{name}.md")), "rule.md", name)?,
            ItemKind::Hook => {
                self.add_template(pack.join(format!("hooks/{name}.sh")), "hook.sh", name)?;
                self.entries.push(Entry::hook(pack, name)?);
            }
            ItemKind::Mcp => self.entries.push(Entry::server(pack, name)?),
        }
        // Without a manifest or a `pack.toml`, `commands` is just a folder.
        let spec = pack.join(SPEC_FILE);
        if !pack::has_manifest(pack) && !spec.exists() && self.files.iter().all(|(path, _)| *path != spec) {
            self.add_template(spec, "plain.toml", name)?;
        }
        Ok(())
    }

    pub fn write(self) -> Result<Vec<Written>> {
        let mut written = Vec::new();
        for (path, text) in self.files {
            fs_err::create_dir_all(path.parent().unwrap_or(&path))?;
            fs_err::File::create_new(&path)?.write_all(text.as_bytes())?;
            written.push(Written::Created(path));
        }
        for entry in self.entries {
            let existed = entry.file.exists();
            files::edit(&entry.file, |text| entry.added_to(text))?;
            written.push(if existed { Written::Updated(entry.file) } else { Written::Created(entry.file) });
        }
        Ok(written)
    }
}

impl Entry {
    fn hook(pack: &Utf8Path, name: &str) -> Result<Self> {
        let file = pack.join("hooks/hooks.json");
        let is_an_event = |key: &str| key.starts_with(|c: char| c.is_ascii_uppercase());
        let (list, _) = place_in(&file, "hooks", "SessionStart", is_an_event)?;
        let command = format!("sh \"${{CLAUDE_PLUGIN_ROOT}}/hooks/{name}.sh\"");
        let value = json!({ "hooks": [{ "type": "command", "command": command }] });
        Self { file, part: Part::Element { list, id: name.into() }, value }.checked()
    }

    fn server(pack: &Utf8Path, name: &str) -> Result<Self> {
        let file = pack.join(".mcp.json");
        let (keys, is_taken) = place_in(&file, "mcpServers", name, |_| true)?;
        if is_taken {
            return Err(exists_already(&format!("the server `{name}`")));
        }
        let value = json!({ "type": "http", "url": "https://example.org/mcp" });
        Self { file, part: Part::Key(keys), value }.checked()
    }

    /// Fails now if the file cannot take the entry.
    fn checked(self) -> Result<Self> {
        self.added_to(&read(&self.file)?)?;
        Ok(self)
    }

    /// The file's text with the entry, and with every other byte as it was.
    fn added_to(&self, text: &str) -> Result<String> {
        let edit = Edit { part: &self.part, old: None, new: Some(&self.value), created: Created::default() };
        let edited = Document::parse(Syntax::Json, Some(text.into())).and_then(|document| document.edited(&[edit]));
        Ok(edited.with_context(|| format!("cannot add to {}", shown(&self.file)))?.unwrap_or_default())
    }
}

/// The keys that lead to `key` in a plugin's file, and whether that has a value already.
///
/// The entries lie under `wrapper`, unless the file has them at its top. Adding the wrapper to such a file would hide
/// them all. `is_an_entry` tells their keys from others.
fn place_in(file: &Utf8Path, wrapper: &str, key: &str, is_an_entry: fn(&str) -> bool) -> Result<(Vec<String>, bool)> {
    let text = read(file)?;
    let json = crate::text::without_bom(&text).trim();
    let top: serde_json::Map<String, Value> = serde_json::from_str(if json.is_empty() { "{}" } else { json })
        .with_context(|| format!("cannot add to {}", shown(file)))?;
    if !top.contains_key(wrapper) && top.keys().any(|own| is_an_entry(own)) {
        return Ok((vec![key.into()], top.contains_key(key)));
    }
    let is_taken = top.get(wrapper).is_some_and(|entries| entries.get(key).is_some());
    Ok((vec![wrapper.into(), key.into()], is_taken))
}

/// A file that does not exist is empty.
fn read(file: &Utf8Path) -> Result<String> {
    Ok(SharedText::read(&files::resolve(file)?)?.text.unwrap_or_default())
}

fn exists_already(what: &str) -> anyhow::Error {
    hinted(format!("{what} exists already"), "edit it, or choose another name")
}
