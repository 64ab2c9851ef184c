//! `gstack dispatch`

use std::collections::HashSet;
use std::io::IsTerminal;
use std::sync::Mutex;

use anyhow::Result;

use super::progress::Progress;
use super::{Answer, task, task_text, ui};
use crate::error::hinted;
use crate::platform;
use crate::tasks::flow::Decision;
use crate::tasks::model::{Job, TaskId, TimelineEntry, name_of};
use crate::tasks::runner::{Audience, OnTrouble, Runner};
use crate::tasks::task::Phase;
use crate::tasks::view::Summary;
use crate::tasks::{Queue, approval};
use crate::text::printable;

/// Have agents work on the queued tasks, until each is done or needs you
#[derive(clap::Args)]
#[command(
    after_help = "Exits 0 if all its tasks are done.\n\nExamples:\n  gstack dispatch\n  gstack dispatch t3 t4 --trust"
)]
pub struct Args {
    /// Only these tasks
    #[arg(value_name = "ID")]
    ids: Vec<TaskId>,
    /// Approve the project's setup and verify commands, its writable folders, and a shell for workers, without being asked
    #[arg(long)]
    trust: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<Answer> {
    let queue = Queue::open()?;
    for id in &args.ids {
        queue.store.task(*id)?;
    }
    // With no task named, it serves those that are neither closed nor saved for later.
    let is_served_anyway =
        |task: &Summary| args.ids.is_empty() && !task.phase.is_closed() && !task.can(Decision::Start);
    let mut ids: HashSet<_> = args.ids.iter().copied().collect();
    if ids.is_empty() {
        ids.extend(queue.summaries()?.into_iter().filter(is_served_anyway).map(|task| task.id));
    }
    if (args.trust || !ids.is_empty()) && !approve(&queue, Consent::from_flag(args.trust))? {
        return Err(hinted(
            "nothing was run, because that is not approved",
            "run it in a terminal to be asked, or pass --trust",
        ));
    }
    if !ids.is_empty() {
        for id in &args.ids {
            queue.start(*id)?;
        }
        let interrupted = platform::process::interrupt_flag()?;
        Runner::new(&queue)?.run(&args.ids, OnTrouble::Stop, &interrupted, &Terminal::new())?;
    }
    task::note_abandoned(&queue)?;

    let mut tasks = queue.summaries()?;
    tasks.retain(|task| ids.contains(&task.id) || is_served_anyway(task));
    let is_any_pruned = tasks.iter().filter(|task| ids.contains(&task.id)).count() < ids.len();
    let are_all_done = tasks.iter().all(|task| matches!(task.phase, Phase::Done | Phase::Applied));
    if args.json {
        ui::print_json(&serde_json::json!({ "tasks": tasks }))?;
    } else {
        ui::print(&task_text::table(tasks))?;
    }
    Ok(Answer::yes_if(are_all_done && !is_any_pruned))
}

/// How a person gives an approval that is missing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Consent {
    GivenByFlag,
    ToBeAsked,
}

impl Consent {
    pub fn from_flag(trust: bool) -> Self {
        if trust { Self::GivenByFlag } else { Self::ToBeAsked }
    }
}

/// Whether the runner may start: approved before, by the flag, or by the person at the terminal.
pub fn approve(queue: &Queue, consent: Consent) -> Result<bool> {
    let settings = queue.settings()?;
    if approval::is_given(queue, &settings)? {
        return Ok(true);
    }
    ui::eprint(&printable(&approval::request(queue, &settings)));
    if settings.verify.lines.is_empty() {
        ui::note("with no `verify` commands under [dispatch], a model finds and runs the project's checks");
    }
    let is_approved = consent == Consent::GivenByFlag || says_yes()?;
    if is_approved {
        approval::give(queue, &settings)?;
    }
    Ok(is_approved)
}

/// Asks the person at the terminal. With no terminal, the answer is no.
fn says_yes() -> Result<bool> {
    if !std::io::stdin().is_terminal() {
        return Ok(false);
    }
    ui::eprint("Go ahead? [y/N] ");
    let mut reply = String::new();
    std::io::stdin().read_line(&mut reply)?;
    Ok(["y", "yes"].contains(&&*reply.trim().to_lowercase()))
}

pub struct Terminal {
    progress: Progress,
    last_trouble: Mutex<String>,
}

impl Terminal {
    pub fn new() -> Self {
        Self { progress: Progress::new(), last_trouble: Mutex::default() }
    }
}

impl Audience for Terminal {
    fn event(&self, event: TimelineEntry) {
        self.progress.suspend(|| ui::eprint(&task_text::news(event)));
    }

    fn follow(&self, job: &Job) -> Box<dyn Fn(&str) + Sync + '_> {
        let (line, label) = (self.progress.line(), format!("{} {}", job.task, name_of(job.step)));
        Box::new(move |doing| line.update(&format!("{label}: {doing}")))
    }

    fn trouble(&self, error: &anyhow::Error) {
        // A runner meets the same trouble at each look, and it is told once.
        let said = format!("{error:#}");
        if let Ok(mut last) = self.last_trouble.lock()
            && *last != said
        {
            *last = said;
            self.progress.suspend(|| ui::error(error));
        }
    }
}
