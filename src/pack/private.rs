//! Keeps a person's credentials out of a copy, where only rules beyond the pack's own have git ignore them.

use std::collections::{HashMap, HashSet};

use camino::Utf8Path;

use super::LoadOptions;
use super::walk::Found;
use crate::files::{self, shown};
use crate::git::Git;

/// Takes such files out of `lists`, and returns a note for each. Other files follow the pack's own rules alone.
pub fn leave_out(lists: Vec<&mut Vec<Found>>, options: &LoadOptions) -> Vec<String> {
    let note = |file: Found| format!("{} is left out: git ignores it, and it may hold credentials", shown(&file.real));
    let paths = lists.iter().flat_map(|found| found.iter()).map(|file| file.real.as_path());
    let suspects = matched_by_a_rule(paths.filter(|path| !options.is_fetched && may_hold_credentials(path)));
    let is_private = |file: &mut Found| suspects.contains(file.real.as_str()) && is_ignored(&file.real);
    lists.into_iter().flat_map(|found| found.extract_if(.., is_private)).map(note).collect()
}

/// Asks git once for each repository, since most such names are harmless. Where it gives no answer, all of them count.
fn matched_by_a_rule<'a>(paths: impl Iterator<Item = &'a Utf8Path>) -> HashSet<String> {
    let mut repositories: HashMap<_, Vec<_>> = HashMap::new();
    for path in paths {
        if let Some(top) = path.ancestors().find(|folder| folder.join(".git").exists()) {
            repositories.entry(top).or_default().push(path.as_str());
        }
    }
    let mut matched = HashSet::new();
    for (top, paths) in repositories {
        let asked = paths.join("\0");
        let git = Git::new(top, &["check-ignore", "--no-index", "--stdin", "-z"]).input(&*asked).output();
        let answer = git.ok().filter(|git| matches!(git.status.code(), Some(0 | 1)));
        let listed = answer.and_then(|git| String::from_utf8(git.stdout).ok()).unwrap_or(asked);
        matched.extend(listed.split_terminator('\0').map(String::from));
    }
    matched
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
