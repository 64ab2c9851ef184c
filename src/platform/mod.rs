//! Everything that depends on the operating system. `unix` and `windows` offer the same names.

pub mod confine;
mod links;
mod memory;
mod mode;
mod portable;
mod shim;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use links::is_free_of_links;
pub use memory::return_free_memory;
pub use mode::Mode;
pub use portable::why_windows_refuses;
pub use shim::Shim;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// For what other programs do differently on Windows. Code that asks this is compiled for every system.
pub const IS_WINDOWS: bool = cfg!(windows);
/// Whether every file has a [`Mode`] of its own, and anybody can make a link.
pub const HAS_MODES_AND_LINKS: bool = cfg!(unix);
/// Whether every write changes a file's [`Identity`]. On Windows a program can set each time back, or hold it still.
pub const IDENTITY_PROVES_CONTENT: bool = cfg!(unix);
