//! Reads the items that are one file each in a pack: commands, subagents and rule files.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};

use super::scan::{Decoded, Scan, drop_keys, refuse_credentials, whole_file};
use super::{agent, command};
use crate::adapter::pages::RuleFiles;
use crate::config::parse_toml;
use crate::files::{Blob, RelPath};
use crate::install::unmanaged::Spot;
use crate::originals::{Place, Role};
use crate::pack::header::quote_loose_description;
use crate::pack::{Definition, Header, Kind, Substance, file_safe};
use crate::slot::{Part, hashes_of};
use crate::{render, text};

pub type Values = Map<String, Value>;

/// A file as its harness reads it.
pub struct Page {
    /// From its path, with a `:` for each folder.
    pub name: String,
    pub values: Values,
    pub body: String,
}

/// A page in the pack's form.
pub enum Form {
    /// The harness reads pages as a pack has them.
    AsWritten,
    /// With the keys that it had to lose.
    Rewritten(Page, Vec<String>),
}

pub fn add(scan: &mut Scan, spot: &Spot) -> Result<()> {
    let (adapter, name) = (spot.adapter, spot.name.as_str());
    let file = match spot.kind {
        Kind::Command => adapter.commands.as_ref().map(|commands| &commands.file),
        Kind::Agent => adapter.agents.as_ref().map(|agents| &agents.file),
        _ => None,
    };
    let (written, blob) = scan.read(spot)?;
    refuse_credentials(&written)?;
    let (text, page) = match file.and_then(|file| file.text_key.as_deref()) {
        Some(key) => (written.clone(), read_toml(&written, key, name)?),
        None => read_markdown(written, name)?,
    };
    let decoded = decode(spot, page, text, &blob)?;
    scan.add(spot, Role::Adopted, vec![whole_file(spot.file.clone(), blob.hashes.lf)], vec![decoded]);
    Ok(())
}

/// Adds a command or a subagent that is an entry of a settings file.
pub fn add_entry(scan: &mut Scan, spot: &Spot, entry: &Value) -> Result<()> {
    let Some(table) = spot.adapter.import.table_of(spot.kind) else { return Ok(()) };
    let written = entry.to_string();
    refuse_credentials(&written)?;
    let special = spot.adapter.mcp.as_ref().and_then(|mcp| mcp.variables.special.as_deref());
    if let Some(special) = special {
        let is_filled_in =
            regex::bytes::RegexBuilder::new(special).unicode(false).build()?.is_match(written.as_bytes());
        ensure!(!is_filled_in, "{} fills it in from a file or a variable", spot.adapter.title);
    }
    let name = Vec::from_iter(spot.name.split(['/', ':']).map(file_safe));
    ensure!(name.iter().all(|part| !part.is_empty()), "its name has no letter or digit");
    let values = entry.as_object().context("it is not an object")?.clone();
    let page = Page::from_table(values, &table.text_key, &name.join(":"))?;
    let text = render::markdown(&page.values, &page.body);
    let decoded = decode(spot, page, text, &Blob::in_memory(Vec::new()))?;

    let part = Some(Part::Key(vec![table.key.clone(), spot.name.clone()]));
    let place = Place { file: spot.file.clone(), part, sha256: Some(hashes_of(entry).lf), value: None };
    scan.add(spot, Role::Kept, vec![place], vec![decoded]);
    Ok(())
}

/// `text` is the page as it was written, and `blob` gives the pack's file its mode.
fn decode(spot: &Spot, page: Page, text: String, blob: &Blob) -> Result<Decoded> {
    let adapter = spot.adapter;
    let name = if spot.kind == Kind::Agent { agent::name(&page)? } else { page.name.clone() };
    let form = match (spot.kind, &spot.adapter.agents, adapter.rules.as_ref().and_then(|rules| rules.files.as_ref())) {
        (Kind::Agent, Some(agents), _) => agent::decode(spot.adapter, agents, page, &name)?,
        (Kind::Rule, _, Some(files)) => decode_rule(files, page),
        _ => command::decode(spot.adapter.commands.as_ref(), page),
    };
    let (text, dropped) = match form {
        Form::AsWritten => (text, Vec::new()),
        Form::Rewritten(page, dropped) => (render::markdown(&page.values, &page.body), dropped),
    };
    // Where the page has no values, its text may itself start with what looks like a header.
    Header::parse("it", text.as_bytes())?;

    let folder = match spot.kind {
        Kind::Agent => "agents",
        Kind::Rule => "rules",
        _ => "commands",
    };
    let path = RelPath::try_from(format!("{folder}/{}.md", name.replace(':', "/")))?.to_string();
    let item =
        Definition { kind: spot.kind, name, path, substance: Substance::Page(Arc::new(blob.rewritten(text.into()))) };
    Ok(Decoded { item, dropped })
}

fn read_toml(written: &str, text_key: &str, name: &str) -> Result<Page> {
    let values: Values = parse_toml("it", written.as_bytes())
        .map_err(|fault| anyhow::anyhow!("it is not valid TOML in line {}: {}", fault.position().0, fault.message))?;
    Page::from_table(values, text_key, name)
}

/// Also returns the text, mended as a pack's would be.
pub fn read_markdown(written: String, name: &str) -> Result<(String, Page)> {
    let (text, header) = match Header::parse("it", written.as_bytes()) {
        Ok(header) => (written, header),
        Err(_) => {
            let mended = quote_loose_description(&written).unwrap_or(written);
            let header =
                Header::parse("it", mended.as_bytes()).map_err(|fault| anyhow::anyhow!("{}", fault.message))?;
            (mended, header)
        }
    };
    let mut values = header.to_json();
    values.retain(|_, value| !value.is_null());
    let body = text::without_bom(&text[header.text.len()..]).to_owned();
    Ok((text, Page { name: name.into(), values, body }))
}

impl Page {
    fn from_table(mut values: Values, text_key: &str, name: &str) -> Result<Self> {
        let body = values.shift_remove(text_key);
        let body = body.as_ref().and_then(Value::as_str).with_context(|| format!("it has no `{text_key}`"))?;
        Ok(Self { name: name.into(), values, body: body.into() })
    }
}

fn decode_rule(files: &RuleFiles, mut page: Page) -> Form {
    if files.without_globs.is_empty() && !files.joins_globs {
        return Form::AsWritten;
    }
    let is_always = files.without_globs.iter().all(|(key, value)| page.values.get(key) == Some(value));
    let globs = render::globs_of(&page.values);
    page.values.retain(|key, _| *key != files.globs_key && !files.without_globs.contains_key(key));
    let dropped = drop_keys(&mut page.values, |key| key == "description");
    if !is_always && globs.is_empty() {
        page.values.insert("alwaysApply".into(), false.into());
    } else if !is_always {
        page.values.insert("paths".into(), globs.into());
    }
    Form::Rewritten(page, dropped)
}
