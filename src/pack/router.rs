//! Loads a router pack: one entry file that routes to playbooks, skills and roles.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::Result;
use camino::Utf8Path;

use super::select::{Globs, Selection};
use super::walk::Unusable;
use super::{
    Content, ENTRY_FILE, Header, LoadOptions, Pack, PackSpec, Patched, SPEC_FILE, is_valid_name, load_file, markdown,
    private, walk,
};
use crate::config::parse_toml;
use crate::diagnostic::{Diagnostic, Source, fault};
use crate::files::{self, Blob, join, shown};
use crate::{embedded, text};

pub struct RouterPack {
    pub name: String,
    /// The path of the entry file.
    pub router: String,
    /// By path in the pack.
    pub files: BTreeMap<String, RouterFile>,
}

pub struct RouterFile {
    /// As it is shown to the user.
    pub name: String,
    pub blob: Arc<Blob>,
    pub part: Part,
    pub is_template: bool,
    /// The text of a Markdown file or a template, as written.
    pub source: Option<Arc<Source>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Router,
    Playbook,
    Skill,
    Role,
    Principle,
    Other,
}

impl Part {
    fn of(path: &str, router: &str) -> Self {
        match files::split(path) {
            _ if path == router => Self::Router,
            (_, name) if name.eq_ignore_ascii_case(ENTRY_FILE) => Self::Skill,
            _ if !markdown::is_markdown(path) => Self::Other,
            (folder, _) if folder.eq_ignore_ascii_case("playbooks") => Self::Playbook,
            (folder, _) if folder.eq_ignore_ascii_case("roles") => Self::Role,
            (folder, _) if folder.eq_ignore_ascii_case("principles") => Self::Principle,
            _ => Self::Other,
        }
    }
}

impl RouterPack {
    /// The files of one kind, each with its name and its path.
    pub fn parts(&self, part: Part) -> impl Iterator<Item = (&str, &str, &RouterFile)> {
        let of_kind = self.files.iter().filter(move |(_, file)| file.part == part);
        of_kind.map(|(path, file)| (Utf8Path::new(path).file_stem().unwrap_or(path), path.as_str(), file))
    }
}

/// Files by their path in the pack, each with the name that it is shown by.
#[derive(Default)]
struct Layers {
    files: BTreeMap<String, (String, Arc<Blob>)>,
    unusable: Vec<Unusable>,
    notes: Vec<String>,
}

impl Layers {
    /// Lays a folder's files over those already there, whatever their letter case.
    fn add(&mut self, root: &Utf8Path, options: &LoadOptions) -> Result<()> {
        let mut contents = walk::everything(root, options)?;
        // Dot-files belong to the repository or an editor, not to the workflow.
        let is_visible = |path: &str| !path.split('/').any(|part| part.starts_with('.'));
        self.unusable.extend(contents.unusable.into_iter().filter(|unusable| is_visible(&unusable.path)));
        contents.files.retain(|found| is_visible(&found.path));
        contents.private.retain(|(path, _)| files::below(root.as_str(), path.as_str()).is_some_and(is_visible));
        self.notes.extend(private::notes(root, contents.private));
        let threads = walk::threads_for(&contents.files);
        let below: HashMap<_, _> = self.files.keys().map(|path| (text::fold_path(path), path.clone())).collect();
        for (path, loaded) in threads.map(contents.files, |found| (found.path.clone(), load_file(found, options.cache)))
        {
            let name = shown(join(root.as_str(), &path).as_str().into()).to_owned();
            let path = below.get(&text::fold_path(&path)).cloned().unwrap_or(path);
            match loaded {
                Ok(blob) => drop(self.files.insert(path, (name, blob))),
                Err(fault) => self.unusable.push(Unusable { path, fault }),
            }
        }
        Ok(())
    }
}

/// One of the built-in pack's own files.
pub fn built_in_text(path: &str) -> Option<String> {
    embedded::CONTENT.get_file(path)?.contents_utf8().map(String::from)
}

