//! Keeps a person's credentials out of a copy, where only rules beyond the pack's own have git ignore them.

use camino::Utf8Path;

use super::walk::Found;
use crate::files::{self, shown};
use crate::git::Git;

/// Takes such files out of `found`, and returns a note for each. Other files follow the pack's own rules alone.
pub fn leave_out(found: &mut Vec<Found>) -> Vec<String> {
    let note = |file: Found| format!("{} is left out: git ignores it, and it may hold credentials", shown(&file.real));
    found.extract_if(.., |file| may_hold_credentials(&file.real) && is_ignored(&file.real)).map(note).collect()
}

fn may_hold_credentials(path: &Utf8Path) -> bool {
    let name = files::split(path.as_str()).1;
    let starts = [".env", ".netrc", ".npmrc", ".pypirc", "id_rsa", "id_ed25519", "credentials.", "secrets."];
    (starts.iter().any(|start| name.starts_with(start))
        || [".env", ".key", ".pem"].iter().any(|end| name.ends_with(end)))
        && ![".example", ".sample", ".template", ".md"].iter().any(|end| name.ends_with(end))
}

fn is_ignored(path: &Utf8Path) -> bool {
    let (folder, name) = files::split(path.as_str());
    Git::new(folder.into(), &["check-ignore", "--quiet", "--", name]).output().is_ok_and(|git| git.status.success())
}
