//! Compares what packs want with the ledger and the disk, and writes the difference.

mod apply;
pub mod clash;
pub mod consent;
pub mod diff;
pub mod edits;
pub mod git_cache;
pub mod gitignore;
mod ledger;
mod lock;
pub mod originals;
mod owned;
pub mod patched;
pub mod pins;
mod plan;
mod seal;
mod sources;
mod store;
pub mod unmanaged;

pub use apply::{Applied, apply};
pub use ledger::{Install, Ledger, Manifest};
pub use plan::{Action, Disk, Merging, OnConflict, Plan, Reason, Step, Supply, Target, resembles};
pub use sources::CopyFinder;
pub use store::{Effect, Session, Store};
