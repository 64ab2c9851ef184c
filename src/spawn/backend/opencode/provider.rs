//! Finds the provider that the user's own opencode would use in this project.

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use rusqlite::{Connection, OpenFlags};
use serde_json::{Value, json};

use super::{CONFIG, DATA, Job, STATE, TITLE, base_folder, config_files};
use crate::config::Site;
use crate::error::hinted;
use crate::files::{self, shown};
use crate::json::{items, text};
use crate::spawn::backend::settings;

/// The keys of a config that choose a provider or a model.
const KEYS: [&str; 5] = ["model", "small_model", "provider", "enabled_providers", "disabled_providers"];
/// opencode's own hosted provider, which answers for free when no other is set up.
const HOSTED: &str = "opencode";

pub struct Provider {
    /// The config to pass inline: the project's choice, with the user's own inline config over it.
    pub config: Value,
    /// Whether any config names a model or a provider.
    pub is_chosen: bool,
    /// The model that a config names, else the one that the user last picked.
    pub model: Option<String>,
}

pub fn find(job: &Job, inline: &Value) -> Result<Provider> {
    let user = job.workplace.user;
    let mut whole = json!({});
    for path in user_config_files(user)? {
        // opencode fills in variables before it parses, so it may read a file that is no JSON here.
        settings::merge(&mut whole, &settings::read(&path).unwrap_or_default());
    }
    let mut config = json!({});
    for path in job.settings_folders().into_iter().rev().flat_map(config_files) {
        let written = settings::read_in_project(&path)?;
        let mut choice = Value::from(settings::pick(&written, |key| KEYS.contains(&key)));
        if is_chosen_in(&written) && !has_session_in(job.project, user)? {
            return Err(hinted(
                format!("{} chooses a provider, but you have not used opencode in this project yet", shown(&path)),
                "if you trust the project, send one message in `opencode` here; or choose another backend with --backend",
            ));
        }
        anchor_files(&mut choice, path.parent().unwrap_or(&path));
        settings::merge(&mut config, &choice);
        settings::merge(&mut whole, &written);
    }
    settings::merge(&mut whole, inline);
    settings::merge(&mut config, inline);
    if let Some(model) = agents_model(&whole) {
        config["model"] = model.into();
    }

    let sign_ins = settings::read(&base_folder(DATA, user)?.join("opencode/auth.json"))?;
    let picked = settings::read(&base_folder(STATE, user)?.join("opencode/model.json")).unwrap_or_default();
    let model = job.model.or(agents_model(&whole)).or(whole["model"].as_str());
    let wants_hosted = model.is_some_and(|model| model.split('/').next() == Some(HOSTED))
        || picked["recent"][0]["providerID"] == HOSTED
        || items(&whole["enabled_providers"]).contains(&HOSTED.into())
        || !whole["provider"][HOSTED].is_null()
        || !sign_ins[HOSTED].is_null()
        || std::env::var_os("OPENCODE_API_KEY").is_some();
    if !wants_hosted {
        config["disabled_providers"] = [items(&whole["disabled_providers"]), &[HOSTED.into()]].concat().into();
    }
    let is_chosen = model.is_some() || !whole["provider"].is_null();
    let model = model.or(picked["recent"][0]["modelID"].as_str()).map(String::from);
    Ok(Provider { config, is_chosen, model })
}

pub fn is_chosen_in(config: &Value) -> bool {
    KEYS.iter().any(|key| !config[key].is_null()) || agents_model(config).is_some()
}

fn user_config_files(user: &Site) -> Result<Vec<Utf8PathBuf>> {
    let own = base_folder(CONFIG, user)?.join("opencode");
    let mut paths = vec![own.join("config.json")];
    let folders = [Some(own), Some(user.base.join(".opencode")), user.environment.folder("OPENCODE_CONFIG_DIR")?];
    for folder in folders.into_iter().flatten() {
        paths.extend(["opencode.json", "opencode.jsonc"].map(|name| folder.join(name)));
    }
    paths.extend(user.environment.folder("OPENCODE_CONFIG")?);
    Ok(paths)
}

/// The model of the agent that a session starts with, which wins over the config's own.
fn agents_model(config: &Value) -> Option<&str> {
    config["agent"][config["default_agent"].as_str().unwrap_or("build")]["model"].as_str()
}

/// opencode takes the path in `{file:…}` from the folder of the config, and an inline config has none.
fn anchor_files(value: &mut Value, folder: &Utf8Path) {
    if let Some(path) = text(value).strip_prefix("{file:")
        && !path.starts_with('~')
    {
        *value = format!("{{file:{}", folder.join(path)).into();
    }
    for inner in value.as_object_mut().into_iter().flat_map(|object| object.values_mut()) {
        anchor_files(inner, folder);
    }
}

/// opencode never asks for trust. A project counts as trusted once the user has had a session of their own in it.
fn has_session_in(project: &Utf8Path, user: &Site) -> Result<bool> {
    let databases =
        files::entries(&base_folder(DATA, user)?.join("opencode")).filter(|path| path.extension() == Some("db"));
    for path in databases {
        let ask = || {
            Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)?
                .prepare("SELECT 1 FROM session WHERE title != ?1 AND instr(directory || '/', ?2 || '/') = 1")?
                .exists([TITLE, project.as_str()])
        };
        if ask().with_context(|| format!("cannot read {}", shown(&path)))? {
            return Ok(true);
        }
    }
    Ok(false)
}
