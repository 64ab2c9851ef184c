//! What a command starts from: the current folder, the home folder and the variables.

use std::collections::HashMap;
use std::ffi::OsString;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use crate::{files, platform};

#[derive(Clone, Debug)]
pub struct Environment {
    pub current_folder: Utf8PathBuf,
    /// With links resolved.
    pub home: Utf8PathBuf,
    variables: HashMap<OsString, OsString>,
}

impl Environment {
    pub fn of_this_process() -> Result<Self> {
        let home = std::env::home_dir().context("cannot tell the home folder: set HOME, or USERPROFILE on Windows")?;
        let current_folder = files::current_dir()?.to_owned();
        let home = files::resolve(&current_folder.join(Utf8PathBuf::try_from(home)?))?;
        let variables = std::env::vars_os().map(|(name, value)| (platform::variable_key(name), value)).collect();
        Ok(Self { current_folder, home, variables })
    }

    /// That of a command which starts in scratch folders, with only these variables. Both have their links resolved.
    pub fn scratch(current_folder: Utf8PathBuf, home: Utf8PathBuf, variables: &[(&str, &str)]) -> Self {
        Self {
            current_folder,
            home,
            variables: variables
                .iter()
                .map(|(name, value)| (platform::variable_key(name.into()), value.into()))
                .collect(),
        }
    }

    /// The absolute folder that a variable names. An empty variable is an unset one.
    pub fn folder(&self, variable: &str) -> Result<Option<Utf8PathBuf>> {
        let Some(value) = self.variable(variable) else { return Ok(None) };
        let path = Utf8Path::new(value.to_str().with_context(|| format!("{variable} is not UTF-8"))?);
        let absolute = match path.strip_prefix("~") {
            Ok(rest) => self.home.join(rest),
            Err(_) => self.current_folder.join(path),
        };
        Ok(Some(absolute.components().collect()))
    }

    pub fn has_program(&self, name: &str) -> bool {
        self.find_program(name).is_some()
    }

    /// The first program of this name on PATH.
    pub fn find_program(&self, name: &str) -> Option<std::path::PathBuf> {
        which::which_in(name, self.variable("PATH"), &self.current_folder).ok()
    }

    /// A variable's value. `None` if it is unset, empty or not UTF-8.
    pub fn text(&self, variable: &str) -> Option<&str> {
        self.variable(variable)?.to_str()
    }

    /// The names of the variables that are set, and are not empty.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().filter(|(_, value)| !value.is_empty()).filter_map(|(name, _)| name.to_str())
    }

    fn variable(&self, name: &str) -> Option<&OsString> {
        self.variables.get(&platform::variable_key(name.into())).filter(|value| !value.is_empty())
    }
}
