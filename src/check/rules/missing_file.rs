use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::check::document::Document;
use crate::check::targets::{self, Found};
use crate::check::unit::{Destination, Unit};
use crate::diagnostic::Diagnostic;
use crate::text::{line_after, line_before, regex};

rule! {
    /// The text tells the model to run or read a script or reference that the pack does not ship.
    ///
    /// Such a path may also mean a file of the user's project, or be an example. So it is reported only where it starts with
    /// `{baseDir}` or a variable for the skill's folder, or where a sentence of the entry file points at it directly. A
    /// path from `${CLAUDE_PLUGIN_ROOT}` counts in a command, a subagent or an entry file.
    ///
    /// Bad, in `skills/pdf/SKILL.md`:
    ///
    /// ```markdown
    /// ---
    /// name: pdf
    /// description: Fills in PDF forms.
    /// ---
    /// Read `references/fields.md` first.
    /// ```
    ///
    /// Good:
    ///
    /// ```markdown
    /// ---
    /// name: pdf
    /// description: Fills in PDF forms.
    /// ---
    /// Read `references/forms.md` first.
    /// ```
    name: "missing-file", ErrorInRouter, check
}

const BUNDLED: [&str; 5] = ["scripts/", "references/", "reference/", "resources/", "assets/"];
const POINTERS: [&str; 12] =
    ["run", "execute", "use", "see", "read", "load", "consult", "call", "open", "follow", "using", "running"];
const HEDGES: [&str; 10] = ["→", "example", "e.g.", "such as", "if ", "your ", "project", "repo", "create", "would"];

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    from_the_plugins_root(unit, found);
    if unit.page_item().is_some() {
        return;
    }
    // One missing file is one fault, however often it is named.
    let mut reported = HashSet::new();
    for document in unit.documents.iter().filter(|document| document.text().contains('/')) {
        for code in code_in(document) {
            for span in paths_in(document, code.span()) {
                let path = document.slice(&span);
                if is_missing(unit, document, path, code)
                    && !is_an_example(unit, document, span.start)
                    && reported.insert(path)
                {
                    let fault = document.fault(RULE.name, span, format!("the skill has no file `{path}`"));
                    found.push(fault.help(targets::suggest(unit, path, found.len())));
                }
            }
        }
    }
}

/// Code in which a page may name a file.
#[derive(Clone, Copy)]
enum Code<'a> {
    InASentence(&'a Range<usize>),
    ShellBlock(&'a Range<usize>),
}

impl<'a> Code<'a> {
    fn span(self) -> &'a Range<usize> {
        match self {
            Self::InASentence(span) | Self::ShellBlock(span) => span,
        }
    }
}

/// A code span that holds a link shows how to write one, and is left out.
fn code_in(document: &Document) -> impl Iterator<Item = Code<'_>> {
    let spans = document.outline.code_spans.iter().filter(|span| !document.slice(span).contains("]("));
    spans.map(Code::InASentence).chain(document.outline.shell_blocks.iter().map(Code::ShellBlock))
}

/// Where some code has a word with a slash, less any line number, anchor or punctuation at its end.
fn paths_in(document: &Document, code: &Range<usize>) -> Vec<Range<usize>> {
    let text = document.slice(code);
    let mut paths = Vec::new();
    for word in text.split(|c: char| c.is_whitespace() || "\"'`=()".contains(c)).filter(|word| word.contains('/')) {
        let start = code.start + (word.as_ptr().addr() - text.as_ptr().addr());
        let path = word.split([':', '#']).next().unwrap_or(word).trim_end_matches([',', ';', '.']);
        paths.push(start..start + path.len());
    }
    paths
}

