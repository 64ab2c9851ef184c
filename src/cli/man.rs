//! `gstack man`

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use clap::CommandFactory;
use clap_mangen::Man;

use super::{Answer, Cli, help, ui};

/// Print the man page, or write one for every command
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  gstack man > gstack.1\n  gstack man --out ~/.local/share/man/man1")]
pub struct Args {
    /// Write `gstack.1`, `gstack-install.1` and the rest into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<Utf8PathBuf>,
}

pub fn run(args: &Args) -> Result<Answer> {
    let mut whole = Cli::command().disable_help_subcommand(true).long_about(help::WORDS);
    whole.build();
    let overview = overview(&whole)?;
    let Some(folder) = &args.out else {
        ui::print_bytes(&overview)?;
        return Ok(Answer::Yes);
    };
    fs_err::create_dir_all(folder)?;
    fs_err::write(folder.join("gstack.1"), overview)?;
    for command in whole.get_subcommands() {
        write_pages(command, folder).with_context(|| format!("cannot write to {folder}"))?;
    }
    Ok(Answer::Yes)
}

/// The page of `gstack` itself, with a section for each group of commands.
fn overview(whole: &clap::Command) -> std::io::Result<Vec<u8>> {
    let man = Man::new(whole.clone());
    let mut page = Vec::new();
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_description_section(&mut page)?;
    for group in help::GROUPS {
        Man::new(group.listing(whole)).render_subcommands_section(&mut page)?;
    }
    man.render_options_section(&mut page)?;
    man.render_extra_section(&mut page)?;
    man.render_version_section(&mut page)?;
    Ok(page)
}

fn write_pages(command: &clap::Command, folder: &Utf8Path) -> std::io::Result<()> {
    Man::new(command.clone()).source(concat!("gstack ", env!("CARGO_PKG_VERSION"))).generate_to(folder)?;
    command.get_subcommands().try_for_each(|inner| write_pages(inner, folder))
}
