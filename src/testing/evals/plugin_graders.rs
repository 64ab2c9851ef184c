//! Reads a grader of `claude plugin eval`.

use anyhow::{Context, Result, bail, ensure};
use camino::Utf8Path;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::graders::{Check, Grader, Source, ToolPattern};
use super::pattern::{Pattern, path_glob};
use super::plugin_eval::from_keys;
use super::workspace;
use crate::{files, json, limits};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Written {
    Regex { pattern: Option<String>, flags: Option<String>, r#match: Option<String>, target: Option<Value> },
    ToolUsed { tool: String, input_match: Option<String>, min: Option<usize>, max: Option<usize> },
    ToolOrder { before: WrittenTool, after: WrittenTool },
    FileExists { path: String, exists: Option<bool> },
    Llm { criteria: Option<String>, focus: Option<Value> },
    Baseline { criteria: Option<String>, baseline_file: String },
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "a tool's name, or `tool` with `input_match`")]
enum WrittenTool {
    Name(String),
    Call { tool: String, input_match: Option<String> },
}

/// `page` has its keys and its text. One that cannot be read becomes a grader that never passes.
pub fn read(name: &str, page: Result<(Map<String, Value>, String)>, case: &Utf8Path) -> Grader {
    page.and_then(|(keys, body)| to_grader(name, keys, body, case))
        .unwrap_or_else(|error| Grader::new(name, Check::Unusable(format!("{error:#}"))))
}

fn to_grader(name: &str, mut keys: Map<String, Value>, body: String, case: &Utf8Path) -> Result<Grader> {
    let [own_name, weight, arm] = ["name", "weight", "arm"].map(|key| keys.remove(key).unwrap_or_default());
    let weight = if weight.is_null() { Some(1.0) } else { weight.as_f64().filter(|weight| *weight > 0.0) };
    let check = to_check(from_keys(keys)?, body, case)?;
    let needs_pack = match (json::text(&arm), &check) {
        ("with-only", _) => true,
        ("", Check::ToolUsed { tool, .. }) => tool.name == "Skill",
        ("" | "both", _) => false,
        (other, _) => bail!("`arm` is `{other}`, but has to be `with-only` or `both`"),
    };
    let weight = weight.context("`weight` has to be a number above 0")?;
    Ok(Grader { name: own_name.as_str().unwrap_or(name).into(), weight, needs_pack, check })
}

fn to_check(written: Written, body: String, case: &Utf8Path) -> Result<Check> {
    let or_body = |text: Option<String>, key: &str| {
        let text = text.unwrap_or(body);
        ensure!(!text.trim().is_empty(), "it has no `{key}`, and no text");
        Ok(text)
    };
    Ok(match written {
        Written::Regex { pattern, flags, r#match, target } => Check::Regex {
            pattern: Pattern::new(&or_body(pattern, "pattern")?, &flags.unwrap_or_default())?,
            source: source(target)?,
            count: match r#match.as_deref().unwrap_or("contains") {
                "contains" => 1..=usize::MAX,
                "not_contains" => 0..=0,
                other => {
                    let count = other.strip_prefix("count:").and_then(|count| count.trim().parse().ok());
                    let count = count.context("`match` has to be `contains`, `not_contains` or `count:N`")?;
                    count..=count
                }
            },
        },
        Written::ToolUsed { tool, input_match, min, max } => {
            let max = max.unwrap_or(usize::MAX);
            Check::ToolUsed {
                tool: tool_pattern(WrittenTool::Call { tool, input_match })?,
                count: min.unwrap_or(max.min(1))..=max,
            }
        }
        Written::ToolOrder { before, after } => {
            Check::ToolOrder { before: tool_pattern(before)?, after: tool_pattern(after)? }
        }
        Written::FileExists { path, exists } => {
            let written = path.trim_start_matches("./").to_owned();
            Check::FileExists { glob: path_glob(&written)?, written, exists: exists.unwrap_or(true) }
        }
        Written::Llm { criteria, focus } => Check::Model {
            statements: vec![or_body(criteria, "criteria")?],
            sources: vec![source(focus)?],
            background: None,
            votes: 3,
        },
        Written::Baseline { criteria, baseline_file } => {
            let reference = files::read_text(&workspace::find_in(case, &baseline_file)?, limits::SYNTHESIS_BYTES)?;
            let criteria = or_body(criteria, "criteria")?;
            Check::Model {
                statements: vec![format!("The run meets this at least as well as the reference run does: {criteria}")],
                sources: vec![Source::Trace],
                background: Some(("The reference run", reference)),
                votes: 3,
            }
        }
    })
}

fn source(written: Option<Value>) -> Result<Source> {
    let Some(written) = written else { return Ok(Source::Answer) };
    Ok(match (written.as_str().or(written["source"].as_str()), written["path"].as_str()) {
        (Some("last_message"), None) => Source::Answer,
        (Some("trace"), None) => Source::Trace,
        (Some("files"), None) => Source::NewPaths,
        (Some("file"), Some(path)) => Source::File(path.into()),
        _ => bail!(
            "gstack can grade `last_message`, `trace`, `files` or `{{source: file, path: PATH}}`, but not {written}"
        ),
    })
}

fn tool_pattern(written: WrittenTool) -> Result<ToolPattern> {
    let (name, input) = match written {
        WrittenTool::Name(name) => (name, None),
        WrittenTool::Call { tool, input_match } => (tool, input_match),
    };
    Ok(ToolPattern { name, input: input.map(|pattern| Pattern::new(&pattern, "")).transpose()? })
}
