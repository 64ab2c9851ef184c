//! `gstack task`

use std::fmt::Write;

use anyhow::Result;
use camino::Utf8PathBuf;
use serde_json::json;

use super::Answer;
use super::ui::{self, BOLD, DIM, INFO, WARN, paint};
use crate::tasks::Queue;
use crate::tasks::add::NewTask;
use crate::tasks::diff::Diff;
use crate::tasks::model::{Event, State, TaskId, name_of};
use crate::tasks::person::Pruned;
use crate::tasks::view::{Detail, Summary};
use crate::text::{count, cut, printable};
use crate::{files, limits};

/// Queue changes for workers to code, review and verify, and decide on the results
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gstack task add 'Add a --quiet flag' && gstack dispatch
  gstack task diff t1 && gstack task apply t1
  gstack task answer t2 'Use the existing config file'")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Queue a task, and print its id
    #[command(after_help = "Example:\n  gstack task add 'Add a --quiet flag' --brief brief.md")]
    Add {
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
    Show { id: TaskId },
    /// Show the frozen change, with its spec links
    #[command(after_help = "Example:\n  gstack task diff t1")]
    Diff { id: TaskId },
    /// Answer a task's question, or start a stuck task again
    #[command(after_help = "Example:\n  gstack task answer t1 'Use the existing config file'")]
    Answer {
        id: TaskId,
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Send a task back to its coder, on top of your files as they are now
    #[command(after_help = "Example:\n  gstack task revise t1 'Keep the old flag too'")]
    Revise { id: TaskId, text: Option<String> },
    /// Stop a task and its processes; no edit is undone
    #[command(after_help = "Example:\n  gstack task cancel t1")]
    Cancel { id: TaskId },
    /// Merge a finished change into your working files
    #[command(after_help = "Example:\n  gstack task apply t1")]
    Apply {
        id: TaskId,
        /// Refuse unless this is the change's commit [default: the one that `task diff` last showed]
        #[arg(long)]
        commit: Option<String>,
    },
    /// Drop a change and its worktree; its commit stays until `task prune`
    #[command(after_help = "Example:\n  gstack task discard t1")]
    Discard { id: TaskId },
    /// Forget applied, discarded and cancelled tasks, with their worktrees and commits
    #[command(after_help = "Example:\n  gstack task prune")]
    Prune,
}

pub fn run(args: Args) -> Result<Answer> {
    let queue = Queue::open(false)?;
    let print =
        |json: serde_json::Value, text: String| if args.json { ui::print_json(&json) } else { ui::print(&text) };
    let changed = match args.command {
        Command::Add { title, brief, change, action, after } => {
            let brief =
                brief.map(|path| files::read_text(&path, limits::TASK_BRIEF_BYTES)).transpose()?.unwrap_or_default();
            let brief = crate::text::clean(&brief);
            let task = NewTask { title, brief, action, change, after, is_held: false }.into_task(&queue)?;
            let id = queue.reopen()?.add(task)?;
            return print(json!({ "id": id }), format!("{id}\n")).map(|()| Answer::Yes);
        }
        Command::List => {
            let tasks = queue.summaries()?;
            note_abandoned(&queue)?;
            return if args.json {
                ui::print_json(&json!({ "tasks": tasks, "agent": queue.agent()? }))
            } else {
                ui::print(&table(&tasks))
            }
            .map(|()| Answer::Yes);
        }
        Command::Show { id } => {
            note_abandoned(&queue)?;
            return queue.detail(id).and_then(|detail| print(json!(detail), describe(&detail)?)).map(|()| Answer::Yes);
        }
        Command::Diff { id } => {
            let diff = queue.diff(id)?;
            diff.notices.iter().for_each(|notice| ui::note(notice));
            if args.json { ui::print_json(&diff) } else { ui::print(&with_quotes(&diff)) }?;
            return queue.mark_shown(id, &diff.commit).map(|()| Answer::Yes);
        }
        Command::Prune => {
            let Pruned { ids, saved, kept } = queue.prune()?;
            saved.iter().for_each(|(_, saved)| ui::note(&saved.notice));
            kept.iter().for_each(|(_, why)| ui::error(why));
            let backups: serde_json::Map<_, _> =
                saved.into_iter().map(|(id, saved)| (id.to_string(), saved.folder.into())).collect();
            let json =
                json!({ "pruned": ids, "backups": backups, "kept": Vec::from_iter(kept.iter().map(|(id, _)| id)) });
            return print(json, format!("Pruned {}.\n", count(ids.len(), "task")))
                .map(|()| Answer::yes_if(kept.is_empty()));
        }
        Command::Answer { id, text } => queue.answer(id, &text).map(|()| id),
        Command::Revise { id, text } => queue.revise(id, &text.unwrap_or_default()).map(|()| id),
        Command::Cancel { id } => queue.cancel(id).map(|()| id),
        Command::Apply { id, commit } => {
            queue.apply(id, commit.as_deref())?.inspect(|notice| ui::note(notice));
            if !args.json {
                ui::print(
                    &queue.changed_files(id)?.iter().map(|path| format!("{}\n", printable(path))).collect::<String>(),
                )?;
            }
            Ok(id)
        }
        Command::Discard { id } => {
            queue.discard(id)?.inspect(|saved| ui::note(&saved.notice));
            Ok(id)
        }
    };
    let summary = queue.detail(changed?)?.summary;
    if summary.state == Some(State::Queued) {
        ui::note("`gstack dispatch` runs it, unless a board or an attached agent is at work");
    }
    print(
        json!(summary),
        format!(
            "{} is {}{}\n",
            summary.id,
            name_of(summary.phase),
            next_step(&summary).map(|step| format!(": {step}")).unwrap_or_default()
        ),
    )?;
    Ok(Answer::Yes)
}

pub fn note_abandoned(queue: &Queue) -> Result<()> {
    for id in queue.abandoned()? {
        ui::note(&format!(
            "the agent that holds {id} is silent, or in a long tool call; `gstack task answer {id} TEXT` queues its job again"
        ));
    }
    Ok(())
}

/// What a task waits for.
fn next_step(task: &Summary) -> Option<String> {
    let id = task.id;
    match (&task.question, task.step.zip(task.state), task.after) {
        (Some(question), ..) => Some(cut(question, 200)),
        _ if task.can.contains(&"apply") => Some(format!("`gstack task diff {id}`, then `gstack task apply {id}`")),
        _ if task.can.contains(&"start") => Some(format!("`gstack dispatch {id}` starts it")),
        (_, Some((step, state)), _) => Some(format!("{} is {}", name_of(step), name_of(state))),
        (.., after) => after.filter(|_| !task.phase.is_closed()).map(|after| format!("it waits for {after}")),
    }
}

pub fn table(tasks: &[Summary]) -> String {
    let row = |task: &Summary| {
        [
            task.id.to_string(),
            name_of(task.phase),
            task.round.to_string(),
            cut(&task.title, 44),
            next_step(task).unwrap_or_default(),
        ]
    };
    if tasks.is_empty() {
        "No tasks. `gstack task add TITLE` queues one.\n".into()
    } else {
        ui::table(["ID", "PHASE", "ROUND", "TITLE", "NEXT"], tasks.iter().map(row))
    }
}

pub fn event_line(event: &Event, bytes: usize) -> String {
    // A note may end in the path where work was saved.
    let bytes = if event.kind == "note" { usize::MAX } else { bytes };
    let text = printable(&cut(event.text.trim(), bytes)).replace('\n', "\n    ");
    format!(
        "{} {} {} {text}\n",
        paint(DIM, event.time.strftime("%H:%M:%S")),
        paint(BOLD, event.task),
        paint(INFO, &event.kind)
    )
}

fn describe(Detail { summary, brief, worktree, jobs, events }: &Detail) -> Result<String> {
    let mut text = format!("{} {}\n", paint(BOLD, summary.id), printable(&summary.title));
    writeln!(text, "{}, {}, round {}", summary.action, name_of(summary.phase), summary.round)?;
    text.extend(worktree.iter().map(|folder| format!("worktree: {folder}\n")));
    text.extend((!brief.is_empty()).then(|| format!("\n{}\n", printable(brief.trim()))));
    text.push('\n');
    text.extend(events.iter().map(|event| event_line(event, usize::MAX)));
    for (job, verdict) in jobs.iter().filter_map(|job| Some((job, job.verdict.as_ref()?))) {
        let basis = if verdict.measured {
            "measured".into()
        } else {
            format!("the word of {}", job.worker.as_deref().unwrap_or_default())
        };
        writeln!(
            text,
            "\n{} of {:.8}: {} ({})",
            name_of(job.step),
            verdict.commit,
            name_of(verdict.verdict),
            printable(&basis)
        )?;
        text.extend(
            verdict
                .findings
                .iter()
                .map(|finding| format!("  {}\n", printable(&finding.to_string()).replace('\n', "\n  "))),
        );
    }
    if let Some(question) = &summary.question {
        writeln!(text, "\n{}", paint(WARN, question))?;
        text.extend(summary.options.iter().map(|option| format!("- {}\n", printable(option))));
        writeln!(text, "`gstack task answer {} TEXT` carries on.", summary.id)?;
    }
    Ok(text)
}

fn with_quotes(diff: &Diff) -> String {
    let mut text = format!("commit {}\n", diff.commit);
    for file in &diff.files {
        for crate::tasks::diff::Quote { link, text: quoted, suggested } in &file.quotes {
            let about = format!(
                "{}:{}-{}, for {}:{}-{}",
                link.spec, link.spec_start, link.spec_end, file.path, link.start, link.end
            );
            let lines = format!("{} {about}\n{quoted}", if *suggested { "suggested spec" } else { "spec" });
            text.extend(lines.lines().map(|line| paint(WARN, format!("> {line}")) + "\n"));
        }
        text += &ui::diff(&file.with_header());
    }
    text
}
