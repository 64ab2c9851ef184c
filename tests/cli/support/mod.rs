//! A sealed place to run `gstack` in.

pub mod fakes;
pub mod parts;
pub mod plugin;
pub mod tasks;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod wine;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
#[cfg(unix)]
use unix as system;
#[cfg(windows)]
use wine as system;

pub const GSTACK: &str = env!("CARGO_BIN_EXE_gstack");

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// A temporary folder with `home`, `project`, `tmp` and `bin`. Paths are taken from the project; `~/` is the home.
pub struct Sandbox {
    _folder: tempfile::TempDir,
    pub root: PathBuf,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = system::real_folder(folder.path());
        for name in ["home", "project/.git/objects", "project/.git/refs", "tmp", "bin"] {
            fs::create_dir_all(root.join(name)).unwrap();
        }
        fs::write(root.join("project/.git/HEAD"), "ref: refs/heads/main\n").unwrap();
        Self { _folder: folder, root }
    }

    pub fn path(&self, path: &str) -> PathBuf {
        let inside = match (path.strip_prefix("~/"), path.strip_prefix("../")) {
            (Some(rest), _) => Path::new("home").join(rest),
            (_, Some(rest)) => rest.into(),
            _ => Path::new("project").join(path),
        };
        system::as_text(&self.root.join(inside)).into()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn remove(&self, path: &str) {
        let path = self.path(path);
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
        if cfg!(windows) {
            fs::remove_file(path.with_added_extension("exe")).ok();
        }
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn exists(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    /// Writes a valid skill named after its folder.
    pub fn skill(&self, folder: &str, body: &str) {
        self.write(&format!("{folder}/SKILL.md"), skill_text(folder.rsplit('/').next().unwrap(), body));
    }

    /// Writes a small router pack named `acme`.
    pub fn router_pack(&self, folder: &str) {
        let file = |path: &str, text: &str| self.write(&format!("{folder}/{path}"), text);
        file("pack.toml", "name = \"acme\"\nrouter = \"router.md\"\ntemplates = [\"router.md\", \"playbooks/*.md\"]\n");
        file("router.md", "---\ndescription: Acme's workflows.\n---\nPick a playbook.\n");
        file("playbooks/ship.md", "---\ndescription: ship it\n---\n1. `ship.look` {{ spawn(\"scout\") }} first.\n");
        file("roles/scout.md", &role_text("scout"));
    }

    /// Every file below `folder` with its bytes, by path from it.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let root = self.path(folder);
        let files = walkdir::WalkDir::new(&root).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        files
            .map(|entry| (system::as_text(entry.path().strip_prefix(&root).unwrap()), fs::read(entry.path()).unwrap()))
            .collect()
    }

    /// Changes if anything in the sandbox is created, removed, replaced or touched.
    pub fn fingerprint(&self) -> BTreeMap<PathBuf, (u64, u64, i64, i64)> {
        let entry = |entry: walkdir::DirEntry| (entry.path().to_owned(), system::stamp(&entry.metadata().unwrap()));
        walkdir::WalkDir::new(&self.root).into_iter().flatten().map(entry).collect()
    }

    /// A program with a cleared environment, in the project.
    pub fn sealed(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.path("")).stdin(Stdio::null());
        command
            .env("HOME", self.root.join("home"))
            .env("PATH", self.root.join("bin"))
            .env("TMPDIR", self.root.join("tmp"));
        #[cfg(windows)]
        wine::prepare(self, &mut command);
        command
    }

    /// `gstack` with the words of `line`.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.sealed(GSTACK);
        command.args(line.split_whitespace());
        command
    }

    pub fn run(&self, line: &str) -> Run {
        self.command(line).run()
    }

    /// Runs a command that must succeed and must write nothing.
    #[track_caller]
    pub fn run_unchanging(&self, line: &str, code: i32) -> Run {
        let before = self.fingerprint();
        let run = self.run(line).exits(code);
        let after = self.fingerprint();
        let changed =
            Vec::from_iter(before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)));
        assert!(changed.is_empty(), "`gstack {line}` wrote {changed:?}\n{}", run.stdout);
        run
    }
}

pub fn skill_text(name: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: Does one thing.\n---\n{body}\n")
}

pub fn role_text(name: &str) -> String {
    let sections =
        ["GOAL", "SCOPE", "CONTEXT", "ACCEPTANCE", "REPORT"].map(|section| format!("## {section}\nText.\n")).concat();
    format!("---\nname: {name}\ndescription: Looks around.\naccess: read\nreport: findings\n---\n{sections}")
}

pub trait Runnable {
    fn run(&mut self) -> Run;
}

impl Runnable for Command {
    fn run(&mut self) -> Run {
        self.output().unwrap().into()
    }
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\nstdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "stdout lacks {text:?}:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "stderr lacks {text:?}:\n{}\nstdout:\n{}", self.stderr, self.stdout);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }

    /// The action of the one file in a JSON report whose path ends so.
    #[track_caller]
    pub fn action(&self, path_end: &str) -> String {
        let json = self.json();
        let files: Vec<_> = json["files"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|file| file["path"].as_str().unwrap().ends_with(path_end))
            .collect();
        assert_eq!(files.len(), 1, "{path_end} in {}", self.stdout);
        files[0]["action"].as_str().unwrap().into()
    }
}

/// Helpers for tests that need the git program.
impl Sandbox {
    pub fn with_git() -> Self {
        let sandbox = Self::new();
        sandbox.put_git_on_path();
        sandbox
    }

    #[track_caller]
    pub fn git(&self, folder: &str, line: &str) -> String {
        let mut git = self.sealed("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "init.defaultBranch=main"]);
        git.args(line.split_whitespace()).current_dir(self.path(folder)).run().ok().stdout.trim().into()
    }

    /// Commits all that is in `folder`, which becomes a repository if it is none, and returns the commit.
    pub fn commit(&self, folder: &str) -> String {
        for line in ["init -q", "add -A", "commit -q --allow-empty -m change"] {
            self.git(folder, line);
        }
        self.git(folder, "rev-parse HEAD")
    }
}
