use std::collections::HashSet;

use crate::check::document::Document;
use crate::check::settings;
use crate::check::unit::Unit;
use crate::check::vocabulary::{self, TOOL_EVENTS, TOOLS};
use crate::diagnostic::Diagnostic;
use crate::pack::header::words;
use crate::pack::{Header, Kind};
use crate::text;

rule! {
    /// A list of tools, or a hook's matcher, names a tool that does not exist.
    ///
    /// The subagent then lacks the tool, a denied tool stays allowed, or the hook never runs. Tools have names such as `Read` and `Bash`,
    /// and a server's are `mcp__SERVER__TOOL`. A skill may be for any harness, so there only a misspelling
    /// counts.
    ///
    /// Bad, in `agents/reviewer.md`:
    ///
    /// ```markdown
    /// ---
    /// name: reviewer
    /// description: Reviews a change.
    /// tools: Read, Gerp
    /// ---
    /// Review the change.
    /// ```
    ///
    /// Good:
    ///
    /// ```markdown
    /// ---
    /// name: reviewer
    /// description: Reviews a change.
    /// tools: Read, Grep
    /// ---
    /// Review the change.
    /// ```
    name: "unknown-tool", Warning, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    if let Some((page, header)) = unit.own_header()
        && !unit.has_foreign_names()
    {
        let keys: &[&str] = match unit.page_kind() {
            Some(Kind::Agent) => &["tools", "disallowedTools"],
            _ => &["allowed-tools", "disallowed-tools"],
        };
        found.extend(keys.iter().filter_map(|key| in_header(unit, page, header, key)));
    }
    let mut seen = HashSet::new();
    for (file, hook) in unit.hooks().filter(|(_, hook)| TOOL_EVENTS.contains(&hook.event.as_str())) {
        let Some(matcher) = &hook.matcher else { continue };
        // The hooks of one group share their matcher.
        if !seen.insert(matcher) {
            continue;
        }
        let fault = |message: String| {
            file.fault(RULE.name, settings::find(file, 0, &text::quoted(matcher)).unwrap_or(0..0), message)
        };
        if let Some((tool, _)) = matcher.split_once('(')
            && TOOLS.contains(&tool)
            && is_a_rule(matcher)
        {
            let help = format!("write `{tool}` as the matcher, and the pattern as the handler's `if`");
            found.push(fault("a matcher sees only a tool's name, so this never matches".into()).help(help));
        } else if matcher.chars().all(|c| c.is_ascii_alphanumeric() || "_-|, ".contains(c)) {
            let names: Vec<_> = matcher.split(['|', ',']).map(str::trim).collect();
            let mut unknown = names.clone();
            // A hook for several harnesses lists each one's name beside the usual one.
            let has_a_known_tool = names.iter().any(|name| is_known(name));
            unknown.retain(|name| !is_known(name) && (!has_a_known_tool || is_misspelt(name, &names)));
            if !unknown.is_empty() {
                found.push(fault(message(&unknown)).help(help(unit, &unknown)));
            }
        }
    }
}

/// One finding for each key, however many of its tools are unknown.
fn in_header(unit: &Unit, page: &Document, header: &Header, key: &str) -> Option<Diagnostic> {
    let written = words(header.values.get(key)?);
    let names = written.iter().map(|word| word.split('(').next().unwrap_or(word).trim_matches(['[', ']', '"', '\'']));
    let names: Vec<_> = names.collect();
    let may_be_for_any_harness = unit.skill().is_some();
    let mut unknown = names.clone();
    unknown.retain(|name| !is_known(name) && (!may_be_for_any_harness || is_misspelt(name, &names)));
    unknown.dedup();
    if unknown.is_empty() {
        return None;
    }
    Some(page.fault(RULE.name, header.span(key), message(&unknown)).help(help(unit, &unknown)))
}

fn is_known(name: &str) -> bool {
    name.is_empty() || TOOLS.contains(&name) || name.starts_with("mcp__") || name.contains(['*', '{', '}', '$'])
}

/// A name in lower case is likely another harness's.
fn is_misspelt(name: &str, beside: &[&str]) -> bool {
    name.starts_with(char::is_uppercase)
        && vocabulary::closest(name, TOOLS).is_some_and(|meant| !beside.contains(&meant))
}

/// Whether it is written as a permission rule, such as `Bash(git *)`, and not as a regular expression with a group.
fn is_a_rule(matcher: &str) -> bool {
    matcher.ends_with(')') && matcher.contains([' ', ':', '*', '/']) && !matcher.contains("(.*)")
}

fn message(unknown: &[&str]) -> String {
    let names: Vec<_> = unknown.iter().map(|name| format!("`{}`", text::cut(name, 40))).collect();
    format!("no tool is named {}", text::some_of(&names, 4))
}

fn help(unit: &Unit, unknown: &[&str]) -> String {
    let usual_name = |name: &str| {
        let mut tools = unit.adapters.iter().flat_map(|adapter| &adapter.tools);
        tools.find(|(_, own)| *own == name).map(|(usual, _)| usual.as_str())
    };
    match unknown.iter().find_map(|name| usual_name(name).or(vocabulary::closest(name, TOOLS))) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "write a program as `Bash(NAME *)`, and a server's tool as `mcp__SERVER__TOOL`".into(),
    }
}
