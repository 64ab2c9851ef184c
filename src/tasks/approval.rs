//! A person's approval of what a runner does in one project. It is kept in their home, out of any repository's reach.

use anyhow::Result;

use super::Queue;
use super::settings::{Commands, Settings};
use crate::spawn::confine;
use crate::{files, limits, text};

const CONFINED: &str = "Workers get a shell in a copy of your files. They and these commands can write only there, \
                        in caches and in the writable folders. They can read your files and use the network.";
/// How an approval from version 0.1.0 ends. It granted more than any that is asked for now.
const RELEASED: &str = "Workers get a shell with your rights, in a git worktree. A worktree is not a sandbox.";

/// What the person is asked to approve. The approval is this very text, so it lapses when a command or a writable folder changes.
pub fn request(queue: &Queue, settings: &Settings) -> String {
    match confine::check() {
        Ok(()) => format!("{}{CONFINED}\n", listing(queue, settings)),
        Err(why) => format!(
            "{}Workers get a shell with your rights: this system cannot confine them or these commands ({why}).\n",
            listing(queue, settings)
        ),
    }
}

fn listing(queue: &Queue, settings: &Settings) -> String {
    let mut listing = format!("In {}, gstack will run:\n", queue.places.project.base);
    for (name, Commands { lines, folder }) in [("setup", &settings.setup), ("verify", &settings.verify)] {
        if lines.is_empty() {
            listing += &format!("  {name}: none\n");
        }
        let levels_up = queue.prefix.iter().count() - folder.iter().count().min(queue.prefix.iter().count());
        let place = if levels_up == 0 { String::new() } else { format!(" in {}", "../".repeat(levels_up)) };
        for line in lines {
            listing += &format!("  {name}: {}{place}\n", text::quoted(line));
        }
    }
    for folder in &settings.writable {
        listing += &format!("  writable: {}\n", text::quoted(folder.as_str()));
    }
    listing
}

pub fn is_given(queue: &Queue, settings: &Settings) -> Result<bool> {
    let file = queue.places.user.state("approvals")?.join(queue.key());
    let Some(given) = files::read_optional(&file, 2 * limits::CONFIG_BYTES)? else { return Ok(false) };
    let released = format!("{}{RELEASED}\n", listing(queue, settings));
    Ok(given == released.as_bytes() || given == request(queue, settings).as_bytes())
}

pub fn give(queue: &Queue, settings: &Settings) -> Result<()> {
    queue.require_person("--trust")?;
    files::publish(&queue.places.user.make_state("approvals")?.join(queue.key()), request(queue, settings).as_bytes())
}
