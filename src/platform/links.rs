//! Asks in one step whether a path has links in it. Resolving a path takes a step for each of its names.

/// Whether no link lies on the way to `path`, as far as that exists. It is also false where the system cannot tell.
#[cfg(target_os = "linux")]
pub fn is_free_of_links(path: &str) -> bool {
    use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

    let opened = openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS);
    matches!(opened, Ok(_) | Err(rustix::io::Errno::NOENT))
}

#[cfg(not(target_os = "linux"))]
pub fn is_free_of_links(_path: &str) -> bool {
    false
}
