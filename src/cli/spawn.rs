//! `gstack spawn`

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, bail};
use camino::Utf8PathBuf;
use clap::ArgMatches;

use super::progress::{Line, Progress};
use super::{Answer, ui};
use crate::adapter::Adapters;
use crate::config::{BackendName, Model, Places, RoleConfig, Timeout};
use crate::error::hinted;
use crate::reflect::transcript::find::Finder;
use crate::reflect::transcript::native_report;
use crate::spawn::backend::Workplace;
use crate::spawn::input::{self, Attachment, Inputs};
use crate::spawn::instructions::Instructions;
use crate::spawn::models::Models;
use crate::spawn::report::Status;
use crate::spawn::role::Role;
use crate::spawn::{Observer, panel};
use crate::{files, limits, platform, secrets, text};

/// What the strictest shell tool shows of a command that succeeds, and of one that fails, less a margin.
const SHOWN_BYTES: usize = 24_000;
const SHOWN_BYTES_ON_FAILURE: usize = 8_000;

/// Put questions to read-only subagents, and print each answer as JSON
#[derive(clap::Args)]
#[command(
    after_help = "A role says how a subagent works, and a brief says on what. A backend is the harness that runs it.
`gstack models list` shows the roles. Exits 1 if a subagent fails.

Examples:
  gstack spawn --role explorer --text 'How are retries scheduled?' --text 'Where are jobs stored?'
  gstack spawn --role investigator --brief history.md --with git.log --backend codex
  gstack spawn --role synthesizer --text 'How do retries work?' --attach OUTPUT_FILE"
)]
#[command(group = clap::ArgGroup::new("briefs").args(["brief", "text"]).multiple(true).required(true))]
pub struct Args {
    /// A role's name, or the path of a role file
    #[arg(long)]
    role: String,
    /// A file with a brief, or - for stdin. Each brief gets a subagent, and they run side by side
    #[arg(long, value_name = "FILE")]
    brief: Vec<Utf8PathBuf>,
    /// A brief, given as text
    #[arg(long, allow_hyphen_values = true)]
    text: Vec<String>,
    /// A file to add to every brief
    #[arg(long, value_name = "FILE")]
    attach: Vec<Utf8PathBuf>,
    /// A file to add to the brief before it alone
    #[arg(long, value_name = "FILE")]
    with: Vec<Utf8PathBuf>,
    /// Add the answer of the harness's own subagent with this id to every brief
    #[arg(long, value_name = "ID")]
    report: Vec<String>,
    /// pi, claude, codex, opencode or gemini [default: the role's]
    #[arg(long)]
    backend: Option<BackendName>,
    /// A model, as the backend names it [default: the role's]
    #[arg(long)]
    model: Option<Model>,
    /// Seconds, or a time such as 5m [default: the role's, else 9m]
    #[arg(long)]
    timeout: Option<Timeout>,
    /// Accepted for symmetry: the report is always JSON
    #[arg(long, hide = true)]
    json: bool,
}

/// Needs `matches` as well as `args`, because the order of briefs across flags matters.
pub fn run(args: &Args, matches: &ArgMatches) -> Result<Answer> {
    let places = Places::find()?;
    let inputs = Inputs(&places);
    let role = inputs.role(&args.role)?;
    let (backend, model, timeout) = (args.backend, args.model.clone(), args.timeout);
    let flags = RoleConfig { backend, model, timeout, ..RoleConfig::default() };
    let choices = Models::load(&places)?.resolve(&role.name, &flags, None).members();
    refuse_too_many(args.brief.len() + args.text.len(), choices.len())?;
    let prompts = prompts(args, matches, &inputs, &role)?;
    let (folder, root) = reading_place(&places)?;
    let instructions = Instructions { places: &places, folder: &folder };
    let members = panel::prepare(&choices, Workplace::reading(&folder, &root, &places.user), instructions)?;
    let jobs: Vec<_> = prompts.iter().flat_map(|prompt| members.iter().map(move |member| (prompt, member))).collect();
    if role.wants_to_write {
        ui::note(&format!("the role {} asks for write access, but spawn is always read-only", role.name));
    }

    let (progress, interrupted) = (Progress::new(), platform::process::interrupt_flag()?);
    let reports = panel::side_by_side(jobs.len(), |number| {
        let (prompt, member) = jobs[number];
        let watch = Watch {
            label: format!("{} {}/{}", role.name, number + 1, jobs.len()),
            line: progress.line(),
            interrupted: &interrupted,
        };
        let mut report = member.run(prompt.as_bytes(), &watch);
        if let Err(error) = report.save_output() {
            watch.note(&format!("{error:#}"));
        }
        report
    });

    // A harness that sandboxes `gstack log` has to let this command out, so it is the one that can do this.
    crate::reflect::keep(&places);

    let is_ok = reports.iter().all(|report| report.status == Status::Ok);
    let shown_bytes = if is_ok { SHOWN_BYTES } else { SHOWN_BYTES_ON_FAILURE };
    for report in &reports {
        // Without a file to hold the rest, nothing may be cut.
        let budget = if report.output_file.is_some() { shown_bytes / reports.len() } else { usize::MAX };
        ui::print_bytes(report.to_line(budget)?.as_bytes())?;
    }
    Ok(Answer::yes_if(is_ok))
}

