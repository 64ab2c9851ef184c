//! `gstack doctor`

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::Answer;
use super::ui::{self, BAD, GOOD, INFO, paint};
use crate::config::Places;
use crate::doctor::{Finding, Level};
use crate::ops;
use crate::text::{count, printable};

/// Find out why /g or an install does not work, and how to fix it
#[derive(clap::Args)]
#[command(after_help = "Exits 1 if it finds a problem.\n\nExample:\n  gstack doctor")]
pub struct Args {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

/// What `gstack doctor --json` prints.
#[derive(Serialize, JsonSchema)]
pub struct DoctorJson {
    findings: Vec<Finding>,
}

pub fn run(args: &Args) -> Result<Answer> {
    let findings = ops::doctor::doctor(&Places::find()?, ui::note)?;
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

fn to_text(finding: &Finding) -> String {
    let label = match finding.level {
        Level::Ok => paint(GOOD, "ok     "),
        Level::Note => paint(INFO, "note   "),
        Level::Problem => paint(BAD.bold(), "problem"),
    };
    let fix = finding.fix.as_ref().map(|fix| format!("        fix: {}\n", printable(fix)));
    format!("{label} {}\n{}", printable(&finding.message), fix.unwrap_or_default())
}
