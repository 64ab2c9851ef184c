//! Reads the two JSON formats that skills come with: `evals.json`, and sets of queries that should or should not set a skill off.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use camino::Utf8Path;
use serde_json::Value;

use super::case::{Case, Found, WORKING_TOOLS};
use super::discover::Owner;
use super::graders::{Check, Grader, Source};
use crate::files::{self, shown};
use crate::spawn::backend::settings;
use crate::{json, limits, text};

const TRIGGER_KEY: &str = "should_trigger";

/// The cases in a JSON file below the folder of cases `top`. A file of another kind has none.
pub fn read(top: &Utf8Path, path: &Utf8Path, owner: &Owner) -> Vec<Found> {
    let found = |name: String, case: Result<Case>| Found {
        name,
        path: path.into(),
        plugin: owner.plugin.clone(),
        case: case.map_err(|error| format!("{error:#}")),
    };
    let stem = path.file_stem().unwrap_or_default().to_lowercase();
    let written = match parse(path) {
        Ok(written) if written["evals"].is_array() || written[0].get(TRIGGER_KEY).is_some() => written,
        _ if stem != "evals" && !stem.contains("trigger") => return Vec::new(),
        Ok(_) => {
            return vec![found(shown(path).into(), Err(anyhow!("it has no list `evals`, and is no list of queries")))];
        }
        Err(error) => return vec![found(shown(path).into(), Err(error))],
    };

    // In a folder of several skills' cases, the file or its folder may be named for one of them.
    let names =
        [json::text(&written["skill_name"]), &stem, path.parent().and_then(Utf8Path::file_name).unwrap_or_default()];
    let named = names.iter().find_map(|name| owner.skills.iter().find(|skill| skill == name));
    let skills = named.map_or(&owner.skills[..], std::slice::from_ref);
    let group = if let [only] = skills { only } else { owner.plugin.as_ref().unwrap_or(&stem) };
    let mut cases = Vec::new();
    for (at, entry) in json::items(written.get("evals").unwrap_or(&written)).iter().enumerate() {
        cases.push(if entry.get(TRIGGER_KEY).is_some() {
            found(format!("{group}/trigger-{}", at + 1), trigger(entry, skills))
        } else {
            let id = ["eval_name", "name", "id"].iter().find_map(|key| entry.get(key));
            let id =
                id.map_or_else(|| (at + 1).to_string(), |id| id.as_str().map_or_else(|| id.to_string(), String::from));
            found(format!("{group}/{id}"), eval(entry, top))
        });
    }
    cases
}

fn parse(path: &Utf8Path) -> Result<Value> {
    let written = files::read_text(path, limits::PAGE_BYTES)?;
    settings::parse(&written)
        .map_err(|error| anyhow!("{} is not valid JSON: {}", shown(path), limits::naming_depth(error)))
}

fn prompt_of(entry: &Value) -> Result<String> {
    let prompt = entry["prompt"].as_str().or(entry["query"].as_str()).filter(|prompt| !prompt.trim().is_empty());
    Ok(prompt.context("it has no `prompt` or `query`")?.into())
}

fn trigger(entry: &Value, skills: &[String]) -> Result<Case> {
    let is_wanted = entry[TRIGGER_KEY].as_bool().with_context(|| format!("`{TRIGGER_KEY}` has to be true or false"))?;
    ensure!(!skills.is_empty(), "the pack has no skill that it could set off");
    let name = if is_wanted { "sets the skill off" } else { "leaves the skill alone" };
    let grader = Grader::new(name, Check::Trigger { skills: skills.into(), is_wanted });
    Ok(Case { runs: 3, is_trigger: true, ..Case::new(prompt_of(entry)?, vec![grader]) })
}

fn eval(entry: &Value, top: &Utf8Path) -> Result<Case> {
    let mut statements = Vec::new();
    for key in ["expectations", "assertions"] {
        ensure!(entry[key].is_null() || entry[key].is_array(), "`{key}` is not a list");
        for written in json::items(&entry[key]) {
            let sentence = written.as_str().or(written["text"].as_str()).or(written["description"].as_str());
            statements.push(sentence.with_context(|| format!("`{key}` holds {written}, which is no sentence"))?.into());
        }
    }
    let mut expected = entry["expected_output"].as_str().filter(|expected| !expected.trim().is_empty());
    if statements.is_empty() {
        statements.push(expected.take().context("it has no `expectations`, `assertions` or `expected_output`")?.into());
    }
    let check = Check::Model {
        statements,
        sources: vec![Source::Trace, Source::NewFiles, Source::Answer],
        background: expected.map(|expected| ("What the case's author expects", expected.into())),
        votes: 1,
    };
    let mut case = Case::new(prompt_of(entry)?, vec![Grader::new("expectations", check)]);
    case.tools.extend(WORKING_TOOLS.map(String::from));
    case.timeout = Duration::from_mins(10);

    // The format says that paths start at the skill's folder, and many start at the folder of cases.
    ensure!(entry["files"].is_null() || entry["files"].is_array(), "`files` is not a list");
    let skill = top.parent().unwrap_or(top);
    for path in json::items(&entry["files"]) {
        let path = path.as_str().with_context(|| format!("`files` holds {path}, which is no path"))?;
        case.add_files(if top.join(path).exists() { top } else { skill }, path)?;
    }
    if !case.files.is_empty() {
        let paths: Vec<_> = case.files.keys().map(String::as_str).collect();
        case.prompt += &format!("\n\nInput files: {}", text::some_of(&paths, 50));
    }
    Ok(case)
}
