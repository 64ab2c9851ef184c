//! Changes a role in a config file, and leaves the rest as it was written.

use anyhow::{Context, Result};
use camino::Utf8Path;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike};

use super::{BackendName, Config, Member, Model, Roles, parse_toml};
use crate::error::require_text;
use crate::files::{self, shown};
use crate::{limits, text};

/// What to write in a role's table.
#[derive(Clone)]
pub enum RoleChange {
    /// A value that is not given stays as it is.
    One {
        backend: Option<BackendName>,
        model: Option<Model>,
    },
    Panel(Vec<Member>),
}

/// Makes the changes in the config file at `path`, which the caller has read as valid if it exists.
pub fn set_roles(path: &Utf8Path, changes: &[(String, RoleChange)]) -> Result<()> {
    files::edit(path, |written| with_roles(path, written, changes))
}

/// The roles that the file would have after [`set_roles`]. Nothing is written.
pub fn roles_after(path: &Utf8Path, changes: &[(String, RoleChange)]) -> Result<Roles> {
    let written = files::read_optional(path, limits::CONFIG_BYTES)?.unwrap_or_default();
    let edited = with_roles(path, require_text(shown(path), &written)?, changes)?;
    Ok(parse_toml::<Config>(shown(path), edited.as_bytes())?.roles)
}

fn with_roles(path: &Utf8Path, written: &str, changes: &[(String, RoleChange)]) -> Result<String> {
    let mut edited = written.to_owned();
    for (role, change) in changes {
        edited = with_role(path, &edited, role, change)?;
    }
    Ok(edited)
}

fn with_role(path: &Utf8Path, written: &str, role: &str, change: &RoleChange) -> Result<String> {
    let mut document: DocumentMut = text::clean(written).parse()?;
    let roles = subtable(document.as_table_mut(), "roles")
        .with_context(|| format!("{}: `roles` is not a table", shown(path)))?;
    let key = key_of(roles, role).unwrap_or_else(|| role.into());
    let table = subtable(roles, &key).with_context(|| format!("{}: `roles.{key}` is not a table", shown(path)))?;
    match change {
        RoleChange::One { backend, model } => set_one(table, *backend, model.as_ref()),
        RoleChange::Panel(members) => set_panel(table, members),
    }
    Ok(saved_like(written, document))
}

fn set_one(table: &mut dyn TableLike, backend: Option<BackendName>, model: Option<&Model>) {
    let comments = remove(table, "panel");
    if let Some(backend) = backend {
        let old = table.get("backend").and_then(Item::as_str).and_then(|name| name.parse::<BackendName>().ok());
        // The old backend's name for a model means nothing to the new one.
        if model.is_none() && old != Some(backend) && table.contains_key("model") {
            set(table, "model", super::DEFAULT_MODEL);
        }
        set(table, "backend", backend.name());
    }
    if let Some(Model(model)) = model {
        set(table, "model", model);
    }
    put_above(table, if backend.is_some() { "backend" } else { "model" }, &comments);
}

/// An edited document as text, with the line endings and the byte order mark of the file that it was read from.
pub(super) fn saved_like(written: &str, mut document: DocumentMut) -> String {
    // toml_edit puts a new table above the file's closing comments, which may be all that there is.
    let closing = document.trailing().as_str().unwrap_or_default().to_owned();
    if !closing.is_empty() && closing == text::clean(written) {
        document.set_trailing("");
        document.decor_mut().set_prefix(format!("{}\n\n", closing.trim_end()));
    }
    text::saved_like(written, &document.to_string())
}

fn set_panel(table: &mut dyn TableLike, members: &[Member]) {
    let comments = ["backend", "model", "panel"].map(|key| remove(table, key)).concat();
    let mut panel = Array::new();
    for member in members {
        let mut entry = InlineTable::from_iter([("backend", member.backend.name())]);
        if let Some(Model(model)) = &member.model {
            entry.insert("model", model.into());
        }
        panel.push(entry);
    }
    set(table, "panel", panel);
    put_above(table, "panel", &comments);
}

/// Removes a key, and returns the comments that stood above it, beside it and inside its value, each on a line.
fn remove(table: &mut dyn TableLike, key: &str) -> String {
    let mut alone = DocumentMut::new();
    if let Some((key, item)) = table.get_key_value(key) {
        alone.insert_formatted(key, item.clone());
    }
    table.remove(key);
    // A `#` in a string starts no comment, so strings are matched too, and passed over.
    let string_or_comment = text::regex(r#""(?:[^"\\]|\\.)*"|'[^']*'|#.*"#);
    let (written, mut comments) = (alone.to_string(), String::new());
    for found in string_or_comment.find_iter(written.as_bytes()) {
        if found.as_bytes().starts_with(b"#") {
            comments.extend([&written[found.range()], "\n"]);
        }
    }
    comments
}

fn put_above(table: &mut dyn TableLike, key: &str, comments: &str) {
    if let Some(mut key) = table.key_mut(key)
        && !comments.is_empty()
    {
        let above = key.leaf_decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default().to_owned();
        key.leaf_decor_mut().set_prefix(above + comments);
    }
}

fn key_of(table: &dyn TableLike, role: &str) -> Option<String> {
    table.iter().map(|(key, _)| key).find(|key| key.to_lowercase() == role.to_lowercase()).map(String::from)
}

pub(super) fn subtable<'a>(parent: &'a mut dyn TableLike, key: &str) -> Option<&'a mut dyn TableLike> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, Item::Table(table));
    }
    parent.get_mut(key)?.as_table_like_mut()
}

/// Sets a key and keeps the comment at the end of its line, which plain assignment would drop.
pub(super) fn set(table: &mut dyn TableLike, key: &str, new: impl Into<toml_edit::Value>) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(value) => {
            let decor = value.decor().clone();
            *value = new.into();
            *value.decor_mut() = decor;
        }
        None => drop(table.insert(key, toml_edit::value(new))),
    }
}
