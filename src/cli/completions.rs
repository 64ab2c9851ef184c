//! `gstack completions`

use anyhow::Result;
use clap::CommandFactory;

use super::{Answer, Cli, ui};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gstack completions bash > gstack.bash   then source it from ~/.bashrc
  gstack completions zsh > _gstack        then move it to a folder of $fpath")]
pub struct Args {
    /// The shell that you use
    shell: clap_complete::Shell,
}

pub fn run(args: &Args) -> Result<Answer> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "gstack", &mut script);
    ui::print_bytes(&script).map(|()| Answer::Yes)
}
