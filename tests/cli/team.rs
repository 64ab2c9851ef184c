//! A team's files are the same from Linux and from Windows. `tests/windows` runs this too, against what Linux wrote.

use crate::formats::assert_generated;
use crate::support::{Runnable, Sandbox};

const CONFIG: &str = "[install]\nharnesses = [\"claude-code\", \"codex\", \"gemini\"]\n\
    [[install.packs]]\nsource = \"./packs/ours\"\n[[install.packs]]\nsource = \"acme/tools\"\n";

/// Commits `folder` with these execute bits and links, at a fixed time. No disk has to hold either.
pub fn commit_with(sandbox: &Sandbox, folder: &str, executable: &[&str], links: &[(&str, &str)]) {
    sandbox.git(folder, "init -q");
    sandbox.git(folder, "add -A");
    for path in executable {
        sandbox.git(folder, &format!("update-index --chmod=+x {path}"));
    }
    for (path, target) in links {
        add_entry(sandbox, folder, "120000", path, target);
    }
    let mut commit = sandbox.sealed("git");
    commit.args(["-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-qm", "change"]);
    commit.envs(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "2027-01-01T00:00:00Z")));
    commit.current_dir(sandbox.path(folder)).run().ok();
}

/// Puts a file into git's index alone.
pub fn add_entry(sandbox: &Sandbox, folder: &str, mode: &str, path: &str, content: &str) {
    sandbox.write("../content", content);
    let id = sandbox.git(folder, &format!("hash-object -w {}", sandbox.path("../content").display()));
    sandbox.git(folder, &format!("update-index --add --cacheinfo {mode},{id},{path}"));
}

/// A project with a pack of its own and one from git, checked out as git does by default on this system.
pub fn checkout() -> Sandbox {
    let sandbox = Sandbox::with_git();
    let github = sandbox.path("../github/");
    sandbox.write("~/.gitconfig", format!("[url \"file://{}\"]\ninsteadOf = https://github.com/\n", github.display()));
    for (pack, name) in [("../github/acme/tools", "fetched"), ("packs/ours", "local")] {
        sandbox.skill(&format!("{pack}/skills/{name}"), "Run `scripts/run.sh`.\nThen read [the notes](notes.md).");
        sandbox.write(&format!("{pack}/skills/{name}/scripts/run.sh"), "#!/bin/sh\necho ran\n");
        sandbox.write(&format!("{pack}/skills/{name}/scripts/run.bat"), "@echo off\r\necho ran\r\n");
        sandbox.write(&format!("{pack}/shared/notes.md"), "Shared\nnotes.\n");
        sandbox.write(&format!("{pack}/.claude-plugin/plugin.json"), format!("{{\n\"name\": \"{name}\"\n}}\n"));
        sandbox.write(&format!("{pack}/commands/go-{name}.md"), "---\ndescription: Goes.\n---\nGo\nto $ARGUMENTS.\n");
        sandbox.write(&format!("{pack}/agents/scout-{name}.md"), "---\ndescription: Looks.\n---\nLook\naround.\n");
        sandbox.write(&format!("{pack}/rules/{name}.md"), "Be\nbrief.\n");
    }
    let links = [("skills/fetched/notes.md", "../../shared/notes.md"), ("skills/fetched/more", "../../shared")];
    commit_with(&sandbox, "../github/acme/tools", &["skills/fetched/scripts/run.sh"], &links);

    sandbox.write("g-stack.toml", CONFIG);
    sandbox.write(".gitattributes", "*.bat eol=crlf\n");
    sandbox.write("AGENTS.md", "# Ours\n\nText.\n");
    let links = [("packs/ours/skills/local/notes.md", "../../shared/notes.md")];
    commit_with(&sandbox, "", &["packs/ours/skills/local/scripts/run.sh"], &links);
    if cfg!(windows) {
        for setting in ["core.autocrlf true", "core.symlinks false", "core.fileMode false"] {
            sandbox.git("", &format!("config {setting}"));
        }
    }
    check_out_again(&sandbox);
    assert_eq!(sandbox.read("packs/ours/rules/local.md").contains('\r'), cfg!(windows));
    sandbox
}

fn check_out_again(sandbox: &Sandbox) {
    for path in sandbox.git("", "ls-files").lines().filter(|path| sandbox.exists(path)) {
        sandbox.remove(path);
    }
    sandbox.git("", "checkout -q -- .");
}

#[test]
fn the_manifest_and_the_lock_are_the_same_from_every_system() {
    let sandbox = checkout();
    sandbox.run("install").ok();
    let written = sandbox.read(".g-stack/manifest.json") + &sandbox.read("g-stack.lock");
    assert_eq!(written.matches("\"executable\": true").count(), 6, "{written}");
    assert_generated("tests/snapshots/team.txt", &written);

    // A teammate's clone, in which git has converted what gstack wrote too.
    sandbox.commit("");
    check_out_again(&sandbox);
    sandbox.remove(".g-stack/run");
    sandbox.remove("~/.local");
    sandbox.run("install --locked").ok();
    sandbox.run("status").ok();
    assert_eq!(sandbox.git("", "status --porcelain"), "");
}
