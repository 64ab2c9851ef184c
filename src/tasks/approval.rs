//! A person's approval of what a runner does in one project. It is kept in their home, out of any repository's reach.

use anyhow::Result;

use super::Queue;
use crate::config::DispatchConfig;
use crate::{files, limits};

/// The approval is this very text, so it lapses when a command changes.
pub fn request(queue: &Queue, settings: &DispatchConfig) -> String {
    let list = |name: &str, commands: &[String]| match commands {
        [] => format!("  {name}: none\n"),
        _ => commands.iter().map(|command| format!("  {name}: {}\n", crate::text::quoted(command))).collect(),
    };
    let workers = "Workers get a shell with your rights, in a git worktree. A worktree is not a sandbox.";
    format!(
        "In {}, gstack will run:\n{}{}{workers}\n",
        queue.places.project.base,
        list("setup", &settings.setup),
        list("verify", &settings.verify)
    )
}

pub fn is_given(queue: &Queue, settings: &DispatchConfig) -> Result<bool> {
    let given =
        files::read_optional(&queue.places.user.state("approvals")?.join(queue.key()), 2 * limits::CONFIG_BYTES)?;
    Ok(given.is_some_and(|given| given == request(queue, settings).as_bytes()))
}

pub fn give(queue: &Queue, settings: &DispatchConfig) -> Result<()> {
    queue.require_person("--trust")?;
    files::publish(&queue.places.user.make_state("approvals")?.join(queue.key()), request(queue, settings).as_bytes())
}
