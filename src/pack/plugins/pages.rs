//! Reads a plugin's items that are Markdown files: commands, subagents and rules.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use camino::Utf8Path;
use serde_json::{Map, Value};

use super::cursor;
use super::manifest::Manifest;
use super::parts::Reader;
use crate::diagnostic::Diagnostic;
use crate::files::{self, Blob, below, join};
use crate::pack::header::{has_buried_header, quote_loose_description};
use crate::pack::names::file_safe;
use crate::pack::skills::header_of;
use crate::pack::walk::{self, Found};
use crate::pack::{Body, Header, Kind, is_about_its_folder, load_entry_file, markdown};
use crate::text;

/// Notepad and TextEdit save `ship.md` as `ship.md.txt`, and file managers hide that ending.
const ADDED_BY_EDITORS: &str = ".txt";

impl Reader<'_> {
    /// Reads the Markdown items of one kind. What a plugin's own manifest lists replaces the folder.
    pub fn read_pages(&mut self, kind: Kind, key: &str) -> Result<()> {
        let spec = self.spec;
        if spec.own.as_ref().is_none_or(|manifest| manifest.value[key].is_null()) {
            self.read_pages_at(kind, &join(&spec.folder, key))?;
        }
        let mut listed = HashSet::new();
        for manifest in spec.manifests() {
            for value in manifest.values(key) {
                match value {
                    Value::String(written) => {
                        if let Some(path) = self.listed_path(manifest, written)?
                            && listed.insert(path.clone())
                        {
                            self.read_pages_at(kind, &path)?;
                        }
                    }
                    Value::Object(commands) if kind == Kind::Command && commands.values().all(Value::is_object) => {
                        self.read_command_map(manifest, commands)?
                    }
                    _ => self.leave_out(
                        &manifest.path,
                        format!("what the manifest's `{key}` gives in place of a path is left out"),
                    ),
                }
            }
        }
        Ok(())
    }

    fn read_pages_at(&mut self, kind: Kind, path: &str) -> Result<()> {
        let (plugin_folder, skill_folders) = (&self.spec.folder, self.skill_folders);
        let is_page = |file: &str| {
            let name = files::split(file).1.trim_end_matches(ADDED_BY_EDITORS);
            let is_markdown = markdown::is_markdown(name) || (kind == Kind::Rule && cursor::is_rule(name));
            let mut above = Utf8Path::new(file).ancestors().map(Utf8Path::as_str);
            let is_in_a_skill =
                above.any(|folder| folder.len() > plugin_folder.len() && skill_folders.contains(folder));
            is_markdown && (file == path || !(is_about_its_folder(name) || is_in_a_skill || name.starts_with('.')))
        };
        for file in self.files(kind, path, is_page)? {
            if file.path.ends_with(ADDED_BY_EDITORS) {
                let note = format!("{} is left out: remove {ADDED_BY_EDITORS} from its name", file.path);
                self.leave_out(&file.path, note);
                continue;
            }
            let inside = if file.path == path { files::split(path).1 } else { below(path, &file.path).unwrap_or(path) };
            let stem = inside.rsplit_once('.').map_or(inside, |(stem, _)| stem);
            let name = match kind {
                Kind::Agent => files::split(stem).1.trim_end_matches(".agent").to_owned(),
                _ => stem.replace('/', ":"),
            };
            let path = file.path.clone();
            if let Err(fault) = self.read_page(kind, &name, file) {
                self.refuse(&name, &path, fault);
            }
        }
        Ok(())
    }

    fn read_page(&mut self, kind: Kind, file_name: &str, file: Found) -> Result<(), Diagnostic> {
        let path = file.path.clone();
        let (blob, facts) = load_entry_file(file, &self.tree.cache)?;
        let real = self.tree.root.join(&path);
        let (blob, facts) = match facts {
            Some(facts) => (blob, facts),
            None => match mended(&blob) {
                Some((page, header)) => (page, header.facts()),
                None => (blob.clone(), header_of(&real, &blob)?.facts()),
            },
        };
        // Without its header, a subagent would have none of the limits that its author gave it.
        if kind == Kind::Agent && facts.name.is_none() && blob.bytes().is_ok_and(|bytes| has_buried_header(&bytes)) {
            self.leave_out(&path, format!("{path} is left out: its header is not at the start of the file"));
            return Ok(());
        }
        let (mut own_name, mut name) = (file_name, file_name.to_owned());
        let body = match kind {
            Kind::Agent => {
                if let Some(claimed) = facts.name.as_deref().filter(|claimed| !file_safe(claimed).is_empty()) {
                    (own_name, name) = (claimed, file_safe(claimed));
                }
                Body::Agent(blob)
            }
            Kind::Rule if cursor::is_rule(&path) => {
                let header = header_of(&real, &blob)?;
                cursor::rule(&header, &body_of(&real, &blob, &header)?, &blob)
            }
            Kind::Rule => Body::Rule(blob),
            _ => Body::Command(blob),
        };
        self.add(own_name, name, &path, body);
        Ok(())
    }

    /// Reads commands that a manifest gives by name, each with a `source` or its `content`, and keys for its header.
    fn read_command_map(&mut self, manifest: &Manifest, commands: &Map<String, Value>) -> Result<()> {
        const KEYS: [(&str, &str); 4] = [
            ("description", "description"),
            ("argumentHint", "argument-hint"),
            ("model", "model"),
            ("allowedTools", "allowed-tools"),
        ];
        for (name, command) in commands {
            let (path, blob) = match (command["source"].as_str(), command["content"].as_str()) {
                (Some(written), None) => {
                    let Some(path) = self.listed_path(manifest, written)? else { continue };
                    // Two commands may have one source.
                    self.seen.remove(&(Kind::Command, path.clone()));
                    let Some(file) = self.files(Kind::Command, &path, |file| file == path)?.pop() else { continue };
                    let blob = load_entry_file(file, &self.tree.cache).map(|(blob, _)| blob);
                    (path, blob)
                }
                (None, Some(content)) => {
                    (manifest.path.clone(), Ok(Arc::new(Blob::in_memory(content.as_bytes().to_vec()))))
                }
                _ => {
                    let what = format!("the command `{name}` needs a `source` or a `content`");
                    self.refuse_json(name, &manifest.path, &what);
                    continue;
                }
            };
            let mut values = Vec::new();
            for (written, key) in KEYS {
                values.extend(command.get(written).map(|value| (key, value.to_string())));
            }
            match blob.and_then(|blob| with_values(&self.tree.root.join(&path), &blob, &values)) {
                Ok(_) if file_safe(name).is_empty() => {
                    self.refuse_json(name, &manifest.path, &format!("`{name}` cannot name a command"))
                }
                Ok(blob) => self.add(name, file_safe(name), &path, Body::Command(blob)),
                Err(fault) => self.refuse(name, &path, fault),
            }
        }
        Ok(())
    }
}

