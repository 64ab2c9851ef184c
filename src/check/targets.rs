//! Works out what a path in a skill's text means, the way a model would.

use std::sync::Arc;

use super::document::Document;
use super::unit::{Destination, Subject, Unit};
use crate::files::{self, Blob};
use crate::pack::{Collection, Item, Part, markdown};
use crate::text;

/// How many findings of one rule in one skill get a guess at what was meant.
pub const GUESSES: usize = 50;
/// How many names a guess looks through.
pub const CANDIDATES: usize = 2000;

/// The files that any project has.
const PAPERWORK: [&str; 5] = ["LICENSE", "CONTRIBUTING", "CHANGELOG", "CODE_OF_CONDUCT", "SECURITY"];
const CORRECT_IT: &str = "add the file, or correct the path";

pub enum Found<'a> {
    File(String, &'a Arc<Blob>),
    Folder,
    /// This file, whose name differs only in letter case, accents or slashes.
    OtherCase(String),
    /// Elsewhere in the pack, from where an install brings it along.
    InThePack,
    /// It exists in the repository, but is private or cannot be copied.
    NotInstalled,
    Nothing,
}

/// The rest of a path that starts with some way of writing "this skill's folder".
pub fn from_the_root(path: &str) -> Option<&str> {
    let (first, rest) = path.split_once('/')?;
    let is_the_folder = ["{baseDir}", "{skillDir}"].contains(&first)
        || (first.starts_with('$') && first.trim_end_matches('}').ends_with("SKILL_DIR"));
    is_the_folder.then_some(rest)
}

pub fn find<'a>(unit: &Unit<'a>, document: &Document, path: &str) -> Found<'a> {
    if let (Some(collection), Some(item)) = (unit.collection(), unit.page_item()) {
        return if is_missing_for(collection, item, path) { Found::Nothing } else { Found::InThePack };
    }
    let (folders, path): (&[&str], _) = match from_the_root(path) {
        Some(rest) => (&[""], rest),
        None if unit.router().is_some() => (&[document.folder()], path),
        None => (&[document.folder(), ""], path),
    };
    for folder in folders {
        match unit.follow(folder, path) {
            Destination::File(file, blob) => return Found::File(file, blob),
            Destination::Folder(_) => return Found::Folder,
            Destination::Nothing => {}
        }
    }
    let wanted: Vec<_> = folders.iter().filter_map(|folder| markdown::follow(folder, path)).collect();
    if let Some(actual) = wanted.iter().find_map(|wanted| unit.in_any_case(wanted)) {
        return Found::OtherCase(actual.into());
    }
    let Subject::Skill { collection, skill, .. } = &unit.subject else { return Found::Nothing };
    let in_the_source = markdown::follow(&files::join(&skill.folder, folders[0]), path);
    match in_the_source.filter(|path| collection.root.join(path).exists()) {
        Some(path) if collection.files_below(&path).is_ok_and(|files| !files.is_empty()) => Found::InThePack,
        Some(_) => Found::NotInstalled,
        None => Found::Nothing,
    }
}

/// The model reads a command, a subagent or a rule in the user's project, so a path may well mean a file there. It means one
/// of the pack if it leads up from the page, or into a folder that lies beside the page.
fn is_missing_for(collection: &Collection, item: &Item, path: &str) -> bool {
    let (page_folder, plugin_folder) = (files::split(&item.path).0, &*collection.plugins[item.plugin].folder);
    let exists = |folder: &str, path: &str| {
        markdown::follow(folder, path).is_some_and(|path| collection.root.join(path).exists())
    };
    let first_folder = path.trim_start_matches("./").split_once('/').map(|(first, _)| first);
    let means_the_pack = first_folder.is_some_and(|first| first == ".." || exists(page_folder, first));
    means_the_pack && ![page_folder, plugin_folder, ""].iter().any(|folder| exists(folder, path))
}

/// Whether a skill's file is a test, or another project's code.
pub fn is_test_or_vendored(path: &str) -> bool {
    const WORDS: [&str; 12] = [
        "test", "tests", "spec", "testdata", "fixture", "fixtures", "evals", "vendor", "vendored", "third", "modules",
        "min",
    ];
    path.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| WORDS.contains(&word))
}

/// Whether a path has a part that its reader is meant to fill in.
pub fn has_placeholder(path: &str) -> bool {
    const SIGNS: [char; 9] = ['{', '}', '<', '>', '$', '*', '[', '…', '|'];
    const PHRASES: [&str; 11] =
        ["...", "path/to", "xxx", "nnn", "your-", "your_", "-name.", "_name.", "-name/", "/my-", "/my_"];
    const STEMS: [&str; 6] = ["script", "name", "file", "foo", "example", "helper"];

    let lower = path.to_lowercase();
    let stem = files::split(&lower).1.split('.').next().unwrap_or_default();
    path.contains("-ID.")
        || path.contains(SIGNS)
        || PHRASES.iter().any(|phrase| lower.contains(phrase))
        || STEMS.contains(&stem)
}

