//! `gstack task log`

use anyhow::Result;

use super::ui;
use crate::tasks::Queue;
use crate::tasks::activity::Entry;
use crate::tasks::model::{TaskId, name_of};
use crate::tasks::store::POLL;
use crate::text::printable;

#[derive(Clone, clap::Args)]
pub struct Args {
    /// The task, such as t1
    id: TaskId,
    /// Go on printing until the task is done or needs you
    #[arg(short, long)]
    follow: bool,
}

pub fn run(args: &Args, queue: &Queue, line_of: fn(&Entry) -> Result<String>) -> Result<()> {
    queue.store.task(args.id)?;
    let (activity, mut last) = (queue.activity()?, 0);
    loop {
        // A worker saves its activity before its task moves on, so looking in this order misses nothing.
        let is_moving = queue.store.task(args.id)?.state.moves_by_itself();
        let mut text = String::new();
        for entry in activity.since(args.id, last)? {
            text += &line_of(&entry)?;
            last = entry.id;
        }
        if !ui::stream(text.as_bytes())? || !args.follow || !is_moving {
            return Ok(());
        }
        std::thread::sleep(POLL);
    }
}

pub fn as_json(entry: &Entry) -> Result<String> {
    Ok(serde_json::to_string(entry)? + "\n")
}

pub fn as_text(entry: &Entry) -> Result<String> {
    Ok(format!("{} {:7} {}\n", entry.time.strftime("%H:%M:%S"), name_of(entry.kind), printable(&entry.text)))
}
