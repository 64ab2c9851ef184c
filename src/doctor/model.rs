//! Finds a role whose backend cannot have the model that it names. No list of models stays current, so this goes by shape.

use std::collections::BTreeSet;

use super::{Finding, adapter_of, read};
use crate::adapter::Adapters;
use crate::config::{BackendName, DEFAULT_MODEL, EVERY_ROLE, Places, RoleConfig, Scope};
use crate::spawn::models::Models;
use crate::spawn::{backend, family};

/// Names that a backend takes, and that tell no family.
const ALIASES: [&str; 5] = ["auto", "best", "flash", "flash-lite", "pro"];

pub fn examine(models: &Models, adapters: &Adapters, places: &Places) -> Vec<Finding> {
    let (mut findings, mut seen) = (Vec::new(), BTreeSet::new());
    for role in [EVERY_ROLE.to_owned()].into_iter().chain(models.configured()) {
        for choice in models.resolve(&role, &RoleConfig::default(), None).members() {
            let (backend, model) = (choice.backend, &choice.model);
            if model == DEFAULT_MODEL || !seen.insert((backend.name(), model.clone())) {
                continue;
            }
            if let Some(reason) = why_unknown(backend, model, adapters, places) {
                let message = format!("the role {role} runs on `{model}`, but {reason}");
                findings.push(Finding::problem(
                    "model",
                    message,
                    format!("run `gstack models set {role} --model NAME`"),
                ));
            }
        }
    }
    findings
}

fn why_unknown(backend: BackendName, model: &str, adapters: &Adapters, places: &Places) -> Option<String> {
    if backend == BackendName::Opencode && !model.contains('/') {
        return Some("opencode names a model as PROVIDER/ID".into());
    }
    let named = family::named_by(model);
    let reason = match backend::get(backend)?.family() {
        Some(own) if named != Some(own) && !ALIASES.contains(&model) => {
            format!("{backend} has only the models of {own}")
        }
        None if named.is_none() && !model.contains('/') => "that names no provider and no known family".into(),
        _ => return None,
    };
    if has_own_provider(backend, adapters, places) { None } else { Some(reason) }
}

/// Whether the backend is set to use a gateway or a local server, which may have any model.
fn has_own_provider(backend: BackendName, adapters: &Adapters, places: &Places) -> bool {
    const SIGNS: [&str; 4] = ["_BASE_URL", "CLAUDE_CODE_USE_", "model_provider", "\"providers\""];
    let has_a_sign = |text: &str| SIGNS.iter().any(|sign| text.contains(sign));
    let adapter = adapter_of(backend, adapters);
    let home = adapter.and_then(|adapter| adapter.root(places, Scope::User).ok()).unwrap_or_default();
    let mut settings = ["settings.json", "config.toml", "models.json"].iter().filter_map(|file| read(&home.join(file)));
    places.environment.names().any(has_a_sign) || settings.any(|text| has_a_sign(&text))
}
