//! Compares trees with the manifest and the disk, and writes the difference.

mod apply;
pub mod clash;
mod decide;
pub mod diff;
mod disk;
pub mod extras;
mod manifest;
pub mod packs;
pub mod pins;
mod plan;
pub mod request;
pub mod settings;
mod sources;
mod store;

pub use apply::{Applied, apply};
pub use decide::{Action, Reason};
pub use manifest::{Install, Manifest};
pub use plan::{OnConflict, Plan, Step, Target};
pub use store::{Records, Session, Store};
