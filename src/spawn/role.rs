//! Finds a role's text, by its name or its path.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::input::Inputs;
use crate::adapter::Adapters;
use crate::config::Scope;
use crate::error::hinted;
use crate::files::{self, below};
use crate::install::{Ledger, Store};
use crate::pack::Header;
use crate::stored::OnMarkers;
use crate::{embedded, limits, text};

const ROLES: &str = "roles";

pub struct Role {
    pub name: String,
    pub text: String,
    pub wants_to_write: bool,
}

impl Inputs<'_> {
    /// `role` is a path, or a name to look up in the project's additions, the user's, `g`, then the installed packs.
    pub fn role(&self, role: &str) -> Result<Role> {
        let is_path = role.contains('/') || crate::pack::markdown::is_markdown(role);
        let (name, text) = if is_path {
            (Utf8Path::new(role).file_stem().unwrap_or(role), self.text(role.into(), limits::BRIEF_BYTES)?)
        } else {
            (role, self.named_role(&role.to_lowercase())?)
        };
        let header = Header::parse(role, text.as_bytes())?;
        // Some backends would run a prompt that starts with a slash as a command.
        if text::without_bom(&text).trim_start().starts_with('/') || text.trim().is_empty() {
            return Err(hinted(
                format!("{role} is no role: it is empty or starts with a slash"),
                "start it with a header or a heading",
            ));
        }
        Ok(Role {
            name: name.to_lowercase(),
            wants_to_write: header.get("access").is_some_and(|access| access.eq_ignore_ascii_case("write")),
            text,
        })
    }

    fn named_role(&self, name: &str) -> Result<String> {
        for site in [&self.0.project, &self.0.user] {
            if let Some((_, path)) = roles_in(&site.additions).into_iter().find(|(role, _)| role == name) {
                return files::read_text(&site.boundary.resolve(&path)?, limits::BRIEF_BYTES);
            }
        }
        let built_in = embedded::CONTENT.get_file(format!("{ROLES}/{name}.md")).and_then(|file| file.contents_utf8());
        if let Some(text) = built_in {
            return Ok(text.into());
        }
        self.installed_roles().remove(name).ok_or_else(|| {
            let hint = text::choices(name, "roles", self.role_names().iter().map(String::as_str));
            hinted(format!("unknown role `{name}`"), hint)
        })
    }

    pub fn role_names(&self) -> BTreeSet<String> {
        let mut names: BTreeSet<_> = self.installed_roles().into_keys().collect();
        for (path, _) in embedded::files(&embedded::CONTENT) {
            if let Some(name) = below(ROLES, path).and_then(|file| file.strip_suffix(".md")) {
                names.insert(name.into());
            }
        }
        for site in [&self.0.project, &self.0.user] {
            names.extend(roles_in(&site.additions).into_iter().map(|(name, _)| name));
        }
        names
    }

    /// The text of each role that a pack other than `g` has installed, by name. The project's wins over the user's.
    fn installed_roles(&self) -> BTreeMap<String, String> {
        let mut roles = BTreeMap::new();
        // A damaged manifest or adapter is for `status` to report, and should not stop the other roles.
        let Ok(adapters) = Adapters::load(&self.0.user) else { return roles };
        for scope in [Scope::User, Scope::Project] {
            let Ok(store) = Store::of_scope(self.0, scope, &adapters) else { continue };
            let Ok(ledger) = Ledger::read(&store, OnMarkers::JoinSides) else { continue };
            for install in ledger.installs().into_iter().filter(|install| install.gstack_version.is_none()) {
                for file in install.files.paths() {
                    let (folder, name) = files::split(file.as_str());
                    if files::split(folder).1 == ROLES
                        && let Some(name) = name.strip_suffix(".md")
                        && let Ok(text) = self.text(&store.path(install, file), limits::BRIEF_BYTES)
                        && Header::parse(name, text.as_bytes()).is_ok_and(|header| header.get("access").is_some())
                    {
                        roles.insert(name.to_lowercase(), text);
                    }
                }
            }
        }
        roles
    }
}

/// The roles in a folder of additions, each with its name in lower case.
fn roles_in(additions: &Utf8Path) -> Vec<(String, Utf8PathBuf)> {
    files::entries(additions)
        .filter(|folder| folder.file_name().is_some_and(|name| name.eq_ignore_ascii_case(ROLES)))
        .flat_map(|folder| files::entries(&folder))
        .filter(|path| crate::pack::markdown::is_markdown(path.as_str()))
        .filter_map(|path| Some((path.file_stem()?.to_lowercase(), path)))
        .collect()
}
