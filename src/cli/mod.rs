//! The command line: one file for each command.

mod add;
mod agent;
mod board;
mod build;
mod check;
mod claims;
mod collect;
mod completions;
mod consent;
mod diff;
mod dispatch;
mod doctor;
mod harnesses;
mod help;
mod import;
mod init;
mod install;
mod lessons;
mod list;
mod log;
mod man;
mod models;
mod new;
mod outdated;
mod plan_report;
mod progress;
mod remove;
mod schema;
mod scope;
mod spawn;
mod status;
mod task;
mod task_log;
mod task_text;
mod test;
mod transcript;
pub mod ui;
mod uninstall;
mod update;
mod watch;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

/// Write skills, commands, rules and hooks once, and install them for every coding agent
#[derive(Parser)]
#[command(
    name = "gstack",
    version,
    max_term_width = help::WIDTH,
    after_help = "Examples:
  gstack install         set up /g in each harness on PATH
  gstack add ../skills   install a pack from a folder, a git URL or owner/repo
  gstack help add        show a command's flags and examples

A command exits 0 when it is done, 1 when it ran and the answer is no, and 2 on an error."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// A new command also needs a place in `help::GROUPS`.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    Install(install::Args),
    Uninstall(uninstall::Args),
    Status(status::Args),
    Update(update::Args),
    Add(add::Args),
    Remove(remove::Args),
    List(list::Args),
    Outdated(outdated::Args),
    Diff(diff::Args),
    Collect(collect::Args),
    Import(import::Args),
    Doctor(doctor::Args),
    Harnesses(harnesses::Args),
    Build(build::Args),
    Check(check::Args),
    Test(test::Args),
    Init(init::Args),
    New(new::Args),
    Spawn(spawn::Args),
    Models(models::Args),
    Transcript(transcript::Args),
    Log(log::Args),
    Claims(claims::Args),
    Lessons(lessons::Args),
    Task(task::Args),
    Dispatch(dispatch::Args),
    Agent(agent::Args),
    Board(board::Args),
    Schema(schema::Args),
    Completions(completions::Args),
    Man(man::Args),
}

impl Command {
    fn needs_unix(&self) -> bool {
        matches!(self, Self::Task(_) | Self::Dispatch(_) | Self::Agent(_) | Self::Board(_) | Self::Test(_))
    }
}

/// How a command that ran came out. An error is exit code 2.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Answer {
    Yes,
    No,
}

impl Answer {
    fn yes_if(condition: bool) -> Self {
        if condition { Self::Yes } else { Self::No }
    }
}

fn run(matches: &ArgMatches) -> Result<Answer> {
    let command = Cli::from_arg_matches(matches)?.command;
    if crate::platform::IS_WINDOWS && command.needs_unix() {
        return Err(crate::error::hinted(
            format!("`gstack {}` needs WSL on Windows", matches.subcommand_name().unwrap_or_default()),
            "it runs agents that write, which gstack cannot confine on Windows; install gstack in WSL and run it there",
        ));
    }
    match command {
        Command::Install(args) => install::run(&args),
        Command::Uninstall(args) => uninstall::run(&args),
        Command::Status(args) => status::run(&args),
        Command::Update(args) => update::run(&args),
        Command::Add(args) => add::run(&args),
        Command::Remove(args) => remove::run(&args),
        Command::List(args) => list::run(&args),
        Command::Outdated(args) => outdated::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::Collect(args) => collect::run(&args),
        Command::Import(args) => import::run(&args),
        Command::Doctor(args) => doctor::run(&args),
        Command::Harnesses(args) => harnesses::run(&args),
        Command::Build(args) => build::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Test(args) => test::run(&args),
        Command::Init(args) => init::run(&args),
        Command::New(args) => new::run(&args),
        Command::Spawn(args) => spawn::run(&args, matches.subcommand().context("no command")?.1),
        Command::Models(args) => models::run(&args),
        Command::Transcript(args) => transcript::run(&args),
        Command::Log(args) => log::run(args),
        Command::Claims(args) => claims::run(&args),
        Command::Lessons(args) => lessons::run(&args),
        Command::Task(args) => task::run(args),
        Command::Dispatch(args) => dispatch::run(&args),
        Command::Agent(args) => agent::run(&args),
        Command::Board(args) => board::run(&args),
        Command::Schema(args) => schema::run(&args),
        Command::Completions(args) => completions::run(&args),
        Command::Man(args) => man::run(&args),
    }
}

/// Only the chosen command's arguments are built. Help and errors speak of the others too.
fn parse() -> Result<ArgMatches, clap::Error> {
    Cli::command().try_get_matches().or_else(|error| {
        if error.kind() == clap::error::ErrorKind::DisplayVersion {
            return Err(error);
        }
        help::grouped_command().try_get_matches()
    })
}

pub fn main() -> ExitCode {
    let result = match parse() {
        Ok(matches) => run(&matches),
        Err(error) if error.use_stderr() => error.exit(),
        Err(help) => ui::is_still_read(help.print()).map(|_| Answer::Yes),
    };
    exit_code(result)
}

/// What `gstack` does when a board starts it to run workers.
pub fn runner_main() -> ExitCode {
    exit_code(board::run_workers())
}

fn exit_code(result: Result<Answer>) -> ExitCode {
    match result {
        Ok(Answer::Yes) => ExitCode::SUCCESS,
        Ok(Answer::No) => ExitCode::from(1),
        Err(error) => {
            ui::error(&error);
            ExitCode::from(
                if error.is::<crate::install::pins::LockWouldChange>()
                    || error.is::<crate::pack::PatchConflict>()
                    || error.is::<crate::tasks::Refused>()
                {
                    1
                } else {
                    2
                },
            )
        }
    }
}
