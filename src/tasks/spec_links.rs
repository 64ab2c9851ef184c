//! Quotes from an OpenSpec plan, beside the changes that serve them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use super::diff::FileDiff;
use super::openspec;
use super::repository::Repository;
use super::task::Task;
use super::workspace::SPEC_LINKS_FILE;
use crate::files;

const MAX_LINKS: usize = 100;
const QUOTES_A_FILE: usize = 8;
const LINES_A_QUOTE: usize = 80;
const SUGGESTIONS_A_FILE: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Proposed,
    Current,
}

#[derive(Deserialize)]
struct Links {
    version: u32,
    links: Vec<serde_json::Value>,
}

/// Ties lines of a changed file to lines of the plan. Ranges are one-based and inclusive.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Link {
    file: String,
    side: Side,
    pub start: usize,
    pub end: usize,
    pub spec: String,
    pub spec_start: usize,
    pub spec_end: usize,
}

#[derive(Serialize)]
pub struct Quote {
    #[serde(flatten)]
    pub link: Link,
    pub text: String,
    /// Whether gstack found it by its words, where the coder left no links.
    pub suggested: bool,
}

/// Each Markdown file of the plan, as it was in the snapshot: the coder cannot rewrite what it is measured against.
type Plan = BTreeMap<String, Vec<String>>;

/// Adds the quotes to `files`. Returns a notice for each link that is dropped. `prefix` is the project's root,
/// from the root of its repository.
pub fn attach(repository: &Repository, prefix: &Utf8Path, task: &Task, files: &mut [FileDiff]) -> Result<Vec<String>> {
    let plan = read_plan(repository, prefix, task)?;
    let mut notices = Vec::new();
    let mut links = Vec::new();
    if let Some(written) = &task.work.spec_links {
        match parse(written) {
            Ok(parsed) => links = parsed,
            Err(error) => notices.push(format!("{SPEC_LINKS_FILE} is dropped: {error:#}")),
        }
    }
    for (link, number) in links.into_iter().zip(1..) {
        if let Err(error) = add(link, &plan, prefix, files) {
            notices.push(format!("spec link {number} is dropped: {error}"));
        }
    }
    if !plan.is_empty() && files.iter().all(|file| file.quotes.is_empty()) {
        for file in files.iter_mut().filter(|file| !file.path.contains("openspec/")) {
            file.quotes = suggestions(file, &plan);
        }
    }
    Ok(notices)
}

fn read_plan(repository: &Repository, prefix: &Utf8Path, task: &Task) -> Result<Plan> {
    let mut plan = Plan::new();
    let Some(change) = &task.request.change else { return Ok(plan) };
    let (base, folder) = (task.base()?, prefix.join(openspec::folder_of(change)));
    let paths = repository.git(&["ls-tree", "-r", "-z", "--name-only", base, "--", folder.as_str()]).text()?;
    for path in paths.split_terminator('\0').filter(|path| crate::pack::markdown::is_markdown(path)) {
        let text = repository.text(&format!("{base}:{path}")).with_context(|| format!("cannot read {path}"))?;
        let lines = crate::text::without_bom(&text).lines().map(String::from).collect();
        plan.insert(Utf8Path::new(path).strip_prefix(prefix)?.to_string(), lines);
    }
    Ok(plan)
}

fn parse(written: &str) -> Result<Vec<serde_json::Value>> {
    let links: Links =
        serde_json::from_str(crate::text::without_bom(written)).with_context(|| crate::text::cut(written, 200))?;
    ensure!(links.version == 1, "its version is not 1");
    ensure!(links.links.len() <= MAX_LINKS, "it has more than the limit of {MAX_LINKS} links");
    Ok(links.links)
}

fn add(link: serde_json::Value, plan: &Plan, prefix: &Utf8Path, files: &mut [FileDiff]) -> Result<()> {
    let link: Link = serde_json::from_value(link)?;
    let path = prefix.join(&link.file);
    let is_linked = |file: &FileDiff| file.path == path.as_str() && file.changes(link.side, &(link.start..=link.end));
    let Some(file) = files.iter_mut().find(|file| is_linked(file)) else {
        bail!("nothing changed in {} there", link.file);
    };
    let lines = plan.get(&link.spec).with_context(|| format!("{} is no Markdown file of the plan", link.spec))?;
    if link.spec_start == 0 || link.spec_start > link.spec_end || link.spec_end > lines.len() {
        bail!("{} has no such lines", link.spec);
    }
    let quoted = &lines[link.spec_start - 1..link.spec_end];
    ensure!(quoted.len() <= LINES_A_QUOTE, "it quotes more than the limit of {LINES_A_QUOTE} lines");
    ensure!(file.quotes.len() < QUOTES_A_FILE, "{} has the limit of {QUOTES_A_FILE} quotes already", link.file);
    file.quotes.push(Quote { text: quoted.join("\n"), link, suggested: false });
    Ok(())
}

/// Lines of the plan that name the file, or an identifier on one of its changed lines.
fn suggestions(file: &FileDiff, plan: &Plan) -> Vec<Quote> {
    let mut quotes = Vec::new();
    let Some(first) = file.changed_lines().next() else { return quotes };
    let changed: BTreeSet<_> = file.changed_lines().flat_map(|line| identifiers(line.text)).collect();
    let name = files::split(&file.path).1;
    for (spec, lines) in plan {
        for (text, number) in lines.iter().zip(1..) {
            if !text.contains(name) && !identifiers(text).any(|word| changed.contains(word)) {
                continue;
            }
            let link = Link {
                file: file.path.clone(),
                side: first.side,
                start: first.number,
                end: first.number,
                spec: spec.clone(),
                spec_start: number,
                spec_end: number,
            };
            quotes.push(Quote { link, text: text.clone(), suggested: true });
            if quotes.len() == SUGGESTIONS_A_FILE {
                return quotes;
            }
        }
    }
    quotes
}

/// The words of a line that are joined from several, as `say_hello` and `sayHello` are. Plain words would match prose.
fn identifiers(line: &str) -> impl Iterator<Item = &str> {
    let is_joined = |word: &&str| {
        let is_camel_case = word.chars().skip(1).any(char::is_uppercase) && word.chars().any(char::is_lowercase);
        word.len() > 4 && (word.contains('_') || is_camel_case)
    };
    line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(is_joined)
}
