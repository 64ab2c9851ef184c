use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::check::unit::Unit;
use crate::check::{settings, targets};
use crate::diagnostic::Diagnostic;
use crate::files::{self, join};
use crate::pack::{Body, Collection, Item, markdown};
use crate::text::regex;
use crate::{json, text};

rule! {
    /// A hook or an MCP server runs a file that its plugin does not ship.
    ///
    /// The server does not start, and a hook that fails lets the tool run. A file that a build makes, such as one in `dist`,
    /// is only a warning. So is a relative path to a script of the plugin, since both run in the user's project.
    ///
    /// Bad, in `hooks/hooks.json`:
    ///
    /// ```json
    /// { "hooks": { "PreToolUse": [{ "hooks": [
    ///   { "type": "command", "command": "${CLAUDE_PLUGIN_ROOT}/hooks/gaurd.sh" }
    /// ] }] } }
    /// ```
    ///
    /// Good:
    ///
    /// ```json
    /// { "hooks": { "PreToolUse": [{ "hooks": [
    ///   { "type": "command", "command": "${CLAUDE_PLUGIN_ROOT}/hooks/guard.sh" }
    /// ] }] } }
    /// ```
    name: "missing-script", Error, check
}

/// Folders that a build or a package manager fills.
const BUILT: [&str; 4] = ["dist", "build", "out", "target"];
const INSTALLED: [&str; 3] = ["node_modules", ".venv", "venv"];

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    let Some(collection) = unit.collection() else { return };
    for (file, item) in unit.runnable_items() {
        let (folder, noun) = (&collection.plugins[item.plugin].folder, item.kind().noun());
        let own = settings::span_of(file, item);
        let fault = |path: &str, message: String| {
            file.fault(RULE.name, settings::find(file, own.start, path).unwrap_or(own.clone()), message)
        };
        for line in command_lines(item) {
            for path in from_the_root(&line, folder).into_iter().filter(|path| !is_there(collection, folder, path)) {
                let has_part = |names: &[&str]| path.split('/').any(|part| names.contains(&part));
                // A command that tests for the file, or writes it, does not need it.
                if has_part(&INSTALLED) || is_kept_empty(collection, folder, path) || line.matches(path).count() > 1 {
                    continue;
                }
                let fault = fault(path, format!("the {noun} runs `{path}`, which is not in the plugin"));
                found.push(if has_part(&BUILT) {
                    fault.help("commit what the build makes, since no install runs it").warning()
                } else {
                    fault.help(targets::suggest_in_plugin(collection, folder, path, found.len()))
                });
            }
            if let Some(path) = relative_script(&line)
                && !has_its_own_folder(item)
                && collection.root.join(folder).join(path).is_file()
            {
                let message = format!("the {noun} looks for `{path}` in the user's project, not in the plugin");
                found.push(fault(path, message).help("start the path with `${CLAUDE_PLUGIN_ROOT}/`").warning());
            }
        }
    }
}

/// The item's command, and each of its arguments in quotes.
fn command_lines(item: &Item) -> Vec<String> {
    let entry = match &item.body {
        Body::Hook(hook) => &hook.handler,
        Body::McpServer(entry) => entry,
        _ => return Vec::new(),
    };
    let command = json::text(&entry["command"]);
    let command = match (&item.body, command.strip_prefix("./")) {
        (Body::McpServer(_), Some(path)) => format!("\"${{CLAUDE_PLUGIN_ROOT}}/{path}\""),
        _ => command.into(),
    };
    // What follows a flag may be a file that the program writes.
    let arguments = json::items(&entry["args"]).iter().map(json::text).take_while(|word| !word.starts_with("--"));
    [command].into_iter().chain(arguments.map(text::quoted)).collect()
}

/// The paths that start at the plugin's folder, which a harness's own folder names by way of the project.
fn from_the_root<'a>(line: &'a str, folder: &str) -> Vec<&'a str> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r#"(?x) (?<before>>\x20?|-[dfex]\x20|--[\w-]+[=\x20])?
            (?: "\$\{?\w*PLUGIN_ROOT\}?/(?<quoted>[^"'$;&|]+)"
              | "?\$\{?\w*PLUGIN_ROOT\}?"?/(?<bare>[^\s"';&|)<>]+)
              | "?\$\{?CLAUDE_PROJECT_DIR\}?"?/(?<folder>\.\w+)/(?<own>[^\s"';&|)<>]+) )"#,
        )
    });
    let mut paths = Vec::new();
    for groups in PATH.captures_iter(line.as_bytes()).filter(|groups| groups.name("before").is_none()) {
        let is_its_folder = groups.name("folder").is_some_and(|named| named.as_bytes() == folder.as_bytes());
        let own = if is_its_folder { groups.name("own") } else { None };
        paths.extend(groups.name("quoted").or(groups.name("bare")).or(own).map(|path| &line[path.range()]));
    }
    paths.retain(|path| !path.contains(['$', '*', '{', '\\']));
    paths
}

/// A folder that is committed with only a file to hold its place is filled later, often by a start hook.
fn is_kept_empty(collection: &Collection, folder: &str, path: &str) -> bool {
    let (parent, placeholders) = (collection.root.join(folder).join(files::split(path).0), [".gitignore", ".gitkeep"]);
    let mut entries = files::entries(&parent).peekable();
    entries.peek().is_some() && entries.all(|entry| placeholders.contains(&entry.file_name().unwrap_or_default()))
}

fn is_there(collection: &Collection, folder: &str, path: &str) -> bool {
    let exists = |path: &str| match markdown::follow(folder, path) {
        // Node finds a script without its extension.
        Some(path) => [path.clone(), path + ".js"].iter().any(|path| collection.root.join(path).exists()),
        None => collection.root.join(join(folder, path)).exists(),
    };
    // Quotes may hold a whole command line.
    exists(path) || path.split_once(' ').is_some_and(|(program, _)| exists(program))
}

fn has_its_own_folder(item: &Item) -> bool {
    matches!(&item.body, Body::McpServer(entry) if entry["cwd"].is_string())
}

/// The script of a command such as `./hooks/a.sh` or `python3 "hooks/a.py"`.
fn relative_script(line: &str) -> Option<&str> {
    let is_script = |word: &&str| word.contains('/') && files::split(word).1.contains('.');
    let script = line.split_whitespace().take(2).find(is_script)?.trim_matches(['"', '\'']);
    if script.starts_with(['/', '~']) || script.contains('$') { None } else { Some(script) }
}