/// The folder that a subagent starts in, and the one that it may read. That is never the whole home folder.
fn reading_place(places: &Places) -> Result<(Utf8PathBuf, Utf8PathBuf)> {
    let mut folder = files::current_dir()?.to_owned();
    if places.is_home(&folder) {
        ui::note("your home folder is no project, so the subagent sees only its brief and attachments");
        folder = places.user.make_state("no-project")?.canonicalize_utf8()?;
    }
    let root = if places.is_home(&places.project.base) { folder.clone() } else { places.project.base.clone() };
    Ok((folder, root))
}

fn refuse_too_many(briefs: usize, members: usize) -> Result<()> {
    if briefs * members <= limits::BRIEFS {
        return Ok(());
    }
    let counted =
        if members > 1 { format!(", counting each for the panel's {members} members") } else { String::new() };
    Err(hinted(format!("there are more briefs than the limit of {}{counted}", limits::BRIEFS), "make several calls"))
}

struct Brief {
    /// Its place among the arguments.
    position: usize,
    text: String,
    /// The files that `--with` adds to this brief alone.
    attachments: Vec<Attachment>,
}

fn prompts(args: &Args, matches: &ArgMatches, inputs: &Inputs, role: &Role) -> Result<Vec<String>> {
    if args.brief.iter().chain(&args.attach).chain(&args.with).filter(|path| *path == files::STDIN).count() > 1 {
        bail!("stdin can be read only once, but `-` is given twice");
    }
    let positions = |flag| matches.indices_of(flag).into_iter().flatten();
    let mut briefs = Vec::new();
    for (position, path) in positions("brief").zip(&args.brief) {
        briefs.push(Brief { position, text: inputs.text(path, limits::BRIEF_BYTES)?, attachments: Vec::new() });
    }
    for (position, text) in positions("text").zip(&args.text) {
        briefs.push(Brief { position, text: text.clone(), attachments: Vec::new() });
    }
    briefs.sort_by_key(|brief| brief.position);
    for (position, path) in positions("with").zip(&args.with) {
        let Some(brief) = briefs.iter_mut().rfind(|brief| brief.position < position) else {
            return Err(hinted("--with comes before any brief", "put it after the brief that it belongs to"));
        };
        brief.attachments.push(inputs.attachment(path)?);
    }
    let shared = shared_attachments(args, inputs)?;
    briefs.iter().map(|brief| input::prompt(role, &brief.text, brief.attachments.iter().chain(&shared))).collect()
}

fn shared_attachments(args: &Args, inputs: &Inputs) -> Result<Vec<Attachment>> {
    let mut shared = Vec::new();
    for path in &args.attach {
        shared.push(inputs.attachment(path)?);
    }
    for id in &args.report {
        let adapters = Adapters::load(&inputs.0.user)?;
        let finder = Finder::new(inputs.0, &adapters, None, ui::note)?;
        shared.push(Attachment { name: format!("report {id}"), text: native_report::of(&finder, id)? });
    }
    Ok(shared)
}

struct Watch<'a> {
    label: String,
    line: Line<'a>,
    interrupted: &'a AtomicBool,
}

impl Observer for Watch<'_> {
    fn should_stop(&self) -> bool {
        self.interrupted.load(Relaxed)
    }

    fn progress(&self, backend: &str, tool_calls: usize, retrying: Option<&str>) {
        let mut line = format!("{} on {backend}: {}", self.label, text::count(tool_calls, "tool call"));
        if let Some(reason) = retrying {
            line += &format!(", retrying after {}", secrets::excerpt(reason, 60));
        }
        self.line.update(&line);
    }

    fn note(&self, message: &str) {
        self.line.note(message);
    }
}