pub fn load_built_in(options: &LoadOptions, patched: &Patched) -> Result<Pack> {
    let file = |(path, bytes): (&str, &'static [u8])| {
        (path.to_owned(), (format!("g/{path}"), Arc::new(Blob::in_memory(bytes))))
    };
    let mut layers =
        Layers { files: embedded::files(&embedded::CONTENT).into_iter().map(file).collect(), ..Layers::default() };
    for (path, text) in &patched.files {
        layers.files.insert(path.clone(), (format!("g/{path}"), Arc::new(Blob::in_memory(text.clone().into_bytes()))));
    }
    if let Some(additions) = options.additions.filter(|folder| folder.is_dir()) {
        layers.add(additions, options)?;
    }
    let (name, blob) = &layers.files[SPEC_FILE];
    let spec = parse_toml(name, &blob.bytes()?)?;
    assemble(name.clone(), layers, spec, options)
}

pub fn load_folder(root: &Utf8Path, spec: PackSpec, options: &LoadOptions) -> Result<Pack> {
    let mut layers = Layers::default();
    layers.add(root, options)?;
    assemble(shown(&root.join(SPEC_FILE)).into(), layers, spec, options)
}

fn assemble(spec_name: String, mut layers: Layers, spec: PackSpec, options: &LoadOptions) -> Result<Pack> {
    let invalid = |message: String| Diagnostic::of_file(fault::INVALID_CONFIG, &spec_name, message);
    let name = options.name.or(spec.name.as_deref()).ok_or_else(|| invalid("a router pack needs a `name`".into()))?;
    if !is_valid_name(name) {
        return Err(invalid(format!("name: `{name}` cannot name a skill"))
            .help("use 1 to 64 lower-case letters, digits and single hyphens")
            .into());
    }
    let router = spec.router.as_deref().unwrap_or_default();
    let skipped = Selection { only: Vec::new(), skip: spec.skip.clone() }.filter()?;
    layers.files.retain(|path, _| {
        path == router || !(path == SPEC_FILE || path.eq_ignore_ascii_case("README.md") || skipped.skips(path, path))
    });
    layers.unusable.retain(|Unusable { path, .. }| path == router || !skipped.skips(path, path));
    if !layers.files.contains_key(router) {
        if let Some(unusable) = layers.unusable.iter().find(|unusable| unusable.path == router) {
            return Err(unusable.fault.clone().into());
        }
        return Err(invalid(format!("router: the pack has no file `{router}`"))
            .help("name the entry file by its path from pack.toml")
            .into());
    }

    let templates = Globs::new(spec.templates.iter().map(String::as_str))?;
    let mut faults: Vec<_> = layers.unusable.into_iter().map(|unusable| unusable.fault).collect();
    let mut files = BTreeMap::new();
    for (path, (shown_name, blob)) in layers.files {
        let part = Part::of(&path, router);
        let is_template = part != Part::Role && !templates.of_path(&path).is_empty();
        let must_be_text = is_template || part != Part::Other;
        let mut source = None;
        if must_be_text || markdown::is_markdown(&path) {
            match read_text(&shown_name, &blob.bytes()?, part, is_template) {
                Ok(text) => source = Some(text),
                Err(fault) if must_be_text => faults.push(fault),
                // Any other page is copied as it is.
                Err(_) => {}
            }
        }
        files.insert(path, RouterFile { name: shown_name, blob, part, is_template, source });
    }
    let is_misnamed = |path: &str| {
        let stem = [".txt", ".markdown", ".mdx"].iter().find_map(|extension| path.strip_suffix(extension));
        stem.is_some_and(|stem| matches!(Part::of(&format!("{stem}.md"), router), Part::Playbook | Part::Role))
    };
    let misnamed = files.iter().filter(|(path, _)| is_misnamed(path));
    layers.notes.extend(misnamed.map(|(_, file)| format!("{} is only copied: end its name in .md", file.name)));
    let pack = RouterPack { name: name.into(), router: router.into(), files };
    Ok(Pack {
        content: Content::Router(pack),
        faults,
        notes: layers.notes,
        rules: spec.rules,
        harnesses: spec.harnesses,
    })
}

fn read_text(name: &str, bytes: &[u8], part: Part, is_template: bool) -> Result<Arc<Source>, Diagnostic> {
    let text = Diagnostic::decode(fault::UNUSABLE_FILE, name, bytes)?;
    // A template's header is read once it is rendered.
    if part != Part::Other && !is_template {
        Header::parse(name, bytes)?;
    }
    Ok(Source::new(name, text))
}
