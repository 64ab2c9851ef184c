//! The tests that run on Windows: those of `tests/cli` that need no Unix, and some of its own. `.ci/windows` runs them
//! under Wine, less those in `skipped.txt`.

#![cfg(windows)]

extern crate g_stack as camino;

mod files;
mod programs;
mod sessions;

#[path = "../cli"]
#[allow(dead_code, unused_imports, reason = "the tests that are left out use the rest")]
mod cli {
    pub mod actions;
    pub mod adding;
    pub mod authoring;
    pub mod build;
    pub mod check;
    pub mod check_items;
    pub mod check_reports;
    pub mod claims;
    pub mod collecting;
    pub mod collections;
    pub mod consent;
    pub mod doctor;
    pub mod extras;
    pub mod finding;
    pub mod formats;
    pub mod git_packs;
    pub mod gitignore;
    pub mod harness_table;
    pub mod harnesses;
    pub mod headers;
    pub mod hurried;
    pub mod import_round_trip;
    pub mod importing;
    pub mod listing;
    pub mod merging;
    pub mod models;
    pub mod ownership;
    pub mod packages;
    pub mod pages;
    pub mod panels;
    pub mod parts;
    pub mod property;
    pub mod references;
    pub mod reflection;
    pub mod routers;
    pub mod rules;
    pub mod scopes;
    pub mod shared_copies;
    pub mod snapshots;
    pub mod spawn;
    pub mod spawn_privacy;
    pub mod support;
    pub mod team;
    pub mod transcripts;
}

use cli::*;
