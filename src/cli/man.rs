//! `gstack man`

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use clap::CommandFactory;

use super::{Answer, Cli, ui};

/// Print the man page, or write one for every command
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  gstack man > gstack.1\n  gstack man --out ~/.local/share/man/man1")]
pub struct Args {
    /// Write `gstack.1`, `gstack-install.1` and the rest into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<Utf8PathBuf>,
}

pub fn run(args: &Args) -> Result<Answer> {
    if let Some(folder) = &args.out {
        fs_err::create_dir_all(folder)?;
        let mut command = Cli::command().disable_help_subcommand(true);
        command.build();
        write_pages(&command, folder).with_context(|| format!("cannot write to {folder}"))?;
    } else {
        let mut page = Vec::new();
        clap_mangen::Man::new(Cli::command()).render(&mut page)?;
        ui::print_bytes(&page)?;
    }
    Ok(Answer::Yes)
}

fn write_pages(command: &clap::Command, folder: &Utf8Path) -> std::io::Result<()> {
    clap_mangen::Man::new(command.clone()).source(concat!("gstack ", env!("CARGO_PKG_VERSION"))).generate_to(folder)?;
    command.get_subcommands().try_for_each(|inner| write_pages(inner, folder))
}
