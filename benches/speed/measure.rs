//! Runs commands in a sealed folder, and measures their wall time and peak memory.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

pub const GSTACK: &str = env!("CARGO_BIN_EXE_gstack");

#[derive(Clone, Copy)]
pub struct Sample {
    pub ms: f64,
    pub peak_mb: f64,
    pub cpu_ms: f64,
}

pub struct Bench(tempfile::TempDir);

impl Bench {
    pub fn new() -> Self {
        let bench = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(bench.path("home")).unwrap();
        std::fs::create_dir(bench.path("bin")).unwrap();
        for program in ["git", "sh", "cat", "seq", "sed", "date", "sleep"] {
            std::os::unix::fs::symlink(which::which(program).unwrap(), bench.path("bin").join(program)).unwrap();
        }
        bench
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), content).unwrap();
    }

    /// Makes `folder` a git repository with all that it holds committed.
    pub fn commit(&self, folder: &str) {
        for arguments in
            ["init -q", "add -A", "-c user.name=bench -c user.email=bench@example.org commit -qm all --allow-empty"]
        {
            time(&mut self.command(folder, "git", arguments));
        }
    }

    /// A `codex` that runs `script`, and then answers.
    pub fn fake_backend(&self, script: &str) {
        let answer = r#"{"type":"item.completed","item":{"type":"agent_message","text":"Done."}}"#;
        let end = r#"{"type":"turn.completed","usage":{"input_tokens":1,"output_tokens":1}}"#;
        self.write("bin/codex", format!("#!/bin/sh\ncat >/dev/null\n{script}\necho '{answer}'\necho '{end}'\n"));
        std::fs::set_permissions(self.path("bin/codex"), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }

    /// The JSON that a gstack command prints.
    pub fn json(&self, project: &str, arguments: &str) -> serde_json::Value {
        let output =
            self.command(project, GSTACK, arguments).stdout(Stdio::piped()).stderr(Stdio::inherit()).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// Gives a folder the least that git takes for a repository.
    fn mark_repository(&self, folder: &str) {
        let git = self.path(folder).join(".git");
        if !git.exists() {
            std::fs::create_dir_all(git.join("objects")).unwrap();
            std::fs::create_dir_all(git.join("refs")).unwrap();
            std::fs::write(git.join("HEAD"), "ref: refs/heads/main\n").unwrap();
        }
    }

    /// A program with a scratch home and a cleared environment, in the folder `project`.
    pub fn command(&self, project: &str, program: impl AsRef<Path>, arguments: &str) -> Command {
        self.mark_repository(project);
        let mut command = Command::new(program.as_ref());
        command.args(arguments.split_whitespace()).current_dir(self.path(project));
        command.env_clear().env("HOME", self.path("home")).env("PATH", self.path("bin"));
        command.stdin(Stdio::null()).stdout(Stdio::null());
        command
    }
}

/// A peer's program, which `benches/run` installs.
pub fn peer(name: &str) -> PathBuf {
    let folder = std::env::var_os("BENCH_PEERS").expect("run the benchmark with benches/run, which installs the peers");
    Path::new(&folder).join("bin").join(name)
}

/// Runs a command that must succeed.
pub fn time(command: &mut Command) -> Sample {
    time_up_to(0, command)
}

/// Runs a gstack command whose answer may be no, in silence.
pub fn time_any_answer(command: &mut Command) -> Sample {
    time_up_to(1, command.stderr(Stdio::null()))
}

#[expect(clippy::zombie_processes, reason = "wait4 reaps the child, and reports its memory too")]
fn time_up_to(exit_code: i32, command: &mut Command) -> Sample {
    let started = Instant::now();
    let child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let mut status = 0;
    // SAFETY: `rusage` is plain data, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id().cast_signed(), &raw mut status, 0, &raw mut usage);
        usage
    };
    let ms = started.elapsed().as_secs_f64() * 1e3;
    assert!(libc::WIFEXITED(status) && libc::WEXITSTATUS(status) <= exit_code, "{command:?} failed");
    let cpu_ms =
        [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3).sum();
    Sample { ms, peak_mb: usage.ru_maxrss as f64 / 1024.0, cpu_ms }
}

/// The median for each contestant. They take turns, so that a busy moment hits all alike.
pub fn race<const N: usize>(rounds: usize, mut run: impl FnMut(usize, usize) -> Sample) -> [Sample; N] {
    let mut samples = [(); N].map(|()| Vec::new());
    for round in 0..rounds {
        for contestant in (0..N).map(|turn| (turn + round) % N) {
            samples[contestant].push(run(contestant, round));
        }
    }
    samples.map(|samples| Sample {
        ms: median(samples.iter().map(|sample| sample.ms)),
        peak_mb: median(samples.iter().map(|sample| sample.peak_mb)),
        cpu_ms: median(samples.iter().map(|sample| sample.cpu_ms)),
    })
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Writes out what earlier runs left in the page cache, so that the next does not pay for it.
pub fn settle() {
    // SAFETY: `sync` takes no arguments and cannot fail.
    unsafe { libc::sync() }
}
