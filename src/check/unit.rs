//! What a rule looks at: one skill folder as it would be installed, or the file of a plugin's other items.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::Result;

use super::cost::Cost;
use super::document::Document;
use super::names::Names;
use super::reach::Links;
use crate::adapter::{Adapter, Adapters, Quirk};
use crate::diagnostic::Source;
use crate::files::{self, Blob, below, join, split};
use crate::limits;
use crate::pack::markdown::{self, Link};
use crate::pack::{Body, Collection, ENTRY_FILE, Header, Hook, Item, Kind, Part, RouterPack, Skill};
use crate::render::{Page, Rendered, RouterRenderer};
use crate::text::fold_path;

pub struct Unit<'a> {
    pub subject: Subject<'a>,
    pub adapters: &'a Adapters,
    /// Its Markdown files, sorted by path.
    pub documents: Vec<Document>,
    /// Its other text files, by path.
    pub others: Vec<(&'a str, Page)>,
    /// Each file's path, by the form that it has on a disk that ignores letter case.
    folded: OnceCell<HashMap<String, String>>,
    links: OnceCell<Arc<Links>>,
    /// Every file, by the path that links are written against.
    pub files: BTreeMap<String, &'a Arc<Blob>>,
}

pub enum Subject<'a> {
    /// A skill of a plain collection.
    Skill { collection: &'a Collection, skill: &'a Skill, names: &'a Names<'a> },
    /// The items that one file defines: a command, a subagent or a rule, or some hooks and servers.
    Items { collection: &'a Collection, items: Vec<&'a Item>, names: &'a Names<'a> },
    /// What a collection has in no skill or item, such as its manifests.
    Layout(&'a Collection),
    /// A router pack as it renders for one harness.
    Router(Box<Router<'a>>),
}

pub struct Router<'a> {
    pub pack: &'a RouterPack,
    pub adapter: &'a Adapter,
    /// Whether every page could be rendered.
    pub is_whole: bool,
    pub cost: Cost,
}

pub struct RelativeLink<'a> {
    pub document: &'a Document,
    pub link: &'a Link,
    /// Decoded. It is empty for a link within the document.
    pub path: String,
    pub anchor: Option<String>,
}

/// Where a path leads once the pack is installed.
pub enum Destination<'a> {
    File(String, &'a Arc<Blob>),
    Folder(String),
    Nothing,
}

impl<'a> Unit<'a> {
    fn empty(subject: Subject<'a>, adapters: &'a Adapters) -> Self {
        let (documents, others, folded, links, files) = Default::default();
        Self { subject, adapters, documents, others, folded, links, files }
    }

    pub fn of_layout(collection: &'a Collection, adapters: &'a Adapters) -> Self {
        Self::empty(Subject::Layout(collection), adapters)
    }

    /// The file is read again, since loading may have mended it, and a finding has to point at what is saved.
    pub fn of_items(
        collection: &'a Collection,
        items: Vec<&'a Item>,
        names: &'a Names<'a>,
        adapters: &'a Adapters,
    ) -> Result<Self> {
        let (first, mut unit) = (items[0], Self::empty(Subject::Items { collection, items, names }, adapters));
        let (path, name) = (collection.root.join(&first.path), split(&first.path).1);
        let bytes = files::read_bounded(&path, limits::FILE_BYTES)?;
        let page = Page::literal(Source::new(files::shown(&path), String::from_utf8_lossy(&bytes)));
        match &first.body {
            Body::Command(blob) | Body::Agent(blob) | Body::Rule(blob) if !name.ends_with(".json") => {
                let header = page.header().ok();
                unit.documents.push(Document::new(name, Part::Other, page, header));
                unit.files.insert(name.into(), blob);
            }
            _ => unit.others.push((name, page)),
        }
        Ok(unit)
    }

    pub fn of_skill(
        collection: &'a Collection,
        skill: &'a Skill,
        names: &'a Names<'a>,
        adapters: &'a Adapters,
    ) -> Result<Self> {
        let (mut documents, mut others) = (Vec::new(), Vec::new());
        for (path, blob) in &skill.files {
            let bytes = blob.bytes()?;
            if !markdown::is_markdown(path) {
                others.extend(as_text(collection.shown(skill, path), bytes).map(|page| (path.as_str(), page)));
                continue;
            }
            let page = Page::literal(Source::new(collection.shown(skill, path), String::from_utf8_lossy(&bytes)));
            documents.push(match path.as_str() {
                ENTRY_FILE => {
                    let header = if skill.header.is_some() { page.header().ok() } else { None };
                    Document::new(path, Part::Router, page, header)
                }
                _ => Document::new(path, Part::Other, page, None),
            });
        }
        let files = skill.files.iter().map(|(path, blob)| (path.clone(), blob)).collect();
        Ok(Self { documents, others, files, ..Self::empty(Subject::Skill { collection, skill, names }, adapters) })
    }

