//! The permission profiles that hold Codex's commands to what a run may read and write.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::table;
use crate::git::Git;
use crate::spawn::backend::{Access, Job, Launch};
use crate::spawn::confine::Confinement;
use crate::spawn::private;
use crate::{files, limits};

/// A profile wins over the sandbox mode. This setting only keeps the user's own mode from ever counting.
const READ_ONLY_MODE: &str = r#"sandbox_mode="read-only""#;

/// Lets commands do what those of any other worker can: read, use the network, and write to the confinement's folders.
pub fn writing_profile(confinement: &Confinement, job: &Job) -> [String; 4] {
    let mut folders = BTreeSet::from_iter(confinement.writable().iter().cloned());
    // Codex keeps a `.git` read-only unless it is named, and a task's own repository is there to commit to.
    if let Some(root) = job.git_root()
        && folders.contains(root)
        && root.join(".git").symlink_metadata().is_ok_and(|found| found.is_dir())
    {
        folders.insert(root.join(".git"));
    }
    let mut read_only = Vec::new();
    if let Access::Trial(trial) = job.workplace.access {
        let root = job.workplace.root;
        // Codex runs hooks and servers outside its sandbox, so no command may change them.
        if root.join(".codex").exists() {
            read_only.push(root.join(".codex"));
        }
        // Codex reads through its shell, which it therefore always has.
        if !["Bash", "Write", "Edit"].iter().any(|tool| trial.allows(tool)) {
            folders.retain(|folder| !folder.starts_with(root));
        }
    }
    let mut writable = table(folders, r#""write""#);
    if !read_only.is_empty() {
        writable += &format!(",{}", table(read_only, r#""read""#));
    }
    [
        READ_ONLY_MODE.into(),
        r#"default_permissions="gstack-worker""#.into(),
        format!(r#"permissions.gstack-worker.filesystem={{":root"="read",{writable}}}"#),
        "permissions.gstack-worker.network.enabled=true".into(),
    ]
}

/// The sandbox mode `read-only` lets commands read every file and variable. A permission profile takes its place.
pub fn read_only_profile(launch: &Launch, job: &Job) -> Result<[String; 4]> {
    let program =
        Utf8PathBuf::try_from(crate::platform::process::real_program(Path::new(launch.command.get_program()))?)?;
    let package = program.ancestors().filter(|folder| folder.ends_with("node_modules")).last().or(program.parent());
    let mut needed = program_folders();
    needed.extend(package.map(Utf8Path::to_owned));
    // A worktree keeps its history in another folder.
    if let Some(root) = job.git_root()
        && root.join(".git").is_file()
        && let Ok(history) = Git::new(root, &["rev-parse", "--path-format=absolute", "--git-common-dir"]).text()
    {
        needed.push(history.into());
    }
    let project = job.readable_folders();
    // Codex takes a path with one of these characters for a glob.
    let as_key = |path: Utf8PathBuf| {
        if path.as_str().contains(['*', '?', '[', ']']) { private::as_glob(&path) } else { path.into() }
    };
    let closed: BTreeSet<String> = job.private_paths(&project).into_iter().map(as_key).collect();
    needed.extend(project.iter().flat_map(|folder| borrowed_objects(folder)));
    let folders: BTreeSet<_> = project.into_iter().chain(job.apart_from_home(needed)).collect();
    let mut readable = table(folders.iter().map(|folder| folder.as_str()).chain([":minimal"]), r#""read""#);
    if !closed.is_empty() {
        readable += &format!(",{}", table(closed, r#""deny""#));
    }
    let git = r#"GIT_CONFIG_GLOBAL="/dev/null",GIT_CONFIG_PARAMETERS="'core.fsmonitor=false'""#;
    Ok([
        READ_ONLY_MODE.into(),
        r#"default_permissions="gstack-read-only""#.into(),
        format!("permissions.gstack-read-only.filesystem={{{readable}}}"),
        format!(r#"shell_environment_policy={{inherit="core",set={{{git}}}}}"#),
    ])
}

/// The folders on PATH, and those that Homebrew's links in them lead to.
fn program_folders() -> Vec<Utf8PathBuf> {
    let mut folders = Vec::new();
    let path = std::env::var_os("PATH").unwrap_or_default();
    for folder in std::env::split_paths(&path).filter_map(|folder| Utf8PathBuf::try_from(folder).ok()) {
        folders.push(folder.clone());
        if let Some(prefix) = folder.parent()
            && prefix.join("Cellar").is_dir()
        {
            folders.extend(["Cellar", "opt", "lib"].map(|name| prefix.join(name)));
        }
    }
    folders
}

/// The folders of git objects that a repository shares with others.
fn borrowed_objects(root: &Utf8Path) -> Vec<Utf8PathBuf> {
    let objects = root.join(".git/objects");
    let listed = files::read_text(&objects.join("info/alternates"), limits::CONFIG_BYTES).unwrap_or_default();
    let folders = listed.lines().filter_map(|line| objects.join(line).canonicalize_utf8().ok());
    folders.filter(|folder| folder.ends_with("objects")).collect()
}
