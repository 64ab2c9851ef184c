//! The flags that the compiler's commands share.

use anyhow::Result;

use super::ui;
use crate::config::{Places, Scope};
use crate::install::consent::Trust;
use crate::install::{Effect, Merging, OnConflict};
use crate::ops::{Context, Operation, Request};
use crate::pack::Selection;

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct ScopeArgs {
    /// Use your home folder, which counts in all your projects [default, unless g-stack.toml has an [install] table]
    #[arg(long)]
    user: bool,
    /// Use this project
    #[arg(long)]
    project: bool,
}

impl ScopeArgs {
    pub fn chosen(&self) -> Option<Scope> {
        match (self.user, self.project) {
            (true, _) => Some(Scope::User),
            (_, true) => Some(Scope::Project),
            _ => None,
        }
    }

    pub fn context(&self) -> Result<Context> {
        Context::load(Places::find()?, self.chosen(), ui::note)
    }
}

#[derive(clap::Args)]
pub struct TargetArgs {
    /// A harness from `gstack harnesses`; repeat for several [default: the config's, else those on PATH]
    #[arg(long, value_name = "H", value_delimiter = ',')]
    harness: Vec<String>,
    /// A folder, `owner/repo`, a git URL as `URL[//PATH][#REV]`, a pack's name, or `g`; repeat for several [default: the config's, else g]
    #[arg(long, value_name = "SRC")]
    pub pack: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    /// Install a router pack, such as g, under another name
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    pub scope: ScopeArgs,
}

impl TargetArgs {
    pub fn request(&self, operation: Operation, effect: Effect) -> Request {
        Request {
            harnesses: self.harness.clone(),
            packs: self.pack.clone(),
            selection: self.selection.clone(),
            name: self.name.clone(),
            ..Request::new(operation, effect)
        }
    }
}

#[derive(clap::Args)]
pub struct ConflictArgs {
    /// Replace edited and conflicting files, after saving them among the backups
    #[arg(long, conflicts_with = "keep_edits")]
    force: bool,
    /// Leave conflicting files as they are, and install the rest
    #[arg(long)]
    keep_edits: bool,
    /// Where you and the pack have changed different lines of a file, keep both changes
    #[arg(long, conflicts_with = "force")]
    merge: bool,
}

impl ConflictArgs {
    pub fn merging(&self) -> Option<Merging> {
        if self.merge { Some(Merging::default()) } else { None }
    }

    pub fn chosen(&self) -> OnConflict {
        match (self.force, self.keep_edits) {
            (true, _) => OnConflict::Force,
            (_, true) => OnConflict::KeepEdits,
            _ => OnConflict::Stop,
        }
    }
}

#[derive(clap::Args)]
pub struct TrustArgs {
    /// Approve the hooks and MCP servers of the packs as they are now, and any hidden text in them
    #[arg(long)]
    trust: bool,
}

impl TrustArgs {
    pub fn chosen(&self) -> Trust {
        if self.trust { Trust::Everything } else { Trust::WhatIsApproved }
    }
}

#[derive(clap::Args)]
pub struct ReportArgs {
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    /// Say why each file and entry gets its action
    #[arg(long, short)]
    pub verbose: bool,
}

pub fn effect(is_dry_run: bool) -> Effect {
    if is_dry_run { Effect::ReadOnly } else { Effect::Write }
}

/// Says so if `command` looked at the user's install by default, although the project has its own.
pub fn note_project_install(context: &Context, command: &str) {
    if context.passes_over_the_project() {
        ui::note(&format!("this project has an install of its own: see `gstack {command} --project`"));
    }
}
