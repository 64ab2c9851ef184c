//! Loads a plain collection: any folder with Agent Skills or plugins in it.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::names::{Alias, Names};
use super::plugins::{self, Layout, LeftOut, Missing, Parts};
use super::select::{Chooser, Selection};
use super::skills::{self, Candidate, Skill, harness_folder};
use super::walk::{Found, Tree, threads_for};
use super::{Content, ENTRY_FILE, Header, Item, LoadOptions, Pack, PackSpec, Plugin, SPEC_FILE, load_file, private};
use crate::diagnostic::Diagnostic;
use crate::error::hinted;
use crate::files::{self, Blob, below, join, shown};
use crate::text;

/// How many names a note lists.
pub(super) const NAMED: usize = 5;

type Files = Vec<(String, Arc<Blob>)>;

#[derive(Clone)]
pub struct Collection {
    pub root: Utf8PathBuf,
    /// Sorted by name.
    pub skills: Vec<Skill>,
    pub plugins: Vec<Plugin>,
    /// All but the skills, in the order of their plugins.
    pub items: Vec<Item>,
    /// What further plugins call a skill or item that is installed once for all of them.
    pub aliases: Vec<Alias>,
    /// The user's patterns that match nothing.
    pub unmatched: Vec<String>,
    /// The files that were meant for a skill's entry file, but have another name.
    pub misnamed: Box<[String]>,
    pub missing: Box<[Missing]>,
    /// The globs of the files that are templates.
    pub templates: Vec<String>,
    tree: Arc<Tree>,
    /// For a harness's own folder, the only paths that count as lying below it.
    shared_paths: HashMap<String, BTreeSet<String>>,
    /// What `files_below` has answered, since each harness asks the same.
    listed: Arc<Mutex<HashMap<String, Files>>>,
}

impl Collection {
    /// The file at `path` in the pack, or the files below that folder, sorted by their paths from the pack's root. Private
    /// files and those that cannot be copied are not among them.
    pub fn files_below(&self, path: &str) -> Result<Vec<(String, Arc<Blob>)>> {
        let listed = || self.listed.lock().expect("no thread panics while it holds the lock");
        if let Some(files) = listed().get(path) {
            return Ok(files.clone());
        }
        let mut found = Vec::new();
        match self.shared_paths.get(path) {
            None => found = self.tree.below(path)?.files,
            Some(paths) => {
                for path in paths {
                    found.extend(self.tree.below(path)?.files);
                }
            }
        }
        let load = |file: Found| Some((file.path.clone(), load_file(file, &self.tree.cache).ok()?));
        let mut files: Files = threads_for(&found).map(found, load).into_iter().flatten().collect();
        files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        listed().insert(path.into(), files.clone());
        Ok(files)
    }

    /// Reads a skill's header in full.
    pub fn header(&self, skill: &Skill) -> Result<Header, Diagnostic> {
        skills::read_header(&self.root, skill)
    }

    /// A skill's file as it is shown to the user.
    pub fn shown(&self, skill: &Skill, file: &str) -> String {
        shown(join(self.root.as_str(), &join(&skill.folder, file)).as_str().into()).into()
    }
}

