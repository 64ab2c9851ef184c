//! `gstack test`

mod evals;
mod loading;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use camino::Utf8PathBuf;

use super::progress::{Line, Progress};
use super::{Answer, ui};
use crate::adapter::Adapters;
use crate::config::{Places, Timeout};
use crate::install::consent::Trust;
use crate::ops::TestedPack;
use crate::pack::Selection;
use crate::platform;
use crate::testing::consent::Consent;
use crate::testing::junit::{self, Suite};
use crate::testing::{self, Watch, harness};

/// For one session against the scripted model.
const SESSION_TIMEOUT: Duration = Duration::from_mins(2);

/// Try a pack in the real harnesses, or with --evals on your own models
#[derive(clap::Args)]
#[command(after_help = "A case is a prompt in the pack's `evals` folder, with checks of what the model then does.
Exits 1 if anything fails.

Examples:
  gstack test                                  what loads in each harness; needs no account
  gstack test ../skills --harness codex --trust
  gstack test --evals --dry-run                how many model runs the cases take
  gstack test --evals --baseline --junit evals.xml")]
pub struct Args {
    /// A folder, a git URL, or `g` [default: ./pack.toml, ./content/pack.toml, the current folder]
    pack: Option<String>,
    /// The harness to test in; repeat for several [default: those on PATH]
    #[arg(long, value_name = "H", value_delimiter = ',')]
    harness: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    /// Let this test run the pack's hooks and MCP servers, and its cases' scripts. It is not remembered
    #[arg(long)]
    trust: bool,
    /// For each session, in seconds or as a time such as 5m [default: 2m, or the case's]
    #[arg(long)]
    timeout: Option<Timeout>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Also write the result to this file as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<Utf8PathBuf>,
    #[command(flatten)]
    evals: evals::Args,
}

pub fn run(args: &Args) -> Result<Answer> {
    let places = Places::find()?;
    let adapters = Adapters::load(&places.user)?;
    let mut harnesses = harness::choose(&adapters, &places, &args.harness)?;
    let tested = TestedPack::load(&places, &adapters, args.pack.as_deref(), &args.selection, ui::note)?;
    for note in &tested.pack.notes {
        ui::note(note);
    }
    harnesses.retain(|harness| harness.adapter.is_among(&tested.pack.harnesses));
    if harnesses.is_empty() {
        bail!("the pack's pack.toml leaves out every harness to test in");
    }
    // A file that cannot be written has to show before the results are paid for.
    write_junit(args, &[])?;

    let trust = if args.trust { Trust::Everything } else { Trust::WhatIsApproved };
    let mut consent = Consent::new(&places.user, trust, |runs| super::consent::confirm(runs, "Run it for this test?"));
    let progress = Progress::new();
    let watch = Watcher { progress: &progress, line: Default::default(), interrupted: Default::default() };
    if args.evals.evals {
        return evals::run(args, &tested, &harnesses, &mut consent, &watch);
    }
    let timeout = args.timeout.map_or(SESSION_TIMEOUT, |timeout| timeout.0);
    let report = testing::loading::run(&tested, &harnesses, &mut consent, timeout, &watch)?;
    watch.clear();
    write_junit(args, &report.harnesses.iter().map(|harness| harness.to_suite()).collect::<Vec<_>>())?;
    if args.json {
        ui::print_json(&report)?;
    } else {
        ui::print(&loading::to_text(&report))?;
    }
    Ok(Answer::yes_if(report.passed))
}

fn write_junit(args: &Args, suites: &[Suite]) -> Result<()> {
    let Some(path) = &args.junit else { return Ok(()) };
    fs_err::write(path, junit::to_xml(suites)).context("cannot write the JUnit report")
}

/// Shows a test's progress, and hears of Ctrl-C. It does neither until something runs, since questions come first.
struct Watcher<'a> {
    progress: &'a Progress,
    line: std::sync::Mutex<Option<Line<'a>>>,
    interrupted: std::sync::OnceLock<Option<Arc<AtomicBool>>>,
}

impl Watcher<'_> {
    fn clear(&self) {
        if let Ok(mut line) = self.line.lock() {
            *line = None;
        }
    }
}

impl Watch for Watcher<'_> {
    fn should_stop(&self) -> bool {
        let flag = self.interrupted.get_or_init(|| platform::process::interrupt_flag().ok());
        flag.as_ref().is_some_and(|flag| flag.load(Relaxed))
    }

    fn progress(&self, what: &str) {
        if let Ok(mut line) = self.line.lock() {
            line.get_or_insert_with(|| self.progress.line()).update(what);
        }
    }
}
