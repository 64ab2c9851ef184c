//! Confines a worker or a command: it can write to the folders that it is given, and to nothing that is the user's.
//!
//! A build cache or a harness's folder holds programs and settings, which would later run unconfined. So the user's own
//! stay read-only, and a confined run gets others in their place.

mod caches;
mod sign_in;
mod stand_in;

use std::io;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
pub use stand_in::StandIn;

use super::process::{self, End, Watcher};
use crate::config::Site;
use crate::platform;

/// What to tell a person or a model about a refused write.
pub const REFUSAL_HINT: &str = "a task can write only to its workspace, its build caches and $TMPDIR; \
    to allow another folder, add it to `writable` under [dispatch] in g-stack.toml";

/// Fails, with the reason, where this system cannot confine.
pub fn check() -> io::Result<()> {
    platform::confine::within(&[], || Ok(()))
}

/// Whether a program's output reads as if a write was refused.
pub fn tells_of_refusal(output: &str) -> bool {
    const SIGNS: [&str; 5] = ["permission denied", "eacces", "read-only file system", "erofs", "accessdeniedexception"];
    let output = output.to_lowercase();
    SIGNS.iter().any(|sign| output.contains(sign))
}

/// Runs a command in its folder, confined to `writable`. Where [`check`] fails, it runs unconfined.
pub fn run(
    mut command: Command,
    user: &Site,
    writable: &[Utf8PathBuf],
    timeout: Duration,
    watcher: &mut impl Watcher,
) -> Result<End> {
    if check().is_err() {
        return Ok(process::run(&command, b"", timeout, watcher)?);
    }
    let folder = command.get_current_dir().and_then(Utf8Path::from_path).context("the command has no folder")?;
    let confinement = Confinement::new(user, folder, writable)?;
    confinement.set_variables(&mut command);
    Ok(confinement.run(&command, b"", timeout, watcher)?)
}

/// The folders of one confined run.
pub struct Confinement {
    writable: Vec<Utf8PathBuf>,
    variables: Vec<(&'static str, Utf8PathBuf)>,
    pub stand_in: StandIn,
    /// Holds the run's temporary folder and the stand-in, and is removed with them.
    _scratch: tempfile::TempDir,
}

impl Confinement {
    /// `folder` is where the run starts.
    pub fn new(user: &Site, folder: &Utf8Path, writable: &[Utf8PathBuf]) -> Result<Self> {
        let mut writable = writable.to_vec();
        for path in &mut writable {
            // The system can only allow a folder that exists.
            if !path.exists() {
                fs_err::create_dir_all(&path)?;
            }
            *path = path.canonicalize_utf8()?;
        }
        let caches = caches::prepare(user, folder, &writable).context("cannot prepare the build caches")?;
        let scratch = platform::private_temporary_folder("g-stack-")?;
        let root = Utf8PathBuf::try_from(scratch.path().canonicalize()?)?;
        let (temporary, state) = (root.join("tmp"), root.join("state"));
        fs_err::create_dir(&temporary)?;
        fs_err::create_dir(&state)?;

        writable.extend(caches.writable);
        writable.extend([temporary.clone(), state.clone()]);
        writable.sort();
        writable.dedup();
        let mut variables = caches.variables;
        variables.push(("TMPDIR", temporary));
        Ok(Self { writable, variables, stand_in: StandIn::new(state), _scratch: scratch })
    }

    pub fn writable(&self) -> &[Utf8PathBuf] {
        &self.writable
    }

    /// Points the command at the run's temporary folder and build caches.
    pub fn set_variables(&self, command: &mut Command) {
        for variable in caches::OVERRIDES {
            command.env_remove(variable);
        }
        command.envs(self.variables.iter().cloned());
    }

    pub fn run(
        &self,
        command: &Command,
        input: &[u8],
        timeout: Duration,
        watcher: &mut impl Watcher,
    ) -> io::Result<End> {
        let child = platform::confine::within(&self.writable, || process::start(command, input))?;
        let end = process::follow(child, input, timeout, &mut Renewing { watcher, stand_in: &self.stand_in });
        self.stand_in.exchange_tokens();
        end
    }
}

/// Passes renewed tokens on while the run lasts, because the user's own session may need them at any time.
struct Renewing<'a, W> {
    watcher: &'a mut W,
    stand_in: &'a StandIn,
}

impl<W: Watcher> Watcher for Renewing<'_, W> {
    fn stdout(&mut self, line: &[u8]) {
        self.watcher.stdout(line);
    }

    fn stderr(&mut self, line: &[u8]) {
        self.watcher.stderr(line);
    }

    fn should_stop(&mut self) -> bool {
        self.stand_in.exchange_tokens();
        self.watcher.should_stop()
    }
}
