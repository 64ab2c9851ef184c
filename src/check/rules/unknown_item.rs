use std::collections::HashSet;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::check::document::Document;
use crate::check::names::Names;
use crate::check::targets::GUESSES;
use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;
use crate::files::shown;
use crate::pack::header::words;
use crate::pack::{ENTRY_FILE, Header, Kind};
use crate::text::{line_after, regex};

rule! {
    /// A page or a manifest refers to a skill, a command, a subagent or a plugin that the pack does not have.
    ///
    /// It has usually been renamed or removed. In text, `plugin:name` counts where the plugin is the pack's own and the name
    /// follows a `/`, or stands beside a word such as `skill` or `subagent_type`. Each name in a subagent's `skills` counts, since a
    /// harness starts the subagent without a skill that it cannot find. Write another plugin's skill as `plugin:name`. A header's
    /// `agent` may be one that the harness has built in, so there only a misspelling counts.
    ///
    /// Bad, in `commands/fix.md`:
    ///
    /// ```markdown
    /// ---
    /// description: Fixes an issue.
    /// ---
    /// Use the skill `kit:pfd` for the report.
    /// ```
    ///
    /// Good:
    ///
    /// ```markdown
    /// ---
    /// description: Fixes an issue.
    /// ---
    /// Use the skill `kit:pdf` for the report.
    /// ```
    name: "unknown-item", Warning, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    if let Some(collection) = unit.layout() {
        for missing in &collection.missing {
            let message = format!("the manifest lists `{}`, which is not in the pack", missing.written);
            let fault = Diagnostic::of_file(RULE.name, shown(&collection.root.join(&missing.manifest)), message);
            found.push(fault.help("correct the path, or remove it"));
        }
    }
    let (Some(names), Some((page, header))) = (unit.names().filter(|names| names.has_plugins()), unit.own_header())
    else {
        return;
    };
    in_header(unit, names, page, header, found);
    // A skill's other pages often hold examples and history.
    if unit.skill().is_none() || unit.files[ENTRY_FILE].marks.may_name_an_item {
        in_text(names, page, header.text.len(), found);
    }
}

fn in_header(unit: &Unit, names: &Names, page: &Document, header: &Header, found: &mut Vec<Diagnostic>) {
    for (key, kind) in [("skills", Kind::Skill), ("agent", Kind::Agent)] {
        let Some(value) = header.values.get(key) else { continue };
        let is_loaded_with_a_subagent = kind == Kind::Skill && unit.page_kind() == Some(Kind::Agent);
        let span = header.span(key);
        for name in words(value).into_iter().filter(|name| names.lacks(name)).take(GUESSES) {
            let help = if name.contains(':') {
                help(names.meant_by(&name))
            } else if let Some(meant) = names.misspelt(kind, &name) {
                help(Some(meant))
            } else if is_loaded_with_a_subagent {
                "add it, or write another plugin's skill as `plugin:name`".into()
            } else {
                continue;
            };
            let message = format!("the pack has no {} `{name}`", kind.noun());
            found.push(page.fault(RULE.name, span.clone(), message).help(help));
        }
    }
}

fn in_text(names: &Names, page: &Document, start: usize, found: &mut Vec<Diagnostic>) {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r#"(?mx) (?:^|[\s`("'*]) / ([\w-]+:[\w-]+(?:[:.][\w-]+)*)
            | \b(?i:skill|agent|subagent|subagent_type|task)\b [\x20:=("'`*]{1,6} ([\w-]+:[\w-]+(?:[:.][\w-]+)*)
            | `([\w-]+:[\w-]+(?:[:.][\w-]+)*)`\*{0,2}\x20(?:skill|agent|subagent)\b"#,
        )
    });
    let (text, mut seen) = (page.text(), HashSet::new());
    for groups in REFERENCE.captures_iter(&text.as_bytes()[start..]) {
        let Some(name) = groups.iter().flatten().last() else { continue };
        let span = start + name.start()..start + name.end();
        let name = &text[span.clone()];
        let is_a_pattern = name.ends_with(['-', '_'])
            || text[span.end..].starts_with(['*', ':', '{', '<', '[', '/']) && !text[span.end..].starts_with("**");
        let is_a_placeholder = name.ends_with("-name") || name.ends_with(":name") || name.contains("xxx");
        if !is_hedged(text, span.end)
            && !is_a_pattern
            && !is_a_placeholder
            && !page.is_in_shown_markdown(span.start)
            && seen.insert(name)
            && names.lacks(name)
        {
            let meant = if found.len() < GUESSES { names.meant_by(name) } else { None };
            found.push(page.fault(RULE.name, span, format!("the pack has nothing named `{name}`")).help(help(meant)));
        }
    }
}

/// Whether the words after a name say that it may be absent.
fn is_hedged(text: &str, end: usize) -> bool {
    const HEDGES: [&str; 7] =
        ["(if ", "if available", "if installed", "planned", "future", "coming soon", "deprecated"];
    let after = line_after(text, end, 80).to_lowercase();
    HEDGES.iter().any(|hedge| after.contains(hedge))
}

fn help(meant: Option<&str>) -> String {
    meant.map_or("add it, or correct the name".into(), |meant| format!("did you mean `{meant}`?"))
}