    pub fn of_router(
        pack: &'a RouterPack,
        renderer: &RouterRenderer,
        rendered: &'a Rendered,
        adapter: &'a Adapter,
        adapters: &'a Adapters,
    ) -> Self {
        let document = |(path, page): (&String, &Page)| {
            let part = pack.files[path].part;
            Document::new(path, part, page.clone(), if part == Part::Other { None } else { page.header().ok() })
        };
        let documents = rendered.pages.iter().filter(|(path, _)| markdown::is_markdown(path)).map(document).collect();
        let folder = join(&adapter.paths.skills, &pack.name);
        let installed =
            rendered.output.files().filter_map(|(path, blob)| Some((below(&folder, path)?.to_owned(), blob)));
        let mut files: BTreeMap<_, _> = installed.collect();
        for (path, file) in &pack.files {
            let blob = files.remove(&renderer.installed_path(path)).unwrap_or(&file.blob);
            files.insert(path.clone(), blob);
        }
        let is_whole = pack
            .files
            .iter()
            .all(|(path, file)| rendered.pages.contains_key(path) || (!file.is_template && file.part == Part::Other));
        let subject = Subject::Router(Box::new(Router { pack, adapter, is_whole, cost: Cost::default() }));
        let others = pack.files.iter().filter(|(path, _)| !markdown::is_markdown(path));
        let others = others
            .filter_map(|(path, file)| Some((path.as_str(), as_text(file.name.clone(), file.blob.bytes().ok()?)?)))
            .collect();
        let mut unit = Self { documents, others, files, ..Self::empty(subject, adapters) };
        let cost = Cost::of_router(&unit, pack, adapter, &rendered.output);
        if let Subject::Router(router) = &mut unit.subject {
            router.cost = cost;
        }
        unit
    }

