//! What the compiler's commands do. Each takes a [`Context`] and a request, prints nothing, and returns what happened.

pub mod add;
mod build;
pub mod check;
pub mod collect;
mod config_entry;
mod context;
pub mod diff;
pub mod doctor;
pub mod edits;
pub mod import;
mod imported;
mod known;
pub mod list;
mod load;
pub mod outdated;
mod package;
mod remove;
mod render;
mod request;
mod select;
mod sharers;
pub mod starters;
mod sync;
mod tested;

pub use build::build;
pub use context::Context;
pub use load::declared_packs;
pub use package::build_packages;
pub use remove::remove;
pub use request::{Operation, Request, Subject};
pub use sync::{Outcome, sync};
pub use tested::TestedPack;