pub fn load(root: &Utf8Path, spec: PackSpec, options: &LoadOptions) -> Result<Pack> {
    let tree = Tree::open(root, options)?;
    let mut listing = tree.skills()?;
    listing.skills.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    let threads = threads_for(listing.skills.iter().flat_map(|skill| &skill.contents.files));
    let mut candidates = threads.map(listing.skills, |folder| Candidate::new(root, folder, options.cache));
    let layout = plugins::find(&tree, listing.marked, &candidates, spec.name.as_deref())?;
    layout.assign_skills(&mut candidates);
    let mut parts = layout.read_parts(&tree, &candidates)?;
    let plugins = layout.plugins();

    let maintainers = Selection { only: spec.only, skip: spec.skip };
    let mut chooser = Chooser::new([&maintainers].into_iter().chain(options.selections.iter().copied()))?;
    let mut notes: Vec<_> = listing.miscased.iter().map(|path| miscased(path)).collect();
    notes.sort();
    let mut misnamed = listing.miscased;
    misnamed.retain(|path| layout.may_load(files::split(path).0) && skills::is_meant_for_an_entry(root, path));
    let (mut candidates, set_aside) = set_aside(candidates, &layout, &chooser);
    // With `only`, the user has said what they want, and need not hear of all else.
    if options.selections.iter().all(|selection| selection.only.is_empty()) {
        notes.extend(layout.notes.iter().cloned());
        notes.extend(set_aside_notes(&set_aside, &mut chooser));
    }
    let mut private = listing.rest.private;
    private.retain(|(path, _)| {
        let path = below(root.as_str(), path.as_str()).unwrap_or_default();
        layout.may_load(path.strip_suffix(ENTRY_FILE).map_or(path, |folder| folder.trim_end_matches('/')))
    });
    private.append(&mut parts.private);
    if candidates.is_empty() && parts.items.is_empty() && parts.faults.is_empty() && listing.rest.unusable.is_empty() {
        notes.extend(left_out_notes(parts.left_out, &plugins));
        notes.extend(private::notes(root, private));
        notes.push(format!("a skill is a folder with a file named {ENTRY_FILE}; other items count beside a plugin manifest or a {SPEC_FILE}; ignored files and copies that gstack wrote do not count"));
        let error = hinted("it holds no skill, and no plugin with anything to install", notes.join("; "));
        return Err(error.context(super::NoSkill { folder: shown(root).into(), has_misnamed: !misnamed.is_empty() }));
    }

    for (_, skill) in &set_aside {
        // A pattern for what is left out anyway is no mistake.
        chooser.keeps(None, &skill.name, &skill.folder);
    }
    candidates.retain_mut(|candidate| choose_skill(candidate, &plugins, &mut chooser));
    misnamed.retain(|path| chooser.keeps(None, files::split(files::split(path).0).1, path));
    let Parts { mut items, faults: item_faults, mut left_out, mut missing, .. } = parts;
    missing.extend(layout.missing.iter().cloned());
    items.retain(|item| chooser.keeps(Some(&plugins[item.plugin].name), &item.name, &item.path));
    let mut faults = Vec::new();
    for broken in item_faults {
        if chooser.keeps(Some(&plugins[broken.plugin].name), &broken.name, &broken.path) {
            faults.push(with_way_out(broken.fault, &broken.path));
        }
    }
    left_out.retain(|part| chooser.keeps(Some(&plugins[part.plugin].name), "", &part.path));
    notes.extend(left_out_notes(left_out, &plugins));
    // Outside every skill, the only fault is a linked skill that lies outside the pack.
    for link in listing.rest.unusable {
        if layout.may_load(&link.path) && chooser.keeps(None, files::split(&link.path).1, &link.path) {
            faults.push(with_way_out(link.fault, &link.path));
        }
    }
    let mut unmatched = chooser.unmatched();
    notes.extend(
        unmatched.next().into_iter().flatten().map(|pattern| format!("{SPEC_FILE}: nothing matches `{pattern}`")),
    );
    let unmatched = unmatched.flatten().collect();

    threads.map(&mut candidates, |candidate| candidate.read_rest(options.cache));
    let mut names = Names::new(root, &plugins);
    let mut candidates = names.merge_skills(candidates);
    for candidate in &mut candidates {
        private.append(&mut candidate.folder.contents.private);
        faults.extend(candidate.faults.drain(..).map(|fault| with_way_out(fault, &candidate.skill.folder)));
    }
    let mut skills: Vec<_> = candidates.into_iter().map(|candidate| candidate.skill).collect();
    let mut items = names.merge_items(items);
    names.settle(&mut skills, &mut items, options.rename)?;
    let Names { aliases, faults: duplicates, notes: naming_notes, .. } = names;
    faults.extend(duplicates);
    notes.extend(naming_notes);
    notes.extend(private::notes(root, private));
    threads.reclaim_memory();

    let collection = Collection {
        shared_paths: layout.shared_paths(&items),
        root: root.into(),
        skills,
        plugins,
        items,
        aliases,
        unmatched,
        misnamed: misnamed.into(),
        missing: missing.into(),
        templates: spec.templates,
        tree: Arc::new(tree),
        listed: Arc::default(),
    };
    Ok(Pack { content: Content::Plain(collection), faults, notes, rules: spec.rules, harnesses: spec.harnesses })
}

/// Why a skill is left out unless `only` names it.
#[derive(Clone, Copy, PartialEq)]
enum Aside {
    Fixture,
    Internal,
    InNoPlugin,
}