/// Whether a place in a plain pack's page shows what a document could look like, so that its paths lead nowhere on purpose.
pub fn is_in_an_example(unit: &Unit, document: &Document, at: usize) -> bool {
    let skill_name = unit.skill().map_or("", |skill| files::split(&skill.folder).1);
    let path = document.path.to_lowercase();
    let is_an_example = ["template", "sample", "expected"].iter().any(|word| path.contains(word))
        || ["assets/", "examples/", "examples.", "changelog"].iter().any(|start| path.starts_with(start))
        || ["example-skill", "sample-skill", "template"].contains(&skill_name);
    // A form to fill in has a placeholder for its title.
    let title = document.outline.headings.first().map_or("", |heading| document.slice(&heading.span).trim_end());
    let is_a_form = document.part == Part::Other && unit.skill().is_some() && title.ends_with([']', '}']);
    let line = text::line_before(document.text(), at, 300);
    let is_quoted = line.matches('"').count() % 2 == 1 && !document.outline.is_in_code(at);
    // The further pages of a skill about writing skills are full of made-up ones.
    let teaches =
        || unit.entry().is_some_and(|(entry, _)| entry.path != document.path && entry.is_about_writing_packs());
    unit.router().is_none()
        && (is_an_example || is_a_form || is_quoted || teaches() || document.is_in_shown_markdown(at))
}

/// Whether a link that leads nowhere is more likely a pattern for the model to fill in than a reference.
pub fn is_placeholder(unit: &Unit, document: &Document, path: &str) -> bool {
    let path = from_the_root(path).unwrap_or(path);
    let is_own_page = unit.own_header().is_some_and(|(own, _)| own.path == document.path);
    // A further page that links into a folder which the skill lacks is more likely about the user's project.
    let first_folder = path.trim_start_matches("./").split_once('/').map(|(first, _)| first);
    let lacks =
        |folder| [document.folder(), ""].iter().all(|start| matches!(unit.follow(start, folder), Destination::Nothing));
    let is_the_projects = unit.skill().is_some()
        && ((!is_own_page && first_folder.is_some_and(|first| first != ".." && lacks(first)))
            || PAPERWORK.iter().any(|name| path.trim_start_matches("./").starts_with(name)));
    // In a page that was copied from a website, a link with no extension is one of that site's routes.
    let has_folder =
        || path.contains('/') && matches!(unit.follow(document.folder(), files::split(path).0), Destination::Folder(_));
    let names_a_file = files::split(path).1.contains('.') || (is_own_page && has_folder());
    let is_decoration =
        !is_own_page && [".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp"].iter().any(|end| path.ends_with(end));
    has_placeholder(path) || is_the_projects || !names_a_file || is_decoration
}

/// Help for a path that leads nowhere. Each guess is a search, so after many `earlier` findings none is made.
pub fn suggest(unit: &Unit, path: &str, earlier: usize) -> String {
    if unit.page_item().is_some() || earlier >= GUESSES {
        return CORRECT_IT.into();
    }
    let name = files::split(path).1;
    let files = || unit.files.keys().take(CANDIDATES).map(String::as_str);
    let meant = files()
        .find(|file| name != crate::pack::ENTRY_FILE && files::split(file).1 == name)
        .or_else(|| text::closest(from_the_root(path).unwrap_or(path), files()));
    meant.map_or(CORRECT_IT.into(), |file| format!("did you mean `{file}`, from the skill's folder?"))
}

/// Like [`suggest`], for a path from a plugin's folder.
pub fn suggest_in_plugin(collection: &Collection, plugin_folder: &str, path: &str, earlier: usize) -> String {
    if earlier >= GUESSES {
        return CORRECT_IT.into();
    }
    let (folder, name) = files::split(path);
    let beside: Vec<_> = files::entries(&collection.root.join(plugin_folder).join(folder)).take(CANDIDATES).collect();
    let names = || beside.iter().filter_map(|file| file.file_name());
    let has_its_stem = |other: &&str| !other.starts_with('.') && other.split('.').next() == name.split('.').next();
    match text::closest(name, names()).or_else(|| names().filter(has_its_stem).min()) {
        Some(meant) => format!("did you mean `{}`?", files::join(folder, meant)),
        None => CORRECT_IT.into(),
    }
}
