//! `gstack doctor`

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::Answer;
use super::plan_report::Mode;
use super::scope::Context;
use super::sync::Sync;
use super::ui::{self, BAD, GOOD, INFO, paint};
use crate::adapter::Adapters;
use crate::config::{Places, Scope};
use crate::doctor::{self, Finding, Level};
use crate::install::pins::Pinning;
use crate::install::{Install, Store};
use crate::text::{count, printable};

/// Find out why /g does not work, with the fix for each problem
#[derive(clap::Args)]
#[command(after_help = "Exits 1 if it finds a problem.\n\nExample:\n  gstack doctor")]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// What `gstack doctor --json` prints.
#[derive(Serialize, JsonSchema)]
pub struct DoctorJson {
    findings: Vec<Finding>,
}

pub fn run(args: &Args) -> Result<Answer> {
    let places = Places::find()?;
    let adapters = Adapters::load(&places.user)?;
    let (mut findings, mut installs) = (Vec::new(), Vec::<(Scope, Install)>::new());
    for site in [&places.user, &places.project] {
        let examine = || {
            let recorded: Vec<_> =
                Store::of_scope(site, &adapters)?.read_records()?.installs().into_iter().cloned().collect();
            anyhow::Ok(((!recorded.is_empty()).then(|| drift(site.scope)), recorded))
        };
        let broken = |error| {
            Finding::problem(
                "install",
                format!("{error:#}"),
                format!("`gstack status --{}` says more", site.scope.name()),
            )
        };
        let (finding, recorded) = examine().unwrap_or_else(|error| (Some(Err(error)), Vec::new()));
        findings.extend(finding.map(|finding| finding.unwrap_or_else(broken)));
        installs.extend(recorded.into_iter().map(|install| (site.scope, install)));
    }
    if findings.is_empty() {
        findings.push(Finding::problem(
            "install",
            "nothing is installed, for you or in this project".into(),
            "run `gstack install`",
        ));
    }
    findings.extend(doctor::examine(&places, &adapters, &installs)?);

    let problems = findings.iter().filter(|finding| finding.level == Level::Problem).count();
    if args.json {
        ui::print_json(&DoctorJson { findings })?;
    } else {
        let verdict =
            if problems == 0 { "No problems found.".into() } else { format!("{} found.", count(problems, "problem")) };
        ui::print(&(findings.iter().map(to_text).collect::<String>() + &verdict + "\n"))?;
    }
    Ok(Answer::yes_if(problems == 0))
}

fn drift(scope: Scope) -> Result<Finding> {
    let context = Context::load(Some(scope))?;
    let report =
        Sync::new(&context, Mode::Status).run(&mut context.open(false)?, &context.pins(Pinning::Add, false)?)?;
    let scope = scope.name();
    Ok(match report.drifted_files() {
        0 => Finding::ok("install", format!("the {scope} install is up to date")),
        files => {
            let fix = format!("`gstack status --{scope}` lists them, and `{}` updates them", report.install_command());
            Finding::problem(
                "install",
                format!("the {scope} install is out of date or edited, in {}", count(files, "file")),
                fix,
            )
        }
    })
}

fn to_text(finding: &Finding) -> String {
    let label = match finding.level {
        Level::Ok => paint(GOOD, "ok     "),
        Level::Note => paint(INFO, "note   "),
        Level::Problem => paint(BAD.bold(), "problem"),
    };
    let fix = finding.fix.as_ref().map(|fix| format!("        fix: {}\n", printable(fix)));
    format!("{label} {}\n{}", printable(&finding.message), fix.unwrap_or_default())
}