/// The page with its description in quotes, if that makes its header readable.
fn mended(page: &Blob) -> Option<(Arc<Blob>, Header)> {
    let text = quote_loose_description(str::from_utf8(&page.bytes().ok()?).ok()?)?;
    let header = Header::parse("", text.as_bytes()).ok()?;
    Some((Arc::new(page.rewritten(text.into_bytes())), header))
}

/// The page with these keys set in its header, which it gets if it has none.
fn with_values(path: &Utf8Path, page: &Arc<Blob>, values: &[(&str, String)]) -> Result<Arc<Blob>, Diagnostic> {
    let header = header_of(path, page)?;
    if values.is_empty() {
        return Ok(page.clone());
    }
    let text = if header.text.is_empty() {
        format!("---\n{}---\n", values.iter().map(|(key, value)| format!("{key}: {value}\n")).collect::<String>())
    } else {
        header.with_values(values)
    };
    Ok(Arc::new(page.rewritten([text.into_bytes(), body_of(path, page, &header)?].concat())))
}

/// What follows a page's header, with no byte order mark.
fn body_of(path: &Utf8Path, page: &Blob, header: &Header) -> Result<Vec<u8>, Diagnostic> {
    let bytes = page.bytes().map_err(|error| walk::unusable(path, &std::io::Error::other(error)))?;
    let body = &bytes[header.text.len()..];
    Ok(body.strip_prefix(text::BOM.as_bytes()).unwrap_or(body).into())
}
