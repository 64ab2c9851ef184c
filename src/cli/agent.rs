//! `gstack agent`

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use clap::builder::NonEmptyStringValueParser;
use serde_json::json;

use super::{Answer, ui};
use crate::spawn::input::Inputs;
use crate::tasks::Queue;
use crate::tasks::attach::MAX_WAIT;
use crate::tasks::model::{JobId, JobState, name_of};
use crate::tasks::presence::Introduction;

/// Work on tasks from inside an open session; `/g attach` calls this for you
#[derive(clap::Args)]
#[command(after_help = "Each of these commands prints one line of JSON.

Examples:
  gstack agent report --name 'my agent'
  gstack agent next --session-id S --wait 100
  gstack agent finish j1 --token T --message 'Added the flag.'")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Accepted for symmetry: the output is always JSON
    #[arg(long, global = true, hide = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Attach, and get a session id
    #[command(after_help = "Example:\n  gstack agent report --name 'my agent'")]
    Report {
        /// What the board calls this agent
        #[arg(long)]
        name: String,
        /// JSON with `sessionId` to renew an attachment, and `mcps` as evidence; - for stdin
        #[arg(long)]
        file: Option<Utf8PathBuf>,
    },
    /// Block until a job is available, without claiming it [default wait: 300]
    #[command(after_help = "Example:\n  gstack agent wait --session-id S --wait 100")]
    Wait(Waiting),
    /// Claim the oldest job [default wait: 0]
    #[command(after_help = "Example:\n  gstack agent next --session-id S")]
    Next(Waiting),
    /// Report progress
    #[command(after_help = "Example:\n  gstack agent log j1 --token T --message 'Running the tests'")]
    Log(Message),
    /// Store a question for the person
    #[command(
        after_help = "Example:\n  gstack agent ask j1 --token T --message 'Which one?' --options '[\"old\", \"new\"]'"
    )]
    Ask {
        #[command(flatten)]
        message: Message,
        /// Answers to offer, as a JSON list of strings
        #[arg(long, value_name = "JSON")]
        options: Option<String>,
    },
    /// Block until the question is answered or the job cancelled [default wait: 300]
    #[command(after_help = "Example:\n  gstack agent input j1 --token T --wait 100")]
    Input {
        #[command(flatten)]
        claim: Claim,
        #[command(flatten)]
        wait: Wait,
    },
    /// End the job with its result
    #[command(after_help = "Example:\n  gstack agent finish j1 --token T --message 'Added the flag.'")]
    Finish(Message),
    /// Give the job up
    #[command(after_help = "Example:\n  gstack agent fail j1 --token T --message 'The skill is missing.'")]
    Fail(Message),
}

#[derive(clap::Args)]
struct Wait {
    /// How long to block
    #[arg(long, value_name = "SECS", value_parser = clap::value_parser!(u64).range(..=MAX_WAIT))]
    wait: Option<u64>,
}

#[derive(clap::Args)]
struct Waiting {
    /// From `report`
    #[arg(long)]
    session_id: String,
    #[command(flatten)]
    wait: Wait,
}

#[derive(clap::Args)]
struct Claim {
    /// The job's id, from `next`
    job: JobId,
    /// From `next`
    #[arg(long)]
    token: String,
}

#[derive(clap::Args)]
struct Message {
    #[command(flatten)]
    claim: Claim,
    /// The text
    #[arg(long = "message", value_name = "MESSAGE", allow_hyphen_values = true, value_parser = NonEmptyStringValueParser::new())]
    text: String,
}

pub fn run(args: &Args) -> Result<Answer> {
    let queue = Queue::open()?;
    let status = |claim: &Claim| anyhow::Ok(json!({ "status": queue.store.job(claim.job)?.state }));
    let reply = match &args.command {
        Command::Report { name, file } => {
            let mut introduction = Introduction::default();
            if let Some(file) = file {
                let text = Inputs(&queue.places).text(file, crate::limits::CONFIG_BYTES)?;
                introduction = serde_json::from_str(crate::text::without_bom(&text))
                    .context("the report holds something other than `sessionId` and `mcps`")?;
            }
            json!({ "sessionId": queue.reopen()?.attach(name, introduction)? })
        }
        Command::Wait(Waiting { session_id, wait }) => {
            json!({ "available": queue.wait(session_id, wait.wait.unwrap_or(MAX_WAIT))?, "queue": queue.counts()? })
        }
        Command::Next(Waiting { session_id, wait }) => {
            json!({ "job": queue.next(session_id, wait.wait.unwrap_or(0))? })
        }
        Command::Log(Message { claim, text }) => {
            queue.agent_log(claim.job, &claim.token, text)?;
            status(claim)?
        }
        Command::Ask { message: Message { claim, text }, options } => {
            queue.agent_ask(claim.job, &claim.token, text, options.as_deref())?;
            status(claim)?
        }
        Command::Finish(Message { claim, text }) => {
            queue.agent_finish(claim.job, &claim.token, text)?;
            let task = queue.store.task(queue.store.job(claim.job)?.task)?;
            if let Some(why) = task.state.question() {
                ui::note(&format!("{} now waits for the user: {why}", task.id));
            }
            status(claim)?
        }
        Command::Fail(Message { claim, text }) => {
            queue.agent_fail(claim.job, &claim.token, text)?;
            status(claim)?
        }
        Command::Input { claim, wait } => {
            let job = queue.agent_input(claim.job, &claim.token, wait.wait.unwrap_or(MAX_WAIT))?;
            let is_answered = job.state == JobState::Running && job.answer.is_some();
            let status = if is_answered { "answered".into() } else { name_of(job.state) };
            json!({ "status": status, "answer": job.answer })
        }
    };
    ui::print_bytes(format!("{reply}\n").as_bytes())?;
    Ok(Answer::Yes)
}
