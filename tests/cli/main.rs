//! Tests at the command line: a sealed home and project in, exit code, output and files out.
//!
//! Those marked `ignore` need more than Rust and git. `.ci/run` installs what they need and runs them.

// `tests/windows` runs part of these on Windows.
#![cfg(unix)]

mod actions;
mod adding;
mod architecture;
mod attach;
mod authoring;
mod board;
mod build;
mod check;
mod check_items;
mod check_reports;
mod claims;
mod collecting;
mod collections;
#[cfg(target_os = "linux")]
mod confinement;
mod consent;
mod dispatch;
mod doctor;
mod extras;
mod failures;
mod finding;
mod formats;
mod fuzz;
mod git_packs;
mod gitignore;
mod guides;
mod harness_table;
mod harnesses;
mod headers;
mod hurried;
mod import_round_trip;
mod importing;
mod isolation;
mod limits;
mod limits_of_parsers;
mod limits_page;
mod links;
mod listing;
mod manual;
mod merging;
mod models;
mod ownership;
mod packages;
mod pages;
mod panels;
mod parts;
mod portable_hooks;
mod property;
mod real;
mod references;
mod reflection;
mod routers;
mod rule_examples;
mod rules;
mod runnable;
mod scopes;
mod shared_copies;
mod snapshots;
mod spawn;
mod spawn_privacy;
mod spawn_stopping;
mod support;
mod task_actions;
mod task_activity;
mod task_apply;
mod task_decisions;
mod task_hand_edits;
mod task_limits;
mod task_output;
mod task_sequences;
mod task_upgrade;
mod task_workspaces;
mod team;
mod testing;
mod transcripts;

#[test]
fn every_test_file_is_a_module() {
    let main = include_str!("main.rs");
    for entry in std::fs::read_dir(support::repository().join("tests/cli")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        assert!(name == "main" || main.contains(&format!("mod {name};")), "{name} is not listed in main.rs");
    }
}
