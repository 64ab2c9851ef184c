//! Answers "why doesn't /g work?".

mod harness;
mod model;
mod trust;

use std::collections::BTreeSet;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use crate::adapter::Adapters;
use crate::config::{BackendName, Places, RoleConfig, Scope};
use crate::install::Install;
use crate::spawn::backend;
use crate::spawn::input::Inputs;
use crate::spawn::models::Models;
use crate::{files, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    /// Worth knowing, but things work.
    Note,
    Problem,
}

#[derive(Serialize, JsonSchema)]
pub struct Finding {
    pub check: &'static str,
    pub level: Level,
    pub message: String,
    pub fix: Option<String>,
}

impl Finding {
    pub fn ok(check: &'static str, message: String) -> Self {
        Self { check, level: Level::Ok, message, fix: None }
    }

    pub fn problem(check: &'static str, message: String, fix: impl Into<String>) -> Self {
        Self { check, level: Level::Problem, message, fix: Some(fix.into()) }
    }

    fn note(self) -> Self {
        Self { level: Level::Note, ..self }
    }
}

/// `installs` are those of both scopes.
pub fn examine(places: &Places, adapters: &Adapters, installs: &[(Scope, Install)]) -> Result<Vec<Finding>> {
    // Plain packs work without gstack and its backends, except for a subagent that became a role.
    let has_only_plain_packs = !installs.is_empty() && !installs.iter().any(|one| harness::is_router(one, places));
    let for_routers = |finding: Finding| {
        if has_only_plain_packs && finding.level == Level::Problem { finding.note() } else { finding }
    };
    let mut findings = vec![for_routers(own_program())];
    for adapter in adapters.all() {
        findings.extend(harness::examine(adapter, places, installs)?);
    }
    match Models::load(places) {
        Ok(models) => {
            findings.extend(backends(&models, places).into_iter().map(for_routers));
            findings.extend(model::examine(&models, adapters, places));
        }
        Err(error) => findings.push(Finding::problem("config", format!("{error:#}"), "correct the file")),
    }
    Ok(findings)
}

/// Whether the harness that is also this backend shows a sign of being signed in.
pub fn is_backend_signed_in(backend: BackendName, adapters: &Adapters, places: &Places) -> bool {
    let adapter = adapters.iter().find(|adapter| adapter.programs.iter().any(|program| program == backend.name()));
    adapter.is_some_and(|adapter| {
        adapter.doctor.sign_in.as_ref().is_some_and(|sign_in| harness::is_signed_in(adapter, sign_in, places))
    })
}

/// Routers call `gstack` by name, and gdb ships a program of that name.
fn own_program() -> Finding {
    const NPM_PACKAGE: &str = "g-stack-cli";
    let own = std::env::current_exe().and_then(|path| path.canonicalize()).unwrap_or_default();
    let fix = format!("put {} first on PATH", own.parent().unwrap_or(&own).display());
    let Ok(first) = which::which("gstack") else {
        return Finding::problem("path", "gstack is not on PATH, so no router can call it".into(), fix);
    };
    if first.canonicalize().is_ok_and(|first| first == own) {
        return Finding::ok("path", format!("gstack is {}", first.display()));
    }
    let bytes = first
        .to_str()
        .and_then(|path| files::read_bounded(path.into(), 2 * limits::FILE_BYTES).ok())
        .unwrap_or_default();
    let mentions = |word: &str| memchr::memmem::find(&bytes, word.as_bytes()).is_some();
    // With npm, what is on PATH is a launcher, or a script that leads to it. Each names the package.
    let is_binary = mentions("G_STACK_HOME");
    let is_launcher = !is_binary && mentions(NPM_PACKAGE);
    if is_launcher && own.to_string_lossy().contains(NPM_PACKAGE) {
        return Finding::ok("path", format!("gstack is {}", first.display()));
    }
    if is_binary || is_launcher {
        let message = format!("another copy of this gstack is first on PATH: {}", first.display());
        return Finding::problem("path", message, fix).note();
    }
    Finding::problem("path", format!("another program named gstack is first on PATH: {}", first.display()), fix)
}

fn backends(models: &Models, places: &Places) -> Vec<Finding> {
    let roles: BTreeSet<_> = Inputs(places).role_names().into_iter().chain(models.configured()).collect();
    let mut choices: Vec<_> =
        roles.iter().flat_map(|role| models.resolve(role, &RoleConfig::default(), None).members()).collect();
    choices.sort_by_key(|choice| choice.backend.name());
    let finding = |same: &[crate::spawn::models::Choice]| {
        let (name, roles) =
            (same[0].backend, same.iter().map(|choice| choice.role.as_str()).collect::<Vec<_>>().join(", "));
        match backend::get(name) {
            Some(missing) if !places.environment.has_program(name.name()) => {
                let fix =
                    format!("run `npm install -g {}`, or `gstack models set ROLE --backend B`", missing.package());
                Finding::problem("backend", format!("the backend {name} is not on PATH, and should run {roles}"), fix)
            }
            _ => Finding::ok("backend", format!("{name} runs {roles}")),
        }
    };
    choices.chunk_by(|a, b| a.backend == b.backend).map(finding).collect()
}
