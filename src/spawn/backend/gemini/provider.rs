//! Finds the provider and the model that the user's own Gemini CLI would use in this project.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};

use super::{SETTINGS, own_home};
use crate::config::Site;
use crate::spawn::backend::{Job, Launch, settings};
use crate::{files, limits};

/// How the variables start that choose a model, or sign in to its provider.
const PROVIDER_VARIABLES: [&str; 8] = [
    "GEMINI_API_KEY",
    "GEMINI_MODEL",
    "GOOGLE_API_KEY",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_CLOUD_",
    "GOOGLE_GENAI_",
    "GOOGLE_GEMINI_BASE_URL",
    "GOOGLE_VERTEX_BASE_URL",
];

pub fn is_set_up_in(folder: &Utf8Path) -> bool {
    let written = settings::read_in_project(&folder.join(SETTINGS)).unwrap_or_default();
    let variables = env_file(folder).and_then(|path| provider_variables(&path).ok()).unwrap_or_default();
    written["security"]["auth"]["selectedType"].is_string() || variables.iter().any(|(name, _)| names_provider(name))
}

/// Hands over what the project's settings and its nearest `.env` say of the provider and the model.
pub fn follow_project(launch: &mut Launch, job: &Job, user_settings: &Value, own_settings: &mut Value) -> Result<()> {
    let folders = job.settings_folders();
    for folder in folders.iter().rev() {
        let path = folder.join(SETTINGS);
        let written = settings::read_in_project(&path)?;
        let sign_in = &written["security"]["auth"]["selectedType"];
        if is_trusted(folder, job.workplace.user, user_settings)? {
            if let Some(name) = written["model"]["name"].as_str() {
                own_settings["model"] = json!({ "name": name });
            }
            if sign_in.is_string() {
                own_settings["security"] = json!({ "auth": { "selectedType": sign_in } });
            }
        } else if sign_in.is_string() && *sign_in != user_settings["security"]["auth"]["selectedType"] {
            return Err(settings::untrusted(&path, "gemini"));
        }
        launch.has_chosen_provider |= sign_in.is_string();
    }

    let Some((folder, path)) = folders.iter().find_map(|folder| Some((folder, env_file(folder)?))) else {
        return Ok(());
    };
    let mut variables = provider_variables(&path)?;
    // As in Gemini CLI, the environment wins over the file.
    variables.retain(|(name, _)| std::env::var_os(name).is_none());
    let chooses_provider = variables.iter().any(|(name, _)| names_provider(name));
    launch.has_chosen_provider |= chooses_provider;
    if is_trusted(folder, job.workplace.user, user_settings)? {
        launch.command.envs(variables);
    } else if chooses_provider {
        return Err(settings::untrusted(&path, "gemini"));
    }
    Ok(())
}

pub fn env_file(folder: &Utf8Path) -> Option<Utf8PathBuf> {
    [".gemini/.env", ".env"].map(|name| folder.join(name)).into_iter().find(|path| path.is_file())
}

fn provider_variables(env_file: &Utf8Path) -> Result<Vec<(String, String)>> {
    let written = crate::text::clean(&files::read_text(env_file, limits::CONFIG_BYTES)?);
    let variables = dotenvy::from_read_iter(written.as_bytes()).flatten();
    Ok(variables.filter(|(name, _)| PROVIDER_VARIABLES.iter().any(|start| name.starts_with(start))).collect())
}

/// Whether a variable changes who gets the requests, and not only the model or the key.
fn names_provider(variable: &str) -> bool {
    variable.ends_with("_BASE_URL") || variable.starts_with("GOOGLE_GENAI_USE_")
}

/// Whether the user trusts `folder` in Gemini CLI. The longest rule that covers the folder decides.
fn is_trusted(folder: &Utf8Path, user: &Site, user_settings: &Value) -> Result<bool> {
    if user_settings["security"]["folderTrust"]["enabled"] == false {
        return Ok(true);
    }
    let default = own_home(user)?.join(".gemini/trustedFolders.json");
    let rules = settings::read(&user.environment.folder("GEMINI_CLI_TRUSTED_FOLDERS_PATH")?.unwrap_or(default))?;
    let covers = |(path, level): &(&String, &Value)| {
        let path = Utf8Path::new(path);
        let covered = if *level == "TRUST_PARENT" { path.parent().unwrap_or(path) } else { path };
        files::resolve(covered).is_ok_and(|covered| folder.starts_with(covered))
    };
    let rule = rules.as_object().into_iter().flatten().filter(covers).max_by_key(|(path, _)| path.len());
    Ok(rule.is_some_and(|(_, level)| level == "TRUST_FOLDER" || level == "TRUST_PARENT"))
}
