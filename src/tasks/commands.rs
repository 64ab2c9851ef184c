//! Runs the project's `setup` and `verify` commands in a workspace.

use std::process::Command;

use anyhow::{Result, bail};
use camino::Utf8PathBuf;

use super::WORKER_VARIABLE;
use super::activity::Kind;
use super::model::{Finding, Ruling, Step, Verdict};
use super::settings::Commands;
use super::watch::Output;
use super::work::{Assignment, Interference};
use super::worker::{DEFAULT_TIMEOUT, Worker, role_of};
use super::workspace::Workspace;
use crate::config::RoleConfig;
use crate::spawn::confine;
use crate::spawn::models::Models;
use crate::spawn::process::{End, Tail};

/// A shell's codes for a command that cannot be run, or found.
const NO_SUCH_COMMAND: [i32; 2] = [126, 127];

/// A `setup` or `verify` command that failed.
struct Failure {
    summary: String,
    /// The end of its output.
    output: String,
}

impl Worker<'_> {
    pub(super) fn set_up(&self, workspace: &Workspace) -> Result<()> {
        if self.settings.setup.lines.is_empty() {
            return Ok(());
        }
        if self.job.step == Step::Verify {
            workspace.undo_setup_if_changed()?;
        }
        workspace.set_up(|| match self.run_commands(&self.settings.setup, workspace)? {
            Some(Failure { summary, output }) => bail!("setup failed: {summary}\n{output}"),
            None => Ok(()),
        })
    }

    pub(super) fn verify(&self, workspace: &Workspace, assignment: &Assignment) -> Result<Verdict> {
        let commands = format!("`{}`", self.settings.verify.lines.join("`, `"));
        let failure = self.run_commands(&self.settings.verify, workspace);
        self.queue.require_claim(&self.job)?;
        // What the checks leave behind is no part of the next round's change.
        let interference = Interference::undo(workspace)?;
        let finding = |message: String| vec![Finding { message, ..Finding::default() }];
        let (verdict, summary, findings) = if let Some(Failure { summary, output }) = failure? {
            if is_refused_outside(&output, &self.writable(workspace.root.clone())) {
                let id = assignment.task.id;
                bail!("{summary}. If the change is at fault, `gstack task revise {id} TEXT` tells the coder\n{output}");
            }
            (Ruling::NeedsRework, summary, finding(output))
        } else if let Some(files) = interference.edited_files() {
            let summary = format!("{files} changed while the checks ran, so their pass is not of the change");
            (Ruling::NeedsRework, summary, finding(format!("Run {commands}, and keep the edits that they make.")))
        } else {
            (Ruling::Pass, interference.qualify(format!("ran {commands}")), Vec::new())
        };
        Ok(Verdict { verdict, summary, findings, commit: assignment.task.newest_commit()?.to_string(), measured: true })
    }

    /// Runs the commands until one fails, and returns that failure. A command that does not exist is an error.
    fn run_commands(&self, commands: &Commands, workspace: &Workspace) -> Result<Option<Failure>> {
        let places = &self.queue.places;
        let choice = Models::load(places)?.resolve(role_of(Step::Verify), &RoleConfig::default(), None);
        let timeout = choice.timeout_or(DEFAULT_TIMEOUT);
        let (folder, writable) = (workspace.below(&commands.folder), self.writable(workspace.root.clone()));
        for line in &commands.lines {
            let mut command = Command::new("/bin/sh");
            command.args(["-c", &format!("exec 2>&1\n{line}")]).current_dir(&folder).env("PWD", &folder);
            command.env(WORKER_VARIABLE, self.queue.mark(&self.job));
            for variable in crate::git::REPOSITORY_VARIABLES {
                command.env_remove(variable);
            }
            let mut output = Output { tail: Tail::default(), watch: self.watch(&folder)?, line };
            output.watch.record(Kind::Command, line);
            let end = confine::run(command, &places.user, &writable, timeout, &mut output)?;
            let output = crate::secrets::mask(output.tail.text().into());
            let mut summary = match end {
                End::Exited(0) => continue,
                End::Exited(code) if NO_SUCH_COMMAND.contains(&code) => {
                    bail!("`{line}` cannot be run: {output}; correct it under [dispatch] in g-stack.toml")
                }
                End::Exited(code) => format!("`{line}` exited with code {code}"),
                End::TimedOut => format!("`{line}` did not end within {} s", timeout.as_secs()),
                End::Stopped => bail!("`{line}` was stopped"),
            };
            if confine::tells_of_refusal(&output) {
                summary += &format!(" ({})", confine::REFUSAL_HINT);
            }
            return Ok(Some(Failure { summary, output }));
        }
        Ok(None)
    }
}

/// Whether a line of `output` tells of a refusal at a path outside the `writable` folders. Only the user can allow that.
fn is_refused_outside(output: &str, writable: &[Utf8PathBuf]) -> bool {
    for line in output.lines().filter(|line| confine::tells_of_refusal(line)) {
        if writable.iter().any(|folder| line.contains(folder.as_str())) {
            continue;
        }
        // The first word may be the path of the program that complains.
        let mut words = line.split([' ', '\'', '"', '`', '‘']).skip(1);
        if words.any(|word| word.starts_with('/')) {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_refusal_that_names_a_path_outside_is_the_users_to_settle() {
        for (output, expected) in [
            ("/bin/sh: 2: cannot create /home/me/out: Permission denied", true),
            ("ok\nError: EACCES: permission denied, mkdir '/home/me/.m2'", true),
            ("mkdir: cannot create directory ‘/opt/x’: Read-only file system", true),
            ("/bin/sh: 2: cannot create out: Permission denied", false),
            ("cat: /my workspace/a: Permission denied", false),
            ("expected permission denied\nin /home/me/test.js", false),
        ] {
            assert_eq!(super::is_refused_outside(output, &["/my workspace".into()]), expected, "{output}");
        }
    }
}
