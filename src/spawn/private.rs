//! The files that no subagent is sent or may read: gstack's own state, and what is named like a secret but not in git.

use std::collections::{BTreeMap, HashSet};

use camino::{Utf8Path, Utf8PathBuf};

use crate::config::Site;
use crate::git::{self, Git};
use crate::{files, secrets};

/// Whether `file`, which lies in `folder`, is private. Both have their links resolved.
pub fn is_private(file: &Utf8Path, folder: &Utf8Path) -> bool {
    let inside = file.strip_prefix(folder).unwrap_or(file);
    inside.ancestors().any(is_project_state)
        || (secrets::names::may_be_secret(inside) && !untracked([file.into()]).is_empty())
}

/// The private files and folders in `folder`.
pub fn find(folder: &Utf8Path, user: &Site) -> Vec<Utf8PathBuf> {
    let user_state = user_state(user);
    let (mut private, mut suspects, mut unseen) = (Vec::new(), Vec::new(), vec![folder.to_owned()]);
    while let Some(next) = unseen.pop() {
        let entries: Vec<_> = next.read_dir_utf8().into_iter().flatten().flatten().collect();
        // Build output and Python environments mark themselves. They are large, and nobody keeps a secret there.
        if next != folder && entries.iter().any(|entry| ["CACHEDIR.TAG", "pyvenv.cfg"].contains(&entry.file_name())) {
            continue;
        }
        for entry in entries {
            let (path, Ok(kind)) = (entry.path(), entry.file_type()) else { continue };
            if is_project_state(path) || user_state.as_deref() == Some(path) {
                private.push(path.into());
            } else if kind.is_dir() && ![".git", "node_modules"].contains(&entry.file_name()) {
                unseen.push(path.into());
            } else if kind.is_file() && secrets::names::may_be_secret(path.strip_prefix(folder).unwrap_or(path)) {
                suspects.push(path.to_owned());
            }
        }
    }
    private.extend(untracked(suspects));
    private.sort();
    private
}

/// A glob that matches `path`. Backends differ in how they escape, so `?` stands for each character that would need it.
pub fn as_glob(path: &Utf8Path) -> String {
    path.as_str().replace(['*', '[', ']', '(', ')', '{', '}', '\\', '!', '#'], "?")
}

/// The user's state folder, links resolved.
pub fn user_state(user: &Site) -> Option<Utf8PathBuf> {
    files::resolve(&user.state("").ok()?).ok()
}

fn is_project_state(path: &Utf8Path) -> bool {
    path.ends_with(".g-stack/run")
}

/// Where there is no repository, or git fails, every file counts as untracked.
fn untracked(files: impl IntoIterator<Item = Utf8PathBuf>) -> Vec<Utf8PathBuf> {
    let mut by_repository: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for file in files {
        by_repository.entry(git::root_of(&file).map(Utf8Path::to_owned)).or_default().push(file);
    }
    let mut untracked = Vec::new();
    for (root, mut files) in by_repository {
        if let Some(root) = root {
            let listed = Git::new(&root, &["ls-files", "-z"]).text().unwrap_or_default();
            let tracked: HashSet<_> = listed.split('\0').collect();
            files.retain(|file| !file.strip_prefix(&root).is_ok_and(|inside| tracked.contains(inside.as_str())));
        }
        untracked.extend(files);
    }
    untracked
}
