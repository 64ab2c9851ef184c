//! Windows.

mod access;
mod files;
mod names;
pub mod paths;
pub mod process;
mod replace;

use std::io;
use std::os::windows::ffi::OsStrExt;

pub use access::*;
pub use files::*;
pub use names::*;
pub use replace::*;

/// The outcome of a system call that returns zero when it fails.
fn checked(returned: i32) -> io::Result<()> {
    if returned == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Text as system calls take it.
fn wide(text: impl AsRef<std::ffi::OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// A path as system calls take it, in the `\\?\` form that may be longer than 260 characters.
fn wide_path(path: &str) -> io::Result<Vec<u16>> {
    let absolute = std::path::absolute(path)?;
    let absolute = absolute.to_string_lossy();
    Ok(match absolute.strip_prefix(r"\\") {
        Some(rest) if rest.starts_with('?') => wide(&*absolute),
        Some(share) => wide(format!(r"\\?\UNC\{share}")),
        None => wide(format!(r"\\?\{absolute}")),
    })
}

/// Whether `error` has one of these codes of Windows.
fn has_code(error: &io::Error, codes: &[u32]) -> bool {
    error.raw_os_error().is_some_and(|code| codes.contains(&code.cast_unsigned()))
}
