//! The command line: one file for each command.

mod build;
mod check;
mod install;
mod plan_report;
mod schema;
mod scope;
mod status;
mod ui;
mod uninstall;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Compiles agent workflows, written once in Markdown, into the files that each coding harness loads
#[derive(Parser)]
#[command(name = "gstack", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Install(install::Args),
    Uninstall(uninstall::Args),
    Status(status::Args),
    Build(build::Args),
    Check(check::Args),
    Schema(schema::Args),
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

pub fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Install(args) => install::run(&args),
        Command::Uninstall(args) => uninstall::run(&args),
        Command::Status(args) => status::run(&args),
        Command::Build(args) => build::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Schema(args) => schema::run(&args),
    };
    match result {
        Ok(Answer::Yes) => ExitCode::SUCCESS,
        Ok(Answer::No) => ExitCode::from(1),
        Err(error) => {
            ui::error(&error);
            ExitCode::from(2)
        }
    }
}
