//! Reads a case of `claude plugin eval`: a folder with `prompt.md` or `case.yaml`, and its graders.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Map, Value};

use super::case::{Case, Found};
use super::discover::Owner;
use super::graders::{Check, Grader};
use super::trace::usual_name;
use super::{MOST_RUNS, plugin_graders, workspace};
use crate::files::{self, shown};
use crate::pack::{Header, header};
use crate::{json, limits, text};

const PROMPT_FILE: &str = "prompt.md";
const CASE_FILE: &str = "case.yaml";
/// How the names start of the only variables that a case may set. Any other could lead a harness to another provider.
const VARIABLE_PREFIX: &str = "EVAL_";

/// The keys of `case.yaml`, with those of `context` and `execution` lifted out, and of the header of `prompt.md`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    name: Option<String>,
    tags: Vec<String>,
    runs: Option<u32>,
    prompt: String,
    model: Option<String>,
    max_turns: Option<u32>,
    timeout_seconds: Option<u64>,
    allowed_tools: Vec<String>,
    disallowed_tools: Vec<String>,
    append_system_prompt: Option<String>,
    env: BTreeMap<String, String>,
    scaffold_script: Option<String>,
    add_dirs: Vec<String>,
    history_file: Option<String>,
    graders: Vec<Map<String, Value>>,
    // The format has these keys too, which a run does not need.
    schema_version: IgnoredAny,
    description: IgnoredAny,
    expected_outcome: IgnoredAny,
    plugins: IgnoredAny,
    artifact_publish: IgnoredAny,
    growthbook_overrides: IgnoredAny,
}

pub fn is_case(folder: &Utf8Path) -> bool {
    [PROMPT_FILE, CASE_FILE].iter().any(|name| entry(folder, name).is_some())
}

/// `top` is the folder of cases that holds `folder`.
pub fn read(top: &Utf8Path, folder: &Utf8Path, owner: &Owner) -> Found {
    let written = read_keys(folder);
    let name = written.as_ref().ok().and_then(|written| written.name.as_deref()).or(folder.file_name());
    Found {
        name: files::join(owner.plugin.as_deref().unwrap_or_default(), name.unwrap_or_default()),
        path: folder.into(),
        plugin: owner.plugin.clone(),
        case: written.and_then(|written| to_case(written, top, folder)).map_err(|error| format!("{error:#}")),
    }
}

/// The entry of `folder` with this name, in any letter case.
fn entry(folder: &Utf8Path, name: &str) -> Option<Utf8PathBuf> {
    files::entries(folder).find(|path| path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name)))
}

fn read_text(folder: &Utf8Path, path: &Utf8Path) -> Result<String> {
    Ok(text::clean(&files::read_text(&workspace::find_in(folder, path.as_str())?, limits::CONFIG_BYTES)?))
}

/// A Markdown file's header and text.
fn read_page(folder: &Utf8Path, path: &Utf8Path) -> Result<(Map<String, Value>, String)> {
    let page = read_text(folder, path)?;
    Ok((Header::parse(shown(path), page.as_bytes())?.to_json(), page[Header::body_start(&page)..].trim().into()))
}

fn read_keys(folder: &Utf8Path) -> Result<Written> {
    let mut keys = Map::new();
    if let Some(path) = entry(folder, CASE_FILE) {
        keys =
            header::read_yaml(&read_text(folder, &path)?).with_context(|| format!("cannot read {}", shown(&path)))?;
        for section in ["context", "execution"] {
            match keys.remove(section) {
                Some(Value::Object(section)) => keys.extend(section),
                None | Some(Value::Null) => {}
                Some(_) => bail!("{}: `{section}` is not a map of keys", shown(&path)),
            }
        }
    }
    if let Some(path) = entry(folder, PROMPT_FILE) {
        let (header, prompt) = read_page(folder, &path)?;
        keys.extend(header);
        if !prompt.is_empty() {
            keys.insert("prompt".into(), prompt.into());
        }
    }
    from_keys(keys)
}

/// A key without a value counts as absent. An error names its key.
pub fn from_keys<T: DeserializeOwned>(mut keys: Map<String, Value>) -> Result<T> {
    keys.retain(|_, value| !value.is_null());
    Ok(serde_path_to_error::deserialize(Value::Object(keys))?)
}

fn to_case(written: Written, top: &Utf8Path, folder: &Utf8Path) -> Result<Case> {
    ensure!(!written.prompt.trim().is_empty(), "it has no prompt");
    ensure!(written.history_file.is_none(), "it goes on from a `history_file`, which only Claude Code can resume");
    // The pack's real servers would run in their place.
    let has_mocks = [top, folder].iter().any(|folder| entry(folder, "mocks").is_some());
    ensure!(!has_mocks, "it has mocks of MCP servers, which only `claude plugin eval` serves");
    if let Some(name) = written.env.keys().find(|name| !name.starts_with(VARIABLE_PREFIX)) {
        bail!("`env` sets {name}, but a case may set only variables that start with {VARIABLE_PREFIX}");
    }

    let mut case = Case::new(written.prompt, graders(written.graders, folder)?);
    if let Some(more) = written.append_system_prompt {
        case.prompt = format!("{}\n\n{more}", case.prompt);
    }
    (case.tags, case.model, case.variables) = (written.tags, written.model, written.env.into_iter().collect());
    case.runs = within("runs", written.runs.unwrap_or(3), MOST_RUNS)?;
    case.max_turns = Some(within("max_turns", written.max_turns.unwrap_or(10), 200)?);
    case.timeout = Duration::from_secs(within("timeout_seconds", written.timeout_seconds.unwrap_or(300), 3600)?);
    case.tools.extend(written.allowed_tools.iter().map(|tool| usual_name(tool).to_owned()));
    let denied: HashSet<_> = written.disallowed_tools.iter().map(|tool| usual_name(tool)).collect();
    let mut seen = HashSet::new();
    case.tools.retain(|tool| !denied.contains(tool.as_str()) && seen.insert(tool.clone()));
    case.scaffold = written.scaffold_script.map(|script| workspace::find_in(folder, &script)).transpose()?;
    for path in written.add_dirs {
        case.add_files(folder, &path)?;
    }
    Ok(case)
}

fn within<T: Copy + Into<u64>>(key: &str, number: T, most: T) -> Result<T> {
    ensure!((1..=most.into()).contains(&number.into()), "`{key}` has to be from 1 to {}", most.into());
    Ok(number)
}

fn graders(listed: Vec<Map<String, Value>>, folder: &Utf8Path) -> Result<Vec<Grader>> {
    let mut graders = Vec::new();
    for (at, keys) in listed.into_iter().enumerate() {
        let name = keys.get("name").map_or_else(|| (at + 1).to_string(), |name| json::text(name).into());
        graders.push(plugin_graders::read(&name, Ok((keys, String::new())), folder));
    }
    let pages = entry(folder, "graders").into_iter().flat_map(|graders| files::entries(&graders));
    for path in pages.filter(|path| crate::pack::markdown::is_markdown(path.as_str())) {
        graders.push(plugin_graders::read(path.file_stem().unwrap_or_default(), read_page(folder, &path), folder));
    }
    ensure!(!graders.is_empty(), "it has no grader");
    // Its runs would be paid for, and tell nothing.
    if graders.iter().all(|grader| matches!(grader.check, Check::Unusable(_)))
        && let Check::Unusable(why) = &graders[0].check
    {
        bail!("it has no grader that can run: `{}`: {why}", graders[0].name);
    }
    Ok(graders)
}
