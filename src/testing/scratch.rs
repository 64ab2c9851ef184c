//! A private folder with a home and a project, in which a test installs a pack.

use std::ffi::OsString;
use std::process::{Command, ExitCode, Stdio};

use anyhow::Result;
use camino::Utf8PathBuf;

use crate::config::{Environment, Places};
use crate::platform;

/// The first argument that makes `gstack` remove a scratch folder.
pub const ARGUMENT: &str = "internal-remove-scratch";
const PREFIX: &str = "g-stack-";

/// It is removed when it is dropped.
pub struct Scratch {
    /// With links resolved.
    pub root: Utf8PathBuf,
    pub home: Utf8PathBuf,
    pub project: Utf8PathBuf,
    folder: tempfile::TempDir,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let folder = platform::private_temporary_folder(PREFIX)?;
        let root = Utf8PathBuf::try_from(folder.path().canonicalize()?)?;
        let (home, project) = (root.join("home"), root.join("project"));
        fs_err::create_dir(&home)?;
        fs_err::create_dir(&project)?;
        Ok(Self { root, home, project, folder })
    }

    /// Makes the project a repository, unless it is one, so that nothing looks for its root further up.
    pub fn mark_project(&self) -> Result<()> {
        let git = self.project.join(".git");
        if git.symlink_metadata().is_err() {
            fs_err::create_dir_all(git.join("objects"))?;
            fs_err::create_dir_all(git.join("refs"))?;
            fs_err::write(git.join("HEAD"), "ref: refs/heads/main\n")?;
        }
        Ok(())
    }

    /// The places of a command that starts in the project, with only these variables.
    pub fn places(&self, variables: &[(&str, &str)]) -> Result<Places> {
        Places::of(Environment::scratch(self.project.clone(), self.home.clone(), variables))
    }

    pub fn keep(&mut self) {
        self.folder.disable_cleanup(true);
    }

    /// Leaves the removal to a process that may outlast this one, since a large home takes a while to remove.
    pub fn remove_in_background(&mut self) -> Result<()> {
        let mut command = Command::new(platform::process::own_program()?);
        command.args([ARGUMENT, self.root.as_str()]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        platform::process::in_own_group(&mut command).spawn()?;
        self.keep();
        Ok(())
    }
}

/// `arguments` are those after [`ARGUMENT`]. A folder that is not named as a scratch folder is left alone.
pub fn main(mut arguments: impl Iterator<Item = OsString>) -> ExitCode {
    let Some(Ok(folder)) = arguments.next().map(|path| Utf8PathBuf::from_path_buf(path.into())) else {
        return ExitCode::FAILURE;
    };
    let is_scratch = folder.file_name().is_some_and(|name| name.starts_with(PREFIX));
    if is_scratch && fs_err::remove_dir_all(folder).is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
