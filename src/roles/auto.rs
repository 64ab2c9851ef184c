//! Picks other model families for the roles that judge.

use anyhow::Result;

use crate::adapter::Adapters;
use crate::config::{BackendName, DEFAULT_MODEL, EVERY_ROLE, Member, Model, Places, RoleChange, RoleConfig};
use crate::error::hinted;
use crate::spawn::backend::Workplace;
use crate::spawn::models::{Choice, Layer, Models};
use crate::spawn::{self, family};
use crate::{doctor, files};

/// The roles that judge another model's work, where one voice is enough.
const JUDGES: [&str; 3] = ["judge", "reviewer", "synthesizer"];
/// The roles that look for faults, where each further family finds more.
const FAULT_FINDERS: [&str; 2] = ["critic", "skeptic"];
/// The order in which backends are picked: a family's own program comes before one that can run any.
const PREFERRED: [BackendName; 5] =
    [BackendName::Claude, BackendName::Codex, BackendName::Gemini, BackendName::Pi, BackendName::Opencode];
/// A variable that each harness sets for the commands that it runs.
const LEAD_MARKERS: [(BackendName, &str); 5] = [
    (BackendName::Claude, "CLAUDECODE"),
    (BackendName::Codex, "CODEX_THREAD_ID"),
    (BackendName::Gemini, "GEMINI_CLI"),
    (BackendName::Pi, "PI_SESSION_FILE"),
    (BackendName::Opencode, "OPENCODE"),
];

pub struct Auto {
    pub lead: BackendName,
    pub lead_family: &'static str,
    pub changes: Vec<(String, RoleChange)>,
}

/// Gives the judging roles to families other than the lead's, from the backends that are signed in.
pub fn choose(places: &Places, models: &Models, lead: Option<BackendName>) -> Result<Auto> {
    let workplace = Workplace::reading(files::current_dir()?, &places.project.base, &places.user);
    let adapters = Adapters::load(&places.user)?;
    let with_own_model = |backend: BackendName| Choice::with_own_model(backend, &places.project.base);
    let mut usable = Vec::new();
    for backend in PREFERRED {
        let choice = with_own_model(backend);
        if spawn::check(&choice, workplace).is_ok() && doctor::is_backend_signed_in(backend, &adapters, places) {
            usable.push((backend, family::in_use(backend, &choice, workplace)?));
        }
    }

    let every_role = models.resolve(EVERY_ROLE, &RoleConfig::default(), None);
    let running = LEAD_MARKERS.iter().find(|(_, variable)| std::env::var_os(variable).is_some());
    let chosen = if every_role.source == Layer::Default { None } else { Some(every_role.backend) };
    let first_usable = usable.first().map(|(backend, _)| *backend);
    let Some(lead) = lead.or(running.map(|(backend, _)| *backend)).or(chosen).or(first_usable) else {
        return Err(hinted("no backend is on PATH and signed in", "`gstack doctor` says what each one lacks"));
    };
    let lead_family = family::in_use(lead, &with_own_model(lead), workplace)?;

    let mut families = vec![lead_family, family::UNKNOWN];
    let mut others = Vec::new();
    for (backend, family) in usable {
        if backend != lead && !families.contains(&family) {
            families.push(family);
            others.push(Member { backend, model: None });
        }
    }
    let Some(first) = others.first() else {
        return Err(hinted(
            format!("no backend is signed in with a model of a known family other than that of {lead}, the lead"),
            "sign in to another, or name a model: `gstack models set critic --backend pi --model openai/gpt-5`",
        ));
    };
    let one = RoleChange::One { backend: Some(first.backend), model: Some(Model(DEFAULT_MODEL.into())) };
    let all = if others.len() > 1 { RoleChange::Panel(others) } else { one.clone() };
    let mut changes = Vec::from(FAULT_FINDERS.map(|role| (role.to_owned(), all.clone())));
    changes.extend(JUDGES.map(|role| (role.to_owned(), one.clone())));
    Ok(Auto { lead, lead_family, changes })
}