    pub fn router(&self) -> Option<&Router<'a>> {
        if let Subject::Router(router) = &self.subject { Some(router) } else { None }
    }

    pub fn skill(&self) -> Option<&'a Skill> {
        if let Subject::Skill { skill, .. } = &self.subject { Some(skill) } else { None }
    }

    pub fn layout(&self) -> Option<&'a Collection> {
        if let Subject::Layout(collection) = self.subject { Some(collection) } else { None }
    }

    pub fn collection(&self) -> Option<&'a Collection> {
        match self.subject {
            Subject::Skill { collection, .. } | Subject::Items { collection, .. } | Subject::Layout(collection) => {
                Some(collection)
            }
            Subject::Router(_) => None,
        }
    }

    pub fn names(&self) -> Option<&'a Names<'a>> {
        if let Subject::Skill { names, .. } | Subject::Items { names, .. } = self.subject { Some(names) } else { None }
    }

    fn items(&self) -> &[&'a Item] {
        if let Subject::Items { items, .. } = &self.subject { items } else { &[] }
    }

    /// The command, subagent or rule whose page this is.
    pub fn page_item(&self) -> Option<&'a Item> {
        if self.documents.is_empty() { None } else { self.items().first().copied() }
    }

    pub fn page_kind(&self) -> Option<Kind> {
        self.page_item().map(Item::kind)
    }

    /// Whether it is a subagent in the format of `*.agent.md`, whose tools and models have other names.
    pub fn has_foreign_names(&self) -> bool {
        self.page_item().is_some_and(|item| item.path.ends_with(".agent.md"))
    }

    /// Whether it is a skill that its repository offers as a form to fill in, with a placeholder for its name.
    pub fn is_a_form(&self) -> bool {
        let (Some(_), Some((entry, header))) = (self.skill(), self.entry()) else { return false };
        header.text.contains("{{") && entry.slice(&header.span("name")).contains("{{")
    }

    /// The folder of the plugin that it belongs to.
    pub fn plugin_folder(&self) -> Option<&'a str> {
        let plugin = match self.skill() {
            Some(skill) => skill.plugin?,
            None => self.items().first()?.plugin,
        };
        Some(&self.collection()?.plugins[plugin].folder)
    }

    /// Its hooks and servers, each with the file that defines it.
    pub fn runnable_items(&self) -> impl Iterator<Item = (&Page, &'a Item)> {
        let items = self.items().iter().filter(|item| matches!(item.body, Body::Hook(_) | Body::McpServer(_)));
        items.filter_map(|item| Some((&self.others.first()?.1, *item)))
    }

    pub fn hooks(&self) -> impl Iterator<Item = (&Page, &'a Hook)> {
        self.runnable_items()
            .filter_map(|(file, item)| if let Body::Hook(hook) = &item.body { Some((file, hook)) } else { None })
    }

    /// The file of a skill or a router that a harness loads, if its header is readable.
    pub fn entry(&self) -> Option<(&Document, &Header)> {
        let entry = match &self.subject {
            Subject::Skill { .. } => self.document(ENTRY_FILE)?,
            Subject::Router(router) => self.document(&router.pack.router)?,
            Subject::Items { .. } | Subject::Layout(_) => return None,
        };
        Some((entry, entry.header.as_ref()?))
    }

    /// The page whose header a harness reads: the entry file, or the page of a command or a subagent.
    pub fn own_header(&self) -> Option<(&Document, &Header)> {
        match self.page_kind() {
            Some(Kind::Command | Kind::Agent) => Some((&self.documents[0], self.documents[0].header.as_ref()?)),
            _ => self.entry(),
        }
    }

    pub fn links(&self, pack: &RouterPack) -> &Arc<Links> {
        self.links.get_or_init(|| Links::of(self, &pack.router).into())
    }

    /// Each text file with its path.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &Page)> {
        let documents = self.documents.iter().map(|document| (document.path.as_str(), &document.page));
        documents.chain(self.others.iter().map(|(path, page)| (*path, page)))
    }

    pub fn relative_links(&self) -> Vec<RelativeLink<'_>> {
        let mut links = Vec::new();
        for document in &self.documents {
            for link in &document.outline.links {
                if let Some((path, anchor)) = link.relative() {
                    links.push(RelativeLink { document, link, path, anchor });
                }
            }
        }
        links
    }

    pub fn in_any_case(&self, path: &str) -> Option<&str> {
        let files = self.folded.get_or_init(|| self.files.keys().map(|path| (fold_path(path), path.clone())).collect());
        files.get(&fold_path(path)).map(String::as_str)
    }

    /// The names of the harnesses with a quirk, for a message.
    pub fn harnesses_with(&self, quirk: Quirk) -> String {
        let titles: Vec<_> = self
            .adapters
            .iter()
            .filter(|adapter| adapter.quirks.contains(&quirk))
            .map(|adapter| adapter.title.as_str())
            .collect();
        titles.join(", ")
    }

    pub fn parts(&self, part: Part) -> impl Iterator<Item = &Document> {
        self.documents.iter().filter(move |document| document.part == part)
    }

    pub fn document(&self, path: &str) -> Option<&Document> {
        self.documents.binary_search_by(|document| document.path.as_str().cmp(path)).ok().map(|at| &self.documents[at])
    }

    /// Follows `target` from a folder of this unit. In a collection it may lead into another skill.
    pub fn follow(&self, folder: &str, target: &str) -> Destination<'a> {
        if let Some(path) = markdown::follow(folder, target) {
            return match self.files.get(&path) {
                Some(blob) => Destination::File(path, blob),
                None if path.is_empty() || self.files_in(&path).next().is_some() => Destination::Folder(path),
                None => Destination::Nothing,
            };
        }
        let Subject::Skill { collection, skill, .. } = &self.subject else { return Destination::Nothing };
        let Some(path) = markdown::follow(&join(&skill.name, folder), target) else { return Destination::Nothing };
        let (name, rest) = path.split_once('/').unwrap_or((&path, ""));
        let Ok(other) = collection.skills.binary_search_by(|skill| skill.name.as_str().cmp(name)) else {
            return Destination::Nothing;
        };
        match collection.skills[other].files.iter().find(|(file, _)| below(rest, file).is_some()) {
            Some((file, blob)) if file == rest => Destination::File(format!("../{path}"), blob),
            Some(_) => Destination::Folder(format!("../{path}")),
            None => Destination::Nothing,
        }
    }

    /// The files of this unit below a folder.
    pub fn files_in(&self, folder: &str) -> impl Iterator<Item = &String> {
        let after = self.files.range(format!("{folder}/")..).map(|(path, _)| path);
        after.take_while(move |path| below(folder, path).is_some())
    }

    /// The files and folders that a document links to, or names in a code span.
    pub fn references(&self, document: &Document) -> Vec<String> {
        let links = document.outline.links.iter().filter_map(Link::relative);
        let mut targets: Vec<String> = links.map(|(path, _)| path).filter(|path| !path.is_empty()).collect();
        for span in &document.outline.code_spans {
            targets.extend(document.slice(span).split_whitespace().filter(|word| word.contains('.')).map(String::from));
        }
        let mut found = Vec::new();
        for target in targets {
            let destination = match self.follow(document.folder(), &target) {
                Destination::Nothing => self.follow("", &target),
                destination => destination,
            };
            match destination {
                Destination::File(path, _) => found.push(path),
                Destination::Folder(path) if self.files_in(&path).next().is_some() => found.push(path),
                _ => {}
            }
        }
        found.sort();
        found.dedup();
        found
    }
}

fn as_text(name: String, bytes: Cow<[u8]>) -> Option<Page> {
    let text = String::from_utf8(bytes.into()).ok().filter(|text| !text.contains('\0'))?;
    Some(Page::literal(Source::new(name, text)))
}
