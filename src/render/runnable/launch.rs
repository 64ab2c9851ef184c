//! The scripts that start a plugin's hooks and servers, and the way that a harness's settings lead to them.

use std::sync::Arc;

use anyhow::Result;

use super::shell::quote;
use super::text::{PLUGIN_DATA, PLUGIN_ROOT, PROJECT_DIR, Text};
use crate::adapter::runnable::{RUN_FOLDER, START_FOLDER};
use crate::config::Scope;
use crate::files::{Blob, Digest, RelPath};
use crate::pack::Plugin;
use crate::render::Scene;
use crate::slot::{Content, Slot};

/// The variable that a script needs to find the plugin's folder for data.
pub const DATA_HOME: &str = "XDG_DATA_HOME";

/// Starts the hooks and servers of one plugin in one harness.
pub struct Launcher<'a> {
    pub scene: Scene<'a>,
    /// The plugin's name, fit for paths and commands.
    pub plugin: String,
    /// The harness's folder, as [`Scene::root`] gives it.
    pub root: String,
}

impl<'a> Launcher<'a> {
    pub fn new(scene: Scene<'a>, plugin: &Plugin) -> Result<Self> {
        Ok(Self { scene, plugin: plain_name(&plugin.name), root: scene.root()? })
    }

    /// The path of one of the plugin's start files, from the harness's folder.
    pub fn path(&self, name: &str) -> String {
        format!("{START_FOLDER}/{}/{name}", self.plugin)
    }

    /// The path of a start file with the harness's folder before it.
    pub fn path_from_root(&self, name: &str) -> String {
        format!("{}/{}", self.root, self.path(name))
    }

    pub fn file(&self, name: &str, text: impl Into<String>) -> Result<(Slot, Content)> {
        whole_file(self.path(name), text.into())
    }

    /// A script that runs `body` with the variables that a plugin expects. It has to be started by its absolute path.
    pub fn script(&self, name: &str, body: &str) -> Result<(Slot, Content)> {
        let plugin = &self.plugin;
        let project = match self.scene.setting.scope {
            Scope::Project => format!("${{harness%/{}}}", quote(&self.root)),
            Scope::User => "$PWD".into(),
        };
        let text = format!(
            "# Written by gstack.\n\
             harness=${{0%/{START_FOLDER}/*}}\n\
             {PLUGIN_ROOT}=$harness/{RUN_FOLDER}/{plugin}\n\
             {PLUGIN_DATA}=${{{DATA_HOME}:-$HOME/.local/share}}/g-stack/plugins/{plugin}\n\
             {PROJECT_DIR}=${{{PROJECT_DIR}:-{project}}}\n\
             export {PLUGIN_ROOT} {PLUGIN_DATA} {PROJECT_DIR}\n\
             [ -d \"${PLUGIN_DATA}\" ] || mkdir -p \"${PLUGIN_DATA}\"\n\
             {body}\n"
        );
        self.file(name, text)
    }

    /// The same as [`Launcher::locate`], for a server's entry.
    pub fn locate_for_server(&self, name: &str) -> String {
        match &self.scene.adapter.package {
            Some(package) => format!("{}/{}", package.folder_in_servers, quote(&self.path(name))),
            None => self.locate(name, None),
        }
    }

    /// A shell word for the absolute path of a start file. In a project, it looks upwards as far as the repository's
    /// root, from the folder in the variable `from` or else the current one.
    ///
    /// It uses no other variable, since some harnesses replace those in their settings.
    pub fn locate(&self, name: &str, from: Option<&str>) -> String {
        if let Some(package) = &self.scene.adapter.package {
            return format!("{}/{}", package.folder_in_hooks, quote(&self.path(name)));
        }
        let path = self.path_from_root(name);
        if self.scene.setting.scope == Scope::User {
            return path.strip_prefix("~/").map_or_else(|| quote(&path), |rest| format!("~/{}", quote(rest)));
        }
        let start = from.map(|variable| format!("cd \"${{{variable}:-.}}\"; ")).unwrap_or_default();
        let folder = quote(&format!("{}/{START_FOLDER}", self.root));
        format!(
            "\"$({start}until [ -d {folder} ] || [ -e .git ] || [ . -ef / ] || ! cd ..; do :; done; pwd)\"/{}",
            quote(&path)
        )
    }
}

/// The line that a script needs before it starts `program`, if that is a file of the plugin. Git for Windows commits a
/// new file with no execute bit, and a teammate who clones the project may have no gstack to mend that.
pub fn restore_execute_bit(program: &Text) -> String {
    if program.path_in_plugin().is_none() {
        return String::new();
    }
    format!("[ -x {0} ] || chmod +x {0} 2>/dev/null\n", program.for_shell())
}

pub fn whole_file(path: String, text: String) -> Result<(Slot, Content)> {
    Ok((Slot::whole(RelPath::try_from(path)?), Content::File(Arc::new(Blob::in_memory(text.into_bytes())))))
}

/// A name of letters, digits, `-` and `_`, which every harness takes. Different names stay different.
pub fn plain_name(name: &str) -> String {
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-', "-");
    if plain == name && !name.is_empty() {
        plain
    } else {
        format!("{plain}-{}", &Digest::of(name.as_bytes()).short()[..4])
    }
}
