//! Linux and macOS.

mod access;
mod files;
mod names;
pub mod process;
mod replace;

pub use access::*;
pub use files::*;
pub use names::*;
pub use replace::*;
