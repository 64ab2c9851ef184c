//! Finds the provider and the model that the user's own Claude Code would use in this project.

use anyhow::Result;
use camino::Utf8Path;
use serde_json::{Value, json};

use super::{own_folder, state_file};
use crate::config::Site;
use crate::spawn::backend::{Job, settings};

const PROJECT_SETTINGS: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];
/// The settings that choose a model, or sign in to its provider.
const PROVIDER_SETTINGS: [&str; 6] =
    ["model", "modelOverrides", "apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"];
/// How the variables start that choose a model, or sign in to its provider.
const PROVIDER_VARIABLES: [&str; 12] = [
    "ANTHROPIC_",
    "CLAUDE_CODE_USE_",
    "CLAUDE_CODE_SKIP_",
    "CLAUDE_CODE_OAUTH_",
    "CLAUDE_CODE_CLIENT_",
    "AWS_",
    "CLOUD_ML_",
    "GOOGLE_",
    "VERTEX_",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
];

pub fn is_set_up_in(folder: &Utf8Path) -> bool {
    PROJECT_SETTINGS.iter().any(|name| is_chosen_in(&settings::read_in_project(&folder.join(name)).unwrap_or_default()))
}

pub fn model_for(job: &Job) -> Result<Option<String>> {
    let mut chosen = of_user(job.workplace.user)?;
    settings::merge(&mut chosen, &of_project(job)?);
    let variable = |name: &str| chosen["env"][name].as_str().map(String::from).or(std::env::var(name).ok());
    let in_settings = chosen["model"].as_str().map(String::from);
    let model = job.model.map(String::from).or(variable("ANTHROPIC_MODEL")).or(in_settings);
    // A gateway to another maker's models gives each alias a model of its own.
    let alias = model.as_deref().unwrap_or("opus").to_uppercase();
    Ok(variable(&format!("ANTHROPIC_DEFAULT_{alias}_MODEL")).or(model))
}

/// What the user's settings say of the provider and the model, with all the variables that they set.
pub fn of_user(user: &Site) -> Result<Value> {
    let written = settings::read(&own_folder(user)?.join("settings.json"))?;
    Ok(settings::pick(&written, |key| key == "env" || PROVIDER_SETTINGS.contains(&key)).into())
}

/// What the project's settings say of the provider and the model.
pub fn of_project(job: &Job) -> Result<Value> {
    let mut chosen = json!({});
    for folder in job.settings_folders().into_iter().rev() {
        for path in PROJECT_SETTINGS.map(|name| folder.join(name)) {
            let written = settings::read_in_project(&path)?;
            let mut variables =
                settings::pick(&written["env"], |name| PROVIDER_VARIABLES.iter().any(|start| name.starts_with(start)));
            let mut others = settings::pick(&written, |key| PROVIDER_SETTINGS.contains(&key));
            if variables.is_empty() && others.is_empty() {
                continue;
            }
            if !is_trusted(job)? {
                // A session that already runs with these settings passes them on in its environment.
                let is_inherited = |name: &str, value: &Value| std::env::var(name).is_ok_and(|own| own == *value);
                if variables.iter().any(|(name, value)| names_provider(name) && !is_inherited(name, value)) {
                    return Err(settings::untrusted(&path, "claude"));
                }
                variables.retain(|name, value| is_inherited(name, value));
                others.clear();
            }
            others.insert("env".into(), variables.into());
            settings::merge(&mut chosen, &others.into());
        }
    }
    Ok(chosen)
}

/// Whether these settings change who gets the requests.
pub fn is_chosen_in(written: &Value) -> bool {
    !settings::pick(&written["env"], names_provider).is_empty()
}

/// Whether a variable changes who gets the requests, and not only the model.
fn names_provider(variable: &str) -> bool {
    const PLATFORMS: [&str; 7] =
        ["BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "GATEWAY", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD"];
    variable.ends_with("_BASE_URL")
        || ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"].contains(&variable)
        || variable.strip_prefix("CLAUDE_CODE_USE_").is_some_and(|platform| PLATFORMS.contains(&platform))
}

fn is_trusted(job: &Job) -> Result<bool> {
    let state = settings::read(&state_file(job.workplace.user)?)?;
    let nearest = job.settings_folders().first().copied().unwrap_or(job.project);
    Ok(nearest.ancestors().any(|folder| state["projects"][folder.as_str()]["hasTrustDialogAccepted"] == true))
}
