//! Signals, and ending a process with everything that it started.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

/// How long processes get between TERM and KILL.
const GRACE: Duration = Duration::from_millis(400);
/// A process that is stuck in the kernel may outlast even KILL.
const GIVE_UP: Duration = Duration::from_secs(3);

/// A flag that Ctrl-C, TERM and a hang-up set, instead of ending this process.
pub fn interrupt_flag() -> io::Result<Arc<AtomicBool>> {
    let flag = Arc::<AtomicBool>::default();
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, flag.clone())?;
    }
    Ok(flag)
}

/// Keeps signals for this process's group, such as Ctrl-C, away from the command.
pub fn in_own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// The exit code as a shell reports it.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
}

/// A program that this process starts, with everything that the program starts in turn.
pub struct Family {
    /// Whether orphans become children of this process, so that none can slip away. Only Linux can do that.
    adopts_orphans: bool,
    /// The program's process group.
    group: Option<Pid>,
}

impl Family {
    #[expect(clippy::new_without_default, reason = "it changes this process")]
    pub fn new() -> Self {
        #[cfg(target_os = "linux")]
        let adopts_orphans = rustix::process::set_child_subreaper(Some(rustix::process::getpid())).is_ok();
        #[cfg(not(target_os = "linux"))]
        let adopts_orphans = false;
        Self { adopts_orphans, group: None }
    }

    pub fn start(&mut self, command: &mut Command) -> io::Result<Child> {
        if !self.adopts_orphans {
            command.env(Self::mark(), "1");
        }
        let child = in_own_group(command).spawn()?;
        self.group = Some(Pid::from_child(&child));
        Ok(child)
    }

    pub fn end(self) {
        end(|known| self.members(known), GRACE);
        // An orphan that has cleared its environment is still in the program's group.
        if !self.adopts_orphans
            && let Some(group) = self.group
            && rustix::process::kill_process_group(group, Signal::TERM).is_ok()
        {
            std::thread::sleep(GRACE);
            rustix::process::kill_process_group(group, Signal::KILL).ok();
        }
    }

    /// The variable by which an orphan is known where it cannot be adopted. One family may run inside another.
    fn mark() -> String {
        format!("G_STACK_FAMILY_{}", std::process::id())
    }

    /// Parents come first. Those in `known` count even if they have been orphaned since.
    fn members(&self, known: &HashSet<sysinfo::Pid>) -> Vec<sysinfo::Pid> {
        let has_children = reap();
        if self.adopts_orphans && !has_children {
            return Vec::new();
        }
        let environ = if self.adopts_orphans { UpdateKind::Never } else { UpdateKind::Always };
        let Some(system) = processes(environ) else { return Vec::new() };
        let mark = OsString::from(format!("{}=1", Self::mark()));
        let mut found = vec![sysinfo::Pid::from_u32(std::process::id())];
        let mut others = Vec::new();
        for process in system.processes().values().filter(|process| process.status() != ProcessStatus::Zombie) {
            if process.environ().contains(&mark) || known.contains(&process.pid()) {
                found.push(process.pid());
            } else {
                others.push(process);
            }
        }
        let mut next = 0;
        while let Some(parent) = found.get(next).copied() {
            found.extend(others.extract_if(.., |process| process.parent() == Some(parent)).map(Process::pid));
            next += 1;
        }
        found.split_off(1)
    }
}

fn processes(environ: UpdateKind) -> Option<System> {
    let mut system = System::new().ok()?;
    let details = ProcessRefreshKind::nothing().without_tasks().with_environ(environ);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    Some(system)
}

/// Ends every other process that has a variable with this value. Its supervisor gets the time to end the rest.
pub fn end_marked(variable: &str, value: &str) {
    let mark = OsString::from(format!("{variable}={value}"));
    let marked = |_: &HashSet<_>| {
        let Some(system) = processes(UpdateKind::Always) else { return Vec::new() };
        let marked = system.processes().values().filter(|process| process.environ().contains(&mark));
        marked.map(sysinfo::Process::pid).filter(|pid| pid.as_u32() != std::process::id()).collect()
    };
    end(marked, 3 * GRACE);
}

/// TERM first, then KILL. `find` gets the processes that it found last time.
fn end(find: impl Fn(&HashSet<sysinfo::Pid>) -> Vec<sysinfo::Pid>, grace: Duration) {
    let (started, mut known) = (Instant::now(), HashSet::new());
    while let alive @ [_, ..] = &find(&known)[..]
        && started.elapsed() < GIVE_UP
    {
        for pid in alive {
            let Some(raw) = Pid::from_raw(pid.as_u32().cast_signed()) else { continue };
            if started.elapsed() > grace {
                rustix::process::kill_process(raw, Signal::KILL).ok();
            } else if !known.contains(pid) {
                rustix::process::kill_process(raw, Signal::TERM).ok();
            }
        }
        known = alive.iter().copied().collect();
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Collects the children that have ended. Returns whether any is left.
fn reap() -> bool {
    loop {
        match rustix::process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            result => return result.is_ok(),
        }
    }
}

/// A path that starts this program. On Linux it still does after an upgrade has replaced the file.
pub fn own_program() -> std::io::Result<std::path::PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// The file that a program on PATH stands for: the script or the binary in its package.
pub fn real_program(program: &std::path::Path) -> io::Result<std::path::PathBuf> {
    program.canonicalize()
}

/// A command that starts a program, given by its name on PATH or by its path.
pub fn command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    Command::new(program)
}
