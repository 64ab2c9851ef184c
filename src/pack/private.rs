//! Keeps a person's credentials out of a copy, where only rules beyond the pack's own have git ignore them.

use camino::Utf8Path;

use super::LoadOptions;
use super::walk::Found;
use crate::files::{self, shown};
use crate::git::Git;

/// Takes such files out of `found`, and returns a note for each. Other files follow the pack's own rules alone.
pub fn leave_out(found: &mut Vec<Found>, options: &LoadOptions) -> Vec<String> {
    let note = |file: Found| format!("{} is left out: git ignores it, and it may hold credentials", shown(&file.real));
    let is_private =
        |file: &mut Found| !options.is_fetched && may_hold_credentials(&file.real) && is_ignored(&file.real);
    found.extract_if(.., is_private).map(note).collect()
}

fn may_hold_credentials(path: &Utf8Path) -> bool {
    let name = files::split(path.as_str()).1;
    let ends_in = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
    let starts = [".env", ".netrc", ".npmrc", ".pypirc", "id_rsa", "id_ecdsa", "id_ed25519"];
    let words = ["credential", "secret", "token", "service-account", "service_account"];
    ends_in(&[".env", ".key", ".pem", ".p12", ".pfx"])
        || (starts.iter().any(|start| name.starts_with(start)) && !ends_in(&[".example", ".sample", ".template"]))
        || (ends_in(&[".json", ".yaml", ".yml", ".toml", ".txt"]) && words.iter().any(|word| name.contains(word)))
}

/// A rule that takes its whole folder, such as `vendor/`, says nothing of this file.
fn is_ignored(path: &Utf8Path) -> bool {
    let (folder, name) = files::split(path.as_str());
    let ignores = |path: &str| {
        Git::new(folder.into(), &["check-ignore", "--quiet", "--", path]).output().is_ok_and(|git| git.status.success())
    };
    ignores(name) && !ignores(".gstack-any-other-name")
}
