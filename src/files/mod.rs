//! Reading, naming, hashing and writing files.

mod blob;
mod boundary;
mod cache;
mod digest;
mod marks;
mod paths;
mod read;
mod realpath;
mod relpath;
mod shared;
mod stamp;
mod unmade_link;
mod writer;

use std::io;

use anyhow::{Context, Result};
pub use blob::{Blob, Content};
pub use boundary::{Boundary, resolve, without_links};
pub use cache::{Facts, FileCache, HeaderFacts, HeaderReader, Saving, effort};
use camino::{Utf8Path, Utf8PathBuf};
use digest::Hasher;
pub use digest::{Digest, Hashes};
pub use marks::Marks;
pub use paths::{below, between, current_dir, is_inside_as_typed, join, shown, split};
use read::{PIECE_BYTES, read_as_seen, read_in_pieces};
pub use read::{
    STDIN, entries, holds, is_absent, is_present_as_named, read_bounded, read_input, read_optional, read_text,
};
pub use realpath::RealPath;
pub use relpath::{InvalidPath, RelPath};
pub use shared::{SharedText, edit};
pub use stamp::Stamp;
pub use unmade_link::{HOW_TO_MAKE_LINKS, refuse_unmade_link, unmade_link};
pub use writer::{
    Access, Changed, Expected, Staged, Writer, is_temporary, publish, remove, temporary_path, write_state,
    write_state_with,
};

use crate::platform;

/// Removes a file that need not exist.
pub fn remove_optional(path: &Utf8Path) -> io::Result<()> {
    fs_err::remove_file(path).or_else(|error| if is_absent(&error) { Ok(()) } else { Err(error) })
}

/// Renames a file or a folder.
pub fn rename(from: &Utf8Path, to: &Utf8Path) -> Result<()> {
    platform::rename(from.as_str(), to.as_str()).with_context(|| format!("cannot rename {from} to {to}"))
}

/// Creates a folder that git ignores and that only its owner can enter.
pub fn make_private_folder(folder: &Utf8Path) -> Result<()> {
    let ignore_file = folder.join(".gitignore");
    if ignore_file.symlink_metadata().is_ok_and(|metadata| metadata.len() > 0) {
        return Ok(());
    }
    fs_err::create_dir_all(folder)?;
    platform::make_private(folder.as_str())?;
    Ok(fs_err::write(ignore_file, "*\n")?)
}

/// Creates a new folder in `parent`, named for the time.
pub fn make_dated_folder(parent: &Utf8Path) -> Result<Utf8PathBuf> {
    fs_err::create_dir_all(parent)?;
    let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ-").to_string();
    Ok(tempfile::Builder::new().prefix(&time).tempdir_in(parent)?.keep().try_into()?)
}
