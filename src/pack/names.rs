//! Gives each skill and item of a collection a name of its own: copies become one, and namesakes get a prefix.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use camino::Utf8Path;

use super::skills::{Candidate, harness_folder, read_header};
use super::{Body, ENTRY_FILE, Item, Kind, Plugin, Skill, is_valid_name, markdown};
use crate::diagnostic::{Diagnostic, Source, fault};
use crate::error::hinted;
use crate::files::{Blob, join, shown};

/// Where a skill exists only in harnesses' folders, a harness with no build of its own gets the first of these.
const COMMON_BUILDS: [&str; 2] = [".agents/skills", ".claude/skills"];
/// The most bytes that the Agent Skills standard allows in a name.
const LONGEST_NAME: usize = 64;

/// A plugin's skill or item that is installed as another plugin's equal one.
#[derive(Clone)]
pub struct Alias {
    pub kind: Kind,
    /// An index into the pack's plugins.
    pub plugin: usize,
    pub own_name: String,
    /// The name that it installs under.
    pub name: String,
    /// The path of the one that is installed.
    path: String,
}

pub struct Names<'a> {
    root: &'a Utf8Path,
    plugins: &'a [Plugin],
    pub aliases: Vec<Alias>,
    pub faults: Vec<Diagnostic>,
    pub notes: Vec<String>,
}

/// A skill or an item, as far as its name goes.
struct Named<'a> {
    kind: Kind,
    plugin: Option<&'a str>,
    own_name: &'a str,
    name: &'a mut String,
    path: &'a str,
}

impl<'a> Names<'a> {
    pub fn new(root: &'a Utf8Path, plugins: &'a [Plugin]) -> Self {
        Self { root, plugins, aliases: Vec::new(), faults: Vec::new(), notes: Vec::new() }
    }

    /// Makes one skill of copies, and of the builds for several harnesses.
    pub fn merge_skills(&mut self, mut candidates: Vec<Candidate>) -> Vec<Candidate> {
        let rank = |candidate: &Candidate| {
            let build = harness_folder(&candidate.skill.folder)
                .map(|folder| COMMON_BUILDS.iter().position(|common| *common == folder).unwrap_or(COMMON_BUILDS.len()));
            (build, candidate.plugins.is_empty(), candidate.is_linked(self.root), candidate.skill.folder.len())
        };
        // Most often they are in this order already, which this sort finds without moving any.
        candidates.sort_unstable_by(|a, b| {
            a.skill.name.cmp(&b.skill.name).then_with(|| (rank(a), &a.skill.folder).cmp(&(rank(b), &b.skill.folder)))
        });
        // Those that stay move to the front, where `start..end` are the ones with the current name.
        let (mut start, mut end) = (0, 0);
        for at in 0..candidates.len() {
            candidates.swap(end, at);
            if candidates[start].skill.name != candidates[end].skill.name {
                start = end;
            }
            let (earlier, rest) = candidates.split_at_mut(end);
            if self.stays_beside(&rest[0], &mut earlier[start..]) {
                end += 1;
            }
        }
        candidates.truncate(end);
        for Candidate { skill, plugins, .. } in &mut candidates {
            if skill.builds.iter().all(|build| build.has_the_files_of(skill)) {
                skill.builds.clear();
            }
            for plugin in plugins.iter().filter(|plugin| Some(**plugin) != skill.plugin) {
                self.add_alias(Kind::Skill, *plugin, &skill.own_name, &skill.folder);
            }
        }
        candidates
    }

    /// Whether a skill is one of its own. Otherwise it is merged into one of its namesakes, or left out.
    fn stays_beside(&mut self, candidate: &Candidate, namesakes: &mut [Candidate]) -> bool {
        let Candidate { skill, plugins, faults, .. } = candidate;
        if is_no_build_of_its_own(skill, namesakes) {
            return false;
        }
        if let [first] = namesakes
            && is_another_build(skill, &first.skill)
        {
            match faults.first() {
                None => first.skill.builds.push(skill.clone()),
                Some(fault) => self.notes.push(format!("the build in {} is left out: {}", skill.folder, fault.message)),
            }
            return false;
        }
        match namesakes.iter_mut().find(|earlier| self.is_same_skill(earlier, candidate)) {
            Some(earlier) => {
                earlier.plugins.extend(plugins);
                false
            }
            None => true,
        }
    }