/// Splits off the skills that are not for the pack's users.
fn set_aside(candidates: Vec<Candidate>, layout: &Layout, chooser: &Chooser) -> (Vec<Candidate>, Vec<(Aside, Skill)>) {
    let reason = |Candidate { skill, plugins, .. }: &Candidate| {
        let plugin_folder = plugins.first().map_or("", |plugin| layout.folder(*plugin));
        if plugins::is_fixture(below(plugin_folder, &skill.folder).unwrap_or(&skill.folder)) {
            Some(Aside::Fixture)
        } else if skill.header.as_ref().is_some_and(|header| header.is_internal) {
            Some(Aside::Internal)
        } else if plugins.is_empty() && layout.lists_the_skills_at(&skill.folder) {
            Some(Aside::InNoPlugin)
        } else {
            None
        }
    };
    let (mut kept, mut others) = (candidates, Vec::new());
    for candidate in kept.extract_if(.., |candidate| reason(candidate).is_some()) {
        others.extend(reason(&candidate).map(|why| (why, candidate)));
    }
    let mut published: HashMap<String, Vec<usize>> = HashMap::new();
    if !others.is_empty() {
        for candidate in &kept {
            published.entry(candidate.skill.name.clone()).or_default().extend(&candidate.plugins);
        }
    }
    let mut aside = Vec::new();
    for (why, mut candidate) in others {
        let Skill { name, folder, .. } = &candidate.skill;
        match published.get(name) {
            // A harness's build of a published skill goes with that skill.
            Some(plugins) if why == Aside::InNoPlugin && harness_folder(folder).is_some() => {
                candidate.plugins.clone_from(plugins);
                kept.push(candidate);
            }
            // Its name stands for the published skill, so only its folder can ask for it.
            Some(_) if chooser.names(folder, folder) => kept.push(candidate),
            Some(_) => aside.push((Aside::Fixture, candidate.skill)),
            None if chooser.names(name, folder) => kept.push(candidate),
            None => aside.push((why, candidate.skill)),
        }
    }
    (kept, aside)
}

fn set_aside_notes(set_aside: &[(Aside, Skill)], chooser: &mut Chooser) -> Vec<String> {
    let mut notes = Vec::new();
    for (wanted, what) in [(Aside::Internal, "marked as internal"), (Aside::InNoPlugin, "that no plugin lists")] {
        let mut names = Vec::new();
        for (why, skill) in set_aside {
            if *why == wanted && chooser.keeps(None, &skill.name, &skill.folder) {
                names.push(skill.name.as_str());
            }
        }
        names.sort_unstable();
        names.dedup();
        if !names.is_empty() {
            notes
                .push(format!("skills {what} are left out unless --only names them: {}", text::some_of(&names, NAMED)));
        }
    }
    notes
}

/// One note for each reason, with the plugins that it holds for.
fn left_out_notes(mut left_out: Vec<LeftOut>, plugins: &[Plugin]) -> Vec<String> {
    left_out.sort_by(|a, b| a.note.cmp(&b.note));
    let note = |parts: &[LeftOut]| {
        let mut names: Vec<_> = parts.iter().map(|part| plugins[part.plugin].name.as_str()).collect();
        names.dedup();
        format!("{}: {}", text::some_of(&names, NAMED), parts[0].note)
    };
    left_out.chunk_by(|a, b| a.note == b.note).map(note).collect()
}

/// Whether the skill is wanted. It stays only with the plugins through which it is.
fn choose_skill(
    Candidate { skill, plugins: owners, .. }: &mut Candidate,
    plugins: &[Plugin],
    chooser: &mut Chooser,
) -> bool {
    if owners.is_empty() {
        return chooser.keeps(None, &skill.name, &skill.folder);
    }
    owners.retain(|owner| chooser.keeps(Some(&plugins[*owner].name), &skill.name, &skill.folder));
    skill.plugin = owners.first().copied();
    !owners.is_empty()
}

/// Tells those who cannot repair a pack how to install the rest of it.
fn with_way_out(fault: Diagnostic, path: &str) -> Diagnostic {
    if path.is_empty() {
        return fault;
    }
    let skip = format!(
        "leave it out by giving `add` or `install` the flag `--skip {}`",
        shlex::try_quote(path).unwrap_or_default()
    );
    let help =
        fault.help.as_ref().map_or_else(|| format!("correct it, or {skip}"), |help| format!("{help}; or {skip}"));
    fault.help(help)
}

fn miscased(path: &str) -> String {
    format!("{path} is left out: harnesses load only the name {ENTRY_FILE}")
}
