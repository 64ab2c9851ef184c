//! What the translation of any one item can see: its pack, the harness and the scope.

use anyhow::Result;

use super::paths::with_slashes;
use super::{Loss, Output, Setting};
use crate::adapter::Adapter;
use crate::config::Scope;
use crate::pack::{Collection, Item, Plugin, Skill};

#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub collection: &'a Collection,
    pub adapter: &'a Adapter,
    pub setting: Setting<'a>,
}

impl<'a> Scene<'a> {
    pub fn plugin(&self, item: &Item) -> &'a Plugin {
        &self.collection.plugins[item.plugin]
    }

    /// Whether the harness gets a skill.
    pub fn takes(&self, skill: &Skill) -> bool {
        skill.header.as_ref().is_some_and(|facts| self.adapter.is_among(&facts.harnesses))
    }

    /// An MCP server's name as it stands in the names of its tools.
    pub fn server_name(&self, server: &Item) -> String {
        self.adapter.server_prefix(self.setting.pack) + &super::runnable::plain_name(&server.name)
    }

    /// The harness's folder as an installed file may name it: from the project's root, or absolute in user scope.
    pub fn root(&self) -> Result<String> {
        if self.adapter.package.is_some() {
            return Ok(super::package::placeholder(self.setting.pack));
        }
        match (self.setting.scope, self.setting.places) {
            (Scope::Project, _) => Ok(self.adapter.paths.project.to_string()),
            (Scope::User, Some(places)) => Ok(with_slashes(&self.adapter.root(places, Scope::User)?)),
            (Scope::User, None) => Ok(format!("~/{}", self.adapter.paths.user)),
        }
    }
}

impl Output {
    /// Records something of an item that the harness cannot express.
    pub fn lose(&mut self, item: &Item, what: impl Into<String>) {
        self.losses.push(Loss { kind: item.kind(), name: item.name.clone(), what: what.into() });
    }
}