    fn is_same_skill(&self, a: &Candidate, b: &Candidate) -> bool {
        let mut pages = a.skill.files.iter().filter(|(path, _)| markdown::is_markdown(path));
        a.folder.real == b.folder.real
            || (a.skill.has_the_files_of(&b.skill)
                && (self.share_a_root(a.skill.plugin, b.skill.plugin) || !pages.any(|(_, page)| names_its_root(page))))
    }

    /// Makes one item of equal ones.
    pub fn merge_items(&mut self, items: Vec<Item>) -> Vec<Item> {
        let mut merged: Vec<Item> = Vec::with_capacity(items.len());
        let mut namesakes: HashMap<(Kind, String), Vec<usize>> = HashMap::new();
        for item in items {
            // A hook is named for its plugin, but plugins that share a folder share its hooks too.
            let key = if item.kind() == Kind::Hook { &item.path } else { &item.name };
            let earlier = namesakes.entry((item.kind(), key.clone())).or_default();
            match earlier.iter().map(|at| &merged[*at]).find(|earlier| self.is_same_item(earlier, &item)) {
                Some(same) => self.add_alias(item.kind(), item.plugin, &same.own_name, &same.path),
                None => {
                    earlier.push(merged.len());
                    merged.push(item);
                }
            }
        }
        merged
    }

    fn is_same_item(&self, a: &Item, b: &Item) -> bool {
        let share_a_root = self.share_a_root(Some(a.plugin), Some(b.plugin));
        match (&a.body, &b.body) {
            (Body::Command(a), Body::Command(b))
            | (Body::Agent(a), Body::Agent(b))
            | (Body::Rule(a), Body::Rule(b)) => a.hashes.lf == b.hashes.lf && (share_a_root || !names_its_root(a)),
            (Body::McpServer(a), Body::McpServer(b)) => a == b && (share_a_root || !a.to_string().contains(ROOT_WORD)),
            (Body::Hook(a), Body::Hook(b)) => {
                share_a_root && (&a.event, &a.matcher, &a.handler) == (&b.event, &b.matcher, &b.handler)
            }
            _ => false,
        }
    }

    /// Whether `${CLAUDE_PLUGIN_ROOT}` means the same in both plugins, as far as it means anything.
    fn share_a_root(&self, a: Option<usize>, b: Option<usize>) -> bool {
        let (Some(a), Some(b)) = (a, b) else { return true };
        let (a, b) = (&self.plugins[a], &self.plugins[b]);
        a.folder == b.folder
    }

    fn add_alias(&mut self, kind: Kind, plugin: usize, own_name: &str, path: &str) {
        self.aliases.push(Alias { kind, plugin, own_name: own_name.into(), name: own_name.into(), path: path.into() });
    }

