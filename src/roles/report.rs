//! What runs a role here, and whether it can.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use crate::adapter::Adapter;
use crate::config::{Places, RoleConfig};
use crate::files;
use crate::spawn::backend::Workplace;
use crate::spawn::models::{Choice, Layer, Models};
use crate::spawn::{self, family};

/// What `gstack models get --json` prints for each role. With a panel, the first member stands for it.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RoleReport {
    pub role: String,
    #[serde(flatten)]
    pub first: MemberReport,
    pub source: Layer,
    /// Whether the user has asked for it: by name, or by sending every role past the harness's own subagents.
    pub chosen: bool,
    /// With `--harness`: `native` or `gstack`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<&'static str>,
    /// Whether some member can be started here. It may still turn out not to be signed in.
    pub can_run: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(default)]
    pub panel: Vec<MemberReport>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct MemberReport {
    pub backend: &'static str,
    pub model: String,
    /// Who made the model that the backend would use here, or `unknown`.
    pub family: &'static str,
    /// Why it cannot be started here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

/// With a `harness`, each report also says whether its own subagent tool runs the role.
pub fn of_roles(
    roles: &[String],
    models: &Models,
    harness: Option<&Adapter>,
    places: &Places,
) -> Result<Vec<RoleReport>> {
    let mut reports = Vec::new();
    for role in roles {
        reports.push(RoleReport::new(&models.resolve(role, &RoleConfig::default(), harness), harness, places)?);
    }
    Ok(reports)
}

impl RoleReport {
    fn new(choice: &Choice, harness: Option<&Adapter>, places: &Places) -> Result<Self> {
        let workplace = Workplace::reading(files::current_dir()?, &places.project.base, &places.user);
        let is_native = harness.is_some_and(|harness| choice.is_native_in(harness));
        let of_member = |member: &Choice| MemberReport {
            backend: member.backend.name(),
            model: member.model.clone(),
            family: family::in_use(member.backend, member, workplace)
                .unwrap_or(family::of(member.backend, &member.model)),
            problem: match spawn::check(member, workplace) {
                Err(error) if !is_native => Some(format!("{error:#}")),
                _ => None,
            },
        };
        let members: Vec<_> = choice.members().iter().map(of_member).collect();
        Ok(Self {
            role: choice.role.clone(),
            first: members[0].clone(),
            source: choice.source,
            chosen: choice.is_singled_out || (choice.source != Layer::Default && !is_native),
            via: harness.map(|_| if is_native { "native" } else { "gstack" }),
            can_run: members.iter().any(|member| member.problem.is_none()),
            panel: if choice.panel.is_empty() { Vec::new() } else { members },
        })
    }

    pub fn members(&self) -> &[MemberReport] {
        if self.panel.is_empty() { std::slice::from_ref(&self.first) } else { &self.panel }
    }
}
