//! g-stack compiles agent workflows into the files that each coding harness loads.
//!
//! ARCHITECTURE.md says what each module does. The library serves the `gstack` program, and promises no stable API.

// On Windows, `camino` names this crate's own two path types, which write every path with `/`.
#[cfg(windows)]
extern crate self as camino;
#[cfg(windows)]
pub use platform::paths::{Utf8DirEntry, Utf8Path, Utf8PathBuf};

pub mod adapter;
pub mod board;
pub mod check;
pub mod cli;
pub mod config;
pub mod diagnostic;
pub mod doctor;
pub mod embedded;
pub mod error;
pub mod files;
pub mod git;
pub mod import;
pub mod install;
pub mod json;
pub mod limits;
pub mod ops;
pub mod originals;
pub mod pack;
pub mod platform;
pub mod reflect;
pub mod render;
pub mod roles;
pub mod secrets;
pub mod slot;
pub mod spawn;
pub mod stored;
pub mod tasks;
pub mod testing;
pub mod text;
pub mod threads;
