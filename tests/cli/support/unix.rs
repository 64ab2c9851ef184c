//! What the sandbox does on Linux and macOS.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::Sandbox;

pub fn real_folder(folder: &Path) -> PathBuf {
    folder.canonicalize().unwrap()
}

pub fn as_text(path: &Path) -> String {
    path.to_str().unwrap().into()
}

/// Changes whenever the file does.
pub fn stamp(about: &fs::Metadata) -> (u64, u64, i64, i64) {
    (about.ino(), about.size(), about.ctime(), about.ctime_nsec())
}

impl Sandbox {
    /// Writes an executable through a child process: a file that this process holds open for writing while another
    /// test forks cannot be run.
    pub fn script(&self, path: &str, content: &str) {
        self.write(path, "");
        let mut cat = Command::new("/bin/sh")
            .args(["-c", "cat > \"$0\""])
            .arg(self.path(path))
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        cat.stdin.take().unwrap().write_all(content.as_bytes()).unwrap();
        assert!(cat.wait().unwrap().success());
        self.chmod(path, 0o755);
    }

    pub fn chmod(&self, path: &str, mode: u32) {
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(mode)).unwrap();
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, path).unwrap();
    }

    pub fn is_executable(&self, path: &str) -> bool {
        self.path(path).metadata().unwrap().mode() & 0o100 != 0
    }

    pub fn put_git_on_path(&self) {
        self.link("../bin/git", which::which("git").expect("the tests need git"));
    }
}
