//! `gstack task`

use std::fmt::Write;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::json;

use super::{Answer, task_log, task_text, ui};
use crate::tasks::Queue;
use crate::tasks::add::NewTask;
use crate::tasks::apply::{Destination, Undoing};
use crate::tasks::diff::Renames;
use crate::tasks::model::{JobState, TaskId};
use crate::tasks::prune::Pruned;
use crate::tasks::spending::Spending;
use crate::text::{count, printable};
use crate::{files, limits};

/// Queue changes for agents to make, then read and apply them
#[derive(clap::Args)]
#[command(
    after_help = "Agents, called workers, code, review and verify each task in a workspace, which is a copy of your
project. `gstack dispatch` or `gstack board` runs them. Your files change only at `task apply`.

Examples:
  gstack task add 'Add a --quiet flag' && gstack dispatch
  gstack task diff t1 && gstack task apply t1
  gstack task answer t2 'Use the existing config file'"
)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Clone, clap::Subcommand)]
enum Command {
    /// Queue a task, and print its id
    #[command(after_help = "Example:\n  gstack task add 'Add a --quiet flag' --brief brief.md")]
    Add {
        /// What to do, in one line
        title: String,
        /// A file that says more, or - for stdin
        #[arg(long, value_name = "FILE")]
        brief: Option<Utf8PathBuf>,
        /// The OpenSpec change that it belongs to
        #[arg(long, value_name = "NAME")]
        change: Option<String>,
        /// build, preview, explain, investigate, impact, or one of OpenSpec's [default: build]
        #[arg(long, value_name = "A")]
        action: Option<String>,
        /// Hold it until this task is applied
        #[arg(long, value_name = "ID")]
        after: Option<TaskId>,
    },
    /// Show every task
    #[command(after_help = "Example:\n  gstack task list --json")]
    List,
    /// Show a task's jobs, findings and timeline
    #[command(after_help = "Example:\n  gstack task show t1")]
    Show {
        /// The task, such as t1
        id: TaskId,
    },
    /// Show a task's change as a diff
    #[command(after_help = "Example:\n  gstack task diff t1")]
    Diff {
        /// The task, such as t1
        id: TaskId,
        /// Show only what has changed since this round; the first is 0
        #[arg(long, value_name = "ROUND")]
        since: Option<u32>,
    },
    /// Show what a task's workers and commands have done lately
    #[command(after_help = "Example:\n  gstack task log t1 --follow")]
    Log(task_log::Args),
    /// Change the title or the brief of a task that no worker has started
    #[command(after_help = "Example:\n  gstack task edit t1 --title 'Add a --silent flag'")]
    #[command(group = clap::ArgGroup::new("text").required(true).multiple(true))]
    Edit {
        /// The task, such as t1
        id: TaskId,
        /// The new title
        #[arg(long, group = "text")]
        title: Option<String>,
        /// A file with the new brief, or - for stdin
        #[arg(long, value_name = "FILE", group = "text")]
        brief: Option<Utf8PathBuf>,
    },
    /// Start a stuck or paused task again, or take its job from a silent agent
    #[command(after_help = "Example:\n  gstack task retry t1")]
    Retry {
        /// The task, such as t1
        id: TaskId,
    },
    /// Overrule the reviewer; the change still has to pass verify
    #[command(after_help = "Example:\n  gstack task accept t1")]
    Accept {
        /// The task, such as t1
        id: TaskId,
    },
    /// Answer a task's question, or start a stuck task again with some advice
    #[command(after_help = "Example:\n  gstack task answer t1 'Use the existing config file'")]
    Answer {
        /// The task, such as t1
        id: TaskId,
        /// Your answer or advice
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Send a task back to its coder, on top of your files as they are now
    #[command(after_help = "Example:\n  gstack task revise t1 'Keep the old flag too'")]
    Revise {
        /// The task, such as t1
        id: TaskId,
        /// What the coder should change
        text: Option<String>,
    },
    /// Stop a task and its processes; a revision returns to the change that had passed
    #[command(after_help = "Example:\n  gstack task cancel t1")]
    Cancel {
        /// The task, such as t1
        id: TaskId,
    },
    /// Merge a finished change into your working files, or put it on a new branch
    #[command(after_help = "Example:\n  gstack task apply t1")]
    Apply {
        /// The task, such as t1
        id: TaskId,
        /// Refuse unless this is the change's commit [default: the one that `task diff` last showed]
        #[arg(long)]
        commit: Option<String>,
        /// Make it one commit on top of HEAD, on this new branch, and leave your files as they are
        #[arg(long, value_name = "NAME")]
        branch: Option<String>,
        /// Apply it even if it undoes your uncommitted work; a backup is kept
        #[arg(long, conflicts_with = "branch")]
        force: bool,
    },
    /// Drop a change and its workspace; its commit stays until `task prune`
    #[command(after_help = "Example:\n  gstack task discard t1")]
    Discard {
        /// The task, such as t1
        id: TaskId,
    },
    /// Forget applied, discarded and cancelled tasks, and say how much disk the saved work takes
    #[command(after_help = "Example:\n  gstack task prune")]
    Prune {
        /// Forget only these, which may also be done tasks that have a report and no change
        #[arg(value_name = "ID")]
        ids: Vec<TaskId>,
    },
}

impl Args {
    fn print(&self, json: &impl serde::Serialize, text: &str) -> Result<Answer> {
        if self.json {
            ui::print_json(json)?
        } else {
            ui::print(text)?
        }
        Ok(Answer::Yes)
    }
}

pub fn run(args: Args) -> Result<Answer> {
    let queue = Queue::open()?;
    let (id, saved) = match args.command.clone() {
        Command::Add { title, brief, change, action, after } => {
            let brief = read_brief(brief.as_deref())?.unwrap_or_default();
            let id = queue.add(NewTask { title, brief, action, change, after, is_held: false })?;
            return args.print(&json!({ "id": id }), &format!("{id}\n"));
        }
        Command::List => return list(&args, &queue),
        Command::Show { id } => return show(&args, &queue, id),
        Command::Diff { id, since } => return diff(&args, &queue, id, since),
        Command::Log(log) => {
            task_log::run(&log, &queue, if args.json { task_log::as_json } else { task_log::as_text })?;
            return Ok(Answer::Yes);
        }
        Command::Prune { ids } => return prune(&args, &queue, &ids),
        Command::Edit { id, title, brief } => {
            queue.edit(id, title, read_brief(brief.as_deref())?)?;
            (id, None)
        }
        Command::Answer { id, text } => (id, queue.answer(id, &text)?),
        Command::Retry { id } => (id, queue.retry(id)?),
        Command::Accept { id } => (id, queue.accept(id)?),
        Command::Revise { id, text } => {
            queue.revise(id, &text.unwrap_or_default())?;
            (id, None)
        }
        Command::Cancel { id } => (id, queue.cancel(id)?),
        Command::Discard { id } => (id, queue.discard(id)?),
        Command::Apply { id, commit, branch, force } => {
            let destination = match branch {
                Some(name) => Destination::Branch(name),
                None if force => Destination::Files(Undoing::Allowed),
                None => Destination::Files(Undoing::Refused),
            };
            let applied = queue.apply(id, commit.as_deref(), destination)?;
            applied.notices.iter().for_each(|notice| ui::note(notice));
            if !args.json {
                ui::print(&applied.files.iter().map(|path| format!("{}\n", printable(path))).collect::<String>())?;
            }
            (id, None)
        }
    };
    if let Some(saved) = saved {
        ui::note(&saved.notice);
    }
    let summary = queue.detail(id)?.summary;
    if summary.state == Some(JobState::Queued) {
        ui::note("`gstack dispatch` runs it, unless a board or an attached agent is at work");
    }
    if args.json {
        ui::print_json(&summary)?;
    } else {
        ui::print(&task_text::state_line(summary))?;
    }
    Ok(Answer::Yes)
}

fn show(args: &Args, queue: &Queue, id: TaskId) -> Result<Answer> {
    note_abandoned(queue)?;
    let detail = queue.detail(id)?;
    if args.json {
        ui::print_json(&detail)?;
    } else {
        ui::print(&task_text::detail(detail)?)?;
    }
    Ok(Answer::Yes)
}

fn diff(args: &Args, queue: &Queue, id: TaskId, since: Option<u32>) -> Result<Answer> {
    let diff = queue.diff(id, since, Renames::Ignored)?;
    diff.notices.iter().for_each(|notice| ui::note(notice));
    if args.json {
        ui::print_json(&diff)?;
    } else {
        ui::print(&task_text::diff(&diff))?;
    }
    queue.mark_shown(id, diff.commit)?;
    Ok(Answer::Yes)
}

fn read_brief(file: Option<&Utf8Path>) -> Result<Option<String>> {
    let Some(file) = file else { return Ok(None) };
    Ok(Some(crate::text::clean(&files::read_text(file, limits::TASK_BRIEF_BYTES)?)))
}

fn list(args: &Args, queue: &Queue) -> Result<Answer> {
    let tasks = queue.summaries()?;
    note_abandoned(queue)?;
    queue.earlier_queue_notices()?.iter().for_each(|notice| ui::note(notice));
    if args.json {
        let usage = Spending::total(tasks.iter().map(|task| task.usage));
        ui::print_json(&json!({ "tasks": tasks, "agent": queue.agent()?, "usage": usage }))?
    } else {
        ui::print(&task_text::table(tasks))?
    }
    Ok(Answer::Yes)
}

fn prune(args: &Args, queue: &Queue, named: &[TaskId]) -> Result<Answer> {
    let pruned = queue.prune(named)?;
    pruned.notices().for_each(ui::note);
    let Pruned { ids, saved, kept, orphans, saved_work } = pruned;
    kept.iter().for_each(|(_, why)| ui::error(why));
    let mut text = format!("Pruned {}.\n", count(ids.len(), "task"));
    if let Some(work) = &saved_work {
        let size = indicatif::HumanBytes(work.bytes);
        writeln!(text, "Saved work takes {size}. To free that, delete what you do not need in {}", work.folder)?;
    }
    let json = json!({
        "pruned": ids,
        "backups": serde_json::Map::from_iter(saved.iter().map(|(id, saved)| (id.to_string(), json!(saved.folder)))),
        "kept": Vec::from_iter(kept.iter().map(|(id, _)| id)),
        "orphans": Vec::from_iter(orphans.iter().map(|orphan| &orphan.folder)),
        "savedWork": saved_work,
    });
    args.print(&json, &text)?;
    Ok(Answer::yes_if(kept.is_empty()))
}

pub fn note_abandoned(queue: &Queue) -> Result<()> {
    for id in queue.abandoned()? {
        ui::note(&format!(
            "the agent that holds {id} is silent, or in a long tool call; `gstack task retry {id}` queues its job again"
        ));
    }
    Ok(())
}
