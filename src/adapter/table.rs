//! `adapters/table.toml`: the harnesses that take only skills, one row each.
//!
//! A row becomes the adapter of the shared folder, with the row's own name and paths. The table is read only when a command
//! asks for a harness that has no adapter of its own, so its length costs other commands nothing.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use serde::Deserialize;
use serde_json::value::RawValue;

use super::spec::{AdapterSpec, MovedBy, Paths};
use super::{Adapter, CHECKED, Form};
use crate::embedded;
use crate::files::RelPath;

/// The adapter of the folder that many harnesses share.
pub(super) const SHARED: &str = "agents";

/// Every row starts from it.
static SHARED_SPEC: LazyLock<&RawValue> = LazyLock::new(|| {
    let specs: BTreeMap<&str, &RawValue> = serde_json::from_str(embedded::ADAPTER_SPECS).expect(CHECKED);
    specs[SHARED]
});

static TABLE: LazyLock<BTreeMap<String, Row>> = LazyLock::new(|| {
    let file = embedded::ADAPTERS.get_file("table.toml").expect(CHECKED);
    toml::from_slice(file.contents()).expect(CHECKED)
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    title: String,
    #[serde(default)]
    aliases: Vec<String>,
    /// The folder that holds its `skills`, where that is the same in the home and in a project.
    folder: Option<RelPath>,
    /// That folder in the home.
    user: Option<RelPath>,
    /// That folder in a project.
    project: Option<RelPath>,
    moved_by: Option<MovedBy>,
    /// The user's folder on Windows, from `%APPDATA%`, if it is not in the home there.
    in_app_data: Option<RelPath>,
    /// Without one, the harness is installed for only when it is named.
    program: Option<String>,
    /// A folder in the home that the program makes, if that is not the one with its skills.
    settings: Option<RelPath>,
    #[serde(skip)]
    adapter: OnceLock<Adapter>,
}

pub fn all() -> impl Iterator<Item = &'static Adapter> {
    TABLE.iter().map(|(name, row)| row.adapter(name))
}

pub fn find(name: &str) -> Option<&'static Adapter> {
    let name = name.to_ascii_lowercase();
    let (name, row) = TABLE.iter().find(|(own, row)| **own == name || row.aliases.contains(&name))?;
    Some(row.adapter(name))
}

impl Row {
    fn adapter(&self, name: &str) -> &Adapter {
        self.adapter.get_or_init(|| self.to_adapter(name))
    }

    fn to_adapter(&self, name: &str) -> Adapter {
        let shared = Adapter::embedded(SHARED.into(), serde_json::from_str(SHARED_SPEC.get()).expect(CHECKED));
        let mut spec = shared.spec;
        let shared_folder = &spec.paths.project.clone();
        let user = self.user.as_ref().or(self.folder.as_ref()).unwrap_or(shared_folder).clone();
        let project = self.project.as_ref().or(self.folder.as_ref()).unwrap_or(shared_folder).clone();
        if user != *shared_folder && project != *shared_folder {
            // That file is for another reader of the shared folder.
            spec.header.hide = None;
        }
        let moved_by = match &self.in_app_data {
            Some(folder) if crate::platform::IS_WINDOWS => {
                Some(MovedBy { variable: "APPDATA".into(), join: Some(folder.clone()) })
            }
            _ => self.moved_by.clone(),
        };
        let form = Form::Row { shared_title: spec.title, shared_folder: shared_folder.clone() };
        let spec = AdapterSpec {
            title: self.title.clone(),
            aliases: self.aliases.clone(),
            programs: Vec::from_iter(self.program.clone()),
            settings: Some(self.settings.clone().unwrap_or_else(|| user.clone())),
            in_every_router: false,
            paths: Paths { user, project, moved_by: Vec::from_iter(moved_by), ..spec.paths },
            ..spec
        };
        Adapter { name: name.into(), spec, files: shared.files, folder: None, form }
    }
}