    /// Adds prefixes, applies `rename`, and sorts the skills. Any name that is still used twice is a fault.
    pub fn settle(
        &mut self,
        skills: &mut [Skill],
        items: &mut [Item],
        rename: Option<&BTreeMap<String, String>>,
    ) -> Result<()> {
        spell_out_namesakes(skills);
        let plugins = self.plugins;
        let mut all = Vec::with_capacity(skills.len() + items.len());
        for Skill { name, own_name, plugin, folder, .. } in skills.iter_mut() {
            let plugin = plugin.map(|plugin| plugins[plugin].name.as_str());
            all.push(Named { kind: Kind::Skill, plugin, own_name, name, path: folder });
        }
        for item in items.iter_mut().filter(|item| item.kind() != Kind::Hook) {
            let (kind, Item { name, own_name, plugin, path, .. }) = (item.kind(), item);
            all.push(Named { kind, plugin: Some(&plugins[*plugin].name), own_name, name, path });
        }
        if !plugins.is_empty() {
            add_prefixes(&mut all);
        }
        for pair in rename.into_iter().flatten() {
            if !is_valid_name(pair.1) {
                let message = format!("rename: `{}` cannot be a name", pair.1);
                return Err(hinted(message, "use 1 to 64 lower-case letters, digits and single hyphens"));
            }
        }
        if let Some(rename) = rename.filter(|rename| !rename.is_empty()) {
            self.rename(&mut all, rename);
        }
        if !self.aliases.is_empty() {
            let names: HashMap<_, _> = all.iter().map(|one| ((one.kind, one.path, one.own_name), &*one.name)).collect();
            for alias in &mut self.aliases {
                if let Some(name) = names.get(&(alias.kind, &alias.path, &alias.own_name)) {
                    alias.name = name.to_string();
                }
            }
        }

        for skill in skills.iter_mut() {
            for build in &mut skill.builds {
                (build.name, build.plugin) = (skill.name.clone(), skill.plugin);
            }
        }
        skills.sort_unstable_by(|a, b| (&a.name, &a.folder).cmp(&(&b.name, &b.folder)));
        self.refuse_duplicates(skills, items);
        Ok(())
    }

    fn rename(&mut self, all: &mut [Named], rename: &BTreeMap<String, String>) {
        let mut used = HashSet::new();
        for named in all {
            let in_full = format!("{}:{}", named.plugin.unwrap_or_default(), named.own_name);
            if let Some((old, new)) = rename.get_key_value(&in_full).or(rename.get_key_value(&*named.name)) {
                named.name.clone_from(new);
                used.insert(old);
            }
        }
        let unused = rename.keys().filter(|old| !used.contains(old));
        self.notes.extend(unused.map(|old| format!("rename: nothing that is installed is named `{old}`")));
    }

    fn refuse_duplicates(&mut self, skills: &[Skill], items: &[Item]) {
        let shown = |path: &str| shown(&self.root.join(path)).to_owned();
        let way_out = |path: &str| format!("rename one, or leave one out with `--skip {path}`");
        for group in skills.chunk_by(|a, b| a.name == b.name) {
            for other in &group[1..] {
                let header = read_header(self.root, other).unwrap_or_default();
                let [first_path, other_path] = [&group[0], other].map(|skill| shown(&join(&skill.folder, ENTRY_FILE)));
                let message = format!("two skills are named `{}`: {first_path} and {other_path}", other.name);
                let source = Source::new(other_path, &header.text);
                let fault = Diagnostic::new(fault::DUPLICATE_NAME, &source, header.span("name"), message);
                self.faults.push(fault.help(way_out(&other.folder)));
            }
        }
        let mut seen: HashMap<_, &Item> = HashMap::new();
        for item in items {
            if let Some(first) = seen.insert((item.kind(), &item.name), item) {
                let (noun, first_path, path) = (item.kind().noun(), shown(&first.path), shown(&item.path));
                let message = format!("two {noun}s are named `{}`: {first_path} and {path}", item.name);
                self.faults.push(Diagnostic::of_file(fault::DUPLICATE_NAME, path, message).help(way_out(&item.path)));
            }
        }
    }
}

/// Whether `skill` lies in a harness's folder, and is only a link to a namesake's entry file or could be a build of several.
fn is_no_build_of_its_own(skill: &Skill, namesakes: &[Candidate]) -> bool {
    let entry_of = |skill: &Skill| skill.entry().and_then(|entry| entry.origin.clone());
    match namesakes {
        _ if harness_folder(&skill.folder).is_none() => false,
        [] => false,
        [only] => entry_of(&only.skill) == entry_of(skill) && !only.skill.has_the_files_of(skill),
        [_, second, ..] => harness_folder(&second.skill.folder).is_none(),
    }
}

