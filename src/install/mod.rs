//! Compares trees with the manifest and the disk, and writes the difference.

mod apply;
mod decide;
pub mod diff;
mod disk;
mod manifest;
mod plan;
pub mod request;
mod sources;
mod store;

pub use apply::{Applied, apply};
pub use decide::{Action, Reason};
pub use manifest::{Install, Manifest};
pub use plan::{OnConflict, Plan, Step, Target};
pub use store::{Records, Session, Store};
