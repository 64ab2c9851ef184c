//! What `gstack models` says of a role, and chooses for it.

pub mod auto;
pub mod report;
pub mod set;
