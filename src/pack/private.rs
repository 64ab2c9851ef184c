//! Keeps a person's credentials out of a copy, where only rules beyond the pack's own have git ignore them.

use std::collections::{HashMap, HashSet};

use camino::Utf8Path;

use super::LoadOptions;
use super::walk::Found;
use crate::files::{self, below, join, shown};
use crate::git::{self, Git};
use crate::limits;

/// A rule that ignores this name ignores its whole folder.
const ANY_NAME: &str = "gstack-any-other-name";

/// Takes such files out of `lists`, and returns a note for each. Other files follow the pack's own rules alone.
pub fn leave_out(root: &Utf8Path, lists: Vec<&mut Vec<Found>>, options: &LoadOptions) -> Vec<String> {
    let mut repositories: HashMap<_, Vec<_>> = HashMap::new();
    let found = lists.iter().flat_map(|found| found.iter()).filter(|file| !options.is_fetched && !file.is_wanted);
    for path in found.map(|file| &file.real).filter(|path| is_a_key(path.as_str()) || may_be_private(path.as_str())) {
        if let Some(top) = git::root_of(path) {
            repositories.entry(top.as_str()).or_default().push(path.as_str());
        }
    }
    let private: HashSet<_> =
        repositories.into_iter().flat_map(|(top, paths)| private_in(top, root.as_str(), &paths)).collect();
    let note = |file: Found| format!("{} is left out: git ignores it, and it may hold credentials", shown(&file.real));
    let is_private = |file: &mut Found| private.contains(file.real.as_str());
    lists.into_iter().flat_map(|found| found.extract_if(.., is_private)).map(note).collect()
}

/// Those of a repository's `paths` that are private. It asks git twice at most.
fn private_in(top: &str, pack: &str, paths: &[&str]) -> Vec<String> {
    let ask = |git: Git| {
        let listed = git.output().ok().and_then(|git| String::from_utf8(git.stdout).ok()).unwrap_or_default();
        listed.split_terminator('\0').map(String::from).collect::<HashSet<_>>()
    };
    let at_top = |path: &str| join(top, files::split(path).1);
    let any_at_top = join(top, ANY_NAME);
    let mut asked: Vec<_> = paths.iter().flat_map(|path| [(*path).into(), at_top(path)]).collect();
    asked.push(any_at_top.clone());
    asked.extend(below(top, pack).filter(|inside| !inside.is_empty()).map(|_| pack.into()));
    let ignored = ask(Git::new(top.into(), &["check-ignore", "--no-index", "--stdin", "-z"]).input(asked.join("\0")));
    // A rule that takes the whole pack, such as `vendor/`, says nothing of a name that is often harmless.
    let is_singled_out =
        |path: &str| !ignored.contains(pack) || (ignored.contains(&at_top(path)) && !ignored.contains(&any_at_top));
    let is_suspect = |path: &&&str| {
        ignored.contains(**path) && (is_singled_out(path) || (is_a_key(path) && !is_a_certificate(path)))
    };
    let suspects: Vec<_> = paths.iter().filter(is_suspect).collect();
    if suspects.is_empty() {
        return Vec::new();
    }
    let tracked = ask(Git::new(top.into(), &["ls-files", "-z"]));
    let is_untracked = |path: &&&str| below(top, path).is_some_and(|inside| !tracked.contains(inside));
    suspects.into_iter().filter(is_untracked).map(ToString::to_string).collect()
}

fn is_a_key(path: &str) -> bool {
    let name = files::split(path).1;
    let starts = [".env", ".netrc", ".npmrc", ".pypirc", "id_rsa", "id_ecdsa", "id_ed25519"];
    ends_in(name, &[".env", ".key", ".pem", ".p12", ".pfx"])
        || (starts.iter().any(|start| name.starts_with(start))
            && !ends_in(name, &[".example", ".sample", ".template", ".dist", ".pub", ".d.ts"]))
}

fn is_a_certificate(path: &str) -> bool {
    let text = || files::read_text(path.into(), limits::CONFIG_BYTES);
    path.ends_with(".pem") && text().is_ok_and(|text| text.contains("CERTIFICATE") && !text.contains("PRIVATE KEY"))
}

fn may_be_private(path: &str) -> bool {
    let name = files::split(path).1;
    let words = ["credential", "secret", "token", "service-account", "service_account"];
    name.contains(".local.")
        || (ends_in(name, &[".json", ".yaml", ".yml", ".toml", ".txt"]) && words.iter().any(|word| name.contains(word)))
}

fn ends_in(name: &str, ends: &[&str]) -> bool {
    ends.iter().any(|end| name.ends_with(end))
}