/// Whether `skill` lies in the folder of a harness for which its namesake has no build yet.
fn is_another_build(skill: &Skill, namesake: &Skill) -> bool {
    let Some(folder) = harness_folder(&skill.folder) else { return false };
    std::iter::once(namesake).chain(&namesake.builds).all(|build| harness_folder(&build.folder) != Some(folder))
}

/// Where two skills fall back on one folder name, as `chat/web` and `video/web` do, their headers tell them apart.
fn spell_out_namesakes(skills: &mut [Skill]) {
    for namesakes in skills.chunk_by_mut(|a, b| a.name == b.name).filter(|namesakes| namesakes.len() > 1) {
        for skill in namesakes {
            let claimed = slug(skill.header.as_ref().and_then(|header| header.name.as_deref()).unwrap_or_default());
            if !claimed.is_empty() {
                skill.name = claimed;
            }
        }
    }
}

/// The end of every variable that stands for a plugin's folder.
const ROOT_WORD: &str = "PLUGIN_ROOT";

fn names_its_root(page: &Arc<Blob>) -> bool {
    page.bytes().is_ok_and(|bytes| memchr::memmem::find(&bytes, ROOT_WORD.as_bytes()).is_some())
}

fn add_prefixes(all: &mut [Named]) {
    let mut users: HashMap<(Kind, String), Vec<Option<&str>>> = HashMap::new();
    for named in all.iter() {
        users.entry((named.kind, named.name.to_lowercase())).or_default().push(named.plugin);
    }
    let needs_prefix = |named: &Named| {
        let is_used_elsewhere = |kind| {
            users
                .get(&(kind, named.name.to_lowercase()))
                .is_some_and(|all| all.iter().any(|user| *user != named.plugin))
        };
        // A user starts commands and skills in the same way, so a command gives way to another plugin's skill.
        named.plugin.is_some()
            && (is_used_elsewhere(named.kind) || (named.kind == Kind::Command && is_used_elsewhere(Kind::Skill)))
    };
    let (to_prefix, unchanged): (Vec<_>, Vec<_>) = all.iter_mut().partition(|named| needs_prefix(named));
    if to_prefix.is_empty() {
        return;
    }

    // Who has each name, by plugin and name before any prefix. Two of one name in one plugin stay a fault to report.
    let mut owners = HashMap::new();
    let key = |kind, name: &str| (if kind == Kind::Command { Kind::Skill } else { kind }, name.to_lowercase());
    for named in unchanged {
        owners.insert(key(named.kind, named.name), (named.plugin, named.name.to_lowercase()));
    }
    for named in to_prefix {
        let owner = (named.plugin, named.name.to_lowercase());
        for number in 1.. {
            let name = prefixed(named, number);
            if *owners.entry(key(named.kind, &name)).or_insert_with(|| owner.clone()) == owner {
                *named.name = name;
                break;
            }
        }
    }
}

/// `PLUGIN-NAME`, and from the second try on `PLUGIN-NAME-NUMBER`.
fn prefixed(named: &Named, number: usize) -> String {
    let name = format!("{}-{}", named.plugin.unwrap_or_default(), named.name);
    let end = if number == 1 { String::new() } else { format!("-{number}") };
    if named.kind != Kind::Skill {
        return name + &end;
    }
    let mut name = slug(&name);
    name.truncate(LONGEST_NAME - end.len());
    slug(&(name + &end))
}

/// The nearest name that the Agent Skills standard allows. It is empty if `text` has no letter or digit of ASCII.
pub fn slug(text: &str) -> String {
    let words: Vec<_> = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut name = words.join("-").to_ascii_lowercase();
    name.truncate(LONGEST_NAME);
    name.trim_end_matches('-').into()
}

/// `text` where it can name a file as it is, else its slug.
pub fn file_safe(text: &str) -> String {
    let is_safe = text.len() <= 128
        && !text.starts_with(['.', '-'])
        && text.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    if is_safe { text.into() } else { slug(text) }
}
