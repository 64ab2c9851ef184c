//! The real harnesses, sealed, against a scripted model. `.ci/real` installs them and runs these tests.

mod backends;
mod bridge;
mod confined;
mod guides;
mod importing;
mod model;
mod packages;
mod pages;
mod providers;
mod qwen_and_copilot;
mod reflection;
mod runnable;
mod shells;
mod tasks;
mod testing;
mod together;
mod workflows;

use std::ops::Deref;
use std::path::Path;
use std::process::Command;

use g_stack::testing::model::setup;
use model::{Model, Reply, Request};

use crate::support::{GSTACK, Runnable, Sandbox};

/// A sandbox in which each named CLI is on PATH and signed in to the scripted model.
pub struct World {
    sandbox: Sandbox,
    pub model: Model,
}

impl Deref for World {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl World {
    pub fn new(programs: &[&str], script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let tools = std::env::var_os("REAL_TOOLS").expect("run these tests with .ci/real");
        let routes = std::fs::read_to_string("/proc/net/route").unwrap();
        assert!(
            routes.lines().count() <= 1,
            "these tests run only in a network namespace that has nothing but loopback"
        );
        let world = Self { sandbox: Sandbox::new(), model: Model::start(script) };
        for name in programs.iter().chain(&["node", "fd"]) {
            world.link(&format!("../bin/{name}"), Path::new(&tools).join(name));
        }
        for name in "sh bash env git rg cat ls touch head tail sed grep uname dirname mkdir rm sleep which".split(' ') {
            world.link(&format!("../bin/{name}"), which::which_in(name, Some("/usr/bin:/bin"), "/").unwrap());
        }
        world.link("../bin/gstack", GSTACK);
        // A login shell would take the machine's PATH from /etc/profile.
        world.write("~/.bash_profile", format!("PATH={}", world.path("../bin").display()));
        world.write("hello.txt", "HELLO_CONTENT\n");
        world.sealed("git").args(["init", "-q"]).run().ok();
        world.sign_in();
        world
    }

    fn sign_in(&self) {
        for (path, text) in setup::files(&self.model.url) {
            self.write(&format!("~/{path}"), text);
        }
    }

    /// A program from the sandbox's PATH, which is stopped if it runs for minutes.
    pub fn program(&self, name: &str) -> Command {
        let mut command = self.sealed("/usr/bin/timeout");
        command
            .args(["-k", "5", "240", name])
            .env("LANG", "C.UTF-8")
            .env("SHELL", "/bin/bash")
            .env("PWD", self.root.join("project"));
        command.envs(setup::variables(&self.model.url));
        command.env("CLAUDE_CODE_TMPDIR", self.root.join("tmp"));
        command
    }

    pub fn gstack(&self, line: &str) -> Command {
        let mut command = self.program("gstack");
        command.args(line.split_whitespace());
        command
    }

    /// The absolute path of a file in the sandbox.
    pub fn absolute(&self, path: &str) -> String {
        self.path(path).to_str().unwrap().trim_end_matches('/').into()
    }
}
