//! Everything that depends on the operating system.

mod files;
pub mod process;

pub use files::*;
