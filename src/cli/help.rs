//! The overview of the commands, grouped by job. `gstack --help` and the man page both come from here.
//!
//! clap has one heading for all subcommands, so each group is rendered as a command of its own.

use std::fmt::Write;

use clap::{Command, CommandFactory};

use super::Cli;

/// Help is wrapped at this column, even in a wider terminal.
pub const WIDTH: usize = 100;

/// The two words that a reader needs before the list of commands.
pub const WORDS: &str = "A harness is a coding agent, such as Claude Code or Codex.
A pack is a folder or a git repository of skills and other items. gstack comes with one, g.";

pub struct Group {
    title: &'static str,
    commands: &'static [&'static str],
}

/// The groups and their commands stand in the order in which a new user needs them.
pub const GROUPS: &[Group] = &[
    Group {
        title: "Install packs",
        commands: &["add", "remove", "list", "install", "uninstall", "status", "outdated", "update"],
    },
    Group { title: "Keep your own files and edits", commands: &["import", "diff", "collect"] },
    Group { title: "Write and publish a pack", commands: &["init", "new", "check", "test", "build"] },
    Group { title: "Run tasks", commands: &["task", "dispatch", "board", "agent"] },
    Group { title: "Ask other models", commands: &["spawn", "models"] },
    Group { title: "Look back at a session", commands: &["transcript", "log", "claims", "lessons"] },
    Group { title: "Set up gstack", commands: &["doctor", "harnesses", "completions", "man", "schema"] },
];

impl Group {
    /// A `gstack` that has only this group's commands, each with the summary that it has in `whole`.
    pub fn listing(&self, whole: &Command) -> Command {
        let mut listing = Command::new("gstack").subcommand_help_heading(self.title).disable_help_subcommand(true);
        for name in self.commands {
            let summary = whole.find_subcommand(name).and_then(Command::get_about).cloned().unwrap_or_default();
            listing = listing.subcommand(Command::new(name).about(summary));
        }
        listing
    }
}

/// The command line with every command built, and with the groups in its help. Only help and usage errors need this.
pub fn grouped_command() -> Command {
    let mut whole = Cli::command();
    whole.build();
    let heading = *whole.get_styles().get_header();
    let mut template = format!("{{about}}\n\n{WORDS}\n\n{{usage-heading}} {{usage}}\n\n");
    for group in GROUPS {
        let mut listing =
            group.listing(&whole).disable_help_flag(true).max_term_width(WIDTH).help_template("{all-args}");
        let _ = writeln!(template, "{}", listing.render_help().ansi());
    }
    let _ = write!(template, "{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    whole.help_template(template)
}
