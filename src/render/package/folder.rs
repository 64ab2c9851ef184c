//! Nobody knows where a package will lie. Its pages are rendered with a placeholder for its folder, and this puts the best
//! that the harness offers in its place.

use std::sync::Arc;

use anyhow::Result;

use crate::adapter::package::Package;
use crate::files::{join, split};
use crate::pack::{ENTRY_FILE, Kind};
use crate::render::Output;
use crate::slot::Content;

/// A plain word, which every format and shell leaves alone. It differs between packages, since it may reach the model.
pub fn placeholder(package: &str) -> String {
    format!("{}_PLUGIN_FOLDER", package.to_ascii_uppercase().replace('-', "_"))
}

/// Replaces the placeholder. Returns whether a page keeps the placeholder, because its reader is not told where the page lies.
pub fn resolve(output: &mut Output, package: &Package, name: &str) -> Result<bool> {
    let placeholder = placeholder(name);
    let mut is_kept = false;
    for item in &mut output.items {
        let entry_file = item.skill_folder.as_ref().map(|folder| join(&folder.installed, ENTRY_FILE));
        let kind = if entry_file.is_some() { Kind::Skill } else { item.kind };
        for (slot, content) in &mut item.slots {
            let Content::File(blob) = content else {
                is_kept |= content.as_value().is_some_and(|value| crate::json::text(value).contains(&placeholder));
                continue;
            };
            // Only a file that gstack has rewritten can hold the placeholder.
            let Some(text) = blob.text_in_memory().filter(|text| text.contains(&placeholder)) else { continue };
            let path = slot.file.as_str();
            let is_loaded_by_the_harness = entry_file.as_ref().is_none_or(|entry| entry == path);
            let folder = match &package.page_variable {
                Some(variable) if is_loaded_by_the_harness && variable.kinds.contains(&kind) => variable.text.clone(),
                _ if matches!(kind, Kind::Skill | Kind::Files) => way_up(path),
                _ => {
                    is_kept = true;
                    continue;
                }
            };
            *blob = Arc::new(blob.rewritten(text.replace(&placeholder, &folder).into()));
        }
    }
    Ok(is_kept)
}

/// The relative path from a page to the package's folder.
fn way_up(page: &str) -> String {
    vec![".."; split(page).0.split('/').count()].join("/")
}