fn from_the_plugins_root(unit: &Unit, found: &mut Vec<Diagnostic>) {
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"\$\{?CLAUDE_PLUGIN_ROOT\}?"?/([^\s"'`)\],;|\\\x80-\xff]+)"#));
    let (Some(collection), Some(folder), Some((page, _))) =
        (unit.collection(), unit.plugin_folder(), unit.own_header())
    else {
        return;
    };
    let exists = |path: &str| collection.root.join(folder).join(path).exists();
    let mut seen = HashSet::new();
    for span in PATH.captures_iter(page.text().as_bytes()).filter_map(|groups| Some(groups.get(1)?.range())) {
        let path = page.slice(&span).split(['#', ':']).next().unwrap_or_default().trim_end_matches('.');
        if !is_a_script_or_a_page(path) || targets::has_placeholder(path) || !seen.insert(path) || exists(path) {
            continue;
        }
        let (before, _) = sentence_around(page.text(), &span);
        let is_hedged = ["example", "e.g.", "such as", "-f ", "-x "].iter().any(|hedge| before.contains(hedge));
        // A skill may teach how to write plugins, and then its paths lead into folders that its own plugin lacks.
        let is_another_plugins =
            unit.skill().is_some() && !path.split_once('/').is_some_and(|(first, _)| exists(first));
        if !is_hedged && !is_another_plugins && !is_an_example(unit, page, span.start) {
            let fault =
                page.fault(RULE.name, span.start..span.start + path.len(), format!("the plugin has no file `{path}`"));
            found.push(fault.help(targets::suggest_in_plugin(collection, folder, path, found.len())));
        }
    }
}

/// A page about writing skills or hooks names the files of those that it makes up.
fn is_an_example(unit: &Unit, document: &Document, at: usize) -> bool {
    (unit.router().is_none() && document.is_about_writing_packs()) || targets::is_in_an_example(unit, document, at)
}

/// Any other file may be one that the user or a script makes.
fn is_a_script_or_a_page(path: &str) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, extension)| ["sh", "py", "js", "mjs", "cjs", "ts", "rb", "md"].contains(&extension))
}

fn is_missing(unit: &Unit, document: &Document, path: &str, code: Code) -> bool {
    let rooted = targets::from_the_root(path);
    let inside = rooted.unwrap_or(path).trim_start_matches("./");
    let folder = BUNDLED.into_iter().find(|folder| inside.starts_with(folder));
    let is_a_file = crate::files::split(inside).1.contains('.');
    if !is_a_file || (rooted.is_none() && folder.is_none()) || targets::has_placeholder(inside) {
        return false;
    }
    let is_in_the_entry = unit.entry().is_some_and(|(entry, _)| entry.path == document.path) || unit.router().is_some();
    let has_folder = || matches!(unit.follow("", folder.unwrap_or_default()), Destination::Folder(_));
    let text = document.text();
    let mut nearby = "";
    let is_meant = match code {
        Code::ShellBlock(_) => rooted.is_some() && (is_in_the_entry || has_folder()),
        Code::InASentence(span) => {
            nearby = &text[text.floor_char_boundary(span.start.saturating_sub(200))..span.start];
            let (before, after) = sentence_around(text, span);
            if HEDGES.iter().any(|hedge| before.contains(hedge)) || after.contains("would") {
                false
            } else if rooted.is_some() {
                is_in_the_entry || has_folder()
            } else {
                let is_pointed_at =
                    before.split(|c: char| !c.is_alphabetic()).rev().take(6).any(|word| POINTERS.contains(&word));
                // A skill in a harness's own folder is written for the project around it.
                let is_in_a_project = unit.skill().is_some_and(|skill| skill.folder.starts_with('.'));
                is_in_the_entry && (has_folder() || (is_pointed_at && !is_in_a_project))
            }
        }
    };
    let is_another_skills = || {
        nearby.split(['`', '/', '[', ']', '*']).any(|name| {
            crate::pack::is_valid_name(name)
                && matches!(unit.follow("", &format!("../{name}/{inside}")), Destination::File(..))
        })
    };
    // Authors also name the files of the plugin, or of the repository, around the skill.
    let is_around_the_skill = || {
        let folders = [unit.plugin_folder().unwrap_or_default(), ""];
        unit.collection().is_some_and(|pack| folders.iter().any(|folder| pack.root.join(folder).join(inside).exists()))
    };
    is_meant
        && !nearby.contains(" exists")
        && !is_another_skills()
        && matches!(unit.follow("", inside), Destination::Nothing)
        && matches!(targets::find(unit, document, path), Found::Nothing | Found::OtherCase(_))
        && !is_around_the_skill()
}

/// What the line says before and after a span, in lower case.
fn sentence_around(text: &str, span: &Range<usize>) -> (String, String) {
    (line_before(text, span.start, 200).to_lowercase(), line_after(text, span.end, 60).to_lowercase())
}
