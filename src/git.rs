//! Runs the git program.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

use crate::error::hinted;
use crate::{files, limits, platform};

/// git sets these for its hooks, and they would point every command at that repository.
pub const REPOSITORY_VARIABLES: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_NAMESPACE",
];

/// One git command. It runs no hook and no file monitor.
pub struct Git {
    command: Command,
    input: Vec<u8>,
}

impl Git {
    pub fn new(folder: &Utf8Path, arguments: &[&str]) -> Self {
        let mut command = Command::new("git");
        command
            .current_dir(folder)
            .args(["-c", &format!("core.hooksPath={}", platform::NOWHERE)])
            .args(["-c", "core.fsmonitor=false", "-c", "core.quotePath=false"])
            // Without this, git for Windows refuses a path of more than 260 characters.
            .args(["-c", "core.longpaths=true"])
            .args(arguments);
        for variable in REPOSITORY_VARIABLES {
            command.env_remove(variable);
        }
        Self { command, input: Vec::new() }
    }

    pub fn args(mut self, arguments: &[&str]) -> Self {
        self.command.args(arguments);
        self
    }

    /// Leaves out all that the user and the system have set for git, in files and in variables.
    pub fn unconfigured(mut self) -> Self {
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"GIT_") && name != "GIT_EXEC_PATH" {
                self.command.env_remove(name);
            }
        }
        self.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_ATTR_NOSYSTEM", "1")
    }

    /// Its subcommand: the first argument that is neither an option nor a setting.
    fn name(&self) -> String {
        let mut arguments = self.command.get_args().map(|argument| argument.to_string_lossy());
        arguments.find(|argument| !argument.starts_with('-') && !argument.contains('=')).unwrap_or_default().into()
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// Starts it with its stdout to be read as a stream.
    pub fn start(mut self) -> Result<std::process::Child> {
        let started = self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child =
            started.map_err(|error| hinted(format!("cannot run git: {error}"), "install git, and put it on PATH"))?;
        if let Some(mut stdin) = child.stdin.take()
            && !self.input.is_empty()
        {
            std::thread::spawn(move || stdin.write_all(&self.input));
        }
        Ok(child)
    }

    /// Whatever its exit code.
    pub fn output(self) -> Result<Output> {
        Ok(self.start()?.wait_with_output()?)
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        let name = self.name();
        let output = self.output()?;
        if !output.status.success() {
            bail!("git {name} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        }
        Ok(output.stdout)
    }

    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end().into())
    }
}

/// The root of the nearest repository around a path, found without running git.
pub fn root_of(path: &Utf8Path) -> Option<&Utf8Path> {
    path.ancestors().find(|folder| git_folder(folder).is_some())
}

/// The part of git's own folder that a repository's worktrees share.
pub fn common_folder(root: &Utf8Path) -> Option<Utf8PathBuf> {
    let folder = git_folder(root)?;
    let pointer = files::read_text(&folder.join("commondir"), limits::CONFIG_BYTES).unwrap_or_default();
    Some(folder.join(pointer.trim()))
}

/// Git's own folder for the repository whose root is `root`. An empty `.git`, which sandboxes leave behind, is none.
pub fn git_folder(root: &Utf8Path) -> Option<Utf8PathBuf> {
    let mut folder = root.join(".git");
    if folder.is_file() {
        let pointer = String::from_utf8(files::read_bounded(&folder, limits::CONFIG_BYTES).ok()?).ok()?;
        folder = root.join(pointer.strip_prefix("gitdir:")?.trim());
    }
    // A linked worktree shares the objects and refs of the folder that its `commondir` names.
    let has_store =
        || folder.join("commondir").is_file() || ["objects", "refs"].iter().all(|name| folder.join(name).is_dir());
    (folder.join("HEAD").symlink_metadata().is_ok() && has_store()).then_some(folder)
}
