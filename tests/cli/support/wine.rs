//! What the sandbox does under Wine, where the drive `Z:` is Linux's root.
//!
//! A shell script cannot run there, so each gets a stand-in beside it, which `.ci/windows` builds. That has Linux run it.

use std::fs;
use std::os::windows::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{GSTACK, Sandbox};

fn from_ci(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set: run these tests with .ci/windows"))
}

/// Ends a test that has come to a step which Wine cannot take. `.ci/windows` reports it as left out, with the reason.
fn leave_out(reason: &str) -> ! {
    println!("left out: {} {reason}", std::thread::current().name().unwrap());
    std::panic::resume_unwind(Box::new(()))
}

/// Adds the variables that Windows has in place of those of Unix.
pub fn prepare(sandbox: &Sandbox, command: &mut Command) {
    if command.get_program() == "/bin/sh" {
        leave_out("it starts gstack from a shell of Unix");
    }
    command.env("USERPROFILE", sandbox.path("../home")).env("TMP", sandbox.path("../tmp"));
    command.env("PATHEXT", ".COM;.EXE;.BAT;.CMD").env("WINEDEBUG", "-all");
    if sandbox.exists("../bin/gstack") && !sandbox.exists("../bin/gstack.exe") {
        let own_folder = real_folder(Path::new(GSTACK).parent().unwrap());
        command.env("PATH", std::env::join_paths([sandbox.path("../bin"), own_folder]).unwrap());
    }
}

pub fn real_folder(folder: &Path) -> PathBuf {
    as_text(&folder.canonicalize().unwrap()).trim_start_matches("//?/").into()
}

/// As gstack prints a path.
pub fn as_text(path: &Path) -> String {
    path.to_str().unwrap().replace('\\', "/")
}

/// Changes whenever the file is written.
pub fn stamp(about: &fs::Metadata) -> (u64, u64, i64, i64) {
    (about.last_write_time(), about.file_size(), 0, 0)
}

impl Sandbox {
    pub fn script(&self, path: &str, content: &str) {
        if path.starts_with("../bin/") {
            self.write(path, content.replace("Z:/", "/"));
            self.stand_in(&format!("{path}.exe"));
        } else {
            self.write(path, content);
        }
    }

    /// A Windows program that runs the shell script with its name, less `.exe`.
    pub fn stand_in(&self, path: &str) {
        fs::copy(from_ci("STAND_IN"), self.path(path)).unwrap();
    }

    pub fn chmod(&self, _path: &str, _mode: u32) {
        leave_out("it needs the modes of Unix")
    }

    pub fn is_executable(&self, _path: &str) -> bool {
        leave_out("it needs the modes of Unix")
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) {
        if target.as_ref() != Path::new(GSTACK) {
            leave_out("it needs a link, and Wine makes none");
        }
        // `prepare` then puts gstack's own folder on PATH.
        self.write(path, "");
    }

    /// It is Linux's git. Its objects are made writable, since Wine cannot remove a read-only file as Windows can.
    pub fn put_git_on_path(&self) {
        let after = r#"code=$?; /bin/chmod -Rf u+w "${GIT_DIR:-.git}"; exit $code"#;
        self.script("../bin/git", &format!("{} \"$@\"; {after}", from_ci("LINUX_GIT")));
    }
}
