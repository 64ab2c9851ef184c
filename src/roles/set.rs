//! Chooses for roles in one of the config files.

use anyhow::Result;
use camino::Utf8PathBuf;

use super::report::{self, RoleReport};
use crate::config::{self, LOCAL_CONFIG, Places, RoleChange, RoleConfig};
use crate::error::hinted;
use crate::spawn::models::{Layer, Models};

/// Changes to one config file, which are checked and not yet written.
pub struct Edit {
    pub path: Utf8PathBuf,
    /// What will run each of the changed roles here. A later layer may still win.
    pub reports: Vec<RoleReport>,
    changes: Vec<(String, RoleChange)>,
}

impl Edit {
    pub fn plan(layer: Layer, changes: Vec<(String, RoleChange)>, mut models: Models, places: &Places) -> Result<Self> {
        for (role, change) in &changes {
            refuse_model_for_panel(role, change, &models)?;
        }
        let project = &places.project;
        let path = match layer {
            Layer::Project => project.boundary.resolve(&project.config)?,
            Layer::Local => project.boundary.resolve(&project.base.join(LOCAL_CONFIG))?,
            _ => places.user.config.clone(),
        };
        models.set_layer(layer, config::roles_after(&path, &changes)?, &path)?;
        let roles: Vec<_> = changes.iter().map(|(role, _)| role.clone()).collect();
        Ok(Self { path, reports: report::of_roles(&roles, &models, None, places)?, changes })
    }

    pub fn write(&self) -> Result<()> {
        config::set_roles(&self.path, &self.changes)
    }
}

fn refuse_model_for_panel(role: &str, change: &RoleChange, models: &Models) -> Result<()> {
    let names_no_backend = matches!(change, RoleChange::One { backend: None, .. });
    if names_no_backend && !models.resolve(role, &RoleConfig::default(), None).panel.is_empty() {
        return Err(hinted(
            format!("{role} has a panel, so --model alone does not say which backend runs it"),
            "give --backend too, or name each member's model: --panel BACKEND:MODEL,BACKEND:MODEL",
        ));
    }
    Ok(())
}
