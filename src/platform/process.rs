//! Signals, and ending a process with everything that it started.

use std::collections::HashSet;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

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

/// Makes orphans below this process its own children, so that none can slip away. Only Linux can.
pub fn adopt_orphans() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    Ok(())
}

/// Ends every process below this one.
pub fn end_descendants() {
    end(|known| if reap() || !known.is_empty() { descendants(known) } else { Vec::new() }, GRACE);
}

/// Ends every other process that has a variable with this value. Its supervisor gets the time to end the rest.
pub fn end_marked(variable: &str, value: &str) {
    let mark = std::ffi::OsString::from(format!("{variable}={value}"));
    let marked = |_: &HashSet<_>| {
        let Ok(mut system) = System::new() else { return Vec::new() };
        let details = ProcessRefreshKind::nothing().without_tasks().with_environ(sysinfo::UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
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
            let signal = if started.elapsed() > grace {
                Some(Signal::KILL)
            } else {
                (!known.contains(pid)).then_some(Signal::TERM)
            };
            if let Some((pid, signal)) = Pid::from_raw(pid.as_u32().cast_signed()).zip(signal) {
                rustix::process::kill_process(pid, signal).ok();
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

/// Parents come first. Those in `known` count even if they have been orphaned since.
fn descendants(known: &HashSet<sysinfo::Pid>) -> Vec<sysinfo::Pid> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing().without_tasks());
    let mut found = vec![sysinfo::Pid::from_u32(std::process::id())];
    found.extend(known.iter().filter(|pid| system.process(**pid).is_some()));
    let mut next = 0;
    while let Some(parent) = found.get(next).copied() {
        let children =
            system.processes().iter().filter(|(pid, process)| process.parent() == Some(parent) && !known.contains(pid));
        found.extend(children.map(|(pid, _)| pid));
        next += 1;
    }
    found.split_off(1)
}

/// A path that starts this program. On Linux it still does after an upgrade has replaced the file.
pub fn own_program() -> std::io::Result<std::path::PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}
