//! Fake agent CLIs: shell scripts that record how they were called and replay real output.

use super::{Sandbox, repository, system};

pub fn sample(backend: &str, name: &str) -> String {
    system::as_text(&repository().join("tests/fixtures/backends").join(backend).join(name))
}

impl Sandbox {
    /// Puts a program on PATH that runs `body`, with the usual tools on its own PATH and `$LOG` naming a folder.
    pub fn fake(&self, name: &str, body: &str) {
        let log = self.path("../log");
        std::fs::create_dir_all(&log).unwrap();
        self.script(
            &format!("../bin/{name}"),
            &format!("#!/bin/sh\nPATH=/usr/bin:/bin LOG={}\n{body}\n", log.display()),
        );
    }

    /// A backend that records its arguments, environment and input, then prints a sample and exits with `code`.
    pub fn replay(&self, backend: &str, name: &str, code: i32) {
        let stream = if name.ends_with(".txt") { 2 } else { 1 };
        let record = format!(
            "printf '%s\\n' \"$@\" > $LOG/{backend}.args; env > $LOG/{backend}.env; cat > $LOG/{backend}.stdin"
        );
        self.fake(backend, &format!("{record}\ncat '{}' >&{stream}\nexit {code}", sample(backend, name)));
    }

    pub fn logged(&self, name: &str) -> String {
        self.read(&format!("../log/{name}"))
    }
}

/// Shell that makes a fake `codex` answer with `text`, which the shell expands and which is already escaped for JSON.
pub fn codex_says(text: &str) -> String {
    format!(r#"printf '{{"type":"item.completed","item":{{"type":"agent_message","text":"%s"}}}}\n' "{text}""#)
}

pub fn codex_answers(text: &str) -> String {
    format!("{}\necho '{{\"type\":\"turn.completed\"}}'", codex_says(text))
}

/// Waits for something that another process does.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !condition() {
        assert!(started.elapsed().as_secs() < 30, "gave up waiting until {what}");
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
}

pub fn is_running(pid: &str) -> bool {
    let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    !state.trim_ascii().is_empty() && !state.trim_ascii().starts_with(b"Z")
}

#[cfg(unix)]
pub fn signal(child: &std::process::Child, signal: i32) {
    // SAFETY: the child has not been waited for, so its id is still its own.
    assert_eq!(unsafe { libc::kill(child.id().cast_signed(), signal) }, 0);
}

/// Has one system call fail for a command and all that it starts, as on a system that lacks it.
#[cfg(target_os = "linux")]
pub fn refuse_system_call(command: &mut std::process::Command, number: libc::c_long) {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W};
    use std::os::unix::process::CommandExt;

    let step = |code: u32, skip_if_not, k| libc::sock_filter { code: code as u16, jt: 0, jf: skip_if_not, k };
    let mut filter = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ, 1, number as u32),
        step(BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        step(BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    // SAFETY: between fork and exec this makes two system calls, with a filter that outlives them.
    unsafe {
        command.pre_exec(move || {
            let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
            match libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const program) {
                0 => Ok(()),
                _ => Err(std::io::Error::last_os_error()),
            }
        });
    }
}
