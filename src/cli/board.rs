//! `gstack board`

use anyhow::Result;

use super::dispatch::{Consent, Terminal, approve};
use super::{Answer, ui};
use crate::tasks::Queue;
use crate::tasks::runner::{OnTrouble, Runner};
use crate::tasks::runner_process;
use crate::{board, files, platform};

/// Run the tasks, and watch and review them in a browser
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  gstack board\n  gstack board --port 8123 --no-open")]
pub struct Args {
    /// The port on 127.0.0.1; 0 takes any [default: one that follows from the project's path]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the address
    #[arg(long)]
    no_open: bool,
    /// Approve the project's setup and verify commands, its writable folders, and a shell for workers, without being asked
    #[arg(long)]
    trust: bool,
}

pub fn run(args: &Args) -> Result<Answer> {
    // A board idles for hours, and the allocator returns delayed memory only while it is being used.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    let queue = Queue::open()?.reopen()?;
    queue.require_person("the board")?;
    if !approve(&queue, Consent::from_flag(args.trust))? {
        ui::note("no worker starts until that is approved: run `gstack dispatch --trust`");
    }
    let interrupted = platform::process::interrupt_flag()?;
    let url = board::serve(&queue, args.port)?;
    ui::print(&format!("{url}\n"))?;
    if !args.no_open {
        // Other users can read a command's arguments, so the browser gets the token through a private file.
        let page = queue.places.user.make_state("")?.join("open-board.html");
        files::publish(&page, format!("<meta http-equiv=\"refresh\" content=\"0; url={url}\">").as_bytes())?;
        open::that_detached(page).unwrap_or_else(|_| ui::note("no browser could be opened; open the address yourself"));
    }
    Runner::new(&queue)?.stand_by(&interrupted, &Terminal::new(), || runner_process::run(&queue, &interrupted))?;
    Ok(Answer::Yes)
}

/// The process in which a board's workers run.
pub fn run_workers() -> Result<Answer> {
    let interrupted = runner_process::interrupt_flag()?;
    Runner::new(&Queue::open()?)?.run(&[], OnTrouble::KeepTrying, &interrupted, &Terminal::new())?;
    Ok(Answer::Yes)
}
