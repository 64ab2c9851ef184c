//! Ctrl-C, starting a program that npm installed, and ending a process with everything that it started.

use std::ffi::OsStr;
use std::io;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::ptr::null;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGBREAK, SIGINT};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, GetCurrentProcess};

use super::checked;
use crate::platform::Shim;

/// Without this variable, `cmd.exe` and Node look for a program in the current folder first, which a repository fills.
const ONLY_FROM_PATH: &str = "NoDefaultCurrentDirectoryInExePath";

/// A flag that Ctrl-C and Ctrl-Break set, instead of ending this process.
pub fn interrupt_flag() -> io::Result<Arc<AtomicBool>> {
    let flag = Arc::<AtomicBool>::default();
    for signal in [SIGINT, SIGBREAK] {
        signal_hook::flag::register(signal, flag.clone())?;
    }
    Ok(flag)
}

/// Keeps Ctrl-C away from the command.
pub fn in_own_group(command: &mut Command) -> &mut Command {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP)
}

/// The exit code, or 255 for one past that, such as a crash gives. Its last byte alone could read as success.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(u8::MAX).into()
}

/// A program that this process starts, with everything that the program starts in turn.
///
/// They share a job object with this process, and Windows ends them all when this process ends in any way.
pub struct Family;

impl Family {
    #[expect(clippy::new_without_default, reason = "on other systems it changes this process")]
    pub fn new() -> Self {
        Self
    }

    pub fn start(&mut self, command: &mut Command) -> io::Result<Child> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        // SAFETY: the record has the type and the size that are stated. The handle stays open until this process ends.
        unsafe {
            let job = CreateJobObjectW(null(), null());
            checked((!job.is_null()).into())?;
            let size = size_of_val(&limits) as u32;
            checked(SetInformationJobObject(job, JobObjectExtendedLimitInformation, (&raw const limits).cast(), size))?;
            // Joining before the start leaves the program no moment in which to start something outside the job.
            checked(AssignProcessToJobObject(job, GetCurrentProcess()))?;
        }
        command.spawn()
    }

    /// The caller exits next, which ends the job.
    pub fn end(self) {}
}

/// Only the workers of tasks are marked, and none runs on Windows.
pub fn end_marked(_variable: &str, _value: &str) {}

/// A path that starts this program.
pub fn own_program() -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// The file that a program on PATH stands for: the script or the binary in its package.
pub fn real_program(program: &Path) -> io::Result<PathBuf> {
    match Shim::parse(&batch_text(program)) {
        Some(shim) => program.with_file_name(shim.target()).canonicalize(),
        None => program.canonicalize(),
    }
}

/// A command that starts a program, given by its name on PATH or by its path.
///
/// A batch file that is not npm's runs through `cmd.exe`. The standard library then escapes each argument, and refuses
/// one that it cannot.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let program = which::which(&program).unwrap_or_else(|_| program.as_ref().into());
    let mut command = match Shim::parse(&batch_text(&program)) {
        Some(Shim::Binary(binary)) => Command::new(program.with_file_name(binary)),
        Some(Shim::NodeScript(script)) => {
            let beside = program.with_file_name("node.exe");
            let mut node =
                Command::new(if beside.exists() { beside } else { which::which("node").unwrap_or("node".into()) });
            node.arg(program.with_file_name(script));
            node
        }
        None => Command::new(program),
    };
    command.env(ONLY_FROM_PATH, "1");
    command
}

/// Empty for any other kind of program.
fn batch_text(program: &Path) -> String {
    if !program.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cmd")) {
        return String::new();
    }
    std::fs::read_to_string(program).unwrap_or_default()
}
