//! Runs the user's `notify` command when a task needs them.

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::Queue;
use super::model::{TaskId, name_of};
use super::task::{State, Task};
use crate::spawn::capture;
use crate::{secrets, text};

const TIMEOUT: Duration = Duration::from_secs(10);

impl Queue {
    /// Tells the person if the task now waits for them. A command that fails is noted on the task's timeline.
    pub(super) fn notify(&self, id: TaskId) -> Result<()> {
        let Some(line) = self.notify_command() else { return Ok(()) };
        let task = self.store.task(id)?;
        let news = match &task.state {
            State::Done if task.work.commit.is_some() => "The change is ready to read and apply.",
            State::Done => "The report is ready.",
            other => match other.question() {
                Some(question) => question,
                None => return Ok(()),
            },
        };
        match self.run_notify(&line, &task, news) {
            Ok(()) => Ok(()),
            Err(error) => self.store.log(id, "note", &format!("the `notify` command failed: {error:#}")),
        }
    }

    /// Workers wrote the news, so it reaches the command in variables and never as shell.
    fn run_notify(&self, line: &str, task: &Task, news: &str) -> Result<()> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", line]).current_dir(&self.places.user.base).envs([
            ("G_STACK_PROJECT", self.places.project.base.as_str()),
            ("G_STACK_TASK", &task.id.to_string()),
            ("G_STACK_PHASE", &name_of(task.state.phase())),
            ("G_STACK_TITLE", &text::printable(&task.request.title)),
            ("G_STACK_MESSAGE", &text::printable(&secrets::excerpt(news, 500))),
        ]);
        let ran = capture::run(&command, TIMEOUT)?;
        ensure!(ran.code == 0, "it exited with code {}\n{}", ran.code, text::cut(&ran.stderr, 500));
        Ok(())
    }
}
