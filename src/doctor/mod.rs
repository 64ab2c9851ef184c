//! Answers "why doesn't /g work?".

mod harness;
mod model;
mod sign_in;
mod trust;

use std::collections::BTreeSet;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use schemars::JsonSchema;
use serde::Serialize;

use crate::adapter::{Adapter, Adapters};
use crate::config::{BackendName, Places, RoleConfig, Scope};
use crate::install::Install;
use crate::spawn::backend;
use crate::spawn::input::Inputs;
use crate::spawn::models::{Choice, Models};
use crate::{files, limits, text};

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

    /// The same finding, where it keeps nothing from working.
    fn note(self) -> Self {
        Self { level: Level::Note, ..self }
    }
}

/// Examines gstack itself, each harness and each role. `installs` are those of both scopes.
pub fn examine(places: &Places, adapters: &Adapters, installs: &[(Scope, Install)]) -> Result<Vec<Finding>> {
    // Plain packs work without gstack and its backends, except for a subagent that became a role.
    let has_only_plain_packs = !installs.is_empty() && !installs.iter().any(|one| harness::is_router(one, places));
    let for_routers = |finding: Finding| {
        if has_only_plain_packs && finding.level == Level::Problem { finding.note() } else { finding }
    };
    let mut findings = vec![for_routers(own_program(places))];
    if has_only_plain_packs {
        let message = "`g` is not installed, so `/g` does nothing".into();
        findings.push(Finding::problem("router", message, "if you want it, run `gstack add g`").note());
    }
    for adapter in adapters.all() {
        findings.extend(harness::examine(adapter, places, installs)?);
    }
    match Models::load(places) {
        Ok(models) => {
            findings.extend(backends(&models, adapters, places, installs).into_iter().map(for_routers));
            findings.extend(model::examine(&models, adapters, places));
        }
        Err(error) => findings.push(Finding::problem("config", format!("{error:#}"), "correct the file")),
    }
    Ok(findings)
}

/// Whether the harness that is also this backend shows a sign of being signed in.
pub fn is_backend_signed_in(backend: BackendName, adapters: &Adapters, places: &Places) -> bool {
    let Some(adapter) = adapter_of(backend, adapters) else { return false };
    adapter.doctor.sign_in.as_ref().is_some_and(|signs| sign_in::is_shown(adapter, signs, places))
}

/// The harness whose program is this backend.
fn adapter_of(backend: BackendName, adapters: &Adapters) -> Option<&Adapter> {
    adapters.iter().find(|adapter| adapter.programs.iter().any(|program| program == backend.name()))
}

/// The text of a harness's file. `None` if it cannot be read.
fn read(path: &Utf8Path) -> Option<String> {
    let bytes = files::read_bounded(path, limits::FILE_BYTES).ok()?;
    Some(text::clean(&String::from_utf8_lossy(&bytes)))
}

/// Routers call `gstack` by name, and gdb ships a program of that name.
fn own_program(places: &Places) -> Finding {
    const NPM_PACKAGE: &str = "g-stack-cli";
    let own = std::env::current_exe().and_then(|path| path.canonicalize()).unwrap_or_default();
    let own_folder = Utf8PathBuf::try_from(own.parent().unwrap_or(&own).to_owned()).unwrap_or_default();
    let fix = format!("put {own_folder} first on PATH");
    let Some(first) = places.environment.find_program("gstack") else {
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

/// One finding for each backend that runs a role.
fn backends(models: &Models, adapters: &Adapters, places: &Places, installs: &[(Scope, Install)]) -> Vec<Finding> {
    let roles: BTreeSet<_> = Inputs(places).role_names().into_iter().chain(models.configured()).collect();
    let mut choices: Vec<Choice> =
        roles.iter().flat_map(|role| models.resolve(role, &RoleConfig::default(), None).members()).collect();
    choices.sort_by_key(|choice| choice.backend.name());
    let mut findings = Vec::new();
    for of_one_backend in choices.chunk_by(|a, b| a.backend == b.backend) {
        let name = of_one_backend[0].backend;
        let roles = of_one_backend.iter().map(|choice| choice.role.as_str()).collect::<Vec<_>>().join(", ");
        findings.push(match backend::get(name) {
            Some(missing) if !places.environment.has_program(name.name()) => {
                let fix =
                    format!("run `npm install -g {}`, or `gstack models set ROLE --backend B`", missing.package());
                Finding::problem("backend", format!("the backend {name} is not on PATH, and should run {roles}"), fix)
            }
            _ => match missing_sign_in(name, adapters, places, installs) {
                Some(fix) => {
                    let message = format!("the backend {name} shows no sign-in, and should run {roles}");
                    Finding::problem("backend", message, fix).note()
                }
                None => Finding::ok("backend", format!("{name} runs {roles}")),
            },
        });
    }
    findings
}

/// How to sign in to a backend that needs it. One that has an install gets a finding as a harness instead.
fn missing_sign_in<'a>(
    backend: BackendName,
    adapters: &'a Adapters,
    places: &Places,
    installs: &[(Scope, Install)],
) -> Option<&'a str> {
    let adapter = adapter_of(backend, adapters)?;
    let signs = adapter.doctor.sign_in.as_ref()?;
    let has_an_install = installs.iter().any(|(_, install)| install.harness == adapter.name);
    if has_an_install || sign_in::is_shown(adapter, signs, places) { None } else { Some(&signs.fix) }
}
